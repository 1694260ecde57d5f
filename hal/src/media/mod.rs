//! Media: scaling and cropping pictures, and coding pictures and video.

mod pixels;
mod types;

use core::ffi::c_void;
use core::ptr::NonNull;

pub use pixels::{PixelFormat, PixelLayout};
pub use types::{FrameCallback, PacketDesc, PictureDesc, Region, VideoCodec, VideoConfig};

use crate::{
    HalResult, RawChannel, RawDecoder, RawEncoder, RawPacket, RawPicture, RawPictureBatch,
    RawStream, unsupported,
};

/// The most pictures that one [task on a batch](Media::crop_and_paste_batch) takes.
pub const MAX_BATCH: usize = 256;

/// The media engine (DVPP). [`Hal::media`](crate::Hal::media) leads here.
///
/// A method stands for a vendor function together with the calls that create, fill and destroy the
/// descriptions and configs that only it needs.
///
/// The device checks strides, sizes and regions, so a call with wrong ones succeeds. The next wait for
/// the stream fails, or the frame's status is not 0.
///
/// # Safety
///
/// - Media memory is as [`Memory`](crate::Memory) promises of device memory, with the same padding,
///   and starts on a multiple of 128 bytes.
/// - Two live objects of one type never share a handle.
/// - A task or a frame reads only its input and writes only its output, and of each no more than the
///   size that it is given, whatever the bytes and the rest of the description are.
/// - A call with a stream queues its work there. The memory and the descriptions are no longer used
///   when a wait for that work has ended.
/// - A frame that is accepted gets one callback, in [`process_report`](crate::Callbacks::process_report)
///   on the channel's thread, by when its memory and descriptions are no longer used. A refused frame
///   and the end of a video get none. All callbacks have returned when ending the video or destroying
///   the channel succeeds. Only a context that a failure has stopped may leave callbacks out.
pub unsafe trait Media {
    /// `acldvppMalloc`: device memory that the engine can reach. The contents are undefined.
    fn malloc_media(&self, size: usize) -> HalResult<NonNull<u8>> {
        unsupported!(acldvppMalloc, size)
    }

    /// `acldvppFree`: does not wait for queued work.
    ///
    /// # Safety
    ///
    /// `memory` must come from [`malloc_media`](Self::malloc_media), and nothing may use it any more.
    unsafe fn free_media(&self, memory: NonNull<u8>) -> HalResult<()> {
        unsupported!(acldvppFree, memory)
    }

    /// `acldvppCreateChannel`: a channel for pictures, in the current context.
    fn create_channel(&self) -> HalResult<RawChannel> {
        unsupported!(acldvppCreateChannel)
    }

    /// `acldvppDestroyChannel`
    ///
    /// # Safety
    ///
    /// `channel` must be live, with no unfinished task, and unused afterwards.
    unsafe fn destroy_channel(&self, channel: RawChannel) -> HalResult<()> {
        unsupported!(acldvppDestroyChannel, channel)
    }

    /// `acldvppCreatePicDesc`. It needs a current context, and checks nothing.
    fn create_picture(&self, desc: &PictureDesc) -> HalResult<RawPicture> {
        unsupported!(acldvppCreatePicDesc, desc)
    }

    /// `acldvppSetPicDescData` and its like. A failure may leave some fields changed.
    ///
    /// # Safety
    ///
    /// `picture` must be live, with no unfinished task or frame.
    unsafe fn update_picture(&self, picture: RawPicture, desc: &PictureDesc) -> HalResult<()> {
        unsupported!(acldvppSetPicDescData, picture, desc)
    }

    /// `acldvppCreateBatchPicDesc`: `len` descriptions, with nothing set. It needs a current context.
    fn create_picture_batch(&self, len: u32) -> HalResult<RawPictureBatch> {
        unsupported!(acldvppCreateBatchPicDesc, len)
    }

    /// `acldvppDestroyBatchPicDesc`: destroys its descriptions too.
    ///
    /// # Safety
    ///
    /// `batch` must be live, with no unfinished task, and unused afterwards.
    unsafe fn destroy_picture_batch(&self, batch: RawPictureBatch) -> HalResult<()> {
        unsupported!(acldvppDestroyBatchPicDesc, batch)
    }

    /// `acldvppGetPicDesc`: one of the batch's own descriptions, to [update](Self::update_picture).
    ///
    /// # Safety
    ///
    /// `batch` must be live.
    unsafe fn picture_of_batch(&self, batch: RawPictureBatch, index: u32) -> HalResult<RawPicture> {
        unsupported!(acldvppGetPicDesc, batch, index)
    }

