//! That checking a replay costs by the graph's buffers, and not by its tasks.

use std::time::Instant;

use aclguard_core::internal::{Call, GraphCall};
use anyhow::Result;

use crate::process::{Process, SIZE, handle};
use crate::table::{Reach, Table};

const TASKS_PER_FORK: usize = 4;
const LAUNCHES_PER_ROUND: usize = 2000;
const BUFFERS: usize = 16;
const POOL_SIZE: usize = 40_000;

struct Captured {
    process: Process,
    launch: Call<'static>,
}

impl Captured {
    /// Sliced, each task has a part of its own in two pools, in place of whole buffers.
    fn new(is_forked: bool, is_sliced: bool, tasks: usize) -> Self {
        let process = Process::new();
        let (origin, side, event) = (process.stream(), process.stream(), process.event());
        let buffers = [SIZE; BUFFERS].map(|size| process.allocate(size, None));
        let (pools, slice) =
            ([POOL_SIZE; 2].map(|size| process.allocate(size, None)), POOL_SIZE / tasks);
        let graph = process.capture(origin, || {
            for task in 0..tasks {
                if is_forked && task % TASKS_PER_FORK == 0 {
                    process.order(event, origin, side);
                }
                let stream = if is_forked && task % 2 == 1 { side } else { origin };
                if is_sliced {
                    process.launch(stream, pools.map(|pool| pool + (task * slice) as u64), slice);
                } else {
                    // Odd tasks use the odd buffers, so the two streams never meet.
                    process.launch(
                        stream,
                        [0, 2, 4].map(|it| buffers[(task + it) % BUFFERS]),
                        SIZE,
                    );
                }
                if is_forked && (task + 1) % TASKS_PER_FORK == 0 {
                    process.order(event, side, origin);
                }
            }
        });
        Self { process, launch: Call::Graph(GraphCall::Launch { graph, stream: handle(origin) }) }
    }

    /// Nanoseconds per launch.
    fn time(&self) -> f64 {
        let start = Instant::now();
        (0..LAUNCHES_PER_ROUND).for_each(|_| self.process.tell(self.launch));
        self.process.wait_for_all();
        start.elapsed().as_nanos() as f64 / LAUNCHES_PER_ROUND as f64
    }
}

pub fn measure(table: &mut Table) -> Result<()> {
    for (name, is_forked, is_sliced) in [
        ("one stream", false, false),
        ("two streams", true, false),
        ("one stream, slices", false, true),
        ("two streams, slices", true, true),
    ] {
        let graphs = [10_000, 100].map(|tasks| Captured::new(is_forked, is_sliced, tasks));
        let name = format!("Replay of 10,000 tasks / 100: {name}");
        table.compare(&name, Reach::Limit(2.0), || graphs.each_ref().map(Captured::time));
    }
    Ok(())
}
