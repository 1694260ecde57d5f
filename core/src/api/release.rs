//! Releases: at once if the rules allow, and otherwise after a later wait.
//!
//! Nothing goes before it is known to be idle. If a stream can never be shown to be, it leaks, and so
//! do its context and the buffers of its tasks.

use super::faults::Extent;
use super::ledger::Object;
use super::report;
use crate::api::prelude::*;
use crate::platform;

/// Whether a release may wait for a stream.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Patience {
    /// It is on behalf of an earlier drop, or this thread has callbacks to serve.
    None,
    /// Only if the program has no handle left, so that no later wait will come.
    IfLast,
    /// It is the drop itself.
    Full,
}

pub(super) fn drop_handle<H: Hal>(caller: Caller<'_, '_, H>, key: Key) {
    let due = caller.shared.with(|state| state.ledger.drop_handle(key));
    release_with_parents(caller, due, Patience::Full);
    collect(caller, Patience::IfLast);
}

/// Call it when the host may have learnt that some work is complete.
pub(super) fn after_wait<H: Hal>(caller: Caller<'_, '_, H>, patience: Patience) {
    if caller.shared.with(|state| state.ledger.note_progress()) {
        collect(caller, patience);
    }
}

/// Tries the deferred releases again, if anything has happened since they were last tried.
fn collect<H: Hal>(caller: Caller<'_, '_, H>, patience: Patience) {
    while let Some(first) = caller.shared.with(|state| state.ledger.take_deferred()) {
        let mut next = Some(first);
        while let Some(key) = next {
            next = caller.shared.with(|state| state.ledger.after(key));
            release_with_parents(caller, Some(key), patience);
        }
    }
}

fn release_with_parents<H: Hal>(
    caller: Caller<'_, '_, H>,
    mut due: Option<Key>,
    patience: Patience,
) {
    while let Some(key) = due {
        let (release, object, progress, is_in_callback) = caller.shared.with(|state| {
            let entry = &state.ledger.entries[key];
            let release = Release {
                caller: Caller { context: entry.context, ..caller },
                is_borrowed: entry.is_borrowed,
                site: entry.created,
                may_wait: patience == Patience::Full
                    || (patience == Patience::IfLast && state.ledger.handles == 0),
                #[cfg(feature = "std")]
                reporter: entry.reporter.clone().filter(|reporter| reporter.is_running()),
                #[cfg(feature = "std")]
                is_retry: patience != Patience::Full,
            };
            let is_in_callback = state.validator.is_in_callback(platform::thread());
            (release, entry.object, state.ledger.progress, is_in_callback)
        });
        if !matches!(object, Object::Pending) && (is_in_callback || !release.attempt(object)) {
            return caller.shared.with(|state| state.ledger.defer(key, progress));
        }
        caller.with_log(|state| {
            state.ledger.write(Part { buffer: key, extent: Extent::WHOLE }, None)
        });
        due = caller.shared.with(|state| state.ledger.close(key));
    }
}

struct Release<'a, 's, H> {
    caller: Caller<'a, 's, H>,
    is_borrowed: bool,
    /// A drop has no caller's location, so its failures name the object's creation.
    site: Site,
    may_wait: bool,
    #[cfg(feature = "std")]
    reporter: Option<std::sync::Arc<super::callbacks::Reporter>>,
    #[cfg(feature = "std")]
    is_retry: bool,
}

fn logged<T>(result: Result<T>) -> Option<T> {
    result.inspect_err(report::release_failed).ok()
}

fn is_too_early(rule: Rule) -> bool {
    matches!(rule, Rule::FreeInFlight | Rule::UnloadInFlight | Rule::CommDestroyInFlight)
}

impl<H: Hal> Release<'_, '_, H> {
    /// Returns false to be tried again.
    fn attempt(&self, object: Object) -> bool {
        let is_idle = match object {
            // SAFETY: the stream is the entry's, and has not been destroyed.
            Object::Stream(stream) | Object::DefaultStream(stream) => unsafe { self.drain(stream) },
            _ => true,
        };
        is_idle && self.release(object)
    }

