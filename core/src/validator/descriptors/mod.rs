//! The plain host objects of models, media and the profiler: descriptions, datasets, configurations and
//! the like. The vendor makes them with `new`, ends them with `delete`, and checks only for NULL.

pub(crate) mod problems;
pub(crate) mod properties;
#[cfg(feature = "alloc")]
pub(super) mod supplements;

use self::problems::Problem;
use self::properties::{List, Properties, Property};
use super::area::Area;
#[cfg(feature = "_timeline")]
use super::inspect::{Report, Section, Tone};
use super::models::records::{DataBuffer, Filling, Shaping};
use super::profiling::problems::profiling;
use super::profiling::records::{Request, Selection};
use super::runtime::destroyed::DestroyedHandles;
use super::runtime::problems::lifecycle;
use crate::validator::prelude::*;

pub(super) type Descriptors<'s> = Table<'s, Descriptor>;

pub(crate) struct Descriptor {
    pub(super) object: Object,
    pub(super) contents: Contents,
    pub(super) properties: List,
    leak_reported: bool,
}

impl Descriptor {
    /// Whether it is the program's to destroy.
    fn is_programs(&self) -> bool {
        match self.contents {
            Contents::Media(state) => !state.is_in_batch,
            #[cfg(feature = "alloc")]
            Contents::Kept => false,
            _ => true,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Contents {
    /// All that there is to know is in its properties.
    Plain,
    /// It was changed in a way that we could not see.
    Unknown,
    /// A model description, and the id of the model that filled it.
    Description { filling: Filling, model: Option<u32> },
    /// `shaping` is how, and where, its inputs were last given their shapes.
    Dataset { shaping: Option<(Shaping, Site)> },
    /// How many dimensions, and how many ranges for them, a tensor description has.
    Tensor { rank: Option<u32>, ranges: Option<u32> },
    /// The bytes that a data buffer names.
    DataBuffer(DataBuffer),
    /// The program may get it back, and destroy it, under a name that a reader cannot follow.
    #[cfg(feature = "alloc")]
    Kept,
    /// A profiler config, with what it collects.
    Collection(Selection),
    /// A subscription config. `fd` points to the pipe's descriptor.
    Subscription { request: Request, fd: Pointer },
    /// `slot` is its place in the profiler's pool, and `range` the id of its latest range.
    Stamp { slot: u8, range: Option<u8> },
    /// The calls that stamped a training step's start and end.
    Step { start: Option<Site>, end: Option<Site> },
    /// A description or a config for media.
    Media(super::media::State),
}

/// The properties that a change takes away.
#[derive(Clone, Copy)]
pub(super) enum Replaces {
    Nothing,
    All,
    ShapeOf(u64),
    Setting(i64),
}

impl Replaces {
    fn takes(self, property: Property) -> bool {
        match (self, property) {
            (Self::All, _) => true,
            (Self::ShapeOf(index), Property::Dim { member, .. }) => member == index,
            (Self::Setting(new), Property::Setting { attribute, .. }) => attribute == new,
            _ => false,
        }
    }
}

pub(super) enum Effect {
    /// The descriptor awaits its handle.
    Create(Id<Descriptor>),
    /// `raw` is the handle that it gets back if the call fails.
    Destroy { descriptor: Id<Descriptor>, raw: Option<u64> },
    /// `added` takes the place of the properties that `replaces` names.
    Change {
        descriptor: Id<Descriptor>,
        contents: Option<Contents>,
        replaces: Replaces,
        added: List,
    },
}

/// The effect of a call that changes nothing, and whose result may be known.
pub(super) fn give(value: Option<u64>) -> dispatch::Effect {
    value.map_or(dispatch::Effect::None, dispatch::Effect::Give)
}

impl Descriptors<'_> {
    pub(super) fn confirm(
        &mut self,
        destroyed: &mut DestroyedHandles,
        properties: &mut Properties,
        effect: Effect,
        outcome: Outcome,
    ) -> Option<u64> {
        match (effect, outcome.output()) {
            (Effect::Create(descriptor), raw @ Some(_))
            | (Effect::Destroy { descriptor, raw }, None) => {
                destroyed.revive(self, descriptor, raw);
            }
            (Effect::Create(descriptor), None) | (Effect::Destroy { descriptor, .. }, Some(_)) => {
                let descriptor = self.remove(descriptor)?;
                properties.clear(descriptor.properties);
            }
            (Effect::Change { descriptor, contents, replaces, added }, output) => {
                let Some(descriptor) = self.get_mut(descriptor).filter(|_| output.is_some()) else {
                    properties.clear(added);
                    return None;
                };
                descriptor.contents = contents.unwrap_or(descriptor.contents);
                if !matches!(replaces, Replaces::Nothing) {
                    descriptor.properties = properties
                        .retain(descriptor.properties, |property| !replaces.takes(property));
                }
                descriptor.properties = properties.join(descriptor.properties, added);
            }
        }
        None
    }
}

impl Area for Descriptors<'_> {
    fn settle(
        &mut self,
        base: &mut Validator,
        effect: AreaEffect,
        _: Origin,
        outcome: Outcome,
        _: &mut Sink,
    ) -> Option<u64> {
        let AreaEffect::Descriptor(effect) = effect else { return None };
        self.confirm(&mut base.destroyed, &mut base.properties, effect, outcome)
    }

    fn live_object(&self, raw: u64) -> Option<Object> {
        self.find(raw).map(|descriptor| self[descriptor].object)
    }

    fn visit_unreleased(&self, visit: &mut dyn FnMut(Object)) {
        self.values().filter(|it| it.is_programs()).for_each(|descriptor| visit(descriptor.object));
    }

    fn visit_sites(&self, visit: &mut dyn FnMut(Site)) {
        for Descriptor { object, contents, .. } in self.values() {
            let sites = match *contents {
                Contents::Dataset { shaping } => [shaping.map(|(_, site)| site), None],
                Contents::DataBuffer(buffer) => [buffer.allocated.map(|(site, _)| site), None],
                Contents::Step { start, end } => [start, end],
                Contents::Media(state) => state.sites(),
                _ => [None, None],
            };
            sites.into_iter().flatten().chain([object.created]).for_each(&mut *visit);
        }
    }

    #[cfg(feature = "_timeline")]
    fn describe(&mut self, _: &mut Validator, report: &mut Report) {
        let objects = self.values().map(|descriptor| descriptor.object).collect();
        report.sections.push(Section::of("Other objects", objects, report.most, |object| {
            report.words.row(object, ("live", Tone::Quiet)).with([object.kind.noun().into()])
        }));
    }

    fn on_end(&mut self, _: &mut Validator, ended: Ended, finalized: Site, sink: &mut Sink) {
        if ended != Ended::Runtime {
            return;
        }
        for Descriptor { object, leak_reported, .. } in
            self.values_mut().filter(|it| it.is_programs())
        {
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

/// What the areas that have descriptors do with them.
impl Validator<'_> {
    /// A live descriptor of this kind. `None` for an unknown one, and for one whose use the runtime
    /// does not notice to be wrong: what the call makes of it is then unknown too.
    pub(super) fn name_descriptor(
        &self,
        check: &mut Check,
        handle: Handle,
        expected: ObjectKind,
    ) -> Option<Id<Descriptor>> {
        let raw = match handle {
            Handle::Raw(raw) => raw,
            Handle::Null => return None,
            Handle::Wild => {
                check.flag(lifecycle::Problem::Wild { expected });
                return None;
            }
        };
        match (self.live_object(raw), self.destroyed.find(raw)) {
            (Some(object), _) if object.kind == expected => return self.descriptors.find(raw),
            (Some(object), _) => check.flag(Problem::WrongType { object, expected }),
            (None, Some(entry)) => check.flag(stale(entry, expected)),
            (None, None) => {}
        }
        None
    }

    /// As [`name_descriptor`](Self::name_descriptor), for a call that refuses NULL with `code`, or with
    /// an empty result if it returns none.
    pub(super) fn require_descriptor(
        &self,
        check: &mut Check,
        handle: Handle,
        expected: ObjectKind,
        code: Option<AclCode>,
    ) -> Lookup<Descriptor> {
        check.require(handle != Handle::Null, Problem::Null { expected, code })?;
        Ok(self.name_descriptor(check, handle, expected))
    }

    pub(super) fn contents_of(&self, descriptor: Option<Id<Descriptor>>) -> Contents {
        descriptor.map_or(Contents::Unknown, |descriptor| self.descriptors[descriptor].contents)
    }

    pub(super) fn add_descriptor(
        &mut self,
        check: &mut Check,
        kind: ObjectKind,
        contents: Contents,
        properties: impl IntoIterator<Item = Property>,
    ) -> Step<Id<Descriptor>> {
        check.proceed()?;
        if !self.descriptors.has_room() {
            return Err(TableKind::Wrappers.into());
        }
        let object = Object { kind, created: check.site };
        let properties = self.properties.list(properties)?;
        self.link(AreaId::Descriptors);
        let descriptor = Descriptor { object, contents, properties, leak_reported: false };
        Ok(self.descriptors.insert(descriptor).ok_or(TableKind::Wrappers)?)
    }

    pub(super) fn create_descriptor(
        &mut self,
        check: &mut Check,
        kind: ObjectKind,
        contents: Contents,
    ) -> Verdict {
        Ok(Effect::Create(self.add_descriptor(check, kind, contents, [])?).into())
    }

    /// Starts a release. NULL has been dealt with.
    pub(super) fn retire_descriptor(
        &mut self,
        check: &mut Check,
        handle: Handle,
        kind: ObjectKind,
    ) -> Step<Effect> {
        let descriptor = self.name_descriptor(check, handle, kind).ok_or(Stop::NoEffect)?;
        check.proceed()?;
        let object = self.descriptors[descriptor].object;
        let raw = self.destroyed.retire(&mut self.descriptors, descriptor, object, check.site);
        Ok(Effect::Destroy { descriptor, raw })
    }

    /// Changes a descriptor once the call has succeeded.
    pub(super) fn change_descriptor(
        &mut self,
        check: &mut Check,
        descriptor: Option<Id<Descriptor>>,
        contents: Option<Contents>,
        replaces: Replaces,
        added: impl IntoIterator<Item = Property>,
    ) -> Verdict {
        check.proceed()?;
        let descriptor = descriptor.ok_or(Stop::NoEffect)?;
        let added = self.properties.list(added)?;
        Ok(Effect::Change { descriptor, contents, replaces, added }.into())
    }
}

fn is_profilers(kind: ObjectKind) -> bool {
    matches!(kind, ObjectKind::ProfilerConfig | ObjectKind::SubscribeConfig | ObjectKind::StepInfo)
}

fn stale(handle: DestroyedHandle, expected: ObjectKind) -> AnyProblem {
    let DestroyedHandle { object, destroyed } = handle;
    match expected {
        ObjectKind::Stamp => profiling::Problem::StaleStamp { stamp: object, destroyed }.into(),
        kind if is_profilers(kind) => profiling::Problem::Stale { object, destroyed }.into(),
        _ => Problem::Stale { object, destroyed }.into(),
    }
}
