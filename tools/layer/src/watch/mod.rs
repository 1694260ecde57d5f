//! The validator on a running program. All of it is under one lock, which no backend is called with.

mod arguments;
pub mod cpu;
pub mod machine;
pub mod media;
mod pointees;
mod preparations;
mod ranks;
mod routine;
mod trace;
mod uploads;
mod watchdog;

use std::collections::{BTreeMap, HashMap};

use aclguard_checker::binder::{Binder, loads_unknown_model};
use aclguard_core::internal::{
    Arg, Call, CollectiveCall, ConfigFile, Decoder, Halt, KernelKind, Lent, ModelCall, Origin,
    Outcome, Pointees, Policy, Ticket, Validator,
};
use aclguard_core::{Finding, Rule, Site};
use aclguard_hal::table::{Action, Parameter, Returns};
use aclguard_hal::{AclCode, RawModel, RunMode};
use aclguard_layer_protocol::{Record, Settings};

use self::arguments::{Arguments, handle_arg};
use self::pointees::Seen;
use self::trace::{Line, Trace};
use self::uploads::Uploads;
use self::watchdog::Watchdog;
use crate::callee::Kind;
use crate::entry::Invocation;
use crate::mock::Refusal;
use crate::process::Process;
use crate::report::{Channel, Reporter, site_of};
use crate::threads::Numbers;
use crate::{torch, trap};

pub struct Watcher {
    validator: Validator<'static>,
    threads: Numbers,
    binder: Binder,
    encodings: media::Encodings,
    pub reporter: Reporter,
    torch: torch::Sites,
    /// Those of the current call. It is kept for its capacity.
    findings: Vec<Finding>,
    unmodelled: Tally,
    stubbed: Tally,
    stand_ins: Tally,
    trace: Option<Trace>,
    ranks: ranks::Outbox,
    uploads: Option<Uploads>,
    /// `--check-uploads`. Without it, sums only back up the page protection.
    sums_every_upload: bool,
    /// `None` unless the CPU's accesses are trapped.
    guards: Option<cpu::Guards>,
    /// The callbacks that were launched, and have not returned.
    callbacks_due: u64,
    watchdog: Watchdog,
    knows_machine: bool,
    runs_on_device: bool,
    is_exiting: bool,
}

/// The counter of each function that the summary names.
#[derive(Default)]
struct Tally(HashMap<u32, Option<usize>>);

impl Tally {
    fn count(&mut self, channel: &Channel, call: &Invocation, record: fn(String, usize) -> Record) {
        let counter = *self.0.entry(call.callee.id).or_insert_with(|| {
            let counter = channel.new_counter()?;
            channel.send(record(call.callee.name.to_owned(), counter));
            Some(counter)
        });
        counter.into_iter().for_each(|counter| channel.count(counter));
    }
}

/// A call between its check and its result.
pub struct Verdict {
    thread: u64,
    standing: Standing,
    /// The code that its findings foresee.
    foreseen: Option<AclCode>,
    /// It releases memory that queued work still uses.
    pub frees_too_soon: bool,
    sequel: Sequel,
    line: Option<Line>,
    seen: Option<Box<Seen>>,
}

/// What the watcher itself notes if the call succeeds.
#[derive(Clone, Copy)]
enum Sequel {
    None,
    Stubbed,
    StandIn,
    Allocation,
    Callback,
    Finalization,
    /// It gives a communicator for each device.
    Communicators,
}

impl Sequel {
    fn of(process: &Process, invocation: &Invocation, call: &Call<'_>) -> Self {
        let uses_stand_ins = || {
            let model = RawModel(invocation.words[0] as u32);
            process.simulator.as_ref().is_some_and(|it| it.npu.uses_stand_ins(model))
        };
        match call {
            Call::Model(ModelCall::Execute(_)) if uses_stand_ins() => Self::StandIn,
            Call::Allocate { .. } | Call::Reserve(_) => Self::Allocation,
            Call::LaunchCallback { .. } | Call::LaunchHostFunc { .. } => Self::Callback,
            Call::Finalize | Call::FinalizeReference => Self::Finalization,
            Call::Collective(CollectiveCall::JoinAll { .. }) => Self::Communicators,
            _ => Self::None,
        }
    }
}

enum Standing {
    Admitted(Ticket),
    /// The watchdog has the ticket.
    Waiting,
    Refused(Option<Refusal>),
}

impl Verdict {
    /// What the vendor's runtime would answer in place of making the call.
    pub fn take_refusal(&mut self) -> Option<Refusal> {
        if let Standing::Refused(refusal) = &mut self.standing { refusal.take() } else { None }
    }
}

