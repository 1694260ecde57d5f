//! Where the bytes of allocations come from.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

/// A source of memory. It serves `aclguard run --mock`, and is not part of the public API.
///
/// # Safety
///
/// What `allocate` returns must be zeros that nothing else uses until `free`, and `for_npu` must
/// give a pointer through which all of them can be read and written.
pub unsafe trait Pages: Send + Sync {
    /// At least one byte, at the address that the program gets.
    fn allocate(&self, size: usize, is_device: bool) -> Option<NonNull<u8>>;

    /// # Safety
    ///
    /// `allocate` must have returned `first` for this size, and it must not be used again.
    unsafe fn free(&self, first: NonNull<u8>, size: usize);

    /// The address at which the NPU reaches the same bytes.
    fn for_npu(&self, address: NonNull<u8>) -> NonNull<u8> {
        address
    }
}

/// Rust's allocator. With no alignment to keep, it leaves large blocks untouched.
pub(crate) struct Allocator;

// SAFETY: these are the promises of `alloc_zeroed`.
unsafe impl Pages for Allocator {
    fn allocate(&self, size: usize, _: bool) -> Option<NonNull<u8>> {
        let layout = Layout::array::<u8>(size).ok().filter(|_| size > 0)?;
        // SAFETY: the size is not 0.
        NonNull::new(unsafe { alloc::alloc_zeroed(layout) })
    }

    unsafe fn free(&self, first: NonNull<u8>, size: usize) {
        // SAFETY: `allocate` made this same layout.
        unsafe { alloc::dealloc(first.as_ptr(), Layout::from_size_align_unchecked(size, 1)) }
    }
}
