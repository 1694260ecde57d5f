//! What checking adds to a call, against the least that any checker would do.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::sync::Mutex;
use std::time::Instant;

use aclguard_core::Runtime;
use anyhow::Result;

use crate::idle::Idle;
use crate::process::SIZE;
use crate::table::{Reach, Table};
use crate::work::{Load, STREAMS, Step, Work, Workshop};

/// One uncontended mutex and two range look-ups, on a workshop's addresses.
pub struct Baseline {
    sizes: Mutex<BTreeMap<u64, usize>>,
    steps: Vec<Step>,
}

impl Baseline {
    pub fn of(workshop: &Workshop) -> Self {
        let sizes = workshop.buffers.iter().map(|&start| (start, SIZE)).collect();
        Self { sizes: Mutex::new(sizes), steps: workshop.steps.clone() }
    }

    pub fn time(&self) -> f64 {
        let start = Instant::now();
        for step in &self.steps {
            let sizes = self.sizes.lock().unwrap();
            black_box([step.from, step.to].map(|at| sizes.range(..=black_box(at)).next_back()));
        }
        start.elapsed().as_nanos() as f64 / self.steps.len() as f64
    }
}

pub fn measure(table: &mut Table) -> Result<()> {
    let pool = Load { is_pool: true, ..Load::of(2048) };
    for (name, load, work, most) in [
        ("Copy among 1,000 buffers", Load::of(1000), Work::Copy, 1.5),
        ("Copy among 16 buffers", Load::of(16), Work::Copy, 3.0),
        ("Record and wait, 16 buffers", Load::of(16), Work::RecordAndWait, 3.0),
        ("Launch with 3 operands, 24 buffers", Load::of(24), Work::Launch, 3.0),
        ("Copy among 2,048 slices of a pool", pool, Work::Copy, 4.0),
    ] {
        let [checked, unchecked] = [true, false].map(|it| Workshop::new(load, it));
        let baseline = Baseline::of(&checked);
        let round = || [checked.time(work) - unchecked.time(work), baseline.time()];
        table.compare(&format!("{name} / baseline"), Reach::AtMost(most), round);
    }
    measure_safe_api(table)
}

/// The safe API also binds the context for each call.
fn measure_safe_api(table: &mut Table) -> Result<()> {
    let device = Runtime::new(Idle::default())?.device(0)?;
    let set = |_| Ok((device.stream()?, device.buffer::<u8>(SIZE)?, device.buffer::<u8>(SIZE)?));
    let mut sets = (0..STREAMS).map(set).collect::<aclguard_core::Result<Vec<_>>>()?;
    let unchecked = Workshop::new(Load::of(16), false);
    let baseline = Baseline::of(&unchecked);
    table.compare("Copy among 16 buffers, safe API / baseline", Reach::AtMost(3.0), || {
        let start = Instant::now();
        for step in &unchecked.steps {
            let (stream, from, to) = &mut sets[step.stream];
            stream.copy(from, to).unwrap();
        }
        let each = start.elapsed().as_nanos() as f64 / unchecked.steps.len() as f64;
        [each - unchecked.time(Work::Copy), baseline.time()]
    });
    Ok(())
}
