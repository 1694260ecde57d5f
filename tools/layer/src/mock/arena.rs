//! The memory of the simulated NPU. It takes RAM only where it is touched, and no descriptor.
//!
//! Each slab is mapped twice. The program gets addresses in the first mapping, whose pages we
//! protect. The NPU works through the second, which is always open.

use std::collections::{BTreeSet, HashMap};
use std::ffi::c_int;
use std::fs::File;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::ptr::{self, NonNull};
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::{io, iter};

use aclguard_hal_mock::c_interface::{Contents, Pages};
use libc::{MAP_FAILED, PROT_NONE, PROT_READ, PROT_WRITE};

use crate::process::lock;
use crate::system::signals;
use crate::trap;

pub const OPEN: c_int = PROT_READ | PROT_WRITE;
const SMALLEST_SLAB: usize = 16 << 20;

struct Slab {
    start: AtomicUsize,
    size: AtomicUsize,
    /// The start of the NPU's mapping.
    second: AtomicUsize,
    /// The CPU of a real machine could not address it.
    is_hidden: AtomicBool,
}

/// Signal handlers search these, so they have no lock. A class doubles its slabs, so few are needed.
static SLABS: [Slab; 1024] = [const {
    Slab {
        start: AtomicUsize::new(0),
        size: AtomicUsize::new(0),
        second: AtomicUsize::new(0),
        is_hidden: AtomicBool::new(false),
    }
}; _];
static SLAB_COUNT: AtomicUsize = AtomicUsize::new(0);
static CHANGES: AtomicU64 = AtomicU64::new(0);
static WAS_OPENED: AtomicBool = AtomicBool::new(false);

impl Slab {
    fn addresses(&self) -> Range<usize> {
        let start = self.start.load(Relaxed);
        start..start + self.size.load(Relaxed)
    }

    /// What the CPU may do where no task is pending.
    fn access(&self) -> c_int {
        if self.is_hidden.load(Relaxed) { PROT_NONE } else { OPEN }
    }
}

fn slabs() -> &'static [Slab] {
    &SLABS[..SLAB_COUNT.load(Acquire)]
}

fn slab_at(address: usize) -> Option<&'static Slab> {
    slabs().iter().find(|slab| slab.addresses().contains(&address))
}

#[inline]
pub fn is_empty() -> bool {
    SLAB_COUNT.load(Relaxed) == 0
}

pub fn holds(address: usize) -> bool {
    slab_at(address).is_some()
}

pub fn is_hidden(address: usize) -> bool {
    slab_at(address).is_some_and(|slab| slab.is_hidden.load(Relaxed))
}

/// The address at which our own code reaches the same byte.
pub fn for_npu(address: usize) -> usize {
    slab_at(address)
        .map_or(address, |slab| slab.second.load(Relaxed) + (address - slab.addresses().start))
}

pub fn page_size() -> usize {
    // SAFETY: it has no precondition.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// The pages that hold any of these addresses.
pub fn pages_around(addresses: &Range<usize>) -> Range<usize> {
    let page = page_size();
    addresses.start - addresses.start % page..addresses.end.next_multiple_of(page)
}

/// Sets what the CPU may do with the pages around these addresses, as far as their slab reaches.
pub fn protect(addresses: Range<usize>, access: c_int) -> bool {
    let Some(slab) = slab_at(addresses.start) else { return false };
    let pages = pages_around(&(addresses.start..addresses.end.min(slab.addresses().end)));
    // SAFETY: the pages are a slab's first mapping, through which none of our references go.
    let result = unsafe { libc::mprotect(pages.start as *mut _, pages.len(), access) };
    CHANGES.fetch_add(1, Release);
    result == 0
}

/// How often any protection has changed.
pub fn changes() -> u64 {
    CHANGES.load(Acquire)
}

/// Lets the CPU use these addresses until the next [`close`]. It takes no lock.
pub fn open(addresses: Range<usize>) -> bool {
    let is_open = protect(addresses, OPEN);
    WAS_OPENED.store(true, Release);
    is_open
}

/// Hides device memory again, and returns whether anything had been opened.
#[inline]
pub fn close() -> bool {
    let was_opened = WAS_OPENED.load(Relaxed) && WAS_OPENED.swap(false, Acquire);
    for slab in slabs().iter().take_while(|_| was_opened).filter(|it| it.access() == PROT_NONE) {
        protect(slab.addresses(), PROT_NONE);
    }
    was_opened
}

/// A forked child has none of its parent's tasks, and starts with no slab of its own.
pub fn forget_after_fork() {
    slabs().iter().for_each(|slab| _ = protect(slab.addresses(), slab.access()));
    SLAB_COUNT.store(0, Release);
}

fn mapped(start: *mut libc::c_void) -> io::Result<usize> {
    if start == MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(start as usize) }
}

