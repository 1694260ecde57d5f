//! That programs on the simulated NPU do not slow down with their streams, or grow with their age.

use anyhow::Result;

use crate::programs::Programs;
use crate::table::{Reach, Table};

const ROUNDS: usize = 7;

pub fn measure(table: &mut Table) -> Result<()> {
    let programs = Programs::new()?;
    let libraries = "-Ltoolkit/lib64 -lascendcl";
    programs.compile(include_str!("../c/streams.c"), &format!("{libraries} -o streams"))?;
    let time = |count| programs.figure(&format!("aclguard run --mock -- ./streams {count}"));
    let rounds = (0..ROUNDS).map(|_| Ok([time(640)?, time(64)?])).collect::<Result<Vec<_>>>()?;
    table.ratios("Simulated copy with 640 busy streams / 64", Reach::Limit(2.0), &rounds);

    programs.compile(include_str!("../c/soak.c"), &format!("{libraries} -o soak"))?;
    let run = "aclguard run --mock --allow device-id-range -- ./soak";
    let heap = |calls| programs.figure(&format!("{run} {calls}"));
    let (long, short) = (heap(10_000_000)?, heap(1_000_000)?);
    let name = "Soak of the layer, 10 million calls / 1 million: memory";
    table.row(name, long / short, Reach::Limit(1.1), &format!("{long} / {short} KiB"));
    Ok(())
}
