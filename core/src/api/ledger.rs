//! Who owns what. Each object counts its handles and its children, and goes when both are gone, so
//! that releases happen in a legal order whatever the order of the drops.

use core::ptr::NonNull;

use super::faults::Taints;
use crate::api::prelude::*;
use crate::storage::{Backing, Link, Pool, Pooled};

pub(super) type Key = Link<Entry>;

/// An allocation's address.
#[derive(Clone, Copy)]
pub(super) struct Address(pub NonNull<u8>);

// SAFETY: it is a plain address; the validator and the borrow rules govern the memory behind it.
unsafe impl Send for Address {}
// SAFETY: as for `Send`.
unsafe impl Sync for Address {}

#[derive(Clone, Copy)]
pub(super) enum Object {
    /// Its creation has not succeeded, so there is nothing to release.
    Pending,
    Runtime,
    /// This and a context have the entry that all handles of their default stream share.
    Device(i32, Option<Key>),
    Context(RawContext, Option<Key>),
    Stream(RawStream),
    DefaultStream(RawStream),
    Event(RawEvent),
    /// With its tasks in the log.
    Graph(RawGraph, StepId),
    Memory(Address, Family),
    /// A pool, with its own handles and the last of its spare entries, which form a ring.
    Pool {
        handles: u32,
        last: Option<Key>,
    },
    /// With the function that unloads it, which takes the address of a `Caller`.
    Model(RawModel, unsafe fn(*const (), RawModel, Site) -> super::Result<()>),
    /// Media memory, a description, a channel or a communicator, with the function that releases it,
    /// as for a model.
    Custom(Address, unsafe fn(*const (), Address, Site) -> super::Result<()>),
}

pub(crate) struct Entry {
    pub(super) object: Object,
    /// Somebody else created it, and will destroy it.
    pub(super) is_borrowed: bool,
    /// Of work memory: a thread is in a call that runs a model in it.
    pub(super) is_busy: bool,
    /// Of a picture's memory: its description may differ from those of its pool.
    pub(super) is_reshaped: bool,
    /// The ancestor that keeps it once its last handle is gone.
    pub(super) pool: Option<Key>,
    /// Of memory: the places that come from failed tasks.
    pub(super) taints: Option<Link<Taint>>,
    /// There was no room to list one of those.
    pub(super) is_all_tainted: bool,
    /// The context to bind for its release.
    pub(super) context: Option<RawContext>,
    pub(super) created: Site,
    #[cfg(feature = "std")]
    pub(super) reporter: Option<std::sync::Arc<super::callbacks::Reporter>>,
    parent: Option<Key>,
    users: usize,
    next: Option<Key>,
}

impl Pooled for Entry {
    fn spare_link(&mut self) -> &mut Option<Key> {
        &mut self.next
    }
}

pub(super) struct Ledger<'s> {
    pub entries: Pool<'s, Entry>,
    pub taints: Taints<'s>,
    /// The entries with no user whose release has to wait.
    deferred: Option<Key>,
    /// Counts the events after which a deferred release may succeed.
    pub progress: usize,
    is_worth_retrying: bool,
    /// The handles that the program holds.
    pub handles: usize,
}

impl<'s> Ledger<'s> {
    pub fn new(entries: Backing<'s, Entry>, taints: Backing<'s, Taint>) -> Self {
        Self {
            entries: Pool::new(entries),
            taints: Taints::new(taints),
            deferred: None,
            progress: 0,
            is_worth_retrying: false,
            handles: 0,
        }
    }

    /// An entry with one handle.
    pub fn open(
        &mut self,
        parent: Option<Key>,
        context: Option<RawContext>,
        created: Site,
    ) -> Option<Key> {
        let key = self.entries.insert(Entry {
            object: Object::Pending,
            is_borrowed: false,
            is_busy: false,
            is_reshaped: false,
            pool: None,
            taints: None,
            is_all_tainted: false,
            context,
            created,
            #[cfg(feature = "std")]
            reporter: None,
            parent,
            users: 0,
            next: None,
        })?;
        parent.into_iter().for_each(|parent| self.entries[parent].users += 1);
        self.add_handle(key);
        Some(key)
    }

    /// Where a context keeps the entry of its default stream.
    pub fn default_stream_of(&mut self, context: Key) -> Option<&mut Option<Key>> {
        match &mut self.entries[context].object {
            Object::Device(_, stream) | Object::Context(_, stream) => Some(stream),
            _ => None,
        }
    }

    /// Another handle of the context's default stream, if the program still holds one.
    pub fn share_default_stream(&mut self, context: Key) -> Option<(Key, RawStream)> {
        let key = (*self.default_stream_of(context)?).filter(|&key| self.entries[key].users > 0)?;
        let Object::DefaultStream(raw) = self.entries[key].object else { return None };
        self.add_handle(key);
        Some((key, raw))
    }

