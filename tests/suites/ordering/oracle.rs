//! Happens-before by brute force: a graph with a node per step, and its transitive closure.

use crate::ordering::program::{Bytes, EVENTS, SIGNALS, STREAMS, Step};

/// A set of steps.
type Set = u128;

#[derive(Clone, Default)]
pub struct Oracle {
    steps: Vec<Step>,
    /// All that comes before each step.
    before: Vec<Set>,
    /// The last step of the host, of each stream, and the records so far.
    host: Set,
    streams: [Set; STREAMS + 1],
    events: [Set; EVENTS],
    signals: [Set; SIGNALS],
    waits: [Set; SIGNALS],
}

fn members(set: Set) -> impl Iterator<Item = usize> {
    (0..Set::BITS as usize).filter(move |index| set >> index & 1 == 1)
}

pub fn accesses(step: Step) -> Vec<(Bytes, bool)> {
    match step {
        Step::Fill { to, .. } => vec![(to, true)],
        Step::Copy { from, to, .. } | Step::Kernel { from, to, .. } => {
            vec![(from, false), (to, true)]
        }
        _ => Vec::new(),
    }
}

impl Oracle {
    pub fn of(program: &[Step]) -> Self {
        program.iter().fold(Self::default(), |oracle, &step| oracle.after(step).unwrap())
    }

    fn closure(&self, set: Set) -> Set {
        members(set).fold(set, |all, step| all | self.before[step])
    }

    /// The graph with one more step, unless that would hang or use a signal twice.
    pub fn after(&self, step: Step) -> Option<Self> {
        let this: Set = 1 << self.steps.len();
        let (stream, awaited) = match step {
            Step::Fill { stream, .. } | Step::Copy { stream, .. } => (stream, 0),
            Step::Kernel { stream, .. } | Step::Record { stream, .. } => (Some(stream), 0),
            Step::Wait { stream, event } => {
                (Some(stream), Some(self.events[event]).filter(|&record| record != 0)?)
            }
            Step::Signal { signal, .. } if self.signals[signal] != 0 => return None,
            Step::Signal { stream, .. } => (Some(stream), 0),
            Step::AwaitSignal { signal, .. } if signal % 2 == 1 && self.waits[signal] != 0 => {
                return None;
            }
            Step::AwaitSignal { stream, signal } => (Some(stream), self.signals[signal]),
            Step::SyncStream(stream) => (None, self.streams[stream]),
            Step::SyncEvent(event) => (None, self.events[event]),
            Step::SyncDevice => (None, self.streams.iter().fold(0, |all, last| all | last)),
        };
        let before =
            self.closure(self.host | awaited | stream.map_or(0, |stream| self.streams[stream]));
        let unreleased = (0..SIGNALS)
            .filter(|&signal| self.signals[signal] == 0)
            .fold(0, |all, signal| all | self.waits[signal]);
        if stream.is_none() && before & unreleased != 0 {
            return None;
        }
        let mut next = self.clone();
        next.steps.push(step);
        next.before.push(before);
        *stream.map_or(&mut next.host, |stream| &mut next.streams[stream]) = this;
        match step {
            Step::Record { event, .. } => next.events[event] = this,
            Step::AwaitSignal { signal, .. } => next.waits[signal] |= this,
            Step::Signal { signal, .. } if before & self.waits[signal] != 0 => return None,
            Step::Signal { signal, .. } => {
                next.signals[signal] = this;
                // The edge points back in call order, to the earlier waits and all that follows them.
                for (index, earlier) in next.before.iter_mut().enumerate() {
                    if (*earlier | 1 << index) & self.waits[signal] != 0 {
                        *earlier |= before | this;
                    }
                }
            }
            _ => {}
        }
        Some(next)
    }

    /// Every pair of conflicting steps with no path either way, the earlier call first.
    pub fn races(&self) -> Vec<(usize, usize)> {
        let overlap = |a: Bytes, b: Bytes| {
            a.buffer == b.buffer && a.start < b.start + b.count && b.start < a.start + a.count
        };
        let uses: Vec<_> = self.steps.iter().map(|&step| accesses(step)).collect();
        let conflict = |a: usize, b: usize| {
            uses[a].iter().any(|&(x, writes)| {
                uses[b].iter().any(|&(y, also)| (writes || also) && overlap(x, y))
            })
        };
        let ordered =
            |a: usize, b: usize| self.before[b] >> a & 1 == 1 || self.before[a] >> b & 1 == 1;
        (0..self.steps.len())
            .flat_map(|later| (0..later).map(move |earlier| (earlier, later)))
            .filter(|&(a, b)| !ordered(a, b) && conflict(a, b))
            .collect()
    }
}
