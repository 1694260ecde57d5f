//! What the vendor's C interface has and the `Hal` traits lack. It serves `aclguard run --mock`, and
//! is not part of the public API.

use std::ptr::NonNull;
use std::sync::Arc;
use std::time::Duration;

use aclguard_hal::table::Function::*;
use aclguard_hal::{HalResult, RawContext, RawEvent, RawStream, RawTensorDesc};

use crate::device::{Allocation, FailedTask, Pool};
use crate::failure::Outcome;
use crate::{MockNpu, Pages};

#[doc(hidden)]
impl MockNpu {
    /// `None` for pageable memory.
    pub fn allocation_at(&self, address: usize) -> Option<Allocation> {
        self.shared.with(|state| state.heap.allocation_at(address))
    }

    /// Takes the caller's memory for that of a device, or for pinned memory. Returns `false`, and
    /// does nothing, if it knows any of it already.
    ///
    /// # Safety
    ///
    /// The bytes must stay readable and writable until [`disown`](Self::disown).
    pub unsafe fn adopt(&self, start: NonNull<u8>, size: usize, device: Option<i32>) -> bool {
        self.shared
            .with(|state| state.heap.adopt(start, size, device.map_or(Pool::Pinned, Pool::Device)))
    }

    pub fn disown(&self, start: usize) {
        self.shared.with(|state| state.heap.disown(start));
    }

    /// Takes later allocations from `pages`.
    pub fn allocate_from(&self, pages: Arc<dyn Pages>) {
        self.shared.with(|state| state.heap.pages = pages);
    }

    /// Counts `size` bytes of the device as used, for memory that is no allocation.
    pub fn charge(&self, device: i32, size: usize) -> HalResult<()> {
        self.locked_call(aclrtMallocPhysical, |state| {
            state.heap.reserve(Pool::Device(device), size)
        })
    }

    /// Undoes a [`charge`](Self::charge).
    pub fn refund(&self, device: i32, size: usize) {
        self.shared.with(|state| state.heap.release(Pool::Device(device), size));
    }

    /// Runs the queued work, if no task has started since the last time. Returns whether a later
    /// time may find some to run. `started` is the caller's to keep, and begins as `None`.
    #[cfg(not(target_family = "wasm"))]
    pub fn run_if_quiet(&self, started: &mut Option<u64>) -> bool {
        let now = self.shared.with(|state| state.has_queued_tasks().then_some(state.tasks_started));
        if now.is_none() || std::mem::replace(started, now) != now {
            return now.is_some();
        }
        std::iter::from_fn(|| self.shared.run_one_task()).count() > 0
    }

    /// Keeps the tasks that fail from now on, for [`take_failed_tasks`](Self::take_failed_tasks).
    pub fn keep_failed_tasks(&self) {
        self.shared.with(|state| _ = state.failed_tasks.get_or_insert_default());
    }

    pub fn take_failed_tasks(&self) -> Vec<FailedTask> {
        self.shared
            .with(|state| state.failed_tasks.as_mut().map(std::mem::take).unwrap_or_default())
    }

    pub fn reshape_tensor(&self, tensor: RawTensorDesc, dims: &[i64]) -> HalResult<()> {
        self.locked_call(aclSetTensorShape, |state| state.reshape_tensor(tensor, dims))
    }

    pub fn reset_device_force(&self, device: i32) -> HalResult<()> {
        self.locked_call(aclrtResetDeviceForce, |state| state.reset_device_force(device))
    }

    /// The calling thread's context. Asking is no call, and leaves no message.
    pub fn bound_context(&self) -> Option<RawContext> {
        self.shared.with(|state| state.current_context().ok().map(|(context, _)| context))
    }

    /// Whether a graph takes the stream's tasks. Asking is no call.
    pub fn is_captured(&self, stream: RawStream) -> bool {
        self.shared.with(|state| state.capture_of(stream).is_some())
    }

    /// Runs `body` with `context` current, as the vendor's runtime runs a callback.
    pub fn in_context(&self, context: RawContext, body: impl FnOnce()) {
        let former = self.shared.with(|state| state.enter_context(context));
        body();
        self.shared.with(|state| state.leave_context(former));
    }

    /// The virtual time at which the event's latest record ran.
    pub fn event_timestamp(&self, event: RawEvent) -> HalResult<Duration> {
        self.locked_call(aclrtEventGetTimestamp, |state| state.timestamp(event))
    }

    /// Whether every stream's wait for the event has ended.
    pub fn query_event_waits(&self, event: RawEvent) -> HalResult<bool> {
        self.call(aclrtQueryEventWaitStatus, |shared| {
            let has_ended = || {
                shared.with(|state| {
                    Outcome::Ok(state.event(event)?.waits.iter().all(|wait| wait.end().is_some()))
                })
            };
            if !has_ended()? {
                shared.run_one_task();
            }
            has_ended()
        })
    }

    /// The latest part of the calling thread's error message, which stays.
    pub fn last_message(&self) -> Option<String> {
        self.shared.with(|state| state.last_message())
    }

    /// Adds to the calling thread's error message.
    pub fn leave_message(&self, message: String) {
        self.shared.with(|state| state.leave_message(message));
    }
}
