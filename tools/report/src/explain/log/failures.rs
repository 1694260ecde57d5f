//! Joins the mentions of failures, and works out which failure came first.

use std::collections::BTreeSet;

use aclguard_hal::AclCode;

use super::calls::Call;
use super::clock::{Time, duration};
use super::scan::{Fields, Mention, Source};
use super::{Analysis, Failure, Role, fits};
use crate::explain::code_paragraphs;

const MOST_FAILURES: usize = 200;
const MOST_PROCESSES: usize = 4096;
/// A failure and its report are not further apart than this.
const STALE_AFTER_SECONDS: i64 = 10;
/// The most lines from a headline, or from a program's report, to a line that belongs to it.
const NEARBY_LINES: usize = 60;

struct Record {
    mention: Mention,
    message_id: Option<String>,
    /// The report that first tells of it, then its place there: the program's own line is printed
    /// before the text of `aclGetRecentErrMsg`, but is the newest.
    order: (usize, bool, usize),
    processes: BTreeSet<u64>,
    /// The first and the last time at which CANN wrote of it.
    written: Option<(Time, Time)>,
    printed: Option<Time>,
    /// The program reported it, so it did not go unnoticed.
    is_raised: bool,
    is_recent_error: bool,
}

impl Record {
    fn is_noise(&self) -> bool {
        self.mention.call.as_ref().is_some_and(Call::fetches_messages)
    }

    fn is_fault(&self) -> bool {
        self.mention.code.is_some_and(fits::is_device_fault)
    }

    fn time(&self) -> Option<Time> {
        self.written.map(|(first, _)| first).or(self.printed)
    }

    fn is_same_failure(&self, other: &Mention) -> bool {
        self.mention.code == other.code
            && match (&self.mention.call, &other.call) {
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
        let lasts = self.is_fault() || later.mention.code.is_none_or(fits::follows_earlier_failure);
        let is_same_code = self.mention.code == later.mention.code;
        if self.is_raised || lasts || is_other_process || later.is_noise() || is_same_code {
            return None;
        }
        let line = later.mention.quote.line;
        let later_time = later.written.map(|(_, last)| last).max(later.printed);
        let pile = match self.is_recent_error {
            true => "; messages pile up until a program reads them",
            false => "",
        };
        match self.written.zip(later_time).map(|((_, last), time)| time.seconds_since(last)) {
            Some(age) => (age > STALE_AFTER_SECONDS).then(|| {
                let age = duration(age);
                format!("it is {age} older than the failure at line {line}, so the program carried on after it{pile}")
            }),
            None => (self.is_recent_error && later.is_raised && later.is_fault() && self.order.0 == later.order.0).then(|| {
                format!("the program did not report it, but the fault at line {line}{pile}; the log has no times to confirm this")
            }),
        }
    }
}

/// A message with no code, which the next mention may complete.
struct Headline {
    mention: Mention,
    message_id: Option<String>,
    written: Option<Time>,
    process: Option<u64>,
}

/// Collects what the messages so far have said.
#[derive(Default)]
pub struct Collector {
    records: Vec<Record>,
    is_full: bool,
    reports: usize,
    /// When the program printed the current report, and at which line.
    printed: Option<(Time, usize)>,
    headline: Option<Headline>,
    /// The last record that is not noise.
    latest: Option<usize>,
    expects_call: bool,
    /// What stands in for a failure if none has a code.
    hint: Option<Headline>,
    guess: Option<Mention>,
    operator: Option<String>,
    faulty_kernel: Option<String>,
    internal_code: Option<String>,
}

impl Collector {
    pub fn add(&mut self, mut fields: Fields) {
        self.operator = self.operator.take().or(fields.operator.take());
        self.internal_code = self.internal_code.take().or(fields.internal_code.take());
        self.faulty_kernel = self.faulty_kernel.take().or(fields.faulty_kernel.take());
        self.guess = self.guess.take().or(fields.guess.take());
        if std::mem::take(&mut self.expects_call) || fields.announces_call {
            self.expects_call = fields.announces_call && fields.first_call.is_none();
            self.name_latest_call(fields.first_call.take());
        }
        if let Some(hint) = fields.hint.take() {
            self.add_hint(hint, &fields);
        }
        if fields.is_description && self.records.iter().any(|record| record.is_raised) {
            fields.mentions.retain(|mention| !mention.is_inferred);
        }
        for mention in std::mem::take(&mut fields.mentions) {
            self.add_mention(mention, &fields);
        }
    }

    fn name_latest_call(&mut self, call: Option<Call>) {
        let latest = self.latest.map(|index| &mut self.records[index].mention);
        if let Some(mention) = latest.or(self.hint.as_mut().map(|hint| &mut hint.mention)) {
            mention.call = call.or(mention.call.take());
        }
    }

