//! The flash and RAM that the firmware takes, and how much it may.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use object::elf::{SHF_ALLOC, SHF_EXECINSTR, SHF_WRITE};
use object::{File, Object, ObjectSection, ObjectSymbol, SectionFlags};

/// docs/firmware.md has the measured figures.
const FLASH_BUDGET: u64 = 96 * 1024;
const RAM_BUDGET: u64 = 32 * 1024;
/// The same for the build with the feature `failing-tasks`, which logs this line.
const RECOVERY_BUDGETS: [u64; 2] = [106 * 1024, 35 * 1024];
const RECOVERY_LINE: &str = "recovered from a failed task";
const ARENA_SYMBOL: &str = "ACCELERATOR_ARENA";

/// In bytes.
#[derive(Default)]
pub struct Footprint {
    text: u64,
    rodata: u64,
    data: u64,
    bss: u64,
    /// Part of `bss`. It stands for the device's memory, so the budget leaves it out.
    arena: u64,
    /// Part of `peak_stack`, being a local of `main`.
    storage: u64,
    peak_stack: u64,
    /// For flash, and for RAM.
    budgets: [u64; 2],
}

impl Footprint {
    pub fn measure(elf: &[u8], log: &[String]) -> Result<Self> {
        let file = File::parse(elf)?;
        let arena = file.symbol_by_name(ARENA_SYMBOL).context("the firmware has no arena")?;
        let has_recovered = log.iter().any(|line| line == RECOVERY_LINE);
        let mut footprint = Self {
            arena: arena.size(),
            storage: logged_figure(log, "storage: ")?,
            peak_stack: logged_figure(log, "peak stack: ")?,
            budgets: if has_recovered { RECOVERY_BUDGETS } else { [FLASH_BUDGET, RAM_BUDGET] },
            ..Self::default()
        };
        ensure!(footprint.peak_stack > footprint.storage, "the measured stack misses the storage");
        // By flags and not by name, so that no section escapes the count.
        for section in file.sections() {
            let SectionFlags::Elf { sh_flags } = section.flags() else { bail!("not an ELF file") };
            let has = |flag| sh_flags & u64::from(flag) != 0;
            let total = match (has(SHF_ALLOC), has(SHF_EXECINSTR), has(SHF_WRITE)) {
                (false, ..) => continue,
                _ if section.kind().is_bss() => &mut footprint.bss,
                (_, _, true) => &mut footprint.data,
                (_, true, _) => &mut footprint.text,
                _ => &mut footprint.rodata,
            };
            *total += section.size();
        }
        Ok(footprint)
    }

    pub fn check(&self) -> Result<()> {
        let excesses: Vec<_> =
            [("flash", self.flash(), self.budgets[0]), ("RAM", self.ram(), self.budgets[1])]
                .into_iter()
                .filter(|(_, used, budget)| used > budget)
                .map(|(memory, used, budget)| {
                    format!("{memory} is {} bytes over its budget", used - budget)
                })
                .collect();
        ensure!(excesses.is_empty(), "{}", excesses.join(", and "));
        Ok(())
    }

    fn flash(&self) -> u64 {
        self.text + self.rodata + self.data
    }

    fn other_statics(&self) -> u64 {
        self.data + self.bss - self.arena
    }

    fn ram(&self) -> u64 {
        self.other_statics() + self.peak_stack
    }
}

fn logged_figure(log: &[String], label: &str) -> Result<u64> {
    let figure = log.iter().find_map(|line| line.strip_prefix(label)?.parse().ok());
    figure.with_context(|| format!("the log has no `{label}` line"))
}

impl fmt::Display for Footprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [flash_budget, ram_budget] = self.budgets;
        writeln!(f, "flash               {:6} of {flash_budget} bytes", self.flash())?;
        writeln!(f, "  text              {:6}", self.text)?;
        writeln!(f, "  rodata            {:6}", self.rodata)?;
        writeln!(f, "  data              {:6}", self.data)?;
        writeln!(f, "RAM                 {:6} of {ram_budget} bytes", self.ram())?;
        writeln!(f, "  storage           {:6}", self.storage)?;
        writeln!(f, "  other peak stack  {:6}", self.peak_stack - self.storage)?;
        writeln!(f, "  other data + bss  {:6}", self.other_statics())?;
        write!(f, "arena, not counted  {:6}", self.arena)
    }
}
