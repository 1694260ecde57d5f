//! Streams, and the work that can be queued on them.

use core::fmt;
use core::marker::PhantomData;
use core::time::Duration;

use bytemuck::Pod;

use super::faults::{Action, Use};
use super::ledger::Object;
use super::media::Shape;
use super::release::Patience;
use super::{Event, Operators, Source, Target, release, transfer};
use crate::api::prelude::*;
use crate::validator::call::{self};

const OPERANDS_ON_STACK: usize = 16;
/// The log has a queue for every stream, unless it has no room for tasks at all.
const NO_QUEUE: Error = Error::Full(Full(TableKind::Tasks));

/// A queue of tasks that run in order, alongside other streams and the host.
///
/// Queuing borrows a buffer only for the call. From then on the runtime refuses whatever would race
/// with the task, until a wait has ordered the two. Dropping the last clone waits for the stream.
pub struct Stream<'s, H: Hal> {
    pub(super) owner: Owner<'s, H>,
    pub(super) raw: RawStream,
    pub(super) queue: QueueId,
    /// The events of its completions, if the runtime has room to keep them.
    #[cfg(feature = "alloc")]
    pub(super) markers: Option<super::pool::Pool<'s, H>>,
}

/// Memory that a model or a foreign kernel uses, from [`reads`](super::Buffer::reads),
/// [`writes`](super::Buffer::writes) or [`overwrites`](super::Buffer::overwrites).
pub struct Operand<'a> {
    pub(super) runtime: RuntimeId,
    pub(super) borrow: PhantomData<&'a ()>,
    /// It ends where its buffer does, and so has the allocation's padding after it.
    pub(super) is_padded: bool,
    pub(super) bytes: call::Operand,
    pub(super) how: Use,
    /// `None` if it is empty.
    pub(super) part: Option<Part>,
    /// The name and the size of its elements' type, unless it is to be taken as bytes.
    pub(super) element: Option<(&'static str, usize)>,
    pub(super) picture: Option<&'a Shape>,
    /// It holds any number of such pictures, and not just one.
    pub(super) is_batch: bool,
    /// The program has promised that an output with no bound fits in it.
    pub(super) is_large_enough: bool,
}

impl Operand<'_> {
    /// Has a model take the memory as it is, whatever its element type or its picture's strides.
    #[must_use]
    pub fn as_bytes(&self) -> Self {
        Self { element: None, picture: None, ..*self }
    }

    /// Lets a queued run use it for an output of a dynamic shape to which the model sets no bound.
    ///
    /// # Safety
    ///
    /// The output must fit. The vendor's library compares the sizes only after it has queued the write.
    #[must_use]
    pub unsafe fn assume_large_enough(self) -> Self {
        Self { is_large_enough: true, ..self }
    }

    pub(super) fn address_and_size(&self) -> (*mut u8, usize) {
        let Pointer::At { base, offset } = self.bytes.pointer else {
            return (core::ptr::null_mut(), 0);
        };
        let address = core::ptr::with_exposed_provenance_mut(base.wrapping_add(offset) as usize);
        (address, self.bytes.size.unwrap_or(0) as usize)
    }

    pub(super) fn action(&self) -> Action {
        self.part.map_or(Action::Nothing, |part| Action::Uses(self.how, part))
    }
}

impl<'s, H: Hal> Stream<'s, H> {
    pub(super) fn create(
        context: &Owner<'s, H>,
        is_borrowed: bool,
        site: Site,
        create: impl FnOnce(&H) -> HalResult<RawStream>,
    ) -> Result<Self> {
        let owner = context.child(TableKind::Streams, site)?;
        let raw = owner.caller().call(&Call::CreateStream { flags: Some(0) }, site, create)?;
        owner.own(Object::Stream(raw), is_borrowed);
        Self::open_queue(context, owner, raw, site)
    }

    /// The release of `owner` closes it.
    fn open_queue(
        context: &Owner<'s, H>,
        owner: Owner<'s, H>,
        raw: RawStream,
        site: Site,
    ) -> Result<Self> {
        let queue = owner.caller().with_log(|state| {
            state.log.open_queue(raw, owner.context, state.ledger.device_of(owner.key))
        });
        Self::new(context, owner, raw, queue.unwrap_or(Some(QueueId::UNUSED)), site)
    }

    #[cfg_attr(not(feature = "alloc"), expect(unused_variables, reason = "it keeps no events"))]
    fn new(
        context: &Owner<'s, H>,
        owner: Owner<'s, H>,
        raw: RawStream,
        queue: Option<QueueId>,
        site: Site,
    ) -> Result<Self> {
        Ok(Self {
            queue: queue.ok_or(NO_QUEUE)?,
            #[cfg(feature = "alloc")]
            markers: owner
                .link
                .grows()
                .then(|| super::pool::Pool::open(context, TableKind::Events, site))
                .transpose()?,
            owner,
            raw,
        })
    }

