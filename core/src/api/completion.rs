//! Waits as futures.
//!
//! They ask the backend, and queue no callback: that would hold the stream up, is missing from older
//! releases, and could not tell of an event in the middle of a busy stream.

use core::pin::Pin;
use core::task::{self, Poll, Waker};

use super::{Event, MediaStream, Stream};
use crate::api::prelude::*;

/// How often a future is polled.
#[derive(Clone, Copy, Default)]
struct Pace {
    polls: u32,
}

impl Pace {
    /// Short work has ended by then, with no timer.
    #[cfg(feature = "std")]
    const AT_ONCE: u32 = 16;

    #[cfg_attr(not(feature = "std"), expect(unused_variables, reason = "there is no timer"))]
    fn wake_again(&mut self, may_allocate: bool, waker: &Waker) {
        self.polls = self.polls.saturating_add(1);
        #[cfg(feature = "std")]
        if may_allocate && super::timer::start() && self.polls > Self::AT_ONCE {
            let micros = (u64::from(self.polls - Self::AT_ONCE) * 20).clamp(50, 1000);
            return super::timer::wake_after(core::time::Duration::from_micros(micros), waker);
        }
        waker.wake_by_ref();
    }

    fn poll<H: Hal>(
        &mut self,
        event: &Event<'_, H>,
        listener: Listener,
        site: Site,
        waker: &Waker,
    ) -> Poll<Result<()>> {
        // It comes first, so that a task which ends after the query is not missed.
        let is_watched = event.owner.caller().hal.wake_on_progress(waker);
        if event.query(site)? {
            return Poll::Ready(event.wait(listener, site));
        }
        if !is_watched {
            self.wake_again(event.owner.link.grows(), waker);
        }
        Poll::Pending
    }
}

/// The end of what a stream had been given when this was made, from [`Stream::completion`].
///
/// It works under any executor, and no thread waits for it. Dropping it leaves the work running, and
/// its buffers protected, as if it had never been made.
#[must_use = "only an `await` counts as a wait"]
pub struct Completion<'s, H: Hal> {
    /// The event is recorded on the stream, which is kept since it holds the news of a failed task.
    state: Result<(Event<'s, H>, Stream<'s, H>)>,
    pace: Pace,
    site: Site,
}

/// The latest record of an event, from [`Event::completion`]. It behaves as a [`Completion`] does.
#[must_use = "only an `await` counts as a wait"]
pub struct EventCompletion<'a, 's, H: Hal> {
    event: &'a Event<'s, H>,
    pace: Pace,
    site: Site,
}

impl<'s, H: Hal> Stream<'s, H> {
    /// A future that does what [`synchronize`](Self::synchronize) would do now. Work that is queued
    /// later does not hold it up. `(&stream).await` is the same.
    #[track_caller]
    pub fn completion(&self) -> Completion<'s, H> {
        self.completion_after(Ok(()), Site::caller())
    }

    /// A future that fails at once if `queued` is an error.
    pub(super) fn completion_after(&self, queued: Result<()>, site: Site) -> Completion<'s, H> {
        let state = queued.and_then(|()| {
            let mut event = self.marker(site)?;
            self.record_at(&mut event, site).map(|()| (event, self.clone()))
        });
        Completion { state, pace: Pace::default(), site }
    }

    fn marker(&self, site: Site) -> Result<Event<'s, H>> {
        #[cfg(feature = "alloc")]
        if let Some(markers) = &self.markers {
            if let Some(owner) = markers.take(|_, _| true)
                && let super::ledger::Object::Event(raw) = owner.object()
            {
                return Ok(Event { owner, raw, record: None });
            }
            return Event::create(markers.owner(), site)
                .inspect(|event| markers.adopt(&event.owner));
        }
        Event::create(&self.owner.parent(), site)
    }
}

impl<'s, H: Hal> Event<'s, H> {
    /// A future that does what [`synchronize`](Self::synchronize) does. `(&event).await` is the same.
    #[track_caller]
    pub fn completion(&self) -> EventCompletion<'_, 's, H> {
        EventCompletion { event: self, pace: Pace::default(), site: Site::caller() }
    }
}

/// Nothing in it is pinned.
impl<H: Hal> Unpin for Completion<'_, H> {}

impl<H: Hal> Future for Completion<'_, H> {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<Result<()>> {
        let Self { state, pace, site } = self.get_mut();
        let (event, _) = state.as_ref().map_err(Error::clone)?;
        pace.poll(event, Listener::Stream, *site, context.waker())
    }
}

impl<H: Hal> Future for EventCompletion<'_, '_, H> {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, context: &mut task::Context<'_>) -> Poll<Result<()>> {
        let Self { event, pace, site } = self.get_mut();
        pace.poll(event, Listener::Other, *site, context.waker())
    }
}

macro_rules! awaitable {
    ($($type:ident: $future:ty;)*) => {$(
        impl<'a, 's, H: Hal> IntoFuture for &'a $type<'s, H> {
            type Output = Result<()>;
            type IntoFuture = $future;

            #[track_caller]
            fn into_future(self) -> $future {
                self.completion()
            }
        }
    )*};
}

awaitable! {
    Stream: Completion<'s, H>;
    MediaStream: Completion<'s, H>;
    Event: EventCompletion<'a, 's, H>;
}

debug_as_handle!(Completion<'_, H>, |it| it.site);
debug_as_handle!(EventCompletion<'_, '_, H>, |it| it.event);
