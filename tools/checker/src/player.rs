//! Plays calls through the validator as the vendor's runtime would answer them, with made-up handles.

mod overlap;
mod ranks;

use std::collections::{BTreeMap, HashSet};

use aclguard_core::internal::{
    Call, DescriptorCall, Halt, Matcher, Origin, Outcome, Settings, Ticket, Validator,
};
use aclguard_core::{Finding, Full, Rule, Site};
use aclguard_hal::AclCode;

use self::overlap::Begun;
pub use self::overlap::Half;
use crate::allow::Allowances;
use crate::ranks::RankCall;
use crate::shown::Shown;
use crate::sources::{Source, Sources, Trust};
use crate::timeline::{Played, Recording};
use crate::{Diagnostic, Options, Place, Summary};

const FIRST_ADDRESS: u64 = 1 << 44;
/// Keeps made-up allocations apart, and leaves room behind one of unknown size.
const GAP: u64 = 1 << 20;

/// What a trace says that a call really did.
#[derive(Clone, Copy, Default)]
pub struct Recorded {
    pub code: Option<AclCode>,
    pub not_ready: bool,
    /// The id of the model or the range that the call gave.
    pub id: Option<u32>,
}

impl Recorded {
    fn failure(self) -> Option<AclCode> {
        self.code.filter(|&code| code != AclCode::SUCCESS)
    }
}

pub enum Returned {
    /// It succeeded, with a handle or address made up for the call's output.
    New(u64),
    /// It succeeded, with an output that the validator knows: an existing handle, or a number.
    Known(u64),
    /// It succeeded, or is still waiting, and nothing is known of its outputs.
    Opaque,
    Failed(Option<AclCode>),
}

/// A call that waits for another thread.
struct OpenCall {
    ticket: Ticket,
    token: usize,
    recorded: Recorded,
}

/// Where a player's findings go.
pub enum Outlet<'a> {
    /// Each is given out as it is made.
    Streamed(&'a mut dyn FnMut(Diagnostic)),
    /// Each is kept once, however often a loop draws it.
    Held(Held),
}

#[derive(Default)]
pub struct Held {
    pub findings: Vec<(Finding, Diagnostic)>,
    pub shown: Shown,
    /// These stay out of the timeline.
    pub hidden: HashSet<(Rule, Place)>,
}

pub struct Player<'a> {
    validator: Validator<'a>,
    options: &'a Options,
    pub outlet: Outlet<'a>,
    sources: Sources,
    open: BTreeMap<u64, OpenCall>,
    /// The calls of a trace whose return is yet to come, oldest first.
    begun: Vec<Begun>,
    next_address: u64,
    findings: Vec<Finding>,
    /// What the current token has drawn, so that a repeated call draws each finding once.
    drawn: Vec<Rule>,
    token: usize,
    recording: Option<Recording>,
    /// It is made when the first rank joins.
    matcher: Option<Box<Matcher<RankCall>>>,
    pub summary: Summary,
    pub allowances: Allowances,
    /// The program may be for a board, where the CPU can use device memory.
    pub doubts_run_mode: bool,
    /// A finding was left out because the program may be for a board.
    pub has_assumed_board: bool,
}

impl<'a> Player<'a> {
    pub fn new(mut validator: Validator<'a>, options: &'a Options, outlet: Outlet<'a>) -> Self {
        let (sources, open, summary) = Default::default();
        let recording = options.recorder.as_ref().map(|it| Recording::start(it, &mut validator));
        Self {
            validator,
            options,
            outlet,
            sources,
            open,
            begun: Vec::new(),
            next_address: FIRST_ADDRESS,
            findings: Vec::new(),
            drawn: Vec::new(),
            token: 0,
            recording,
            matcher: None,
            summary,
            allowances: Allowances::default(),
            doubts_run_mode: false,
            has_assumed_board: false,
        }
    }

    pub fn configure(&mut self, Settings { chip, devices, run_mode, .. }: Settings) {
        self.validator.configure(chip, devices, run_mode);
    }

    /// Sets the call site of the next calls. Tokens must grow.
    pub fn enter(&mut self, token: usize, source: Source) {
        *self.enter_blank(token) = source;
    }

