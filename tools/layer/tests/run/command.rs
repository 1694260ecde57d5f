//! The command's own behaviour: what it refuses, and where it finds the layer.

use std::fs;
use std::process::Command;

use crate::layer::{aclguard, layer};
use crate::rig::{BUILT, Run};

fn run(arguments: &str) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let mut command = aclguard(folder.path());
    Run::of(folder, command.arg("run").args(arguments.split(' ')))
}

#[test]
fn a_bad_option_is_refused_before_the_program_starts() {
    for (options, cause) in [
        ("--seed 1", "--mock"),
        ("--allow race-stream", "did you mean `race-streams`?"),
        ("--mock --soc Ascend999", "unknown chip"),
        ("--mock --fail-call aclrtMaloc:1:1", "no function `aclrtMaloc`"),
        ("--mock --fail-call aclrtMalloc:1", "write FUNCTION:N:CODE"),
        ("--mock --fail-task 0:1", "N counts from 1"),
        ("--mock --fail-task 1:0", "other than 0"),
        ("--watchdog nan", "a number of seconds"),
        ("--json no/such.json", "cannot write no/such.json"),
        ("--sarif no/such.sarif", "cannot write no/such.sarif"),
        ("--trace .", "a trace needs a regular file"),
    ] {
        let run = run(&format!("{options} -- echo started"));
        assert_eq!((run.status, &*run.stdout), (2, ""));
        run.assert_says(cause);
    }
    run("-- ./no-such-program").assert_says("error: cannot start ./no-such-program: ");
}

#[test]
fn a_program_that_makes_no_call_does_not_pass() {
    let run = run("--mock echo --seed x");
    assert_eq!((run.status, &*run.stdout), (2, "--seed x\n"));
    run.assert_says("aclguard: echo: no AscendCL call found, so nothing was checked\n");
    run.assert_says("be static or set-user-ID");
}

#[test]
fn a_debug_build_takes_the_layer_from_beside_it_or_says_how_to_get_it() {
    // On the same file system, so that links will do. A fresh copy could still be open for writing.
    let root =
        tempfile::Builder::new().prefix("a b:").tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    fs::create_dir(root.path().join("bin")).unwrap();
    fs::hard_link(env!("CARGO_BIN_EXE_aclguard"), root.path().join("bin/aclguard")).unwrap();
    let run = || {
        let mut command = Command::new(root.path().join("bin/aclguard"));
        command.env_remove("ACLGUARD_LAYER").env("TMPDIR", root.path());
        Run::of(
            tempfile::tempdir().unwrap(),
            command.args(["run", "--mock"]).arg(BUILT.join("either")).arg("race"),
        )
    };
    let lacking = run();
    assert_eq!((lacking.status, lacking.stderr.lines().count()), (2, 1));
    lacking.assert_says("cargo build -p aclguard-layer");

    fs::hard_link(layer(), root.path().join("bin/libaclguard_layer.so")).unwrap();
    run().assert_says("1 error, 0 warnings");
}
