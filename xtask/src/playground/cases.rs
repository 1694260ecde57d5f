//! The programs of the page's self-test, each with what the native checker reports on it.

use std::collections::BTreeMap;

use aclguard_core::Rule;
use aclguard_tests::{all_programs, check_named, examples, file_beside_cases};
use serde_json::{Value, json};

/// The models and configurations that these texts name.
fn files_named_in<'a>(texts: impl Iterator<Item = &'a str>) -> BTreeMap<&'a str, Vec<u8>> {
    let quoted = texts.flat_map(|text| text.split('"'));
    quoted.filter_map(|name| Some((name, file_beside_cases(name)?))).collect()
}

pub fn files_of_rule_pages() -> Value {
    json!(files_named_in(Rule::ALL.iter().map(|rule| rule.page())))
}

pub fn with_native_reports() -> Value {
    let pages = Rule::ALL.iter().flat_map(|&rule| {
        let programs = ["wrong", "right"].into_iter().zip(examples(rule));
        programs.map(move |(kind, text)| (format!("rules/{rule}/{kind}.acl"), text.to_owned()))
    });
    let programs: Vec<_> = all_programs().into_iter().chain(pages).collect();
    let files = files_named_in(programs.iter().map(|(_, text)| text.as_str()));
    let cases: Vec<_> = (programs.iter())
        .map(|(name, text)| json!({"name": name, "text": text, "report": check_named(name, text).human(name)}))
        .collect();
    json!({"files": files, "cases": cases})
}
