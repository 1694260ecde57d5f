//! What every handle holds: the way to the backend and the validator, and its entry in the ledger.

use core::sync::atomic::{AtomicBool, Ordering};

use super::ledger::Object;
use super::output::{Output, outcome_of};
use super::storage::ApiSlots;
use super::{release, report};
use crate::api::prelude::*;
use crate::platform::{self, Lock};
use crate::validator::{Origin, Policy, Settings, Validator};

/// One call draws no more warnings than this.
const MOST_WARNINGS: usize = 3;

/// A bit for each rule.
pub(super) struct RuleSet([u8; Rule::ALL.len().div_ceil(8)]);

impl RuleSet {
    pub fn insert(&mut self, rule: Rule) {
        self.0[rule as usize / 8] |= 1 << (rule as usize % 8);
    }

    fn contains(&self, rule: Rule) -> bool {
        self.0[rule as usize / 8] & (1 << (rule as usize % 8)) != 0
    }
}

#[repr(C)]
pub(super) struct State<'s> {
    /// It comes first and so is aligned, which spares firmware a routine that clears single bytes.
    pub allowed: RuleSet,
    /// A thread is setting or resetting a device.
    pub is_switching_device: bool,
    pub validator: Validator<'s>,
    pub ledger: Ledger<'s>,
    pub log: TaskLog<'s>,
    #[cfg(feature = "std")]
    pub gate: super::gate::Gate,
}

/// The state of one runtime.
pub struct Shared<'s> {
    state: Lock<State<'s>>,
    /// The run mode, which each upload and download reads. It is set before any handle exists.
    runs_on_device: AtomicBool,
}

impl<'s> Shared<'s> {
    pub(super) fn new(slots: Lent<'s>, own: ApiSlots<'s>) -> Self {
        let run_mode = RunMode::default();
        let settings = Settings { chip: None, devices: 0, run_mode, policy: Policy::Refuse };
        let state = Lock::new(State {
            validator: Validator::new(settings, slots),
            ledger: Ledger::new(own.owned, own.taints),
            log: TaskLog::new(own.queues, own.steps),
            #[cfg(feature = "std")]
            gate: super::gate::Gate::default(),
            allowed: RuleSet([0; _]),
            is_switching_device: false,
        });
        Self { state, runs_on_device: AtomicBool::new(false) }
    }

