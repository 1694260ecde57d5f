//! Devices and contexts.

use core::ops::Deref;
use core::ptr::NonNull;

use aclguard_hal::MemoryInfo;
use bytemuck::Pod;

use super::ledger::Object;
use super::release::Patience;
use super::waiting::Wait;
use super::{Buffer, Event, Memory, PinnedBuffer, Stream, release};
use crate::api::prelude::*;

/// An open device. It dereferences to its default [`Context`], which is all that most programs need.
pub struct Device<'s, H: Hal> {
    context: Context<'s, H>,
    id: i32,
}

/// Where streams, events and buffers are made. It lives, and keeps its device open, until they are gone.
pub struct Context<'s, H: Hal> {
    pub(super) owner: Owner<'s, H>,
    raw: RawContext,
}

impl<'s, H: Hal> Device<'s, H> {
    pub(super) fn open(runtime: &Owner<'s, H>, id: u32, site: Site) -> Result<Self> {
        let mut owner = runtime.child(TableKind::Devices, site)?;
        let (caller, number) = (runtime.caller(), id as i32);
        caller.switch_device(|| {
            caller.call(&Call::SetDevice(Some(id.into())), site, |hal| hal.set_device(number))
        })?;
        owner.own(Object::Device(number, None), false);
        let raw = caller.call(&Call::GetDefaultContext(number), site, H::current_context)?;
        owner.context = Some(raw);
        Ok(Self { context: Context { owner, raw }, id: number })
    }

    /// The id that it was opened with.
    pub fn id(&self) -> u32 {
        self.id as u32
    }

    /// Creates an explicit context, whose streams [`Context::synchronize`] waits for apart from all others.
    #[track_caller]
    pub fn create_context(&self) -> Result<Context<'s, H>> {
        self.add_context(false, |hal| hal.create_context(self.id))
    }

    /// Uses a context that other code created, and will destroy.
    ///
    /// # Safety
    ///
    /// It must be a context of this device that this runtime has no other handle for, apart from the
    /// default one. It must outlive the result and everything made from it, and none of its streams may be
    /// set to stop on failure.
    #[track_caller]
    pub unsafe fn import_context(&self, raw: RawContext) -> Result<Context<'s, H>> {
        if raw == self.context.raw {
            Ok(self.context.clone())
        } else {
            self.add_context(true, |_| Ok(raw))
        }
    }

    #[track_caller]
    fn add_context(
        &self,
        is_borrowed: bool,
        create: impl FnOnce(&H) -> HalResult<RawContext>,
    ) -> Result<Context<'s, H>> {
        let mut owner = self.owner.child(TableKind::Contexts, Site::caller())?;
        let call = Call::CreateContext(Some(self.id.into()));
        let raw = owner.caller().call_unbound(&call, Site::caller(), create)?;
        owner.context = Some(raw);
        owner.own(Object::Context(raw, None), is_borrowed);
        Ok(Context { owner, raw })
    }

    /// Lets this device's copies and kernels use the memory of `peer`. It works one way.
    #[track_caller]
    pub fn enable_peer_access(&self, peer: &Device<'_, H>) -> Result<()> {
        let caller = self.owner.caller();
        caller.require_same_runtime(peer.owner.caller().runtime())?;
        let call = Call::SetPeerAccess { peer: Some(peer.id.into()), flags: Some(0), enable: true };
        caller.call(&call, Site::caller(), |hal| hal.enable_peer_access(peer.id))
    }
}

