//! Sightings to failures, and which of those came first.

use std::collections::BTreeSet;

use aclguard_hal::AclCode;

use super::calls::Call;
use super::clock::{Time, duration};
use super::scan::{Clues, Sighting, Source};
use super::{Analysis, Failure, Role, fits};
use crate::explain::code_paragraphs;

const MOST_FAILURES: usize = 200;
const MOST_PROCESSES: usize = 4096;
/// A failure and its report are not further apart than this.
const STALE_AFTER_SECONDS: i64 = 10;
/// The most lines from a headline, or from a program's report, to a line that belongs to it.
const NEARBY_LINES: usize = 60;

struct Record {
    sighting: Sighting,
    message_id: Option<String>,
    /// The report that first tells of it, then its place there: the program's own line is printed
    /// before the pile but is the newest.
    order: (usize, bool, usize),
    processes: BTreeSet<u64>,
    /// The first and the last time at which CANN wrote of it.
    written: Option<(Time, Time)>,
    printed: Option<Time>,
    /// The program reported it, so it did not go unnoticed.
    is_raised: bool,
    is_piled: bool,
}

impl Record {
    fn is_noise(&self) -> bool {
        self.sighting.call.as_ref().is_some_and(Call::fetches_messages)
    }

    fn is_fault(&self) -> bool {
        self.sighting.code.is_some_and(fits::is_device_fault)
    }

    fn time(&self) -> Option<Time> {
        self.written.map(|(first, _)| first).or(self.printed)
    }

    fn is_also(&self, other: &Sighting) -> bool {
        self.sighting.code == other.code
            && match (&self.sighting.call, &other.call) {
                (Some(one), Some(other)) => one.may_be(other),
                (Some(call), None) | (None, Some(call)) => !call.fetches_messages(),
                (None, None) => true,
            }
    }

    /// Why this is a leftover from before `later`, if it is.
    fn staleness(&self, later: &Self) -> Option<String> {
        let is_other_process = !self.processes.is_empty()
            && !later.processes.is_empty()
            && self.processes.is_disjoint(&later.processes);
        let lasts =
            self.is_fault() || later.sighting.code.is_none_or(fits::follows_earlier_failure);
        if self.is_raised
            || lasts
            || is_other_process
            || later.is_noise()
            || self.sighting.code == later.sighting.code
        {
            return None;
        }
        let line = later.sighting.quote.line;
        let later_time = later.written.map(|(_, last)| last).max(later.printed);
        let pile = match self.is_piled {
            true => "; messages pile up until a program reads them",
            false => "",
        };
        match self.written.zip(later_time).map(|((_, last), time)| time.seconds_since(last)) {
            Some(age) => (age > STALE_AFTER_SECONDS).then(|| {
                let age = duration(age);
                format!("it is {age} older than the failure at line {line}, so the program carried on after it{pile}")
            }),
            None => (self.is_piled && later.is_raised && later.is_fault() && self.order.0 == later.order.0).then(|| {
                format!("the program did not report it, but the fault at line {line}{pile}; the log has no times to confirm this")
            }),
        }
    }
}

/// A message with no code, which the next sighting may complete.
struct Lead {
    sighting: Sighting,
    message_id: Option<String>,
    written: Option<Time>,
    process: Option<u64>,
}

/// What the messages so far have told.
#[derive(Default)]
pub struct Story {
    records: Vec<Record>,
    is_full: bool,
    reports: usize,
    /// When the program printed the current report, and at which line.
    printed: Option<(Time, usize)>,
    lead: Option<Lead>,
    /// The last record that is not noise.
    latest: Option<usize>,
    expects_call: bool,
    /// What stands in for a failure if none has a code.
    hint: Option<Lead>,
    guess: Option<Sighting>,
    operator: Option<String>,
    faulty_kernel: Option<String>,
    internal_code: Option<String>,
}

impl Story {
    pub fn add(&mut self, mut clues: Clues) {
        self.operator = self.operator.take().or(clues.operator.take());
        self.internal_code = self.internal_code.take().or(clues.internal_code.take());
        self.faulty_kernel = self.faulty_kernel.take().or(clues.faulty_kernel.take());
        self.guess = self.guess.take().or(clues.guess.take());
        if std::mem::take(&mut self.expects_call) || clues.announces_call {
            self.expects_call = clues.announces_call && clues.first_call.is_none();
            self.name_latest_call(clues.first_call.take());
        }
        if let Some(hint) = clues.hint.take() {
            self.add_hint(hint, &clues);
        }
        if clues.is_gloss && self.records.iter().any(|record| record.is_raised) {
            clues.sightings.retain(|sighting| !sighting.is_inferred);
        }
        for sighting in std::mem::take(&mut clues.sightings) {
            self.add_sighting(sighting, &clues);
        }
    }