/// Maps a file, or zeros, so that it can be mapped a second time.
///
/// # Safety
///
/// With an address, whatever is there is lost.
unsafe fn map(at: Option<usize>, size: usize, file: Option<&File>) -> io::Result<usize> {
    let source = if file.is_some() { 0 } else { libc::MAP_ANONYMOUS | libc::MAP_NORESERVE };
    let flags = libc::MAP_SHARED | source | at.map_or(0, |_| libc::MAP_FIXED);
    let (at, file) = (at.unwrap_or(0) as *mut _, file.map_or(-1, File::as_raw_fd));
    // SAFETY: the caller's promise.
    mapped(unsafe { libc::mmap(at, size, OPEN, flags, file, 0) })
}

/// Shows the shared pages at `from`, in the NPU's mapping, at `to` as well.
///
/// # Safety
///
/// Whatever is at `to` is lost.
unsafe fn duplicate(from: usize, to: usize, size: usize) -> io::Result<()> {
    let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
    // SAFETY: with an old size of 0 the first mapping stays.
    if mapped(unsafe { libc::mremap(from as *mut _, 0, size, flags, to) }).is_ok() {
        return Ok(());
    }
    // QEMU refuses that size. This way needs Linux 5.13, which many Ascend hosts lack.
    let flags = flags | libc::MREMAP_DONTUNMAP;
    // SAFETY: the flag keeps the first mapping, and shared pages keep their bytes.
    mapped(unsafe { libc::mremap(from as *mut _, size, size, flags, to) })?;
    // SAFETY: the NPU's mapping is always open. This only tells QEMU that it is still there.
    unsafe { libc::mprotect(from as *mut _, size, OPEN) };
    Ok(())
}

/// Puts other pages behind these, for the program and for the NPU.
///
/// # Safety
///
/// They must lie in one block of the arena, whose bytes there are lost.
unsafe fn replace(pages: Range<usize>, contents: Contents<'_>) -> io::Result<()> {
    let (second, size) = (for_npu(pages.start), pages.len());
    // SAFETY: the caller's promise.
    unsafe {
        match contents {
            Contents::Zeros => _ = map(Some(second), size, None)?,
            Contents::File(file) => _ = map(Some(second), size, Some(file))?,
            Contents::Same(other) => duplicate(for_npu(other), second, size)?,
        }
        duplicate(second, pages.start, size)?;
    }
    let access = slab_at(pages.start).map_or(OPEN, Slab::access);
    protect(pages, access);
    Ok(())
}

/// The blocks of one size.
#[derive(Default)]
struct Class {
    free: Vec<usize>,
    /// The part of the latest slab that no block has had.
    unused: Range<usize>,
    bytes_mapped: usize,
}

/// Gives out blocks of whole pages, each a power of two. Addresses cost nothing, so none is split.
pub struct Arena {
    hides_devices: bool,
    /// The key says whether a class is hidden, and the size of its blocks.
    classes: Mutex<HashMap<(bool, usize), Class>>,
    /// The starts of the pages that were replaced in blocks that are still out.
    replaced: Mutex<BTreeSet<usize>>,
}

fn block_size(size: usize) -> Option<usize> {
    size.max(page_size()).checked_next_power_of_two()
}

