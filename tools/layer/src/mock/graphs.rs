//! Capture, task groups and replay.

use std::ffi::CStr;

use aclguard_hal::{
    AclCode, CaptureMode, CaptureStatus, Events, Graphs, RawEvent, RawGraph, RawStream,
    RawTaskGroup,
};

use super::words::{IntoWord, Out, Stream, constant, give};
use super::{Refusal, Result, handlers};

fn capture_mode(mode: u32) -> Result<CaptureMode> {
    let unknown = || Refusal::new(AclCode::RT_PARAM_INVALID, format!("{mode} is no capture mode"));
    CaptureMode::from_raw(mode).ok_or_else(unknown)
}

handlers! {
    |npu|
    aclmdlRICaptureBegin(stream: RawStream, mode: u32) => npu.begin_capture(stream, capture_mode(mode)?)?;
    aclmdlRICaptureEnd(stream: RawStream, graph: Option<Out<u64>>) =>
        give(graph, npu.end_capture(stream)?.into_word());
    aclmdlRICaptureGetInfo(stream: RawStream, status: Option<Out<i32>>, graph: Option<Out<u64>>) => {
        let (state, captured) = match npu.capture_status(stream)? {
            CaptureStatus::Active(graph) => (constant!(ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE), Some(graph)),
            CaptureStatus::Invalidated(graph) => {
                (constant!(ACL_MODEL_RI_CAPTURE_STATUS_INVALIDATED), Some(graph))
            }
            _ => (constant!(ACL_MODEL_RI_CAPTURE_STATUS_NONE), None),
        };
        give(status, state as i32);
        give(graph, captured.into_word());
    };
    aclmdlRICaptureThreadExchangeMode(mode: Out<u32>) => {
        let former = npu.exchange_capture_mode(capture_mode(mode.get())?)?;
        mode.set(former as u32);
    };
    aclrtRecordEventWithFlag(event: RawEvent, stream: Stream, flag: i64) => {
        match flag == constant!(ACL_EVENT_RECORD_EXTERNAL) {
            true => npu.record_external(event, npu.stream_or_default(stream)?)?,
            false => npu.record_event(event, stream)?,
        }
    };
    aclrtStreamWaitEventWithFlag(stream: Stream, event: RawEvent, _: u32, flag: i64) => {
        match flag == constant!(ACL_EVENT_WAIT_EXTERNAL) {
            true => npu.wait_external(npu.stream_or_default(stream)?, event)?,
            false => npu.stream_wait_event(stream, event)?,
        }
    };
    aclmdlRIExecuteAsync(graph: RawGraph, stream: Stream) =>
        npu.launch_graph(graph, npu.stream_or_default(stream)?)?;
    aclmdlRIDestroy(graph: RawGraph) => npu.destroy_graph(graph)?;
    aclmdlRIDebugPrint(graph: RawGraph) => npu.print_graph(graph)?;
    aclmdlRIDebugJsonPrint(graph: RawGraph, path: &CStr) => npu.print_graph_json(graph, path)?;
    aclmdlRICaptureTaskGrpBegin(stream: RawStream) => npu.begin_group(stream)?;
    aclmdlRICaptureTaskGrpEnd(stream: RawStream, group: Out<u64>) => group.give(npu.end_group(stream)?);
    aclmdlRICaptureTaskUpdateBegin(stream: RawStream, group: RawTaskGroup) => npu.begin_update(stream, group)?;
    aclmdlRICaptureTaskUpdateEnd(stream: RawStream) => npu.end_update(stream)?;
}