    fn name_latest_call(&mut self, call: Option<Call>) {
        let latest = self.latest.map(|index| &mut self.records[index].sighting);
        if let Some(sighting) = latest.or(self.hint.as_mut().map(|hint| &mut hint.sighting)) {
            sighting.call = call.or(sighting.call.take());
        }
    }

    fn add_hint(&mut self, sighting: Sighting, clues: &Clues) {
        if let Some(time) = clues.printed.filter(|_| clues.is_footer) {
            self.printed = Some((time, sighting.quote.line));
            let is_reported =
                |record: &&mut Record| record.is_raised && record.order.0 == self.reports;
            for record in self.records.iter_mut().filter(is_reported) {
                record.printed.get_or_insert(time);
            }
        }
        let lead = || Lead {
            sighting: sighting.clone(),
            message_id: clues.message_id.clone(),
            written: clues.written,
            process: clues.process,
        };
        // A headline says more than a footer, and one with a time more than "Inner Error!".
        let worth = |lead: &Lead| {
            (lead.message_id.is_some(), lead.sighting.call.is_some(), lead.written.is_some())
        };
        if self.hint.as_ref().is_none_or(|hint| worth(hint) < worth(&lead())) {
            self.hint = Some(lead());
        }
        if clues.message_id.is_some() {
            self.lead = Some(lead());
        }
    }

    fn add_sighting(&mut self, sighting: Sighting, clues: &Clues) {
        let line = sighting.quote.line;
        let is_noise = sighting.call.as_ref().is_some_and(Call::fetches_messages);
        let is_raised = clues.source == Source::Program;
        if clues.source != Source::Pile {
            self.reports += 1;
            self.printed = None;
        }
        let lead = self.lead.take_if(|lead| {
            !is_noise
                && (clues.process.is_none()
                    || lead.process.is_none()
                    || lead.process == clues.process)
        });
        let lead = lead.filter(|lead| !is_raised && line - lead.sighting.quote.line < NEARBY_LINES);
        let message_id =
            clues.message_id.clone().or(lead.as_ref().and_then(|lead| lead.message_id.clone()));
        let written = clues.written.or(lead.as_ref().and_then(|lead| lead.written));
        let footer = self.printed.filter(|(_, footer)| line - footer < NEARBY_LINES);
        let printed = footer.map(|(time, _)| time).or(clues.printed);
        let order = (self.reports, is_raised, self.records.len() + line);
        let index = self.records.iter().rposition(|record| record.is_also(&sighting));
        if index.is_none() && self.records.len() == MOST_FAILURES {
            self.is_full = true;
            return;
        }
        let index = index.unwrap_or_else(|| {
            self.records.push(Record {
                sighting: sighting.clone(),
                message_id: None,
                order,
                processes: BTreeSet::new(),
                written: None,
                printed: None,
                is_raised: false,
                is_piled: false,
            });
            self.records.len() - 1
        });
        let record = &mut self.records[index];
        record.sighting.is_inferred &= sighting.is_inferred;
        let is_better = |call: &Call| match &record.sighting.call {
            None => true,
            Some(Call::Other(_)) => matches!(call, Call::Known(_)) && !record.is_raised,
            Some(Call::Known(_)) => is_raised && !record.is_raised,
        };
        if let Some(call) = sighting.call.filter(is_better) {
            record.sighting.call = Some(call);
        }
        record.message_id = record.message_id.take().or(message_id);
        record.order = record.order.min(order);
        record.processes.extend(clues.process.filter(|_| record.processes.len() < MOST_PROCESSES));
        if let Some(time) = written {
            let (first, last) = record.written.unwrap_or((time, time));
            record.written = Some((first.min(time), last.max(time)));
        }
        record.printed = record.printed.or(printed);
        record.is_raised |= is_raised;
        record.is_piled |= clues.source == Source::Pile;
        if !is_noise {
            self.latest = Some(index);
        }
    }

    /// With no code in the log, settles for a number that looks like one, or for any sign of failure.
    fn settle(&mut self) {
        let hint = self.hint.take();
        let message_id = hint.as_ref().and_then(|hint| hint.message_id.clone());
        if let Some(mut sighting) = self.guess.take().or(hint.map(|hint| hint.sighting)) {
            sighting.call = sighting.call.or(self.operator.clone().map(Call::Other));
            (self.lead, self.printed) = (None, None);
            self.add_sighting(sighting, &Clues { message_id, ..Clues::default() });
        }
    }

