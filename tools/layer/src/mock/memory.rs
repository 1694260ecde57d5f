//! Allocation, copies and fills.

use std::ptr::NonNull;

use aclguard_hal::{AclCode, AllocPolicy, CopyKind, Devices, Memory, Timeout};
use aclguard_hal_mock::Allocation;

use super::arena::for_npu;
use super::words::{Out, Stream, array, constant};
use super::{Refusal, Result, Simulator, handlers};
use crate::process::lock;

const PAGE_BYTES: u32 = 4096;

/// `aclrtMemLocation`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Location {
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

/// One end of a copy, and the bytes from each of its rows to the next.
type End = (*mut u8, usize);

fn check_room(count: usize, room: usize) -> Result {
    let too_many = || {
        Refusal::explained(AclCode::RT_PARAM_INVALID, format!("{count} bytes do not fit in {room}"))
    };
    (count <= room).then_some(()).ok_or_else(too_many)
}

impl Simulator {
    pub(super) fn live_allocation(&self, address: usize) -> Result<Allocation> {
        let unknown = || {
            Refusal::explained(
                AclCode::RT_PARAM_INVALID,
                format!("no allocation holds {address:#x}"),
            )
        };
        self.npu.allocation_at(address).filter(|it| !it.is_freed).ok_or_else(unknown)
    }

    /// The runtime takes the caller's word only where it does not know both ends.
    fn copy_kind(&self, kind: i64, dst: *mut u8, src: *mut u8) -> CopyKind {
        use CopyKind::*;
        let [from, to] = [src, dst].map(|end| self.npu.allocation_at(end.addr()));
        let stated = [HostToHost, HostToDevice, DeviceToHost, DeviceToDevice]
            .into_iter()
            .find(|it| *it as i64 == kind);
        let actual = match [from, to].map(|end| end.is_some_and(|end| end.device.is_some())) {
            [false, false] => HostToHost,
            [false, true] => HostToDevice,
            [true, false] => DeviceToHost,
            [true, true] => DeviceToDevice,
        };
        stated.filter(|_| from.and(to).is_none()).unwrap_or(actual)
    }

