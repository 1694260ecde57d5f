//! The programs of the page's self-test, each with what the native checker reports on it.

use std::collections::BTreeMap;

use aclguard_core::Rule;
use aclguard_tests::{all_programs, check_named, examples, file_beside_cases};
use serde_json::{Value, json};

pub fn with_native_reports() -> Value {
    let pages = Rule::ALL.iter().flat_map(|&rule| {
        let programs = ["wrong", "right"].into_iter().zip(examples(rule));
        programs.map(move |(kind, text)| (format!("rules/{rule}/{kind}.acl"), text.to_owned()))
    });
    let programs: Vec<_> = all_programs().into_iter().chain(pages).collect();
    let quoted = programs.iter().flat_map(|(_, text)| text.split('"'));
    let files: BTreeMap<_, _> =
        quoted.filter_map(|name| Some((name, file_beside_cases(name)?))).collect();
    let cases: Vec<_> = (programs.iter())
        .map(|(name, text)| json!({"name": name, "text": text, "report": check_named(name, text).human(name)}))
        .collect();
    json!({"files": files, "cases": cases})
}
