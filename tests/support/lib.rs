//! Runs `.acl` text through the checker, and compares the findings with its marks.

mod corpus;
pub mod lockstep;
mod models;

use aclguard_hal::table::{ObjectKind, Role};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use aclguard_checker::{
    Diagnostic, FileContents, Files, Language, NoFiles, Options, Report, check_on,
};
use aclguard_core::internal::Lent;
use aclguard_core::{Rule, Severity};
use aclguard_model_file::{self as om, Description};
use aclguard_report::render::{Human, Renderer};
use aclguard_source::{self as source, Input};
pub use corpus::{all_programs, check_named, file_beside_cases};

/// A path below this crate.
pub fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// The name and text of every program in a folder of this crate.
pub fn programs(folder: &str) -> Vec<(String, String)> {
    let files = fs::read_dir(path(folder)).unwrap().map(|entry| entry.unwrap().path());
    let files = files.filter(|file| Language::of_path(file).is_some());
    let mut programs: Vec<_> = files
        .map(|file| {
            (
                file.file_name().unwrap().to_string_lossy().into_owned(),
                fs::read_to_string(file).unwrap(),
            )
        })
        .collect();
    assert!(!programs.is_empty(), "{folder} holds no program");
    programs.sort();
    programs
}

/// Captures a graph over this many streams, and launches it.
fn wide_graph(streams: u32) -> String {
    let mut program = "aclInit(NULL);
aclrtSetDevice(0);
aclrtCreateStream(&stream);
aclrtCreateEventExWithFlag(&fork, ACL_EVENT_SYNC);
aclrtCreateEventExWithFlag(&join, ACL_EVENT_SYNC);
aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);
aclrtRecordEvent(fork, stream);
"
    .to_owned();
    for held in 1..streams {
        // The device nears its limit first, and then the graph its own.
        let mark = if matches!(held, 892 | 922) { "  //~ warning graph-stream-budget" } else { "" };
        program += &format!(
            "aclrtCreateStream(&side);
aclrtStreamWaitEvent(side, fork);{mark}
aclrtRecordEvent(join, side);
aclrtStreamWaitEvent(stream, join);
"
        );
    }
    program + "aclmdlRICaptureEnd(stream, &graph);\naclmdlRIExecuteAsync(graph, stream);"
}

/// The wrong and the right program of a rule's page, or in one case two that are too long for a page.
pub fn examples(rule: Rule) -> [&'static str; 2] {
    static WIDE: LazyLock<[String; 2]> =
        LazyLock::new(|| [wide_graph(1025) + "  //~ error 207005\n", wide_graph(8) + "\n"]);
    if rule == Rule::GraphTooManyStreams {
        return WIDE.each_ref().map(String::as_str);
    }
    ["Wrong:", "Right:"].map(|heading| {
        let block = rule
            .page()
            .split_once(&format!("\n{heading}\n\n```c\n"))
            .and_then(|(_, rest)| rest.split_once("```"));
        block.unwrap_or_else(|| panic!("the page of {rule} has no program under `{heading}`")).0
    })
}

struct BesideCases;

impl Files for BesideCases {
    fn read(&self, name: &str, _: u64) -> FileContents {
        fs::read(path("cases/resources").join(name))
            .map_or(FileContents::Unknown, FileContents::Bytes)
    }

    fn model(&self, name: &str) -> Option<Result<Description, om::Error>> {
        models::image(name).map(|image| om::read(&image))
    }
}

/// All that a check gave.
#[derive(Debug, PartialEq)]
pub struct Checked {
    /// The findings, in the order in which they were made.
    pub findings: Vec<Diagnostic>,
    /// The summary and the input errors.
    pub report: Report,
}

/// Checks a program on growing tables.
pub fn check(program: impl AsRef<[u8]>) -> Checked {
    check_with(Lent::growing(), program.as_ref(), &Options::default())
}

/// Checks a program on the given tables.
pub fn check_with(slots: Lent<'_>, program: &[u8], options: &Options) -> Checked {
    let mut findings = Vec::new();
    let report =
        check_on(slots, program, options, &BesideCases, &mut |finding| findings.push(finding));
    Checked { findings, report }
}

/// Checks one file of source code, in the language that its name or text shows.
pub fn check_source(name: &str, text: &str) -> Checked {
    check_source_with(&Options::default(), name, text)
}

