//! Video channels, and the descriptions of their packets.

use std::ffi::c_void;
use std::mem::transmute;
use std::ptr::null_mut;

use aclguard_hal::table::Function::*;
use aclguard_hal::{
    FrameCallback, Media as _, PacketDesc, PixelFormat, RawDecoder, RawEncoder, RawPacket,
    RawPicture, VideoCodec, VideoConfig,
};

use super::media::Table;
use super::{Refusal, Result, Simulator, handlers};

#[derive(Default)]
pub(super) struct Video {
    decoders: Table<Channel<RawDecoder>>,
    encoders: Table<Channel<RawEncoder>>,
    frames: Table<FrameConfig>,
    /// Of the program's own packets.
    labels: Table<Label>,
}

/// A channel's description. Its codec has no use for the last few settings.
struct Channel<T> {
    open: Option<T>,
    thread: u64,
    callback: u64,
    codec: u32,
    format: u32,
    id: u32,
    width: u32,
    height: u32,
    key_frame_interval: u32,
    bit_rate: u32,
    out_mode: u32,
    reference_frames: u32,
    rate_control: u32,
    frame_rate: u32,
}

#[derive(Clone, Copy, Default)]
struct FrameConfig {
    is_end: bool,
    as_key_frame: bool,
}

/// What a packet's description only stores.
#[derive(Default)]
struct Label {
    codec: u32,
    timestamp: u64,
}

impl<T: Copy> Channel<T> {
    fn new() -> Self {
        Self {
            open: None,
            thread: 0,
            callback: 0,
            codec: 0,
            format: PixelFormat::NV12.0 as u32,
            id: 0,
            width: 0,
            height: 0,
            key_frame_interval: 0,
            bit_rate: 0,
            out_mode: 0,
            reference_frames: 0,
            rate_control: 0,
            frame_rate: 0,
        }
    }

    fn config(&self) -> Result<VideoConfig> {
        // SAFETY: the program set it as such a function, or left it NULL.
        let callback = unsafe { transmute::<u64, Option<FrameCallback>>(self.callback) };
        let callback = callback.ok_or_else(|| Refusal::invalid("the channel has no callback"))?;
        let mut config = VideoConfig::new(VideoCodec(self.codec as i32), self.thread, callback);
        config.format = PixelFormat(self.format as i32);
        (config.id, config.width, config.height) = (self.id, self.width, self.height);
        config.key_frame_interval = self.key_frame_interval;
        config.kilobits_per_second = self.bit_rate;
        Ok(config)
    }

    fn opened(&mut self) -> Result<T> {
        self.open.ok_or_else(|| Refusal::invalid("the channel is not open"))
    }
}

impl Simulator {
    fn decoder<R>(&self, desc: u64, work: impl FnOnce(&mut Channel<RawDecoder>) -> R) -> Result<R> {
        self.media.video.decoders.with(desc, work)
    }

    fn encoder<R>(&self, desc: u64, work: impl FnOnce(&mut Channel<RawEncoder>) -> R) -> Result<R> {
        self.media.video.encoders.with(desc, work)
    }
}

