use core::ffi::{CStr, c_int};
use core::ptr;

use aclguard_hal::*;

use super::{BAD_ANSWER, enumerator, non_null, output};
use crate::Ascend;

const NONE: c_int = enumerator!(ACL_MODEL_RI_CAPTURE_STATUS_NONE);
const ACTIVE: c_int = enumerator!(ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE);
const INVALIDATED: c_int = enumerator!(ACL_MODEL_RI_CAPTURE_STATUS_INVALIDATED);

// SAFETY: the trait's promises are the runtime's, and `aclguard-hal-contract` tests them.
unsafe impl Graphs for Ascend {
    unsafe fn begin_capture(&self, stream: RawStream, mode: CaptureMode) -> HalResult<()> {
        // SAFETY: the caller's stream is live.
        unsafe { self.functions.aclmdlRICaptureBegin(stream.as_ptr(), mode as c_int) }
    }

    unsafe fn end_capture(&self, stream: RawStream) -> HalResult<RawGraph> {
        // SAFETY: the caller's stream is live, and the output is a live variable.
        non_null(RawGraph::from_ptr, |graph| unsafe {
            self.functions.aclmdlRICaptureEnd(stream.as_ptr(), graph)
        })
    }

    unsafe fn capture_status(&self, stream: RawStream) -> HalResult<CaptureStatus> {
        let mut graph = ptr::null_mut();
        // SAFETY: the caller's stream is live, and the outputs are live variables.
        let status = output(-1, |status| unsafe {
            self.functions.aclmdlRICaptureGetInfo(stream.as_ptr(), status, &mut graph)
        })?;
        match (status, RawGraph::from_ptr(graph)) {
            (NONE, _) => Ok(CaptureStatus::None),
            (ACTIVE, Some(graph)) => Ok(CaptureStatus::Active(graph)),
            (INVALIDATED, Some(graph)) => Ok(CaptureStatus::Invalidated(graph)),
            _ => Err(BAD_ANSWER),
        }
    }

    fn exchange_capture_mode(&self, mode: CaptureMode) -> HalResult<CaptureMode> {
        // SAFETY: the mode is a live variable.
        let former = output(mode as c_int, |mode| unsafe {
            self.functions.aclmdlRICaptureThreadExchangeMode(mode)
        })?;
        CaptureMode::from_raw(former as u32).ok_or(BAD_ANSWER)
    }

    unsafe fn record_external(&self, event: RawEvent, stream: RawStream) -> HalResult<()> {
        let flag = enumerator!(ACL_EVENT_RECORD_EXTERNAL) as u32;
        // SAFETY: the caller's handles are live.
        unsafe { self.functions.aclrtRecordEventWithFlag(event.as_ptr(), stream.as_ptr(), flag) }
    }

    unsafe fn wait_external(&self, stream: RawStream, event: RawEvent) -> HalResult<()> {
        const FOR_EVER: u32 = 0;
        let flag = enumerator!(ACL_EVENT_WAIT_EXTERNAL) as u32;
        // SAFETY: the caller's handles are live.
        unsafe {
            self.functions.aclrtStreamWaitEventWithFlag(
                stream.as_ptr(),
                event.as_ptr(),
                FOR_EVER,
                flag,
            )
        }
    }

    unsafe fn launch_graph(&self, graph: RawGraph, stream: RawStream) -> HalResult<()> {
        // SAFETY: the caller's handles, and all that the graph names, are live.
        unsafe { self.functions.aclmdlRIExecuteAsync(graph.as_ptr(), stream.as_ptr()) }
    }

    unsafe fn destroy_graph(&self, graph: RawGraph) -> HalResult<()> {
        // SAFETY: the caller gives up an idle graph.
        unsafe { self.functions.aclmdlRIDestroy(graph.as_ptr()) }
    }

    unsafe fn print_graph(&self, graph: RawGraph) -> HalResult<()> {
        // SAFETY: the caller's graph is live.
        unsafe { self.functions.aclmdlRIDebugPrint(graph.as_ptr()) }
    }

    unsafe fn print_graph_json(&self, graph: RawGraph, path: &CStr) -> HalResult<()> {
        const NO_FLAGS: u32 = 0;
        // SAFETY: the caller's graph is live, and the path is a C string.
        unsafe { self.functions.aclmdlRIDebugJsonPrint(graph.as_ptr(), path.as_ptr(), NO_FLAGS) }
    }

    unsafe fn begin_group(&self, stream: RawStream) -> HalResult<()> {
        // SAFETY: the caller's stream is live.
        unsafe { self.functions.aclmdlRICaptureTaskGrpBegin(stream.as_ptr()) }
    }

    unsafe fn end_group(&self, stream: RawStream) -> HalResult<RawTaskGroup> {
        // SAFETY: the caller's stream is live, and the output is a live variable.
        non_null(RawTaskGroup::from_ptr, |group| unsafe {
            self.functions.aclmdlRICaptureTaskGrpEnd(stream.as_ptr(), group)
        })
    }

    unsafe fn begin_update(&self, stream: RawStream, group: RawTaskGroup) -> HalResult<()> {
        // SAFETY: the caller's handles are live.
        unsafe { self.functions.aclmdlRICaptureTaskUpdateBegin(stream.as_ptr(), group.as_ptr()) }
    }

    unsafe fn end_update(&self, stream: RawStream) -> HalResult<()> {
        // SAFETY: the caller's stream is live.
        unsafe { self.functions.aclmdlRICaptureTaskUpdateEnd(stream.as_ptr()) }
    }
}
