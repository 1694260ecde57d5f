use std::fs;

use aclguard_hal::{
    AclCode, CaptureMode, CaptureStatus, EventFlags, EventKind, RawGraph, RawStream, RawTaskGroup,
    Timeout,
};

use super::{BRIEF, tests};
use crate::outcome::{Outcome, distinct, ensure, equal, failed, if_chip_has, refused};
use crate::rig::{Made, Object, Rig, SIZE};
use crate::supplies::{c_path, require_files, supplied};

tests! { graphs:
    OnDevice handles_are_distinct,
    OnDevice captured_work_runs_only_in_a_replay,
    OnDevice a_replay_follows_earlier_work_and_sees_its_bytes,
    OnDevice the_status_follows_the_capture,
    OnDevice a_replay_keeps_the_order_of_joined_streams,
    OnDevice an_unjoined_capture_fails_and_is_over,
    OnDevice unpaired_calls_are_refused,
    OnDevice a_captured_stream_cannot_be_awaited,
    OnDevice the_mode_decides_on_blocking_fills,
    OnDevice a_launch_records_an_external_event,
    OnDevice a_replay_waits_for_an_external_event,
    OnDevice a_graph_is_printed_to_a_file,
    OnDevice an_update_replaces_a_groups_kernel,
    OnDevice an_update_with_too_few_kernels_is_refused,
}

const EX: EventKind = EventKind::Ex(EventFlags::SYNC);
const SMALL: usize = 64;

fn stream(rig: &Rig) -> Made<RawStream> {
    rig.stream()?.ok_or_else(|| failed("the rig made no stream"))
}

fn begin(rig: &Rig, stream: RawStream) -> Outcome {
    // SAFETY: the rig keeps the stream, and all memory that the tests name.
    let begun = unsafe { rig.hal.graphs().begin_capture(stream, CaptureMode::Global) };
    if_chip_has("aclmdlRICaptureBegin", begun)
}

fn capture(rig: &Rig, stream: RawStream, tasks: impl FnOnce() -> Outcome) -> Made<RawGraph> {
    begin(rig, stream)?;
    tasks()?;
    // SAFETY: the rig keeps the stream.
    Ok(rig.keep(Object::Graph, unsafe { rig.hal.graphs().end_capture(stream) }?))
}

fn launch(rig: &Rig, graph: RawGraph, stream: RawStream) -> Outcome {
    // SAFETY: the rig keeps the graph, the stream and all that the tasks name.
    Ok(unsafe { rig.hal.graphs().launch_graph(graph, stream) }?)
}

fn replay(rig: &Rig, graph: RawGraph, stream: RawStream) -> Outcome {
    launch(rig, graph, stream)?;
    rig.synchronize(Some(stream))
}

fn status(rig: &Rig, stream: RawStream) -> Made<CaptureStatus> {
    // SAFETY: the rig keeps the stream.
    Ok(unsafe { rig.hal.graphs().capture_status(stream) }?)
}

fn handles_are_distinct(rig: &Rig) -> Outcome {
    let (stream, work) = (stream(rig)?, rig.work()?);
    let graph = || capture(rig, stream, || rig.download(work, Some(stream)));
    distinct(&[graph()?, graph()?, graph()?])
}

fn captured_work_runs_only_in_a_replay(rig: &Rig) -> Outcome {
    let (stream, work) = (stream(rig)?, rig.work()?);
    let graph = capture(rig, stream, || {
        rig.fill(work, Some(stream))?;
        rig.download(work, Some(stream))
    })?;
    rig.synchronize(Some(stream))?;
    ensure(!work.has_arrived(), "captured work ran before its launch")?;
    for _ in 0..2 {
        replay(rig, graph, stream)?;
        work.expect_arrived()?;
        // SAFETY: the memory is pinned, and the replay has ended.
        unsafe { work.pinned.write_bytes(0, SIZE) };
    }
    Ok(())
}

fn a_replay_follows_earlier_work_and_sees_its_bytes(rig: &Rig) -> Outcome {
    let (captured, other, work) = (stream(rig)?, stream(rig)?, rig.work()?);
    let graph = capture(rig, captured, || rig.download(work, Some(captured)))?;
    rig.fill(work, Some(other))?;
    replay(rig, graph, other)?;
    work.expect_arrived()
}

