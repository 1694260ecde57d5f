//! Profiling: collections that write a folder of results, and subscriptions that write to a pipe.

mod types;

use core::ffi::{CStr, c_int};
use core::ptr::NonNull;

pub use types::{
    CoreMetric, OperatorText, OperatorTime, ProfileData, ProfilingOption, RecordKind, StepTag,
};

use crate::{
    HalResult, RawModel, RawProfilingConfig, RawStamp, RawStepInfo, RawStream,
    RawSubscriptionConfig, unsupported,
};

/// The profiler. [`Hal::profiling`](crate::Hal::profiling) leads here.
///
/// A process either collects or subscribes, and the calls of one kind fail while the other is in
/// use. A stamp or a step has no lock, so only one thread at a time may use it.
///
/// # Safety
///
/// - Two live objects of one type never share a handle.
/// - A subscription's variable is written only by an unsubscription, which closes the descriptor and
///   stores -1. Neither is used after that.
/// - A record's getters keep within the slices that they are given, whatever the bytes are.
pub unsafe trait Profiling {
    /// `aclprofInit`: names the folder for the results, which the first start creates.
    fn init_profiling(&self, folder: &CStr) -> HalResult<()> {
        unsupported!(aclprofInit, folder)
    }

    /// `aclprofFinalize`
    ///
    /// # Safety
    ///
    /// No stamp may be used afterwards, or by another thread meanwhile.
    unsafe fn finalize_profiling(&self) -> HalResult<()> {
        unsupported!(aclprofFinalize)
    }

    /// `aclprofSetConfig`, for the collections that start later.
    fn set_profiling_option(&self, option: ProfilingOption, value: &CStr) -> HalResult<()> {
        unsupported!(aclprofSetConfig, option, value)
    }

    /// `aclprofCreateConfig` with no events.
    fn create_profiling_config(
        &self,
        devices: &[u32],
        metric: CoreMetric,
        data: ProfileData,
    ) -> HalResult<RawProfilingConfig> {
        unsupported!(aclprofCreateConfig, devices, metric, data)
    }

    /// `aclprofDestroyConfig`
    ///
    /// # Safety
    ///
    /// `config` must be live, and unused afterwards.
    unsafe fn destroy_profiling_config(&self, config: RawProfilingConfig) -> HalResult<()> {
        unsupported!(aclprofDestroyConfig, config)
    }

    /// `aclprofStart`: copies `config`. `None` means the usual data of the open devices.
    ///
    /// # Safety
    ///
    /// `config` must be live.
    unsafe fn start_profiling(&self, config: Option<RawProfilingConfig>) -> HalResult<()> {
        unsupported!(aclprofStart, config)
    }

    /// `aclprofStop`, with a config equal to the start's. `None` means that one.
    ///
    /// # Safety
    ///
    /// `config` must be live.
    unsafe fn stop_profiling(&self, config: Option<RawProfilingConfig>) -> HalResult<()> {
        unsupported!(aclprofStop, config)
    }

    /// `aclprofCreateStamp`: needs a collection with [`ProfileData::MSPROFTX`]. At most 100 are
    /// live.
    fn create_stamp(&self) -> HalResult<RawStamp> {
        unsupported!(aclprofCreateStamp)
    }

    /// `aclprofDestroyStamp`
    ///
    /// # Safety
    ///
    /// `stamp` must be live, in no open range, and unused afterwards.
    unsafe fn destroy_stamp(&self, stamp: RawStamp) -> HalResult<()> {
        unsupported!(aclprofDestroyStamp, stamp)
    }

    /// `aclprofSetStampTraceMessage`: copies up to 126 bytes, and fails for more.
    ///
    /// # Safety
    ///
    /// `stamp` must be live.
    unsafe fn set_stamp_message(&self, stamp: RawStamp, message: &CStr) -> HalResult<()> {
        unsupported!(aclprofSetStampTraceMessage, stamp, message)
    }

