//! Capture, building by hand, task groups and replay.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::ffi::CStr;
use std::ptr::NonNull;

use aclguard_hal::{
    AclCode, CaptureMode, CaptureStatus, Events, Graphs, RawEvent, RawGraph, RawStream,
    RawTaskGroup, Timeout,
};
use aclguard_hal_mock::c_interface::{Handle, Label, LabelList, id_of};

use super::words::{IntoWord, Out, Stream, array, constant, give, store_text};
use super::{Refusal, Result, handlers};

/// The outcomes that meet each `aclrtCondition`.
const CONDITIONS: [&[Ordering]; 6] =
    [&[Equal], &[Less, Greater], &[Greater], &[Greater, Equal], &[Less], &[Less, Equal]];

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
    aclmdlRIExecute(graph: RawGraph, timeout: Timeout) => npu.run_graph(graph, timeout)?;
    aclmdlRIBuildBegin(graph: Out<u64>) => graph.give(npu.begin_building()?);
    aclmdlRIBindStream(graph: RawGraph, stream: Stream, flag: i64) =>
        npu.bind_stream(graph, stream, flag == constant!(ACL_MODEL_STREAM_FLAG_HEAD))?;
    aclmdlRIUnbindStream(_: RawGraph, stream: Stream) => npu.unbind_stream(stream)?;
    aclmdlRIEndTask | aclmdlRIBuildEnd(graph: RawGraph) => npu.check_own_graph(graph)?;
    aclmdlRIAbort(graph: RawGraph) => npu.abort_graph(graph)?;
    aclrtActiveStream(started: RawStream, stream: RawStream) => npu.activate_stream(started, stream)?;
    aclrtSwitchStream(left: usize, condition: usize, right: usize, is_wide: u32, started: RawStream, _: u64, stream: RawStream) => {
        let outcomes = CONDITIONS.get(condition).ok_or_else(|| Refusal::invalid("there is no such condition"))?;
        npu.switch_stream([left, right], is_wide != 0, outcomes, started, stream)?
    };
    aclrtCreateLabel(label: Out<u64>) => label.give(npu.create_descriptor(Label::default())?);
    aclrtDestroyLabel(label: Handle<Label>) => npu.destroy_descriptor(Some(label))?;
    aclrtCreateLabelList(labels: *mut usize, count: usize, list: Out<u64>) =>
        list.give(npu.create_descriptor(LabelList(array(labels, count)?.to_vec()))?);
    aclrtDestroyLabelList(list: Handle<LabelList>) => npu.destroy_descriptor(Some(list))?;
    aclrtSetLabel(label: Handle<Label>, stream: RawStream) => npu.set_label(label, stream)?;
    aclrtSwitchLabelByIndex(index: usize, count: usize, list: Handle<LabelList>, stream: RawStream) =>
        npu.switch_label(index, count, list, stream)?;
    aclrtPersistentTaskClean(stream: RawStream) => npu.clean_stream(stream)?;
    aclmdlRISetName(graph: RawGraph, name: String) => _ = npu.name_graph(graph, Some(name))?;
    aclmdlRIGetName(graph: RawGraph, room: usize, name: NonNull<u8>) => store_text(&npu.name_graph(graph, None)?, name, room)?;
    aclmdlRIGetId(graph: RawGraph, id: Out<u32>) => id.set(npu.name_graph(graph, None).map(|_| id_of(graph.0))?);
    aclmdlRIDebugPrint(graph: RawGraph) => npu.print_graph(graph)?;
    aclmdlRIDebugJsonPrint(graph: RawGraph, path: &CStr) => npu.print_graph_json(graph, path)?;
    aclmdlRICaptureTaskGrpBegin(stream: RawStream) => npu.begin_group(stream)?;
    aclmdlRICaptureTaskGrpEnd(stream: RawStream, group: Out<u64>) => group.give(npu.end_group(stream)?);
    aclmdlRICaptureTaskUpdateBegin(stream: RawStream, group: RawTaskGroup) => npu.begin_update(stream, group)?;
    aclmdlRICaptureTaskUpdateEnd(stream: RawStream) => npu.end_update(stream)?;
}
