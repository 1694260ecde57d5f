//! The descriptions of video channels, of their packets and of their frames.

use std::ffi::c_void;
use std::ptr::null_mut;

use aclguard_hal::Media;
use aclguard_hal::table::Function::{self, aclvdecSendSkippedFrame};

use super::Handle;
use crate::prelude::*;

pub type DecoderDesc = VideoDesc<RawDecoder>;
pub type EncoderDesc = VideoDesc<RawEncoder>;

/// The settings of a channel's description that the simulated codec follows.
#[derive(Debug)]
pub struct VideoDesc<T> {
    open: Option<T>,
    pub thread: u64,
    pub callback: Option<FrameCallback>,
    pub codec: u32,
    pub format: u32,
    pub id: u32,
    pub width: u32,
    pub height: u32,
    pub key_frame_interval: u32,
    pub bit_rate: u32,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct FrameConfig {
    pub is_end: bool,
    pub as_key_frame: bool,
}

/// Has a packet's handle, and holds the settings that its description only stores.
struct PacketLabel;

impl<T> Default for VideoDesc<T> {
    fn default() -> Self {
        Self {
            open: None,
            thread: 0,
            callback: None,
            codec: 0,
            format: PixelFormat::NV12.0 as u32,
            id: 0,
            width: 0,
            height: 0,
            key_frame_interval: 0,
            bit_rate: 0,
        }
    }
}

impl<T> VideoDesc<T> {
    fn config(&self) -> Outcome<VideoConfig> {
        let callback =
            self.callback.ok_or_else(|| Failure::invalid("the channel has no callback"))?;
        let mut config = VideoConfig::new(VideoCodec(self.codec as i32), self.thread, callback);
        config.format = PixelFormat(self.format as i32);
        (config.id, config.width, config.height) = (self.id, self.width, self.height);
        config.key_frame_interval = self.key_frame_interval;
        config.kilobits_per_second = self.bit_rate;
        Ok(config)
    }
}

#[doc(hidden)]
impl MockNpu {
    pub fn create_blank_packet(&self) -> HalResult<RawPacket> {
        let packet =
            self.create_packet(&PacketDesc { data: null_mut(), size: 0, is_end: false })?;
        self.shared.with(|state| state.descriptors.insert(packet.0, PacketLabel));
        Ok(packet)
    }

    /// # Safety
    ///
    /// As for `Media::destroy_packet`.
    pub unsafe fn destroy_labelled_packet(&self, packet: RawPacket) -> HalResult<()> {
        // SAFETY: the caller's promise.
        unsafe { self.destroy_packet(packet) }?;
        // An encoder's packets have no label.
        _ = self.destroy_descriptor(Some(Handle::<PacketLabel>::new(packet.0)));
        Ok(())
    }

    /// `change` gets the description and its status, and must not call the NPU.
    pub fn change_packet(
        &self,
        function: Function,
        packet: RawPacket,
        change: impl FnOnce(&mut PacketDesc, &mut u32),
    ) -> HalResult<()> {
        self.locked_call(function, |state| {
            state.get_mut(packet).map(|it| change(&mut it.desc, &mut it.status))
        })
    }

    /// `create` makes the decoder or the encoder.
    pub fn open_video<T: 'static>(
        &self,
        desc: Handle<VideoDesc<T>>,
        create: impl FnOnce(&VideoConfig) -> HalResult<T>,
    ) -> Outcome {
        let channel = create(&self.descriptor(desc, |desc| desc.config())??)?;
        self.descriptor(desc, |desc| desc.open = Some(channel))
    }

    /// `destroy` ends the decoder or the encoder. Closing a channel that is not open does nothing.
    pub fn close_video<T: Copy + 'static>(
        &self,
        desc: Handle<VideoDesc<T>>,
        destroy: impl Fn(T) -> HalResult<()>,
    ) -> Outcome {
        let Some(channel) = self.descriptor(desc, |desc| desc.open)? else { return Ok(()) };
        self.patiently(|| destroy(channel))?;
        self.descriptor(desc, |desc| desc.open = None)
    }

    pub fn video_channel<T: Copy + 'static>(&self, desc: Handle<VideoDesc<T>>) -> Outcome<T> {
        let channel = self.descriptor(desc, |desc| desc.open)?;
        channel.ok_or_else(|| Failure::invalid("the channel is not open"))
    }

    /// # Safety
    ///
    /// As for `Media::decode_frame`.
    pub unsafe fn skip_frame(
        &self,
        decoder: RawDecoder,
        packet: RawPacket,
        data: *mut c_void,
    ) -> HalResult<()> {
        self.locked_call(aclvdecSendSkippedFrame, |state| {
            state.decode_frame(decoder, packet, None, data)
        })
    }

    /// # Safety
    ///
    /// As for `Media::encode_frame`.
    pub unsafe fn send_picture(
        &self,
        encoder: RawEncoder,
        input: Option<RawPicture>,
        config: Handle<FrameConfig>,
        data: *mut c_void,
    ) -> Outcome {
        let FrameConfig { is_end, as_key_frame } = self.descriptor(config, |config| *config)?;
        if !is_end && input.is_none() {
            return Err(Failure::invalid("only the end of a video needs no picture"));
        }
        let input = input.filter(|_| !is_end);
        // SAFETY: the caller's promise.
        Ok(self.patiently(|| unsafe { self.encode_frame(encoder, input, as_key_frame, data) })?)
    }
}
