//! Ranks as threads and as processes, built against the stand-in toolkit.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

use crate::layer::aclguard;
use crate::rig::Mode::{self, Mock, Observe};
use crate::rig::{Run, command, json_lines, line_of};
use crate::sdk::{SDK, build_in_toolkit};

const SHAPES: [&str; 2] = ["threads", "processes"];
const TABLE: &str = r#"{"server_list": [{"device": [{"rank_id": "0"}, {"rank_id": "1"}]}, {"device": [{"rank_id": "2"}]}]}"#;

static PROGRAM: LazyLock<PathBuf> =
    LazyLock::new(|| build_in_toolkit("ranks", "-Wl,--no-as-needed -lascendcl -lhccl"));

/// With `patience`, ranks wait that many seconds for one that does nothing.
fn play(mode: Mode, arguments: &str, patience: Option<&str>) -> Run {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("ranks.json"), TABLE).unwrap();
    let mut command = command(folder.path(), mode, if mode == Mock { "--devices 4" } else { "" });
    // Only a rank that is meant to be missed is given up on at joining.
    let limit =
        if arguments.ends_with("unjoined") { "HCCL_CONNECT_TIMEOUT" } else { "HCCL_EXEC_TIMEOUT" };
    command.envs(patience.map(|seconds| (limit, seconds)));
    Run::of(folder, command.arg(&*PROGRAM).args(arguments.split(' ')))
}

fn errors(findings: &[Value]) -> Vec<&Value> {
    findings.iter().filter(|it| it["severity"] == "error").collect()
}

/// `aclguard check` on the run's traces, all together.
fn check_traces(run: &Run) -> (Vec<Value>, String) {
    let files = fs::read_dir(run.folder.path()).unwrap().map(|it| it.unwrap().file_name());
    let traces = files.filter(|name| name.to_string_lossy().ends_with(".acl"));
    let output =
        aclguard(run.folder.path()).args(["check", "--format=json"]).args(traces).output().unwrap();
    let findings = json_lines(&output.stdout);
    assert_eq!(output.status.code(), Some(i32::from(!errors(&findings).is_empty())));
    (findings, String::from_utf8(output.stderr).unwrap())
}

/// The run and its traces have this one error. It shows the lines with these comments, its own first.
#[track_caller]
fn assert_error(run: &Run, rule: &str, message: &str, comments: &[&str]) {
    let (live, traced) = (errors(&run.findings), check_traces(run).0);
    for found in [&live, &errors(&traced)] {
        assert_eq!(found.len(), 1, "{found:#?}");
        assert_eq!(found[0]["rule"], rule);
        assert!(found[0]["message"].as_str().unwrap().contains(message), "{}", found[0]);
    }
    let places = [live[0]].into_iter().chain(live[0]["related"].as_array().unwrap());
    let lines: Vec<_> = places.map(|it| it["line"].as_u64().unwrap() as usize).collect();
    assert_eq!(lines, Vec::from_iter(comments.iter().map(|it| line_of("ranks.c", it))));
    assert_eq!(run.status, 1);
}

#[test]
fn every_operation_gives_the_right_bytes_and_draws_nothing() {
    for shape in SHAPES {
        for scene in ["2 right", "4 right", "3 table"] {
            let run = play(Mock, &format!("{shape} {scene}"), None);
            run.assert_clean();
            assert_eq!((&*run.stdout, run.stderr.contains("not compared")), ("", false));
            let (findings, summary) = check_traces(&run);
            assert_eq!((findings, summary.contains("not compared")), (Vec::new(), false));
        }
    }
}

#[test]
fn a_mismatch_shows_each_ranks_line_and_fails_every_ranks_wait() {
    let scenes = [
        ("operation", "rank 2 has `HcclAllGather`, and rank 0 has `HcclReduce`", "the odd call"),
        ("count", "the count: rank 2 has 5, and rank 0 has 4", "the usual call"),
        (
            "type",
            "rank 2 has `HCCL_DATA_TYPE_FP32`, and rank 0 has `HCCL_DATA_TYPE_INT32`",
            "the usual call",
        ),
        ("root", "the root: rank 2 has 1, and rank 0 has 0", "the usual call"),
    ];
    for (scene, message, comment) in scenes {
        for shape in SHAPES {
            for mode in [Mock, Observe] {
                let run = play(mode, &format!("{shape} 3 {scene}"), None);
                assert_error(&run, "rank-mismatch", message, &[comment, "the usual call"]);
                run.assert_says("ranks 0-1: the ");
                assert_eq!(run.stdout.lines().count(), if mode == Mock { 3 } else { 0 });
            }
        }
    }
}