handlers! {
    |simulator, npu|
    acldvppCreateStreamDesc() => {
        let packet = npu.create_packet(&PacketDesc { data: null_mut(), size: 0, is_end: false })?;
        simulator.media.video.labels.add(packet.0.get() as u64, Label::default())
    };
    acldvppDestroyStreamDesc(desc: Option<RawPacket>) => if let Some(desc) = desc {
        npu.destroy_packet(desc)?;
        _ = simulator.media.video.labels.remove(desc.0.get() as u64);
    };
    acldvppSetStreamDescData(desc: RawPacket, data: *mut u8) =>
        npu.change_packet(acldvppSetStreamDescData, desc, |it, _| it.data = data)?;
    acldvppSetStreamDescSize(desc: RawPacket, size: u32) =>
        npu.change_packet(acldvppSetStreamDescSize, desc, |it, _| it.size = size)?;
    acldvppSetStreamDescEos(desc: RawPacket, eos: u32) =>
        npu.change_packet(acldvppSetStreamDescEos, desc, |it, _| it.is_end = eos != 0)?;
    acldvppSetStreamDescRetCode(desc: RawPacket, code: u32) =>
        npu.change_packet(acldvppSetStreamDescRetCode, desc, |_, status| *status = code)?;
    acldvppSetStreamDescFormat(desc: u64, codec: u32) => simulator.media.video.labels.with(desc, |it| it.codec = codec)?;
    acldvppSetStreamDescTimestamp(desc: u64, time: u64) =>
        simulator.media.video.labels.with(desc, |it| it.timestamp = time)?;
    acldvppGetStreamDescData(desc: RawPacket) => npu.packet_desc(desc)?.data;
    acldvppGetStreamDescSize(desc: RawPacket) => npu.packet_desc(desc)?.size;
    acldvppGetStreamDescEos(desc: RawPacket) => u32::from(npu.packet_desc(desc)?.is_end);
    acldvppGetStreamDescRetCode(desc: RawPacket) => npu.packet_status(desc)?;
    acldvppGetStreamDescFormat(desc: u64) => simulator.media.video.labels.with(desc, |it| it.codec).unwrap_or(0);
    acldvppGetStreamDescTimestamp(desc: u64) => simulator.media.video.labels.with(desc, |it| it.timestamp).unwrap_or(0);

    aclvdecCreateChannelDesc() => simulator.media.video.decoders.add(simulator.new_handle(), Channel::new());
    aclvdecDestroyChannelDesc(desc: u64) => _ = simulator.media.video.decoders.remove(desc)?;
    aclvdecSetChannelDescThreadId(desc: u64, value: u64) => simulator.decoder(desc, |it| it.thread = value)?;
    aclvdecSetChannelDescCallback(desc: u64, value: u64) => simulator.decoder(desc, |it| it.callback = value)?;
    aclvdecSetChannelDescChannelId(desc: u64, value: u32) => simulator.decoder(desc, |it| it.id = value)?;
    aclvdecSetChannelDescEnType(desc: u64, value: u32) => simulator.decoder(desc, |it| it.codec = value)?;
    aclvdecSetChannelDescOutPicFormat(desc: u64, value: u32) => simulator.decoder(desc, |it| it.format = value)?;
    aclvdecSetChannelDescOutPicWidth(desc: u64, value: u32) => simulator.decoder(desc, |it| it.width = value)?;
    aclvdecSetChannelDescOutPicHeight(desc: u64, value: u32) => simulator.decoder(desc, |it| it.height = value)?;
    aclvdecSetChannelDescOutMode(desc: u64, value: u32) => simulator.decoder(desc, |it| it.out_mode = value)?;
    aclvdecSetChannelDescRefFrameNum(desc: u64, value: u32) => simulator.decoder(desc, |it| it.reference_frames = value)?;
    aclvdecGetChannelDescThreadId(desc: u64) => simulator.decoder(desc, |it| it.thread)?;
    aclvdecGetChannelDescCallback(desc: u64) => simulator.decoder(desc, |it| it.callback)?;
    aclvdecGetChannelDescChannelId(desc: u64) => simulator.decoder(desc, |it| it.id)?;
    aclvdecGetChannelDescEnType(desc: u64) => simulator.decoder(desc, |it| it.codec)?;
    aclvdecGetChannelDescOutPicFormat(desc: u64) => simulator.decoder(desc, |it| it.format)?;
    aclvdecGetChannelDescOutPicWidth(desc: u64) => simulator.decoder(desc, |it| it.width)?;
    aclvdecGetChannelDescOutPicHeight(desc: u64) => simulator.decoder(desc, |it| it.height)?;
    aclvdecGetChannelDescOutMode(desc: u64) => simulator.decoder(desc, |it| it.out_mode)?;
    aclvdecGetChannelDescRefFrameNum(desc: u64) => simulator.decoder(desc, |it| it.reference_frames)?;
    aclvdecCreateChannel(desc: u64) => {
        let decoder = npu.create_decoder(&simulator.decoder(desc, |it| it.config())??)?;
        simulator.decoder(desc, |it| it.open = Some(decoder))?
    };
    aclvdecDestroyChannel(desc: u64) => if let Some(decoder) = simulator.decoder(desc, |it| it.open)? {
        simulator.patiently(|| npu.destroy_decoder(decoder))?;
        simulator.decoder(desc, |it| it.open = None)?
    };
    aclvdecCreateFrameConfig | aclvencCreateFrameConfig() =>
        simulator.media.video.frames.add(simulator.new_handle(), FrameConfig::default());
    aclvdecDestroyFrameConfig | aclvencDestroyFrameConfig(config: u64) => _ = simulator.media.video.frames.remove(config)?;
    // Only the end of a video waits, and it can be sent again.
    aclvdecSendFrame(desc: u64, packet: RawPacket, output: Option<RawPicture>, _: u64, data: *mut c_void) => {
        let decoder = simulator.decoder(desc, Channel::opened)??;
        simulator.patiently(|| npu.decode_frame(decoder, packet, output, data))?
    };
    aclvdecSendSkippedFrame(desc: u64, packet: RawPacket, _: u64, data: *mut c_void) =>
        npu.skip_frame(simulator.decoder(desc, Channel::opened)??, packet, data)?;

    aclvencCreateChannelDesc() => simulator.media.video.encoders.add(simulator.new_handle(), Channel::new());
    aclvencDestroyChannelDesc(desc: u64) => _ = simulator.media.video.encoders.remove(desc)?;
    aclvencSetChannelDescThreadId(desc: u64, value: u64) => simulator.encoder(desc, |it| it.thread = value)?;
    aclvencSetChannelDescCallback(desc: u64, value: u64) => simulator.encoder(desc, |it| it.callback = value)?;
    aclvencSetChannelDescEnType(desc: u64, value: u32) => simulator.encoder(desc, |it| it.codec = value)?;
    aclvencSetChannelDescPicFormat(desc: u64, value: u32) => simulator.encoder(desc, |it| it.format = value)?;
    aclvencSetChannelDescPicWidth(desc: u64, value: u32) => simulator.encoder(desc, |it| it.width = value)?;
    aclvencSetChannelDescPicHeight(desc: u64, value: u32) => simulator.encoder(desc, |it| it.height = value)?;
    aclvencSetChannelDescKeyFrameInterval(desc: u64, value: u32) =>
        simulator.encoder(desc, |it| it.key_frame_interval = value)?;
    aclvencSetChannelDescMaxBitRate(desc: u64, value: u32) => simulator.encoder(desc, |it| it.bit_rate = value)?;
    aclvencSetChannelDescRcMode(desc: u64, value: u32) => simulator.encoder(desc, |it| it.rate_control = value)?;
    aclvencSetChannelDescSrcRate(desc: u64, value: u32) => simulator.encoder(desc, |it| it.frame_rate = value)?;
    aclvencGetChannelDescThreadId(desc: u64) => simulator.encoder(desc, |it| it.thread)?;
    aclvencGetChannelDescCallback(desc: u64) => simulator.encoder(desc, |it| it.callback)?;
    aclvencGetChannelDescChannelId(desc: u64) => simulator.encoder(desc, |it| it.id)?;
    aclvencGetChannelDescEnType(desc: u64) => simulator.encoder(desc, |it| it.codec)?;
    aclvencGetChannelDescPicFormat(desc: u64) => simulator.encoder(desc, |it| it.format)?;
    aclvencGetChannelDescPicWidth(desc: u64) => simulator.encoder(desc, |it| it.width)?;
    aclvencGetChannelDescPicHeight(desc: u64) => simulator.encoder(desc, |it| it.height)?;
    aclvencGetChannelDescKeyFrameInterval(desc: u64) => simulator.encoder(desc, |it| it.key_frame_interval)?;
    aclvencGetChannelDescMaxBitRate(desc: u64) => simulator.encoder(desc, |it| it.bit_rate)?;
    aclvencGetChannelDescRcMode(desc: u64) => simulator.encoder(desc, |it| it.rate_control)?;
    aclvencGetChannelDescSrcRate(desc: u64) => simulator.encoder(desc, |it| it.frame_rate)?;
    aclvencCreateChannel(desc: u64) => {
        let encoder = npu.create_encoder(&simulator.encoder(desc, |it| it.config())??)?;
        simulator.encoder(desc, |it| it.open = Some(encoder))?
    };
    aclvencDestroyChannel(desc: u64) => if let Some(encoder) = simulator.encoder(desc, |it| it.open)? {
        simulator.patiently(|| npu.destroy_encoder(encoder))?;
        simulator.encoder(desc, |it| it.open = None)?
    };
    aclvencSetFrameConfigEos(config: u64, value: u32) =>
        simulator.media.video.frames.with(config, |it| it.is_end = value != 0)?;
    aclvencSetFrameConfigForceIFrame(config: u64, value: u32) =>
        simulator.media.video.frames.with(config, |it| it.as_key_frame = value != 0)?;
    aclvencGetFrameConfigEos(config: u64) => simulator.media.video.frames.with(config, |it| u32::from(it.is_end))?;
    aclvencGetFrameConfigForceIFrame(config: u64) =>
        simulator.media.video.frames.with(config, |it| u32::from(it.as_key_frame))?;
    aclvencSendFrame(desc: u64, input: Option<RawPicture>, _: u64, config: u64, data: *mut c_void) => {
        let encoder = simulator.encoder(desc, Channel::opened)??;
        let FrameConfig { is_end, as_key_frame } = simulator.media.video.frames.with(config, |it| *it)?;
        if !is_end && input.is_none() {
            return Err(Refusal::invalid("only the end of a video needs no picture"));
        }
        simulator.patiently(|| npu.encode_frame(encoder, input.filter(|_| !is_end), as_key_frame, data))?
    };
}