/// What a call gave back.
#[derive(Clone, Copy)]
struct Answer {
    code: AclCode,
    /// The handle, address or number that it gave out.
    output: Option<u64>,
    /// What the vendor's first phase of an operator asked for.
    workspace: Option<u64>,
}

impl Answer {
    #[inline]
    fn of(process: &Process, call: &Invocation, result: u64) -> Self {
        if let Kind::Preparation(_) | Kind::OtherPreparation = call.callee.kind {
            let code = AclCode(result as i32);
            let results = (code == AclCode::SUCCESS).then(|| preparations::results(process, call));
            let (size, output) = results.flatten().unzip();
            return Self { code, output, workspace: size.filter(|_| process.simulator.is_none()) };
        }
        let output = || {
            let plan = call.plan?;
            plan.output.and_then(|at| read_output(&plan.signature.parameters[at], call.words[at]))
        };
        let (code, output) = match call.plan.map(|plan| plan.signature.returns) {
            _ if call.plan.is_some_and(|plan| plan.must_jump) => (AclCode::SUCCESS, None),
            Some(Returns::Code) if result as i32 != 0 => (AclCode(result as i32), None),
            Some(Returns::Code) => (AclCode::SUCCESS, output()),
            Some(Returns::Creates(_) | Returns::Gives(_)) if result == 0 => {
                (AclCode::FAILURE, None)
            }
            Some(Returns::Creates(_) | Returns::Gives(_)) => (AclCode::SUCCESS, Some(result)),
            _ => (AclCode::SUCCESS, None),
        };
        Self { code, output, workspace: None }
    }

    #[inline]
    fn outcome(self, call: &Invocation) -> Outcome {
        match self.output {
            _ if self.code != AclCode::SUCCESS => Outcome::Failed(self.code),
            Some(status) if matches!(call.action(), Action::Polls(over) if status != over as u64) => {
                Outcome::NotReady
            }
            output => Outcome::Succeeded(output.unwrap_or(0)),
        }
    }
}

fn read_output(parameter: &Parameter, address: u64) -> Option<u64> {
    let address = Some(address).filter(|&address| address != 0)?;
    // SAFETY: the call succeeded, so it has stored a value of this width there.
    Some(unsafe {
        if parameter.number().bytes == 8 {
            (address as *const u64).read_unaligned()
        } else {
            (address as *const u32).read_unaligned().into()
        }
    })
}

impl Watcher {
    pub fn new(settings: &Settings, channel: &Channel) -> Self {
        let policy = if settings.mock.is_some() { Policy::Imitate } else { Policy::Observe };
        let machine = settings.mock.as_ref().map(machine::simulated);
        let machine::Facts { chip, devices, run_mode } = machine.unwrap_or_default();
        let described = aclguard_core::internal::Settings { chip, devices, run_mode, policy };
        let mut trace =
            settings.trace.as_ref().and_then(|path| Trace::create(path.as_ref(), channel));
        trace.iter_mut().zip(machine).for_each(|(trace, machine)| trace.describe(machine));
        Self {
            validator: Validator::new(described, Lent::growing()),
            threads: Numbers::default(),
            binder: Binder::default(),
            encodings: media::Encodings::default(),
            reporter: Reporter::default(),
            torch: torch::Sites::default(),
            findings: Vec::new(),
            unmodelled: Tally::default(),
            stubbed: Tally::default(),
            stand_ins: Tally::default(),
            trace,
            ranks: ranks::Outbox::default(),
            uploads: (settings.checks_uploads || trap::is_enabled()).then(Uploads::default),
            sums_every_upload: settings.checks_uploads,
            guards: trap::is_enabled().then(Default::default),
            callbacks_due: 0,
            watchdog: Watchdog::new(settings.watchdog),
            knows_machine: machine.is_some(),
            runs_on_device: run_mode == RunMode::Device,
            is_exiting: false,
        }
    }

    #[inline]
    fn thread(&mut self) -> u64 {
        self.threads.current(|ended| {
            self.validator.end_thread(ended);
            self.trace.iter_mut().for_each(|trace| trace.end_thread(ended));
        })
    }

