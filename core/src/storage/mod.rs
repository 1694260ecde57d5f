//! Where the validator keeps its state: slots that the caller lends, or tables that grow.

mod arena;
mod backing;
mod buckets;
mod pool;
mod spans;
mod table;

use core::fmt;

pub(crate) use arena::{Arena, Cell};
pub(crate) use backing::Backing;
pub(crate) use pool::{Link, Pool, Pooled};
pub(crate) use spans::{Fate, Span, Spans, Tree};
pub(crate) use table::{Id, Slot, Table};

/// The number of a slot, as links and buckets hold it.
#[cfg(all(feature = "small-tables", not(feature = "alloc")))]
type Number = u16;
#[cfg(not(all(feature = "small-tables", not(feature = "alloc"))))]
type Number = u32;

#[inline(always)]
#[allow(clippy::useless_conversion, reason = "a number may be narrower")]
fn index_of(number: Number) -> u32 {
    number.into()
}

/// No slot has one of the two largest numbers, which mean "none" and "in no list".
pub(crate) const MOST_SLOTS: usize = Number::MAX as usize - 1;

/// A table of the validator, named as in [`storage!`](crate::storage!).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TableKind {
    /// Devices that were ever opened.
    Devices,
    /// Contexts, each device's default one included.
    Contexts,
    /// Streams, each context's default one included.
    Streams,
    /// Events.
    Events,
    /// Those events that a stream may wait for before they are recorded. They share their
    /// slots with notifies.
    Latches,
    /// Notifies.
    Notifies,
    /// Allocations and registered ranges.
    Buffers,
    /// Threads that serve callbacks.
    Threads,
    /// Byte ranges that unfinished tasks use. One slot holds a read and a write of the same range.
    Accesses,
    /// The latest record of each event, and callbacks that have not run.
    Records,
    /// One for each stream wait while it is being queued, and tasks behind one that no record has released yet.
    Held,
    /// Loaded models.
    Models,
    /// Model descriptions, datasets, data buffers, tensor descriptions, and the profiler's
    /// configurations and stamps.
    Wrappers,
    /// The tensors and gears of each model and description, the buffers in each dataset, the
    /// dimensions of tensor descriptions, and pushed stamps.
    Details,
    /// Graphs, and captures that are open.
    Graphs,
    /// Task groups.
    Groups,
    /// What graphs remember of their tasks: one slot for each separate range of bytes that a graph
    /// uses. While a capture is open, each wait between its streams may take a slot too.
    Captured,
    /// Media channels, descriptions and configurations. They share their slots with wrappers.
    Media,
    /// One slot for each operand of a queued task that the host has not seen complete. When they run
    /// out, a call waits for the streams, so only a task with more operands than this is refused.
    Tasks,
}

impl TableKind {
    /// The name under which [`storage!`](crate::storage!) takes this table's size.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Devices => "devices",
            Self::Contexts => "contexts",
            Self::Streams => "streams",
            Self::Events => "events",
            Self::Latches => "latches",
            Self::Notifies => "notifies",
            Self::Buffers => "buffers",
            Self::Threads => "threads",
            Self::Accesses => "accesses",
            Self::Records => "records",
            Self::Held => "held",
            Self::Models => "models",
            Self::Wrappers => "wrappers",
            Self::Details => "details",
            Self::Graphs => "graphs",
            Self::Groups => "groups",
            Self::Captured => "captured",
            Self::Media => "media",
            Self::Tasks => "tasks",
        }
    }
}

/// A table had no room. The call was not made, and checking goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Full(pub TableKind);

impl fmt::Display for Full {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.0.name();
        write!(
            f,
            "the `{name}` table is full, so the call was not made; raise `{name}` in `storage!`"
        )
    }
}

impl core::error::Error for Full {}
