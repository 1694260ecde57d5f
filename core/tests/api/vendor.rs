//! The simulated NPU, made as unhelpful as the vendor's source allows a real one to be.
//!
//! A wait for an event reports no failed task, failures are counted for the whole device, and pinned
//! memory is not aligned.

use std::collections::HashMap;
use std::ffi::{CStr, c_void};
use std::ptr::NonNull;
use std::sync::{Mutex, MutexGuard};

use aclguard_core::hal::*;
use aclguard_hal_mock::MockNpu;

#[derive(Default)]
struct Notes {
    /// The stream of each event's latest record.
    records: HashMap<RawEvent, RawStream>,
    /// The failures that the simulated NPU gave to a wait for an event.
    kept: HashMap<RawStream, HalError>,
    /// The last count of every stream that there has been.
    counts: HashMap<RawStream, u32>,
    latest: Option<AclCode>,
}

pub struct Vendor {
    npu: MockNpu,
    counts_failures: bool,
    notes: Mutex<Notes>,
}

impl Vendor {
    pub fn new(npu: &MockNpu) -> Self {
        Self { npu: npu.clone(), counts_failures: true, notes: Mutex::default() }
    }

    /// A backend that has only its waits to report failures with.
    pub fn without_count(npu: &MockNpu) -> Self {
        Self { counts_failures: false, ..Self::new(npu) }
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap()
    }
}

macro_rules! forward {
    ($([$($unsafe:tt)?] $name:ident($($argument:ident: $type:ty),*) -> $value:ty;)*) => {$(
        #[allow(unused_unsafe)]
        $($unsafe)? fn $name(&self, $($argument: $type),*) -> HalResult<$value> {
            // SAFETY: the caller's conditions are the simulated NPU's.
            unsafe { self.npu.$name($($argument),*) }
        }
    )*};
}

// SAFETY: every area is the same simulated NPU's.
unsafe impl Hal for Vendor {
    fn graphs(&self) -> &dyn Graphs {
        self.npu.graphs()
    }

    fn models(&self) -> &dyn Models {
        self.npu.models()
    }
}

// SAFETY: the simulated NPU keeps the promises.
unsafe impl Lifecycle for Vendor {
    forward! {
        [] init(config: Option<&CStr>) -> ();
        [unsafe] finalize() -> ();
        [] run_mode() -> RunMode;
    }
}

// SAFETY: the simulated NPU keeps the promises.
unsafe impl Devices for Vendor {
    forward! {
        [] set_device(device: i32) -> ();
        [unsafe] reset_device(device: i32) -> ();
        [] current_context() -> RawContext;
        [unsafe] set_current_context(context: RawContext) -> ();
        [] synchronize_device(timeout: Timeout) -> ();
    }
}

// SAFETY: the simulated NPU keeps the promises, and a kept failure is returned only after its wait.
unsafe impl Streams for Vendor {
    forward! {
        [unsafe] destroy_stream(stream: RawStream) -> ();
        [unsafe] query_stream(stream: Option<RawStream>) -> bool;
    }

    fn create_stream(&self, priority: u32, flags: StreamFlags) -> HalResult<RawStream> {
        self.npu.create_stream(priority, flags).inspect(|&it| _ = self.notes().counts.insert(it, 0))
    }

    unsafe fn synchronize_stream(&self, on: Option<RawStream>, limit: Timeout) -> HalResult<()> {
        // SAFETY: the caller's stream is live.
        let result = unsafe { self.npu.synchronize_stream(on, limit) };
        if result == Err(AclCode::RT_STREAM_SYNC_TIMEOUT.into()) {
            return result;
        }
        on.and_then(|stream| self.notes().kept.remove(&stream)).map_or(result, Err)
    }

    unsafe fn task_failures(&self, device: i32, _: RawStream) -> HalResult<TaskFailures> {
        if !self.counts_failures {
            return Err(HalError::Unsupported("aclrtExceptionInfoCallbackRegister"));
        }
        let Notes { counts, latest, .. } = &mut *self.notes();
        for (&stream, count) in counts.iter_mut() {
            // SAFETY: the simulated NPU refuses a stream that has been destroyed.
            match unsafe { self.npu.task_failures(device, stream) } {
                Ok(now) if now.count != *count => (*count, *latest) = (now.count, Some(now.latest)),
                Ok(_) | Err(_) => {}
            }
        }
        let (count, latest) = (counts.values().sum(), latest.unwrap_or(AclCode::SUCCESS));
        Ok(TaskFailures { count, latest, includes_other_streams: true })
    }
}

// SAFETY: the simulated NPU keeps the promises, and has waited when it returns a task's failure.
unsafe impl Events for Vendor {
    forward! {
        [] create_event(kind: EventKind) -> RawEvent;
        [unsafe] destroy_event(event: RawEvent) -> ();
        [unsafe] stream_wait_event(stream: Option<RawStream>, event: RawEvent) -> ();
        [unsafe] query_event(event: RawEvent) -> bool;
    }

    unsafe fn record_event(&self, event: RawEvent, stream: Option<RawStream>) -> HalResult<()> {
        self.notes().records.extend(stream.map(|stream| (event, stream)));
        // SAFETY: the caller's handles are live.
        unsafe { self.npu.record_event(event, stream) }
    }

    unsafe fn synchronize_event(&self, event: RawEvent, timeout: Timeout) -> HalResult<()> {
        // SAFETY: the caller's event is live.
        if let Err(failure) = unsafe { self.npu.synchronize_event(event, timeout) } {
            let Notes { records, kept, .. } = &mut *self.notes();
            kept.insert(records[&event], failure);
        }
        Ok(())
    }
}

// SAFETY: pinned memory lies one byte into an allocation that is one byte longer.
unsafe impl Memory for Vendor {
    forward! {
        [] malloc(size: usize, policy: AllocPolicy) -> NonNull<u8>;
        [unsafe] free(memory: NonNull<u8>) -> ();
        [unsafe] memcpy(to: *mut u8, from: *const u8, count: usize, kind: CopyKind) -> ();
        [unsafe] memcpy_async(to: *mut u8, from: *const u8, count: usize, kind: CopyKind, on: Option<RawStream>) -> ();
        [unsafe] memset(to: *mut u8, value: u8, count: usize) -> ();
        [unsafe] memset_async(to: *mut u8, value: u8, count: usize, on: Option<RawStream>) -> ();
    }

    fn malloc_host(&self, size: usize) -> HalResult<NonNull<u8>> {
        // SAFETY: the allocation has that byte.
        self.npu.malloc_host(size + 1).map(|memory| unsafe { memory.add(1) })
    }

    unsafe fn free_host(&self, memory: NonNull<u8>) -> HalResult<()> {
        // SAFETY: that is where the allocation starts.
        unsafe { self.npu.free_host(memory.sub(1)) }
    }
}

// SAFETY: the simulated NPU keeps the promises.
unsafe impl Callbacks for Vendor {
    forward! {
        [] thread_id() -> u64;
        [unsafe] subscribe_report(thread: u64, stream: Option<RawStream>) -> ();
        [unsafe] unsubscribe_report(thread: u64, stream: Option<RawStream>) -> ();
        [unsafe] launch_callback(call: CallbackFn, data: *mut c_void, blocks: bool, on: Option<RawStream>) -> ();
        [] process_report(timeout: Timeout) -> ();
    }
}
