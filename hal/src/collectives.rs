//! HCCL: operations between the ranks of a communicator.

use core::fmt;

use crate::handles::enumeration;
use crate::table::Function;
use crate::table::hccl::ROOT_INFO_BYTES;
use crate::{Absent, HalError, HalResult, RawCommunicator, RawStream, unsupported};

/// An `HcclRootInfo`, by which ranks find each other. One rank makes it, and sends its bytes to the rest.
#[derive(Clone, PartialEq, Eq)]
pub struct RootInfo(pub [u8; ROOT_INFO_BYTES]);

impl fmt::Debug for RootInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RootInfo").finish_non_exhaustive()
    }
}

enumeration! {
    /// How the elements of the ranks are combined (`HcclReduceOp`).
    Reduction, "HCCL_REDUCE_": SUM PROD MAX MIN
}

enumeration! {
    /// An `HcclDataType`. Its numbers are not those of [`DataType`](crate::DataType).
    HcclType, "HCCL_DATA_TYPE_": INT8 INT16 INT32 INT64 UINT8 UINT16 UINT32 UINT64 FP16 FP32 FP64 BFP16
}

/// What ranks do together. A *block* is the `count` elements of a [`Communication`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant says what its fields are")]
pub enum Collective {
    /// Every rank gets the reduction of all ranks' blocks.
    AllReduce(Reduction),
    /// As `AllReduce`, but only `root` gets it.
    Reduce { reduction: Reduction, root: u32 },
    /// Every rank's target gets the block in the target of `root`. There is no source.
    Broadcast { root: u32 },
    /// The source of `root` has a block for each rank.
    Scatter { root: u32 },
    /// Every target gets a block from each rank.
    AllGather,
    /// Every source has a block for each rank, and a rank gets the reduction of those for it.
    ReduceScatter(Reduction),
    /// Every source has a block for each rank, and every target gets one from each.
    AllToAll,
    /// It ends once all ranks have begun it. There are no elements.
    Barrier,
    /// Sends a block to this rank. There is no target.
    SendTo(u32),
    /// Receives a block from this rank. There is no source.
    ReceiveFrom(u32),
}

impl Collective {
    #[doc(hidden)]
    pub const fn function(self) -> Function {
        match self {
            Self::AllReduce(_) => Function::HcclAllReduce,
            Self::Reduce { .. } => Function::HcclReduce,
            Self::Broadcast { .. } => Function::HcclBroadcast,
            Self::Scatter { .. } => Function::HcclScatter,
            Self::AllGather => Function::HcclAllGather,
            Self::ReduceScatter(_) => Function::HcclReduceScatter,
            Self::AllToAll => Function::HcclAlltoAll,
            Self::Barrier => Function::HcclBarrier,
            Self::SendTo(_) => Function::HcclSend,
            Self::ReceiveFrom(_) => Function::HcclRecv,
        }
    }

    /// How it combines elements, if it does.
    pub const fn reduction(self) -> Option<Reduction> {
        match self {
            Self::AllReduce(it) | Self::Reduce { reduction: it, .. } | Self::ReduceScatter(it) => {
                Some(it)
            }
            _ => None,
        }
    }

    /// The root, or the other end of a transfer.
    pub const fn peer(self) -> Option<u32> {
        match self {
            Self::Reduce { root, .. } | Self::Broadcast { root } | Self::Scatter { root } => {
                Some(root)
            }
            Self::SendTo(peer) | Self::ReceiveFrom(peer) => Some(peer),
            _ => None,
        }
    }
}

/// One rank's part in a [`Collective`].
#[derive(Clone, Copy, Debug)]
pub struct Communication {
    /// What the ranks do.
    pub collective: Collective,
    /// The device memory that this rank sends from, or NULL if it sends nothing.
    pub source: *mut u8,
    /// The device memory that it receives in, or NULL if the collective has no target.
    pub target: *mut u8,
    /// The elements in a block.
    pub count: u64,
    /// Their type.
    pub data_type: HcclType,
}

/// Communicators, and the operations between their ranks. Failures have HCCL's codes (`HcclResult`).
///
/// # Safety
///
/// An operation queues work on its stream only. Whatever other ranks pass, of the caller's memory it
/// reads only its blocks, and changes only those of its target. Without a failure it sets those in
/// full, except in a `Reduce` for another rank. The root of a `Broadcast` is only read.
pub unsafe trait Collectives {
    /// `HcclGetRootInfo`, on the current device.
    fn root_info(&self) -> HalResult<RootInfo> {
        unsupported!(HcclGetRootInfo)
    }

    /// `HcclCommInitRootInfo`. The current device becomes `rank`. It blocks until all `size` ranks have joined.
    ///
    /// # Safety
    ///
    /// `root` must hold what [`root_info`](Self::root_info) gave, in this process or another.
    unsafe fn join(&self, root: &RootInfo, rank: u32, size: u32) -> HalResult<RawCommunicator> {
        unsupported!(HcclCommInitRootInfo, root, rank, size)
    }

    /// `HcclCommDestroy`
    ///
    /// # Safety
    ///
    /// The communicator must be live, and no queued task or graph may use it.
    unsafe fn destroy_communicator(&self, communicator: RawCommunicator) -> HalResult<()> {
        unsupported!(HcclCommDestroy, communicator)
    }

    /// Queues an operation, such as `HcclAllReduce`. It may block until the other ranks call it too. If
    /// it fails, some of its tasks may be queued.
    ///
    /// # Safety
    ///
    /// Both handles must be live and of one device, and no other thread may be using the communicator.
    /// The tasks use it, and the blocks of both buffers, until they have ended.
    unsafe fn communicate(
        &self,
        communicator: RawCommunicator,
        communication: &Communication,
        stream: RawStream,
    ) -> HalResult<()> {
        let _ = (communicator, stream);
        Err(HalError::Unsupported(communication.collective.function().name()))
    }
}

// SAFETY: every method refuses.
unsafe impl Collectives for Absent {}
