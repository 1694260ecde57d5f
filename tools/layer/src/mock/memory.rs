//! Allocation, copies and fills; pools and registered memory.

use std::num::NonZeroUsize;
use std::ptr::NonNull;

use aclguard_hal::{AllocPolicy, Devices, Memory, RawStream, Timeout};
use aclguard_hal_mock::MockNpu;
use aclguard_hal_mock::c_interface::{Direction, Rows};

use super::words::{Out, Stream, Words, array, constant, give};
use super::{Result, handlers};

const PAGE_BYTES: u32 = 4096;

/// `aclrtMemLocation`
#[repr(C)]
pub(super) struct Location {
    pub id: u32,
    pub kind: i32,
}

/// `aclrtPtrAttributes`
#[repr(C)]
struct Attributes {
    location: Location,
    page_size: u32,
    reserved: [u32; 4],
}

/// The start of an `aclrtMemPoolProps`.
#[repr(C)]
struct PoolProperties {
    kinds: [i32; 2],
    location: Location,
    most_bytes: usize,
}

/// # Safety
///
/// These must be the words of a batch of copies, with or without its last two parameters.
unsafe fn copy_batch(
    npu: &MockNpu,
    words: &mut Words<'_>,
    tells_index: bool,
    is_queued: bool,
) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe {
        let (dsts, rooms, srcs, sizes) = (
            words.take::<*mut *mut u8>()?,
            words.take()?,
            words.take::<*mut *mut u8>()?,
            words.take()?,
        );
        let (count, _attributes) =
            (words.take()?, [words.take::<u64>()?, words.take()?, words.take()?]);
        let failed = tells_index.then(|| words.take::<Out<usize>>()).transpose()?;
        let (stream, sizes) =
            (is_queued.then(|| words.take()).transpose()?, array::<usize>(sizes, count)?);
        let count = if sizes.iter().all(|&size| size == 0) { 0 } else { count };
        let (dsts, rooms, srcs) =
            (array(dsts, count)?, array::<usize>(rooms, count)?, array(srcs, count)?);
        let result = npu.copy_batch(
            (0..count).map(|at| (Rows::one(dsts[at], srcs[at], sizes[at]), rooms[at])),
            stream,
        );
        give(failed, result.as_ref().err().map_or(usize::MAX, |(index, _)| *index));
        result.map_err(|(_, refusal)| refusal)
    }
}

/// The first attributes of a pool are switches of 32 bits, and the others sizes.
fn is_switch(attribute: i64) -> bool {
    attribute < constant!(ACL_RT_MEM_POOL_ATTR_RELEASE_THRESHOLD)
}

