//! Counts each stream's failed tasks, as the vendor's exception callback lets a program do.

use crate::c_interface::FailedTask;
use crate::prelude::*;

pub(super) const NONE: TaskFailures =
    TaskFailures { count: 0, latest: AclCode::SUCCESS, includes_other_streams: false };

impl State {
    pub(super) fn count_failure(&mut self, stream: RawStream, task: u64, code: AclCode) {
        let Some((stream, handle)) = self.streams.get_mut(&stream).zip(Some(stream)) else {
            return;
        };
        stream.failures.count = stream.failures.count.wrapping_add(1);
        stream.failures.latest = code;
        self.exceptions.note(FailedTask { device: stream.device, stream: handle, task, code });
    }

    pub fn task_failures(&self, stream: RawStream) -> Outcome<TaskFailures> {
        Ok(self.stream(stream)?.failures)
    }
}
