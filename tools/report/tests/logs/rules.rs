//! Which rules a log is said to fit.

use std::fs;
use std::path::Path;

use aclguard_core::Rule;

use super::*;

fn of(call: &str, code: i32) -> Vec<&'static str> {
    rules(&format!("{call} failed, error code is {code}"))
}

#[test]
fn no_rule_is_named_that_the_call_cannot_break() {
    for (call, code) in [
        ("aclmdlLoadFromMem", 507009),
        ("aclrtMalloc", 507009),
        ("aclrtSetDevice", 107003),
        ("aclrtMalloc", 107027),
        ("aclvdecCreateChannel", 107012),
        ("aclnnAdd", 561103),
        ("aclmdlUnload", 145002),
        ("aclvencCreateChannel", 507018),
    ] {
        assert_eq!(of(call, code), [""; 0], "{call}");
    }
    assert_eq!(of("aclnnMatmul", 161002), ["operator-argument"]);
    assert!(!of("aclnnAddGetWorkspaceSize", 161001).contains(&"workspace-missing"));
    assert!(of("aclmdlLoadFromMem", 500002).iter().all(|rule| rule.starts_with("load-")));
    assert!(of("aclmdlExecute", 507011).iter().all(|rule| !rule.starts_with("graph-")));
    assert_eq!(rules("vpc stream wait failed: 507018")[0], "dvpp-memory-kind");
    assert!(!of("acldvppVpcResizeAsync", 100000).contains(&"vpc-batch"));
    assert!(of("aclnnAdd", 507009).contains(&"group-task-kind"));
}

/// Each marked line of a rule's page or of a case: the call, the code and the rule.
fn marks() -> Vec<(String, i32, Rule)> {
    let mark = |line: &str, rule: Option<Rule>| {
        let (statement, mark) = line.split_once("//~")?;
        let call = statement.split_once('(')?.0.rsplit([' ', ':']).next()?;
        let code = mark.split(' ').find_map(|word| word.parse().ok())?;
        let rule = rule.or_else(|| mark.split(' ').find_map(Rule::named))?;
        Some((call.to_owned(), code, rule))
    };
    let mut marks = Vec::new();
    for &rule in Rule::ALL {
        marks.extend(rule.page().lines().filter_map(|line| mark(line, Some(rule))));
    }
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/cases");
    let areas = fs::read_dir(cases).unwrap().flat_map(|area| fs::read_dir(area.unwrap().path()));
    for text in areas.flatten().flat_map(|case| fs::read_to_string(case.unwrap().path())) {
        marks.extend(text.lines().filter_map(|line| mark(line, None)));
    }
    marks.retain(|(call, code, _)| call.starts_with("acl") && *code >= 100_000);
    marks.sort_by_key(|(call, code, rule)| (call.clone(), *code, rule.name()));
    marks.dedup();
    marks
}

#[test]
fn nearly_every_rule_that_a_call_is_known_to_break_is_named_for_it() {
    let marks = marks();
    assert!(marks.len() > 150);
    let is_missed = |(call, code, rule): &&(String, i32, Rule)| {
        let failure = read(&format!("{call} failed, error code is {code}")).failures.remove(0);
        // For a fault, the rules are those that may have caused it.
        let is_excused = |note: &String| note.contains("lists them all") || note.contains("fault");
        !failure.rules.iter().any(|it| it.name == rule.name())
            && !failure.notes.iter().any(is_excused)
    };
    let missed = Vec::from_iter(marks.iter().filter(is_missed));
    println!("{} of {} missed: {missed:?}", missed.len(), marks.len());
    assert!(missed.len() * 10 < marks.len());
}

#[test]
fn the_vendors_words_name_the_rule() {
    for (words, rule) in [
        ("srcAddr(0x1000) should be allocated by acldvppMalloc", "dvpp-memory-kind"),
        ("buffer size(8) is smaller than need buffer size(96)", "pic-size"),
        ("Output widthStride(100) is not right", "vpc-stride"),
        ("downOffset is 10, it should be odd", "roi-parity"),
        ("crop width 64 cannot be greater than input width 32", "roi-bounds"),
        ("jpegd: do not support progressive mode", "jpegd-stream"),
        ("Model soc version[Ascend310] is not support here", "load-wrong-soc"),
        ("input size:8 from user add align:64 < op_size:4096", "io-too-small"),
        ("batch 3 can not match the gear of model", "gear-unknown"),
        (&cann("GE", "Load", "Model file path ./a.om is invalid"), "load-path"),
        (&cann("RUNTIME", "DevMalloc", "ctx is NULL!"), "context-missing"),
    ] {
        let analysis = read(words);
        assert_eq!(brief(&analysis), [(Role::Cause, 0, "")], "{words}");
        assert_eq!(analysis.failures[0].rules[0].name, rule, "{words}");
    }
}

#[test]
fn the_vendors_words_go_to_the_failure_that_they_fit() {
    let small = cann("GE", "Check", "input size:8 from user add align:64 < op_size:4096");
    let log = format!("{small}aclmdlExecute failed, ret=500002");
    expect(&log, &[(Role::Cause, 500002, "aclmdlExecute")]);
    assert_eq!(rules(&log), ["io-too-small"]);
    let stride = "[ERROR] KERNEL(2,sklogd):2026-03-02-01:00:00.000.001 [k.c:1] Input widthStride(100) is not right\n";
    let log = format!("{stride}{}", plog(7, "09:00:00", "rtStreamSynchronize", 507018));
    expect(&log, &[(Role::Cause, 507018, "aclrtSynchronizeStream")]);
    assert_eq!(rules(&log), ["vpc-stride"]);
    let log = format!("aclrtSetDevice failed, ret=107001\n{small}");
    expect(&log, &[(Role::Cause, 107001, "aclrtSetDevice"), (Role::Later, 0, "")]);
    assert_eq!(rules(&log), ["device-id-range"]);
}
