//! Media memory, picture descriptions, and the tasks on pictures.

use std::ptr::NonNull;

use aclguard_hal::table::Function::*;
use aclguard_hal::{Media, PixelFormat, RawPicture, RawPictureBatch, Region};
use aclguard_hal_mock::MockNpu;
use aclguard_hal_mock::c_interface::FileKind::{Jpeg, Png};
use aclguard_hal_mock::c_interface::{
    Batch, ChannelDesc, Handle, Histogram, JpegConfig, LookupTable, ResizeConfig,
};

use super::words::{Out, Stream, Words, array, constant, give};
use super::{Result, arena, handlers};

type Channel = Handle<ChannelDesc>;
type Pictures = RawPictureBatch;
type Roi = Handle<Region>;
type Resize = Handle<ResizeConfig>;

/// `acldvppJpegFormat`
fn sampling(format: Option<PixelFormat>) -> i32 {
    (match format {
        Some(PixelFormat::YVU_SEMIPLANAR_444) => constant!(ACL_JPEG_CSS_444),
        Some(PixelFormat::YVU_SEMIPLANAR_422) => constant!(ACL_JPEG_CSS_422),
        Some(PixelFormat::YVU_SEMIPLANAR_440) => constant!(ACL_JPEG_CSS_440),
        Some(PixelFormat::NV21) => constant!(ACL_JPEG_CSS_420),
        Some(PixelFormat::YUV_400) => constant!(ACL_JPEG_CSS_GRAY),
        _ => constant!(ACL_JPEG_CSS_UNKNOWN),
    }) as i32
}

/// # Safety
///
/// `file` must point to `size` bytes.
unsafe fn bytes<'a>(file: NonNull<u8>, size: u32) -> Result<&'a [u8]> {
    // SAFETY: the caller's promise.
    Ok(unsafe { array(file.as_ptr(), size as usize) }?)
}

/// Reads the arrays of a call that crops a batch.
///
/// # Safety
///
/// `counts` must hold `size` numbers, and each array of regions as many as their sum.
unsafe fn batch<'a, T>(
    npu: &MockNpu,
    [inputs, outputs]: [Pictures; 2],
    (counts, size): (*mut u32, u32),
    crops: *mut u64,
    pastes: Option<*mut u64>,
) -> Result<Batch<'a, T>> {
    // SAFETY: the caller's promise.
    unsafe {
        let counts = array(counts, size as usize)?;
        let count = npu.batch_outputs(outputs, counts)?;
        let mut crops = Words(array(crops, count)?);
        let mut pastes = pastes.map(|it| array(it, count).map(|it| Words(it))).transpose()?;
        let regions = (0..count)
            .map(|_| Ok((crops.take()?, pastes.as_mut().map(|it| it.take()).transpose()?)));
        Ok(Batch { inputs, counts, outputs, regions: regions.collect::<Result<_>>()? })
    }
}

