//! Makes one record of those that tell of one failure.
//!
//! An error climbs from the driver through the runtime and a library to the program. Each of them
//! may tell of it, with a call and a code of its own.

use super::calls::{Call, Library, Naming};
use super::fits;
use super::record::Record;
use crate::explain::code::Code;

/// The records must be in the order in which their events took place.
pub fn join(records: Vec<Record>) -> Vec<Record> {
    let (details, mut records): (Vec<_>, Vec<_>) =
        records.into_iter().partition(|record| !record.details.is_empty());
    // "Failed to load model" is of an `.om` file only if its id is missed afterwards.
    if !records.iter().chain(&details).any(Record::is_bad_model_id) {
        records.retain(|record| record.naming != Naming::Vague || record.code.is_some());
    }
    let mut joined = join_repeats(join_layers(records));
    let (telling, plain): (Vec<_>, Vec<_>) = details.into_iter().partition(is_telling);
    for detail in telling {
        match host_of(&detail, &joined) {
            Some(index) => joined[index].absorb(detail),
            None => joined.push(detail),
        }
    }
    for headline in plain {
        let host = host_of(&headline, &joined).filter(|&index| joined[index].details.is_empty());
        if let Some(index) = host {
            joined[index].absorb(headline);
        }
    }
    joined
}

/// Whether we know what a detail means, so that it is a failure by itself.
pub fn is_telling(record: &Record) -> bool {
    record.code.is_some() || record.details.iter().all(|detail| detail.library.is_some())
}

/// Lets each record take in those just before it that tell of its failure from further inside.
fn join_layers(records: Vec<Record>) -> Vec<Record> {
    let mut joined = Vec::<Record>::new();
    for mut outer in records {
        loop {
            let is_before = |it: &Record| !it.is_noise() && it.seen.may_share_thread(&outer.seen);
            let Some(index) = joined.iter().rposition(is_before) else { break };
            if outer.is_noise() || !is_inside(&joined[index], &outer) {
                break;
            }
            outer.absorb(joined.remove(index));
        }
        joined.push(outer);
    }
    joined
}

fn is_inside(inner: &Record, outer: &Record) -> bool {
    if !inner.seen.is_near(&outer.seen) {
        return false;
    }
    let is_same_call = matches!((&inner.call, &outer.call), (Some(a), Some(b)) if a.may_be(b));
    let is_of_runtime = inner.call.as_ref().is_none_or(|call| call.library() == Library::Runtime);
    let is_by_library = outer.library().is_some_and(|library| library != Library::Runtime);
    // A library may have made the inner call, and the program did not claim it.
    let may_be_below =
        !inner.seen.is_raised && is_of_runtime && (is_by_library || inner.call.is_none());
    let is_below = may_be_below && (inner.naming == Naming::Inner || inner.seen.is_of_library);
    // The program printed a code, and left it to CANN to name the call.
    let is_completed = |code: Code, call: &Call| {
        code.may_come_from(call) && code.library().is_none_or(|its| its == call.library())
    };
    let is_unnamed_result = outer.call.is_none()
        && inner.call.as_ref().zip(outer.result()).is_some_and(|(call, code)| {
            is_completed(code, call) && (inner.code.is_none() || !inner.seen.is_raised)
        });
    let (Some(code), Some(result)) = (inner.code, outer.result()) else {
        let is_its_code = inner.code.is_none_or(|code| {
            outer.call.as_ref().is_some_and(|call| is_completed(code, call))
                && !inner.is_bad_model_id()
        });
        return is_same_call || is_unnamed_result || (is_below && is_its_code);
    };
    if inner.code == outer.code || inner.result() == outer.result() {
        return is_same_call
            || is_unnamed_result
            || is_below
            || (may_be_below && inner.naming == Naming::Described);
    }
    if result.may_stand_for(code) && !outer.is_fault() {
        let is_waited_for = inner.is_fault() && is_of_runtime && !outer.is_load();
        return is_below
            || is_unnamed_result
            || is_waited_for
            || (is_same_call && !inner.seen.is_raised);
    }
    // A generic code adds nothing to the one after it.
    let is_followed_by_fault = outer.is_fault()
        && !inner.is_load()
        && outer.call.as_ref().is_none_or(|call| call.library() == Library::Runtime);
    code.is_generic() && (is_followed_by_fault || (is_below && inner.call.is_none()))
}

/// Makes one of the records with the same code and call, however far apart.
fn join_repeats(records: Vec<Record>) -> Vec<Record> {
    let mut joined = Vec::<Record>::new();
    for record in records {
        match joined.iter_mut().rfind(|earlier| is_repeat(earlier, &record)) {
            Some(earlier) => earlier.absorb(record),
            None => joined.push(record),
        }
    }
    joined
}

fn is_repeat(earlier: &Record, later: &Record) -> bool {
    let is_same_code = earlier.code == later.code || earlier.result() == later.code;
    match (&earlier.call, &later.call) {
        (Some(one), Some(other)) => {
            let is_retold = later.code.is_none() && earlier.seen.is_near(&later.seen);
            one.may_be(other) && (is_same_code || is_retold)
        }
        (Some(call), None) | (None, Some(call)) => is_same_code && !call.fetches_messages(),
        (None, None) => is_same_code,
    }
}

/// The failure that a detail explains: the next one that it fits, or else the last one before it.
fn host_of(detail: &Record, records: &[Record]) -> Option<usize> {
    let line = detail.quote.line;
    let distance = |&index: &usize| {
        let host = &records[index];
        let is_later = host.seen.order > detail.seen.order || host.seen.lines.1 >= line;
        (!host.details.is_empty() && host.call.is_none(), !is_later, host.quote.line.abs_diff(line))
    };
    (0..records.len()).filter(|&index| explains(detail, &records[index])).min_by_key(distance)
}

fn explains(detail: &Record, host: &Record) -> bool {
    if host.is_noise() {
        return false;
    }
    let is_near = detail.seen.is_near(&host.seen);
    let is_vague = host.result().is_none_or(Code::is_generic);
    // A task's failure may be noticed much later, and by any call.
    let is_noticed = host.code.is_some_and(Code::is_of_earlier_task);
    let is_noticed_here = is_noticed && detail.seen.may_share_process(&host.seen);
    if detail.code.is_some() {
        return is_noticed_here || (is_near && is_vague && !host.is_load());
    }
    let Some(library) = detail.library() else { return is_near };
    let is_its_library = host.library() == Some(library);
    let is_open = host.library().is_none_or(|its| its == Library::Runtime);
    match library {
        // The device writes these, as another process and by another clock.
        Library::Media => {
            let is_media_fault = host.code == Some(Code::acl(507018));
            let is_refusal = is_vague || host.code == Some(Code::acl(100000));
            is_its_library
                || (is_open && is_media_fault)
                || (host.library().is_none() && is_near && is_refusal)
        }
        Library::Collective => {
            is_noticed_here || (is_near && (is_its_library || (is_open && is_vague)))
        }
        Library::Operator => {
            is_near && !is_noticed && (is_its_library || (host.library().is_none() && is_vague))
        }
        Library::Runtime | Library::Model | Library::Profiler => {
            is_near && detail.rules().any(|rule| fits::may_explain(rule, host))
        }
    }
}