    /// As [`enter`](Self::enter), with a source for the caller to fill in. Its text may have room already.
    #[inline]
    pub fn enter_blank(&mut self, token: usize) -> &mut Source {
        if self.options.forget_eagerly || self.sources.have_piled_up() {
            self.forget_unused_sources();
        }
        self.token = token;
        self.drawn.clear();
        self.sources.remember(token)
    }

    #[cold]
    fn forget_unused_sources(&mut self) {
        let open = self.open.values().map(|call| call.token);
        self.sources
            .forget_unused(&self.validator, open.chain(self.begun.iter().map(Begun::token)));
    }

    /// Reports nothing more on the call with this token, such as that what it created leaks.
    pub fn suppress_findings(&mut self, token: usize) {
        self.sources.distrust(token, Trust::Escaped);
    }

    /// Notes that the current call is not checked in full.
    pub fn note_skipped(&mut self, reason: &str) {
        if let Some(source) = self.sources.get(Site::Token(self.token)) {
            self.summary.note_skipped(&source.place, reason);
        }
    }

    /// Gives what the call with this token created another name.
    pub fn rename(&mut self, token: usize, name: String) {
        self.sources.rename(token, name);
    }

    /// Whether the user named the run mode.
    pub fn is_run_mode_given(&self) -> bool {
        self.options.run_mode.is_some()
    }

    /// Whether the user named a chip that is made for boards.
    pub fn is_board_chip_given(&self) -> bool {
        self.options.chip.is_some_and(|chip| chip.name().starts_with("Ascend310B"))
    }

    /// Whether the thread's last call waits for another thread.
    pub fn is_waiting(&self, thread: u64) -> bool {
        self.open.contains_key(&thread)
    }

    pub fn note_workspace(&mut self, executor: u64, size: u64) {
        self.validator.note_workspace(executor, size);
    }

    pub fn end_thread(&mut self, thread: u64) {
        self.validator.end_thread(thread);
    }

    pub fn play(
        &mut self,
        thread: u64,
        call: &Call<'_>,
        recorded: Recorded,
    ) -> Result<Returned, Full> {
        if !self.open.is_empty()
            && let Some(open) = self.open.remove(&thread)
        {
            self.abandon(open);
        }
        let returned = self.begin_and_finish(thread, call, recorded);
        if !self.open.is_empty() {
            self.finish_released_calls();
        }
        if let (Some(recording), Ok(returned)) = (&mut self.recording, &returned) {
            let played = Played { token: self.token, thread, call, returned };
            recording.add_call(&played, &mut self.validator, &self.sources);
        }
        self.flush();
        returned
    }

    fn finish_released_calls(&mut self) {
        while let Some((&thread, _)) =
            self.open.iter().find(|(_, call)| !self.validator.is_blocked(&call.ticket))
            && let Some(OpenCall { ticket, recorded, .. }) = self.open.remove(&thread)
        {
            self.finish(ticket, recorded, 0);
        }
    }

    /// Ends the input. A thread that still waits now waits for ever.
    pub fn end(&mut self) {
        self.end_begun_calls();
        let mut open: Vec<_> = std::mem::take(&mut self.open).into_values().collect();
        open.sort_by_key(|call| call.token);
        // Ending one wait releases its streams, so all are judged before any is ended.
        open.iter()
            .filter(|call| call.recorded.code.is_none())
            .for_each(|call| self.findings.extend(self.validator.deadlock(&call.ticket)));
        open.into_iter()
            .filter(|call| call.recorded.code.is_some())
            .for_each(|call| self.abandon(call));
        self.validator.end_program(&mut |finding| self.findings.push(finding));
        self.flush();
        self.judge_waiting_ranks();
        for unused in self.allowances.unused() {
            if self.options.allowed.contains(&unused.rule) {
                self.summary.allowed += 1;
            } else if let Outlet::Streamed(emit) = &mut self.outlet {
                self.summary.warnings += 1;
                emit(unused);
            }
        }
    }

