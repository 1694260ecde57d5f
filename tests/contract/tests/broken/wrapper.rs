//! The simulated NPU with one flaw.

use std::ffi::{CStr, c_void};
use std::num::NonZeroUsize;
use std::ptr::NonNull;
use std::sync::OnceLock;

use aclguard_hal::*;
use aclguard_hal_mock::MockNpu;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    Sound,
    /// The method does nothing, and returns a bland answer: success, `true`, zero or one fixed handle.
    Idle(&'static str),
    /// The method fails with the wrong code.
    WrongCode(&'static str),
    /// The method is missing.
    Missing(&'static str),
    /// The method acts twice.
    Twice(&'static str),
    /// Copies and fills touch one byte more, when their count is 13. A blocking run passes its padding.
    Overrun,
    /// Pinned and media memory start one byte late.
    Misaligned,
    /// All pinned memory is the same memory.
    Overlapping,
    /// No callback blocks its stream.
    NeverBlocks,
    /// A callback is called as it is launched.
    CallsAtOnce,
    /// An activation writes its output with no gaps.
    IgnoresStrides,
}

pub struct Broken {
    pub npu: MockNpu,
    pub flaw: Flaw,
    pub first_pinned: OnceLock<NonZeroUsize>,
}

pub const FIXED: NonZeroUsize = NonZeroUsize::MAX;

impl Broken {
    pub fn call<T>(
        &self,
        method: &'static str,
        bland: Option<T>,
        mut real: impl FnMut() -> HalResult<T>,
    ) -> HalResult<T> {
        match self.flaw {
            Flaw::Idle(name) if name == method => Ok(bland.expect("the method has a bland answer")),
            Flaw::WrongCode(name) if name == method => real().map_err(|_| AclCode::FAILURE.into()),
            Flaw::Missing(name) if name == method => Err(HalError::Unsupported(method)),
            Flaw::Twice(name) if name == method => real().and_then(|_| real()),
            _ => real(),
        }
    }

    fn count(&self, count: usize) -> usize {
        count + usize::from(self.flaw == Flaw::Overrun && count == 13)
    }
}

/// Passes methods on through [`Broken::call`]. After `=` stands the bland answer.
macro_rules! forward {
    ($([$($unsafe:tt)?] $name:ident($($argument:ident: $type:ty),*) -> $value:ty = $bland:expr;)*) => {$(
        #[allow(unused_unsafe)]
        $($unsafe)? fn $name(&self, $($argument: $type),*) -> HalResult<$value> {
            // SAFETY: the caller's conditions are the mock's.
            self.call(stringify!($name), $bland.into(), || unsafe { self.npu.$name($($argument),*) })
        }
    )*};
}
pub(crate) use forward;

pub type On = Option<RawStream>;

// SAFETY: the flaws break the promises on purpose. The mock checks every handle and device address,
// and runs nothing once a test has ended, so the tests see wrong answers and nothing worse.
unsafe impl Hal for Broken {
    fn graphs(&self) -> &dyn Graphs {
        self
    }

    fn models(&self) -> &dyn Models {
        self
    }

    fn operators(&self) -> &dyn Operators {
        self
    }

    fn collectives(&self) -> &dyn Collectives {
        self
    }

    fn profiling(&self) -> &dyn Profiling {
        self
    }

    fn media(&self) -> &dyn Media {
        self
    }
}

// SAFETY: as for `Hal`.
unsafe impl Lifecycle for Broken {
    forward! {
        [] init(config: Option<&CStr>) -> () = ();
        [unsafe] finalize() -> () = ();
        [] soc_name() -> &str = "";
        [] run_mode() -> RunMode = None;
        [] version() -> [i32; 3] = [0; 3];
        [] take_error_message(read: &mut dyn FnMut(&CStr)) -> () = ();
    }
}

// SAFETY: as for `Hal`.
unsafe impl Devices for Broken {
    forward! {
        [] device_count() -> u32 = 0;
        [] set_device(device: i32) -> () = ();
        [unsafe] reset_device(device: i32) -> () = ();
        [] current_device() -> i32 = 0;
        [] synchronize_device(timeout: Timeout) -> () = ();
        [] can_access_peer(device: i32, peer: i32) -> bool = true;
        [] enable_peer_access(peer: i32) -> () = ();
        [unsafe] disable_peer_access(peer: i32) -> () = ();
        [] create_context(device: i32) -> RawContext = RawContext(FIXED);
        [unsafe] destroy_context(context: RawContext) -> () = ();
        [unsafe] set_current_context(context: RawContext) -> () = ();
        [] current_context() -> RawContext = RawContext(FIXED);
    }
}

// SAFETY: as for `Hal`.
unsafe impl Streams for Broken {
    forward! {
        [] create_stream(priority: u32, flags: StreamFlags) -> RawStream = RawStream(FIXED);
        [unsafe] destroy_stream(stream: RawStream) -> () = ();
        [unsafe] destroy_stream_force(stream: RawStream) -> () = ();
        [] default_stream() -> RawStream = RawStream(FIXED);
        [unsafe] synchronize_stream(stream: On, timeout: Timeout) -> () = ();
        [unsafe] query_stream(stream: On) -> bool = true;
        [unsafe] abort_stream(stream: On) -> () = ();
        [unsafe] set_failure_mode(stream: On, mode: FailureMode) -> () = ();
    }
}

// SAFETY: as for `Hal`.
unsafe impl Events for Broken {
    forward! {
        [] create_event(kind: EventKind) -> RawEvent = RawEvent(FIXED);
        [unsafe] destroy_event(event: RawEvent) -> () = ();
        [unsafe] record_event(event: RawEvent, stream: On) -> () = ();
        [unsafe] reset_event(event: RawEvent, stream: On) -> () = ();
        [unsafe] stream_wait_event(stream: On, event: RawEvent) -> () = ();
        [unsafe] synchronize_event(event: RawEvent, timeout: Timeout) -> () = ();
        [unsafe] query_event(event: RawEvent) -> bool = true;
        [unsafe] elapsed_time(start: RawEvent, end: RawEvent) -> f32 = 0.0;
        [] create_notify() -> RawNotify = RawNotify(FIXED);
        [unsafe] destroy_notify(notify: RawNotify) -> () = ();
        [unsafe] record_notify(notify: RawNotify, stream: On) -> () = ();
        [unsafe] wait_notify(notify: RawNotify, stream: On) -> () = ();
    }
}

// SAFETY: as for `Hal`.
unsafe impl Collectives for Broken {
    forward! {
        [] root_info() -> RootInfo = None;
        [unsafe] join(root: &RootInfo, rank: u32, size: u32) -> RawCommunicator = None;
        [unsafe] destroy_communicator(communicator: RawCommunicator) -> () = ();
        [unsafe] communicate(communicator: RawCommunicator, part: &Communication, stream: RawStream) -> () = ();
    }
}

// SAFETY: as for `Hal`.
unsafe impl Memory for Broken {
    forward! {
        [] malloc(size: usize, policy: AllocPolicy) -> NonNull<u8> = None;
        [unsafe] free(memory: NonNull<u8>) -> () = ();
        [unsafe] free_host(memory: NonNull<u8>) -> () = ();
        [] memory_info() -> MemoryInfo = MemoryInfo { free: 0, total: 0 };
    }

    fn malloc_host(&self, size: usize) -> HalResult<NonNull<u8>> {
        match self.flaw {
            // SAFETY: the allocation has one byte to spare.
            Flaw::Misaligned => Ok(unsafe { self.npu.malloc_host(size + 1)?.add(1) }),
            Flaw::Overlapping => {
                let first = || self.npu.malloc_host(4 << 20).unwrap().expose_provenance();
                Ok(NonNull::with_exposed_provenance(*self.first_pinned.get_or_init(first)))
            }
            _ => self.call("malloc_host", None, || self.npu.malloc_host(size)),
        }
    }

    unsafe fn memcpy(
        &self,
        to: *mut u8,
        from: *const u8,
        n: usize,
        kind: CopyKind,
    ) -> HalResult<()> {
        // SAFETY: the tests of ranges leave room around theirs.
        self.call("memcpy", Some(()), || unsafe { self.npu.memcpy(to, from, self.count(n), kind) })
    }

    unsafe fn memcpy_async(
        &self,
        to: *mut u8,
        from: *const u8,
        count: usize,
        kind: CopyKind,
        stream: On,
    ) -> HalResult<()> {
        // SAFETY: the tests of ranges leave room around theirs.
        self.call("memcpy_async", Some(()), || unsafe {
            self.npu.memcpy_async(to, from, self.count(count), kind, stream)
        })
    }

    unsafe fn memset(&self, to: *mut u8, value: u8, count: usize) -> HalResult<()> {
        // SAFETY: the tests of ranges leave room around theirs.
        self.call("memset", Some(()), || unsafe { self.npu.memset(to, value, self.count(count)) })
    }

    unsafe fn memset_async(&self, to: *mut u8, value: u8, count: usize, on: On) -> HalResult<()> {
        // SAFETY: the tests of ranges leave room around theirs.
        self.call("memset_async", Some(()), || unsafe {
            self.npu.memset_async(to, value, self.count(count), on)
        })
    }
}

// SAFETY: as for `Hal`.
unsafe impl Callbacks for Broken {
    forward! {
        [] thread_id() -> u64 = 0;
        [unsafe] subscribe_report(thread: u64, stream: On) -> () = ();
        [unsafe] unsubscribe_report(thread: u64, stream: On) -> () = ();
        [] process_report(timeout: Timeout) -> () = ();
        [unsafe] launch_host_func(callback: CallbackFn, data: *mut c_void, stream: On) -> () = ();
    }

    unsafe fn launch_callback(
        &self,
        callback: CallbackFn,
        data: *mut c_void,
        blocking: bool,
        stream: On,
    ) -> HalResult<()> {
        let blocking = blocking && self.flaw != Flaw::NeverBlocks;
        // SAFETY: the caller vouches for the callback whenever it is called.
        unsafe {
            if self.flaw == Flaw::CallsAtOnce {
                callback(data);
            }
            self.npu.launch_callback(callback, data, blocking, stream)
        }
    }
}
