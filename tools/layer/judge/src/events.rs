//! What the layer tells the judge besides calls, and what it asks.

use std::ops::Range;

use aclguard_core::internal::{Arg, Call, Operand, Origin, Outcome};
use aclguard_core::{Chip, Site};
use aclguard_hal::RunMode;
use aclguard_layer_protocol::{Machine, Spot};
use serde::{Deserialize, Serialize};

use crate::Judge;
use crate::arguments::handle_arg;
use crate::program::Program;
use crate::report::Module;
use crate::threads::Thread;
use crate::torch::Torch;

#[derive(Serialize, Deserialize)]
pub enum Event {
    Machine(Facts),
    /// What an origin that is no return address stands for.
    Line(u64, Spot),
    /// The name of an operator that has no row.
    Name(u32, String),
    /// Calls come from this file.
    Module(Module),
    /// torch_npu lies at these addresses.
    Torch(Range<u64>),
    TorchExits,
    /// A callback of this stream is about to run.
    EnterCallback(u64),
    ExitCallback,
    /// A frame's callback is about to run, with this input and output.
    EnterFrame(u64, u64),
    ExitFrame,
    /// A script is about to read these bytes.
    CpuRead {
        origin: u64,
        address: u64,
        size: u64,
    },
    Exit,
    /// Asks whether the word is NULL, or a stream that we have seen.
    MayBeStream(u64),
    /// Asks whether the thread has callbacks to serve.
    MayServe,
    IsFinalized,
}

/// The chip, the device count and the run mode, on which some rules depend.
#[derive(Clone, Serialize, Deserialize)]
pub struct Facts {
    pub chip_name: String,
    pub devices: u32,
    pub runs_on_device: bool,
}

impl Default for Facts {
    fn default() -> Self {
        Self { chip_name: String::new(), devices: Self::MOST_DEVICES, runs_on_device: false }
    }
}

impl Facts {
    /// No id that a real machine accepts is beyond this many devices.
    pub const MOST_DEVICES: u32 = 64;

    pub fn simulated(&Machine { ref chip, devices, runs_on_device, .. }: &Machine) -> Self {
        Self { chip_name: chip.clone(), devices, runs_on_device }
    }

    pub fn chip(&self) -> Option<Chip> {
        Chip::named(&self.chip_name)
    }

    pub fn run_mode(&self) -> RunMode {
        if self.runs_on_device { RunMode::Device } else { RunMode::Host }
    }
}

impl Judge {
    /// Returns the answer if the event is a question.
    pub fn take(&mut self, (program, thread): (&dyn Program, Thread), event: Event) -> bool {
        match event {
            Event::Machine(facts) => self.configure(&facts),
            Event::Line(origin, spot) => self.reporter.add_line(origin, spot),
            Event::Name(id, name) => self.reporter.add_callee(id, &name),
            Event::Module(module) => self.reporter.add_module(module),
            Event::Torch(library) => {
                self.torch.get_or_insert_with(Torch::default).library = library
            }
            Event::TorchExits => self.torch.iter_mut().for_each(|torch| torch.is_exiting = true),
            Event::EnterCallback(stream) => self.enter_callback(thread, stream),
            Event::ExitCallback => self.play(thread, &Call::ExitCallback, Site::Token(0), None),
            Event::EnterFrame(input, output) => self.enter_frame(thread, input, output),
            Event::ExitFrame => self.exit_frame(thread),
            Event::CpuRead { origin, address, size } => {
                let site = Site::Token(origin as usize);
                self.visit((program, thread), site, address..address.saturating_add(size), false)
            }
            Event::Exit => {
                self.patrol(self.watchdog.now());
                self.note_exit();
            }
            Event::MayBeStream(word) => {
                let validator = &self.validator;
                return word == 0 || validator.is_stream(word) || validator.is_destroyed(word);
            }
            Event::MayServe => {
                let thread = self.number_of(thread);
                return self.validator.may_serve(thread);
            }
            Event::IsFinalized => return self.validator.is_finalized(),
        }
        false
    }

    /// Threads that race to tell it got the same facts.
    fn configure(&mut self, facts: &Facts) {
        if !std::mem::replace(&mut self.knows_machine, true) {
            self.validator.configure(facts.chip(), facts.devices, facts.run_mode());
            self.runs_on_device = facts.runs_on_device;
            self.trace.iter_mut().for_each(|trace| trace.describe(facts));
        }
    }

    pub(crate) fn enter_callback(&mut self, thread: Thread, stream: u64) {
        let stream = handle_arg(stream);
        self.play(thread, &Call::EnterCallback(stream.handle()), Site::Token(0), Some(stream));
    }

    /// Judges a use of these bytes by the CPU.
    pub fn visit(
        &mut self,
        (program, thread): (&dyn Program, Thread),
        site: Site,
        bytes: Range<u64>,
        write: bool,
    ) {
        let (target, size) =
            (self.memory_arg(program.simulation(), bytes.start), bytes.end - bytes.start);
        if let (Arg::Address { .. }, Some(pointer), 1..) = (target, target.pointer(), size) {
            let operand = Operand { pointer, size: Some(size), write };
            self.play(thread, &Call::Visit(operand), site, Some(target));
        }
    }

    /// Tells the validator of something that is no call.
    pub fn play(&mut self, thread: Thread, event: &Call<'_>, site: Site, argument: Option<Arg>) {
        let thread = self.number_of(thread);
        self.locate(thread, site).into_iter().for_each(|trace| trace.event(event, argument));
        let origin = Origin { thread, site, has_failed: false, context: None };
        let sink = &mut |finding| self.findings.push(finding);
        if let Ok(ticket) = self.validator.begin(event, origin, sink) {
            self.validator.finish(ticket, Outcome::DONE, sink);
        }
        self.flush();
    }
}
