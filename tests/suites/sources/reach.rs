//! The code that the usual path passes by, and how much of the program was reached.

use aclguard_tests::{check_source, programs};

use crate::sources::{assert_notes, check_main, rules};

const TWICE: &str = "aclrtFree(buffer); aclrtFree(buffer);";
const NONE: [&str; 0] = [];

#[test]
fn both_arms_of_an_unknown_condition_are_checked() {
    for body in [
        "if (Fast()) { aclrtFree(buffer); } else { BUG }",
        "if (Fast()) { BUG } else { aclrtFree(buffer); }",
        "switch (Mode()) { case 1: aclrtFree(buffer); break; case 2: BUG break; }",
        "if (Load() != 0) { BUG return -1; }",
    ] {
        assert_eq!(rules(&check_main("", &body.replace("BUG", TWICE))), ["free-invalid"], "{body}");
    }
}

#[test]
fn arms_that_exclude_each_other_are_not_joined() {
    for body in [
        "bool on = Fast(); if (on) aclrtFree(buffer); if (!on) aclrtFree(buffer);",
        "int mode = Mode(); if (mode == 1) aclrtFree(buffer); if (mode == 2) aclrtFree(buffer);",
        "if (Fast()) { aclrtFree(buffer); buffer = nullptr; } if (buffer) aclrtFree(buffer);",
    ] {
        assert_eq!(rules(&check_main("", body)), NONE, "{body}");
    }
}

#[test]
fn a_function_that_main_never_calls_is_an_entry_point() {
    let spare = format!("void spare(void *buffer) {{ aclrtMalloc(&buffer, 8, 0); {TWICE} }}");
    let checked = check_main(&spare, "");
    assert_eq!(rules(&checked), ["free-invalid"]);
    assert_notes(&checked, "as entry points: spare");
}

#[test]
fn an_overflow_in_a_guessed_round_is_not_reported() {
    let fill = |count| {
        format!(
            "for (int i = 0; i < {count}; i++) aclrtMemset((char *)buffer + 32 * i, 32, 0, 32);"
        )
    };
    assert_eq!(rules(&check_main("", &fill("Count()"))), NONE);
    assert_eq!(rules(&check_main("", &fill("3"))), ["copy-out-of-bounds"]);
}

#[test]
fn a_finding_behind_a_macro_names_it() {
    let checked = check_main("", &format!("#ifdef FAST\n{TWICE}\n#endif"));
    assert!(checked.findings[0].message.ends_with("in a build with `-DFAST`"));
    assert_eq!(rules(&check_main("", &format!("#if 0\n{TWICE}\n#endif"))), NONE);
}

#[test]
fn the_sites_that_were_not_reached_are_named() {
    let checked = check_source("a.c", "int main() {\naclInit(0);\nreturn 0;\naclFinalize();\n}");
    let report = checked.human("a.c");
    assert!(report.contains("reached 1 of 2 call sites (50%)\n  not reached: a.c:4\n"), "{report}");
}

#[test]
fn every_site_of_the_libraries_is_reached() {
    for (name, text) in programs("sources/libraries") {
        let coverage = check_source(&name, &text).report.summary.coverage.unwrap();
        assert_eq!(coverage.missed, [], "{name}");
    }
}

#[test]
fn a_value_that_a_statement_expression_gives_is_not_lost() {
    let text = include_str!("../../sources/libraries/ok-statement-expression-value.cpp");
    assert_eq!(rules(&check_source("a.cpp", text)), NONE);
}

#[test]
fn an_unseen_reader_of_a_pending_download_draws_a_warning() {
    let body = |wait| {
        format!(
            "void *host; aclrtMallocHost(&host, 64);
             aclrtMemcpyAsync(host, 64, buffer, 64, ACL_MEMCPY_DEVICE_TO_HOST, stream); {wait}
             Decode(host);"
        )
    };
    let checked = check_main("", &body(""));
    assert_eq!((rules(&checked), checked.report.summary.errors), (vec!["race-host"], 0));
    assert_eq!(rules(&check_main("", &body("aclrtSynchronizeStream(stream);"))), NONE);
}

