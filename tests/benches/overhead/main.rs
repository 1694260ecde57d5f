//! What checking adds to a call, and that it does not grow with idle objects or with age.
//!
//! All figures come from interleaved rounds of one run. Each is the median of its rounds.

mod idle;
mod replays;

use std::cell::Cell;
use std::hint::black_box;
use std::process::ExitCode;
use std::ptr::NonNull;
use std::time::Instant;

use aclguard_core::internal::*;
use aclguard_core::{Chip, Runtime, Site};
use aclguard_hal::*;

use crate::idle::Idle;

const STREAMS: usize = 8;
const BUFFERS_IN_USE: usize = 16;
const SIZE: usize = 4096;
const ROUNDS: usize = 41;
const CALLS_PER_ROUND: usize = 20_000;
const MOST_GROWTH: f64 = 1.5;

#[derive(Clone, Copy)]
enum Work {
    Copy,
    Launch,
    RecordAndWait,
    CopyAndSync,
    AllocateAndFree,
}

/// What is there besides the objects in use.
#[derive(Clone, Copy)]
struct Load {
    idle_streams: usize,
    idle_buffers: usize,
    past_calls: usize,
}

struct Process {
    checked: Checked<'static, Idle>,
    is_checked: bool,
    streams: Vec<RawStream>,
    buffers: Vec<NonNull<u8>>,
    event: Handle,
    calls: Cell<usize>,
}

fn handle(stream: RawStream) -> Handle {
    Handle::Raw(stream.0.get() as u64)
}

fn pointer(memory: NonNull<u8>) -> Pointer {
    Pointer::at(memory.addr().get() as u64)
}

impl Process {
    fn new(load: Load, is_checked: bool) -> Self {
        let settings = Settings {
            chip: Some(Chip::default()),
            devices: 1,
            run_mode: RunMode::Host,
            policy: Policy::Refuse,
        };
        let checked = Checked::new(Idle::default(), Validator::new(settings, Lent::growing()));
        let mut process = Self {
            checked,
            is_checked,
            streams: Vec::new(),
            buffers: Vec::new(),
            event: Handle::Null,
            calls: Cell::new(0),
        };
        process.call(Call::Init(ConfigFile::None), |_| Ok(()));
        process.call(Call::SetDevice(Some(0)), |_| Ok(()));
        process.event = Handle::Raw(
            process
                .call(Call::CreateEvent(EventCreation::Ex(Some(1))), |hal| Ok(RawEvent(hal.next())))
                .0
                .get() as u64,
        );
        process.streams = (0..STREAMS + load.idle_streams)
            .map(|_| {
                process.call(Call::CreateStream { flags: Some(0) }, |hal| Ok(RawStream(hal.next())))
            })
            .collect();
        process.buffers =
            (0..BUFFERS_IN_USE + load.idle_buffers).map(|_| process.allocate()).collect();
        // The idle objects have been used, and those in use lie among them.
        for (index, &buffer) in process.buffers.iter().enumerate() {
            process.launch(process.streams[index % process.streams.len()], [buffer; 3]);
        }
        process.call(Call::SynchronizeDevice(FOREVER), |_| Ok(()));
        process.streams = process
            .streams
            .iter()
            .copied()
            .step_by(process.streams.len() / STREAMS)
            .take(STREAMS)
            .collect();
        process.buffers = process
            .buffers
            .iter()
            .copied()
            .step_by(process.buffers.len() / BUFFERS_IN_USE)
            .take(BUFFERS_IN_USE)
            .collect();
        WORK.iter().for_each(|&(_, work)| _ = process.time(work, load.past_calls / WORK.len()));
        process
    }

    #[inline]
    fn call<T: Output>(&self, call: Call<'_>, forward: impl FnOnce(&Idle) -> HalResult<T>) -> T {
        self.calls.set(self.calls.get() + 1);
        if !self.is_checked {
            return black_box(forward(self.checked.hal())).unwrap();
        }
        self.checked
            .call(&call, Site::caller(), &mut |finding| panic!("{finding}"), forward)
            .unwrap()
    }

    fn allocate(&self) -> NonNull<u8> {
        self.call(
            Call::Allocate { family: Family::Device, size: Some(SIZE as u64), padded: true },
            |hal| hal.malloc(SIZE, AllocPolicy::default()),
        )
    }

    fn launch(&self, stream: RawStream, buffers: [NonNull<u8>; 3]) {
        let operands = [0, 1, 2].map(|index| Operand {
            pointer: pointer(buffers[index]),
            size: Some(SIZE as u64),
            write: index == 2,
        });
        self.call(Call::Launch { stream: handle(stream), operands: &operands, kind: None }, |_| {
            Ok(())
        });
    }

