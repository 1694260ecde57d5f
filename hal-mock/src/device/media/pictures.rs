//! The tasks on pictures. They read their descriptions when they run, as the vendor's do.

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use aclguard_hal::chips::Product;

use crate::device::cost;
use crate::media::filters::{COMPONENTS, Filter};
use crate::media::{FileKind, Image, Interpolation, Raster, still};
use crate::prelude::*;

/// The rows of a decoded file come in multiples of this.
const ROW_ALIGNMENT: u32 = 16;

/// Part of one picture, scaled to part of another. No region means the whole picture.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scaling {
    pub input: RawPicture,
    pub crop: Option<Region>,
    pub output: RawPicture,
    pub paste: Option<Region>,
    pub interpolation: Interpolation,
}

/// The caller's variable for the length of a file.
#[derive(Clone, Copy)]
pub(crate) struct SizeSlot(NonNull<u32>);

// SAFETY: its maker lends it to the task, on whichever thread that runs.
unsafe impl Send for SizeSlot {}

impl SizeSlot {
    /// # Safety
    ///
    /// The variable must be valid and otherwise unused whenever the task runs.
    pub unsafe fn new(variable: NonNull<u32>) -> Self {
        Self(variable)
    }
}

#[derive(Clone)]
pub(crate) enum Work {
    Scale(Vec<Scaling>),
    Filter(Vec<(Scaling, Filter)>),
    Count { input: RawPicture, counts: Arc<[AtomicU32]> },
    Decode { kind: FileKind, file: Buffer, output: RawPicture },
    Encode { input: RawPicture, quality: u32, file: Buffer, size: SizeSlot },
}

/// The stride that was asked for if the decoder can keep it, and else the least that it can.
pub(super) fn stride(asked: u32, needed: u32, alignment: u32) -> u32 {
    let least = needed.checked_next_multiple_of(alignment).unwrap_or(u32::MAX);
    if asked >= least && asked.is_multiple_of(alignment) { asked } else { least }
}

fn about(side: &str) -> impl Fn(String) -> String {
    move |cause| format!("the {side} picture: {cause}")
}

impl State {
    pub fn queue_media(
        &mut self,
        channel: RawChannel,
        work: Work,
        stream: Option<RawStream>,
    ) -> Outcome {
        self.get_mut(channel)?;
        let pictures = match &work {
            Work::Scale(scalings) => scalings.iter().flat_map(|it| [it.input, it.output]).collect(),
            Work::Filter(jobs) => jobs.iter().flat_map(|(it, _)| [it.input, it.output]).collect(),
            Work::Count { input: picture, .. }
            | Work::Decode { output: picture, .. }
            | Work::Encode { input: picture, .. } => {
                vec![*picture]
            }
        };
        pictures.into_iter().try_for_each(|picture| self.get_mut(picture).map(drop))?;
        self.enqueue(self.launch_stream(stream)?, Task::Media(Box::new(work))).map(drop)
    }

    pub(in crate::device) fn run_media(&mut self, device: i32, work: Work) -> (Duration, Outcome) {
        let moved = match work {
            Work::Scale(scalings) => scalings.into_iter().map(|it| self.scale(device, it)).sum(),
            Work::Filter(jobs) => {
                jobs.into_iter().map(|(it, filter)| self.filter(device, it, &filter)).sum()
            }
            Work::Count { input, counts } => self.count(device, input, &counts),
            Work::Decode { kind, file, output } => self.decode(device, kind, file, output),
            Work::Encode { input, quality, file, size } => {
                self.encode(device, input, quality, file).inspect(|length| {
                    // SAFETY: promised by the maker of the slot. The length fitted the room it held.
                    unsafe { size.0.write_unaligned(*length as u32) }
                })
            }
        };
        match moved {
            Ok(bytes) => (cost::transfer(bytes), Ok(())),
            Err(cause) => {
                self.media.latest_fault = Some(cause.clone());
                (cost::TASK, Err(Failure::new(AclCode::RT_AICPU_EXCEPTION, cause)))
            }
        }
    }

    fn desc_in_task(&self, picture: RawPicture) -> Result<PictureDesc, String> {
        let gone = || format!("the description {:#x} was destroyed before its task ran", picture.0);
        self.media.pictures.get(&picture).map(|it| it.desc).ok_or_else(gone)
    }

    /// A picture's layout and its bytes.
    fn load(&self, device: i32, desc: &PictureDesc) -> Result<(Raster, Vec<u8>), String> {
        let raster = Raster::of(desc)?;
        let buffer = Buffer { data: desc.data, size: raster.extent };
        Ok((raster, self.read_on_device(device, buffer, buffer.size)?))
    }

    pub(super) fn read_picture(
        &self,
        device: i32,
        desc: &PictureDesc,
        region: Option<Region>,
    ) -> Result<Image, String> {
        let (raster, bytes) = self.load(device, desc).map_err(about("input"))?;
        Ok(raster.read(&bytes, raster.area(region).map_err(about("input"))?))
    }