    pub(super) fn default_of(context: &Owner<'s, H>, site: Site) -> Result<Self> {
        let shared = context.caller().shared;
        let known = shared.with(|state| state.ledger.share_default_stream(context.key));
        if let Some((key, raw)) = known {
            let owner = Owner { link: context.link.clone(), key, context: context.context };
            let queue = owner.caller().find_queue(raw);
            return Self::new(context, owner, raw, queue, site);
        }
        let owner = context.child(TableKind::Streams, site)?;
        let raw = owner.caller().call(&Call::GetDefaultStream, site, H::default_stream)?;
        owner.own(Object::DefaultStream(raw), false);
        let stream = Self::open_queue(context, owner, raw, site)?;
        let key = stream.owner.key;
        shared.with(|state| state.ledger.default_stream_of(context.key).map(|it| *it = Some(key)));
        Ok(stream)
    }

    /// The stream for the backend, and for the log.
    pub(super) fn ids(&self) -> (RawStream, QueueId) {
        (self.raw, self.queue)
    }

    pub(super) fn handle(&self) -> Handle {
        handle_of(self.raw.0)
    }

    /// With `self` borrowed exclusively, this shows that no other call can reach the stream.
    pub(super) fn require_sole_use(&self, user: Caller<'_, '_, H>) -> Result<()> {
        user.require_same_runtime(self.owner.caller().runtime())?;
        let is_alone = user.shared.with(|state| state.ledger.is_sole_handle(self.owner.key));
        let is_own = is_alone && matches!(self.owner.object(), Object::Stream(_));
        if is_own { Ok(()) } else { Err(super::Invalid::SharedStream.into()) }
    }

    /// Queues a copy between buffers or slices of equal length. At least one is device memory.
    #[track_caller]
    pub fn copy<T: Pod, S: Source<T>, D: Target<T>>(&self, source: &S, target: &mut D) -> Result<()>
    where
        S::Memory: QueuedCopyTo<D::Memory>,
    {
        let (caller, site) = (self.owner.caller(), Site::caller());
        // SAFETY: `target` is borrowed exclusively, and `self` keeps the stream alive.
        unsafe { transfer::copy(caller, source.end(), target.end(), Some(self.ids()), site) }
    }

    /// Queues a task that sets every byte of device memory to `byte`.
    #[track_caller]
    pub fn fill<T: Pod>(
        &self,
        target: &mut impl Target<T, Memory = OnDevice>,
        byte: u8,
    ) -> Result<()> {
        let (caller, site) = (self.owner.caller(), Site::caller());
        // SAFETY: `target` is borrowed exclusively, and `self` keeps the stream alive.
        unsafe { transfer::fill(caller, target.end(), byte, Some(self.ids()), site) }
    }

    /// Queues operators, such as a matrix product, on this stream.
    pub fn operators(&self) -> Operators<'_, 's, H> {
        Operators::new(self, None)
    }