handlers! {
    |npu|
    acldvppMalloc | acldvppMallocWithCfg(out: Out<u64>, size: usize) => out.give(npu.malloc_media(size)?);
    acldvppFree(memory: NonNull<u8>) => npu.free_media(memory)?;

    acldvppCreateChannelDesc() => npu.create_descriptor(ChannelDesc::default())?;
    acldvppDestroyChannelDesc(desc: Option<Channel>) => npu.destroy_descriptor(desc)?;
    // Every simulated channel can do every kind of task.
    acldvppSetChannelDescMode(desc: Channel) => npu.descriptor(desc, |_| ())?;
    acldvppGetChannelDescChannelId(desc: Channel) => npu.channel_id(desc)?;
    acldvppCreateChannel(desc: Channel) => npu.open_channel(desc)?;
    acldvppDestroyChannel(desc: Channel) => npu.close_channel(desc)?;

    acldvppCreatePicDesc() => npu.create_blank_picture()?;
    acldvppDestroyPicDesc(desc: Option<RawPicture>) => desc.map_or(Ok(()), |it| npu.destroy_picture(it))?;
    acldvppSetPicDescData(desc: RawPicture, data: *mut u8) =>
        npu.change_picture(acldvppSetPicDescData, desc, |it, _| it.data = data)?;
    acldvppSetPicDescSize(desc: RawPicture, size: u32) =>
        npu.change_picture(acldvppSetPicDescSize, desc, |it, _| it.size = size)?;
    acldvppSetPicDescFormat(desc: RawPicture, format: i32) =>
        npu.change_picture(acldvppSetPicDescFormat, desc, |it, _| it.format = PixelFormat(format))?;
    acldvppSetPicDescWidth(desc: RawPicture, width: u32) =>
        npu.change_picture(acldvppSetPicDescWidth, desc, |it, _| it.width = width)?;
    acldvppSetPicDescHeight(desc: RawPicture, height: u32) =>
        npu.change_picture(acldvppSetPicDescHeight, desc, |it, _| it.height = height)?;
    acldvppSetPicDescWidthStride(desc: RawPicture, stride: u32) =>
        npu.change_picture(acldvppSetPicDescWidthStride, desc, |it, _| it.width_stride = stride)?;
    acldvppSetPicDescHeightStride(desc: RawPicture, stride: u32) =>
        npu.change_picture(acldvppSetPicDescHeightStride, desc, |it, _| it.height_stride = stride)?;
    acldvppSetPicDescRetCode(desc: RawPicture, code: u32) =>
        npu.change_picture(acldvppSetPicDescRetCode, desc, |_, status| *status = code)?;
    acldvppGetPicDescData(desc: RawPicture) => npu.picture_desc(desc)?.data;
    acldvppGetPicDescSize(desc: RawPicture) => npu.picture_desc(desc)?.size;
    acldvppGetPicDescFormat(desc: RawPicture) => npu.picture_desc(desc)?.format.0 as u32;
    acldvppGetPicDescWidth(desc: RawPicture) => npu.picture_desc(desc)?.width;
    acldvppGetPicDescHeight(desc: RawPicture) => npu.picture_desc(desc)?.height;
    acldvppGetPicDescWidthStride(desc: RawPicture) => npu.picture_desc(desc)?.width_stride;
    acldvppGetPicDescHeightStride(desc: RawPicture) => npu.picture_desc(desc)?.height_stride;
    acldvppGetPicDescRetCode(desc: RawPicture) => npu.picture_status(desc)?;

    acldvppCreateBatchPicDesc(size: u32) => npu.create_picture_batch(size)?;
    acldvppDestroyBatchPicDesc(batch: Option<Pictures>) => batch.map_or(Ok(()), |it| npu.destroy_picture_batch(it))?;
    acldvppGetPicDesc(batch: Pictures, index: u32) => npu.picture_of_batch(batch, index)?;

    acldvppCreateRoiConfig(left: u32, right: u32, top: u32, bottom: u32) =>
        npu.create_descriptor(Region { left, right, top, bottom })?;
    acldvppDestroyRoiConfig(config: Option<Roi>) => npu.destroy_descriptor(config)?;
    acldvppSetRoiConfig(config: Roi, left: u32, right: u32, top: u32, bottom: u32) =>
        npu.descriptor(config, |it| *it = Region { left, right, top, bottom })?;
    acldvppSetRoiConfigLeft(config: Roi, edge: u32) => npu.descriptor(config, |it| it.left = edge)?;
    acldvppSetRoiConfigRight(config: Roi, edge: u32) => npu.descriptor(config, |it| it.right = edge)?;
    acldvppSetRoiConfigTop(config: Roi, edge: u32) => npu.descriptor(config, |it| it.top = edge)?;
    acldvppSetRoiConfigBottom(config: Roi, edge: u32) => npu.descriptor(config, |it| it.bottom = edge)?;
    acldvppCreateResizeConfig() => npu.create_descriptor(ResizeConfig::default())?;
    acldvppDestroyResizeConfig(config: Option<Resize>) => npu.destroy_descriptor(config)?;
    acldvppSetResizeConfigInterpolation(config: Resize, value: u32) =>
        npu.descriptor(config, |it| it.interpolation = value)?;
    acldvppCreateJpegeConfig() => npu.create_descriptor(JpegConfig::default())?;
    acldvppDestroyJpegeConfig(config: Option<Handle<JpegConfig>>) => npu.destroy_descriptor(config)?;
    acldvppSetJpegeConfigLevel(config: Handle<JpegConfig>, level: u32) => npu.descriptor(config, |it| it.level = level)?;

    acldvppVpcResizeAsync(channel: Channel, input: RawPicture, output: RawPicture, config: Resize, stream: Stream) =>
        npu.scale(acldvppVpcResizeAsync, channel, [input, output], [None; 2], Some(config), stream)?;
    acldvppVpcConvertColorAsync(channel: Channel, input: RawPicture, output: RawPicture, stream: Stream) =>
        npu.filter(acldvppVpcConvertColorAsync, channel, [input, output], (None, None), stream)?;
    acldvppVpcCropAsync(channel: Channel, input: RawPicture, output: RawPicture, crop: Roi, stream: Stream) =>
        npu.scale(acldvppVpcCropAsync, channel, [input, output], [Some(crop), None], None, stream)?;
    acldvppVpcCropResizeAsync(
        channel: Channel, input: RawPicture, output: RawPicture, crop: Roi, config: Resize, stream: Stream
    ) => npu.scale(acldvppVpcCropResizeAsync, channel, [input, output], [Some(crop), None], Some(config), stream)?;
    acldvppVpcCropAndPasteAsync(
        channel: Channel, input: RawPicture, output: RawPicture, crop: Roi, paste: Roi, stream: Stream
    ) => npu.scale(acldvppVpcCropAndPasteAsync, channel, [input, output], [crop, paste].map(Some), None, stream)?;
    acldvppVpcCropResizePasteAsync(
        channel: Channel, input: RawPicture, output: RawPicture, crop: Roi, paste: Roi, config: Resize, stream: Stream
    ) => {
        let regions = [crop, paste].map(Some);
        npu.scale(acldvppVpcCropResizePasteAsync, channel, [input, output], regions, Some(config), stream)?
    };
    acldvppVpcBatchCropAsync(
        channel: Channel, inputs: Pictures, counts: *mut u32, size: u32, outputs: Pictures, crops: *mut u64,
        stream: Stream
    ) => {
        let batch = batch(npu, [inputs, outputs], (counts, size), crops, None)?;
        npu.scale_batch(acldvppVpcBatchCropAsync, channel, batch, None, stream)?
    };
    acldvppVpcBatchCropResizeAsync(
        channel: Channel, inputs: Pictures, counts: *mut u32, size: u32, outputs: Pictures, crops: *mut u64,
        config: Resize, stream: Stream
    ) => {
        let batch = batch(npu, [inputs, outputs], (counts, size), crops, None)?;
        npu.scale_batch(acldvppVpcBatchCropResizeAsync, channel, batch, Some(config), stream)?
    };
    acldvppVpcBatchCropAndPasteAsync(
        channel: Channel, inputs: Pictures, counts: *mut u32, size: u32, outputs: Pictures, crops: *mut u64,
        pastes: *mut u64, stream: Stream
    ) => {
        let batch = batch(npu, [inputs, outputs], (counts, size), crops, Some(pastes))?;
        npu.scale_batch(acldvppVpcBatchCropAndPasteAsync, channel, batch, None, stream)?
    };
    acldvppVpcBatchCropResizePasteAsync(
        channel: Channel, inputs: Pictures, counts: *mut u32, size: u32, outputs: Pictures, crops: *mut u64,
        pastes: *mut u64, config: Resize, stream: Stream
    ) => {
        let batch = batch(npu, [inputs, outputs], (counts, size), crops, Some(pastes))?;
        npu.scale_batch(acldvppVpcBatchCropResizePasteAsync, channel, batch, Some(config), stream)?
    };

    acldvppCreateHist() => npu.create_descriptor(Histogram::default())?;
    acldvppDestroyHist(histogram: Option<Handle<Histogram>>) => npu.destroy_descriptor(histogram)?;
    acldvppClearHist(histogram: Handle<Histogram>) => npu.descriptor(histogram, |it| it.clear())?;
    acldvppGetHistDims(histogram: Handle<Histogram>) => npu.descriptor(histogram, |it| it.components())?;
    // A simulated task that fails says so through its stream.
    acldvppGetHistRetCode(histogram: Handle<Histogram>) => npu.descriptor(histogram, |_| ())?;
    acldvppGetHistData(histogram: Handle<Histogram>, index: usize, start: Out<u64>, length: Out<u16>) => {
        let (address, count) = npu.descriptor(histogram, |it| it.component(index))??;
        start.set(address);
        length.set(count as u16)
    };
    acldvppCreateLutMap() => npu.create_descriptor(LookupTable::default())?;
    acldvppDestroyLutMap(table: Option<Handle<LookupTable>>) => npu.destroy_descriptor(table)?;
    acldvppGetLutMapDims(table: Handle<LookupTable>) => npu.descriptor(table, |it| it.components())?;
    acldvppGetLutMapData(table: Handle<LookupTable>, index: usize, start: Out<u64>, length: Out<u32>) => {
        let (address, count) = npu.descriptor(table, |it| it.component(index))??;
        start.set(address);
        length.set(count as u32)
    };
    // A `double` is passed and returned as its bits.
    acldvppSetBorderConfigValue(border: Handle<()>, index: i64, bits: u64) =>
        _ = npu.numbered_setting(border, index, Some(bits))?;
    acldvppGetBorderConfigValue(border: Handle<()>, index: i64) =>
        if index < 4 { npu.numbered_setting(border, index, None)? } else { (-1_f64).to_bits() };
    acldvppVpcCalcHistAsync(channel: Channel, input: RawPicture, histogram: Handle<Histogram>, _: u64, stream: Stream) =>
        npu.count_samples(channel, input, histogram, stream)?;
    acldvppVpcEqualizeHistAsync(
        channel: Channel, input: RawPicture, output: RawPicture, table: Handle<LookupTable>, stream: Stream
    ) => npu.filter(acldvppVpcEqualizeHistAsync, channel, [input, output], (Some(table), None), stream)?;
    acldvppVpcPyrDownAsync(channel: Channel, input: RawPicture, output: RawPicture, _: u64, stream: Stream) =>
        npu.filter(acldvppVpcPyrDownAsync, channel, [input, output], (None, None), stream)?;
    acldvppVpcMakeBorderAsync(channel: Channel, input: RawPicture, output: RawPicture, border: Handle<()>, stream: Stream) =>
        npu.filter(acldvppVpcMakeBorderAsync, channel, [input, output], (None, Some(border)), stream)?;
    acldvppVpcBatchCropResizeMakeBorderAsync(
        channel: Channel, inputs: Pictures, counts: *mut u32, size: u32, outputs: Pictures, crops: *mut u64,
        borders: *mut u64, config: Resize, stream: Stream
    ) => npu.border_batch(channel, batch(npu, [inputs, outputs], (counts, size), crops, Some(borders))?, config, stream)?;

    acldvppJpegGetImageInfo | acldvppJpegGetImageInfoV2(
        file: NonNull<u8>, size: u32, width: Option<Out<u32>>, height: Option<Out<u32>>,
        components: Option<Out<i32>>, format: Option<Out<i32>>
    ) => {
        let header = npu.file_header(Jpeg, bytes(file, size)?)?;
        give(width, header.width);
        give(height, header.height);
        give(components, header.components.into());
        give(format, sampling(header.format));
    };
    acldvppPngGetImageInfo(file: NonNull<u8>, size: u32, width: Out<u32>, height: Out<u32>, components: Out<i32>) => {
        let header = npu.file_header(Png, bytes(file, size)?)?;
        width.set(header.width);
        height.set(header.height);
        components.set(header.components.into());
    };
    acldvppJpegPredictDecSize(file: NonNull<u8>, size: u32, format: i32, out: Out<u32>) =>
        out.set(npu.decoded_size(Jpeg, bytes(file, size)?, PixelFormat(format))?);
    acldvppPngPredictDecSize(file: NonNull<u8>, size: u32, format: i32, out: Out<u32>) =>
        out.set(npu.decoded_size(Png, bytes(file, size)?, PixelFormat(format))?);
    acldvppJpegPredictEncSize(input: RawPicture, _: u64, out: Out<u32>) => out.set(npu.encoded_size(input)?);
    acldvppJpegDecodeAsync(channel: Channel, file: *mut u8, size: u32, output: RawPicture, stream: Stream) =>
        npu.decode_jpeg(npu.channel_of(channel)?, file, size, output, stream)?;
    acldvppPngDecodeAsync(channel: Channel, file: *mut u8, size: u32, output: RawPicture, stream: Stream) =>
        npu.decode_png(npu.channel_of(channel)?, file, size, output, stream)?;
    acldvppJpegEncodeAsync(
        channel: Channel, input: RawPicture, file: *mut u8, size: NonNull<u32>, config: Handle<JpegConfig>,
        stream: Stream
    ) => {
        // In pinned memory the length is protected from the program until the task has written it.
        let size = NonNull::new(arena::for_npu(size.as_ptr() as usize) as *mut u32).unwrap_or(size);
        npu.encode_jpeg(npu.channel_of(channel)?, input, npu.jpeg_quality(config)?, file, size, stream)?
    };
}
