//! Every case agrees with its marks, and every recorded call gets the vendor's code.

use aclguard_checker::Options;
use aclguard_core::internal::Lent;
use aclguard_core::{Rule, storage};
use aclguard_tests::{assert_none, check, check_with, programs, without};

fn cases() -> impl Iterator<Item = (String, String)> {
    ["cases/resources", "cases/capture", "cases/models", "cases/profiling", "cases/media"]
        .into_iter()
        .flat_map(programs)
}

fn runs() -> impl Iterator<Item = (String, String)> {
    let families = ["resources", "capture", "forks", "groups", "updates", "profiling"];
    families.into_iter().flat_map(|family| {
        let runs = programs(&format!("runs/{family}")).into_iter();
        runs.map(move |(name, text)| (format!("{family}/{name}"), text))
    })
}

fn all_programs() -> impl Iterator<Item = (String, String)> {
    cases().chain(programs("cases/edges")).chain(runs())
}

#[test]
fn cases_agree_with_their_marks() {
    assert_none(
        cases()
            .map(|(name, text)| (name, check(without("//~", &text)).disagreements(&text, false))),
    );
}

#[test]
fn a_bad_case_draws_the_rules_that_its_first_line_names() {
    assert_none(cases().filter(|(name, _)| name.starts_with("bad-")).map(|(name, text)| {
        let heading = text.lines().next().unwrap().split(':').next().unwrap();
        let findings = check(&text).findings;
        let missing = heading
            .split([' ', ','])
            .filter_map(Rule::named)
            .filter(|rule| findings.iter().all(|finding| finding.rule != *rule));
        (name, missing.map(|rule| format!("no {rule}")).collect())
    }));
}

#[test]
fn a_legal_case_draws_nothing_at_all() {
    let legal = cases().filter(|(name, _)| name.starts_with("ok-"));
    assert_none(legal.map(|(name, text)| (name, check(&text).disagreements(&text, true))));
}

#[test]
fn edge_cases_draw_exactly_what_they_mark() {
    assert_none(
        programs("cases/edges")
            .into_iter()
            .map(|(name, text)| (name, check(without("//~", &text)).disagreements(&text, true))),
    );
}

#[test]
fn edge_cases_keep_their_words() {
    for (name, text) in
        programs("cases/edges").into_iter().filter(|(name, _)| name.starts_with("bad-"))
    {
        insta::with_settings!({ snapshot_path => "../snapshots/edges", prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name.trim_end_matches(".acl"), check(&text).human(&name));
        });
    }
}

#[test]
fn every_recorded_call_gets_the_vendors_code() {
    assert_none(runs().map(|(name, text)| {
        let checked = check(without("//=", &text));
        assert_eq!(checked.report.input_errors, [], "{name}");
        let problems = text.lines().zip(1..).filter_map(|(call, line)| {
            let recorded =
                call.split_once("//=").map(|(_, code)| code.trim().parse::<i32>().unwrap());
            let mut codes: Vec<_> = checked
                .findings
                .iter()
                .filter(|finding| finding.place.line == line)
                .filter_map(|finding| finding.code)
                .map(|code| code.0)
                .collect();
            codes.dedup();
            (codes != Vec::from_iter(recorded))
                .then(|| format!("line {line} gets {codes:?}: {call}"))
        });
        (name, problems.collect())
    }));
}

#[test]
fn recorded_results_that_the_rules_foresee_change_nothing() {
    for (name, text) in runs() {
        assert_eq!(check(&text), check(without("//=", &text)), "{name}");
    }
}

#[test]
fn fixed_storage_gives_the_same_findings() {
    let mut storage = storage! { devices: 2, contexts: 8, streams: 20, events: 16, latches: 16, notifies: 4, buffers: 16, threads: 4, held: 48, remembered: 32, models: 6, wrappers: 24, media: 16, graphs: 16, groups: 16, records: 64 };
    for (name, text) in all_programs().filter(|(_, text)| !text.contains("//@ repeat")) {
        assert_eq!(
            check_with(storage.lend(), text.as_bytes(), &Options::default()),
            check(&text),
            "{name}"
        );
    }
}

#[test]
fn forgetting_unused_lines_loses_none_that_a_finding_needs() {
    let options = Options { forget_eagerly: true, ..Options::default() };
    let pages = Rule::ALL
        .iter()
        .map(|&rule| (rule.to_string(), aclguard_tests::examples(rule)[0].to_owned()));
    for (name, text) in all_programs().chain(pages) {
        assert_eq!(check_with(Lent::growing(), text.as_bytes(), &options), check(&text), "{name}");
    }
}
