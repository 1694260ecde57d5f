//! The real memory behind device and pinned allocations.
//!
//! The caller holds raw pointers into it, so nothing here makes a reference to bytes that are in use.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt;
use std::ptr::NonNull;
use std::slice;
use std::sync::Arc;

use crate::pages::{Allocator, Lease, Pages};
use crate::prelude::*;

const ALIGNMENT: usize = 64;
pub(super) const FRESH_BYTE: u8 = 0xA5;
/// Fresh memory is filled in pieces of this size, so that what is never used takes no RAM.
const PIECE: usize = 64 << 10;
static ZEROS: [u8; PIECE] = [0; PIECE];

/// Reserved behind each allocation, so that an address just past it is not taken for the caller's.
const GUARD_BYTES: usize = 256;
/// Nothing of the caller's lies below this address, but an offset from a null pointer does.
const NULL_PAGE_END: usize = 4096;

/// Freed blocks stay allocated up to these limits. Until then the system cannot reuse their
/// addresses, which is how a stale pointer is told from pageable memory or a newer allocation.
const QUARANTINE_BYTES: usize = 64 << 20;
const QUARANTINE_BLOCKS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Pool {
    Device(i32),
    Pinned,
}

impl fmt::Display for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Device(device) => write!(f, "the memory of device {device}"),
            Self::Pinned => f.write_str("pinned host memory"),
        }
    }
}

/// Names one allocation for good, even if its address comes round again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct BlockId {
    start: usize,
    serial: u64,
}

struct Block {
    id: BlockId,
    /// Where the NPU reaches its bytes.
    bytes: NonNull<u8>,
    /// `None` for memory that the caller owns, and has only made known.
    owned: Option<Lease>,
    size: usize,
    pool: Pool,
    freed: bool,
    /// The pieces that have been filled. It is empty if no further one will be.
    filled: RefCell<BTreeSet<usize>>,
}

// SAFETY: a block owns its memory, which is plain bytes.
unsafe impl Send for Block {}

impl Block {
    /// The addresses that it keeps from any other use, counted from its start.
    fn room(&self) -> usize {
        if self.owned.is_some() { self.size + GUARD_BYTES } else { self.size }
    }

    /// It may be only a part of a pageable buffer.
    fn is_registration(&self) -> bool {
        self.owned.is_none() && self.pool == Pool::Pinned
    }

    /// Fills the pieces around these offsets that nothing has used yet.
    fn fill(&self, offsets: std::ops::Range<usize>) {
        let mut filled = self.filled.borrow_mut();
        if filled.is_empty() {
            return;
        }
        for piece in offsets.start / PIECE..offsets.end.div_ceil(PIECE) {
            if filled.insert(piece) {
                let size = PIECE.min(self.size - piece * PIECE);
                // SAFETY: the piece lies in the block, and no task has been given any of it.
                let piece = unsafe {
                    slice::from_raw_parts_mut(self.bytes.as_ptr().add(piece * PIECE), size)
                };
                // A program that wrongly wrote here with the CPU keeps what it wrote.
                if *piece == ZEROS[..size] {
                    piece.fill(FRESH_BYTE);
                }
            }
        }
    }
}

/// The memory that an address belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allocation {
    /// Its first address.
    pub start: usize,
    /// In bytes.
    pub size: usize,
    /// `None` for host memory.
    pub device: Option<i32>,
    /// It was freed, and its addresses are still held back.
    pub is_freed: bool,
}

/// A range that lies within one live allocation.
pub(super) struct Found {
    pub block: BlockId,
    pub pool: Pool,
    pub is_registered: bool,
    /// Where the NPU reaches the bytes. It is valid wherever the address came from.
    pub pointer: *mut u8,
}

pub(crate) struct Heap {
    device_capacity: usize,
    pinned_capacity: usize,
    pub pages: Arc<dyn Pages>,
    pub cpu_reaches_devices: bool,
    used: BTreeMap<Pool, usize>,
    pub peaks: BTreeMap<Pool, usize>,
    /// Live and quarantined blocks, by address.
    blocks: BTreeMap<usize, Block>,
    quarantine: VecDeque<usize>,
    quarantined_bytes: usize,
    pub allocations_made: u64,
}

/// A heap with no room.
impl Default for Heap {
    fn default() -> Self {
        Self::new(0, 0)
    }
}

impl Heap {
    pub(super) fn new(device_capacity: usize, pinned_capacity: usize) -> Self {
        Self {
            device_capacity,
            pinned_capacity,
            pages: Arc::new(Allocator),
            cpu_reaches_devices: false,
            used: BTreeMap::new(),
            peaks: BTreeMap::new(),
            blocks: BTreeMap::new(),
            quarantine: VecDeque::new(),
            quarantined_bytes: 0,
            allocations_made: 0,
        }
    }