impl<'s, H: Hal> Context<'s, H> {
    /// Creates a stream.
    #[track_caller]
    pub fn stream(&self) -> Result<Stream<'s, H>> {
        self.stream_with_priority(0)
    }

    /// Creates a stream with a priority from 0, the highest, to 7.
    #[track_caller]
    pub fn stream_with_priority(&self, priority: u32) -> Result<Stream<'s, H>> {
        Stream::create(&self.owner, false, Site::caller(), |hal| {
            hal.create_stream(priority, StreamFlags::default())
        })
    }

    /// The stream that NULL means in this context. It is not ordered against the others.
    #[track_caller]
    pub fn default_stream(&self) -> Result<Stream<'s, H>> {
        Stream::default_of(&self.owner, Site::caller())
    }

    /// Creates an event.
    #[track_caller]
    pub fn event(&self) -> Result<Event<'s, H>> {
        Event::create(&self.owner, Site::caller())
    }

    /// Allocates `len` zeroed elements of device memory.
    #[track_caller]
    pub fn buffer<T: Pod>(&self, len: usize) -> Result<DeviceBuffer<'s, T, H>> {
        Buffer::allocate(&self.owner, len, Site::caller())
    }

    /// Allocates device memory that holds a copy of `data`.
    #[track_caller]
    pub fn buffer_from<T: Pod>(&self, data: &[T]) -> Result<DeviceBuffer<'s, T, H>> {
        Buffer::allocate_from(&self.owner, data, Site::caller())
    }

    /// Allocates `len` zeroed elements of pinned host memory, which streams can copy to and from.
    #[track_caller]
    pub fn pinned<T: Pod>(&self, len: usize) -> Result<PinnedBuffer<'s, T, H>> {
        Buffer::allocate(&self.owner, len, Site::caller())
    }

    /// Waits for all streams of this context, and of no other. It reports a failed task or a panicked
    /// callback of any of them.
    ///
    /// It does not wait for video frames. While a video channel is open in this context, it also leaves
    /// out the streams of other code that have not been [imported](Self::import_stream).
    #[track_caller]
    pub fn synchronize(&self) -> Result<()> {
        let (caller, site) = (self.owner.caller(), Site::caller());
        caller.enter(site)?;
        let (_, result) = caller.wait(&Call::SynchronizeDevice(FOREVER), site, Wait::device);
        release::after_wait(caller, Patience::None);
        result
    }

    /// How much memory the device has.
    #[track_caller]
    pub fn memory_info(&self) -> Result<MemoryInfo> {
        self.owner.caller().query(Site::caller(), H::memory_info)
    }

    /// Makes this the calling thread's context, for calls that do not go through aclguard.
    #[track_caller]
    pub fn make_current(&self) -> Result<()> {
        self.owner.caller().enter(Site::caller())
    }

    /// The vendor's handle. It stays ours.
    pub fn as_raw(&self) -> RawContext {
        self.raw
    }

    /// Uses a stream that other code created, and will destroy. Dropping the result waits for it.
    ///
    /// # Safety
    ///
    /// It must be an ordinary stream of this context that this runtime has no other handle for, and
    /// outlive the result. Other code must not abort or capture it meanwhile. If that code waits for it, a
    /// failure of our tasks may go to that wait and be lost to us.
    #[track_caller]
    pub unsafe fn import_stream(&self, raw: RawStream) -> Result<Stream<'s, H>> {
        Stream::create(&self.owner, true, Site::caller(), |_| Ok(raw))
    }

    /// Uses an event that other code created, and will destroy. Its earlier records are not known to us.
    ///
    /// # Safety
    ///
    /// It must be a plain or Ex event of this device that streams can wait for and that this runtime
    /// has no other handle for, and outlive the result. Other code must not record it meanwhile.
    #[track_caller]
    pub unsafe fn import_event(&self, raw: RawEvent) -> Result<Event<'s, H>> {
        Event::import(&self.owner, raw, Site::caller())
    }

    /// Uses device or pinned memory that other code allocated, and will free.
    ///
    /// # Safety
    ///
    /// It must be `len` initialized elements of that kind of memory on this device, apart
    /// from every other buffer of this runtime. It must stay valid, and otherwise untouched, until
    /// the result has been dropped and the work queued on it has been waited for. If a model is
    /// to use it, the padding that `aclrtMalloc` adds must follow it.
    #[track_caller]
    pub unsafe fn import_buffer<T: Pod, M: Memory>(
        &self,
        address: NonNull<T>,
        len: usize,
    ) -> Result<Buffer<'s, T, H, M>> {
        Buffer::import(&self.owner, address, len, Site::caller())
    }
}

impl<'s, H: Hal> Deref for Device<'s, H> {
    type Target = Context<'s, H>;

    fn deref(&self) -> &Self::Target {
        &self.context
    }
}

impl<H: Hal> Clone for Device<'_, H> {
    fn clone(&self) -> Self {
        Self { context: self.context.clone(), id: self.id }
    }
}

impl<H: Hal> Clone for Context<'_, H> {
    fn clone(&self) -> Self {
        Self { owner: self.owner.clone(), raw: self.raw }
    }
}

debug_as_handle!(Device<'_, H>, |it| it.id);
debug_as_handle!(Context<'_, H>, |it| it.raw.as_ptr());
