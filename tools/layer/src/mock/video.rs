//! Video channels, and the descriptions of their packets.

use std::ffi::c_void;

use aclguard_hal::table::Function::*;
use aclguard_hal::{FrameCallback, Media, RawPacket, RawPicture};
use aclguard_hal_mock::c_interface::{DecoderDesc, EncoderDesc, FrameConfig, Handle};

use super::handlers;

type Decoder = Handle<DecoderDesc>;
type Encoder = Handle<EncoderDesc>;
type Frame = Handle<FrameConfig>;

handlers! {
    |npu|
    acldvppCreateStreamDesc() => npu.create_blank_packet()?;
    acldvppDestroyStreamDesc(desc: Option<RawPacket>) => desc.map_or(Ok(()), |it| npu.destroy_labelled_packet(it))?;
    acldvppSetStreamDescData(desc: RawPacket, data: *mut u8) =>
        npu.change_packet(acldvppSetStreamDescData, desc, |it, _| it.data = data)?;
    acldvppSetStreamDescSize(desc: RawPacket, size: u32) =>
        npu.change_packet(acldvppSetStreamDescSize, desc, |it, _| it.size = size)?;
    acldvppSetStreamDescEos(desc: RawPacket, eos: u32) =>
        npu.change_packet(acldvppSetStreamDescEos, desc, |it, _| it.is_end = eos != 0)?;
    acldvppSetStreamDescRetCode(desc: RawPacket, code: u32) =>
        npu.change_packet(acldvppSetStreamDescRetCode, desc, |_, status| *status = code)?;
    acldvppGetStreamDescData(desc: RawPacket) => npu.packet_desc(desc)?.data;
    acldvppGetStreamDescSize(desc: RawPacket) => npu.packet_desc(desc)?.size;
    acldvppGetStreamDescEos(desc: RawPacket) => u32::from(npu.packet_desc(desc)?.is_end);
    acldvppGetStreamDescRetCode(desc: RawPacket) => npu.packet_status(desc)?;

    aclvdecCreateChannelDesc() => npu.create_descriptor(DecoderDesc::default())?;
    aclvdecDestroyChannelDesc(desc: Option<Decoder>) => npu.destroy_descriptor(desc)?;
    aclvdecSetChannelDescThreadId(desc: Decoder, value: u64) => npu.descriptor(desc, |it| it.thread = value)?;
    aclvdecSetChannelDescCallback(desc: Decoder, value: Option<FrameCallback>) =>
        npu.descriptor(desc, |it| it.callback = value)?;
    aclvdecSetChannelDescChannelId(desc: Decoder, value: u32) => npu.descriptor(desc, |it| it.id = value)?;
    aclvdecSetChannelDescEnType(desc: Decoder, value: u32) => npu.descriptor(desc, |it| it.codec = value)?;
    aclvdecSetChannelDescOutPicFormat(desc: Decoder, value: u32) => npu.descriptor(desc, |it| it.format = value)?;
    aclvdecSetChannelDescOutPicWidth(desc: Decoder, value: u32) => npu.descriptor(desc, |it| it.width = value)?;
    aclvdecSetChannelDescOutPicHeight(desc: Decoder, value: u32) => npu.descriptor(desc, |it| it.height = value)?;
    aclvdecGetChannelDescOutPicFormat(desc: Decoder) => npu.descriptor(desc, |it| it.format)?;
    aclvdecCreateChannel(desc: Decoder) => npu.open_video(desc, |config| npu.create_decoder(config))?;
    aclvdecDestroyChannel(desc: Decoder) => npu.close_video(desc, |decoder| npu.destroy_decoder(decoder))?;
    aclvencCreateFrameConfig() => npu.create_descriptor(FrameConfig::default())?;
    aclvencDestroyFrameConfig(config: Option<Frame>) => npu.destroy_descriptor(config)?;
    // Only the end of a video waits, and it can be sent again.
    aclvdecSendFrame(desc: Decoder, packet: RawPacket, output: Option<RawPicture>, _: u64, data: *mut c_void) => {
        let decoder = npu.video_channel(desc)?;
        npu.patiently(|| npu.decode_frame(decoder, packet, output, data))?
    };
    aclvdecSendSkippedFrame(desc: Decoder, packet: RawPacket, _: u64, data: *mut c_void) =>
        npu.skip_frame(npu.video_channel(desc)?, packet, data)?;

    aclvencCreateChannelDesc() => npu.create_descriptor(EncoderDesc::default())?;
    aclvencDestroyChannelDesc(desc: Option<Encoder>) => npu.destroy_descriptor(desc)?;
    aclvencSetChannelDescThreadId(desc: Encoder, value: u64) => npu.descriptor(desc, |it| it.thread = value)?;
    aclvencSetChannelDescCallback(desc: Encoder, value: Option<FrameCallback>) =>
        npu.descriptor(desc, |it| it.callback = value)?;
    aclvencSetChannelDescEnType(desc: Encoder, value: u32) => npu.descriptor(desc, |it| it.codec = value)?;
    aclvencSetChannelDescPicFormat(desc: Encoder, value: u32) => npu.descriptor(desc, |it| it.format = value)?;
    aclvencSetChannelDescPicWidth(desc: Encoder, value: u32) => npu.descriptor(desc, |it| it.width = value)?;
    aclvencSetChannelDescPicHeight(desc: Encoder, value: u32) => npu.descriptor(desc, |it| it.height = value)?;
    aclvencSetChannelDescKeyFrameInterval(desc: Encoder, value: u32) =>
        npu.descriptor(desc, |it| it.key_frame_interval = value)?;
    aclvencSetChannelDescMaxBitRate(desc: Encoder, value: u32) => npu.descriptor(desc, |it| it.bit_rate = value)?;
    aclvencGetChannelDescChannelId(desc: Encoder) => npu.descriptor(desc, |it| it.id)?;
    aclvencGetChannelDescPicFormat(desc: Encoder) => npu.descriptor(desc, |it| it.format)?;
    aclvencCreateChannel(desc: Encoder) => npu.open_video(desc, |config| npu.create_encoder(config))?;
    aclvencDestroyChannel(desc: Encoder) => npu.close_video(desc, |encoder| npu.destroy_encoder(encoder))?;
    aclvencSetFrameConfigEos(config: Frame, value: u32) => npu.descriptor(config, |it| it.is_end = value != 0)?;
    aclvencSetFrameConfigForceIFrame(config: Frame, value: u32) =>
        npu.descriptor(config, |it| it.as_key_frame = value != 0)?;
    aclvencSendFrame(desc: Encoder, input: Option<RawPicture>, _: u64, config: Frame, data: *mut c_void) =>
        npu.send_picture(npu.video_channel(desc)?, input, config, data)?;
}