    fn begin_and_finish(
        &mut self,
        thread: u64,
        call: &Call<'_>,
        recorded: Recorded,
    ) -> Result<Returned, Full> {
        let origin = Origin {
            thread,
            site: Site::Token(self.token),
            has_failed: recorded.failure().is_some(),
            context: None,
        };
        let ticket =
            match self.validator.begin(call, origin, &mut |finding| self.findings.push(finding)) {
                Ok(ticket) => ticket,
                Err(Halt::Misuse(finding)) => return Ok(Returned::Failed(finding.code())),
                Err(Halt::Full(full)) => return Err(full),
            };
        if self.validator.is_blocked(&ticket) {
            self.open.insert(thread, OpenCall { ticket, token: self.token, recorded });
            return Ok(Returned::Opaque);
        }
        let address = recorded.id.map_or_else(|| self.make_up_address(call), u64::from);
        Ok(self.finish(ticket, recorded, address))
    }

    fn finish(&mut self, ticket: Ticket, recorded: Recorded, address: u64) -> Returned {
        let failure = ticket.foreseen_failure().or(recorded.failure());
        let success =
            if recorded.not_ready { Outcome::NotReady } else { Outcome::Succeeded(address) };
        let output = self.validator.finish(
            ticket,
            failure.map_or(success, Outcome::Failed),
            &mut |finding| self.findings.push(finding),
        );
        match output {
            _ if failure.is_some() => Returned::Failed(failure),
            Some(output) if output == address => Returned::New(address),
            Some(output) => Returned::Known(output),
            None => Returned::Opaque,
        }
    }

    /// Ends a call that nothing released. A trace may show that it returned all the same.
    fn abandon(&mut self, OpenCall { ticket, recorded, .. }: OpenCall) {
        match recorded.code {
            None | Some(AclCode::RT_STREAM_SYNC_TIMEOUT | AclCode::RT_EVENT_SYNC_TIMEOUT) => {
                self.validator.give_up(ticket, &mut |finding| self.findings.push(finding));
            }
            Some(_) => _ = self.finish(ticket, recorded, 0),
        }
    }

    fn make_up_address(&mut self, call: &Call<'_>) -> u64 {
        let room = if let Call::Allocate { size, .. } | Call::Reserve(size) = call {
            size.unwrap_or(1 << 32).saturating_add(GAP)
        } else if let Call::Descriptor(DescriptorCall::GetAddress(_)) = call {
            // It may be that of an output which a run allocated.
            1 << 32
        } else {
            64
        };
        let address = if self.next_address.checked_add(room).is_some() {
            self.next_address
        } else {
            FIRST_ADDRESS
        };
        self.next_address = address.saturating_add(room);
        address
    }

    #[inline]
    fn flush(&mut self) {
        if !self.findings.is_empty() {
            self.report_findings();
        }
        self.compare_ranks();
    }

    fn report_findings(&mut self) {
        let mut findings = std::mem::take(&mut self.findings);
        findings
            .sort_by_key(|finding| if let Site::Token(token) = finding.site() { token } else { 0 });
        for finding in findings.drain(..) {
            let rule = finding.rule();
            if !self.sources.trusts(&finding) {
                continue;
            }
            if rule == Rule::CpuDeviceMemory && self.doubts_run_mode {
                self.has_assumed_board = true;
                continue;
            }
            if finding.site() == Site::Token(self.token) {
                if self.drawn.contains(&rule) {
                    continue;
                }
                self.drawn.push(rule);
            }
            let describe = || self.sources.describe(&finding);
            if self.options.allowed.contains(&rule)
                || !self.allowances.is_empty() && self.allowances.allows(&describe())
            {
                self.summary.allowed += 1;
                continue;
            }
            let source = self.sources.get(finding.site());
            let is_hidden = match (&self.outlet, source) {
                (Outlet::Held(held), Some(it)) => held.hidden.contains(&(rule, it.place.clone())),
                _ => false,
            };
            if let Some(recording) = self.recording.as_ref().filter(|_| !is_hidden) {
                recording.add_finding(&finding, [], describe);
            }
            if let (Outlet::Held(held), Some(Source { place, callers, .. })) =
                (&mut self.outlet, source)
                && !held.shown.admit(rule, place, callers.as_ref().map(|it| it.fingerprint))
            {
                continue;
            }
            let diagnostic = describe();
            *self.summary.count_of(diagnostic.severity) += 1;
            match &mut self.outlet {
                Outlet::Streamed(emit) => emit(diagnostic),
                Outlet::Held(held) => held.findings.push((finding, diagnostic)),
            }
        }
        self.findings = findings;
    }
}
