//! Model descriptions: copies of a model's facts, which outlive it.

use super::call::{Digest, GearKind, Image, Question, Topic};
use super::datasets::CODE;
use super::loading::{check_image_memory, list_facts};
use super::records::Model;
use super::records::{Facts, Filling, noun};
use super::{Models, require_executor, require_present};
use crate::validator::descriptors::problems::Problem;
use crate::validator::descriptors::properties::List;
use crate::validator::descriptors::{Contents, Descriptor, Effect, Replaces, give};
use crate::validator::prelude::*;

/// The index that the gear queries take: `(size_t)-1`.
const ALL_INPUTS: u64 = u64::MAX;

impl Models<'_> {
    pub(super) fn get_desc(&self, cx: &mut AreaCx, desc: Handle, id: Option<u32>) -> Verdict {
        let desc = cx.base.require_descriptor(cx.check, desc, ObjectKind::ModelDesc, CODE)?;
        // The library clears it before it looks for the model.
        if let Some(desc) = desc.filter(|_| !cx.check.refuses()) {
            let desc = &mut cx.base.descriptors[desc];
            desc.contents = Contents::Description { filling: Filling::Empty, model: None };
            cx.base.properties.clear(core::mem::take(&mut desc.properties));
        }
        require_executor(cx.base, cx.check)?;
        let model = self.name_model(cx.base, cx.check, id)?;
        cx.check.proceed()?;
        let desc = desc.ok_or(Stop::NoEffect)?;
        let model = model.map(|model| &self.table[model]).filter(|model| model.is_described);
        let facts =
            model.map(|model| cx.base.properties.copy(model.facts, |fact| fact)).transpose()?;
        Ok(fill(desc, facts, id))
    }

    pub(super) fn ask_desc(
        &self,
        cx: &mut AreaCx,
        &Question { desc, topic, returns_code, null }: &Question,
    ) -> Verdict {
        let code = CODE.filter(|_| returns_code);
        let id = cx.base.require_descriptor(cx.check, desc, ObjectKind::ModelDesc, code)?;
        if let (Some(parameter), false) = (null, returns_code) {
            return Err(cx.check.reject(Problem::NullName { parameter }));
        }
        null.map_or(Ok(()), |parameter| require_present(cx.check, false, parameter))?;
        if let Topic::DimsGears { index: Some(index), .. } = topic {
            cx.check.require(index == ALL_INPUTS, Problem::GearQueryIndex { index })?;
        }
        let (Some(id), Contents::Description { filling, model }) = (id, cx.base.contents_of(id))
        else {
            return Err(Stop::NoEffect);
        };
        let Descriptor { object: desc, properties, .. } = cx.base.descriptors[id];
        let facts = Facts(&cx.base.properties, properties);
        if let Topic::CurrentOutputDims(_) = topic
            && let Ok(Some(id)) = self.find_model(cx.base, model)
        {
            let Model { object: model, is_dynamic, .. } = self.table[id];
            cx.check.require(!is_dynamic, Problem::CurrentDimsDynamic { model })?;
        }
        let answer = match (filling, topic) {
            (Filling::Unknown, _) => None,
            (Filling::Known, _) => answer(cx.check, desc, facts, topic, code)?,
            (Filling::Empty, Topic::Count(_) | Topic::Gears | Topic::DimsGears { .. }) => {
                cx.check.flag(Problem::Unfilled { desc, code: None });
                Some(0)
            }
            (Filling::Empty, _) => return Err(cx.check.reject(Problem::Unfilled { desc, code })),
        };
        if let Topic::CurrentOutputDims(_) = topic {
            require_executor(cx.base, cx.check)?;
            self.name_model(cx.base, cx.check, model)?;
        }
        cx.check.proceed().map(|()| give(answer))
    }
}

pub(super) fn get_desc_of(cx: &mut AreaCx, desc: Handle, image: Image) -> Verdict {
    image.check_opens(cx.check)?;
    let desc = cx.base.require_descriptor(cx.check, desc, ObjectKind::ModelDesc, CODE)?;
    image.check_parses(cx.check)?;
    check_image_memory(cx, image);
    cx.check.proceed()?;
    let desc = desc.ok_or(Stop::NoEffect)?;
    let facts = image.contents().map(|contents| list_facts(cx.base, contents.facts)).transpose()?;
    Ok(fill(desc, facts, None))
}

fn fill(descriptor: Id<Descriptor>, facts: Option<List>, model: Option<u32>) -> dispatch::Effect {
    let filling = if facts.is_some() { Filling::Known } else { Filling::Unknown };
    let (contents, added) = (Contents::Description { filling, model }, facts.unwrap_or_default());
    Effect::Change { descriptor, contents: Some(contents), replaces: Replaces::All, added }.into()
}

/// Judges a question to a description whose facts are known, and answers it if that is a number.
fn answer(
    check: &mut Check,
    desc: Object,
    facts: Facts<'_, '_>,
    topic: Topic,
    code: Option<AclCode>,
) -> Step<Option<u64>> {
    let mut size_of = |side: Side, index: Option<u64>| {
        let (Some(index), count) = (index, facts.count(side)) else { return Ok(None) };
        let problem = Problem::Index { desc, side: noun(side), index, count, code };
        check.require(index < count, problem)?;
        Ok(facts.tensors(side).nth(index as usize).map(|(size, _)| size))
    };
    match topic {
        Topic::Count(side) => Ok(Some(facts.count(side))),
        // An output whose shape has no bound has the size 0, which no allocation takes.
        Topic::Size(Side::Output, index) => size_of(Side::Output, index),
        // For an open shape the library works a size out from the ranges, if there are any.
        Topic::Size(side, index) => Ok(size_of(side, index)?.filter(|&size| size > 0)),
        Topic::Tensor(side, index) => size_of(side, index).and(Ok(None)),
        Topic::CurrentOutputDims(index) => size_of(Side::Output, index).and(Ok(None)),
        Topic::Index(side, Some(name)) => {
            let index = facts.index_of(side, name);
            // Asking for these two is how a program learns whether the model has them.
            let is_probe = side == Side::Input && [Digest::SELECTOR, Digest::AIPP].contains(&name);
            let may_exist = facts.tensors(side).any(|(_, name)| name.is_none());
            let problem = Problem::NameUnknown { desc, side: noun(side) };
            check.require(index.is_some() || is_probe || may_exist, problem).map(|()| index)
        }
        Topic::DimsGears { room, .. } => {
            let count = facts.gears().filter(|(kind, _)| *kind == GearKind::Dims).count() as u64;
            let room = room.unwrap_or(count);
            check.require(room >= count, Problem::GearQueryRoom { desc, room, count })?;
            Ok(Some(count))
        }
        Topic::Index(_, None) | Topic::Gears | Topic::Text => Ok(None),
    }
}
