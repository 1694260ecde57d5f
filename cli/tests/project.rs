//! `check` in a project: its build, its options, the findings that it accepts, and fixes.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

const SET_UP: &str = "int main() {
    aclrtStream a, b;
    void *d;
    aclInit(NULL);
    aclrtSetDevice(0);
    aclrtCreateStream(&a);
    aclrtCreateStream(&b);
    aclrtMalloc(&d, 64, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemsetAsync(d, 64, 0, 64, a);
";
const RACE: &str = "    aclrtMemsetAsync(d, 64, 1, 64, b);";
const EARLY_FREE: &str = "    aclrtFree(d);";
const PYTHON: &str = "import acl
acl.init()
acl.rt.set_device(0)
a, _ = acl.rt.create_stream()
b, _ = acl.rt.create_stream()
d, _ = acl.rt.malloc(64, 0)
acl.rt.memset_async(d, 64, 0, 64, a)
acl.rt.memset_async(d, 64, 1, 64, b)
acl.rt.free(d)
";

/// `rest` begins on line 10.
fn program(rest: &str) -> String {
    format!("{SET_UP}{rest}\n}}\n")
}

struct Project(TempDir);

impl Project {
    fn of(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    /// Returns standard output, then standard error.
    #[track_caller]
    fn check(&self, arguments: &str, status: i32, wanted: &str) -> String {
        let mut command = Command::new(env!("CARGO_BIN_EXE_aclguard"));
        command.arg("check").args(arguments.split(' ')).current_dir(&self.0);
        let output = command.env_remove("CLICOLOR_FORCE").output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.code() == Some(status) && text.contains(wanted), "{text}");
        text
    }

    fn sarif(&self, file: &str) -> Value {
        let log = self.check(&format!("--format sarif {file}"), 1, "");
        serde_json::from_str::<Value>(&log).unwrap()["runs"][0].take()
    }
}

#[test]
fn macros_are_settled_on_the_command_line() {
    let project = Project::of(&[("a.cpp", &program(&format!("#if LEVEL > 1\n{RACE}\n#endif")))]);
    project.check("-DLEVEL=2 a.cpp", 1, "writing it\n");
    project.check("-D LEVEL=1 a.cpp", 0, "leaves out of this build: line 11");
    project.check("-U LEVEL a.cpp", 0, "(100%)");
    project.check("-D 1x a.cpp", 2, "a macro's name");
}

#[test]
fn the_compile_commands_are_found_and_read() {
    let source = format!("#include \"step.h\"\n{}", program("#ifdef FAST\nSTEP\n#endif"));
    let project =
        Project::of(&[("src/a.cpp", &source), ("inc/step.h", &format!("#define STEP {RACE}\n"))]);
    let database = |flags| {
        let command = format!("c++ {flags} -I '../inc' -c ../src/a.cpp");
        let entries = json!([{ "directory": ".", "file": "../src/a.cpp", "command": command }]);
        project.write("build/compile_commands.json", entries.to_string());
    };
    database("-DFAST");
    project.check("src", 1, "from build/compile_commands.json");
    project.check("src/a.cpp", 1, "race-streams");
    database("-DFAST -UFAST");
    project.check("src", 0, "0 errors");
    project.write("build/compile_commands.json", "[{");
    project.check("src", 0, "could not read build/compile_commands.json");
}

#[test]
fn an_entry_is_checked_alone() {
    let text = "void good(void *p) { aclrtFree(p); }\n\
                void bad() { void *p; aclrtMalloc(&p, 8, 0); aclrtFree(p); aclrtFree(p); }\n";
    let project = Project::of(&[("a.cpp", text)]);
    project.check("--entry good a.cpp", 0, "not reached: a.cpp:2");
    project.check("--entry bad a.cpp", 1, "free-invalid");
    project.check("--entry goood a.cpp", 2, "did you mean `good`");
    project.check("--entry good --min-coverage 25% a.cpp", 0, "1 of 4");
    project.check("--entry good --min-coverage 0.26 a.cpp", 1, "asks for 26%");
    project.check("--min-coverage 101 a.cpp", 2, "from 0 to 100");
}

#[test]
fn kernels_and_notebooks_are_read() {
    let lines: Vec<_> = ["%pip list\n"].into_iter().chain(PYTHON.split_inclusive('\n')).collect();
    let cells = json!({ "cells": [
        { "cell_type": "markdown", "source": ["acl.finalize()"] },
        { "cell_type": "code", "source": lines },
    ]});
    let notebook = serde_json::to_string_pretty(&cells).unwrap();
    let line = notebook.lines().position(|it| it.contains("64, b)")).unwrap() + 1;
    let race = program(RACE);
    let project = Project::of(&[("a.cu", &race), ("b/a.asc", &race), ("n/a.ipynb", &notebook)]);
    project.check("a.cu", 1, "race-streams");
    project.check("b", 1, "race-streams");
    project.check("--fix n", 1, &format!("n/a.ipynb:{line}:"));
    assert_eq!(project.read("n/a.ipynb"), notebook.as_bytes());
    project.write("n/a.ipynb", &notebook[..40]);
    project.check("n/a.ipynb", 2, "no Jupyter notebook");
}

#[test]
fn a_comment_allows_one_rule_on_one_line() {
    let project = Project::of(&[]);
    for (rest, status, wanted) in [
        (format!("{RACE} // aclguard: allow(race-streams)"), 0, "0 warnings, 1 allowed"),
        (format!("/* aclguard: allow(race-streams) */\n{RACE}"), 0, "0 warnings, 1 allowed"),
        (format!("// aclguard: allow(race-streams)\n\n{RACE}"), 1, "warning[allow-unused]"),
        (format!("{RACE} // aclguard: allow(race-host)"), 1, "nothing here draws `race-host`"),
        (format!("{RACE} // aclguard: allow(race-stream)"), 1, "did you mean `race-streams`"),
    ] {
        project.write("a.cpp", program(&rest));
        project.check("a.cpp", status, wanted);
    }
}

#[test]
fn a_baseline_outlives_moved_lines_and_hides_nothing_new() {
    let project = Project::of(&[("src/a.cpp", &program(RACE))]);
    project.check("--write-baseline known.json src", 0, "1 in the baseline");
    project.write("src/a.cpp", format!("\n\n{}", program(&format!("\t{RACE} // moved"))));
    project.check("--baseline known.json src/a.cpp", 0, "1 in the baseline");
    project.write("src/a.cpp", program(&format!("{RACE}\n{EARLY_FREE}")));
    let report = project.check("--baseline known.json src", 1, "free-in-flight");
    assert!(!report.contains("race-streams"), "{report}");
}

#[test]
fn writing_a_baseline_loses_no_file() {
    let project = Project::of(&[("a.cpp", &program(RACE)), ("notes.json", "{}")]);
    project.check("--write-baseline notes.json a.cpp", 2, "no earlier baseline");
    project.check("--baseline notes.json a.cpp", 2, "it is no baseline");
    assert_eq!(project.read("notes.json"), b"{}");
    project.check("--write-baseline known.json a.cpp", 0, "");
    let known = project.read("known.json");
    project.check("--write-baseline known.json gone.cpp", 2, "not whole");
    assert_eq!(project.read("known.json"), known);
}

#[test]
fn sarif_has_descriptions_coverage_fixes_and_lasting_fingerprints() {
    let moved = format!("\n\n{}", program(RACE));
    let project = Project::of(&[("a.cpp", &program(RACE)), ("moved/a.cpp", &moved)]);
    let (run, moved) = (project.sarif("a.cpp"), project.sarif("moved/a.cpp"));
    let result = &run["results"][0];
    assert!(result["partialFingerprints"].is_object());
    assert_eq!(result["partialFingerprints"], moved["results"][0]["partialFingerprints"]);
    let rules = run["tool"]["driver"]["rules"].as_array().unwrap();
    assert!(rules.iter().all(|rule| rule["fullDescription"]["text"].is_string()));
    let edit = &result["fixes"][0]["artifactChanges"][0]["replacements"][0];
    assert_eq!(edit["deletedRegion"]["startLine"], 10);
    assert!(edit["insertedContent"]["text"].as_str().unwrap().contains("aclrtStreamWaitEvent(b"));
    assert!(run.to_string().contains("reached 7 of 7 call sites"));
}

#[test]
fn options_stand_in_a_file() {
    let project = Project::of(&[("src/a.cpp", &program(RACE))]);
    for (toml, arguments, status, wanted) in [
        ("allow = ['race-streams']\n[run]\nmock = true", "src", 0, "1 allowed"),
        ("[check]\nallow = 'race-streams'", "src/a.cpp", 0, "1 allowed"),
        ("[run]\nallow = 'race-streams'", "src", 1, "1 error"),
        ("allow = ['race-streams']", "--no-config src", 1, "1 error"),
        ("format = 'sarif'", "--format json src", 1, "\"rule\":"),
        ("alow = ['race-streams']", "src", 2, "did you mean `allow`"),
        ("allow = ['race']", "src", 2, "aclguard.toml: "),
        ("deny-warnings = 'yes'", "src", 2, "`true` or `false`"),
        ("fix = true", "src", 2, "only on the command line"),
        ("allow = [", "src", 2, "line 1"),
    ] {
        project.write("aclguard.toml", toml);
        project.check(arguments, status, wanted);
    }
}

#[test]
fn fixed_programs_check_clean() {
    let both = program(&format!("{RACE}\n{EARLY_FREE}"));
    let list = include_str!("../../examples/pipeline.acl");
    for (name, text) in [("a.cpp", &*both), ("a.py", PYTHON), ("a.acl", list)] {
        let project = Project::of(&[(name, text)]);
        project.check(name, 1, &format!("+++ {name}"));
        assert_eq!(project.read(name), text.as_bytes());
        project.check(&format!("--fix {name}"), 0, &format!("fixed {name}:"));
        project.check(name, 0, "0 errors, 0 warnings");
    }
}

#[test]
fn a_fix_keeps_every_other_byte() {
    let project = Project::of(&[]);
    let saved = |rest| {
        [b"// \xd6\xd0\xce\xc4\r\n", program(rest).replace('\n', "\r\n").as_bytes()].concat()
    };
    project.write("a.cpp", saved(EARLY_FREE));
    project.check("--fix a.cpp", 0, "0 errors");
    assert_eq!(project.read("a.cpp"), saved("    aclrtSynchronizeStream(a);\n    aclrtFree(d);"));
}

#[test]
fn a_fix_takes_no_statement_out_of_its_condition() {
    let project =
        Project::of(&[("a.cpp", &program(&format!("    if (Done())\n    {EARLY_FREE}")))]);
    project.check("--fix a.cpp", 0, "0 errors");
    let fixed = String::from_utf8(project.read("a.cpp")).unwrap();
    assert!(fixed.contains("if (Done())\n        aclrtFree(d);"), "{fixed}");
}

#[test]
fn a_misspelt_name_in_a_list_gets_a_suggestion() {
    let list = "aclInit(NULL);\naclrtSetDevice(0);\naclrtCreateStream(&stream);\n\
                aclrtSynchronizeStream(straem);\n";
    Project::of(&[("a.acl", list)]).check("a.acl", 0, "a.acl:4: `straem` (did you mean `stream`");
}
