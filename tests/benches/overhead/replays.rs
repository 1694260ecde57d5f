//! That checking a replay costs by the graph's buffers, and not by its tasks.

use std::time::Instant;

use aclguard_core::internal::*;
use aclguard_hal::{RawGraph, RawStream};

use crate::{BUFFERS_IN_USE, Load, Process, ROUNDS, SIZE, handle, median};

pub const MOST_GROWTH: f64 = 2.0;
const TASKS: [usize; 2] = [100, 10_000];
const TASKS_PER_FORK: usize = 4;
const LAUNCHES_PER_ROUND: usize = 2000;
const POOL_SIZE: u64 = 40_000;

#[derive(Clone, Copy)]
struct Pattern {
    is_forked: bool,
    /// Each task has a slice of its own in two pools, in place of whole buffers.
    is_sliced: bool,
}

const PATTERNS: [(&str, Pattern); 4] = [
    ("one stream", Pattern { is_forked: false, is_sliced: false }),
    ("two streams, a fork and a join every 4 tasks", Pattern { is_forked: true, is_sliced: false }),
    ("one stream, adjacent slices", Pattern { is_forked: false, is_sliced: true }),
    ("two streams, adjacent slices", Pattern { is_forked: true, is_sliced: true }),
];

struct Captured {
    process: Process,
    launch: Call<'static>,
}

impl Process {
    fn order(&self, first: RawStream, then: RawStream) {
        let (event, form) = (self.event, EventCallForm::Basic);
        self.call(Call::RecordEvent { event, stream: handle(first), form }, |_| Ok(()));
        self.call(Call::WaitEvent { event, stream: handle(then), form }, |_| Ok(()));
    }

    fn allocate_pool(&self) -> u64 {
        let call = Call::Allocate { family: Family::Device, size: Some(POOL_SIZE), padded: true };
        let pool =
            self.call(call, |hal| Ok(std::ptr::NonNull::<u8>::without_provenance(hal.next())));
        // Later addresses must lie behind it.
        (0..POOL_SIZE).step_by(SIZE).for_each(|_| _ = self.checked.hal().next());
        pool.addr().get() as u64
    }
}

impl Captured {
    fn new(Pattern { is_forked, is_sliced }: Pattern, tasks: usize) -> Self {
        let process = Process::new(Load { idle_streams: 0, idle_buffers: 0, past_calls: 0 }, true);
        let (origin, side) = (process.streams[0], process.streams[1]);
        let (stream, pools) = (handle(origin), [0; 2].map(|_| process.allocate_pool()));
        let begin = GraphCall::Begin { stream, mode: Some(0), is_branch: false };
        process.call(Call::Graph(begin), |_| Ok(()));
        for task in 0..tasks {
            if is_forked && task % TASKS_PER_FORK == 0 {
                process.order(origin, side);
            }
            let stream = if is_forked && task % 2 == 1 { side } else { origin };
            if is_sliced {
                let size = POOL_SIZE / tasks as u64;
                let operands = [0, 1].map(|pool| Operand {
                    pointer: Pointer::at(pools[pool] + task as u64 * size),
                    size: Some(size),
                    write: pool == 1,
                });
                let call = Call::Launch { stream: handle(stream), operands: &operands, kind: None };
                process.call(call, |_| Ok(()));
            } else {
                // Odd tasks use the odd buffers, so the two streams never meet.
                process.launch(
                    stream,
                    [0, 2, 4].map(|it| process.buffers[(task + it) % BUFFERS_IN_USE]),
                );
            }
            if is_forked && (task + 1) % TASKS_PER_FORK == 0 {
                process.order(side, origin);
            }
        }
        let end = GraphCall::End { stream, has_output: true, force: false };
        let RawGraph(graph) = process.call(Call::Graph(end), |hal| Ok(RawGraph(hal.next())));
        let graph = Handle::Raw(graph.get() as u64);
        Self { process, launch: Call::Graph(GraphCall::Launch { graph, stream }) }
    }

    /// Nanoseconds per launch.
    fn time(&self) -> f64 {
        let start = Instant::now();
        (0..LAUNCHES_PER_ROUND).for_each(|_| self.process.call(self.launch, |_| Ok(())));
        self.process.call(Call::SynchronizeDevice(FOREVER), |_| Ok(()));
        start.elapsed().as_nanos() as f64 / LAUNCHES_PER_ROUND as f64
    }
}

/// Prints the table, and returns the largest growth.
pub fn report() -> f64 {
    println!("| Replay | 100 tasks | 10,000 tasks | Growth |\n|---|---|---|---|");
    let row = |(name, pattern)| {
        let graphs = TASKS.map(|tasks| Captured::new(pattern, tasks));
        let rounds: Vec<_> = (0..ROUNDS).map(|_| graphs.each_ref().map(Captured::time)).collect();
        let [few, many] =
            [0, 1].map(|size| median(rounds.iter().map(|round| round[size]).collect()));
        let growth = median(rounds.iter().map(|[few, many]| many / few).collect());
        println!("| {name} | {few:.0} ns | {many:.0} ns | {growth:.2} |");
        growth
    };
    PATTERNS.into_iter().map(row).fold(0.0, f64::max)
}
