//! A call, from its check to its result.

use aclguard_checker::binder::{lasting, loads_unknown_model};
use aclguard_core::internal::{
    Call, CollectiveCall, ConfigFile, Decoder, Halt, KernelKind, OperatorCall, Origin, Pointees,
    Preparation, QueuedTask, Ticket,
};
use aclguard_core::{Finding, Rule, Site};
use aclguard_hal::AclCode;
use aclguard_hal::table::Action;
use aclguard_layer_protocol::Record;

use crate::arguments::Arguments;
use crate::callee::Kind;
use crate::pointees::Seen;
use crate::program::Program;
use crate::report::site_of;
use crate::threads::Thread;
use crate::trace::Line;
use crate::{Answer, Invocation, Judge, watchdog};

/// What a call's arguments mean, and what lies behind them. One serves call after call.
pub struct Reading {
    /// The number of the calling thread.
    pub thread: u64,
    pub site: Site,
    /// It is a launch that the simulated NPU will skip.
    pub is_stubbed: bool,
    kernel: Option<KernelKind>,
    arguments: Arguments,
    seen: Option<Seen>,
    refusal: Option<(AclCode, &'static str)>,
}

impl Default for Reading {
    fn default() -> Self {
        let (thread, is_stubbed, kernel, arguments, seen, refusal) = Default::default();
        Self { thread, site: Site::Token(0), is_stubbed, kernel, arguments, seen, refusal }
    }
}

impl Reading {
    #[inline]
    pub fn call(&self, invocation: &Invocation) -> Call<'_> {
        let (args, kernel, refusal) = (self.arguments.all(), self.kernel, self.refusal);
        let prepare = |operator| OperatorCall::Prepare(Preparation { operator, args, refusal });
        match (invocation.callee.kind, &self.seen) {
            (Kind::Preparation(operator), _) => Call::Operator(prepare(Some(operator))),
            (Kind::OtherPreparation, _) => Call::Operator(prepare(None)),
            // On the simulated NPU a kernel fails unless it is stubbed.
            _ if kernel.is_some()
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
        }
    }
}

/// A call between its check and its result. One serves call after call.
#[derive(Default)]
pub struct Verdict {
    pub thread: u64,
    /// It releases memory that queued work still uses.
    pub frees_too_soon: bool,
    standing: Standing,
    /// The code that its findings foresee.
    foreseen: Option<AclCode>,
    names_communicators: bool,
    line: Option<Line>,
    /// It is kept only if the binder follows the call.
    reading: Option<Box<Reading>>,
}

#[derive(Default)]
enum Standing {
    #[default]
    Finished,
    Admitted(Ticket),
    /// The watchdog has the ticket.
    Waiting,
    Refused(AclCode, String),
}

impl Verdict {
    /// What the vendor's runtime would answer in place of making the call.
    pub fn refusal(&self) -> Option<(AclCode, &str)> {
        if let Standing::Refused(code, reason) = &self.standing {
            Some((*code, reason))
        } else {
            None
        }
    }

    /// Whether it is a wait, which [`Judge::patrol`] explains if it does not end.
    pub fn is_wait(&self) -> bool {
        matches!(self.standing, Standing::Waiting)
    }

    /// Takes what [`Judge::finish`] needs of the call's reading.
    #[inline]
    pub fn keep(&mut self, invocation: &Invocation, reading: &mut Reading) {
        let is_needed = invocation.plan.is_some_and(|plan| plan.is_followed_by_binder);
        self.reading = is_needed.then(|| Box::new(std::mem::take(reading)));
    }
}

impl Judge {
    #[inline]
    pub fn read(
        &mut self,
        (program, thread): (&dyn Program, Thread),
        invocation: &Invocation,
        reading: &mut Reading,
    ) {
        let (thread, mut origin) = (self.number_of(thread), invocation.return_address);
        if let Some(torch) = &mut self.torch {
            let device = self.validator.device_of(thread).unwrap_or(0);
            origin = torch.origin(invocation, device, &mut self.reporter);
        }
        let simulation = program.simulation();
        (reading.thread, reading.site) = (thread, site_of(invocation.callee, origin));
        reading.is_stubbed = simulation.is_some_and(|it| it.is_stubbed(invocation));
        reading.kernel = (simulation.is_none() || reading.is_stubbed).then_some(KernelKind::Opaque);
        self.read_arguments(simulation, invocation, &mut reading.arguments);
        match invocation.function().filter(|_| invocation.plan.is_some_and(|it| it.has_pointees)) {
            Some(function) => {
                let call = (invocation, function, reading.arguments.all());
                self.look_behind(program, call, &mut reading.seen)
            }
            None => reading.seen = None,
        }
        let refusal = simulation.and_then(|it| it.refusal_of(invocation));
        reading.refusal = refusal.map(|(code, reason)| (code, lasting(&reason)));
    }

