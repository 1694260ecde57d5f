//! A program's sources in memory, and their check.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use aclguard_checker::recording::TRACE_HEADER;
use aclguard_checker::timeline::Recorder;
use aclguard_checker::{
    Diagnostic, Files, InputError, Language, Options, Report, Summary, parse_chip,
};
use aclguard_core::Chip;
use aclguard_source::fixes::{self, FileName, Project};
use aclguard_source::{Disk, tidy};

use crate::language;

/// Further ones are only counted.
const MOST_FINDINGS: usize = 1000;
/// Each fix is tried by checking the program again, and the user is waiting. A check costs one for
/// each byte, or more for each call.
const FIX_BUDGET: u64 = 512 << 10;
const COST_OF_A_CALL: u64 = 64;
const LEAST_COST: u64 = 32 << 10;

/// Each file's text, by its path.
#[derive(Clone, Default)]
pub struct Sources(BTreeMap<PathBuf, String>);

impl Sources {
    pub fn set(&mut self, path: &str, text: String) {
        self.0.insert(tidy(Path::new(path)), text);
    }

    /// Findings name no file in a program that has only one.
    fn only(&self) -> Option<(&PathBuf, &String)> {
        self.0.first_key_value().filter(|_| self.0.len() == 1)
    }

    fn get(&self, file: &FileName) -> Option<(&PathBuf, &String)> {
        match file {
            None => self.only(),
            Some(name) => self.0.get_key_value(Path::new(&**name)).filter(|_| self.0.len() > 1),
        }
    }

    pub fn has(&self, file: &FileName) -> bool {
        self.get(file).is_some()
    }
}

impl Disk for Sources {
    fn is_file(&self, path: &Path) -> bool {
        self.0.contains_key(path)
    }

    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        let text = self.0.get(path).ok_or(io::ErrorKind::NotFound)?;
        Ok(text.bytes().take(usize::try_from(limit).unwrap_or(usize::MAX)).collect())
    }

    fn list(&self, folder: &Path) -> Vec<PathBuf> {
        let folder = tidy(folder);
        self.0.keys().filter(|path| path.parent() == Some(&folder)).cloned().collect()
    }
}

#[derive(Clone, Copy)]
pub struct Program<'a> {
    pub sources: &'a Sources,
    attached: &'a dyn Files,
    /// Of several files, each is read by its extension, and this is the language of the first.
    pub language: Language,
    chip: Option<Chip>,
}

impl<'a> Program<'a> {
    pub fn new(
        sources: &'a Sources,
        attached: &'a dyn Files,
        language: Option<&str>,
        chip: Option<&str>,
    ) -> Result<Self, String> {
        let (path, text) = sources.0.first_key_value().ok_or("the program has no source")?;
        let is_read =
            |path: &&PathBuf| Language::of_path(path).is_some_and(|it| it != Language::Acl);
        if let Some(odd) = sources.0.keys().find(|it| sources.only().is_none() && !is_read(it)) {
            let name = odd.display();
            return Err(format!("`{name}` is not C, C++ or Python, so it must be checked alone"));
        }
        let language = match language.filter(|_| sources.only().is_some()) {
            Some(name) => language::named(name)?,
            None => language::detect(&path.to_string_lossy(), text),
        };
        // The `.acl` reader follows the directive itself.
        let written = || sources.0.values().find_map(|text| language::soc_line(text));
        let chip = chip.or_else(|| written().filter(|_| language != Language::Acl));
        let chip = chip.map(parse_chip).transpose().map_err(|error| error.to_string())?;
        Ok(Self { sources, attached, language, chip })
    }

    /// Says so if the chip that was asked for is not the one that the text names.
    pub fn chip_conflict(&self) -> Option<String> {
        let written = self.sources.0.values().find_map(|text| language::soc_line(text))?;
        let chip = self.chip.filter(|&chip| Chip::named(written) != Some(chip))?.name();
        Some(format!("checked for the chosen chip, {chip}, and not for `//@ soc {written}`"))
    }

    pub fn check(&self, recorder: Option<&Recorder>) -> (Vec<Diagnostic>, Report) {
        let options =
            Options { chip: self.chip, recorder: recorder.cloned(), ..Options::default() };
        let mut findings = Vec::new();
        let mut emit = |finding| {
            if findings.len() < MOST_FINDINGS {
                findings.push(finding);
            }
        };
        let report = match self.sources.only() {
            Some((_, text)) if self.language == Language::Acl => {
                aclguard_checker::check_text(text, &options, self.attached, &mut emit)
            }
            _ => self.check_source(&options, &mut emit),
        };
        (findings, report)
    }

    fn check_source(&self, options: &Options, emit: &mut dyn FnMut(Diagnostic)) -> Report {
        use aclguard_source::{Build, Input, Root, check};

        // With this, the starter links no reader of source.
        if !cfg!(whole) {
            let message = "this module reads only `.acl` text".to_owned();
            let error = InputError { place: None, message, help: None };
            return Report { input_errors: vec![error], ..Report::default() };
        }
        let build = Build::default();
        let input = match self.sources.only() {
            Some((_, text)) => Input::pasted(self.language, text),
            None => {
                let root = Root::Folder(self.sources.0.keys().cloned().collect());
                Input { root, build: &build, disk: self.sources }
            }
        };
        check(input, options, self.attached, emit)
    }

    pub fn propose_fixes(&self, findings: &mut [Diagnostic], report: &Report) {
        let bytes: usize = self.sources.0.values().map(String::len).sum();
        let cost = (bytes as u64).max(LEAST_COST).max(report.summary.calls * COST_OF_A_CALL);
        if report.input_errors.is_empty() && cost <= FIX_BUDGET {
            let mut trial = Trial { program: *self, checks_left: FIX_BUDGET / cost };
            fixes::propose(findings, &report.summary, &mut trial);
        }
    }
}

struct Trial<'a> {
    program: Program<'a>,
    checks_left: u64,
}

impl Project for Trial<'_> {
    fn text(&self, file: &FileName) -> Option<(String, Language)> {
        let (path, text) = self.program.sources.get(file)?;
        let language =
            if file.is_some() { Language::of_path(path)? } else { self.program.language };
        // A trace records what a program did, so a fix belongs in that program.
        (!text.starts_with(TRACE_HEADER)).then(|| (text.clone(), language))
    }

    fn check_with(
        &mut self,
        texts: BTreeMap<FileName, String>,
    ) -> Option<(Vec<Diagnostic>, Summary)> {
        self.checks_left = self.checks_left.checked_sub(1)?;
        let mut sources = self.program.sources.clone();
        for (file, text) in texts {
            sources.0.insert(self.program.sources.get(&file)?.0.clone(), text);
        }
        let (findings, report) = Program { sources: &sources, ..self.program }.check(None);
        report.input_errors.is_empty().then_some((findings, report.summary))
    }
}
