//! An NPU with device 0 set, and safe short forms of the calls that most tests need.
//!
//! They are safe because the mock checks every handle, and every address of its own.

use std::ffi::{CString, c_void};
use std::ops::{Deref, Range};
use std::path::Path;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier};
use std::time::Duration;

use aclguard_hal::*;
use aclguard_hal_mock::{Builder, KernelContext, MockNpu};

pub const SEEDS: Range<u64> = 0..if cfg!(miri) { 12 } else { 64 };
pub const FRESH_WORD: u32 = 0xA5A5_A5A5;
pub const LATCH: EventKind = EventKind::WithFlag(EventFlags::SYNC);
pub const EX: EventKind = EventKind::Ex(EventFlags::SYNC);
pub const MARKER: EventKind = EventKind::WithFlag(EventFlags::TIME_LINE);

pub fn c_path(path: impl AsRef<Path>) -> CString {
    CString::new(path.as_ref().to_str().unwrap()).unwrap()
}

pub fn code<T>(value: i32) -> HalResult<T> {
    Err(AclCode(value).into())
}

#[derive(Clone)]
pub struct Rig(pub MockNpu);

impl Deref for Rig {
    type Target = MockNpu;

    fn deref(&self) -> &MockNpu {
        &self.0
    }
}

impl Rig {
    pub fn new() -> Self {
        Self::seeded(0)
    }

    /// For one thread: a stuck wait gives up at once.
    pub fn seeded(seed: u64) -> Self {
        Self::with(MockNpu::builder().seed(seed).patience(Duration::ZERO))
    }

    /// For several threads: no slow machine makes a wait give up.
    pub fn patient() -> Self {
        Self::with(MockNpu::builder().patience(Duration::from_secs(600)))
    }

    pub fn with(builder: Builder) -> Self {
        let npu = builder.build();
        npu.set_device(0).unwrap();
        Self(npu)
    }

    /// With `aclInit`, which models need.
    pub fn initialized(self) -> Self {
        self.init(None).unwrap();
        self
    }

    pub fn stream(&self) -> Option<RawStream> {
        Some(self.create_stream(0, StreamFlags::default()).unwrap())
    }

    pub fn event(&self, kind: EventKind) -> RawEvent {
        self.create_event(kind).unwrap()
    }

    pub fn alloc(&self, size: usize) -> NonNull<u8> {
        self.malloc(size, AllocPolicy::default()).unwrap()
    }

    /// The address of a new `u32` on the device.
    pub fn word(&self) -> usize {
        self.alloc(4).addr().get()
    }

    /// Downloads a word, without waiting for anything.
    pub fn peek(&self, address: usize) -> u32 {
        let mut word = 0_u32;
        let source = std::ptr::without_provenance(address);
        // SAFETY: `word` holds four bytes, and the mock checks the device's side.
        unsafe { self.memcpy((&raw mut word).cast(), source, 4, CopyKind::DeviceToHost) }.unwrap();
        word
    }

    pub fn run(
        &self,
        stream: Option<RawStream>,
        kernel: impl Fn(&mut KernelContext<'_>) -> HalResult<()> + Send + Sync + 'static,
    ) -> HalResult<()> {
        // SAFETY: no test holds a reference to memory that one of its kernels uses.
        unsafe { self.launch(stream, kernel) }
    }

    pub fn store(&self, stream: Option<RawStream>, address: usize, value: u32) {
        self.run(stream, move |kernel| kernel.write(address, value)).unwrap();
    }

    pub fn copy_word(&self, stream: Option<RawStream>, to: usize, from: usize) {
        self.run(stream, move |kernel| {
            let word: u32 = kernel.read(from)?;
            kernel.write(to, word)
        })
        .unwrap();
    }

    pub fn busy_for(&self, stream: Option<RawStream>, millis: u64) {
        self.run(stream, move |kernel| {
            kernel.set_duration(Duration::from_millis(millis));
            Ok(())
        })
        .unwrap();
    }

    /// Queues a kernel that meets the barrier twice: once it has begun, and before it stores `value`.
    pub fn gated_store(&self, stream: Option<RawStream>, at: usize, value: u32) -> Arc<Barrier> {
        let gate = Arc::new(Barrier::new(2));
        let kernel_gate = Arc::clone(&gate);
        self.run(stream, move |kernel| {
            kernel_gate.wait();
            kernel_gate.wait();
            kernel.write(at, value)
        })
        .unwrap();
        gate
    }

    pub fn sync(&self, stream: Option<RawStream>) -> HalResult<()> {
        // SAFETY: the mock checks the handle.
        unsafe { self.synchronize_stream(stream, Timeout::Never) }
    }

    pub fn query(&self, stream: Option<RawStream>) -> HalResult<bool> {
        // SAFETY: the mock checks the handle.
        unsafe { self.query_stream(stream) }
    }

    pub fn abort(&self, stream: Option<RawStream>) -> HalResult<()> {
        // SAFETY: the mock checks the handle.
        unsafe { self.abort_stream(stream) }
    }

    pub fn record(&self, event: RawEvent, stream: Option<RawStream>) -> HalResult<()> {
        // SAFETY: the mock checks the handles.
        unsafe { self.record_event(event, stream) }
    }

    pub fn wait(&self, stream: Option<RawStream>, event: RawEvent) -> HalResult<()> {
        // SAFETY: the mock checks the handles.
        unsafe { self.stream_wait_event(stream, event) }
    }

    pub fn sync_event(&self, event: RawEvent) -> HalResult<()> {
        // SAFETY: the mock checks the handle.
        unsafe { self.synchronize_event(event, Timeout::Never) }
    }

    pub fn reset(&self, device: i32) -> HalResult<()> {
        // SAFETY: the mock checks whatever a test uses afterwards.
        unsafe { self.reset_device(device) }
    }

    pub fn message(&self) -> String {
        let mut message = String::new();
        self.take_error_message(&mut |text| message = text.to_string_lossy().into_owned()).unwrap();
        message
    }

    #[track_caller]
    pub fn assert_message(&self, part: &str) {
        let message = self.message();
        assert!(message.contains(part), "{message:?} lacks {part:?}");
    }
}

/// Counts the calls of [`Counter::bump`].
#[derive(Default)]
pub struct Counter(AtomicUsize);

impl Counter {
    pub fn get(&self) -> usize {
        self.0.load(Ordering::SeqCst)
    }

    pub fn data(&self) -> *mut c_void {
        (&raw const *self).cast_mut().cast()
    }

    /// # Safety
    ///
    /// `data` must come from [`Counter::data`] of a live counter.
    pub unsafe extern "C" fn bump(data: *mut c_void) {
        // SAFETY: the caller's promise.
        unsafe { &*data.cast::<Self>() }.0.fetch_add(1, Ordering::SeqCst);
    }
}

/// A closure as a callback and its argument, valid for as long as the closure is.
pub fn as_callback<F: Fn() + Sync>(closure: &F) -> (CallbackFn, *mut c_void) {
    unsafe extern "C" fn call<F: Fn()>(data: *mut c_void) {
        // SAFETY: `data` is the pointer made below, and the launch vouched for its life.
        unsafe { (*data.cast::<F>())() }
    }
    (call::<F>, (&raw const *closure).cast_mut().cast())
}
