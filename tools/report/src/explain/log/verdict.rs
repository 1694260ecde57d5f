//! Works out which failure came first, and puts each into words.

use aclguard_hal::AclCode;

use super::calls::Library;
use super::clock::duration;
use super::record::{NEARBY_SECONDS, Record};
use super::{Failure, Role, fits};
use crate::explain::code::{Code, message_paragraphs};

const MOST_DETAILS: usize = 3;
/// Two quotes that share so many last bytes are one.
const QUOTE_END: usize = 30;
const NOISE: &str = "`aclGetRecentErrMsg` makes this call itself while it fetches the error text, and it fails on a thread with no context; the program's failure is another one";
const UNDATED: &str = "it is the first message, but messages pile up until a program reads them, and the log has no times to show that it is recent";
const INFERRED: &str = "the log does not print the code, which follows from the message's wording";

/// The failures, by role.
pub fn failures(mut records: Vec<Record>) -> Vec<Failure> {
    records.sort_by_key(|record| (record.is_noise(), record.seen.order));
    let real = records.iter().take_while(|record| !record.is_noise()).count();
    let is_dated = sort_by_time(&mut records[..real]);
    if !is_dated {
        put_load_before_its_id(&mut records[..real]);
    }
    let mut failures = Vec::new();
    let mut cause: Option<&Record> = None;
    for (index, record) in records.iter().enumerate() {
        let later = &records[index + 1..];
        let is_missed = later.iter().any(|later| misses_model(later, record));
        let stale = later.iter().find_map(|later| staleness(record, later)).filter(|_| !is_missed);
        let (role, why) = if record.is_noise() {
            (Role::Noise, Some(NOISE.to_owned()))
        } else if stale.is_some() {
            (Role::Stale, stale)
        } else if let Some(cause) = cause {
            let line = cause.quote.line;
            let why = || format!("the load at line {line} failed, so it gave no model id");
            (Role::Later, misses_model(record, cause).then(why))
        } else {
            cause = Some(record);
            let may_be_old = !record.seen.is_raised && record.seen.is_recent_error && !is_dated;
            let is_unsure = index + 1 < real && may_be_old && !is_missed;
            (Role::Cause, is_unsure.then(|| UNDATED.to_owned()))
        };
        failures.push(failure(record, role, why));
    }
    failures.sort_by_key(|failure| failure.role);
    failures
}

/// Files joined by grep are not in the order of time. Returns whether every record has a time.
fn sort_by_time(records: &mut [Record]) -> bool {
    let time = |record: &Record| record.seen.span().map(|(first, _)| first);
    let is_dated = records.iter().all(|record| time(record).is_some());
    if let Some(origin) = records.first().and_then(time).filter(|_| is_dated) {
        records.sort_by_key(|record| time(record).map(|time| time.micros_since(origin)));
    }
    is_dated
}

/// The text of `aclGetRecentErrMsg` is taken to be older than the program's line above it, which
/// is wrong if it tells of the id that this line's load did not give.
fn put_load_before_its_id(records: &mut [Record]) {
    let Some(load) = records.iter().position(Record::is_load) else { return };
    let is_after = |record: &Record| {
        misses_model(record, &records[load]) && record.seen.lines.0 > records[load].seen.lines.0
    };
    if let Some(first) = records[..load].iter().position(is_after) {
        records[first..=load].rotate_right(1);
    }
}

fn misses_model(record: &Record, load: &Record) -> bool {
    load.is_load() && record.is_bad_model_id() && record.seen.may_share_process(&load.seen)
}

