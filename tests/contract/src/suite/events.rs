use aclguard_hal::{AclCode, EventFlags, EventKind, RawEvent, RawStream, Timeout};

use super::{AMPLE, BRIEF, tests};
use crate::outcome::{Outcome, distinct, ensure, refused};
use crate::rig::{LATCH, Rig, poll};

const EX: EventKind = EventKind::Ex(EventFlags::SYNC);
const MARKER: EventKind = EventKind::WithFlag(EventFlags::TIME_LINE);

tests! { events:
    OnDevice handles_are_distinct,
    OnDevice a_plain_event_orders_two_streams,
    OnDevice an_ex_event_orders_two_streams,
    OnDevice a_latch_can_be_awaited_first_and_reset,
    OnDevice a_notify_can_be_awaited_first_and_resets_itself,
    OnDevice a_wait_keeps_its_record,
    OnDevice a_queued_wait_outlives_its_event,
    OnDevice a_host_wait_covers_the_latest_record,
    OnDevice a_timed_host_wait_covers_the_latest_record,
    OnDevice a_query_proves_the_latest_record,
    OnDevice a_wait_for_a_held_record_expires,
    OnDevice an_unrecorded_plain_event_cannot_be_awaited,
    OnDevice an_unrecorded_ex_event_holds_nothing_back,
    OnDevice a_marker_cannot_be_awaited_or_reset,
    OnDevice flags_of_zero_are_refused,
    OnDevice time_is_measured_between_records,
}

fn handles_are_distinct(rig: &Rig) -> Outcome {
    distinct(&[rig.event(EventKind::Plain)?, rig.event(EventKind::Plain)?, rig.event(LATCH)?])
}

fn orders_two_streams(rig: &Rig, kind: EventKind) -> Outcome {
    let (producer, consumer, event) = (rig.stream()?, rig.stream()?, rig.event(kind)?);
    for work in [rig.work()?, rig.work()?] {
        rig.fill(work, producer)?;
        rig.record(event, producer)?;
        rig.wait(consumer, event)?;
        rig.download(work, consumer)?;
        rig.synchronize(consumer)?;
        work.expect_arrived()?;
    }
    Ok(())
}

fn a_plain_event_orders_two_streams(rig: &Rig) -> Outcome {
    orders_two_streams(rig, EventKind::Plain)
}

fn an_ex_event_orders_two_streams(rig: &Rig) -> Outcome {
    orders_two_streams(rig, EX)
}

/// Asks repeatedly, so that a stream that is not blocked has time to finish.
fn stays_blocked(rig: &Rig, stream: Option<RawStream>) -> Outcome {
    for _ in 0..100 {
        // SAFETY: the rig keeps the stream.
        ensure(!unsafe { rig.hal.query_stream(stream) }?, "a wait passed before its record")?;
    }
    Ok(())
}

fn a_latch_can_be_awaited_first_and_reset(rig: &Rig) -> Outcome {
    let (producer, consumer, latch) = (rig.stream()?, rig.stream()?, rig.event(LATCH)?);
    for work in [rig.work()?, rig.work()?] {
        rig.wait(consumer, latch)?;
        // SAFETY: the rig keeps both handles.
        unsafe { rig.hal.reset_event(latch, consumer) }?;
        rig.download(work, consumer)?;
        stays_blocked(rig, consumer)?;
        rig.fill(work, producer)?;
        rig.record(latch, producer)?;
        rig.synchronize(consumer)?;
        work.expect_arrived()?;
    }
    Ok(())
}

fn a_notify_can_be_awaited_first_and_resets_itself(rig: &Rig) -> Outcome {
    let (producer, consumer, notify) = (rig.stream()?, rig.stream()?, rig.notify()?);
    distinct(&[notify, rig.notify()?])?;
    for work in [rig.work()?, rig.work()?] {
        // SAFETY: the rig keeps the handles.
        unsafe {
            rig.hal.wait_notify(notify, consumer)?;
            rig.download(work, consumer)?;
            stays_blocked(rig, consumer)?;
            rig.fill(work, producer)?;
            rig.hal.record_notify(notify, producer)?;
        }
        rig.synchronize(consumer)?;
        work.expect_arrived()?;
    }
    Ok(())
}

fn a_wait_keeps_its_record(rig: &Rig) -> Outcome {
    let (producer, consumer, idle) = (rig.stream()?, rig.stream()?, rig.stream()?);
    let (event, work) = (rig.event(EX)?, rig.work()?);
    rig.fill(work, producer)?;
    rig.record(event, producer)?;
    rig.wait(consumer, event)?;
    rig.record(event, idle)?;
    rig.download(work, consumer)?;
    rig.synchronize(consumer)?;
    work.expect_arrived()
}

