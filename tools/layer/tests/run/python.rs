//! A `ctypes` script, and the package `acl`. `cargo xtask test --all` runs these.

use std::ffi::OsStr;
use std::fs;

use aclguard_model_file::{Aipp, AippFormat, Builder, Bundle, DataType, Tensor};
use serde_json::json;

use crate::rig::{MODES, Mode, Run, command, source};
use crate::sdk::{SDK, in_toolkit};
use crate::traces::{assert_same_findings, check};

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

/// Runs Python on the simulated NPU, in a folder with some models.
fn python(options: &str, arguments: &[&dyn AsRef<OsStr>]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let tensor = |name, shape: [i64; 2]| Tensor::new(name, DataType::FLOAT, shape);
    let model = |batch| {
        let model = Builder::new("m").operator("conv1", "Conv2D").operator("relu1", "Relu");
        model.input(tensor("x", [batch, 4])).output(tensor("y", [batch, 2]))
    };
    fs::write(folder.path().join("model.om"), model(1).build()).unwrap();
    fs::write(folder.path().join("batched.om"), model(-1).batch_gears([1, 4]).build()).unwrap();
    let images = [1, 2].map(|batch| model(batch).build());
    let bundle = Bundle::new(images.iter().map(Vec::as_slice), 0);
    fs::write(folder.path().join("bundle.om"), bundle.build()).unwrap();
    let classifier = Builder::new("m")
        .input(Tensor::new("x", DataType::FLOAT, [1, 3, 8, 8]))
        .output(tensor("y", [1, 2]));
    let aipp = Aipp::new(AippFormat::RGB888_U8, 8, 8).normalized([1.0, 2.0, 3.0], [2.0; 3]);
    fs::write(
        folder.path().join("static-aipp.om"),
        classifier.clone().static_aipp(0, aipp).build(),
    )
    .unwrap();
    fs::write(folder.path().join("dynamic-aipp.om"), classifier.dynamic_aipp(0, 192).build())
        .unwrap();
    let ranged = Builder::new("m").input(tensor("x", [-1, 4]).with_ranges([(1, 8), (4, 4)]));
    fs::write(
        folder.path().join("ranged.om"),
        ranged.output(tensor("y", [-1, 2])).dynamic().build(),
    )
    .unwrap();
    let mut command = command(folder.path(), Mode::Mock, options);
    Run::of(folder, command.args(["python3", "-B"]).args(arguments))
}

#[test]
#[ignore = "needs Python with numpy"]
fn pyacl_inference_under_a_subscription_and_its_bugs_on_their_lines() {
    let program = source("programs/inference.py").canonicalize().unwrap();
    let right = python("", &[&program]);
    right.assert_clean();
    assert_eq!(right.stdout, "[1, 2] ['Conv2D', 'Relu']\n");
    right.assert_says(" gave stand-in outputs, for lack of an ONNX twin");

    let hasty = python("", &[&program, &"hasty"]);
    hasty.assert_found("inference.py", &[("race-host", "the read")]);
    let finding = &hasty.findings[0];
    assert_eq!([&finding["file"], &finding["function"]], [&json!(program), &json!("infer")]);
    assert_eq!(finding["column"], 14);
    assert_same_findings(&hasty);

    let twice = python("", &[&program, &"twice"]);
    twice.assert_found("inference.py", &[("sub-repeat", "again")]);
    assert_same_findings(&twice);
}

#[test]
#[ignore = "needs Python with numpy"]
fn a_read_through_an_array_is_found_on_its_python_line() {
    let program = source("programs/view.py");
    let right = python("", &[&program]);
    right.assert_clean();
    assert_eq!(right.stdout, "768\n");
    python("", &[&program, &"hasty"]).assert_found("view.py", &[("race-host", "the read")]);
}

#[test]
#[ignore = "needs Python with numpy and pytest"]
fn the_packages_own_tests_pass_and_draw_only_the_findings_that_they_mean_to() {
    let tests = source("../../../sdk/python/tests");
    let run = python(
        "--stub-kernels",
        &[&"-m", &"pytest", &"-pno:cacheprovider", &"--import-mode=importlib", &tests],
    );
    assert!(run.stdout.contains(" passed in ") && !run.stdout.contains(" failed, "));
    let functions: Vec<_> =
        run.findings.iter().map(|it| it["function"].as_str().unwrap()).collect();
    assert_eq!(
        functions,
        [
            "test_a_refused_call_gives_its_code_and_a_message",
            "test_memory_that_the_cpu_cannot_read_raises",
            "test_memory_that_the_cpu_cannot_read_raises"
        ]
    );
}

#[test]
#[ignore = "needs Python"]
fn the_package_comes_with_the_script_and_gives_way_to_another() {
    let script = r#"
        show() { "$@" python3 -B -c 'import acl; print(acl.get_soc_name())'; }
        mkdir -p acl real
        show
        echo 'def get_soc_name(): return "real"' > real/acl.py
        export PYTHONPATH="$PYTHONPATH:real"
        show
        show "$2" run --mock -- || test $? = 2
        PYTHONPATH="$ASCEND_HOME_PATH/python/site-packages" show env -u LD_LIBRARY_PATH"#;
    let run = in_toolkit(&SDK, script);
    assert_eq!(run.stdout, "Ascend910B1\nreal\nreal\n");
    run.assert_says("ImportError: this `acl` is aclguard's stand-in");
}

#[test]
#[ignore = "needs Python, and the layer's feature `h264`"]
fn python_callbacks_get_h264_frames_with_their_objects() {
    let run = python("--soc Ascend310P3", &[&source("programs/video.py")]);
    run.assert_clean();
    assert_eq!(run.stdout, "dark 100\nmiddle 120\nbright 140\n");
}
