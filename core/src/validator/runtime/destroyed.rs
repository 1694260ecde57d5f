//! The last destroyed handles, so that a stale one is told from an unknown one.

use super::problems::lifecycle::Problem;
use crate::storage::Slot;
use crate::validator::prelude::*;

/// How many are remembered when the tables grow.
const MOST_REMEMBERED: usize = 16_384;

#[derive(Default)]
pub(in crate::validator) struct DestroyedHandles<'s> {
    pub table: Table<'s, DestroyedHandle>,
    /// The slot of the oldest entry, once the table is full.
    oldest: u32,
}

impl<'s> DestroyedHandles<'s> {
    pub fn new(slots: Backing<'s, Slot<DestroyedHandle>>) -> Self {
        Self { table: Table::new(slots), oldest: 0 }
    }

    pub fn remember(&mut self, raw: Option<u64>, object: Object, destroyed: Site) {
        let Some(raw) = raw else { return };
        if (!self.table.has_room() || self.table.len() >= MOST_REMEMBERED)
            && let Some(oldest) = self.table.id_at(self.oldest)
        {
            self.oldest = (self.oldest + 1) % self.table.slots().end;
            self.table.remove(oldest);
        }
        if let Some(entry) = self.table.insert(DestroyedHandle { object, destroyed }) {
            self.table.set_key(entry, raw);
        }
    }

    /// Starts an object's release: from now on its handle is stale, and free to be given out again.
    pub fn retire<T>(
        &mut self,
        table: &mut Table<'_, T>,
        id: Id<T>,
        object: Object,
        site: Site,
    ) -> Option<u64> {
        let raw = table.clear_key(id);
        self.remember(raw, object, site);
        raw
    }

    /// Makes `raw` name a live object: a new one, or one whose release failed.
    pub fn revive<T>(&mut self, table: &mut Table<'_, T>, id: Id<T>, raw: Option<u64>) {
        let Some(raw) = raw else { return };
        self.forget(raw);
        table.set_key(id, raw);
    }

    /// This frees its slot, so a loop that is given one handle again and again takes no more memory.
    pub fn forget(&mut self, raw: u64) {
        if let Some(entry) = self.table.find(raw) {
            self.table.remove(entry);
        }
    }

    pub fn find(&self, raw: u64) -> Option<DestroyedHandle> {
        self.table.find(raw).map(|entry| self.table[entry])
    }
}

impl Validator<'_> {
    /// The live object that `raw` names, of whatever type.
    pub(in crate::validator) fn live_object(&self, raw: u64) -> Option<Object> {
        self.runtime_object(raw).or_else(|| self.areas().find_map(|area| area.live_object(raw)))
    }

    /// The same, among the objects that no area holds.
    pub(in crate::validator) fn runtime_object(&self, raw: u64) -> Option<Object> {
        let stream = || self.streams.find(raw).map(|stream| self.stream_object(stream));
        let event = || self.events.find(raw).map(|event| self.events[event].object);
        let notify = || self.notifies.find(raw).map(|notify| self.notifies[notify].object);
        let context = || self.contexts.find(raw).map(|context| self.contexts[context].object);
        let buffer = || self.buffers.find(raw).map(|buffer| self.buffer_object(buffer));
        stream().or_else(event).or_else(notify).or_else(context).or_else(buffer)
    }

    /// Judges a handle that is not in the table of its type. It passes if it is unknown.
    #[cold]
    pub(in crate::validator) fn check_stray_handle(
        &self,
        check: &mut Check,
        handle: Handle,
        expected: ObjectKind,
    ) -> Step {
        let Handle::Raw(raw) = handle else { return Err(check.reject(Problem::Wild { expected })) };
        if let Some(object) = self.live_object(raw) {
            return Err(check.reject(Problem::WrongType { object, expected }));
        }
        self.destroyed.find(raw).map_or(Ok(()), |DestroyedHandle { object, destroyed }| {
            Err(check.reject(Problem::Stale { object, destroyed }))
        })
    }
}
