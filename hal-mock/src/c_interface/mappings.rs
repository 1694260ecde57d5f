//! Registered host memory, and virtual memory: reserved addresses, and physical memory mapped there.

use std::collections::BTreeMap;
use std::ptr::NonNull;

use super::bad_argument;
use crate::pages::{Contents, Lease};
use crate::prelude::*;

/// Physical memory comes in multiples of this many bytes.
pub const GRANULARITY: usize = 2 << 20;

/// Ranges of addresses that do not overlap, each with a value.
struct Ranges<T>(BTreeMap<usize, (usize, T)>);

impl<T> Default for Ranges<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> Ranges<T> {
    /// The start and size of the range that holds the address.
    fn around(&self, address: usize) -> Option<(usize, usize)> {
        let (&start, &(size, _)) = self.0.range(..=address).next_back()?;
        (address - start < size).then_some((start, size))
    }

    fn overlaps(&self, start: usize, size: usize) -> bool {
        self.around(start).is_some() || self.0.range(start..start + size).next().is_some()
    }
}

/// Physical memory lasts until its handle is freed and its last mapping is gone.
struct Physical {
    pages: Lease,
    device: i32,
    is_freed: bool,
}

#[derive(Default)]
pub(crate) struct Mappings {
    registered: Ranges<()>,
    reserved: Ranges<Lease>,
    /// Each mapping has the handle of the physical memory that it shows.
    mapped: Ranges<usize>,
    physical: BTreeMap<usize, Physical>,
}

impl Mappings {
    pub(super) fn reservation_at(&self, address: usize) -> Option<usize> {
        self.reserved.around(address).map(|(start, _)| start)
    }

    fn release_if_unused(&mut self, handle: usize, heap: &mut Heap) {
        let is_mapped = self.mapped.0.values().any(|(_, shown)| *shown == handle);
        if let Some(physical) = self.physical.get(&handle).filter(|it| it.is_freed && !is_mapped) {
            heap.release(Pool::Device(physical.device), physical.pages.size());
            self.physical.remove(&handle);
        }
    }
}

fn not_live() -> Failure {
    bad_argument("the handle is not live")
}

#[doc(hidden)]
impl MockNpu {
    /// Where the allocation or reservation that holds `address` starts, even if it was freed lately.
    pub fn start_of(&self, address: usize) -> Option<usize> {
        self.shared.with(|state| {
            let start = state.heap.allocation_at(address).map(|allocation| allocation.start);
            start.or_else(|| state.mappings.reservation_at(address))
        })
    }

    /// Pinned memory is known already, and stays as it is.
    ///
    /// # Safety
    ///
    /// The memory must stay readable and writable until it is unregistered.
    pub unsafe fn register_host(&self, start: NonNull<u8>, size: usize) {
        self.shared.with(|state| {
            state.mappings.registered.0.insert(start.addr().get(), (size, ()));
            state.heap.adopt(start, size, Pool::Pinned);
        });
    }

    pub fn unregister_host(&self, start: usize) -> Outcome {
        self.shared.with(|state| {
            if state.mappings.registered.0.remove(&start).is_none() {
                return fail(AclCode::HOST_MEMORY_NOT_REGISTERED, "no registration starts there");
            }
            state.heap.disown(start);
            Ok(())
        })
    }

    /// The NPU reaches registered memory at the address that the host uses.
    pub fn device_address(&self, address: usize) -> Outcome<usize> {
        let registration = self.shared.with(|state| state.mappings.registered.around(address));
        registration.map(|_| address).ok_or_else(|| bad_argument("it is not registered"))
    }

    pub fn reserve_addresses(&self, size: usize) -> Outcome<usize> {
        self.shared.with(|state| {
            let addresses = state.heap.lease(size, true)?;
            let start = addresses.start();
            state.mappings.reserved.0.insert(start, (size, addresses));
            Ok(start)
        })
    }

