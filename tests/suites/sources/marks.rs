//! Whole programs against their marks.

use aclguard_checker::Options;
use aclguard_core::Chip;
use aclguard_tests::{
    assert_none, check_source, check_source_with, nameless_marks, programs, without,
};

use crate::sources::all_programs;

#[test]
fn every_program_draws_its_marks_and_nothing_else() {
    for (folder, is_exact) in [
        ("sources/collectives", true),
        ("sources/everyday", false),
        ("sources/libraries", false),
        ("sources/operators", true),
        ("sources/styles", true),
    ] {
        assert_none(programs(folder).into_iter().map(|(name, text)| {
            let unmarked = without("#~", &without("//~", &text));
            let mut problems = check_source(&name, &unmarked).disagreements(&text, is_exact);
            problems.extend(nameless_marks(&text));
            (name, problems)
        }));
    }
}

#[test]
fn a_program_for_a_board_draws_its_marks_on_that_chip() {
    assert_none(programs("sources/boards").into_iter().map(|(name, text)| {
        let chip = if text.contains("--soc Ascend310,") { "Ascend310" } else { "Ascend310B4" };
        let options = Options { chip: Chip::named(chip), ..Options::default() };
        let checked = check_source_with(&options, &name, &without("#~", &text));
        let problems = checked.disagreements(&text, false);
        (name, problems)
    }));
}

#[test]
fn the_language_is_told_from_the_text_alone() {
    for (name, text) in all_programs() {
        assert_eq!(check_source("", &text), check_source(&name, &text), "{name}");
    }
}

#[test]
fn a_sequence_is_not_taken_for_source_code() {
    let folders =
        ["cases/resources", "cases/capture", "cases/models", "cases/profiling", "runs/resources"];
    for (name, text) in folders.into_iter().flat_map(programs) {
        let language = aclguard_checker::Language::detect("", &text);
        assert_eq!(language, aclguard_checker::Language::Acl, "{name}");
    }
}

#[test]
fn a_directive_or_plain_calls_do_not_hide_that_a_text_is_c() {
    use aclguard_checker::Language;
    for (text, language) in [
        ("//@ soc Ascend310P3\nint main() {\naclInit(NULL);\n}", Language::Cpp),
        ("aclInit(NULL);\nprintf(\"ready\");", Language::Cpp),
        ("//@ soc Ascend310P3\naclInit(NULL);\np = malloc(8);\nfree(p);", Language::Acl),
    ] {
        assert_eq!(Language::detect("", text), language, "{text}");
    }
}

#[test]
fn the_reports_match_their_snapshots() {
    for (name, text) in programs("sources/styles") {
        let report = check_source(&name, &without("#~", &without("//~", &text))).human(&name);
        insta::with_settings!({ snapshot_path => "../../snapshots/sources", prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name.replace('.', "-"), report);
        });
    }
}
