//! `aclguard check` with the `.om` files that a program names.

use std::fs;
use std::process::Command;

use aclguard_model_file::{Builder, DataType, Tensor};
use serde_json::Value;

const PROGRAM: &str = r#"aclInit(NULL);
aclrtSetDevice(0);
aclmdlLoadFromFile("PATH", &model);
aclrtMalloc(&x, 4096, ACL_MEM_MALLOC_HUGE_FIRST);
aclrtMalloc(&selector, 4, ACL_MEM_MALLOC_HUGE_FIRST);
aclrtMalloc(&y, 1024, ACL_MEM_MALLOC_HUGE_FIRST);
inputs = aclmdlCreateDataset();
outputs = aclmdlCreateDataset();
a = aclCreateDataBuffer(x, 4096);
b = aclCreateDataBuffer(selector, 4);
c = aclCreateDataBuffer(y, 1024);
aclmdlAddDatasetBuffer(inputs, a);
aclmdlAddDatasetBuffer(inputs, b);
aclmdlAddDatasetBuffer(outputs, c);
aclmdlSetDynamicBatchSize(model, inputs, 1, 4);
aclmdlExecute(model, inputs, outputs);
"#;

fn model(batches: [u64; 2]) -> Builder {
    Builder::new("m")
        .input(Tensor::new("x", DataType::FLOAT, [-1, 256]))
        .output(Tensor::new("y", DataType::FLOAT, [-1, 64]))
        .batch_gears(batches)
}

/// The line and code of the first finding when `app/main.acl` loads `name`, and `image` is at
/// `place`. `$ROOT` in the name is the folder that holds both, where the command is run.
fn first_finding(name: &str, place: &str, image: &[u8]) -> Option<(u64, i64)> {
    let root = tempfile::tempdir().unwrap();
    let name = name.replace("$ROOT", root.path().to_str().unwrap());
    let program = PROGRAM.replace("PATH", &name);
    for (path, bytes) in [("app/main.acl", program.as_bytes()), (place, image)] {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_aclguard"));
    let output =
        command.args(["check", "--format=json", "app/main.acl"]).current_dir(&root).output();
    let output = output.unwrap();
    let stdout = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(i32::from(!stdout.is_empty())), "{stdout}");
    let finding: Value = serde_json::from_str(stdout.lines().next()?).unwrap();
    Some((finding["line"].as_u64().unwrap(), finding["code"].as_i64().unwrap()))
}

#[test]
fn calls_are_judged_by_what_the_file_says() {
    let check = |image: &[u8]| first_finding("net.om", "app/net.om", image);
    let good = model([1, 4]).build();
    assert_eq!(check(&good), None);
    assert_eq!(check(&model([1, 2]).build()), Some((15, 145013)));
    assert_eq!(check(&model([1, 4]).chip("Ascend310P3").build()), Some((3, 500002)));
    assert_eq!(check(&good[..300]), Some((3, 145000)));
    assert_eq!(check(&good[..100]), Some((3, 145006)));
    // CANN may load what the reader cannot.
    assert_eq!(check(b"PK\x03\x04"), None);
}

#[test]
fn a_name_is_relative_to_the_checked_file() {
    let image = model([1, 2]).build();
    for (name, place, is_read) in [
        ("./models/net.om", "app/models/net.om", true),
        ("../net.om", "net.om", true),
        ("net.om", "net.om", false),
        ("$ROOT/app/net.om", "app/net.om", false),
        ("net.om", "app/net.om/within", false),
    ] {
        assert_eq!(first_finding(name, place, &image), is_read.then_some((15, 145013)), "{name}");
    }
}
