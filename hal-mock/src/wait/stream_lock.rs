//! The lock on a context's list of streams. The vendor's device wait holds it from start to end, and
//! whatever makes, destroys, binds or unbinds a stream needs it.

use std::time::Duration;

use crate::prelude::*;

/// The device waits that are in progress.
#[derive(Default)]
pub(crate) struct StreamLocks {
    /// Each one's context and serial number.
    holders: Vec<(RawContext, u64)>,
    next_serial: u64,
}

impl Shared {
    /// Waits for every stream of the current context, as `aclrtSynchronizeDevice` does.
    pub fn synchronize_device(&self, limit: Limit) -> Outcome {
        let (holder, mut marks, mut frames) = self.with(|state| {
            let (marks, context) = (state.tails_of_current_context()?, state.current_context()?.0);
            let locks = &mut state.stream_locks;
            let holder = (context, locks.next_serial);
            locks.holders.push(holder);
            locks.next_serial += 1;
            Outcome::Ok((holder, marks, state.held_frames(context)))
        })?;
        let waited = self.wait(&mut frames, limit).and_then(|()| {
            marks.extend(self.with(|state| frames.callbacks(state)));
            self.wait(&mut Ended::new(&marks), limit)
        });
        self.with(|state| {
            state.stream_locks.holders.retain(|other| *other != holder);
            state.note_progress();
            waited.and_then(|()| state.collect_faults(&marks))
        })
    }

    /// Waits for the device waits that other calls have begun in the current context.
    pub fn await_stream_lock(&self) -> Outcome {
        let unlocked = self.with(|state| {
            let context = state.current_context().ok()?.0;
            let locks = &state.stream_locks;
            (!locks.holders.is_empty()).then_some(Unlocked { context, before: locks.next_serial })
        });
        let Some(mut unlocked) = unlocked else { return Ok(()) };
        // A lock has no time limit, so in a deadlock the device wait must be the first to give up.
        let mut wait = || self.wait(&mut unlocked, Limit::STREAM_UNTIMED);
        wait().or_else(|_| wait())
    }

    /// Runs `body` under the mock's lock, once no device wait stands in its way.
    pub fn with_stream_lock<T>(&self, body: impl FnOnce(&mut State) -> Outcome<T>) -> Outcome<T> {
        self.await_stream_lock().and_then(|()| self.with(body))
    }
}

/// The goal that the earlier device waits have ended. Later ones cannot starve it.
struct Unlocked {
    context: RawContext,
    before: u64,
}

impl Goal for Unlocked {
    fn status(&mut self, state: &State) -> Status {
        let mut holders = state.stream_locks.holders.iter();
        if holders.any(|&(context, serial)| context == self.context && serial < self.before) {
            Status::NotBefore(Duration::ZERO)
        } else {
            Status::ReachedAt(Duration::ZERO)
        }
    }

    fn obstacle(&self, _state: &State) -> String {
        "a device wait holds the context's stream lock, which this call needs".to_owned()
    }
}
