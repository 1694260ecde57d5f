//! No shapes, strides, offsets, types, values and attributes make an operator's kernel panic, or
//! touch a byte that is no element of its tensors.
#![no_main]

use std::sync::LazyLock;

use aclguard_fuzz as _;
use disturbed::Draft;

#[expect(dead_code, reason = "the kernels' tests use the rest")]
#[path = "../../../hal-mock/operators/tests/kernels/calls.rs"]
mod calls;
#[expect(dead_code, reason = "the kernels' tests use the rest")]
#[path = "../../../hal-mock/operators/tests/kernels/device.rs"]
mod device;
#[path = "../../../hal-mock/operators/tests/kernels/disturbed.rs"]
mod disturbed;

static STORED: LazyLock<Vec<Draft>> =
    LazyLock::new(|| calls::stored().iter().map(Draft::new).collect());

/// The first two bytes choose a stored call, and the others disturb it.
fn decode(bytes: &[u8]) -> Option<Draft> {
    let (number, changes) = bytes.split_first_chunk()?;
    Some(STORED[usize::from(u16::from_le_bytes(*number)) % STORED.len()].disturbed(changes))
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(draft) = decode(bytes) else { return };
    // An input's bytes do not tell a reader what the call was.
    if std::env::var_os("ACLGUARD_SHOW_CALL").is_some() {
        eprintln!("{draft:?}");
    }
    draft.attempt();
});
