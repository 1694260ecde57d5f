//! Who owns what. Each object counts its handles and its children, and goes when both are gone, so
//! that releases happen in a legal order whatever the order of the drops.

use core::ptr::NonNull;

use aclguard_hal::{RawContext, RawEvent, RawStream};

use crate::Site;
use crate::storage::{Backing, Link, Pool, Pooled};
use crate::validator::call::Family;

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
    Device(i32),
    Context(RawContext),
    Stream(RawStream),
    DefaultStream(RawStream),
    Event(RawEvent),
    Memory(Address, Family),
}

pub(crate) struct Entry {
    pub(super) object: Object,
    /// Somebody else created it, and will destroy it.
    pub(super) is_borrowed: bool,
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
    /// The entries with no user whose release has to wait.
    deferred: Option<Key>,
    /// The handles that the program holds.
    pub handles: usize,
}

impl<'s> Ledger<'s> {
    pub fn new(entries: Backing<'s, Entry>) -> Self {
        Self { entries: Pool::new(entries), deferred: None, handles: 0 }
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

    pub fn add_handle(&mut self, key: Key) {
        let users = &mut self.entries[key].users;
        // A count that saturates is never released, which leaks but is safe.
        (*users, self.handles) = (users.saturating_add(1), self.handles.saturating_add(1));
    }

    /// Returns the entry if it is now due for release.
    pub fn drop_handle(&mut self, key: Key) -> Option<Key> {
        self.handles -= 1;
        self.drop_user(key)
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
        let parent = self.entries[key].parent;
        self.entries.remove(key);
        self.drop_user(parent?)
    }

    pub fn defer(&mut self, key: Key) {
        self.entries[key].next = self.deferred.replace(key);
    }

    /// Hands the whole list to the caller, who walks it with [`after`](Self::after).
    pub fn take_deferred(&mut self) -> Option<Key> {
        self.deferred.take()
    }

    pub fn after(&self, key: Key) -> Option<Key> {
        self.entries[key].next
    }
}
