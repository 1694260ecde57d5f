//! Every case agrees with its marks, and every recorded call gets the vendor's code. Each file in a
//! folder of `cases` or `runs` is a test of its own.

use aclguard_checker::Options;
use aclguard_core::internal::Lent;
use aclguard_core::{Rule, storage};
use aclguard_tests::{
    all_programs, assert_none, check, check_with, examples, nameless_marks, without,
};
use libtest_mimic::{Arguments, Trial};

/// The rules that a case's first line names.
fn named_in_heading(text: &str) -> Vec<Rule> {
    let heading = text.lines().next().unwrap().split(':').next().unwrap();
    heading.split([' ', ',', '.']).filter_map(Rule::named).collect()
}

fn agrees_with_its_marks(path: &str, text: &str) {
    let (is_edge, name) = (path.starts_with("cases/edges/"), path.rsplit('/').next().unwrap());
    let checked = check(without("//~", text));
    let mut problems = checked.disagreements(text, is_edge || name.starts_with("ok-"));
    problems.extend(nameless_marks(text));
    if name.starts_with("bad-") {
        assert!(text.contains("//~"), "a bad case marks what is wrong");
        let is_drawn = |rule: &Rule| checked.findings.iter().any(|finding| finding.rule == *rule);
        let missing = named_in_heading(text).into_iter().filter(|rule| !is_drawn(rule));
        problems.extend(missing.map(|rule| format!("no {rule}")));
    }
    assert_none([(path.to_owned(), problems)]);
    if is_edge && name.starts_with("bad-") {
        insta::with_settings!({ snapshot_path => "../snapshots/edges", prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name.trim_end_matches(".acl"), check(text).human(name));
        });
    }
}

fn gets_the_vendors_codes(path: &str, text: &str) {
    let checked = check(without("//=", text));
    assert_eq!(checked.report.input_errors, []);
    let problems = text.lines().zip(1..).filter_map(|(call, line)| {
        let recorded = call.split_once("//=").map(|(_, code)| code.trim().parse::<i32>().unwrap());
        let on_line = checked.findings.iter().filter(|finding| finding.place.line == line);
        let mut codes: Vec<_> = on_line.filter_map(|finding| Some(finding.code?.0)).collect();
        codes.dedup();
        // A probe's answer is no finding. The layer's tests hold it to its code.
        let is_probe =
            ["aclrtGetDevice(", "aclrtGetCurrentContext("].iter().any(|it| call.contains(it));
        let recorded = recorded.filter(|&code| !(is_probe && code == 107_002 && codes.is_empty()));
        (codes != Vec::from_iter(recorded)).then(|| format!("line {line} gets {codes:?}: {call}"))
    });
    assert_none([(path.to_owned(), problems.collect())]);
    assert_eq!(check(text), checked, "results that the rules foresee change nothing");
}

fn is_the_same_on_fixed_storage(text: &str) {
    let mut storage = storage! { devices: 3, contexts: 8, streams: 20, events: 16, latches: 16, notifies: 4, buffers: 16, threads: 4, held: 48, remembered: 32, models: 6, wrappers: 24, media: 16, graphs: 16, groups: 16, records: 64, accesses: 128 };
    assert_eq!(check_with(storage.lend(), text.as_bytes(), &Options::default()), check(text));
}

/// Forgetting the lines that nothing refers to loses none that a finding needs.
fn is_the_same_when_lines_are_forgotten(text: &str) {
    let options = Options { forget_eagerly: true, ..Options::default() };
    assert_eq!(check_with(Lent::growing(), text.as_bytes(), &options), check(text));
}

fn main() {
    let files = all_programs().into_iter().filter(|(path, _)| !path.starts_with("sources/"));
    let files = files.map(|(path, text)| {
        Trial::test(path.clone(), move || {
            match path.starts_with("runs/") {
                true => gets_the_vendors_codes(&path, &text),
                false => agrees_with_its_marks(&path, &text),
            }
            if !text.contains("//@ repeat") {
                is_the_same_on_fixed_storage(&text);
            }
            is_the_same_when_lines_are_forgotten(&text);
            Ok(())
        })
    });
    let pages = Rule::ALL.iter().map(|&rule| {
        Trial::test(format!("rules/{rule}"), move || {
            is_the_same_when_lines_are_forgotten(examples(rule)[0]);
            Ok(())
        })
    });
    libtest_mimic::run(&Arguments::from_args(), files.chain(pages).collect()).exit();
}
