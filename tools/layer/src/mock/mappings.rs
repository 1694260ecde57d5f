//! Registered host memory, and virtual memory: reserved addresses, and physical memory mapped there.

use std::collections::{BTreeMap, HashMap};
use std::ptr::NonNull;
use std::sync::Arc;

use aclguard_hal::{AclCode, Devices};
use aclguard_hal_mock::{MockNpu, Pages};

use super::arena::{self, Arena, Contents};
use super::memory::Location;
use super::words::{Out, constant};
use super::{Refusal, Result, Simulator, handlers};
use crate::process::lock;

const GRANULARITY: usize = 2 << 20;

/// The start of an `aclrtPhysicalMemProp`.
#[repr(C)]
struct Properties {
    kinds: [i32; 3],
    location: Location,
}

/// A block of the arena. It lasts until its handle is freed and its last mapping is gone.
struct Physical {
    start: usize,
    size: usize,
    device: i32,
    owners: (MockNpu, Arc<Arena>),
}

impl Drop for Physical {
    fn drop(&mut self) {
        let (npu, arena) = &self.owners;
        npu.refund(self.device, self.size);
        if let Some(first) = NonNull::new(self.start as *mut u8) {
            // SAFETY: the arena gave out this block, and nothing shows its pages any more.
            unsafe { arena.free(first, self.size) };
        }
    }
}

#[derive(Default)]
pub struct Mappings {
    /// Each by its start, with its size.
    registered: BTreeMap<usize, usize>,
    reserved: BTreeMap<usize, usize>,
    mapped: BTreeMap<usize, usize>,
    physical: HashMap<u64, Arc<Physical>>,
    /// What each mapping shows, by its start.
    shown: HashMap<usize, Arc<Physical>>,
}

fn range_at(ranges: &BTreeMap<usize, usize>, address: usize) -> Option<(usize, usize)> {
    let (&start, &size) = ranges.range(..=address).next_back()?;
    (address - start < size).then_some((start, size))
}

fn refuse(reason: &str) -> Refusal {
    Refusal::explained(AclCode::RT_PARAM_INVALID, reason)
}

impl Mappings {
    pub fn reservation_at(&self, address: usize) -> Option<usize> {
        range_at(&self.reserved, address).map(|(start, _)| start)
    }
}

impl Simulator {
    /// # Safety
    ///
    /// The memory must stay valid until it is unregistered.
    unsafe fn register(&self, start: NonNull<u8>, size: usize) {
        lock(&self.mappings).registered.insert(start.addr().get(), size);
        // SAFETY: the caller's promise. Pinned memory is known already, and stays as it is.
        unsafe { self.npu.adopt(start, size, None) };
    }

    fn unregister(&self, start: usize) -> Result {
        let unknown = || {
            Refusal::explained(AclCode::HOST_MEMORY_NOT_REGISTERED, "no registration starts there")
        };
        lock(&self.mappings).registered.remove(&start).ok_or_else(unknown)?;
        self.npu.disown(start);
        Ok(())
    }

    /// Addresses of device memory that are no allocation of the NPU's.
    pub(super) fn device_block(&self, size: usize) -> Result<NonNull<u8>> {
        let lacking = || format!("the system has no addresses for {size} bytes");
        let block = self.arena.allocate(size, true).filter(|_| size > 0);
        block.ok_or_else(|| Refusal::explained(AclCode::RT_MEMORY_ALLOCATION, lacking()))
    }

    fn create_physical(&self, size: usize, Properties { location, .. }: Properties) -> Result<u64> {
        if i64::from(location.kind) != constant!(ACL_MEM_LOCATION_TYPE_DEVICE) {
            return Err(Refusal::unsupported("aclrtMallocPhysical of host memory"));
        }
        if size == 0 || location.id >= self.npu.device_count()? {
            return Err(refuse("the size is 0, or there is no such device"));
        }
        let size = size
            .checked_next_multiple_of(GRANULARITY)
            .ok_or_else(|| refuse("the size overflows"))?;
        let device = location.id as i32;
        self.npu.charge(device, size)?;
        let first = self.device_block(size).inspect_err(|_| self.npu.refund(device, size))?;
        let owners = (self.npu.clone(), Arc::clone(&self.arena));
        let physical = Arc::new(Physical { start: first.addr().get(), size, device, owners });
        let handle = self.new_handle();
        lock(&self.mappings).physical.insert(handle, physical);
        Ok(handle)
    }

