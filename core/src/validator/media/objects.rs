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

impl Media {
    /// A field that was never set is 0.
    pub(super) fn field(&self, base: &Validator, id: Option<Id<Descriptor>>, field: Field) -> Arg {
        let Some((id, state)) = id.and_then(|id| Some((id, media_state(base, id)?))) else {
            return Arg::Unknown;
        };
        let mut properties = base.properties.iter(base.descriptors[id].properties);
        let set = properties.find_map(|property| match property {
            Property::Setting { attribute, value } if attribute == field as i64 => Some(value),
            _ => None,
        });
        let is_sure = !state.has_unseen_fields && !self.has_unseen_changes;
        set.unwrap_or(if is_sure { Arg::Int(0) } else { Arg::Unknown })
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
        base: &mut Validator,
        check: &mut Check,
        MediaObject(kind, handle): MediaObject,
    ) -> Option<Id<Descriptor>> {
        self.has_unseen_changes |= handle == Arg::Unknown.handle();
        base.name_descriptor(check, handle, kind)
    }

    pub(super) fn destroy_media(
        &mut self,
        base: &mut Validator,
        check: &mut Check,
        MediaObject(kind, handle): MediaObject,
    ) -> Verdict {
        let id = base.name_descriptor(check, handle, kind).ok_or(Stop::NoEffect)?;
        let object = base.descriptors[id].object;
        check_idle(base, check, id, "destroyed");
        self.check_not_sent(base, check, object, |frame| frame.description == Some(id));
        let effect = base.retire_descriptor(check, handle, kind)?;
        self.forget_frames(base, |_, _, frame| frame.channel == id);
        let state = media_state_mut(base, id).map(|state| (state.region.take(), state.phase));
        let (region, phase) = state.unwrap_or_default();
        region.into_iter().for_each(|region| base.order.close_region(region));
        if let Phase::Open { since, .. } = phase
            && !self.has_unseen_changes
        {
            let leak = Problem::ChannelLeak { channel: object, destroyed: check.site };
            (check.sink)(Finding::new(leak, since));
        }
        Ok(effect.into())
    }

    pub(super) fn set_field(
        &mut self,
        base: &mut Validator,
        check: &mut Check,
        object: MediaObject,
        field: Field,
        value: Arg,
    ) -> Verdict {
        let (id, figures) = (self.name_changed(base, check, object), self.figures(base));
        match (field, value.size(), figures.last_interpolation, figures.last_decoder) {
            (Field::Interpolation, Some(value), Some(last), _) => {
                check.require(value <= last.into(), Problem::Interpolation { value, last })?;
            }
            (Field::ChannelId, Some(value), _, Some(last)) => {
                check.require(value <= last.into(), Problem::DecoderId { value, last })?;
            }
            _ => {}
        }
        id.into_iter().for_each(|id| check_idle(base, check, id, "changed"));
        let added = (field != Field::Other).then(|| setting((field, value)));
        base.change_descriptor(check, id, None, Replaces::Setting(field as i64), added)
    }

    pub(super) fn get_field(
        &self,
        base: &mut Validator,
        check: &mut Check,
        MediaObject(kind, handle): MediaObject,
        field: Field,
    ) -> Verdict {
        let id = base.name_descriptor(check, handle, kind);
        check.proceed()?;
        // A channel's id and defaults are the library's.
        use ObjectKind::{EncoderFrameConfig, Packet, Picture};
        let is_plain = matches!(kind, Picture | Packet | EncoderFrameConfig);
        Ok(give(match self.field(base, id.filter(|_| is_plain && field != Field::Other), field) {
            Arg::Int(value) => Some(value as u64),
            Arg::Address { base, offset } => offset.map(|offset| base.wrapping_add(offset)),
            Arg::Local | Arg::Unknown => None,
        }))
    }

    pub(super) fn lose_sight_of_media(
        &mut self,
        base: &mut Validator,
        check: &mut Check,
        handle: Handle,
    ) -> Verdict {
        check.proceed()?;
        self.has_unseen_changes |= handle == Arg::Unknown.handle();
        let Handle::Raw(raw) = handle else { return Err(Stop::NoEffect) };
        let id = base.descriptors.find(raw).ok_or(Stop::NoEffect)?;
        forget_fields_except(base, Some(id), &[]).ok_or(Stop::NoEffect)?;
        self.forget_frames(base, |_, _, frame| {
            frame.channel == id || frame.description == Some(id)
        });
        media_state_mut(base, id).into_iter().for_each(|state| state.phase = Phase::Unknown);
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
    base: &mut Validator,
    check: &mut Check,
    kind: ObjectKind,
    fields: impl IntoIterator<Item = (Field, Arg)>,
) -> Verdict {
    let (contents, properties) =
        (Contents::Media(State::default()), fields.into_iter().map(setting));
    Ok(Effect::Create(base.add_descriptor(check, kind, contents, properties)?).into())
}

/// The library copies a description to the device and back on the stream.
fn check_idle(base: &mut Validator, check: &mut Check, id: Id<Descriptor>, done: &'static str) {
    let object = base.descriptors[id].object;
    if let Some(region) = media_state(base, id).and_then(|state| state.region)
        && object.kind != ObjectKind::ImageChannel
        && let Some(task) = base.order.in_flight(View::Host, region, Extent::EVERYTHING)
    {
        check.flag(Problem::InFlight { object, done, stream: task.stream, task: task.site });
    }
}