    #[inline(always)]
    pub(super) fn with<R>(&self, work: impl FnOnce(&mut State<'s>) -> R) -> R {
        self.state.with(work)
    }

    pub(super) fn configure(&self, chip: Option<Chip>, devices: u32, run_mode: RunMode) {
        self.with(|state| state.validator.configure(chip, devices, run_mode));
        self.runs_on_device.store(run_mode == RunMode::Device, Ordering::Relaxed);
    }
}

pub(super) enum Link<'s, H> {
    Lent(&'s H, &'s Shared<'s>),
    #[cfg(feature = "alloc")]
    Counted(alloc::sync::Arc<(H, Shared<'s>)>),
}

impl<H> Clone for Link<'_, H> {
    fn clone(&self) -> Self {
        match self {
            Self::Lent(hal, shared) => Self::Lent(hal, shared),
            #[cfg(feature = "alloc")]
            Self::Counted(both) => Self::Counted(both.clone()),
        }
    }
}

impl<'s, H: Hal> Link<'s, H> {
    #[inline]
    pub fn parts(&self) -> (&H, &Shared<'s>) {
        match self {
            Self::Lent(hal, shared) => (hal, shared),
            #[cfg(feature = "alloc")]
            Self::Counted(both) => (&both.0, &both.1),
        }
    }

    /// Whether the runtime may allocate, and has no limit to the objects that it keeps for later.
    pub fn grows(&self) -> bool {
        !matches!(self, Self::Lent(..))
    }

    #[inline]
    pub fn caller(&self, context: Option<RawContext>) -> Caller<'_, 's, H> {
        let (hal, shared) = self.parts();
        Caller { hal, shared, context }
    }
}

/// Tells runtimes apart for as long as a handle of each is borrowed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct RuntimeId(usize);

/// Makes checked calls with one context current.
pub(super) struct Caller<'a, 's, H> {
    pub hal: &'a H,
    pub shared: &'a Shared<'s>,
    pub context: Option<RawContext>,
}

impl<H> Clone for Caller<'_, '_, H> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<H> Copy for Caller<'_, '_, H> {}

pub(super) fn handle_of(raw: core::num::NonZeroUsize) -> Handle {
    Handle::Raw(raw.get() as u64)
}

#[inline]
pub(super) fn origin(site: Site, context: Option<RawContext>) -> Origin {
    let context = Some(context.map_or(Handle::Null, |context| handle_of(context.0)));
    Origin { thread: platform::thread(), site, has_failed: false, context }
}

impl Shared<'_> {
    /// Runs `step` under the lock, and logs its warnings after it: a logger may call us.
    fn step<R>(&self, step: impl FnOnce(&mut Validator<'_>, &mut dyn FnMut(Finding)) -> R) -> R {
        let mut warnings = heapless::Vec::<Finding, MOST_WARNINGS>::new();
        let result = self.with(|State { validator, allowed, .. }| {
            step(validator, &mut |finding| {
                if !allowed.contains(finding.rule()) {
                    _ = warnings.push(finding);
                }
            })
        });
        warnings.iter().for_each(report::warn);
        result
    }

    #[inline(always)]
    pub(super) fn begin(
        &self,
        call: &Call<'_>,
        site: Site,
        context: Option<RawContext>,
    ) -> Result<Ticket> {
        self.begin_routed(Route::of(call), call, site, context)
    }

    /// Kept out of line, so that its large frame is gone before the backend is called.
    #[inline(never)]
    pub(super) fn begin_routed(
        &self,
        route: Route,
        call: &Call<'_>,
        site: Site,
        context: Option<RawContext>,
    ) -> Result<Ticket> {
        let origin = origin(site, context);
        self.step(|validator, sink| validator.begin_routed(route, call, origin, sink))
    }

    // In firmware, its frame must not add to that of `begin_routed`.
    #[cfg_attr(not(feature = "std"), inline(never))]
    pub(super) fn finish(&self, ticket: Ticket, outcome: Outcome) {
        self.step(|validator, sink| validator.finish(ticket, outcome, sink));
    }
}

/// A call that counts as made when this is dropped, during a panic too.
pub(super) struct InProgress<'a, 's>(pub &'a Shared<'s>, pub Option<Ticket>);

impl Drop for InProgress<'_, '_> {
    fn drop(&mut self) {
        self.1.take().into_iter().for_each(|ticket| self.0.finish(ticket, Outcome::DONE));
    }
}

impl<'s, H: Hal> Caller<'_, 's, H> {
    /// Makes the context current. It is done for every call, since foreign code on this thread may
    /// have changed it where the validator cannot see.
    pub fn bind(&self) -> HalResult<()> {
        // SAFETY: the caller's ledger entry keeps the context alive.
        self.context.map_or(Ok(()), |context| unsafe { self.hal.set_current_context(context) })
    }

    /// Whether the log and the taint are kept. With `std`, a callback's panic needs them in any case.
    #[inline(always)]
    pub fn follows_faults(&self) -> bool {
        cfg!(feature = "std") || self.hal.tasks_can_fail()
    }

    /// Runs `work` under the lock, if the log and the taint are kept.
    #[inline(always)]
    pub fn with_log<R>(&self, work: impl FnOnce(&mut State<'s>) -> R) -> Option<R> {
        if self.follows_faults() { Some(self.shared.with(work)) } else { None }
    }

    /// As [`bind`](Self::bind), for the call at `site`.
    pub fn enter(&self, site: Site) -> Result<()> {
        self.bind().map_err(|cause| self.failure(cause, site))
    }

    #[cold]
    pub fn failure(&self, cause: HalError, site: Site) -> Error {
        Error::Device(DeviceError::new(self.hal, cause, site))
    }

    #[inline(always)]
    pub fn call<T: Output>(
        &self,
        call: &Call<'_>,
        site: Site,
        forward: impl FnOnce(&H) -> HalResult<T>,
    ) -> Result<T> {
        self.call_with(true, call, site, forward)
    }

    /// For a call that needs no current context, or whose context is bound already.
    #[inline(always)]
    pub fn call_unbound<T: Output>(
        &self,
        call: &Call<'_>,
        site: Site,
        forward: impl FnOnce(&H) -> HalResult<T>,
    ) -> Result<T> {
        self.call_with(false, call, site, forward)
    }

    #[inline(always)]
    fn call_with<T: Output>(
        &self,
        must_bind: bool,
        call: &Call<'_>,
        site: Site,
        forward: impl FnOnce(&H) -> HalResult<T>,
    ) -> Result<T> {
        if Routine::may_take(call) && must_bind {
            self.enter(site)?;
            let origin = origin(site, self.context);
            if let Some(routine) = self.shared.with(
                #[inline(always)]
                |it| it.validator.begin_routine(call, &origin),
            ) {
                let result = forward(self.hal);
                self.shared
                    .with(|it| it.validator.finish_routine(routine, site, outcome_of(&result)));
                return result.map_err(|cause| self.failure(cause, site));
            }
        }
        self.call_routed(
            must_bind && !Routine::may_take(call),
            Route::of(call),
            call,
            site,
            forward,
        )
    }

    #[inline(always)]
    pub fn call_routed<T: Output>(
        &self,
        must_bind: bool,
        route: Route,
        call: &Call<'_>,
        site: Site,
        forward: impl FnOnce(&H) -> HalResult<T>,
    ) -> Result<T> {
        let (mut forward, mut output) = (Some(forward), None);
        self.make_call(must_bind, route, call, site, &mut |hal| {
            let result = forward.take().ok_or(AclCode::FAILURE)?(hal)?;
            Ok(output.insert(result).outcome())
        })?;
        output.ok_or_else(|| self.failure(AclCode::FAILURE.into(), site))
    }

    /// All calls share this, which keeps firmware small. It calls `forward` at most once.
    #[cfg_attr(feature = "std", inline(always))]
    fn make_call(
        &self,
        must_bind: bool,
        route: Route,
        call: &Call<'_>,
        site: Site,
        forward: &mut dyn FnMut(&H) -> HalResult<Outcome>,
    ) -> Result<()> {
        if must_bind {
            self.enter(site)?;
        }
        let ticket = self.shared.begin_routed(route, call, site, self.context)?;
        // No lock is held here, since another thread may be the one that unblocks this call.
        let result = forward(self.hal);
        self.shared.finish(ticket, result.unwrap_or_else(|cause| Outcome::Failed(cause.code())));
        result.map(drop).map_err(|cause| self.failure(cause, site))
    }

    /// A call that reads something and that no rule concerns.
    pub fn query<T>(&self, site: Site, forward: impl FnOnce(&H) -> HalResult<T>) -> Result<T> {
        self.bind().and_then(|()| forward(self.hal)).map_err(|cause| self.failure(cause, site))
    }

    pub fn run_mode(&self) -> RunMode {
        let runs_on_device = self.shared.runs_on_device.load(Ordering::Relaxed);
        if runs_on_device { RunMode::Device } else { RunMode::Host }
    }

    pub fn runtime(&self) -> RuntimeId {
        RuntimeId(core::ptr::from_ref(self.shared).addr())
    }

    pub fn require_same_runtime(&self, other: RuntimeId) -> Result<()> {
        if self.runtime() == other { Ok(()) } else { Err(Invalid::OtherRuntime.into()) }
    }

    /// Sets and resets count, so the validator must see them in the order in which they happen.
    pub fn switch_device<R>(&self, work: impl FnOnce() -> R) -> R {
        struct Turn<'a, 's>(&'a Shared<'s>);
        impl Drop for Turn<'_, '_> {
            fn drop(&mut self) {
                self.0.with(|state| state.is_switching_device = false);
            }
        }
        while self.shared.with(|state| core::mem::replace(&mut state.is_switching_device, true)) {
            platform::let_others_run();
        }
        let _turn = Turn(self.shared);
        work()
    }
}

/// One handle's share in an entry of the ledger.
pub(super) struct Owner<'s, H: Hal> {
    pub link: Link<'s, H>,
    pub key: Key,
    pub context: Option<RawContext>,
}

impl<'s, H: Hal> Owner<'s, H> {
    /// An entry for an object that is about to be created, so that its release never needs a slot.
    pub fn open(
        link: Link<'s, H>,
        parent: Option<&Self>,
        table: TableKind,
        site: Site,
    ) -> Result<Self> {
        let context = parent.and_then(|parent| parent.context);
        let parent = parent.map(|parent| parent.key);
        let key = link.parts().1.with(|state| state.ledger.open(parent, context, site));
        Ok(Self { key: key.ok_or(Error::Full(Full(table)))?, link, context })
    }

