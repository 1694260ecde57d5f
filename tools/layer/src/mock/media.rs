//! Media memory, picture descriptions, and the tasks on pictures.

use std::collections::HashMap;
use std::ptr::{NonNull, null_mut};
use std::sync::Mutex;

use aclguard_hal::table::Function::{self, *};
use aclguard_hal::{AclCode, Media as _, PictureDesc, PixelFormat, RawChannel, RawPicture, Region};
use aclguard_hal_mock::{FileHeader, FileKind, Interpolation, Scaling};

use super::words::{Out, Stream, array, constant};
use super::{Refusal, Result, Simulator, handlers};
use crate::process::{Process, lock};

const BLANK_PICTURE: PictureDesc = PictureDesc {
    data: null_mut(),
    size: 0,
    format: PixelFormat::YUV_400,
    width: 0,
    height: 0,
    width_stride: 0,
    height_stride: 0,
};

/// The room for an encoded file: its picture's bytes and this many, in whole blocks.
const JPEG_HEADER_BYTES: u64 = 768;
const JPEG_BLOCK_BYTES: u64 = 2 << 20;

/// The live objects of one type that only the C interface has.
pub(super) struct Table<T>(Mutex<HashMap<u64, T>>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

fn not_live(handle: u64) -> Refusal {
    Refusal::invalid(format!("{handle:#x} is not a live description or config of this type"))
}

impl<T> Table<T> {
    pub fn add(&self, handle: u64, object: T) -> u64 {
        lock(&self.0).insert(handle, object);
        handle
    }

    pub fn with<R>(&self, handle: u64, work: impl FnOnce(&mut T) -> R) -> Result<R> {
        lock(&self.0).get_mut(&handle).map(work).ok_or_else(|| not_live(handle))
    }

    /// `None` for NULL, which destroys nothing.
    pub fn remove(&self, handle: u64) -> Result<Option<T>> {
        (handle != 0)
            .then(|| lock(&self.0).remove(&handle).ok_or_else(|| not_live(handle)))
            .transpose()
    }
}

#[derive(Default)]
pub struct Media {
    /// Each with its channel, while that is open.
    channels: Table<Option<RawChannel>>,
    regions: Table<Region>,
    interpolations: Table<u32>,
    qualities: Table<u32>,
    batches: Table<Vec<RawPicture>>,
    pub(super) video: super::media_video::Video,
}

/// The arrays of a call that crops a batch.
struct Batch {
    inputs: u64,
    /// How many regions each input has.
    counts: *mut u32,
    size: u32,
    outputs: u64,
    crops: *mut u64,
    pastes: Option<*mut u64>,
}

fn unknown_format(format: PixelFormat) -> Refusal {
    let code = AclCode(constant!(ACL_ERROR_FORMAT_NOT_MATCH) as i32);
    Refusal::explained(code, format!("the format {format:?} is not simulated"))
}

fn as_size(bytes: u64) -> Result<u32> {
    u32::try_from(bytes).map_err(|_| Refusal::invalid(format!("{bytes} bytes are too many")))
}

/// Every chip's decoder fits in this: it is for the widest strides.
fn decoded_size(header: FileHeader, kind: FileKind, format: PixelFormat) -> Result<u32> {
    let format = match (format, kind) {
        (PixelFormat::UNKNOWN, FileKind::Png) => PixelFormat::RGBA_8888,
        (PixelFormat::UNKNOWN, _) => header.format.unwrap_or(PixelFormat::NV12),
        _ => format,
    };
    let sized_as = if format == PixelFormat::YUV_400 { PixelFormat::NV12 } else { format };
    let layout = sized_as.layout().ok_or_else(|| unknown_format(format))?;
    let row = u64::from(header.width).next_multiple_of(128) * u64::from(layout.pixel_bytes);
    as_size(layout.size(as_size(row)?, as_size(u64::from(header.height).next_multiple_of(16))?))
}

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

fn give<T>(out: Option<Out<T>>, value: T) {
    if let Some(out) = out {
        out.set(value);
    }
}

impl Simulator {
    /// Few programs print the runtime's message, and the code alone does not say what was wrong.
    pub fn note_media_fault(&self, process: &Process) {
        if let Some(cause) = self.npu.take_media_fault() {
            process.channel.note_once(format!("the simulated media engine failed: {cause}"));
        }
    }

    fn channel(&self, desc: u64) -> Result<RawChannel> {
        let open = self.media.channels.with(desc, |open| *open)?;
        open.ok_or_else(|| Refusal::invalid("the channel is not open"))
    }

    fn region(&self, config: u64) -> Result<Region> {
        self.media.regions.with(config, |region| *region)
    }

    /// With no config, it is the default.
    fn interpolation(&self, config: Option<u64>) -> Result<Interpolation> {
        let value = config.map(|config| self.media.interpolations.with(config, |it| *it));
        let is_nearest = matches!(value.transpose()?, Some(2 | 4));
        Ok(if is_nearest { Interpolation::Nearest } else { Interpolation::Bilinear })
    }

    /// # Safety
    ///
    /// As for the vendor's function.
    unsafe fn scale(
        &self,
        function: Function,
        (channel, stream): (u64, Stream),
        [input, output]: [RawPicture; 2],
        [crop, paste, config]: [Option<u64>; 3],
    ) -> Result {
        let [crop, paste] = [crop, paste].map(|it| it.map(|it| self.region(it)).transpose());
        let interpolation = self.interpolation(config)?;
        let scaling = Scaling { input, crop: crop?, output, paste: paste?, interpolation };
        let channel = self.channel(channel)?;
        // SAFETY: the caller's promise.
        Ok(unsafe { self.npu.scale_pictures(function, channel, vec![scaling], stream) }?)
    }

    /// # Safety
    ///
    /// As for the vendor's function: the arrays must hold what the counts say.
    unsafe fn scale_batch(
        &self,
        function: Function,
        (channel, stream): (u64, Stream),
        batch: Batch,
        config: Option<u64>,
    ) -> Result {
        let [inputs, outputs] =
            [batch.inputs, batch.outputs].map(|it| self.media.batches.with(it, |it| it.clone()));
        let (inputs, outputs, interpolation) = (inputs?, outputs?, self.interpolation(config)?);
        let too_few = |side| Refusal::invalid(format!("the batch has too few {side}"));
        let inputs = inputs.get(..batch.size as usize).ok_or_else(|| too_few("inputs"))?;
        // SAFETY: the caller's promise.
        unsafe {
            let counts = array(batch.counts, inputs.len())?.iter().map(|count| *count as usize);
            let outputs = outputs.get(..counts.clone().sum()).ok_or_else(|| too_few("outputs"))?;
            let sources = inputs.iter().zip(counts).flat_map(|(it, n)| std::iter::repeat_n(*it, n));
            let crops = array(batch.crops, outputs.len())?;
            let pastes = batch.pastes.map(|pastes| array(pastes, outputs.len())).transpose()?;
            let scalings = sources.zip(outputs).enumerate().map(|(index, (input, &output))| {
                let paste = pastes.as_ref().map(|pastes| self.region(pastes[index])).transpose()?;
                let crop = Some(self.region(crops[index])?);
                Ok(Scaling { input, crop, output, paste, interpolation })
            });
            let scalings = scalings.collect::<Result<_>>()?;
            Ok(self.npu.scale_pictures(function, self.channel(channel)?, scalings, stream)?)
        }
    }

    /// # Safety
    ///
    /// `file` must point to `size` bytes.
    unsafe fn header(&self, kind: FileKind, file: NonNull<u8>, size: u32) -> Result<FileHeader> {
        // SAFETY: the caller's promise.
        Ok(self.npu.file_header(kind, unsafe { array(file.as_ptr(), size as usize) }?)?)
    }
}

handlers! {
    |simulator, npu|
    acldvppMalloc | acldvppMallocWithCfg(out: Out<u64>, size: usize) => out.give(npu.malloc_media(size)?);
    acldvppFree(memory: NonNull<u8>) => npu.free_media(memory)?;

    acldvppCreateChannelDesc() => simulator.media.channels.add(simulator.new_handle(), None);
    acldvppDestroyChannelDesc(desc: u64) => _ = simulator.media.channels.remove(desc)?;
    // Every simulated channel can do every kind of task.
    acldvppSetChannelDescMode(desc: u64) => simulator.media.channels.with(desc, |_| ())?;
    acldvppCreateChannel(desc: u64) =>
        simulator.media.channels.with(desc, |open| npu.create_channel().map(|it| *open = Some(it)))??;
    acldvppDestroyChannel(desc: u64) => {
        let open = simulator.media.channels.with(desc, Option::take)?;
        open.map_or(Ok(()), |channel| npu.destroy_channel(channel))?
    };

    acldvppCreatePicDesc() => npu.create_picture(&BLANK_PICTURE)?;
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

    acldvppCreateBatchPicDesc(size: u32) => {
        if !(1..=u32::from(u16::MAX)).contains(&size) {
            return Err(Refusal::invalid(format!("no batch has {size} pictures")));
        }
        let pictures = (0..size).map(|_| Ok(npu.create_picture(&BLANK_PICTURE)?));
        simulator.media.batches.add(simulator.new_handle(), pictures.collect::<Result<_>>()?)
    };
    acldvppDestroyBatchPicDesc(batch: u64) => {
        let mut pictures = simulator.media.batches.remove(batch)?.into_iter().flatten();
        pictures.try_for_each(|picture| npu.destroy_picture(picture))?
    };
    acldvppGetPicDesc(batch: u64, index: usize) => simulator.media.batches.with(batch, |it| it.get(index).copied())?;

    acldvppCreateRoiConfig(left: u32, right: u32, top: u32, bottom: u32) =>
        simulator.media.regions.add(simulator.new_handle(), Region { left, right, top, bottom });
    acldvppDestroyRoiConfig(config: u64) => _ = simulator.media.regions.remove(config)?;
    acldvppSetRoiConfig(config: u64, left: u32, right: u32, top: u32, bottom: u32) =>
        simulator.media.regions.with(config, |it| *it = Region { left, right, top, bottom })?;
    acldvppSetRoiConfigLeft(config: u64, edge: u32) => simulator.media.regions.with(config, |it| it.left = edge)?;
    acldvppSetRoiConfigRight(config: u64, edge: u32) => simulator.media.regions.with(config, |it| it.right = edge)?;
    acldvppSetRoiConfigTop(config: u64, edge: u32) => simulator.media.regions.with(config, |it| it.top = edge)?;
    acldvppSetRoiConfigBottom(config: u64, edge: u32) => simulator.media.regions.with(config, |it| it.bottom = edge)?;
    acldvppCreateResizeConfig() => simulator.media.interpolations.add(simulator.new_handle(), 0);
    acldvppDestroyResizeConfig(config: u64) => _ = simulator.media.interpolations.remove(config)?;
    acldvppSetResizeConfigInterpolation(config: u64, value: u32) =>
        simulator.media.interpolations.with(config, |it| *it = value)?;
    acldvppGetResizeConfigInterpolation(config: u64) => simulator.media.interpolations.with(config, |it| *it)?;
    acldvppCreateJpegeConfig() => simulator.media.qualities.add(simulator.new_handle(), 0);
    acldvppDestroyJpegeConfig(config: u64) => _ = simulator.media.qualities.remove(config)?;
    acldvppSetJpegeConfigLevel(config: u64, level: u32) => simulator.media.qualities.with(config, |it| *it = level)?;
    acldvppGetJpegeConfigLevel(config: u64) => simulator.media.qualities.with(config, |it| *it)?;

    acldvppVpcResizeAsync(channel: u64, input: RawPicture, output: RawPicture, config: u64, stream: Stream) =>
        simulator.scale(acldvppVpcResizeAsync, (channel, stream), [input, output], [None, None, Some(config)])?;
    acldvppVpcConvertColorAsync(channel: u64, input: RawPicture, output: RawPicture, stream: Stream) =>
        simulator.scale(acldvppVpcConvertColorAsync, (channel, stream), [input, output], [None; 3])?;
    acldvppVpcCropAsync(channel: u64, input: RawPicture, output: RawPicture, crop: u64, stream: Stream) =>
        simulator.scale(acldvppVpcCropAsync, (channel, stream), [input, output], [Some(crop), None, None])?;
    acldvppVpcCropResizeAsync(
        channel: u64, input: RawPicture, output: RawPicture, crop: u64, config: u64, stream: Stream
    ) => {
        let configs = [Some(crop), None, Some(config)];
        simulator.scale(acldvppVpcCropResizeAsync, (channel, stream), [input, output], configs)?
    };
    acldvppVpcCropAndPasteAsync(
        channel: u64, input: RawPicture, output: RawPicture, crop: u64, paste: u64, stream: Stream
    ) => {
        let configs = [Some(crop), Some(paste), None];
        simulator.scale(acldvppVpcCropAndPasteAsync, (channel, stream), [input, output], configs)?
    };
    acldvppVpcCropResizePasteAsync(
        channel: u64, input: RawPicture, output: RawPicture, crop: u64, paste: u64, config: u64, stream: Stream
    ) => {
        let configs = [crop, paste, config].map(Some);
        simulator.scale(acldvppVpcCropResizePasteAsync, (channel, stream), [input, output], configs)?
    };
    acldvppVpcBatchCropAsync(
        channel: u64, inputs: u64, counts: *mut u32, size: u32, outputs: u64, crops: *mut u64, stream: Stream
    ) => {
        let batch = Batch { inputs, counts, size, outputs, crops, pastes: None };
        simulator.scale_batch(acldvppVpcBatchCropAsync, (channel, stream), batch, None)?
    };
    acldvppVpcBatchCropResizeAsync(
        channel: u64, inputs: u64, counts: *mut u32, size: u32, outputs: u64, crops: *mut u64, config: u64,
        stream: Stream
    ) => {
        let batch = Batch { inputs, counts, size, outputs, crops, pastes: None };
        simulator.scale_batch(acldvppVpcBatchCropResizeAsync, (channel, stream), batch, Some(config))?
    };
    acldvppVpcBatchCropAndPasteAsync(
        channel: u64, inputs: u64, counts: *mut u32, size: u32, outputs: u64, crops: *mut u64, pastes: *mut u64,
        stream: Stream
    ) => {
        let batch = Batch { inputs, counts, size, outputs, crops, pastes: Some(pastes) };
        simulator.scale_batch(acldvppVpcBatchCropAndPasteAsync, (channel, stream), batch, None)?
    };
    acldvppVpcBatchCropResizePasteAsync(
        channel: u64, inputs: u64, counts: *mut u32, size: u32, outputs: u64, crops: *mut u64, pastes: *mut u64,
        config: u64, stream: Stream
    ) => {
        let batch = Batch { inputs, counts, size, outputs, crops, pastes: Some(pastes) };
        simulator.scale_batch(acldvppVpcBatchCropResizePasteAsync, (channel, stream), batch, Some(config))?
    };

    acldvppJpegGetImageInfo | acldvppJpegGetImageInfoV2(
        file: NonNull<u8>, size: u32, width: Option<Out<u32>>, height: Option<Out<u32>>,
        components: Option<Out<i32>>, format: Option<Out<i32>>
    ) => {
        let header = simulator.header(FileKind::Jpeg, file, size)?;
        give(width, header.width);
        give(height, header.height);
        give(components, header.components.into());
        give(format, sampling(header.format));
    };
    acldvppPngGetImageInfo(file: NonNull<u8>, size: u32, width: Out<u32>, height: Out<u32>, components: Out<i32>) => {
        let header = simulator.header(FileKind::Png, file, size)?;
        width.set(header.width);
        height.set(header.height);
        components.set(header.components.into());
    };
    acldvppJpegPredictDecSize(file: NonNull<u8>, size: u32, format: i32, out: Out<u32>) =>
        out.set(decoded_size(simulator.header(FileKind::Jpeg, file, size)?, FileKind::Jpeg, PixelFormat(format))?);
    acldvppPngPredictDecSize(file: NonNull<u8>, size: u32, format: i32, out: Out<u32>) =>
        out.set(decoded_size(simulator.header(FileKind::Png, file, size)?, FileKind::Png, PixelFormat(format))?);
    acldvppJpegPredictEncSize(input: RawPicture, _: u64, out: Out<u32>) => {
        let PictureDesc { format, width_stride, height_stride, .. } = npu.picture_desc(input)?;
        let bytes = format.layout().ok_or_else(|| unknown_format(format))?.size(width_stride, height_stride);
        out.set(as_size((u64::from(as_size(bytes)?) + JPEG_HEADER_BYTES).next_multiple_of(JPEG_BLOCK_BYTES))?)
    };
    acldvppJpegDecodeAsync(channel: u64, file: *mut u8, size: u32, output: RawPicture, stream: Stream) =>
        npu.decode_jpeg(simulator.channel(channel)?, file, size, output, stream)?;
    acldvppPngDecodeAsync(channel: u64, file: *mut u8, size: u32, output: RawPicture, stream: Stream) =>
        npu.decode_png(simulator.channel(channel)?, file, size, output, stream)?;
    acldvppJpegEncodeAsync(
        channel: u64, input: RawPicture, file: *mut u8, size: NonNull<u32>, config: u64, stream: Stream
    ) => {
        // A level that was never set is the best.
        let quality = simulator.media.qualities.with(config, |it| if *it == 0 { 100 } else { *it })?;
        npu.encode_jpeg(simulator.channel(channel)?, input, quality, file, size, stream)?
    };
}
