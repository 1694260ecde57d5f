//! In place of a vendor's libraries.

use std::collections::BTreeSet;

use crate::rig::Mode::Mock;
use crate::rig::run;
use crate::traces::assert_same_findings;

#[track_caller]
fn assert_prints(options: &str, scene: &str, expected: &str) {
    let run = run(Mock, options, &format!("simulated {scene}"));
    assert_eq!(run.stdout, expected);
    run.assert_clean();
}

#[test]
fn add_and_mul_compute_with_broadcasts_strides_and_mixed_types() {
    assert_prints("", "compute", "6 12 18 9 15 21\n-1 -3 -5 4 8 12\n");
    assert_prints("", "columns", "1 4 9 16\n");
}

#[test]
fn a_wrong_argument_is_named_with_the_reason() {
    let run = run(Mock, "", "simulated refusals");
    let refused = ["a shape", "a type", "no tensor"].map(|comment| ("operator-argument", comment));
    run.assert_found(
        "simulated.c",
        &[&refused[..], &[("executor-stale", "a second launch")]].concat(),
    );
    run.assert_says("`other` has shape [1, 2], which does not broadcast with [2, 3]");
    run.assert_says("`other` is NULL");
    assert_same_findings(&run);
}

#[test]
fn a_repeatable_executor_follows_its_tensors_addresses() {
    assert_prints("", "repeated", "16 81 16 25\n");
}

#[test]
fn operands_race_and_the_seed_decides_who_wins() {
    let result = |seed| {
        let run = run(Mock, &format!("--seed {seed}"), "simulated operand_race");
        run.assert_found("simulated.c", &[("race-streams", "the product")]);
        run.stdout
    };
    assert_eq!(Vec::from_iter((0..12).map(result).collect::<BTreeSet<_>>()), ["0\n", "9\n"]);
}

#[test]
fn a_refused_call_leaves_a_message_and_a_last_error() {
    let run = run(Mock, "", "simulated errors");
    assert_eq!((run.status, run.rules()), (1, vec!["context-missing"]));
    assert!(
        run.stdout.starts_with("aclrtCreateStream returned 107002 (ACL_ERROR_RT_CONTEXT_NULL): ")
    );
    assert!(run.stdout.ends_with(" [context-missing]\n"));
}

#[test]
fn what_is_not_simulated_fails_by_name() {
    let run = run(Mock, "", "simulated unsupported");
    run.assert_clean();
    for (name, message) in ["aclrtLaunchKernel", "aclnnInverse"].into_iter().zip(run.stdout.lines())
    {
        let reason = format!("{name} is not supported by the simulated NPU");
        assert!(message.ends_with(&reason));
        run.assert_says(&reason);
    }
}

#[test]
fn a_getter_that_is_only_a_row_returns_what_was_set() {
    assert_prints("", "plain_settings", "7 0\n");
}

#[test]
fn options_describe_the_machine() {
    assert_prints("", "machine", "Ascend910B1 2 1 65536\n");
    assert_prints(
        "--soc Ascend310P3 --devices 5 --run-mode device --memory 64",
        "machine",
        "Ascend310P3 5 0 64\n",
    );
}

#[test]
fn faults_strike_the_call_and_the_task_that_they_name() {
    let run = run(
        Mock,
        "--fail-call aclrtMalloc:2:ACL_ERROR_RT_MEMORY_ALLOCATION --fail-task 2:507015",
        "simulated faults",
    );
    assert_eq!(run.stdout, "0 207001 0 0 507015 0 ");
    assert_eq!(run.rules(), ["async-error-once"]);
}

#[test]
fn rows_registered_memory_and_work_that_nobody_waits_for() {
    assert_prints("", "rows_and_registrations", ".ab..cd.\n");
}

#[test]
fn processes_share_device_memory() {
    assert_prints("", "shared_memory", "..pong\n");
}

#[test]
fn a_binary_is_searched_for_its_kernels() {
    run(Mock, "", "simulated binaries")
        .assert_found("simulated.c", &[("handle-stale", "unloaded twice")]);
}

#[test]
fn a_graphs_callback_runs_at_each_replay_and_any_other_once() {
    assert_prints("", "replayed_callbacks", "1 3 3 3\n");
}

#[test]
fn eight_threads_lose_no_callback_fault_or_finding() {
    let faults = "--fail-call aclrtMalloc:100:207001 --fail-call aclrtMalloc:1500:207001";
    let run = run(Mock, faults, "simulated soak");
    assert_eq!(run.stdout, "2000 callbacks, 2 refusals\n");
    run.assert_found("simulated.c", &[("null-argument", "every round")]);
    run.assert_says(": 2000 times");
}
