//! A call, as the validator sees it. `None` stands for a number that we could not see.

use aclguard_hal::AclCode;

#[cfg(feature = "alloc")]
pub use super::collectives::call::*;
pub use super::decode::Direct;
pub use super::graphs::GraphCall;
pub use super::media::call::*;
pub use super::models::call::*;
#[cfg(feature = "alloc")]
pub use super::operators::call::*;
pub use super::profiling::call::*;
pub use super::runtime::unmodelled::Unmodelled;
use crate::config::ConfigFile;

/// A context, stream, event or notify argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handle {
    Null,
    /// The vendor's value. One that the validator has never seen is unknown.
    Raw(u64),
    /// Certainly no handle.
    Wild,
}

/// A memory argument that is not NULL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pointer {
    /// `offset` bytes past the address `base`. A reader of text keeps the two apart, so that a
    /// pointer past the end still belongs to its buffer.
    At {
        base: u64,
        offset: u64,
    },
    /// Some ordinary variable of the program.
    Local,
    /// A number that no allocation returned.
    Wild,
    Unknown,
}

impl Pointer {
    pub const fn at(address: u64) -> Self {
        Self::At { base: address, offset: 0 }
    }
}

/// The allocator that a call belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Device,
    Pinned,
    /// `malloc` and `free`
    Pageable,
    /// `acldvppMalloc`. Once allocated, it counts as device memory.
    Media,
}

/// Bytes that a kernel uses.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub pointer: Pointer,
    pub size: Option<u64>,
    pub write: bool,
}

/// The cores that a kernel runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KernelKind {
    Cube,
    Vector,
    Mixed,
    Cpu,
    /// Any number of tasks, of any kind: what a real operator library queues.
    Opaque,
}

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Linear { dest_max: Option<u64>, count: Option<u64> },
    Rows { dst_pitch: Option<u64>, src_pitch: Option<u64>, width: Option<u64>, height: Option<u64> },
}

/// A copy of at least one byte. Without a stream it blocks.
#[derive(Clone, Copy, Debug)]
pub struct CopyCall {
    pub dst: Pointer,
    pub src: Pointer,
    pub shape: Shape,
    pub kind: Option<i64>,
    pub stream: Option<Handle>,
}

/// A fill of at least one byte. Without a stream it blocks.
#[derive(Clone, Copy, Debug)]
pub struct FillCall {
    pub dst: Pointer,
    pub dest_max: Option<u64>,
    pub count: Option<u64>,
    pub stream: Option<Handle>,
}

/// A number that a parameter does not take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BadValue {
    pub parameter: &'static str,
    pub value: i64,
    pub allowed: &'static str,
    pub code: AclCode,
}

/// Several copies in one call. An array is `None` if it is unknown.
#[cfg(feature = "alloc")]
#[derive(Clone, Copy, Debug)]
pub struct CopyBatch<'a> {
    pub targets: Option<&'a [super::decode::Arg]>,
    pub rooms: Option<&'a [i64]>,
    pub sources: Option<&'a [super::decode::Arg]>,
    pub sizes: Option<&'a [i64]>,
    /// The numbers of copies and of attributes.
    pub counts: [Option<u64>; 2],
    pub stream: Option<Handle>,
}

/// A host wait's time limit in milliseconds; -1 for none.
pub type Millis = Option<i64>;
pub const FOREVER: Millis = Some(-1);

#[derive(Clone, Copy, Debug)]
pub enum EventCreation {
    Plain,
    WithFlag(Option<i64>),
    Ex(Option<i64>),
}

/// The ways in which the host asks about an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventQuery {
    /// `aclrtQueryEventStatus`
    Status,
    /// `aclrtQueryEvent`
    Legacy,
    /// `aclrtQueryEventWaitStatus`, which asks about the waits and not the record.
    Waits,
}

/// The variant of a record or a stream wait.
#[derive(Clone, Copy, Debug)]
pub enum EventCallForm {
    Basic,
    WithFlag(Option<i64>),
    /// The call has the external flag. Only a wait has a time limit.
    External {
        timeout: Option<i64>,
    },
    WithSeconds(Option<i64>),
}

