//! What the table says, as conditions in C and C++.

use std::collections::BTreeMap;

use aclguard_hal::table::{CODES, CONSTANTS, ENUMS, Function, Shape, Signature, TYPES};

pub struct Claim {
    pub kind: &'static str,
    pub name: &'static str,
    /// The claim in words.
    pub says: String,
    /// A constant expression that is true if the claim is.
    pub condition: String,
}

/// These differ between releases by design.
const VERSIONS: [&str; 3] = ["ACL_MAJOR_VERSION", "ACL_MINOR_VERSION", "ACL_PATCH_VERSION"];

/// Every claim, grouped by kind.
pub fn all() -> Vec<Claim> {
    let codes = CODES.iter().map(|&(value, name)| (name, value.into()));
    let constants = CONSTANTS
        .iter()
        .copied()
        .filter(|(name, _)| !VERSIONS.contains(name))
        .chain(codes)
        .map(|(name, value)| constant(name, value));
    let types = named_types().into_iter().map(|(name, shape)| named_type(name, shape));
    declared().map(function).chain(constants).chain(types).collect()
}

fn same_type(left: &str, right: &str) -> String {
    format!("HAS_TYPE({left}, {right})")
}

fn declared() -> impl Iterator<Item = &'static Signature> {
    Function::ALL.iter().map(|it| it.signature()).filter(|it| it.header.path().is_some())
}

fn function(&Signature { name, return_type, parameters, .. }: &Signature) -> Claim {
    let types: Vec<_> = parameters.iter().map(|parameter| parameter.c_type).collect();
    let parameters = if types.is_empty() { "void".to_owned() } else { types.join(", ") };
    let says = format!("{return_type} ({parameters})");
    Claim { kind: "functions", name, condition: same_type(name, &says), says }
}

fn constant(name: &'static str, value: i64) -> Claim {
    let (mut says, mut condition) =
        (value.to_string(), format!("(long long)({name}) == {value}LL"));
    if let Some((home, _)) = ENUMS.iter().find(|it| it.1.split_whitespace().any(|it| it == name)) {
        says += &format!(", of {home}");
        condition += &format!(" && IS_ENUMERATOR({name}, {home})");
    }
    Claim { kind: "constants", name, says, condition }
}

/// The listed types, and the enumerations that functions take by value.
fn named_types() -> BTreeMap<&'static str, Shape> {
    let parameters = declared().flat_map(|it| it.parameters);
    let integers = parameters.filter(|parameter| parameter.role.is_integer());
    let names = integers.map(|parameter| parameter.c_type.trim_start_matches("const "));
    let enums = names.filter(|name| name.starts_with("acl")).map(|name| (name, Shape::Enum));
    let listed = ENUMS.iter().map(|&(name, _)| (name, Shape::Enum));
    enums.chain(listed).chain(TYPES.iter().copied()).collect()
}

fn named_type(name: &'static str, shape: Shape) -> Claim {
    let (says, condition) = match shape {
        Shape::Alias(target) => (target.to_owned(), same_type(name, target)),
        // Only an integer type keeps no half.
        Shape::Enum => {
            ("an integer of 4 bytes".to_owned(), format!("sizeof({name}) == 4 && ({name})0.5 == 0"))
        }
        Shape::Struct(size, fields) | Shape::Union(size, fields) => {
            let (mut says, mut condition) =
                (format!("{size} bytes"), format!("sizeof({name}) == {size}"));
            for (field, c_type, offset) in fields {
                says += &format!(", {c_type} {field} at {offset}");
                condition += &format!(" && __builtin_offsetof({name}, {field}) == {offset}");
                // A union that is declared in place equals no other type.
                if !c_type.starts_with("union {") {
                    condition +=
                        &format!(" && {}", same_type(&format!("(({name} *)0)->{field}"), c_type));
                }
            }
            (says, condition)
        }
    };
    Claim { kind: "types", name, says, condition }
}