/// Call it under the lock of the classes.
fn new_slab(size: usize, is_hidden: bool) -> Option<Range<usize>> {
    let slab = SLABS.get(SLAB_COUNT.load(Relaxed))?;
    // SAFETY: the mapping is new, and its second half takes the place of the first.
    let start = unsafe {
        let start = map(None, size.checked_mul(2)?, None).ok()?;
        duplicate(start + size, start, size).ok()?;
        // A core dump would give RAM to every page.
        libc::madvise(start as *mut _, size * 2, libc::MADV_DONTDUMP);
        start
    };
    slab.start.store(start, Relaxed);
    slab.size.store(size, Relaxed);
    slab.second.store(start + size, Relaxed);
    slab.is_hidden.store(is_hidden, Relaxed);
    SLAB_COUNT.fetch_add(1, Release);
    if trap::is_enabled() {
        signals::install();
    }
    protect(slab.addresses(), slab.access()).then(|| slab.addresses())
}

impl Arena {
    pub fn new(hides_devices: bool) -> Self {
        Self { hides_devices, classes: Mutex::default(), replaced: Mutex::default() }
    }
}

// SAFETY: a block is zeros when its slab is new and after `free`, and is in one list or one owner's.
unsafe impl Pages for Arena {
    fn allocate(&self, size: usize, is_device: bool) -> Option<NonNull<u8>> {
        let (is_hidden, size) = (is_device && self.hides_devices, block_size(size)?);
        let mut classes = lock(&self.classes);
        let class = classes.entry((is_hidden, size)).or_default();
        if class.free.is_empty() && class.unused.is_empty() {
            // A limit on addresses may leave room for less.
            let wanted =
                class.bytes_mapped.max(size).max(SMALLEST_SLAB).checked_next_power_of_two();
            let mut sizes = iter::successors(wanted, |&it| (it > size).then_some(it / 2));
            class.unused = sizes.find_map(|size| new_slab(size, is_hidden))?;
            class.bytes_mapped += class.unused.len();
        }
        let start = class.free.pop().unwrap_or_else(|| {
            class.unused.start += size;
            class.unused.start - size
        });
        NonNull::new(start as *mut u8)
    }

    unsafe fn free(&self, first: NonNull<u8>, size: usize) {
        let (start, size) = (first.addr().get(), block_size(size).unwrap_or(size));
        let was_replaced =
            lock(&self.replaced).extract_if(start..start + size, |_| true).count() > 0;
        // Clearing pages that are another's would clear them for their owner too. A block must also
        // be one mapping again, or it could not be shown elsewhere as physical memory.
        // SAFETY: the block is ours again.
        if was_replaced && unsafe { replace(start..start + size, Contents::Zeros) }.is_err() {
            return;
        }
        // SAFETY: the block is ours again. This gives its RAM back, and leaves zeros.
        if unsafe { libc::madvise(for_npu(start) as *mut _, size, libc::MADV_REMOVE) } == 0 {
            lock(&self.classes).entry((is_hidden(start), size)).or_default().free.push(start);
        }
    }

    fn for_npu(&self, address: NonNull<u8>) -> NonNull<u8> {
        NonNull::new(for_npu(address.addr().get()) as *mut u8).unwrap_or(address)
    }

    fn pages_around(&self, addresses: Range<usize>) -> io::Result<Range<usize>> {
        Ok(pages_around(&addresses))
    }

    unsafe fn replace(&self, pages: Range<usize>, contents: Contents<'_>) -> io::Result<()> {
        lock(&self.replaced).insert(pages.start);
        // SAFETY: the caller's promise.
        unsafe { replace(pages, contents) }
    }
}

/// Memory to run on, which a signal handler can get.
pub struct Stack(Range<usize>);

impl Stack {
    pub fn new(size: usize) -> Option<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_STACK;
        // SAFETY: the mapping is new.
        let start =
            mapped(unsafe { libc::mmap(ptr::null_mut(), size, OPEN, flags, -1, 0) }).ok()?;
        Some(Self(start..start + size))
    }

    pub fn start(&self) -> *mut u8 {
        self.0.start as *mut u8
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        // SAFETY: it is our own mapping, and nothing runs on it any more.
        unsafe { libc::munmap(self.start().cast(), self.0.len()) };
    }
}
