//! Random programs that capture, replay and update graphs among direct tasks.

use std::ops::Range;

use fastrand::Rng;

use super::oracle::Oracle;
use crate::ordering::program::{BUFFERS, BYTES, Bytes, STREAMS, Step};

pub const GRAPHS: usize = 3;
/// Events that no graph uses.
pub const DIRECT: Range<usize> = 0..2;
/// Events that fork and join the streams of a capture.
pub const INNER: Range<usize> = 2..5;
/// Graphs wait for it with the external flag, and streams record it.
pub const INBOUND: usize = 5;
/// Graphs record it with the external flag, and streams wait for it.
pub const OUTBOUND: usize = 6;
/// Graphs do both.
pub const BETWEEN: usize = 7;
pub const EVENTS: usize = 8;
/// Created with `ACL_EVENT_EXTERNAL`. Each wait is followed by a reset.
pub const LATCHES: usize = 2;

/// One call. Graphs and groups are numbered in the order of their capture.
#[derive(Clone, Copy, Debug)]
pub enum GraphStep {
    /// Captured if a capture is open, and a new kernel if an update is.
    Plain(Step),
    BeginCapture(usize),
    EndCapture(usize),
    BeginGroup(usize),
    EndGroup(usize),
    BeginUpdate {
        stream: usize,
        group: usize,
    },
    EndUpdate(usize),
    RecordExternal {
        stream: usize,
        event: usize,
    },
    WaitExternal {
        stream: usize,
        event: usize,
    },
    RecordLatch {
        stream: usize,
        latch: usize,
    },
    WaitLatch {
        stream: usize,
        latch: usize,
    },
    ResetLatch {
        stream: usize,
        latch: usize,
    },
    Launch {
        stream: usize,
        graph: usize,
    },
    Free(usize),
}

use GraphStep::*;

#[derive(Clone, Copy)]
pub struct Mix {
    pub external_events: bool,
    pub latches: bool,
    pub frees: bool,
    /// One in this many of the steps that would race is kept.
    pub rarity_of_races: u32,
}

struct Writer {
    random: Rng,
    mix: Mix,
    program: Vec<GraphStep>,
    oracle: Oracle,
}

impl Writer {
    /// Adds all of the steps or none.
    fn offer(&mut self, steps: &[GraphStep]) -> bool {
        let Some(next) = self.oracle.after(steps) else { return false };
        let is_kept = self.random.u32(..self.mix.rarity_of_races) == 0
            || next.faults() <= self.oracle.faults();
        if is_kept {
            self.program.extend(steps);
            self.oracle = next;
        }
        is_kept
    }

    fn bytes(&mut self, buffer: usize, count: usize) -> Bytes {
        // Aligned ranges often adjoin, which is when a graph's summary merges them.
        let start = self.random.usize(..=BYTES - count);
        Bytes { buffer, start: if self.random.bool() { start / 4 * 4 } else { start }, count }
    }

    fn count(&mut self) -> usize {
        [1, 2, 4, 4, 4, 8, 8, 16][self.random.usize(..8)]
    }

    fn kernel(&mut self, stream: usize) -> GraphStep {
        let (count, buffers) = (self.count(), [0; 2].map(|_| self.random.usize(..BUFFERS - 1)));
        let [from, to] = buffers.map(|buffer| self.bytes(buffer, count));
        Plain(Step::Kernel { stream, from, to })
    }

    fn task(&mut self, stream: Option<usize>) -> GraphStep {
        let (count, any) = (self.count(), self.random.usize(..BUFFERS));
        let other = (any + self.random.usize(1..BUFFERS)) % BUFFERS;
        Plain(match (self.random.u32(..3), stream) {
            (0, Some(stream)) => return self.kernel(stream),
            (1, _) => {
                let to =
                    self.bytes(if stream.is_some() { any % (BUFFERS - 1) } else { any }, count);
                Step::Fill { stream, to, value: self.random.u8(..) }
            }
            _ => Step::Copy { stream, from: self.bytes(any, count), to: self.bytes(other, count) },
        })
    }

    fn pass_latch(&mut self, stream: usize) -> Vec<GraphStep> {
        let latch = self.random.usize(..LATCHES);
        vec![WaitLatch { stream, latch }, ResetLatch { stream, latch }]
    }

    fn group(&mut self, stream: usize) -> Vec<GraphStep> {
        let kernels: Vec<_> = (0..self.random.usize(1..3)).map(|_| self.kernel(stream)).collect();
        [&[BeginGroup(stream)], &*kernels, &[EndGroup(stream)]].concat()
    }

