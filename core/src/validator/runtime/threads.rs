//! What is remembered of each thread, and for how long.

use super::records::Thread;
use crate::validator::prelude::*;

impl Table<'_, Thread> {
    #[inline]
    pub fn of(&self, thread: u64) -> Option<&Thread> {
        self.get(self.find(thread)?)
    }

    pub(in crate::validator) fn entry(&mut self, thread: u64) -> Step<Id<Thread>> {
        if let Some(entry) = self.find(thread) {
            return Ok(entry);
        }
        let entry = Thread {
            binding: Binding::None { lost: None },
            serves: None,
            callback: None,
            modes: ThreadModes::INITIAL,
        };
        let entry = self.insert(entry).ok_or(TableKind::Threads)?;
        self.set_key(entry, thread);
        Ok(entry)
    }

    pub fn bind(&mut self, thread: u64, binding: Binding) {
        if let Some(entry) = self.find(thread) {
            self[entry].binding = binding;
        }
    }

    /// For the safe API, frees the entry of a thread that has nothing left to remember. With other
    /// callers the thread may be within a call that is about to bind it.
    pub fn forget_if_idle(&mut self, thread: Id<Thread>, policy: Policy) {
        if policy == Policy::Refuse
            && let Thread {
                binding: Binding::None { lost: None },
                serves: None,
                callback: None,
                modes: ThreadModes::INITIAL,
            } = self[thread]
        {
            self.remove(thread);
        }
    }

    /// Forgets a thread that has ended. The runtime never lets go of such a thread's context, so an
    /// entry with no key stays for each context that is held in this way, and one for a destroyed context.
    pub fn end(&mut self, thread: u64, contexts: &Table<Context>) {
        let is_free = |it: &Thread| it.serves.is_none() && it.callback.is_none();
        let Some(ended) = self.find(thread).filter(|&id| is_free(&self[id])) else {
            return;
        };
        self.clear_key(ended);
        let held = match self[ended].binding {
            Binding::Explicit { context, .. } => Some(context),
            _ => None,
        };
        let mut has_dangling = false;
        for slot in self.slots() {
            let Some(id) = self.id_at(slot).filter(|&id| self.key(id).is_none()) else {
                continue;
            };
            let stays = match self[id].binding {
                Binding::Explicit { context, .. } => {
                    contexts.get(context).is_some() && (id == ended || held != Some(context))
                }
                Binding::Dangling { .. } => !core::mem::replace(&mut has_dangling, true),
                Binding::None { .. } | Binding::ByDevice { .. } | Binding::Unknown => false,
            };
            if !stays {
                self.remove(id);
            }
        }
    }
}
