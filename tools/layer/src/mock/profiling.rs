//! Collections, markers and subscriptions.

use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr::{self, NonNull};

use aclguard_hal::{
    CoreMetric, OperatorText, OperatorTime, ProfileData, Profiling, ProfilingOption, RawModel,
    RawProfilingConfig, RawStamp, RawStepInfo, RawStream, RawSubscriptionConfig, StepTag,
};

use super::info::lend;
use super::words::{Out, Stream, array, constant};
use super::{Refusal, Result, handlers};

/// `aclprofEventAttributes`
#[repr(C)]
struct EventAttributes {
    version_and_size: [u16; 2],
    message_type: u32,
    info: Option<NonNull<TensorInfo>>,
}

/// `aclprofTensorInfo`, as far as its stream.
#[repr(C)]
struct TensorInfo {
    name: u64,
    operator_type: u64,
    counts: [u32; 4],
    stream: *mut c_void,
}

/// The string that ends at `length`, or sooner.
///
/// # Safety
///
/// `start` must point to that many bytes, or to a C string.
unsafe fn counted(start: NonNull<u8>, length: usize) -> Result<CString> {
    // SAFETY: the caller's promise.
    let bytes = unsafe { array(start.as_ptr(), libc::strnlen(start.as_ptr().cast(), length)) }?;
    Ok(CString::new(&*bytes).unwrap_or_default())
}

handlers! {
    |npu|
    aclprofInit(folder: NonNull<u8>, length: usize) => npu.init_profiling(&counted(folder, length)?)?;
    aclprofFinalize() => npu.finalize_profiling()?;
    aclprofSetConfig(option: i32, value: NonNull<u8>, length: usize) =>
        npu.set_profiling_option(ProfilingOption(option), &counted(value, length)?)?;
    aclprofCreateConfig(devices: *mut u32, count: usize, metric: i32, _: u64, data: u64) =>
        npu.create_profiling_config(array(devices, count)?, CoreMetric(metric), ProfileData(data))?;
    aclprofDestroyConfig(config: RawProfilingConfig) => npu.destroy_profiling_config(config)?;
    aclprofStart(config: Option<RawProfilingConfig>) => npu.start_profiling(config)?;
    aclprofStop(config: Option<RawProfilingConfig>) => npu.stop_profiling(config)?;

    aclprofCreateStamp() => npu.create_stamp()?;
    aclprofDestroyStamp(stamp: RawStamp) => npu.destroy_stamp(stamp)?;
    aclprofSetStampTraceMessage(stamp: RawStamp, message: NonNull<u8>, length: usize) =>
        npu.set_stamp_message(stamp, &counted(message, length)?)?;
    aclprofMark(stamp: RawStamp) => npu.mark(stamp)?;
    aclprofMarkEx(message: &CStr, _: usize, stream: RawStream) => npu.mark_stream(message, stream)?;
    aclprofPush(stamp: RawStamp) => npu.push_range(stamp)?;
    aclprofPop() => npu.pop_range()?;
    aclprofRangeStart(stamp: RawStamp, range: Out<u32>) => range.set(npu.start_range(stamp)?);
    aclprofRangeStop(range: u32) => npu.stop_range(range)?;
    aclprofStr2Id(name: &CStr) => npu.id_of_name(name);
    aclprofRangePushEx(attributes: NonNull<EventAttributes>) =>
        npu.push_operator_range(attributes.expose_provenance(), attributes.read_unaligned().message_type)?;
    aclprofRangePop() => npu.pop_operator_range(|attributes| {
        let info = NonNull::<EventAttributes>::with_exposed_provenance(attributes).read_unaligned().info;
        let info = info.ok_or_else(|| Refusal::invalid("the attributes have no message"))?.read_unaligned();
        Ok((info.name, RawStream::from_ptr(info.stream)))
    })?;
    aclprofCreateStepInfo() => npu.create_step_info()?;
    aclprofDestroyStepInfo(step: RawStepInfo) => npu.destroy_step_info(step)?;
    aclprofGetStepTimestamp(step: RawStepInfo, tag: i32, stream: Stream) =>
        npu.stamp_step(step, if tag == StepTag::Start as i32 { StepTag::Start } else { StepTag::End }, stream)?;

    aclprofCreateSubscribeConfig(switch: i32, metric: i32, pipe: NonNull<c_int>) =>
        npu.create_subscription_config(switch == 1, CoreMetric(metric), pipe)?;
    aclprofDestroySubscribeConfig(config: RawSubscriptionConfig) => npu.destroy_subscription_config(config)?;
    aclprofModelSubscribe(model: RawModel, config: RawSubscriptionConfig) => npu.subscribe_model(model, config)?;
    aclprofModelUnSubscribe(model: RawModel) => npu.unsubscribe_model(model)?;

    aclprofGetOpDescSize(size: Out<usize>) => size.set(npu.record_size()?);
    aclprofGetOpNum(records: *mut u8, bytes: usize, count: Out<u32>) =>
        count.set(npu.record_count(array(records, bytes)?)?);
    aclprofGetModelId(records: *mut u8, bytes: usize, index: u32) => npu.record_model(array(records, bytes)?, index)?;
    aclprofGetOpFlag(records: *mut u8, bytes: usize, index: u32) => npu.record_kind(array(records, bytes)?, index)?;
    aclprofGetOpAttriValue(records: *mut u8, bytes: usize, index: u32, attribute: i64) => {
        let thread = npu.record_thread(array(records, bytes)?, index)?;
        let thread = thread.filter(|_| attribute == constant!(ACL_SUBSCRIBE_ATTRI_THREADID));
        thread.and_then(|thread| CString::new(thread.to_string()).ok()).map_or(ptr::null(), lend)
    };
    aclprofGetOpStart(records: *mut u8, bytes: usize, index: u32) =>
        npu.record_time(array(records, bytes)?, index, OperatorTime::Start)?;
    aclprofGetOpEnd(records: *mut u8, bytes: usize, index: u32) =>
        npu.record_time(array(records, bytes)?, index, OperatorTime::End)?;
    aclprofGetOpDuration(records: *mut u8, bytes: usize, index: u32) =>
        npu.record_time(array(records, bytes)?, index, OperatorTime::Duration)?;
    aclprofGetOpNameLen(records: *mut u8, bytes: usize, index: u32, length: Out<usize>) =>
        length.set(npu.record_text_len(array(records, bytes)?, index, OperatorText::Name)?);
    aclprofGetOpTypeLen(records: *mut u8, bytes: usize, index: u32, length: Out<usize>) =>
        length.set(npu.record_text_len(array(records, bytes)?, index, OperatorText::Type)?);
    aclprofGetOpName(records: *mut u8, bytes: usize, index: u32, text: *mut u8, room: usize) =>
        npu.take_record_text(array(records, bytes)?, index, OperatorText::Name, array(text, room)?)?;
    aclprofGetOpType(records: *mut u8, bytes: usize, index: u32, text: *mut u8, room: usize) =>
        npu.take_record_text(array(records, bytes)?, index, OperatorText::Type, array(text, room)?)?;
}
