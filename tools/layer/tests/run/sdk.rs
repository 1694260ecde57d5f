//! `aclguard sdk`, and C programs that are built against what it writes.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use crate::layer::aclguard;
use crate::rig::Mode::Mock;
use crate::rig::{BUILT, Run, command, source};
use crate::traces::assert_same_findings;

fn write_sdk(folder: &Path) -> Run {
    let elsewhere = tempfile::tempdir().unwrap();
    let mut command = aclguard(elsewhere.path());
    Run::of(elsewhere, command.arg("sdk").arg(folder))
}

pub static SDK: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = BUILT.join("stand-in toolkit");
    assert_eq!(write_sdk(&folder).status, 0);
    folder
});

/// Runs a shell's script in a new folder, with the toolkit's environment. `$1` is the folder of the
/// test programs, and `$2` the command.
pub fn in_toolkit(toolkit: &Path, script: &str) -> Run {
    let (folder, mut shell) = (tempfile::tempdir().unwrap(), Command::new("sh"));
    shell.current_dir(&folder).env("ACLGUARD_LAYER", crate::layer::layer());
    shell.env_remove("LD_LIBRARY_PATH").env_remove("INSTALL_DIR");
    shell.args(["-euc", &format!(". \"$0/set_env.sh\"\n{script}")]).arg(toolkit);
    Run::of(folder, shell.arg(source("programs")).arg(env!("CARGO_BIN_EXE_aclguard")))
}

#[test]
fn a_program_builds_in_each_layout_and_runs_without_the_command() {
    let root = tempfile::tempdir().unwrap();
    let toolkit = root.path().join("it's \"here\"");
    assert_eq!([write_sdk(&toolkit).status, write_sdk(&toolkit).status], [0, 0]);
    let script = r#"
        printf '#include "acl/acl.h"\nint main(void) { return aclInit(NULL) || aclrtSetDevice(9) != ACL_ERROR_RT_INVALID_DEVICEID; }' > a.c
        ${CC:-cc} a.c -I"$ASCEND_HOME_PATH/include" -L"$ASCEND_HOME_PATH/lib64" -lacl_rt
        ${CC:-cc} a.c -I"$INSTALL_DIR/acllib/include" -L"$INSTALL_DIR/$(uname -m)-linux/devlib" -lascendcl
        ${CC:-cc} a.c -g -I"$DDK_PATH/runtime/include" -L"$NPU_HOST_LIB" -lascendcl -lacl_dvpp
        ./a.out"#;
    let run = in_toolkit(&toolkit, script);
    assert_eq!(run.status, 0);
    run.assert_says(" --> a.c:2:");
}

#[test]
fn each_header_compiles_by_itself_with_no_warning() {
    let script = r#"
        find "$ASCEND_HOME_PATH/include" -name '*.h' | while read -r header; do
            ${CC:-cc} -std=c99 -Wall -Wextra -Werror -fsyntax-only -include "$header" -x c /dev/null
            echo "${header#*/include/}"
        done"#;
    let run = in_toolkit(&SDK, script);
    assert_eq!(run.status, 0);
    assert!(run.stdout.contains("acl/ops/acl_dvpp.h\n"));
}

#[test]
fn the_stand_in_is_not_taken_for_cann() {
    let run = in_toolkit(&SDK, r#""$2" doctor; "$2" run -- echo started"#);
    assert!(
        run.stdout.contains("this is aclguard's simulated NPU") && !run.stdout.contains("started")
    );
    assert_eq!(run.status, 2);
    run.assert_says("add `--mock`");
}

#[test]
fn a_folder_with_other_files_is_left_alone() {
    let root = tempfile::tempdir().unwrap();
    let script = root.path().join("set_env.sh");
    fs::write(&script, "the real one").unwrap();
    for (folder, cause) in [
        (root.path(), "holds other files"),
        (&script, "is no folder"),
        (&root.path().join("a:b"), "cannot stand in a search path"),
    ] {
        let run = write_sdk(folder);
        assert_eq!(run.status, 2);
        run.assert_says(cause);
    }
    assert_eq!(fs::read_dir(root.path()).unwrap().count(), 1);
    assert_eq!(fs::read_to_string(script).unwrap(), "the real one");
}

#[test]
fn stubs_keep_their_order_and_are_named() {
    let script = r#"${CC:-cc} -g -Wall -Werror -D_GNU_SOURCE "$1/stubbed.c" -I"$ASCEND_HOME_PATH/include" -ldl \
        -L"$ASCEND_HOME_PATH/lib64" -lascendcl -Wl,-z,now"#;
    let built = in_toolkit(&SDK, script);
    assert_eq!(built.status, 0);
    let run = |options, argument: Option<&str>| {
        let folder = tempfile::tempdir().unwrap();
        let mut command = command(folder.path(), Mock, options);
        Run::of(folder, command.arg(built.folder.path().join("a.out")).args(argument))
    };
    let refused = run("", None);
    assert_eq!(refused.status, 3);
    refused.assert_says("aclnnInverse is not supported");

    let right = run("--stub-kernels", None);
    right.assert_clean();
    assert_eq!(right.stdout, "world sum\n");
    right.assert_says(
        "7 kernels stubbed, computing nothing: aclnnInverse (3), aclnnLong (1), aclnnMul (1), aclopExecuteV2 (1), aclrtLaunchKernel (1)\n",
    );

    let racy = run("--stub-kernels", Some("racy"));
    let races = ["reads the middle", "writes the middle"].map(|comment| ("race-streams", comment));
    racy.assert_found(
        "stubbed.c",
        &[&races[..], &[("free-in-flight", "frees the workspace")]].concat(),
    );
    assert_same_findings(&racy);
}

#[test]
#[ignore = "needs CMake and a C++ compiler"]
fn a_cmake_project_builds_and_its_missing_wait_is_caught() {
    let run = |option| {
        let script = format!(
            r#"cmake -S "$1/cmake" -B build -DCMAKE_BUILD_TYPE=Debug {option} >&2
            cmake --build build >&2
            "$2" run --mock --json run.json -- ctest --test-dir build --verbose"#
        );
        in_toolkit(&SDK, &script)
    };
    let right = run("");
    right.assert_clean();
    assert!(right.stdout.contains(": 1 4 9 16\n"));
    run("-DFORGET_WAIT=ON").assert_found("cmake/scale.cpp", &[("race-streams", "the square")]);
}
