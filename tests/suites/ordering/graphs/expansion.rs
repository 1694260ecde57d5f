//! Happens-before by brute force, over every task that the device runs.

use std::ops::BitOr;

use super::program::{EVENTS, GRAPHS, GraphStep, LATCHES};
use crate::ordering::program::{STREAMS, Step};

const MOST_NODES: usize = 256;
/// The lanes are the streams, the host, and then each graph's side streams.
pub const HOST: usize = STREAMS + 1;
const LANES: usize = HOST + 1 + GRAPHS * STREAMS;

pub fn side_lane(graph: usize, stream: usize) -> usize {
    HOST + 1 + graph * STREAMS + stream
}

/// A set of nodes.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Set([u128; 2]);

impl Set {
    fn of(node: usize) -> Self {
        Self([0, 1].map(|half| u128::from(node / 128 == half) << (node % 128)))
    }

    pub fn has(&self, node: usize) -> bool {
        self.0[node / 128] >> (node % 128) & 1 == 1
    }

    pub fn len(&self) -> u32 {
        self.0[0].count_ones() + self.0[1].count_ones()
    }
}

impl BitOr for Set {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self([self.0[0] | other.0[0], self.0[1] | other.0[1]])
    }
}

/// A kernel's place in a task group.
#[derive(Clone, Copy, PartialEq)]
pub struct Slot {
    pub group: usize,
    pub kernel: usize,
}

/// A step with the call that wrote it down.
#[derive(Clone, Copy)]
pub struct Task {
    pub step: GraphStep,
    pub written: usize,
    pub slot: Option<Slot>,
}

#[derive(Clone, Copy)]
pub struct Node {
    pub task: Task,
    /// The call that queued it: for a task of a graph, the launch.
    pub call: usize,
    pub before: Set,
    /// It stood behind a wait whose record was still to come.
    pub was_held: bool,
}

impl Node {
    pub fn is_replayed(&self) -> bool {
        self.call != self.task.written
    }

    pub fn is_update(&self) -> bool {
        self.task.slot.is_some() && !self.is_replayed()
    }
}

/// The nth wait is for the nth record, and the nth reset clears it.
#[derive(Clone, Default)]
struct Latch {
    records: Vec<usize>,
    waits: Vec<usize>,
    resets: Vec<usize>,
}

#[derive(Clone, Default)]
pub struct Expansion {
    pub nodes: Vec<Node>,
    pub last: [Option<usize>; LANES],
    events: [Option<usize>; EVENTS],
    latches: [Latch; LATCHES],
    /// The calls whose record may come before a replay's reset of the previous one.
    pub lost_signals: Vec<usize>,
}

impl Expansion {
    pub fn up_to(&self, node: Option<usize>) -> Set {
        node.map_or(Set::default(), |node| self.nodes[node].before | Set::of(node))
    }

    pub fn awaited_latches(&self) -> impl Iterator<Item = usize> {
        (0..LATCHES).filter(|&it| self.latches[it].waits.len() > self.latches[it].records.len())
    }

    fn is_held(&self, before: Set) -> bool {
        self.latches
            .iter()
            .any(|it| it.waits.get(it.records.len()).is_some_and(|&wait| before.has(wait)))
    }

    /// Whether the node stands behind a wait whose record is still to come.
    pub fn is_waiting(&self, node: usize) -> bool {
        self.is_held(self.nodes[node].before)
    }

    /// Adds the next task of a lane, unless it would hang or misuse an event.
    pub fn add(&mut self, lane: usize, task: Task, call: usize) -> Option<()> {
        use GraphStep::*;
        let this = Some(self.nodes.len()).filter(|&this| this < MOST_NODES)?;
        let awaited = match task.step {
            Plain(Step::Wait { event, .. } | Step::SyncEvent(event))
            | WaitExternal { event, .. } => self.up_to(Some(self.events[event]?)),
            Plain(Step::SyncStream(stream)) => self.up_to(self.last[stream]),
            Plain(Step::SyncDevice) => {
                self.last.iter().fold(Set::default(), |all, &last| all | self.up_to(last))
            }
            WaitLatch { latch, .. } => {
                let Latch { records, waits, .. } = &self.latches[latch];
                self.up_to(records.get(waits.len()).copied())
            }
            _ => Set::default(),
        };
        let queued = self.up_to(self.last[HOST]) | self.up_to(self.last[lane]);
        let before = queued | awaited;
        let was_held = self.is_held(before);
        self.nodes.push(Node { task, call, before, was_held });
        self.last[lane] = Some(this);
        match task.step {
            _ if lane == HOST && was_held => return None,
            Plain(Step::Record { event, .. }) | RecordExternal { event, .. } => {
                self.events[event] = Some(this)
            }
            RecordLatch { latch, .. } => self.record_latch(latch, this)?,
            WaitLatch { latch, .. } => {
                // If its record is still to come, any stream must be able to make it.
                let Latch { records, waits, resets } = &self.latches[latch];
                let seen =
                    if records.len() > waits.len() { queued } else { self.up_to(self.last[HOST]) };
                resets.last().is_none_or(|&reset| seen.has(reset)).then_some(())?;
                self.latches[latch].waits.push(this);
            }
            ResetLatch { latch, .. } => self.latches[latch].resets.push(this),
            _ => {}
        }
        Some(())
    }

    fn record_latch(&mut self, latch: usize, this: usize) -> Option<()> {
        let Node { before, call, was_held, .. } = self.nodes[this];
        let Latch { records, waits, resets } = &self.latches[latch];
        let wait = waits.get(records.len()).copied();
        if let Some(previous) = records.len().checked_sub(1) {
            let reset = *resets.get(previous)?;
            let node = &self.nodes[reset];
            if !before.has(reset) {
                (node.is_replayed() && !was_held && !self.is_held(node.before)).then_some(())?;
                self.lost_signals.push(call);
            }
        }
        self.latches[latch].records.push(this);
        let Some(wait) = wait else { return Some(()) };
        (!before.has(wait)).then_some(())?;
        // The edge points back in call order, to the wait and all that follows it.
        for index in 0..this {
            let node = self.nodes[index];
            if index == wait || node.before.has(wait) {
                (!self.gets_ahead_of_update(&node, before)).then_some(())?;
                self.nodes[index].before = node.before | before | Set::of(this);
            }
        }
        Some(())
    }

    /// A known gap: the validator decides which kernels an update reaches when the update is made.
    fn gets_ahead_of_update(&self, update: &Node, gained: Set) -> bool {
        let is_new = |index| gained.has(index) && !update.before.has(index);
        let was_pending =
            |node: &Node| node.call > update.call || (node.was_held && node.is_replayed());
        update.is_update()
            && (self.nodes.iter().enumerate()).any(|(index, node)| {
                node.task.slot == update.task.slot && was_pending(node) && is_new(index)
            })
    }

    pub fn are_ordered(&self, a: usize, b: usize) -> bool {
        self.nodes[b].before.has(a) || self.nodes[a].before.has(b)
    }

    /// What a node does to memory. In a group, that is the last kernel that does not come too late.
    pub fn work(&self, index: usize) -> Option<Task> {
        let node = &self.nodes[index];
        let GraphStep::Plain(Step::Fill { .. } | Step::Copy { .. } | Step::Kernel { .. }) =
            node.task.step
        else {
            return None;
        };
        if node.task.slot.is_none() {
            return Some(node.task);
        }
        let replaces =
            |it: &&Node| it.task.slot == node.task.slot && it.is_update() && !it.before.has(index);
        node.is_replayed().then(|| self.nodes.iter().rfind(replaces).unwrap_or(node).task)
    }
}
