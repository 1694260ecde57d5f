//! Batches of picture descriptions, and the tasks on them.

use super::Media;
use super::call::Field;
use super::objects::media_state_mut;
use super::problems::Problem;
use super::scaling::End;
use crate::validator::descriptors::properties::Property;
use crate::validator::descriptors::{Contents, Descriptor, Effect, give};
use crate::validator::prelude::*;

const MOST_REGIONS: i64 = 65535;

/// The descriptions that the program has asked a batch for, each with its index.
fn pictures<'a>(
    base: &'a Validator,
    batch: Id<Descriptor>,
) -> impl Iterator<Item = (u64, Id<Descriptor>)> + 'a {
    base.properties.iter(base.descriptors[batch].properties).filter_map(|property| match property {
        Property::Picture { index, id } => base.descriptors.key(id).map(|_| (index, id)),
        _ => None,
    })
}

/// A batch that is destroyed takes its descriptions with it.
pub(super) fn destroy_pictures(base: &mut Validator, batch: Id<Descriptor>, site: Site) {
    let mut cursor = base.descriptors[batch].properties.cursor();
    while let Some(property) = cursor.next(&base.properties) {
        if let Property::Picture { id, .. } = property
            && let Some(object) = base.descriptors.get(id).map(|it| it.object)
        {
            if let Some(region) = media_state_mut(base, id).and_then(|state| state.region.take()) {
                base.order.close_region(region);
            }
            let raw = base.destroyed.retire(&mut base.descriptors, id, object, site);
            let destroy = Effect::Destroy { descriptor: id, raw };
            base.descriptors.confirm(
                &mut base.destroyed,
                &mut base.properties,
                destroy,
                Outcome::DONE,
            );
        }
    }
}

impl Media {
    pub(super) fn picture_of_batch(
        &self,
        cx: &mut AreaCx,
        batch: Handle,
        index: Option<u64>,
    ) -> Verdict {
        let batch = cx.base.name_descriptor(cx.check, batch, ObjectKind::PictureBatch);
        cx.check.proceed()?;
        let size = self.field_number(cx.base, batch, Field::Size).unwrap_or(u32::MAX);
        let (batch, index) =
            batch.zip(index.filter(|&it| it < size.into())).ok_or(Stop::NoEffect)?;
        if let Some((_, known)) = pictures(cx.base, batch).find(|it| it.0 == index) {
            return Ok(give(cx.base.descriptors.key(known)));
        }
        // A task may have filled it in before the program first asks.
        let has_unseen_fields = media_state_mut(cx.base, batch)
            .is_none_or(|it| it.region.is_some() || it.has_unseen_fields);
        let state = super::State { is_in_batch: true, has_unseen_fields, ..Default::default() };
        let id =
            cx.base.add_descriptor(cx.check, ObjectKind::Picture, Contents::Media(state), [])?;
        let added = cx.base.properties.list([Property::Picture { index, id }])?;
        let held = cx.base.descriptors[batch].properties;
        cx.base.descriptors[batch].properties = cx.base.properties.join(added, held);
        Ok(Effect::Create(id).into())
    }

    /// Returns how many inputs and outputs the task has, if that is known.
    pub(super) fn check_batch(
        &self,
        base: &Validator,
        check: &mut Check,
        batches: [Option<Id<Descriptor>>; 2],
        count: Option<u64>,
        regions: Option<&[i64]>,
    ) -> Step<[Option<u64>; 2]> {
        check.require(count != Some(0), Problem::EmptyBatch {})?;
        for (index, &value) in (0..).zip(regions.unwrap_or_default()) {
            let problem = Problem::RegionCount { index, value };
            check.require((1..=MOST_REGIONS).contains(&value), problem)?;
        }
        let counts = [count, regions.map(|all| all.iter().map(|&it| it as u64).sum())];
        for (id, count) in batches.into_iter().zip(counts) {
            if let (Some(id), Some(count), Some(size)) =
                (id, count, self.field_number(base, id, Field::Size))
            {
                let batch = base.descriptors[id].object;
                check.require(count <= size.into(), Problem::BatchSmall { batch, count, size })?;
            }
        }
        // Each input has at least one output.
        Ok([count, counts[1].or(count)])
    }

    /// Judges each picture that the task surely uses as one end of a crop, and hands `add` its bytes.
    pub(super) fn check_pictures(
        &self,
        cx: &mut AreaCx,
        ends: [(Option<Id<Descriptor>>, Option<u64>); 2],
        pastes: bool,
        add: &mut dyn FnMut(Use),
    ) -> Step {
        for (is_output, (batch, count)) in [false, true].into_iter().zip(ends) {
            let Some((batch, count)) = batch.zip(count) else { continue };
            let mut cursor = cx.base.descriptors[batch].properties.cursor();
            while let Some(property) = cursor.next(&cx.base.properties) {
                let Property::Picture { index, id } = property else { continue };
                let Some(raw) = cx.base.descriptors.key(id).filter(|_| index < count) else {
                    continue;
                };
                let picture = self.name_picture(cx.base, cx.check, Handle::Raw(raw));
                let end = End { picture, area: (pastes || !is_output).then_some(None) };
                let unknown = End { picture: None, area: Some(None) };
                let [from, to] = if is_output { [unknown, end] } else { [end, unknown] };
                self.check_scaling(cx, from, to)?.into_iter().flatten().for_each(&mut *add);
            }
        }
        Ok(())
    }
}
