//! The slots that a validator is given for its tables.

use super::descriptors::Descriptor;
use super::descriptors::properties::PropertyNode;
use super::graphs::records::{Capture, Graph, Group, Node, Track};
use super::models::records::Model;
use super::runtime::{Buffer, Context, DestroyedHandle, Device, Event, Notify, Stream, Thread};
use crate::order::{Access, ClockEntry, Held, Lane, Mark, OpenWait, Piece, Region, Signal};
use crate::storage::{Backing, Cell, Slot, Span};

/// The slots of each table that [`storage!`](crate::storage!) declares, with the sizes erased.
#[derive(Default)]
pub struct Lent<'s> {
    pub(crate) devices: Backing<'s, Slot<Device>>,
    pub(crate) contexts: Backing<'s, Slot<Context>>,
    pub(crate) streams: Backing<'s, Slot<Stream>>,
    pub(crate) events: Backing<'s, Slot<Event>>,
    pub(crate) notifies: Backing<'s, Slot<Notify>>,
    pub(crate) buffers: Backing<'s, Slot<Buffer>>,
    pub(crate) extents: Backing<'s, Span<u32>>,
    pub(crate) threads: Backing<'s, Slot<Thread>>,
    pub(crate) destroyed: Backing<'s, Slot<DestroyedHandle>>,
    pub(crate) lanes: Backing<'s, Lane>,
    pub(crate) clocks: Backing<'s, ClockEntry>,
    pub(crate) marks: Backing<'s, Mark>,
    pub(crate) signals: Backing<'s, Signal>,
    pub(crate) regions: Backing<'s, Cell<Region>>,
    pub(crate) accesses: Backing<'s, Span<Access>>,
    pub(crate) held: Backing<'s, Held>,
    pub(crate) waits: Backing<'s, OpenWait>,
    pub(crate) models: Backing<'s, Slot<Model>>,
    pub(crate) descriptors: Backing<'s, Slot<Descriptor>>,
    pub(crate) properties: Backing<'s, PropertyNode>,
    pub(crate) graphs: Backing<'s, Slot<Graph>>,
    pub(crate) captures: Backing<'s, Slot<Capture>>,
    pub(crate) groups: Backing<'s, Slot<Group>>,
    pub(crate) tracks: Backing<'s, Track>,
    pub(crate) nodes: Backing<'s, Node>,
    pub(crate) pieces: Backing<'s, Span<Piece>>,
}

#[cfg(feature = "alloc")]
impl Lent<'static> {
    pub fn growing() -> Self {
        Self::default()
    }
}
