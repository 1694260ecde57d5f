use core::ffi::{CStr, c_int};
use core::ptr::{self, NonNull};

use aclguard_hal::*;

use super::{BAD_ANSWER, created, enumerator, output, stream_or_default};
use crate::Ascend;

// SAFETY: the trait's promises are the runtime's, and `aclguard-hal-contract` tests them.
unsafe impl Profiling for Ascend {
    fn init_profiling(&self, folder: &CStr) -> HalResult<()> {
        // SAFETY: the runtime copies the C string.
        unsafe { self.prof().aclprofInit(folder.as_ptr(), folder.count_bytes()) }
    }

    unsafe fn finalize_profiling(&self) -> HalResult<()> {
        // SAFETY: the caller has finished with its stamps.
        unsafe { self.prof().aclprofFinalize() }
    }

    fn set_profiling_option(&self, option: ProfilingOption, value: &CStr) -> HalResult<()> {
        // SAFETY: the runtime copies the C string.
        unsafe { self.prof().aclprofSetConfig(option.0, value.as_ptr(), value.count_bytes()) }
    }

    fn create_profiling_config(
        &self,
        devices: &[u32],
        metric: CoreMetric,
        data: ProfileData,
    ) -> HalResult<RawProfilingConfig> {
        let count = u32::try_from(devices.len()).map_err(|_| AclCode::FAILURE)?;
        let (devices, no_events) = (devices.as_ptr().cast_mut(), ptr::null());
        // SAFETY: the runtime only reads the list, although C does not say `const`.
        created(RawProfilingConfig::from_ptr, unsafe {
            self.prof().aclprofCreateConfig(devices, count, metric.0, no_events, data.0)
        })
    }

    unsafe fn destroy_profiling_config(&self, config: RawProfilingConfig) -> HalResult<()> {
        // SAFETY: the caller gives up a live config.
        unsafe { self.prof().aclprofDestroyConfig(config.as_ptr()) }
    }

    unsafe fn start_profiling(&self, config: Option<RawProfilingConfig>) -> HalResult<()> {
        let config = config.map_or(ptr::null_mut(), RawProfilingConfig::as_ptr);
        // SAFETY: the caller's config is live.
        unsafe { self.prof().aclprofStart(config) }
    }

    unsafe fn stop_profiling(&self, config: Option<RawProfilingConfig>) -> HalResult<()> {
        let config = config.map_or(ptr::null_mut(), RawProfilingConfig::as_ptr);
        // SAFETY: the caller's config is live.
        unsafe { self.prof().aclprofStop(config) }
    }

    fn create_stamp(&self) -> HalResult<RawStamp> {
        // SAFETY: the call has no conditions.
        created(RawStamp::from_ptr, unsafe { self.prof().aclprofCreateStamp() })
    }

    unsafe fn destroy_stamp(&self, stamp: RawStamp) -> HalResult<()> {
        // SAFETY: the caller gives up a live stamp.
        unsafe { self.prof().aclprofDestroyStamp(stamp.as_ptr()) }
    }

    unsafe fn set_stamp_message(&self, stamp: RawStamp, message: &CStr) -> HalResult<()> {
        let length = u32::try_from(message.count_bytes()).map_err(|_| AclCode::MARKER_FAILURE)?;
        // SAFETY: the caller's stamp is live, and the runtime copies the C string.
        unsafe { self.prof().aclprofSetStampTraceMessage(stamp.as_ptr(), message.as_ptr(), length) }
    }

    unsafe fn mark(&self, stamp: RawStamp) -> HalResult<()> {
        // SAFETY: the caller's stamp is live.
        unsafe { self.prof().aclprofMark(stamp.as_ptr()) }
    }

    unsafe fn mark_stream(&self, message: &CStr, stream: RawStream) -> HalResult<()> {
        // SAFETY: the caller's stream is live, and the runtime copies the C string.
        unsafe {
            self.prof().aclprofMarkEx(message.as_ptr(), message.count_bytes(), stream.as_ptr())
        }
    }

    unsafe fn push_range(&self, stamp: RawStamp) -> HalResult<()> {
        // SAFETY: the caller's stamp is live until the range is popped.
        unsafe { self.prof().aclprofPush(stamp.as_ptr()) }
    }

    unsafe fn pop_range(&self) -> HalResult<()> {
        // SAFETY: the range's stamp is live, and no other thread uses it.
        unsafe { self.prof().aclprofPop() }
    }

    unsafe fn start_range(&self, stamp: RawStamp) -> HalResult<u32> {
        // SAFETY: the caller's stamp is live, and the output is a live variable.
        output(0, |range| unsafe { self.prof().aclprofRangeStart(stamp.as_ptr(), range) })
    }

    unsafe fn stop_range(&self, range: u32) -> HalResult<()> {
        // SAFETY: the runtime checks the id, and no other thread uses its stamp.
        unsafe { self.prof().aclprofRangeStop(range) }
    }

    fn create_step_info(&self) -> HalResult<RawStepInfo> {
        // SAFETY: the call has no conditions.
        created(RawStepInfo::from_ptr, unsafe { self.prof().aclprofCreateStepInfo() })
    }

    unsafe fn destroy_step_info(&self, step: RawStepInfo) -> HalResult<()> {
        // SAFETY: the caller gives up a live step.
        unsafe { self.prof().aclprofDestroyStepInfo(step.as_ptr()) }
    }

