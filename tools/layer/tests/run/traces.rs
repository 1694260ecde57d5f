//! `--trace`, and `aclguard check` on what it writes.

use std::fs;
use std::path::Path;

use aclguard_model_file::{Builder, DataType, Tensor};
use serde_json::Value;

use crate::layer::aclguard;
use crate::rig::Mode::{Mock, Observe};
use crate::rig::{BUILT, MODES, Run, command, json_lines, run};

pub fn check(folder: &Path, trace: &str) -> Vec<Value> {
    let output = aclguard(folder).args(["check", "--format=json", trace]).output().unwrap();
    assert_ne!(output.status.code(), Some(2), "{}", String::from_utf8_lossy(&output.stderr));
    json_lines(&output.stdout)
}

/// Away from the files that the program used, the trace gives each finding as often as the run did,
/// with the same code and the same line of source.
#[track_caller]
pub fn assert_same_findings(run: &Run) {
    let elsewhere = tempfile::tempdir().unwrap();
    fs::write(elsewhere.path().join("run.acl"), run.read("run.acl")).unwrap();
    let brief = |finding: &Value, place: &Value| {
        format!("{} {} {}", finding["rule"], finding["code"], place["line"])
    };
    let repeated = |finding: &Value| {
        vec![brief(finding, finding); finding["count"].as_u64().unwrap() as usize]
    };
    let mut live: Vec<_> = run.findings.iter().flat_map(repeated).collect();
    let called_from =
        |finding: &Value| brief(finding, finding["related"].as_array().unwrap().last().unwrap());
    let mut traced: Vec<_> = check(elsewhere.path(), "run.acl").iter().map(called_from).collect();
    live.sort();
    traced.sort();
    assert_eq!(live, traced);
}

#[test]
fn a_thread_has_ended_once_another_has_its_id() {
    for mode in MODES {
        let trace = run(mode, "", "either reused_thread_id").read("run.acl");
        assert!(trace.contains("//@ thread-end 2\n//@ thread 3\n"), "{trace}");
    }
}

#[test]
fn a_trace_gives_the_findings_of_its_run() {
    let scenes = [
        "threads",
        "race",
        "race_then_crash",
        "allocating_callback",
        "reused_thread_id",
        "leak",
        "refill_early",
        "mapped_pool",
    ];
    for (mode, scene) in MODES.into_iter().flat_map(|mode| scenes.map(|scene| (mode, scene))) {
        assert_same_findings(&run(mode, "--check-uploads", &format!("either {scene}")));
    }
    for scene in
        ["every_kind_of_call", "launches_in_a_group", "memory_from_elsewhere", "cancelled_thread"]
    {
        assert_same_findings(&run(Observe, "", &format!("observed {scene}")));
    }
    for scene in ["compute", "columns", "operand_race", "rows_and_registrations", "unsupported"] {
        assert_same_findings(&run(Mock, "", &format!("simulated {scene}")));
    }
    assert_same_findings(&run(
        Mock,
        "--fail-call aclrtMalloc:2:207001 --fail-task 2:507015",
        "simulated faults",
    ));
    assert_same_findings(&run(Mock, "--watchdog 0.05", "either hang"));
}

#[test]
fn a_killed_programs_trace_has_every_call_though_it_never_waited() {
    for mode in MODES {
        let trace = run(mode, "", "either fills_then_crash").read("run.acl");
        let fills = trace.lines().skip_while(|line| !line.starts_with("aclrtMemsetAsync"));
        let line = |size| format!("aclrtMemsetAsync(memory1, 8192, 0, {size}, NULL);  //= 0");
        assert!(fills.eq((1..=5000).map(line)), "{}", &trace[trace.len() - 300..]);
    }
}

#[test]
fn a_trace_carries_what_it_needs_of_the_programs_files() {
    let folder = tempfile::tempdir().unwrap();
    let tensor = |name| Tensor::new(name, DataType::FLOAT, [-1, 4]);
    let model =
        Builder::new("m").input(tensor("x")).output(tensor("y")).batch_gears([1, 4]).build();
    for (name, bytes) in
        [("batched.om", &model[..]), ("cut.om", &model[..100]), ("broken.json", b"{\r\n\"a\": }")]
    {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let mut command = command(folder.path(), Mock, "");
    let run = Run::of(folder, command.arg(BUILT.join("simulated")).arg("files"));
    assert_eq!(
        run.rules(),
        ["init-config-syntax", "load-short-image", "load-path", "gear-unknown"]
    );
    assert_same_findings(&run);
}

#[test]
fn a_trace_that_is_cut_anywhere_is_read_to_its_last_whole_line() {
    let trace = run(Mock, "", "either race").read("run.acl");
    let header = "//@ aclguard 1\n//@ trace\n".len();
    for end in header..=trace.len() {
        let (text, mut findings) = (&trace[..end], 0);
        let options = aclguard_checker::Options::default();
        let report = aclguard_checker::check(
            text.as_bytes(),
            &options,
            &aclguard_checker::NoFiles,
            &mut |_| findings += 1,
        );
        let whole = || {
            text.split_inclusive('\n')
                .filter(|line| line.ends_with('\n') && line.starts_with("acl"))
        };
        assert_eq!((report.input_errors, report.summary.calls), (vec![], whole().count() as u64));
        assert_eq!(findings, whole().filter(|line| line.starts_with("aclrtMemsetAsync")).count());
    }
}
