//! The command, run as a user would.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

const RACE: &str = include_str!("../../examples/pipeline.acl");
const CLEAN: &str = "aclInit(NULL);\naclFinalize();\n";
const WARNS: &str = "aclInit(NULL);\n  aclInit(NULL);\n";

struct Output {
    status: i32,
    stdout: String,
    stderr: String,
}

/// Runs `aclguard` in a new folder that holds `files`, with the first of them as standard input.
fn run(arguments: &[&str], files: &[(&str, &str)]) -> Output {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_aclguard"));
    command.args(arguments).current_dir(&folder).env_remove("CLICOLOR_FORCE");
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    _ = child.stdin.take().unwrap().write_all(files.first().map_or("", |file| file.1).as_bytes());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Output {
        status: output.status.code().unwrap(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

#[test]
fn the_readme_shows_what_its_example_prints() {
    let output = run(&["check", "examples/pipeline.acl"], &[("examples/pipeline.acl", RACE)]);
    assert_eq!((output.status, output.stderr.as_str()), (1, ""));
    assert!(output.stdout.starts_with("error[race-streams]"));
    assert!(include_str!("../../README.md").contains(&output.stdout), "{}", output.stdout);
}

#[test]
fn the_exit_status_is_the_worst_of_all_files() {
    let files = [("clean", CLEAN), ("warns", WARNS), ("race", RACE), ("broken", "oops")];
    let cases: [(&[&str], i32); 9] = [
        (&["clean", "warns"], 0),
        (&["--deny-warnings", "clean"], 0),
        (&["--deny-warnings", "warns"], 1),
        (&["--deny-warnings", "--allow", "init-repeat", "warns"], 0),
        (&["race", "clean"], 1),
        (&["--allow", "race-host", "--allow", "race-streams", "race"], 0),
        (&["broken", "race"], 2),
        (&["missing", "clean"], 2),
        (&["."], 2),
    ];
    for (arguments, status) in cases {
        assert_eq!(run(&[&["check"], arguments].concat(), &files).status, status, "{arguments:?}");
    }
}

#[test]
fn json_is_one_finding_per_line_and_nothing_else() {
    let output = run(
        &["check", "--format", "json", "broken", "-"],
        &[("warns", WARNS), ("broken", "\n\noops")],
    );
    let lines: Vec<Value> =
        output.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let expected = json!({
        "file": "<stdin>", "line": 2, "column": 3, "severity": "warning", "rule": "init-repeat", "code": 100002,
        "message": "the runtime is already initialized, so this configuration is not read",
        "help": "initialize once, or ignore this code and pair every `aclInit` with `aclFinalizeReference`",
        "related": [{ "line": 1, "message": "initialized here" }],
    });
    assert_eq!(lines, [expected]);
    assert!(output.stderr.contains("--> broken:3:5"), "{}", output.stderr);
}

#[test]
fn sarif_is_one_log_for_all_files() {
    let output = run(
        &["check", "--format", "sarif", "my race.acl", "warns", "broken"],
        &[("my race.acl", RACE), ("warns", WARNS), ("broken", "{")],
    );
    let log: Value = serde_json::from_str(&output.stdout).unwrap();
    let (run, result) = (&log["runs"][0], &log["runs"][0]["results"][0]);
    assert_eq!(
        (&log["version"], &result["ruleId"], &result["level"]),
        (&json!("2.1.0"), &json!("race-streams"), &json!("error"))
    );
    assert_eq!(
        run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"],
        "race-streams"
    );
    let location = json!({ "artifactLocation": { "uri": "my%20race.acl" }, "region": { "startLine": 14, "startColumn": 1, "endColumn": 10 } });
    assert_eq!(result["locations"][0]["physicalLocation"], location);
    assert_eq!(result["relatedLocations"][0]["physicalLocation"]["region"]["startLine"], 13);
    assert_eq!(run["results"][1]["properties"]["code"], 100002);
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
    assert_eq!(
        run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"],
        "expected a call, found `{{`"
    );
}

#[test]
fn flags_override_the_files_machine() {
    let huge = "//@ soc Ascend910B1\naclInit(NULL);\naclrtSetDevice(0);\naclrtCreateStreamWithConfig(&s, 0, ACL_STREAM_HUGE);";
    assert_eq!(run(&["check", "-"], &[("f", huge)]).status, 0);
    assert!(
        run(&["check", "--soc", "Ascend310P3", "-"], &[("f", huge)])
            .stdout
            .contains("product-unsupported")
    );
    let board = "aclInit(NULL);\naclrtSetDevice(0);\np = malloc(8);\naclrtMalloc(&d, 8, 0);\naclrtMemcpy(d, 8, p, 8, ACL_MEMCPY_DEVICE_TO_DEVICE);";
    assert_eq!(run(&["check", "--deny-warnings", "-"], &[("f", board)]).status, 1);
    assert_eq!(
        run(&["check", "--deny-warnings", "--run-mode", "device", "-"], &[("f", board)]).status,
        0
    );
}

#[test]
fn a_configuration_is_read_from_beside_its_program() {
    let files =
        [("app/a.acl", "aclInit(\"acl.json\");"), ("app/acl.json", "{"), ("acl.json", "{}")];
    assert!(run(&["check", "app/a.acl"], &files).stdout.contains("100006"));
}

#[test]
fn a_near_miss_gets_a_suggestion() {
    let cases: [(&[&str], &str); 4] = [
        (&["check", "--allow", "race-stream", "-"], "did you mean `race-streams`?"),
        (&["check", "--soc", "Ascend310P", "-"], "did you mean `Ascend310P1`?"),
        (&["explain", "context-mising"], "did you mean `context-missing`?"),
        (&["explain", "123"], "123 is not a return code"),
    ];
    for (arguments, expected) in cases {
        let output = run(arguments, &[]);
        assert!(output.status == 2 && output.stderr.contains(expected), "{}", output.stderr);
    }
}

#[test]
fn explain_takes_a_rule_a_code_or_a_name() {
    let explain = |topic| run(&["explain", topic], &[]).stdout;
    assert!(explain("race-host").starts_with("error[race-host]"));
    assert!(
        explain("107002").starts_with("107002 (ACL_ERROR_RT_CONTEXT_NULL)")
            && explain("107002").contains("context-missing")
    );
    assert_eq!(explain("ACL_ERROR_RT_CONTEXT_NULL"), explain("107002"));
    assert!(explain("-1610121213").starts_with("0xA0078003 (HI_ERR_VPC_ILLEGAL_PARAM)"));
    assert!(explain("EI0006").contains("HCCL_CONNECT_TIMEOUT"));
    assert!(explain("aclrtFree").starts_with("aclError aclrtFree(void *devPtr);"));
}

#[test]
fn explain_takes_a_log_as_text_as_a_file_or_piped() {
    let log =
        "--- step 7 ---\nNPU function error: aclrtMemcpy(a, 4, b, 4, kind), error code is 107030\n";
    let files = [("run.log", log)];
    let from_file = run(&["explain", "run.log"], &files);
    assert_eq!(from_file.status, 0);
    assert!(from_file.stdout.starts_with("likely cause: `aclrtMemcpy` returned 107030"));
    assert_eq!(run(&["explain", "-"], &files).stdout, from_file.stdout);
    assert_eq!(run(&["explain"], &files).stdout, from_file.stdout);
    assert_eq!(run(&["explain", log], &[]).stdout, from_file.stdout);
    for words in [&["explain", "error", "code", "is", "107030"][..], &["explain", "ErrCode=107030"]]
    {
        assert!(run(words, &[]).stdout.contains("capture-unsafe-call"));
    }
    assert!(run(&["explain", "--help"], &[]).stdout.contains("Exit status"));
}

#[test]
fn a_log_that_cannot_be_explained_does_not_look_like_a_pass() {
    let cases = [
        ("logs/run.log", "`logs/run.log`: found no AscendCL return code"),
        ("-", "standard input: found no AscendCL return code"),
        ("Segmentation fault", "the text: found no AscendCL return code"),
        ("gone.log", "`gone.log`: cannot read it"),
        ("logs", "`logs` is a folder"),
    ];
    for (argument, expected) in cases {
        let output = run(&["explain", argument], &[("logs/run.log", "all is well\n")]);
        assert_eq!((output.status, output.stdout.as_str()), (2, ""));
        assert!(output.stderr.contains(expected), "{}", output.stderr);
    }
}

#[test]
fn rules_lists_every_rule() {
    let listed = run(&["rules"], &[]).stdout;
    for rule in aclguard_core::Rule::ALL {
        assert!(
            listed.lines().any(|line| line
                .split_whitespace()
                .take(2)
                .eq([rule.name(), &rule.severity().to_string()])),
            "{rule}"
        );
    }
}

const MAIN: &str =
    "#include \"work.h\"\nint main() {\n  aclInit(0);\n  aclrtSetDevice(0);\n  work();\n}\n";
const WORK: &str = "void work() {\n  void *p;\n  aclrtMalloc(&p, 8, ACL_MEM_MALLOC_HUGE_FIRST);\n  aclrtFree(p);\n  aclrtFree(p);\n}\n";

#[test]
fn a_folder_is_one_program_and_a_finding_names_its_callers() {
    let files = [
        ("app/main.cpp", MAIN),
        ("app/work.h", "void work();"),
        ("app/lib/work.cpp", WORK),
        ("app/build/CMakeFiles/probe.c", "int main() { aclFinalize(); }"),
    ];
    let output = run(&["check", "app"], &files);
    assert_eq!(output.status, 1);
    for wanted in ["app/lib/work.cpp:5:3", "`work`, called at app/main.cpp:5", "1 error"] {
        assert!(output.stdout.contains(wanted), "{}", output.stdout);
    }
    let finding: Value =
        serde_json::from_str(&run(&["check", "--format=json", "app"], &files).stdout).unwrap();
    assert_eq!((&finding["file"], &finding["line"]), (&json!("app/lib/work.cpp"), &json!(5)));
    let related = finding["related"].as_array().unwrap();
    assert!(related.iter().any(|it| it["file"] == "app/main.cpp" && it["line"] == 5), "{finding}");
}

#[test]
fn includes_and_imports_are_looked_for_where_the_flag_says() {
    let script = "import acl, work\nacl.init()\nwork.run()\n";
    let module = "import acl\ndef run():\n    acl.rt.set_device(-4)\n";
    let files =
        [("main.cpp", MAIN), ("lib/work.h", WORK), ("main.py", script), ("lib/work.py", module)];
    for (main, told) in [("main.cpp", "not found: work.h"), ("main.py", "in 1 call")] {
        let alone = run(&["check", main], &files);
        assert_eq!(alone.status, 0);
        assert!(alone.stdout.contains(told), "{}", alone.stdout);
        assert_eq!(run(&["check", "-I", "lib", main], &files).status, 1);
    }
}

#[test]
fn piped_source_is_told_by_its_content() {
    let output = run(&["check", "-"], &[("piped", WORK)]);
    assert!(output.stdout.starts_with("error[free-invalid]"), "{}", output.stdout);
}

#[test]
fn inputs_with_no_call_do_not_pass() {
    let files = [
        ("empty.acl", ""),
        ("comments.acl", "// aclInit(NULL);\n"),
        ("train.py", "import torch\nprint(torch.ones(2).npu())\n"),
        ("main.cpp", "#include \"engine.h\"\nint main() { return Engine().Run(); }\n"),
        ("clean.acl", CLEAN),
    ];
    for (inputs, cause) in [
        (&["empty.acl"][..], "is empty"),
        (&["-"], "standard input was empty"),
        (&["empty.acl", "comments.acl"], "outside comments"),
        (&["train.py"], "torch_npu"),
        (&["main.cpp"], "with `-I`"),
    ] {
        for format in ["--format=human", "--format=json", "--format=sarif"] {
            let output = run(&[&["check", format], inputs].concat(), &files);
            assert!(output.status == 2 && output.stderr.contains(cause), "{}", output.stderr);
            assert!(!output.stdout.contains(r#""executionSuccessful":true"#));
        }
    }
    let output = run(&["check", "empty.acl", "clean.acl", "train.py"], &files);
    assert_eq!((output.status, output.stderr.as_str()), (0, ""));
}
