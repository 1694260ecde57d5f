//! Choosing one of the batch sizes, resolutions or shapes that a model was compiled for.

use super::call::{Bytes, Digest, Fact, Gear, GearKind, SetGear};
use super::datasets::shape_dataset;
use super::io::carrier;
use super::problems::runs::Problem;
use super::records::{Facts, Model, Shaping};
use super::{Models, check_hidden_copy, require_executor, require_present};
use crate::validator::descriptors::{Contents, Descriptor};
use crate::validator::prelude::*;
use crate::validator::runtime::problems::memory;

/// Each value of a gear takes this much of the selector, or twice as much if there is room.
const VALUE_BYTES: u64 = 4;

pub(in crate::validator) struct Effect {
    model: Option<Id<Model>>,
    dataset: Option<Id<Descriptor>>,
    kind: GearKind,
}

impl GearKind {
    fn noun(self) -> &'static str {
        match self {
            Self::Batch => "batch size",
            Self::Resolution => "resolution",
            Self::Dims => "shape",
        }
    }
}

impl Gear<'_> {
    fn kind(self) -> GearKind {
        match self {
            Self::Batch(_) => GearKind::Batch,
            Self::Resolution { .. } => GearKind::Resolution,
            Self::Dims(_) | Self::NullDims => GearKind::Dims,
        }
    }

    fn zero(self) -> Option<&'static str> {
        match self {
            Self::Batch(Some(0)) => Some("batch size"),
            Self::Resolution { height: Some(0), .. } => Some("height"),
            Self::Resolution { width: Some(0), .. } => Some("width"),
            Self::Dims(Some([])) => Some("number of dimensions"),
            _ => None,
        }
    }
}

fn check_selector_size(check: &mut Check, selector: Bytes, values: u64) -> Step {
    let needed = values * VALUE_BYTES;
    let size = selector.size.unwrap_or(needed);
    check.require(size >= needed, Problem::SelectorSmall { size, needed })
}

/// Checks a gear against a model whose facts are known, and returns how many values it has.
fn check_compiled(check: &mut Check, model: Object, facts: Facts<'_, '_>, gear: Gear) -> Step<u64> {
    let has_gears = facts.gears().next().is_some();
    let (values, count) = match gear {
        Gear::Batch(size) => (size.map(|size| Digest::of([size])), 1),
        Gear::Resolution { height, width } => {
            (height.zip(width).map(|(height, width)| Digest::of([height, width])), 2)
        }
        Gear::Dims(Some(dims)) => {
            let pattern = facts
                .all()
                .filter_map(|fact| if let Fact::GearDim(size) = fact { Some(size) } else { None });
            let (given, wanted) = (dims.len() as u64, pattern.clone().count() as u64);
            if wanted == 0 && facts.gears().any(|(kind, _)| kind == GearKind::Dims) {
                (Some(Digest::of(dims.iter().map(|&size| size as u64))), 1)
            } else {
                check.require(given == wanted, Problem::DimsCount { model, given, wanted })?;
                let pairs = dims.iter().copied().zip(pattern);
                for (index, (given, fixed)) in (0..).zip(pairs.clone()) {
                    let problem = Problem::DimFixed { model, index, given, fixed };
                    check.require(fixed < 0 || given == fixed, problem)?;
                }
                let varying = pairs.filter(|&(_, fixed)| fixed < 0).map(|(size, _)| size as u64);
                (Some(Digest::of(varying.clone())), varying.count() as u64)
            }
        }
        Gear::Dims(None) | Gear::NullDims => {
            return check.require(has_gears, Problem::NoGearDims { model }).map(|()| 1);
        }
    };
    let what = gear.kind().noun();
    check.require(has_gears, Problem::NoGears { model, what })?;
    // The library compares the values alone, whatever the kind.
    let is_compiled = values.is_none_or(|values| facts.gears().any(|(_, gear)| gear == values));
    check.require(is_compiled, Problem::GearUnknown { model, what }).map(|()| count)
}

