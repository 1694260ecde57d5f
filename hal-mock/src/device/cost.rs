//! What work costs in virtual time. The figures are round numbers, not those of any chip.

use std::time::Duration;

/// A kernel that declares no duration, a callback, or the start of a transfer.
pub(crate) const TASK: Duration = Duration::from_micros(1);

const BYTES_PER_NANOSECOND: u64 = 10;

/// A copy or fill.
pub(crate) fn transfer(bytes: usize) -> Duration {
    TASK + Duration::from_nanos(bytes as u64 / BYTES_PER_NANOSECOND)
}
