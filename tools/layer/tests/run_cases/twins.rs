//! The mock and the validator agree on every legal twin, on a card and on a board. Where the validator
//! finds nothing in the text, it finds nothing in the run, and every call succeeds.

#[path = "../../../../tests/support/models.rs"]
mod models;

use std::fs;
use std::process::Command;

use aclguard_core::Rule;
use libtest_mimic::{Failed, Trial};

use crate::{PROGRAM, Stage, files_in, folders, is_legal, layer, write_model};

const RUN_MODES: [&str; 2] = ["host", "device"];

/// A program that has one of these cannot be played from its text. Other tests run real ones.
const UNPLAYABLE: [&str; 11] = [
    // They read a model, a JPEG, a video or the profiler's records, whose bytes the text lacks.
    "aclmdlLoadFromMem(image",
    "acldvppJpegDecodeAsync(ch",
    "on_frame",
    "on_packet",
    "(records",
    // They take datasets or an array of regions that the text does not make.
    "(detect, frame",
    ", areas,",
    // It takes 5 GiB.
    "5368709120",
    // The mock says that it does not simulate these.
    "aclmdlRIAddCondTask",
    "aclmdlRIBuildBegin",
    "aclrtSetStreamOverflowSwitch",
];

/// The name and text of each legal case, and of the right program of each rule's page.
fn twins() -> impl Iterator<Item = (String, String)> {
    let cases = folders().into_iter().flat_map(|folder| files_in(&folder, "acl"));
    let cases = cases.filter(|file| is_legal(file)).map(|file| {
        (file.file_stem().unwrap().display().to_string(), fs::read_to_string(file).unwrap())
    });
    let pages = Rule::ALL.iter().filter_map(|rule| {
        let (program, _) = rule.page().split_once("\nRight:\n\n```c\n")?.1.split_once("```")?;
        // No task fails here, so a recorded fault does not hold.
        let lines = program.lines().filter_map(|line| line.split("//=").next());
        Some((rule.to_string(), lines.flat_map(|line| [line, "\n"]).collect::<String>()))
    });
    cases.chain(pages.filter(|(_, text)| !UNPLAYABLE.iter().any(|part| text.contains(part))))
}

/// Writes the models that a page names and does not describe.
fn write_models(stage: &Stage) -> Result<(), Failed> {
    for name in stage.text.split('"').filter(|name| name.ends_with(".om")) {
        let is_absent = stage.directives().any(|it| it == ("absent", &format!("\"{name}\"")));
        let path = stage.folder.path().join(name);
        match models::image(name) {
            _ if is_absent || path.exists() => {}
            Some(image) => fs::write(path, image)?,
            None => {
                let description =
                    format!(r#""{name}" inputs {{1024}} outputs {{256}} work 8192 weights 4096"#);
                write_model(stage.folder.path(), &description);
            }
        }
    }
    Ok(())
}

fn agree(text: String, run_mode: &str) -> Result<(), Failed> {
    let stage = Stage::new(text)?;
    write_models(&stage)?;
    let foreseen = stage.check(&["--run-mode", run_mode, PROGRAM])?;
    let mut played = stage.play(Some(run_mode))?;
    // A twin that is legal only on the other kind of machine must be found out on this one.
    if foreseen.is_empty() {
        played.compare_codes(&stage);
    }
    if foreseen.is_empty() != played.findings.is_empty() {
        played
            .problems
            .push(format!("the text draws {foreseen:?}, and the run {:?}", played.findings));
    }
    played.verdict()
}

/// The same through pyACL, where a model's input is a `bytes` object.
fn python_on_a_board() -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    write_model(folder.path(), r#""net.om" inputs {1024} outputs {256} work 8192 weights 4096"#);
    fs::write(folder.path().join("board.py"), include_str!("ok-board-host-input.py"))?;
    let arguments = "run --mock --soc Ascend310B4 --run-mode device -- python3 -B board.py";
    let output = layer::aclguard(folder.path()).args(arguments.split(' ')).output()?;
    let report = String::from_utf8(output.stderr)?;
    if output.status.success() && report.contains("0 errors, 0 warnings") {
        Ok(())
    } else {
        Err(report.into())
    }
}

pub fn trials() -> impl Iterator<Item = Trial> {
    let lacks_python = Command::new("python3").arg("--version").output().is_err();
    let python =
        Trial::test("twins/device/python", python_on_a_board).with_ignored_flag(lacks_python);
    twins()
        .flat_map(|(name, text)| {
            RUN_MODES.map(|run_mode| {
                let text = text.clone();
                Trial::test(format!("twins/{run_mode}/{name}"), move || agree(text, run_mode))
            })
        })
        .chain([python])
}