    pub fn live_allocations(&self) -> usize {
        self.blocks.len() - self.quarantine.len()
    }

    pub fn info(&self, pool: Pool) -> MemoryInfo {
        let total = if pool == Pool::Pinned { self.pinned_capacity } else { self.device_capacity };
        MemoryInfo { free: total - self.used.get(&pool).unwrap_or(&0), total }
    }

    /// Counts `size` bytes of the pool as used.
    pub fn reserve(&mut self, pool: Pool, size: usize) -> Outcome {
        let free = self.info(pool).free;
        let reason = format_args!("{size} bytes do not fit in {pool}, where {free} are free");
        require(size <= free, AclCode::RT_MEMORY_ALLOCATION, reason)?;
        let (used, peak) =
            (self.used.entry(pool).or_default(), self.peaks.entry(pool).or_default());
        *used += size;
        *peak = (*peak).max(*used);
        Ok(())
    }

    pub fn release(&mut self, pool: Pool, size: usize) {
        *self.used.entry(pool).or_default() -= size;
    }

    /// Takes a block from the source of pages, without counting it against any pool.
    pub fn lease(&self, size: usize, is_device: bool) -> Outcome<Lease> {
        let lacking = || format!("the system has no {size} bytes");
        Lease::new(&self.pages, size, is_device)
            .ok_or_else(|| Failure::new(AclCode::RT_MEMORY_ALLOCATION, lacking()))
    }

    pub fn allocate(&mut self, pool: Pool, size: usize) -> Outcome<NonNull<u8>> {
        self.allocate_aligned(pool, size, ALIGNMENT)
    }

    pub(super) fn allocate_aligned(
        &mut self,
        pool: Pool,
        size: usize,
        alignment: usize,
    ) -> Outcome<NonNull<u8>> {
        self.reserve(pool, size)?;
        let request = size.saturating_add(GUARD_BYTES + alignment);
        let owned =
            self.lease(request, pool != Pool::Pinned).inspect_err(|_| self.release(pool, size))?;
        let first = owned.first();
        let padding = first.addr().get().next_multiple_of(alignment) - first.addr().get();
        // SAFETY: the request had room for the padding and for the bytes that are filled.
        let base = unsafe {
            let base = first.add(padding);
            self.pages.for_npu(base).write_bytes(FRESH_BYTE, PIECE.min(size + GUARD_BYTES));
            base
        };
        self.insert(base, Some(owned), size, pool);
        Ok(base)
    }

    fn insert(&mut self, base: NonNull<u8>, owned: Option<Lease>, size: usize, pool: Pool) {
        self.allocations_made += 1;
        let id = BlockId { start: base.addr().get(), serial: self.allocations_made };
        // Where the CPU has access, we cannot tell what it has used.
        let fills_later = owned.is_some() && pool != Pool::Pinned && !self.cpu_reaches_devices;
        let filled = RefCell::new(fills_later.then_some(0).into_iter().collect());
        let bytes = self.pages.for_npu(base);
        self.blocks.insert(id.start, Block { id, bytes, owned, size, pool, freed: false, filled });
    }

    /// Takes the caller's memory for some of `pool`, unless any of it is known already.
    pub fn adopt(&mut self, base: NonNull<u8>, size: usize, pool: Pool) {
        let (start, end) = (base.addr().get(), base.addr().get().saturating_add(size));
        if self.holder(start).is_none() && self.blocks.range(start..end).next().is_none() {
            self.insert(base, None, size, pool);
        }
    }

    pub fn disown(&mut self, start: usize) {
        if self.blocks.get(&start).is_some_and(|block| block.owned.is_none()) {
            self.blocks.remove(&start);
        }
    }

    fn holder(&self, address: usize) -> Option<&Block> {
        let (start, block) = self.blocks.range(..=address).next_back()?;
        (address - start < block.room()).then_some(block)
    }

    pub fn allocation_at(&self, address: usize) -> Option<Allocation> {
        let &Block { id, size, pool, freed, .. } = self.holder(address)?;
        let device = if let Pool::Device(device) = pool { Some(device) } else { None };
        Some(Allocation { start: id.start, size, device, is_freed: freed })
    }

    pub fn live_allocation(&self, address: usize) -> Outcome<Allocation> {
        let unknown = || format!("no allocation holds {address:#x}");
        let live = self.allocation_at(address).filter(|allocation| !allocation.is_freed);
        live.ok_or_else(|| Failure::new(AclCode::RT_PARAM_INVALID, unknown()))
    }

