//! What each C function means: its arguments, turned into a [`Call`].

use aclguard_hal::AclCode;
use aclguard_hal::table::{self, Action, Function, ObjectKind, Role};

use super::call::{
    BadValue, Call, CopyCall, EventCallForm, EventCreation, EventQuery, FOREVER, Family, FillCall,
    Handle, Jpeg, KernelKind, ModelFile, Operand, Pointer, Shape,
};
use super::runtime::unmodelled::Unmodelled;
use super::{Check, Validator, Verdict, dispatch};
use crate::config::ConfigFile;

/// An argument, as far as a reader can tell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Arg {
    /// NULL is 0.
    Int(i64),
    /// `offset` bytes past a handle or an address. The offset is `None` if it is unknown.
    Address { base: u64, offset: Option<u64> },
    /// The address of a variable, a string or an array.
    Local,
    #[default]
    Unknown,
}

impl Arg {
    pub fn handle(self) -> Handle {
        match self {
            Self::Int(0) => Handle::Null,
            Self::Address { base, offset: Some(0) } => Handle::Raw(base),
            // No object has the key 0.
            Self::Unknown | Self::Address { offset: None, .. } => Handle::Raw(0),
            Self::Int(_) | Self::Local | Self::Address { .. } => Handle::Wild,
        }
    }

    /// `None` for NULL.
    pub fn pointer(self) -> Option<Pointer> {
        Some(match self {
            Self::Int(0) => return None,
            Self::Int(_) => Pointer::Wild,
            Self::Address { base, offset: Some(offset) } => Pointer::At { base, offset },
            Self::Local => Pointer::Local,
            Self::Unknown | Self::Address { offset: None, .. } => Pointer::Unknown,
        })
    }

    /// An address that the row requires not to be NULL.
    fn required(self) -> Pointer {
        self.pointer().unwrap_or(Pointer::Unknown)
    }

    pub fn int(self) -> Option<i64> {
        if let Self::Int(value) = self { Some(value) } else { None }
    }

    pub fn size(self) -> Option<u64> {
        self.int().map(|value| value as u64)
    }
}

/// One call of a function of the table. Arguments that are missing count as unknown.
pub struct Decoder<'a> {
    pub function: Function,
    pub args: &'a [Arg],
    /// The file that the first argument of `aclInit` names.
    pub config: ConfigFile,
}

/// What a call's pointer arguments point to, as far as the caller can tell. No function takes two
/// arguments of one kind.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pointees<'a> {
    /// A string, without its terminator.
    pub text: Option<&'a [u8]>,
    /// An array of device ids or of dimensions, or all of an operation's arrays of counts and offsets.
    pub integers: Option<&'a [i64]>,
    pub strides: Option<&'a [i64]>,
    /// The members of a new list, or a single operator's input buffers.
    pub handles: Option<&'a [Arg]>,
    pub outputs: Option<&'a [Arg]>,
    /// What a launch uses that its executor does not say.
    pub operands: &'a [Operand],
    pub kernel: Option<KernelKind>,
    /// An option's value, a capture mode, or the descriptor that a subscription's configuration points to.
    pub value: Arg,
    /// The file that the call's path names, or the path in its load configuration.
    pub model: ModelFile<'a>,
    /// The header of the JPEG that the call reads.
    pub jpeg: Option<Jpeg>,
}

/// A call of the runtime that only its handler needs to know of, so that it needs no variant of
/// [`Call`]. The decoder's arm names the handler.
#[derive(Clone, Copy, Debug)]
pub struct Direct {
    handler: Handler,
    args: [Arg; 4],
}

type Handler = fn(&mut Validator, &mut Check, [Arg; 4]) -> Verdict;

impl Direct {
    pub(super) fn judge(&self, base: &mut Validator, check: &mut Check) -> Verdict {
        (self.handler)(base, check, self.args)
    }
}

/// Whether the validator knows what the function does, with ordinary arguments.
pub fn is_modelled(function: Function) -> bool {
    Decoder { function, args: &[], config: ConfigFile::Unknown }.call().is_modelled()
}

