//! What a row of the table says.

use super::{Function, ObjectKind};

/// The vendor header that declares a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Header {
    BaseRt,
    Rt,
    BaseMdl,
    Mdl,
    Prof,
    Dvpp,
    Op,
    OpCompiler,
    Blas,
    Meta,
    NnBase,
    Hccl,
    /// `aclnnop/aclnn_NAME.h`, for a function that works on the host and stands beside an operator.
    Beside(&'static str),
    /// An operator's own, or one that the stand-in toolkit does not have.
    Unlisted,
}

impl Header {
    /// Its path below the include folder, unless it is among the operators' headers.
    pub const fn path(self) -> Option<&'static str> {
        Some(match self {
            Self::BaseRt => "acl/acl_base_rt.h",
            Self::Rt => "acl/acl_rt.h",
            Self::BaseMdl => "acl/acl_base_mdl.h",
            Self::Mdl => "acl/acl_mdl.h",
            Self::Prof => "acl/acl_prof.h",
            Self::Dvpp => "acl/ops/acl_dvpp.h",
            Self::Op => "acl/acl_op.h",
            Self::OpCompiler => "acl/acl_op_compiler.h",
            Self::Blas => "acl/ops/acl_cblas.h",
            Self::Meta => "aclnn/acl_meta.h",
            Self::NnBase => "aclnn/aclnn_base.h",
            Self::Hccl => "hccl/hccl.h",
            Self::Beside(_) | Self::Unlisted => return None,
        })
    }

    /// Whether it belongs to one of the operator interfaces, to HCCL, or to the library below AscendCL.
    pub const fn is_for_operators(self) -> bool {
        !matches!(
            self,
            Self::BaseRt | Self::Rt | Self::BaseMdl | Self::Mdl | Self::Prof | Self::Dvpp
        )
    }
}

/// What a function does with an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// An integer, enumerator or set of flags.
    Int,
    /// The length of the string or array beside it, which pyACL leaves out.
    Length,
    /// An `aclrtMemcpyKind`, which says where the memory that is read and written lies.
    CopyKind,
    /// A thread's id.
    Thread,
    ModelId,
    Float,

    /// A handle, or an address that the function keeps or only asks about.
    Uses(ObjectKind),
    /// The bytes behind it are read, now or by a task.
    Reads(ObjectKind),
    Writes(ObjectKind),
    /// They are read and written.
    Updates(ObjectKind),
    Releases(ObjectKind),
    /// Pageable memory that the function makes known to the device.
    Registers,
    /// The bytes of a JPEG file. Their number follows.
    Jpeg,
    /// The bytes of a model file. Their number follows.
    ModelImage,

    /// A C string that is read.
    Text,
    ModelPath,
    /// The path of `aclInit`'s configuration.
    ConfigPath,
    /// An array of integers that is read.
    Integers,
    /// A second array of integers: the strides of a view, or the room for each copy of a batch.
    Strides,
    /// An array of handles, which the new list takes over.
    Members(ObjectKind),
    /// An array of data buffers, or of addresses, whose bytes a task reads.
    InputBuffers,
    OutputBuffers,
    /// An `aclmdlIODims` that is read.
    Dims,
    /// The address of an option's value. The option stands before it, and the value's size after it.
    LoadOption,
    /// The address of a file descriptor, which a later call reads and may close.
    Descriptor,
    /// The address of an `HcclRootInfo`, which is the same on all ranks of one communicator.
    RootInfo,
    /// The path of the file that lists a communicator's ranks.
    RankTable,
    /// An array with a 64-bit number for each rank of the call's communicator.
    PerRank,
    /// The same for each pair of ranks.
    PerPair,
    /// An array of `HcclSendRecvItem`.
    Transfers,
    /// The address of a structure or array that no rule reads.
    Data,
    /// A pointer that is only handed to a callback.
    UserData,
    Callback,

    /// The address of a variable that receives a handle or an address.
    Gives(ObjectKind),
    /// An array, each of whose elements receives a handle.
    GivesEach(ObjectKind),
    /// The address of an `HcclRootInfo` that is written.
    NewRootInfo,
    /// The address of a variable that receives a number.
    Out,
    /// The address of a variable that receives a model's id.
    NewModelId,
    /// The address of a number that is read, and then replaced.
    Exchanges,
    /// The address of a structure, array or string that is written.
    Fills,

    /// A structure passed by value.
    Struct,
    /// A first argument of that kind with more than 16 bytes, which no register takes.
    LargeStruct,
    /// Any number of further arguments.
    Variadic,
}

