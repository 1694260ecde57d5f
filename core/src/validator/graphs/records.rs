//! What the validator remembers of captures, graphs and task groups.

use super::Graphs;
use crate::order::Footprint;
use crate::storage::Link;
use crate::validator::prelude::*;

pub(crate) type TrackId = Link<Track>;
pub(crate) type NodeId = Link<Node>;

pub(crate) struct Graph {
    /// Its site is the beginning of its capture, until that ends.
    pub(super) object: Object,
    pub(super) context: Option<Id<Context>>,
    pub(super) device: Option<Id<Device>>,
    pub(super) capture: Option<Id<Capture>>,
    pub(super) plan: Plan,
    /// Each replay reads it, which shows whether one is in flight.
    pub(super) replays: Id<Region>,
    /// The origin's track, and behind it the others.
    pub(super) tracks: Option<TrackId>,
    /// The nodes are in the order of their capture.
    pub(super) nodes: Chain,
    pub(super) groups: Option<Id<Group>>,
    /// The runtime's internal streams that it holds.
    pub(super) streams: u32,
    pub(super) lost_event: Option<Loss>,
    pub(super) leak_reported: bool,
}

/// How a replay is followed. Each is needed for more graphs than the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Plan {
    /// Nothing outside can order itself against a part of it, so it is one task.
    Whole,
    /// It records or waits for events of the world outside, so its segments run one by one.
    Segments,
    /// It holds something whose ordering we cannot see.
    Blind,
}

/// Something that a graph uses, and that was released.
#[derive(Clone, Copy)]
pub(super) struct Loss {
    pub object: Object,
    pub task: Site,
    pub released: Site,
}

