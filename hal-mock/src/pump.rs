//! A background thread that runs work which nobody waits for.

use std::panic::RefUnwindSafe;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, TryRecvError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::shared::Shared;
use crate::thread::Simulating;

/// Keeps an idle pump from spinning.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(1);

/// Owned by the NPU's clones and not by the thread, so that the last clone ends it.
pub(crate) struct Pump {
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

// Only `drop` touches the fields, so a panic cannot leave them half changed.
impl RefUnwindSafe for Pump {}

impl Pump {
    pub fn start(shared: &Arc<Shared>, quiet: Duration) -> Option<Self> {
        let (stop, stopped) = mpsc::channel();
        let pumped = Arc::clone(shared);
        let spawned = thread::Builder::new()
            .name("aclguard-mock-pump".to_owned())
            .spawn(move || pump(&pumped, quiet.max(SHORTEST_INTERVAL), &stopped));
        match spawned {
            Ok(thread) => Some(Self { stop, thread: Some(thread) }),
            Err(error) => {
                shared.with(|state| state.messages.leave(format!("no pump thread: {error}")));
                None
            }
        }
    }
}

fn pump(shared: &Shared, quiet: Duration, stopped: &Receiver<()>) {
    let (mut previous, _simulating) = (None, Simulating::set(true));
    while stopped.recv_timeout(quiet) == Err(RecvTimeoutError::Timeout) {
        let current = shared.with(|state| state.scheduler.backlog());
        if current.is_some() && current == previous {
            while shared.run_one_task().is_some() {
                if stopped.try_recv() != Err(TryRecvError::Empty) {
                    return;
                }
            }
        }
        previous = current;
    }
}

impl Drop for Pump {
    fn drop(&mut self) {
        // Either call fails only if the thread has ended already.
        let _ = self.stop.send(());
        // A task that holds the last clone drops it on the pump's own thread.
        let other = self.thread.take().filter(|pump| pump.thread().id() != thread::current().id());
        if let Some(pump) = other {
            let _ = pump.join();
        }
    }
}