    /// Judges the call of a reading. The error says why checking has to stop.
    #[inline]
    pub fn begin(
        &mut self,
        invocation: &Invocation,
        reading: &Reading,
        call: &Call<'_>,
        verdict: &mut Verdict,
    ) -> Result<(), String> {
        let Reading { thread, site, ref arguments, ref seen, .. } = *reading;
        self.note_video_call(invocation);
        self.count(invocation, call, arguments);
        let trace = self.locate(thread, site);
        verdict.line = trace.map(|it| it.call(invocation, call, arguments.all(), seen.as_ref()));
        let origin = Origin { thread, site, has_failed: false, context: None };
        let begun = self.validator.begin(call, origin, &mut |finding| self.findings.push(finding));
        verdict.foreseen = self.findings.iter().find_map(Finding::code);
        verdict.frees_too_soon = self.findings.iter().any(|it| it.rule() == Rule::FreeInFlight);
        match begun {
            Ok(ticket) => {
                let is_blocked = self.validator.is_blocked(&ticket);
                verdict.line.iter_mut().for_each(|line| line.was_blocked = is_blocked);
                if watchdog::covers(call, is_blocked) {
                    self.flush_trace();
                    self.watchdog.start(thread, site, ticket);
                    verdict.standing = Standing::Waiting;
                } else {
                    verdict.standing = Standing::Admitted(ticket);
                }
            }
            Err(Halt::Misuse(finding)) => {
                verdict.standing = Standing::Refused(
                    finding.code().unwrap_or(AclCode::INVALID_PARAM),
                    format!("{} [{}]", self.reporter.words(&finding).message, finding.rule()),
                )
            }
            Err(Halt::Full(full)) => return Err(full.to_string()),
        }
        self.flush();
        verdict.thread = thread;
        verdict.names_communicators =
            matches!(call, Call::Collective(CollectiveCall::JoinAll { .. }));
        Ok(())
    }

    #[inline]
    fn count(&mut self, invocation: &Invocation, call: &Call<'_>, arguments: &Arguments) {
        self.channel.count_call();
        if !matches!(call, Call::Launch { .. }) && !invocation.plan.is_some_and(|it| it.is_modelled)
        {
            let record = |function, counter| Record::Unmodelled { function, counter };
            self.unmodelled.count(&self.channel, invocation.callee, record);
        } else if arguments.has_unknown_memory
            || loads_unknown_model(call)
            || call.rests_on_unread_memory()
        {
            self.channel.count_call_with_unknowns();
        }
    }

    /// Follows a call's result. Returns the task that it queued.
    #[inline]
    pub fn finish(
        &mut self,
        call: &Invocation,
        verdict: &mut Verdict,
        answer: Answer<'_>,
    ) -> Option<QueuedTask> {
        let (thread, outcome) = (verdict.thread, answer.outcome(call));
        if verdict.is_wait() {
            verdict.standing =
                self.end_wait(thread, answer.code).map_or(Standing::Finished, Standing::Admitted);
        }
        let sink = &mut |finding| self.findings.push(finding);
        let task = match std::mem::take(&mut verdict.standing) {
            Standing::Admitted(ticket) => self.validator.finish_task(ticket, outcome, sink),
            _ => None,
        };
        if let Some((executor, size)) = answer.output.zip(answer.workspace) {
            self.validator.note_workspace(executor, size);
        }
        if let (Some(torch), Kind::Preparation(_), Some(executor)) =
            (&mut self.torch, call.callee.kind, answer.output)
        {
            torch.note_executor(executor, call.return_address, &self.reporter);
        }
        if answer.code == AclCode::SUCCESS {
            if verdict.names_communicators {
                self.validator.name_communicators(answer.handles.to_vec());
            }
            if let Some((function, reading)) = call.function().zip(verdict.reading.as_ref())
                && let Some(seen) = &reading.seen
            {
                self.binder.follow(function, reading.arguments.all(), &seen.bound, answer.output);
            }
        }
        if let Some(plan) = call.plan {
            self.follow_lent_memory(call, answer.output);
            if !plan.is_modelled {
                answer.output.into_iter().for_each(|raw| self.validator.forget_destroyed(raw));
            }
        }
        if let Some((trace, line)) = self.trace.as_mut().zip(verdict.line.take()) {
            trace.result(thread, call, line, answer, verdict.foreseen, &self.validator);
        }
        self.flush();
        if self.is_exiting {
            self.note_exit();
        }
        task
    }
}
