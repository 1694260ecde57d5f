//! `aclguard sdk`, and C programs that are built against what it writes.

mod bundles;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use aclguard_hal::table::Operator;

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

/// Builds the test program of that name against the toolkit.
pub fn build_in_toolkit(name: &str, libraries: &str) -> PathBuf {
    let program = BUILT.join(name);
    let script = format!(
        r#"{} -g -Wall -Werror -pthread "$1/{name}.c" -o '{}' -I"$ASCEND_HOME_PATH/include" \
            -L"$ASCEND_HOME_PATH/lib64" {libraries}"#,
        crate::rig::compiler().display(),
        program.display()
    );
    assert_eq!(in_toolkit(&SDK, &script).status, 0);
    crate::rig::emulate(&BUILT, name);
    program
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
fn a_program_runs_without_the_command_when_only_its_library_links_the_toolkit() {
    let script = r#"
        printf '#include "acl/acl.h"\nint start(void) { return aclInit(NULL) || !aclrtSetDevice(9); }' > backend.c
        ${CC:-cc} -g -shared -fPIC backend.c -I"$ASCEND_HOME_PATH/include" -L"$ASCEND_HOME_PATH/lib64" -lascendcl -o libbackend.so
        echo 'int start(void); int main(void) { return start(); }' > a.c
        ${CC:-cc} a.c -L. -lbackend -Wl,-rpath,"$PWD"
        ./a.out"#;
    let run = in_toolkit(&SDK, script);
    assert_eq!(run.status, 0);
    run.assert_says(" --> backend.c:2:");
}

#[test]
fn each_header_compiles_by_itself_with_no_warning() {
    let script = r#"
        find "$ASCEND_HOME_PATH/include" -name '*.h' ! -path '*/aclnnop/*' | while read -r header; do
            ${CC:-cc} -std=c99 -Wall -Wextra -Werror -fsyntax-only -include "$header" -x c /dev/null
            echo "${header#*/include/}"
        done"#;
    let run = in_toolkit(&SDK, script);
    assert_eq!(run.status, 0);
    assert!(run.stdout.contains("acl/ops/acl_dvpp.h\n"));
}

#[test]
fn every_operator_is_declared_and_loads_when_bound_at_once() {
    let names = Operator::all().flat_map(|it| [it.name(), it.preparation().name]);
    let includes =
        Operator::all().map(|it| format!("#include <aclnnop/aclnn_{}.h>\n", it.header()));
    let program = format!(
        "{}#include <aclnnop/level2/aclnn_gemm.h>\nvoid (*all[])(void) = {{{}}};\nint main(void) {{}}",
        includes.collect::<String>(),
        names.map(|name| format!("(void (*)(void)){name},\n")).collect::<String>()
    );
    let path = BUILT.join("every-operator.c");
    fs::write(&path, program).unwrap();
    let script = format!(
        r#"${{CC:-cc}} -std=c99 -Wall -Wextra -Werror '{}' -I"$ASCEND_HOME_PATH/include" -L"$ASCEND_HOME_PATH/lib64" \
            -lopapi_math -lopapi_nn -lopapi_transformer -lopapi -lnnopbase -lacl_op_compiler -Wl,-z,now
        ./a.out"#,
        path.display()
    );
    assert_eq!(in_toolkit(&SDK, &script).status, 0);
}

#[test]
#[ignore = "needs a C++ compiler"]
fn the_operators_headers_give_cpp_what_the_vendors_do() {
    let script = r#"
        for header in "$ASCEND_HOME_PATH"/include/aclnnop/*.h; do printf '#include <%s>\n' "$header"; done > a.cpp
        echo '#include <aclnn/opdev/fp16_t.h>' >> a.cpp
        echo 'static_assert(op::fp16_t(uint16_t{7}).val == 7 && sizeof(op::fp16_t) == 2, ""); float sum = op::fp16_t(1.5) + 1;' >> a.cpp
        echo 'std::array<std::string, 1> texts; int main() { std::exit(OK); }' >> a.cpp
        ${CXX:-c++} -Wall -Wextra -Werror -fsyntax-only -I"$ASCEND_HOME_PATH/include" a.cpp"#;
    assert_eq!(in_toolkit(&SDK, script).status, 0);
}

#[test]
fn npu_smi_names_the_chip_where_build_files_look() {
    let script = r#"
        npu-smi info | awk 'NR == 7 { print $3 }'
        npu-smi info -m | awk 'NR == 2 { print $4 $5 }'
        "$2" sdk --soc Ascend910_9392 other >&2
        other/bin/npu-smi info -t board -i 0 -c 0 | awk '/Name/ { print $4 }'
        npu-smi info -t power -i 0"#;
    let run = in_toolkit(&SDK, script);
    assert_eq!((run.status, &*run.stdout), (2, "910B1\nAscend910B1\nAscend910\n9392\n"));
    run.assert_says("does not answer 'info -t power -i 0'");
}

/// Runs a scene of `operators.c`.
fn operator_scene(options: &str, scene: &str) -> Run {
    static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
        let script = r#"${CC:-cc} -g -Wall -Werror "$1/operators.c" -I"$ASCEND_HOME_PATH/include" \
            -L"$ASCEND_HOME_PATH/lib64" -lascendcl -lnnopbase -lopapi -Wl,-z,now"#;
        let (built, program) = (in_toolkit(&SDK, script), BUILT.join("operator-scenes"));
        assert_eq!(built.status, 0);
        assert!(
            Command::new("cp")
                .arg(built.folder.path().join("a.out"))
                .arg(&program)
                .status()
                .unwrap()
                .success()
        );
        program
    });
    let folder = tempfile::tempdir().unwrap();
    let mut command = command(folder.path(), Mock, options);
    Run::of(folder, command.arg(&*PROGRAM).args(scene.split(' ')))
}

#[test]
fn a_race_is_seen_in_any_row_of_a_view_and_not_in_its_gaps() {
    for row in [0, 63, 64, 127] {
        let racy = operator_scene("", &format!("gaps {}", 32 * row));
        racy.assert_found("operators.c", &[("race-streams", "writes the rows")]);
        operator_scene("", &format!("gaps {}", 32 * row + 16)).assert_clean();
    }
}

#[test]
fn a_sum_of_integers_is_exact_or_refused() {
    let run = operator_scene("", "exact");
    run.assert_clean();
    assert_eq!(run.stdout, "9007199254740993\n");
    operator_scene("", "exact 1").assert_says("`alpha` is a float");
}

#[test]
fn a_workspace_on_a_tensor_draws_a_warning_and_spoils_nothing() {
    for (at, overlaps) in [(0, true), (512, false), (576, true), (1088, false)] {
        let run = operator_scene("", &format!("overlap {at}"));
        assert_eq!((run.status, &*run.stdout), (0, "9"));
        assert_eq!(run.rules(), Vec::from_iter(overlaps.then_some("workspace-overlap")));
    }
}

#[test]
fn batch_norm_trains_and_saves_what_its_chip_does() {
    assert_eq!(operator_scene("", "training").stdout, "2 5 3 4 -1 1 ");
    assert_eq!(operator_scene("--soc Ascend950PR_9599", "training").stdout, "2 5 3 0.5 -1 1 ");
}

#[test]
fn batch_norm_writes_its_statistics_only_in_training() {
    operator_scene("", "shared-statistics 0").assert_clean();
    assert!(operator_scene("", "shared-statistics 1").rules().contains(&"race-streams"));
}

#[test]
fn the_functions_of_the_host_answer() {
    let run = operator_scene("", "helpers");
    run.assert_clean();
    let expected = [
        "halves 1536",
        "bytes 2048",
        "line 161002",
        "convolution 161002",
        "16 words 7fe03f800000 5fe040000000 0",
        "no scale 161002",
        "random 161002 1",
    ];
    assert_eq!(run.stdout.lines().collect::<Vec<_>>(), expected);
}

#[test]
fn the_private_layouts_of_weights_are_known() {
    let run = operator_scene("", "layouts");
    run.assert_clean();
    let expected = [
        "cast 3 2 16 16",
        "cast 17 1 33 3 16",
        "cast 45 2 16 16",
        "cast 17 33 3 5",
        "cast 361001",
        "values 1 1 16 32",
        "positions 1 1 16 8",
        "120340 5 89 0 0",
        "dense 161002",
        "paths 0 161002",
    ];
    assert_eq!(run.stdout.lines().collect::<Vec<_>>(), expected);
    assert_eq!(operator_scene("--soc Ascend310P3", "convolution_weights").stdout, "23040 4608\n");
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