fn a_queued_wait_outlives_its_event(rig: &Rig) -> Outcome {
    let (producer, consumer, work) = (rig.stream()?, rig.stream()?, rig.work()?);
    let event = rig.hal.create_event(EventKind::Plain)?;
    rig.fill(work, producer)?;
    rig.record(event, producer)?;
    rig.wait(consumer, event)?;
    // SAFETY: the event is live, and unused afterwards.
    unsafe { rig.hal.destroy_event(event) }?;
    rig.download(work, consumer)?;
    rig.synchronize(consumer)?;
    work.expect_arrived()
}

/// `wait` must cover the work before each of two records of one event.
fn covers_the_latest_record(rig: &Rig, wait: impl Fn(RawEvent) -> Outcome) -> Outcome {
    let (stream, event) = (rig.stream()?, rig.event(EventKind::Plain)?);
    for _ in 0..2 {
        let work = rig.queue_work(stream)?;
        rig.record(event, stream)?;
        wait(event)?;
        work.expect_arrived()?;
    }
    Ok(())
}

fn a_host_wait_covers_the_latest_record(rig: &Rig) -> Outcome {
    covers_the_latest_record(rig, |event| {
        // SAFETY: the rig keeps the event.
        Ok(unsafe { rig.hal.synchronize_event(event, Timeout::Never) }?)
    })
}

fn a_timed_host_wait_covers_the_latest_record(rig: &Rig) -> Outcome {
    // SAFETY: the rig keeps the event.
    covers_the_latest_record(rig, |event| Ok(unsafe { rig.hal.synchronize_event(event, AMPLE) }?))
}

fn a_query_proves_the_latest_record(rig: &Rig) -> Outcome {
    // SAFETY: the rig keeps the event.
    covers_the_latest_record(rig, |event| poll(|| unsafe { rig.hal.query_event(event) }))
}

fn a_wait_for_a_held_record_expires(rig: &Rig) -> Outcome {
    let (stream, event) = (rig.stream()?, rig.event(EventKind::Plain)?);
    let release = rig.hold(stream)?;
    rig.record(event, stream)?;
    // SAFETY: the rig keeps the event.
    let (was_reached, waited) =
        unsafe { (rig.hal.query_event(event), rig.hal.synchronize_event(event, BRIEF)) };
    release()?;
    ensure(!was_reached?, "a record behind a blocked task was called reached")?;
    refused(waited, AclCode::RT_EVENT_SYNC_TIMEOUT)
}

fn an_unrecorded_plain_event_cannot_be_awaited(rig: &Rig) -> Outcome {
    let (stream, event) = (rig.stream()?, rig.event(EventKind::Plain)?);
    // SAFETY: the rig keeps both handles.
    refused(unsafe { rig.hal.stream_wait_event(stream, event) }, AclCode::RT_PARAM_INVALID)
}

fn an_unrecorded_ex_event_holds_nothing_back(rig: &Rig) -> Outcome {
    let stream = rig.stream()?;
    rig.wait(stream, rig.event(EX)?)?;
    let work = rig.queue_work(stream)?;
    rig.synchronize(stream)?;
    work.expect_arrived()
}

fn a_marker_cannot_be_awaited_or_reset(rig: &Rig) -> Outcome {
    let (stream, marker) = (rig.stream()?, rig.event(MARKER)?);
    rig.record(marker, stream)?;
    // SAFETY: the rig keeps both handles.
    unsafe {
        refused(rig.hal.stream_wait_event(stream, marker), AclCode::RT_FEATURE_NOT_SUPPORT)?;
        refused(rig.hal.reset_event(marker, stream), AclCode::RT_FEATURE_NOT_SUPPORT)
    }
}

fn flags_of_zero_are_refused(rig: &Rig) -> Outcome {
    refused(rig.hal.create_event(EventKind::WithFlag(EventFlags(0))), AclCode::RT_PARAM_INVALID)
}

fn time_is_measured_between_records(rig: &Rig) -> Outcome {
    let (stream, start, end) = (rig.stream()?, rig.event(MARKER)?, rig.event(MARKER)?);
    // SAFETY: the rig keeps the events.
    let elapsed = || unsafe { rig.hal.elapsed_time(start, end) };
    refused(elapsed(), AclCode::RT_INTERNAL_ERROR)?;
    rig.record(start, stream)?;
    rig.queue_work(stream)?;
    rig.record(end, stream)?;
    rig.synchronize(stream)?;
    let millis = elapsed()?;
    ensure(millis.is_finite() && millis > 0.0, "the later record has no later time")
}
