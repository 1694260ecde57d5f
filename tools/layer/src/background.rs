//! Threads of our own. Each lives only while it has work, since a process whose `main` has called
//! `pthread_exit` ends with its last thread.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use crate::process::Process;
use crate::threads::{self, Inside};

#[derive(Default)]
pub struct Worker {
    is_running: AtomicBool,
    /// There may be work that the current round has not seen.
    is_wanted: AtomicBool,
}

impl Worker {
    /// Makes sure that a thread calls `round` after each `nap`, until that returns `false`.
    pub fn wake(
        &'static self,
        process: &Process,
        (name, nap): (&str, Duration),
        mut round: impl FnMut() -> bool + Send + 'static,
    ) {
        self.is_wanted.store(true, SeqCst);
        if self.is_running.swap(true, SeqCst) {
            return;
        }
        let work = move || {
            let _inside = Inside::set(true);
            loop {
                thread::sleep(nap);
                self.is_wanted.store(false, SeqCst);
                if round() {
                    continue;
                }
                self.is_running.store(false, SeqCst);
                if !self.is_wanted.load(SeqCst) || self.is_running.swap(true, SeqCst) {
                    break;
                }
            }
        };
        let builder = thread::Builder::new().name(format!("aclguard-{name}"));
        if let Err(error) = threads::without_signals(|| builder.spawn(work)) {
            self.is_running.store(false, SeqCst);
            process.channel.note_once(format!("the {name} has no thread: {error}"));
        }
    }
}
