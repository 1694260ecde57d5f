//! Calls that a trace has on two lines, because something happened between the call and its return.
//! The trace says when and how they end, so nothing is foreseen.

use aclguard_core::internal::{Call, Halt, Origin, Ticket};
use aclguard_core::{Finding, Full, Site};
use aclguard_hal::AclCode;

use super::{Player, Recorded, Returned};
use crate::timeline::Played;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Half {
    Call,
    Return,
}

pub(super) struct Begun {
    thread: u64,
    token: usize,
    /// The call's ticket, or the code with which the runtime refuses it.
    ticket: Result<Ticket, Option<AclCode>>,
    /// Why it was stuck when the watchdog expired. That counts unless it succeeds after all.
    stall: Option<Finding>,
}

impl Begun {
    pub fn token(&self) -> usize {
        self.token
    }
}

impl Player<'_> {
    pub fn begin_call(&mut self, thread: u64, call: &Call<'_>) -> Result<(), Full> {
        let site = Site::Token(self.token);
        let origin = Origin { thread, site, has_failed: false, context: None };
        let ticket = self.validator.begin(call, origin, &mut |finding| self.findings.push(finding));
        let ticket = match ticket {
            Ok(ticket) => Ok(ticket),
            Err(Halt::Misuse(finding)) => Err(finding.code()),
            Err(Halt::Full(full)) => return Err(full),
        };
        self.begun.push(Begun { thread, token: self.token, ticket, stall: None });
        if let Some(recording) = &mut self.recording {
            let played = Played { token: self.token, thread, call, returned: &Returned::Opaque };
            recording.add_call(&played, &mut self.validator, &self.sources);
        }
        self.flush();
        Ok(())
    }

    /// The watchdog expired on the thread's latest call.
    pub fn stall(&mut self, thread: u64) {
        if let Some(call) = self.begun.iter_mut().rfind(|call| call.thread == thread) {
            self.validator.note_stall(Site::Token(call.token));
            call.stall =
                call.ticket.as_ref().ok().and_then(|ticket| self.validator.deadlock(ticket));
        }
    }

    /// Ends the thread's latest call, which was `call`.
    pub fn return_from(&mut self, thread: u64, call: &Call<'_>, recorded: Recorded) -> Returned {
        let Some(index) = self.begun.iter().rposition(|call| call.thread == thread) else {
            return Returned::Opaque;
        };
        let Begun { token, ticket, stall, .. } = self.begun.remove(index);
        self.findings.extend(stall.filter(|_| recorded.failure().is_some()));
        let address = recorded.id.map_or_else(|| self.make_up_address(call), u64::from);
        let returned =
            ticket.map_or_else(Returned::Failed, |ticket| self.finish(ticket, recorded, address));
        if let Some(recording) = &mut self.recording {
            let played = Played { token, thread, call, returned: &returned };
            recording.add_return(&played, &mut self.validator, &self.sources);
        }
        self.flush();
        returned
    }

    pub(super) fn end_begun_calls(&mut self) {
        self.findings.extend(self.begun.drain(..).filter_map(|call| call.stall));
    }
}
