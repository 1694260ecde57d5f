//! The validator on the calls of one running process. Not part of the public API.
//!
//! The command runs a [`Judge`] on what a watched process has recorded. The layer runs one itself where
//! a verdict changes what happens next: on the simulated NPU, and with `--check-uploads`.
#![cfg(target_os = "linux")]
#![deny(unsafe_code)]
#![doc(hidden)]

mod arguments;
pub mod callee;
mod calls;
mod events;
mod follower;
mod invocation;
mod media;
pub mod plan;
mod pointees;
pub mod program;
mod ranks;
pub mod records;
pub mod report;
mod threads;
mod torch;
mod trace;
mod watchdog;

use std::collections::BTreeMap;
use std::path::Path;

use aclguard_checker::binder::Binder;
use aclguard_core::internal::{Lent, Policy, Validator};
use aclguard_core::{Finding, Site};
use aclguard_layer_protocol::{Record, Settings};

pub use self::calls::{Reading, Verdict};
pub use self::events::{Event, Facts};
pub use self::follower::{Life, follow};
pub use self::invocation::{Answer, Invocation};
use self::report::{Channel, Reporter, Symbols, Tally};
use self::trace::Trace;

pub struct Judge {
    pub validator: Validator<'static>,
    pub reporter: Reporter,
    pub runs_on_device: bool,
    channel: Channel,
    threads: threads::Numbers,
    binder: Binder,
    encodings: media::Encodings,
    /// `None` until torch_npu is loaded.
    torch: Option<torch::Torch>,
    /// Those of the current call. It is kept for its capacity.
    findings: Vec<Finding>,
    unmodelled: Tally,
    trace: Option<Trace>,
    ranks: ranks::Outbox,
    watchdog: watchdog::Watchdog,
    knows_machine: bool,
    is_exiting: bool,
}

impl Judge {
    /// `folder` is the run's, if there is one.
    pub fn new(
        settings: &Settings,
        folder: Option<&Path>,
        channel: Channel,
        symbols: Symbols,
    ) -> Self {
        let policy = if settings.mock.is_some() { Policy::Imitate } else { Policy::Observe };
        let machine = settings.mock.as_ref().map(Facts::simulated);
        let facts = machine.clone().unwrap_or_default();
        let (chip, devices, run_mode) = (facts.chip(), facts.devices, facts.run_mode());
        let described = aclguard_core::internal::Settings { chip, devices, run_mode, policy };
        let mut trace =
            settings.trace.as_ref().and_then(|path| Trace::create(path.as_ref(), &channel));
        trace.iter_mut().zip(&machine).for_each(|(trace, machine)| trace.describe(machine));
        Self {
            validator: Validator::new(described, Lent::growing()),
            reporter: Reporter::new(symbols),
            runs_on_device: facts.runs_on_device,
            channel,
            threads: threads::Numbers::default(),
            binder: Binder::default(),
            encodings: media::Encodings::default(),
            torch: None,
            findings: Vec::new(),
            unmodelled: Tally::default(),
            trace,
            ranks: ranks::Outbox::new(folder),
            watchdog: watchdog::Watchdog::new(settings.watchdog),
            knows_machine: machine.is_some(),
            is_exiting: false,
        }
    }

    /// Sends the findings so far.
    #[inline(always)]
    fn flush(&mut self) {
        if !self.findings.is_empty() {
            self.send_findings();
        }
        self.flush_ranks();
        if let Some(error) = self.trace.as_mut().and_then(Trace::take_error) {
            self.end_trace(error);
        }
    }

    #[cold]
    fn end_trace(&mut self, error: std::io::Error) {
        self.channel.send(Record::Gap(format!("the trace ends early: {error}")));
        self.trace = None;
    }

    #[cold]
    fn send_findings(&mut self) {
        for finding in self.findings.drain(..) {
            if self.torch.as_ref().is_some_and(|it| it.is_to_blame(&finding, &self.reporter)) {
                self.reporter.count_torchs(&self.channel, &finding);
            } else {
                self.reporter.report(&self.channel, &finding);
            }
        }
    }

    /// Makes the trace's file hold every call so far.
    fn flush_trace(&mut self) {
        self.trace.iter_mut().for_each(Trace::flush);
        self.flush();
    }

    fn locate(&mut self, thread: u64, site: Site) -> Option<&mut Trace> {
        let trace = self.trace.as_mut()?;
        trace.locate(thread, site, &self.reporter);
        Some(trace)
    }

    /// Sends what the program still holds, now and after each later call.
    fn note_exit(&mut self) {
        if !std::mem::replace(&mut self.is_exiting, true) {
            self.validator.end_program(&mut |finding| self.findings.push(finding));
            self.flush();
            self.end_ranks();
        }
        self.flush_trace();
        let mut counts = BTreeMap::<_, u64>::new();
        self.validator
            .visit_unreleased(&mut |object| *counts.entry(object.kind.noun()).or_default() += 1);
        let counts = counts.into_iter().map(|(noun, count)| (noun.to_owned(), count));
        self.channel.send(Record::Unreleased(counts.collect()));
    }
}