    /// Stores the image that `make` gives for a size, which is asked for only if that size fits.
    /// Returns the picture's bytes.
    pub(super) fn write_picture(
        &self,
        device: i32,
        desc: &PictureDesc,
        region: Option<Region>,
        make: impl FnOnce((usize, usize)) -> Result<Image, String>,
    ) -> Result<usize, String> {
        let (raster, mut bytes) = self.load(device, desc).map_err(about("output"))?;
        let area = raster.area(region).map_err(about("output"))?;
        raster.write(&mut bytes, area, make((area.width, area.height))?);
        self.write_on_device(device, Buffer { data: desc.data, size: bytes.len() }, &bytes)?;
        Ok(bytes.len())
    }

    fn scale(&self, device: i32, scaling: Scaling) -> Result<usize, String> {
        let image = self.read_picture(device, &self.desc_in_task(scaling.input)?, scaling.crop)?;
        self.write_picture(device, &self.desc_in_task(scaling.output)?, scaling.paste, |size| {
            still::scale(image, size, scaling.interpolation)
        })
    }

    /// Fills in the sides and strides that the output's description leaves at 0.
    fn filter(&mut self, device: i32, job: Scaling, filter: &Filter) -> Result<usize, String> {
        let image = self.read_picture(device, &self.desc_in_task(job.input)?, job.crop)?;
        let mut desc = self.desc_in_task(job.output)?;
        let or = |given: u32, natural: u32| if given == 0 { natural } else { given };
        let [width, height] =
            filter.natural_size(&image).map(|it| it.try_into().unwrap_or(u32::MAX));
        (desc.width, desc.height) = (or(desc.width, width), or(desc.height, height));
        let pixel = desc.format.layout().map_or(1, |it| it.pixel_bytes);
        desc.width_stride = or(desc.width_stride, stride(0, desc.width, 16).saturating_mul(pixel));
        desc.height_stride = or(desc.height_stride, stride(0, desc.height, 2));
        let moved = self.write_picture(device, &desc, None, |size| {
            filter.apply(image, size, job.interpolation)
        })?;
        self.media.pictures.entry(job.output).and_modify(|picture| picture.desc = desc);
        Ok(moved)
    }

    fn count(&self, device: i32, input: RawPicture, counts: &[AtomicU32]) -> Result<usize, String> {
        let desc = self.desc_in_task(input)?;
        let image = self.read_picture(device, &desc, None)?;
        let layout = desc.format.layout().ok_or("the format is not simulated")?;
        let components = if desc.format == PixelFormat::YUV_400 { 1 } else { COMPONENTS };
        counts
            .iter()
            .zip(image.histogram(layout, components))
            .for_each(|(to, count)| to.store(count, Relaxed));
        Ok(desc.size as usize)
    }

    fn decode(
        &mut self,
        device: i32,
        kind: FileKind,
        file: Buffer,
        output: RawPicture,
    ) -> Result<usize, String> {
        let file = self.read_on_device(device, file, file.size);
        let file = file.map_err(|cause| format!("the file: {cause}"))?;
        let (header, asked) = (still::header(kind, &file)?, self.desc_in_task(output)?);
        let format = match asked.format {
            PixelFormat::UNKNOWN => header.format.unwrap_or(PixelFormat::NV21),
            format => format,
        };
        let layout = format.layout().ok_or(format!("the format {format:?} is not simulated"))?;
        let columns = if kind == FileKind::Jpeg { self.jpeg_alignment() } else { 128 };
        let row_bytes = header.width.saturating_mul(layout.pixel_bytes);
        let desc = PictureDesc {
            format,
            // Half a pair of pixels is left out.
            width: header.width & !u32::from(layout.pairs_columns),
            height: header.height & !u32::from(layout.pairs_rows),
            width_stride: stride(asked.width_stride, row_bytes, columns * layout.pixel_bytes),
            height_stride: stride(asked.height_stride, header.height, ROW_ALIGNMENT),
            ..asked
        };
        let moved = self.write_picture(device, &desc, None, |_| still::decode(kind, &file))?;
        self.media.pictures.entry(output).and_modify(|picture| picture.desc = desc);
        Ok(moved)
    }

    /// The first chips, Ascend310 and Ascend910, decode into wider rows.
    fn jpeg_alignment(&self) -> u32 {
        if matches!(self.product, Some(Product::Atlas200 | Product::Training)) { 128 } else { 64 }
    }

    /// Returns the file's length.
    fn encode(
        &self,
        device: i32,
        input: RawPicture,
        quality: u32,
        room: Buffer,
    ) -> Result<usize, String> {
        let image = self.read_picture(device, &self.desc_in_task(input)?, None)?;
        let file = still::encode_jpeg(image, quality)?;
        if file.len() > room.size {
            return Err(format!("the file's {} bytes do not fit in {}", file.len(), room.size));
        }
        self.write_on_device(device, room, &file).map_err(|cause| format!("the file: {cause}"))?;
        Ok(file.len())
    }
}
