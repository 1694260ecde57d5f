//! The bytes of each buffer that come from a failed task.

use core::mem;

use crate::api::prelude::*;
use crate::storage::{Backing, Link, Pool, Pooled};

/// A place in a buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::api) enum Extent {
    /// Offsets. A range that reaches the end of its buffer ends at `usize::MAX`.
    Bytes { start: usize, end: usize },
    /// Pixels of a picture, with all four edges. Their bytes are scattered, so every read meets them.
    Pixels { left: u16, right: u16, top: u16, bottom: u16 },
}

impl Extent {
    pub const WHOLE: Self = Self::Bytes { start: 0, end: usize::MAX };

    /// The offsets that enclose it.
    pub fn bounds(self) -> (usize, usize) {
        if let Self::Bytes { start, end } = self { (start, end) } else { (0, usize::MAX) }
    }

    pub fn contains(self, other: Self) -> bool {
        match (self, other) {
            (Self::Bytes { start, end }, _) => start <= other.bounds().0 && other.bounds().1 <= end,
            (
                Self::Pixels { left, right, top, bottom },
                Self::Pixels { left: from, right: to, top: first, bottom: last },
            ) => left <= from && to <= right && top <= first && last <= bottom,
            (Self::Pixels { .. }, Self::Bytes { .. }) => false,
        }
    }

    /// Both as one, if they are bytes with no gap between them.
    pub fn join(self, other: Self) -> Option<Self> {
        let (Self::Bytes { start, end }, Self::Bytes { start: from, end: to }) = (self, other)
        else {
            return None;
        };
        (from <= end && start <= to)
            .then(|| Self::Bytes { start: start.min(from), end: end.max(to) })
    }
}

/// Some of one buffer. It is never empty.
#[derive(Clone, Copy)]
pub(in crate::api) struct Part {
    pub buffer: Key,
    pub extent: Extent,
}

/// One item in a buffer's list of tainted places.
#[derive(Clone, Copy)]
pub(crate) struct Taint {
    extent: Extent,
    fault: Fault,
    next: Option<Link<Taint>>,
}

impl Pooled for Taint {
    fn spare_link(&mut self) -> &mut Option<Link<Self>> {
        &mut self.next
    }
}

/// The items of all lists. A buffer that finds no room for one is tainted as a whole.
pub(in crate::api) struct Taints<'s> {
    pool: Pool<'s, Taint>,
    /// The latest fault that found no room.
    overflow: Option<Fault>,
}

impl<'s> Taints<'s> {
    pub fn new(slots: Backing<'s, Taint>) -> Self {
        Self { pool: Pool::new(slots), overflow: None }
    }

    /// Whether it is certain that nothing is tainted.
    pub fn is_empty(&self) -> bool {
        self.pool.len() == 0 && self.overflow.is_none()
    }
}

impl Ledger<'_> {
    /// A fault that taints `part`, and the offsets that enclose all of its tainted bytes.
    pub fn taint_in(&self, part: Part) -> Option<(Fault, usize, usize)> {
        let (entry, (start, end)) = (&self.entries[part.buffer], part.extent.bounds());
        let whole = self.taints.overflow.filter(|_| entry.is_all_tainted);
        let (mut found, mut next) = (whole.map(|fault| (fault, start, end)), entry.taints);
        while let Some(link) = next {
            let taint = &self.taints.pool[link];
            let (from, to) = taint.extent.bounds();
            let (from, to) = (from.max(start), to.min(end));
            if from < to {
                let (fault, first, last) = found.unwrap_or((taint.fault, from, to));
                found = Some((fault, first.min(from), last.max(to)));
            }
            next = taint.next;
        }
        found
    }

    /// Notes that all of `part` has been written: afresh, or else by or from a failed task.
    pub fn write(&mut self, Part { buffer, extent }: Part, fault: Option<Fault>) {
        let entry = &mut self.entries[buffer];
        entry.is_all_tainted &= extent != Extent::WHOLE;
        let mut rest = mem::take(&mut entry.taints);
        while let Some(link) = rest {
            let old = self.taints.pool[link];
            self.taints.pool.remove(link);
            rest = old.next;
            match (old.extent, extent) {
                (Extent::Bytes { start, end }, Extent::Bytes { start: from, end: to }) => {
                    for (start, end) in [(start, end.min(from)), (start.max(to), end)] {
                        if start < end {
                            self.add_taint(buffer, Extent::Bytes { start, end }, old.fault);
                        }
                    }
                }
                _ if extent.contains(old.extent) => {}
                _ => self.add_taint(buffer, old.extent, old.fault),
            }
        }
        if let Some(fault) = fault {
            self.add_taint(buffer, extent, fault);
        }
    }

    fn add_taint(&mut self, buffer: Key, extent: Extent, fault: Fault) {
        let (entry, pool) = (&mut self.entries[buffer], &mut self.taints.pool);
        // Joining neighbours keeps the list short when many tasks on one buffer are blamed together.
        if let Some(first) = entry.taints.map(|first| &mut pool[first])
            && first.fault.code == fault.code
            && let Some(joined) = first.extent.join(extent)
        {
            first.extent = joined;
        } else if let Some(link) = pool.insert(Taint { extent, fault, next: entry.taints }) {
            entry.taints = Some(link);
        } else {
            (entry.is_all_tainted, self.taints.overflow) = (true, Some(fault));
        }
    }
}
