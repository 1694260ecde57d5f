//! Contexts, and which one is current on each thread.

use super::lifecycle::DefaultDevice;
use super::problems::devices::Problem;
use super::records::Thread;
use crate::validator::prelude::*;

pub(in crate::validator) enum Effect {
    Create(Id<Context>),
    Destroy { context: Id<Context>, raw: Option<u64> },
    MakeCurrent(Option<Id<Context>>),
    Get(Id<Context>),
}

/// The calling thread's context. Its parts are `None` where they are unknown.
#[derive(Clone, Copy)]
pub(in crate::validator) struct Current {
    pub context: Option<Id<Context>>,
    pub device: Option<Id<Device>>,
    pub since: Site,
}

impl Current {
    /// Whether `owner` is surely another context.
    pub fn excludes(self, owner: Option<Id<Context>>) -> bool {
        matches!((owner, self.context), (Some(owner), Some(context)) if owner != context)
    }
}

impl Validator<'_> {
    pub(in crate::validator) fn reserve_binding(&mut self, check: &Check) -> Step {
        if check.context.is_some() { Ok(()) } else { self.threads.entry(check.thread).map(drop) }
    }

    /// The context that a call needs, set from the configured default device if there is none.
    #[inline]
    pub(in crate::validator) fn current(&mut self, check: &mut Check) -> Step<Current> {
        self.find_current(check, true)?.map_err(|problem| check.reject(problem))
    }

    /// The caller's context, if it has one that is in order.
    #[cfg_attr(feature = "std", inline(always))]
    pub(super) fn active_current(&self, check: &Check) -> Option<Current> {
        let ((id, context), since) = match check.context {
            Some(Handle::Raw(raw)) => (self.contexts.look_up(raw)?, check.site),
            Some(_) => return None,
            None => match self.threads.look_up(check.thread)?.1.binding {
                Binding::ByDevice { context, since } | Binding::Explicit { context, since } => {
                    ((context, self.contexts.get(context)?), since)
                }
                _ => return None,
            },
        };
        let current = Current { context: Some(id), device: context.device, since };
        matches!(context.state, ContextState::Active).then_some(current)
    }

    /// The number of the device that the thread is on, if that is known.
    pub fn device_of(&self, thread: u64) -> Option<u32> {
        let (Binding::ByDevice { context, .. } | Binding::Explicit { context, .. }) =
            self.threads.of(thread)?.binding
        else {
            return None;
        };
        self.devices[self.contexts.get(context)?.device?].number.try_into().ok()
    }

    /// Finds the context for the few calls that do not set the default device.
    pub(super) fn current_as_it_is(&mut self, check: &mut Check) -> Step<Current> {
        let may_set = self.lifecycle.default_device == DefaultDevice::Unknown;
        self.find_current(check, may_set)?.map_err(|problem| check.reject(problem))
    }

    /// Looks at the thread's binding as the runtime does, which drops a dead one on sight.
    #[inline]
    pub(in crate::validator) fn find_current(
        &mut self,
        check: &mut Check,
        may_set_default: bool,
    ) -> Step<Result<Current, Problem>> {
        if let Some(current) = self.active_current(check) {
            return Ok(Ok(current));
        }
        if let Some(handle) = check.context {
            let context =
                if let Handle::Raw(raw) = handle { self.contexts.find(raw) } else { None };
            let current = |context| Current {
                context: Some(context),
                device: self.contexts[context].device,
                since: check.site,
            };
            return Ok(context.map(current).ok_or(Problem::NoContext {}));
        }
        let thread = self.threads.of(check.thread);
        let lost = match thread.map_or(Binding::None { lost: None }, |thread| thread.binding) {
            Binding::ByDevice { context, since } | Binding::Explicit { context, since } => {
                let Some(&Context { object, device, state, .. }) = self.contexts.get(context)
                else {
                    return Ok(Err(Problem::NoContext {}));
                };
                if let ContextState::Outlived { reset } = state {
                    check.flag(Problem::ContextAfterReset { context: object, reset });
                }
                match state {
                    ContextState::Active | ContextState::Outlived { .. } => {
                        return Ok(Ok(Current { context: Some(context), device, since }));
                    }
                    ContextState::Dormant { since } => since,
                }
            }
            Binding::Unknown => {
                return Ok(Ok(Current { context: None, device: None, since: check.site }));
            }
            Binding::Dangling { destroyed, .. } => destroyed,
            Binding::None { lost } => return self.current_of_unbound(check, lost, may_set_default),
        };
        if !check.refuses() {
            self.threads.bind(check.thread, Binding::None { lost: Some(lost) });
        }
        Ok(Err(Problem::ContextLost { lost }))
    }

    #[cold]
    fn current_of_unbound(
        &mut self,
        check: &mut Check,
        lost: Option<Site>,
        may_set_default: bool,
    ) -> Step<Result<Current, Problem>> {
        // What the runtime binds for a callback is not certain, so it gets its stream's context.
        if let Some(callback) = self.threads.of(check.thread).and_then(|thread| thread.callback) {
            let context = callback.context.filter(|&context| self.contexts.get(context).is_some());
            let device = context.and_then(|context| self.contexts[context].device);
            return Ok(Ok(Current { context, device, since: check.site }));
        }
        if may_set_default && self.set_default_device(check)? {
            return self.find_current(check, false);
        }
        Ok(Err(lost.map_or(Problem::NoContext {}, |lost| Problem::ContextLost { lost })))
    }

    pub(super) fn add_context(
        &mut self,
        object: Object,
        device: Option<Id<Device>>,
        state: ContextState,
    ) -> Step<Id<Context>> {
        let context = Context {
            object,
            device,
            state,
            default_stream: DefaultStream::Absent,
            health: Health::Continues,
            leak_reported: false,
        };
        Ok(self.contexts.insert(context).ok_or(TableKind::Contexts)?)
    }

    pub(super) fn create_context(&mut self, check: &mut Check, device: Option<i64>) -> Verdict {
        let device = device.map(|device| self.device_entry(check, device)).transpose()?;
        self.check_stream_limit(check, device, true)?;
        check.proceed()?;
        self.reserve_binding(check)?;
        let object = Object { kind: ObjectKind::Context, created: check.site };
        let context = self.add_context(object, device, ContextState::Active)?;
        if let Err(full) = self.add_default_stream(context, check.site) {
            self.contexts.remove(context);
            return Err(full);
        }
        match device {
            Some(device) => self.devices[device].explicit_contexts += 1,
            None => self.device_counts_unknown = true,
        }
        Ok(Effect::Create(context).into())
    }

    /// A live context, or `None` for an unknown one. The runtime looks contexts up in a set, and
    /// answers `code` for whatever is not there.
    fn resolve_context(&self, check: &mut Check, handle: Handle, code: AclCode) -> Lookup<Context> {
        let Handle::Raw(raw) = handle else {
            return Err(check.reject(Problem::NotAContext { code }));
        };
        let stale = |check: &mut Check, context, ended| -> Stop {
            check.reject(Problem::StaleContext { context, ended, code })
        };
        match (self.contexts.find(raw), self.destroyed.find(raw)) {
            (Some(context), _) => match self.contexts[context].state {
                ContextState::Dormant { since } => {
                    Err(stale(check, self.contexts[context].object, since))
                }
                ContextState::Active | ContextState::Outlived { .. } => Ok(Some(context)),
            },
            (None, Some(DestroyedHandle { object, destroyed }))
                if object.kind == ObjectKind::Context =>
            {
                Err(stale(check, object, destroyed))
            }
            (None, None) if self.live_object(raw).is_none() => Ok(None),
            (None, _) => Err(check.reject(Problem::NotAContext { code })),
        }
    }

    /// The runtime's look-up of a dead context also unbinds the caller from it.
    fn notice_dead_binding(&mut self, check: &mut Check, handle: Handle) -> Step {
        let is_bound = match self.threads.of(check.thread).map(|thread| thread.binding) {
            Some(Binding::Dangling { raw, .. }) => handle == Handle::Raw(raw),
            Some(Binding::ByDevice { context, .. } | Binding::Explicit { context, .. }) => {
                let state = self.contexts.get(context).map(|context| context.state);
                let is_dormant = matches!(state, Some(ContextState::Dormant { .. }));
                is_dormant && self.contexts.key(context).map(Handle::Raw) == Some(handle)
            }
            Some(Binding::None { .. } | Binding::Unknown) | None => false,
        };
        if is_bound { self.find_current(check, false).map(drop) } else { Ok(()) }
    }

    pub(super) fn destroy_context(&mut self, check: &mut Check, handle: Handle) -> Verdict {
        self.notice_dead_binding(check, handle)?;
        let is_dangling = |thread: &Thread| matches!(thread.binding, Binding::Dangling { raw, .. } if handle == Handle::Raw(raw));
        let code = if self.threads.values().any(is_dangling) {
            AclCode::RT_CONTEXT_RELEASE_ERROR
        } else {
            AclCode::RT_CONTEXT_NULL
        };
        let Some(context) = self.resolve_context(check, handle, code)? else {
            return check.proceed().map(|()| dispatch::Effect::None);
        };
        let object = self.contexts[context].object;
        let problem = Problem::DestroyDefaultContext { opened: object.created };
        check.require(object.kind == ObjectKind::Context, problem)?;
        check.proceed()?;
        let raw = self.destroyed.retire(&mut self.contexts, context, object, check.site);
        Ok(Effect::Destroy { context, raw }.into())
    }

    pub(super) fn set_current_context(&mut self, check: &mut Check, handle: Handle) -> Verdict {
        self.notice_dead_binding(check, handle)?;
        let context = self.resolve_context(check, handle, AclCode::RT_PARAM_INVALID)?;
        if let Some(&Context { object, state: ContextState::Outlived { reset }, .. }) =
            context.map(|context| &self.contexts[context])
        {
            check.flag(Problem::ContextAfterReset { context: object, reset });
        }
        check.proceed()?;
        self.reserve_binding(check)?;
        Ok(Effect::MakeCurrent(context).into())
    }

    pub(super) fn get_current_context(&mut self, check: &mut Check) -> Verdict {
        let may_set = self.lifecycle.default_device == DefaultDevice::Unknown;
        let current = self.find_current(check, may_set)?.map_err(|it| check.answer(it))?;
        check.proceed()?;
        Ok(current.context.map_or(dispatch::Effect::None, |context| Effect::Get(context).into()))
    }

    pub(super) fn get_default_context(&self, device: i32) -> dispatch::Effect {
        let device = self.devices.find(device as u64);
        let context = device.and_then(|device| self.devices[device].default_context);
        context.map_or(dispatch::Effect::None, |context| Effect::Get(context).into())
    }

    pub(in crate::validator) fn settle_context(
        &mut self,
        effect: Effect,
        origin: Origin,
        outcome: Outcome,
        sink: &mut Sink,
    ) -> Option<u64> {
        let since = origin.site;
        match (effect, outcome.output()) {
            (Effect::Create(context), raw @ Some(_)) => {
                self.destroyed.revive(&mut self.contexts, context, raw);
                self.threads.bind(origin.thread, Binding::Explicit { context, since });
            }
            (Effect::Create(context), None) => _ = self.remove_context(context, since, sink),
            (Effect::Destroy { context, raw }, Some(_)) => {
                self.end_context(context, raw, origin, sink)
            }
            (Effect::Destroy { context, raw }, None) => {
                self.destroyed.revive(&mut self.contexts, context, raw)
            }
            (Effect::MakeCurrent(context), Some(_)) => {
                let explicit = context.map(|context| Binding::Explicit { context, since });
                self.threads.bind(origin.thread, explicit.unwrap_or(Binding::Unknown));
            }
            (Effect::Get(context), raw @ Some(_)) => {
                let known = self.contexts.key(context).filter(|_| self.makes_up_handles());
                self.destroyed.revive(&mut self.contexts, context, known.or(raw));
                return known;
            }
            (Effect::MakeCurrent(_) | Effect::Get(_), None) => {}
        }
        None
    }
}
