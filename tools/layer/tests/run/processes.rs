//! Crashes, hangs, forks and exits.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;

use crate::rig::{BUILT, MODES, Mode, command, json_lines, line_of, run};
use crate::traces::check;

#[test]
fn the_status_of_a_program_that_fails_is_its_own() {
    for mode in MODES {
        let run = run(mode, "", "either race_then_fail");
        assert_eq!((run.status, run.rules()), (7, vec!["race-streams"]));
    }
}

#[test]
fn findings_and_their_counts_survive_a_kill() {
    for mode in MODES {
        let run = run(mode, "", "either race_then_crash");
        assert_eq!((run.status, run.rules()), (128 + 9, vec!["race-streams"]));
        assert_eq!(run.findings[0]["count"], 3);
        run.assert_says("1 error, 0 warnings in 24 calls");
        run.assert_says("the program was ended by signal 9");
    }
}

#[test]
fn calls_during_exit_are_checked() {
    for mode in MODES {
        let run = run(mode, "", "either calls_during_exit");
        run.assert_clean();
        assert!(run.stderr.ends_with("0 errors, 0 warnings in 6 calls\n"));
    }
}

#[test]
fn a_child_that_inherits_the_runtime_does_not_hang_and_makes_the_run_incomplete() {
    for mode in MODES {
        let run = run(mode, "", "either fork_while_busy");
        assert_eq!((run.status, run.rules().len()), (2, 0));
        run.assert_says(
            "incomplete: a child that was forked while the runtime was in use made calls",
        );
    }
}

#[test]
fn children_that_start_afresh_are_checked_and_traced() {
    for mode in MODES {
        let run = run(mode, "", "either fork_first");
        run.assert_found("either.c", &[("race-streams", "the fill")]);
        assert_eq!(run.findings[0]["count"], 6);
        run.assert_says("3 processes made calls; their traces are run.acl to run.3.acl");
        let counts = ["run.acl", "run.2.acl", "run.3.acl"]
            .map(|trace| check(run.folder.path(), trace).len());
        assert_eq!(counts, [0, 3, 3]);
    }
}

#[test]
fn the_simulated_npu_gives_up_a_wait_that_does_not_end() {
    let run = run(Mode::Mock, "--watchdog 0.1", "either hang");
    run.assert_found("either.c", &[("wait-deadlock", "never released")]);
    assert_eq!(run.stdout, "507046\n");
}

#[test]
fn a_real_hang_is_explained_at_once_and_is_an_error_when_the_program_is_ended() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = command(folder.path(), Mode::Observe, "--watchdog 0.1");
    let mut child =
        command.arg(BUILT.join("either")).arg("hang").stderr(Stdio::piped()).spawn().unwrap();
    let (mut stderr, mut text) = (BufReader::new(child.stderr.take().unwrap()), String::new());
    stderr.read_line(&mut text).unwrap();
    // SAFETY: it is our own child, which has not been waited for.
    unsafe { libc::kill(child.id() as i32, libc::SIGTERM) };
    stderr.read_to_string(&mut text).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(128 + libc::SIGTERM));

    let line = line_of("either.c", "never released");
    assert!(
        text.starts_with(&format!(
            "aclguard: aclrtSynchronizeStream at either.c:{line} has waited for 100ms: "
        )),
        "{text}"
    );
    let findings = json_lines(&std::fs::read(folder.path().join("run.json")).unwrap());
    for findings in [findings, check(folder.path(), "run.acl")] {
        assert_eq!(
            findings.iter().map(|finding| &finding["rule"]).collect::<Vec<_>>(),
            ["wait-deadlock"]
        );
    }
}

#[test]
fn a_wait_that_another_thread_releases_is_no_error() {
    run(Mode::Mock, "", "either late_release").assert_clean();
    let slow = run(Mode::Observe, "--watchdog 0.05", "either late_release");
    slow.assert_clean();
    assert!(check(slow.folder.path(), "run.acl").is_empty());
}
