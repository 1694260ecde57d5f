//! The caller's own marks, ranges and steps.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::mem;
use std::time::Duration;

use aclguard_hal::{AclCode, RawStamp, RawStepInfo, RawStream, StepTag};

use super::Shape;
use crate::device::{State, Task, unknown_handle};
use crate::failure::{Failure, Outcome, fail};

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
    /// Which ends of each step have been stamped.
    steps: BTreeMap<RawStepInfo, [bool; 2]>,
}

impl Markers {
    pub fn host_objects(&self) -> usize {
        self.stamps.len() + self.steps.len()
    }
}

struct Stamp {
    /// Its place in the vendor's pool, which is the id of its range.
    slot: u32,
    message: String,
    range_start: Option<Duration>,
}

impl State {
    pub fn create_stamp(&mut self) -> Outcome<RawStamp> {
        self.check_markers().map_err(|off| Failure { code: AclCode::FAILURE, ..off })?;
        let stamps = self.profiler.markers.stamps.values();
        let Some(slot) = (0..STAMP_SLOTS).find(|slot| stamps.clone().all(|it| it.slot != *slot))
        else {
            return fail(AclCode::FAILURE, format!("{STAMP_SLOTS} stamps are live"));
        };
        let handle = RawStamp(self.new_handle()?);
        let stamp = Stamp { slot, message: String::new(), range_start: None };
        self.profiler.markers.stamps.insert(handle, stamp);
        Ok(handle)
    }

    pub fn destroy_stamp(&mut self, handle: RawStamp) -> Outcome {
        match self.profiler.markers.stamps.remove(&handle) {
            Some(_) => Ok(()),
            None => self.invalid_release(unknown_handle("stamp", handle.0)),
        }
    }

    pub fn set_stamp_message(&mut self, handle: RawStamp, message: &CStr) -> Outcome {
        if message.count_bytes() > STAMP_MESSAGE_BYTES {
            return fail(REFUSED, format!("a message has at most {STAMP_MESSAGE_BYTES} bytes"));
        }
        self.stamp_mut(handle)?.message = message.to_string_lossy().into_owned();
        Ok(())
    }

    pub fn mark(&mut self, handle: RawStamp) -> Outcome {
        self.check_markers()?;
        self.report_stamp(handle, Shape::Instant(self.now))
    }

    pub fn mark_stream(&mut self, message: &CStr, stream: RawStream) -> Outcome {
        self.check_markers()?;
        if !(1..=STREAM_MESSAGE_BYTES).contains(&message.count_bytes()) {
            return fail(REFUSED, format!("a message has 1 to {STREAM_MESSAGE_BYTES} bytes"));
        }
        self.queue_stamp(Some(stream), message.to_string_lossy().into_owned(), REFUSED)
    }

    pub fn push_range(&mut self, handle: RawStamp) -> Outcome {
        self.check_markers()?;
        self.stamp_mut(handle)?;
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
        let stamp = self.stamp_mut(handle)?;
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

    pub fn create_step_info(&mut self) -> Outcome<RawStepInfo> {
        let handle = RawStepInfo(self.new_handle()?);
        self.profiler.markers.steps.insert(handle, [false; 2]);
        Ok(handle)
    }

    pub fn destroy_step_info(&mut self, handle: RawStepInfo) -> Outcome {
        match self.profiler.markers.steps.remove(&handle) {
            Some(_) => Ok(()),
            None => self.invalid_release(unknown_handle("step", handle.0)),
        }
    }

    pub fn stamp_step(
        &mut self,
        handle: RawStepInfo,
        tag: StepTag,
        stream: Option<RawStream>,
    ) -> Outcome {
        let step = self.profiler.markers.steps.get_mut(&handle);
        let [started, ended] = step.ok_or_else(|| unknown_handle("step", handle.0))?;
        let (stamped, text) = match tag {
            StepTag::Start => (started, "step start"),
            StepTag::End => (ended, "step end"),
        };
        if mem::replace(stamped, true) {
            return fail(AclCode::INVALID_PARAM, format!("this {text} has been stamped already"));
        }
        self.queue_stamp(stream, text.to_owned(), AclCode::GE_FAILURE)
    }

    /// The profiler hides the runtime's code behind one of its own.
    fn queue_stamp(&mut self, stream: Option<RawStream>, text: String, code: AclCode) -> Outcome {
        let queued = self.launch_stream(stream).and_then(|it| self.enqueue(it, Task::Stamp(text)));
        queued.map(drop).map_err(|failure| Failure { code, ..failure })
    }

    fn report_stamp(&mut self, handle: RawStamp, shape: Shape) -> Outcome {
        let message = self.stamp_mut(handle)?.message.clone();
        self.trace_marker(message, shape);
        Ok(())
    }

    fn stamp_mut(&mut self, handle: RawStamp) -> Outcome<&mut Stamp> {
        self.profiler
            .markers
            .stamps
            .get_mut(&handle)
            .ok_or_else(|| unknown_handle("stamp", handle.0))
    }

    fn check_markers(&self) -> Outcome {
        if !self.profiler.markers.enabled {
            return fail(REFUSED, "markers need a collection with ACL_PROF_MSPROFTX");
        }
        Ok(())
    }
}
