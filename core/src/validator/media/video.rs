//! Video frames, from the call that sends one to its callback.

use super::call::Field;
use super::objects::{forget_fields_except, media_state, media_state_mut};
use super::pictures::{Usage, check_media_memory, null};
use super::problems::Problem;
use super::{Effect, Media, Phase};
use crate::validator::area::Action;
use crate::validator::descriptors::Descriptor;
use crate::validator::descriptors::properties::Property;
use crate::validator::prelude::*;

/// The input or the output of a frame whose callback has not begun.
#[derive(Clone, Copy)]
pub(in crate::validator) struct Frame {
    pub(super) channel: Id<Descriptor>,
    pub(super) number: u32,
    /// What must be kept until then.
    pub(super) description: Option<Id<Descriptor>>,
    pub(super) buffer: Option<Id<Buffer>>,
    pub site: Site,
}

impl Media {
    /// Returns whether a callback that begins is a video channel's, which may release and allocate.
    pub(super) fn follow_callback(&mut self, cx: &mut AreaCx, action: Action) -> bool {
        let thread = cx.check.thread;
        match action {
            // Unless we are told of each callback, any of them may run inside this call.
            Action::ProcessReport => self.forget_frames(cx.base, |this, base, frame| {
                let phase = phase_of(base, frame.channel);
                this.server_of(base, frame.channel).is_none_or(|server| server == thread)
                    && !matches!(phase, Phase::Open { is_followed: true, .. })
            }),
            Action::EnterCallback(Handle::Raw(raw)) => {
                let is_video = self.enter_video_callback(cx.base, raw).is_some();
                let binding = cx.base.threads.of(thread).map(|it| &it.binding);
                let is_unbound = matches!(binding, None | Some(Binding::None { .. }));
                // The runtime lends the callback a context, and we do not know which.
                if is_video && is_unbound && cx.base.reserve_binding(cx.check).is_ok() {
                    cx.base.threads.bind(thread, Binding::Unknown);
                }
                return is_video;
            }
            Action::ExitCallback => {
                let server = self.entered.and_then(|channel| self.server_of(cx.base, channel));
                self.entered.take_if(|_| server.is_none_or(|server| server == thread));
            }
            _ => {}
        }
        false
    }

    /// `raw` is a channel, for its oldest frame, or one of a frame's descriptions.
    fn enter_video_callback(&mut self, base: &mut Validator, raw: u64) -> Option<()> {
        let Some(id) = base.descriptors.find(raw) else {
            let kind = base.destroyed.find(raw)?.object.kind;
            return matches!(kind, ObjectKind::Picture | ObjectKind::Packet).then_some(());
        };
        media_state(base, id)?;
        let frame = self.frames(base).find(|it| it.channel == id || it.description == Some(id));
        let channel = frame.map_or(id, |frame| frame.channel);
        self.forget_frames(base, |_, _, other| {
            frame.is_some_and(|frame| frame.number == other.number)
        });
        if let Phase::Open { is_followed, .. } = &mut media_state_mut(base, channel)?.phase {
            *is_followed = true;
            self.entered = Some(channel);
        }
        Some(())
    }

    fn server_of(&self, base: &Validator, channel: Id<Descriptor>) -> Option<u64> {
        self.field(base, Some(channel), Field::Thread).size()
    }

    fn frames(&self, base: &Validator) -> impl Iterator<Item = Frame> {
        let properties = base.properties.iter(self.sent);
        properties
            .filter_map(|property| if let Property::Frame(it) = property { Some(it) } else { None })
    }

    pub(super) fn forget_frames(
        &mut self,
        base: &mut Validator,
        chosen: impl Fn(&Self, &Validator, Frame) -> bool,
    ) {
        let mut rest = core::mem::take(&mut self.sent);
        while let Some((property, first, others)) = base.properties.split_first(rest) {
            rest = others;
            if matches!(property, Property::Frame(frame) if chosen(self, base, frame)) {
                base.properties.clear(first);
            } else {
                self.sent = base.properties.join(self.sent, first);
            }
        }
    }

    pub(super) fn check_not_sent(
        &self,
        base: &Validator,
        check: &mut Check,
        object: Object,
        uses: impl Fn(&Frame) -> bool,
    ) {
        if let Some(frame) = self.frames(base).find(uses) {
            check.flag(Problem::ReleasedEarly { object, sent: frame.site });
        }
    }

    /// Judges a call that waits for all of a channel's callbacks.
    pub(super) fn check_served(&self, base: &Validator, check: &mut Check, id: Id<Descriptor>) {
        let Phase::Open { abandoned, .. } = phase_of(base, id) else { return };
        let (channel, is_server) =
            (base.descriptors[id].object, self.server_of(base, id) == Some(check.thread));
        let sent = self.frames(base).find(|frame| frame.channel == id).map(|frame| frame.site);
        match (sent, abandoned) {
            _ if is_server && self.entered == Some(id) => {
                check.flag(Problem::WaitInCallback { channel });
            }
            (Some(sent), _) if is_server => check.flag(Problem::WaitForSelf { channel, sent }),
            (Some(sent), Some(started)) => {
                check.flag(Problem::ServerGone { channel, sent, started })
            }
            _ => {}
        }
    }

