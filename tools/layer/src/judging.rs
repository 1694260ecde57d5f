//! Hands calls and events to this process's judge, wherever that is.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use aclguard_hal::AclCode;
use aclguard_hal::table::Function;
use aclguard_layer_judge::report::Channel;
use aclguard_layer_judge::{Answer, Event, Invocation};
use aclguard_layer_protocol::ring::Stopped;

use crate::process::{HAS_STATE, Process, Run, lock};
use crate::record::Recorder;
use crate::watch::{Verdict, Watcher};
use crate::{callee, scripts, threads};

#[expect(clippy::large_enum_variant, reason = "there is one, and each call reads the recorder")]
pub enum Judging {
    Here(Box<Mutex<Watcher>>),
    InCommand(Recorder),
}

impl Judging {
    pub fn new(run: &Run, channel: &Channel) -> Self {
        let here = || Self::Here(Box::new(Watcher::new(run, channel.clone()).into()));
        Recorder::new(run, channel).map_or_else(here, Self::InCommand)
    }
}

/// A call that has been judged or recorded, and has no result yet.
pub struct Begun {
    /// `None` if the command judges it.
    verdict: Option<Verdict>,
    /// It releases what queued work still uses.
    pub frees_too_soon: bool,
}

impl Begun {
    /// What the vendor's runtime would answer in place of making the call.
    pub fn refusal(&self) -> Option<(AclCode, &str)> {
        self.verdict.as_ref()?.judged.refusal()
    }
}

/// Whether this process's judge knows of something that a forked child inherits.
#[derive(Default)]
pub struct Told(AtomicU32);

impl Told {
    /// Threads that race may both tell it.
    pub fn once(&self, process: &Process, event: impl FnOnce() -> Event) {
        if self.0.load(Acquire) != process.generation {
            process.tell(event());
            self.0.store(process.generation, Release);
        }
    }
}

/// Whether calls of this function decide if a forked child would inherit handles.
pub fn changes_state(function: Function) -> bool {
    creates_state(function) || is_finalization(function)
}

fn creates_state(function: Function) -> bool {
    matches!(function, Function::aclInit | Function::aclrtSetDevice | Function::aclrtCreateContext)
}

fn is_finalization(function: Function) -> bool {
    matches!(function, Function::aclFinalize | Function::aclFinalizeReference)
}

impl Process {
    #[inline]
    pub fn is_checked(&self) -> bool {
        self.is_checked.load(Relaxed)
    }

    /// `None` unless the command is judging this process.
    #[inline]
    pub fn recorder(&self) -> Option<&Recorder> {
        match &self.judging {
            Judging::InCommand(recorder) if self.is_checked() && recorder.is_own() => {
                Some(recorder)
            }
            _ => None,
        }
    }

    /// Runs `body` under the lock, if the process is judging itself. A panic stops that, and says so.
    pub fn watch<T>(&self, body: impl FnOnce(&mut Watcher) -> T) -> Option<T> {
        let (Judging::Here(watcher), true) = (&self.judging, self.is_checked()) else {
            return None;
        };
        // It may read or write a file, where a pending cancellation would unwind it.
        let _uncancellable = threads::Uncancellable::new();
        let result = catch_unwind(AssertUnwindSafe(|| body(&mut lock(watcher))));
        result.inspect_err(|_| self.stop_checking("of a bug in aclguard")).ok()
    }

    /// Has a call judged or recorded. `None` if checking has stopped.
    pub fn begin(&'static self, call: &Invocation) -> Option<Begun> {
        if matches!(&self.judging, Judging::InCommand(recorder) if !recorder.is_own()) {
            self.stop_checking("a child was forked without the C library's `fork`, and made calls");
        }
        callee::introduce(self, call.callee);
        scripts::introduce(self, call.return_address);
        if call.function().is_some_and(creates_state) {
            HAS_STATE.store(true, Relaxed);
        }
        let Some(recorder) = self.recorder() else {
            let verdict = self.watch(|watcher| watcher.begin(self, call))??;
            return Some(Begun {
                frees_too_soon: verdict.judged.frees_too_soon,
                verdict: Some(verdict),
            });
        };
        Some(Begun {
            verdict: None,
            frees_too_soon: self.unless_stopped(recorder.begin(self, call))?,
        })
    }

    pub fn finish(&self, call: &Invocation, begun: Begun, answer: Answer<'_>) {
        match begun.verdict {
            Some(verdict) => self.watch(|watcher| watcher.finish(self, call, verdict, answer)),
            None => self.recorder().and_then(|it| self.unless_stopped(it.finish(call, answer))),
        };
        if answer.code == AclCode::SUCCESS && call.function().is_some_and(is_finalization) {
            HAS_STATE.store(self.ask(Event::IsFinalized) != Some(true), Relaxed);
        }
    }

    pub fn tell(&self, event: Event) {
        match self.recorder() {
            Some(recorder) => _ = self.unless_stopped(recorder.tell(&event)),
            None => _ = self.watch(|watcher| watcher.take(self, event)),
        }
    }

    /// Waits for the judge's answer. `None` if checking has stopped.
    pub fn ask(&self, event: Event) -> Option<bool> {
        match self.recorder() {
            Some(recorder) => self.unless_stopped(recorder.ask(self, &event)),
            None => self.watch(|watcher| watcher.take(self, event)),
        }
    }

    /// Stops checking if nothing more can be recorded.
    #[inline]
    pub fn unless_stopped<T>(&self, recorded: Result<T, Stopped>) -> Option<T> {
        recorded.inspect_err(|&stopped| self.stop_recording(stopped)).ok()
    }

    #[cold]
    fn stop_recording(&self, stopped: Stopped) {
        match stopped {
            Stopped::Closed => self.is_checked.store(false, Relaxed),
            Stopped::Abandoned => self.stop_checking("a process has lost touch with the command"),
            Stopped::TooLong => self.stop_checking("a name is too long to record"),
        }
    }

    pub fn stop_checking(&self, cause: &str) {
        if self.is_checked.swap(false, Relaxed) {
            self.channel.report_stop(cause);
        }
    }
}
