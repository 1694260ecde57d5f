//! The allocators that a program registers for its streams. The simulated NPU never calls one.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use crate::c_interface::Handle;
use crate::prelude::*;

/// The addresses of an allocator and of its functions.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs, reason = "the names are the vendor's")]
pub struct AllocatorDesc {
    pub object: usize,
    pub alloc: usize,
    pub free: usize,
    pub alloc_advise: usize,
    pub address_of_block: usize,
}

/// A description with the copy that was made of it.
type Registered = (Handle<AllocatorDesc>, AllocatorDesc);

/// A stream is only a key, and need not be live.
#[derive(Default)]
pub(super) struct Allocators(BTreeMap<NonZeroUsize, Registered>);

#[doc(hidden)]
impl MockNpu {
    pub fn register_allocator(&self, stream: RawStream, handle: Handle<AllocatorDesc>) -> Outcome {
        self.shared.with(|state| {
            let desc = *state.descriptors.get(handle)?;
            require(
                ![desc.object, desc.alloc, desc.free, desc.address_of_block].contains(&0),
                AclCode::INVALID_PARAM,
                "the description lacks its object, or a function other than the one for advice",
            )?;
            state.supplements.allocators.0.insert(stream.0, (handle, desc));
            Ok(())
        })
    }

    pub fn allocator_of(&self, stream: RawStream) -> Outcome<Registered> {
        let found =
            self.shared.with(|state| state.supplements.allocators.0.get(&stream.0).copied());
        found.ok_or_else(|| Failure::invalid("no allocator is registered for the stream"))
    }

    pub fn unregister_allocator(&self, stream: RawStream) {
        self.shared.with(|state| state.supplements.allocators.0.remove(&stream.0));
    }
}
