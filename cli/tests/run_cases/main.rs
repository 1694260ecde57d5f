//! The cases and the recorded runs, played through the C interface under `aclguard run --mock`. Each
//! call must return its code, and checking the run's trace must give the run's findings.

#[path = "../run/layer.rs"]
mod layer;
mod player;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use aclguard_model_file::{Builder, DataType, Tensor};
use libtest_mimic::{Arguments, Failed, Trial};
use serde_json::Value;

const PLAY: &str = "--play";
const FOLDERS: [&str; 11] = [
    "cases/resources",
    "cases/capture",
    "cases/models",
    "cases/profiling",
    "cases/media",
    "runs/resources",
    "runs/capture",
    "runs/forks",
    "runs/groups",
    "runs/updates",
    "runs/profiling",
];

fn files_in(folder: &str, extension: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests").join(folder);
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files: BTreeSet<_> =
        files.filter(|file| file.extension().is_some_and(|it| it == extension)).collect();
    assert!(!files.is_empty());
    files.into_iter().collect()
}

/// The file that a `//@ model` line describes.
fn write_model(folder: &Path, description: &str) {
    let parts: Vec<_> = description.split(['"', '{', '}']).collect();
    let sizes =
        |list: &str| list.split(',').flat_map(|size| size.trim().parse()).collect::<Vec<i64>>();
    let totals: Vec<u64> = parts[6].split_whitespace().flat_map(str::parse).collect();
    let tensor = |(index, size)| Tensor::new(format!("tensor{index}"), DataType::UINT8, [size]);
    let model = Builder::new("model")
        .operator("conv1", "Conv2D")
        .work_size(totals[0])
        .weight_size(totals[1] as u32);
    let model = sizes(parts[3]).into_iter().enumerate().map(tensor).fold(model, Builder::input);
    let model = (100..).zip(sizes(parts[5])).map(tensor).fold(model, Builder::output);
    fs::write(folder.join(parts[1]), model.build()).unwrap();
}

/// The code that a line must get. A recorded run has them all. A case leaves some to the driver or to
/// timing, and with them those of the waits that follow.
fn expected_code(line: &str, is_left_open: &mut bool) -> Option<i32> {
    let marks = || line.split("//=").skip(1).chain(line.split("//~").skip(1));
    let code = marks().flat_map(str::split_whitespace).find_map(|word| word.parse().ok());
    let is_open = code.is_none() && line.contains("//~ error");
    *is_left_open |= is_open;
    // Asking a model for an input that it lacks fails, and is no misuse.
    let may_fail =
        is_open || (*is_left_open && line.contains("Synchronize")) || line.contains("IndexByName");
    code.or((!may_fail).then_some(0))
}

fn findings(json: &[u8]) -> BTreeSet<String> {
    let lines = serde_json::Deserializer::from_slice(json).into_iter::<Value>().map(Result::unwrap);
    lines.map(|finding| format!("{} {}", finding["rule"], finding["code"])).collect()
}

fn play(file: &Path) -> Result<(), Failed> {
    let (text, folder) = (fs::read_to_string(file)?, tempfile::tempdir()?);
    let mut run = layer::aclguard(folder.path());
    run.args("run --mock --watchdog 0.3 --trace out/run.acl --json out/run.json".split(' '));
    fs::create_dir(folder.path().join("out"))?;
    for config in files_in("cases/resources", "json") {
        fs::copy(&config, folder.path().join(config.file_name().unwrap()))?;
    }
    std::os::unix::fs::symlink("/bin/sh", folder.path().join("kernel.o"))?;
    // A file that a case does not describe is some model or other.
    write_model(folder.path(), r#""model.om" inputs {64} outputs {64} work 1024 weights 64"#);
    for (name, rest) in text.lines().filter_map(|line| line.strip_prefix("//@ ")?.split_once(' ')) {
        match name {
            "soc" | "devices" | "run-mode" => _ = run.arg(format!("--{name}={rest}")),
            "model" => write_model(folder.path(), rest),
            _ => {}
        }
    }
    let output = run.arg(env::current_exe()?).arg(PLAY).arg(file).output()?;
    let (played, report) = (String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?);
    let number = |text: &str| text.parse::<i64>().ok();
    let pairs = played.lines().filter_map(|line| line.split_once(' '));
    let codes: HashMap<_, _> =
        pairs.filter_map(|(line, code)| Some((number(line)?, number(code)))).collect();

    let (mut problems, mut is_left_open) = (Vec::new(), false);
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| player::is_call(line)) {
        match (codes.get(&number), expected_code(line, &mut is_left_open)) {
            (None, _) => problems.push(format!("line {number} was not played: {line}")),
            (Some(&Some(code)), Some(expected)) if code != i64::from(expected) => {
                problems.push(format!("line {number} returns {code}: {line}"));
            }
            _ => {}
        }
    }
    let check =
        layer::aclguard(folder.path()).args(["check", "--format=json", "out/run.acl"]).output()?;
    let (live, traced) =
        (findings(&fs::read(folder.path().join("out/run.json"))?), findings(&check.stdout));
    if live != traced || check.status.code() == Some(2) {
        problems.push(format!("the run finds {live:?}, and its trace {traced:?}"));
        problems.push(String::from_utf8(check.stderr)?);
    }
    if file.file_name().unwrap().to_string_lossy().starts_with("ok-") && !live.is_empty() {
        problems.push(format!("a legal case draws {live:?}"));
    }
    if problems.is_empty() {
        Ok(())
    } else {
        Err(format!("{}\n{report}", problems.join("\n")).into())
    }
}

fn main() -> ExitCode {
    if let [_, flag, file] = &env::args().collect::<Vec<_>>()[..]
        && flag == PLAY
    {
        player::play(fs::read_to_string(file).unwrap().leak());
    }
    let trials = FOLDERS.into_iter().flat_map(|folder| {
        files_in(folder, "acl").into_iter().map(move |file| {
            Trial::test(format!("{folder}/{}", file.file_stem().unwrap().display()), move || {
                play(&file)
            })
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}
