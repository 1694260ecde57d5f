//! What checking costs. Every figure is a ratio or a count, from interleaved rounds of one run.

mod growth;
mod heap;
mod idle;
mod process;
mod products;
#[cfg(target_os = "linux")]
mod programs;
mod replays;
#[cfg(target_os = "linux")]
mod shapes;
#[cfg(target_os = "linux")]
mod simulated;
mod table;
#[cfg(target_os = "linux")]
mod traces;
#[cfg(target_os = "linux")]
mod watched;
mod work;

use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::table::Table;

type Section = fn(&mut Table) -> Result<()>;

const SECTIONS: &[(&str, Section)] = &[
    // First, because a child's peak of memory starts at its parent's.
    #[cfg(target_os = "linux")]
    ("traces", traces::measure_long_ones),
    #[cfg(target_os = "linux")]
    ("instructions", traces::measure_instructions),
    #[cfg(target_os = "linux")]
    ("watched", watched::measure),
    #[cfg(target_os = "linux")]
    ("simulated", simulated::measure),
    ("growth", growth::measure),
    ("replays", replays::measure),
    ("heap", heap::measure),
    ("products", products::measure),
];

fn main() -> Result<ExitCode> {
    let chosen: Vec<_> = std::env::args().skip(1).collect();
    let names: Vec<_> = SECTIONS.iter().map(|(name, _)| *name).collect();
    for name in &chosen {
        ensure!(names.contains(&&**name), "no section `{name}`; there are {}", names.join(", "));
    }
    let mut table = Table::start();
    for (name, measure) in SECTIONS {
        if chosen.is_empty() || chosen.iter().any(|it| it == name) {
            measure(&mut table)?;
        }
    }
    Ok(table.end())
}
