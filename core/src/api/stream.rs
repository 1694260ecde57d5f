//! Streams, and the work that can be queued on them.

use core::ffi::c_void;
use core::fmt;
use core::marker::PhantomData;
use core::time::Duration;

use aclguard_hal::{Hal, HalResult, RawStream, Timeout};
use bytemuck::Pod;

use super::ledger::Object;
use super::link::{Caller, Owner, RuntimeId, handle_of};
use super::release::Patience;
use super::{Event, OnDevice, QueuedCopyTo, Result, Source, Target, release, transfer};
use crate::validator::call::{self, Call, EventCallForm, Handle};
use crate::{Site, TableKind};

const OPERANDS_ON_STACK: usize = 16;

/// A queue of tasks that run in order, alongside other streams and the host.
///
/// Queuing borrows a buffer only for the call. From then on the runtime refuses whatever would race
/// with the task, until a wait has ordered the two. Dropping the last clone waits for the stream.
pub struct Stream<'s, H: Hal> {
    pub(super) owner: Owner<'s, H>,
    pub(super) raw: RawStream,
}

/// Memory that a foreign kernel uses, from [`reads`](super::Buffer::reads) or
/// [`writes`](super::Buffer::writes).
pub struct Operand<'a> {
    pub(super) runtime: RuntimeId,
    pub(super) borrow: PhantomData<&'a ()>,
    /// It ends where its buffer does, and so has the allocation's padding after it.
    pub(super) is_tail: bool,
    pub(super) bytes: call::Operand,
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
        Ok(Self { owner, raw })
    }

    pub(super) fn default_of(context: &Owner<'s, H>, site: Site) -> Result<Self> {
        let shared = context.caller().shared;
        if let Some((key, raw)) =
            shared.with(|state| state.ledger.share_default_stream(context.key))
        {
            return Ok(Self {
                owner: Owner { link: context.link.clone(), key, context: context.context },
                raw,
            });
        }
        let owner = context.child(TableKind::Streams, site)?;
        let raw = owner.caller().call(&Call::GetDefaultStream, site, H::default_stream)?;
        owner.own(Object::DefaultStream(raw), false);
        shared.with(|state| state.ledger.entries[context.key].default_stream = Some(owner.key));
        Ok(Self { owner, raw })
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
        // SAFETY: `target` is borrowed exclusively, and `self` keeps the stream alive.
        unsafe {
            transfer::copy(
                self.owner.caller(),
                source.end(),
                target.end(),
                Some(self.raw),
                Site::caller(),
            )
        }
    }

    /// Queues a task that sets every byte of device memory to `byte`.
    #[track_caller]
    pub fn fill<T: Pod>(
        &self,
        target: &mut impl Target<T, Memory = OnDevice>,
        byte: u8,
    ) -> Result<()> {
        // SAFETY: `target` is borrowed exclusively, and `self` keeps the stream alive.
        unsafe {
            transfer::fill(self.owner.caller(), target.end(), byte, Some(self.raw), Site::caller())
        }
    }

    /// Queues foreign work, such as an `aclnn` operator. `launch` gets the backend and the stream,
    /// with the stream's context current. Take the operands' addresses with `as_ptr` beforehand.
    ///
    /// The work counts as queued even if `launch` fails or panics, since some of it may be.
    ///
    /// # Safety
    ///
    /// `launch` must queue work on this stream only. Of this runtime's memory, the work may read only
    /// `operands`, and write only those declared with `writes`. Whatever else it uses must outlive it.
    #[track_caller]
    pub unsafe fn launch(
        &self,
        operands: &[Operand<'_>],
        launch: impl FnOnce(&H, RawStream) -> HalResult<()>,
    ) -> Result<()> {
        let (caller, site) = (self.owner.caller(), Site::caller());
        operands.iter().try_for_each(|operand| caller.require_same_runtime(operand.runtime))?;
        let queue = |operands: &[call::Operand]| {
            let call = Call::Launch { stream: self.handle(), operands, kind: None };
            caller.queue_even_if_failed(&call, site, |hal| launch(hal, self.raw))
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
        let caller = self.owner.caller();
        caller.require_same_runtime(event.owner.caller().runtime())?;
        let call = Call::RecordEvent {
            event: handle_of(event.raw.0),
            stream: self.handle(),
            form: EventCallForm::Basic,
        };
        // SAFETY: the two references keep both objects alive.
        caller.call(&call, Site::caller(), |hal| unsafe {
            hal.record_event(event.raw, Some(self.raw))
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
        // SAFETY: the two references keep both objects alive.
        caller.call(&call, Site::caller(), |hal| unsafe {
            hal.stream_wait_event(Some(self.raw), event.raw)
        })
    }

    /// Queues a plain function, which a thread of the vendor's runtime calls after the earlier tasks
    /// and before the later ones. It must not call this API. A stream takes either these or closures.
    #[track_caller]
    pub fn callback_fn(&self, function: fn()) -> Result<()> {
        unsafe extern "C" fn trampoline(data: *mut c_void) {
            // SAFETY: `data` is the `fn()` that was cast below.
            let function = unsafe { core::mem::transmute::<*mut c_void, fn()>(data) };
            #[cfg(feature = "std")]
            super::callbacks::contain_panic(function);
            #[cfg(not(feature = "std"))]
            function();
        }
        let call = Call::LaunchHostFunc { stream: self.handle(), is_null: false };
        // SAFETY: `self` keeps the stream alive, and a plain function may run on any thread at any time.
        self.owner.caller().call(&call, Site::caller(), |hal| unsafe {
            hal.launch_host_func(trampoline, function as *mut c_void, Some(self.raw))
        })
    }

    /// Waits for all that has been queued. A task that failed shows here, once, as a device error;
    /// wait again before touching the buffers.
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
        let caller = self.owner.caller();
        let millis =
            if let Timeout::Millis(millis) = timeout { Some(millis.into()) } else { call::FOREVER };
        // SAFETY: `self` keeps the stream alive.
        let result = caller.call(
            &Call::SynchronizeStream(self.handle(), millis),
            Site::caller(),
            |hal| unsafe { hal.synchronize_stream(Some(self.raw), timeout) },
        );
        release::after_wait(caller, Patience::None);
        #[cfg(feature = "std")]
        let result = result.and_then(|()| self.take_callback_panic());
        result
    }

    /// Whether all that has been queued is complete. `true` counts as a wait.
    #[track_caller]
    pub fn is_complete(&self) -> Result<bool> {
        let caller = self.owner.caller();
        // SAFETY: `self` keeps the stream alive.
        let result = caller.call(&Call::QueryStream(self.handle()), Site::caller(), |hal| unsafe {
            hal.query_stream(Some(self.raw))
        });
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
        Self { owner: self.owner.clone(), raw: self.raw }
    }
}

impl<H: Hal> fmt::Debug for Stream<'_, H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Stream").field(&self.raw.as_ptr()).finish()
    }
}

impl fmt::Debug for Operand<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.bytes.fmt(f)
    }
}
