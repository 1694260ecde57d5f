//! In front of a vendor's libraries.

use std::process::Command;

use crate::rig::Mode::Observe;
use crate::rig::{BUILT, library_path, run};

#[test]
fn a_program_sees_what_it_would_without_the_layer() {
    let mut alone = Command::new(BUILT.join("observed"));
    let alone = alone
        .arg("every_kind_of_call")
        .env("LD_LIBRARY_PATH", library_path(Observe))
        .output()
        .unwrap();
    let observed = run(Observe, "", "observed every_kind_of_call");
    assert_eq!(observed.stdout, String::from_utf8(alone.stdout).unwrap());
    assert!(observed.stdout.contains("3 4.5 six 7 8 9.5\n(nil) 1.5 2.5 3.5 4.5 5\n"));
    assert!(observed.stdout.contains("aclrtMemsetD32: 0 1 0 1\n"));
    assert_eq!(observed.rules(), ["wrapper-null", "wrapper-null", "null-argument"]);
    observed.assert_says("1 call not modelled: aclrtMemAllocManaged");
    assert!(observed.read("run.acl").contains("//@ soc Ascend910B3\n//@ devices 8\n"));
}

#[test]
fn the_vendors_own_calls_are_not_counted() {
    let run = run(Observe, "", "observed nested_calls");
    run.assert_clean();
    assert!(run.stderr.ends_with("0 errors, 0 warnings in 6 calls\n"));
}

#[test]
fn every_launch_is_a_task_and_none_decides_a_groups_count() {
    let stale = ["found by name", "a compiled kernel", "a loaded kernel"]
        .map(|comment| ("handle-stale", comment));
    run(Observe, "", "observed launches_in_a_group").assert_found("observed.c", &stale);
}

#[test]
fn operators_are_seen_in_a_library_that_is_opened_late_and_privately() {
    run(Observe, "", "host").assert_found("plugin.c", &[("race-streams", "the same workspace")]);
}

#[test]
fn memory_that_was_not_seen_allocated_is_unknown() {
    let run = run(Observe, "", "observed memory_from_elsewhere");
    run.assert_clean();
    run.assert_says("1 call with an unknown value");
}

#[test]
fn a_thread_can_be_cancelled_inside_a_call() {
    run(Observe, "--allow report-not-subscribed", "observed cancelled_thread").assert_clean();
}

#[test]
fn a_finding_is_no_cancellation_point() {
    run(Observe, "--allow null-argument", "observed finding_while_cancelled").assert_clean();
}

#[test]
fn the_tensors_executors_and_workspaces_of_real_operators_are_followed() {
    let run = run(Observe, "", "observed operators");
    let expected = [
        ("race-streams", "reads the first stream's column"),
        ("executor-stale", "launched again"),
        ("workspace-too-small", "a byte short"),
    ];
    run.assert_found("observed.c", &expected);
    crate::traces::assert_same_findings(&run);
}

#[test]
fn an_operator_with_no_row_or_other_parameters_is_left_alone() {
    let run = run(Observe, "", "observed own_operator");
    run.assert_clean();
    assert_eq!(run.stdout, "9000 1000 3005 5009 0.5\n".repeat(2));
    crate::traces::assert_same_findings(&run);
}
