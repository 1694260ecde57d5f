//! Releases: at once if the rules allow, and otherwise after a later wait.

use aclguard_hal::{Hal, HalResult, RawStream, Timeout};

use super::ledger::{Key, Object};
use super::link::{Caller, handle_of};
use super::{Error, Result, report};
use crate::platform;
use crate::validator::call::{Call, FOREVER, Family, Pointer};
use crate::{Rule, Site};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Patience {
    /// On behalf of an earlier drop, which must not make this thread wait.
    None,
    /// The drop itself: a stream is waited for.
    Streams,
    /// No handle is left, so no later wait will come.
    Everything,
}

pub(super) fn drop_handle<H: Hal>(caller: Caller<'_, '_, H>, key: Key) {
    let due = caller.shared.0.with(|state| state.ledger.drop_handle(key));
    release_with_parents(caller, due, Patience::Streams);
    collect(caller);
}

/// Tries the deferred releases again.
pub(super) fn collect<H: Hal>(caller: Caller<'_, '_, H>) {
    loop {
        let (mut next, is_last) =
            caller.shared.0.with(|state| (state.ledger.take_deferred(), state.ledger.handles == 0));
        let mut released_any = false;
        while let Some(key) = next {
            next = caller.shared.0.with(|state| state.ledger.after(key));
            released_any |= release_with_parents(
                caller,
                Some(key),
                if is_last { Patience::Everything } else { Patience::None },
            );
        }
        // The last handle may have gone while this thread held the list.
        if !released_any && (is_last || caller.shared.0.with(|state| state.ledger.handles > 0)) {
            return;
        }
    }
}

/// Returns whether the entry itself went.
fn release_with_parents<H: Hal>(
    caller: Caller<'_, '_, H>,
    mut due: Option<Key>,
    patience: Patience,
) -> bool {
    let mut released = false;
    while let Some(key) = due {
        let (object, is_borrowed, context, site, is_in_callback) = caller.shared.0.with(|state| {
            let entry = &state.ledger.entries[key];
            (
                entry.object,
                entry.is_borrowed,
                entry.context,
                entry.created,
                state.validator.is_in_callback(platform::thread()),
            )
        });
        let release =
            Release { caller: Caller { context, ..caller }, key, is_borrowed, site, patience };
        if !matches!(object, Object::Pending) && (is_in_callback || !release.attempt(object)) {
            caller.shared.0.with(|state| state.ledger.defer(key));
            break;
        }
        released = true;
        due = caller.shared.0.with(|state| state.ledger.close(key));
    }
    released
}

struct Release<'a, 's, H> {
    caller: Caller<'a, 's, H>,
    #[cfg_attr(
        not(feature = "std"),
        expect(dead_code, reason = "only a report thread is looked up by it")
    )]
    key: Key,
    is_borrowed: bool,
    /// A drop has no caller's location, so its failures name the object's creation.
    site: Site,
    patience: Patience,
}

fn logged<T>(result: Result<T>) -> Option<T> {
    result.inspect_err(report::release_failed).ok()
}

