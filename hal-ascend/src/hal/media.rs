use core::ffi::c_void;
use core::ptr::{self, NonNull};

use aclguard_hal::*;

use super::{created, non_null, stream_or_default};
use crate::Ascend;
use crate::ffi::Functions;

type Object = *mut c_void;

/// A new object, which is destroyed unless it is kept.
struct Fresh<'a> {
    dvpp: &'a Functions,
    object: Object,
    destroy: unsafe fn(&Functions, Object) -> HalResult<()>,
}

impl<'a> Fresh<'a> {
    /// # Safety
    ///
    /// `returned` must be what a function gave that creates what `destroy` destroys.
    unsafe fn new(
        dvpp: &'a Functions,
        returned: HalResult<Object>,
        destroy: unsafe fn(&Functions, Object) -> HalResult<()>,
    ) -> HalResult<Self> {
        Ok(Self { dvpp, object: created(NonNull::new, returned)?.as_ptr(), destroy })
    }

    fn keep<T>(self, wrap: impl FnOnce(Object) -> Option<T>) -> HalResult<T> {
        created(wrap, Ok(core::mem::ManuallyDrop::new(self).object))
    }
}

impl Drop for Fresh<'_> {
    fn drop(&mut self) {
        // SAFETY: nothing else has the object. A task copies its config when it is queued.
        _ = unsafe { (self.destroy)(self.dvpp, self.object) };
    }
}

fn sides(
    file: &[u8],
    read: impl FnOnce(*const c_void, u32, *mut u32, *mut u32, *mut i32) -> HalResult<()>,
) -> HalResult<[u32; 2]> {
    // A header is at the start, however long the file is.
    let size = u32::try_from(file.len()).unwrap_or(u32::MAX);
    let (mut width, mut height, mut components) = (0, 0, 0);
    read(file.as_ptr().cast(), size, &raw mut width, &raw mut height, &raw mut components)?;
    Ok([width, height])
}

// SAFETY: the trait's promises are the runtime's, and `aclguard-hal-contract` tests them.
unsafe impl Media for Ascend {
    fn malloc_media(&self, size: usize) -> HalResult<NonNull<u8>> {
        // SAFETY: the output is valid.
        let allocate = |out| unsafe { self.dvpp().acldvppMalloc(out, size) };
        non_null(|it| NonNull::new(it.cast()), allocate)
    }

    unsafe fn free_media(&self, memory: NonNull<u8>) -> HalResult<()> {
        // SAFETY: the caller's memory is unused.
        unsafe { self.dvpp().acldvppFree(memory.as_ptr().cast()) }
    }

    fn create_channel(&self) -> HalResult<RawChannel> {
        let dvpp = self.dvpp();
        // SAFETY: the description is new.
        unsafe {
            let new = dvpp.acldvppCreateChannelDesc();
            let channel = Fresh::new(dvpp, new, Functions::acldvppDestroyChannelDesc)?;
            dvpp.acldvppCreateChannel(channel.object)?;
            channel.keep(RawChannel::from_ptr)
        }
    }

    unsafe fn destroy_channel(&self, channel: RawChannel) -> HalResult<()> {
        self.spares().clear(self.dvpp());
        // SAFETY: the caller's channel is live and idle.
        unsafe {
            self.dvpp().acldvppDestroyChannel(channel.as_ptr())?;
            self.dvpp().acldvppDestroyChannelDesc(channel.as_ptr())
        }
    }

    fn create_picture(&self, desc: &PictureDesc) -> HalResult<RawPicture> {
        let dvpp = self.dvpp();
        // SAFETY: the description is new.
        unsafe {
            let new = dvpp.acldvppCreatePicDesc();
            let picture = Fresh::new(dvpp, new, Functions::acldvppDestroyPicDesc)?;
            self.update_picture(created(RawPicture::from_ptr, new)?, desc)?;
            picture.keep(RawPicture::from_ptr)
        }
    }

    unsafe fn update_picture(&self, picture: RawPicture, desc: &PictureDesc) -> HalResult<()> {
        let (dvpp, picture) = (self.dvpp(), picture.as_ptr());
        // SAFETY: the caller's description is live and idle, and only stores what it is given.
        unsafe {
            dvpp.acldvppSetPicDescData(picture, desc.data.cast())?;
            dvpp.acldvppSetPicDescSize(picture, desc.size)?;
            dvpp.acldvppSetPicDescFormat(picture, desc.format.0)?;
            dvpp.acldvppSetPicDescWidth(picture, desc.width)?;
            dvpp.acldvppSetPicDescHeight(picture, desc.height)?;
            dvpp.acldvppSetPicDescWidthStride(picture, desc.width_stride)?;
            dvpp.acldvppSetPicDescHeightStride(picture, desc.height_stride)
        }
    }

