//! Every finding reaches the verdict, or the status says that the record is not whole.

use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use crate::layer::{aclguard, layer};
use crate::rig::{BUILT, MODES, Mode, Run, library_path, run};
use crate::whole::script;

/// Runs a shell's script under the command, with no trace. `$0` is the program with a race.
fn shell(mode: Mode, options: &str, script: &str) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let mut command = aclguard(folder.path());
    command.args(["run", "--json", "run.json"]).args(options.split_whitespace());
    command.args((mode == Mode::Mock).then_some("--mock")).args(["sh", "-c", script]);
    Run::of(folder, command.arg(BUILT.join("either")).env("LD_LIBRARY_PATH", library_path(mode)))
}

#[track_caller]
fn assert_race_counts(run: &Run) {
    assert_eq!((run.status, run.rules()), (1, vec!["race-streams"]));
}

/// The harness hides what a passing test prints with a macro.
fn is_root(test: &str) -> bool {
    let is_root = rustix::process::geteuid().is_root();
    if !is_root {
        _ = writeln!(io::stderr(), "skipped, as it needs root: {test}");
    }
    is_root
}

#[test]
fn a_launcher_cannot_lose_the_layer() {
    for mode in MODES {
        for script in [
            "export LD_PRELOAD=libm.so.6; $0 race",
            r#"env -i LD_LIBRARY_PATH="$LD_LIBRARY_PATH" $0 race"#,
            "${0%/*}/launcher by_execv $0 race",
            "${0%/*}/launcher by_execle $0 race",
            "${0%/*}/launcher by_spawn $0 race",
        ] {
            assert_race_counts(&shell(mode, "", script));
        }
    }
}

#[test]
fn a_process_with_no_descriptor_left_still_reports() {
    for mode in MODES {
        assert_race_counts(&shell(mode, "", "${0%/*}/launcher with_no_descriptor"));
    }
}

#[test]
fn a_child_of_a_finalized_process_is_checked() {
    for mode in MODES {
        assert_race_counts(&run(mode, "", "launcher after_finalizing"));
    }
}

#[test]
fn a_process_that_becomes_another_user_still_reports() {
    if !is_root("a change of user") {
        return;
    }
    assert_race_counts(&shell(Mode::Mock, "", "${0%/*}/launcher as_another_user"));

    // The other user must be able to read the program and the layer.
    let public = tempfile::tempdir().unwrap();
    fs::set_permissions(&public, fs::Permissions::from_mode(0o755)).unwrap();
    let mut copy = Command::new("cp");
    assert!(
        copy.args([layer(), BUILT.join("either")]).arg(public.path()).status().unwrap().success()
    );
    let mut command = aclguard(public.path());
    command
        .env("ACLGUARD_LAYER", "libaclguard_layer.so")
        .args(["run", "--mock", "--json", "run.json"]);
    command.arg(BUILT.join("launcher")).args(["by_exec_as_another_user", "./either", "race"]);
    assert_race_counts(&Run::of(public, &mut command));
}

#[test]
fn a_full_or_missing_temporary_folder_is_passed_over() {
    let race = r#"build race; "$2" run --mock --json run.json ./race"#;
    assert_race_counts(&script(&race.replace("; ", "; TMPDIR=/no/such ")));
    if is_root("a full temporary folder") {
        let small = r#"; mkdir small; unshare -rm sh -c 'mount -t tmpfs -o size=16k x small; TMPDIR=$PWD/small "$@"' sh "#;
        assert_race_counts(&script(&race.replace("; ", small)));
    }
}

#[test]
fn a_child_that_outlives_its_launcher_is_waited_for() {
    for mode in MODES {
        assert_race_counts(&shell(mode, "", "(sleep 0.3; $0 race) &"));
    }
}

#[test]
fn a_daemon_does_not_hold_the_run_and_is_named() {
    let daemon = "$0 calls_during_exit; sleep 600 >/dev/null 2>&1 & echo $!";
    let run = shell(Mode::Mock, "--watchdog 0.2", daemon);
    // SAFETY: it is the process that the script has just started.
    unsafe { libc::kill(run.stdout.lines().last().unwrap().parse().unwrap(), libc::SIGKILL) };
    assert_eq!(run.status, 2);
    run.assert_says("incomplete: what the program left running is checked no further: sleep");
}

#[test]
fn a_trace_that_is_cut_is_no_pass() {
    let run = shell(
        Mode::Mock,
        "--trace t.acl --sarif s.sarif",
        "trap '' XFSZ; ulimit -f 0; $0 calls_during_exit",
    );
    assert_eq!(run.status, 2);
    run.assert_says("incomplete: the trace ends early: ");
    assert!(run.read("s.sarif").contains(r#""executionSuccessful":false"#));
}

#[test]
fn the_temporary_folder_is_private_and_goes_when_the_command_is_killed() {
    let parent = tempfile::tempdir().unwrap();
    let entries =
        || fs::read_dir(&parent).unwrap().map(|it| it.unwrap().path()).collect::<Vec<_>>();
    let wait_until = |is_so: &dyn Fn() -> bool| {
        let began = Instant::now();
        while !is_so() {
            assert!(began.elapsed() < Duration::from_secs(60), "{:?}", entries());
            thread::sleep(Duration::from_millis(5));
        }
    };
    let mut command = aclguard(Path::new("/"));
    command.args(["run", "--mock", "cat"]).env("TMPDIR", parent.path()).stdin(Stdio::piped());
    let mut child = command.spawn().unwrap();
    wait_until(&|| entries().first().is_some_and(|folder| folder.join("python").exists()));
    assert_eq!(entries()[0].metadata().unwrap().permissions().mode() & 0o777, 0o700);
    child.kill().unwrap();
    child.wait().unwrap();
    wait_until(&|| entries().is_empty());
}
