//! What `aclguard check` takes for a trace: instructions, which Valgrind counts, and time and memory.

use std::process::Stdio;
use std::time::Instant;
use std::{fs, mem};

use anyhow::{Context, Result, ensure};

use crate::programs::{Programs, output_of};
use crate::shapes::{self, Shape, Trace};
use crate::table::{Reach, Table};

/// The instructions of the command, and the calls that it checks.
fn count(programs: &Programs, shape: Shape, size: u64) -> Result<[f64; 2]> {
    let calls = Trace::write(&programs.folder().join("trace.acl"), shape, size)?;
    let mut valgrind =
        programs.command("valgrind --tool=cachegrind --cache-sim=no --cachegrind-out-file=counts");
    output_of(valgrind.arg(&programs.aclguard).args(["check", "trace.acl"]))?;
    let counts = fs::read_to_string(programs.folder().join("counts"))?;
    let total = counts.lines().find_map(|line| line.strip_prefix("summary:"));
    Ok([total.context("Valgrind gave no count")?.trim().parse()?, calls as f64])
}

pub fn measure_instructions(table: &mut Table) -> Result<()> {
    let programs = Programs::new()?;
    let [start, first_calls] = count(&programs, shapes::short_lives, 0)?;
    let each = |shape, size| {
        let [instructions, calls] = count(&programs, shape, size)?;
        anyhow::Ok((instructions - start) / (calls - first_calls))
    };
    let plain = each(shapes::short_lives, 100_000)?;
    table.row("`check`: instructions for each call", plain, Reach::AtMost(4000.0), "100,000 calls");
    let cases: [(&str, Shape, u64, f64); _] = [
        ("A range that grows, 40,000 calls / 4,000", shapes::growing, 4000, 1.2),
        ("A range that shrinks, 40,000 calls / 4,000", shapes::shrinking, 4000, 1.2),
        ("A range that slides, 40,000 calls / 4,000", shapes::sliding, 4000, 1.2),
        ("Ranges that overlap at random, 40,000 calls / 4,000", shapes::overlapping, 4000, 1.2),
        (
            "Pageable copies beside a busy stream, 40,000 calls / 4,000",
            shapes::pageable_copies,
            4000,
            1.2,
        ),
        ("One buffer read by 640 streams / 64", shapes::shared_weights, 64, 2.0),
        ("A capture of 600 layers with external events / 60", shapes::layers_with_events, 60, 2.0),
        (
            "That capture and 20 replays of it, 600 layers / 60",
            shapes::replays_with_events,
            60,
            2.0,
        ),
    ];
    for (name, shape, size, most) in cases {
        let (large, small) = (each(shape, 10 * size)?, each(shape, size)?);
        let from = format!("{large:.0} / {small:.0} instructions a call");
        table.row(name, large / small, Reach::Limit(most), &from);
    }
    Ok(())
}

/// Seconds, and the peak of resident memory in KiB.
fn check(programs: &Programs, shape: Shape, size: u64) -> Result<[f64; 2]> {
    Trace::write(&programs.folder().join("trace.acl"), shape, size)?;
    let start = Instant::now();
    let child = programs.command("aclguard check trace.acl").stdout(Stdio::null()).spawn()?;
    // SAFETY: all zeros is a valid `rusage`.
    let (mut status, mut usage) = (-1, unsafe { mem::zeroed::<libc::rusage>() });
    // SAFETY: both point to variables, and nothing else waits for this child.
    unsafe { libc::wait4(child.id() as libc::pid_t, &raw mut status, 0, &raw mut usage) };
    ensure!(status == 0, "checking the trace failed");
    Ok([start.elapsed().as_secs_f64(), usage.ru_maxrss as f64])
}

/// In KiB.
fn own_peak() -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    Ok(peak.context("the kernel gives no VmHWM")?.trim().parse()?)
}

pub fn measure_long_ones(table: &mut Table) -> Result<()> {
    let programs = Programs::new()?;
    let cases: [(&str, Shape); _] =
        [("Short-lived buffers", shapes::short_lives), ("LLM serving", shapes::serving)];
    for (name, shape) in cases {
        let [long_time, long_peak] = check(&programs, shape, 10_000_000)?;
        let [time, peak] = check(&programs, shape, 1_000_000)?;
        ensure!(peak > own_peak()?, "the benchmark's own memory hides that of `check`");
        let name = format!("{name}, 10 million calls / 1 million");
        let from = format!("{long_time:.1} / {time:.2} s");
        table.row(&format!("{name}: time"), long_time / time, Reach::AtMost(11.0), &from);
        let from = format!("{long_peak} / {peak} KiB");
        table.row(&format!("{name}: memory"), long_peak / peak, Reach::Limit(1.2), &from);
    }
    Ok(())
}
