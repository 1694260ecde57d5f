use std::ffi::{CStr, c_int};
use std::ptr::NonNull;

use aclguard_hal::table::Function::*;

use crate::device::Records;
use crate::prelude::*;
use crate::trace;

// SAFETY: handles come from a counter. A subscription's variable is read once and written once, and its
// descriptor is closed once, after the last write to it. The getters index slices.
unsafe impl Profiling for MockNpu {
    fn init_profiling(&self, folder: &CStr) -> HalResult<()> {
        self.locked_call(aclprofInit, |state| state.init_profiling(folder))
    }

    unsafe fn finalize_profiling(&self) -> HalResult<()> {
        self.call(aclprofFinalize, |shared| {
            trace::write(shared.with(|state| state.finalize_profiling())?)
        })
    }

    fn set_profiling_option(&self, option: ProfilingOption, value: &CStr) -> HalResult<()> {
        self.locked_call(aclprofSetConfig, |state| state.set_profiling_option(option, value))
    }

    fn create_profiling_config(
        &self,
        devices: &[u32],
        metric: CoreMetric,
        data: ProfileData,
    ) -> HalResult<RawProfilingConfig> {
        self.locked_call(aclprofCreateConfig, |state| {
            state.create_profiling_config(devices, metric, data)
        })
    }

    unsafe fn destroy_profiling_config(&self, config: RawProfilingConfig) -> HalResult<()> {
        self.locked_call(aclprofDestroyConfig, |state| state.destroy(config))
    }

    unsafe fn start_profiling(&self, config: Option<RawProfilingConfig>) -> HalResult<()> {
        self.locked_call(aclprofStart, |state| state.start_profiling(config))
    }

    unsafe fn stop_profiling(&self, config: Option<RawProfilingConfig>) -> HalResult<()> {
        self.call(aclprofStop, |shared| {
            trace::write(shared.with(|state| state.stop_profiling(config))?)
        })
    }

    fn create_stamp(&self) -> HalResult<RawStamp> {
        self.locked_call(aclprofCreateStamp, |state| state.create_stamp())
    }

    unsafe fn destroy_stamp(&self, stamp: RawStamp) -> HalResult<()> {
        self.locked_call(aclprofDestroyStamp, |state| state.destroy(stamp))
    }

    unsafe fn set_stamp_message(&self, stamp: RawStamp, message: &CStr) -> HalResult<()> {
        self.locked_call(aclprofSetStampTraceMessage, |state| {
            state.set_stamp_message(stamp, message)
        })
    }

    unsafe fn mark(&self, stamp: RawStamp) -> HalResult<()> {
        self.locked_call(aclprofMark, |state| state.mark(stamp))
    }

    unsafe fn mark_stream(&self, message: &CStr, stream: RawStream) -> HalResult<()> {
        self.locked_call(aclprofMarkEx, |state| state.mark_stream(message, stream))
    }

    unsafe fn push_range(&self, stamp: RawStamp) -> HalResult<()> {
        self.locked_call(aclprofPush, |state| state.push_range(stamp))
    }

    unsafe fn pop_range(&self) -> HalResult<()> {
        self.locked_call(aclprofPop, |state| state.pop_range())
    }

    unsafe fn start_range(&self, stamp: RawStamp) -> HalResult<u32> {
        self.locked_call(aclprofRangeStart, |state| state.start_range(stamp))
    }

    unsafe fn stop_range(&self, range: u32) -> HalResult<()> {
        self.locked_call(aclprofRangeStop, |state| state.stop_range(range))
    }

    fn create_step_info(&self) -> HalResult<RawStepInfo> {
        self.locked_call(aclprofCreateStepInfo, |state| state.create([false; 2]))
    }

    unsafe fn destroy_step_info(&self, step: RawStepInfo) -> HalResult<()> {
        self.locked_call(aclprofDestroyStepInfo, |state| state.destroy(step))
    }

    unsafe fn stamp_step(
        &self,
        step: RawStepInfo,
        tag: StepTag,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        self.locked_call(aclprofGetStepTimestamp, |state| state.stamp_step(step, tag, stream))
    }

