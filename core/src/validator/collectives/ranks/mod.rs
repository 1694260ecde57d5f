//! Compares the ranks of each communicator, whether they are threads or processes.
//!
//! The n-th collectives of all ranks form a *round*, and so do the n-th send and receive between two.
//! A round ends once each of its calls is first on its stream. What is left when no more events
//! come either lacks a call, or waits in a circle.

mod compare;
mod ending;
mod matcher;
mod report;

use alloc::vec::Vec;

use aclguard_hal::table::Function;

pub use self::matcher::Matcher;
pub use self::report::RankFinding;

/// What all ranks of a communicator know it by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "_serde", derive(serde::Serialize, serde::Deserialize))]
pub struct GroupId {
    pub number: u64,
    /// The number holds only within its process.
    pub is_local: bool,
    /// Several live communicators may have it, as when they come from one rank table.
    pub is_reusable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "_serde", derive(serde::Serialize, serde::Deserialize))]
pub enum JoinAnswer {
    Succeeded,
    TimedOut,
    Failed,
}

/// One rank's part in a round. `None` stands for what it does not take, or we could not see.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "_serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Operation {
    /// Its index in the table.
    pub(super) function: u16,
    pub(super) count: Option<u64>,
    pub(super) data_type: Option<i32>,
    pub(super) reduction: Option<i32>,
    /// The root, or the other end of a transfer.
    pub(super) peer: Option<u32>,
    /// What it sends to each rank, and what it expects from each.
    pub(super) bytes: Option<(Vec<u64>, Vec<u64>)>,
    pub(super) offsets: Option<Vec<u64>>,
    /// If a graph replays it, its position among its communicator's captured collectives.
    pub(super) capture: Option<u64>,
}

impl Operation {
    pub(super) fn function(&self) -> Function {
        Function::ALL.get(usize::from(self.function)).copied().unwrap_or(Function::HcclBarrier)
    }
}

/// What a process tells the matcher. A *member* is one rank's end of one communicator, under a
/// number of that process.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "_serde", derive(serde::Serialize, serde::Deserialize))]
pub enum RankEvent {
    /// It begins to join. `whole` is the member that a subset is made from.
    Join {
        member: u64,
        group: GroupId,
        whole: Option<u64>,
        rank: u32,
        size: u32,
    },
    Joined {
        member: u64,
        answer: JoinAnswer,
    },
    /// Operations of one `batch` do not wait for each other.
    Call {
        member: u64,
        stream: u64,
        batch: u64,
        has_failed: bool,
        operation: Operation,
    },
    Leave {
        member: u64,
    },
    /// From now on we cannot tell what it does.
    LoseSight {
        member: u64,
    },
    /// The process has waited in vain, so what its ranks have begun is overdue.
    Stall,
    /// Its ranks make no more calls.
    Exit,
}

impl RankEvent {
    /// `None` if it is about the whole process.
    pub fn member(&self) -> Option<u64> {
        match *self {
            Self::Join { member, .. }
            | Self::Joined { member, .. }
            | Self::Call { member, .. }
            | Self::Leave { member }
            | Self::LoseSight { member } => Some(member),
            Self::Stall | Self::Exit => None,
        }
    }
}
