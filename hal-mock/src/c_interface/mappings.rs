//! Registered host memory, and virtual memory: reserved addresses, and physical memory mapped there.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::fs::File;
use std::io::Write;
use std::ptr::NonNull;

use super::{bad_argument, sharing};
use crate::files;
use crate::pages::{Contents, Lease};
use crate::prelude::*;

/// Physical memory comes in multiples of this many bytes.
pub const GRANULARITY: usize = 2 << 20;
const FILE_NAME: &CStr = c"aclguard-physical";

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
    /// An `aclrtMemAttr`.
    attribute: i32,
    /// How many more times its handle may be freed.
    references: u32,
    /// The bytes that count against this process's devices. An import has none.
    counted: usize,
    /// What holds its pages once it is shared.
    file: Option<File>,
}

struct Mapping {
    physical: usize,
    /// An `aclrtMemAccessFlags`. It is kept for the program to read, and not enforced.
    access: u64,
}

#[derive(Default)]
pub(crate) struct Mappings {
    registered: Ranges<()>,
    reserved: Ranges<Lease>,
    mapped: Ranges<Mapping>,
    physical: BTreeMap<usize, Physical>,
}

impl Mappings {
    pub(super) fn reservation_at(&self, address: usize) -> Option<usize> {
        self.reserved.around(address).map(|(start, _)| start)
    }

    fn live(&mut self, handle: usize) -> Outcome<&mut Physical> {
        self.physical.get_mut(&handle).filter(|it| it.references > 0).ok_or_else(not_live)
    }

    fn mapping_at(&mut self, address: usize) -> Outcome<&mut Mapping> {
        let found =
            self.mapped.around(address).and_then(|(start, _)| self.mapped.0.get_mut(&start));
        found.map(|it| &mut it.1).ok_or_else(|| bad_argument("the address is not mapped"))
    }

    fn release_if_unused(&mut self, handle: usize, heap: &mut Heap) {
        let is_mapped = self.mapped.0.values().any(|(_, shown)| shown.physical == handle);
        if let Some(physical) =
            self.physical.get(&handle).filter(|it| it.references == 0 && !is_mapped)
        {
            heap.release(Pool::Device(physical.device), physical.counted);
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
    pub fn malloc_physical(
        &self,
        size: usize,
        device: Option<u32>,
        attribute: i32,
    ) -> Outcome<usize> {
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
            state.mappings.physical.insert(
                handle,
                Physical { pages, device, attribute, references: 1, counted: size, file: None },
            );
            Ok(handle)
        })
    }

    pub fn free_physical(&self, handle: usize) -> Outcome {
        self.shared.with(|State { mappings, heap, .. }| {
            mappings.live(handle)?.references -= 1;
            mappings.release_if_unused(handle, heap);
            Ok(())
        })
    }

    /// To the heap the whole reservation is one allocation, so that a task may straddle mappings.
    pub fn map_physical(
        &self,
        at: usize,
        size: usize,
        offset: usize,
        handle: usize,
        access: u64,
    ) -> Outcome {
        self.shared.with(|State { mappings, heap, .. }| {
            let physical = mappings.physical.get(&handle).filter(|it| it.references > 0);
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
            mappings.mapped.0.insert(at, (size, Mapping { physical: handle, access }));
            Ok(())
        })
    }

    pub fn unmap_physical(&self, at: usize) -> Outcome {
        self.shared.with(|State { mappings, heap, .. }| {
            let Some(&(size, Mapping { physical: handle, .. })) = mappings.mapped.0.get(&at) else {
                return Err(bad_argument("no mapping starts there"));
            };
            // SAFETY: the range lies in a reservation, and its bytes stay in the physical memory.
            unsafe { heap.pages.replace(at..at + size, Contents::Zeros) }?;
            mappings.mapped.0.remove(&at);
            mappings.release_if_unused(handle, heap);
            Ok(())
        })
    }

    /// The access of the mapping that holds the address.
    pub fn access_at(&self, address: usize) -> Outcome<u64> {
        self.shared.with(|state| Ok(state.mappings.mapping_at(address)?.access))
    }

    pub fn set_access(&self, start: usize, size: usize, access: u64) -> Outcome {
        self.shared.with(|State { mappings, .. }| {
            mappings.mapping_at(start)?.access = access;
            let others = mappings.mapped.0.range_mut(start..start.saturating_add(size));
            others.for_each(|(_, (_, mapping))| mapping.access = access);
            Ok(())
        })
    }

    /// The handle of what is mapped at the address, which must now be freed once more.
    pub fn retain_physical(&self, address: usize) -> Outcome<usize> {
        self.shared.with(|State { mappings, .. }| {
            let handle = mappings.mapping_at(address)?.physical;
            mappings.physical.get_mut(&handle).ok_or_else(not_live)?.references += 1;
            Ok(handle)
        })
    }

    /// The device and the `aclrtMemAttr`.
    pub fn physical_properties(&self, handle: usize) -> Outcome<(i32, i32)> {
        self.shared.with(|state| state.mappings.live(handle).map(|it| (it.device, it.attribute)))
    }

    /// Moves the pages into a file, and returns the key by which other processes find it.
    pub fn export_physical(&self, handle: usize) -> Outcome<u64> {
        self.shared.with(|State { mappings, heap, .. }| {
            let physical = mappings.live(handle)?;
            if let Some(file) = &physical.file {
                return Ok(files::key(file)?);
            }
            let (mut file, pages) = (files::in_memory(FILE_NAME)?, physical.pages.addresses());
            // SAFETY: the pages are those of one block, and keep their bytes.
            unsafe {
                file.write_all(&*sharing::bytes(&*heap.pages, &pages))?;
                heap.pages.replace(pages.clone(), Contents::File(&file))?;
            }
            let key = files::key(physical.file.insert(file))?;
            for (&at, (size, _)) in mappings.mapped.0.iter().filter(|it| it.1.1.physical == handle)
            {
                // SAFETY: the range lies in a reservation, and shows the same bytes as before.
                unsafe { heap.pages.replace(at..at + size, Contents::Same(pages.start)) }?;
            }
            Ok(key)
        })
    }

    /// Any process of the same user may import a key, so this only checks that it is exported.
    pub fn allow_physical_import(&self, key: u64) -> Outcome {
        open(key).map(drop)
    }

    pub fn import_physical(&self, key: u64, device: i32) -> Outcome<usize> {
        let file = open(key)?;
        self.shared.with(|state| {
            let pages = state.heap.lease(file.metadata()?.len() as usize, true)?;
            // SAFETY: the block is new.
            unsafe { state.heap.pages.replace(pages.addresses(), Contents::File(&file)) }?;
            let (handle, attribute) =
                (state.new_handle()?.get(), const { table::known("ACL_HBM_MEM_HUGE") } as i32);
            let physical =
                Physical { pages, device, attribute, references: 1, counted: 0, file: Some(file) };
            state.mappings.physical.insert(handle, physical);
            Ok(handle)
        })
    }
}

fn open(key: u64) -> Outcome<File> {
    files::open_by_key(key, FILE_NAME).ok_or_else(|| bad_argument("no process exports this handle"))
}
