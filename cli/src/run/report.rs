//! Reads what the layer reports from each of the program's processes, and passes it on.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Stderr, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use aclguard_checker::render::{self, Human, Json, Renderer, Sarif, counted};
use aclguard_checker::{Diagnostic, Place, Report, Summary};
use aclguard_core::{Rule, Severity};
use aclguard_hal::AclCode;
use aclguard_layer_protocol::{self as protocol, Record, Words};
use anstream::{AutoStream, ColorChoice};

use super::Arguments;

/// A rule, its code, the function that was called, and the places.
type Kind = (&'static str, Option<AclCode>, String, Vec<Place>);

#[derive(Default)]
struct Process {
    bytes_read: u64,
    /// The index of each of its findings, with the counter of its repeats.
    findings: Vec<(usize, Option<usize>)>,
    unmodelled: Vec<(String, usize)>,
    stubbed: Vec<(String, usize)>,
    stalled: BTreeMap<u64, Words>,
    unreleased: Vec<(String, u64)>,
}

pub struct Collector {
    folder: PathBuf,
    program: String,
    allowed: Vec<Rule>,
    trace: Option<PathBuf>,
    processes: Vec<Process>,
    findings: Vec<Diagnostic>,
    /// Processes of one program draw the same findings, which are folded too.
    indexes: HashMap<Kind, usize>,
    /// The rules that found something never released.
    leak_rules: Vec<Rule>,
    gaps: Vec<String>,
    human: Human<Stderr>,
    files: Vec<(PathBuf, Box<dyn Renderer>)>,
}

fn unwritable(path: &Path, error: &io::Error) -> String {
    format!("cannot write {}: {error}", path.display())
}

/// The program's status is what matters, so a closed standard error changes nothing.
fn tell(line: &str) {
    let line: String = line.chars().map(|c| if c.is_control() { '?' } else { c }).collect();
    _ = writeln!(io::stderr(), "{line}");
}

impl Collector {
    /// Creates the output files now, so that a bad path is found before the program has run.
    pub fn new(folder: &Path, arguments: &Arguments) -> Result<Self, String> {
        let create = |path: &PathBuf| File::create(path).map(BufWriter::new);
        let mut files = Vec::<(_, Box<dyn Renderer>)>::new();
        if let Some(path) = &arguments.json {
            files.push((
                path.clone(),
                Box::new(Json(create(path).map_err(|error| unwritable(path, &error))?)),
            ));
        }
        if let Some(path) = &arguments.sarif {
            let sarif =
                create(path).and_then(Sarif::new).map_err(|error| unwritable(path, &error))?;
            files.push((path.clone(), Box::new(sarif)));
        }
        Ok(Self {
            folder: folder.into(),
            program: arguments
                .command
                .first()
                .map(|it| it.to_string_lossy().into_owned())
                .unwrap_or_default(),
            allowed: arguments.allow.clone(),
            trace: arguments.trace.clone(),
            processes: Vec::new(),
            findings: Vec::new(),
            indexes: HashMap::new(),
            leak_rules: Vec::new(),
            gaps: Vec::new(),
            human: Human::new(
                io::stderr(),
                AutoStream::choice(&io::stderr()) != ColorChoice::Never,
            ),
            files,
        })
    }

    /// Takes in the records that were written since.
    pub fn poll(&mut self) {
        while protocol::counters_file(&self.folder, self.processes.len() as u32 + 1).exists() {
            self.processes.push(Process::default());
        }
        for index in 0..self.processes.len() {
            let mut bytes = Vec::new();
            _ = File::open(protocol::log_file(&self.folder, index as u32 + 1)).and_then(
                |mut log| {
                    log.seek(SeekFrom::Start(self.processes[index].bytes_read))?;
                    log.read_to_end(&mut bytes)
                },
            );
            for line in
                bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"))
            {
                self.processes[index].bytes_read += line.len() as u64;
                let garbled =
                    |_| Record::Gap("a report of the layer's was garbled, and is lost".to_owned());
                self.take(index, serde_json::from_slice(line).unwrap_or_else(garbled));
            }
        }
    }

    fn take(&mut self, index: usize, record: Record) {
        let process = &mut self.processes[index];
        match record {
            Record::Finding { words, counter } => self.add_finding(index, words, counter),
            Record::Stalled { thread, words } => _ = process.stalled.insert(thread, words),
            Record::Resumed { thread } => _ = process.stalled.remove(&thread),
            Record::Unmodelled { function, counter } => {
                process.unmodelled.push((function, counter))
            }
            Record::Stubbed { function, counter } => process.stubbed.push((function, counter)),
            Record::Unreleased(objects) => process.unreleased = objects,
            Record::Note(note) => tell(&format!("aclguard: {note}")),
            Record::Gap(gap) if self.gaps.contains(&gap) => {}
            Record::Gap(gap) => self.gaps.push(gap),
        }
    }

    fn add_finding(&mut self, process: usize, words: Words, counter: Option<usize>) {
        let (callee, is_leak) = (words.spot.callee.clone(), words.is_leak);
        let Some(finding) = words.into_diagnostic() else { return };
        let related = finding.related.iter().map(|(place, _)| place);
        let places = [&finding.place].into_iter().chain(related).cloned().collect();
        let kind = (finding.rule.name(), finding.code, callee, places);
        let index = *self.indexes.entry(kind).or_insert_with(|| {
            if !self.allowed.contains(&finding.rule) {
                _ = self.human.finding(&self.program, &finding);
            }
            self.leak_rules.extend(is_leak.then_some(finding.rule));
            self.findings.push(finding);
            self.findings.len() - 1
        });
        self.processes[process].findings.push((index, counter));
    }

    fn add_up(&mut self) -> Summary {
        let mut summary = Summary { notes: std::mem::take(&mut self.gaps), ..Summary::default() };
        let mut stubbed = BTreeMap::<_, u64>::new();
        for (process, number) in self.processes.iter().zip(1..) {
            let bytes = fs::read(protocol::counters_file(&self.folder, number)).unwrap_or_default();
            let count = |counter: usize| {
                bytes.as_chunks().0.get(counter).copied().map_or(0, u64::from_ne_bytes)
            };
            summary.calls += count(protocol::CALLS);
            summary.with_unknowns += count(protocol::CALLS_WITH_UNKNOWNS);
            for (function, counter) in &process.unmodelled {
                summary.unmodelled.count(function, count(*counter));
            }
            for (function, counter) in &process.stubbed {
                *stubbed.entry(function).or_default() += count(*counter);
            }
            for &(index, counter) in &process.findings {
                *self.findings[index].count.get_or_insert(0) += counter.map_or(1, count).max(1);
            }
        }
        if !stubbed.is_empty() {
            let kernels = counted(stubbed.values().sum(), "kernel");
            let names: Vec<_> =
                stubbed.iter().map(|(function, count)| format!("{function} ({count})")).collect();
            summary
                .notes
                .push(format!("{kernels} stubbed, computing nothing: {}", names.join(", ")));
        }
        let found = self.findings.len();
        self.findings.retain(|finding| !self.allowed.contains(&finding.rule));
        summary.allowed = (found - self.findings.len()) as u64;
        summary.errors =
            self.findings.iter().filter(|it| it.severity() == Severity::Error).count() as u64;
        summary.warnings = self.findings.len() as u64 - summary.errors;
        summary
    }

    /// What stands under the summary's first line.
    fn details(&self, status: ExitStatus) -> Vec<String> {
        let mut lines = Vec::new();
        for finding in &self.findings {
            let (place, times) = (finding.place.file_and_line(""), finding.count.unwrap_or(1));
            match (self.leak_rules.contains(&finding.rule), times) {
                (true, _) => lines.push(format!(
                    "{} at {place}: {} leaked",
                    finding.rule,
                    counted(times, "object")
                )),
                (false, 2..) => lines.push(format!("{} at {place}: {times} times", finding.rule)),
                (false, _) => {}
            }
        }
        let mut unreleased = BTreeMap::<_, u64>::new();
        for (kind, count) in self.processes.iter().flat_map(|process| &process.unreleased) {
            *unreleased.entry(kind).or_default() += count;
        }
        if !unreleased.is_empty() {
            let kinds: Vec<_> =
                unreleased.iter().map(|(kind, count)| format!("{kind} ({count})")).collect();
            lines.push(format!("not released at exit: {}", kinds.join(", ")));
        }
        if let Some((first, last @ 2..)) =
            self.trace.as_ref().zip(u32::try_from(self.processes.len()).ok())
        {
            let last_file = protocol::trace_file(first, last);
            lines.push(format!(
                "{last} processes made calls; their traces are {} to {}",
                first.display(),
                last_file.display()
            ));
        }
        lines.extend(
            status.signal().map(|signal| format!("the program was ended by signal {signal}")),
        );
        lines
    }

    /// Writes the summary and the files.
    pub fn end(mut self, status: ExitStatus) -> Result<Summary, String> {
        self.poll();
        for index in 0..self.processes.len() {
            for words in std::mem::take(&mut self.processes[index].stalled).into_values() {
                self.add_finding(index, words, None);
            }
        }
        let report = Report { summary: self.add_up(), ..Report::default() };
        tell(&format!("aclguard: {}", render::summary(&self.program, &report)));
        let details = self.details(status).into_iter().chain(render::unchecked(&report.summary));
        details.for_each(|line| tell(&format!("  {line}")));
        for (path, file) in &mut self.files {
            (self.findings.iter().try_for_each(|finding| file.finding(&self.program, finding)))
                .and_then(|()| file.end_file(&self.program, &report))
                .and_then(|()| file.end())
                .map_err(|error| unwritable(path, &error))?;
        }
        Ok(report.summary)
    }
}
