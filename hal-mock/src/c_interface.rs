//! What the vendor's C interface has and the `Hal` traits lack. It serves `aclguard run --mock`, and
//! is not part of the public API.

use std::ptr::NonNull;
use std::time::Duration;

use aclguard_hal::table::Function::*;
use aclguard_hal::{HalResult, RawContext, RawEvent, RawStream, RawTensorDesc};

use crate::MockNpu;
use crate::device::{Allocation, Pool};
use crate::failure::Outcome;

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

    /// Gives later device allocations whole pages of this size, so that they can be shared.
    pub fn allocate_whole_pages(&self, page_size: usize) {
        self.shared.with(|state| state.heap.device_granule = page_size);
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

    /// Adds to the calling thread's error message.
    pub fn leave_message(&self, message: String) {
        self.shared.with(|state| state.leave_message(message));
    }
}
