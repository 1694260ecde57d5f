//! The accelerator as a [`Hal`]. The methods that are left out answer `Unsupported`.

use core::ffi::{CStr, c_void};
use core::num::NonZeroUsize;
use core::ptr::NonNull;

use aclguard_core::hal::{
    AclCode, AllocPolicy, CallbackFn, Callbacks, CopyKind, Devices, EventKind, Events, Hal,
    HalResult, Lifecycle, Memory, RawContext, RawEvent, RawStream, RunMode, StreamFlags, Streams,
    TaskFailures, Timeout,
};

use super::arena::Kind;
use super::queue::{Queue, Task};
use super::{Accelerator, FAULT};
use crate::TASKS_CAN_FAIL;

pub const CONTEXT: RawContext = RawContext(NonZeroUsize::MIN);

fn require(condition: bool, otherwise: AclCode) -> HalResult<()> {
    if condition { Ok(()) } else { Err(otherwise.into()) }
}

// SAFETY: all areas share one arena and one queue.
unsafe impl Hal for Accelerator {}

// SAFETY: the arena is ordinary RAM.
unsafe impl Lifecycle for Accelerator {
    fn init(&self, config: Option<&CStr>) -> HalResult<()> {
        require(config.is_none(), AclCode::INVALID_FILE)?;
        require(!self.is_initialized.replace(true), AclCode::REPEAT_INITIALIZE)
    }

    unsafe fn finalize(&self) -> HalResult<()> {
        require(self.is_initialized.replace(false), AclCode::REPEAT_FINALIZE)
    }

    fn run_mode(&self) -> HalResult<RunMode> {
        Ok(RunMode::Device)
    }
}

// SAFETY: there is one context, the arena is static, and a wait for the device empties the queue.
unsafe impl Devices for Accelerator {
    fn device_count(&self) -> HalResult<u32> {
        Ok(1)
    }

    fn set_device(&self, device: i32) -> HalResult<()> {
        require(device == 0, AclCode::RT_INVALID_DEVICEID)?;
        self.device_users.update(|users| users + 1);
        Ok(())
    }

    unsafe fn reset_device(&self, device: i32) -> HalResult<()> {
        require(device == 0, AclCode::RT_INVALID_DEVICEID)?;
        self.device_users.update(|users| users.saturating_sub(1));
        Ok(())
    }

    fn synchronize_device(&self, _: Timeout) -> HalResult<()> {
        while self.run_through(Queue::oldest) {}
        Ok(())
    }

    unsafe fn set_current_context(&self, context: RawContext) -> HalResult<()> {
        require(context == self.current_context()?, AclCode::RT_INVALID_HANDLE)
    }

    fn current_context(&self) -> HalResult<RawContext> {
        require(self.device_users.get() > 0, AclCode::RT_CONTEXT_NULL).map(|()| CONTEXT)
    }
}

// SAFETY: handles are never reused, only the head of a stream runs, and each of these waits runs
// the stream to its end on the calling thread.
unsafe impl Streams for Accelerator {
    fn create_stream(&self, _: u32, flags: StreamFlags) -> HalResult<RawStream> {
        require(flags == StreamFlags::default(), AclCode::RT_FEATURE_NOT_SUPPORT)?;
        let stream = RawStream(self.new_handle()?);
        self.live_streams.update(|streams| streams + 1);
        Ok(stream)
    }

    unsafe fn destroy_stream(&self, stream: RawStream) -> HalResult<()> {
        self.drain(Some(stream));
        self.live_streams.update(|streams| streams - 1);
        Ok(())
    }

    unsafe fn synchronize_stream(&self, stream: Option<RawStream>, _: Timeout) -> HalResult<()> {
        self.drain(stream);
        let has_failed = TASKS_CAN_FAIL && stream.is_some() && self.failed_stream.get() == stream;
        if has_failed {
            self.failed_stream.set(None);
        }
        require(!has_failed, FAULT)
    }

    fn tasks_can_fail(&self) -> bool {
        TASKS_CAN_FAIL
    }

    unsafe fn task_failures(&self, _: i32, _: RawStream) -> HalResult<TaskFailures> {
        Ok(TaskFailures { count: self.failures.get(), latest: FAULT, includes_other_streams: true })
    }
}