    /// The pool of the live allocation that starts at `address`.
    pub(super) fn pool_at(&self, address: usize) -> Option<Pool> {
        let block = self.blocks.get(&address)?;
        (!block.freed && block.owned.is_some()).then_some(block.pool)
    }

    pub(super) fn free(&mut self, address: usize) {
        self.disown(address);
        let Some(block) = self.blocks.get_mut(&address).filter(|block| !block.freed) else {
            return;
        };
        block.freed = true;
        *self.used.entry(block.pool).or_default() -= block.size;
        self.quarantined_bytes += block.size;
        self.quarantine.push_back(address);
        // The latest block stays, however large: it is the likeliest to be used by mistake.
        while self.quarantine.len() > QUARANTINE_BLOCKS
            || (self.quarantine.len() > 1 && self.quarantined_bytes > QUARANTINE_BYTES)
        {
            let oldest = self.quarantine.pop_front().and_then(|start| self.blocks.remove(&start));
            self.quarantined_bytes -= oldest.map_or(0, |block| block.size);
        }
    }

    /// Returns how many allocations the pool had.
    pub(super) fn free_all(&mut self, pool: Pool) -> usize {
        let live = self.blocks.values().filter(|block| block.pool == pool && !block.freed);
        let mut ids: Vec<BlockId> = live.map(|block| block.id).collect();
        // What stays in quarantine must not depend on the system's choice of addresses.
        ids.sort_by_key(|id| id.serial);
        ids.iter().for_each(|id| self.free(id.start));
        ids.len()
    }

    pub(super) fn is_live(&self, id: BlockId) -> bool {
        self.blocks.get(&id.start).is_some_and(|block| block.id == id && !block.freed)
    }

    /// Looks up `size` bytes, at least one. `None` if they have nothing to do with any allocation,
    /// and a reason if nobody may touch them.
    pub(super) fn find(&self, address: usize, size: usize) -> Result<Option<Found>, String> {
        let bad = |why: &str| Err(format!("the {size} bytes at {address:#x} {why}"));
        let end = address.checked_add(size).filter(|_| isize::try_from(size).is_ok());
        let Some(end) = end.filter(|_| address >= NULL_PAGE_END) else {
            return bad("are outside the address space");
        };
        let Some(block) = self.holder(address) else {
            let overlaps = self.blocks.range(address..end).any(|(_, it)| !it.is_registration());
            return if overlaps { bad("begin outside an allocation") } else { Ok(None) };
        };
        if block.freed {
            return bad("were freed");
        }
        let (start, is_registered) = (block.id.start, block.is_registration());
        if end - start > block.size && is_registered {
            return Ok(None);
        }
        if end - start > block.size {
            return bad(&format!("leave the allocation of {} bytes at {start:#x}", block.size));
        }
        block.fill(address - start..end - start);
        let pointer = block.bytes.as_ptr().wrapping_add(address - start);
        Ok(Some(Found { block: block.id, pool: block.pool, is_registered, pointer }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allocate_and_free(heap: &mut Heap, size: usize) -> usize {
        let address = heap.allocate(Pool::Pinned, size).unwrap().addr().get();
        heap.free(address);
        address
    }

    #[test]
    #[cfg_attr(miri, ignore = "thousands of allocations")]
    fn the_quarantine_holds_a_bounded_number_of_blocks() {
        let mut heap = Heap::new(0, 1);
        for _ in 0..QUARANTINE_BLOCKS + 10 {
            allocate_and_free(&mut heap, 1);
        }
        assert_eq!((heap.blocks.len(), heap.live_allocations()), (QUARANTINE_BLOCKS, 0));
    }

    #[test]
    fn an_oversized_block_stays_in_quarantine_only_until_the_next_free() {
        let mut heap = Heap::new(0, usize::MAX);
        let large = allocate_and_free(&mut heap, QUARANTINE_BYTES + 1);
        assert!(heap.find(large, 1).is_err());
        allocate_and_free(&mut heap, 1);
        assert_eq!((heap.blocks.len(), heap.quarantined_bytes), (1, 1));
    }

    #[test]
    fn a_newer_allocation_at_the_same_address_is_another_block() {
        let mut heap = Heap::new(0, 1);
        let address = heap.allocate(Pool::Pinned, 1).unwrap().addr().get();
        let current = heap.find(address, 1).unwrap().unwrap().block;
        assert!(heap.is_live(current));
        assert!(!heap.is_live(BlockId { serial: current.serial - 1, ..current }));
    }
}
