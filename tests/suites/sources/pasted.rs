//! Text as it comes from pages and editors.

use aclguard_tests::{Checked, check_source};

use crate::sources::{all_programs, assert_notes, rules};

fn lines(checked: &Checked, skipped: usize) -> Vec<(&'static str, usize)> {
    checked.findings.iter().map(|it| (it.rule.name(), it.place.line - skipped)).collect()
}

#[test]
fn gutters_fences_and_indents_change_no_finding() {
    for (name, text) in all_programs() {
        let (plain, count) = (check_source(&name, &text), text.lines().count());
        let each = |shape: fn(usize, &str) -> String| -> String {
            text.lines().zip(1..).map(|(line, number)| shape(number, line) + "\n").collect()
        };
        let column: String = (1..=count).map(|number| format!("{number:2}\n")).collect();
        for (what, pasted, skipped) in [
            ("numbers", each(|number, line| format!("{number} {line}")), 0),
            ("bars", each(|number, line| format!("{number:4} | {line}")), 0),
            ("tabs", each(|number, line| format!("{number:6}\t{line}")), 0),
            ("an indent", each(|_, line| format!("        {line}")), 0),
            ("no-break spaces", text.replace("    ", "\u{A0}\u{A0}\u{A0}\u{A0}"), 0),
            ("Windows line ends", format!("\u{FEFF}{}", text.replace('\n', "\r\n")), 0),
            ("a column", column + &text, count),
            ("a fence", format!("```text\n{text}```\n"), 1),
        ] {
            let checked = check_source("", &pasted);
            assert_eq!(lines(&checked, skipped), lines(&plain, 0), "{name} with {what}");
            assert_eq!(
                checked.report.summary.calls, plain.report.summary.calls,
                "{name} with {what}"
            );
        }
    }
}

#[test]
fn a_snippet_needs_no_function_set_up_or_semicolons() {
    let checked = check_source(
        "",
        "Make two queues, and don't forget them:

aclrtStream first, second;
aclrtCreateStream(&first)
aclrtCreateStream(&second);
……
uint32_t net = 7;
aclmdlExecuteAsync(net, inputs, outputs, first);
aclrtMemcpyAsync(target, size, source, size, ACL_MEMCPY_DEVICE_TO_DEVICE, first);
...
aclrtMemcpyAsync(source, size, other, size, ACL_MEMCPY_DEVICE_TO_DEVICE, second);
std::thread helper(Work);
helper.join();
",
    );
    assert_eq!(lines(&checked, 0), [("race-streams", 11)]);
    assert_eq!(checked.report.summary.calls, 5);
    assert_notes(&checked, "assumed that code out of sight initialized AscendCL");
}

#[test]
fn a_python_session_is_read_without_its_prompts_and_answers() {
    let session = ">>> import acl\n>>> s, ret = acl.rt.create_stream()\n>>> acl.rt.destroy_stream(s)\n0\n>>> acl.rt.destroy_stream(s)\n";
    assert_eq!(lines(&check_source("", session), 0), [("handle-stale", 5)]);
}

#[test]
fn a_file_without_calls_is_no_pass() {
    for (name, text) in
        [("a.cpp", "int main() { return 0; }"), ("a.py", "print('acl.init()')"), ("a.c", "")]
    {
        let report = check_source(name, text).human(name);
        assert_eq!(report, format!("{name}: no AscendCL call found, so nothing was checked\n"));
    }
}

#[test]
fn a_call_that_did_not_parse_is_named() {
    let checked = check_source("a.cpp", "void f() { aclrtFree(p); }\nenum { aclrtFree ( ( ( };");
    assert_eq!(rules(&checked), [""; 0]);
    assert_notes(&checked, "text that did not parse: line 2");
}
