//! What the table says, as conditions in C and C++.

use std::collections::BTreeMap;

use aclguard_hal::table::{CODES, CONSTANTS, Function, Role, Shape, TYPES};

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
    Function::ALL.iter().copied().map(function).chain(constants).chain(types).collect()
}

fn same_type(left: &str, right: &str) -> String {
    format!("HAS_TYPE({left}, {right})")
}

fn function(function: Function) -> Claim {
    let signature = function.signature();
    let types: Vec<_> = signature.parameters.iter().map(|parameter| parameter.c_type).collect();
    let parameters = if types.is_empty() { "void".to_owned() } else { types.join(", ") };
    let says = format!("{} ({parameters})", signature.returns);
    Claim {
        kind: "functions",
        name: signature.name,
        condition: same_type(signature.name, &says),
        says,
    }
}

fn constant(name: &'static str, value: i64) -> Claim {
    let condition = format!("(long long)({name}) == {value}LL");
    Claim { kind: "constants", name, says: value.to_string(), condition }
}

/// The listed types, and the enumerations that functions take by value.
fn named_types() -> BTreeMap<&'static str, Shape> {
    let parameters = Function::ALL.iter().flat_map(|function| function.signature().parameters);
    let integers = parameters.filter(|parameter| parameter.role == Role::Int);
    let names = integers.map(|parameter| parameter.c_type.trim_start_matches("const "));
    let enums = names.filter(|name| name.starts_with("acl")).map(|name| (name, Shape::Enum));
    enums.chain(TYPES.iter().copied()).collect()
}

fn named_type(name: &'static str, shape: Shape) -> Claim {
    let (says, condition) = match shape {
        Shape::Alias(target) => (target.to_owned(), same_type(name, target)),
        // Only an integer type keeps no half.
        Shape::Enum => {
            ("an integer of 4 bytes".to_owned(), format!("sizeof({name}) == 4 && ({name})0.5 == 0"))
        }
        Shape::Struct(size, fields) => {
            let (mut says, mut condition) =
                (format!("{size} bytes"), format!("sizeof({name}) == {size}"));
            for (field, c_type, offset) in fields {
                says += &format!(", {c_type} {field} at {offset}");
                condition += &format!(" && __builtin_offsetof({name}, {field}) == {offset}");
                condition +=
                    &format!(" && {}", same_type(&format!("(({name} *)0)->{field}"), c_type));
            }
            (says, condition)
        }
    };
    Claim { kind: "types", name, says, condition }
}