    pub fn release_addresses(&self, start: usize) -> Outcome {
        self.shared.with(|State { mappings, heap, .. }| {
            let Some(&(size, _)) = mappings.reserved.0.get(&start) else {
                return Err(bad_argument("no reservation starts there"));
            };
            if mappings.mapped.overlaps(start, size) {
                return Err(bad_argument("some of the range is still mapped"));
            }
            heap.disown(start);
            mappings.reserved.0.remove(&start);
            Ok(())
        })
    }

    /// `device` is `None` for host memory.
    pub fn malloc_physical(&self, size: usize, device: Option<u32>) -> Outcome<usize> {
        let device =
            device.ok_or_else(|| Failure::unsupported("aclrtMallocPhysical of host memory"))?;
        if size == 0 || device >= self.shared.settings.device_count {
            return Err(bad_argument("the size is 0, or there is no such device"));
        }
        let size = size.checked_next_multiple_of(GRANULARITY);
        let (size, device) =
            (size.ok_or_else(|| bad_argument("the size overflows"))?, device as i32);
        self.shared.with(|state| {
            let (handle, pool) = (state.new_handle()?.get(), Pool::Device(device));
            state.heap.reserve(pool, size)?;
            let pages =
                state.heap.lease(size, true).inspect_err(|_| state.heap.release(pool, size))?;
            state.mappings.physical.insert(handle, Physical { pages, device, is_freed: false });
            Ok(handle)
        })
    }

    pub fn free_physical(&self, handle: usize) -> Outcome {
        self.shared.with(|State { mappings, heap, .. }| {
            let physical = mappings.physical.get_mut(&handle).filter(|it| !it.is_freed);
            physical.ok_or_else(not_live)?.is_freed = true;
            mappings.release_if_unused(handle, heap);
            Ok(())
        })
    }

    /// To the heap the whole reservation is one allocation, so that a task may straddle mappings.
    pub fn map_physical(&self, at: usize, size: usize, offset: usize, handle: usize) -> Outcome {
        self.shared.with(|State { mappings, heap, .. }| {
            let physical = mappings.physical.get(&handle).filter(|it| !it.is_freed);
            let Physical { pages, device, .. } = physical.ok_or_else(not_live)?;
            let Some((start, room)) = mappings.reserved.around(at) else {
                return Err(bad_argument("the address is not reserved"));
            };
            let fits = offset == 0 && size > 0 && size <= pages.size() && size <= start + room - at;
            let reason = "the range leaves the physical memory or the reservation";
            require(fits, AclCode::RT_PARAM_INVALID, reason)?;
            if mappings.mapped.overlaps(at, size) {
                return Err(bad_argument("some of the range is mapped already"));
            }
            // SAFETY: the range lies in a reservation, and nothing is mapped there.
            unsafe { heap.pages.replace(at..at + size, Contents::Same(pages.start())) }?;
            heap.adopt(mappings.reserved.0[&start].1.first(), room, Pool::Device(*device));
            mappings.mapped.0.insert(at, (size, handle));
            Ok(())
        })
    }

    pub fn unmap_physical(&self, at: usize) -> Outcome {
        self.shared.with(|State { mappings, heap, .. }| {
            let Some(&(size, handle)) = mappings.mapped.0.get(&at) else {
                return Err(bad_argument("no mapping starts there"));
            };
            // SAFETY: the range lies in a reservation, and its bytes stay in the physical memory.
            unsafe { heap.pages.replace(at..at + size, Contents::Zeros) }?;
            mappings.mapped.0.remove(&at);
            mappings.release_if_unused(handle, heap);
            Ok(())
        })
    }

    pub fn check_mapped(&self, address: usize) -> Outcome {
        let mapping = self.shared.with(|state| state.mappings.mapped.around(address));
        mapping.map(drop).ok_or_else(|| bad_argument("the address is not mapped"))
    }
}
