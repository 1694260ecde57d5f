//! What checking costs a program as it is used: the shipped layer and the safe API, in front of a
//! library that takes its time and the caches.

use std::time::Instant;

use aclguard_core::Runtime;
use aclguard_hal::{CopyKind, Memory};
use aclguard_hal_ascend::Ascend;
use anyhow::Result;

use crate::process::SIZE;
use crate::programs::Programs;
use crate::table::{Reach, Table};
use crate::work::STREAMS;

const ROUNDS: usize = 11;
const COPIES: usize = 2000;

pub fn measure(table: &mut Table) -> Result<()> {
    let programs = Programs::new()?;
    programs.compile(include_str!("../c/vendor.c"), "-shared -fPIC -o libascendcl.so")?;
    programs.compile(include_str!("../c/calls.c"), "-L. -lascendcl -Wl,-rpath,$ORIGIN -o calls")?;
    for (name, arguments) in [
        ("Copy", "copy 1"),
        ("Record and wait", "order 1"),
        ("Operator with three tensors", "multiply 1"),
        ("Copy on two threads", "copy 2"),
    ] {
        let time = |run: &str| programs.figures::<2>(&format!("{run} ./calls {arguments}"));
        let mut rounds = Vec::new();
        for _ in 0..ROUNDS {
            rounds.push([
                time("")?,
                time("aclguard run --")?,
                time("aclguard run --trace trace.acl --")?,
            ]);
        }
        for (run, how, reach) in [(1, "watched", 1.1), (2, "with `--trace`", 1.25)] {
            for (clock, which) in [(0, ""), (1, ", in the caller's processor time")] {
                let pairs = rounds.iter().map(|round| [round[run][clock], round[0][clock]]);
                let name = format!("{name}: {how} / alone{which}");
                table.ratios(&name, Reach::AtMost(reach), &Vec::from_iter(pairs));
            }
        }
    }
    measure_safe_api(table, Ascend::load_from(programs.folder())?)
}

fn measure_safe_api(table: &mut Table, library: Ascend) -> Result<()> {
    let device = Runtime::new(library.clone())?.device(0)?;
    let set = |_| Ok((device.stream()?, device.buffer::<u8>(SIZE)?, device.buffer::<u8>(SIZE)?));
    let mut sets = (0..STREAMS).map(set).collect::<aclguard_core::Result<Vec<_>>>()?;
    let mut random = fastrand::Rng::with_seed(1);
    table.compare("Copy: safe API / raw call", Reach::AtMost(1.1), || {
        [true, false].map(|is_safe| {
            let start = Instant::now();
            for _ in 0..COPIES {
                let (stream, from, to) = &mut sets[random.usize(..STREAMS)];
                if is_safe {
                    stream.copy(from, to).unwrap();
                } else {
                    let (kind, raw) = (CopyKind::DeviceToDevice, Some(stream.as_raw()));
                    // SAFETY: this library touches no memory.
                    unsafe { library.memcpy_async(to.as_ptr(), from.as_ptr(), SIZE, kind, raw) }
                        .unwrap();
                }
            }
            sets.iter().for_each(|(stream, ..)| stream.synchronize().unwrap());
            start.elapsed().as_nanos() as f64 / COPIES as f64
        })
    });
    Ok(())
}