impl Decoder<'_> {
    pub fn call(&self) -> Call<'static> {
        self.call_seeing(Pointees::default())
    }

    pub fn call_seeing<'p>(&self, seen: Pointees<'p>) -> Call<'p> {
        use Function::*;
        // The commonest calls are spared the question to each area.
        if matches!(self.function, aclrtMemcpyAsync | aclrtMemsetAsync | aclrtMalloc | aclrtFree)
            || matches!(
                self.function,
                aclrtRecordEvent | aclrtStreamWaitEvent | aclrtSynchronizeStream
            )
        {
            return self.runtime_call();
        }

        #[cfg(feature = "alloc")]
        if self.function.signature().header == table::Header::Hccl {
            return self.collective_call(seen).unwrap_or_else(|| self.runtime_call());
        }

        #[cfg(feature = "alloc")]
        if self.function.signature().header.is_for_operators() {
            return self.operator_call(seen).map_or_else(|| self.runtime_call(), Call::Operator);
        }

        #[cfg(feature = "alloc")]
        if let Some(call) = self.batch_call(seen) {
            return call;
        }
        #[cfg(feature = "alloc")]
        if let Some(call) = self.supplement_call() {
            return call;
        }
        let call = self.inference_call(seen).or_else(|| self.profiling_call(seen));
        let call = call.or_else(|| self.graph_call(seen)).or_else(|| self.media_call(seen));
        call.unwrap_or_else(|| self.runtime_call())
    }

    /// As [`call`](Self::call), for a function that is not of graphs, models, media or the profiler.
    pub fn runtime_call(&self) -> Call<'static> {
        let (call, action) = (self.meaning(), self.function.signature().action);
        let is_empty = matches!(call, Call::Harmless) && action != Action::Harmless;
        match self.refused_null() {
            Some(parameter) if !is_empty && !matches!(call, Call::Unmodelled(_)) => {
                let code = match self.function {
                    Function::aclrtDeviceCanAccessPeer => AclCode::RT_PARAM_INVALID,
                    _ => AclCode::INVALID_PARAM,
                };
                Call::NullArgument { parameter, code, uses_device: action != Action::Harmless }
            }
            _ => call,
        }
    }

    /// The name of the first argument that is NULL where the vendor refuses that.
    pub(super) fn refused_null(&self) -> Option<&'static str> {
        let mut arguments = self.function.signature().parameters.iter().zip(self.args);
        arguments.find(|(it, arg)| it.is_required && **arg == Arg::Int(0)).map(|(it, _)| it.name)
    }

    pub(super) fn arg(&self, index: usize) -> Arg {
        self.args.get(index).copied().unwrap_or(Arg::Unknown)
    }

    pub(super) fn int(&self, index: usize) -> Option<i64> {
        let Arg::Int(value) = self.arg(index) else { return None };
        Some(self.function.signature().parameters.get(index)?.convert(value))
    }

    pub(super) fn size(&self, index: usize) -> Option<u64> {
        self.arg(index).size()
    }

    /// A handle that may be NULL.
    pub(super) fn any(&self, index: usize) -> Handle {
        self.arg(index).handle()
    }

    pub(super) fn pointer(&self, index: usize) -> Pointer {
        self.arg(index).required()
    }

    /// The argument as it arrives.
    pub(super) fn value(&self, index: usize) -> Arg {
        let is_int =
            self.function.signature().parameters.get(index).is_some_and(|it| it.role.is_integer());
        if is_int { self.int(index).map_or(Arg::Unknown, Arg::Int) } else { self.arg(index) }
    }

    fn direct(&self, handler: Handler) -> Call<'static> {
        Call::Direct(Direct { handler, args: core::array::from_fn(|index| self.value(index)) })
    }

    fn meaning(&self) -> Call<'static> {
        use Function::*;
        let function = self.function;
        match function {
            aclInit => Call::Init(self.config),
            aclFinalize => Call::Finalize,
            aclFinalizeReference => Call::FinalizeReference,

            aclrtSetDevice => Call::SetDevice(self.int(0)),
            aclrtResetDevice | aclrtResetDeviceForce => {
                Call::ResetDevice { device: self.int(0), force: function == aclrtResetDeviceForce }
            }
            aclrtGetDevice => Call::GetDevice,
            aclrtGetMemInfo => {
                let kinds = 0..=const { table::known("ACL_MEM_P2P_HUGE1G") };
                let code = AclCode::RT_INVALID_MEMORY_TYPE;
                self.bad_value(0, |it| kinds.contains(&it), "an `aclrtMemAttr`", code)
                    .unwrap_or_else(|| {
                        self.direct(|base, check, _| {
                            base.current(check)?;
                            check.proceed().map(|()| dispatch::Effect::None)
                        })
                    })
            }
            aclrtDeviceTaskAbort => self.direct(|base, check, [device, timeout, ..]| {
                base.abort_device(check, device.int(), timeout.int())
            }),
            aclrtSynchronizeDevice => Call::SynchronizeDevice(FOREVER),
            aclrtSynchronizeDeviceWithTimeout => Call::SynchronizeDevice(self.int(0)),
            aclrtDeviceCanAccessPeer => self.direct(|base, check, [_, device, peer, _]| {
                base.can_access_peer(check, device.int(), peer.int())
            }),
            aclrtDeviceEnablePeerAccess => {
                Call::SetPeerAccess { peer: self.int(0), flags: self.int(1), enable: true }
            }
            aclrtDeviceDisablePeerAccess => {
                Call::SetPeerAccess { peer: self.int(0), flags: None, enable: false }
            }
            aclrtCreateContext => Call::CreateContext(self.int(1)),
            aclrtDestroyContext => Call::DestroyContext(self.any(0)),
            aclrtSetCurrentContext => Call::SetCurrentContext(self.any(0)),
            aclrtGetCurrentContext => Call::GetCurrentContext,

            aclrtCreateStream => Call::CreateStream { flags: Some(0) },
            aclrtCreateStreamWithConfig => Call::CreateStream { flags: self.int(2) },
            aclrtDestroyStream | aclrtDestroyStreamForce => Call::DestroyStream {
                stream: self.any(0),
                force: function == aclrtDestroyStreamForce,
            },
            aclrtCtxGetCurrentDefaultStream => Call::GetDefaultStream,
            aclrtSynchronizeStream => Call::SynchronizeStream(self.any(0), FOREVER),
            aclrtSynchronizeStreamWithTimeout => Call::SynchronizeStream(self.any(0), self.int(1)),
            aclrtStreamQuery => Call::QueryStream(self.any(0)),
            aclrtStreamAbort => Call::AbortStream(self.any(0)),
            aclrtStreamStop => {
                self.direct(|base, check, [stream, ..]| base.stop_stream(check, stream.handle()))
            }
            aclrtSetStreamFailureMode => self.direct(|base, check, [stream, mode, ..]| {
                base.set_failure_mode(check, stream.handle(), mode.int())
            }),

            aclrtCreateEvent => Call::CreateEvent(EventCreation::Plain),
            aclrtCreateEventWithFlag => Call::CreateEvent(EventCreation::WithFlag(self.int(1))),
            aclrtCreateEventExWithFlag => Call::CreateEvent(EventCreation::Ex(self.int(1))),
            aclrtDestroyEvent => Call::DestroyEvent(self.any(0)),
            aclrtRecordEvent => Call::RecordEvent {
                event: self.any(0),
                stream: self.any(1),
                form: EventCallForm::Basic,
            },
            aclrtRecordEventWithFlag => Call::RecordEvent {
                event: self.any(0),
                stream: self.any(1),
                form: self.form_with_flag(2, Some(0)),
            },
            aclrtStreamWaitEvent => Call::WaitEvent {
                event: self.any(1),
                stream: self.any(0),
                form: EventCallForm::Basic,
            },
            aclrtStreamWaitEventWithFlag => Call::WaitEvent {
                event: self.any(1),
                stream: self.any(0),
                form: self.form_with_flag(3, self.int(2)),
            },
            aclrtStreamWaitEventWithTimeout => Call::WaitEvent {
                event: self.any(1),
                stream: self.any(0),
                form: EventCallForm::WithSeconds(self.int(2)),
            },
            aclrtResetEvent => Call::ResetEvent { event: self.any(0), stream: self.any(1) },
            aclrtSynchronizeEvent => Call::SynchronizeEvent(self.any(0), FOREVER),
            aclrtSynchronizeEventWithTimeout => Call::SynchronizeEvent(self.any(0), self.int(1)),
            aclrtQueryEventStatus => Call::QueryEvent(self.any(0), EventQuery::Status),
            aclrtQueryEventWaitStatus => Call::QueryEvent(self.any(0), EventQuery::Waits),
            aclrtQueryEvent => Call::QueryEvent(self.any(0), EventQuery::Legacy),
            aclrtEventElapsedTime => Call::EventTime { start: self.any(1), end: Some(self.any(2)) },
            aclrtEventGetTimestamp => Call::EventTime { start: self.any(0), end: None },
            aclrtCreateNotify => Call::CreateNotify { flags: self.int(1) },
            aclrtDestroyNotify => Call::DestroyNotify(self.any(0)),
            aclrtGetNotifyId => {
                self.direct(|base, check, [notify, ..]| base.share_notify(check, notify.handle()))
            }
            #[cfg(feature = "alloc")]
            aclrtValueWrite | aclrtValueWait => Call::Value(super::values::ValueCall {
                address: self.pointer(0),
                value: self.size(1),
                flag: self.int(2),
                stream: self.any(3),
                is_wait: function == aclrtValueWait,
            }),
            aclrtRecordNotify => Call::RecordNotify { notify: self.any(0), stream: self.any(1) },
            aclrtWaitAndResetNotify => Call::WaitNotify {
                notify: self.any(0),
                stream: self.any(1),
                expires: self.int(2) > Some(0),
            },

            aclrtMalloc
            | aclrtMallocCached
            | aclrtMallocAlign32
            | aclrtMallocWithCfg
            | aclrtMallocForTaskScheduler => {
                let padded = matches!(function, aclrtMalloc | aclrtMallocCached)
                    && !self.has_gigabyte_pages();
                Call::Allocate { family: Family::Device, size: self.size(1), padded }
            }
            aclrtMallocHost | aclrtMallocHostWithCfg => {
                Call::Allocate { family: Family::Pinned, size: self.size(1), padded: false }
            }
            aclrtReserveMemAddress | aclrtReserveMemAddressNoUCMemory => {
                let bad =
                    self.bad_value(4, |it| matches!(it, 0 | 1), "0 or 1", AclCode::INVALID_PARAM);
                bad.filter(|_| function == aclrtReserveMemAddress)
                    .unwrap_or(Call::Reserve(self.size(1)))
            }
            aclrtReleaseMemAddress => {
                Call::Free { family: Family::Device, pointer: self.pointer(0), synchronize: false }
            }
            aclrtFree | aclrtFreeWithDevSync => Call::Free {
                family: Family::Device,
                pointer: self.pointer(0),
                synchronize: function != aclrtFree,
            },
            aclrtFreeHost | aclrtFreeHostWithDevSync => Call::Free {
                family: Family::Pinned,
                pointer: self.pointer(0),
                synchronize: function != aclrtFreeHost,
            },
            aclrtMemPoolFreeAsync => self.direct(|base, check, [start, stream, ..]| {
                base.free_in_order(check, start.required(), stream.handle())
            }),
            aclrtHostRegister => {
                const TYPES: i64 = table::known("ACL_HOST_REGISTER_IOMEMORY")
                    | table::known("ACL_HOST_REGISTER_READONLY");
                let code = AclCode::RT_FEATURE_NOT_SUPPORT;
                let bad =
                    self.bad_value(2, |it| it & !TYPES == 0, "an `aclrtHostRegisterType`", code);
                bad.filter(|_| self.size(1) != Some(0)).unwrap_or_else(|| {
                    self.direct(|base, check, [start, size, ..]| {
                        base.register(check, start.required(), size.size(), None)
                    })
                })
            }
            aclrtHostRegisterV2 => self.direct(|base, check, [start, size, flags, _]| {
                base.register(check, start.required(), size.size(), flags.int())
            }),
            aclrtMemFlush | aclrtMemInvalidate => self.direct(|base, check, [start, size, ..]| {
                base.sync_cache(check, start.required(), size.size())
            }),
            aclrtHostUnregister => Call::Unregister(self.pointer(0)),
            aclrtMemcpy
            | aclrtMemcpyAsync
            | aclrtMemset
            | aclrtMemsetAsync
            | aclrtMemsetD32
            | aclrtMemsetD32Async
            | aclrtMemcpyAsyncWithCondition
                if self.size(3) == Some(0) =>
            {
                Call::Harmless
            }
            aclrtMemcpy2d | aclrtMemcpy2dAsync
                if self.size(4) == Some(0) || self.size(5) == Some(0) =>
            {
                Call::Harmless
            }
            aclrtMemcpy | aclrtMemcpyAsync | aclrtMemcpyAsyncWithCondition => {
                self.copy(Shape::Linear { dest_max: self.size(1), count: self.size(3) })
            }
            aclrtMemcpy2d | aclrtMemcpy2dAsync => self.copy(Shape::Rows {
                dst_pitch: self.size(1),
                src_pitch: self.size(3),
                width: self.size(4),
                height: self.size(5),
            }),
            aclrtMemset | aclrtMemsetAsync => Call::Fill(FillCall {
                dst: self.pointer(0),
                dest_max: self.size(1),
                count: self.size(3),
                stream: self.first(ObjectKind::Stream),
            }),
            aclrtMemsetD32 | aclrtMemsetD32Async => Call::FillWords(FillCall {
                dst: self.pointer(0),
                dest_max: self.size(1),
                count: self.size(3).map(|words| words.wrapping_mul(4)),
                stream: self.first(ObjectKind::Stream),
            }),

            aclrtSubscribeReport => Call::Subscribe { thread: self.size(0), stream: self.any(1) },
            aclrtUnSubscribeReport => {
                Call::Unsubscribe { thread: self.size(0), stream: self.any(1) }
            }
            aclrtLaunchCallback => Call::LaunchCallback {
                stream: self.any(3),
                is_null: self.any(0) == Handle::Null,
                block_type: self.int(2),
            },
            aclrtLaunchHostFunc => {
                Call::LaunchHostFunc { stream: self.any(0), is_null: self.any(1) == Handle::Null }
            }
            aclrtProcessReport => Call::ProcessReport(self.int(0)),

            #[cfg(feature = "alloc")]
            _ if let Some(call) = self.auxiliary_call() => Call::Auxiliary(call),
            _ if function.signature().action == Action::Harmless => Call::Harmless,
            _ if matches!(function.signature().action, Action::Asks | Action::AsksDevice) => {
                Call::Plain(Unmodelled::new(function, |kind| self.first(kind)))
            }
            _ => Call::Unmodelled(Unmodelled::new(function, |kind| self.first(kind))),
        }
    }

    /// The refusal of a known number that `fits` does not take.
    pub(super) fn bad_value(
        &self,
        index: usize,
        fits: impl FnOnce(i64) -> bool,
        allowed: &'static str,
        code: AclCode,
    ) -> Option<Call<'static>> {
        let (value, parameter) =
            (self.int(index)?, self.function.signature().parameters[index].name);
        (!fits(value)).then_some(Call::BadValue(BadValue { parameter, value, allowed, code }))
    }

    fn copy(&self, shape: Shape) -> Call<'static> {
        let kind = self.function.signature().position(Role::CopyKind).and_then(|it| self.int(it));
        let (dst, src, stream) = (self.pointer(0), self.pointer(2), self.first(ObjectKind::Stream));
        Call::Copy(CopyCall { dst, src, shape, kind, stream })
    }

    /// The first argument that is a handle of this kind.
    pub(super) fn first(&self, kind: ObjectKind) -> Option<Handle> {
        self.function.signature().find(|role| role.kind() == Some(kind)).map(|it| self.any(it))
    }

    fn form_with_flag(&self, flag: usize, timeout: Option<i64>) -> EventCallForm {
        match self.int(flag) {
            Some(flag) if flag == const { table::known("ACL_EVENT_RECORD_EXTERNAL") } => {
                EventCallForm::External { timeout }
            }
            flag => EventCallForm::WithFlag(flag),
        }
    }

    fn has_gigabyte_pages(&self) -> bool {
        const POLICIES: [i64; 2] = [
            table::known("ACL_MEM_MALLOC_HUGE1G_ONLY"),
            table::known("ACL_MEM_MALLOC_HUGE1G_ONLY_P2P"),
        ];
        self.int(2).is_some_and(|policy| POLICIES.contains(&policy))
    }
}