    /// Judges a call. `None` if checking has to stop.
    #[inline]
    pub fn begin(&mut self, process: &'static Process, invocation: &Invocation) -> Option<Verdict> {
        let (thread, mut origin) = (self.thread(), invocation.return_address);
        if torch::is_loaded() {
            let device = self.validator.device_of(thread).unwrap_or(0);
            origin = self.torch.origin(invocation, device, &self.reporter);
        }
        let site = site_of(invocation.callee, origin);
        let is_observed = process.simulator.is_none();
        let is_stubbed = process.simulator.as_ref().is_some_and(|it| it.is_stubbed(invocation));
        let is_opaque = is_observed || is_stubbed;
        let kernel = is_opaque.then_some(KernelKind::Opaque);
        let mut arguments = Arguments::default();
        self.read_arguments(process, invocation, &mut arguments);
        let long;
        let mut args = arguments.all();
        let seen = self.look_behind(process, invocation, args);
        let call = match (invocation.callee.kind, &seen) {
            (Kind::Preparation(_) | Kind::OtherPreparation, _) => {
                long = preparations::arguments(invocation);
                args = &long;
                preparations::call(process, invocation, args)
            }
            // On the simulated NPU a kernel fails unless it is stubbed.
            _ if is_opaque
                && invocation.action() == Action::LaunchesKernel
                && let Some(stream) = invocation.launch_stream() =>
            {
                Call::Launch { stream: args[stream].handle(), operands: &[], kind: kernel }
            }
            (Kind::Function(function), Some(seen)) => seen.bound.decode(function, args),
            (Kind::Function(function), None) => {
                Decoder { function, args, config: ConfigFile::Unknown }
                    .call_seeing(Pointees { kernel, ..Pointees::default() })
            }
            (Kind::Helper, _) => Call::Harmless,
        };
        let sequel =
            if is_stubbed { Sequel::Stubbed } else { Sequel::of(process, invocation, &call) };
        self.note_video_call(invocation);
        self.count(process, invocation, &call, &arguments);
        if self.uploads.is_some() {
            self.before_call(process, invocation, &call, (thread, site));
        }
        let mut line = self.trace.as_mut().map(|trace| {
            trace.locate(thread, site, &self.reporter);
            trace.call(invocation, &call, args, seen.as_deref())
        });
        let origin = Origin { thread, site, has_failed: false, context: None };
        let begun = self.validator.begin(&call, origin, &mut |finding| self.findings.push(finding));
        let foreseen = self.findings.iter().find_map(Finding::code);
        let frees_too_soon = self.findings.iter().any(|it| it.rule() == Rule::FreeInFlight);
        let standing = match begun {
            Ok(ticket) => {
                let is_blocked = self.validator.is_blocked(&ticket);
                line.iter_mut().for_each(|line| line.was_blocked = is_blocked);
                if watchdog::covers(&call, is_blocked) {
                    self.trace.iter_mut().for_each(Trace::flush);
                    self.watchdog.start(process, thread, site, ticket);
                    Standing::Waiting
                } else {
                    Standing::Admitted(ticket)
                }
            }
            Err(Halt::Misuse(finding)) => {
                let reason =
                    format!("{} [{}]", self.reporter.words(&finding).message, finding.rule());
                Standing::Refused(Some(Refusal::new(
                    finding.code().unwrap_or(AclCode::INVALID_PARAM),
                    reason,
                )))
            }
            Err(Halt::Full(full)) => {
                process.stop_checking(&full.to_string());
                return None;
            }
        };
        self.flush(process);
        Some(Verdict { thread, standing, foreseen, frees_too_soon, sequel, line, seen })
    }

    #[inline]
    fn count(
        &mut self,
        process: &Process,
        invocation: &Invocation,
        call: &Call<'_>,
        arguments: &Arguments,
    ) {
        let channel = &process.channel;
        channel.count_call();
        match call {
            Call::Launch { .. } => {}
            Call::Init(_) | Call::SetDevice(_) | Call::CreateContext(_) => {
                process.set_has_state(true)
            }
            _ if invocation.plan.is_some_and(|plan| plan.is_modelled) => {}
            _ => {
                let record = |function, counter| Record::Unmodelled { function, counter };
                return self.unmodelled.count(channel, invocation, record);
            }
        }
        if arguments.has_unknown_memory
            || loads_unknown_model(call)
            || call.rests_on_unread_memory()
        {
            channel.count_call_with_unknowns();
        }
    }

