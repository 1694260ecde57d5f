//! Opening and closing channels.

use super::call::{Field, MediaObject};
use super::objects::{media_state, set_value};
use super::problems::Problem;
use super::{Effect, Media, Phase};
use crate::validator::descriptors::Descriptor;
use crate::validator::prelude::*;

impl Media {
    pub(super) fn open_channel(&mut self, cx: &mut AreaCx, channel: MediaObject) -> Verdict {
        let (id, kind) = (self.name_changed(cx, channel), channel.0);
        if let Some(id) = id.filter(|_| kind == ObjectKind::DecoderChannel) {
            let problem = Problem::NoCallback { channel: cx.base.descriptors[id].object };
            cx.check
                .require(self.field(cx.base, Some(id), Field::Callback) != Arg::Int(0), problem)?;
        }
        cx.base.current(cx.check)?;
        let lacks_encoder = self.figures(cx.base).encodes_video == Some(false);
        if let Some(chip) = cx.base.settings.chip.filter(|_| lacks_encoder)
            && kind == ObjectKind::EncoderChannel
        {
            cx.check.flag(Problem::NoEncoder { chip });
        }
        if let Some(id) = id.filter(|_| kind != ObjectKind::ImageChannel) {
            self.check_video_settings(cx, id);
        }
        cx.check.proceed()?;
        if kind != ObjectKind::ImageChannel {
            // It subscribes its thread to a stream of its own.
            cx.base.servers_unknown = true;
            self.has_video = true;
        }
        Ok(Effect::Open(id.ok_or(Stop::NoEffect)?).into())
    }

    fn check_video_settings(&self, cx: &mut AreaCx, id: Id<Descriptor>) {
        let (channel, most) =
            (cx.base.descriptors[id].object, self.figures(cx.base).highest_bit_rate);
        if self.field(cx.base, Some(id), Field::Thread) == Arg::Int(0) {
            cx.check.flag(Problem::NoThread { channel });
        }
        let rate = self.field_number(cx.base, Some(id), Field::BitRate);
        if let Some(rate) = rate.filter(|&rate| rate > most) {
            cx.check.flag(Problem::BitRate { channel, rate, most });
        }
        // What the library takes for an interval that was never set is not known.
        if set_value(cx.base, id, Field::KeyFrameInterval) == Some(Arg::Int(0)) {
            cx.check.flag(Problem::KeyFrameInterval { channel });
        }
    }

    pub(super) fn close_channel(&mut self, cx: &mut AreaCx, channel: MediaObject) -> Verdict {
        let id = self.name_changed(cx, channel).ok_or(Stop::NoEffect)?;
        self.check_served(cx.base, cx.check, id);
        cx.check.proceed().map(|()| Effect::Close(id).into())
    }

    /// The channel that some work is given to.
    pub(super) fn name_channel(
        &self,
        base: &Validator,
        check: &mut Check,
        handle: Handle,
        kind: ObjectKind,
    ) -> Lookup<Descriptor> {
        let Some(id) = base.name_descriptor(check, handle, kind) else { return Ok(None) };
        let closed = match media_state(base, id).map(|state| state.phase) {
            _ if self.has_unseen_changes => return Ok(Some(id)),
            Some(Phase::New) => None,
            Some(Phase::Closed(site)) => Some(site),
            _ => return Ok(Some(id)),
        };
        let channel = base.descriptors[id].object;
        if kind != ObjectKind::ImageChannel {
            return Err(check.reject(Problem::VideoNotOpen { channel, closed }));
        }
        check.flag(Problem::NotOpen { channel, closed });
        Ok(Some(id))
    }
}
