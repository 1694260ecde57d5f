//! What each chip's media hardware takes. `None` is a figure that we did not find, on which nothing
//! is reported.

use core::ops::RangeInclusive;

use crate::chip::Product;
use crate::validator::prelude::*;

pub(crate) const SMALLEST_PICTURE: [u32; 2] = [10, 6];
pub(crate) const JPEG_SIDES: RangeInclusive<u32> = 32..=8192;
pub(crate) const WIDTH_STRIDES: RangeInclusive<u32> = 32..=16384;
/// What width strides, the left edge of a paste, and the height strides of JPEG are multiples of.
pub(crate) const STEP: u32 = 16;
/// An input with a longer side is large.
pub(crate) const LARGE_SIDE: u32 = 4096;

/// Ranges of `acldvppPixelFormat`, and their names.
#[derive(Clone, Copy)]
pub(crate) struct Formats(&'static [RangeInclusive<i32>], pub &'static str);

impl Formats {
    pub const SEMIPLANAR_420: Self = Self(&[1..=2], "NV12 or NV21");
    pub const JPEG_INPUTS: Self = Self(&[1..=2, 7..=10], "NV12, NV21 or packed 4:2:2");
    pub const GREY: Self = Self(&[0..=0], "`PIXEL_FORMAT_YUV_400`");
    pub const MAPPED: Self =
        Self(&[0..=4, 11..=13], "grey, semi-planar 4:2:0 or 4:2:2, packed 4:4:4, RGB or BGR");
    pub const COUNTED: Self = Self(&[0..=13], "a format without opacity, other than 4:4:0");

    pub fn has(self, format: PixelFormat) -> bool {
        self.0.iter().any(|range| range.contains(&format.0))
    }
}

/// How strides are aligned. Width strides are in [`WIDTH_STRIDES`], and multiples of [`STEP`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Strides {
    /// A row holds a multiple of [`STEP`] pixels, and height strides are even.
    Pixels,
    /// Height strides are even where rows share their colour.
    Bytes,
}

#[derive(Clone, Copy)]
pub(crate) struct Figures {
    pub largest_input: Option<[u32; 2]>,
    pub largest_output: Option<[u32; 2]>,
    pub inputs: Option<Formats>,
    pub large_inputs: Option<Formats>,
    pub outputs: Option<Formats>,
    pub strides: Option<Strides>,
    /// A grey picture takes as many bytes as one in 4:2:0.
    pub pads_grey: bool,
    pub needs_even_outputs: bool,
    pub needs_even_regions: bool,
    pub aligns_pastes: bool,
    /// How many times a side may shrink, and grow.
    pub scales: Option<[u32; 2]>,
    pub last_interpolation: Option<u32>,
    pub jpeg_outputs: Option<Formats>,
    /// What a decoded JPEG's width stride is a multiple of.
    pub jpeg_width_step: Option<u32>,
    pub last_decoder: Option<u32>,
    pub encodes_video: Option<bool>,
    /// In kilobits a second.
    pub highest_bit_rate: u32,
    /// It converts colours, halves pictures, adds borders and works with histograms in calls of their own.
    pub has_filters: Option<bool>,
}

/// What holds on every chip whose figures we have.
const COMMON: Figures = Figures {
    largest_input: Some([8192, 8192]),
    largest_output: Some([4096, 8192]),
    inputs: None,
    large_inputs: None,
    outputs: None,
    strides: None,
    pads_grey: false,
    needs_even_outputs: true,
    needs_even_regions: false,
    aligns_pastes: true,
    scales: None,
    last_interpolation: None,
    jpeg_outputs: None,
    jpeg_width_step: None,
    last_decoder: None,
    encodes_video: None,
    highest_bit_rate: 614_400,
    has_filters: None,
};