handlers! {
    |npu, words|
    aclrtMalloc | aclrtMallocAlign32 | aclrtMallocCached | aclrtMallocWithCfg | aclrtMallocForTaskScheduler(out: Out<u64>, size: usize) =>
        out.give(npu.malloc(size, AllocPolicy::default())?);
    aclrtMallocHost | aclrtMallocHostWithCfg(out: Out<u64>, size: usize) => out.give(npu.malloc_host(size)?);
    aclrtFree(memory: NonNull<u8>) => npu.free(memory)?;
    aclrtFreeHost(memory: NonNull<u8>) => npu.free_host(memory)?;
    aclrtFreeWithDevSync(memory: NonNull<u8>) => {
        npu.patiently(|| npu.synchronize_device(Timeout::Never))?;
        npu.free(memory)?
    };
    aclrtFreeHostWithDevSync(memory: NonNull<u8>) => {
        npu.patiently(|| npu.synchronize_device(Timeout::Never))?;
        npu.free_host(memory)?
    };
    aclrtGetMemInfo(_: i32, free: Out<usize>, total: Out<usize>) => {
        let info = npu.memory_info()?;
        free.set(info.free);
        total.set(info.total);
    };
    // The simulated caches are always coherent.
    aclrtMemFlush | aclrtMemInvalidate(address: usize) => _ = npu.live_allocation(address)?;
    aclrtMemGetAddressRange(address: usize, start: Option<Out<usize>>, size: Option<Out<usize>>) => {
        let allocation = npu.live_allocation(address)?;
        give(start, allocation.start);
        give(size, allocation.size);
    };
    aclrtPointerGetAttributes(address: NonNull<u8>, out: Out<Attributes>) => {
        let (id, kind) = match npu.live_allocation(address.addr().get()).map(|it| it.device) {
            Ok(Some(device)) => (device as u32, constant!(ACL_MEM_LOCATION_TYPE_DEVICE)),
            Ok(None) => (0, constant!(ACL_MEM_LOCATION_TYPE_HOST)),
            Err(_) => (0, constant!(ACL_MEM_LOCATION_TYPE_UNREGISTERED)),
        };
        let location = Location { id, kind: kind as i32 };
        out.set(Attributes { location, page_size: PAGE_BYTES, reserved: [0; 4] });
    };
    // The simulated NPU does not tell media memory from the rest.
    aclrtCheckMemType(addresses: *mut usize, count: usize, kinds: i64, out: Out<u32>) => {
        let fits = |&address: &usize| {
            let allocated = constant!(ACL_RT_MEM_TYPE_DEV) | constant!(ACL_RT_MEM_TYPE_DVPP);
            let kind = if npu.access_at(address).is_ok() { constant!(ACL_RT_MEM_TYPE_RSVD) } else { allocated };
            kinds & kind != 0 && npu.live_allocation(address).is_ok_and(|it| it.device.is_some())
        };
        out.set(array(addresses, count)?.iter().all(fits).into())
    };

    aclrtMemcpy(dst: *mut u8, _: usize, src: *mut u8, count: usize, kind: Direction) =>
        npu.copy_rows(Rows::one(dst, src, count), kind, None)?;
    aclrtMemcpyAsync | aclrtMemcpyAsyncWithCondition(dst: *mut u8, _: usize, src: *mut u8, count: usize, kind: Direction, stream: Stream) =>
        npu.copy_rows(Rows::one(dst, src, count), kind, Some(stream))?;
    aclrtMemcpy2d(
        dst: *mut u8, dst_pitch: usize, src: *mut u8, src_pitch: usize, width: usize, height: usize,
        kind: Direction
    ) => npu.copy_rows(Rows { dst: (dst, dst_pitch), src: (src, src_pitch), width, height }, kind, None)?;
    aclrtMemcpy2dAsync(
        dst: *mut u8, dst_pitch: usize, src: *mut u8, src_pitch: usize, width: usize, height: usize,
        kind: Direction, stream: Stream
    ) => npu.copy_rows(Rows { dst: (dst, dst_pitch), src: (src, src_pitch), width, height }, kind, Some(stream))?;
    aclrtMemcpyBatch() => copy_batch(npu, &mut words, true, false)?;
    aclrtMemcpyBatchV2() => copy_batch(npu, &mut words, false, false)?;
    aclrtMemcpyBatchAsync() => copy_batch(npu, &mut words, true, true)?;
    aclrtMemcpyBatchAsyncV2() => copy_batch(npu, &mut words, false, true)?;
    aclrtMemset(dst: *mut u8, room: usize, value: i32, count: usize) => npu.fill_bytes(dst, room, value as u8, count)?;
    aclrtMemsetAsync(dst: *mut u8, _: usize, value: i32, count: usize, stream: Stream) =>
        npu.memset_async(dst, value as u8, count, stream)?;
    aclrtMemsetD32(dst: *mut u8, room: usize, value: u32, count: usize) =>
        npu.fill_words(dst, room, value, count, None)?;
    aclrtMemsetD32Async(dst: *mut u8, room: usize, value: u32, count: usize, stream: Stream) =>
        npu.fill_words(dst, room, value, count, Some(stream))?;

    aclrtMemPoolCreate(pool: Out<usize>, properties: Out<PoolProperties>) => {
        let PoolProperties { location, most_bytes, .. } = properties.get();
        pool.set(npu.create_pool(location.id as i32, most_bytes)?.get())
    };
    aclrtMemPoolDestroy(pool: NonZeroUsize) => npu.destroy_pool(pool)?;
    aclrtMemPoolTrimTo(pool: NonZeroUsize) =>
        _ = npu.pool_attribute(pool, constant!(ACL_RT_MEM_POOL_ATTR_USED_MEM_CURRENT), None)?;
    aclrtMemPoolSetAttr(pool: NonZeroUsize, attribute: i64) => {
        let value = if is_switch(attribute) { words.take::<Out<u32>>()?.get().into() } else { words.take::<Out<u64>>()?.get() };
        _ = npu.pool_attribute(pool, attribute, Some(value))?
    };
    aclrtMemPoolGetAttr(pool: NonZeroUsize, attribute: i64) => match npu.pool_attribute(pool, attribute, None)? {
        value if is_switch(attribute) => words.take::<Out<u32>>()?.set(value as u32),
        value => words.take::<Out<u64>>()?.set(value),
    };
    aclrtMemPoolMallocAsync(out: Out<u64>, size: usize, pool: NonZeroUsize, stream: RawStream) => if size > 0 {
        out.give(npu.malloc_in_order(pool, size, stream)?)
    };
    aclrtMemPoolFreeAsync(address: usize, stream: RawStream) => npu.free_in_order(address, stream)?;

    aclrtHostRegister(start: NonNull<u8>, size: usize, _: i32, device_address: Out<u64>) => {
        npu.register_host(start, size);
        device_address.give(start);
    };
    aclrtHostRegisterV2(start: NonNull<u8>, size: usize) => npu.register_host(start, size);
    aclrtHostUnregister(start: usize) => npu.unregister_host(start)?;
    aclrtHostGetDevicePointer(address: usize, out: Out<usize>) => out.set(npu.device_address(address)?);
}