    /// To the NPU the whole reservation is one allocation, so that a task may straddle mappings.
    fn map_physical(&self, at: NonNull<u8>, size: usize, offset: usize, handle: u64) -> Result {
        let (mappings, address) = (&mut *lock(&self.mappings), at.addr().get());
        let physical =
            mappings.physical.get(&handle).ok_or_else(|| refuse("the handle is not live"))?;
        let (start, room) = range_at(&mappings.reserved, address)
            .ok_or_else(|| refuse("the address is not reserved"))?;
        if offset != 0 || size == 0 || size > physical.size || size > start + room - address {
            return Err(refuse("the range leaves the physical memory or the reservation"));
        }
        if range_at(&mappings.mapped, address).is_some()
            || mappings.mapped.range(address..address + size).next().is_some()
        {
            return Err(refuse("some of the range is mapped already"));
        }
        // SAFETY: the range lies in a reservation of ours, which stays mapped until it is disowned.
        unsafe {
            arena::replace(address..address + size, Contents::Same(physical.start))?;
            self.npu.adopt(at.byte_sub(address - start), room, Some(physical.device));
        }
        mappings.shown.insert(address, Arc::clone(physical));
        mappings.mapped.insert(address, size);
        Ok(())
    }

    fn release_addresses(&self, first: NonNull<u8>) -> Result {
        let (mappings, start) = (&mut *lock(&self.mappings), first.addr().get());
        let size =
            *mappings.reserved.get(&start).ok_or_else(|| refuse("no reservation starts there"))?;
        if mappings.mapped.range(start..start + size).next().is_some() {
            return Err(refuse("some of the range is still mapped"));
        }
        mappings.reserved.remove(&start);
        self.npu.disown(start);
        // SAFETY: it is a block of the arena, which the NPU no longer uses.
        unsafe { self.arena.free_replaced(first, size) };
        Ok(())
    }
}

handlers! {
    |simulator, npu|
    aclrtHostRegister(start: NonNull<u8>, size: usize, _: i32, device_address: Out<u64>) => {
        simulator.register(start, size);
        device_address.give(start);
    };
    aclrtHostRegisterV2(start: NonNull<u8>, size: usize) => simulator.register(start, size);
    aclrtHostUnregister(start: usize) => simulator.unregister(start)?;
    aclrtHostGetDevicePointer(address: usize, device_address: Out<usize>) => {
        range_at(&lock(&simulator.mappings).registered, address).ok_or_else(|| refuse("it is not registered"))?;
        device_address.set(address);
    };

    aclrtMemGetAllocationGranularity(_: NonNull<u8>, _: i32, bytes: Out<usize>) => bytes.set(GRANULARITY);
    aclrtReserveMemAddress | aclrtReserveMemAddressNoUCMemory(out: Out<u64>, size: usize) => {
        let start = simulator.device_block(size)?;
        lock(&simulator.mappings).reserved.insert(start.addr().get(), size);
        out.give(start);
    };
    aclrtReleaseMemAddress(start: NonNull<u8>) => simulator.release_addresses(start)?;
    aclrtMallocPhysical(handle: Out<u64>, size: usize, properties: Out<Properties>) =>
        handle.set(simulator.create_physical(size, properties.get())?);
    aclrtFreePhysical(handle: u64) =>
        _ = lock(&simulator.mappings).physical.remove(&handle).ok_or_else(|| refuse("the handle is not live"))?;
    aclrtMapMem(at: NonNull<u8>, size: usize, offset: usize, handle: u64) =>
        simulator.map_physical(at, size, offset, handle)?;
    aclrtUnmapMem(at: usize) => {
        let mut mappings = lock(&simulator.mappings);
        let size = mappings.mapped.remove(&at).ok_or_else(|| refuse("no mapping starts there"))?;
        arena::replace(at..at + size, Contents::Zeros)?;
        mappings.shown.remove(&at);
    };
    aclrtMemSetAccess(at: usize) =>
        _ = range_at(&lock(&simulator.mappings).mapped, at).ok_or_else(|| refuse("the address is not mapped"))?;
}