    /// Blocks if `stream` is `None`.
    ///
    /// # Safety
    ///
    /// Any end that the NPU does not know must be valid for all its rows.
    unsafe fn copy(
        &self,
        dst: End,
        src: End,
        width: usize,
        height: usize,
        kind: i64,
        stream: Option<Stream>,
    ) -> Result {
        if dst.0 == src.0 && height == 1 {
            return Ok(());
        }
        let is_dense = dst.1 == width && src.1 == width;
        let (width, height) =
            if is_dense { (width.saturating_mul(height), 1) } else { (width, height) };
        let direction = self.copy_kind(kind, dst.0, src.0);
        for row in (0..height).filter(|_| width > 0) {
            let [to, from] =
                [dst, src].map(|(start, pitch)| start.wrapping_add(row.wrapping_mul(pitch)));
            // SAFETY: the caller's promise.
            unsafe {
                match stream {
                    None => self.npu.memcpy(to, from, width, direction)?,
                    Some(stream) if kind == constant!(ACL_MEMCPY_HOST_TO_BUF_TO_DEVICE) => {
                        let (address, staged) =
                            (to.addr(), array(for_npu(from.addr()) as *mut u8, width)?.to_vec());
                        self.npu
                            .launch(stream, move |kernel| kernel.write_slice(address, &staged))?;
                    }
                    Some(stream) => self.npu.memcpy_async(to, from, width, direction, stream)?,
                }
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// As for `copy`.
    unsafe fn fill_words(
        &self,
        dst: *mut u8,
        room: usize,
        value: u32,
        count: usize,
        stream: Option<Stream>,
    ) -> Result {
        check_room(count.saturating_mul(4), room)?;
        let Allocation { start, size, device, .. } = self.live_allocation(dst.addr())?;
        check_room(count * 4, (start + size).saturating_sub(dst.addr()))?;
        let (address, values) = (dst.addr(), vec![value; count]);
        // SAFETY: the bytes lie in a live allocation, and the NPU's memory is the process's own.
        unsafe {
            match stream.filter(|_| device.is_some()) {
                Some(stream) => {
                    self.npu.launch(stream, move |kernel| kernel.write_slice(address, &values))?
                }
                None => (for_npu(address) as *mut u8).copy_from(values.as_ptr().cast(), count * 4),
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// The program must not use the memory again.
    unsafe fn free_device(&self, memory: NonNull<u8>) -> Result {
        lock(&self.sharing).withdraw_within(self.npu.allocation_at(memory.addr().get()));
        // SAFETY: the caller's promise.
        Ok(unsafe { self.npu.free(memory) }?)
    }
}

handlers! {
    |simulator, npu|
    aclrtMalloc | aclrtMallocAlign32 | aclrtMallocCached | aclrtMallocWithCfg(out: Out<u64>, size: usize) =>
        out.give(npu.malloc(size, AllocPolicy::default())?);
    aclrtMallocHost | aclrtMallocHostWithCfg(out: Out<u64>, size: usize) => out.give(npu.malloc_host(size)?);
    aclrtFree(memory: NonNull<u8>) => simulator.free_device(memory)?;
    aclrtFreeHost(memory: NonNull<u8>) => npu.free_host(memory)?;
    aclrtFreeWithDevSync(memory: NonNull<u8>) => {
        simulator.patiently(|| npu.synchronize_device(Timeout::Never))?;
        simulator.free_device(memory)?
    };
    aclrtFreeHostWithDevSync(memory: NonNull<u8>) => {
        simulator.patiently(|| npu.synchronize_device(Timeout::Never))?;
        npu.free_host(memory)?
    };
    aclrtGetMemInfo(_: i32, free: Out<usize>, total: Out<usize>) => {
        let info = npu.memory_info()?;
        free.set(info.free);
        total.set(info.total);
    };
    // The simulated caches are always coherent.
    aclrtMemFlush | aclrtMemInvalidate(address: usize) => _ = simulator.live_allocation(address)?;
    aclrtMemGetAddressRange(address: usize, start: Option<Out<usize>>, size: Option<Out<usize>>) => {
        let allocation = simulator.live_allocation(address)?;
        start.into_iter().for_each(|start| start.set(allocation.start));
        size.into_iter().for_each(|size| size.set(allocation.size));
    };
    aclrtPointerGetAttributes(address: NonNull<u8>, out: Out<Attributes>) => {
        let (id, kind) = match simulator.live_allocation(address.addr().get()).map(|it| it.device) {
            Ok(Some(device)) => (device as u32, constant!(ACL_MEM_LOCATION_TYPE_DEVICE)),
            Ok(None) => (0, constant!(ACL_MEM_LOCATION_TYPE_HOST)),
            Err(_) => (0, constant!(ACL_MEM_LOCATION_TYPE_UNREGISTERED)),
        };
        let location = Location { id, kind: kind as i32 };
        out.set(Attributes { location, page_size: PAGE_BYTES, reserved: [0; 4] });
    };

    aclrtMemcpy(dst: *mut u8, _: usize, src: *mut u8, count: usize, kind: i64) =>
        simulator.copy((dst, count), (src, count), count, 1, kind, None)?;
    aclrtMemcpyAsync(dst: *mut u8, _: usize, src: *mut u8, count: usize, kind: i64, stream: Stream) =>
        simulator.copy((dst, count), (src, count), count, 1, kind, Some(stream))?;
    aclrtMemcpy2d(
        dst: *mut u8, dst_pitch: usize, src: *mut u8, src_pitch: usize, width: usize, height: usize,
        kind: i64
    ) => simulator.copy((dst, dst_pitch), (src, src_pitch), width, height, kind, None)?;
    aclrtMemcpy2dAsync(
        dst: *mut u8, dst_pitch: usize, src: *mut u8, src_pitch: usize, width: usize, height: usize,
        kind: i64, stream: Stream
    ) => simulator.copy((dst, dst_pitch), (src, src_pitch), width, height, kind, Some(stream))?;
    aclrtMemset(dst: *mut u8, room: usize, value: i32, count: usize) => {
        check_room(count, room)?;
        npu.memset(dst, value as u8, count)?
    };
    aclrtMemsetAsync(dst: *mut u8, _: usize, value: i32, count: usize, stream: Stream) =>
        npu.memset_async(dst, value as u8, count, stream)?;
    aclrtMemsetD32(dst: *mut u8, room: usize, value: u32, count: usize) =>
        simulator.fill_words(dst, room, value, count, None)?;
    aclrtMemsetD32Async(dst: *mut u8, room: usize, value: u32, count: usize, stream: Stream) =>
        simulator.fill_words(dst, room, value, count, Some(stream))?;
    aclrtMemcpyBatch(
        dsts: *mut *mut u8, rooms: *mut usize, srcs: *mut *mut u8, sizes: *mut usize, count: usize,
        _: u64, _: u64, _: u64, failed: Out<usize>
    ) => {
        let (dsts, rooms) = (array(dsts, count)?, array(rooms, count)?);
        let (srcs, sizes) = (array(srcs, count)?, array(sizes, count)?);
        let failure = (0..count).find_map(|index| {
            let (size, kind) = (sizes[index], constant!(ACL_MEMCPY_DEFAULT));
            let copy = |()| simulator.copy((dsts[index], size), (srcs[index], size), size, 1, kind, None);
            Some((index, check_room(size, rooms[index]).and_then(copy).err()?))
        });
        failed.set(failure.as_ref().map_or(usize::MAX, |(index, _)| *index));
        failure.map_or(Ok(()), |(_, refusal)| Err(refusal))?
    };
}
