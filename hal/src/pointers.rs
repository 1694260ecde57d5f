//! A pointer to a backend is a backend.
// A method that was left out would answer with its default, whatever the backend has.
#![deny(clippy::missing_trait_methods)]

use core::ffi::{CStr, c_void};
use core::ptr::NonNull;
use core::task::Waker;

use crate::*;

macro_rules! method {
    (safe $name:ident($($argument:ident: $type:ty),*) -> $result:ty) => {
        #[inline]
        fn $name(&self, $($argument: $type),*) -> $result {
            T::$name(self, $($argument),*)
        }
    };
    (unsafe $name:ident($($argument:ident: $type:ty),*) -> $result:ty) => {
        #[inline]
        unsafe fn $name(&self, $($argument: $type),*) -> $result {
            // SAFETY: the caller meets the conditions of this same method.
            unsafe { T::$name(self, $($argument),*) }
        }
    };
}

macro_rules! forward {
    ($($trait:ident $methods:tt)*) => {$(
        forward!(@one &T, $trait $methods);
        #[cfg(feature = "alloc")]
        forward!(@one alloc::boxed::Box<T>, $trait $methods);
        #[cfg(all(feature = "alloc", target_has_atomic = "ptr"))]
        forward!(@one alloc::sync::Arc<T>, $trait $methods);
    )*};
    (@one $pointer:ty, $trait:ident { $($kind:ident $name:ident $arguments:tt -> $result:ty;)* }) => {
        // SAFETY: every call goes to the one backend that is pointed to, which keeps the promises.
        unsafe impl<T: $trait + ?Sized> $trait for $pointer {
            $(method!($kind $name $arguments -> $result);)*
        }
    };
}

forward! {
    Hal {
        safe graphs() -> &dyn Graphs;
        safe models() -> &dyn Models;
        safe profiling() -> &dyn Profiling;
        safe media() -> &dyn Media;
        safe operators() -> &dyn Operators;
        safe collectives() -> &dyn Collectives;
    }
    Lifecycle {
        safe init(config: Option<&CStr>) -> HalResult<()>;
        unsafe finalize() -> HalResult<()>;
        safe soc_name() -> HalResult<&str>;
        safe run_mode() -> HalResult<RunMode>;
        safe version() -> HalResult<[i32; 3]>;
        safe take_error_message(read: &mut dyn FnMut(&CStr)) -> HalResult<()>;
    }
    Devices {
        safe device_count() -> HalResult<u32>;
        safe set_device(device: i32) -> HalResult<()>;
        unsafe reset_device(device: i32) -> HalResult<()>;
        safe current_device() -> HalResult<i32>;
        safe synchronize_device(timeout: Timeout) -> HalResult<()>;
        safe can_access_peer(device: i32, peer: i32) -> HalResult<bool>;
        safe enable_peer_access(peer: i32) -> HalResult<()>;
        unsafe disable_peer_access(peer: i32) -> HalResult<()>;
        safe create_context(device: i32) -> HalResult<RawContext>;
        unsafe destroy_context(context: RawContext) -> HalResult<()>;
        unsafe set_current_context(context: RawContext) -> HalResult<()>;
        safe current_context() -> HalResult<RawContext>;
    }
    Streams {
        safe create_stream(priority: u32, flags: StreamFlags) -> HalResult<RawStream>;
        unsafe destroy_stream(stream: RawStream) -> HalResult<()>;
        unsafe destroy_stream_force(stream: RawStream) -> HalResult<()>;
        safe default_stream() -> HalResult<RawStream>;
        unsafe synchronize_stream(stream: Option<RawStream>, timeout: Timeout) -> HalResult<()>;
        unsafe query_stream(stream: Option<RawStream>) -> HalResult<bool>;
        safe wake_on_progress(waker: &Waker) -> bool;
        safe tasks_can_fail() -> bool;
        unsafe task_failures(device: i32, stream: RawStream) -> HalResult<TaskFailures>;
        unsafe abort_stream(stream: Option<RawStream>) -> HalResult<()>;
        unsafe set_failure_mode(stream: Option<RawStream>, mode: FailureMode) -> HalResult<()>;
    }
    Events {
        safe create_event(kind: EventKind) -> HalResult<RawEvent>;
        unsafe destroy_event(event: RawEvent) -> HalResult<()>;
        unsafe record_event(event: RawEvent, stream: Option<RawStream>) -> HalResult<()>;
        unsafe reset_event(event: RawEvent, stream: Option<RawStream>) -> HalResult<()>;
        unsafe stream_wait_event(stream: Option<RawStream>, event: RawEvent) -> HalResult<()>;
        unsafe synchronize_event(event: RawEvent, timeout: Timeout) -> HalResult<()>;
        unsafe query_event(event: RawEvent) -> HalResult<bool>;
        unsafe elapsed_time(start: RawEvent, end: RawEvent) -> HalResult<f32>;
        safe create_notify() -> HalResult<RawNotify>;
        unsafe destroy_notify(notify: RawNotify) -> HalResult<()>;
        unsafe record_notify(notify: RawNotify, stream: Option<RawStream>) -> HalResult<()>;
        unsafe wait_notify(notify: RawNotify, stream: Option<RawStream>) -> HalResult<()>;
    }
    Memory {
        safe malloc(size: usize, policy: AllocPolicy) -> HalResult<NonNull<u8>>;
        unsafe free(memory: NonNull<u8>) -> HalResult<()>;
        safe malloc_host(size: usize) -> HalResult<NonNull<u8>>;
        unsafe free_host(memory: NonNull<u8>) -> HalResult<()>;
        safe memory_info() -> HalResult<MemoryInfo>;
        unsafe memcpy(dst: *mut u8, src: *const u8, count: usize, kind: CopyKind) -> HalResult<()>;
        unsafe memcpy_async(dst: *mut u8, src: *const u8, count: usize, kind: CopyKind, stream: Option<RawStream>) -> HalResult<()>;
        unsafe memset(dst: *mut u8, value: u8, count: usize) -> HalResult<()>;
        unsafe memset_async(dst: *mut u8, value: u8, count: usize, stream: Option<RawStream>) -> HalResult<()>;
    }
    Callbacks {
        safe thread_id() -> HalResult<u64>;
        unsafe subscribe_report(thread: u64, stream: Option<RawStream>) -> HalResult<()>;
        unsafe unsubscribe_report(thread: u64, stream: Option<RawStream>) -> HalResult<()>;
        unsafe launch_callback(callback: CallbackFn, data: *mut c_void, blocking: bool, stream: Option<RawStream>) -> HalResult<()>;
        safe process_report(timeout: Timeout) -> HalResult<()>;
        unsafe launch_host_func(callback: CallbackFn, data: *mut c_void, stream: Option<RawStream>) -> HalResult<()>;
    }
}
