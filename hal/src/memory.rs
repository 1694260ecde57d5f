//! Allocation, copies and fills.

use core::ptr::NonNull;

use crate::{HalResult, RawStream, table, unsupported};

/// The direction of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
#[non_exhaustive]
pub enum CopyKind {
    /// Within host memory. Only a blocking copy can do this.
    HostToHost = table::known("ACL_MEMCPY_HOST_TO_HOST") as i32,
    /// An upload.
    HostToDevice = table::known("ACL_MEMCPY_HOST_TO_DEVICE") as i32,
    /// A download.
    DeviceToHost = table::known("ACL_MEMCPY_DEVICE_TO_HOST") as i32,
    /// Within device memory, or any copy in [`RunMode::Device`](crate::RunMode::Device).
    DeviceToDevice = table::known("ACL_MEMCPY_DEVICE_TO_DEVICE") as i32,
}

/// The kind of pages that back device memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(i32)]
#[non_exhaustive]
pub enum AllocPolicy {
    /// Huge pages if there are any, else normal ones.
    #[default]
    HugeFirst = table::known("ACL_MEM_MALLOC_HUGE_FIRST") as i32,
    /// Huge pages or failure.
    HugeOnly = table::known("ACL_MEM_MALLOC_HUGE_ONLY") as i32,
    /// Normal pages.
    NormalOnly = table::known("ACL_MEM_MALLOC_NORMAL_ONLY") as i32,
}

/// How much memory a device has, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryInfo {
    /// Not allocated.
    pub free: usize,
    /// In all.
    pub total: usize,
}

/// Device memory and pinned host memory.
///
/// # Safety
///
/// An allocation holds at least the size asked for, and overlaps no other. Device memory starts on a
/// multiple of 64 bytes; on a board, pinned memory may start anywhere. The CPU can read and write pinned
/// memory. Copies and fills touch only the `count` bytes that they name, and the blocking ones have
/// ended when they return.
pub unsafe trait Memory {
    /// `aclrtMalloc`. The contents are undefined.
    fn malloc(&self, size: usize, policy: AllocPolicy) -> HalResult<NonNull<u8>> {
        unsupported!(aclrtMalloc, size, policy)
    }

    /// `aclrtFree`: does not wait for queued work.
    ///
    /// # Safety
    ///
    /// `memory` must come from [`malloc`](Self::malloc), and nothing may use it any more.
    unsafe fn free(&self, memory: NonNull<u8>) -> HalResult<()> {
        unsupported!(aclrtFree, memory)
    }

    /// `aclrtMallocHost`: pinned host memory. The contents are undefined.
    fn malloc_host(&self, size: usize) -> HalResult<NonNull<u8>> {
        unsupported!(aclrtMallocHost, size)
    }

    /// `aclrtFreeHost`: does not wait for queued work.
    ///
    /// # Safety
    ///
    /// `memory` must come from [`malloc_host`](Self::malloc_host), and nothing may use it any more.
    unsafe fn free_host(&self, memory: NonNull<u8>) -> HalResult<()> {
        unsupported!(aclrtFreeHost, memory)
    }

    /// `aclrtGetMemInfo` for the current device's high-bandwidth memory.
    fn memory_info(&self) -> HalResult<MemoryInfo> {
        unsupported!(aclrtGetMemInfo)
    }

    /// `aclrtMemcpy`: blocks until the bytes have moved, but waits for no stream.
    ///
    /// # Safety
    ///
    /// Both ranges must be valid and apart, and no queued work may conflict with the copy.
    unsafe fn memcpy(
        &self,
        dst: *mut u8,
        src: *const u8,
        count: usize,
        kind: CopyKind,
    ) -> HalResult<()> {
        unsupported!(aclrtMemcpy, dst, src, count, kind)
    }

    /// `aclrtMemcpyAsync`. With pageable memory on one side it waits for the stream, then copies.
    ///
    /// # Safety
    ///
    /// `stream` must be live. Both ranges must be apart, and stay valid and free of conflicting use
    /// until the task has ended.
    unsafe fn memcpy_async(
        &self,
        dst: *mut u8,
        src: *const u8,
        count: usize,
        kind: CopyKind,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        unsupported!(aclrtMemcpyAsync, dst, src, count, kind, stream)
    }

    /// `aclrtMemset` on device or pinned memory: blocks, but waits for no stream.
    ///
    /// # Safety
    ///
    /// The range must be valid, and no queued work may use it.
    unsafe fn memset(&self, dst: *mut u8, value: u8, count: usize) -> HalResult<()> {
        unsupported!(aclrtMemset, dst, value, count)
    }

    /// `aclrtMemsetAsync`. Host memory is filled at once, outside the stream's order.
    ///
    /// # Safety
    ///
    /// `stream` must be live. The range must stay valid and otherwise unused until the task has ended.
    unsafe fn memset_async(
        &self,
        dst: *mut u8,
        value: u8,
        count: usize,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        unsupported!(aclrtMemsetAsync, dst, value, count, stream)
    }
}
