//! What work costs in virtual time. The figures are round numbers, not those of any chip.

use std::time::Duration;

/// A kernel that declares no duration, a callback, or the start of a transfer.
pub(crate) const TASK: Duration = Duration::from_micros(1);

const BYTES_PER_NANOSECOND: u64 = 10;

/// A copy or fill.
pub(crate) fn transfer(bytes: usize) -> Duration {
    TASK + Duration::from_nanos(bytes as u64 / BYTES_PER_NANOSECOND)
}

/// Operator types with these words in them take this many times as long as the others.
const HEAVY_OPERATORS: [(&str, u32); 4] = [("Conv", 8), ("MatMul", 4), ("Gemm", 4), ("Pool", 2)];

/// One operator of a run whose inputs and outputs have this many bytes.
pub(crate) fn operator(op_type: &str, bytes: usize) -> Duration {
    let heavy = HEAVY_OPERATORS.iter().find(|(word, _)| op_type.contains(word));
    transfer(bytes) * heavy.map_or(1, |(_, factor)| *factor)
}
