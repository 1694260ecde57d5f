//! Where the bytes of allocations come from.

use std::alloc::{self, Layout};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

/// What takes the place of some pages.
#[derive(Clone, Copy, Debug)]
pub enum Contents<'a> {
    /// New pages of zeros.
    Zeros,
    /// The start of a file.
    File(&'a File),
    /// The pages at this address of the same source.
    Same(usize),
}

/// A source of memory. It serves `aclguard run --mock`, and is not part of the public API.
///
/// # Safety
///
/// What `allocate` returns must be zeros that nothing else uses until `free`, and `for_npu` must
/// give a pointer through which all of them can be read and written. `pages_around` must stay within
/// the block that holds the addresses.
pub unsafe trait Pages: Send + Sync {
    /// Gives a block of at least one byte, at the address that the program gets.
    fn allocate(&self, size: usize, is_device: bool) -> Option<NonNull<u8>>;

    /// Takes a block back, even one whose pages were replaced.
    ///
    /// # Safety
    ///
    /// `allocate` must have returned `first` for this size, and it must not be used again.
    unsafe fn free(&self, first: NonNull<u8>, size: usize);

    /// The address at which the NPU reaches the same bytes.
    fn for_npu(&self, address: NonNull<u8>) -> NonNull<u8> {
        address
    }

    /// The pages that hold any of these addresses, if pages can be replaced.
    fn pages_around(&self, _addresses: Range<usize>) -> io::Result<Range<usize>> {
        Err(ErrorKind::Unsupported.into())
    }

    /// Puts other pages behind these addresses, for the program and for the NPU.
    ///
    /// # Safety
    ///
    /// The addresses must lie in one block, whose bytes there are lost.
    unsafe fn replace(&self, _pages: Range<usize>, _contents: Contents<'_>) -> io::Result<()> {
        Err(ErrorKind::Unsupported.into())
    }
}

/// A block of a source, which goes back to the source when this is dropped.
pub(crate) struct Lease {
    source: Arc<dyn Pages>,
    first: NonNull<u8>,
    size: usize,
}

// SAFETY: a lease owns its block, which is plain bytes.
unsafe impl Send for Lease {}

impl Lease {
    pub fn new(source: &Arc<dyn Pages>, size: usize, is_device: bool) -> Option<Self> {
        let first = (size > 0).then(|| source.allocate(size, is_device))??;
        Some(Self { source: Arc::clone(source), first, size })
    }

    pub fn first(&self) -> NonNull<u8> {
        self.first
    }

    pub fn start(&self) -> usize {
        self.first.addr().get()
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn addresses(&self) -> Range<usize> {
        self.start()..self.start() + self.size
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // SAFETY: the block was allocated with this size, and only its lease releases it.
        unsafe { self.source.free(self.first, self.size) }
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
