//! Pictures, the tasks on them, and video.
//!
//! A description's entry in the ledger is the parent of its memory's, and a channel's that of its
//! stream's. Every task is checked against all of each picture's memory, so neither goes while a task
//! needs it.

#[cfg(feature = "alloc")]
mod batch;
mod canvas;
mod decoding;
mod letterbox;
mod picture;
mod pools;
mod shape;
mod stream;
#[cfg(feature = "std")]
mod video;
#[cfg(feature = "std")]
mod video_channel;

use core::num::NonZeroUsize;
use core::ptr::NonNull;

#[cfg(feature = "alloc")]
pub use self::batch::{PictureBatch, Slot};
pub use self::canvas::Canvas;
pub use self::letterbox::Letterbox;
pub use self::picture::Picture;
pub use self::pools::PicturePool;
pub(super) use self::shape::Shape;
pub use self::stream::MediaStream;
#[cfg(feature = "std")]
pub use self::video::{VideoDecoder, VideoEncoder};
use super::ledger::Object;
use super::{Buffer, report, transfer};
use crate::api::prelude::*;
use crate::validator::decode::Arg;
use crate::validator::media::figures::Figures;

fn figures(caller: Caller<'_, '_, impl Hal>) -> &'static Figures {
    caller.shared.with(|state| state.validator.media_figures())
}

impl<H: Hal> Caller<'_, '_, H> {
    /// Tells the validator of what a method of the backend does along with its main call.
    fn tell(&self, call: MediaCall<'_>, site: Site) -> Result<()> {
        self.call_unbound(&Call::Media(call), site, |_| Ok(()))
    }

    fn set(&self, object: MediaObject, field: Field, value: u32, site: Site) -> Result<()> {
        self.tell(MediaCall::Set(object, field, Arg::Int(value.into())), site)
    }

    /// Creates a description or a config for the validator, and gives it the handle that `create` returns.
    fn create_media(
        &self,
        call: MediaCall<'_>,
        site: Site,
        create: impl FnOnce(&dyn Media) -> HalResult<NonZeroUsize>,
    ) -> Result<Address> {
        let create = |hal: &H| create(hal.media()).map(NonNull::<u8>::without_provenance);
        self.call(&Call::Media(call), site, create).map(Address)
    }
}

/// A config or a channel's description that never leaves the backend, as the validator knows it. Its
/// handle is an address of ours, which no object of the backend's can have.
struct StandIn<'a, 's, H: Hal> {
    caller: Caller<'a, 's, H>,
    object: MediaObject,
    site: Site,
}

impl<'a, 's, H: Hal> StandIn<'a, 's, H> {
    fn new(
        caller: Caller<'a, 's, H>,
        (kind, call): (ObjectKind, MediaCall<'_>),
        place: &'a mut u8,
        site: Site,
    ) -> Result<Self> {
        let raw = NonNull::from(place).addr();
        caller.create_media(call, site, |_| Ok(raw))?;
        Ok(Self { caller, object: MediaObject(kind, handle_of(raw)), site })
    }
}

impl<H: Hal> Drop for StandIn<'_, '_, H> {
    fn drop(&mut self) {
        let destroyed = self.caller.tell(MediaCall::Destroy(self.object), self.site);
        _ = destroyed.inspect_err(report::release_failed);
    }
}

/// # Safety
///
/// `caller` must point to a `Caller` of `H`. Nothing may use the memory again, once the validator agrees.
unsafe fn free<H: Hal>(caller: *const (), Address(memory): Address, site: Site) -> Result<()> {
    let pointer = Pointer::at(memory.addr().get() as u64);
    let call = Call::Free { family: Family::Media, pointer, synchronize: false };
    // SAFETY: the caller's promise.
    unsafe {
        (*caller.cast::<Caller<'_, '_, H>>())
            .call_unbound(&call, site, |hal| hal.media().free_media(memory))
    }
}

/// Media memory that holds zeros.
fn allocate<'s, H: Hal>(
    parent: &Owner<'s, H>,
    size: u32,
    site: Site,
) -> Result<DeviceBuffer<'s, u8, H>> {
    let (buffer, caller) = (allocate_uninitialized(parent, size, site)?, parent.caller());
    // SAFETY: nobody else has the buffer yet.
    caller.despite_capture(site, || unsafe {
        transfer::fill(caller, buffer.span().end(), 0, None, site)
    })?;
    Ok(buffer)
}

/// The host must not read it before it is written.
fn allocate_uninitialized<'s, H: Hal>(
    parent: &Owner<'s, H>,
    size: u32,
    site: Site,
) -> Result<DeviceBuffer<'s, u8, H>> {
    let len = isize::try_from(size).map_err(|_| Invalid::TooLarge)? as usize;
    let owner = parent.child(TableKind::Buffers, site)?;
    let call = Call::Allocate { family: Family::Media, size: Some(size.into()), padded: true };
    let start = Address(owner.caller().call(&call, site, |hal| hal.media().malloc_media(len))?);
    owner.own(Object::Custom(start, free::<H>), false);
    Ok(Buffer::from_parts(owner, start, len))
}
