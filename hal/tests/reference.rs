//! The table against lists that were extracted from the vendor's headers, in `../shared/abi` beside the
//! repository. The lists are optional.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::Path;
use std::{fs, io};

use aclguard_hal::table::{
    CODES, CONSTANTS, ENUMS, Function, Role, Shape, Signature, TYPES, hccl, known,
};

/// The first columns of each row, or `None` if there are no lists.
fn reference(file: &str, columns: usize) -> Option<BTreeSet<String>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/abi");
    if !folder.is_dir() {
        // Unlike `eprintln!`, this is shown for a test that passes.
        _ = writeln!(io::stderr(), "skipped: no ../shared/abi to take {file} from");
        return None;
    }
    let text = fs::read_to_string(folder.join(file)).unwrap();
    let first_columns = |row: &str| row.split('\t').take(columns).collect::<Vec<_>>().join("\t");
    Some(text.lines().skip(1).map(first_columns).collect())
}

/// The lists do not cover the operator interfaces.
const OPERATOR_ENUMS: [&str; 6] = [
    "aclopEngineType",
    "aclopCompileType",
    "aclOpCompileFlag",
    "aclTransType",
    "aclComputeType",
    "aclCompileOpt",
];

fn is_for_operators(constant: &str) -> bool {
    let mut enums = ENUMS.iter().filter(|(name, _)| OPERATOR_ENUMS.contains(name));
    constant.starts_with("ACLNN_")
        || enums.any(|it| it.1.split_whitespace().any(|it| it == constant))
}

/// The lists leave out `acl_rt_memory_soma.h`.
fn is_for_pools(row: &str) -> bool {
    row.starts_with("aclrtMemPool") || row.starts_with("ACL_RT_MEM_POOL_")
}

#[track_caller]
fn assert_same(ours: BTreeSet<String>, theirs: BTreeSet<String>) {
    let only_ours: Vec<_> =
        ours.difference(&theirs).filter(|row| !is_for_pools(row) && !hccl::owns(row)).collect();
    let only_theirs: Vec<_> = theirs.difference(&ours).collect();
    assert_eq!(only_ours, only_theirs, "only in the table (left), only in the list (right)");
}

fn row(signature: &Signature) -> String {
    let header = signature.header.path().unwrap().trim_start_matches("acl/");
    let parameters = signature.parameters.iter().map(|parameter| match parameter.c_type {
        c_type if parameter.role == Role::Variadic => c_type.to_owned(),
        c_type if c_type.ends_with('*') => format!("{c_type}{}", parameter.name),
        c_type => format!("{c_type} {}", parameter.name),
    });
    let parameters = parameters.collect::<Vec<_>>().join("; ");
    format!("{}\t{header}\t{}\t{parameters}", signature.name, signature.return_type)
}

#[test]
fn the_functions_are_the_same() {
    let Some(theirs) = reference("functions.tsv", 4) else { return };
    let ours = Function::ALL.iter().map(|function| function.signature());
    assert_same(ours.filter(|it| !it.header.is_for_operators()).map(row).collect(), theirs);
}

#[test]
fn the_constants_are_the_same() {
    let Some(theirs) = reference("constants.tsv", 2) else { return };
    let codes = CODES
        .iter()
        .filter(|it| !is_for_operators(it.1))
        .map(|(value, name)| format!("{name}\t{value}"));
    let constants = CONSTANTS
        .iter()
        .filter(|it| !is_for_operators(it.0))
        .map(|(name, value)| format!("{name}\t{value}"));
    assert_same(codes.chain(constants).collect(), theirs);
}

#[test]
fn the_enumerations_are_the_same() {
    let Some(theirs) = reference("constants.tsv", 3) else { return };
    let members =
        ENUMS.iter().filter(|it| !OPERATOR_ENUMS.contains(&it.0)).flat_map(|&(name, members)| {
            members.split_whitespace().map(move |it| format!("{it}\t{}\t{name}", known(it)))
        });
    assert_same(members.collect(), theirs.into_iter().filter(|it| !it.ends_with('\t')).collect());
}

#[test]
fn the_types_are_listed() {
    let Some(mut theirs) = reference("types.tsv", 2) else { return };
    // That list has only typedefs. A bare `enum Name { ... }` shows beside its members alone.
    let members = reference("constants.tsv", 3).unwrap();
    let enumerations = members.iter().filter_map(|row| row.split('\t').nth(2));
    theirs.extend(enumerations.map(|name| format!("{name}\tenum {name}")));

    // The lists do not cover the operator interface, or HCCL.
    let ours = TYPES.iter().filter(|(name, _)| *name != "aclnnStatus" && !hccl::owns(name));
    let rows = ours.map(|(name, shape)| match shape {
        Shape::Alias(target) => format!("{name}\t{target}"),
        Shape::Enum => format!("{name}\tenum {name}"),
        Shape::Struct(..) => format!("{name}\tstruct {name}"),
        Shape::Union(..) => format!("{name}\tunion {name}"),
    });
    let unlisted: Vec<_> = rows.filter(|row| !theirs.contains(row) && !is_for_pools(row)).collect();
    assert!(unlisted.is_empty(), "only in the table: {unlisted:#?}");
}
