//! Closures as callbacks, and the thread that serves each stream's.

use core::ffi::c_void;
use core::panic::AssertUnwindSafe;
use core::sync::atomic::{AtomicBool, Ordering};
use std::boxed::Box;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, mpsc};
use std::thread::{self, JoinHandle};

use aclguard_hal::table;

use super::gate::Releasing;
use super::link::Link;
use super::release::Patience;
use super::{Stream, release};
use crate::api::prelude::*;
use crate::platform;

/// How soon an idle report thread notices a deferred release, or a stop that could not be queued.
const POLL: Timeout = Timeout::Millis(100);

/// A stream's report thread.
#[derive(Default)]
pub(crate) struct Reporter {
    /// Its ids for the validator and for the backend, once it is subscribed.
    ids: OnceLock<(u64, u64)>,
    /// Locked while the thread starts, so that only one does.
    thread: Mutex<Option<JoinHandle<()>>>,
    stop: AtomicBool,
    is_alone: AtomicBool,
}

/// Returns whether `work` ended normally. The panic hook has already printed the message.
pub(super) fn contain_panic(work: impl FnOnce()) -> bool {
    let mut outcome = std::panic::catch_unwind(AssertUnwindSafe(work));
    let ended_normally = outcome.is_ok();
    // Dropping a payload may panic in turn.
    while let Err(payload) = outcome {
        outcome = std::panic::catch_unwind(AssertUnwindSafe(|| drop(payload)));
    }
    ended_normally
}

unsafe extern "C" fn call_boxed<F: FnOnce()>(data: *mut c_void) {
    // SAFETY: `data` is the box that `launch_boxed` gave up, and a callback is called at most once.
    let work = unsafe { Box::from_raw(data.cast::<F>()) };
    contain_panic(work);
}

/// # Safety
///
/// `stream` must be live.
unsafe fn launch_boxed<F: FnOnce() + Send + 'static>(
    hal: &impl Hal,
    stream: RawStream,
    work: &mut Option<F>,
) -> Result<(), HalError> {
    let Some(boxed) = work.take().map(Box::new) else { return Ok(()) };
    let data = Box::into_raw(boxed);
    // SAFETY: the closure is `Send + 'static`. If the launch fails it is never called, so the box is ours again.
    unsafe {
        hal.launch_callback(call_boxed::<F>, data.cast(), true, Some(stream))
            .inspect_err(|_| *work = Some(*Box::from_raw(data)))
    }
}

impl<H: Hal + Send + Sync + 'static> Stream<'static, H> {
    /// Queues a closure, to run after the earlier tasks and before the later ones on a thread that
    /// the runtime keeps for this stream.
    ///
    /// It may read and write buffers that the earlier tasks have finished with, and drop handles. A
    /// read of what a failed task has left fails there too. Allocating, queuing and waiting are
    /// refused, as they can deadlock. If it panics, the stream goes on, and the next wait for the
    /// stream or its context says so.
    #[track_caller]
    pub fn callback(&self, callback: impl FnOnce() + Send + 'static) -> Result<()> {
        self.callback_with_status(|_| callback())
    }

    /// As [`callback`](Self::callback), and tells the closure whether the work before it went well.
    ///
    /// That is the stream's work since its previous callback, with the work on other streams that it
    /// waited for. The status is an error if any of that failed, or read what a failed task has left,
    /// unless this thread has had that error from a wait or a read already.
    #[track_caller]
    pub fn callback_with_status(
        &self,
        callback: impl FnOnce(Result<()>) + Send + 'static,
    ) -> Result<()> {
        let (caller, site) = (self.owner.caller(), Site::caller());
        self.start_reporter(site)?;
        let (link, handle) = (self.owner.link.clone(), self.handle());
        let call = Call::LaunchCallback {
            stream: handle,
            is_null: false,
            block_type: Some(const { table::known("ACL_CALLBACK_BLOCK") }),
        };
        // A closure that is not queued may own handles, so it is dropped only after the call.
        let mut work = None;
        caller.queue(self.queue, &call, &[], site, |hal| {
            let (before, panicked) = caller.shared.with(|state| {
                (state.log.end_batch(self.queue, true), state.log.panic_flag(self.queue))
            });
            work = Some(move || {
                let caller = link.caller(None);
                let fault = caller.shared.with(|state| {
                    state.log.settle(&mut state.ledger, caller.hal, before, Settler::NextCallback);
                    state.log.fault_before(before)
                });
                let error = fault.map(|it| DeviceError::of_task(it.code, Some(it.task), site));
                let tell = |call| caller.call_unbound(&call, site, |_| Ok(()));
                _ = tell(Call::EnterCallback(handle));
                if !contain_panic(|| callback(error.map(Error::Device).map_or(Ok(()), Err))) {
                    panicked.store(true, Ordering::Release);
                }
                _ = tell(Call::ExitCallback);
            });
            // SAFETY: `self` keeps the stream alive.
            unsafe { launch_boxed(hal, self.raw, &mut work) }
        })
    }

