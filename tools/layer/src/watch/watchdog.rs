//! Explains a wait that does not end. Another thread may still release it, so it is a finding only
//! if the wait then fails, or outlasts its process.

use std::time::{Duration, Instant};

use aclguard_core::internal::{Call, GraphCall, ModelCall, RunKind, Ticket};
use aclguard_core::{Finding, Site};
use aclguard_hal::AclCode;
use aclguard_layer_protocol::Record;

use super::Watcher;
use crate::process::Process;

const LONGEST_NAP: Duration = Duration::from_millis(100);

pub struct Watchdog {
    limit: Duration,
    /// A callback's wait stands after that of the call which it runs in.
    waits: Vec<Wait>,
}

struct Wait {
    thread: u64,
    site: Site,
    ticket: Ticket,
    since: Instant,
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
        Self { limit, waits: Vec::new() }
    }

    pub fn start(&mut self, process: &'static Process, thread: u64, site: Site, ticket: Ticket) {
        let since = Instant::now();
        self.waits.push(Wait { thread, site, ticket, since, has_stalled: false, deadlock: None });
        let nap = (self.limit / 4).min(LONGEST_NAP);
        process.watchdog.wake(process, ("watchdog", nap), || {
            let patrol = |watcher: &mut Watcher| {
                watcher.explain_stalls(process);
                // A cancelled thread leaves its wait behind, which must not keep the process alive.
                watcher.watchdog.waits.iter().any(|wait| !wait.has_stalled)
            };
            process.watch(patrol).unwrap_or(false)
        });
    }
}

impl Watcher {
    fn explain_stalls(&mut self, process: &Process) {
        let Watchdog { limit, waits, .. } = &mut self.watchdog;
        for index in 0..waits.len() {
            let (wait, later) = waits[index..].split_first_mut().expect("the index is in range");
            let is_innermost = later.iter().all(|other| other.thread != wait.thread);
            if wait.has_stalled || wait.since.elapsed() < *limit || !is_innermost {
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
            process.channel.note_once(note);
            self.validator.note_stall(wait.site);
            if words.is_some() || has_ranks {
                self.trace.iter_mut().for_each(|trace| trace.stalled(wait.thread));
            }
            if let Some(words) = words {
                process.channel.send(Record::Stalled { thread: wait.thread, words });
            }
        }
        self.flush_ranks(process);
    }

    /// Returns the ticket of the thread's latest wait, which has ended with `code`.
    pub(super) fn end_wait(
        &mut self,
        process: &Process,
        thread: u64,
        code: AclCode,
    ) -> Option<Ticket> {
        if code != AclCode::SUCCESS {
            self.explain_stalls(process);
        }
        let index = self.watchdog.waits.iter().rposition(|wait| wait.thread == thread)?;
        let Wait { ticket, deadlock, .. } = self.watchdog.waits.remove(index);
        if let Some(finding) = deadlock {
            process.channel.send(Record::Resumed { thread });
            self.findings.extend((code != AclCode::SUCCESS).then_some(finding));
        }
        Some(ticket)
    }
}
