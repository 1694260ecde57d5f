//! Virtual memory, and what processes share: memory, events and notifies.

use std::num::NonZeroUsize;
use std::ptr::NonNull;

use aclguard_hal::{AclCode, Devices, RawEvent, RawNotify};
use aclguard_hal_mock::c_interface::GRANULARITY;

use super::memory::Location;
use super::words::{Out, array, constant, store_text};
use super::{Refusal, handlers};

const DEVICE: i32 = constant!(ACL_MEM_LOCATION_TYPE_DEVICE) as i32;
const OPEN: u64 = constant!(ACL_RT_MEM_ACCESS_FLAGS_READWRITE) as u64;

/// The start of an `aclrtPhysicalMemProp`.
#[repr(C)]
struct Properties {
    kinds: [i32; 2],
    attribute: i32,
    location: Location,
}

handlers! {
    |npu|
    aclrtMemGetAllocationGranularity(_: NonNull<u8>, _: i32, bytes: Out<usize>) => bytes.set(GRANULARITY);
    aclrtReserveMemAddress | aclrtReserveMemAddressNoUCMemory(out: Out<usize>, size: usize) =>
        out.set(npu.reserve_addresses(size)?);
    aclrtReleaseMemAddress(start: NonNull<u8>) => npu.release_addresses(start.addr().get())?;
    aclrtMallocPhysical(handle: Out<usize>, size: usize, properties: Out<Properties>) => {
        let Properties { attribute, location: Location { id, kind }, .. } = properties.get();
        handle.set(npu.malloc_physical(size, (kind == DEVICE).then_some(id), attribute)?)
    };
    aclrtFreePhysical(handle: usize) => npu.free_physical(handle)?;
    aclrtMemRetainAllocationHandle(address: usize, handle: Out<usize>) => handle.set(npu.retain_physical(address)?);
    aclrtMemGetAllocationPropertiesFromHandle(handle: usize, out: Out<Properties>) => {
        let (device, attribute) = npu.physical_properties(handle)?;
        out.set(Properties { kinds: [0; 2], attribute, location: Location { id: device as u32, kind: DEVICE } })
    };
    aclrtMapMem(at: NonNull<u8>, size: usize, offset: usize, handle: usize) =>
        npu.map_physical(at.addr().get(), size, offset, handle, OPEN)?;
    aclrtMemMapNoAccess(at: NonNull<u8>, size: usize, offset: usize, handle: usize) =>
        npu.map_physical(at.addr().get(), size, offset, handle, 0)?;
    aclrtUnmapMem(at: usize) => npu.unmap_physical(at)?;
    aclrtMemSetAccess(at: usize, size: usize, access: Out<u32>) => npu.set_access(at, size, access.get().into())?;
    aclrtMemGetAccess(at: usize, _: u64, access: Out<u64>) => access.set(npu.access_at(at)?);
    aclrtMemP2PMap(address: usize) => _ = npu.live_allocation(address)?;

    aclrtDeviceGetBareTgid(process: Out<u32>) => process.set(std::process::id());
    aclrtMemExportToShareableHandle | aclrtMemExportToShareableHandleV2(handle: usize, _: u64, _: u64, key: Out<u64>) =>
        key.set(npu.export_physical(handle)?);
    aclrtMemSetPidToShareableHandle(key: u64) => npu.allow_physical_import(key)?;
    aclrtMemSetPidToShareableHandleV2(key: Out<u64>) => npu.allow_physical_import(key.get())?;
    aclrtMemImportFromShareableHandle(key: u64, device: i32, handle: Out<usize>) => handle.set(npu.import_physical(key, device)?);
    aclrtMemImportFromShareableHandleV2(key: Out<u64>, _: i32, _: u64, handle: Out<usize>) =>
        handle.set(npu.import_physical(key.get(), npu.current_device()?)?);

    aclrtIpcMemGetExportKey(start: usize, size: usize, key: NonNull<u8>, room: usize) =>
        store_text(&npu.export_memory(start, size)?, key, room)?;
    aclrtIpcMemSetImportPid | aclrtIpcMemSetAttr(key: String) => npu.allow_import(key)?;
    aclrtIpcMemImportByKey(address: Out<usize>, key: String) => address.set(npu.import_memory(key)?);
    aclrtIpcMemClose(key: String) => npu.close_shared(key)?;

    aclrtIpcGetEventHandle(event: RawEvent, key: Out<[u64; 8]>) => key.set([npu.export_event(event)?, 0, 0, 0, 0, 0, 0, 0]);
    aclrtIpcOpenEventHandle(key: Out<u64>, event: Out<u64>) => event.give(npu.import_event(key.get())?);
    aclrtNotifyGetExportKey(notify: RawNotify, key: NonNull<u8>, room: usize) =>
        store_text(&format!("{:x}", npu.export_notify(notify)?), key, room)?;
    aclrtNotifySetImportPid(notify: RawNotify) => _ = npu.export_notify(notify)?;
    aclrtNotifyImportByKey(notify: Out<u64>, key: String) => notify.give(npu.import_notify(u64::from_str_radix(&key, 16).unwrap_or(0))?);
    aclrtNotifyBatchReset(notifies: *mut usize, count: usize) => for &notify in &*array(notifies, count)? {
        let null = || Refusal::new(AclCode::RT_PARAM_INVALID, "a notify is NULL");
        npu.reset_notify(RawNotify(NonZeroUsize::new(notify).ok_or_else(null)?))?
    };
}
