//! Creating, filling, reading and destroying descriptions and configurations.

use super::call::{Field, MediaObject};
use super::problems::Problem;
use super::{Media, Phase, State};
use crate::validator::descriptors::properties::Property;
use crate::validator::descriptors::{Contents, Descriptor, Effect, Replaces, give};
use crate::validator::prelude::*;

fn setting((field, value): (Field, Arg)) -> Property {
    Property::Setting { attribute: field as i64, value }
}

pub(super) fn set_value(base: &Validator, id: Id<Descriptor>, field: Field) -> Option<Arg> {
    base.properties.iter(base.descriptors[id].properties).find_map(|property| match property {
        Property::Setting { attribute, value } if attribute == field as i64 => Some(value),
        _ => None,
    })
}

impl Media {
    /// A field that was never set is 0.
    pub(super) fn field(&self, base: &Validator, id: Option<Id<Descriptor>>, field: Field) -> Arg {
        let Some((id, state)) = id.and_then(|id| Some((id, media_state(base, id)?))) else {
            return Arg::Unknown;
        };
        let is_sure = !state.has_unseen_fields && !self.has_unseen_changes;
        set_value(base, id, field).unwrap_or(if is_sure { Arg::Int(0) } else { Arg::Unknown })
    }

    pub(super) fn field_number(
        &self,
        base: &Validator,
        id: Option<Id<Descriptor>>,
        field: Field,
    ) -> Option<u32> {
        self.field(base, id, field).size().map(|number| number as u32)
    }

    /// Names an object that the call changes. If that is unknown, it may be any of those that we know.
    pub(super) fn name_changed(
        &mut self,
        cx: &mut AreaCx,
        object: MediaObject,
    ) -> Option<Id<Descriptor>> {
        let MediaObject(kind, handle) = object;
        self.has_unseen_changes |= handle == Arg::Unknown.handle();
        cx.base.name_descriptor(cx.check, handle, kind)
    }

    pub(super) fn destroy_media(&mut self, cx: &mut AreaCx, object: MediaObject) -> Verdict {
        let MediaObject(kind, handle) = object;
        let id = cx.base.name_descriptor(cx.check, handle, kind).ok_or(Stop::NoEffect)?;
        let object = cx.base.descriptors[id].object;
        check_idle(cx, id, "destroyed");
        self.check_not_sent(cx.base, cx.check, object, |frame| frame.description == Some(id));
        let effect = cx.base.retire_descriptor(cx.check, handle, kind)?;
        self.forget_frames(cx.base, |_, _, frame| frame.channel == id);
        super::batches::destroy_pictures(cx.base, id, cx.check.site);
        let state = media_state_mut(cx.base, id).map(|state| (state.region.take(), state.phase));
        let (region, phase) = state.unwrap_or_default();
        region.into_iter().for_each(|region| cx.base.order.close_region(region));
        if let Phase::Open { since, .. } = phase
            && !self.has_unseen_changes
        {
            let leak = Problem::ChannelLeak { channel: object, destroyed: cx.check.site };
            (cx.check.sink)(Finding::new(leak, since));
        }
        Ok(effect.into())
    }

    pub(super) fn set_field(
        &mut self,
        cx: &mut AreaCx,
        object: MediaObject,
        field: Field,
        value: Arg,
    ) -> Verdict {
        let (id, figures) = (self.name_changed(cx, object), self.figures(cx.base));
        match (field, value.size(), figures.last_interpolation, figures.last_decoder) {
            (Field::Interpolation, Some(value), Some(last), _) => {
                cx.check.require(value <= last.into(), Problem::Interpolation { value, last })?;
            }
            (Field::ChannelId, Some(value), _, Some(last)) => {
                cx.check.require(value <= last.into(), Problem::DecoderId { value, last })?;
            }
            _ => {}
        }
        id.into_iter().for_each(|id| check_idle(cx, id, "changed"));
        let added = (field != Field::Other).then(|| setting((field, value)));
        cx.base.change_descriptor(cx.check, id, None, Replaces::Setting(field as i64), added)
    }