    fn create_picture_batch(&self, len: u32) -> HalResult<RawPictureBatch> {
        // SAFETY: it has no conditions.
        created(RawPictureBatch::from_ptr, unsafe { self.dvpp().acldvppCreateBatchPicDesc(len) })
    }

    unsafe fn destroy_picture_batch(&self, batch: RawPictureBatch) -> HalResult<()> {
        // SAFETY: the caller's batch is live and idle.
        unsafe { self.dvpp().acldvppDestroyBatchPicDesc(batch.as_ptr()) }
    }

    unsafe fn picture_of_batch(&self, batch: RawPictureBatch, index: u32) -> HalResult<RawPicture> {
        // SAFETY: the caller's batch is live.
        created(RawPicture::from_ptr, unsafe {
            self.dvpp().acldvppGetPicDesc(batch.as_ptr(), index)
        })
    }

    unsafe fn destroy_picture(&self, picture: RawPicture) -> HalResult<()> {
        // SAFETY: the caller's description is live and idle.
        unsafe { self.dvpp().acldvppDestroyPicDesc(picture.as_ptr()) }
    }

    unsafe fn picture_desc(&self, picture: RawPicture) -> HalResult<PictureDesc> {
        let (dvpp, picture) = (self.dvpp(), picture.as_ptr());
        // SAFETY: the caller's description is live and idle.
        unsafe {
            Ok(PictureDesc {
                data: dvpp.acldvppGetPicDescData(picture)?.cast(),
                size: dvpp.acldvppGetPicDescSize(picture)?,
                format: PixelFormat(dvpp.acldvppGetPicDescFormat(picture)?),
                width: dvpp.acldvppGetPicDescWidth(picture)?,
                height: dvpp.acldvppGetPicDescHeight(picture)?,
                width_stride: dvpp.acldvppGetPicDescWidthStride(picture)?,
                height_stride: dvpp.acldvppGetPicDescHeightStride(picture)?,
            })
        }
    }

    unsafe fn picture_status(&self, picture: RawPicture) -> HalResult<u32> {
        // SAFETY: the caller's description is live and idle.
        unsafe { self.dvpp().acldvppGetPicDescRetCode(picture.as_ptr()) }
    }

    unsafe fn resize(
        &self,
        channel: RawChannel,
        input: RawPicture,
        output: RawPicture,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        let (dvpp, stream) = (self.dvpp(), stream_or_default(stream));
        let (channel, input, output) = (channel.as_ptr(), input.as_ptr(), output.as_ptr());
        let config = self.spares().resize(dvpp)?;
        // SAFETY: the config is this call's, and the caller keeps the rest until the task has ended.
        unsafe { dvpp.acldvppVpcResizeAsync(channel, input, output, config.configs[0], stream) }
    }

    unsafe fn crop_and_paste(
        &self,
        channel: RawChannel,
        input: RawPicture,
        crop: Region,
        output: RawPicture,
        paste: Region,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        let (dvpp, on) = (self.dvpp(), stream_or_default(stream));
        let (channel, input, output) = (channel.as_ptr(), input.as_ptr(), output.as_ptr());
        let regions = self.spares().regions::<2>(dvpp, [crop, paste])?;
        let (crop, paste) = (regions.configs[0], regions.configs[1]);
        // SAFETY: the regions are this call's, and the caller keeps the rest until the task has ended.
        unsafe { dvpp.acldvppVpcCropAndPasteAsync(channel, input, output, crop, paste, on) }
    }

    unsafe fn crop_and_paste_batch(
        &self,
        channel: RawChannel,
        inputs: RawPictureBatch,
        outputs: RawPictureBatch,
        regions: &[[Region; 2]],
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        if regions.len() > MAX_BATCH {
            return Err(AclCode::INVALID_PARAM.into());
        }
        let dvpp = self.dvpp();
        let lend =
            |end| self.spares().regions::<MAX_BATCH>(dvpp, regions.iter().map(move |it| it[end]));
        let (mut crops, mut pastes, mut counts) = (lend(0_usize)?, lend(1)?, [1; MAX_BATCH]);
        // SAFETY: each array has an element for each input. The regions are this call's, and the
        // caller keeps the rest until the task has ended.
        unsafe {
            dvpp.acldvppVpcBatchCropAndPasteAsync(
                channel.as_ptr(),
                inputs.as_ptr(),
                counts.as_mut_ptr(),
                regions.len() as u32,
                outputs.as_ptr(),
                crops.configs.as_mut_ptr(),
                pastes.configs.as_mut_ptr(),
                stream_or_default(stream),
            )
        }
    }