    unsafe fn stamp_step(
        &self,
        step: RawStepInfo,
        tag: StepTag,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        let stream = stream_or_default(stream);
        // SAFETY: the caller's handles are live.
        unsafe { self.prof().aclprofGetStepTimestamp(step.as_ptr(), tag as c_int, stream) }
    }

    unsafe fn create_subscription_config(
        &self,
        with_times: bool,
        metric: CoreMetric,
        pipe: NonNull<c_int>,
    ) -> HalResult<RawSubscriptionConfig> {
        let pipe = pipe.as_ptr().cast();
        // SAFETY: the caller keeps the variable for the runtime.
        created(RawSubscriptionConfig::from_ptr, unsafe {
            self.prof().aclprofCreateSubscribeConfig(with_times.into(), metric.0, pipe)
        })
    }

    unsafe fn destroy_subscription_config(&self, config: RawSubscriptionConfig) -> HalResult<()> {
        // SAFETY: the caller gives up a live config.
        unsafe { self.prof().aclprofDestroySubscribeConfig(config.as_ptr()) }
    }

    unsafe fn subscribe_model(
        &self,
        model: RawModel,
        config: RawSubscriptionConfig,
    ) -> HalResult<()> {
        // SAFETY: the caller's config is live, and the runtime checks the id.
        unsafe { self.prof().aclprofModelSubscribe(model.0, config.as_ptr()) }
    }

    unsafe fn unsubscribe_model(&self, model: RawModel) -> HalResult<()> {
        // SAFETY: the runtime checks the id.
        unsafe { self.prof().aclprofModelUnSubscribe(model.0) }
    }

    fn record_size(&self) -> HalResult<usize> {
        // SAFETY: the output is a live variable.
        let size = output(0, |size| unsafe { self.prof().aclprofGetOpDescSize(size) })?;
        if size == 0 { Err(BAD_ANSWER) } else { Ok(size) }
    }

    unsafe fn record_count(&self, records: &[u8]) -> HalResult<u32> {
        let (start, length) = (records.as_ptr().cast(), records.len());
        // SAFETY: the caller's records are aligned, and the output is a live variable.
        output(0, |count| unsafe { self.prof().aclprofGetOpNum(start, length, count) })
    }

    unsafe fn record_model(&self, records: &[u8], index: u32) -> HalResult<RawModel> {
        let (start, length) = (records.as_ptr().cast(), records.len());
        // SAFETY: the caller's records are aligned, and the index is in reach.
        let id = unsafe { self.prof().aclprofGetModelId(start, length, index) }?;
        id.try_into().map(RawModel).map_err(|_| BAD_ANSWER)
    }

    unsafe fn record_kind(&self, records: &[u8], index: u32) -> HalResult<RecordKind> {
        let (start, length) = (records.as_ptr().cast(), records.len());
        // SAFETY: the caller's records are aligned, and the index is in reach.
        unsafe { self.prof().aclprofGetOpFlag(start, length, index) }.map(RecordKind)
    }

    unsafe fn record_thread(&self, records: &[u8], index: u32) -> HalResult<Option<u32>> {
        let (start, length) = (records.as_ptr().cast(), records.len());
        let thread = enumerator!(ACL_SUBSCRIBE_ATTRI_THREADID);
        // SAFETY: the caller's records are aligned, and the index is in reach.
        let digits = unsafe { self.prof().aclprofGetOpAttriValue(start, length, index, thread) }?;
        if digits.is_null() {
            return Ok(None);
        }
        // SAFETY: the string lasts until the next such call, and no other thread makes one.
        let digits = unsafe { CStr::from_ptr(digits) }.to_str().map_err(|_| BAD_ANSWER)?;
        digits.parse().map(Some).map_err(|_| BAD_ANSWER)
    }

    unsafe fn record_time(&self, records: &[u8], index: u32, time: OperatorTime) -> HalResult<u64> {
        let (start, length) = (records.as_ptr().cast(), records.len());
        // SAFETY: the caller's records are aligned, and the index is in reach.
        unsafe {
            match time {
                OperatorTime::Start => self.prof().aclprofGetOpStart(start, length, index),
                OperatorTime::End => self.prof().aclprofGetOpEnd(start, length, index),
                OperatorTime::Duration => self.prof().aclprofGetOpDuration(start, length, index),
            }
        }
    }

    unsafe fn record_text_len(
        &self,
        records: &[u8],
        index: u32,
        text: OperatorText,
    ) -> HalResult<usize> {
        let (start, length) = (records.as_ptr().cast(), records.len());
        // SAFETY: the caller's records are aligned, and the index is in reach.
        output(0, |bytes| unsafe {
            match text {
                OperatorText::Name => self.prof().aclprofGetOpNameLen(start, length, index, bytes),
                OperatorText::Type => self.prof().aclprofGetOpTypeLen(start, length, index, bytes),
            }
        })
    }

    unsafe fn take_record_text(
        &self,
        records: &[u8],
        index: u32,
        text: OperatorText,
        into: &mut [u8],
    ) -> HalResult<()> {
        let (start, length) = (records.as_ptr().cast(), records.len());
        let (into, room) = (into.as_mut_ptr().cast(), into.len());
        let prof = self.prof();
        // SAFETY: the caller's records are aligned, and the index is in reach. The runtime is told the room.
        unsafe {
            match text {
                OperatorText::Name => prof.aclprofGetOpName(start, length, index, into, room),
                OperatorText::Type => prof.aclprofGetOpType(start, length, index, into, room),
            }
        }
    }
}
