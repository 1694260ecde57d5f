//! Reads what the layer reports from each of the program's processes, and passes it on.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, Stderr, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use aclguard_checker::allow::Allowances;
use aclguard_checker::words::counted;
use aclguard_checker::{Diagnostic, InputError, Place, Report, Summary};
use aclguard_core::{Rule, Severity};
use aclguard_hal::AclCode;
use aclguard_layer_protocol::{self as protocol, Log, Record, Words};
use aclguard_report::render::{self, Human, Renderer};
use anstream::{AutoStream, ColorChoice};

use super::Arguments;
use super::outputs::Outputs;
use super::ranks::RankReader;
use crate::baseline::Baseline;
use crate::inputs::read_text;

const NO_CALL: &str = "no process made an AscendCL call: the program may have ended before its first, \
    or be static or set-user-ID, which keeps the layer out";

/// A rule, its code, the function that was called, and the places.
type Kind = (&'static str, Option<AclCode>, String, Vec<Place>);

#[derive(Default)]
struct Process {
    id: u32,
    /// Its counter of calls.
    calls: Option<usize>,
    /// The index of each of its findings, with the counter of its repeats.
    findings: Vec<(usize, Option<usize>)>,
    unmodelled: Vec<(String, usize)>,
    stubbed: Vec<(String, usize)>,
    stand_ins: Vec<usize>,
    /// The rules that torch_npu itself broke.
    torchs: Vec<(String, usize)>,
    stalled: BTreeMap<u64, Words>,
    unreleased: Vec<(String, u64)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Reported,
    Allowed,
    InBaseline,
}

pub struct Collector {
    log: Log,
    cursor: usize,
    ranks: RankReader,
    program: String,
    allowed: Vec<Rule>,
    allowances: Allowances,
    /// The source files whose comments have been read.
    files_read: HashSet<Arc<str>>,
    baseline: Baseline,
    trace: Option<PathBuf>,
    /// By their numbers.
    processes: BTreeMap<u32, Process>,
    findings: Vec<Diagnostic>,
    /// What becomes of each.
    fates: Vec<Fate>,
    /// Processes of one program draw the same findings, which are folded too.
    indexes: HashMap<Kind, usize>,
    /// The rules that found something never released.
    leak_rules: Vec<Rule>,
    /// Why the record is not whole.
    gaps: Vec<String>,
    limits: Vec<String>,
    human: Human<Stderr>,
}

fn add_once(list: &mut Vec<String>, text: String) {
    if !list.contains(&text) {
        list.push(text);
    }
}

/// The program's status is what matters, so a closed standard error changes nothing.
pub fn tell(line: &str) {
    let line: String = line.chars().map(|c| if c.is_control() { '?' } else { c }).collect();
    _ = writeln!(io::stderr(), "{line}");
}

/// Each name with its count in brackets, parted by commas.
fn with_counts(counts: &BTreeMap<&String, u64>) -> String {
    Vec::from_iter(counts.iter().map(|(name, count)| format!("{name} ({count})"))).join(", ")
}

impl Collector {
    pub fn new(log: Log, ranks: RankReader, arguments: &Arguments, baseline: Baseline) -> Self {
        let is_styled = AutoStream::choice(&io::stderr()) != ColorChoice::Never;
        Self {
            log,
            cursor: 0,
            ranks,
            program: arguments.command.first().map_or(String::new(), |it| it.display().to_string()),
            allowed: arguments.allow.clone(),
            allowances: Allowances::default(),
            files_read: HashSet::new(),
            baseline,
            fates: Vec::new(),
            trace: arguments.trace.clone(),
            processes: BTreeMap::new(),
            findings: Vec::new(),
            indexes: HashMap::new(),
            leak_rules: Vec::new(),
            gaps: Vec::new(),
            limits: Vec::new(),
            human: Human::new(io::stderr(), is_styled),
        }
    }

    /// Takes in the records that were written since.
    pub fn poll(&mut self) {
        self.read(false);
    }

    fn read(&mut self, has_ended: bool) {
        while let Some((process, record)) = self.log.read(&mut self.cursor, has_ended) {
            self.take(process, record);
        }
        if let Err(error) = self.ranks.poll() {
            self.add_gap(format!("some of the ranks' calls are lost: {error}"));
        }
        if has_ended {
            self.ranks.ranks.end().into_iter().for_each(|it| add_once(&mut self.limits, it));
        }
        // They belong to no one process, so the first counts them.
        let first = self.processes.keys().next().copied().unwrap_or(1);
        for words in self.ranks.ranks.take_findings() {
            self.add_finding(first, words, None);
        }
    }

    pub fn add_gap(&mut self, gap: String) {
        add_once(&mut self.gaps, gap);
    }

    /// The processes that have made a call.
    pub fn process_ids(&self) -> impl Iterator<Item = u32> {
        self.processes.values().map(|process| process.id)
    }

    fn take(&mut self, number: u32, record: Record) {
        let process = self.processes.entry(number).or_default();
        match record {
            Record::Joined { id, calls } => (process.id, process.calls) = (id, Some(calls)),
            Record::Finding { words, counter } => self.add_finding(number, words, counter),
            Record::Stalled { thread, words } => _ = process.stalled.insert(thread, words),
            Record::Resumed { thread } => _ = process.stalled.remove(&thread),
            Record::Unmodelled { function, counter } => {
                process.unmodelled.push((function, counter))
            }
            Record::Stubbed { function, counter } => process.stubbed.push((function, counter)),
            Record::StandIn { counter } => process.stand_ins.push(counter),
            Record::Torchs { rule, counter } => process.torchs.push((rule, counter)),
            Record::Unreleased(objects) => process.unreleased = objects,
            Record::Note(note) => tell(&format!("aclguard: {note}")),
            Record::Limit(limit) => add_once(&mut self.limits, limit),
            Record::Gap(gap) => self.add_gap(gap),
        }
    }

    fn add_finding(&mut self, process: u32, words: Words, counter: Option<usize>) {
        let (callee, is_leak) = (words.spot.callee.clone(), words.is_leak);
        let Some(finding) = words.into_diagnostic() else { return };
        let related = finding.related.iter().map(|(place, _)| place);
        let places = [&finding.place].into_iter().chain(related).cloned().collect();
        let kind = (finding.rule.name(), finding.code, callee, places);
        let index = *self.indexes.entry(kind).or_insert(self.findings.len());
        if index == self.findings.len() {
            let fate = self.fate_of(&finding);
            if fate == Fate::Reported {
                _ = self.human.finding(&self.program, &finding);
            }
            self.leak_rules.extend(is_leak.then_some(finding.rule));
            self.findings.push(finding);
            self.fates.push(fate);
        }
        self.processes.entry(process).or_default().findings.push((index, counter));
    }

    fn fate_of(&mut self, finding: &Diagnostic) -> Fate {
        // A place has a text only if its file could be read.
        let file = finding.place.file.clone().filter(|_| !finding.place.text.is_empty());
        if let Some(file) = file.filter(|it| self.files_read.insert(it.clone())) {
            let text = read_text(Path::new(&*file));
            self.allowances.read(&Some(file), &text.unwrap_or_default());
        }
        if self.allowed.contains(&finding.rule) || self.allowances.allows(finding) {
            Fate::Allowed
        } else if self.baseline.covers(&self.program, finding) {
            Fate::InBaseline
        } else {
            Fate::Reported
        }
    }

    fn add_up(&mut self) -> Summary {
        let mut summary = Summary { notes: std::mem::take(&mut self.limits), ..Summary::default() };
        let [mut stubbed, mut torchs] = [const { BTreeMap::<_, u64>::new() }; 2];
        let mut stand_ins = 0;
        let count = |counter: usize| self.log.counter(counter).map_or(0, |it| it.load(Relaxed));
        for process in self.processes.values() {
            summary.calls += process.calls.map_or(0, count);
            summary.with_unknowns +=
                process.calls.map_or(0, |calls| count(calls.saturating_add(1)));
            stand_ins += process.stand_ins.iter().copied().map(count).sum::<u64>();
            for (function, counter) in &process.unmodelled {
                summary.unmodelled.count(function, count(*counter));
            }
            for (function, counter) in &process.stubbed {
                *stubbed.entry(function).or_default() += count(*counter);
            }
            for (rule, counter) in &process.torchs {
                *torchs.entry(rule).or_default() += count(*counter);
            }
            for &(index, counter) in &process.findings {
                *self.findings[index].count.get_or_insert(0) += counter.map_or(1, count).max(1);
            }
        }
        if !stubbed.is_empty() {
            let kernels = counted(stubbed.values().sum(), "kernel");
            let names = with_counts(&stubbed);
            summary.notes.push(format!("{kernels} stubbed, computing nothing: {names}"));
        }
        if !torchs.is_empty() {
            let (findings, rules) =
                (counted(torchs.values().sum(), "finding"), with_counts(&torchs));
            summary.notes.push(format!("{findings} left to torch_npu itself: {rules}"));
        }
        if stand_ins > 0 {
            let runs = counted(stand_ins, "model run");
            summary.notes.push(format!("{runs} gave stand-in outputs, for lack of an ONNX twin"));
        }
        let count = |fate| self.fates.iter().filter(|it| **it == fate).count() as u64;
        (summary.allowed, summary.in_baseline) = (count(Fate::Allowed), count(Fate::InBaseline));
        let mut fates = self.fates.iter();
        self.findings.retain(|_| fates.next() == Some(&Fate::Reported));
        summary.errors =
            self.findings.iter().filter(|it| it.severity == Severity::Error).count() as u64;
        summary.warnings = self.findings.len() as u64 - summary.errors;
        summary
    }

    /// What stands under the summary's first line.
    fn details(&self, status: ExitStatus) -> Vec<String> {
        let mut lines = Vec::new();
        for finding in &self.findings {
            let (place, times) = (finding.place.file_and_line(""), finding.count.unwrap_or(1));
            let rule = finding.rule;
            if self.leak_rules.contains(&rule) {
                lines.push(format!("{rule} at {place}: {} leaked", counted(times, "object")));
            } else if times > 1 {
                lines.push(format!("{rule} at {place}: {times} times"));
            }
        }
        let mut unreleased = BTreeMap::<_, u64>::new();
        for (kind, count) in self.processes.values().flat_map(|process| &process.unreleased) {
            *unreleased.entry(kind).or_default() += count;
        }
        if !unreleased.is_empty() {
            lines.push(format!("not released at exit: {}", with_counts(&unreleased)));
        }
        if let (Some(first), Ok(last @ 2..)) = (&self.trace, u32::try_from(self.processes.len())) {
            let last_file = protocol::trace_file(first, last);
            let files = format!("{} to {}", first.display(), last_file.display());
            lines.push(format!("{last} processes made calls; their traces are {files}"));
        }
        lines.extend(status.signal().map(|it| format!("the program was ended by signal {it}")));
        lines
    }

    /// Writes the summary and the files. The report's input errors say why it is no pass.
    pub fn end(mut self, status: ExitStatus, outputs: &mut Outputs) -> Result<Report, String> {
        self.read(true);
        let stalled = self.processes.iter_mut().flat_map(|(&number, process)| {
            std::mem::take(&mut process.stalled).into_values().map(move |words| (number, words))
        });
        for (number, words) in stalled.collect::<Vec<_>>() {
            self.add_finding(number, words, None);
        }
        if self.log.has_overflowed() {
            let gap = "the program's reports filled the run's log, and the later ones are lost";
            self.add_gap(gap.into());
        }
        let mut report = Report { summary: self.add_up(), ..Report::default() };
        if report.summary.calls == 0 && self.gaps.is_empty() {
            self.add_gap(NO_CALL.into());
        }
        tell(&format!("aclguard: {}", render::summary(&self.program, &report)));
        let details = self
            .details(status)
            .into_iter()
            .chain(render::unchecked(&self.program, &report.summary));
        let gaps = self.gaps.iter().map(|gap| format!("incomplete: {gap}"));
        details.chain(gaps).for_each(|line| tell(&format!("  {line}")));
        let as_error = |message| InputError { place: None, message, help: None };
        report.input_errors = self.gaps.into_iter().map(as_error).collect();
        outputs.write(&self.program, &self.findings, &report)?;
        self.baseline.end(report.input_errors.is_empty()).map(|()| report)
    }
}
