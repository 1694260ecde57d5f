//! The plain host objects of models, media and the profiler: descriptions, datasets, configurations and
//! the like. The vendor makes them with `new`, ends them with `delete`, and checks only for NULL.

use aclguard_hal::AclCode;

use super::call::{Handle, Pointer};
use super::check::{Check, Step, Stop};
use super::details::{Detail, List};
use super::hooks::Ended;
use super::models::records::{DataBuffer, Filling, Shaping};
use super::profiling::records::{Request, Selection};
use super::records::Grave;
use super::{Origin, Outcome, Validator, dispatch};
use crate::TableKind;
use crate::finding::{
    AnyProblem, Finding, Object, ObjectKind, Sink, Site, lifecycle, profiling, wrappers::Problem,
};
use crate::storage::Id;

pub(crate) struct Wrapper {
    pub(super) object: Object,
    pub(super) contents: Contents,
    pub(super) details: List,
    leak_reported: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Contents {
    /// All that there is to know is in its details.
    Plain,
    /// It was changed in a way that we could not see.
    Unknown,
    Description {
        filling: Filling,
        model: Option<u32>,
    },
    Dataset {
        shaping: Option<(Shaping, Site)>,
    },
    DataBuffer(DataBuffer),
    Collection(Selection),
    Subscription {
        request: Request,
        fd: Pointer,
    },
    /// `slot` is its place in the profiler's pool, and `range` the id of its latest range.
    Stamp {
        slot: u8,
        range: Option<u8>,
    },
    Step {
        start: Option<Site>,
        end: Option<Site>,
    },
    Media(super::media::State),
}

/// The details that a change takes away.
#[derive(Clone, Copy)]
pub(super) enum Replaces {
    Nothing,
    All,
    ShapeOf(u64),
    Setting(i64),
}

impl Replaces {
    fn takes(self, detail: Detail) -> bool {
        match (self, detail) {
            (Self::All, _) => true,
            (Self::ShapeOf(index), Detail::Dim { member, .. }) => member == index,
            (Self::Setting(new), Detail::Setting { attribute, .. }) => attribute == new,
            _ => false,
        }
    }
}

pub(super) enum Effect {
    Create(Id<Wrapper>),
    Destroy {
        wrapper: Id<Wrapper>,
        raw: Option<u64>,
    },
    Change {
        wrapper: Id<Wrapper>,
        contents: Option<Contents>,
        replaces: Replaces,
        added: List,
    },
    /// The call's result is known.
    Give(u64),
}

/// The effect of a call that changes nothing, and whose result may be known.
pub(super) fn give(value: Option<u64>) -> dispatch::Effect {
    value.map_or(dispatch::Effect::None, |value| Effect::Give(value).into())
}

impl Wrapper {
    pub(super) fn visit_sites(&self, visit: &mut dyn FnMut(Site)) {
        let sites = match self.contents {
            Contents::Dataset { shaping } => [shaping.map(|(_, site)| site), None],
            Contents::DataBuffer(buffer) => [buffer.allocated.map(|(site, _)| site), None],
            Contents::Step { start, end } => [start, end],
            Contents::Media(state) => state.sites(),
            _ => [None, None],
        };
        sites.into_iter().flatten().chain([self.object.created]).for_each(visit);
    }
}

impl Validator<'_> {
    /// A live wrapper of this kind. `None` for an unknown one, and for one whose use the runtime
    /// does not notice to be wrong: what the call makes of it is then unknown too.
    pub(super) fn name_wrapper(
        &self,
        check: &mut Check,
        handle: Handle,
        expected: ObjectKind,
    ) -> Option<Id<Wrapper>> {
        let raw = match handle {
            Handle::Raw(raw) => raw,
            Handle::Null => return None,
            Handle::Wild => {
                check.flag(lifecycle::Problem::Wild { expected });
                return None;
            }
        };
        match (self.live_object(raw), self.graves.find(raw)) {
            (Some(object), _) if object.kind == expected => return self.wrappers.find(raw),
            (Some(object), _) => check.flag(Problem::WrongType { object, expected }),
            (None, Some(grave)) => check.flag(stale(grave, expected)),
            (None, None) => {}
        }
        None
    }

    /// As [`name_wrapper`](Self::name_wrapper), for a call that refuses NULL with `code`, or with
    /// an empty result if it returns none.
    pub(super) fn require_wrapper(
        &self,
        check: &mut Check,
        handle: Handle,
        expected: ObjectKind,
        code: Option<AclCode>,
    ) -> Step<Option<Id<Wrapper>>> {
        check.require(handle != Handle::Null, Problem::Null { expected, code })?;
        Ok(self.name_wrapper(check, handle, expected))
    }

    pub(super) fn contents_of(&self, wrapper: Option<Id<Wrapper>>) -> Contents {
        wrapper.map_or(Contents::Unknown, |wrapper| self.wrappers[wrapper].contents)
    }

