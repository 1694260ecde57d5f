use std::ffi::c_void;
use std::ptr::NonNull;

use aclguard_hal::Media;
use aclguard_hal::table::Function::*;

use crate::device::Described;
use crate::device::SizeSlot;
use crate::media::{FileKind, Interpolation};
use crate::prelude::*;

// SAFETY: handles come from a counter. A task checks that its samples lie within the size that it is
// given. A frame is one task of its channel's stream, which it holds until its callback has returned.
unsafe impl Media for MockNpu {
    fn malloc_media(&self, size: usize) -> HalResult<NonNull<u8>> {
        self.locked_call(acldvppMalloc, |state| state.malloc_media(size))
    }

    unsafe fn free_media(&self, memory: NonNull<u8>) -> HalResult<()> {
        self.locked_call(acldvppFree, |state| state.free(memory.addr().get(), false))
    }

    fn create_channel(&self) -> HalResult<RawChannel> {
        self.locked_call(acldvppCreateChannel, |state| state.create_channel())
    }

    unsafe fn destroy_channel(&self, channel: RawChannel) -> HalResult<()> {
        self.locked_call(acldvppDestroyChannel, |state| state.destroy(channel))
    }

    fn create_picture(&self, desc: &PictureDesc) -> HalResult<RawPicture> {
        self.locked_call(acldvppCreatePicDesc, |state| state.create(Described::new(*desc)))
    }

    unsafe fn update_picture(&self, picture: RawPicture, desc: &PictureDesc) -> HalResult<()> {
        self.change_picture(acldvppSetPicDescData, picture, |held, _| *held = *desc)
    }

    fn create_picture_batch(&self, len: u32) -> HalResult<RawPictureBatch> {
        self.locked_call(acldvppCreateBatchPicDesc, |state| state.create_batch(len))
    }

    unsafe fn destroy_picture_batch(&self, batch: RawPictureBatch) -> HalResult<()> {
        self.locked_call(acldvppDestroyBatchPicDesc, |state| {
            state.remove(batch)?.into_iter().try_for_each(|picture| state.destroy(picture))
        })
    }

    unsafe fn picture_of_batch(&self, batch: RawPictureBatch, index: u32) -> HalResult<RawPicture> {
        self.locked_call(acldvppGetPicDesc, |state| {
            let picture = state.get_mut(batch)?.get(index as usize).copied();
            picture.ok_or_else(|| {
                Failure::new(AclCode::FAILURE, format!("there is no picture {index}"))
            })
        })
    }

    unsafe fn crop_and_paste_batch(
        &self,
        channel: RawChannel,
        inputs: RawPictureBatch,
        outputs: RawPictureBatch,
        regions: &[[Region; 2]],
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        self.locked_call(acldvppVpcBatchCropAndPasteAsync, |state| {
            let (inputs, outputs) =
                (state.get_mut(inputs)?.clone(), state.get_mut(outputs)?.clone());
            let most = inputs.len().min(outputs.len()).min(MAX_BATCH);
            let reason =
                format_args!("there are {} pairs of regions, for {most} pictures", regions.len());
            require((1..=most).contains(&regions.len()), AclCode::INVALID_PARAM, reason)?;
            let pairs = inputs.into_iter().zip(outputs).zip(regions);
            let scalings =
                pairs.map(|((input, output), regions)| scaling(input, output, Some(*regions)));
            state.queue_media(channel, Work::Scale(scalings.collect()), stream)
        })
    }

    unsafe fn update_packet(&self, packet: RawPacket, desc: &PacketDesc) -> HalResult<()> {
        self.locked_call(acldvppSetStreamDescData, |state| {
            state.get_mut(packet).map(|it| it.desc = *desc)
        })
    }

    unsafe fn destroy_picture(&self, picture: RawPicture) -> HalResult<()> {
        self.locked_call(acldvppDestroyPicDesc, |state| state.destroy(picture))
    }

    unsafe fn picture_desc(&self, picture: RawPicture) -> HalResult<PictureDesc> {
        self.locked_call(acldvppGetPicDescData, |state| Ok(state.get_mut(picture)?.desc))
    }

    unsafe fn picture_status(&self, picture: RawPicture) -> HalResult<u32> {
        self.locked_call(acldvppGetPicDescRetCode, |state| Ok(state.get_mut(picture)?.status))
    }

    unsafe fn resize(
        &self,
        channel: RawChannel,
        input: RawPicture,
        output: RawPicture,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        self.locked_call(acldvppVpcResizeAsync, |state| {
            state.queue_media(channel, Work::Scale(vec![scaling(input, output, None)]), stream)
        })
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
        self.locked_call(acldvppVpcCropAndPasteAsync, |state| {
            let work = Work::Scale(vec![scaling(input, output, Some([crop, paste]))]);
            state.queue_media(channel, work, stream)
        })
    }

    fn jpeg_sides(&self, file: &[u8]) -> HalResult<[u32; 2]> {
        self.file_header(FileKind::Jpeg, file).map(|header| [header.width, header.height])
    }

