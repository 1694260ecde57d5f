//! Judges the watched processes, each on a thread of its own.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::thread::{Builder, Scope};
use std::time::Duration;

use aclguard_layer_judge::report::{Channel, Symbols};
use aclguard_layer_judge::{Judge, Life, follow};
use aclguard_layer_protocol::ring::{Owner, Reader, Rings};
use aclguard_layer_protocol::{Log, Settings};

use super::processes::has_ended;

/// As much as a program's main thread has.
const STACK_BYTES: usize = 8 << 20;
const NAP: Duration = Duration::from_millis(100);

struct Judges<'a> {
    log: Log,
    rings: Rings,
    settings: &'a Settings,
    folder: &'a Path,
    is_over: AtomicBool,
}

/// Runs `body`, and returns once all that was recorded meanwhile has been judged.
pub fn beside<T>(
    (log, rings): (Log, Option<Rings>),
    (settings, folder): (&Settings, &Path),
    body: impl FnOnce() -> T,
) -> io::Result<T> {
    let Some(rings) = rings else { return Ok(body()) };
    let judges = &Judges { log, rings, settings, folder, is_over: false.into() };
    std::thread::scope(|scope| {
        Builder::new().spawn_scoped(scope, || judges.accept_all(scope))?;
        let _end = End(judges);
        Ok(body())
    })
}

struct End<'a>(&'a Judges<'a>);

impl Drop for End<'_> {
    fn drop(&mut self) {
        self.0.is_over.store(true, Release);
        self.0.rings.wake_readers();
    }
}

impl Judges<'_> {
    fn accept_all<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        loop {
            let is_over = self.is_over.load(Acquire);
            match self.rings.accept(if is_over { Duration::ZERO } else { NAP }) {
                Some((owner, ring)) => {
                    let thread = Builder::new().name("judge".to_owned()).stack_size(STACK_BYTES);
                    if let Err(error) = thread.spawn_scoped(scope, move || self.judge(owner, ring))
                    {
                        let cause = format!("a thread cannot be started: {error}");
                        Channel::on_behalf_of(owner, self.log).report_stop(&cause);
                    }
                }
                None if is_over => return,
                None => {}
            }
        }
    }

    fn judge(&self, owner: Owner, ring: Reader) {
        let channel = Channel::on_behalf_of(owner, self.log);
        let life = || match (self.is_over.load(Acquire), has_ended(owner.id)) {
            (_, true) => Life::Ended,
            (true, false) => Life::Left,
            (false, false) => Life::Running,
        };
        let followed = catch_unwind(AssertUnwindSafe(|| {
            let symbols = Symbols::new(|_| None);
            let mut judge = Judge::new(self.settings, Some(self.folder), channel.clone(), symbols);
            follow(&mut judge, ring, &life)
        }));
        if let Err(cause) = followed.unwrap_or_else(|_| Err("of a bug in aclguard".to_owned())) {
            channel.report_stop(&cause);
        }
    }
}
