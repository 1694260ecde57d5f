//! Bundles, priorities and the ranges of operators on the simulated NPU.

use std::process::Command;
use std::{env, fs};

use aclguard_model_file::{Builder, Bundle, DataType, Tensor};

use crate::layer::aclguard;
use crate::rig::Mode::Mock;
use crate::rig::{Run, command, source};
use crate::traces::assert_same_findings;

#[test]
fn a_bundles_models_run_and_an_operators_range_is_profiled() {
    let folder = tempfile::tempdir().unwrap();
    let images = [2, 5].map(|classes| {
        let model = Builder::new("m").input(Tensor::new("x", DataType::FLOAT, [4]));
        let model = model.output(Tensor::new("y", DataType::FLOAT, [classes]));
        model.work_size(1024 * classes as u64).weight_size(64).build()
    });
    let bundle = Bundle::new(images.iter().map(Vec::as_slice), 96);
    fs::write(folder.path().join("both.om"), bundle.build()).unwrap();
    assert!(aclguard(folder.path()).args(["sdk", "sdk"]).output().unwrap().status.success());
    let mut compiler = Command::new(env::var_os("CC").unwrap_or("cc".into()));
    compiler.current_dir(folder.path()).arg(source("programs/bundles.c"));
    let flags = "-g -Wall -Werror -Isdk/include -Lsdk/lib64 -lascendcl -o bundles";
    assert!(compiler.args(flags.split(' ')).status().unwrap().success());

    let mut command = command(folder.path(), Mock, "");
    let run = Run::of(folder, command.arg("./bundles"));
    assert_eq!(run.stdout, "8 20 100000\n5120 64 96: 100000 20\n100000 5\n-1\n");
    run.assert_clean();
    assert_same_findings(&run);
    let mut search = Command::new("grep");
    search.current_dir(run.folder.path()).args(["-rq", "my_operator", "prof"]);
    assert!(search.status().unwrap().success());
}
