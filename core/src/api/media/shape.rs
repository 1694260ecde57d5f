//! How a picture is laid out, as its chip needs.

use core::ops::Range;

use aclguard_hal::{Aipp, AippFormat, PictureDesc, PixelLayout, Region};

use crate::api::prelude::*;
use crate::validator::media::figures::{Figures, STEP, WIDTH_STRIDES, round_up};

/// All of a picture but its memory.
/// It is `pub` only because a sealed trait names it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    pub format: PixelFormat,
    pub layout: PixelLayout,
    pub sides: [u32; 2],
    pub strides: [u32; 2],
    pub size: u32,
}

impl Shape {
    /// With the least strides that scaling and encoding take. Where the chip's are not known, they are
    /// those of the strictest chip.
    pub(super) fn new(
        figures: &Figures,
        format: PixelFormat,
        [width, height]: [u32; 2],
    ) -> Result<Self> {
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

    /// The bytes to allocate, so that a file of this size can be decoded into the picture.
    pub fn room(self) -> u32 {
        Self::decoded(self.format, self.sides, STEP).map_or(0, |it| it.size).max(self.size)
    }

    pub fn desc(self, data: *mut u8) -> PictureDesc {
        let Self {
            format,
            sides: [width, height],
            strides: [width_stride, height_stride],
            size,
            ..
        } = self;
        PictureDesc { data, size, format, width, height, width_stride, height_stride }
    }

    /// All of it but an odd last column or row, which some chips refuse in a region.
    pub fn whole(self) -> Region {
        let [right, bottom] = self.sides.map(|side| (side & !1).saturating_sub(1));
        Region { left: 0, right, top: 0, bottom }
    }

    fn sized(self, [row, rows]: [u32; 2]) -> Result<Self> {
        let size = u32::try_from(self.layout.size(row, rows)).ok().filter(|&size| size < u32::MAX);
        match size {
            _ if self.sides.contains(&0) => Err(Invalid::NoBytes.into()),
            Some(size) => Ok(Self { size, ..self }),
            None => Err(Invalid::TooLarge.into()),
        }
    }

    /// Whether its rows and planes lie where AIPP reads them. The spare rows of a single plane come last.
    pub fn is_input_of(self, aipp: &Aipp) -> bool {
        let ([_, height], [pitch, rows]) = (self.sides, self.strides);
        let has_one_plane = aipp.format != AippFormat::YUV420SP_U8;
        pitch / self.layout.pixel_bytes == aipp.width
            && pitch.is_multiple_of(self.layout.pixel_bytes)
            && (rows == aipp.height || has_one_plane && height == aipp.height)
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
    pub fn rows(self) -> impl Iterator<Item = Range<usize>> + Clone {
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
