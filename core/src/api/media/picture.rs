//! A picture in media memory, laid out as its chip needs.

use core::fmt;
use core::ops::Range;

use aclguard_hal::{PictureDesc, PixelLayout};

use super::{allocate, figures};
use crate::api::ledger::Object;
use crate::api::prelude::*;
use crate::api::{Context, Operand, Slice, SliceMut};
use crate::validator::decode::Arg;
use crate::validator::media::figures::{Figures, STEP, WIDTH_STRIDES, round_up};

/// All of a picture but its memory.
#[derive(Clone, Copy)]
pub(in crate::api) struct Shape {
    pub format: PixelFormat,
    pub layout: PixelLayout,
    pub sides: [u32; 2],
    pub strides: [u32; 2],
    pub size: u32,
}

impl Shape {
    /// With the least strides that scaling and encoding take. Where the chip's are not known, they are
    /// those of the strictest chip.
    pub fn new(figures: &Figures, format: PixelFormat, [width, height]: [u32; 2]) -> Result<Self> {
        let layout = figures.layout(format).ok_or(Invalid::PixelFormat(format))?;
        let row = match figures.strides {
            Some(_) => figures.least_width_stride(layout, width),
            None => {
                round_up(width, STEP).saturating_mul(layout.pixel_bytes).max(*WIDTH_STRIDES.start())
            }
        };
        let rows = if height % 2 == 0 { height } else { round_up(height, STEP) };
        Self { format, layout, sides: [width, height], strides: [row, rows], size: 0 }
            .sized([row, rows])
    }

    /// What a decoder makes of a file, in rows of a multiple of `step` pixels.
    pub fn decoded(format: PixelFormat, [width, height]: [u32; 2], step: u32) -> Result<Self> {
        const WIDEST_STEP: u32 = 128;
        let layout = format.layout().ok_or(Invalid::PixelFormat(format))?;
        let strides = |step| {
            [round_up(width, step).saturating_mul(layout.pixel_bytes), round_up(height, STEP)]
        };
        // Half a pair of pixels is left out.
        let sides =
            [width & !u32::from(layout.pairs_columns), height & !u32::from(layout.pairs_rows)];
        // The vendor's library asks for room for the widest rows on every chip.
        Self { format, layout, sides, strides: strides(step), size: 0 }.sized(strides(WIDEST_STEP))
    }

    fn sized(self, [row, rows]: [u32; 2]) -> Result<Self> {
        let size = u32::try_from(self.layout.size(row, rows)).ok().filter(|&size| size < u32::MAX);
        match size {
            _ if self.sides.contains(&0) => Err(Invalid::NoBytes.into()),
            Some(size) => Ok(Self { size, ..self }),
            None => Err(Invalid::TooLarge.into()),
        }
    }

    /// Whether a tensor of `size` bytes with these dimensions can be the picture's rows as they lie.
    pub fn is_layout_of(self, size: usize, dims: &[i64]) -> bool {
        let ([_, height], [pitch, rows]) = (self.sides, self.strides);
        let has_one_plane = self.layout.size(1, 2) == 2;
        // The spare rows of a single plane come last, so a model need not have them.
        let fits = |rows| self.layout.size(pitch, rows) == size as u64;
        let rows = if has_one_plane && fits(height) { height } else { rows };
        if !fits(rows) {
            return false;
        }
        // A picture with as many pixels in other proportions has the same size. A dimension of up to
        // 4 may be the batch or the channels.
        let sides = [i64::from(rows), i64::from(pitch / self.layout.pixel_bytes)];
        let has_the_area = |pair: &&[i64]| {
            pair[0] > 4
                && pair[1] > 4
                && pair[0].checked_mul(pair[1]) == sides[0].checked_mul(sides[1])
        };
        let mut pairs = dims.windows(2).filter(has_the_area).peekable();
        pairs.peek().is_none() || pairs.any(|pair| pair == sides)
    }

    /// The bytes of each row of each plane, without their padding.
    fn rows(self) -> impl Iterator<Item = Range<usize>> + Clone {
        let ([width, height], [pitch, plane]) = (self.sides.map(|it| it as usize), self.strides);
        let (pitch, plane) = (pitch as usize, pitch as usize * plane as usize);
        let (across, down) =
            (1 + usize::from(self.layout.pairs_columns), 1 + usize::from(self.layout.pairs_rows));
        let pixel = self.layout.pixel_bytes as usize;
        let first = if pixel == 1 { width } else { width.next_multiple_of(across) * pixel };
        let has_colour_plane = pixel == 1 && self.format != PixelFormat::YUV_400;
        let colour_rows = if has_colour_plane { height.div_ceil(down) } else { 0 };
        let colour = (0..colour_rows).map(move |row| plane + row * pitch * 2 / across);
        let colour = colour.map(move |start| start..start + width.div_ceil(across) * 2);
        (0..height).map(move |row| row * pitch..row * pitch + first).chain(colour)
    }
}

/// # Safety
///
/// `caller` must point to a `Caller` of `H`. Nothing may use the description again.
unsafe fn destroy<H: Hal>(caller: *const (), Address(raw): Address, site: Site) -> Result<()> {
    let (picture, handle) = (RawPicture(raw.addr()), handle_of(raw.addr()));
    let call = Call::Media(MediaCall::Destroy(MediaObject(ObjectKind::Picture, handle)));
    // SAFETY: the caller's promise.
    unsafe {
        (*caller.cast::<Caller<'_, '_, H>>())
            .call(&call, site, |hal| hal.media().destroy_picture(picture))
    }
}

