//! Loading and unloading, and the size query.

use super::call::{Bytes, Damage, Fact, Image, Load, ModelContents, ModelFile};
use super::io::unfit_for_device;
use super::problems::models::Problem;
use super::records::{Model, OwnMemory};
use super::{FIRST_DYNAMIC_ID, Models, check_hidden_copy, key_of, require_executor};
use crate::validator::descriptors::properties::{List, Property};
use crate::validator::prelude::*;
use crate::validator::profiling::problems::profiling;
use crate::validator::runtime::memory::IMPOSSIBLE_SIZE;

const HEADER_BYTES: u64 = 256;
const MAGIC_BYTES: u64 = 4;
const SIZE_INVALID: AclCode = AclCode::GE_EXEC_MODEL_DATA_SIZE_INVALID;

pub(in crate::validator) enum Effect {
    Load(Id<Model>),
    Unload {
        model: Id<Model>,
        key: Option<u64>,
    },
    #[cfg(feature = "alloc")]
    Bundle(super::bundles::Effect),
}

impl Image<'_> {
    pub(super) fn contents(&self) -> Option<&ModelContents<'_>> {
        if let Self::File(ModelFile::Read(contents)) = self { Some(contents) } else { None }
    }

    /// The checks that come before any other: the library looks at the first bytes to pick a loader.
    pub(super) fn check_opens(self, check: &mut Check) -> Step {
        let problem = match self {
            Self::NullPath => Problem::NullArgument { parameter: "the path" },
            Self::Memory(Bytes { pointer: None, .. }) => {
                Problem::NullArgument { parameter: "the model's address" }
            }
            Self::Memory(Bytes { size: Some(0), .. }) => Problem::EmptyImage {},
            Self::Memory(Bytes { size: Some(..MAGIC_BYTES), .. }) => {
                Problem::Short { code: SIZE_INVALID }
            }
            Self::File(ModelFile::Missing) => Problem::Path {},
            Self::File(_) | Self::Memory(_) => return Ok(()),
        };
        Err(check.reject(problem))
    }

    /// `code` is the answer for too short an image in memory.
    fn check_has_header(self, check: &mut Check, code: AclCode) -> Step {
        match self {
            Self::Memory(Bytes { size: Some(..HEADER_BYTES), .. }) => {
                Err(check.reject(Problem::Short { code }))
            }
            Self::File(ModelFile::Damaged(Damage::Short)) => {
                Err(check.reject(Problem::Short { code: SIZE_INVALID }))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn check_parses(self, check: &mut Check) -> Step {
        use Damage::*;
        self.check_has_header(check, SIZE_INVALID)?;
        let Self::File(ModelFile::Damaged(damage)) = self else { return Ok(()) };
        let code = AclCode::GE_PARAM_INVALID;
        Err(check.reject(match damage {
            Short | Length => Problem::Corrupt { why: "is not as long as its header says", code },
            Magic => Problem::Corrupt { why: "does not start as an `.om` file does", code },
            Contents => Problem::Corrupt {
                why: "has contents that do not parse",
                code: AclCode::GE_FAILURE,
            },
            PartitionCount => Problem::Partitions { why: "lists no partition, or too many", code },
            PartitionPastEnd => Problem::Partitions {
                why: "has a partition that reaches past its end",
                code: SIZE_INVALID,
            },
        }))
    }
}

impl Model {
    /// Reports what still needs the model.
    pub(super) fn check_unloadable(&self, cx: &mut AreaCx) {
        let queued = cx.base.order.in_flight(View::Host, self.region, Extent::EVERYTHING);
        let open = self.last_run.filter(|_| self.open_runs > 0).map(|(_, site)| site);
        if let Some(run) = queued.map(|conflict| conflict.site).or(open) {
            cx.check.flag(Problem::UnloadInFlight { model: self.object, run });
        }
        if let Some(subscription) = self.subscription {
            let subscribed = subscription.since;
            cx.check.flag(profiling::Problem::UnloadFirst { model: self.object, subscribed });
        }
    }
}

impl Models<'_> {
    pub(super) fn load(&mut self, cx: &mut AreaCx, load: &Load) -> Verdict {
        Ok(Effect::Load(self.begin_load(cx, load)?).into())
    }

    pub(super) fn begin_load(&mut self, cx: &mut AreaCx, load: &Load) -> Step<Id<Model>> {
        let image = load.image;
        image.check_opens(cx.check)?;
        cx.check.require(load.has_output, Problem::NullArgument { parameter: "`modelId`" })?;
        image.check_has_header(cx.check, AclCode::INVALID_PARAM)?;
        require_executor(cx.base, cx.check)?;
        image.check_parses(cx.check)?;
        cx.check.require(!matches!(image, Image::File(ModelFile::Bundle)), Problem::Bundle {})?;
        let contents = image.contents();
        if let (Some(built_for), Some(chip)) =
            (contents.and_then(|contents| contents.chip), cx.base.settings.chip)
        {
            cx.check
                .require(chip.runs_models_of(built_for), Problem::WrongChip { built_for, chip })?;
        }
        let Ok(current) = cx.base.find_current(cx.check, true)? else {
            return Err(cx.check.reject(Problem::NoContext {}));
        };
        let facts = contents.map_or(&[][..], |contents| contents.facts);
        let is_dynamic = facts.contains(&Fact::Dynamic);
        // The dynamic executor allocates as it goes, and ignores the work memory.
        let work = if is_dynamic { Bytes::NULL } else { load.work };
        if let Some(&ModelContents { least_work, weights, .. }) = contents {
            let small_weights = |size, needed| Problem::SmallWeights { size, needed };
            check_room(cx.check, load.weights, weights, small_weights)?;
            if weights > 0 && !is_dynamic {
                check_hidden_copy(cx.base, cx.check, current, "the weights")?;
            }
            let small_work = |size, needed| Problem::SmallWork { size, needed };
            check_room(cx.check, work, least_work, small_work)?;
        } else if cx.check.refuses() {
            // The safe API cannot see whether there are any, and loads again in the relaxed mode.
            check_hidden_copy(cx.base, cx.check, current, "the weights")?;
        }
        check_image_memory(cx, image);
        let work = own_memory(cx, work, "work memory");
        let weights = own_memory(cx, load.weights, "weight memory");
        let id = self.add_model(cx, current, facts)?;
        let model = &mut self.table[id];
        (model.is_described, model.is_dynamic) = (contents.is_some(), is_dynamic);
        (model.work, model.weights) = (work, weights);
        Ok(id)
    }

    pub(super) fn add_model(
        &mut self,
        cx: &mut AreaCx,
        current: Current,
        facts: &[Fact],
    ) -> Step<Id<Model>> {
        cx.check.proceed()?;
        let object = Object { kind: ObjectKind::Model, created: cx.check.site };
        let has_room = self.table.has_room();
        let region = has_room.then(|| cx.base.order.open_region(object));
        let region = region.flatten().ok_or(TableKind::Models)?;
        let facts =
            list_facts(cx.base, facts).inspect_err(|_| cx.base.order.close_region(region))?;
        let model = Model {
            object,
            context: current.context,
            device: current.device,
            region,
            facts,
            is_described: false,
            is_dynamic: false,
            membership: None,
            work: None,
            weights: None,
            first_run: None,
            last_run: None,
            run_sites: [None; _],
            open_runs: 0,
            has_aipp_settings: false,
            gear: None,
            subscription: None,
            orphaned: None,
            threads_reported: false,
            leak_reported: false,
        };
        Ok(self.table.insert(model).ok_or(TableKind::Models)?)
    }

    pub(super) fn add_facts(&mut self, cx: &mut AreaCx, model: u32, facts: &[Fact]) -> Verdict {
        let model = self.name_model(cx.base, cx.check, Some(model))?.ok_or(Stop::NoEffect)?;
        let added = list_facts(cx.base, facts)?;
        let model = &mut self.table[model];
        model.facts = cx.base.properties.join(model.facts, added);
        model.is_described = true;
        model.is_dynamic |= facts.contains(&Fact::Dynamic);
        Ok(dispatch::Effect::None)
    }

    pub(super) fn unload(&mut self, cx: &mut AreaCx, id: Option<u32>) -> Verdict {
        let id = self.name_model(cx.base, cx.check, id)?.ok_or(Stop::NoEffect)?;
        let Model { object, membership, .. } = self.table[id];
        cx.check.require(membership.is_none(), Problem::UnloadMember { model: object })?;
        self.begin_unload(cx, id)
    }

    pub(super) fn begin_unload(&mut self, cx: &mut AreaCx, id: Id<Model>) -> Verdict {
        let current = cx.base.find_current(cx.check, false)?.ok();
        let Model { object, context, .. } = self.table[id];
        self.table[id].check_unloadable(cx);
        let is_elsewhere = |current: Current| current.context.is_some_and(|it| Some(it) != context);
        if context.is_some() && current.is_none_or(is_elsewhere) {
            let current = if current.is_some() { "another context" } else { "no context" };
            cx.check.flag(Problem::UnloadElsewhere { model: object, current });
        }
        cx.check.proceed()?;
        let key = cx.base.destroyed.retire(&mut self.table, id, object, cx.check.site);
        Ok(Effect::Unload { model: id, key }.into())
    }

    pub(super) fn remove_model(&mut self, base: &mut Validator, model: Id<Model>) {
        let Some(model) = self.table.remove(model) else { return };
        base.order.close_region(model.region);
        base.properties.clear(model.facts);
    }

    pub(super) fn settle_load(
        &mut self,
        base: &mut Validator,
        effect: Effect,
        outcome: Outcome,
    ) -> Option<u64> {
        match (effect, outcome.output()) {
            (Effect::Load(model), Some(output)) => {
                return self.number(base, model, output).map(u64::from);
            }
            #[cfg(feature = "alloc")]
            (Effect::Bundle(effect), output) => return self.settle_bundle(base, effect, output?),
            (Effect::Load(model), None) | (Effect::Unload { model, .. }, Some(_)) => {
                self.remove_model(base, model)
            }
            (Effect::Unload { model, key }, None) => {
                base.destroyed.revive(&mut self.table, model, key)
            }
        }
        None
    }

    /// Gives a new model its id: the driver's, or else the next one.
    fn number(&mut self, base: &mut Validator, model: Id<Model>, output: u64) -> Option<u32> {
        let is_dynamic = &mut self.table.get_mut(model)?.is_dynamic;
        let given = u32::try_from(output).ok();
        *is_dynamic |= given >= Some(FIRST_DYNAMIC_ID);
        let last = if *is_dynamic { &mut self.last_dynamic } else { &mut self.last_static };
        let id = given.unwrap_or(last.wrapping_add(1));
        *last = id.max(*last);
        // Whatever still has this id was unloaded out of sight.
        if let Some(previous) = self.table.find(key_of(id)) {
            self.remove_model(base, previous);
        }
        base.destroyed.revive(&mut self.table, model, Some(key_of(id)));
        Some(id)
    }
}

/// The host reads an image in memory during the call.
pub(super) fn check_image_memory(cx: &mut AreaCx, image: Image) {
    let Image::Memory(Bytes { pointer: Some(pointer), size }) = image else { return };
    let place = cx.base.place(pointer);
    if let Place::Live { buffer, family, .. } = place
        && (family == Family::Device) != (cx.base.settings.run_mode == RunMode::Device)
    {
        let side = if family == Family::Device { "host" } else { "device" };
        cx.check.flag(Problem::ImageSide { buffer: cx.base.buffer_object(buffer), side });
    }
    let read = cx.base.checked_use(cx.check, place, Extent::bytes(0, size.unwrap_or(1)), false);
    cx.base.check_host_uses(cx.check, &[read]);
}

pub(super) fn query_size(
    cx: &mut AreaCx,
    image: Image,
    null_output: Option<&'static str>,
) -> Verdict {
    image.check_opens(cx.check)?;
    if let Some(parameter) = null_output {
        return Err(cx.check.reject(Problem::NullArgument { parameter }));
    }
    require_executor(cx.base, cx.check)?;
    image.check_parses(cx.check)?;
    check_image_memory(cx, image);
    if image.contents().is_some_and(|contents| contents.facts.contains(&Fact::Dynamic)) {
        cx.check.flag(Problem::QueryDynamic {});
    }
    cx.check.proceed().map(|()| dispatch::Effect::None)
}

pub(super) fn own_memory(
    cx: &mut AreaCx,
    Bytes { pointer, size }: Bytes,
    what: &'static str,
) -> Option<OwnMemory> {
    let place = cx.base.place(pointer?);
    if let Some(fault) = unfit_for_device(cx.base, place) {
        cx.check.flag(Problem::MemoryInvalid { what, fault });
        return None;
    }
    let Place::Live { buffer, offset: start, .. } = place else { return None };
    let (object, mut end) =
        (cx.base.buffer_object(buffer), start.saturating_add(size.unwrap_or(1)));
    if let Some(limit) = cx.base.buffers[buffer].size().filter(|&limit| end > limit) {
        let (size, room) = (end - start, limit.saturating_sub(start));
        cx.check.flag(Problem::MemoryOverstated { what, buffer: object, size, room });
        end = limit;
    }
    Some(OwnMemory { buffer, object, start, end, freed: None })
}

pub(super) fn list_facts(base: &mut Validator, facts: &[Fact]) -> Step<List> {
    Ok(base.properties.list(facts.iter().copied().map(Property::Fact))?)
}

/// Checks the program's memory against what the model needs, or that the library can find as much.
fn check_room(
    check: &mut Check,
    lent: Bytes,
    needed: u64,
    too_small: fn(u64, u64) -> Problem,
) -> Step {
    match (lent.pointer, lent.size) {
        (None, _) => check.require(needed < IMPOSSIBLE_SIZE, Problem::OutOfMemory { needed }),
        // An unknown pointer may be NULL, whose size is ignored.
        (Some(Pointer::Unknown), _) | (_, None) => Ok(()),
        (Some(_), Some(size)) => check.require(size >= needed, too_small(size, needed)),
    }
}
