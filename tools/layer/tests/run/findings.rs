//! What is found, and how it is told, in both modes.

use serde_json::{Value, json};

use crate::rig::{MODES, line_of, run, source};

#[test]
fn a_right_program_with_threads_and_callbacks_draws_nothing() {
    for mode in MODES {
        let run = run(mode, "--check-uploads", "either threads");
        run.assert_clean();
        assert_eq!(run.stdout, "200 callbacks\n");
        run.assert_says("either: 0 errors, 0 warnings in ");
    }
}

#[test]
fn a_finding_names_both_callers_and_is_counted() {
    let (fill, upload) = (line_of("either.c", "the fill"), line_of("either.c", "the upload"));
    for (mode, program) in
        MODES.into_iter().flat_map(|mode| [(mode, "either"), (mode, "optimized")])
    {
        let run = run(mode, "--sarif run.sarif", &format!("{program} race"));
        run.assert_found("either.c", &[("race-streams", "the fill")]);
        let finding = &run.findings[0];
        assert_eq!(finding["file"], json!(source("programs/either.c")));
        assert_eq!([&finding["function"], &finding["column"]], [&json!("race"), &json!(12)]);
        assert_eq!(
            (&finding["count"], &finding["related"][0]["line"]),
            (&json!(3), &json!(upload))
        );
        assert!(finding["related"][0]["message"].as_str().unwrap().ends_with(", in `upload`"));

        assert_eq!(run.stderr.matches("error[race-streams]").count(), 1);
        run.assert_says(&format!(
            "{fill} |         OK(aclrtMemsetAsync(frame, 64, 0, 64, second));"
        ));
        run.assert_says("= in: `race`");
        run.assert_says(&format!("either.c:{fill}: 3 times"));

        let sarif: Value = serde_json::from_str(&run.read("run.sarif")).unwrap();
        let result = &sarif["runs"][0]["results"][0];
        assert_eq!(result["occurrenceCount"], 3);
        assert_eq!(result["locations"][0]["physicalLocation"]["region"]["startLine"], fill);
        assert_eq!(result["locations"][0]["logicalLocations"][0]["fullyQualifiedName"], "race");
    }
}

#[test]
fn without_debug_information_a_finding_names_the_binary_and_the_offset() {
    let run = run(MODES[0], "--sarif run.sarif", "stripped race");
    let finding = &run.findings[0];
    assert!(finding["file"].as_str().unwrap().contains("/stripped+0x"));
    assert_eq!((&finding["line"], &finding["function"]), (&json!(0), &Value::Null));
    run.assert_says("error[race-streams]: aclrtMemsetAsync: the other stream of stripped+0x");
    run.assert_says("= see: ");
    assert!(!run.read("run.sarif").contains("startLine"));
}

#[test]
fn an_allowed_rule_is_only_counted() {
    let run = run(MODES[0], "--allow race-streams", "either race");
    run.assert_clean();
    run.assert_says("0 errors, 0 warnings, 1 allowed in");
    assert!(!run.stderr.contains("race-streams"));
}

#[test]
fn calls_in_callbacks_on_new_threads_and_through_dlsym_are_judged() {
    for mode in MODES {
        run(mode, "", "either allocating_callback")
            .assert_found("either.c", &[("callback-reentry", "in a callback")]);
        run(mode, "", "either reused_thread_id")
            .assert_found("either.c", &[("context-missing", "with no context")]);
        run(mode, "", "either through_dlsym")
            .assert_found("either.c", &[("finalize-repeat", "the second time")]);
    }
}

#[test]
fn mapped_memory_is_device_memory() {
    for mode in MODES {
        run(mode, "", "either mapped_pool")
            .assert_found("either.c", &[("race-streams", "in the pool")]);
    }
}

#[test]
fn the_summary_has_the_leaks() {
    for mode in MODES {
        let leak = run(mode, "", "either leak");
        assert_eq!((leak.status, leak.rules()), (0, vec!["device-reset-live-objects"]));
        leak.assert_says(": 3 objects leaked");
        run(mode, "", "either no_teardown")
            .assert_says("not released at exit: device memory (2), stream (1)\n");
    }
    assert_eq!(run(MODES[0], "--deny-warnings", "either leak").status, 1);
}

#[test]
fn a_source_that_changes_under_its_upload_is_found_on_the_mock_or_on_request() {
    run(MODES[1], "", "either refill_early").assert_clean();
    assert_eq!(run(MODES[0], "", "either refill_early").rules(), ["race-host"]);
    for mode in MODES {
        run(mode, "", "either refill_rightly").assert_clean();
        let expected = [("upload-source-changed", "still pending")];
        run(mode, "--check-uploads", "either refill_early").assert_found("either.c", &expected);
        run(mode, "--check-uploads", "either refill_rightly").assert_clean();
    }
}
