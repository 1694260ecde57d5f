//! Turns the bytes of a subscription's record into values.

use core::time::Duration;
use std::string::String;
use std::vec;

use aclguard_hal::{HalResult, OperatorText, OperatorTime, Profiling, RecordKind};

/// One run of one operator of a model.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OperatorRecord {
    /// The operator's name in the model, such as `conv1`.
    pub name: String,
    /// What it computes, such as `Conv2D`.
    pub op_type: String,
    /// Whether this is a whole operator, a subgraph, or one thread of an operator.
    pub kind: RecordKind,
    /// When it started, by the device's clock.
    pub start: Duration,
    /// How long it took.
    pub duration: Duration,
}

/// The profiler forgets a record's strings as they are read, so do it once for each.
pub(super) fn decode(profiling: &dyn Profiling, bytes: &[u8]) -> HalResult<OperatorRecord> {
    let mut words = vec![0_u64; bytes.len().div_ceil(8)];
    let record = &mut bytemuck::cast_slice_mut(&mut words)[..bytes.len()];
    record.copy_from_slice(bytes);
    // SAFETY: the record is aligned, and 0 is at most its count.
    unsafe {
        let time = |time| profiling.record_time(record, 0, time).map(Duration::from_nanos);
        let text = |text| -> HalResult<String> {
            let mut room = vec![0; profiling.record_text_len(record, 0, text)?];
            profiling.take_record_text(record, 0, text, &mut room)?;
            room.pop();
            Ok(String::from_utf8_lossy(&room).into_owned())
        };
        // The getters for text come first, since the others do not fail for a damaged record.
        Ok(OperatorRecord {
            name: text(OperatorText::Name)?,
            op_type: text(OperatorText::Type)?,
            kind: profiling.record_kind(record, 0)?,
            start: time(OperatorTime::Start)?,
            duration: time(OperatorTime::Duration)?,
        })
    }
}
