//! What checking costs. Every figure is a ratio or a count, from interleaved rounds of one run.

mod calls;
#[cfg(target_os = "linux")]
mod commands;
mod growth;
mod heap;
mod idle;
mod process;
mod products;
mod replays;
mod table;
mod threads;
mod work;

use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::table::Table;

type Section = fn(&mut Table) -> Result<()>;

const SECTIONS: &[(&str, Section)] = &[
    // First, because a child's peak of memory starts at its parent's.
    #[cfg(target_os = "linux")]
    ("commands", commands::measure),
    ("calls", calls::measure),
    ("growth", growth::measure),
    ("replays", replays::measure),
    ("threads", threads::measure),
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