impl Role {
    pub const fn is_integer(self) -> bool {
        matches!(self, Self::Int | Self::Length | Self::CopyKind | Self::Thread | Self::ModelId)
    }

    pub const fn is_text(self) -> bool {
        matches!(self, Self::Text | Self::ModelPath | Self::ConfigPath | Self::RankTable)
    }

    /// Whether the function stores something there.
    pub const fn is_output(self) -> bool {
        matches!(
            self,
            Self::Gives(_) | Self::Out | Self::NewModelId | Self::Exchanges | Self::Fills
        ) || matches!(self, Self::GivesEach(_) | Self::NewRootInfo)
    }

    /// What the argument is a handle or an address of.
    pub const fn kind(self) -> Option<ObjectKind> {
        match self {
            Self::Uses(kind)
            | Self::Reads(kind)
            | Self::Writes(kind)
            | Self::Updates(kind)
            | Self::Releases(kind) => Some(kind),
            Self::Registers | Self::Jpeg | Self::ModelImage | Self::Descriptor => {
                Some(ObjectKind::Memory)
            }
            _ => None,
        }
    }

    pub const fn is_memory(self) -> bool {
        matches!(self.kind(), Some(kind) if kind.is_memory())
    }

    pub const fn is_handle(self) -> bool {
        matches!(self.kind(), Some(kind) if !kind.is_memory())
    }
}

/// What a function returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Returns {
    /// A status, which is 0 for success.
    Code,
    Nothing,
    /// A number, which is 0 after a failure.
    Int,
    /// A number, which is this after a failure.
    IntOr(i64),
    Float,
    Text,
    /// A new object, or NULL after a failure.
    Creates(ObjectKind),
    /// An object or an address that was there before, or NULL after a failure.
    Gives(ObjectKind),
}

impl Returns {
    pub const fn kind(self) -> Option<ObjectKind> {
        if let Self::Creates(kind) | Self::Gives(kind) = self { Some(kind) } else { None }
    }
}

/// What a function does, beyond what its parameters and its result say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Nothing more, or what its area's decoder says.
    Other,
    /// It needs no state, and changes none.
    Harmless,
    /// It reads or sets something that no rule depends on. A NULL stream needs a current context.
    Asks,
    /// As `Asks`, and it always needs a current context.
    AsksDevice,

    /// It stores its second argument in the description that is its first.
    Sets(Field),
    /// It returns what this function stored in the description.
    Gets(Function),
    /// It reads the object that is its first argument, in some other way.
    Inspects,
    /// It may change anything of the object that is its first argument.
    Changes,
    /// It adds its other arguments to the list that is its first.
    Appends,
    /// It opens the channel that its first argument describes.
    Opens,
    Closes,
    /// It gives a tensor of an executor another address.
    Repoints,

    /// It queues a task of the runtime's.
    Queues,
    /// It queues tasks of another library's, whose checks of the stream we do not know.
    QueuesElsewhere,
    LaunchesKernel,
    /// It is the second phase of an `aclnn` operator.
    LaunchesOperator,
    /// It queues a single operator of the older interface, as any number of kernels.
    Executes,
    /// The calling thread waits for queued work.
    Waits,
    /// It gives a status, which is this once the work is over.
    Polls(i64),
    /// It begins, ends or takes part in a capture.
    Captures,

    /// The stream's later tasks wait for something that we cannot see.
    HoldsStream,
    /// It changes or reads something of the stream that a capture cannot hold.
    ConfiguresStream,
    /// It may queue any tasks on the stream, and may see its work over.
    UsesStream,
    /// It adds a conditional task to the stream's capture.
    Branches,
    /// Kernels or other processes drive the event or notify from now on.
    SharesSignal,
    ResetsNotifies,
    EndsAllWork,
}

