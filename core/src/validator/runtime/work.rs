//! The work that a stream is given, as an area that may divert it sees it.

use crate::validator::call::Operand;
use crate::validator::prelude::*;

/// What a stream is given. An event is `None` if it is unknown.
#[derive(Clone, Copy)]
pub(in crate::validator) enum Work<'a> {
    Task(TaskKind, Uses<'a>),
    Record {
        event: Option<Id<Event>>,
        is_external: bool,
    },
    Wait {
        event: Option<Id<Event>>,
        is_external: bool,
    },
    Reset(Option<Id<Event>>),
    Notify(Option<SignalId>, SignalOp),
    /// A wait for something that we cannot see.
    UnseenWait,
    /// The host code that it runs is out of sight at a replay.
    Callback,
    Conditional,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::validator) enum TaskKind {
    Kernel(Option<KernelKind>),
    /// A copy, a fill, or a task on an event.
    Other,
    /// Any number of tasks, of any kind.
    Unknown,
}

impl TaskKind {
    pub fn is_surely_no_kernel(self) -> bool {
        matches!(self, Self::Other | Self::Kernel(Some(KernelKind::Cpu)))
    }
}

#[derive(Clone, Copy)]
pub(in crate::validator) enum Uses<'a> {
    Resolved(&'a [Option<Use>]),
    Operands(&'a [Operand]),
}

impl Uses<'_> {
    pub fn len(self) -> usize {
        match self {
            Self::Resolved(uses) => uses.len(),
            Self::Operands(operands) => operands.len(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SignalOp {
    Record,
    Wait,
    Reset,
}
