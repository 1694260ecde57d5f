//! Media processing: descriptions, channels, tasks on pictures, and video.
//!
//! A description is a descriptor whose properties are the fields that were set. Setters check nothing, so
//! a description is judged when a task uses it.

mod batches;
pub(crate) mod call;
mod channels;
mod decode;
pub(crate) mod figures;
mod filters;
mod jpeg;
pub(super) mod objects;
mod pictures;
pub(crate) mod problems;
mod scaling;
mod stills;
mod tasks;
pub(super) mod video;

use self::call::MediaCall;
use self::figures::Figures;
use self::problems::Problem;
use super::area::{Action, Area};
use super::descriptors::Descriptor;
use super::descriptors::properties::List;
use crate::validator::prelude::*;

#[derive(Default)]
pub(super) struct Media {
    /// The video frames whose callbacks have not begun, oldest first.
    sent: List,
    last_frame: u32,
    /// The video channel whose callback began last, until it ends.
    entered: Option<Id<Descriptor>>,
    /// A field that seems unset may have been set, and a new channel opened.
    has_unseen_changes: bool,
    /// The program may be meant for another chip than the one that is checked.
    doubts_chip: bool,
    /// The program has opened a video channel, so a callback may be one of its frames.
    has_video: bool,
}

/// What a media object has besides its fields.
#[derive(Clone, Copy, Default)]
pub(super) struct State {
    /// Stands for the object in the accesses of tasks, from the first one on.
    region: Option<Id<Region>>,
    /// The fields that it lacks are unknown.
    has_unseen_fields: bool,
    /// It is a picture of a batch, which destroys it.
    pub(super) is_in_batch: bool,
    phase: Phase,
}

/// Where a channel is in its life.
#[derive(Clone, Copy, Default)]
pub(super) enum Phase {
    #[default]
    New,
    Open {
        since: Site,
        /// Where the thread that runs its callbacks ended.
        abandoned: Option<Site>,
        /// We are told of each callback.
        is_followed: bool,
    },
    Closed(Site),
    Unknown,
}

impl State {
    pub(super) fn sites(&self) -> [Option<Site>; 2] {
        match self.phase {
            Phase::Open { since, abandoned, .. } => [Some(since), abandoned],
            Phase::Closed(site) => [Some(site), None],
            Phase::New | Phase::Unknown => [None; 2],
        }
    }
}

pub(super) enum Effect {
    Open(Id<Descriptor>),
    Close(Id<Descriptor>),
    Send(u32),
    EndStream(Id<Descriptor>),
}

impl Media {
    pub fn doubt_chip(&mut self) {
        self.doubts_chip = true;
    }
    pub fn figures(&self, base: &Validator) -> &'static Figures {
        Figures::of(base.settings.chip.filter(|_| !self.doubts_chip))
    }
}

impl Area for Media {
    fn judge(&mut self, base: &mut Validator, check: &mut Check, call: &Call) -> Verdict {
        let cx = &mut AreaCx { base, check };
        use call::Field::*;
        let Call::Media(call) = call else { return Err(Stop::NoEffect) };
        match *call {
            MediaCall::NullArgument { parameter, code } => {
                Err(cx.check.reject(Problem::Null { parameter, code }))
            }
            MediaCall::Reserved => Err(cx.check.reject(Problem::Reserved {})),
            MediaCall::Create(kind) => {
                if matches!(kind, ObjectKind::Histogram | ObjectKind::LookupTable) {
                    self.require_filters(cx, None)?;
                }
                objects::create_media(cx, kind, [])
            }
            MediaCall::Touch(object, done) => objects::touch(cx, object, done),
            MediaCall::CreateRegion(edges) => {
                let fields = [Left, Right, Top, Bottom].into_iter().zip(edges);
                objects::create_media(cx, ObjectKind::Region, fields)
            }
            MediaCall::CreateBatch(size) => {
                objects::create_media(cx, ObjectKind::PictureBatch, [(Size, size)])
            }
            MediaCall::GetPicture { batch, index } => self.picture_of_batch(cx, batch, index),
            MediaCall::Destroy(object) => self.destroy_media(cx, object),
            MediaCall::Set(object, field, value) => self.set_field(cx, object, field, value),
            MediaCall::Get(object, field) => self.get_field(cx, object, field),
            MediaCall::LoseSight(handle) => self.lose_sight_of_media(cx, handle),
            MediaCall::Open(channel) => self.open_channel(cx, channel),
            MediaCall::Close(channel) => self.close_channel(cx, channel),
            MediaCall::Task { channel, stream, ref work } => {
                self.media_task(cx, channel, stream, work)
            }
            MediaCall::ReadHeader { jpeg, format } => self.read_header(cx, jpeg, format),
            MediaCall::PredictEncoded { picture, config } => {
                self.predict_encoded(cx, picture, config)
            }
            MediaCall::SendPacket { channel, packet, output } => {
                self.send_packet(cx, channel, packet, output)
            }
            MediaCall::SendPicture { channel, picture, config } => {
                self.send_picture(cx, channel, picture, config)
            }
            MediaCall::EndThread => Ok(self.abandon_channels(cx.base, cx.check)),
        }
    }

    fn settle(
        &mut self,
        base: &mut Validator,
        effect: AreaEffect,
        origin: Origin,
        outcome: Outcome,
        _: &mut Sink,
    ) -> Option<u64> {
        let AreaEffect::Media(effect) = effect else { return None };
        match (effect, outcome.output().is_some()) {
            (Effect::Open(channel), true) => {
                objects::media_state_mut(base, channel)?.phase =
                    Phase::Open { since: origin.site, abandoned: None, is_followed: false };
            }
            (Effect::Close(channel), true) => {
                self.forget_frames(base, |_, _, frame| frame.channel == channel);
                objects::media_state_mut(base, channel)?.phase = Phase::Closed(origin.site);
            }
            (Effect::EndStream(channel), true) => {
                self.forget_frames(base, |_, _, frame| frame.channel == channel);
            }
            (Effect::Send(number), false) => {
                self.forget_frames(base, |_, _, frame| frame.number == number)
            }
            _ => {}
        }
        None
    }

    fn intercept(
        &mut self,
        base: &mut Validator,
        check: &mut Check,
        action: Action,
    ) -> Step<Option<dispatch::Effect>> {
        let cx = &mut AreaCx { base, check };
        if !self.has_video {
            return Ok(None);
        }
        if let Action::Free { buffer, waits: false } = action {
            self.check_not_sent(cx.base, cx.check, cx.base.buffer_object(buffer), |it| {
                it.buffer == Some(buffer)
            });
        }
        Ok(self.follow_callback(cx, action).then_some(dispatch::Effect::None))
    }

    /// Its sites are in descriptors and their properties.
    fn visit_sites(&self, _: &mut dyn FnMut(Site)) {}
}
