//! The accelerator's memory: a static array, handed out first-fit in aligned blocks.

use core::ops::Range;
use core::ptr::NonNull;
use core::sync::atomic::{AtomicBool, Ordering};

use heapless::Vec;

const BLOCKS: u8 = 128;
const MOST_ALLOCATIONS: usize = 64;

#[repr(align(64))]
struct Block {
    _bytes: [u8; 64],
}

/// The runner finds it by this name, to count it apart.
#[unsafe(no_mangle)]
static mut ACCELERATOR_ARENA: [Block; BLOCKS as usize] = [const { Block { _bytes: [0; _] } }; _];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Device,
    Pinned,
}

struct Allocation {
    blocks: Range<u8>,
    kind: Kind,
}

pub struct Arena {
    /// In order of address.
    allocations: Vec<Allocation, MOST_ALLOCATIONS>,
}

fn address_of(block: u8) -> *mut u8 {
    (&raw mut ACCELERATOR_ARENA).cast::<Block>().wrapping_add(block.into()).cast()
}

impl Arena {
    /// The arena, the first time that this is called.
    pub fn take() -> Option<Self> {
        static IS_TAKEN: AtomicBool = AtomicBool::new(false);
        (!IS_TAKEN.swap(true, Ordering::Relaxed)).then_some(Self { allocations: Vec::new() })
    }

    pub fn allocate(&mut self, size: usize, kind: Kind) -> Option<NonNull<u8>> {
        let count = u8::try_from(size.div_ceil(size_of::<Block>()).max(1)).ok()?;
        let gap_starts = [0].into_iter().chain(self.allocations.iter().map(|used| used.blocks.end));
        let gap_ends = self.allocations.iter().map(|used| used.blocks.start).chain([BLOCKS]);
        let (index, (start, _)) =
            gap_starts.zip(gap_ends).enumerate().find(|(_, (start, end))| end - start >= count)?;
        self.allocations.insert(index, Allocation { blocks: start..start + count, kind }).ok()?;
        NonNull::new(address_of(start))
    }

    /// `None` unless an allocation of that kind starts at `address`.
    pub fn free(&mut self, address: NonNull<u8>, kind: Kind) -> Option<()> {
        let index = self.allocations.iter().position(|used| {
            address_of(used.blocks.start) == address.as_ptr() && used.kind == kind
        })?;
        self.allocations.remove(index);
        Some(())
    }

    /// `None` for memory that is not allocated here.
    pub fn kind_at(&self, address: *const u8) -> Option<Kind> {
        let holds_address = |used: &&Allocation| {
            (address_of(used.blocks.start)..address_of(used.blocks.end))
                .contains(&address.cast_mut())
        };
        self.allocations.iter().find(holds_address).map(|used| used.kind)
    }

    pub fn is_unused(&self) -> bool {
        self.allocations.is_empty()
    }
}
