use std::ffi::CStr;

use aclguard_hal::Graphs;
use aclguard_hal::table::Function::*;
use serde_json::{Value, json};

use crate::device::Listed;
use crate::files;
use crate::prelude::*;

/// How long the vendor's runtime polls a running graph before it refuses to destroy it.
const DESTROY_TIMEOUT: Timeout = Timeout::Millis(10_000);

// SAFETY: handles come from a counter. A captured task is only kept. A replay holds its launch stream
// until every lane is empty, and its waits refer to the records of the same replay. A replay looks a
// group's kernel up when it starts it, and so never finds one that an update has replaced.
unsafe impl Graphs for MockNpu {
    unsafe fn begin_capture(&self, stream: RawStream, mode: CaptureMode) -> HalResult<()> {
        self.call(aclmdlRICaptureBegin, |shared| {
            shared.with_stream_lock(|state| state.begin_capture(stream, mode))
        })
    }

    unsafe fn end_capture(&self, stream: RawStream) -> HalResult<RawGraph> {
        self.locked_call(aclmdlRICaptureEnd, |state| state.end_capture(stream))
    }

    unsafe fn capture_status(&self, stream: RawStream) -> HalResult<CaptureStatus> {
        self.locked_call(aclmdlRICaptureGetInfo, |state| state.capture_status(stream))
    }

    fn exchange_capture_mode(&self, mode: CaptureMode) -> HalResult<CaptureMode> {
        self.locked_call(aclmdlRICaptureThreadExchangeMode, |state| {
            state.exchange_capture_mode(mode)
        })
    }

    unsafe fn record_external(&self, event: RawEvent, stream: RawStream) -> HalResult<()> {
        self.locked_call(aclrtRecordEventWithFlag, |state| state.record_external(event, stream))
    }

    unsafe fn wait_external(&self, stream: RawStream, event: RawEvent) -> HalResult<()> {
        self.locked_call(aclrtStreamWaitEventWithFlag, |state| state.wait_external(stream, event))
    }

    unsafe fn launch_graph(&self, graph: RawGraph, stream: RawStream) -> HalResult<()> {
        self.locked_call(aclmdlRIExecuteAsync, |state| state.launch_graph(graph, stream))
    }

    unsafe fn destroy_graph(&self, graph: RawGraph) -> HalResult<()> {
        self.call(aclmdlRIDestroy, |shared| {
            let launches = shared.with(|state| state.launches_in_flight(graph))?;
            let limit = Limit::new(DESTROY_TIMEOUT, AclCode::RT_MODEL_RUNNING)?;
            shared.wait(&mut Ended::new(&launches), limit)?;
            shared.with_stream_lock(|state| state.destroy_graph(graph))
        })
    }

    unsafe fn print_graph(&self, graph: RawGraph) -> HalResult<()> {
        let tasks = self.locked_call(aclmdlRIDebugPrint, |state| state.list_graph(graph))?;
        log::info!(target: "aclguard", "graph {:#x} has {} tasks", graph.0, tasks.len());
        for (index, task) in tasks.iter().enumerate() {
            log::info!(target: "aclguard", "task {index}: {}", describe(task));
        }
        Ok(())
    }

    unsafe fn print_graph_json(&self, graph: RawGraph, path: &CStr) -> HalResult<()> {
        self.call(aclmdlRIDebugJsonPrint, |shared| {
            let tasks = shared.with(|state| state.list_graph(graph))?;
            let events = tasks.iter().enumerate().map(|(at, task)| trace_event(graph, at, task));
            files::write(&files::path(path), &Value::from_iter(events).to_string())
                .map_err(|reason| Failure::new(AclCode::RT_PARAM_INVALID, reason))
        })
    }

    unsafe fn begin_group(&self, stream: RawStream) -> HalResult<()> {
        self.locked_call(aclmdlRICaptureTaskGrpBegin, |state| state.begin_group(stream))
    }

    unsafe fn end_group(&self, stream: RawStream) -> HalResult<RawTaskGroup> {
        self.locked_call(aclmdlRICaptureTaskGrpEnd, |state| state.end_group(stream))
    }

    unsafe fn begin_update(&self, stream: RawStream, group: RawTaskGroup) -> HalResult<()> {
        self.locked_call(aclmdlRICaptureTaskUpdateBegin, |state| state.begin_update(stream, group))
    }

    unsafe fn end_update(&self, stream: RawStream) -> HalResult<()> {
        self.locked_call(aclmdlRICaptureTaskUpdateEnd, |state| state.end_update(stream))
    }
}

fn describe(task: &Listed) -> String {
    let group = task.group.map(|group| format!(", in group {:#x}", group.0));
    let record = task.waits_for.map(|record| format!(", for task {record}"));
    format!("{} on stream {:#x}{}", task.kind, task.stream.0, group.or(record).unwrap_or_default())
}

/// A Chrome trace event. Its time is only the task's place in the capture.
fn trace_event(graph: RawGraph, index: usize, task: &Listed) -> Value {
    json!({
        "name": task.kind,
        "ph": "X",
        "pid": graph.0,
        "tid": task.stream.0,
        "ts": index,
        "dur": 1,
        "args": { "task": index, "description": describe(task), "simulated": true },
    })
}
