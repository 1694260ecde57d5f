//! The marks and ranges that a program adds to a collection.

use core::ffi::CStr;
use core::fmt;

use super::Closing;
use crate::api::Stream;
use crate::api::prelude::*;
use crate::validator::call::MarkerCall;

/// A running collection, from [`Profiler::collect`](super::Profiler::collect). Its methods need
/// [`ProfileData::MSPROFTX`](aclguard_hal::ProfileData::MSPROFTX), and work on any thread.
pub struct Collection<'a, 's, H> {
    pub(super) caller: Caller<'a, 's, H>,
}

impl<H: Hal> Collection<'_, '_, H> {
    /// Marks this instant on the host, with a message of at most 126 bytes.
    #[track_caller]
    pub fn mark(&self, message: &CStr) -> Result<()> {
        let site = Site::caller();
        self.with_stamp(message, site, |stamp| {
            let call = Call::Marker(MarkerCall::Mark(handle_of(stamp.0)));
            // SAFETY: the stamp is live, and this call's own.
            self.caller.call(&call, site, |hal| unsafe { hal.profiling().mark(stamp) })
        })
    }

    /// Marks the instant at which `stream` reaches this point, with a message of 1 to 155 bytes.
    #[track_caller]
    pub fn mark_stream(&self, stream: &Stream<'_, H>, message: &CStr) -> Result<()> {
        let caller = stream.owner.caller();
        caller.require_same_runtime(self.caller.runtime())?;
        let call = MarkerCall::MarkStream(Counted::of(message.to_bytes()), stream.handle());
        // SAFETY: the reference keeps the stream alive.
        let mark = |hal: &H| unsafe { hal.profiling().mark_stream(message, stream.raw) };
        caller.call(&Call::Marker(call), Site::caller(), mark)
    }

    /// Marks the host's time in `body` as a range, which closes however that ends. The message is
    /// as for [`mark`](Self::mark). Ranges may nest and overlap, up to 100 at once.
    #[track_caller]
    pub fn range<R, E: From<Error>>(
        &self,
        message: &CStr,
        body: impl FnOnce() -> Result<R, E>,
    ) -> Result<R, E> {
        let (caller, site) = (self.caller, Site::caller());
        self.with_stamp(message, site, |stamp| {
            let start = MarkerCall::StartRange { stamp: handle_of(stamp.0), has_output: true };
            // SAFETY: the stamp is this call's own, and outlives the range.
            let range = caller.call(&Call::Marker(start), site, |hal| unsafe {
                hal.profiling().start_range(stamp)
            })?;
            // SAFETY: as for the start.
            let open = Closing::new(|| unsafe {
                let stop = Call::Marker(MarkerCall::StopRange(Some(range)));
                caller.call(&stop, site, |hal| hal.profiling().stop_range(range))
            });
            let result = body()?;
            open.close()?;
            Ok(result)
        })
    }

    fn with_stamp<R, E: From<Error>>(
        &self,
        message: &CStr,
        site: Site,
        work: impl FnOnce(RawStamp) -> Result<R, E>,
    ) -> Result<R, E> {
        let (caller, profiling) = (self.caller, self.caller.hal.profiling());
        let stamp = caller
            .call(&Call::Marker(MarkerCall::CreateStamp), site, |_| profiling.create_stamp())?;
        let handle = handle_of(stamp.0);
        // SAFETY: it runs once, after `work` has closed the stamp's range.
        let _stamp = Closing::new(|| unsafe {
            caller.call(&Call::Marker(MarkerCall::DestroyStamp(handle)), site, |_| {
                profiling.destroy_stamp(stamp)
            })
        });
        let call = Call::Marker(MarkerCall::SetMessage(handle, Counted::of(message.to_bytes())));
        // SAFETY: the stamp is live, and this call's own.
        caller.call(&call, site, |_| unsafe { profiling.set_stamp_message(stamp, message) })?;
        work(stamp)
    }
}

impl<H> fmt::Debug for Collection<'_, '_, H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Collection").finish_non_exhaustive()
    }
}
