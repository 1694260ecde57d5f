//! `aclguard check --timeline`

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;

const RACE: &str = include_str!("../../examples/pipeline.acl");
const SCRIPT: &str = "import acl\nfor _ in range(3):\n    acl.rt.synchronize_device()\n";

fn check(folder: &Path, arguments: &[&str]) -> Output {
    for (name, text) in [("race.acl", RACE), ("loop.py", SCRIPT), ("trace", RACE)] {
        fs::write(folder.join(name), text).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_aclguard"));
    command.arg("check").args(arguments).current_dir(folder).output().unwrap()
}

#[test]
fn each_input_is_a_process_and_the_report_is_unchanged() {
    let folder = tempfile::tempdir().unwrap();
    let output = check(folder.path(), &["--timeline", "out.json", "race.acl", "loop.py"]);
    assert_eq!(output, check(folder.path(), &["race.acl", "loop.py"]));

    let trace: Value =
        serde_json::from_slice(&fs::read(folder.path().join("out.json")).unwrap()).unwrap();
    let named = |name: &'static str| {
        trace["traceEvents"].as_array().unwrap().iter().filter(move |it| it["name"] == name)
    };
    let labels =
        |name| named(name).map(|it| it["args"]["name"].as_str().unwrap()).collect::<Vec<_>>();
    assert_eq!(labels("process_name"), ["race.acl", "loop.py"]);
    assert_eq!(labels("thread_name"), ["thread 1", "stream upload", "stream compute", "thread 1"]);
    assert_eq!((named("race").count(), named("error[race-streams]").count()), (2, 1));
    let rounds = trace["traceEvents"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["pid"] == 2 && it["args"]["line"] == 3);
    assert_eq!(rounds.count(), 3);
}

#[test]
fn no_program_is_overwritten_and_a_bad_path_is_named() {
    let folder = tempfile::tempdir().unwrap();
    for (target, cause) in [
        ("race.acl", "names a program"),
        ("./trace", "names a program"),
        ("absent/out.json", "absent/out.json: "),
    ] {
        let output = check(folder.path(), &["--timeline", target, "trace"]);
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause), "{output:?}");
        for name in ["race.acl", "trace"] {
            assert_eq!(fs::read_to_string(folder.path().join(name)).unwrap(), RACE);
        }
    }
}