    /// The device that an entry was made under.
    pub fn device_of(&self, mut key: Key) -> i32 {
        loop {
            match self.entries[key] {
                Entry { object: Object::Device(device, _), .. } => return device,
                Entry { parent: Some(parent), .. } => key = parent,
                Entry { parent: None, .. } => return 0,
            }
        }
    }

    /// A new handle of the entry's parent, or of the entry itself if it has none.
    pub fn share_parent(&mut self, key: Key) -> Key {
        let parent = self.entries[key].parent.unwrap_or(key);
        self.add_handle(parent);
        parent
    }

    pub fn is_sole_handle(&self, key: Key) -> bool {
        self.entries[key].users == 1
    }

    /// Gives an entry another parent. Its share in the former one becomes a handle, to be dropped.
    pub fn move_under(&mut self, key: Key, parent: Key) -> Option<Key> {
        self.entries[parent].users = self.entries[parent].users.saturating_add(1);
        self.entries[key].pool = None;
        let former = self.entries[key].parent.replace(parent)?;
        self.handles = self.handles.saturating_add(1);
        Some(former)
    }

    pub fn add_handle(&mut self, key: Key) {
        let users = &mut self.entries[key].users;
        // A count that saturates is never released, which leaks but is safe.
        (*users, self.handles) = (users.saturating_add(1), self.handles.saturating_add(1));
    }

    /// Returns the entry if it is now due for release.
    pub fn drop_handle(&mut self, key: Key) -> Option<Key> {
        self.handles -= 1;
        if self.handles == 0 {
            self.note_progress();
        }
        self.drop_user(key).filter(|&key| self.keep_spare(key).is_none())
    }

    /// Puts an entry that has no user at the end of its pool, if the program still holds that.
    fn keep_spare(&mut self, key: Key) -> Option<()> {
        let pool = self.entries[key].pool?;
        let Object::Pool { handles: 1.., last } = &mut self.entries[pool].object else {
            return None;
        };
        self.entries[key].next = match last.replace(key) {
            Some(before) => self.entries[before].next.replace(key),
            None => Some(key),
        };
        Some(())
    }

    /// A handle of the oldest spare entry of the pool that `fits` takes.
    pub fn take_spare(&mut self, pool: Key, mut fits: impl FnMut(&Entry) -> bool) -> Option<Key> {
        let Object::Pool { handles, last: Some(last) } = self.entries[pool].object else {
            return None;
        };
        let mut before = last;
        let key = loop {
            let key = self.entries[before].next?;
            if fits(&self.entries[key]) {
                break key;
            }
            before = Some(key).filter(|&key| key != last)?;
        };
        self.entries[before].next = self.entries[key].next;
        if key == last {
            self.entries[pool].object =
                Object::Pool { handles, last: Some(before).filter(|&it| it != key) };
        }
        self.add_handle(key);
        Some(key)
    }

    fn drop_user(&mut self, key: Key) -> Option<Key> {
        let users = &mut self.entries[key].users;
        *users -= usize::from(*users != usize::MAX);
        (*users == 0).then_some(key)
    }

    /// Forgets a released entry, and returns its parent if that is now due.
    pub fn close(&mut self, key: Key) -> Option<Key> {
        #[cfg(feature = "std")]
        drop(self.entries[key].reporter.take());
        let Entry { parent, object, .. } = self.entries[key];
        // A stream takes its tasks with it, and a graph, even one whose capture failed, its uses.
        if let Object::Stream(_) | Object::DefaultStream(_) | Object::Graph(..) | Object::Pending =
            object
        {
            self.note_progress();
        }
        self.entries.remove(key);
        if let Some(stream) = self.default_stream_of(parent?) {
            stream.take_if(|stream| *stream == key);
        }
        self.drop_user(parent?)
    }

    /// Returns whether any release is deferred.
    pub fn note_progress(&mut self) -> bool {
        self.progress = self.progress.wrapping_add(1);
        self.is_worth_retrying = self.deferred.is_some();
        self.is_worth_retrying
    }

    /// `progress` is the count from before the attempt, since another thread may have made some meanwhile.
    pub fn defer(&mut self, key: Key, progress: usize) {
        self.entries[key].next = self.deferred.replace(key);
        self.is_worth_retrying |= progress != self.progress;
    }

    /// Hands the whole list to the caller, who walks it with [`after`](Self::after), unless nothing has
    /// happened since it was last tried.
    pub fn take_deferred(&mut self) -> Option<Key> {
        core::mem::take(&mut self.is_worth_retrying).then(|| self.deferred.take())?
    }

    pub fn after(&self, key: Key) -> Option<Key> {
        self.entries[key].next
    }
}
