//! HCCL's calls, as the validator sees them.

use aclguard_hal::table::Function;

use crate::validator::call::{Handle, Pointer};
use crate::validator::decode::Arg;

#[derive(Clone, Copy, Debug)]
pub enum CollectiveCall<'a> {
    /// HCCL refuses it before any other check. `comm` is that of an operation.
    NullArgument {
        parameter: &'static str,
        comm: Option<Handle>,
    },
    NewRootInfo,
    Join {
        meeting: Meeting<'a>,
        rank: Option<u32>,
        size: Option<u32>,
    },
    /// `HcclCommInitAll`. Its handles follow in `Validator::name_communicators`.
    JoinAll {
        count: Option<u32>,
        devices: Option<&'a [i64]>,
    },
    Destroy(Handle),
    Ask(Function, Handle),
    /// Code out of sight may make any operation on the communicator, or drop any.
    LoseSight(Handle),
    StartGroup,
    EndGroup,
    Operation {
        operation: OperationCall<'a>,
        comm: Handle,
        stream: Handle,
    },
    /// `HcclBatchSendRecv`. Each item is [`ITEM_FIELDS`] arguments.
    Batch {
        items: Option<&'a [Arg]>,
        comm: Handle,
        stream: Handle,
    },
}

/// The fields of an `HcclSendRecvItem`, in their order.
pub const ITEM_FIELDS: [&str; 5] = ["sendRecvType", "buf", "count", "dataType", "remoteRank"];

/// How a rank names the communicator that it joins.
#[derive(Clone, Copy, Debug)]
pub enum Meeting<'a> {
    /// A number for the bytes of the root info. The negative ones are those that the validator
    /// made up, and mean nothing to another process.
    RootInfo(Option<i64>),
    /// A number for the contents of the rank table.
    Table(Option<i64>),
    Subset {
        whole: Handle,
        ranks: Option<&'a [i64]>,
        number: Option<u64>,
    },
}

impl Meeting<'_> {
    pub(crate) fn of_root_info(bytes: &[u8]) -> Self {
        let hash = bytes.iter().map(|&byte| byte.into()).fold(0, super::communicators::mix);
        Self::RootInfo(Some((hash >> 1) as i64))
    }
}

/// A pair is for what the operation sends, and for what it receives.
#[derive(Clone, Copy, Debug)]
pub struct OperationCall<'a> {
    pub function: Function,
    /// `None` for NULL, and for a buffer that the function does not take.
    pub buffers: [Option<Pointer>; 2],
    pub counts: [Option<u64>; 2],
    pub data_types: [Option<i32>; 2],
    pub reduction: Option<i32>,
    /// The root, or the other end of a transfer.
    pub peer: Option<u32>,
    /// Its arrays of counts and offsets, all of one length, one after the other.
    pub lists: Option<&'a [i64]>,
}

impl CollectiveCall<'_> {
    pub fn queues(&self) -> bool {
        matches!(self, Self::Operation { .. } | Self::Batch { .. })
    }

    /// Whether it may block until other ranks make their calls. An operation does when it is the
    /// first of its kind, and has to connect.
    pub fn waits_for_ranks(&self) -> bool {
        self.queues() || matches!(self, Self::Join { .. } | Self::EndGroup)
    }

    pub(in crate::validator) fn uses_device(&self) -> bool {
        self.queues()
            || matches!(
                self,
                Self::NewRootInfo | Self::Join { .. } | Self::JoinAll { .. } | Self::Destroy(_)
            )
    }
}