/// Why `record` is a leftover from before `later`, if it is.
fn staleness(record: &Record, later: &Record) -> Option<String> {
    let (seen, later_seen) = (&record.seen, &later.seen);
    // A spoilt capture fails when it is ended, however long after.
    let spoilt = Code::Acl(AclCode::RT_STREAM_CAPTURE_INVALIDATED);
    // A link that could not be made shows only when the wait for it runs out.
    let is_of_link = [record, later].iter().all(|it| it.library() == Some(Library::Collective));
    let lasts = record.is_fault() || is_of_link || later.code.is_none_or(|code| code == spoilt);
    let is_unrelated = !seen.may_share_process(later_seen) || later.is_noise();
    if seen.is_raised || lasts || is_unrelated || record.code == later.code {
        return None;
    }
    let line = later.quote.line;
    let later_time = later_seen.written.map(|(_, last)| last).max(later_seen.printed);
    let pile = match seen.is_recent_error {
        true => "; messages pile up until a program reads them",
        false => "",
    };
    let Some(((_, last), later_time)) = seen.written.zip(later_time) else {
        let heads_report = seen.is_recent_error && seen.order.0 == later_seen.order.0;
        return (heads_report && later_seen.is_raised && later.is_fault()).then(|| {
            format!("the program did not report it, but the fault at line {line}{pile}; the log has no times to confirm this")
        });
    };
    let age = later_time.seconds_since(last);
    (age > NEARBY_SECONDS).then(|| {
        let age = duration(age);
        format!("it is {age} older than the failure at line {line}, so the program carried on after it{pile}")
    })
}

fn title(record: &Record, message_id: Option<&str>) -> String {
    let subject = match (&record.call, record.library()) {
        (Some(call), _) => &format!("`{}`", call.name()),
        (None, Some(Library::Model)) => "a model call",
        (None, Some(Library::Media)) => "a media call",
        (None, Some(Library::Operator)) => "an operator",
        (None, Some(Library::Collective)) => "an HCCL call",
        (None, _) => "a call",
    };
    match (record.code, record.reported_as, message_id) {
        (Some(code), Some(result), _) => {
            format!("{subject} failed with {code}, reported as {result}")
        }
        (Some(code), ..) if record.inner_line.is_some() => format!("{subject} failed with {code}"),
        (Some(code), ..) => format!("{subject} returned {code}"),
        (None, _, Some(id)) => format!("{subject} failed with message {id}"),
        (None, _, None) => format!("{subject} failed"),
    }
}

fn failure(record: &Record, role: Role, why: Option<String>) -> Failure {
    let mut ids = record.details.iter().filter_map(|detail| detail.message_id.as_deref());
    let message = ids.find_map(|id| Some((id, message_paragraphs(id)?)));
    let message_id = message.map(|(id, _)| id).or(record.message_id.as_deref());
    let mut failure = Failure {
        role,
        title: title(record, message_id),
        code: record.code.map(Code::number),
        call: record.call.as_ref().map(|call| call.name().to_owned()),
        message_id: message_id.map(str::to_owned),
        line: record.quote.line,
        quote: record.quote.text.clone(),
        meaning: None,
        advice: None,
        notes: why.into_iter().collect(),
        rules: Vec::new(),
    };
    if record.seen.processes.len() > 1 {
        failure.notes.push(format!("{} processes report it", record.seen.processes.len()));
    }
    if role == Role::Noise {
        return failure;
    }
    let mut paragraphs = record.code.into_iter().flat_map(Code::paragraphs).map(str::to_owned);
    (failure.meaning, failure.advice) = (paragraphs.next(), paragraphs.next());
    // One code covers many messages, so the message says more.
    if let Some((id, (meaning, advice))) = message {
        failure.meaning = Some(format!("Message {id}: {meaning}"));
        failure.advice = Some(advice.to_owned());
    }
    add_evidence(&mut failure, record);
    fits::add_rules(&mut failure, record);
    failure
}

/// Points to the other lines that the verdict rests on.
fn add_evidence(failure: &mut Failure, record: &Record) {
    if record.code.is_some() && record.is_inferred {
        failure.notes.push(INFERRED.to_owned());
    }
    let mut shown = vec![&record.quote];
    for quote in record.details.iter().map(|detail| &detail.quote) {
        // One line may hold a whole report, so its number does not tell that it was quoted.
        let text = quote.text.trim_end_matches('.');
        let end = &text[text.floor_char_boundary(text.len().saturating_sub(QUOTE_END))..];
        let is_shown = shown.iter().any(|it| it.line == quote.line && it.text.contains(end));
        if shown.len() <= MOST_DETAILS && !is_shown {
            shown.push(quote);
            failure.notes.push(format!("line {} says: {}", quote.line, quote.text));
        }
    }
    if let Some(line) = record.inner_line.filter(|line| shown.iter().all(|it| it.line != *line)) {
        failure.notes.push(format!("CANN met the code inside the call, at line {line}"));
    }
}
