//! A backend that gives out addresses and does nothing else.

use std::hint::black_box;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};

use aclguard_hal::HalResult;

use crate::process::SIZE;

const FIRST_ADDRESS: NonZeroUsize = NonZeroUsize::new(0x12C0_0000).unwrap();

#[derive(Default)]
pub struct Idle {
    taken: AtomicUsize,
}

impl Idle {
    /// An address with room for `size` bytes, and as many behind them.
    pub fn take(&self, size: usize) -> NonZeroUsize {
        let room = 2 * size.next_multiple_of(SIZE);
        FIRST_ADDRESS.saturating_add(SIZE + self.taken.fetch_add(room, Ordering::Relaxed))
    }

    #[inline]
    pub fn work(&self) -> HalResult<()> {
        black_box(Ok(()))
    }
}