    pub(super) fn add_wrapper(
        &mut self,
        check: &mut Check,
        kind: ObjectKind,
        contents: Contents,
        details: impl IntoIterator<Item = Detail>,
    ) -> Step<Id<Wrapper>> {
        check.proceed()?;
        if !self.wrappers.has_room() {
            return Err(TableKind::Wrappers.into());
        }
        let (object, details) = (Object { kind, created: check.site }, self.details.list(details)?);
        self.hooks.wrappers = Some(|validator, ended, site, sink| {
            validator.report_wrappers(ended, site, sink);
        });
        let wrapper = Wrapper { object, contents, details, leak_reported: false };
        Ok(self.wrappers.insert(wrapper).ok_or(TableKind::Wrappers)?)
    }

    pub(super) fn create_wrapper(
        &mut self,
        check: &mut Check,
        kind: ObjectKind,
        contents: Contents,
    ) -> Step<dispatch::Effect> {
        Ok(Effect::Create(self.add_wrapper(check, kind, contents, [])?).into())
    }

    /// Starts a release. NULL has been dealt with.
    pub(super) fn retire_wrapper(
        &mut self,
        check: &mut Check,
        handle: Handle,
        kind: ObjectKind,
    ) -> Step<Effect> {
        let wrapper = self.name_wrapper(check, handle, kind).ok_or(Stop::NoEffect)?;
        check.proceed()?;
        let object = self.wrappers[wrapper].object;
        let raw = self.graves.retire(&mut self.wrappers, wrapper, object, check.site);
        Ok(Effect::Destroy { wrapper, raw })
    }

    /// Changes a wrapper once the call has succeeded.
    pub(super) fn change_wrapper(
        &mut self,
        check: &mut Check,
        wrapper: Option<Id<Wrapper>>,
        contents: Option<Contents>,
        replaces: Replaces,
        added: impl IntoIterator<Item = Detail>,
    ) -> Step<dispatch::Effect> {
        check.proceed()?;
        let wrapper = wrapper.ok_or(Stop::NoEffect)?;
        Ok(Effect::Change { wrapper, contents, replaces, added: self.details.list(added)? }.into())
    }

    pub(super) fn settle_wrapper(
        &mut self,
        effect: Effect,
        _: Origin,
        outcome: Outcome,
        _: &mut Sink<'_>,
    ) -> Option<u64> {
        match (effect, outcome.output()) {
            (Effect::Create(wrapper), raw @ Some(_)) | (Effect::Destroy { wrapper, raw }, None) => {
                self.graves.revive(&mut self.wrappers, wrapper, raw);
            }
            (Effect::Create(wrapper), None) | (Effect::Destroy { wrapper, .. }, Some(_)) => {
                let wrapper = self.wrappers.remove(wrapper)?;
                self.details.clear(wrapper.details);
            }
            (Effect::Change { wrapper, contents, replaces, added }, output) => {
                let Some(wrapper) = self.wrappers.get_mut(wrapper).filter(|_| output.is_some())
                else {
                    self.details.clear(added);
                    return None;
                };
                wrapper.contents = contents.unwrap_or(wrapper.contents);
                if !matches!(replaces, Replaces::Nothing) {
                    wrapper.details =
                        self.details.retain(wrapper.details, |detail| !replaces.takes(detail));
                }
                wrapper.details = self.details.join(wrapper.details, added);
            }
            (Effect::Give(value), output) => return output.and(Some(value)),
        }
        None
    }

    fn report_wrappers(&mut self, ended: Ended, finalized: Site, sink: &mut Sink<'_>) {
        if ended != Ended::Runtime {
            return;
        }
        for Wrapper { object, leak_reported, .. } in self.wrappers.values_mut() {
            let object = *object;
            let problem: AnyProblem = match object.kind {
                // The profiler's pool owns its memory.
                ObjectKind::Stamp => continue,
                kind if is_profilers(kind) => profiling::Problem::Leak { object, finalized }.into(),
                _ => Problem::Leak { object, finalized }.into(),
            };
            if !core::mem::replace(leak_reported, true) {
                sink(Finding::new(problem, object.created));
            }
        }
    }
}

fn is_profilers(kind: ObjectKind) -> bool {
    matches!(kind, ObjectKind::ProfilerConfig | ObjectKind::SubscribeConfig | ObjectKind::StepInfo)
}

fn stale(Grave { object, destroyed }: Grave, expected: ObjectKind) -> AnyProblem {
    match expected {
        ObjectKind::Stamp => profiling::Problem::StaleStamp { stamp: object, destroyed }.into(),
        kind if is_profilers(kind) => profiling::Problem::Stale { object, destroyed }.into(),
        _ => Problem::Stale { object, destroyed }.into(),
    }
}
