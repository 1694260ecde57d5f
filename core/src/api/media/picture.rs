//! A picture in media memory.

use core::fmt;

use super::{Shape, allocate, figures};
use crate::api::ledger::Object;
use crate::api::prelude::*;
use crate::api::{Context, Operand, Slice, SliceMut};
use crate::validator::decode::Arg;

/// # Safety
///
/// `caller` must point to a `Caller` of `H`. Nothing may use the description again.
unsafe fn destroy<H: Hal>(caller: *const (), Address(raw): Address, site: Site) -> Result<()> {
    let (picture, handle) = (RawPicture(raw.addr()), handle_of(raw.addr()));
    let call = Call::Media(MediaCall::Destroy(MediaObject(ObjectKind::Picture, handle)));
    // SAFETY: the caller's promise.
    unsafe {
        (*caller.cast::<Caller<'_, '_, H>>())
            .call(&call, site, |hal| hal.media().destroy_picture(picture))
    }
}

/// Has the entry `owner` describe the memory at `data`, which must be an idle descendant of it.
pub(super) fn describe<H: Hal>(
    owner: &Owner<'_, H>,
    shape: &Shape,
    data: *mut u8,
    site: Site,
) -> Result<RawPicture> {
    let Shape {
        format, sides: [width, height], strides: [width_stride, height_stride], size, ..
    } = *shape;
    let (caller, desc) = (owner.caller(), shape.desc(data));
    let raw = if let Object::Custom(raw, _) = owner.object() {
        // SAFETY: the description is live. Every task on it also uses the memory, which is idle.
        let updated = unsafe { caller.hal.media().update_picture(RawPicture(raw.0.addr()), &desc) };
        updated.map(|()| raw).map_err(|cause| caller.failure(cause, site))?
    } else {
        let raw = caller.create_media(MediaCall::Create(ObjectKind::Picture), site, |media| {
            media.create_picture(&desc).map(|picture| picture.0)
        })?;
        owner.own(Object::Custom(raw, destroy::<H>), false);
        raw
    };
    let object = MediaObject(ObjectKind::Picture, handle_of(raw.0.addr()));
    let data = Arg::Address { base: data.addr() as u64, offset: Some(0) };
    caller.tell(MediaCall::Set(object, Field::Data, data), site)?;
    for (field, value) in [
        (Field::Size, size),
        (Field::Format, format.0 as u32),
        (Field::Width, width),
        (Field::Height, height),
        (Field::WidthStride, width_stride),
        (Field::HeightStride, height_stride),
    ] {
        caller.set(object, field, value, site)?;
    }
    Ok(RawPicture(raw.0.addr()))
}

/// Pixels in device memory, from [`Context::picture`] or a decoder.
///
/// Its rows are padded as its chip needs. Like a buffer, it may be dropped while queued work uses it.
pub struct Picture<'s, H: Hal> {
    pub(super) memory: DeviceBuffer<'s, u8, H>,
    pub(super) raw: RawPicture,
    pub(super) shape: Shape,
    /// The bytes of its allocation, of which `memory` has those of the shape.
    pub(super) room: u32,
}

impl<'s, H: Hal> Context<'s, H> {
    /// Allocates a picture whose bytes are 0. Whether the chip takes its format and its sides is
    /// judged by the task that uses it.
    #[track_caller]
    pub fn picture(&self, format: PixelFormat, width: u32, height: u32) -> Result<Picture<'s, H>> {
        let shape = Shape::new(figures(self.owner.caller()), format, [width, height])?;
        Picture::new(&self.owner, shape, Site::caller())
    }
}

impl<'s, H: Hal> Picture<'s, H> {
    pub(super) fn new(parent: &Owner<'s, H>, shape: Shape, site: Site) -> Result<Self> {
        let owner = parent.child(TableKind::Media, site)?;
        let (room, mut memory) = (shape.room(), allocate(&owner, shape.room(), site)?);
        // SAFETY: the room is no less than the size.
        unsafe { memory.set_len(shape.size as usize) };
        let raw = describe(&owner, &shape, memory.as_ptr(), site)?;
        Ok(Self { memory, raw, shape, room })
    }