    /// `acldvppDestroyPicDesc`: leaves the picture's memory alone.
    ///
    /// # Safety
    ///
    /// `picture` must be live, with no unfinished task or frame, and unused afterwards.
    unsafe fn destroy_picture(&self, picture: RawPicture) -> HalResult<()> {
        unsupported!(acldvppDestroyPicDesc, picture)
    }

    /// `acldvppGetPicDescData` and its like. A decoder rewrites the size in pixels and the strides.
    ///
    /// # Safety
    ///
    /// `picture` must be live, with no unfinished task or frame.
    unsafe fn picture_desc(&self, picture: RawPicture) -> HalResult<PictureDesc> {
        unsupported!(acldvppGetPicDescData, picture)
    }

    /// `acldvppGetPicDescRetCode`: 0 if a video's frame was decoded into it.
    ///
    /// # Safety
    ///
    /// As for [`picture_desc`](Self::picture_desc).
    unsafe fn picture_status(&self, picture: RawPicture) -> HalResult<u32> {
        unsupported!(acldvppGetPicDescRetCode, picture)
    }

    /// `acldvppVpcResizeAsync`: scales all of `input` to all of `output`, and to its format.
    ///
    /// # Safety
    ///
    /// All handles must be live, and each description must name live media memory. That must last,
    /// with no conflicting use of the memory or the descriptions, until the task has ended. The
    /// channel may have no unfinished task on another stream, and no other thread may be using it.
    unsafe fn resize(
        &self,
        channel: RawChannel,
        input: RawPicture,
        output: RawPicture,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        unsupported!(acldvppVpcResizeAsync, channel, input, output, stream)
    }

    /// `acldvppVpcCropAndPasteAsync`: scales the region `crop` of `input` to the region `paste` of
    /// `output`.
    ///
    /// # Safety
    ///
    /// As for [`resize`](Self::resize).
    unsafe fn crop_and_paste(
        &self,
        channel: RawChannel,
        input: RawPicture,
        crop: Region,
        output: RawPicture,
        paste: Region,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        unsupported!(acldvppVpcCropAndPasteAsync, channel, input, crop, output, paste, stream)
    }

    /// `acldvppVpcBatchCropAndPasteAsync`: one task that does a [`crop_and_paste`](Self::crop_and_paste)
    /// for each pair of `regions`, from the input at that index to the output at that index. There are
    /// 1 to [`MAX_BATCH`] pairs.
    ///
    /// # Safety
    ///
    /// As for [`resize`](Self::resize), for the descriptions that it uses.
    unsafe fn crop_and_paste_batch(
        &self,
        channel: RawChannel,
        inputs: RawPictureBatch,
        outputs: RawPictureBatch,
        regions: &[[Region; 2]],
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        unsupported!(acldvppVpcBatchCropAndPasteAsync, channel, inputs, outputs, regions, stream)
    }

    /// `acldvppJpegGetImageInfo`: the width and height of a file's picture, once it is upright.
    fn jpeg_sides(&self, file: &[u8]) -> HalResult<[u32; 2]> {
        unsupported!(acldvppJpegGetImageInfo, file)
    }

    /// `acldvppPngGetImageInfo`: the width and height of a file's picture.
    fn png_sides(&self, file: &[u8]) -> HalResult<[u32; 2]> {
        unsupported!(acldvppPngGetImageInfo, file)
    }

    /// `acldvppJpegDecodeAsync`: decodes the `size` bytes at `file`.
    ///
    /// # Safety
    ///
    /// As for [`resize`](Self::resize), with those bytes as the input.
    unsafe fn decode_jpeg(
        &self,
        channel: RawChannel,
        file: *const u8,
        size: u32,
        output: RawPicture,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        unsupported!(acldvppJpegDecodeAsync, channel, file, size, output, stream)
    }

    /// `acldvppPngDecodeAsync`
    ///
    /// # Safety
    ///
    /// As for [`decode_jpeg`](Self::decode_jpeg).
    unsafe fn decode_png(
        &self,
        channel: RawChannel,
        file: *const u8,
        size: u32,
        output: RawPicture,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        unsupported!(acldvppPngDecodeAsync, channel, file, size, output, stream)
    }

