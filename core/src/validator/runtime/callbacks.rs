//! Callbacks, and the threads that serve them.

use aclguard_hal::table;

use super::problems::callbacks::Problem;
use super::records::{RunningCallback, Server, Service};
use crate::validator::area::Action;
use crate::validator::prelude::*;

const MOST_SERVING_THREADS: u32 = 1024;
const BLOCK: i64 = table::known("ACL_CALLBACK_BLOCK");
const NO_BLOCK: i64 = table::known("ACL_CALLBACK_NO_BLOCK");

pub(in crate::validator) enum Effect {
    /// `None` stands for a stream or a thread that we cannot see.
    Subscribe { stream: Option<Id<Stream>>, thread: Option<u64> },
    /// The stream loses its thread.
    Unsubscribe(Id<Stream>),
    /// Holds a reference to the mark.
    Launch { stream: Id<Stream>, mark: MarkId, is_host_func: bool },
    /// The thread runs the callbacks that are due.
    Serve,
}

impl<'s> Validator<'s> {
    #[cfg_attr(feature = "std", inline(always))]
    pub(in crate::validator) fn check_reentry(&self, call: &Call<'_>, check: &mut Check) {
        if self.running_callbacks > 0
            && let Some(callback) = self.threads.of(check.thread).and_then(|thread| thread.callback)
            && let Some(does) = call.forbidden_in_callback()
        {
            check.flag(Problem::Reentry { does, launched: callback.launched });
        }
    }

    pub(crate) fn is_in_callback(&self, thread: u64) -> bool {
        self.running_callbacks > 0
            && self.threads.of(thread).is_some_and(|thread| thread.callback.is_some())
    }

    /// The runtime makes this check on the handle as given, and so skips it for NULL.
    fn refuse_after_host_func(&self, check: &mut Check, named: Named) -> Step {
        if let Named::Known(stream) = named
            && let Server::Runtime { since } = self.streams[stream].server
        {
            let stream = self.stream_object(stream);
            return Err(check.reject(Problem::SubscribeAfterHostFunc { stream, launched: since }));
        }
        Ok(())
    }

    pub(super) fn subscribe(
        &mut self,
        check: &mut Check,
        thread: Option<u64>,
        handle: Handle,
    ) -> Verdict {
        let named = self.name_stream(check, handle)?;
        self.refuse_after_host_func(check, named)?;
        let stream = match named {
            // Later chips create an event for the subscription, which needs a context.
            Named::Known(stream) if self.settings.chip_without(Feature::Scheduler).is_some() => {
                Some(stream)
            }
            _ => self.current(check).and_then(|current| self.stream_in(check, named, current))?,
        };
        if let Some(id) = stream {
            let object = self.stream_object(id);
            match self.streams[id].server {
                Server::Subscriber { since, .. } => {
                    let problem = Problem::SubscribeTwice { stream: object, subscribed: since };
                    return Err(check.reject(problem));
                }
                Server::Runtime { since: launched } => {
                    let problem = Problem::SubscribeAfterHostFunc { stream: object, launched };
                    return Err(check.reject(problem));
                }
                Server::Nobody => {}
            }
        }
        if let (Some(id), Some(thread)) = (stream, thread) {
            match self.threads.of(thread).and_then(|thread| thread.serves) {
                Some(Service { device, since, .. }) => {
                    let devices = self.different_devices(device, self.streams[id].device);
                    if let Some((serves, _)) = devices {
                        let problem = Problem::TwoDevices { thread, serves, subscribed: since };
                        return Err(check.reject(problem));
                    }
                }
                None => {
                    let limit = MOST_SERVING_THREADS;
                    check
                        .require(self.serving_threads < limit, Problem::TooManyThreads { limit })?;
                }
            }
            check.proceed()?;
            self.threads.entry(thread)?;
        }
        check.proceed().map(|()| Effect::Subscribe { stream, thread }.into())
    }

