//! Events.

use core::time::Duration;

use aclguard_hal::{EventFlags, EventKind};

use super::ledger::Object;
use super::release;
use super::release::Patience;
use crate::api::prelude::*;
use crate::validator::call::{EventCreation, EventQuery};

const FLAGS: EventFlags = EventFlags(EventFlags::SYNC.0 | EventFlags::TIME_LINE.0);
const CREATION: EventCreation = EventCreation::Ex(Some(FLAGS.0 as i64));

/// A point in a stream that other streams, and the host, can wait for.
///
/// [`Stream::record`](super::Stream::record) sets the point, and may do so again and again. A wait
/// refers to the latest record; one before any record does nothing, and logs a warning.
pub struct Event<'s, H: Hal> {
    pub(super) owner: Owner<'s, H>,
    pub(super) raw: RawEvent,
    /// The tasks before its latest record.
    pub(super) record: Option<Point>,
}

impl<'s, H: Hal> Event<'s, H> {
    pub(super) fn create(context: &Owner<'s, H>, site: Site) -> Result<Self> {
        let add = |creation, kind| {
            Self::add(context, creation, false, site, |hal| hal.create_event(kind))
        };
        match add(CREATION, EventKind::Ex(FLAGS)) {
            // Releases before CANN 8 have only the plain kind, which differs in refusing an early wait.
            Err(Error::Device(error)) if matches!(error.cause(), HalError::Unsupported(_)) => {
                add(EventCreation::Plain, EventKind::Plain)
            }
            result => result,
        }
    }

    pub(super) fn import(context: &Owner<'s, H>, raw: RawEvent, site: Site) -> Result<Self> {
        Self::add(context, CREATION, true, site, |_| Ok(raw))
    }

    fn add(
        context: &Owner<'s, H>,
        creation: EventCreation,
        is_borrowed: bool,
        site: Site,
        create: impl FnOnce(&H) -> HalResult<RawEvent>,
    ) -> Result<Self> {
        let owner = context.child(TableKind::Events, site)?;
        let raw = owner.caller().call(&Call::CreateEvent(creation), site, create)?;
        owner.own(Object::Event(raw), is_borrowed);
        Ok(Self { owner, raw, record: None })
    }

    /// Waits for the latest record, and so for all that was queued before it. It reports a failed
    /// task of that stream as [`Stream::synchronize`](super::Stream::synchronize) does.
    #[track_caller]
    pub fn synchronize(&self) -> Result<()> {
        self.wait(Listener::Other, Site::caller())
    }

    pub(super) fn wait(&self, listener: Listener, site: Site) -> Result<()> {
        let caller = self.owner.caller();
        let call = Call::SynchronizeEvent(handle_of(self.raw.0), FOREVER);
        caller.enter(site)?;
        // SAFETY: `self` keeps the event alive.
        let forward = || unsafe { caller.hal.synchronize_event(self.raw, Timeout::Never) };
        let (_, result) =
            caller.wait(&call, site, |wait| wait.event(self.record, listener, &forward));
        release::after_wait(caller, Patience::None);
        result
    }

    /// Whether the latest record has been reached. `true` counts as a wait, as for
    /// [`Stream::is_complete`](super::Stream::is_complete).
    #[track_caller]
    pub fn is_complete(&self) -> Result<bool> {
        self.query(Site::caller())
    }

    pub(super) fn query(&self, site: Site) -> Result<bool> {
        let caller = self.owner.caller();
        let call = Call::QueryEvent(handle_of(self.raw.0), EventQuery::Status);
        let result = caller.call(&call, site, |hal| {
            // SAFETY: `self` keeps the event alive.
            let is_complete = unsafe { hal.query_event(self.raw) }?;
            if let Some(record) = self.record.filter(|_| is_complete) {
                caller.settle(record, site);
            }
            Ok(is_complete)
        });
        release::after_wait(caller, Patience::None);
        result
    }

    /// The device's time from the record of `start` to this one's, or zero if this one came first.
    /// The host must have waited for both.
    #[track_caller]
    pub fn elapsed_since(&self, start: &Event<'_, H>) -> Result<Duration> {
        let caller = self.owner.caller();
        caller.require_same_runtime(start.owner.caller().runtime())?;
        let call =
            Call::EventTime { start: handle_of(start.raw.0), end: Some(handle_of(self.raw.0)) };
        // SAFETY: the two references keep both events alive.
        let millis = caller
            .call(&call, Site::caller(), |hal| unsafe { hal.elapsed_time(start.raw, self.raw) })?;
        Ok(Duration::try_from_secs_f32(millis / 1000.0).unwrap_or_default())
    }

    /// The vendor's handle. It stays ours: other code may wait for it, but must not record it.
    pub fn as_raw(&self) -> RawEvent {
        self.raw
    }
}

debug_as_handle!(Event<'_, H>, |it| it.raw.as_ptr());
