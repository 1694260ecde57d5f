//! What the tests share: a backend, and objects that stay live until the test has ended.

use std::cell::RefCell;
use std::ptr::NonNull;
use std::thread;

use aclguard_hal::{
    AllocPolicy, CopyKind, EventFlags, EventKind, Hal, HalResult, RawAipp, RawChannel, RawContext,
    RawDataBuffer, RawDataset, RawEvent, RawGraph, RawModel, RawModelDesc, RawNotify, RawPacket,
    RawPicture, RawPictureBatch, RawProfilingConfig, RawStream, RawSubscriptionConfig, RunMode,
    StreamFlags, Timeout,
};

use crate::Supplies;
use crate::outcome::{Outcome, Unmet, ensure, failed, if_chip_has};

pub type Backend<'a> = &'a (dyn Hal + Sync);
pub type Made<T> = Result<T, Unmet>;

/// The size of a buffer. With [`FILLS`] it keeps a real device busy for long enough that a missing
/// wait is likely to show.
pub const SIZE: usize = 1 << 20;
const FILLS: u8 = 32;

pub const LATCH: EventKind = EventKind::WithFlag(EventFlags::SYNC);

/// How far the backend is set up when a test begins. The test leaves it so.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Start {
    Cold,
    Initialized,
    OnDevice,
}

pub enum Object {
    Stream(RawStream),
    Event(RawEvent),
    Notify(RawNotify),
    Device(NonNull<u8>),
    Pinned(NonNull<u8>),
    Graph(RawGraph),
    Model(RawModel),
    ModelDesc(RawModelDesc),
    Dataset(RawDataset),
    DataBuffer(RawDataBuffer),
    ProfilingConfig(RawProfilingConfig),
    SubscriptionConfig(RawSubscriptionConfig),
    Media(NonNull<u8>),
    Channel(RawChannel),
    Picture(RawPicture),
    PictureBatch(RawPictureBatch),
    Packet(RawPacket),
    Aipp(RawAipp),
}

pub struct Rig<'a> {
    pub hal: Backend<'a>,
    pub supplies: &'a Supplies,
    start: Start,
    default_context: Option<RawContext>,
    objects: RefCell<Vec<Object>>,
}

/// Fills of device memory, and a download of it that shows whether they had all ended.
#[derive(Clone, Copy)]
pub struct Work {
    pub device: *mut u8,
    pub pinned: *mut u8,
}

impl Work {
    /// The byte that the fills leave behind.
    pub const RESULT: u8 = FILLS;

    /// Ask only when the download should have ended, or cannot have begun.
    pub fn has_arrived(&self) -> bool {
        // SAFETY: the rig's pinned memory is live and initialised, and no task should be using it.
        unsafe { std::slice::from_raw_parts(self.pinned, SIZE) }.iter().all(|&it| it == FILLS)
    }

    #[track_caller]
    pub fn expect_arrived(&self) -> Outcome {
        ensure(self.has_arrived(), "the queued work had not ended, or ran out of order")
    }
}

/// The methods take only handles and memory that are live, which is what the backend asks for.
impl<'a> Rig<'a> {
    pub fn open(hal: Backend<'a>, supplies: &'a Supplies, start: Start) -> Made<Self> {
        if start >= Start::Initialized {
            hal.init(None)?;
        }
        let mut default_context = None;
        if start == Start::OnDevice {
            hal.set_device(0)?;
            default_context = Some(hal.current_context()?);
        }
        Ok(Self { hal, supplies, start, default_context, objects: RefCell::default() })
    }

    pub fn close(self) -> Outcome {
        let hal = self.hal;
        // SAFETY: the test has ended, the wait ends its work, and each object is released once.
        unsafe {
            if let Some(context) = self.default_context {
                hal.set_current_context(context)?;
                hal.synchronize_device(Timeout::Never)?;
                for object in self.objects.into_inner().into_iter().rev() {
                    match object {
                        Object::Stream(stream) => hal.destroy_stream(stream)?,
                        Object::Event(event) => hal.destroy_event(event)?,
                        Object::Notify(notify) => hal.destroy_notify(notify)?,
                        Object::Device(memory) => hal.free(memory)?,
                        Object::Pinned(memory) => hal.free_host(memory)?,
                        Object::Graph(graph) => hal.graphs().destroy_graph(graph)?,
                        Object::Model(raw) => hal.models().unload_model(raw)?,
                        Object::ModelDesc(raw) => hal.models().destroy_model_desc(raw)?,
                        Object::Dataset(raw) => hal.models().destroy_dataset(raw)?,
                        Object::DataBuffer(raw) => hal.models().destroy_data_buffer(raw)?,
                        Object::ProfilingConfig(raw) => {
                            hal.profiling().destroy_profiling_config(raw)?
                        }
                        Object::SubscriptionConfig(raw) => {
                            hal.profiling().destroy_subscription_config(raw)?
                        }
                        Object::Media(memory) => hal.media().free_media(memory)?,
                        Object::Channel(raw) => hal.media().destroy_channel(raw)?,
                        Object::Picture(raw) => hal.media().destroy_picture(raw)?,
                        Object::PictureBatch(raw) => hal.media().destroy_picture_batch(raw)?,
                        Object::Aipp(raw) => hal.models().destroy_aipp(raw)?,
                        Object::Packet(raw) => hal.media().destroy_packet(raw)?,
                    }
                }
                hal.reset_device(0)?;
            }
            if self.start >= Start::Initialized {
                hal.finalize()?;
            }
        }
        Ok(())
    }