/// A field of a media description.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Data,
    Size,
    Format,
    Width,
    Height,
    WidthStride,
    HeightStride,
    Left,
    Right,
    Top,
    Bottom,
    EndOfStream,
    Interpolation,
    ChannelId,
    Thread,
    Callback,
    BitRate,
    KeyFrameInterval,
    /// One that no rule reads.
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    pub role: Role,
    pub name: &'static str,
    pub c_type: &'static str,
    /// For an array, the index of the parameter that holds its length.
    pub count: Option<u8>,
    /// The vendor refuses NULL here before it does anything else.
    pub is_required: bool,
}

impl Parameter {
    pub const fn new(role: Role, name: &'static str, c_type: &'static str) -> Self {
        Self { role, name, c_type, count: None, is_required: false }
    }

    /// How C stores the number or handle that the parameter is, or that it points to.
    pub fn number(&self) -> Number {
        let bare = self.c_type.strip_prefix("const ").unwrap_or(self.c_type);
        let (bytes, is_signed) = match bare.strip_suffix(" *").unwrap_or(bare) {
            "int64_t" => (8, true),
            "size_t" | "uint64_t" | "double" => (8, false),
            "uint32_t" | "float" => (4, false),
            "uint16_t" | "aclFloat16" => (2, false),
            "int16_t" => (2, true),
            "uint8_t" | "bool" => (1, false),
            "int8_t" => (1, true),
            _ if matches!(self.role, Role::PerRank | Role::PerPair) => (8, false),
            _ if matches!(self.role, Role::Gives(_)) || bare.ends_with("**") => (8, false),
            _ => (4, true),
        };
        Number { bytes, is_signed, is_float: matches!(bare, "float" | "double" | "float *") }
    }

    /// The value that arrives when C passes `value` for this integer parameter.
    pub fn convert(&self, value: i64) -> i64 {
        self.number().convert(value)
    }
}

/// The representation of a C number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    pub bytes: u8,
    pub is_signed: bool,
    pub is_float: bool,
}

impl Number {
    /// The value whose low bits are those of `word`. Unsigned values of 64 bits keep their bits.
    #[inline]
    pub const fn convert(self, word: i64) -> i64 {
        let unused = 64 - 8 * self.bytes as u32;
        if self.is_signed {
            word << unused >> unused
        } else {
            ((word as u64) << unused >> unused) as i64
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Signature {
    pub header: Header,
    pub name: &'static str,
    pub parameters: &'static [Parameter],
    pub returns: Returns,
    pub return_type: &'static str,
    pub action: Action,
    pub pyacl: Option<&'static str>,
}

impl Signature {
    /// The index of the first parameter whose role passes the test.
    pub fn find(&self, is_wanted: impl Fn(Role) -> bool) -> Option<usize> {
        self.parameters.iter().position(|parameter| is_wanted(parameter.role))
    }

    pub fn position(&self, role: Role) -> Option<usize> {
        self.find(|it| it == role)
    }

    pub fn stream(&self) -> Option<usize> {
        self.find(|role| role.kind() == Some(ObjectKind::Stream))
    }

    /// The parameter that receives the handle that the function gives, or else its first number.
    pub fn output(&self) -> Option<usize> {
        let number = |role| {
            matches!(role, Role::Out | Role::NewModelId | Role::NewRootInfo | Role::Exchanges)
        };
        self.find(|role| matches!(role, Role::Gives(_))).or_else(|| self.find(number))
    }

    /// Whether it queues kernels.
    pub const fn is_launch(&self) -> bool {
        matches!(self.action, Action::LaunchesKernel | Action::LaunchesOperator | Action::Executes)
    }
}