#[test]
fn streams_in_an_array_are_named_by_their_index() {
    let body = "aclrtStream streams[4]; for (auto &it : streams) aclrtCreateStream(&it);
        for (int i = 2; i < 4; i++) aclrtMemsetAsync(buffer, 64, 0, 64, streams[i]);";
    let message = &check_main("", body).findings[0].message;
    assert!(message.contains("`streams[3]`") && message.contains("`streams[2]`"), "{message}");
}

#[test]
fn an_unseen_launcher_keeps_its_stream_which_may_be_the_default() {
    let launcher = "void launch(void *output, aclrtStream &stream);";
    for stream in ["", "stream = nullptr;"] {
        let body = |wait| {
            format!(
                "{stream} launch(buffer, stream); aclrtSynchronizeStream(stream);
                     launch(buffer, stream); {wait} aclrtFree(buffer);"
            )
        };
        assert_eq!(rules(&check_main(launcher, &body(""))), ["free-in-flight"]);
        assert_eq!(rules(&check_main(launcher, &body("aclrtSynchronizeStream(stream);"))), NONE);
    }
}

#[test]
fn handles_that_unseen_code_returns_are_followed() {
    let found = |wait| {
        let text = format!(
            "void run(aclOpExecutor *executor) {{ aclrtStream stream = Current(); void *workspace = Take(64);
             aclnnAbs(workspace, 64, executor, stream); {wait} aclrtFree(workspace); }}"
        );
        rules(&check_source("a.cpp", &text))
    };
    assert_eq!(found(""), ["free-in-flight"]);
    assert_eq!(found("aclrtSynchronizeStream(stream);"), NONE);
    assert_eq!(found("aclrtSynchronizeStream(Current());"), NONE);
}

#[test]
fn a_base_that_casts_itself_to_its_parameter_does_not_call_itself() {
    let text = "template <class Own> struct Base { aclrtStream stream;
        void Init() { aclrtCreateStream(&stream); }
        void CleanUp() { static_cast<Own *>(this)->CleanUp(); aclrtDestroyStream(stream); } };";
    assert_eq!(rules(&check_source("a.cpp", text)), NONE);
}

#[test]
fn a_zero_chooses_the_overload_that_takes_a_number() {
    let overloads = "void fill(void *to) { aclrtMemset(to, 8, 0, 8); }
                     void fill(size_t offset) { aclrtSynchronizeDevice(); }";
    assert_eq!(rules(&check_main(overloads, "fill(buffer); fill(0);")), NONE);
    assert_eq!(rules(&check_main(overloads, "fill(nullptr);")), ["null-argument"]);
}

#[test]
fn a_branch_for_the_rc_mode_is_one_for_a_board() {
    let body = |mode| format!("if (Mode() == \"{mode}\") *(char *)buffer = 1;");
    assert_eq!(rules(&check_main("", &body("rc"))), NONE);
    assert_eq!(rules(&check_main("", &body("fast"))), ["cpu-device-memory"]);
}

#[test]
fn a_copy_of_an_unknown_container_is_not_filled_with_null() {
    let found = |parameter| {
        let text = format!(
            "void run({parameter} given) {{ std::vector<aclrtContext> all(given); aclrtSetCurrentContext(all[0]); }}"
        );
        rules(&check_source("a.cpp", &text))
    };
    assert_eq!(found("const std::vector<aclrtContext> &"), NONE);
    assert_eq!(found("size_t"), ["null-argument"]);
}

#[test]
fn a_pool_of_unknown_size_meets_no_limit() {
    let found = |count| {
        let text = format!(
            "void grow(int wanted) {{ aclrtStream stream; for (int i = 0; i < 1000; i++)
                for (int j = 0; j < {count}; j++) aclrtCreateStream(&stream); }}"
        );
        rules(&check_source("a.cpp", &text)).contains(&"stream-limit")
    };
    assert_eq!([found("wanted"), found("3")], [false, true]);
}