    pub(super) fn unsubscribe(
        &mut self,
        check: &mut Check,
        thread: Option<u64>,
        handle: Handle,
    ) -> Verdict {
        let named = self.name_stream(check, handle)?;
        self.refuse_after_host_func(check, named)?;
        let id = match named {
            Named::Known(stream) => stream,
            Named::Unknown => return Err(Stop::NoEffect),
            Named::Default => {
                let current = self.current(check)?;
                self.stream_in(check, named, current)?.ok_or(Stop::NoEffect)?
            }
        };
        let stream = self.stream_object(id);
        match (self.streams[id].server, thread) {
            (Server::Nobody, _) => Err(check.reject(Problem::NotSubscribedAtAll { stream })),
            (Server::Runtime { since: launched }, _) => {
                Err(check.reject(Problem::ServedByRuntime { stream, launched }))
            }
            (Server::Subscriber { thread: Some(server), since }, Some(thread))
                if server != thread =>
            {
                let subscribed = since;
                Err(check.reject(Problem::WrongThread { stream, thread, server, subscribed }))
            }
            (Server::Subscriber { .. }, _) => {
                check.proceed().map(|()| Effect::Unsubscribe(id).into())
            }
        }
    }

    /// Frees the thread that serves a stream.
    pub(super) fn end_service(&mut self, id: Id<Stream>) {
        let Some(stream) = self.streams.get_mut(id) else { return };
        self.order.forget_unserved(stream.lane, |_| true);
        if let Server::Subscriber { thread: Some(thread), .. } =
            core::mem::replace(&mut stream.server, Server::Nobody)
            && let Some(thread) = self.threads.find(thread)
            && let Some(service) = &mut self.threads[thread].serves
        {
            service.streams -= 1;
            if service.streams == 0 {
                self.threads[thread].serves = None;
                self.serving_threads -= 1;
                self.threads.forget_if_idle(thread, self.settings.policy);
            }
        }
    }

    pub(super) fn launch_callback(
        &mut self,
        check: &mut Check,
        handle: Handle,
        is_null: bool,
        block_type: Option<i64>,
    ) -> Verdict {
        if let Some(value) = block_type {
            check.require(value == BLOCK || value == NO_BLOCK, Problem::BlockType { value })?;
        }
        let named = self.name_stream(check, handle)?;
        check.require(!is_null, Problem::NullFunction {})?;
        self.refuse_after_host_func(check, named)?;
        let stream = self.target(check, named)?.stream.ok_or(Stop::NoEffect)?;
        let is_served =
            self.servers_unknown || !matches!(self.streams[stream].server, Server::Nobody);
        check.require(is_served, Problem::NotSubscribed { stream: self.stream_object(stream) })?;
        if let Some(effect) = self.divert(check, Some(stream), Work::Callback)? {
            return Ok(effect);
        }
        let mark = self.queue_callback(check, stream, block_type != Some(NO_BLOCK))?;
        if let (Some(BLOCK), Server::Subscriber { thread: Some(thread), .. }) =
            (block_type, self.streams[stream].server)
        {
            self.order.await_service(mark, thread);
        }
        Ok(Effect::Launch { stream, mark, is_host_func: false }.into())
    }

    pub(super) fn launch_host_func(
        &mut self,
        check: &mut Check,
        handle: Handle,
        is_null: bool,
    ) -> Verdict {
        let named = self.name_stream(check, handle)?;
        check.require(!is_null, Problem::NullFunction {})?;
        if let Named::Known(stream) = named
            && let Server::Subscriber { since, .. } = self.streams[stream].server
        {
            let stream = self.stream_object(stream);
            return Err(check.reject(Problem::HostFuncOnSubscribed { stream, subscribed: since }));
        }
        let stream = self.target(check, named)?.stream.ok_or(Stop::NoEffect)?;
        if let Some(effect) = self.divert(check, Some(stream), Work::Callback)? {
            // Later chips serve the capture's own stream instead.
            if self.settings.chip_without(Feature::Scheduler).is_some() && check.proceed().is_ok() {
                self.streams[stream].server = Server::Runtime { since: check.site };
            }
            return Ok(effect);
        }
        let mark = self.queue_callback(check, stream, true)?;
        Ok(Effect::Launch { stream, mark, is_host_func: true }.into())
    }