    fn step(&self, work: Work, index: usize) {
        let (stream, next) = (self.streams[index], self.streams[(index + 1) % STREAMS]);
        let (from, to) = (self.buffers[2 * index], self.buffers[2 * index + 1]);
        let (kind, form) = (CopyKind::DeviceToDevice, EventCallForm::Basic);
        match work {
            Work::Copy | Work::CopyAndSync => {
                let shape = Shape::Linear { dest_max: Some(SIZE as u64), count: Some(SIZE as u64) };
                let copy = CopyCall {
                    dst: pointer(to),
                    src: pointer(from),
                    shape,
                    kind: Some(kind as i64),
                    stream: Some(handle(stream)),
                };
                // SAFETY: this backend touches nothing.
                self.call(Call::Copy(copy), |hal| unsafe {
                    hal.memcpy_async(to.as_ptr(), from.as_ptr(), SIZE, kind, Some(stream))
                });
                if let Work::CopyAndSync = work {
                    self.call(Call::SynchronizeStream(handle(stream), FOREVER), |_| Ok(()));
                }
            }
            Work::Launch => self.launch(stream, [from, from, to]),
            Work::RecordAndWait => {
                self.call(
                    Call::RecordEvent { event: self.event, stream: handle(stream), form },
                    |_| Ok(()),
                );
                self.call(
                    Call::WaitEvent { event: self.event, stream: handle(next), form },
                    |_| Ok(()),
                );
            }
            Work::AllocateAndFree => {
                let memory = self.allocate();
                self.call(
                    Call::Free {
                        family: Family::Device,
                        pointer: pointer(memory),
                        synchronize: false,
                    },
                    |_| Ok(()),
                );
            }
        }
    }

    /// Nanoseconds per call.
    fn time(&self, work: Work, calls: usize) -> f64 {
        let mut random = fastrand::Rng::with_seed(1);
        let (start, before) = (Instant::now(), self.calls.get());
        while self.calls.get() - before < calls {
            self.step(work, random.usize(..STREAMS));
        }
        self.call(Call::SynchronizeDevice(FOREVER), |_| Ok(()));
        start.elapsed().as_nanos() as f64 / (self.calls.get() - before) as f64
    }
}

const WORK: [(&str, Work); 5] = [
    ("asynchronous copy", Work::Copy),
    ("launch with 3 operands", Work::Launch),
    ("record, stream wait", Work::RecordAndWait),
    ("copy, synchronize", Work::CopyAndSync),
    ("allocate, free", Work::AllocateAndFree),
];

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// What the safe API adds to a copy: the check, and also binding the context and its own locking.
fn safe_api_copy() -> aclguard_core::Result<f64> {
    let device = Runtime::new(Idle::default())?.device(0)?;
    let set = |_| Ok((device.stream()?, device.buffer::<u8>(SIZE)?, device.buffer::<u8>(SIZE)?));
    let mut sets = (0..STREAMS).map(set).collect::<aclguard_core::Result<Vec<_>>>()?;
    let unchecked = Process::new(Load { idle_streams: 0, idle_buffers: 0, past_calls: 0 }, false);
    let mut random = fastrand::Rng::with_seed(1);
    let round = |_| {
        let start = Instant::now();
        for _ in 0..CALLS_PER_ROUND {
            let (stream, from, to) = &mut sets[random.usize(..STREAMS)];
            stream.copy(from, to)?;
        }
        Ok(start.elapsed().as_nanos() as f64 / CALLS_PER_ROUND as f64
            - unchecked.time(Work::Copy, CALLS_PER_ROUND))
    };
    (0..ROUNDS).map(round).collect::<Result<_, _>>().map(median)
}

fn main() -> ExitCode {
    let base = Load { idle_streams: 190, idle_buffers: 10_000, past_calls: 1_000_000 };
    let loads = [
        Load { idle_streams: 1900, ..base },
        Load { idle_buffers: 100_000, ..base },
        Load { past_calls: 10_000_000, ..base },
    ];
    println!(
        "{STREAMS} streams and {BUFFERS_IN_USE} buffers in use, beside 190 idle streams, 10,000 idle buffers and 1,000,000 past calls.\n"
    );
    println!(
        "| Calls | Added per call | 10 times the idle streams | 10 times the idle buffers | 10 times the past calls |\n|---|---|---|---|---|"
    );
    let mut worst: f64 = 0.0;
    for (name, work) in WORK {
        // New processes for each row, or the rounds themselves would age the young one.
        let (unchecked, young, loaded) = (
            Process::new(base, false),
            Process::new(base, true),
            loads.map(|load| Process::new(load, true)),
        );
        let round = |_| {
            (
                unchecked.time(work, CALLS_PER_ROUND),
                young.time(work, CALLS_PER_ROUND),
                loaded.each_ref().map(|process| process.time(work, CALLS_PER_ROUND)),
            )
        };
        let rounds: Vec<_> = (0..ROUNDS).map(round).collect();
        let added =
            median(rounds.iter().map(|(unchecked, checked, _)| checked - unchecked).collect());
        let growth = [0, 1, 2].map(|index| {
            median(rounds.iter().map(|(_, young, loaded)| loaded[index] / young).collect())
        });
        println!(
            "| {name} | {added:.0} ns | {:.2} | {:.2} | {:.2} |",
            growth[0], growth[1], growth[2]
        );
        worst = growth.into_iter().fold(worst, f64::max);
    }
    println!(
        "\nThrough the safe API, an asynchronous copy adds {:.0} ns.",
        safe_api_copy().unwrap()
    );
    println!("The largest growth is {worst:.2} times; the limit is {MOST_GROWTH}.\n");
    let (replay, limit) = (replays::report(), replays::MOST_GROWTH);
    println!("\nThe largest growth of a replay is {replay:.2} times; the limit is {limit}.");
    if worst <= MOST_GROWTH && replay <= limit { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
