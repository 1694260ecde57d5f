//! What can go wrong with communicators and their operations, on one rank and between ranks.

use core::fmt::{self, Formatter};

use aclguard_hal::table::hccl::{self, BAD_ARGUMENT, NOT_SUPPORTED, NULL_POINTER, RUNTIME};

use crate::finding::Names;
use crate::validator::prelude::*;

/// A value in a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Detail {
    Number(u64),
    Name(&'static str),
    /// A constant, with the start of its name.
    Constant(&'static str, i32),
    /// The position of a call among the captured ones of its communicator.
    Capture(Option<u64>),
}

impl Detail {
    pub fn of(prefix: &'static str, value: i32) -> Self {
        Self::Constant(prefix, value)
    }
}

impl fmt::Display for Detail {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Number(number) => number.fmt(f),
            Self::Name(name) => write!(f, "`{name}`"),
            Self::Constant(prefix, value) => match hccl::name_of(prefix, value.into()) {
                Some(name) => Self::Name(name).fmt(f),
                None => value.fmt(f),
            },
            Self::Capture(Some(position)) => write!(f, "captured collective {position}"),
            Self::Capture(None) => f.write_str("a call outside any graph"),
        }
    }
}

impl Show for Detail {
    fn show(&self, _: &dyn Names, f: &mut Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The lowest of some ranks, and how many others there are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SomeRanks(pub u32, pub u32);

impl Show for SomeRanks {
    fn show(&self, _: &dyn Names, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self(rank, 0) => write!(f, "rank {rank}"),
            Self(rank, more) => write!(f, "rank {rank} and {more} more"),
        }
    }
}

problems! {
    Null { parameter: &'static str } => HcclNull, Returns(NULL_POINTER),
    "`{parameter}` is NULL",
    help "pass a valid `{parameter}`; HCCL takes no default stream";

    NoRanks {} => HcclArgument, Returns(BAD_ARGUMENT),
    "the communicator is to have no ranks",
    help "pass the number of all ranks, which is at least 1";

    NoSuchRank { rank: u32, size: u32 } => HcclArgument, Returns(BAD_ARGUMENT),
    "there is no rank {rank} in a communicator of {size}",
    help "ranks count from 0 within each communicator";

    OwnRank {} => HcclArgument, Returns(NOT_SUPPORTED),
    "this transfer is between a rank and itself",
    help "use `aclrtMemcpyAsync` within one rank";

    TooMany { count: u64, most: u64 } => HcclArgument, Returns(BAD_ARGUMENT),
    "the count is {count}",
    help "pass at most {most} elements; a negative number arrives as a huge one";

    DataType { name: Detail } => HcclArgument, Returns(NOT_SUPPORTED),
    "operations do not take the type {name}",
    help "pass an `HcclDataType`, whose numbers are not those of `aclDataType`";

    Irreducible { name: Detail, reduction: Detail } => HcclArgument, Returns(NOT_SUPPORTED),
    "{reduction} does not take {name}",
    help "convert the elements first, such as to `HCCL_DATA_TYPE_INT32` or `HCCL_DATA_TYPE_FP32`";

    Reduction { value: i32 } => HcclArgument, Driver,
    "`op` is {value}",
    help "pass an `HcclReduceOp`; there is none for the mean";

    Direction { value: i64 } => HcclArgument, Returns(BAD_ARGUMENT),
    "an item's `sendRecvType` is {value}",
    help "set it to `HCCL_SEND` or `HCCL_RECV`";

    Unequal { what: &'static str } => HcclArgument, Returns(BAD_ARGUMENT),
    "the {what} for sending and for receiving differ",
    help "pass the same for both";

    InPlace {} => HcclArgument, Returns(BAD_ARGUMENT),
    "an all-to-all sends from the buffer that it receives in",
    help "give it two buffers";

    HostBuffer { parameter: &'static str } => HcclBuffer, Driver,
    "`{parameter}` is host memory",
    help "copy the data to memory from `aclrtMalloc`, and pass that";

    Misaligned { parameter: &'static str, alignment: u64 } => HcclBuffer, Undetected,
    "`{parameter}` is not aligned to its elements of {alignment} bytes",
    help "a reduction needs aligned addresses; see whether an offset counts bytes or elements";

    NoDevice {} => HcclDevice, Returns(RUNTIME),
    "this thread has no device for its rank",
    help "call `aclrtSetDevice` on this thread first";

    SharedDevice { device: i32, other: Site } => HcclDevice, Driver,
    "two ranks of one communicator are on device {device}",
    at other => "the other joined here",
    help "call `aclrtSetDevice` with the rank's own device before it joins";

    DeviceTwice { device: i64 } => HcclDevice, Returns(BAD_ARGUMENT),
    "device {device} is named twice",
    help "name a device of its own for each rank";

    NoSuchDevice { device: i64, count: u32 } => HcclDevice, Returns(RUNTIME),
    "there is no device {device} among {count}",
    help "`aclrtGetDeviceCount` gives the number of devices";

    WrongType { object: Object } => HandleWrongType, Crashes,
    with actual = object.kind;
    "{object} is {actual}, but a communicator is expected",
    at object.created => "created here",
    help "check the order of the arguments; an operation ends with the communicator and then the stream";

    Stale { object: Object, destroyed: Site } => CommStale, Crashes,
    "{object} is used after it was destroyed",
    at object.created => "created here",
    at destroyed => "destroyed here",
    help "destroy it once, after its last operation";

    DestroyInFlight { object: Object, stream: Object, task: Site } => CommDestroyInFlight, Unreliable,
    "{object} is destroyed while an operation on {stream} may still use it",
    at task => "queued here",
    help "wait for {stream} first, such as with `aclrtSynchronizeStream`";

    KeptByGraph { object: Object } => CommDestroyInFlight, Undetected,
    "{object} is destroyed while a graph still uses it",
    help "destroy the graph first";

    Leak { object: Object, finalized: Site } => CommLeak, Leak,
    "{object} is never destroyed",
    label "created here",
    at finalized => "this does not release it",
    help "release it with `HcclCommDestroy` before {finalized}";

    EndWithoutStart {} => HcclGroup, Returns(NOT_SUPPORTED),
    "this thread has started no group",
    help "pair each `HcclGroupEnd` with an `HcclGroupStart` on the same thread";

    NeverEnded { finalized: Site } => HcclGroup, Undetected,
    "this group is never ended, so its calls are never made",
    at finalized => "the runtime is finalized here",
    help "call `HcclGroupEnd` on the same thread, on every path";

    MixedGroup { kind: &'static str, other: &'static str, first: Site } => HcclGroup, Undetected,
    "this is {kind}, in a group that began with {other}",
    at first => "the group's first call",
    help "give each kind of call a group of its own";

    BatchInGroup { since: Site } => HcclGroup, Undetected,
    "`HcclBatchSendRecv` is called in a group",
    at since => "the group starts here",
    help "call it outside the group, or use `HcclSend` and `HcclRecv` within it";

    NoGroups { chip: Chip } => ProductUnsupported, Driver,
    "the vendor's documents say that {chip} does not support groups of HCCL calls",
    help "make the calls one by one, each rank on a thread of its own";

    Differs { what: &'static str, rank: u32, own: Detail, other: u32, theirs: Detail } => RankMismatch, Late,
    "the ranks disagree on {what}: rank {rank} has {own}, and rank {other} has {theirs}",
    help "make the same calls in the same order on every rank; look for a branch or a size that depends on the rank";

    Unlike { what: &'static str, other: u32, theirs: Detail, call: Site } => RankMismatch, Late,
    "this call disagrees on {what} with that of rank {other}, which has {theirs}",
    at call => "the other rank's call",
    help "make the same calls in the same order on every rank; look for a branch or a size that depends on the rank";

    Uneven { from: u32, to: u32, sent: u64, expected: u64 } => RankMismatch, Late,
    "rank {from} sends {sent} bytes to rank {to}, which expects {expected}",
    help "exchange the counts first, so that both ends of each pair use the same";

    Sizes { rank: u32, own: u32, other: u32, theirs: u32 } => RankMismatch, Driver,
    "the ranks disagree on their number: rank {rank} has {own}, and rank {other} has {theirs}",
    help "pass the number of all ranks, on all machines";

    Twice { rank: u32 } => RankMismatch, Driver,
    "two callers join one communicator as rank {rank}",
    help "give each its own rank, counted over all machines";

    NeverJoins { rank: u32, missing: SomeRanks } => RankAbsent, Hangs,
    "rank {rank} waits for {missing} to join, and no such call is seen",
    help "every rank must make this call, with the same root info or rank table; see whether one ended early";

    NeverComes { function: &'static str, rank: u32, missing: SomeRanks } => RankAbsent, Hangs,
    "`{function}` on rank {rank} waits for {missing}, and no matching call comes",
    help "look for a branch, a loop count or an early end that differs between ranks";

    Cycle { function: &'static str, rank: u32, other: u32 } => RankDeadlock, Hangs,
    "the ranks wait for each other: `{function}` on rank {rank} needs a call that rank {other} has queued behind another",
    help "queue the operations in the same order on all ranks, or put sends and receives in one `HcclBatchSendRecv`";
}