    fn start_reporter(&self, site: Site) -> Result<()> {
        let reporter = self.owner.caller().shared.with(|state| {
            state.ledger.entries[self.owner.key].reporter.get_or_insert_default().clone()
        });
        if reporter.ids.get().is_some() {
            return Ok(());
        }
        let mut slot = reporter.thread.lock().unwrap_or_else(PoisonError::into_inner);
        if slot.is_none() {
            let (link, context, stream, theirs) =
                (self.owner.link.clone(), self.owner.context, self.raw, reporter.clone());
            let (started, start) = mpsc::channel();
            let serve = move || theirs.run(&link, context, stream, site, &started);
            let builder = thread::Builder::new().name("aclguard-report".into());
            let thread = builder.spawn(serve).map_err(|_| Invalid::NoThread)?;
            if let Err(error) = start.recv().unwrap_or(Err(Invalid::NoThread.into())) {
                _ = thread.join();
                return Err(error);
            }
            *slot = Some(thread);
        }
        Ok(())
    }
}

impl<H: Hal> Stream<'_, H> {
    /// Has a thread of the backend's call `function`, and notes if it panics.
    pub(super) fn launch_function(&self, function: fn()) -> HalResult<()> {
        fn boxed<F: FnOnce()>(work: F) -> (aclguard_hal::CallbackFn, *mut F) {
            (call_boxed::<F>, Box::into_raw(Box::new(work)))
        }
        let caller = self.owner.caller();
        let panicked = caller.shared.with(|state| state.log.panic_flag(self.queue));
        let (call, data) = boxed(move || {
            if !contain_panic(function) {
                panicked.store(true, Ordering::Release);
            }
        });
        // SAFETY: `self` keeps the stream alive, and the closure may run on any thread at any time. If
        // the launch fails it is never called, so the box is ours again.
        unsafe {
            let launched = caller.hal.launch_host_func(call, data.cast(), Some(self.raw));
            launched.inspect_err(|_| drop(Box::from_raw(data)))
        }
    }
}

impl Reporter {
    fn run<H: Hal>(
        &self,
        link: &Link<'static, H>,
        context: Option<RawContext>,
        stream: RawStream,
        site: Site,
        started: &mpsc::Sender<Result<()>>,
    ) {
        let caller = link.caller(context);
        let subscribed = caller.query(site, H::thread_id).and_then(|id| {
            let call =
                Call::Subscribe { thread: Some(platform::thread()), stream: handle_of(stream.0) };
            // SAFETY: the thread that started this one holds the stream until it has our answer.
            caller.call_unbound(&call, site, |hal| unsafe {
                hal.subscribe_report(id, Some(stream))
            })?;
            _ = self.ids.set((platform::thread(), id));
            Ok(())
        });
        _ = started.send(subscribed);
        while self.ids.get().is_some() && !self.stop.load(Ordering::Acquire) {
            let served = caller.hal.process_report(POLL);
            if served.is_err_and(|error| error.code() != AclCode::RT_REPORT_TIMEOUT) {
                platform::let_others_run();
            }
            // Once the stop has run, another thread is releasing the stream and waits for this one.
            if !self.stop.load(Ordering::Acquire)
                && let Some(_turn) = Releasing::begin(caller.shared)
            {
                release::after_wait(caller, Patience::None);
            }
        }
        // Nobody waits for a thread that released its own stream, so what is left falls to it.
        if self.is_alone.load(Ordering::Relaxed) {
            release::after_wait(caller, Patience::IfLast);
        }
    }

    pub(super) fn is_running(&self) -> bool {
        self.ids.get().is_some()
    }

    pub(super) fn is_this_thread(&self) -> bool {
        self.ids.get().is_some_and(|(thread, _)| *thread == platform::thread())
    }

    /// Wakes the thread with a last callback, which spares the wait for its next poll.
    ///
    /// # Safety
    ///
    /// `stream` must be live, and be the one that this serves.
    pub(super) unsafe fn queue_stop(self: &Arc<Self>, hal: &impl Hal, stream: RawStream) {
        let reporter = self.clone();
        let stop = move || reporter.stop.store(true, Ordering::Release);
        // SAFETY: the caller's promise.
        _ = unsafe { launch_boxed(hal, stream, &mut Some(stop)) };
    }

    /// Ends the thread, and then its subscription.
    ///
    /// # Safety
    ///
    /// As for [`queue_stop`](Self::queue_stop).
    pub(super) unsafe fn finish<H: Hal>(
        &self,
        caller: Caller<'_, '_, H>,
        stream: RawStream,
        site: Site,
    ) -> Result<()> {
        self.stop.store(true, Ordering::Release);
        self.is_alone.store(self.is_this_thread(), Ordering::Relaxed);
        let thread = self.thread.lock().unwrap_or_else(PoisonError::into_inner).take();
        if let Some(thread) = thread.filter(|_| !self.is_this_thread()) {
            _ = thread.join();
        }
        let Some(&(thread, id)) = self.ids.get() else { return Ok(()) };
        let call = Call::Unsubscribe { thread: Some(thread), stream: handle_of(stream.0) };
        // SAFETY: the caller's promise.
        caller.call_unbound(&call, site, |hal| unsafe { hal.unsubscribe_report(id, Some(stream)) })
    }
}
