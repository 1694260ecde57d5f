//! Picture channels, batches and configs, and the sizes of files and decoded pictures.

use std::iter;

use aclguard_hal::Media;
use aclguard_hal::table::Function::{self, *};
use aclguard_hal::table::known;

use super::Handle;
use crate::media::{FileHeader, FileKind, Interpolation, still};
use crate::prelude::*;

/// An encoded file needs room for its picture's bytes and this many more, in whole blocks.
const JPEG_HEADER_BYTES: u64 = 768;
const JPEG_BLOCK_BYTES: u64 = 2 << 20;

/// A channel's description holds the channel while that is open.
#[derive(Debug, Default)]
pub struct ChannelDesc(Option<RawChannel>);

#[derive(Debug, Default)]
pub struct ResizeConfig {
    /// The vendor's number for the way of scaling.
    pub interpolation: u32,
}

#[derive(Debug, Default)]
pub struct JpegConfig {
    /// The quality, which is the best if it was never set.
    pub level: u32,
}

/// The arguments of a call that crops a batch.
#[derive(Debug)]
pub struct Batch<'a, T = Region> {
    pub inputs: RawPictureBatch,
    /// How many regions each input has.
    pub counts: &'a [u32],
    pub outputs: RawPictureBatch,
    /// The region to crop for each output, and the region to paste it to or its border, if any.
    pub regions: Vec<(Handle<Region>, Option<Handle<T>>)>,
}

/// The layout that gives a picture of this format its size.
fn layout(format: PixelFormat) -> Outcome<PixelLayout> {
    let code = AclCode(const { known("ACL_ERROR_FORMAT_NOT_MATCH") } as i32);
    let unknown = || Failure::new(code, format!("the format {format:?} is not simulated"));
    format.layout().ok_or_else(unknown)
}

fn as_size(bytes: u64) -> Outcome<u32> {
    u32::try_from(bytes).map_err(|_| Failure::invalid(format!("{bytes} bytes are too many")))
}

#[doc(hidden)]
impl MockNpu {
    pub fn open_channel(&self, desc: Handle<ChannelDesc>) -> Outcome {
        self.descriptor(desc, |_| ())?;
        let channel = self.create_channel()?;
        self.descriptor(desc, |desc| desc.0 = Some(channel))
    }

    /// # Safety
    ///
    /// As for `Media::destroy_channel`.
    pub unsafe fn close_channel(&self, desc: Handle<ChannelDesc>) -> Outcome {
        let Some(channel) = self.descriptor(desc, |desc| desc.0.take())? else { return Ok(()) };
        // SAFETY: the caller's promise.
        Ok(unsafe { self.destroy_channel(channel) }?)
    }

    pub fn channel_of(&self, desc: Handle<ChannelDesc>) -> Outcome<RawChannel> {
        self.descriptor(desc, |desc| desc.0)?
            .ok_or_else(|| Failure::invalid("the channel is not open"))
    }

    /// It is 0 while the channel is not open.
    pub fn channel_id(&self, desc: Handle<ChannelDesc>) -> Outcome<u64> {
        self.descriptor(desc, |desc| desc.0.map_or(0, |channel| channel.0.get() as u64))
    }

    pub fn create_blank_picture(&self) -> HalResult<RawPicture> {
        self.locked_call(acldvppCreatePicDesc, State::create_blank_picture)
    }

    /// `change` gets the description and its status, and must not call the NPU.
    pub fn change_picture(
        &self,
        function: Function,
        picture: RawPicture,
        change: impl FnOnce(&mut PictureDesc, &mut u32),
    ) -> HalResult<()> {
        self.locked_call(function, |state| {
            state.get_mut(picture).map(|it| change(&mut it.desc, &mut it.status))
        })
    }

    pub(super) fn scaling(
        &self,
        [input, output]: [RawPicture; 2],
        regions: [Option<Handle<Region>>; 2],
        config: Option<Handle<ResizeConfig>>,
    ) -> Outcome<Scaling> {
        let [crop, paste] =
            regions.map(|it| it.map(|it| self.descriptor(it, |it| *it)).transpose());
        let way =
            config.map(|config| self.descriptor(config, |it| it.interpolation)).transpose()?;
        let interpolation = match way {
            Some(2 | 4) => Interpolation::Nearest,
            _ => Interpolation::Bilinear,
        };
        Ok(Scaling { input, crop: crop?, output, paste: paste?, interpolation })
    }