    /// Has the object released when the test has passed, before those that were kept earlier.
    pub fn keep<T: Copy>(&self, object: fn(T) -> Object, value: T) -> T {
        self.objects.borrow_mut().push(object(value));
        value
    }

    pub fn stream(&self) -> Made<Option<RawStream>> {
        Ok(Some(self.keep(Object::Stream, self.hal.create_stream(0, StreamFlags::default())?)))
    }

    pub fn event(&self, kind: EventKind) -> Made<RawEvent> {
        Ok(self.keep(Object::Event, self.hal.create_event(kind)?))
    }

    pub fn notify(&self) -> Made<RawNotify> {
        Ok(self.keep(Object::Notify, if_chip_has("aclrtCreateNotify", self.hal.create_notify())?))
    }

    /// Device memory, zeroed.
    pub fn device(&self, size: usize) -> Made<*mut u8> {
        let memory = self.keep(Object::Device, self.hal.malloc(size, AllocPolicy::default())?);
        // SAFETY: the allocation is new, and of this size.
        unsafe { self.hal.memset(memory.as_ptr(), 0, size) }?;
        Ok(memory.as_ptr())
    }

    /// Pinned memory, zeroed by the CPU.
    pub fn pinned(&self, size: usize) -> Made<*mut u8> {
        let memory = self.keep(Object::Pinned, self.hal.malloc_host(size)?);
        // SAFETY: the allocation is new, and of this size.
        unsafe { memory.write_bytes(0, size) };
        Ok(memory.as_ptr())
    }

    /// The kind to pass for a copy in this direction.
    pub fn kind(&self, direction: CopyKind) -> Made<CopyKind> {
        Ok(match self.hal.run_mode()? {
            RunMode::Host => direction,
            RunMode::Device => CopyKind::DeviceToDevice,
        })
    }

    /// The first bytes of device memory that no queued work is writing.
    pub fn read(&self, device: *const u8, count: usize) -> Made<Vec<u8>> {
        let mut bytes = vec![0xEE; count];
        let kind = self.kind(CopyKind::DeviceToHost)?;
        // SAFETY: both ranges hold `count` bytes.
        unsafe { self.hal.memcpy(bytes.as_mut_ptr(), device, count, kind) }?;
        Ok(bytes)
    }

    /// Memory for work that is yet to be queued.
    pub fn work(&self) -> Made<Work> {
        Ok(Work { device: self.device(SIZE)?, pinned: self.pinned(SIZE)? })
    }

    pub fn fill(&self, work: Work, stream: Option<RawStream>) -> Outcome {
        for value in 1..=FILLS {
            // SAFETY: the rig keeps the memory and the stream.
            unsafe { self.hal.memset_async(work.device, value, SIZE, stream) }?;
        }
        Ok(())
    }

    pub fn download(&self, work: Work, stream: Option<RawStream>) -> Outcome {
        let kind = self.kind(CopyKind::DeviceToHost)?;
        // SAFETY: the rig keeps the memory and the stream.
        Ok(unsafe { self.hal.memcpy_async(work.pinned, work.device, SIZE, kind, stream) }?)
    }

    /// Queues new work, both fills and download.
    pub fn queue_work(&self, stream: Option<RawStream>) -> Made<Work> {
        let work = self.work()?;
        self.fill(work, stream)?;
        self.download(work, stream)?;
        Ok(work)
    }

    #[track_caller]
    pub fn synchronize(&self, stream: Option<RawStream>) -> Outcome {
        // SAFETY: the rig keeps the stream.
        Ok(unsafe { self.hal.synchronize_stream(stream, Timeout::Never) }?)
    }

    #[track_caller]
    pub fn record(&self, event: RawEvent, stream: Option<RawStream>) -> Outcome {
        // SAFETY: the rig keeps both handles.
        Ok(unsafe { self.hal.record_event(event, stream) }?)
    }

    #[track_caller]
    pub fn wait(&self, stream: Option<RawStream>, event: RawEvent) -> Outcome {
        // SAFETY: the rig keeps both handles.
        Ok(unsafe { self.hal.stream_wait_event(stream, event) }?)
    }

    /// Holds back the stream's later tasks until the returned function is called.
    pub fn hold(&self, stream: Option<RawStream>) -> Made<impl FnOnce() -> Outcome> {
        let (latch, opener) = (self.event(LATCH)?, self.stream()?);
        self.wait(stream, latch)?;
        Ok(move || self.record(latch, opener))
    }

    /// Runs `there` on a new thread while `here` runs on this one.
    pub fn with_thread<T: Send>(
        &self,
        there: impl FnOnce(Backend) -> Made<T> + Send,
        here: impl FnOnce() -> Outcome,
    ) -> Made<T> {
        let hal = self.hal;
        thread::scope(|scope| {
            let thread = thread::Builder::new()
                .spawn_scoped(scope, move || there(hal))
                .map_err(|error| Unmet::Skipped(format!("cannot start a thread: {error}")))?;
            let outcome = here();
            let value = thread.join().unwrap_or_else(|_| Err(failed("the backend panicked")))?;
            outcome.map(|()| value)
        })
    }
}

/// Asks until the answer is `true`. The count is a bound for runners that have no time limit.
#[track_caller]
pub fn poll(mut is_done: impl FnMut() -> HalResult<bool>) -> Outcome {
    for _ in 0..10_000_000 {
        if is_done()? {
            return Ok(());
        }
    }
    Err(failed("the answer never became `true`"))
}
