//! Decoding and encoding video.

use core::{iter, ptr};
use std::vec::Vec;

use aclguard_hal::{PacketDesc, RawDecoder, RawEncoder, RawPacket, VideoCodec};

use super::video_channel::Channel;
use super::{Picture, upload};
use crate::api::Context;
use crate::api::ledger::Object;
use crate::api::prelude::*;

/// Turns the packets of a video into NV12 pictures, in the order in which they are shown.
///
/// Dropping it waits for the frames that were sent.
pub struct VideoDecoder<H: Hal + 'static>(Channel<H, RawDecoder>);

/// Turns NV12 pictures into the packets of a video.
///
/// Dropping it waits for the frames that were sent.
pub struct VideoEncoder<H: Hal + 'static>(Channel<H, RawEncoder>);

impl<H: Hal + Send + Sync + 'static> Context<'static, H> {
    /// Opens a decoder for a video of this size. It takes the lowest channel id that no other
    /// `VideoDecoder` has.
    #[track_caller]
    pub fn video_decoder(
        &self,
        codec: VideoCodec,
        width: u32,
        height: u32,
    ) -> Result<VideoDecoder<H>> {
        Channel::open(&self.owner, codec, [width, height], Site::caller()).map(VideoDecoder)
    }

    /// Opens an encoder for pictures of this size, with the chip's default bit rate and a key frame
    /// every 16 frames.
    #[track_caller]
    pub fn video_encoder(
        &self,
        codec: VideoCodec,
        width: u32,
        height: u32,
    ) -> Result<VideoEncoder<H>> {
        Channel::open(&self.owner, codec, [width, height], Site::caller()).map(VideoEncoder)
    }
}

/// Describes a packet for as long as the entry `owner` lasts.
fn describe<H: Hal>(owner: &Owner<'_, H>, desc: PacketDesc, site: Site) -> Result<RawPacket> {
    /// # Safety
    ///
    /// `caller` must point to a `Caller` of `H`. Nothing may use the description again.
    unsafe fn destroy<H: Hal>(caller: *const (), Address(raw): Address, site: Site) -> Result<()> {
        let packet = RawPacket(raw.addr());
        // SAFETY: the caller's promise.
        unsafe {
            (*caller.cast::<Caller<'_, '_, H>>())
                .query(site, |hal| hal.media().destroy_packet(packet))
        }
    }
    let packet = owner.caller().query(site, |hal| hal.media().create_packet(&desc))?;
    let raw = Address(ptr::NonNull::without_provenance(packet.0));
    owner.own(Object::Media(raw, destroy::<H>), false);
    Ok(packet)
}

impl<H: Hal + Send + Sync + 'static> VideoDecoder<H> {
    /// Sends one whole frame in Annex B form, with any parameter sets that come before it.
    #[track_caller]
    pub fn send(&mut self, packet: &[u8]) -> Result<()> {
        let (Self(channel), site) = (self, Site::caller());
        let picture = Picture::new(&channel.context, channel.shape, site)?;
        let owner = channel.context.child(TableKind::Media, site)?;
        let (memory, size) = upload(&owner, packet, site)?;
        let input =
            describe(&owner, PacketDesc { data: memory.as_ptr(), size, is_end: false }, site)?;
        let output = Some(picture.raw);
        channel.frames.insert(input.0.get(), (picture, Some(memory)));
        // SAFETY: the channel owns the frame, which nothing else has used, until its callback.
        channel.context.caller().query(site, |hal| unsafe {
            hal.media().decode_frame(channel.raw, input, output, channel.inbox())
        })
    }

    /// The next picture, if it is ready. A frame that could not be decoded gives an error, after
    /// which the decoder goes on.
    pub fn receive(&mut self) -> Option<Result<Picture<'static, H>>> {
        self.0.receive().map(|frame| frame.map(|(picture, _)| picture))
    }

    /// Ends the video, waits for it, and gives what [`receive`](Self::receive) has not.
    #[track_caller]
    pub fn finish(mut self) -> Result<impl Iterator<Item = Result<Picture<'static, H>>>> {
        let (channel, site) = (&self.0, Site::caller());
        let owner = channel.context.child(TableKind::Media, site)?;
        let end =
            describe(&owner, PacketDesc { data: ptr::null_mut(), size: 0, is_end: true }, site)?;
        // SAFETY: the packet names no memory, and its description is kept for as long as it may be used.
        let send =
            |hal: &H| unsafe { hal.media().decode_frame(channel.raw, end, None, channel.inbox()) };
        match channel.context.caller().query(site, send) {
            Ok(()) => Ok(Vec::from_iter(iter::from_fn(|| self.receive())).into_iter()),
            Err(error) => {
                drop(self);
                Err(error)
            }
        }
    }
}

impl<H: Hal + Send + Sync + 'static> VideoEncoder<H> {
    /// Sends an NV12 picture of the video's size, as [`Context::picture`] or a [`VideoDecoder`] makes
    /// it. It waits for no stream, and is refused while a task may write the picture, or if one
    /// that wrote it has failed.
    #[track_caller]
    pub fn send(&mut self, picture: Picture<'static, H>) -> Result<()> {
        let (Self(channel), site) = (self, Site::caller());
        let (caller, shape, input) = (channel.context.caller(), channel.shape, picture.raw);
        caller.require_same_runtime(picture.reads().runtime)?;
        let given = (picture.format(), picture.shape.sides, picture.strides());
        if given != (PixelFormat::NV12, shape.sides, shape.strides) {
            let [width, height] = shape.sides;
            return Err(Invalid::FrameShape { width, height }.into());
        }
        picture.memory.span().require_idle(false, site)?;
        picture.memory.span().require_untainted(site)?;
        channel.frames.insert(input.0.get(), (picture, None));
        // SAFETY: no task or graph writes the picture, and the channel owns it until its callback.
        caller.query(site, |hal| unsafe {
            hal.media().encode_frame(channel.raw, Some(input), false, channel.inbox())
        })
    }

    /// The next packet, if it is ready. A frame that could not be encoded gives an error.
    pub fn receive(&mut self) -> Option<Result<Vec<u8>>> {
        self.0.receive().map(|frame| frame.map(|(_, packet)| packet))
    }

    /// Ends the video, waits for it, and gives what [`receive`](Self::receive) has not.
    #[track_caller]
    pub fn finish(mut self) -> Result<impl Iterator<Item = Result<Vec<u8>>>> {
        let channel = &self.0;
        // SAFETY: the end of a video uses no memory.
        channel.context.caller().query(Site::caller(), |hal| unsafe {
            hal.media().encode_frame(channel.raw, None, false, channel.inbox())
        })?;
        Ok(Vec::from_iter(iter::from_fn(|| self.receive())).into_iter())
    }
}

debug_as_handle!(VideoDecoder<H>, |it| it.0.raw.as_ptr());
debug_as_handle!(VideoEncoder<H>, |it| it.0.raw.as_ptr());
