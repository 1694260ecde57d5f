//! Every rule has a failing case, a legal twin and a snapshot of its message.

use std::collections::BTreeSet;
use std::fs;

use aclguard_checker::Options;
use aclguard_core::{Rule, storage};
use aclguard_tests::{assert_none, check, check_with, examples, path, programs, without};

fn file_stems(folder: &str) -> BTreeSet<String> {
    fs::read_dir(path(folder))
        .unwrap()
        .map(|entry| entry.unwrap().path().file_stem().unwrap().to_string_lossy().into_owned())
        .collect()
}

#[test]
fn the_wrong_program_draws_its_rule_where_it_says() {
    assert_none(Rule::ALL.iter().map(|&rule| {
        let [wrong, _] = examples(rule);
        let checked = check(without("//~", wrong));
        let mut problems = checked.disagreements(wrong, true);
        if checked.findings.iter().all(|finding| finding.rule != rule) {
            problems.push("the rule is not drawn".to_owned());
        }
        (rule.to_string(), problems)
    }));
}

#[test]
fn the_right_program_draws_nothing() {
    assert_none(Rule::ALL.iter().map(|&rule| {
        let checked = check(examples(rule)[1]);
        assert!(checked.report.summary.calls > 0, "{rule}");
        (rule.to_string(), checked.disagreements(&without("//~", examples(rule)[1]), true))
    }));
}

#[test]
fn both_programs_give_the_same_on_fixed_storage() {
    // The limit rules need tables as large as a chip's, and so more stack than a test thread has.
    let run = || {
        let mut storage = storage! { devices: 2, contexts: 4, streams: 1026, events: 1024, latches: 1024, remembered: 8, held: 8, notifies: 1025, records: 16, threads: 4, graphs: 2, groups: 2, captured: 4096, models: 2, wrappers: 101, media: 8 };
        for program in Rule::ALL.iter().flat_map(|&rule| examples(rule)) {
            assert_eq!(
                check_with(storage.lend(), program.as_bytes(), &Options::default()),
                check(program),
                "{program}"
            );
        }
    };
    std::thread::Builder::new().stack_size(256 << 20).spawn(run).unwrap().join().unwrap();
}

#[test]
fn every_message_matches_its_snapshot() {
    for &rule in Rule::ALL {
        insta::with_settings!({ snapshot_path => "../snapshots/rules", prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(rule.name(), check(examples(rule)[0]).human("wrong.acl"));
        });
    }
}

#[test]
fn no_page_or_snapshot_is_missing_or_left_over() {
    let names: BTreeSet<_> = Rule::ALL.iter().map(Rule::to_string).collect();
    assert_eq!(names.len(), Rule::ALL.len());
    let areas = file_stems("../core/rules");
    let pages = areas.iter().flat_map(|area| file_stems(&format!("../core/rules/{area}")));
    let mut pages: Vec<_> = pages.collect();
    pages.sort();
    assert_eq!(pages, Vec::from_iter(names.clone()));
    assert_eq!(file_stems("snapshots/rules"), names);
}

#[test]
fn a_summary_is_one_short_sentence() {
    for rule in Rule::ALL {
        assert!(
            rule.summary().ends_with('.') && (10..100).contains(&rule.summary().len()),
            "{rule}"
        );
    }
}

#[test]
fn the_registry_lists_every_code_that_a_rule_gives() {
    let cases = [
        "cases/resources",
        "cases/capture",
        "cases/models",
        "cases/profiling",
        "cases/media",
        "cases/collectives",
        "cases/edges",
    ]
    .into_iter()
    .flat_map(programs)
    .map(|(_, text)| text);
    for program in cases.chain(Rule::ALL.iter().map(|&rule| examples(rule)[0].to_owned())) {
        let findings = check(&program).findings;
        // All findings of a call carry its one code, which belongs to the rule that the runtime checks.
        for finding in findings.iter().filter(|finding| finding.code.is_some()) {
            let mut on_line =
                findings.iter().filter(|other| other.place.line == finding.place.line);
            assert!(
                on_line.any(|other| other
                    .rule
                    .codes()
                    .iter()
                    .any(|&code| Some(code) == finding.code)),
                "{finding:?}"
            );
        }
    }
}
