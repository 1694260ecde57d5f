//! torch_npu's patterns of calls, on a stand-in for it. `cargo xtask test --torch` runs the real one.

use std::env;
use std::ffi::OsStr;

use crate::rig::Mode::{Mock, Observe};
use crate::rig::{Mode, Run, command, line_of, run, source};
use crate::sdk::{SDK, in_toolkit};

#[test]
fn a_bug_behind_the_queue_is_found_and_its_twin_draws_nothing() {
    for (scene, rule, modes) in [
        ("missing_wait", "race-streams", &[Mock, Observe][..]),
        ("wait_in_capture", "capture-sync-stream", &[Mock]),
        ("hasty_replay", "race-streams", &[Mock]),
        ("pinned_read", "race-host", &[Mock]),
        ("pinned_refill", "race-host", &[Mock]),
    ] {
        for &mode in modes {
            run(mode, "", &format!("queued {scene} fixed")).assert_clean();
            let wrong = run(mode, "", &format!("queued {scene}"));
            assert_eq!((wrong.status, wrong.rules()), (1, vec![rule]), "{scene}");
        }
    }
    let race = run(Mock, "", "queued missing_wait");
    race.assert_says("side stream 1 reads ");
    race.assert_says(" while the default stream may still be writing it");
}

#[test]
fn the_symbols_folders_and_older_operators_that_it_needs_are_there() {
    let script = r#"
        ${CC:-cc} -g -Wall -Werror "$1/by_name.c" -I"$ASCEND_HOME_PATH/include" -L"$ASCEND_HOME_PATH/lib64" \
            -Wl,--no-as-needed,-z,now -lascendcl -lacl_op_compiler -lgraph -lge_runner -lhccl
        check='cd "$ASCEND_OPP_PATH" && cd "$ASCEND_HOME_PATH/runtime" && cd "$ASCEND_HOME_PATH/compiler"'
        sh -euc "$check"
        unset ASCEND_HOME_PATH ASCEND_OPP_PATH LD_LIBRARY_PATH
        "$2" run --mock -- sh -euc "./a.out && $check""#;
    let run = in_toolkit(&SDK, script);
    assert_eq!((run.status, &*run.stdout), (0, "107002 0 0\ndisable 12 45 200006\n4 by 1\n"));
    run.assert_says("the `aclop` operator Atan2 is not supported by the simulated NPU");
    run.assert_says("rtFunctionRegister is not supported by the simulated NPU");
}

/// `file` is below the folder of the programs.
fn python(interpreter: &OsStr, mode: Mode, options: &str, file: &str, arguments: &str) -> Run {
    let (folder, script) = (tempfile::tempdir().unwrap(), source("programs").join(file));
    let mut command = command(folder.path(), mode, "");
    command.arg(interpreter).args(options.split_whitespace()).arg(script.canonicalize().unwrap());
    Run::of(folder, command.args(arguments.split_whitespace()))
}

/// Each is a rule, and the comments on its line and on that of its last related call.
#[track_caller]
fn assert_pairs(run: &Run, file: &str, expected: &[(&str, &str, &str)]) {
    let lines = |it: &serde_json::Value| {
        let related = it["related"].as_array().unwrap().last().unwrap();
        // A related call has a file only if that is another.
        assert!(it["file"].as_str().unwrap().ends_with(file.rsplit('/').next().unwrap()));
        assert!(related["file"].is_null());
        [it, related].map(|place| place["line"].as_u64().unwrap() as usize)
    };
    let found: Vec<_> = run.rules().into_iter().zip(run.findings.iter().map(lines)).collect();
    let wanted =
        expected.iter().map(|&(rule, own, other)| (rule, [own, other].map(|it| line_of(file, it))));
    assert_eq!(found, wanted.collect::<Vec<_>>());
    assert_eq!(run.status, 1);
}

const REUSE: (&str, &str, &str) = ("race-streams", "takes the memory of x", "reads x on the side");
const REPLAY: (&str, &str, &str) =
    ("race-streams", "replays too soon", "gives the graph its input");
const READ: (&str, &str, &str) = ("race-host", "reads the download", "downloads");
const REFILL: (&str, &str, &str) = ("race-host", "refills the source", "uploads");

