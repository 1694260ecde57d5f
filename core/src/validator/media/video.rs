//! Video frames, from the call that sends one to its callback.

use super::call::Field;
use super::pictures::{Usage, null};
use super::problems::Problem;
use super::{Effect, Phase};
use crate::finding::{Object, ObjectKind, Site};
use crate::storage::Id;
use crate::validator::area::Callback;
use crate::validator::call::Handle;
use crate::validator::descriptors::Descriptor;
use crate::validator::descriptors::properties::Property;
use crate::validator::runtime::{Binding, Buffer, Place};
use crate::validator::{Check, Stop, Validator, Verdict, dispatch};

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

impl Validator<'_> {
    /// Returns whether a callback that begins is a video channel's, which may release and allocate.
    pub(super) fn follow_callback(&mut self, check: &mut Check, callback: Callback) -> bool {
        let thread = check.thread;
        match callback {
            // Unless we are told of each callback, any of them may run inside this call.
            Callback::ProcessReport => self.forget_frames(|this, frame| {
                this.server_of(frame.channel).is_none_or(|server| server == thread)
                    && !matches!(
                        this.phase_of(frame.channel),
                        Phase::Open { is_followed: true, .. }
                    )
            }),
            Callback::Enter(Handle::Raw(raw)) => {
                let is_video = self.enter_video_callback(raw).is_some();
                let is_unbound =
                    self.thread(thread).is_none_or(|it| matches!(it.binding, Binding::None { .. }));
                // The runtime lends the callback a context, and we do not know which.
                if is_video && is_unbound && self.reserve_binding(check).is_ok() {
                    self.bind(thread, Binding::Unknown);
                }
                return is_video;
            }
            Callback::Enter(_) => {}
            Callback::Exit => {
                let server = self.media.entered.and_then(|channel| self.server_of(channel));
                self.media.entered.take_if(|_| server.is_none_or(|server| server == thread));
            }
        }
        false
    }

    /// `raw` is a channel, for its oldest frame, or one of a frame's descriptions.
    fn enter_video_callback(&mut self, raw: u64) -> Option<()> {
        let Some(id) = self.descriptors.find(raw) else {
            let kind = self.destroyed.find(raw)?.object.kind;
            return matches!(kind, ObjectKind::Picture | ObjectKind::Packet).then_some(());
        };
        self.media_state(id)?;
        let frame = self.frames().find(|it| it.channel == id || it.description == Some(id));
        let channel = frame.map_or(id, |frame| frame.channel);
        self.forget_frames(|_, other| frame.is_some_and(|frame| frame.number == other.number));
        if let Phase::Open { is_followed, .. } = &mut self.media_state_mut(channel)?.phase {
            *is_followed = true;
            self.media.entered = Some(channel);
        }
        Some(())
    }

    fn phase_of(&self, channel: Id<Descriptor>) -> Phase {
        self.media_state(channel).map_or(Phase::Unknown, |state| state.phase)
    }

    fn server_of(&self, channel: Id<Descriptor>) -> Option<u64> {
        self.field(Some(channel), Field::Thread).size()
    }

    fn frames(&self) -> impl Iterator<Item = Frame> {
        let properties = self.properties.iter(self.media.sent);
        properties
            .filter_map(|property| if let Property::Frame(it) = property { Some(it) } else { None })
    }

    pub(super) fn forget_frames(&mut self, chosen: impl Fn(&Self, Frame) -> bool) {
        let mut rest = core::mem::take(&mut self.media.sent);
        while let Some((property, first, others)) = self.properties.split_first(rest) {
            rest = others;
            if matches!(property, Property::Frame(frame) if chosen(self, frame)) {
                self.properties.clear(first);
            } else {
                self.media.sent = self.properties.join(self.media.sent, first);
            }
        }
    }

    pub(super) fn check_not_sent(
        &self,
        check: &mut Check,
        object: Object,
        uses: impl Fn(&Frame) -> bool,
    ) {
        if let Some(frame) = self.frames().find(uses) {
            check.flag(Problem::ReleasedEarly { object, sent: frame.site });
        }
    }

    /// Judges a call that waits for all of a channel's callbacks.
    pub(super) fn check_served(&self, check: &mut Check, id: Id<Descriptor>) {
        let Phase::Open { abandoned, .. } = self.phase_of(id) else { return };
        let (channel, is_server) =
            (self.descriptors[id].object, self.server_of(id) == Some(check.thread));
        let sent = self.frames().find(|frame| frame.channel == id).map(|frame| frame.site);
        match (sent, abandoned) {
            _ if is_server && self.media.entered == Some(id) => {
                check.flag(Problem::WaitInCallback { channel });
            }
            (Some(sent), _) if is_server => check.flag(Problem::WaitForSelf { channel, sent }),
            (Some(sent), Some(started)) => {
                check.flag(Problem::ServerGone { channel, sent, started })
            }
            _ => {}
        }
    }

    pub(super) fn abandon_channels(&mut self, check: &Check) -> dispatch::Effect {
        for slot in self.descriptors.slots() {
            if let Some(id) = self.descriptors.id_at(slot)
                && self.server_of(id) == Some(check.thread)
                && let Some(Phase::Open { abandoned, .. }) =
                    self.media_state_mut(id).map(|it| &mut it.phase)
            {
                *abandoned = Some(check.site);
            }
        }
        dispatch::Effect::None
    }

    pub(super) fn send_packet(
        &mut self,
        check: &mut Check,
        channel: Handle,
        packet: Handle,
        output: Option<Handle>,
    ) -> Verdict {
        let channel = self.name_channel(check, channel, ObjectKind::DecoderChannel)?;
        let packet = self.name_descriptor(check, packet, ObjectKind::Packet);
        let Some((packet, end)) = packet.zip(self.field_number(packet, Field::EndOfStream)) else {
            return self.end_stream(check, channel);
        };
        let object = self.descriptors[packet].object;
        if end != 0 {
            check.require(output.is_some(), Problem::SkippedEnd { packet: object })?;
            channel.into_iter().for_each(|channel| self.check_served(check, channel));
            return self.end_stream(check, channel);
        }
        check.require(output != Some(Handle::Null), Problem::NoOutput { packet: object })?;
        let size = self.field(Some(packet), Field::Size).size();
        let read = match self.field(Some(packet), Field::Data).pointer().filter(|_| size != Some(0))
        {
            Some(data) => {
                self.check_media_memory(check, data, size, size.unwrap_or(1), Usage::Packet)
            }
            None => {
                check.flag(Problem::EmptyPacket { packet: object });
                None
            }
        };
        let picture = output.and_then(|output| self.name_picture(check, output));
        // A format of 0 leaves the choice to the channel.
        let needed =
            picture.filter(|it| it.format.is_some_and(|it| it.0 != 0)).and_then(|it| it.needed());
        let written = self.check_pixels(check, picture, needed.filter(|&it| it > 0), Usage::Frame);
        self.check_host_uses(check, [read, written]);
        let output = picture.map(|picture| picture.id);
        let effect = self.send_frame(check, channel, &[Some(packet), output])?;
        self.blur_all_but(output, &[Field::Data]);
        Ok(effect)
    }

    pub(super) fn send_picture(
        &mut self,
        check: &mut Check,
        channel: Handle,
        picture: Handle,
        config: Handle,
    ) -> Verdict {
        let channel = self.name_channel(check, channel, ObjectKind::EncoderChannel)?;
        let config = self.name_descriptor(check, config, ObjectKind::EncoderFrameConfig);
        let end = self.field_number(config, Field::EndOfStream);
        if end != Some(0) {
            channel
                .filter(|_| end.is_some())
                .into_iter()
                .for_each(|it| self.check_served(check, it));
            return self.end_stream(check, channel);
        }
        check.require(picture != Handle::Null, null("input"))?;
        let picture = self.name_picture(check, picture);
        if let [Some(width @ 1..), Some(height @ 1..)] =
            [Field::Width, Field::Height].map(|it| self.field_number(channel, it))
            && let Some((picture, size)) = picture.and_then(|it| Some((it.object, it.size?)))
        {
            let right = (u64::from(width) * u64::from(height)).saturating_mul(3) / 2;
            let fits = (right..right.saturating_mul(2)).contains(&size.into());
            check.require(fits, Problem::FrameSize { picture, size, width, height, right })?;
        }
        let read = self.check_pixels(check, picture, None, Usage::Input);
        self.check_host_uses(check, [read]);
        self.send_frame(check, channel, &[None])
    }

    /// The call ends the stream, or may.
    fn end_stream(&self, check: &Check, channel: Option<Id<Descriptor>>) -> Verdict {
        check.proceed()?;
        Ok(Effect::EndStream(channel.ok_or(Stop::NoEffect)?).into())
    }

    /// A frame is noted before the library is called, because its callback may run before that returns.
    fn send_frame(
        &mut self,
        check: &Check,
        channel: Option<Id<Descriptor>>,
        kept: &[Option<Id<Descriptor>>],
    ) -> Verdict {
        check.proceed()?;
        let is_open =
            |&channel: &Id<Descriptor>| matches!(self.phase_of(channel), Phase::Open { .. });
        let channel = channel.filter(is_open).ok_or(Stop::NoEffect)?;
        let (number, site) = (self.media.last_frame.wrapping_add(1), check.site);
        let mut sides = [None; 2];
        for (side, &description) in sides.iter_mut().zip(kept) {
            let place = self.field(description, Field::Data).pointer().map(|data| self.place(data));
            let buffer =
                if let Some(Place::Live { buffer, .. }) = place { Some(buffer) } else { None };
            *side = Some(Property::Frame(Frame { channel, number, description, buffer, site }));
        }
        let added = self.properties.list(sides.into_iter().flatten())?;
        (self.media.sent, self.media.last_frame) =
            (self.properties.join(self.media.sent, added), number);
        Ok(Effect::Send(number).into())
    }
}
