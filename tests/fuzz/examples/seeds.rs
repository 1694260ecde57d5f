//! Fills `corpus` with inputs for the fuzzer to start from.

use std::path::Path;
use std::{fs, io};

use aclguard_model_file::{Builder, DataType, Tensor};

/// The type of the first partition, which lists the inputs and outputs.
const FIRST_PARTITION: usize = 264;

fn main() -> io::Result<()> {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let [acl, log, om, source] =
        ["acl", "log", "om", "source"].map(|it| here.join("corpus").join(it));
    [&acl, &log, &om, &source].into_iter().try_for_each(fs::create_dir_all)?;
    copy_files(&here.join("../cases"), &["acl"], &acl)?;
    copy_files(&here.join("../sources"), &["c", "cpp", "py"], &source)?;
    copy_files(&here.join("../../tools/layer/tests/run/programs"), &["c", "cpp", "py"], &source)?;
    copy_files(&here.join("../../tools/report/tests/logs/samples"), &["log"], &log)?;
    // Further logs are the strings of these tests.
    let tests = fs::read_to_string(here.join("../../tools/report/tests/logs/main.rs"))?;
    for (index, text) in tests.split("\n\n").enumerate() {
        fs::write(log.join(index.to_string()), text.replace("\\n", "\n").replace("\\\"", "\""))?;
    }
    write_models(&om)
}

fn copy_files(from: &Path, extensions: &[&str], to: &Path) -> io::Result<()> {
    for entry in fs::read_dir(from)? {
        let (path, name) = entry.map(|entry| (entry.path(), entry.file_name()))?;
        if path.is_dir() {
            copy_files(&path, extensions, to)?;
        } else if extensions.iter().any(|it| path.extension() == Some(it.as_ref())) {
            fs::copy(&path, to.join(name))?;
        }
    }
    Ok(())
}

fn write_models(folder: &Path) -> io::Result<()> {
    let model = Builder::new("m")
        .chip("Ascend310P3")
        .input(Tensor::new("x", DataType::FLOAT, [-1, -1]).with_ranges([(1, 4), (1, 8)]))
        .output(Tensor::new("y", DataType::INT8, [-1]))
        .operator("cast", "Cast")
        .work_size(512)
        .weight_size(8);
    for (name, model) in [
        ("batch", model.clone().batch_gears([1, 4])),
        ("resolution", model.clone().resolution_gears([[1, 2], [4, 8]])),
        ("dims", model.clone().dims_gears([[1, 2], [4, 8]])),
        ("dynamic", model.dynamic()),
    ] {
        let mut image = model.build();
        fs::write(folder.join(name), &image)?;
        image[FIRST_PARTITION] = 99;
        fs::write(folder.join(format!("{name}-graph-only")), &image)?;
    }
    Ok(())
}