const FIRST_GENERATION: Figures = Figures {
    largest_output: Some([4096, 4096]),
    inputs: Some(Formats(&[0..=19], "a grey, semi-planar, packed or RGB format other than 4:4:0")),
    outputs: Some(Formats::SEMIPLANAR_420),
    strides: Some(Strides::Pixels),
    pads_grey: true,
    needs_even_regions: true,
    last_interpolation: Some(4),
    jpeg_outputs: Some(Formats(
        &[1..=2, 4..=4, 6..=6, 1001..=1001, 10000..=10000],
        "NV12, NV21, a semi-planar YVU format or `PIXEL_FORMAT_UNKNOWN`",
    )),
    jpeg_width_step: Some(128),
    last_decoder: Some(31),
    encodes_video: Some(false),
    highest_bit_rate: 30_000,
    has_filters: Some(false),
    ..COMMON
};

impl Figures {
    pub fn of(chip: Option<Chip>) -> &'static Self {
        // One of the vendor's own samples scales to 513 by 513, so some chip takes that.
        let Some(chip) = chip else { return &Self { needs_even_outputs: false, ..COMMON } };
        match chip.product() {
            Product::Atlas200 => &Self {
                large_inputs: Some(Formats::SEMIPLANAR_420),
                scales: Some([32, 16]),
                encodes_video: Some(true),
                ..FIRST_GENERATION
            },
            Product::Training => &FIRST_GENERATION,
            Product::Inference => &Self {
                largest_output: Some([4096, 4096]),
                inputs: Some(Formats(
                    &[0..=17, 1000..=1001],
                    "a grey, semi-planar, packed or RGB format of 8 bits",
                )),
                large_inputs: Some(Formats(&[0..=10], "grey, semi-planar or packed 4:2:2")),
                outputs: Some(Formats(
                    &[0..=4, 11..=17],
                    "grey, semi-planar 4:2:0 or 4:2:2, packed 4:4:4, or an RGB format",
                )),
                strides: Some(Strides::Bytes),
                last_interpolation: Some(2),
                jpeg_outputs: Some(Formats(
                    &[0..=6, 1000..=1001, 10000..=10000],
                    "grey, a semi-planar format or `PIXEL_FORMAT_UNKNOWN`",
                )),
                jpeg_width_step: Some(64),
                last_decoder: Some(255),
                has_filters: Some(true),
                encodes_video: Some(true),
                ..COMMON
            },
            Product::Atlas200I => &Self {
                needs_even_regions: true,
                jpeg_width_step: Some(64),
                encodes_video: Some(true),
                ..COMMON
            },
            Product::AtlasA2 => &Self {
                needs_even_regions: true,
                jpeg_width_step: Some(64),
                encodes_video: Some(false),
                ..COMMON
            },
            Product::AtlasA3 => {
                &Self { needs_even_regions: true, encodes_video: Some(false), ..COMMON }
            }
            Product::Ascend950Pr | Product::Ascend950Dt => {
                &Self { largest_input: None, largest_output: None, aligns_pastes: false, ..COMMON }
            }
        }
    }

    pub fn layout(&self, format: PixelFormat) -> Option<PixelLayout> {
        let mut layout = format.layout()?;
        if self.pads_grey && format == PixelFormat::YUV_400 {
            layout.halves = 3;
        }
        Some(layout)
    }

    /// The smallest width stride that is known to be needed for a crop, a paste or a resize.
    pub fn least_width_stride(&self, layout: PixelLayout, width: u32) -> u32 {
        let row = match self.strides {
            None => return width.saturating_mul(layout.pixel_bytes),
            Some(Strides::Pixels) => round_up(width, STEP).saturating_mul(layout.pixel_bytes),
            Some(Strides::Bytes) => round_up(width.saturating_mul(layout.pixel_bytes), STEP),
        };
        row.max(*WIDTH_STRIDES.start())
    }

    pub fn height_step(&self, layout: PixelLayout) -> u32 {
        match self.strides {
            Some(Strides::Pixels) => 2,
            Some(Strides::Bytes) if layout.pairs_rows => 2,
            _ => 1,
        }
    }
}

pub(crate) fn round_up(value: u32, step: u32) -> u32 {
    value.checked_next_multiple_of(step).unwrap_or(u32::MAX)
}