#[derive(Clone, Copy, Debug)]
pub enum Call<'a> {
    /// Returns 0 before any check, or has no state.
    Harmless,
    /// The vendor's wrapper refuses it before any other check.
    NullArgument {
        parameter: &'static str,
        code: AclCode,
        uses_device: bool,
    },
    /// A real function whose meaning we do not know.
    Unmodelled(Unmodelled),
    /// Its row says all that there is to judge.
    Plain(Unmodelled),
    /// The vendor's wrapper refuses this number before any other check.
    BadValue(BadValue),
    /// A fill of 32-bit words. Its count is in bytes.
    FillWords(FillCall),
    #[cfg(feature = "alloc")]
    CopyBatch(CopyBatch<'a>),
    #[cfg(feature = "alloc")]
    Value(super::values::ValueCall),
    Direct(Direct),
    #[cfg(feature = "alloc")]
    Auxiliary(super::auxiliary::AuxiliaryCall),

    Init(ConfigFile),
    Finalize,
    FinalizeReference,

    SetDevice(Option<i64>),
    ResetDevice {
        device: Option<i64>,
        force: bool,
    },
    GetDevice,
    SynchronizeDevice(Millis),
    SetPeerAccess {
        peer: Option<i64>,
        flags: Option<i64>,
        enable: bool,
    },
    CreateContext(Option<i64>),
    DestroyContext(Handle),
    SetCurrentContext(Handle),
    GetCurrentContext,
    /// `aclrtGetCurrentContext` just after setting this device.
    GetDefaultContext(i32),

    CreateStream {
        flags: Option<i64>,
    },
    DestroyStream {
        stream: Handle,
        force: bool,
    },
    GetDefaultStream,
    SynchronizeStream(Handle, Millis),
    QueryStream(Handle),
    AbortStream(Handle),

    CreateEvent(EventCreation),
    DestroyEvent(Handle),
    RecordEvent {
        event: Handle,
        stream: Handle,
        form: EventCallForm,
    },
    WaitEvent {
        event: Handle,
        stream: Handle,
        form: EventCallForm,
    },
    ResetEvent {
        event: Handle,
        stream: Handle,
    },
    SynchronizeEvent(Handle, Millis),
    QueryEvent(Handle, EventQuery),
    /// `aclrtEventElapsedTime`, or with no `end` `aclrtEventGetTimestamp`.
    EventTime {
        start: Handle,
        end: Option<Handle>,
    },
    CreateNotify {
        flags: Option<i64>,
    },
    DestroyNotify(Handle),
    RecordNotify {
        notify: Handle,
        stream: Handle,
    },
    WaitNotify {
        notify: Handle,
        stream: Handle,
        expires: bool,
    },

    Allocate {
        family: Family,
        size: Option<u64>,
        padded: bool,
    },
    Free {
        family: Family,
        pointer: Pointer,
        synchronize: bool,
    },
    /// A range of virtual addresses. Whatever is mapped there is device memory.
    Reserve(Option<u64>),
    Unregister(Pointer),
    Copy(CopyCall),
    Fill(FillCall),
    /// The host takes a reference to these bytes, which may outlast a callback that it is in.
    Borrow(Operand),
    /// The host uses these bytes until the call is finished.
    Visit(Operand),
    /// A watcher saw the bytes here change while an upload from them was pending.
    SourceChanged(Pointer),
    Launch {
        stream: Handle,
        operands: &'a [Operand],
        kind: Option<KernelKind>,
    },
    Graph(GraphCall),

    Subscribe {
        thread: Option<u64>,
        stream: Handle,
    },
    Unsubscribe {
        thread: Option<u64>,
        stream: Handle,
    },
    LaunchCallback {
        stream: Handle,
        is_null: bool,
        block_type: Option<i64>,
    },
    LaunchHostFunc {
        stream: Handle,
        is_null: bool,
    },
    ProcessReport(Millis),
    /// The calling thread starts to run the stream's next callback.
    EnterCallback(Handle),
    ExitCallback,

    Model(ModelCall<'a>),
    Descriptor(DescriptorCall<'a>),
    Profiler(ProfilerCall<'a>),
    Marker(MarkerCall<'a>),
    Media(MediaCall<'a>),
    #[cfg(feature = "alloc")]
    Operator(OperatorCall<'a>),
    #[cfg(feature = "alloc")]
    Collective(CollectiveCall<'a>),
}

impl Call<'_> {
    /// Whether the call queues a kernel or an operator.
    pub fn is_launch(&self) -> bool {
        match self {
            Call::Launch { .. } => true,
            #[cfg(feature = "alloc")]
            Call::Operator(call) => {
                matches!(call, OperatorCall::Launch(_) | OperatorCall::Execute(_))
            }
            _ => false,
        }
    }

    /// Whether what it does is decided by bytes that no front reads.
    pub fn rests_on_unread_memory(&self) -> bool {
        match self {
            #[cfg(feature = "alloc")]
            Call::Auxiliary(call) => call.rests_on_unread_memory(),
            _ => false,
        }
    }

    /// Whether the call needs an initialized runtime.
    pub(super) fn uses_device(&self) -> bool {
        match *self {
            Call::Harmless
            | Call::Init(_)
            | Call::Finalize
            | Call::FinalizeReference
            | Call::SourceChanged(_)
            | Call::EnterCallback(_)
            | Call::ExitCallback => false,
            Call::Allocate { family, .. } | Call::Free { family, .. } => family != Family::Pageable,
            Call::NullArgument { uses_device, .. } => uses_device,
            Call::Unmodelled(call) | Call::Plain(call) => call.uses_device,
            #[cfg(feature = "alloc")]
            Call::Auxiliary(call) => call.row().uses_device,
            // The other calls for models check this themselves.
            Call::Model(call) => matches!(call, ModelCall::Unload(_)),
            Call::Media(call) => matches!(
                call,
                MediaCall::Open(_)
                    | MediaCall::Close(_)
                    | MediaCall::Task { .. }
                    | MediaCall::SendPacket { .. }
                    | MediaCall::SendPicture { .. }
            ),
            #[cfg(feature = "alloc")]
            Call::Operator(_) => self.is_launch(),
            #[cfg(feature = "alloc")]
            Call::Collective(call) => call.uses_device(),
            Call::Descriptor(_) | Call::Profiler(_) | Call::Marker(_) => false,
            _ => true,
        }
    }

    /// What a call does that a callback must not.
    pub(super) fn forbidden_in_callback(&self) -> Option<&'static str> {
        Some(match *self {
            Call::Allocate { family: Family::Pageable, .. }
            | Call::Free { family: Family::Pageable, .. } => return None,
            Call::Allocate { .. }
            | Call::CreateContext(_)
            | Call::CreateStream { .. }
            | Call::CreateEvent(_)
            | Call::CreateNotify { .. } => "allocates",
            Call::Free { .. }
            | Call::DestroyContext(_)
            | Call::DestroyStream { .. }
            | Call::DestroyEvent(_)
            | Call::DestroyNotify(_)
            | Call::Graph(GraphCall::Destroy(_))
            | Call::ResetDevice { .. }
            | Call::Finalize => "releases a resource",
            Call::SynchronizeDevice(_)
            | Call::SynchronizeStream(..)
            | Call::SynchronizeEvent(..) => "waits for the device",
            Call::AbortStream(_) => "aborts a stream",
            #[cfg(feature = "alloc")]
            Call::Collective(call) if call.queues() => "queues a task",
            _ if self.is_launch() => "queues a task",
            Call::Copy(copy) if copy.stream.is_none() => return None,
            Call::Fill(fill) | Call::FillWords(fill) if fill.stream.is_none() => return None,
            #[cfg(feature = "alloc")]
            Call::Value(_) | Call::CopyBatch(CopyBatch { stream: Some(_), .. }) => "queues a task",
            #[cfg(feature = "alloc")]
            Call::Auxiliary(call) if call.queues() => "queues a task",
            Call::Copy(_)
            | Call::Fill(_)
            | Call::FillWords(_)
            | Call::Graph(
                GraphCall::Launch { .. } | GraphCall::Begin { .. } | GraphCall::BeginUpdate { .. },
            )
            | Call::LaunchCallback { .. }
            | Call::LaunchHostFunc { .. }
            | Call::Media(MediaCall::Task { .. })
            | Call::RecordEvent { .. }
            | Call::WaitEvent { .. }
            | Call::ResetEvent { .. }
            | Call::RecordNotify { .. }
            | Call::WaitNotify { .. } => "queues a task",
            Call::Model(ModelCall::Load(_) | ModelCall::LoadWithConfig { .. }) => "loads a model",
            Call::Model(ModelCall::Unload(_)) => "unloads a model",
            Call::Model(ModelCall::Execute(_)) => "runs a model",
            _ => return None,
        })
    }

    /// What a call does that needs the lock on its context's list of streams.
    #[cfg(feature = "std")]
    pub(super) fn use_of_stream_lock(&self) -> Option<&'static str> {
        Some(match self {
            Call::CreateStream { .. } => "creates a stream",
            Call::DestroyStream { .. } => "destroys a stream",
            Call::Graph(GraphCall::Begin { .. }) => "begins a capture",
            Call::Graph(GraphCall::Destroy(_)) => "destroys a graph",
            Call::Model(ModelCall::Load(_) | ModelCall::LoadWithConfig { .. }) => "loads a model",
            Call::Model(ModelCall::Unload(_)) => "unloads a model",
            _ => return None,
        })
    }
}
