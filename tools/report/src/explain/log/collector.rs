//! Keeps a record of each different mention, and of what the log says beside them.

use super::calls::{Call, Naming};
use super::clock::Time;
use super::record::{NEARBY_LINES, Record, Sightings};
use super::scan::{Fields, Mention, Source};
use super::unspaced::Quote;
use super::{Analysis, Failure, Role, joins, verdict};

/// This bounds the work on each mention, and so keeps the time linear in the log's length.
const MOST_RECORDS: usize = 300;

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
    /// The last record with a code that is neither noise nor a detail.
    latest: Option<usize>,
    expects_call: bool,
    /// What stands in for a failure if there is no other.
    hint: Option<Headline>,
    guess: Option<Mention>,
    /// The first error of CANN's own log that has no code.
    first_error: Option<Quote>,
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
            if let Some(call) = fields.first_call.take() {
                self.name_latest_call(call);
            }
        }
        if let Some(hint) = fields.hint.take() {
            self.add_hint(hint, &fields);
        }
        if fields.is_description && self.records.iter().any(|record| record.seen.is_raised) {
            fields.mentions.retain(|mention| !mention.is_inferred);
        }
        for mention in std::mem::take(&mut fields.mentions) {
            self.add_mention(mention, &fields);
        }
    }

    fn name_latest_call(&mut self, call: Call) {
        if let Some(record) = self.latest.map(|index| &mut self.records[index]) {
            (record.call, record.naming) = (Some(call), Naming::Named);
        } else if let Some(hint) = &self.hint {
            let mention =
                Mention { call: Some(call), naming: Naming::Named, ..hint.mention.clone() };
            let message_id = hint.message_id.clone();
            self.add_mention(mention, &Fields { message_id, ..Fields::default() });
        }
    }

    fn add_hint(&mut self, mention: Mention, fields: &Fields) {
        if let Some(time) = fields.printed.filter(|_| fields.is_footer) {
            self.printed = Some((time, mention.quote.line));
            for seen in self.records.iter_mut().map(|record| &mut record.seen) {
                if seen.is_raised && seen.order.0 == self.reports {
                    seen.printed.get_or_insert(time);
                }
            }
        }
        if fields.source == Source::Plog && self.first_error.is_none() {
            self.first_error = Some(mention.quote.clone());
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
        let is_aside =
            mention.detail.is_some() || mention.call.as_ref().is_some_and(Call::fetches_messages);
        let is_raised = fields.source == Source::Program && mention.detail.is_none();
        if fields.source != Source::RecentErrors && mention.detail.is_none() {
            self.reports += 1;
            self.printed = None;
        }
        let headline = self.headline.take_if(|headline| {
            !is_aside && fields.process.zip(headline.process).is_none_or(|(own, its)| own == its)
        });
        let is_near = |other: usize| line.abs_diff(other) < NEARBY_LINES;
        let headline = headline.filter(|it| !is_raised && is_near(it.mention.quote.line));
        let inherited = headline.as_ref().and_then(|headline| headline.message_id.clone());
        let message_id = fields.message_id.clone().or(inherited);
        let written = fields.written.or(headline.and_then(|headline| headline.written));
        let footer = self.printed.filter(|(_, footer)| is_near(*footer));
        // Only the text of `aclGetRecentErrMsg` is older than the program's line before it.
        let is_newest = is_raised || fields.source != Source::RecentErrors;
        let seen = Sightings {
            order: (self.reports, is_newest, self.records.len() + line),
            lines: (line, line),
            processes: fields.process.into_iter().collect(),
            thread: fields.thread,
            written: written.map(|time| (time, time)),
            printed: footer.map(|(time, _)| time).or(fields.printed),
            is_raised,
            is_recent_error: fields.source == Source::RecentErrors,
            is_of_library: fields.is_of_library,
            is_about_media: fields.is_about_media,
        };
        let has_code = mention.code.is_some();
        let index = self.records.iter().rposition(|record| record.repeats(&mention, is_raised));
        if let Some(record) = index.map(|index| &mut self.records[index]) {
            record.is_inferred &= mention.is_inferred;
            record.message_id = record.message_id.take().or(message_id);
            record.seen.add(seen);
        } else if self.records.len() < MOST_RECORDS {
            self.records.push(Record::new(mention, message_id, seen));
        } else {
            self.is_full = true;
            return;
        }
        if has_code && !is_aside {
            self.latest = index.or(Some(self.records.len() - 1));
        }
    }

    fn add_last(&mut self, mention: Mention, message_id: Option<String>) {
        (self.headline, self.printed) = (None, None);
        self.add_mention(mention, &Fields { message_id, ..Fields::default() });
    }

    /// The records, joined.
    fn joined(&self) -> Vec<Record> {
        let mut records = self.records.clone();
        records.sort_by_key(|record| record.seen.order);
        joins::join(records)
    }

    pub fn finish(mut self, lines: usize) -> Analysis {
        let hint = self.hint.take();
        let message_id = hint.as_ref().and_then(|hint| hint.message_id.clone());
        // If the log has no code, take a number that looks like one, or else any sign of failure.
        if let Some(guess) = self.guess.take().filter(|_| self.latest.is_none()) {
            self.add_last(guess, message_id.clone());
        }
        let mut records = self.joined();
        if let Some(hint) = hint.filter(|_| records.iter().all(Record::is_noise)) {
            self.add_last(hint.mention, message_id);
            records = self.joined();
        }
        if let Some(operator) = self.operator.as_ref().filter(|_| self.latest.is_none()) {
            let unnamed = records.iter_mut().find(|it| it.call.is_none() && !it.is_fault());
            if let Some(record) = unnamed {
                record.call = Some(Call::of_operator(operator));
            }
        }
        let is_explained = records.iter().any(|record| !record.details.is_empty());
        let failures = verdict::failures(records);
        let notes = self.notes(&failures, is_explained);
        Analysis { lines, failures, notes }
    }

    fn notes(&self, failures: &[Failure], is_explained: bool) -> Vec<String> {
        let mut notes = Vec::new();
        let Some(first) = failures.first() else { return notes };
        if let Some(operator) = &self.operator {
            notes.push(format!("torch_npu was launching `{operator}` in the background, so the Python traceback may show a later line; run once with ASCEND_LAUNCH_BLOCKING=1 to see the right one"));
        }
        if let Some(kernel) = &self.faulty_kernel {
            notes.push(format!("the log names the kernel that faulted: `{kernel}`"));
        }
        let earlier = self.first_error.as_ref().filter(|error| error.line < first.line);
        if let Some(Quote { line, text }) = earlier.filter(|_| !is_explained) {
            notes.push(format!("CANN's first error is at line {line}: {text}"));
        }
        let has_code = |failure: &Failure| failure.role != Role::Noise && failure.code.is_some();
        if !failures.iter().any(has_code) {
            if let Some(code) = &self.internal_code {
                notes.push(format!(
                    "{code} is internal to the runtime, and is not what the call returned"
                ));
            }
            let help = match self.first_error {
                Some(_) => "",
                None => "; look for the first [ERROR] line of the process in ~/ascend/log",
            };
            notes.push(format!("the log gives no return code for the failure{help}"));
        }
        if self.is_full {
            notes.push(format!("only the first {MOST_RECORDS} different errors were read"));
        }
        notes
    }
}