    fn png_sides(&self, file: &[u8]) -> HalResult<[u32; 2]> {
        self.file_header(FileKind::Png, file).map(|header| [header.width, header.height])
    }

    unsafe fn decode_jpeg(
        &self,
        channel: RawChannel,
        file: *const u8,
        size: u32,
        output: RawPicture,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        let work = Work::Decode { kind: FileKind::Jpeg, file: buffer(file, size), output };
        self.locked_call(acldvppJpegDecodeAsync, |state| state.queue_media(channel, work, stream))
    }

    unsafe fn decode_png(
        &self,
        channel: RawChannel,
        file: *const u8,
        size: u32,
        output: RawPicture,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        let work = Work::Decode { kind: FileKind::Png, file: buffer(file, size), output };
        self.locked_call(acldvppPngDecodeAsync, |state| state.queue_media(channel, work, stream))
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
        // SAFETY: the caller lends the variable until the task has ended.
        let (file, size) = unsafe { (buffer(file, size.read_unaligned()), SizeSlot::new(size)) };
        let work = Work::Encode { input, quality, file, size };
        self.locked_call(acldvppJpegEncodeAsync, |state| state.queue_media(channel, work, stream))
    }

    fn create_packet(&self, desc: &PacketDesc) -> HalResult<RawPacket> {
        self.locked_call(acldvppCreateStreamDesc, |state| state.create(Described::new(*desc)))
    }

    unsafe fn destroy_packet(&self, packet: RawPacket) -> HalResult<()> {
        self.locked_call(acldvppDestroyStreamDesc, |state| state.destroy(packet))
    }

    unsafe fn packet_desc(&self, packet: RawPacket) -> HalResult<PacketDesc> {
        self.locked_call(acldvppGetStreamDescData, |state| Ok(state.get_mut(packet)?.desc))
    }

    unsafe fn packet_status(&self, packet: RawPacket) -> HalResult<u32> {
        self.locked_call(acldvppGetStreamDescRetCode, |state| Ok(state.get_mut(packet)?.status))
    }

    fn create_decoder(&self, config: &VideoConfig) -> HalResult<RawDecoder> {
        self.call(aclvdecCreateChannel, |shared| {
            shared.with_stream_lock(|state| state.create_decoder(config))
        })
    }

    unsafe fn destroy_decoder(&self, decoder: RawDecoder) -> HalResult<()> {
        self.call(aclvdecDestroyChannel, |shared| {
            // A channel whose context has gone has nothing to wait for.
            let last = shared.with(|state| state.end_decoding(decoder));
            last.map_or(Ok(()), |last| await_callbacks(shared, last))?;
            shared.with_stream_lock(|state| state.destroy_decoder(decoder))
        })
    }

    unsafe fn decode_frame(
        &self,
        decoder: RawDecoder,
        packet: RawPacket,
        output: Option<RawPicture>,
        data: *mut c_void,
    ) -> HalResult<()> {
        self.call(aclvdecSendFrame, |shared| {
            if shared.with(|state| state.get_mut(packet).map(|it| it.desc.is_end))? {
                await_callbacks(shared, shared.with(|state| state.end_decoding(decoder))?)
            } else if output.is_some() {
                shared.with(|state| state.decode_frame(decoder, packet, output, data))
            } else {
                fail(AclCode::INVALID_PARAM, "only the end of a video needs no output")
            }
        })
    }

    fn create_encoder(&self, config: &VideoConfig) -> HalResult<RawEncoder> {
        self.call(aclvencCreateChannel, |shared| {
            shared.with_stream_lock(|state| state.create_encoder(config))
        })
    }

    unsafe fn destroy_encoder(&self, encoder: RawEncoder) -> HalResult<()> {
        self.call(aclvencDestroyChannel, |shared| {
            let last = shared.with(|state| state.end_encoding(encoder));
            last.map_or(Ok(()), |last| await_callbacks(shared, last))?;
            shared.with_stream_lock(|state| state.destroy_encoder(encoder))
        })
    }

    unsafe fn encode_frame(
        &self,
        encoder: RawEncoder,
        input: Option<RawPicture>,
        as_key_frame: bool,
        data: *mut c_void,
    ) -> HalResult<()> {
        self.call(aclvencSendFrame, |shared| match input {
            Some(input) => shared.with(|it| it.encode_frame(encoder, input, as_key_frame, data)),
            None => await_callbacks(shared, shared.with(|state| state.end_encoding(encoder))?),
        })
    }
}

fn scaling(input: RawPicture, output: RawPicture, regions: Option<[Region; 2]>) -> Scaling {
    let (crop, paste) = regions.map(<(_, _)>::from).unzip();
    Scaling { input, crop, output, paste, interpolation: Interpolation::default() }
}

fn buffer(data: *const u8, size: u32) -> Buffer {
    Buffer { data: data.cast_mut(), size: size as usize }
}

fn await_callbacks(shared: &Shared, last: Mark) -> Outcome {
    shared.wait(&mut Ended::new(&[last]), Limit::STREAM_UNTIMED)
}
