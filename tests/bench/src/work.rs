//! Eight streams at work among idle objects, in a seeded order that has no race.

use std::time::Instant;

use aclguard_core::internal::{Call, FOREVER, Handle};
use aclguard_hal::RawStream;

use crate::process::{Process, SIZE, handle};

pub const STREAMS: usize = 8;
pub const STEPS_PER_ROUND: usize = 20_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Work {
    Copy,
    Launch,
    RecordAndWait,
    CopyAndSync,
    FreeAndAllocate,
}

pub const ALL_WORK: [Work; 5] =
    [Work::Copy, Work::Launch, Work::RecordAndWait, Work::CopyAndSync, Work::FreeAndAllocate];

#[derive(Clone, Copy)]
pub struct Load {
    pub buffers: usize,
    pub idle_streams: usize,
    pub idle_buffers: usize,
    pub idle_graphs: usize,
    pub past_calls: usize,
}

impl Load {
    pub const fn of(buffers: usize) -> Self {
        Self { buffers, idle_streams: 0, idle_buffers: 0, idle_graphs: 0, past_calls: 0 }
    }
}

/// Each stream has buffers of its own.
#[derive(Clone, Copy)]
pub struct Step {
    pub stream: usize,
    pub from: u64,
    pub to: u64,
    /// A third, if the stream has one.
    pub other: u64,
}

pub struct Workshop {
    process: Process,
    streams: Vec<RawStream>,
    event: Handle,
    steps: Vec<Step>,
}

/// `count` of them, evenly spread.
fn spread<T: Copy>(all: &[T], count: usize) -> Vec<T> {
    all.iter().copied().step_by(all.len() / count).take(count).collect()
}

impl Workshop {
    pub fn new(load: Load) -> Self {
        let process = Process::new();
        let streams: Vec<_> = (0..STREAMS + load.idle_streams).map(|_| process.stream()).collect();
        let count = load.buffers + load.idle_buffers;
        let buffers: Vec<_> = (0..count).map(|_| process.allocate(SIZE, None)).collect();
        // The idle objects have been used, and those in use lie among them.
        for (&buffer, &stream) in buffers.iter().zip(streams.iter().cycle()) {
            process.launch(stream, [buffer], SIZE);
        }
        process.wait_for_all();
        for _ in 0..load.idle_graphs {
            let buffer = process.allocate(SIZE, None);
            process.capture(streams[0], || process.launch(streams[0], [buffer], SIZE));
        }
        let (buffers, mut random) = (spread(&buffers, load.buffers), fastrand::Rng::with_seed(1));
        let each = buffers.len() / STREAMS;
        let step = |_| {
            let (stream, from) = (random.usize(..STREAMS), random.usize(..each));
            let to = (from + random.usize(1..each)) % each;
            let other = (0..each).find(|own| ![from, to].contains(own)).unwrap_or(from);
            let [from, to, other] = [from, to, other].map(|own| buffers[own * STREAMS + stream]);
            Step { stream, from, to, other }
        };
        let (steps, event) = ((0..STEPS_PER_ROUND).map(step).collect(), process.event());
        let workshop = Self { streams: spread(&streams, STREAMS), process, event, steps };
        for work in ALL_WORK {
            workshop.time_steps(work, load.past_calls / ALL_WORK.len() / work.calls());
        }
        workshop
    }

    /// Nanoseconds per call, in one round.
    pub fn time(&self, work: Work) -> f64 {
        self.time_steps(work, STEPS_PER_ROUND)
    }

    /// The host waits only at the end, unless the work says so.
    pub fn time_steps(&self, work: Work, steps: usize) -> f64 {
        let (process, start) = (&self.process, Instant::now());
        for &Step { stream: index, from, to, other } in self.steps.iter().cycle().take(steps) {
            let stream = self.streams[index];
            match work {
                Work::Copy => process.copy(stream, from, to),
                Work::Launch => process.launch(stream, [from, other, to], SIZE),
                Work::RecordAndWait => {
                    process.order(self.event, stream, self.streams[(index + 1) % STREAMS]);
                }
                Work::CopyAndSync => {
                    process.copy(stream, from, to);
                    process.tell(Call::SynchronizeStream(handle(stream), FOREVER));
                }
                Work::FreeAndAllocate => {
                    process.free(to);
                    process.allocate(SIZE, Some(to));
                }
            }
        }
        process.wait_for_all();
        start.elapsed().as_nanos() as f64 / (steps * work.calls()) as f64
    }
}

impl Work {
    /// Per step.
    fn calls(self) -> usize {
        if matches!(self, Self::Copy | Self::Launch) { 1 } else { 2 }
    }
}
