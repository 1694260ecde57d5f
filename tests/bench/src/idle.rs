//! A backend that gives out addresses and does nothing else.

use std::ffi::CStr;
use std::hint::black_box;
use std::num::NonZeroUsize;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use aclguard_hal::*;

use crate::process::SIZE;

const FIRST_ADDRESS: NonZeroUsize = NonZeroUsize::new(0x12C0_0000).unwrap();

#[derive(Default)]
pub struct Idle {
    taken: AtomicUsize,
    call_time: Duration,
}

impl Idle {
    pub fn spinning(call_time: Duration) -> Self {
        Self { call_time, ..Self::default() }
    }

    /// An address with room for `size` bytes, and as many behind them.
    pub fn take(&self, size: usize) -> NonZeroUsize {
        let room = 2 * size.next_multiple_of(SIZE);
        FIRST_ADDRESS.saturating_add(SIZE + self.taken.fetch_add(room, Ordering::Relaxed))
    }

    #[inline]
    pub fn work(&self) -> HalResult<()> {
        if !self.call_time.is_zero() {
            let start = Instant::now();
            while start.elapsed() < self.call_time {}
        }
        black_box(Ok(()))
    }
}

/// Implements an area with methods that ignore their arguments and succeed.
macro_rules! succeed {
    ($area:ident { $([$($unsafe:tt)?] $name:ident($($parameter:ty),*) -> $output:ty = $value:expr;)* }) => {
        // SAFETY: no work is ever queued, and the benchmark's host never touches device memory.
        unsafe impl $area for Idle {
            $($($unsafe)? fn $name(&self $(, _: $parameter)*) -> HalResult<$output> {
                let value: fn(&Self) -> $output = $value;
                black_box(Ok(value(self)))
            })*
        }
    };
}

succeed!(Hal {});
succeed!(Events {});
succeed!(Callbacks {});
succeed!(Lifecycle {
    [] init(Option<&CStr>) -> () = |_| ();
    [unsafe] finalize() -> () = |_| ();
});
succeed!(Devices {
    [] set_device(i32) -> () = |_| ();
    [unsafe] reset_device(i32) -> () = |_| ();
    [] current_context() -> RawContext = |_| RawContext(FIRST_ADDRESS);
    [unsafe] set_current_context(RawContext) -> () = |_| ();
});
succeed!(Streams {
    [] create_stream(u32, StreamFlags) -> RawStream = |hal| RawStream(hal.take(SIZE));
    [unsafe] destroy_stream(RawStream) -> () = |_| ();
    [unsafe] synchronize_stream(Option<RawStream>, Timeout) -> () = |_| ();
});
succeed!(Memory {
    [] malloc(usize, AllocPolicy) -> NonNull<u8> = |hal| NonNull::without_provenance(hal.take(SIZE));
    [unsafe] free(NonNull<u8>) -> () = |_| ();
    [unsafe] memset(*mut u8, u8, usize) -> () = |_| ();
    [unsafe] memcpy_async(*mut u8, *const u8, usize, CopyKind, Option<RawStream>) -> () = |_| ();
});