    /// A callback is queued before the driver is called, because it may run before that returns.
    fn queue_callback(
        &mut self,
        check: &mut Check,
        id: Id<Stream>,
        blocking: bool,
    ) -> Step<MarkId> {
        check.proceed()?;
        self.drop_callbacks(id, Order::is_complete);
        let lane = self.streams[id].lane;
        self.reclaim_records();
        let mark = self.order.record(lane, check.site)?;
        let queue = &mut self.streams[id].callbacks;
        let entry = self.order.mark_mut(mark);
        (entry.blocking, entry.number) = (blocking, queue.launched);
        queue.launched = queue.launched.wrapping_add(1);
        match queue.last.replace(mark) {
            Some(last) => self.order.mark_mut(last).next = Some(mark),
            None => queue.first = Some(mark),
        }
        Ok(self.order.share(mark))
    }

    /// If no record is free, frees those that only finished callbacks still hold.
    pub(in crate::validator) fn reclaim_records(&mut self) {
        if self.order.has_room_for_record() {
            return;
        }
        for slot in self.streams.slots() {
            if let Some(stream) = self.streams.id_at(slot) {
                self.drop_callbacks(stream, Order::is_complete);
            }
        }
    }

    /// Drops callbacks from the front of a stream's queue while `chosen` says so.
    pub(super) fn drop_callbacks(
        &mut self,
        stream: Id<Stream>,
        chosen: impl Fn(&Order<'s>, MarkId) -> bool,
    ) {
        let queue = &mut self.streams[stream].callbacks;
        while let Some(first) = queue.first.filter(|&first| chosen(&self.order, first)) {
            queue.first = self.order.mark(first).next;
            queue.last = queue.last.filter(|_| queue.first.is_some());
            self.order.release(first);
        }
    }

    /// Takes back a callback that the driver refused, and renumbers those behind it.
    fn revoke_callback(&mut self, stream: Id<Stream>, mark: MarkId) {
        let Some(Stream { callbacks: queue, lane, .. }) = self.streams.get_mut(stream) else {
            return;
        };
        let tick = self.order.mark_stamp(mark).tick;
        self.order.forget_unserved(*lane, |callback| callback.tick == tick);
        queue.launched = queue.launched.wrapping_sub(1);
        let (mut before, mut next) = (None, queue.first);
        while let Some(entry) = next {
            next = self.order.mark(entry).next;
            if entry == mark {
                *before.map_or(&mut queue.first, |before| &mut self.order.mark_mut(before).next) =
                    next;
                self.order.release(mark);
                continue;
            }
            if self.order.mark_stamp(entry).tick > tick {
                self.order.mark_mut(entry).number = self.order.mark(entry).number.wrapping_sub(1);
            }
            before = Some(entry);
        }
        queue.last = before;
    }

    pub(super) fn process_report(&mut self, check: &mut Check, timeout: Millis) -> Verdict {
        if let Some(timeout) = timeout {
            check.require(timeout == -1 || timeout > 0, Problem::ReportTimeout { timeout })?;
        }
        self.offer(check, Action::ProcessReport)?;
        check.require(self.may_serve(check.thread), Problem::ServesNothing {})?;
        check.proceed().map(|()| Effect::Serve.into())
    }

    pub(super) fn enter_callback(&mut self, check: &mut Check, handle: Handle) -> Verdict {
        self.count_reports(check.thread, -1);
        if let Some(effect) = self.offer(check, Action::EnterCallback(handle))? {
            return Ok(effect);
        }
        let thread = self.threads.entry(check.thread)?;
        let mut callback = RunningCallback { launched: None, context: None, blocks: None };
        if let Some(id) = self.callback_stream(handle, check.thread) {
            let Stream { context, callbacks: queue, .. } = &mut self.streams[id];
            callback.context = *context;
            let number = queue.entered;
            queue.entered = if number == queue.launched { number } else { number.wrapping_add(1) };
            if let Some(mark) = queue.first.filter(|&mark| self.order.mark(mark).number == number) {
                self.order.prove_before(mark, check.site, check.sink);
                callback.launched = Some(self.order.mark_site(mark));
                callback.blocks =
                    self.order.mark(mark).blocking.then(|| self.order.mark_stamp(mark));
                self.drop_callbacks(id, |_, first| first == mark);
            }
        }
        self.order.serve(check.thread);
        self.running_callbacks +=
            u32::from(self.threads[thread].callback.replace(callback).is_none());
        Ok(dispatch::Effect::None)
    }

    /// Only the check of the stream lock reads the count, and firmware does not link that.
    fn count_reports(&mut self, thread: u64, change: i32) {
        if cfg!(feature = "std")
            && let Some(thread) = self.threads.find(thread)
            && let Some(service) = &mut self.threads[thread].serves
        {
            service.unseen_reports = service.unseen_reports.saturating_add(change);
        }
    }

    /// NULL means a default stream with a callback to run, by preference the thread's own.
    fn callback_stream(&self, handle: Handle, thread: u64) -> Option<Id<Stream>> {
        match handle {
            Handle::Raw(raw) => self.streams.find(raw),
            Handle::Wild => None,
            Handle::Null => {
                let due = self.streams.slots().filter_map(|slot| self.streams.id_at(slot)).filter(
                    |&id| self.streams[id].is_default && self.streams[id].callbacks.first.is_some(),
                );
                due.max_by_key(|&id| matches!(self.streams[id].server, Server::Subscriber { thread: server, .. } if server == Some(thread)))
            }
        }
    }

    pub(super) fn exit_callback(&mut self, check: &mut Check) -> Verdict {
        self.offer(check, Action::ExitCallback)?;
        if let Some(thread) = self.threads.find(check.thread) {
            self.running_callbacks -= u32::from(self.threads[thread].callback.take().is_some());
            self.threads.forget_if_idle(thread, self.settings.policy);
        }
        Ok(dispatch::Effect::None)
    }

    pub(in crate::validator) fn settle_callback(
        &mut self,
        effect: Effect,
        origin: Origin,
        outcome: Outcome,
        _: &mut Sink,
    ) -> Option<u64> {
        let since = origin.site;
        match (effect, outcome.output().is_some()) {
            (Effect::Subscribe { stream, thread }, true) => {
                self.servers_unknown |= stream.is_none() || thread.is_none();
                self.end_service(stream?);
                let stream = self.streams.get_mut(stream?)?;
                stream.server = Server::Subscriber { thread, since };
                let thread = self.threads.find(thread?)?;
                let serves = &mut self.threads[thread].serves;
                self.serving_threads += u32::from(serves.is_none());
                let new = Service { device: stream.device, streams: 0, unseen_reports: 0, since };
                serves.get_or_insert(new).streams += 1;
            }
            (Effect::Unsubscribe(stream), true) => self.end_service(stream),
            (Effect::Launch { stream, mark, is_host_func }, accepted) => {
                if !accepted {
                    self.revoke_callback(stream, mark);
                }
                self.order.release(mark);
                let server = &mut self.streams.get_mut(stream)?.server;
                if accepted && is_host_func && matches!(server, Server::Nobody) {
                    *server = Server::Runtime { since };
                }
            }
            (Effect::Serve, true) => {
                self.order.serve(origin.thread);
                self.count_reports(origin.thread, 1);
            }
            (Effect::Subscribe { .. } | Effect::Unsubscribe(_) | Effect::Serve, false) => {}
        }
        None
    }
}