#[test]
fn a_rank_that_leaves_dies_or_sleeps_is_named_and_nobody_hangs() {
    let waits = "`HcclReduce` on rank 0 waits for rank 1";
    for shape in SHAPES {
        for mode in [Mock, Observe] {
            let run = play(mode, &format!("{shape} 2 absent"), None);
            assert_error(&run, "rank-absent", waits, &["the usual call", "leaves"]);
        }
        let run = play(Mock, &format!("{shape} 2 asleep"), Some("0.2"));
        assert_error(&run, "rank-absent", waits, &["the usual call", "the usual call"]);
        assert!(
            run.stdout.starts_with("rank 0: aclrtSynchronizeStream 507048\nrank 1: HcclReduce 9\n")
        );

        let run = play(Mock, &format!("{shape} 2 replays"), None);
        assert_error(
            &run,
            "rank-absent",
            "`HcclAllReduce` on rank 0 waits",
            &["captured", "leaves"],
        );

        let run = play(Mock, &format!("{shape} 2 unjoined"), Some("0.2"));
        assert_error(&run, "rank-absent", "rank 0 waits for rank 1 to join", &["joins"]);
        assert_eq!(run.stdout, "rank 0: HcclCommInitRootInfo 9\n");
    }
    let run = play(Mock, "processes 2 crash", None);
    assert_error(&run, "rank-absent", waits, &["the usual call", "joins"]);
    run.assert_says("for rank 1, which has ended");
}

#[test]
fn a_rank_that_is_busy_is_waited_for() {
    play(Mock, "processes 2 slow", Some("1.5")).assert_clean();
}

#[test]
fn ranks_that_both_send_first_wait_for_each_other() {
    for shape in SHAPES {
        let run = play(Mock, &format!("{shape} 2 sends"), Some("0.2"));
        let comments = ["both send", "both receive"];
        assert_error(&run, "rank-deadlock", "the ranks wait for each other", &comments);
    }
}

#[test]
fn ranks_must_agree_on_their_number_and_have_one_each() {
    for shape in SHAPES {
        for (scene, message) in [("size", "disagree on their number"), ("twice", "as rank 0")] {
            let run = play(Mock, &format!("{shape} 2 {scene}"), None);
            assert_error(&run, "rank-mismatch", message, &["joins", "joins"]);
            assert_eq!(run.stdout.matches("HcclCommInitRootInfo").count(), 2);
        }
    }
}

#[test]
fn a_gather_writes_its_count_for_each_rank() {
    play(Mock, "threads 3 race", None)
        .assert_found("ranks.c", &[("race-streams", "the last rank's share")]);
}

#[test]
fn one_trace_of_several_says_which_ranks_it_lacks() {
    let run = play(Observe, "processes 3 count", None);
    let output = aclguard(run.folder.path()).args(["check", "run.acl"]).output().unwrap();
    assert!(output.status.success());
    assert!(String::from_utf8(output.stdout).unwrap().contains("out of sight: ranks "));
}

#[test]
fn ranks_meet_without_the_command_and_leave_no_files() {
    for (arguments, says) in
        [("processes 2 right", "out of sight: rank 1"), ("threads 2 count", "error[rank-mismatch]")]
    {
        let (folder, mut command) = (tempfile::tempdir().unwrap(), Command::new(&*PROGRAM));
        let own_files = tempfile::tempdir().unwrap();
        command
            .args(arguments.split(' '))
            .current_dir(&own_files)
            .env("LD_LIBRARY_PATH", SDK.join("lib64"))
            .env("TMPDIR", folder.path());
        let run = Run::of(folder, &mut command);
        assert_eq!((run.status, run.stdout.is_empty()), (0, arguments.ends_with("right")));
        run.assert_says(says);
        let venue = fs::read_dir(run.folder.path()).unwrap().next().unwrap().unwrap();
        assert_eq!(fs::read_dir(venue.path()).unwrap().count(), 0);
    }
}
