//! What the watcher of a running process asks, beyond the verdicts on its calls.

use super::area::Ended;
use super::call::{Family, Pointer};
use super::runtime::{Place, sites, tasks};
use super::{Outcome, Ticket, Validator, dispatch};
use crate::finding::{Object, Sink, Site};
#[cfg(feature = "_timeline")]
use crate::order::PendingUse;
use crate::order::{Extent, QueuedTask, Task, View};

impl Validator<'_> {
    /// Where the live buffer that holds `address` starts.
    #[inline]
    pub fn buffer_start(&mut self, address: u64) -> Option<u64> {
        let Place::Live { buffer, .. } = self.place(Pointer::at(address)) else { return None };
        Some(self.buffers[buffer].base)
    }

    /// Whether the value was the handle or address of something that is now destroyed.
    pub fn is_destroyed(&self, raw: u64) -> bool {
        self.destroyed.find(raw).is_some()
    }

    pub fn is_stream(&self, raw: u64) -> bool {
        self.streams.find(raw).is_some()
    }

    /// Whether the value names a live object, or one that is remembered as destroyed.
    pub fn knows(&self, raw: u64) -> bool {
        // Most new values are tensors, which an area holds.
        self.areas().any(|area| area.live_object(raw).is_some() || area.remembers(raw))
            || self.runtime_object(raw).is_some()
            || self.is_destroyed(raw)
    }

    pub fn is_live(&self, raw: u64) -> bool {
        self.live_object(raw).is_some()
    }

    /// A call that is not modelled gave out this value, so it no longer names anything destroyed.
    pub fn forget_destroyed(&mut self, raw: u64) {
        self.destroyed.forget(raw);
    }

    /// Takes the size of workspace that the vendor's first phase asked for with this executor.
    #[cfg(feature = "alloc")]
    pub fn note_workspace(&mut self, executor: u64, size: u64) {
        self.operators.note_workspace(executor, size);
    }

    /// Reports the leaks of host objects, unless the program ended without `aclFinalize`.
    pub fn end_program(&mut self, sink: &mut Sink) {
        if let Some(finalized) = self.lifecycle.finalized() {
            self.announce_end(Ended::Program, finalized, sink);
        }
    }

    /// Forgets a thread that has ended.
    pub fn end_thread(&mut self, thread: u64) {
        self.threads.end(thread, &self.contexts);
    }

    /// Whether the thread is subscribed to a stream, or may be.
    pub fn may_serve(&self, thread: u64) -> bool {
        self.servers_unknown
            || self.threads.of(thread).is_some_and(|thread| thread.serves.is_some())
    }

    /// Whether these bytes are pinned memory that no pending task writes, and no running callback may.
    pub fn is_settled_pinned(&mut self, pointer: Pointer, size: u64) -> bool {
        self.running_callbacks == 0
            && self.place(pointer).family() == Some(Family::Pinned)
            && self.is_settled(pointer, size)
    }

    /// Whether these bytes lie in a live buffer, and no pending task writes them.
    pub fn is_settled(&mut self, pointer: Pointer, size: u64) -> bool {
        let place = self.place(pointer);
        self.use_of(place, Extent::bytes(0, size), false).is_some_and(|read| {
            read.extent.end - read.extent.start == size
                && self.host_race(View::Host, read).is_none()
        })
    }

    /// As [`finish`](Self::finish). Returns the task that the call queued, unless its stream may be
    /// waiting for something that the host has yet to do.
    pub fn finish_task(
        &mut self,
        ticket: Ticket,
        outcome: Outcome,
        sink: &mut Sink,
    ) -> Option<QueuedTask> {
        let lane = match ticket.effect {
            dispatch::Effect::Task(tasks::Effect { task: Task::Open(ref task), .. }) => {
                Some(task.lane)
            }
            _ => None,
        };
        self.finish(ticket, outcome, sink)?;
        self.order.last_task(lane?).map(QueuedTask)
    }

    pub fn has_seen_complete(&self, QueuedTask(task): QueuedTask) -> bool {
        self.order.has_seen_complete(task)
    }

    /// From now on the tasks that use the buffer at `address` show in [`new_uses`](Self::new_uses).
    #[cfg(feature = "_timeline")]
    pub fn follow_buffer(&mut self, address: u64) {
        if let Place::Live { buffer, .. } = self.place(Pointer::at(address)) {
            self.order.follow(self.buffers[buffer].region, self.buffers[buffer].base);
        }
    }

    /// Takes the uses of followed buffers that were queued since the last time.
    #[cfg(feature = "_timeline")]
    pub fn new_uses(&mut self) -> alloc::vec::Vec<PendingUse> {
        self.order.take_new_uses()
    }

    /// Whether a pending task conflicts with this use of the byte at `address` by the host.
    pub fn is_contested(&mut self, address: u64, write: bool) -> bool {
        let place = self.place(Pointer::at(address));
        (self.use_of(place, Extent::bytes(0, 1), write))
            .is_some_and(|access| self.host_race(View::Host, access).is_some())
    }

    /// Whether `aclFinalize` has ended the program's use of the runtime.
    pub fn is_finalized(&self) -> bool {
        self.lifecycle.finalized().is_some()
    }

    /// Shows `visit` all that the program has yet to release. After `aclFinalize` that is nothing,
    /// since its leaks were findings.
    pub fn visit_unreleased(&self, visit: &mut dyn FnMut(Object)) {
        if self.is_finalized() {
            return;
        }
        let streams = self.streams.slots().filter_map(|slot| self.streams.id_at(slot));
        let buffers = self.buffers.values().filter(|buffer| !buffer.ownership.leak_reported);
        let objects = (self.contexts.values().map(|context| context.object))
            .chain(streams.map(|stream| self.stream_object(stream)))
            .chain(self.events.values().map(|event| event.object))
            .chain(self.notifies.values().map(|notify| notify.object))
            .chain(buffers.map(|buffer| self.order.region_object(buffer.region)));
        objects.filter(|object| !object.kind.is_implicit()).for_each(&mut *visit);
        self.areas().for_each(|area| area.visit_unreleased(visit));
    }

    /// Shows `visit` every site that a later finding could name, so that a reader can forget all others.
    pub fn visit_sites(&self, visit: &mut dyn FnMut(Site)) {
        sites::visit(self, visit);
        self.properties.visit_sites(visit);
        self.areas().for_each(|area| area.visit_sites(visit));
    }
}