/// Describes the memory at `data`, whose entry is a child of the new entry `owner`.
pub(super) fn describe<H: Hal>(
    owner: Owner<'_, H>,
    shape: &Shape,
    data: *mut u8,
    site: Site,
) -> Result<RawPicture> {
    let Shape { format, sides: [width, height], strides, size, .. } = *shape;
    let [width_stride, height_stride] = strides;
    let desc = PictureDesc { data, size, format, width, height, width_stride, height_stride };
    let caller = owner.caller();
    let raw = caller.create(MediaCall::Create(ObjectKind::Picture), site, |media| {
        media.create_picture(&desc).map(|picture| picture.0)
    })?;
    owner.own(Object::Media(raw, destroy::<H>), false);
    let object = MediaObject(ObjectKind::Picture, handle_of(raw.0.addr()));
    let data = Arg::Address { base: data.addr() as u64, offset: Some(0) };
    caller.tell(MediaCall::Set(object, Field::Data, data), site)?;
    for (field, value) in [
        (Field::Size, size),
        (Field::Format, format.0 as u32),
        (Field::Width, width),
        (Field::Height, height),
        (Field::WidthStride, width_stride),
        (Field::HeightStride, height_stride),
    ] {
        caller.set(object, field, value, site)?;
    }
    Ok(RawPicture(raw.0.addr()))
}

/// Pixels in device memory, from [`Context::picture`] or a decoder.
///
/// Its rows are padded as its chip needs. Like a buffer, it may be dropped while queued work uses it.
pub struct Picture<'s, H: Hal> {
    pub(super) memory: DeviceBuffer<'s, u8, H>,
    pub(super) raw: RawPicture,
    pub(super) shape: Shape,
}

impl<'s, H: Hal> Context<'s, H> {
    /// Allocates a picture whose bytes are 0. Whether the chip takes its format and its sides is
    /// judged by the task that uses it.
    #[track_caller]
    pub fn picture(&self, format: PixelFormat, width: u32, height: u32) -> Result<Picture<'s, H>> {
        let shape = Shape::new(figures(self.owner.caller()), format, [width, height])?;
        Picture::new(&self.owner, shape, Site::caller())
    }
}

impl<'s, H: Hal> Picture<'s, H> {
    pub(super) fn new(parent: &Owner<'s, H>, shape: Shape, site: Site) -> Result<Self> {
        let owner = parent.child(TableKind::Media, site)?;
        let memory = allocate(&owner, shape.size, None, site)?;
        let raw = describe(owner, &shape, memory.as_ptr(), site)?;
        Ok(Self { memory, raw, shape })
    }

    /// How its pixels are stored.
    pub fn format(&self) -> PixelFormat {
        self.shape.format
    }

    /// In pixels.
    pub fn width(&self) -> u32 {
        self.shape.sides[0]
    }

    /// In rows.
    pub fn height(&self) -> u32 {
        self.shape.sides[1]
    }

    /// The bytes from one row to the next, and the rows from the first plane to the second.
    pub fn strides(&self) -> [u32; 2] {
        self.shape.strides
    }

    /// Its memory, with the padding.
    pub fn bytes(&self) -> Slice<'_, 's, u8, H, OnDevice> {
        self.memory.whole()
    }

    /// As [`bytes`](Self::bytes), to write.
    pub fn bytes_mut(&mut self) -> SliceMut<'_, 's, u8, H, OnDevice> {
        self.memory.whole_mut()
    }

    /// Its memory, with the padding, as the input of a model or a kernel. A run refuses it unless the
    /// model's input has just its [`strides`](Self::strides).
    pub fn reads(&self) -> Operand<'_> {
        Operand { picture: Some(&self.shape), ..self.memory.reads() }
    }

    /// Sets its pixels from rows with no padding, plane after plane. It blocks for the copy, and
    /// waits for no stream.
    #[track_caller]
    pub fn copy_from_slice(&mut self, mut pixels: &[u8]) -> Result<()> {
        let rows = self.shape.rows();
        let (source, target) = (pixels.len(), rows.clone().map(|row| row.len()).sum());
        if source != target {
            return Err(Invalid::LengthMismatch { source, target }.into());
        }
        self.memory.overwrite_with(|bytes| {
            for row in rows {
                let given;
                (given, pixels) = pixels.split_at(row.len());
                bytes[row].copy_from_slice(given);
            }
        })
    }

    /// Its pixels in the form that [`copy_from_slice`](Self::copy_from_slice) takes.
    #[cfg(feature = "alloc")]
    #[track_caller]
    pub fn to_vec(&self) -> Result<alloc::vec::Vec<u8>> {
        self.memory
            .read_with(|bytes| self.shape.rows().flat_map(|row| &bytes[row]).copied().collect())
    }
}

impl<H: Hal> fmt::Debug for Picture<'_, H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Shape { format, sides, strides, .. } = self.shape;
        let mut fields = f.debug_struct("Picture");
        fields.field("format", &format).field("sides", &sides).field("strides", &strides).finish()
    }
}