    /// `aclprofMark`: an instant on the host.
    ///
    /// # Safety
    ///
    /// `stamp` must be live.
    unsafe fn mark(&self, stamp: RawStamp) -> HalResult<()> {
        unsupported!(aclprofMark, stamp)
    }

    /// `aclprofMarkEx`: the instant at which the stream reaches this point.
    ///
    /// # Safety
    ///
    /// `stream` must be live.
    unsafe fn mark_stream(&self, message: &CStr, stream: RawStream) -> HalResult<()> {
        unsupported!(aclprofMarkEx, message, stream)
    }

    /// `aclprofPush`: opens a range on a stack that all threads share.
    ///
    /// # Safety
    ///
    /// `stamp` must be live until the range is popped.
    unsafe fn push_range(&self, stamp: RawStamp) -> HalResult<()> {
        unsupported!(aclprofPush, stamp)
    }

    /// `aclprofPop`
    ///
    /// # Safety
    ///
    /// No other thread may be using the top range's stamp.
    unsafe fn pop_range(&self) -> HalResult<()> {
        unsupported!(aclprofPop)
    }

    /// `aclprofRangeStart`: opens a range that may overlap others, and returns its id.
    ///
    /// # Safety
    ///
    /// `stamp` must be live until the range is stopped.
    unsafe fn start_range(&self, stamp: RawStamp) -> HalResult<u32> {
        unsupported!(aclprofRangeStart, stamp)
    }

    /// `aclprofRangeStop`
    ///
    /// # Safety
    ///
    /// No other thread may be using the range's stamp.
    unsafe fn stop_range(&self, range: u32) -> HalResult<()> {
        unsupported!(aclprofRangeStop, range)
    }

    /// `aclprofCreateStepInfo`
    fn create_step_info(&self) -> HalResult<RawStepInfo> {
        unsupported!(aclprofCreateStepInfo)
    }

    /// `aclprofDestroyStepInfo`
    ///
    /// # Safety
    ///
    /// `step` must be live, and unused afterwards.
    unsafe fn destroy_step_info(&self, step: RawStepInfo) -> HalResult<()> {
        unsupported!(aclprofDestroyStepInfo, step)
    }

    /// `aclprofGetStepTimestamp`, once for each tag.
    ///
    /// # Safety
    ///
    /// Both handles must be live.
    unsafe fn stamp_step(
        &self,
        step: RawStepInfo,
        tag: StepTag,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        unsupported!(aclprofGetStepTimestamp, step, tag, stream)
    }

    /// `aclprofCreateSubscribeConfig`: keeps the address of the variable that holds the write end of
    /// a pipe.
    ///
    /// # Safety
    ///
    /// `pipe` must be valid while the config is live. Once a subscription has been tried with it,
    /// the variable must stay valid and unchanged until the runtime has set it to -1.
    unsafe fn create_subscription_config(
        &self,
        with_times: bool,
        metric: CoreMetric,
        pipe: NonNull<c_int>,
    ) -> HalResult<RawSubscriptionConfig> {
        unsupported!(aclprofCreateSubscribeConfig, with_times, metric, pipe)
    }

    /// `aclprofDestroySubscribeConfig`. Subscriptions made with it go on.
    ///
    /// # Safety
    ///
    /// `config` must be live, and unused afterwards.
    unsafe fn destroy_subscription_config(&self, config: RawSubscriptionConfig) -> HalResult<()> {
        unsupported!(aclprofDestroySubscribeConfig, config)
    }

    /// `aclprofModelSubscribe`: the runtime writes a record to the pipe for each operator that the
    /// model runs, at some time before the unsubscription returns.
    ///
    /// # Safety
    ///
    /// `config` must be live. Its descriptor belongs to the runtime from here on.
    unsafe fn subscribe_model(
        &self,
        model: RawModel,
        config: RawSubscriptionConfig,
    ) -> HalResult<()> {
        unsupported!(aclprofModelSubscribe, model, config)
    }