    fn add_hint(&mut self, mention: Mention, fields: &Fields) {
        if let Some(time) = fields.printed.filter(|_| fields.is_footer) {
            self.printed = Some((time, mention.quote.line));
            let is_reported =
                |record: &&mut Record| record.is_raised && record.order.0 == self.reports;
            for record in self.records.iter_mut().filter(is_reported) {
                record.printed.get_or_insert(time);
            }
        }
        let headline = || Headline {
            mention: mention.clone(),
            message_id: fields.message_id.clone(),
            written: fields.written,
            process: fields.process,
        };
        // A headline says more than a footer, and one with a time more than "Inner Error!".
        let rank = |headline: &Headline| {
            let Headline { message_id, mention, written, .. } = headline;
            (message_id.is_some(), mention.call.is_some(), written.is_some())
        };
        if self.hint.as_ref().is_none_or(|hint| rank(hint) < rank(&headline())) {
            self.hint = Some(headline());
        }
        if fields.message_id.is_some() {
            self.headline = Some(headline());
        }
    }

    fn add_mention(&mut self, mention: Mention, fields: &Fields) {
        let line = mention.quote.line;
        let is_noise = mention.call.as_ref().is_some_and(Call::fetches_messages);
        let is_raised = fields.source == Source::Program;
        if fields.source != Source::RecentErrors {
            self.reports += 1;
            self.printed = None;
        }
        let headline = self.headline.take_if(|headline| {
            !is_noise && fields.process.zip(headline.process).is_none_or(|(own, its)| own == its)
        });
        let headline = headline
            .filter(|headline| !is_raised && line - headline.mention.quote.line < NEARBY_LINES);
        let inherited = headline.as_ref().and_then(|headline| headline.message_id.clone());
        let message_id = fields.message_id.clone().or(inherited);
        let written = fields.written.or(headline.as_ref().and_then(|headline| headline.written));
        let footer = self.printed.filter(|(_, footer)| line - footer < NEARBY_LINES);
        let printed = footer.map(|(time, _)| time).or(fields.printed);
        let order = (self.reports, is_raised, self.records.len() + line);
        let index = self.records.iter().rposition(|record| record.is_same_failure(&mention));
        if index.is_none() && self.records.len() == MOST_FAILURES {
            self.is_full = true;
            return;
        }
        let index = index.unwrap_or_else(|| {
            self.records.push(Record {
                mention: mention.clone(),
                message_id: None,
                order,
                processes: BTreeSet::new(),
                written: None,
                printed: None,
                is_raised: false,
                is_recent_error: false,
            });
            self.records.len() - 1
        });
        let record = &mut self.records[index];
        record.mention.is_inferred &= mention.is_inferred;
        let is_better = |call: &Call| match &record.mention.call {
            None => true,
            Some(Call::Other(_)) => matches!(call, Call::Known(_)) && !record.is_raised,
            Some(Call::Known(_)) => is_raised && !record.is_raised,
        };
        if let Some(call) = mention.call.filter(is_better) {
            record.mention.call = Some(call);
        }
        record.message_id = record.message_id.take().or(message_id);
        record.order = record.order.min(order);
        record.processes.extend(fields.process.filter(|_| record.processes.len() < MOST_PROCESSES));
        if let Some(time) = written {
            let (first, last) = record.written.unwrap_or((time, time));
            record.written = Some((first.min(time), last.max(time)));
        }
        record.printed = record.printed.or(printed);
        record.is_raised |= is_raised;
        record.is_recent_error |= fields.source == Source::RecentErrors;
        if !is_noise {
            self.latest = Some(index);
        }
    }

    /// If the log has no code, takes a number that looks like one, or else any sign of failure.
    fn add_fallback(&mut self) {
        let hint = self.hint.take();
        let message_id = hint.as_ref().and_then(|hint| hint.message_id.clone());
        if let Some(mut mention) = self.guess.take().or(hint.map(|hint| hint.mention)) {
            mention.call = mention.call.or(self.operator.clone().map(Call::Other));
            (self.headline, self.printed) = (None, None);
            self.add_mention(mention, &Fields { message_id, ..Fields::default() });
        }
    }

    pub fn finish(mut self, lines: usize) -> Analysis {
        if self.latest.is_none() {
            self.add_fallback();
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
                let may_be_old = !record.is_raised && record.is_recent_error && times.is_none();
                let is_unsure = index + 1 < real && may_be_old;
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
    let Mention { code, is_inferred, call, quote } = &record.mention;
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
            let note = "the log does not print the code, which follows from the message's wording";
            failure.notes.push(note.to_owned());
        }
        let mut paragraphs = code_paragraphs(code).into_iter().flatten().map(str::to_owned);
        (failure.meaning, failure.advice) = (paragraphs.next(), paragraphs.next());
        fits::add_rules(&mut failure, code, call.as_ref());
    }
    failure
}
