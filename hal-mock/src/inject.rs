//! Injected faults.

use std::fmt;

use aclguard_hal::table::Function::{self, *};

use crate::prelude::*;

/// The vendor functions that the mock stands in for.
#[rustfmt::skip]
const SIMULATED: &[Function] = &[
    aclInit, aclFinalize, aclrtGetSocName, aclrtGetRunMode, aclrtGetVersion, aclGetRecentErrMsg,
    aclrtGetDeviceCount, aclrtSetDevice, aclrtResetDevice, aclrtGetDevice, aclrtSynchronizeDevice,
    aclrtSynchronizeDeviceWithTimeout, aclrtDeviceCanAccessPeer, aclrtDeviceEnablePeerAccess,
    aclrtDeviceDisablePeerAccess, aclrtCreateContext, aclrtDestroyContext, aclrtSetCurrentContext,
    aclrtGetCurrentContext,
    aclrtCreateStream, aclrtCreateStreamWithConfig, aclrtDestroyStream, aclrtDestroyStreamForce,
    aclrtCtxGetCurrentDefaultStream, aclrtSynchronizeStream, aclrtSynchronizeStreamWithTimeout,
    aclrtStreamQuery, aclrtStreamAbort, aclrtSetStreamFailureMode,
    aclrtCreateEvent, aclrtCreateEventWithFlag, aclrtCreateEventExWithFlag, aclrtDestroyEvent,
    aclrtRecordEvent, aclrtResetEvent, aclrtStreamWaitEvent, aclrtSynchronizeEvent,
    aclrtSynchronizeEventWithTimeout, aclrtQueryEventStatus, aclrtEventElapsedTime,
    aclrtCreateNotify, aclrtDestroyNotify, aclrtRecordNotify, aclrtWaitAndResetNotify,
    aclrtMalloc, aclrtFree, aclrtMallocHost, aclrtFreeHost, aclrtGetMemInfo, aclrtMemcpy,
    aclrtMemcpyAsync, aclrtMemset, aclrtMemsetAsync,
    aclrtSubscribeReport, aclrtUnSubscribeReport, aclrtLaunchCallback, aclrtProcessReport,
    aclrtLaunchHostFunc, aclrtLaunchKernel,
    aclmdlRICaptureBegin, aclmdlRICaptureEnd, aclmdlRICaptureGetInfo,
    aclmdlRICaptureThreadExchangeMode, aclrtRecordEventWithFlag, aclrtStreamWaitEventWithFlag,
    aclmdlRIExecuteAsync, aclmdlRIDestroy, aclmdlRIDebugPrint, aclmdlRIDebugJsonPrint,
    aclmdlRICaptureTaskGrpBegin, aclmdlRICaptureTaskGrpEnd, aclmdlRICaptureTaskUpdateBegin,
    aclmdlRICaptureTaskUpdateEnd,
    aclmdlQuerySize, aclmdlQuerySizeFromMem, aclmdlLoadFromFile, aclmdlLoadFromMem,
    aclmdlLoadFromFileWithMem, aclmdlLoadFromMemWithMem, aclmdlUnload, aclmdlExecute,
    aclmdlExecuteAsync, aclmdlSetDynamicBatchSize, aclmdlSetDynamicHWSize,
    aclmdlSetInputDynamicDims, aclmdlCreateDesc, aclmdlDestroyDesc, aclmdlGetDesc,
    aclmdlGetDescFromFile, aclmdlGetDescFromMem, aclmdlGetNumInputs, aclmdlGetNumOutputs,
    aclmdlGetInputSizeByIndex, aclmdlGetOutputSizeByIndex, aclmdlGetInputNameByIndex,
    aclmdlGetOutputNameByIndex, aclmdlGetInputIndexByName, aclmdlGetOutputIndexByName,
    aclmdlGetInputDims, aclmdlGetOutputDims, aclmdlGetInputDataType, aclmdlGetOutputDataType,
    aclmdlGetInputFormat, aclmdlGetOutputFormat, aclmdlGetCurOutputDims, aclmdlGetDynamicBatch,
    aclmdlGetDynamicHW, aclmdlGetInputDynamicGearCount, aclmdlGetInputDynamicDims,
    aclCreateDataBuffer, aclDestroyDataBuffer, aclUpdateDataBuffer, aclGetDataBufferAddr,
    aclGetDataBufferSizeV2, aclmdlCreateDataset, aclmdlDestroyDataset, aclmdlAddDatasetBuffer,
    aclmdlGetDatasetNumBuffers, aclmdlGetDatasetBuffer, aclmdlSetDatasetTensorDesc,
    aclmdlGetDatasetTensorDesc, aclCreateTensorDesc, aclDestroyTensorDesc, aclGetTensorDescType,
    aclGetTensorDescFormat, aclGetTensorDescSize, aclGetTensorDescNumDims, aclGetTensorDescDimV2,
    aclprofInit, aclprofFinalize, aclprofSetConfig, aclprofCreateConfig, aclprofDestroyConfig,
    aclprofStart, aclprofStop, aclprofCreateStamp, aclprofDestroyStamp, aclprofSetStampTraceMessage,
    aclprofMark, aclprofMarkEx, aclprofPush, aclprofPop, aclprofRangeStart, aclprofRangeStop,
    aclprofCreateStepInfo, aclprofDestroyStepInfo, aclprofGetStepTimestamp,
    aclprofCreateSubscribeConfig, aclprofDestroySubscribeConfig, aclprofModelSubscribe,
    aclprofModelUnSubscribe, aclprofGetOpDescSize, aclprofGetOpNum, aclprofGetModelId,
    aclprofGetOpFlag, aclprofGetOpAttriValue, aclprofGetOpStart, aclprofGetOpEnd,
    aclprofGetOpDuration, aclprofGetOpNameLen, aclprofGetOpTypeLen, aclprofGetOpName,
    aclprofGetOpType,
    acldvppMalloc, acldvppFree, acldvppCreateChannel, acldvppDestroyChannel, acldvppCreatePicDesc,
    acldvppDestroyPicDesc, acldvppGetPicDescData, acldvppGetPicDescRetCode, acldvppVpcResizeAsync,
    acldvppVpcCropAndPasteAsync, acldvppJpegDecodeAsync, acldvppPngDecodeAsync,
    acldvppJpegEncodeAsync, acldvppCreateStreamDesc, acldvppDestroyStreamDesc,
    acldvppGetStreamDescData, acldvppGetStreamDescRetCode, aclvdecCreateChannel,
    aclvdecDestroyChannel, aclvdecSendFrame, aclvencCreateChannel, aclvencDestroyChannel,
    aclvencSendFrame, acldvppJpegGetImageInfo, acldvppPngGetImageInfo,
];

