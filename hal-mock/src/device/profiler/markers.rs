//! The caller's own marks, ranges and steps.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem;
use std::num::NonZeroUsize;
use std::time::Duration;

use super::Shape;
use crate::prelude::*;

const REFUSED: AclCode = AclCode::MARKER_FAILURE;

const STAMP_SLOTS: u32 = 100;
const STAMP_MESSAGE_BYTES: usize = 126;
const STREAM_MESSAGE_BYTES: usize = 155;

#[derive(Default)]
pub(super) struct Markers {
    /// From a start with `ACL_PROF_MSPROFTX` to the finalize.
    pub enabled: bool,
    stamps: BTreeMap<RawStamp, Stamp>,
    /// One for all threads.
    stack: Vec<(RawStamp, Duration)>,
    /// The address of the attributes of the latest operator's range, and when that began.
    operator: Option<(NonZeroUsize, Duration)>,
    /// The text of each id that was given out.
    names: BTreeMap<u64, String>,
    /// Which ends of each step have been stamped.
    steps: BTreeMap<RawStepInfo, [bool; 2]>,
}

impl Markers {
    pub fn host_objects(&self) -> usize {
        self.stamps.len() + self.steps.len()
    }
}

pub(crate) struct Stamp {
    /// Its place in the vendor's pool, which is the id of its range.
    slot: u32,
    message: String,
    range_start: Option<Duration>,
}

stored!(RawStamp, Stamp, "stamp", profiler.markers.stamps);
stored!(RawStepInfo, [bool; 2], "step", profiler.markers.steps);

impl State {
    pub fn create_stamp(&mut self) -> Outcome<RawStamp> {
        self.check_markers().map_err(|off| Failure { code: AclCode::FAILURE, ..off })?;
        let stamps = self.profiler.markers.stamps.values();
        let Some(slot) = (0..STAMP_SLOTS).find(|slot| stamps.clone().all(|it| it.slot != *slot))
        else {
            return fail(AclCode::FAILURE, format!("{STAMP_SLOTS} stamps are live"));
        };
        self.create(Stamp { slot, message: String::new(), range_start: None })
    }

    pub fn set_stamp_message(&mut self, handle: RawStamp, message: &CStr) -> Outcome {
        let reason = format_args!("a message has at most {STAMP_MESSAGE_BYTES} bytes");
        require(message.count_bytes() <= STAMP_MESSAGE_BYTES, REFUSED, reason)?;
        self.get_mut(handle)?.message = message.to_string_lossy().into_owned();
        Ok(())
    }

    pub fn mark(&mut self, handle: RawStamp) -> Outcome {
        self.check_markers()?;
        self.report_stamp(handle, Shape::Instant(self.now))
    }

    pub fn mark_stream(&mut self, message: &CStr, stream: RawStream) -> Outcome {
        self.check_markers()?;
        let reason = format_args!("a message has 1 to {STREAM_MESSAGE_BYTES} bytes");
        require((1..=STREAM_MESSAGE_BYTES).contains(&message.count_bytes()), REFUSED, reason)?;
        self.queue_stamp(Some(stream), message.to_string_lossy().into_owned(), REFUSED)
    }

    pub fn push_range(&mut self, handle: RawStamp) -> Outcome {
        self.check_markers()?;
        self.get_mut(handle)?;
        self.profiler.markers.stack.push((handle, self.now));
        Ok(())
    }

    pub fn pop_range(&mut self) -> Outcome {
        self.check_markers()?;
        let Some((handle, start)) = self.profiler.markers.stack.pop() else {
            return fail(REFUSED, "no range has been pushed");
        };
        self.report_stamp(handle, Shape::Slice(start..self.now))
    }

    pub fn start_range(&mut self, handle: RawStamp) -> Outcome<u32> {
        self.check_markers()?;
        let now = self.now;
        let stamp = self.get_mut(handle)?;
        stamp.range_start = Some(now);
        Ok(stamp.slot)
    }

    pub fn stop_range(&mut self, range: u32) -> Outcome {
        self.check_markers()?;
        let stamp = self.profiler.markers.stamps.iter().find(|(_, stamp)| stamp.slot == range);
        let Some((handle, start)) = stamp.and_then(|(handle, it)| Some((*handle, it.range_start?)))
        else {
            return fail(REFUSED, format!("no range has the id {range}"));
        };
        self.report_stamp(handle, Shape::Span(start..self.now))
    }

    pub fn id_of_name(&mut self, name: &CStr) -> u64 {
        let mut hasher = DefaultHasher::new();
        name.hash(&mut hasher);
        self.profiler.markers.names.insert(hasher.finish(), name.to_string_lossy().into_owned());
        hasher.finish()
    }

    pub fn push_operator_range(&mut self, attributes: NonZeroUsize) {
        self.profiler.markers.operator = Some((attributes, self.now));
    }

    pub fn operator_range(&self) -> Outcome<(NonZeroUsize, Duration)> {
        self.profiler.markers.operator.ok_or_else(|| Failure::invalid("no range has been pushed"))
    }

    /// As in the vendor's profiler, the range stays pushed.
    pub fn pop_operator_range(&mut self, name: u64, stream: Option<RawStream>) -> Outcome {
        let (_, start) = self.operator_range()?;
        self.launch_stream(stream).map_err(|failure| Failure { code: REFUSED, ..failure })?;
        let known = self.profiler.markers.names.get(&name).cloned();
        self.trace_marker(
            known.unwrap_or_else(|| format!("{name:#x}")),
            Shape::Span(start..self.now),
        );
        Ok(())
    }

    pub fn stamp_step(
        &mut self,
        handle: RawStepInfo,
        tag: StepTag,
        stream: Option<RawStream>,
    ) -> Outcome {
        let [started, ended] = self.get_mut(handle)?;
        let (stamped, text) = match tag {
            StepTag::Start => (started, "step start"),
            StepTag::End => (ended, "step end"),
        };
        let reason = format_args!("this {text} has been stamped already");
        require(!mem::replace(stamped, true), AclCode::INVALID_PARAM, reason)?;
        self.queue_stamp(stream, text.to_owned(), AclCode::GE_FAILURE)
    }

    /// The profiler hides the runtime's code behind one of its own.
    fn queue_stamp(&mut self, stream: Option<RawStream>, text: String, code: AclCode) -> Outcome {
        let queued = self.launch_stream(stream).and_then(|it| self.enqueue(it, Task::Stamp(text)));
        queued.map(drop).map_err(|failure| Failure { code, ..failure })
    }

    fn report_stamp(&mut self, handle: RawStamp, shape: Shape) -> Outcome {
        let message = self.get_mut(handle)?.message.clone();
        self.trace_marker(message, shape);
        Ok(())
    }

    fn check_markers(&self) -> Outcome {
        let reason = "markers need a collection with ACL_PROF_MSPROFTX";
        require(self.profiler.markers.enabled, REFUSED, reason)
    }
}