    /// `acldvppJpegEncodeAsync`, with a `quality` of up to 100. `size` holds the room at `file`, and
    /// the task replaces that with the file's length.
    ///
    /// # Safety
    ///
    /// As for [`resize`](Self::resize), with that room as the output. `size` must be aligned host
    /// memory, and stay valid and otherwise unused until the task has ended.
    unsafe fn encode_jpeg(
        &self,
        channel: RawChannel,
        input: RawPicture,
        quality: u32,
        file: *mut u8,
        size: NonNull<u32>,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        unsupported!(acldvppJpegEncodeAsync, channel, input, quality, file, size, stream)
    }

    /// `acldvppCreateStreamDesc`. It needs a current context, and checks nothing.
    fn create_packet(&self, desc: &PacketDesc) -> HalResult<RawPacket> {
        unsupported!(acldvppCreateStreamDesc, desc)
    }

    /// `acldvppSetStreamDescData` and its like.
    ///
    /// # Safety
    ///
    /// `packet` must come from [`create_packet`](Self::create_packet) and be live, with no unfinished frame.
    unsafe fn update_packet(&self, packet: RawPacket, desc: &PacketDesc) -> HalResult<()> {
        unsupported!(acldvppSetStreamDescData, packet, desc)
    }

    /// `acldvppDestroyStreamDesc`: leaves the packet's memory alone.
    ///
    /// # Safety
    ///
    /// `packet` must come from [`create_packet`](Self::create_packet) and be live, with no unfinished
    /// frame, and unused afterwards.
    unsafe fn destroy_packet(&self, packet: RawPacket) -> HalResult<()> {
        unsupported!(acldvppDestroyStreamDesc, packet)
    }

    /// `acldvppGetStreamDescData` and its like.
    ///
    /// # Safety
    ///
    /// `packet` must be live.
    unsafe fn packet_desc(&self, packet: RawPacket) -> HalResult<PacketDesc> {
        unsupported!(acldvppGetStreamDescData, packet)
    }

    /// `acldvppGetStreamDescRetCode`: 0 if a frame was encoded into it.
    ///
    /// # Safety
    ///
    /// `packet` must be live.
    unsafe fn packet_status(&self, packet: RawPacket) -> HalResult<u32> {
        unsupported!(acldvppGetStreamDescRetCode, packet)
    }

    /// `aclvdecCreateChannel`: subscribes the thread to a stream of the channel's own.
    fn create_decoder(&self, config: &VideoConfig) -> HalResult<RawDecoder> {
        unsupported!(aclvdecCreateChannel, config)
    }

    /// `aclvdecDestroyChannel`: waits for the callbacks of all frames.
    ///
    /// # Safety
    ///
    /// `decoder` must be live, and unused afterwards.
    unsafe fn destroy_decoder(&self, decoder: RawDecoder) -> HalResult<()> {
        unsupported!(aclvdecDestroyChannel, decoder)
    }

    /// `aclvdecSendFrame`, for one frame in Annex B form. Its callback gets `packet`, `output` and
    /// `data`. The packet that ends the video needs no output, and waits for all callbacks.
    ///
    /// # Safety
    ///
    /// All handles must be live, and each description must name live media memory. That must last,
    /// with no conflicting use, until the callback, which must be sound to call on the channel's
    /// thread. No other thread may be using the channel.
    unsafe fn decode_frame(
        &self,
        decoder: RawDecoder,
        packet: RawPacket,
        output: Option<RawPicture>,
        data: *mut c_void,
    ) -> HalResult<()> {
        unsupported!(aclvdecSendFrame, decoder, packet, output, data)
    }

    /// `aclvencCreateChannel`: subscribes the thread to a stream of the channel's own.
    fn create_encoder(&self, config: &VideoConfig) -> HalResult<RawEncoder> {
        unsupported!(aclvencCreateChannel, config)
    }

    /// `aclvencDestroyChannel`: waits for the callbacks of all frames.
    ///
    /// # Safety
    ///
    /// `encoder` must be live, and unused afterwards.
    unsafe fn destroy_encoder(&self, encoder: RawEncoder) -> HalResult<()> {
        unsupported!(aclvencDestroyChannel, encoder)
    }

    /// `aclvencSendFrame`. The callback gets `input`, a packet in device memory that lasts until the
    /// callback returns, and `data`. No input ends the video, and waits for all callbacks.
    ///
    /// # Safety
    ///
    /// As for [`decode_frame`](Self::decode_frame).
    unsafe fn encode_frame(
        &self,
        encoder: RawEncoder,
        input: Option<RawPicture>,
        as_key_frame: bool,
        data: *mut c_void,
    ) -> HalResult<()> {
        unsupported!(aclvencSendFrame, encoder, input, as_key_frame, data)
    }
}

// SAFETY: every method fails.
unsafe impl Media for crate::Absent {}
