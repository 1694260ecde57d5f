//! The lock on a context's list of streams, which a device wait holds from start to end. A thread
//! that needs the lock must not be one that the wait needs.

use super::problems::waits::Problem;
use super::records::{Binding, Context, Server, Stream};
use crate::finding::Site;
use crate::order::{MarkId, Order, Scope};
use crate::storage::Id;
use crate::validator::call::{Call, FOREVER};
use crate::validator::{Check, Policy, Validator};

/// The latest device wait that could not end without another thread. A list of calls does not show
/// when a wait returns, so it counts as open until its thread makes another call.
#[derive(Clone, Copy)]
pub(in crate::validator) struct DeviceWait {
    thread: u64,
    site: Site,
    context: Id<Context>,
    /// The tick of the last blocking callback that it waits for, or 0.
    last_callback: u64,
    /// It began behind a wait for a record that had not been made.
    needs_record: bool,
    /// The first call that then had to wait for the lock.
    queued: Option<LockUser>,
}

#[derive(Clone, Copy)]
struct LockUser {
    thread: u64,
    site: Site,
    does: &'static str,
}

impl DeviceWait {
    pub fn visit_sites(&self, visit: &mut dyn FnMut(Site)) {
        self.queued.map(|user| user.site).into_iter().chain([self.site]).for_each(visit);
    }
}

impl Validator<'_> {
    /// Sees each call before its machine does. The safe API keeps clear of the lock by itself.
    #[inline]
    pub(in crate::validator) fn check_stream_lock(&mut self, call: &Call<'_>, check: &mut Check) {
        if self.settings.policy == Policy::Refuse {
            return;
        }
        if let Some(wait) = self.device_wait {
            self.check_during(wait, call, check);
        }
        if let Call::SynchronizeDevice(FOREVER) | Call::Free { synchronize: true, .. } = call {
            self.note_device_wait(check);
        }
    }

    /// A wait that has failed holds no lock.
    pub(super) fn end_device_wait(&mut self, thread: u64) {
        self.device_wait.take_if(|wait| wait.thread == thread);
    }

    fn bound_context(&self, thread: u64) -> Option<Id<Context>> {
        match self.thread(thread)?.binding {
            Binding::ByDevice { context, .. } | Binding::Explicit { context, .. } => Some(context),
            Binding::None { .. } | Binding::Dangling { .. } | Binding::Unknown => None,
        }
    }

    fn note_device_wait(&mut self, check: &Check) {
        let Some(context) = self.bound_context(check.thread) else { return };
        let mut last_callback = 0;
        let is_served = self.serving_threads > 0;
        for slot in self.streams.slots().take_while(|_| is_served) {
            let Some(id) = self.streams.id_at(slot) else { continue };
            // An earlier wait has shown that these ran, though the list of calls may leave that out.
            self.drop_callbacks(id, Order::is_complete);
            let last = self.blocking_callbacks(&self.streams[id], context).last();
            last_callback = last_callback.max(last.map_or(0, |it| self.order.mark_stamp(it).tick));
        }
        let needs_record = self.order.would_block(Scope::Context(context.index()));
        if last_callback > 0 || needs_record {
            let Check { thread, site, .. } = *check;
            self.device_wait = Some(DeviceWait {
                thread,
                site,
                context,
                last_callback,
                needs_record,
                queued: None,
            });
        }
    }

    /// The callbacks that a device wait in `context` waits for, and a subscribed thread has yet to enter.
    fn blocking_callbacks(
        &self,
        stream: &Stream,
        context: Id<Context>,
    ) -> impl Iterator<Item = MarkId> {
        let is_awaited = stream.context == Some(context)
            && stream.host_can_wait
            && matches!(stream.server, Server::Subscriber { thread: Some(_), .. });
        let (first, entered) =
            (stream.callbacks.first.filter(|_| is_awaited), stream.callbacks.entered);
        core::iter::successors(first, |&mark| self.order.mark(mark).next).filter(move |&mark| {
            let mark = self.order.mark(mark);
            mark.blocking && mark.number.wrapping_sub(entered).cast_signed() >= 0
        })
    }

    #[cold]
    fn check_during(&mut self, wait: DeviceWait, call: &Call<'_>, check: &mut Check) {
        let thread = check.thread;
        // A simulator runs callbacks on the thread that waits. What they may call is another rule.
        if self.is_in_callback(thread) || matches!(call, Call::EnterCallback(_)) {
            return;
        }
        if thread == wait.thread {
            return self.end_device_wait(thread);
        }
        let is_held =
            wait.needs_record && self.order.would_block(Scope::Context(wait.context.index()));
        let queued = wait.queued.filter(|_| is_held);
        self.device_wait = Some(DeviceWait { needs_record: is_held, queued, ..wait });
        if let Some(LockUser { site, does, .. }) = queued.filter(|user| user.thread == thread)
            && matches!(call, Call::RecordEvent { .. } | Call::RecordNotify { .. })
        {
            check.flag(Problem::LockBeforeRecord { does, wait: wait.site, call: site });
            self.device_wait = None;
        }
        let Some(does) = call.use_of_stream_lock() else { return };
        if self.bound_context(thread) != Some(wait.context) {
            return;
        }
        if let Some(launched) = self.callback_owed_to(wait, thread) {
            check.flag(Problem::LockBeforeCallback { does, wait: wait.site, launched });
            self.device_wait = None;
        } else if let Some(wait) = self.device_wait.as_mut().filter(|_| is_held) {
            wait.queued.get_or_insert(LockUser { thread, site: check.site, does });
        }
    }

    /// The launch of a callback that `thread` surely has to run before the wait can end.
    fn callback_owed_to(&self, wait: DeviceWait, thread: u64) -> Option<Site> {
        self.thread(thread)?.serves.filter(|service| service.unseen_reports <= 0)?;
        let is_own = |stream: &&Stream| matches!(stream.server, Server::Subscriber { thread: server, .. } if server == Some(thread));
        let streams = self.streams.values().filter(is_own);
        let mut callbacks =
            streams.flat_map(|stream| self.blocking_callbacks(stream, wait.context));
        let owed =
            callbacks.find(|&mark| self.order.mark_stamp(mark).tick <= wait.last_callback)?;
        Some(self.order.mark_site(owed))
    }
}