    fn jpeg_sides(&self, file: &[u8]) -> HalResult<[u32; 2]> {
        // SAFETY: the file has that many bytes, and the outputs are valid.
        sides(file, |data, size, width, height, components| unsafe {
            self.dvpp().acldvppJpegGetImageInfo(data, size, width, height, components)
        })
    }

    fn png_sides(&self, file: &[u8]) -> HalResult<[u32; 2]> {
        // SAFETY: the file has that many bytes, and the outputs are valid.
        sides(file, |data, size, width, height, components| unsafe {
            self.dvpp().acldvppPngGetImageInfo(data, size, width, height, components)
        })
    }

    unsafe fn decode_jpeg(
        &self,
        channel: RawChannel,
        file: *const u8,
        size: u32,
        output: RawPicture,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        let (channel, output, on) = (channel.as_ptr(), output.as_ptr(), stream_or_default(stream));
        // SAFETY: the caller keeps it all until the task has ended.
        unsafe { self.dvpp().acldvppJpegDecodeAsync(channel, file.cast(), size, output, on) }
    }

    unsafe fn decode_png(
        &self,
        channel: RawChannel,
        file: *const u8,
        size: u32,
        output: RawPicture,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        let (channel, output, on) = (channel.as_ptr(), output.as_ptr(), stream_or_default(stream));
        // SAFETY: the caller keeps it all until the task has ended.
        unsafe { self.dvpp().acldvppPngDecodeAsync(channel, file.cast(), size, output, on) }
    }

    unsafe fn encode_jpeg(
        &self,
        channel: RawChannel,
        input: RawPicture,
        quality: u32,
        file: *mut u8,
        size: NonNull<u32>,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        let (dvpp, on) = (self.dvpp(), stream_or_default(stream));
        let (channel, input, size) = (channel.as_ptr(), input.as_ptr(), size.as_ptr());
        // SAFETY: the config is new, and the caller keeps the rest until the task has ended.
        unsafe {
            let new = dvpp.acldvppCreateJpegeConfig();
            let config = Fresh::new(dvpp, new, Functions::acldvppDestroyJpegeConfig)?;
            dvpp.acldvppSetJpegeConfigLevel(config.object, quality)?;
            dvpp.acldvppJpegEncodeAsync(channel, input, file.cast(), size, config.object, on)
        }
    }

    fn create_packet(&self, desc: &PacketDesc) -> HalResult<RawPacket> {
        let dvpp = self.dvpp();
        // SAFETY: the description is new.
        unsafe {
            let new = dvpp.acldvppCreateStreamDesc();
            let packet = Fresh::new(dvpp, new, Functions::acldvppDestroyStreamDesc)?;
            self.update_packet(created(RawPacket::from_ptr, new)?, desc)?;
            packet.keep(RawPacket::from_ptr)
        }
    }

    unsafe fn update_packet(&self, packet: RawPacket, desc: &PacketDesc) -> HalResult<()> {
        let (dvpp, packet) = (self.dvpp(), packet.as_ptr());
        // SAFETY: the caller's description is live and idle, and only stores what it is given.
        unsafe {
            // The packet that ends a video has no data, and the setter refuses NULL.
            if !desc.data.is_null() {
                dvpp.acldvppSetStreamDescData(packet, desc.data.cast())?;
            }
            dvpp.acldvppSetStreamDescSize(packet, desc.size)?;
            dvpp.acldvppSetStreamDescEos(packet, desc.is_end.into())
        }
    }

    unsafe fn destroy_packet(&self, packet: RawPacket) -> HalResult<()> {
        // SAFETY: the caller's description is live and idle.
        unsafe { self.dvpp().acldvppDestroyStreamDesc(packet.as_ptr()) }
    }

    unsafe fn packet_desc(&self, packet: RawPacket) -> HalResult<PacketDesc> {
        let (dvpp, packet) = (self.dvpp(), packet.as_ptr());
        // SAFETY: the caller's description is live.
        unsafe {
            Ok(PacketDesc {
                data: dvpp.acldvppGetStreamDescData(packet)?.cast(),
                size: dvpp.acldvppGetStreamDescSize(packet)?,
                is_end: dvpp.acldvppGetStreamDescEos(packet)? != 0,
            })
        }
    }

    unsafe fn packet_status(&self, packet: RawPacket) -> HalResult<u32> {
        // SAFETY: the caller's description is live.
        unsafe { self.dvpp().acldvppGetStreamDescRetCode(packet.as_ptr()) }
    }

