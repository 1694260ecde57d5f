//! Turns the bytes of a subscription's record into values.

use core::time::Duration;
use std::string::String;
use std::vec::Vec;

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

/// The memory that decoding needs, which serves one record after another.
pub(super) struct Decoder {
    words: Vec<u64>,
    text: Vec<u8>,
    record: OperatorRecord,
}

impl Decoder {
    pub fn new() -> Self {
        const USUAL_TEXT: usize = 256;
        let text = || String::with_capacity(USUAL_TEXT);
        let (start, duration) = Default::default();
        let record =
            OperatorRecord { name: text(), op_type: text(), kind: RecordKind(0), start, duration };
        Self { words: Vec::with_capacity(USUAL_TEXT), text: text().into(), record }
    }

    /// The profiler forgets a record's strings as they are read, so do it once for each.
    pub fn decode(
        &mut self,
        profiling: &dyn Profiling,
        bytes: &[u8],
    ) -> HalResult<&OperatorRecord> {
        let Self { words, text: room, record: decoded } = self;
        words.resize(bytes.len().div_ceil(8), 0);
        let record = &mut bytemuck::cast_slice_mut(words)[..bytes.len()];
        record.copy_from_slice(bytes);
        // SAFETY: the record is aligned, and 0 is at most its count.
        unsafe {
            // The getters for text come first, since the others do not fail for a damaged record.
            for (text, target) in [
                (OperatorText::Name, &mut decoded.name),
                (OperatorText::Type, &mut decoded.op_type),
            ] {
                room.resize(profiling.record_text_len(record, 0, text)?, 0);
                profiling.take_record_text(record, 0, text, room)?;
                room.pop();
                target.replace_range(.., &String::from_utf8_lossy(room));
            }
            let time = |time| profiling.record_time(record, 0, time).map(Duration::from_nanos);
            decoded.kind = profiling.record_kind(record, 0)?;
            (decoded.start, decoded.duration) =
                (time(OperatorTime::Start)?, time(OperatorTime::Duration)?);
        }
        Ok(decoded)
    }
}
