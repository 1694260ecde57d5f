use aclguard_hal::{AclCode, FailureMode, StreamFlags, Timeout};

use super::{AMPLE, BRIEF, tests};
use crate::outcome::{Outcome, distinct, ensure, equal, if_chip_has, refused};
use crate::rig::{Rig, poll};

tests! { streams:
    OnDevice handles_are_distinct,
    OnDevice a_wait_covers_earlier_work,
    OnDevice a_timed_wait_covers_earlier_work,
    OnDevice a_query_proves_earlier_work,
    OnDevice destroying_waits,
    OnDevice a_configured_stream_runs_work,
    OnDevice the_default_stream_has_a_handle,
    OnDevice a_held_stream_is_not_complete,
    OnDevice a_wait_for_a_held_stream_expires,
    OnDevice a_timeout_of_zero_is_refused,
    OnDevice a_launch_from_another_context_queues_nothing,
    OnDevice an_aborted_stream_stays_usable,
    OnDevice stop_mode_cannot_be_undone,
}

fn handles_are_distinct(rig: &Rig) -> Outcome {
    distinct(&[rig.stream()?, rig.stream()?, rig.stream()?])
}

fn a_wait_covers_earlier_work(rig: &Rig) -> Outcome {
    for stream in [rig.stream()?, None] {
        let work = rig.queue_work(stream)?;
        rig.synchronize(stream)?;
        work.expect_arrived()?;
    }
    Ok(())
}

fn a_timed_wait_covers_earlier_work(rig: &Rig) -> Outcome {
    let stream = rig.stream()?;
    let work = rig.queue_work(stream)?;
    // SAFETY: the rig keeps the stream.
    unsafe { rig.hal.synchronize_stream(stream, AMPLE) }?;
    work.expect_arrived()
}

fn a_query_proves_earlier_work(rig: &Rig) -> Outcome {
    let stream = rig.stream()?;
    let work = rig.queue_work(stream)?;
    // SAFETY: the rig keeps the stream.
    poll(|| unsafe { rig.hal.query_stream(stream) })?;
    work.expect_arrived()
}

fn destroying_waits(rig: &Rig) -> Outcome {
    let stream = rig.hal.create_stream(0, StreamFlags::default())?;
    let work = rig.queue_work(Some(stream))?;
    // SAFETY: the stream is live, and unused afterwards.
    unsafe { rig.hal.destroy_stream(stream) }?;
    work.expect_arrived()
}

fn a_configured_stream_runs_work(rig: &Rig) -> Outcome {
    let stream = rig.hal.create_stream(1, StreamFlags::FAST_LAUNCH | StreamFlags::FAST_SYNC)?;
    let work = rig.queue_work(Some(stream))?;
    rig.synchronize(Some(stream))?;
    work.expect_arrived()?;
    // SAFETY: the stream is idle, and unused afterwards.
    Ok(unsafe { rig.hal.destroy_stream_force(stream) }?)
}

fn the_default_stream_has_a_handle(rig: &Rig) -> Outcome {
    let default = Some(rig.hal.default_stream()?);
    distinct(&[default, rig.stream()?])?;
    let work = rig.queue_work(None)?;
    rig.synchronize(default)?;
    work.expect_arrived()
}

fn a_held_stream_is_not_complete(rig: &Rig) -> Outcome {
    let stream = rig.stream()?;
    let release = rig.hold(stream)?;
    // SAFETY: the rig keeps the stream.
    let was_complete = unsafe { rig.hal.query_stream(stream) };
    release()?;
    ensure(!was_complete?, "a stream with a blocked task was called complete")
}

fn a_wait_for_a_held_stream_expires(rig: &Rig) -> Outcome {
    let stream = rig.stream()?;
    let release = rig.hold(stream)?;
    // SAFETY: the rig keeps the stream.
    let waited = unsafe { rig.hal.synchronize_stream(stream, BRIEF) };
    release()?;
    refused(waited, AclCode::RT_STREAM_SYNC_TIMEOUT)
}

fn a_timeout_of_zero_is_refused(rig: &Rig) -> Outcome {
    // SAFETY: the rig keeps the stream.
    let waited = unsafe { rig.hal.synchronize_stream(rig.stream()?, Timeout::Millis(0)) };
    refused(waited, AclCode::RT_PARAM_INVALID)
}

fn a_launch_from_another_context_queues_nothing(rig: &Rig) -> Outcome {
    let (stream, memory) = (rig.stream()?, rig.device(64)?);
    let (default, other) = (rig.hal.current_context()?, rig.hal.create_context(0)?);
    // SAFETY: the rig keeps the stream and the memory, and `other` is unused after its destruction.
    unsafe {
        refused(rig.hal.memset_async(memory, 7, 64, stream), AclCode::RT_STREAM_CONTEXT)?;
        rig.hal.destroy_context(other)?;
        rig.hal.set_current_context(default)?;
    }
    rig.synchronize(stream)?;
    equal(rig.read(memory, 64)?, vec![0; 64])
}

fn an_aborted_stream_stays_usable(rig: &Rig) -> Outcome {
    let stream = rig.stream()?;
    // SAFETY: the rig keeps the stream.
    if_chip_has("aclrtStreamAbort", unsafe { rig.hal.abort_stream(stream) })?;
    let work = rig.queue_work(stream)?;
    rig.synchronize(stream)?;
    work.expect_arrived()
}

fn stop_mode_cannot_be_undone(rig: &Rig) -> Outcome {
    let stream = rig.stream()?;
    // SAFETY: the rig keeps the stream.
    let set = |mode| unsafe { rig.hal.set_failure_mode(stream, mode) };
    if_chip_has("aclrtSetStreamFailureMode", set(FailureMode::Stop))?;
    set(FailureMode::Stop)?;
    refused(set(FailureMode::Continue), AclCode::RT_FEATURE_NOT_SUPPORT)
}
