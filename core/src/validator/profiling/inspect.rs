//! The state of the profiler.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::records::{Markers, Mode, Profiler, Selection};
use crate::validator::inspect::{Row, Section, Tone, Words, counted};

fn devices(selection: Selection) -> Option<String> {
    let bits = selection.devices?;
    let numbers = (0..u64::BITS).filter(|number| bits >> number & 1 == 1);
    let numbers: Vec<_> = numbers.map(|number| format!("{number}")).collect();
    Some(format!("on device {}", numbers.join(", ")))
}

impl Profiler {
    pub(super) fn describe_profiler(&self, words: Words) -> Section {
        let row = |site, status| Row::new("the profiler", site, status);
        let since = |site| [format!("since {}", words.site(site))];
        let profiler = match self.mode {
            Mode::Off => self.was_initialized.then(|| row(None, ("off", Tone::Quiet))),
            Mode::Ready { since: site } => {
                Some(row(Some(site), ("initialized", Tone::Quiet)).with(since(site)))
            }
            Mode::Collecting { started, running: Some(selection), .. } => {
                let row = row(Some(started), ("collecting", Tone::Recording));
                Some(row.with(since(started)).with(devices(selection)))
            }
            Mode::Collecting { started, running: None, .. } => {
                let why = format!("the start of {} had no effect", words.site(started));
                Some(row(Some(started), ("not collecting", Tone::Troubled)).with([why]))
            }
            Mode::Subscribed { since: site, models, .. } => {
                let row = row(Some(site), ("subscribed", Tone::Recording));
                Some(row.with(since(site)).with([counted(models, "model")]))
            }
            Mode::Unknown => Some(row(None, ("unknown", Tone::Quiet))),
        };
        let markers = match self.markers {
            Markers::On => {
                let ranges = counted(self.pool.open.count_ones(), "open range");
                Some(Row::new("markers", None, ("on", Tone::Recording)).with([ranges]))
            }
            Markers::Stopped(site) => {
                Some(Row::new("markers", Some(site), ("stopped", Tone::Quiet)).with(since(site)))
            }
            Markers::Off | Markers::Unknown => None,
        };
        Section { title: "Profiling", rows: profiler.into_iter().chain(markers).collect(), more: 0 }
    }
}
