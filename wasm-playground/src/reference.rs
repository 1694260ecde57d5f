//! The tables behind completion, signatures and the list of rules.

use std::collections::BTreeSet;

use aclguard_core::internal::is_modelled;
use aclguard_core::{Chip, Rule};
use aclguard_hal::table::{self, CODES, CONSTANTS, Function, Operator, TYPES};
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reference {
    chips: Vec<&'static str>,
    default_chip: &'static str,
    functions: Vec<Signature>,
    types: BTreeSet<&'static str>,
    constants: Vec<(&'static str, String)>,
    rules: Vec<Entry>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Signature {
    name: &'static str,
    python: Option<&'static str>,
    returns: &'static str,
    parameters: Vec<Parameter>,
    is_checked: bool,
}

#[derive(Serialize)]
struct Parameter {
    name: &'static str,
    r#type: &'static str,
}

#[derive(Serialize)]
struct Entry {
    name: &'static str,
    area: &'static str,
    severity: String,
    summary: &'static str,
    codes: Vec<i32>,
    /// The functions and constants on its page, and the names of its codes.
    names: BTreeSet<&'static str>,
}

fn signature(row: &table::Signature, is_checked: bool) -> Signature {
    let parameters = row.parameters.iter().map(|it| Parameter { name: it.name, r#type: it.c_type });
    Signature {
        name: row.name,
        python: row.pyacl,
        returns: row.return_type,
        parameters: parameters.collect(),
        is_checked,
    }
}

/// The words in a text that look like the vendor's names.
fn vendor_names(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| word.starts_with("acl") || word.starts_with("ACL_"))
}

fn entry(&rule: &Rule) -> Entry {
    let codes: Vec<_> = rule.codes().iter().map(|code| code.0).collect();
    let code_names = CODES.iter().filter(|(value, _)| codes.contains(value)).map(|(_, name)| *name);
    // Every program on a page has the same set-up, so only its marked lines tell of the rule.
    let telling = rule.page().lines().filter(|line| !line.ends_with(';'));
    let names = telling.flat_map(vendor_names).chain(code_names);
    let names = names
        .flat_map(|name| [Some(name), Function::named(name).and_then(|it| it.signature().pyacl)]);
    Entry {
        name: rule.name(),
        area: rule.area(),
        severity: rule.severity().to_string(),
        summary: rule.summary(),
        names: names.flatten().collect(),
        codes,
    }
}

pub fn all() -> Reference {
    let launch = Function::aclnnLaunch;
    let plain = Function::ALL.iter().filter(|&&function| function != launch);
    let mut functions: Vec<_> =
        plain.map(|&it| signature(it.signature(), is_modelled(it))).collect();
    for operator in Operator::all() {
        functions.push(signature(operator.preparation(), true));
        functions.push(Signature { name: operator.name(), ..signature(launch.signature(), true) });
    }
    let declared = functions
        .iter()
        .flat_map(|it| it.parameters.iter().map(|it| it.r#type).chain([it.returns]));
    let types =
        declared.flat_map(vendor_names).chain(TYPES.iter().map(|(name, _)| *name)).collect();
    let constants = CONSTANTS.iter().map(|(name, value)| (*name, value.to_string()));
    let codes = CODES.iter().map(|(value, name)| (*name, value.to_string()));
    Reference {
        chips: Chip::all().map(Chip::name).collect(),
        default_chip: Chip::default().name(),
        functions,
        types,
        constants: constants.chain(codes).collect(),
        rules: Rule::ALL.iter().map(entry).collect(),
    }
}