    /// Scales an input to an output. `regions` are the one to crop, and the one to paste it to.
    ///
    /// # Safety
    ///
    /// As for `Media::resize`.
    pub unsafe fn scale(
        &self,
        function: Function,
        channel: Handle<ChannelDesc>,
        pictures: [RawPicture; 2],
        regions: [Option<Handle<Region>>; 2],
        config: Option<Handle<ResizeConfig>>,
        stream: Option<RawStream>,
    ) -> Outcome {
        let scalings = vec![self.scaling(pictures, regions, config)?];
        self.queue_work(function, channel, Work::Scale(scalings), stream)
    }

    /// How many outputs a crop of a batch makes, and so how many regions the program has passed.
    pub fn batch_outputs(&self, outputs: RawPictureBatch, counts: &[u32]) -> Outcome<usize> {
        let count = counts.iter().fold(0_usize, |sum, count| sum.saturating_add(*count as usize));
        let fits =
            self.shared.with(|state| state.get_mut(outputs).map(|batch| count <= batch.len()))?;
        fits.then_some(count).ok_or_else(|| Failure::invalid("the batch has too few outputs"))
    }

    /// # Safety
    ///
    /// As for `Media::resize`, for each output.
    pub unsafe fn scale_batch(
        &self,
        function: Function,
        channel: Handle<ChannelDesc>,
        batch: Batch<'_>,
        config: Option<Handle<ResizeConfig>>,
        stream: Option<RawStream>,
    ) -> Outcome {
        let scalings = (self.pairs_of(&batch)?.into_iter().zip(batch.regions))
            .map(|(pictures, (crop, paste))| self.scaling(pictures, [Some(crop), paste], config));
        self.queue_work(function, channel, Work::Scale(scalings.collect::<Outcome<_>>()?), stream)
    }

    /// The input and the output of each of a batch's regions.
    pub(super) fn pairs_of<T>(&self, batch: &Batch<'_, T>) -> Outcome<Vec<[RawPicture; 2]>> {
        let [inputs, outputs] = [batch.inputs, batch.outputs]
            .map(|it| self.shared.with(|state| state.get_mut(it).cloned()));
        let (inputs, outputs) = (inputs?, outputs?);
        if inputs.len() < batch.counts.len() {
            return Err(Failure::invalid("the batch has too few inputs"));
        }
        let sources =
            iter::zip(inputs, batch.counts).flat_map(|(it, n)| iter::repeat_n(it, *n as usize));
        Ok(sources.zip(outputs).map(Into::into).collect())
    }

    pub(super) fn queue_work(
        &self,
        function: Function,
        channel: Handle<ChannelDesc>,
        work: Work,
        stream: Option<RawStream>,
    ) -> Outcome {
        let channel = self.channel_of(channel)?;
        Ok(self.locked_call(function, |state| state.queue_media(channel, work, stream))?)
    }

    pub fn file_header(&self, kind: FileKind, file: &[u8]) -> HalResult<FileHeader> {
        let function =
            if kind == FileKind::Jpeg { acldvppJpegGetImageInfo } else { acldvppPngGetImageInfo };
        self.call(function, |shared| {
            still::header(kind, file).map_err(|cause| {
                shared.with(|state| state.media.latest_fault = Some(cause.clone()));
                Failure::new(AclCode::FAILURE, cause)
            })
        })
    }

    /// The size is for the widest strides, so that the output of every chip's decoder fits.
    pub fn decoded_size(&self, kind: FileKind, file: &[u8], format: PixelFormat) -> Outcome<u32> {
        let header = self.file_header(kind, file)?;
        let format = match (format, kind) {
            (PixelFormat::UNKNOWN, FileKind::Png) => PixelFormat::RGBA_8888,
            (PixelFormat::UNKNOWN, FileKind::Jpeg) => header.format.unwrap_or(PixelFormat::NV12),
            _ => format,
        };
        let layout =
            layout(if format == PixelFormat::YUV_400 { PixelFormat::NV12 } else { format })?;
        let row = u64::from(header.width).next_multiple_of(128) * u64::from(layout.pixel_bytes);
        as_size(layout.size(as_size(row)?, as_size(u64::from(header.height).next_multiple_of(16))?))
    }

    pub fn encoded_size(&self, input: RawPicture) -> Outcome<u32> {
        let desc = self.shared.with(|state| state.get_mut(input).map(|it| it.desc))?;
        let bytes = as_size(layout(desc.format)?.size(desc.width_stride, desc.height_stride))?;
        as_size((u64::from(bytes) + JPEG_HEADER_BYTES).next_multiple_of(JPEG_BLOCK_BYTES))
    }

    pub fn jpeg_quality(&self, config: Handle<JpegConfig>) -> Outcome<u32> {
        self.descriptor(config, |config| if config.level == 0 { 100 } else { config.level })
    }

    /// Why the media engine last failed, if it has failed since this was last asked.
    pub fn take_media_fault(&self) -> Option<String> {
        self.shared.with(|state| state.media.latest_fault.take())
    }
}