impl Models<'_> {
    pub(super) fn set_gear(
        &self,
        cx: &mut AreaCx,
        &SetGear { model, inputs, index, gear }: &SetGear,
    ) -> Verdict {
        let code = Some(AclCode::INVALID_PARAM);
        let dataset = cx.base.require_descriptor(cx.check, inputs, ObjectKind::Dataset, code)?;
        require_present(cx.check, !matches!(gear, Gear::NullDims), "dims")?;
        gear.zero().map_or(Ok(()), |what| Err(cx.check.reject(Problem::GearZero { what })))?;
        let selector = carrier(cx, dataset, index, |dataset, index, count| match count {
            Some(count) => Problem::SelectorMissing { dataset, index, count },
            None => Problem::SelectorNull { dataset, index },
        })?;
        let kind = gear.kind();
        let mut values = if kind == GearKind::Resolution { 2 } else { 1 };
        if kind == GearKind::Dims {
            require_executor(cx.base, cx.check)?;
        } else {
            check_selector_size(cx.check, selector, values)?;
        }
        let model = self.name_model(cx.base, cx.check, model)?;
        if let Some(model) = model {
            values = check_gear(cx.base, cx.check, &self.table[model], gear, index)?.max(values);
        }
        check_selector_size(cx.check, selector, values)?;
        let current = cx.base.current(cx.check)?;
        check_hidden_copy(cx.base, cx.check, current, "the gear")?;
        if let Some(dataset) = dataset {
            shape_dataset(cx.base, cx.check, dataset, Shaping::Gear);
        }
        check_selector_write(cx, selector, values);
        cx.check.proceed().map(|()| Effect { model, dataset, kind }.into())
    }

    pub(super) fn settle_gear(
        &mut self,
        base: &mut Validator,
        Effect { model, dataset, kind }: Effect,
        Origin { site, .. }: Origin,
        outcome: Outcome,
    ) -> Option<u64> {
        outcome.output()?;
        if let Some(model) = model.and_then(|model| self.table.get_mut(model)) {
            model.gear = Some((kind, site));
        }
        let shaping = Some((Shaping::Gear, site));
        base.descriptors.get_mut(dataset?)?.contents = Contents::Dataset { shaping };
        None
    }
}

/// Returns how many values the gear has, at the least.
fn check_gear(
    base: &Validator,
    check: &mut Check,
    model: &Model,
    gear: Gear,
    index: Option<u64>,
) -> Step<u64> {
    let (object, facts) = (model.object, Facts(&base.properties, model.facts));
    let values = if model.is_described { check_compiled(check, object, facts, gear)? } else { 1 };
    let compiled = facts.gears().next().map(|(kind, _)| kind);
    let (earlier_kind, earlier) = model.gear.unzip();
    if let Some(other) = compiled.or(earlier_kind).filter(|&other| other != gear.kind()) {
        let (what, other) = (gear.kind().noun(), other.noun());
        check.flag(Problem::GearKinds { model: object, what, other, earlier });
    }
    if let Some((index, right)) = index.zip(facts.index_of(Side::Input, Digest::SELECTOR))
        && index != right
    {
        check.flag(Problem::SelectorWrong { model: object, index, right });
    }
    Ok(values)
}

/// The library writes the selector with a blocking copy.
fn check_selector_write(cx: &mut AreaCx, selector: Bytes, values: u64) {
    let Some(pointer) = selector.pointer else { return };
    let (place, extent) = (cx.base.place(pointer), Extent::bytes(0, values * VALUE_BYTES));
    let Some(written) = cx.base.checked_use(cx.check, place, extent, true) else { return };
    if let Some(memory::Problem::RaceHost { task, .. }) =
        cx.base.host_race(cx.base.host_view(cx.check.thread), written)
    {
        cx.check.flag(Problem::GearInFlight { task });
    }
}