    fn capture(&mut self) {
        let Mix { external_events, latches, .. } = self.mix;
        let (origin, width) = (self.random.usize(..STREAMS), self.random.usize(1..=STREAMS));
        let mut members = vec![origin];
        self.offer(&[BeginCapture(origin)]);
        for _ in 0..self.random.usize(2..16) {
            let stream = members[self.random.usize(..members.len())];
            let (other, event) =
                ((origin + self.random.usize(..width)) % STREAMS, self.random.usize(INNER));
            let (record, wait) =
                (Step::Record { stream, event }, Step::Wait { stream: other, event });
            let shared = |own, random: &mut Rng| if random.u32(..3) == 0 { BETWEEN } else { own };
            let steps = match self.random.u32(..24) {
                0..2 => self.group(stream),
                2..6 => vec![Plain(record), Plain(wait)],
                6 => vec![Plain(record)],
                7..9 => vec![Plain(wait)],
                9 if external_events => {
                    vec![WaitExternal { stream, event: shared(INBOUND, &mut self.random) }]
                }
                10..12 if external_events => {
                    vec![RecordExternal { stream, event: shared(OUTBOUND, &mut self.random) }]
                }
                12 if latches => self.pass_latch(stream),
                13 if latches => [self.pass_latch(stream), self.group(stream)].concat(),
                14 if latches && self.random.bool() => {
                    vec![RecordLatch { stream, latch: self.random.usize(..LATCHES) }]
                }
                _ => vec![self.task(Some(stream))],
            };
            if self.offer(&steps)
                && matches!(steps.last(), Some(Plain(Step::Wait { .. })))
                && !members.contains(&other)
            {
                members.push(other);
            }
        }
        // Each stream returns to the origin, or to a stream that has yet to return.
        while let Some(stream) = members.pop().filter(|&stream| stream != origin) {
            let (heir, event) =
                (members[self.random.usize(..members.len())], self.random.usize(INNER));
            assert!(self.offer(&[
                Plain(Step::Record { stream, event }),
                Plain(Step::Wait { stream: heir, event })
            ]));
        }
        assert!(self.offer(&[EndCapture(origin)]));
    }

    fn update(&mut self, stream: usize) -> Vec<GraphStep> {
        let Some(group) = self.random.choice(0..self.oracle.group_sizes.len()) else {
            return Vec::new();
        };
        let kernels: Vec<_> =
            (0..self.oracle.group_sizes[group]).map(|_| self.kernel(stream)).collect();
        [&[BeginUpdate { stream, group }], &*kernels, &[EndUpdate(stream)]].concat()
    }

    fn step(&mut self, is_late: bool) {
        let Mix { external_events, latches, frees, .. } = self.mix;
        let [stream, other] = [0; 2].map(|_| self.random.usize(..STREAMS));
        let (event, latch) = (self.random.usize(DIRECT), self.random.usize(..LATCHES));
        let (record, wait) = (Step::Record { stream, event }, Step::Wait { stream: other, event });
        let steps = match self.random.u32(..44) {
            0 if self.oracle.graphs.len() < GRAPHS => return self.capture(),
            1..9 => vec![Launch { stream, graph: self.random.usize(..self.oracle.graphs.len()) }],
            9..12 => self.update(stream),
            12..14 if latches => {
                [self.update(stream), vec![RecordLatch { stream, latch }]].concat()
            }
            14 if latches => vec![RecordLatch { stream, latch }],
            15 if latches => self.pass_latch(stream),
            16..18 if external_events => vec![Plain(Step::Record { stream, event: INBOUND })],
            18..20 if external_events => vec![Plain(Step::Wait { stream, event: OUTBOUND })],
            20..24 => vec![Plain(record), Plain(wait)],
            24 => vec![Plain(record)],
            25 => vec![Plain(wait)],
            26..29 => vec![Plain(Step::SyncStream(stream))],
            29 => vec![Plain(Step::SyncEvent(event))],
            30 => vec![Plain(Step::SyncDevice)],
            31..33 => vec![self.task(None)],
            33..36 if frees && is_late => vec![Free(self.random.usize(..BUFFERS))],
            _ => vec![self.task(Some(stream))],
        };
        self.offer(&steps);
    }
}

/// A program in which no wait is stuck and that ends with all its work complete, and its oracle.
pub fn generate(seed: u64, mix: Mix) -> (Vec<GraphStep>, Oracle) {
    let mut random = Rng::with_seed(seed);
    loop {
        let mut writer =
            Writer { random: random.fork(), mix, program: Vec::new(), oracle: Oracle::default() };
        writer.capture();
        (0..60).for_each(|index| writer.step(index > 35));
        let Writer { program, oracle, .. } = writer;
        // A stream that no step has used is never held.
        let releases =
            oracle.run.awaited_latches().map(|latch| RecordLatch { stream: STREAMS, latch });
        let end: Vec<_> = releases.chain([Plain(Step::SyncDevice)]).collect();
        if let Some(oracle) = oracle.after(&end) {
            return ([program, end].concat(), oracle);
        }
    }
}