    #[inline]
    pub fn finish(&mut self, process: &Process, call: &Invocation, verdict: Verdict, result: u64) {
        let Verdict { thread, standing, foreseen, sequel, line, seen, .. } = verdict;
        let answer = Answer::of(process, call, result);
        let ticket = match standing {
            Standing::Admitted(ticket) => Some(ticket),
            Standing::Waiting => self.end_wait(process, thread, answer.code),
            Standing::Refused(_) => None,
        };
        let sink = &mut |finding| self.findings.push(finding);
        let task = ticket.and_then(|it| self.validator.finish_task(it, answer.outcome(call), sink));
        self.uploads.iter_mut().for_each(|uploads| uploads.confirm(thread, task));
        if let Some((executor, size)) = answer.output.zip(answer.workspace) {
            self.validator.note_workspace(executor, size);
        }
        if let (Kind::Preparation(_), Some(executor), true) =
            (call.callee.kind, answer.output, torch::is_loaded())
        {
            self.torch.note_executor(executor, call.return_address);
        }
        if answer.code == AclCode::SUCCESS {
            self.follow_up(process, call, sequel, answer.output);
            if let Some(seen) = seen {
                self.binder.follow(seen.function, &seen.args, &seen.bound, answer.output);
            }
        }
        if let Some(plan) = call.plan {
            self.follow_lent_memory(call, answer.output);
            if !plan.is_modelled {
                answer.output.into_iter().for_each(|raw| self.validator.forget_destroyed(raw));
            }
        }
        if let Some((trace, line)) = self.trace.as_mut().zip(line) {
            trace.result(thread, call, line, answer, foreseen, &self.validator);
        }
        self.flush(process);
        if self.uploads.is_some() {
            self.check_completed_uploads(process);
        }
        self.protect_pending(process);
        if self.is_exiting {
            self.note_exit(process);
        }
    }

    fn follow_up(
        &mut self,
        process: &Process,
        call: &Invocation,
        sequel: Sequel,
        output: Option<u64>,
    ) {
        match sequel {
            Sequel::None => {}
            Sequel::Stubbed => {
                let record = |function, counter| Record::Stubbed { function, counter };
                self.stubbed.count(&process.channel, call, record);
            }
            Sequel::StandIn => {
                let record = |_, counter| Record::StandIn { counter };
                self.stand_ins.count(&process.channel, call, record);
            }
            Sequel::Allocation => self.follow_allocation(output.unwrap_or(0) as usize),
            Sequel::Communicators => {
                self.validator.name_communicators(ranks::handles_given(call).unwrap_or_default())
            }
            Sequel::Callback => self.callbacks_due += 1,
            Sequel::Finalization => process.set_has_state(!self.validator.is_finalized()),
        }
    }

    pub fn enter_callback(&mut self, process: &Process, stream: u64) {
        self.end_all_uploads(process);
        let stream = handle_arg(stream);
        self.play(process, &Call::EnterCallback(stream.handle()), Site::Token(0), Some(stream));
    }

    pub fn exit_callback(&mut self, process: &Process) {
        self.uploads.iter_mut().for_each(Uploads::forget_all);
        self.callbacks_due = self.callbacks_due.saturating_sub(1);
        self.play(process, &Call::ExitCallback, Site::Token(0), None);
    }

    /// `origin` is a script's.
    pub fn note_cpu_read(&mut self, process: &Process, origin: u64, address: u64, size: u64) {
        let (address, size) = (address as usize, size as usize);
        let access = cpu::Access { address, size, write: false, instruction: 0, is_exact: true };
        self.judge_cpu_use(process, access, Site::Token(origin as usize));
    }

    /// Tells the validator of something that is no call.
    fn play(&mut self, process: &Process, event: &Call<'_>, site: Site, argument: Option<Arg>) {
        let thread = self.thread();
        if let Some(trace) = &mut self.trace {
            trace.locate(thread, site, &self.reporter);
            trace.event(event, argument);
        }
        let origin = Origin { thread, site, has_failed: false, context: None };
        let sink = &mut |finding| self.findings.push(finding);
        if let Ok(ticket) = self.validator.begin(event, origin, sink) {
            self.validator.finish(ticket, Outcome::DONE, sink);
        }
        self.flush(process);
        self.protect_pending(process);
    }

    #[inline]
    fn flush(&mut self, process: &Process) {
        for finding in self.findings.drain(..) {
            if process.torch.is_to_blame(&finding) {
                self.reporter.count_torchs(&process.channel, &finding);
            } else {
                self.reporter.report(&process.channel, &finding);
            }
        }
        self.flush_ranks(process);
        if let Some(error) = self.trace.as_mut().and_then(Trace::take_error) {
            process.channel.send(Record::Gap(format!("the trace ends early: {error}")));
            self.trace = None;
        }
    }

    /// Sends what the program still holds, now and after each later call.
    pub fn note_exit(&mut self, process: &Process) {
        if !std::mem::replace(&mut self.is_exiting, true) {
            self.validator.end_program(&mut |finding| self.findings.push(finding));
            self.flush(process);
            self.end_ranks(process);
        }
        self.trace.iter_mut().for_each(Trace::flush);
        self.flush(process);
        let mut counts = BTreeMap::<_, u64>::new();
        self.validator
            .visit_unreleased(&mut |object| *counts.entry(object.kind.noun()).or_default() += 1);
        let counts = counts.into_iter().map(|(noun, count)| (noun.to_owned(), count));
        process.channel.send(Record::Unreleased(counts.collect()));
    }
}
