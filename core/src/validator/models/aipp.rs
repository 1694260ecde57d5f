//! Dynamic AIPP: its settings, and writing them to an input of a model.

use aclguard_hal::{Aipp, AippFormat, ColourMatrix, aipp_settings_size};

use super::call::{AippCall, AippPart, Bytes, Digest, DynamicAipp};
use super::datasets::CODE;
use super::io::carrier;
use super::problems::aipp::Problem;
use super::records::{Facts, Model};
use super::{Models, check_hidden_copy, require_executor, require_present};
use crate::validator::descriptors::properties::Property;
use crate::validator::descriptors::{Contents, Descriptor, Effect, Replaces};
use crate::validator::prelude::*;

/// The attribute that holds the number of pictures. The others are a picture's index and a part.
const PICTURES: i64 = -1;
/// Later pictures of a batch are not judged, which bounds the cost.
const MOST_PICTURES: u64 = 256;

fn attribute(picture: u64, part: AippPart) -> i64 {
    (picture.min(MOST_PICTURES) as i64) << 3 | part as i64
}

/// `None` if it was never set.
fn setting(base: &Validator, id: Id<Descriptor>, wanted: i64) -> Option<Arg> {
    base.properties.iter(base.descriptors[id].properties).find_map(|property| match property {
        Property::Setting { attribute, value } if attribute == wanted => Some(value),
        _ => None,
    })
}

/// The bytes that a run reads at the least of an input with dynamic AIPP, if they were set through this dataset.
pub(super) fn pictures_size(base: &Validator, dataset: Id<Descriptor>, input: u64) -> Option<u64> {
    setting(base, dataset, input as i64)?.size()
}

/// One picture's settings and whether it is resized, if all that matters of them is known.
fn picture_settings(base: &Validator, id: Id<Descriptor>, picture: u64) -> Option<(Aipp, bool)> {
    let Contents::Plain = base.descriptors[id].contents else { return None };
    let get = |picture, part| setting(base, id, attribute(picture, part)).map_or(Some(0), Arg::int);
    let [width, height, ..] = AippPart::numbers(get(0, AippPart::Sides)?);
    let mut aipp = Aipp::new(AippFormat(get(0, AippPart::Format)? as i32), width, height);
    aipp.matrix = (get(0, AippPart::Converts)? != 0).then_some(ColourMatrix::JPEG_TO_RGB);
    aipp.picture.crop = aclguard_hal::Region::at(AippPart::numbers(get(picture, AippPart::Crop)?));
    aipp.picture.padding = AippPart::numbers(get(picture, AippPart::Padding)?);
    Some((aipp, get(picture, AippPart::Resizes)? != 0))
}

/// The library's checks of the settings in themselves.
fn check_settings(base: &Validator, check: &mut Check, id: Id<Descriptor>, count: u64) -> Step {
    let first = picture_settings(base, id, 0).map(|(first, _)| first.output_sides());
    let mut pictures =
        (0..count.min(MOST_PICTURES)).filter_map(|at| picture_settings(base, id, at));
    let flaw = pictures.find_map(|(aipp, resizes)| {
        let differs = first.is_some_and(|first| first != aipp.output_sides());
        let resizes = resizes.then_some("resizing is switched on, which no chip does");
        aipp.flaw()
            .or(resizes)
            .or(differs.then_some("the pictures of the batch come out in different sizes"))
    });
    let settings = base.descriptors[id].object;
    flaw.map_or(Ok(()), |flaw| Err(check.reject(Problem::Flaw { settings, flaw })))
}

/// The library's checks of the settings against the model.
fn check_fit(
    check: &mut Check,
    model: Object,
    facts: Facts,
    input: DynamicAipp,
    aipp: &Aipp,
    count: u64,
) -> Step {
    let bytes = aipp.picture_bytes().saturating_mul(count);
    if let Some((most @ 1.., _)) = facts.tensors(Side::Input).nth(input.input.into()) {
        check.require(bytes <= most, Problem::TooLarge { model, bytes, most })?;
    }
    let [width, height] = aipp.output_sides().map(u64::from);
    let given = [("batch size", count), ("width", width), ("height", height)];
    given.into_iter().zip(input.network.map(u64::from)).try_for_each(|((what, given), wanted)| {
        check
            .require(wanted == 0 || given == wanted, Problem::Misfit { model, what, given, wanted })
    })
}

