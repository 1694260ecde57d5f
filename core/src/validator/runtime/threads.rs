//! What is remembered of each thread, and for how long.

use super::records::{Binding, Thread, ThreadModes};
use crate::TableKind;
use crate::storage::Id;
use crate::validator::{Policy, Step, Validator};

impl Validator<'_> {
    #[inline]
    pub(in crate::validator) fn thread(&self, thread: u64) -> Option<&Thread> {
        self.threads.get(self.threads.find(thread)?)
    }

    pub(in crate::validator) fn thread_entry(&mut self, thread: u64) -> Step<Id<Thread>> {
        if let Some(entry) = self.threads.find(thread) {
            return Ok(entry);
        }
        let entry = Thread {
            binding: Binding::None { lost: None },
            serves: None,
            callback: None,
            modes: ThreadModes::INITIAL,
        };
        let entry = self.threads.insert(entry).ok_or(TableKind::Threads)?;
        self.threads.set_key(entry, thread);
        Ok(entry)
    }

    /// For the safe API, frees the entry of a thread that has nothing left to remember. With other
    /// callers the thread may be within a call that is about to bind it.
    pub(in crate::validator) fn forget_idle_thread(&mut self, thread: Id<Thread>) {
        if self.settings.policy == Policy::Refuse
            && let Thread {
                binding: Binding::None { lost: None },
                serves: None,
                callback: None,
                modes: ThreadModes::INITIAL,
            } = self.threads[thread]
        {
            self.threads.remove(thread);
        }
    }

    /// Forgets a thread that has ended. The runtime never lets go of such a thread's context, so an
    /// entry with no key stays for each context that is held in this way, and one for a destroyed context.
    pub fn end_thread(&mut self, thread: u64) {
        let is_free = |it: &Thread| it.serves.is_none() && it.callback.is_none();
        let Some(ended) = self.threads.find(thread).filter(|&id| is_free(&self.threads[id])) else {
            return;
        };
        self.threads.clear_key(ended);
        let held = match self.threads[ended].binding {
            Binding::Explicit { context, .. } => Some(context),
            _ => None,
        };
        let mut has_dangling = false;
        for slot in self.threads.slots() {
            let Some(id) = self.threads.id_at(slot).filter(|&id| self.threads.key(id).is_none())
            else {
                continue;
            };
            let stays = match self.threads[id].binding {
                Binding::Explicit { context, .. } => {
                    self.contexts.get(context).is_some() && (id == ended || held != Some(context))
                }
                Binding::Dangling { .. } => !core::mem::replace(&mut has_dangling, true),
                Binding::None { .. } | Binding::ByDevice { .. } | Binding::Unknown => false,
            };
            if !stays {
                self.threads.remove(id);
            }
        }
    }
}