fn the_status_follows_the_capture(rig: &Rig) -> Outcome {
    let (captured, other, work) = (stream(rig)?, stream(rig)?, rig.work()?);
    let mut during = [CaptureStatus::None; 2];
    let graph = capture(rig, captured, || {
        during = [status(rig, captured)?, status(rig, other)?];
        rig.download(work, Some(captured))
    })?;
    equal(during, [CaptureStatus::Active(graph), CaptureStatus::None])?;
    equal(status(rig, captured)?, CaptureStatus::None)
}

fn a_replay_keeps_the_order_of_joined_streams(rig: &Rig) -> Outcome {
    let (origin, side, work) = (stream(rig)?, rig.stream()?, rig.work()?);
    let (fork, join) = (rig.event(EX)?, rig.event(EX)?);
    let graph = capture(rig, origin, || {
        rig.record(fork, Some(origin))?;
        rig.wait(side, fork)?;
        rig.fill(work, side)?;
        rig.record(join, side)?;
        rig.wait(Some(origin), join)?;
        rig.download(work, Some(origin))
    })?;
    rig.synchronize(side)?;
    equal(rig.read(work.device, SMALL)?, vec![0; SMALL])?;
    replay(rig, graph, origin)?;
    work.expect_arrived()
}

fn an_unjoined_capture_fails_and_is_over(rig: &Rig) -> Outcome {
    let (origin, side, fork, work) = (stream(rig)?, stream(rig)?, rig.event(EX)?, rig.work()?);
    begin(rig, origin)?;
    rig.record(fork, Some(origin))?;
    rig.wait(Some(side), fork)?;
    rig.download(work, Some(side))?;
    // SAFETY: the rig keeps the stream.
    refused(unsafe { rig.hal.graphs().end_capture(origin) }, AclCode::RT_STREAM_UNJOINED)?;
    equal([status(rig, origin)?, status(rig, side)?], [CaptureStatus::None; 2])
}

fn unpaired_calls_are_refused(rig: &Rig) -> Outcome {
    let (graphs, stream) = (rig.hal.graphs(), stream(rig)?);
    // SAFETY: the rig keeps the stream.
    unsafe {
        capture(rig, stream, || {
            refused(
                graphs.begin_capture(stream, CaptureMode::Global),
                AclCode::RT_STREAM_CAPTURED,
            )?;
            refused(graphs.end_group(stream), AclCode::STREAM_TASK_GROUP_STATUS)
        })?;
        refused(graphs.end_capture(stream), AclCode::RT_STREAM_NOT_CAPTURED)?;
        refused(graphs.begin_group(stream), AclCode::RT_STREAM_NOT_CAPTURED)?;
        refused(graphs.end_update(stream), AclCode::STREAM_TASK_GROUP_STATUS)
    }
}

fn a_captured_stream_cannot_be_awaited(rig: &Rig) -> Outcome {
    let stream = stream(rig)?;
    // SAFETY: the rig keeps the stream.
    let wait = || unsafe { rig.hal.synchronize_stream(Some(stream), Timeout::Never) };
    capture(rig, stream, || refused(wait(), AclCode::RT_STREAM_CAPTURED)).map(drop)
}

fn the_mode_decides_on_blocking_fills(rig: &Rig) -> Outcome {
    let (graphs, stream, memory) = (rig.hal.graphs(), stream(rig)?, rig.device(SMALL)?);
    // SAFETY: the rig keeps the memory, and no task uses it.
    let fill = || unsafe { rig.hal.memset(memory, 7, SMALL) };
    capture(rig, stream, || {
        refused(fill(), AclCode::RT_CAPTURE_MODE_NOT_SUPPORT)?;
        equal(graphs.exchange_capture_mode(CaptureMode::Relaxed)?, CaptureMode::Global)?;
        fill()?;
        equal(graphs.exchange_capture_mode(CaptureMode::Global)?, CaptureMode::Relaxed)
    })?;
    equal(rig.read(memory, SMALL)?, vec![7; SMALL])
}