impl Models<'_> {
    pub(super) fn aipp_call(&mut self, cx: &mut AreaCx, call: &AippCall) -> Verdict {
        match *call {
            AippCall::Create(Some(0)) => Err(cx.check.reject(Problem::NoPictures {})),
            AippCall::Create(count) => {
                let value = count.map_or(Arg::Unknown, |count| Arg::Int(count as i64));
                let count = [Property::Setting { attribute: PICTURES, value }];
                Ok(Effect::Create(cx.base.add_descriptor(
                    cx.check,
                    ObjectKind::Aipp,
                    Contents::Plain,
                    count,
                )?)
                .into())
            }
            AippCall::Set { settings, refused, picture, change } => {
                let id = cx.base.require_descriptor(cx.check, settings, ObjectKind::Aipp, CODE)?;
                if let (Some(id), Some(Some(index))) = (id, picture)
                    && let Some(count) = setting(cx.base, id, PICTURES).and_then(Arg::size)
                {
                    let settings = cx.base.descriptors[id].object;
                    cx.check.require(index < count, Problem::Picture { settings, index, count })?;
                }
                if let Some(it) = refused {
                    let (parameter, value, least, most) =
                        (it.parameter, it.value, it.least, it.most);
                    return Err(cx.check.reject(Problem::Value { parameter, value, least, most }));
                }
                // What cannot be placed may have changed any of the settings that we know.
                self.aipp_unknown |= settings == Arg::Unknown.handle();
                let contents =
                    (picture == Some(None) && change.is_some()).then_some(Contents::Unknown);
                let change = change
                    .map(|(part, value)| (attribute(picture.flatten().unwrap_or(0), part), value));
                let replaces =
                    change.map_or(Replaces::Nothing, |(attribute, _)| Replaces::Setting(attribute));
                let added = change.map(|(attribute, value)| Property::Setting { attribute, value });
                cx.base.change_descriptor(cx.check, id, contents, replaces, added)
            }
            AippCall::Apply { model, inputs, index, names_pictures, settings } => {
                self.apply_aipp(cx, model, [inputs, settings], index, names_pictures)
            }
            AippCall::Ask { model, index, null } => {
                null.map_or(Ok(()), |parameter| require_present(cx.check, false, parameter))?;
                self.name_input(cx, model, index)?;
                cx.check.proceed().map(|()| dispatch::Effect::None)
            }
        }
    }

    fn name_input(&self, cx: &mut AreaCx, model: Option<u32>, index: Option<u64>) -> Lookup<Model> {
        require_executor(cx.base, cx.check)?;
        let id = self.name_model(cx.base, cx.check, model)?;
        if let Some((model, index)) = self.get(id).filter(|model| model.is_described).zip(index) {
            let exists = index < Facts(&cx.base.properties, model.facts).count(Side::Input);
            let (model, code) = (model.object, AclCode::INVALID_PARAM);
            cx.check
                .require(exists, Problem::Input { model, index, lack: "does not exist", code })?;
        }
        Ok(id)
    }

    /// The input with dynamic AIPP that the index stands for, if that is known.
    fn find_aipp(
        &self,
        cx: &mut AreaCx,
        model: Option<Id<Model>>,
        index: Option<u64>,
        names_pictures: bool,
    ) -> Step<Option<DynamicAipp>> {
        let Some((model, index)) = self.get(model).filter(|model| model.is_described).zip(index)
        else {
            return Ok(None);
        };
        let facts = Facts(&cx.base.properties, model.facts);
        let is_named = |it: &DynamicAipp| {
            index == u64::from(if names_pictures { it.input } else { it.settings })
        };
        let found = facts.dynamic_aipp().find(is_named);
        // A description may name the settings' input, or no input at all, and say no more.
        let may_be_untold = facts.dynamic_aipp().next().is_none()
            && facts.tensors(Side::Input).any(|(_, name)| name.is_none_or(|it| it == Digest::AIPP));
        let (lack, code) = match names_pictures {
            true => ("has no dynamic AIPP", AclCode::FAILURE),
            false => ("does not hold the settings of dynamic AIPP", AclCode::INVALID_PARAM),
        };
        let problem = Problem::Input { model: model.object, index, lack, code };
        cx.check.require(found.is_some() || may_be_untold, problem).map(|()| found)
    }

    fn apply_aipp(
        &mut self,
        cx: &mut AreaCx,
        model: Option<u32>,
        [inputs, settings]: [Handle; 2],
        index: Option<u64>,
        names_pictures: bool,
    ) -> Verdict {
        let dataset = cx.base.require_descriptor(cx.check, inputs, ObjectKind::Dataset, CODE)?;
        let settings = cx.base.require_descriptor(cx.check, settings, ObjectKind::Aipp, CODE)?;
        let settings = settings.filter(|_| !self.aipp_unknown);
        let model = self.name_input(cx, model, index)?;
        let input = self.find_aipp(cx, model, index, names_pictures)?;
        let count = settings.and_then(|id| setting(cx.base, id, PICTURES)?.size());
        let mut least_read = None;
        if let Some((id, count)) = settings.zip(count) {
            let first = picture_settings(cx.base, id, 0).map(|(first, _)| first);
            // The code is the same whichever check fails, and a flaw is the better explanation.
            check_settings(cx.base, cx.check, id, count)?;
            if let (Some(first), Some(input), Some(model)) = (first, input, self.get(model)) {
                let facts = Facts(&cx.base.properties, model.facts);
                check_fit(cx.check, model.object, facts, input, &first, count)?;
                let count = if facts.gears().next().is_some() { 1 } else { count };
                least_read = Some(first.picture_bytes().saturating_mul(count));
            }
        }
        let index = if names_pictures { input.map(|it| it.settings.into()) } else { index };
        let Bytes { pointer, size } =
            carrier(cx, dataset, index, |dataset, index, _| Problem::NoBuffer { dataset, index })?;
        let needed = aipp_settings_size(count.unwrap_or(1));
        size.map_or(Ok(()), |size| {
            cx.check.require(size >= needed, Problem::BufferSmall { size, needed })
        })?;
        let current = cx.base.current(cx.check)?;
        check_hidden_copy(cx.base, cx.check, current, "the AIPP settings")?;
        let place = cx.base.place(pointer.unwrap_or(Pointer::Unknown));
        if let Some(written) = cx.base.checked_use(cx.check, place, Extent::bytes(0, needed), true)
            && let Some(race) = cx.base.host_race(cx.base.host_view(cx.check.thread), written)
        {
            cx.check.flag(race);
        }
        cx.check.proceed()?;
        // With an unknown id, it may have been any model.
        match self.get_mut(model) {
            Some(model) => model.has_aipp_settings = true,
            None => self.loaded_mut().for_each(|model| model.has_aipp_settings = true),
        }
        let attribute = input.ok_or(Stop::NoEffect)?.input.into();
        let value = least_read.map_or(Arg::Unknown, |bytes| Arg::Int(bytes as i64));
        let added = [Property::Setting { attribute, value }];
        cx.base.change_descriptor(cx.check, dataset, None, Replaces::Setting(attribute), added)
    }
}
