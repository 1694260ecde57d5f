//! Sparse vector clocks: lists of stamps, sorted by lane.

use super::{LaneId, Stamp};
use crate::storage::{Backing, Link, Pool, Pooled};

/// It is packed, so that narrow links leave no padding.
#[repr(Rust, packed(4))]
pub(crate) struct ClockEntry {
    tick: u64,
    lane: LaneId,
    next: Clock,
}

impl Pooled for ClockEntry {
    fn spare_link(&mut self) -> &mut Clock {
        &mut self.next
    }
}

pub(super) type Clock = Option<Link<ClockEntry>>;

pub(super) struct Clocks<'s>(Pool<'s, ClockEntry>);

impl<'s> Clocks<'s> {
    pub fn new(entries: Backing<'s, ClockEntry>) -> Self {
        Self(Pool::new(entries))
    }

    /// The first stamp of a clock, and the rest of it.
    #[cfg_attr(feature = "std", inline(always))]
    pub fn split_first(&self, clock: Clock) -> Option<(Stamp, Clock)> {
        let entry = &self.0[clock?];
        Some((Stamp { lane: entry.lane, tick: entry.tick }, entry.next))
    }

    pub fn stamps(&self, mut clock: Clock) -> impl Iterator<Item = Stamp> {
        core::iter::from_fn(move || {
            let (stamp, rest) = self.split_first(clock)?;
            clock = rest;
            Some(stamp)
        })
    }

    #[inline]
    pub fn includes(&self, clock: Clock, stamp: Stamp) -> bool {
        self.stamps(clock)
            .find(|entry| entry.lane == stamp.lane)
            .is_some_and(|entry| entry.tick >= stamp.tick)
    }

    /// Adds `stamp` to `clock`, unless it is `needless`.
    pub fn raise(&mut self, clock: &mut Clock, stamp: Stamp, needless: impl Fn(Stamp) -> bool) {
        if !needless(stamp) {
            self.raise_after(clock, None, stamp, &needless);
        }
    }

    /// Adds all of `other` to `clock`, in one pass over both.
    #[cfg_attr(feature = "std", inline(always))]
    pub fn merge(&mut self, clock: &mut Clock, mut other: Clock, needless: impl Fn(Stamp) -> bool) {
        let mut cursor = None;
        while let Some((stamp, rest)) = self.split_first(other) {
            if !needless(stamp) {
                cursor = self.raise_after(clock, cursor, stamp, &needless);
            }
            other = rest;
        }
    }

    /// A new clock with the stamps of `other` that are not `needless`.
    #[inline]
    pub fn copy(&mut self, mut other: Clock, needless: impl Fn(Stamp) -> bool) -> Clock {
        let (mut clock, mut last) = (None, None);
        while let Some((stamp @ Stamp { lane, tick }, rest)) = self.split_first(other) {
            if !needless(stamp) {
                let entry = self.0.insert(ClockEntry { tick, lane, next: None });
                self.link(&mut clock, last, entry);
                last = entry.or(last);
            }
            other = rest;
        }
        clock
    }

    pub fn clear(&mut self, clock: &mut Clock) {
        while let Some(entry) = *clock {
            *clock = self.0[entry].next;
            self.0.remove(entry);
        }
    }

    /// Searches on from `cursor`, dropping the needless entries that it passes. Returns the new cursor.
    #[cfg_attr(feature = "std", inline(always))]
    fn raise_after(
        &mut self,
        clock: &mut Clock,
        mut cursor: Clock,
        stamp: Stamp,
        needless: &impl Fn(Stamp) -> bool,
    ) -> Clock {
        let mut next = cursor.map_or(*clock, |entry| self.0[entry].next);
        while let Some(entry) = next {
            let ClockEntry { tick, lane, next: rest } = self.0[entry];
            if lane == stamp.lane {
                self.0[entry].tick = tick.max(stamp.tick);
                return next;
            }
            if lane.index() > stamp.lane.index() {
                break;
            }
            if needless(Stamp { lane, tick }) {
                self.0.remove(entry);
                self.link(clock, cursor, rest);
            } else {
                cursor = next;
            }
            next = rest;
        }
        // Fixed storage is sized so that this cannot fail.
        let Some(entry) = self.0.insert(ClockEntry { tick: stamp.tick, lane: stamp.lane, next })
        else {
            return cursor;
        };
        self.link(clock, cursor, Some(entry));
        Some(entry)
    }

    #[cfg_attr(feature = "std", inline(always))]
    fn link(&mut self, clock: &mut Clock, after: Clock, to: Clock) {
        match after {
            Some(entry) => self.0[entry].next = to,
            None => *clock = to,
        }
    }
}
