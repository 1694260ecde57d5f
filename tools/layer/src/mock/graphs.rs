//! Capture, task groups and replay.

use std::ffi::CStr;

use aclguard_core::internal::clears_graph_output;
use aclguard_hal::table::Function;
use aclguard_hal::{
    AclCode, CaptureMode, CaptureStatus, Events, Graphs, RawEvent, RawGraph, RawStream,
    RawTaskGroup, Streams,
};

use super::words::{Out, Stream, constant};
use super::{Refusal, Result, Simulator, handlers};

fn capture_mode(mode: u32) -> Result<CaptureMode> {
    let unknown =
        || Refusal::explained(AclCode::RT_PARAM_INVALID, format!("{mode} is no capture mode"));
    CaptureMode::from_raw(mode).ok_or_else(unknown)
}

/// What a refused `aclmdlRICaptureEnd` leaves in its output.
pub fn clear_output(graph: Option<Out<u64>>, code: AclCode) {
    graph.into_iter().filter(|_| clears_graph_output(code)).for_each(|graph| graph.set(0));
}

pub fn has_effect_when_refused(function: Option<Function>, code: AclCode) -> bool {
    use Function::*;
    match function {
        // With nowhere to put the graph, the capture stays open.
        Some(aclmdlRICaptureEnd) if code == AclCode::RT_PARAM_INVALID => false,
        Some(aclmdlRICaptureEnd | aclmdlRICaptureTaskGrpEnd | aclmdlRICaptureTaskUpdateEnd) => {
            ![AclCode::INVALID_PARAM, AclCode::RT_FEATURE_NOT_SUPPORT].contains(&code)
        }
        Some(aclrtStreamWaitEvent | aclrtStreamWaitEventWithFlag)
            if code == AclCode::RT_INTERNAL_ERROR =>
        {
            true
        }
        _ => matches!(
            code,
            AclCode::STREAM_CAPTURE_CONFLICT
                | AclCode::STREAM_TASK_GROUP_INTR
                | AclCode::RT_TASK_TYPE_NOT_SUPPORT
        ),
    }
}

impl Simulator {
    fn or_default(&self, stream: Stream) -> Result<RawStream> {
        Ok(stream.map_or_else(|| self.npu.default_stream(), Ok)?)
    }
}

handlers! {
    |simulator, npu|
    aclmdlRICaptureBegin(stream: RawStream, mode: u32) => npu.begin_capture(stream, capture_mode(mode)?)?;
    aclmdlRICaptureEnd(stream: RawStream, graph: Option<Out<u64>>) => {
        let captured = npu.end_capture(stream)?;
        graph.into_iter().for_each(|graph| graph.give(captured));
    };
    aclmdlRICaptureGetInfo(stream: RawStream, status: Option<Out<i32>>, graph: Option<Out<u64>>) => {
        let (state, captured) = match npu.capture_status(stream)? {
            CaptureStatus::Active(graph) => (constant!(ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE), Some(graph)),
            CaptureStatus::Invalidated(graph) => {
                (constant!(ACL_MODEL_RI_CAPTURE_STATUS_INVALIDATED), Some(graph))
            }
            _ => (constant!(ACL_MODEL_RI_CAPTURE_STATUS_NONE), None),
        };
        status.into_iter().for_each(|status| status.set(state as i32));
        graph.into_iter().for_each(|graph| graph.give(captured));
    };
    aclmdlRICaptureThreadExchangeMode(mode: Out<u32>) => {
        let former = npu.exchange_capture_mode(capture_mode(mode.get())?)?;
        mode.set(former as u32);
    };
    aclrtRecordEventWithFlag(event: RawEvent, stream: Stream, flag: i64) => {
        match flag == constant!(ACL_EVENT_RECORD_EXTERNAL) {
            true => npu.record_external(event, simulator.or_default(stream)?)?,
            false => npu.record_event(event, stream)?,
        }
    };
    aclrtStreamWaitEventWithFlag(stream: Stream, event: RawEvent, _: u32, flag: i64) => {
        match flag == constant!(ACL_EVENT_WAIT_EXTERNAL) {
            true => npu.wait_external(simulator.or_default(stream)?, event)?,
            false => npu.stream_wait_event(stream, event)?,
        }
    };
    aclmdlRIExecuteAsync(graph: RawGraph, stream: Stream) =>
        npu.launch_graph(graph, simulator.or_default(stream)?)?;
    aclmdlRIDestroy(graph: RawGraph) => npu.destroy_graph(graph)?;
    aclmdlRIDebugPrint(graph: RawGraph) => npu.print_graph(graph)?;
    aclmdlRIDebugJsonPrint(graph: RawGraph, path: &CStr) => npu.print_graph_json(graph, path)?;
    aclmdlRICaptureTaskGrpBegin(stream: RawStream) => npu.begin_group(stream)?;
    aclmdlRICaptureTaskGrpEnd(stream: RawStream, group: Out<u64>) => group.give(npu.end_group(stream)?);
    aclmdlRICaptureTaskUpdateBegin(stream: RawStream, group: RawTaskGroup) => npu.begin_update(stream, group)?;
    aclmdlRICaptureTaskUpdateEnd(stream: RawStream) => npu.end_update(stream)?;
}
