//! The lock on a context's list of streams, which a device wait holds from start to end. A thread
//! that needs the lock must not be one that the wait needs.

use super::problems::waits::Problem;
use super::records::Server;
use crate::validator::prelude::*;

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

    pub(super) fn is_of(&self, thread: u64) -> bool {
        self.thread == thread
    }

    /// The wait that this call begins, if it cannot end without another thread.
    fn begin(base: &mut Validator, check: &Check) -> Option<Self> {
        let context = bound_context(base, check.thread)?;
        let mut last_callback = 0;
        let is_served = base.serving_threads > 0;
        for slot in base.streams.slots().take_while(|_| is_served) {
            let Some(id) = base.streams.id_at(slot) else { continue };
            // An earlier wait has shown that these ran, though the list of calls may leave that out.
            base.drop_callbacks(id, Order::is_complete);
            let last = blocking_callbacks(&base.order, &base.streams[id], context).last();
            last_callback = last_callback.max(last.map_or(0, |it| base.order.mark_stamp(it).tick));
        }
        let needs_record = base.order.would_block(Scope::Context(context.index()));
        let Check { thread, site, .. } = *check;
        let wait = Self { thread, site, context, last_callback, needs_record, queued: None };
        (last_callback > 0 || needs_record).then_some(wait)
    }

    /// Judges a call that is made during the wait, and returns what is left of the wait.
    #[cold]
    fn check_during(mut self, base: &Validator, call: &Call, check: &mut Check) -> Option<Self> {
        let thread = check.thread;
        // A simulator runs callbacks on the thread that waits. What they may call is another rule.
        if base.is_in_callback(thread) || matches!(call, Call::EnterCallback(_)) {
            return Some(self);
        }
        if thread == self.thread {
            return None;
        }
        self.needs_record =
            self.needs_record && base.order.would_block(Scope::Context(self.context.index()));
        self.queued = self.queued.filter(|_| self.needs_record);
        if let Some(LockUser { site, does, .. }) = self.queued.filter(|user| user.thread == thread)
            && matches!(call, Call::RecordEvent { .. } | Call::RecordNotify { .. })
        {
            check.flag(Problem::LockBeforeRecord { does, wait: self.site, call: site });
            return None;
        }
        if let Some(does) = call.use_of_stream_lock()
            && bound_context(base, thread) == Some(self.context)
        {
            if let Some(launched) = self.callback_owed_by(base, thread) {
                check.flag(Problem::LockBeforeCallback { does, wait: self.site, launched });
                return None;
            }
            if self.needs_record {
                self.queued.get_or_insert(LockUser { thread, site: check.site, does });
            }
        }
        Some(self)
    }

    /// The launch of a callback that `thread` surely has to run before the wait can end.
    fn callback_owed_by(self, base: &Validator, thread: u64) -> Option<Site> {
        base.threads.of(thread)?.serves.filter(|service| service.unseen_reports <= 0)?;
        let is_own = |stream: &&Stream| matches!(stream.server, Server::Subscriber { thread: server, .. } if server == Some(thread));
        let streams = base.streams.values().filter(is_own);
        let mut callbacks =
            streams.flat_map(|stream| blocking_callbacks(&base.order, stream, self.context));
        let owed =
            callbacks.find(|&mark| base.order.mark_stamp(mark).tick <= self.last_callback)?;
        Some(base.order.mark_site(owed))
    }
}

/// Sees each call before its machine does. The safe API keeps clear of the lock by itself.
#[inline]
pub(in crate::validator) fn check(base: &mut Validator, call: &Call, check: &mut Check) {
    if base.settings.policy == Policy::Refuse {
        return;
    }
    if let Some(wait) = base.device_wait {
        base.device_wait = wait.check_during(base, call, check);
    }
    if let Call::SynchronizeDevice(FOREVER) | Call::Free { synchronize: true, .. } = call {
        base.device_wait = DeviceWait::begin(base, check).or(base.device_wait);
    }
}

fn bound_context(base: &Validator, thread: u64) -> Option<Id<Context>> {
    match base.threads.of(thread)?.binding {
        Binding::ByDevice { context, .. } | Binding::Explicit { context, .. } => Some(context),
        Binding::None { .. } | Binding::Dangling { .. } | Binding::Unknown => None,
    }
}

/// The callbacks that a device wait in `context` waits for, and a subscribed thread has yet to enter.
fn blocking_callbacks(
    order: &Order,
    stream: &Stream,
    context: Id<Context>,
) -> impl Iterator<Item = MarkId> {
    let is_awaited = stream.context == Some(context)
        && stream.host_can_wait
        && matches!(stream.server, Server::Subscriber { thread: Some(_), .. });
    let (first, entered) =
        (stream.callbacks.first.filter(|_| is_awaited), stream.callbacks.entered);
    core::iter::successors(first, |&mark| order.mark(mark).next).filter(move |&mark| {
        let mark = order.mark(mark);
        mark.blocking && mark.number.wrapping_sub(entered).cast_signed() >= 0
    })
}