/// A capture that is open.
pub(crate) struct Capture {
    pub(super) graph: Id<Graph>,
    pub(super) began: Site,
    pub(super) thread: u64,
    pub(super) mode: CaptureMode,
    pub(super) nesting: Nesting,
    pub(super) footprint: Footprint,
    /// The last epoch given out.
    pub(super) epochs: u32,
    /// The call that invalidated it.
    pub(super) broken: Option<Site>,
    /// What the end of every later group fails with.
    pub(super) group_error: Option<(AclCode, Site)>,
    /// The track that has a group open.
    pub(super) grouping: Option<TrackId>,
    /// Streams that we cannot see may have joined it.
    pub(super) has_unseen_members: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Nesting {
    Plain,
    /// It holds a conditional task, whose branches are captured on their own.
    Branching,
    /// It is a branch of this capture, if we can tell which.
    Branch(Option<Id<Capture>>),
}

/// The part of a graph that one stream was given.
pub(crate) struct Track {
    pub(super) capture: Id<Capture>,
    pub(super) stream: Id<Stream>,
    pub(super) lane: LaneId,
    /// The call by which the stream entered the capture.
    pub(super) since: Site,
    pub(super) epoch: u32,
    /// The segment that the next task belongs to, unless a record or wait has just ended it.
    pub(super) segment: Option<NodeId>,
    pub(super) last_task: Site,
    /// Set if that task is a record for other streams of the capture.
    pub(super) last_record: Option<NodeId>,
    /// The queue entries used in its latest internal stream.
    pub(super) entries: u32,
    pub(super) next: Option<TrackId>,
}

pub(crate) struct Node {
    pub(super) track: TrackId,
    pub(super) site: Site,
    pub(super) action: Action,
    pub(super) next: Option<NodeId>,
}

#[derive(Clone, Copy)]
pub(super) enum Action {
    /// Consecutive tasks of one stream, with the bytes that they use.
    Segment(Footprint),
    /// The kernels of a task group.
    Group(Id<Group>),
    /// A record for other streams of the graph. It has a mark while a wait may still refer to it.
    Fork { event: Id<Event>, mark: Option<MarkId>, epoch: u32, is_awaited: bool },
    /// A wait for the record that is this `Fork`.
    Join(NodeId),
    /// A record that the runtime refused only after it had drawn the event into the capture.
    FailedFork(Id<Event>),
    /// A task on a latch or a notify, which owns a reference to the signal.
    Signal { signal: SignalId, event: Option<Id<Event>>, op: SignalOp },
    /// A record or wait with the external flag.
    External { event: Id<Event>, is_record: bool },
    /// In a group's own chain: the kind of its kernel with this number.
    Kernel { number: u32, kind: KernelKind },
}

impl Action {
    /// The event that must outlive the graph.
    pub(super) fn outside_event(self) -> Option<Id<Event>> {
        match self {
            Self::Signal { event, .. } => event,
            Self::External { event, .. } => Some(event),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Chain {
    pub first: Option<NodeId>,
    pub last: Option<NodeId>,
}

pub(crate) struct Group {
    /// Its site is its beginning, until it ends.
    pub(super) object: Object,
    pub(super) graph: Id<Graph>,
    /// An update writes it and a replay reads it, so that the two are ordered like any tasks.
    pub(super) region: Id<Region>,
    /// The bytes that its kernels use, by the number of the kernel.
    pub(super) uses: Footprint,
    pub(super) kernels: u32,
    /// False once it holds a call that may be any number of kernels.
    pub(super) is_counted: bool,
    pub(super) kinds: Chain,
    /// How many updates have begun.
    pub(super) updates: u32,
    pub(super) update: Option<Update>,
    pub(super) next: Option<Id<Group>>,
}

#[derive(Clone, Copy)]
pub(super) struct Update {
    pub stream: Object,
    pub since: Site,
    pub replaced: u32,
    pub is_counted: bool,
    /// The first of the group's `kinds` that the update has not passed.
    pub next_kind: Option<NodeId>,
}

/// The whole of a graph or a group, for its region.
pub(super) fn whole(region: Id<Region>, write: bool) -> Use {
    Use { region, extent: Extent::bytes(0, 1), write }
}

impl Stream {
    pub(super) fn track(&self) -> Option<TrackId> {
        self.track.map(|track| track.id.cast())
    }
}

impl Pooled for Track {
    fn spare_link(&mut self) -> &mut Option<TrackId> {
        &mut self.next
    }
}

impl Pooled for Node {
    fn spare_link(&mut self) -> &mut Option<NodeId> {
        &mut self.next
    }
}

impl Graphs<'_> {
    pub(super) fn chain(&self, chain: Chain) -> impl Iterator<Item = &Node> {
        self.node_ids(chain).map(|node| &self.nodes[node])
    }

    pub(super) fn node_ids(&self, chain: Chain) -> impl Iterator<Item = NodeId> {
        core::iter::successors(chain.first, |&node| self.nodes[node].next)
    }

    pub(super) fn tracks_from(&self, first: Option<TrackId>) -> impl Iterator<Item = &Track> {
        let first = first.map(|track| &self.tracks[track]);
        core::iter::successors(first, |track| track.next.map(|next| &self.tracks[next]))
    }

    pub(super) fn append(&mut self, chain: &mut Chain, node: NodeId) {
        self.nodes[node].next = None;
        match chain.last.replace(node) {
            Some(last) => self.nodes[last].next = Some(node),
            None => chain.first = Some(node),
        }
    }

    /// The first task of a graph that uses an event of the world outside.
    pub(super) fn first_use(&self, graph: Id<Graph>, event: Id<Event>) -> Option<Site> {
        let mut nodes = self.chain(self.table[graph].nodes);
        nodes.find(|node| node.action.outside_event() == Some(event)).map(|node| node.site)
    }

    /// The graph that a track of an open capture belongs to.
    pub(super) fn graph_of(&self, track: TrackId) -> Id<Graph> {
        self.captures[self.tracks[track].capture].graph
    }

    pub(super) fn visit_held_sites(&self, visit: &mut dyn FnMut(Site)) {
        let mut all = |sites: &[Option<Site>]| sites.iter().flatten().for_each(|&site| visit(site));
        for Graph { object, lost_event, .. } in self.table.values() {
            all(&[Some(object.created)]);
            if let Some(Loss { object, task, released }) = *lost_event {
                all(&[object.created, task, released].map(Some));
            }
        }
        for capture in self.captures.values() {
            all(&[Some(capture.began), capture.broken, capture.group_error.map(|(_, site)| site)]);
        }
        for Group { object, update, .. } in self.groups.values() {
            all(&[Some(object.created), update.map(|it| it.since)]);
            all(&[update.map(|it| it.stream.created)]);
        }
        for track in self.tracks.slots().map(|track| &self.tracks[track]) {
            all(&[Some(track.since), Some(track.last_task)]);
        }
        self.nodes.slots().for_each(|node| visit(self.nodes[node].site));
    }
}
