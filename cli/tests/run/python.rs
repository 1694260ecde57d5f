//! A `ctypes` script. `cargo xtask test --all` runs this.

use crate::rig::{MODES, Run, command, source};
use crate::traces::check;

#[test]
#[ignore = "needs Python"]
fn a_ctypes_script_with_threads_and_callbacks() {
    for mode in MODES {
        let run = |argument| {
            let folder = tempfile::tempdir().unwrap();
            let mut command = command(folder.path(), mode, "");
            Run::of(folder, command.arg("python3").arg(source("programs/script.py")).arg(argument))
        };
        let right = run("right");
        right.assert_clean();
        assert_eq!(right.stdout, "[1, 2]\n");
        right.assert_says("0 errors, 0 warnings in 27 calls");

        let racy = run("racy");
        assert_eq!((racy.status, racy.rules()[0]), (1, "race-streams"));
        assert_eq!(check(racy.folder.path(), "run.acl")[0]["rule"], "race-streams");
    }
}
