//! Pools of pictures, and of the memory that files and packets are uploaded to.

use super::picture::describe;
use super::{Picture, Shape, allocate_uninitialized, figures};
use crate::api::ledger::Object;
use crate::api::pool::Pool;
use crate::api::prelude::*;
use crate::api::{Buffer, Context, Stream};

/// Pictures of one format and size, from [`Context::picture_pool`]. It works as a
/// [`BufferPool`](crate::BufferPool) does.
pub struct PicturePool<'s, H: Hal> {
    pool: Pool<'s, H>,
    shape: Shape,
}

impl<'s, H: Hal> Context<'s, H> {
    /// An empty pool of what [`picture`](Self::picture) makes.
    #[track_caller]
    pub fn picture_pool(
        &self,
        format: PixelFormat,
        width: u32,
        height: u32,
    ) -> Result<PicturePool<'s, H>> {
        let shape = Shape::new(figures(self.owner.caller()), format, [width, height])?;
        PicturePool::open(&self.owner, shape, Site::caller())
    }
}

impl<'s, H: Hal> PicturePool<'s, H> {
    pub(super) fn open(context: &Owner<'s, H>, shape: Shape, site: Site) -> Result<Self> {
        Ok(Self { pool: Pool::open(context, TableKind::Media, site)?, shape })
    }

    /// A picture whose tasks the host has seen complete. It has the pool's size, whatever was decoded into it.
    #[track_caller]
    pub fn take(&self) -> Result<Picture<'s, H>> {
        self.take_at(None, Site::caller())
    }

    /// A picture for the next tasks of `stream`, as [`BufferPool::take_for`](crate::BufferPool::take_for) gives a buffer.
    #[track_caller]
    pub fn take_for(&self, stream: &Stream<'_, H>) -> Result<Picture<'s, H>> {
        self.take_at(Some(stream), Site::caller())
    }

    pub(super) fn take_at(
        &self,
        stream: Option<&Stream<'_, H>>,
        site: Site,
    ) -> Result<Picture<'s, H>> {
        let shape = self.shape;
        if let Some((owner, address)) = self.pool.take_memory(stream)?
            && let description = owner.parent()
            && let Object::Custom(raw, _) = description.object()
        {
            let shared = description.caller().shared;
            if shared.with(|state| state.ledger.entries[owner.key].is_reshaped) {
                describe(&description, &shape, address.0.as_ptr(), site)?;
                shared.with(|state| state.ledger.entries[owner.key].is_reshaped = false);
            }
            let memory = Buffer::from_parts(owner, address, shape.size as usize);
            return Ok(Picture {
                memory,
                raw: RawPicture(raw.0.addr()),
                shape,
                room: shape.room(),
            });
        }
        Picture::new(self.pool.owner(), shape, site)
            .inspect(|it| self.pool.adopt(it.memory.span().owner))
    }
}

impl<H: Hal> Clone for PicturePool<'_, H> {
    fn clone(&self) -> Self {
        Self { pool: self.pool.clone(), shape: self.shape }
    }
}

debug_as_handle!(PicturePool<'_, H>, |it| (it.shape.format, it.shape.sides));

/// A file or a packet in media memory. The memory's parent is an entry for its description.
pub(super) struct Upload<'s, H: Hal> {
    pub memory: DeviceBuffer<'s, u8, H>,
    pub size: u32,
}

fn size_of_upload(bytes: &[u8]) -> Result<u32> {
    match u32::try_from(bytes.len()) {
        Ok(0) => Err(Invalid::NoBytes.into()),
        size => Ok(size.map_err(|_| Invalid::TooLarge)?),
    }
}

impl<'s, H: Hal> Upload<'s, H> {
    /// In memory of its own.
    pub fn once(context: &Owner<'s, H>, bytes: &[u8], site: Site) -> Result<Self> {
        let size = size_of_upload(bytes)?;
        Self::write(
            allocate_uninitialized(&context.child(TableKind::Media, site)?, size, site)?,
            bytes,
            site,
        )
    }

    /// `memory` has the length of `bytes`.
    fn write(memory: DeviceBuffer<'s, u8, H>, bytes: &[u8], site: Site) -> Result<Self> {
        let span = memory.span();
        // SAFETY: this is the only handle of the buffer.
        let copy = || unsafe { span.copy_from_slice(bytes, site) };
        span.owner.caller().despite_capture(site, copy)?;
        Ok(Self { size: bytes.len() as u32, memory })
    }

    pub fn description(&self) -> Owner<'s, H> {
        self.memory.span().owner.parent()
    }
}

/// Keeps the memory of uploads, and their descriptions, for the next ones.
pub(super) struct Uploads<'s, H: Hal>(Option<(Pool<'s, H>, u32)>);

impl<'s, H: Hal> Uploads<'s, H> {
    pub const NONE: Self = Self(None);

    /// A longer upload than the memory holds replaces all of it by larger pieces.
    pub fn upload(
        &mut self,
        context: &Owner<'s, H>,
        bytes: &[u8],
        site: Site,
    ) -> Result<Upload<'s, H>> {
        /// Most frames of a video fit, so that the first ones do not each replace the memory.
        const LEAST_ROOM: u32 = 1 << 16;

        let size = size_of_upload(bytes)?;
        let (pool, room) = match self.0.take().filter(|(_, room)| size <= *room) {
            Some(kept) => self.0.insert(kept),
            None => {
                let room = size.saturating_add(size / 2).max(LEAST_ROOM);
                self.0.insert((Pool::open(context, TableKind::Media, site)?, room))
            }
        };
        if let Some((owner, address)) = pool.take_memory(None)? {
            return Upload::write(Buffer::from_parts(owner, address, bytes.len()), bytes, site);
        }
        let mut memory =
            allocate_uninitialized(&pool.owner().child(TableKind::Media, site)?, *room, site)?;
        pool.adopt(memory.span().owner);
        // SAFETY: the room holds them, and they are written before anything reads them.
        unsafe { memory.set_len(bytes.len()) };
        Upload::write(memory, bytes, site)
    }
}