fn a_launch_records_an_external_event(rig: &Rig) -> Outcome {
    let (inside, outside, event, work) = (stream(rig)?, rig.stream()?, rig.event(EX)?, rig.work()?);
    let graph = capture(rig, inside, || {
        rig.fill(work, Some(inside))?;
        // SAFETY: the rig keeps both handles.
        let recorded = unsafe { rig.hal.graphs().record_external(event, inside) };
        if_chip_has("external events", recorded)
    })?;
    launch(rig, graph, inside)?;
    rig.wait(outside, event)?;
    rig.download(work, outside)?;
    rig.synchronize(outside)?;
    work.expect_arrived()
}

fn a_replay_waits_for_an_external_event(rig: &Rig) -> Outcome {
    let (inside, outside, event, work) = (stream(rig)?, rig.stream()?, rig.event(EX)?, rig.work()?);
    let graph = capture(rig, inside, || {
        // SAFETY: the rig keeps both handles.
        if_chip_has("external events", unsafe { rig.hal.graphs().wait_external(inside, event) })?;
        rig.download(work, Some(inside))
    })?;
    let release = rig.hold(outside)?;
    rig.fill(work, outside)?;
    rig.record(event, outside)?;
    launch(rig, graph, inside)?;
    // SAFETY: the rig keeps the stream.
    let waited = unsafe { rig.hal.synchronize_stream(Some(inside), BRIEF) };
    release()?;
    refused(waited, AclCode::RT_STREAM_SYNC_TIMEOUT)?;
    rig.synchronize(Some(inside))?;
    work.expect_arrived()
}

fn a_graph_is_printed_to_a_file(rig: &Rig) -> Outcome {
    require_files()?;
    let path = supplied(&rig.supplies.folder, "folder")?.join("graph.json");
    let (stream, work) = (stream(rig)?, rig.work()?);
    let graph = capture(rig, stream, || rig.download(work, Some(stream)))?;
    // SAFETY: the rig keeps the graph.
    unsafe {
        rig.hal.graphs().print_graph(graph)?;
        rig.hal.graphs().print_graph_json(graph, &c_path(&path)?)?;
    }
    ensure(fs::metadata(path).is_ok_and(|file| file.len() > 0), "nothing was written")
}

/// A graph whose one group has a kernel that fills `memory` with 1.
fn grouped(rig: &Rig, stream: RawStream, memory: *mut u8) -> Made<(RawGraph, RawTaskGroup)> {
    let (graphs, kernel) = (rig.hal.graphs(), supplied(&rig.supplies.kernel, "kernel")?);
    let mut group = None;
    // SAFETY: the rig keeps the stream and the memory.
    let graph = capture(rig, stream, || unsafe {
        graphs.begin_group(stream)?;
        kernel(memory, 1, SMALL, stream)?;
        group = Some(graphs.end_group(stream)?);
        Ok(())
    })?;
    Ok((graph, group.ok_or_else(|| failed("the capture made no group"))?))
}

fn an_update_replaces_a_groups_kernel(rig: &Rig) -> Outcome {
    let (graphs, kernel) = (rig.hal.graphs(), supplied(&rig.supplies.kernel, "kernel")?);
    let (stream, memory) = (stream(rig)?, rig.device(SMALL)?);
    let (graph, group) = grouped(rig, stream, memory)?;
    replay(rig, graph, stream)?;
    // SAFETY: the rig keeps the stream, the memory and the group's graph.
    unsafe {
        graphs.begin_update(stream, group)?;
        kernel(memory, 2, SMALL, stream)?;
        graphs.end_update(stream)?;
    }
    rig.synchronize(Some(stream))?;
    equal(rig.read(memory, SMALL)?, vec![1; SMALL])?;
    replay(rig, graph, stream)?;
    equal(rig.read(memory, SMALL)?, vec![2; SMALL])
}

fn an_update_with_too_few_kernels_is_refused(rig: &Rig) -> Outcome {
    let (graphs, stream, memory) = (rig.hal.graphs(), stream(rig)?, rig.device(SMALL)?);
    let (graph, group) = grouped(rig, stream, memory)?;
    // SAFETY: the rig keeps the stream and the group's graph.
    unsafe {
        graphs.begin_update(stream, group)?;
        refused(graphs.end_update(stream), AclCode::RT_INTERNAL_ERROR)?;
    }
    replay(rig, graph, stream)?;
    equal(rig.read(memory, SMALL)?, vec![1; SMALL])
}
