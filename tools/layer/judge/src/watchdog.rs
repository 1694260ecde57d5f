//! Explains a wait that does not end. Another thread may still release it, so it is a finding only
//! if the wait then fails, or outlasts its process.

use std::time::Duration;

use aclguard_core::internal::{Call, GraphCall, ModelCall, RunKind, Ticket};
use aclguard_core::{Finding, Site};
use aclguard_hal::AclCode;
use aclguard_layer_protocol::{Record, now};

use crate::Judge;

pub struct Watchdog {
    limit: Duration,
    /// When the record in hand was written, if it says so. The judge may be far behind.
    pub recorded_at: Option<u64>,
    /// A callback's wait stands after that of the call which it runs in.
    waits: Vec<Wait>,
}

struct Wait {
    thread: u64,
    site: Site,
    ticket: Ticket,
    since: u64,
    has_stalled: bool,
    deadlock: Option<Finding>,
}

/// Whether the call waits for the device. A thread that serves callbacks waits for ever by design.
#[inline]
pub fn covers(call: &Call<'_>, is_blocked: bool) -> bool {
    match call {
        Call::ProcessReport(_) => false,
        Call::SynchronizeDevice(_)
        | Call::SynchronizeStream(..)
        | Call::SynchronizeEvent(..)
        | Call::DestroyStream { force: false, .. }
        | Call::Free { synchronize: true, .. }
        | Call::Graph(GraphCall::Run { .. }) => true,
        Call::Model(ModelCall::Execute(run)) => !matches!(run.mode, RunKind::Queued(_)),
        Call::Collective(call) => call.waits_for_ranks(),
        Call::QueryStream(_) | Call::QueryEvent(..) => false,
        _ => is_blocked,
    }
}

impl Watchdog {
    pub fn new(limit: Duration) -> Self {
        Self { limit, recorded_at: None, waits: Vec::new() }
    }

    pub fn now(&self) -> u64 {
        self.recorded_at.unwrap_or_else(now)
    }

    pub fn start(&mut self, thread: u64, site: Site, ticket: Ticket) {
        let since = self.now();
        self.waits.push(Wait { thread, site, ticket, since, has_stalled: false, deadlock: None });
    }
}

impl Judge {
    /// Explains the waits that had lasted too long by `now`. Returns whether any other is going on.
    pub fn patrol(&mut self, now: u64) -> bool {
        let Watchdog { limit, waits, .. } = &mut self.watchdog;
        for index in 0..waits.len() {
            let (wait, later) = waits[index..].split_first_mut().expect("the index is in range");
            let is_innermost = later.iter().all(|other| other.thread != wait.thread);
            let waited = Duration::from_nanos(now.saturating_sub(wait.since));
            if wait.has_stalled || waited < *limit || !is_innermost {
                continue;
            }
            (wait.has_stalled, wait.deadlock) = (true, self.validator.deadlock(&wait.ticket));
            let spot = self.reporter.spot(wait.site);
            let words = wait.deadlock.map(|finding| self.reporter.words(&finding));
            let has_ranks = self.validator.has_communicators();
            let cause = match &words {
                Some(words) => &words.message,
                None if has_ranks => {
                    "another rank may be late, or a task or a callback has not ended"
                }
                None => "no record is missing, so a task or a callback has not ended",
            };
            let note =
                format!("{} at {} has waited for {limit:?}: {cause}", spot.callee, spot.brief());
            self.channel.note_once(note);
            self.validator.note_stall(wait.site);
            if words.is_some() || has_ranks {
                self.trace.iter_mut().for_each(|trace| trace.stalled(wait.thread));
            }
            if let Some(words) = words {
                self.channel.send(Record::Stalled { thread: wait.thread, words });
            }
        }
        self.flush_ranks();
        // A cancelled thread leaves its wait behind, which must not keep the process alive.
        self.watchdog.waits.iter().any(|wait| !wait.has_stalled)
    }

    /// Returns the ticket of the thread's latest wait, which has ended with `code`.
    pub(crate) fn end_wait(&mut self, thread: u64, code: AclCode) -> Option<Ticket> {
        if code != AclCode::SUCCESS {
            self.patrol(self.watchdog.now());
        }
        let index = self.watchdog.waits.iter().rposition(|wait| wait.thread == thread)?;
        let Wait { ticket, deadlock, .. } = self.watchdog.waits.remove(index);
        if let Some(finding) = deadlock {
            self.channel.send(Record::Resumed { thread });
            self.findings.extend((code != AclCode::SUCCESS).then_some(finding));
        }
        Some(ticket)
    }
}