    pub(super) fn abandon_channels(&self, base: &mut Validator, check: &Check) -> dispatch::Effect {
        for slot in base.descriptors.slots() {
            if let Some(id) = base.descriptors.id_at(slot)
                && self.server_of(base, id) == Some(check.thread)
                && let Some(Phase::Open { abandoned, .. }) =
                    media_state_mut(base, id).map(|it| &mut it.phase)
            {
                *abandoned = Some(check.site);
            }
        }
        dispatch::Effect::None
    }

    pub(super) fn send_packet(
        &mut self,
        cx: &mut AreaCx,
        channel: Handle,
        packet: Handle,
        output: Option<Handle>,
    ) -> Verdict {
        let channel = self.name_channel(cx.base, cx.check, channel, ObjectKind::DecoderChannel)?;
        let packet = cx.base.name_descriptor(cx.check, packet, ObjectKind::Packet);
        let Some((packet, end)) =
            packet.zip(self.field_number(cx.base, packet, Field::EndOfStream))
        else {
            return end_stream(cx.check, channel);
        };
        let object = cx.base.descriptors[packet].object;
        if end != 0 {
            cx.check.require(output.is_some(), Problem::SkippedEnd { packet: object })?;
            channel.into_iter().for_each(|channel| self.check_served(cx.base, cx.check, channel));
            return end_stream(cx.check, channel);
        }
        cx.check.require(output != Some(Handle::Null), Problem::NoOutput { packet: object })?;
        let size = self.field(cx.base, Some(packet), Field::Size).size();
        let data =
            self.field(cx.base, Some(packet), Field::Data).pointer().filter(|_| size != Some(0));
        if data.is_none() {
            cx.check.flag(Problem::EmptyPacket { packet: object });
        }
        let used = size.unwrap_or(1);
        let read = data.and_then(|it| check_media_memory(cx, it, size, used, Usage::Packet));
        let picture = output.and_then(|output| self.name_picture(cx.base, cx.check, output));
        // A format of 0 leaves the choice to the channel.
        let needed =
            picture.filter(|it| it.format.is_some_and(|it| it.0 != 0)).and_then(|it| it.needed());
        let written = self.check_pixels(cx, picture, needed.filter(|&it| it > 0), Usage::Frame);
        cx.base.check_host_uses(cx.check, &[read, written]);
        let output = picture.map(|picture| picture.id);
        let effect = self.send_frame(cx.base, cx.check, channel, &[Some(packet), output])?;
        forget_fields_except(cx.base, output, &[Field::Data]);
        Ok(effect)
    }

    pub(super) fn send_picture(
        &mut self,
        cx: &mut AreaCx,
        channel: Handle,
        picture: Handle,
        config: Handle,
    ) -> Verdict {
        let channel = self.name_channel(cx.base, cx.check, channel, ObjectKind::EncoderChannel)?;
        let config = cx.base.name_descriptor(cx.check, config, ObjectKind::EncoderFrameConfig);
        let end = self.field_number(cx.base, config, Field::EndOfStream);
        if end != Some(0) {
            if let (Some(channel), Some(_)) = (channel, end) {
                self.check_served(cx.base, cx.check, channel);
            }
            return end_stream(cx.check, channel);
        }
        cx.check.require(picture != Handle::Null, null("input"))?;
        let picture = self.name_picture(cx.base, cx.check, picture);
        if let [Some(width @ 1..), Some(height @ 1..)] =
            [Field::Width, Field::Height].map(|it| self.field_number(cx.base, channel, it))
            && let Some((picture, size)) = picture.and_then(|it| Some((it.object, it.size?)))
        {
            let right = (u64::from(width) * u64::from(height)).saturating_mul(3) / 2;
            let fits = (right..right.saturating_mul(2)).contains(&size.into());
            cx.check.require(fits, Problem::FrameSize { picture, size, width, height, right })?;
        }
        let read = self.check_pixels(cx, picture, None, Usage::Input);
        cx.base.check_host_uses(cx.check, &[read]);
        self.send_frame(cx.base, cx.check, channel, &[None])
    }

    /// A frame is noted before the library is called, because its callback may run before that returns.
    fn send_frame(
        &mut self,
        base: &mut Validator,
        check: &Check,
        channel: Option<Id<Descriptor>>,
        kept: &[Option<Id<Descriptor>>],
    ) -> Verdict {
        check.proceed()?;
        let is_open =
            |&channel: &Id<Descriptor>| matches!(phase_of(base, channel), Phase::Open { .. });
        let channel = channel.filter(is_open).ok_or(Stop::NoEffect)?;
        let (number, site) = (self.last_frame.wrapping_add(1), check.site);
        let mut sides = [None; 2];
        for (side, &description) in sides.iter_mut().zip(kept) {
            let place =
                self.field(base, description, Field::Data).pointer().map(|data| base.place(data));
            let buffer =
                if let Some(Place::Live { buffer, .. }) = place { Some(buffer) } else { None };
            *side = Some(Property::Frame(Frame { channel, number, description, buffer, site }));
        }
        let added = base.properties.list(sides.into_iter().flatten())?;
        (self.sent, self.last_frame) = (base.properties.join(self.sent, added), number);
        Ok(Effect::Send(number).into())
    }
}

fn phase_of(base: &Validator, channel: Id<Descriptor>) -> Phase {
    media_state(base, channel).map_or(Phase::Unknown, |state| state.phase)
}

/// The call ends the stream, or may.
fn end_stream(check: &Check, channel: Option<Id<Descriptor>>) -> Verdict {
    check.proceed()?;
    Ok(Effect::EndStream(channel.ok_or(Stop::NoEffect)?).into())
}
