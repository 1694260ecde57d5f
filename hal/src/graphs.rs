//! Graphs: work that is captured once and replayed, and the task groups that can be changed in it.

use core::ffi::CStr;

use crate::{HalResult, RawEvent, RawGraph, RawStream, RawTaskGroup, table, unsupported};

/// Whose blocking copies and fills the runtime refuses while a capture is open.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
#[non_exhaustive]
pub enum CaptureMode {
    /// Those of every thread in the capturing context.
    Global = table::known("ACL_MODEL_RI_CAPTURE_MODE_GLOBAL") as u32,
    /// Those of the thread that began the capture.
    ThreadLocal = table::known("ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL") as u32,
    /// Nobody's. Any thread may end such a capture.
    Relaxed = table::known("ACL_MODEL_RI_CAPTURE_MODE_RELAXED") as u32,
}

impl CaptureMode {
    /// The mode with this C value.
    pub fn from_raw(value: u32) -> Option<Self> {
        [Self::Global, Self::ThreadLocal, Self::Relaxed].into_iter().find(|m| *m as u32 == value)
    }
}

/// What a stream does with the tasks that it is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CaptureStatus {
    /// It runs them.
    None,
    /// It adds them to this graph.
    Active(RawGraph),
    /// It adds them to this graph, which has run out of resources and will never run.
    Invalidated(RawGraph),
}

/// Capture, replay and update. [`Hal::graphs`](crate::Hal::graphs) leads here.
///
/// # Safety
///
/// - Two live graphs or task groups never share a handle.
/// - A stream is captured from [`begin_capture`](Self::begin_capture), or from its wait for an
///   event that was recorded on a captured stream, until the capture ends. Tasks queued on it
///   meanwhile touch no memory until a replay runs them. A fill of host memory is no task, and
///   happens at once. A captured callback is called by every replay.
/// - A replay is one task of the stream that it is launched on. It starts after that stream's
///   earlier tasks, keeps the order that streams and events gave the captured tasks, and ends when
///   all of them have ended.
/// - Once the stream of an update has finished it, the replaced tasks never run again.
pub unsafe trait Graphs {
    /// `aclmdlRICaptureBegin`
    ///
    /// # Safety
    ///
    /// `stream` must be live. Memory that captured tasks name must be live during every replay.
    unsafe fn begin_capture(&self, stream: RawStream, mode: CaptureMode) -> HalResult<()> {
        unsupported!(aclmdlRICaptureBegin, stream, mode)
    }

    /// `aclmdlRICaptureEnd`. On the stream that began it, the capture ends even if this fails.
    ///
    /// # Safety
    ///
    /// `stream` must be live.
    unsafe fn end_capture(&self, stream: RawStream) -> HalResult<RawGraph> {
        unsupported!(aclmdlRICaptureEnd, stream)
    }

    /// `aclmdlRICaptureGetInfo`
    ///
    /// # Safety
    ///
    /// `stream` must be live.
    unsafe fn capture_status(&self, stream: RawStream) -> HalResult<CaptureStatus> {
        unsupported!(aclmdlRICaptureGetInfo, stream)
    }

    /// `aclmdlRICaptureThreadExchangeMode`: returns the calling thread's former mode, at first
    /// [`CaptureMode::Global`].
    fn exchange_capture_mode(&self, mode: CaptureMode) -> HalResult<CaptureMode> {
        unsupported!(aclmdlRICaptureThreadExchangeMode, mode)
    }

    /// `aclrtRecordEventWithFlag` with `ACL_EVENT_RECORD_EXTERNAL`, on a captured stream: each
    /// launch of the graph counts as a record of the event, for streams outside the graph. The host
    /// cannot wait for it.
    ///
    /// # Safety
    ///
    /// Both handles must be live, and the event during every replay.
    unsafe fn record_external(&self, event: RawEvent, stream: RawStream) -> HalResult<()> {
        unsupported!(aclrtRecordEventWithFlag, event, stream)
    }

    /// `aclrtStreamWaitEventWithFlag` with `ACL_EVENT_WAIT_EXTERNAL`, on a captured stream: each
    /// replay waits here for the record that was the event's latest when it was launched.
    ///
    /// # Safety
    ///
    /// As for [`record_external`](Self::record_external).
    unsafe fn wait_external(&self, stream: RawStream, event: RawEvent) -> HalResult<()> {
        unsupported!(aclrtStreamWaitEventWithFlag, stream, event)
    }

    /// `aclmdlRIExecuteAsync`: queues one replay.
    ///
    /// # Safety
    ///
    /// Both handles must be live, and so must all that the graph's tasks name, until the replay ends.
    unsafe fn launch_graph(&self, graph: RawGraph, stream: RawStream) -> HalResult<()> {
        unsupported!(aclmdlRIExecuteAsync, graph, stream)
    }

    /// `aclmdlRIDestroy`, which ends the graph's task groups too.
    ///
    /// # Safety
    ///
    /// `graph` must be live, with no replay queued, and unused afterwards.
    unsafe fn destroy_graph(&self, graph: RawGraph) -> HalResult<()> {
        unsupported!(aclmdlRIDestroy, graph)
    }

    /// `aclmdlRIDebugPrint`: lists the graph's streams and tasks in the runtime's log.
    ///
    /// # Safety
    ///
    /// `graph` must be live.
    unsafe fn print_graph(&self, graph: RawGraph) -> HalResult<()> {
        unsupported!(aclmdlRIDebugPrint, graph)
    }

    /// `aclmdlRIDebugJsonPrint` with no flags: writes the graph's tasks to a trace file.
    ///
    /// # Safety
    ///
    /// `graph` must be live.
    unsafe fn print_graph_json(&self, graph: RawGraph, path: &CStr) -> HalResult<()> {
        unsupported!(aclmdlRIDebugJsonPrint, graph, path)
    }

    /// `aclmdlRICaptureTaskGrpBegin`: the kernels that follow on this captured stream form a group.
    ///
    /// # Safety
    ///
    /// `stream` must be live.
    unsafe fn begin_group(&self, stream: RawStream) -> HalResult<()> {
        unsupported!(aclmdlRICaptureTaskGrpBegin, stream)
    }

    /// `aclmdlRICaptureTaskGrpEnd`. An open group closes even if this fails.
    ///
    /// # Safety
    ///
    /// `stream` must be live.
    unsafe fn end_group(&self, stream: RawStream) -> HalResult<RawTaskGroup> {
        unsupported!(aclmdlRICaptureTaskGrpEnd, stream)
    }

    /// `aclmdlRICaptureTaskUpdateBegin`: the kernels that follow on this stream do not run. Each
    /// replaces the group's next kernel, once the stream reaches it.
    ///
    /// # Safety
    ///
    /// Both handles must be live, and the group's graph until the stream has finished the update.
    unsafe fn begin_update(&self, stream: RawStream, group: RawTaskGroup) -> HalResult<()> {
        unsupported!(aclmdlRICaptureTaskUpdateBegin, stream, group)
    }

    /// `aclmdlRICaptureTaskUpdateEnd`. An open update closes even if this fails.
    ///
    /// # Safety
    ///
    /// `stream` must be live.
    unsafe fn end_update(&self, stream: RawStream) -> HalResult<()> {
        unsupported!(aclmdlRICaptureTaskUpdateEnd, stream)
    }
}

// SAFETY: every method fails, and so promises nothing.
unsafe impl Graphs for crate::Absent {}