    pub fn tell(mut self, lines: usize) -> Analysis {
        if self.latest.is_none() {
            self.settle();
        }
        let mut records = std::mem::take(&mut self.records);
        records.sort_by_key(|record| (record.is_noise(), record.order));
        let real = records.iter().take_while(|record| !record.is_noise()).count();
        // Files joined by grep are not in the order of time.
        let times: Option<Vec<_>> = records[..real].iter().map(Record::time).collect();
        if let Some(&origin) = times.as_ref().and_then(|times| times.first()) {
            records[..real]
                .sort_by_key(|record| record.time().map(|time| time.micros_since(origin)));
        }
        let mut failures = Vec::new();
        let mut has_cause = false;
        for (index, record) in records.iter().enumerate() {
            let stale = records[index + 1..].iter().find_map(|later| record.staleness(later));
            let (role, why) = if record.is_noise() {
                (Role::Noise, Some(NOISE.to_owned()))
            } else if stale.is_some() {
                (Role::Stale, stale)
            } else if std::mem::replace(&mut has_cause, true) {
                (Role::Later, None)
            } else {
                let is_unsure =
                    index + 1 < real && !record.is_raised && record.is_piled && times.is_none();
                (Role::Cause, is_unsure.then(|| UNDATED.to_owned()))
            };
            failures.push(failure(record, role, why));
        }
        failures.sort_by_key(|failure| failure.role);
        let notes = self.notes(&failures);
        Analysis { lines, failures, notes }
    }

    fn notes(&self, failures: &[Failure]) -> Vec<String> {
        let mut notes = Vec::new();
        if let Some(operator) = &self.operator {
            notes.push(format!("torch_npu was launching `{operator}` in the background, so the Python traceback may show a later line; run once with ASCEND_LAUNCH_BLOCKING=1 to see the right one"));
        }
        if let Some(kernel) = self.faulty_kernel.as_ref().filter(|_| !failures.is_empty()) {
            notes.push(format!("the log names the kernel that faulted: `{kernel}`"));
        }
        let has_code = |failure: &Failure| failure.role != Role::Noise && failure.code.is_some();
        if !failures.is_empty() && !failures.iter().any(has_code) {
            if let Some(code) = &self.internal_code {
                notes.push(format!(
                    "{code} is internal to the runtime, and is not what the call returned"
                ));
            }
            notes.push("the log gives no return code for the failure; look for the first [ERROR] line of the process in ~/ascend/log".to_owned());
        }
        if self.is_full {
            notes.push(format!("only the first {MOST_FAILURES} different failures were read"));
        }
        notes
    }
}

const NOISE: &str = "`aclGetRecentErrMsg` makes this call itself while it fetches the error text, and it fails on a thread with no context; the program's failure is another one";
const UNDATED: &str = "it is the first message, but messages pile up until a program reads them, and the log has no times to show that it is recent";

fn failure(record: &Record, role: Role, why: Option<String>) -> Failure {
    let Sighting { code, is_inferred, call, quote } = &record.sighting;
    let subject = call.as_ref().map_or("a call".to_owned(), |call| format!("`{}`", call.name()));
    let title = match (code, &record.message_id) {
        (Some(code), _) => format!("{subject} returned {code}"),
        (None, Some(id)) => format!("{subject} failed with message {id}"),
        (None, None) => format!("{subject} failed"),
    };
    let mut failure = Failure {
        role,
        title,
        code: code.map(|AclCode(code)| code),
        call: call.as_ref().map(|call| call.name().to_owned()),
        message_id: record.message_id.clone(),
        line: quote.line,
        quote: quote.text.clone(),
        meaning: None,
        advice: None,
        notes: why.into_iter().collect(),
        rules: Vec::new(),
    };
    if record.processes.len() > 1 {
        failure.notes.push(format!("{} processes report it", record.processes.len()));
    }
    if let Some(code) = code.filter(|_| role != Role::Noise) {
        if *is_inferred {
            failure.notes.push(
                "the log does not print the code, which follows from the message's wording"
                    .to_owned(),
            );
        }
        let mut paragraphs = code_paragraphs(code).into_iter().flatten().map(str::to_owned);
        (failure.meaning, failure.advice) = (paragraphs.next(), paragraphs.next());
        fits::add_rules(&mut failure, code, call.as_ref());
    }
    failure
}