    /// `aclprofModelUnSubscribe`: may block while the pipe is full. After the last model of a
    /// descriptor, the runtime closes it and sets its variable to -1. If models on other devices are
    /// subscribed, it may leave that to their unsubscription.
    ///
    /// # Safety
    ///
    /// No other thread may be unloading the model.
    unsafe fn unsubscribe_model(&self, model: RawModel) -> HalResult<()> {
        unsupported!(aclprofModelUnSubscribe, model)
    }

    /// `aclprofGetOpDescSize`: the bytes of one record.
    fn record_size(&self) -> HalResult<usize> {
        unsupported!(aclprofGetOpDescSize)
    }

    /// `aclprofGetOpNum`: fails unless the bytes are whole, undamaged records.
    ///
    /// # Safety
    ///
    /// `records` must start on a multiple of 8 bytes.
    unsafe fn record_count(&self, records: &[u8]) -> HalResult<u32> {
        unsupported!(aclprofGetOpNum, records)
    }

    /// `aclprofGetModelId`. For a bad record the id is 100000.
    ///
    /// # Safety
    ///
    /// `records` must start on a multiple of 8 bytes, and `index` be at most their count.
    unsafe fn record_model(&self, records: &[u8], index: u32) -> HalResult<RawModel> {
        unsupported!(aclprofGetModelId, records, index)
    }

    /// `aclprofGetOpFlag`
    ///
    /// # Safety
    ///
    /// As for [`record_model`](Self::record_model).
    unsafe fn record_kind(&self, records: &[u8], index: u32) -> HalResult<RecordKind> {
        unsupported!(aclprofGetOpFlag, records, index)
    }

    /// `aclprofGetOpAttriValue` for the thread id, which only [`RecordKind::OP_THREAD`] has.
    ///
    /// # Safety
    ///
    /// As for [`record_model`](Self::record_model). No other thread may be in this call.
    unsafe fn record_thread(&self, records: &[u8], index: u32) -> HalResult<Option<u32>> {
        unsupported!(aclprofGetOpAttriValue, records, index)
    }

    /// `aclprofGetOpStart` or `aclprofGetOpEnd` or `aclprofGetOpDuration`: in nanoseconds, or 0 for
    /// a bad record.
    ///
    /// # Safety
    ///
    /// As for [`record_model`](Self::record_model).
    unsafe fn record_time(&self, records: &[u8], index: u32, time: OperatorTime) -> HalResult<u64> {
        match time {
            OperatorTime::Start => unsupported!(aclprofGetOpStart, records, index),
            OperatorTime::End => unsupported!(aclprofGetOpEnd, records, index),
            OperatorTime::Duration => unsupported!(aclprofGetOpDuration, records, index),
        }
    }

    /// `aclprofGetOpNameLen` or `aclprofGetOpTypeLen`: the bytes of the string and its terminator.
    ///
    /// # Safety
    ///
    /// As for [`record_model`](Self::record_model).
    unsafe fn record_text_len(
        &self,
        records: &[u8],
        index: u32,
        text: OperatorText,
    ) -> HalResult<usize> {
        match text {
            OperatorText::Name => unsupported!(aclprofGetOpNameLen, records, index),
            OperatorText::Type => unsupported!(aclprofGetOpTypeLen, records, index),
        }
    }

    /// `aclprofGetOpName` or `aclprofGetOpType`: copies the string to the start of `into`, sets the
    /// last byte of `into` to 0, and forgets the string, so a second call fails.
    ///
    /// # Safety
    ///
    /// As for [`record_model`](Self::record_model).
    unsafe fn take_record_text(
        &self,
        records: &[u8],
        index: u32,
        text: OperatorText,
        into: &mut [u8],
    ) -> HalResult<()> {
        match text {
            OperatorText::Name => unsupported!(aclprofGetOpName, records, index, into),
            OperatorText::Type => unsupported!(aclprofGetOpType, records, index, into),
        }
    }
}

// SAFETY: every method fails, and so promises nothing.
unsafe impl Profiling for crate::Absent {}