/// The plain form of a function that one `Hal` method shares with its variants.
fn plain_form(function: Function) -> Function {
    match function {
        aclrtSynchronizeDeviceWithTimeout => aclrtSynchronizeDevice,
        aclrtSynchronizeStreamWithTimeout => aclrtSynchronizeStream,
        aclrtSynchronizeEventWithTimeout => aclrtSynchronizeEvent,
        aclrtCreateStreamWithConfig => aclrtCreateStream,
        aclrtCreateEventWithFlag | aclrtCreateEventExWithFlag => aclrtCreateEvent,
        other => other,
    }
}

/// Why a fault could not be injected.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InjectError {
    /// The mock simulates no vendor function of this name.
    UnknownFunction(String),
    /// `nth` was 0. The next call or task is number 1.
    ZeroIndex,
    /// The code was [`AclCode::SUCCESS`], which is no failure.
    SuccessCode,
}

impl fmt::Display for InjectError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownFunction(name) => write!(f, "the mock simulates no function `{name}`"),
            Self::ZeroIndex => f.write_str("the next call or task is number 1, not 0"),
            Self::SuccessCode => f.write_str("an injected fault needs a code other than 0"),
        }
    }
}

impl std::error::Error for InjectError {}

#[derive(PartialEq)]
enum Target {
    Function(Function),
    /// A function of the C interface, by its exact name. One call of it may make several `Hal` calls.
    Export(String),
    AnyCall,
    Task,
}

struct Countdown {
    target: Target,
    remaining: u64,
    code: AclCode,
}