// SAFETY: handles are never reused, and a wait stays at the head of its stream until its record has run.
unsafe impl Events for Accelerator {
    fn create_event(&self, kind: EventKind) -> HalResult<RawEvent> {
        require(matches!(kind, EventKind::Ex(_)), AclCode::RT_FEATURE_NOT_SUPPORT)?;
        let event = RawEvent(self.new_handle()?);
        self.events.borrow_mut().insert(event, None).map_err(|_| AclCode::RT_NO_EVENT_RESOURCE)?;
        Ok(event)
    }

    unsafe fn destroy_event(&self, event: RawEvent) -> HalResult<()> {
        require(self.events.borrow_mut().remove(&event).is_some(), AclCode::RT_INVALID_HANDLE)
    }

    unsafe fn record_event(&self, event: RawEvent, stream: Option<RawStream>) -> HalResult<()> {
        // SAFETY: a record touches nothing.
        let record = unsafe { self.submit(stream, Task::Record) };
        if let Some(latest) = self.events.borrow_mut().get_mut(&event) {
            *latest = Some(record);
        }
        Ok(())
    }

    unsafe fn stream_wait_event(
        &self,
        stream: Option<RawStream>,
        event: RawEvent,
    ) -> HalResult<()> {
        if let Some(record) = self.latest_record(event)? {
            // SAFETY: a wait touches nothing.
            unsafe { self.submit(stream, Task::Wait { record }) };
        }
        Ok(())
    }
}

// SAFETY: the arena hands out disjoint runs of 64-byte blocks, and a task touches only what it names.
unsafe impl Memory for Accelerator {
    fn malloc(&self, size: usize, _: AllocPolicy) -> HalResult<NonNull<u8>> {
        Ok(self
            .arena
            .borrow_mut()
            .allocate(size, Kind::Device)
            .ok_or(AclCode::RT_MEMORY_ALLOCATION)?)
    }

    unsafe fn free(&self, memory: NonNull<u8>) -> HalResult<()> {
        Ok(self.arena.borrow_mut().free(memory, Kind::Device).ok_or(AclCode::RT_PARAM_INVALID)?)
    }

    fn malloc_host(&self, size: usize) -> HalResult<NonNull<u8>> {
        Ok(self
            .arena
            .borrow_mut()
            .allocate(size, Kind::Pinned)
            .ok_or(AclCode::RT_MEMORY_ALLOCATION)?)
    }

    unsafe fn free_host(&self, memory: NonNull<u8>) -> HalResult<()> {
        Ok(self.arena.borrow_mut().free(memory, Kind::Pinned).ok_or(AclCode::RT_PARAM_INVALID)?)
    }

    unsafe fn memcpy_async(
        &self,
        target: *mut u8,
        source: *const u8,
        count: usize,
        _: CopyKind,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        // SAFETY: the caller's promise.
        unsafe { self.submit(stream, Task::Copy { target, source, count }) };
        let is_pageable = |address| self.arena.borrow().kind_at(address).is_none();
        if is_pageable(source) || is_pageable(target) {
            self.drain(stream);
        }
        Ok(())
    }

    unsafe fn memset(&self, target: *mut u8, value: u8, count: usize) -> HalResult<()> {
        // SAFETY: the caller's promise.
        unsafe { Task::Fill { target, value, count }.run() };
        Ok(())
    }

    unsafe fn memset_async(
        &self,
        target: *mut u8,
        value: u8,
        count: usize,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        if self.arena.borrow().kind_at(target) != Some(Kind::Device) {
            // SAFETY: the caller's promise.
            return unsafe { self.memset(target, value, count) };
        }
        let fails = TASKS_CAN_FAIL && self.fails_next_fill.take();
        let task = if fails { Task::Fail { stream } } else { Task::Fill { target, value, count } };
        // SAFETY: the caller's promise.
        unsafe { self.submit(stream, task) };
        Ok(())
    }
}

// SAFETY: a callback is a task like any other: it runs once, in its stream's order, inside a wait.
unsafe impl Callbacks for Accelerator {
    unsafe fn launch_host_func(
        &self,
        function: CallbackFn,
        data: *mut c_void,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        // SAFETY: the caller's promise.
        unsafe { self.submit(stream, Task::Call { function, data }) };
        Ok(())
    }
}