    pub(super) fn get_field(&self, cx: &mut AreaCx, object: MediaObject, field: Field) -> Verdict {
        let MediaObject(kind, handle) = object;
        let id = cx.base.name_descriptor(cx.check, handle, kind);
        cx.check.proceed()?;
        // A channel's id and defaults are the library's.
        use ObjectKind::{EncoderFrameConfig, Packet, Picture};
        let is_plain = matches!(kind, Picture | Packet | EncoderFrameConfig);
        let id = id.filter(|_| is_plain && field != Field::Other);
        Ok(give(match self.field(cx.base, id, field) {
            Arg::Int(value) => Some(value as u64),
            Arg::Address { base, offset } => offset.map(|offset| base.wrapping_add(offset)),
            Arg::Local | Arg::Unknown => None,
        }))
    }

    pub(super) fn lose_sight_of_media(&mut self, cx: &mut AreaCx, handle: Handle) -> Verdict {
        cx.check.proceed()?;
        self.has_unseen_changes |= handle == Arg::Unknown.handle();
        let Handle::Raw(raw) = handle else { return Err(Stop::NoEffect) };
        let id = cx.base.descriptors.find(raw).ok_or(Stop::NoEffect)?;
        forget_fields_except(cx.base, Some(id), &[]).ok_or(Stop::NoEffect)?;
        self.forget_frames(cx.base, |_, _, frame| {
            frame.channel == id || frame.description == Some(id)
        });
        media_state_mut(cx.base, id).into_iter().for_each(|state| state.phase = Phase::Unknown);
        Ok(dispatch::Effect::None)
    }
}

pub(super) fn media_state(base: &Validator, id: Id<Descriptor>) -> Option<State> {
    if let Contents::Media(state) = base.descriptors.get(id)?.contents { Some(state) } else { None }
}

pub(super) fn media_state_mut<'a>(
    base: &'a mut Validator,
    id: Id<Descriptor>,
) -> Option<&'a mut State> {
    match &mut base.descriptors.get_mut(id)?.contents {
        Contents::Media(state) => Some(state),
        _ => None,
    }
}

/// The device fills in every field but these.
pub(super) fn forget_fields_except(
    base: &mut Validator,
    id: Option<Id<Descriptor>>,
    kept: &[Field],
) -> Option<()> {
    media_state_mut(base, id?)?.has_unseen_fields = true;
    let descriptor = &mut base.descriptors[id?];
    descriptor.properties = base.properties.retain(descriptor.properties, |property| {
        matches!(property, Property::Setting { attribute, .. } if kept.iter().any(|&it| it as i64 == attribute))
    });
    Some(())
}

pub(super) fn create_media(
    cx: &mut AreaCx,
    kind: ObjectKind,
    fields: impl IntoIterator<Item = (Field, Arg)>,
) -> Verdict {
    let (contents, properties) =
        (Contents::Media(State::default()), fields.into_iter().map(setting));
    Ok(Effect::Create(cx.base.add_descriptor(cx.check, kind, contents, properties)?).into())
}

pub(super) fn touch(
    cx: &mut AreaCx,
    MediaObject(kind, handle): MediaObject,
    done: &'static str,
) -> Verdict {
    if let Some(id) = cx.base.name_descriptor(cx.check, handle, kind) {
        check_idle(cx, id, done);
    }
    cx.check.proceed().map(|()| dispatch::Effect::None)
}

/// The library copies a description to the device and back on the stream.
fn check_idle(cx: &mut AreaCx, id: Id<Descriptor>, done: &'static str) {
    let object = cx.base.descriptors[id].object;
    if let Some(region) = media_state(cx.base, id).and_then(|state| state.region)
        && object.kind != ObjectKind::ImageChannel
        && let Some(task) = cx.base.order.in_flight(View::Host, region, Extent::EVERYTHING)
    {
        cx.check.flag(Problem::InFlight { object, done, stream: task.stream, task: task.site });
    }
}

/// Whether the host has seen every task on this description complete.
#[cfg(feature = "alloc")]
pub(in crate::validator) fn is_idle(base: &mut Validator, raw: u64) -> bool {
    let region = base.descriptors.find(raw).and_then(|id| media_state(base, id)?.region);
    region
        .is_none_or(|region| base.order.in_flight(View::Host, region, Extent::EVERYTHING).is_none())
}
