//! Pools, which hand out again what was dropped as soon as the order of the streams allows it.

use core::marker::PhantomData;

use bytemuck::Pod;

use super::ledger::{Entry, Object};
use super::{Buffer, Context, Memory, Pinned, Stream};
use crate::api::prelude::*;
use crate::validator::Validator;

/// A handle of a pool's entry in the ledger. The spare entries go with the last one.
pub(super) struct Pool<'s, H: Hal>(Owner<'s, H>);

impl<'s, H: Hal> Pool<'s, H> {
    pub fn open(parent: &Owner<'s, H>, table: TableKind, site: Site) -> Result<Self> {
        let owner = parent.child(table, site)?;
        owner.own(Object::Pool { handles: 1, last: None }, false);
        Ok(Self(owner))
    }

    /// What its entries are to be made under.
    pub fn owner(&self) -> &Owner<'s, H> {
        &self.0
    }

    /// Has an entry that was made under it come back when it is dropped.
    pub fn adopt(&self, member: &Owner<'s, H>) {
        self.0
            .caller()
            .shared
            .with(|state| state.ledger.entries[member.key].pool = Some(self.0.key));
    }

    pub fn take(&self, fits: impl Fn(&mut Validator<'_>, &Entry) -> bool) -> Option<Owner<'s, H>> {
        let key = self.0.caller().shared.with(|state| {
            state.ledger.take_spare(self.0.key, |entry| fits(&mut state.validator, entry))
        });
        Some(Owner { key: key?, link: self.0.link.clone(), context: self.0.context })
    }

    /// Spare memory that the host, or else the next task of `stream`, may write.
    pub fn take_memory(
        &self,
        stream: Option<&Stream<'_, H>>,
    ) -> Result<Option<(Owner<'s, H>, Address)>> {
        let address = |object| match object {
            Object::Memory(address, _) | Object::Custom(address, _) => Some(address),
            _ => None,
        };
        if let Some(stream) = stream {
            self.0.caller().require_same_runtime(stream.owner.caller().runtime())?;
        }
        let owner = self.take(|validator, entry| {
            // Only the host can put a description back as it was.
            let stream = stream.filter(|_| !entry.is_reshaped).map(|it| it.raw.0.get() as u64);
            address(entry.object).is_some_and(|it| {
                validator.may_overwrite(it.0.addr().get() as u64, u64::MAX, stream)
            })
        });
        Ok(owner.and_then(|owner| address(owner.object()).map(|address| (owner, address))))
    }

    /// Returns the new count.
    fn count_handles(&self, change: i32) -> u32 {
        self.0.caller().shared.with(|state| match &mut state.ledger.entries[self.0.key].object {
            // A count that saturates stays, which leaks but is safe.
            Object::Pool { handles, .. } if *handles < u32::MAX => {
                *handles = handles.saturating_add_signed(change);
                *handles
            }
            _ => u32::MAX,
        })
    }
}

impl<H: Hal> Clone for Pool<'_, H> {
    fn clone(&self) -> Self {
        self.count_handles(1);
        Self(self.0.clone())
    }
}

impl<H: Hal> Drop for Pool<'_, H> {
    fn drop(&mut self) {
        if self.count_handles(-1) == 0 {
            while self.take(|_, _| true).is_some() {}
        }
    }
}

/// Buffers of one length, from [`Context::buffer_pool`] or [`Context::pinned_pool`].
///
/// A buffer goes back to its pool when it is dropped, even while tasks use it. The pool allocates only
/// if none of those is free yet, and frees them when its last clone is dropped.
pub struct BufferPool<'s, T, H: Hal, M = OnDevice> {
    pool: Pool<'s, H>,
    len: usize,
    kind: PhantomData<(T, M)>,
}

impl<'s, H: Hal> Context<'s, H> {
    /// An empty pool of device buffers with `len` elements each.
    #[track_caller]
    pub fn buffer_pool<T: Pod>(&self, len: usize) -> Result<BufferPool<'s, T, H>> {
        BufferPool::open(&self.owner, len, Site::caller())
    }

    /// An empty pool of pinned buffers with `len` elements each.
    #[track_caller]
    pub fn pinned_pool<T: Pod>(&self, len: usize) -> Result<BufferPool<'s, T, H, Pinned>> {
        BufferPool::open(&self.owner, len, Site::caller())
    }
}

impl<'s, T: Pod, H: Hal, M: Memory> BufferPool<'s, T, H, M> {
    fn open(context: &Owner<'s, H>, len: usize, site: Site) -> Result<Self> {
        Ok(Self { pool: Pool::open(context, TableKind::Buffers, site)?, len, kind: PhantomData })
    }

    /// A buffer whose tasks the host has seen complete, so that anything may use it. It holds what it
    /// last held, or zeros if it is new.
    #[track_caller]
    pub fn take(&self) -> Result<Buffer<'s, T, H, M>> {
        self.take_at(None, Site::caller())
    }

    /// A buffer for the next tasks of `stream`. Tasks that those come after may still be using it, so
    /// a loop on one stream reuses its buffers with no wait.
    #[track_caller]
    pub fn take_for(&self, stream: &Stream<'_, H>) -> Result<Buffer<'s, T, H, M>> {
        self.take_at(Some(stream), Site::caller())
    }

    fn take_at(&self, stream: Option<&Stream<'_, H>>, site: Site) -> Result<Buffer<'s, T, H, M>> {
        if let Some((owner, address)) = self.pool.take_memory(stream)? {
            return Ok(Buffer::from_parts(owner, address.aligned(), self.len));
        }
        let buffer = Buffer::allocate(self.pool.owner(), self.len, site)?;
        if self.len > 0 {
            self.pool.adopt(buffer.span().owner);
        }
        Ok(buffer)
    }
}

impl<T, H: Hal, M> Clone for BufferPool<'_, T, H, M> {
    fn clone(&self) -> Self {
        Self { pool: self.pool.clone(), len: self.len, kind: PhantomData }
    }
}

impl<T, H: Hal, M> core::fmt::Debug for BufferPool<'_, T, H, M> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("BufferPool").field("len", &self.len).finish_non_exhaustive()
    }
}
