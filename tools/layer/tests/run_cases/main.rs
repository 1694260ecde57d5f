//! The cases and the recorded runs, played through the C interface under `aclguard run --mock`. Each
//! call must return its code, and checking the run's trace must give the run's findings.

#[path = "../run/layer.rs"]
mod layer;
mod player;
mod twins;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use aclguard_model_file::{Builder, Bundle, DataType, Tensor};
use libtest_mimic::{Arguments, Failed, Trial};
use serde_json::Value;
use tempfile::TempDir;

const PLAY: &str = "--play";
const PROGRAM: &str = "program.acl";

/// Every folder of cases and of recorded runs. The edge cases hold what no C program can do.
fn folders() -> Vec<String> {
    let below = |parent: &'static str| {
        let entries =
            fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests").join(parent));
        entries
            .unwrap()
            .map(move |entry| format!("{parent}/{}", entry.unwrap().file_name().display()))
    };
    below("cases").chain(below("runs")).filter(|folder| folder != "cases/edges").collect()
}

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
    if description.ends_with(" bundle") {
        let model = Builder::new("model").build();
        return fs::write(folder.join(parts[1]), Bundle::new([&model[..]; 2], 0).build()).unwrap();
    }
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

/// A program, in a folder with the files that it names.
struct Stage {
    text: String,
    folder: TempDir,
}

/// What a program did under `aclguard run --mock`.
struct Played {
    /// By line: the code, if the function returns one.
    codes: HashMap<i64, Option<i64>>,
    findings: BTreeSet<String>,
    problems: Vec<String>,
    report: String,
}

impl Stage {
    fn new(text: String) -> Result<Self, Failed> {
        let stage = Self { text, folder: tempfile::tempdir()? };
        let folder = stage.folder.path();
        fs::write(folder.join(PROGRAM), &stage.text)?;
        fs::create_dir(folder.join("out"))?;
        for config in files_in("cases/resources", "json") {
            fs::copy(&config, folder.join(config.file_name().unwrap()))?;
        }
        std::os::unix::fs::symlink("/bin/sh", folder.join("kernel.o"))?;
        // A file that a case does not describe is some model or other.
        write_model(folder, r#""model.om" inputs {64} outputs {64} work 1024 weights 64"#);
        let models = stage.directives().filter(|(name, _)| *name == "model");
        models.for_each(|(_, description)| write_model(folder, description));
        Ok(stage)
    }

    fn directives(&self) -> impl Iterator<Item = (&str, &str)> {
        self.text.lines().filter_map(|line| line.strip_prefix("//@ ")?.split_once(' '))
    }

    /// Each call, with its line's number.
    fn calls(&self) -> impl Iterator<Item = (&str, i64)> {
        self.text.lines().zip(1..).filter(|(line, _)| player::is_call(line))
    }

    /// The findings of `aclguard check`.
    fn check(&self, arguments: &[&str]) -> Result<BTreeSet<String>, Failed> {
        let mut check = layer::aclguard(self.folder.path());
        let output = check.args(["check", "--format=json"]).args(arguments).output()?;
        if output.status.code() == Some(2) {
            return Err(String::from_utf8(output.stderr)?.into());
        }
        Ok(findings(&output.stdout))
    }

    /// `run_mode` takes the place of the program's own.
    fn play(&self, run_mode: Option<&str>) -> Result<Played, Failed> {
        let mut run = layer::aclguard(self.folder.path());
        run.args("run --mock --watchdog 0.3 --trace out/run.acl --json out/run.json".split(' '));
        let machine =
            self.directives().filter(|(name, _)| ["soc", "devices", "run-mode"].contains(name));
        let machine: HashMap<_, _> =
            machine.chain(run_mode.map(|mode| ("run-mode", mode))).collect();
        run.args(machine.iter().map(|(name, value)| format!("--{name}={value}")));
        let output = run.arg(env::current_exe()?).args([PLAY, PROGRAM]).output()?;
        let (played, report) =
            (String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?);
        let number = |text: &str| text.parse::<i64>().ok();
        let pairs = played.lines().filter_map(|line| line.split_once(' '));
        let codes: HashMap<_, _> =
            pairs.filter_map(|(line, code)| Some((number(line)?, number(code)))).collect();

        let unplayed = self.calls().filter(|(_, number)| !codes.contains_key(number));
        let mut problems: Vec<_> = unplayed
            .map(|(line, number)| format!("line {number} was not played: {line}"))
            .collect();
        let live = findings(&fs::read(self.folder.path().join("out/run.json"))?);
        let traced = self.check(&["out/run.acl"])?;
        if live != traced {
            problems.push(format!("the run finds {live:?}, and its trace {traced:?}"));
        }
        Ok(Played { codes, findings: live, problems, report })
    }
}

impl Played {
    /// Holds each call to the code that its line expects.
    fn compare_codes(&mut self, stage: &Stage) {
        let mut is_left_open = false;
        for (line, number) in stage.calls() {
            let expected = expected_code(line, &mut is_left_open).map(i64::from);
            if let (Some(&Some(code)), Some(expected)) = (self.codes.get(&number), expected)
                && code != expected
            {
                self.problems.push(format!("line {number} returns {code}: {line}"));
            }
        }
    }

    fn verdict(self) -> Result<(), Failed> {
        if self.problems.is_empty() {
            Ok(())
        } else {
            Err(format!("{}\n{}", self.problems.join("\n"), self.report).into())
        }
    }
}

fn is_legal(file: &Path) -> bool {
    file.file_name().unwrap().to_string_lossy().starts_with("ok-")
}

fn play(file: &Path) -> Result<(), Failed> {
    let stage = Stage::new(fs::read_to_string(file)?)?;
    let mut played = stage.play(None)?;
    played.compare_codes(&stage);
    if is_legal(file) && !played.findings.is_empty() {
        played.problems.push(format!("a legal case draws {:?}", played.findings));
    }
    played.verdict()
}

fn main() -> ExitCode {
    if let [_, flag, file] = &env::args().collect::<Vec<_>>()[..]
        && flag == PLAY
    {
        player::play(fs::read_to_string(file).unwrap().leak());
    }
    let trials = folders().into_iter().flat_map(|folder| {
        files_in(&folder, "acl").into_iter().map(move |file| {
            Trial::test(format!("{folder}/{}", file.file_stem().unwrap().display()), move || {
                play(&file)
            })
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.chain(twins::trials()).collect()).exit_code()
}
