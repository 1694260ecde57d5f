//! That checking allocates nothing once it is warm, and does not grow with age.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use aclguard_core::internal::{Call, FOREVER};
use anyhow::Result;

use crate::process::{Process, SIZE, handle};
use crate::table::{Reach, Table};
use crate::work::{ALL_WORK, Load, Workshop};

const CALLS_PER_LIFE: usize = 12;

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: it passes every request on unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Relaxed);
        LIVE_BYTES.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller's promise is the one that this needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: `alloc` got it from there.
        unsafe { System.dealloc(memory, layout) }
    }
}

/// No handle or address is given out twice.
fn create_use_and_destroy(process: &Process, main: aclguard_hal::RawStream) {
    let (stream, event) = (process.stream(), process.event());
    let buffers @ [from, to] = [SIZE; 2].map(|size| process.allocate(size, None));
    process.copy(stream, from, to);
    process.order(event, stream, main);
    process.tell(Call::SynchronizeStream(handle(main), FOREVER));
    buffers.into_iter().for_each(|buffer| process.free(buffer));
    process.tell(Call::DestroyEvent(event));
    process.tell(Call::DestroyStream { stream: handle(stream), force: false });
}

pub fn measure(table: &mut Table) -> Result<()> {
    let workshop = Workshop::new(Load { past_calls: 1_000_000, ..Load::of(1000) });
    let before = ALLOCATIONS.load(Relaxed);
    ALL_WORK.into_iter().for_each(|work| _ = workshop.time(work));
    let count = (ALLOCATIONS.load(Relaxed) - before) as f64;
    table.row(
        "Heap allocations in steady state",
        count,
        Reach::Limit(0.0),
        "a round of each kind of call",
    );

    let (before, process) = (LIVE_BYTES.load(Relaxed), Process::new());
    let main = process.stream();
    let [young, old] = [1_000_000, 9_000_000].map(|calls| {
        (0..calls / CALLS_PER_LIFE).for_each(|_| create_use_and_destroy(&process, main));
        LIVE_BYTES.load(Relaxed) - before
    });
    let (name, from) =
        ("Memory after 10 million calls / 1 million", format!("{old} / {young} bytes"));
    table.row(name, old as f64 / young as f64, Reach::Limit(1.1), &from);
    Ok(())
}