    /// Gives it another shape, unless a task or a graph uses it.
    pub(super) fn reshape(&mut self, shape: Shape, site: Site) -> Result<()> {
        if shape == self.shape {
            return Ok(());
        } else if shape.size > self.room {
            return Err(Invalid::PictureRoom { sides: shape.sides }.into());
        }
        self.memory.span().require_idle(true, site)?;
        self.mark_reshaped();
        let description = self.memory.span().owner.parent();
        if let Err(error) = describe(&description, &shape, self.memory.as_ptr(), site) {
            // Tasks must not go by a size that differs from the memory's, so it takes the larger.
            self.shape.size = self.shape.size.max(shape.size);
            // SAFETY: the room holds both sizes, and was zeroed.
            unsafe { self.memory.set_len(self.shape.size as usize) };
            return Err(error);
        }
        self.shape = shape;
        // SAFETY: as above.
        unsafe { self.memory.set_len(shape.size as usize) };
        Ok(())
    }

    /// Has its pool, if it has one, put its description back before the next use.
    pub(super) fn mark_reshaped(&self) {
        let owner = self.memory.span().owner;
        owner.caller().shared.with(|state| state.ledger.entries[owner.key].is_reshaped = true);
    }

    /// How its pixels are stored.
    pub fn format(&self) -> PixelFormat {
        self.shape.format
    }

    /// In pixels.
    pub fn width(&self) -> u32 {
        self.shape.sides[0]
    }

    /// In rows.
    pub fn height(&self) -> u32 {
        self.shape.sides[1]
    }

    /// The bytes from one row to the next, and the rows from the first plane to the second.
    pub fn strides(&self) -> [u32; 2] {
        self.shape.strides
    }

    /// Its memory, with the padding.
    pub fn bytes(&self) -> Slice<'_, 's, u8, H, OnDevice> {
        self.memory.whole()
    }

    /// As [`bytes`](Self::bytes), to write.
    pub fn bytes_mut(&mut self) -> SliceMut<'_, 's, u8, H, OnDevice> {
        self.memory.whole_mut()
    }

    /// Its memory, with the padding, as the input of a model or a kernel. A run refuses it unless the
    /// model's input has just its [`strides`](Self::strides).
    pub fn reads(&self) -> Operand<'_> {
        Operand { picture: Some(&self.shape), ..self.memory.reads() }
    }

    /// Sets its pixels from rows with no padding, plane after plane. It blocks for the copy, and
    /// waits for no stream.
    #[track_caller]
    pub fn copy_from_slice(&mut self, mut pixels: &[u8]) -> Result<()> {
        let rows = self.shape.rows();
        let (source, target) = (pixels.len(), rows.clone().map(|row| row.len()).sum());
        if source != target {
            return Err(Invalid::LengthMismatch { source, target }.into());
        }
        self.memory.overwrite_with(|bytes| {
            for row in rows {
                let given;
                (given, pixels) = pixels.split_at(row.len());
                bytes[row].copy_from_slice(given);
            }
        })
    }

    /// Its pixels in the form that [`copy_from_slice`](Self::copy_from_slice) takes.
    #[cfg(feature = "alloc")]
    #[track_caller]
    pub fn to_vec(&self) -> Result<alloc::vec::Vec<u8>> {
        self.memory
            .read_with(|bytes| self.shape.rows().flat_map(|row| &bytes[row]).copied().collect())
    }
}

impl<H: Hal> fmt::Debug for Picture<'_, H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Shape { format, sides, strides, .. } = self.shape;
        let mut fields = f.debug_struct("Picture");
        fields.field("format", &format).field("sides", &sides).field("strides", &strides).finish()
    }
}
