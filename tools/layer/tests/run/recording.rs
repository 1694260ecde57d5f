//! A watched program only records its calls. However far the command lags behind, it finds the same.

use std::fs;
use std::process::Command;

use aclguard_model_file::{Builder, DataType, Tensor};

use crate::rig::Mode::Observe;
use crate::rig::{BUILT, Run, command, line_of, run};

/// With this option each process judges its own calls.
const AT_ONCE: &str = "--check-uploads";

#[track_caller]
fn assert_misused(run: &Run, times: u64) {
    assert_eq!(run.rules(), ["null-argument"]);
    assert_eq!(run.findings[0]["line"], line_of("recorded.c", "the misuse"));
    assert_eq!(run.findings[0]["count"], times);
    assert!(!run.stderr.contains("incomplete"));
}

#[test]
fn a_process_that_dies_unjudged_and_deletes_its_file_loses_no_finding() {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("recorded");
    // A copy that we wrote ourselves could be held open by another test's child, and not start.
    assert!(
        Command::new("cp").arg(BUILT.join("recorded")).arg(&program).status().unwrap().success()
    );
    let mut command = command(folder.path(), Observe, "");
    let run = Run::of(folder, command.arg(&program).arg("crash_unjudged"));
    assert_misused(&run, 1000);
    assert_eq!(run.read("run.acl").matches("aclrtFree(NULL);  //= 0\n").count(), 1000);
    assert!(!program.exists());
}

#[test]
fn a_full_ring_holds_the_program_up_and_loses_nothing() {
    assert_misused(&run(Observe, "", "recorded overflow"), 60_000);
}

#[test]
fn a_program_goes_on_when_the_command_is_killed() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = command(folder.path(), Observe, "");
    let output = command.arg(BUILT.join("recorded")).arg("outlive_command").output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (None, &b"done\n"[..]));
}

#[test]
fn a_wait_is_timed_by_when_it_was_made() {
    let run = run(Observe, "--watchdog 0.2", "recorded time_out_unjudged");
    run.assert_found("recorded.c", &[("wait-deadlock", "the timeout")]);
}

#[test]
fn processes_end_their_waits_with_their_programs() {
    for scene in ["hang_then_exec", "hang_then_stay_a_zombie"] {
        let run = run(Observe, "--watchdog 2", &format!("recorded {scene}"));
        run.assert_clean();
        assert!(!run.stderr.contains("has waited"));
    }
}

#[test]
fn a_process_keeps_its_ring_to_itself_however_it_forks() {
    assert_misused(&run(Observe, "", "recorded fork_by_system_call"), 1);
}

#[test]
fn processes_beyond_the_last_ring_are_checked_too() {
    assert_misused(&run(Observe, "", "recorded crowd"), 72);
}

#[test]
fn arrays_strings_and_files_are_seen_as_they_were_at_their_call() {
    let tensor = |name| Tensor::new(name, DataType::FLOAT, [1, 4]);
    let model = Builder::new("m").input(tensor("x")).output(tensor("y")).build();
    let [recorded, at_once] = ["", AT_ONCE].map(|options| {
        let folder = tempfile::tempdir().unwrap();
        let inputs = folder.path().join("inputs");
        fs::create_dir(&inputs).unwrap();
        for (name, bytes) in
            [("whole.om", &model[..]), ("cut.om", &model[..100]), ("broken.json", b"{")]
        {
            fs::write(inputs.join(name), bytes).unwrap();
        }
        let mut command = command(folder.path(), Observe, options);
        Run::of(folder, command.arg(BUILT.join("recorded")).arg("pointees"))
    });
    let trace = recorded.read("run.acl");
    for text in [
        "//@ file \"broken.json\" \"{\"",
        "aclCreateTensor({3, 7}, 2, 0, {9, 3},",
        "aclCreateTensorList({tensor5, tensor6}, 2)",
        "aclprofInit(\"folder3\", 7)",
        "//@ jpeg sequential 48 192",
        "//@ model \"whole.om\"",
        "//@ model \"cut.om\"",
    ] {
        assert!(trace.contains(text), "no `{text}` in {trace}");
    }
    assert_eq!((trace, recorded.findings), (at_once.read("run.acl"), at_once.findings));
}

#[test]
fn recorded_calls_are_judged_as_they_would_be_at_once() {
    let scenes = ["memory_from_elsewhere", "operators", "own_operator", "launches_in_a_group"];
    for scene in scenes.map(|scene| format!("observed {scene}")) {
        let [recorded, at_once] = ["", AT_ONCE].map(|options| run(Observe, options, &scene));
        assert_eq!(recorded.read("run.acl"), at_once.read("run.acl"));
        assert_eq!((recorded.stdout, recorded.findings), (at_once.stdout, at_once.findings));
    }
}
