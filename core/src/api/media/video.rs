//! Decoding and encoding video.

use core::future::poll_fn;
use core::{iter, ptr};
use std::vec::Vec;

use aclguard_hal::{PacketDesc, RawDecoder, RawEncoder, RawPacket, VideoCodec};

use super::pools::Uploads;
use super::video_channel::Channel;
use super::{Picture, PicturePool};
use crate::api::Context;
use crate::api::faults::Extent;
use crate::api::ledger::Object;
use crate::api::prelude::*;

/// Turns the packets of a video into NV12 pictures, in the order in which they are shown.
///
/// The memory of a picture that is dropped serves a later frame. Dropping the decoder waits for the
/// frames that were sent.
pub struct VideoDecoder<H: Hal + 'static> {
    channel: Channel<H, RawDecoder>,
    pictures: PicturePool<'static, H>,
    packets: Uploads<'static, H>,
}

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
        let channel = Channel::open(&self.owner, codec, [width, height], Site::caller())?;
        let pictures = PicturePool::open(&self.owner, channel.shape, Site::caller())?;
        Ok(VideoDecoder { channel, pictures, packets: Uploads::NONE })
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

/// Has the entry `owner` describe a packet. No frame may be using what it described before.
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
    if let Object::Custom(raw, _) = owner.object() {
        let (caller, packet) = (owner.caller(), RawPacket(raw.0.addr()));
        // SAFETY: the description is live and idle.
        let updated = unsafe { caller.hal.media().update_packet(packet, &desc) };
        return updated.map(|()| packet).map_err(|cause| caller.failure(cause, site));
    }
    let packet = owner.caller().query(site, |hal| hal.media().create_packet(&desc))?;
    let raw = Address(ptr::NonNull::without_provenance(packet.0));
    owner.own(Object::Custom(raw, destroy::<H>), false);
    Ok(packet)
}

impl<H: Hal + Send + Sync + 'static> VideoDecoder<H> {
    /// Sends one whole frame in Annex B form, with any parameter sets that come before it.
    #[track_caller]
    pub fn send(&mut self, packet: &[u8]) -> Result<()> {
        let (Self { channel, pictures, packets }, site) = (self, Site::caller());
        let (picture, packet) =
            (pictures.take_at(None, site)?, packets.upload(&channel.context, packet, site)?);
        let desc = PacketDesc { data: packet.memory.as_ptr(), size: packet.size, is_end: false };
        let input = describe(&packet.description(), desc, site)?;
        // The decoder rewrites the description, and all that a failed task has left.
        picture.mark_reshaped();
        let all = Part { buffer: picture.memory.span().owner.key, extent: Extent::WHOLE };
        channel.context.caller().with_log(|state| state.ledger.write(all, None));
        let (decoder, output, inbox) = (channel.raw, Some(picture.raw), channel.inbox());
        // SAFETY: the channel owns the frame, which no task or graph uses, until its callback.
        channel.send(input.0.get(), (picture, Some(packet)), site, |hal| unsafe {
            hal.media().decode_frame(decoder, input, output, inbox)
        })
    }

    /// How many packets have been sent whose pictures have not been received.
    pub fn pending(&self) -> usize {
        self.channel.pending()
    }

    /// Waits for what [`receive`](Self::receive) gives, and is `None` only if nothing is pending.
    /// Dropping the future loses no picture.
    ///
    /// A decoder may hold some frames until more come, so wait only while several are pending.
    pub async fn receive_async(&mut self) -> Option<Result<Picture<'static, H>>> {
        let frame = poll_fn(|context| self.channel.poll(Some(context.waker()))).await;
        frame.map(|frame| frame.map(|(picture, _)| picture))
    }

    /// The next picture, if it is ready. A frame that could not be decoded gives an error, after
    /// which the decoder goes on.
    pub fn receive(&mut self) -> Option<Result<Picture<'static, H>>> {
        self.channel.receive().map(|frame| frame.map(|(picture, _)| picture))
    }

    /// Ends the video, waits for it, and gives what [`receive`](Self::receive) has not.
    #[track_caller]
    pub fn finish(mut self) -> Result<impl Iterator<Item = Result<Picture<'static, H>>>> {
        let (channel, site) = (&self.channel, Site::caller());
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
        let (shape, input) = (channel.shape, picture.raw);
        channel.context.caller().require_same_runtime(picture.reads().runtime)?;
        let given = (picture.format(), picture.shape.sides, picture.strides());
        if given != (PixelFormat::NV12, shape.sides, shape.strides) {
            let [width, height] = shape.sides;
            return Err(Invalid::FrameShape { width, height }.into());
        }
        picture.memory.span().require_idle(false, site)?;
        picture.memory.span().require_untainted(site)?;
        let (encoder, inbox) = (channel.raw, channel.inbox());
        // SAFETY: no task or graph writes the picture, and the channel owns it until its callback.
        channel.send(input.0.get(), (picture, None), site, |hal| unsafe {
            hal.media().encode_frame(encoder, Some(input), false, inbox)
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

debug_as_handle!(VideoDecoder<H>, |it| it.channel.raw.as_ptr());
debug_as_handle!(VideoEncoder<H>, |it| it.0.raw.as_ptr());