impl<H: Hal> Release<'_, '_, H> {
    /// Returns false to be tried again. A release that the backend refused is not repeated, as it
    /// may have taken effect.
    fn attempt(&self, object: Object) -> bool {
        let needs_context = matches!(
            object,
            Object::Stream(_) | Object::DefaultStream(_) | Object::Event(_) | Object::Memory(..)
        );
        if needs_context && !self.bind() {
            return self.patience == Patience::Everything;
        }
        // SAFETY: the entry has no handle and no child left, so nothing can use the object again. For
        // memory, the validator lets the call through only once no queued task uses it.
        let result = unsafe {
            match object {
                Object::Pending => Ok(()),
                Object::Runtime => self.destroy(&Call::Finalize, |hal| hal.finalize()),
                Object::Device(device) => {
                    let call = Call::ResetDevice { device: Some(device.into()), force: false };
                    self.caller
                        .switch_device(|| self.destroy(&call, |hal| hal.reset_device(device)))
                }
                Object::Context(context) => self
                    .destroy(&Call::DestroyContext(handle_of(context.0)), |hal| {
                        hal.destroy_context(context)
                    }),
                Object::Event(event) => self
                    .destroy(&Call::DestroyEvent(handle_of(event.0)), |hal| {
                        hal.destroy_event(event)
                    }),
                Object::Stream(stream) => return self.stream(stream, true),
                Object::DefaultStream(stream) => return self.stream(stream, false),
                Object::Memory(address, family) => {
                    let call = Call::Free {
                        family,
                        pointer: Pointer::at(address.0.addr().get() as u64),
                        synchronize: false,
                    };
                    let free = || {
                        self.destroy(&call, |hal| {
                            if family == Family::Device {
                                hal.free(address.0)
                            } else {
                                hal.free_host(address.0)
                            }
                        })
                    };
                    match free() {
                        Err(Error::Misuse(misuse)) if misuse.rule() == Rule::FreeInFlight => {
                            if self.patience != Patience::Everything {
                                return false;
                            }
                            // Only a stream whose own wait failed can have left work behind.
                            let wait = Call::SynchronizeDevice(FOREVER);
                            logged(self.caller.call_unbound(&wait, self.site, |hal| {
                                hal.synchronize_device(Timeout::Never)
                            }));
                            free()
                        }
                        result => result,
                    }
                }
            }
        };
        logged(result);
        true
    }

    /// Binding changes nothing else, so a failure is worth a second try.
    fn bind(&self) -> bool {
        logged(
            self.caller
                .bind()
                .or_else(|_| self.caller.bind())
                .map_err(|cause| self.caller.failure(cause, self.site)),
        )
        .is_some()
    }

    fn destroy(&self, call: &Call<'_>, forward: impl FnOnce(&H) -> HalResult<()>) -> Result<()> {
        self.caller.call_unbound(call, self.site, |hal| {
            if self.is_borrowed { Ok(()) } else { forward(hal) }
        })
    }

    /// # Safety
    ///
    /// Nothing may use the stream afterwards.
    unsafe fn stream(&self, stream: RawStream, destroy: bool) -> bool {
        let (caller, handle) = (self.caller, handle_of(stream.0));
        #[cfg(feature = "std")]
        let reporter = caller
            .shared
            .0
            .with(|state| state.ledger.entries[self.key].reporter.clone())
            .filter(|reporter| reporter.is_running());
        // A stream that was dropped inside a callback is left to its own report thread, which must
        // not wait for it: there may be more callbacks to serve.
        #[cfg(feature = "std")]
        let may_wait = match &reporter {
            Some(reporter) if reporter.is_this_thread() => false,
            Some(_) if self.patience != Patience::Streams => return false,
            _ => self.patience != Patience::None,
        };
        #[cfg(not(feature = "std"))]
        let may_wait = self.patience != Patience::None;
        // SAFETY: the stream is live until the last of these calls, and the caller vouches for the rest.
        unsafe {
            if !may_wait
                && matches!(
                    caller.call_unbound(&Call::QueryStream(handle), self.site, |hal| hal
                        .query_stream(Some(stream))),
                    Ok(false)
                )
            {
                return false;
            }
            #[cfg(feature = "std")]
            reporter.iter().for_each(|reporter| reporter.queue_stop(caller.hal, stream));
            let wait = || {
                caller.call_unbound(&Call::SynchronizeStream(handle, FOREVER), self.site, |hal| {
                    hal.synchronize_stream(Some(stream), Timeout::Never)
                })
            };
            // The first wait may only report an earlier task's fault.
            let is_idle = logged(wait()).or_else(|| logged(wait())).is_some();
            #[cfg(feature = "std")]
            reporter
                .iter()
                .for_each(|reporter| _ = logged(reporter.finish(caller, stream, self.site)));
            // Pretending to destroy a borrowed stream would pass for a wait.
            if destroy && (is_idle || !self.is_borrowed) {
                logged(
                    self.destroy(&Call::DestroyStream { stream: handle, force: false }, |hal| {
                        hal.destroy_stream(stream)
                    }),
                );
            }
        }
        true
    }
}