/// As [`check_source`], for a chosen chip or run mode.
pub fn check_source_with(options: &Options, name: &str, text: &str) -> Checked {
    let (input, mut findings) = (Input::pasted(Language::detect(name, text), text), Vec::new());
    let report = source::check(input, options, &NoFiles, &mut |it| findings.push(it));
    Checked { findings, report }
}

/// A program with everything from `mark` on cut off each line.
pub fn without(mark: &str, program: &str) -> String {
    program
        .lines()
        .map(|line| format!("{}\n", line.split(mark).next().unwrap_or_default()))
        .collect()
}

impl Checked {
    /// The report as a person would see it.
    pub fn human(&self, file: &str) -> String {
        let mut text = Vec::new();
        let mut human = Human::new(&mut text, false);
        self.findings.iter().for_each(|finding| human.finding(file, finding).unwrap());
        human.end_file(file, &self.report).unwrap();
        String::from_utf8(text).unwrap()
    }

    /// How the findings differ from the `//~` or `#~` marks of `program`. With `strict`, an unmarked line
    /// may not even draw a warning, and a mark with no code means that there is none.
    pub fn disagreements(&self, program: &str, strict: bool) -> Vec<String> {
        let mut problems: Vec<_> =
            self.report.input_errors.iter().map(|error| format!("{error:?}")).collect();
        for (text, line) in program.lines().zip(1..) {
            let found: Vec<_> =
                self.findings.iter().filter(|finding| finding.place.line == line).collect();
            let marks = marks(text);
            for mark in &marks {
                if !found.iter().any(|finding| meets(finding, mark, strict)) {
                    problems.push(format!("line {line} lacks `{}`: {text}", mark.join(" ")));
                }
            }
            for finding in
                found.iter().filter(|finding| strict || finding.severity == Severity::Error)
            {
                let excused = |mark: &Vec<&str>| {
                    if strict { meets(finding, mark, true) } else { mark[0] == "error" }
                };
                if !marks.iter().any(excused) {
                    problems.push(format!(
                        "line {line} draws {} {:?}: {text}",
                        finding.rule, finding.code
                    ));
                }
            }
        }
        problems
    }
}

/// The words of each `//~` or `#~` mark on a line.
fn marks(line: &str) -> Vec<Vec<&str>> {
    let marks = line.split("//~").flat_map(|it| it.split("#~")).skip(1);
    marks.map(|mark| mark.split_whitespace().collect()).collect()
}

/// A problem for each mark that names no rule, and so would be met by any finding.
pub fn nameless_marks(program: &str) -> impl Iterator<Item = String> {
    let is_nameless = |mark: &Vec<&str>| mark.iter().all(|word| Rule::named(word).is_none());
    let nameless = program.lines().flat_map(marks).filter(is_nameless);
    nameless.map(|mark| format!("`{}` names no rule", mark.join(" ")))
}

/// A mark is a severity, then perhaps a code, then perhaps a rule.
fn meets(finding: &Diagnostic, mark: &[&str], strict: bool) -> bool {
    let code = mark.iter().find_map(|word| word.parse::<i32>().ok());
    let rule = mark[1..].iter().find(|word| word.parse::<i32>().is_err());
    let actual = finding.code.map(|code| code.0);
    finding.severity.to_string() == mark[0]
        && (actual == code || (code.is_none() && !strict))
        && rule.is_none_or(|rule| *rule == finding.rule.name())
}

/// Fails with every problem of every program, not only the first.
#[track_caller]
pub fn assert_none(problems: impl IntoIterator<Item = (String, Vec<String>)>) {
    let lines: Vec<_> = problems
        .into_iter()
        .flat_map(|(name, problems)| {
            problems.into_iter().map(move |problem| format!("{name}: {problem}"))
        })
        .collect();
    assert!(lines.is_empty(), "\n{}", lines.join("\n"));
}

/// The objects among which a random caller looks for an argument.
pub fn family_of(role: Role) -> ObjectKind {
    use ObjectKind::*;
    match role.kind() {
        Some(kind) if kind.is_memory() => Memory,
        Some(kind @ (Context | Stream | Event | Notify)) => kind,
        _ => Other,
    }
}