    /// Queues operations between the ranks of a communicator, which must be of this stream's context.
    #[cfg(feature = "alloc")]
    pub fn collectives<'a>(
        &'a self,
        communicator: &'a mut super::Communicator<'s, H>,
    ) -> super::Collectives<'a, 's, H> {
        super::Collectives::new(self, communicator, None)
    }

    /// Queues foreign work, such as a kernel of your own. `launch` gets the backend and the stream,
    /// with the stream's context current. Take the operands' addresses with `as_ptr` beforehand.
    ///
    /// The work counts as queued even if `launch` fails or panics, since some of it may be. What
    /// it writes then counts as the result of a failed task.
    ///
    /// # Safety
    ///
    /// `launch` must queue work on this stream only. Of this runtime's memory, the work may read only
    /// `operands`, and write only those declared with `writes` or `overwrites`. Whatever else it uses must outlive it.
    #[track_caller]
    pub unsafe fn launch(
        &self,
        operands: &[Operand<'_>],
        launch: impl FnOnce(&H, RawStream) -> HalResult<()>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.launch_at(Site::caller(), operands, launch) }
    }

    /// # Safety
    ///
    /// As for [`launch`](Self::launch).
    #[inline(always)]
    pub(super) unsafe fn launch_at(
        &self,
        site: Site,
        operands: &[Operand<'_>],
        launch: impl FnOnce(&H, RawStream) -> HalResult<()>,
    ) -> Result<()> {
        let caller = self.owner.caller();
        operands.iter().try_for_each(|operand| caller.require_same_runtime(operand.runtime))?;
        let mut task = caller.task(&[], site)?;
        operands.iter().try_for_each(|operand| task.add(operand.action()).map(drop))?;
        let queue = |operands: &[call::Operand]| {
            let call = Call::Launch { stream: self.handle(), operands, kind: None };
            task.queue_even_if_failed(self.queue, &call, |hal| launch(hal, self.raw))
        };
        let bytes = operands.iter().map(|operand| operand.bytes);
        match operands.len() {
            ..=OPERANDS_ON_STACK => queue(&bytes.collect::<heapless::Vec<_, OPERANDS_ON_STACK>>()),
            #[cfg(feature = "alloc")]
            _ => queue(&bytes.collect::<alloc::vec::Vec<_>>()),
            #[cfg(not(feature = "alloc"))]
            _ => Err(super::Invalid::TooManyOperands.into()),
        }
    }

    /// Moves `event` to this point of the stream.
    ///
    /// It takes `&mut` because a wait on another thread could not tell which record it gets.
    #[track_caller]
    pub fn record(&self, event: &mut Event<'_, H>) -> Result<()> {
        self.record_at(event, Site::caller())
    }

    pub(super) fn record_at(&self, event: &mut Event<'_, H>, site: Site) -> Result<()> {
        let caller = self.owner.caller();
        caller.require_same_runtime(event.owner.caller().runtime())?;
        let call = Call::RecordEvent {
            event: handle_of(event.raw.0),
            stream: self.handle(),
            form: EventCallForm::Basic,
        };
        caller.call(&call, site, |hal| {
            #[cfg(feature = "std")]
            let point = caller.with_log(|state| state.log.end_batch(self.queue, false));
            #[cfg(not(feature = "std"))]
            let point = caller.with_log(|state| state.log.end_of(self.queue));
            // SAFETY: the two references keep both objects alive.
            unsafe { hal.record_event(event.raw, Some(self.raw)) }.map(|()| event.record = point)
        })
    }

    /// Holds back this stream's later tasks until the latest record of `event` is reached. The host goes on.
    #[track_caller]
    pub fn wait(&self, event: &Event<'_, H>) -> Result<()> {
        let caller = self.owner.caller();
        caller.require_same_runtime(event.owner.caller().runtime())?;
        let call = Call::WaitEvent {
            event: handle_of(event.raw.0),
            stream: self.handle(),
            form: EventCallForm::Basic,
        };
        let after = event.record.map(Action::After);
        // SAFETY: the two references keep both objects alive.
        caller.queue(self.queue, &call, after.as_slice(), Site::caller(), |hal| unsafe {
            hal.stream_wait_event(Some(self.raw), event.raw)
        })
    }

    /// Queues a plain function, which a thread of the vendor's runtime calls after the earlier tasks
    /// and before the later ones. It must not call this API. A stream takes either these or closures.
    #[track_caller]
    pub fn callback_fn(&self, function: fn()) -> Result<()> {
        let (caller, site) = (self.owner.caller(), Site::caller());
        let call = Call::LaunchHostFunc { stream: self.handle(), is_null: false };
        caller.queue(self.queue, &call, &[], site, |_| self.launch_function(function))
    }

    #[cfg(not(feature = "std"))]
    fn launch_function(&self, function: fn()) -> HalResult<()> {
        use core::ffi::c_void;

        unsafe extern "C" fn trampoline(data: *mut c_void) {
            // SAFETY: `data` is the `fn()` that was cast below.
            let function = unsafe { core::mem::transmute::<*mut c_void, fn()>(data) };
            function();
        }
        let hal = self.owner.caller().hal;
        // SAFETY: `self` keeps the stream alive, and a plain function may run on any thread at any time.
        unsafe { hal.launch_host_func(trampoline, function as *mut c_void, Some(self.raw)) }
    }

    /// Waits for all that has been queued.
    ///
    /// If a task has failed, it returns the device's error once. What that task may have written goes
    /// on [failing to be read](super::DeviceError::failed_task) until it is overwritten.
    #[track_caller]
    pub fn synchronize(&self) -> Result<()> {
        self.wait_on_host(Timeout::Never)
    }

    /// As [`synchronize`](Self::synchronize), but fails with 507046 after `timeout`.
    #[track_caller]
    pub fn synchronize_timeout(&self, timeout: Duration) -> Result<()> {
        self.wait_on_host(Timeout::Millis(
            i32::try_from(timeout.as_nanos().div_ceil(1_000_000)).unwrap_or(i32::MAX).max(1),
        ))
    }

    #[track_caller]
    fn wait_on_host(&self, timeout: Timeout) -> Result<()> {
        let (caller, site) = (self.owner.caller(), Site::caller());
        caller.enter(site)?;
        let (_, result) = caller.wait_for_stream(self.ids(), timeout, Listener::Stream, site);
        release::after_wait(caller, Patience::None);
        result
    }

    /// Whether all that has been queued has ended. `true` counts as a wait, except that it leaves a
    /// failed task for the reads of its results, and the next wait, to report.
    #[track_caller]
    pub fn is_complete(&self) -> Result<bool> {
        let (caller, site) = (self.owner.caller(), Site::caller());
        caller.enter(site)?;
        let result = caller.query_stream(self.ids(), site);
        release::after_wait(caller, Patience::None);
        result
    }

    /// The vendor's handle. It stays ours; queue foreign work with [`launch`](Self::launch).
    pub fn as_raw(&self) -> RawStream {
        self.raw
    }
}

impl<H: Hal> Clone for Stream<'_, H> {
    fn clone(&self) -> Self {
        Self {
            owner: self.owner.clone(),
            raw: self.raw,
            queue: self.queue,
            #[cfg(feature = "alloc")]
            markers: self.markers.clone(),
        }
    }
}

debug_as_handle!(Stream<'_, H>, |it| it.raw.as_ptr());

impl fmt::Debug for Operand<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.bytes.fmt(f)
    }
}
