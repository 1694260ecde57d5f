//! Tasks and edges, reported as they come about, for a timeline.

use alloc::vec::Vec;

use super::{LaneId, Order, Scope, Use};
use crate::finding::{Object, Site};

/// One thing that the ordering has learnt. A lane's number may be given out again once all its
/// tasks are over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    /// A stream got its lane.
    Opened { stream: Object },
    /// A stream got a task. A replay may report several, the last on the stream of its launch.
    Task { site: Site, stream: Object, lane: u32, tick: u64 },
    /// The task of this call touches these bytes.
    Use { site: Site, object: Object, start: u64, end: u64, write: bool },
    /// The tasks behind `wait` come after `record`.
    Join { record: Site, wait: Site },
    /// The host's call has waited for the tasks of a lane, up to `tick`.
    Awaited { site: Site, lane: u32, tick: u64 },
    /// A thread runs the callback that `launch` queued.
    Entered { launch: Site, site: Site },
    /// The tasks of a lane up to `tick` are known to be complete, or over.
    Over { lane: u32, tick: u64 },
}

impl Order<'_> {
    /// What has happened since the last time. The first time only starts the journal.
    pub fn take_journal(&mut self) -> Vec<Entry> {
        self.journal.replace(Vec::new()).unwrap_or_default()
    }

    #[inline]
    fn note(&mut self, entry: impl FnOnce(&Self) -> Entry) {
        if self.journal.is_some() {
            self.add_entry(entry(self));
        }
    }

    #[cold]
    fn add_entry(&mut self, entry: Entry) {
        self.journal.iter_mut().for_each(|journal| journal.push(entry));
    }

    #[inline]
    pub(super) fn note_opened(&mut self, stream: Object) {
        self.note(|_| Entry::Opened { stream });
    }

    #[inline]
    pub fn note_task(&mut self, lane: LaneId, site: Site) {
        self.note(|order| {
            let stream = order.lanes[lane].object;
            Entry::Task { site, stream, lane: lane.index(), tick: order.now }
        });
    }

    #[inline]
    pub fn note_use(&mut self, site: Site, Use { region, extent, write }: Use) {
        if self.journal.is_some()
            && let Some(object) = self.regions.get(region).map(|region| region.object)
        {
            let (start, end) = (extent.start, extent.end);
            self.add_entry(Entry::Use { site, object, start, end, write });
        }
    }

    #[inline]
    pub(super) fn note_join(&mut self, record: Site, wait: Site) {
        self.note(|_| Entry::Join { record, wait });
    }

    #[inline]
    pub(super) fn note_entered(&mut self, launch: Site, site: Site) {
        self.note(|_| Entry::Entered { launch, site });
    }

    #[inline]
    pub(super) fn note_over(&mut self, lane: LaneId) {
        self.note(|order| Entry::Over { lane: lane.index(), tick: order.lanes[lane].done });
    }

    /// To be called before the wait's proof takes lanes off the busy list.
    #[inline]
    pub(super) fn note_awaited(&mut self, scope: Scope, began: u64, site: Site) {
        if self.journal.is_none() {
            return;
        }
        let awaited = |lane: LaneId, tick| Entry::Awaited { site, lane: lane.index(), tick };
        let entries: Vec<_> = match scope {
            Scope::Mark(mark) => {
                let stamp = self.marks[mark].stamp;
                [awaited(stamp.lane, stamp.tick)].into()
            }
            _ => (self.busy_lanes())
                .filter(|&lane| scope.includes(lane, self.lanes[lane].cover))
                .map(|lane| awaited(lane, began))
                .collect(),
        };
        entries.into_iter().for_each(|entry| self.add_entry(entry));
    }

    pub fn is_out_of_sight(&self, lane: LaneId) -> bool {
        self.lanes[lane].blind
    }

    /// The latch or notify that a lane stands waiting for, and the wait.
    pub fn held_up_by(&self, lane: LaneId) -> Option<(Object, Site)> {
        self.blocker(lane).map(|blocker| (blocker.signal, blocker.site))
    }
}