    unsafe fn create_subscription_config(
        &self,
        with_times: bool,
        metric: CoreMetric,
        pipe: NonNull<c_int>,
    ) -> HalResult<RawSubscriptionConfig> {
        self.locked_call(aclprofCreateSubscribeConfig, |state| {
            state.create_subscription_config(with_times, metric, pipe)
        })
    }

    unsafe fn destroy_subscription_config(&self, config: RawSubscriptionConfig) -> HalResult<()> {
        self.locked_call(aclprofDestroySubscribeConfig, |state| state.destroy(config))
    }

    unsafe fn subscribe_model(
        &self,
        model: RawModel,
        config: RawSubscriptionConfig,
    ) -> HalResult<()> {
        self.locked_call(aclprofModelSubscribe, |state| {
            // SAFETY: the caller's promise.
            unsafe { state.subscribe_model(model, config) }
        })
    }

    unsafe fn unsubscribe_model(&self, model: RawModel) -> HalResult<()> {
        self.call(aclprofModelUnSubscribe, |shared| {
            let (flush, closed) = shared.with(|state| state.unsubscribe_model(model))?;
            let flushed = flush.map_or(Ok(()), |flush| flush.wait(shared.settings.patience));
            if let Some(variable) = closed {
                // SAFETY: the config's creator keeps the variable valid until this write.
                unsafe { variable.write(-1) };
            }
            flushed
        })
    }

    fn record_size(&self) -> HalResult<usize> {
        self.call(aclprofGetOpDescSize, |_| Ok(Record::SIZE))
    }

    unsafe fn record_count(&self, records: &[u8]) -> HalResult<u32> {
        self.call(aclprofGetOpNum, |_| Records(records).count())
    }

    unsafe fn record_model(&self, records: &[u8], index: u32) -> HalResult<RawModel> {
        self.call(aclprofGetModelId, |_| {
            let record = Records(records).checked(index);
            Ok(record.map_or_else(|bad| RawModel(bad.code.0.cast_unsigned()), |it| it.model()))
        })
    }

    unsafe fn record_kind(&self, records: &[u8], index: u32) -> HalResult<RecordKind> {
        self.call(aclprofGetOpFlag, |_| {
            Ok(Records(records).unchecked(index).map_or(RecordKind::OP, |it| it.kind()))
        })
    }

    unsafe fn record_thread(&self, records: &[u8], index: u32) -> HalResult<Option<u32>> {
        self.call(aclprofGetOpAttriValue, |_| {
            Ok(Records(records).unchecked(index).and_then(|it| it.thread()))
        })
    }

    unsafe fn record_time(&self, records: &[u8], index: u32, time: OperatorTime) -> HalResult<u64> {
        let function = match time {
            OperatorTime::Start => aclprofGetOpStart,
            OperatorTime::End => aclprofGetOpEnd,
            OperatorTime::Duration => aclprofGetOpDuration,
        };
        self.call(function, |_| Ok(Records(records).checked(index).map_or(0, |it| it.time(time))))
    }

    unsafe fn record_text_len(
        &self,
        records: &[u8],
        index: u32,
        text: OperatorText,
    ) -> HalResult<usize> {
        let function = match text {
            OperatorText::Name => aclprofGetOpNameLen,
            OperatorText::Type => aclprofGetOpTypeLen,
        };
        self.call(function, |shared| {
            let record = Records(records).checked(index)?;
            shared.with(|state| state.record_text_len(record, text))
        })
    }

    unsafe fn take_record_text(
        &self,
        records: &[u8],
        index: u32,
        text: OperatorText,
        into: &mut [u8],
    ) -> HalResult<()> {
        let function = match text {
            OperatorText::Name => aclprofGetOpName,
            OperatorText::Type => aclprofGetOpType,
        };
        self.call(function, |shared| {
            let record = Records(records).checked(index)?;
            shared.with(|state| state.take_record_text(record, text, into))
        })
    }
}