    fn create_decoder(&self, config: &VideoConfig) -> HalResult<RawDecoder> {
        let dvpp = self.dvpp();
        // SAFETY: the description is new. Only a frame causes a callback, and its sender vouches for it.
        unsafe {
            let new = dvpp.aclvdecCreateChannelDesc();
            let channel = Fresh::new(dvpp, new, Functions::aclvdecDestroyChannelDesc)?;
            dvpp.aclvdecSetChannelDescChannelId(channel.object, config.id)?;
            dvpp.aclvdecSetChannelDescThreadId(channel.object, config.thread)?;
            dvpp.aclvdecSetChannelDescCallback(channel.object, config.callback)?;
            dvpp.aclvdecSetChannelDescEnType(channel.object, config.codec.0)?;
            dvpp.aclvdecSetChannelDescOutPicFormat(channel.object, config.format.0)?;
            dvpp.aclvdecCreateChannel(channel.object)?;
            channel.keep(RawDecoder::from_ptr)
        }
    }

    unsafe fn destroy_decoder(&self, decoder: RawDecoder) -> HalResult<()> {
        // SAFETY: the caller's channel is live.
        unsafe {
            self.dvpp().aclvdecDestroyChannel(decoder.as_ptr())?;
            self.dvpp().aclvdecDestroyChannelDesc(decoder.as_ptr())
        }
    }

    unsafe fn decode_frame(
        &self,
        decoder: RawDecoder,
        packet: RawPacket,
        output: Option<RawPicture>,
        data: *mut c_void,
    ) -> HalResult<()> {
        let (decoder, packet) = (decoder.as_ptr(), packet.as_ptr());
        let output = output.map_or(ptr::null_mut(), RawPicture::as_ptr);
        // SAFETY: the caller keeps it all until the callback. The config is optional.
        unsafe { self.dvpp().aclvdecSendFrame(decoder, packet, output, ptr::null_mut(), data) }
    }

    fn create_encoder(&self, config: &VideoConfig) -> HalResult<RawEncoder> {
        let dvpp = self.dvpp();
        // SAFETY: the description is new. Only a frame causes a callback, and its sender vouches for it.
        unsafe {
            let new = dvpp.aclvencCreateChannelDesc();
            let channel = Fresh::new(dvpp, new, Functions::aclvencDestroyChannelDesc)?;
            dvpp.aclvencSetChannelDescThreadId(channel.object, config.thread)?;
            dvpp.aclvencSetChannelDescCallback(channel.object, config.callback)?;
            dvpp.aclvencSetChannelDescEnType(channel.object, config.codec.0)?;
            dvpp.aclvencSetChannelDescPicFormat(channel.object, config.format.0)?;
            dvpp.aclvencSetChannelDescPicWidth(channel.object, config.width)?;
            dvpp.aclvencSetChannelDescPicHeight(channel.object, config.height)?;
            dvpp.aclvencSetChannelDescKeyFrameInterval(channel.object, config.key_frame_interval)?;
            if config.kilobits_per_second > 0 {
                dvpp.aclvencSetChannelDescMaxBitRate(channel.object, config.kilobits_per_second)?;
            }
            dvpp.aclvencCreateChannel(channel.object)?;
            channel.keep(RawEncoder::from_ptr)
        }
    }

    unsafe fn destroy_encoder(&self, encoder: RawEncoder) -> HalResult<()> {
        // SAFETY: the caller's channel is live.
        unsafe {
            self.dvpp().aclvencDestroyChannel(encoder.as_ptr())?;
            self.dvpp().aclvencDestroyChannelDesc(encoder.as_ptr())
        }
    }

    unsafe fn encode_frame(
        &self,
        encoder: RawEncoder,
        input: Option<RawPicture>,
        as_key_frame: bool,
        data: *mut c_void,
    ) -> HalResult<()> {
        let (dvpp, picture) = (self.dvpp(), input.map_or(ptr::null_mut(), RawPicture::as_ptr));
        // SAFETY: the config is new, and the caller keeps the rest until the callback.
        unsafe {
            let new = dvpp.aclvencCreateFrameConfig();
            let config = Fresh::new(dvpp, new, Functions::aclvencDestroyFrameConfig)?;
            dvpp.aclvencSetFrameConfigEos(config.object, input.is_none().into())?;
            dvpp.aclvencSetFrameConfigForceIFrame(config.object, as_key_frame.into())?;
            dvpp.aclvencSendFrame(encoder.as_ptr(), picture, ptr::null_mut(), config.object, data)
        }
    }
}
