//! Random programs over a few streams, events and buffers.

use fastrand::Rng;

use crate::ordering::oracle::Oracle;

pub const STREAMS: usize = 4;
pub const EVENTS: usize = 3;
/// Each is recorded once. The even ones are latches, and the odd ones notifies with one wait.
pub const SIGNALS: usize = 6;
/// The last one is pinned host memory.
pub const BUFFERS: usize = 3;
pub const BYTES: usize = 32;

#[derive(Clone, Copy, Debug)]
pub struct Bytes {
    pub buffer: usize,
    pub start: usize,
    pub count: usize,
}

#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// Without a stream the host does it.
    Fill {
        stream: Option<usize>,
        to: Bytes,
        value: u8,
    },
    Copy {
        stream: Option<usize>,
        from: Bytes,
        to: Bytes,
    },
    Kernel {
        stream: usize,
        from: Bytes,
        to: Bytes,
    },
    Record {
        stream: usize,
        event: usize,
    },
    Wait {
        stream: usize,
        event: usize,
    },
    Signal {
        stream: usize,
        signal: usize,
    },
    AwaitSignal {
        stream: usize,
        signal: usize,
    },
    SyncStream(usize),
    SyncEvent(usize),
    SyncDevice,
}

#[derive(Clone, Copy)]
pub struct Mix {
    pub steps: usize,
    /// Use latches and notifies, whose waits may come first.
    pub later_records: bool,
    /// Leave out most steps that would race, which makes for deeper chains of order.
    pub avoid_races: bool,
}

fn bytes(random: &mut Rng, buffer: usize, count: usize) -> Bytes {
    Bytes { buffer, start: random.usize(..=BYTES - count), count }
}

fn step(random: &mut Rng, mix: Mix) -> Step {
    let (stream, event, signal) =
        (random.usize(..STREAMS), random.usize(..EVENTS), random.usize(..SIGNALS));
    let count = [1, 4, 8, 16, BYTES][random.usize(..5)];
    let (on_device, any) = (random.usize(..BUFFERS - 1), random.usize(..BUFFERS));
    let other = (any + random.usize(1..BUFFERS)) % BUFFERS;
    match random.u32(..if mix.later_records { 40 } else { 32 }) {
        0..4 => Step::Fill {
            stream: Some(stream),
            to: bytes(random, on_device, count),
            value: random.u8(..),
        },
        4..9 => Step::Copy {
            stream: Some(stream),
            from: bytes(random, any, count),
            to: bytes(random, other, count),
        },
        9..12 => Step::Kernel {
            stream,
            from: bytes(random, on_device, count),
            to: bytes(random, any % (BUFFERS - 1), count),
        },
        12 => Step::Fill { stream: None, to: bytes(random, any, count), value: random.u8(..) },
        13 => Step::Copy {
            stream: None,
            from: bytes(random, any, count),
            to: bytes(random, other, count),
        },
        14..21 => Step::Record { stream, event },
        21..29 => Step::Wait { stream, event },
        29 => Step::SyncStream(stream),
        30 => Step::SyncEvent(event),
        31 if random.u32(..3) == 0 => Step::SyncDevice,
        31 => Step::SyncStream(stream),
        32..35 => Step::Signal { stream, signal },
        _ => Step::AwaitSignal { stream, signal },
    }
}

/// A program in which no wait is stuck, and that ends with all its work complete.
pub fn generate(seed: u64, mix: Mix) -> Vec<Step> {
    let mut random = Rng::with_seed(seed);
    let (mut program, mut oracle) = (Vec::new(), Oracle::default());
    while program.len() < mix.steps {
        let step = step(&mut random, mix);
        let Some(next) = oracle.after(step) else { continue };
        if !mix.avoid_races || next.races().len() == oracle.races().len() || random.u32(..60) == 0 {
            program.push(step);
            oracle = next;
        }
    }
    // A stream that no step has used is never held.
    program.extend(
        (0..SIGNALS)
            .map(|signal| Step::Signal { stream: STREAMS, signal })
            .filter(|&step| oracle.after(step).is_some()),
    );
    program.push(Step::SyncDevice);
    program
}