/// `ACLGUARD_TEST_PYTHONS` may list other interpreters, as each lays its frames out differently.
#[test]
#[ignore = "needs Python"]
fn findings_name_their_python_lines_and_the_shutdown_is_only_counted() {
    let wait = ("race-streams", "uses x too soon", "makes x");
    let capture = ("capture-sync-stream", "asks for a number", "begins");
    for interpreter in
        env::split_paths(&env::var_os("ACLGUARD_TEST_PYTHONS").unwrap_or("python3".into()))
    {
        for (mode, flag, expected) in [
            (Observe, "", &[wait, REUSE][..]),
            (Mock, "--simulated", &[wait, REUSE, capture, REPLAY, READ, REFILL]),
        ] {
            let run =
                |fix| python(interpreter.as_ref(), mode, "", "queued.py", &format!("{flag} {fix}"));
            let (right, wrong) = (run("--fixed"), run(""));
            right.assert_clean();
            right.assert_says(" left to torch_npu itself: ");
            assert_pairs(&wrong, "queued.py", expected);
            wrong.assert_says("side stream 2 reads a tensor's device memory while side stream 1 ");
            assert_eq!(wrong.stderr.contains("in: `捕获`"), mode == Mock);
        }
    }
}

/// The scripts of `tests/torch`, under the interpreter that `ACLGUARD_TEST_TORCH` names.
mod wheels {
    use std::net::TcpListener;

    use super::*;

    const FOLDER: &str = "../../../../../tests/torch";
    const RACES: &str =
        "wait_stream record_stream two_side_streams replay pinned_read pinned_refill";

    fn script(options: &str, file: &str, arguments: &str) -> Run {
        let interpreter =
            env::var_os("ACLGUARD_TEST_TORCH").expect("`cargo xtask test --torch` sets it");
        python(&interpreter, Mock, options, &format!("{FOLDER}/{file}"), arguments)
    }

    #[test]
    #[ignore = "needs torch_npu"]
    fn everyday_use_gives_the_cpus_results() {
        let run = script("-m pytest -q -pno:cacheprovider --assert=plain", "test_everyday.py", "");
        run.assert_clean();
        assert!(run.stdout.contains(" passed"));
        run.assert_says(" left to torch_npu itself: ");
    }

    #[test]
    #[ignore = "needs torch_npu"]
    fn the_fixed_twins_draw_nothing() {
        let run = script("", "bugs.py", &format!("--fixed {RACES} item_in_capture cpu_in_capture"));
        run.assert_clean();
        assert_eq!(run.stdout, "");
    }

    #[test]
    #[ignore = "needs torch_npu"]
    fn races_are_found_on_both_of_their_lines() {
        let wait = ("race-streams", "uses y too soon", "makes y");
        let upload = ("race-streams", "uses x too soon", "uploads x");
        let expected = [wait, REUSE, upload, REPLAY, READ, REFILL];
        assert_pairs(&script("", "bugs.py", RACES), &format!("{FOLDER}/bugs.py"), &expected);
    }

    #[test]
    #[ignore = "needs torch_npu"]
    fn a_read_in_a_capture_is_found() {
        for (scene, comment) in
            [("item_in_capture", "asks for a number"), ("cpu_in_capture", "asks for a tensor")]
        {
            let run = script("", "bugs.py", scene);
            // torch_npu may wait, copy or do both, and each is refused.
            let is_known =
                |rule: &&str| ["capture-sync-stream", "capture-unsafe-call"].contains(rule);
            assert!(!run.findings.is_empty() && run.rules().iter().all(is_known));
            let expected =
                Vec::from_iter(run.rules().into_iter().map(|it| (it, comment, "begins")));
            assert_pairs(&run, &format!("{FOLDER}/bugs.py"), &expected);
        }
    }

    #[test]
    #[ignore = "needs torch_npu"]
    fn an_operator_that_is_not_computed_fails_with_its_name() {
        for (interface, name) in
            [("aclnn", "aclnnInverse"), ("aclop", "the `aclop` operator Erfinv")]
        {
            let run = script("", "uncomputed.py", interface);
            assert_eq!((run.status, run.rules()), (1, vec![]));
            run.assert_says(&format!("aclguard: {name} is not supported by the simulated NPU"));
        }
    }

    #[test]
    #[ignore = "needs torch_npu"]
    fn two_ranks_add_their_tensors_and_a_mismatch_is_named() {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let torchrun = format!(
            "-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}"
        );
        let right = script(&torchrun, "ranks.py", "--fixed");
        right.assert_clean();
        assert!(["rank 0 has 24.0", "rank 1 has 24.0"].iter().all(|it| right.stdout.contains(it)));

        let wrong = script(&torchrun, "ranks.py", "");
        assert_ne!(wrong.status, 0);
        wrong.assert_says("# reduces all");
        wrong.assert_says("# reduces half");
    }
}