    /// A release that the backend refused is not repeated, as it may have taken effect.
    // Inlined, its large frame would be on the stack during the wait for a stream.
    #[inline(never)]
    fn release(&self, object: Object) -> bool {
        // SAFETY: the entry has no handle and no child left, so nothing can use the object again. For
        // memory, the validator lets the call through only once no queued task uses it.
        let result = unsafe {
            match object {
                Object::Pending | Object::Pool { .. } => Ok(()),
                Object::Runtime => self.destroy(&Call::Finalize, |hal| hal.finalize()),
                Object::Device(device, _) => {
                    let call = Call::ResetDevice { device: Some(device.into()), force: false };
                    self.caller
                        .switch_device(|| self.destroy(&call, |hal| hal.reset_device(device)))
                }
                Object::Context(context, _) => self
                    .destroy(&Call::DestroyContext(handle_of(context.0)), |hal| {
                        hal.destroy_context(context)
                    }),
                Object::Event(event) => self
                    .destroy(&Call::DestroyEvent(handle_of(event.0)), |hal| {
                        hal.destroy_event(event)
                    }),
                Object::Graph(graph, tasks) => self.destroy_graph(graph, tasks),
                Object::Stream(stream) => self.destroy(
                    &Call::DestroyStream { stream: handle_of(stream.0), force: false },
                    |hal| hal.destroy_stream(stream),
                ),
                Object::DefaultStream(_) => Ok(()),
                Object::Model(model, unload) => {
                    unload(core::ptr::from_ref(&self.caller).cast(), model, self.site)
                }
                Object::Custom(raw, release) => {
                    release(core::ptr::from_ref(&self.caller).cast(), raw, self.site)
                }
                Object::Memory(address, family) => {
                    let pointer = Pointer::at(address.0.addr().get() as u64);
                    let call = Call::Free { family, pointer, synchronize: false };
                    self.destroy(&call, |hal| {
                        if family == Family::Device {
                            hal.free(address.0)
                        } else {
                            hal.free_host(address.0)
                        }
                    })
                }
            }
        };
        match &result {
            Err(Error::Misuse(misuse)) if is_too_early(misuse.rule()) => return false,
            Err(error) => report::release_failed(error),
            Ok(()) => {}
        }
        true
    }

    /// Of these releases, only a stream's needs a current context, and `drain` has bound that.
    #[inline(always)]
    fn destroy(&self, call: &Call<'_>, forward: impl FnOnce(&H) -> HalResult<()>) -> Result<()> {
        self.caller.call_unbound(call, self.site, |hal| {
            if self.is_borrowed { Ok(()) } else { forward(hal) }
        })
    }

    /// # Safety
    ///
    /// The graph must be live, and the entry's.
    unsafe fn destroy_graph(&self, graph: RawGraph, tasks: StepId) -> Result<()> {
        let bind = || self.caller.enter(self.site);
        bind().or_else(|_| bind())?;
        let call = GraphCall::Destroy(handle_of(graph.0));
        // SAFETY: the caller's promise. The validator has found no replay or update in flight.
        self.caller.call_through(Route::LINKED_GRAPHS, call, self.site, |hal| unsafe {
            hal.graphs().destroy_graph(graph)
        })?;
        self.caller.with_log(|state| state.log.free(Some(tasks), None));
        Ok(())
    }

    /// Returns whether the stream is idle, and then ends its report thread.
    ///
    /// # Safety
    ///
    /// The stream must be live, and the entry's.
    // Inlined, its large frame would be on the stack during the release.
    #[inline(never)]
    unsafe fn drain(&self, stream: RawStream) -> bool {
        let caller = self.caller;
        // A stream that got no queue was never given a task.
        let Some(queue) = caller.find_queue(stream) else { return true };
        // A stream that was dropped inside a callback is left to its own report thread. Two such
        // threads would otherwise end up waiting for each other.
        #[cfg(feature = "std")]
        if self.is_retry
            && self.reporter.as_ref().is_some_and(|reporter| !reporter.is_this_thread())
        {
            return false;
        }
        let bind = || logged(caller.enter(self.site));
        if bind().or_else(bind).is_none() {
            return false;
        }
        let is_idle = if self.may_wait {
            #[cfg(feature = "std")]
            if let Some(reporter) = &self.reporter {
                // SAFETY: the caller's promise.
                unsafe { reporter.queue_stop(caller.hal, stream) };
            }
            let (is_idle, result) =
                caller.wait_for_stream((stream, queue), Timeout::Never, Listener::Other, self.site);
            logged(result);
            is_idle
        } else {
            matches!(caller.query_stream((stream, queue), self.site), Ok(true))
        };
        if !is_idle {
            return false;
        }
        #[cfg(feature = "std")]
        if let Some(reporter) = &self.reporter {
            // SAFETY: the caller's promise.
            logged(unsafe { reporter.finish(caller, stream, self.site) });
        }
        while caller.with_log(|state| state.log.close_queue(queue)) == Some(false) {
            platform::let_others_run();
        }
        true
    }
}
