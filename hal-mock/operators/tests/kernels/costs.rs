//! A kernel moves and allocates no more bytes than its job needs.

use std::alloc::{GlobalAlloc, Layout, System};

use crate::calls::Call;

/// Refuses what no test's tensors need, so that a wasteful kernel fails on any machine.
struct Frugal;

const LARGEST_ALLOCATION: usize = 64 << 20;

#[global_allocator]
static ALLOCATOR: Frugal = Frugal;

// SAFETY: Each block is the system's, and NULL is how an allocator refuses.
unsafe impl GlobalAlloc for Frugal {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() > LARGEST_ALLOCATION {
            return std::ptr::null_mut();
        }
        // SAFETY: The caller vouches for the layout.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: The block came from `alloc`, with this layout.
        unsafe { System.dealloc(block, layout) }
    }
}

fn bytes_moved(line: &str) -> usize {
    let mut call = Call::parse(line);
    call.run().unwrap();
    call.device.bytes_moved
}

#[test]
fn an_embedding_reads_only_the_rows_that_it_takes() {
    let line = r#"["Embedding", {"type":0, "dims":[1000,8]}, {"type":3, "dims":[2], "in":[999,4]},
        {"type":0, "dims":[2,8]}]"#;
    assert_eq!(bytes_moved(line), 4 * (2 + 16 + 16));
}

#[test]
fn a_copy_into_a_cache_touches_only_the_named_rows() {
    let line = r#"["InplaceIndexCopy", {"type":0, "dims":[1000,8]}, 0,
        {"type":3, "dims":[2], "in":[999,4]}, {"type":0, "dims":[2,8]}]"#;
    assert_eq!(bytes_moved(line), 4 * (2 + 16 + 16));
}

#[test]
fn a_weight_that_a_batch_shares_is_read_once() {
    let line = r#"["Matmul", {"type":0, "dims":[9,2,5]}, {"type":0, "dims":[5,7]},
        {"type":0, "dims":[9,2,7]}, 0]"#;
    assert_eq!(bytes_moved(line), 4 * (90 + 35 + 126));
}

#[test]
fn an_empty_output_costs_nothing_however_wide_it_is() {
    let line = r#"["ConstantPadNd", {"type":0, "dims":[0,1]}, [0,1073741823],
        {"type":0, "value":0}, {"type":0, "dims":[0,1073741824]}]"#;
    assert_eq!(bytes_moved(line), 0);
}

#[test]
fn a_norm_of_empty_rows_keeps_no_statistics_that_nobody_takes() {
    let line = r#"["LayerNorm", {"type":0, "dims":[1073741824,0]}, [0], null, null, 0.1,
        {"type":0, "dims":[1073741824,0]}, null, null]"#;
    assert_eq!(bytes_moved(line), 0);
}

#[test]
fn the_gradient_of_a_norm_of_no_rows_costs_nothing() {
    let line = r#"["LayerNormBackward", {"type":0, "dims":[0,1073741824]},
        {"type":0, "dims":[0,1073741824]}, [1073741824], {"type":0, "dims":[0,1]},
        {"type":0, "dims":[0,1]}, null, null, {"flags":[true,false,false]},
        {"type":0, "dims":[0,1073741824]}, null, null]"#;
    assert_eq!(bytes_moved(line), 0);
}

#[test]
fn the_gradient_of_empty_embeddings_only_checks_the_indices() {
    let line = r#"["EmbeddingDenseBackward", {"type":0, "dims":[1,0]},
        {"type":3, "dims":[1], "in":[7]}, 1073741824, -1, true, {"type":0, "dims":[1073741824,0]}]"#;
    assert_eq!(bytes_moved(line), 4);
}