    pub fn child(&self, table: TableKind, site: Site) -> Result<Self> {
        Self::open(self.link.clone(), Some(self), table, site)
    }

    /// What this was made from. For a stream, that is its context.
    pub fn parent(&self) -> Self {
        let key = self.caller().shared.with(|state| state.ledger.share_parent(self.key));
        Self { link: self.link.clone(), key, context: self.context }
    }

    /// Says what was created.
    pub fn own(&self, object: Object, is_borrowed: bool) {
        self.caller().shared.with(|state| {
            let entry = &mut state.ledger.entries[self.key];
            (entry.object, entry.is_borrowed, entry.context) = (object, is_borrowed, self.context);
        });
    }

    /// Makes this keep `parent` alive, in place of its own parent. Both are of one context, which
    /// `parent` keeps in turn.
    pub fn move_under(&self, parent: &Self) {
        let former =
            self.caller().shared.with(|state| state.ledger.move_under(self.key, parent.key));
        drop(former.map(|key| Self { link: self.link.clone(), key, context: self.context }));
    }

    pub fn object(&self) -> Object {
        self.caller().shared.with(|state| state.ledger.entries[self.key].object)
    }

    #[inline]
    pub fn caller(&self) -> Caller<'_, 's, H> {
        self.link.caller(self.context)
    }
}

impl<H: Hal> Clone for Owner<'_, H> {
    fn clone(&self) -> Self {
        self.caller().shared.with(|state| state.ledger.add_handle(self.key));
        Self { link: self.link.clone(), key: self.key, context: self.context }
    }
}

impl<H: Hal> Drop for Owner<'_, H> {
    fn drop(&mut self) {
        release::drop_handle(self.caller(), self.key);
    }
}