/// Counts calls and tasks, and picks those that are to fail.
#[derive(Default)]
pub(crate) struct Injector {
    calls: u64,
    armed: Vec<Countdown>,
}

impl Injector {
    pub fn calls(&self) -> u64 {
        self.calls
    }

    pub fn armed(&self) -> usize {
        self.armed.len()
    }

    /// Counts a call, which stands for `function` if for any vendor function.
    pub fn admit_call(&mut self, function: Option<Function>) -> Outcome {
        self.calls += 1;
        let code = self.count_down(|target| match *target {
            Target::Function(wanted) => {
                function.is_some_and(|called| wanted == called || wanted == plain_form(called))
            }
            Target::AnyCall => true,
            Target::Export(_) | Target::Task => false,
        });
        code.map_or(Ok(()), |code| fail(code, "the test injected this failure"))
    }

    pub fn admit_export(&mut self, name: &str) -> Outcome {
        let code = self.count_down(|target| matches!(target, Target::Export(it) if it == name));
        code.map_or(Ok(()), |code| fail(code, "an injected fault"))
    }

    /// Counts a task, and returns the fault that is to take its place.
    pub fn task_fault(&mut self) -> Option<Failure> {
        let code = self.count_down(|target| *target == Target::Task)?;
        Some(Failure::new(code, "the test injected this fault"))
    }

    /// Of several faults that fall on the same call, the one armed first gives the code.
    fn count_down(&mut self, matches: impl Fn(&Target) -> bool) -> Option<AclCode> {
        let mut fired = None;
        self.armed.retain_mut(|countdown| {
            countdown.remaining -= u64::from(matches(&countdown.target));
            if countdown.remaining == 0 {
                fired.get_or_insert(countdown.code);
            }
            countdown.remaining > 0
        });
        fired
    }
}

/// Each fault fires once, and any number can be armed together. `nth` counts from 1, over all threads.
impl MockNpu {
    /// Makes the `nth` next call of a vendor function, such as `"aclrtMalloc"`, return `code` and have
    /// no effect.
    ///
    /// A plain name also covers the variants that share its `Hal` method: `"aclrtCreateEvent"` counts
    /// `aclrtCreateEventWithFlag` too, but not the other way round. [`launch`](Self::launch) goes by
    /// `"aclrtLaunchKernel"`.
    pub fn fail_call(&self, function: &str, nth: u64, code: AclCode) -> Result<(), InjectError> {
        match Function::named(function).filter(|known| SIMULATED.contains(known)) {
            Some(function) => self.arm(Target::Function(function), nth, code),
            None => Err(InjectError::UnknownFunction(function.to_owned())),
        }
    }

    /// Makes the `nth` next call, whichever it is, return `code` and have no effect. The calls that
    /// count are those of [`Stats::calls`](crate::Stats::calls).
    pub fn fail_any_call(&self, nth: u64, code: AclCode) -> Result<(), InjectError> {
        self.arm(Target::AnyCall, nth, code)
    }

    /// Makes the `nth` kernel, copy, fill, model run or picture task to be queued from now fault with `code` when its
    /// turn comes, instead of running. Counting in queue order picks the same task under every seed.
    /// A blocking run of a model counts too.
    /// Captured tasks are queued by each launch of their graph, in the order of their capture.
    pub fn fail_task(&self, nth: u64, code: AclCode) -> Result<(), InjectError> {
        self.arm(Target::Task, nth, code)
    }

    /// As [`fail_call`](Self::fail_call), for the calls of [`call_export`](Self::call_export).
    #[doc(hidden)]
    pub fn fail_export(&self, name: &str, nth: u64, code: AclCode) -> Result<(), InjectError> {
        self.arm(Target::Export(name.to_owned()), nth, code)
    }

    fn arm(&self, target: Target, nth: u64, code: AclCode) -> Result<(), InjectError> {
        if nth == 0 {
            return Err(InjectError::ZeroIndex);
        }
        if code == AclCode::SUCCESS {
            return Err(InjectError::SuccessCode);
        }
        let countdown = Countdown { target, remaining: nth, code };
        self.shared.with(|state| state.injector.armed.push(countdown));
        Ok(())
    }
}
