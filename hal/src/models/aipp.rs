//! AIPP: the step at the start of a model that turns pictures into its tensor.

use crate::handles::enumeration;
use crate::{PixelFormat, Region};

const LONGEST_SIDE: u32 = 4096;
const MOST_PADDING: u32 = 32;

enumeration! {
    /// How the pictures that AIPP takes are stored (`aclAippInputFormat`).
    AippFormat, "ACL_": YUV420SP_U8 XRGB8888_U8 RGB888_U8 YUV400_U8
}

impl AippFormat {
    /// The bytes of two pixels. `None` for a format that has no constant here, and that no chip takes.
    pub const fn pair_bytes(self) -> Option<u64> {
        match self {
            Self::YUV400_U8 => Some(2),
            Self::YUV420SP_U8 => Some(3),
            Self::RGB888_U8 => Some(6),
            Self::XRGB8888_U8 => Some(8),
            _ => None,
        }
    }
}

/// What an input of a model has to do with AIPP (`aclmdlInputAippType`).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AippRole {
    /// Nothing.
    None,
    /// It takes pictures, and its settings were fixed when the model was compiled.
    Static,
    /// It takes pictures, and each run reads its settings from the input with this index.
    Dynamic(usize),
    /// It holds the settings of another input.
    Settings,
}

/// A change of colour space, in 256ths. YUV loses `input_bias` first, and RGB gains `output_bias` last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ColourMatrix {
    /// One for each channel of the result.
    pub rows: [[i16; 3]; 3],
    /// One for each of Y, U and V.
    pub input_bias: [u8; 3],
    /// Likewise.
    pub output_bias: [u8; 3],
}

impl ColourMatrix {
    /// From the YUV of a JPEG file, which is BT.601 at full range.
    pub const JPEG_TO_RGB: Self = Self {
        rows: [[256, 0, 359], [256, -88, -183], [256, 454, 0]],
        input_bias: [0, 128, 128],
        output_bias: [0; 3],
    };

    /// From BT.601 at the narrow range of video.
    pub const VIDEO_TO_RGB: Self = Self {
        rows: [[298, 0, 409], [298, -100, -208], [298, 516, 0]],
        input_bias: [16, 128, 128],
        output_bias: [0; 3],
    };
}

/// The settings of AIPP. It swaps channels, crops, converts colours, normalizes and pads, in that order.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Aipp {
    /// Of the pictures.
    pub format: AippFormat,
    /// Of each picture, whose rows have no padding. For one that has some, give its stride and crop it.
    pub width: u32,
    /// Likewise.
    pub height: u32,
    /// Swaps red and blue, or U and V.
    pub swaps_colours: bool,
    /// The unused one of four channels comes first, not last.
    pub starts_with_alpha: bool,
    /// `None` leaves the colour space as it is.
    pub matrix: Option<ColourMatrix>,
    /// What dynamic AIPP may also set for each picture of a batch.
    pub picture: AippPicture,
}

/// The settings that may differ within a batch. A channel's value becomes `(value - mean - min) * scale`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct AippPicture {
    /// The part that is used, or `None` for all of it.
    pub crop: Option<Region>,
    /// The pixels to add at the top, at the bottom, on the left and on the right: up to 32 each.
    pub padding: [u32; 4],
    /// For each channel.
    pub mean: [u8; 4],
    /// For each channel, from 0 to 255.
    pub min: [f32; 4],
    /// For each channel. The vendor calls it `var_reci`.
    pub scale: [f32; 4],
}

impl Default for AippPicture {
    fn default() -> Self {
        Self { crop: None, padding: [0; 4], mean: [0; 4], min: [0.0; 4], scale: [1.0; 4] }
    }
}

impl Aipp {
    /// Settings that change nothing.
    pub fn new(format: AippFormat, width: u32, height: u32) -> Self {
        let (swaps_colours, starts_with_alpha, picture) = Default::default();
        Self { format, width, height, swaps_colours, starts_with_alpha, matrix: None, picture }
    }

    /// The same settings, with a change of colour space.
    #[must_use]
    pub fn with_matrix(self, matrix: ColourMatrix) -> Self {
        Self { matrix: Some(matrix), ..self }
    }

    /// The same settings, with each channel's mean and standard deviation on the scale of 0 to 255.
    #[must_use]
    pub fn normalized(mut self, mean: [f32; 3], deviation: [f32; 3]) -> Self {
        self.picture.mean = [0; 4];
        self.picture.min[..3].copy_from_slice(&mean);
        self.picture.scale[..3].copy_from_slice(&deviation.map(f32::recip));
        self
    }

    /// The bytes of one picture, or 0 in an unknown format.
    pub fn picture_bytes(&self) -> u64 {
        let pixels = u64::from(self.width) * u64::from(self.height);
        pixels.saturating_mul(self.format.pair_bytes().unwrap_or(0)) / 2
    }

    /// The width and height of what the network gets.
    pub fn output_sides(&self) -> [u32; 2] {
        let whole = [0, 0, self.width, self.height];
        let [_, _, width, height] = self.picture.crop.map_or(whole, Region::start_and_sides);
        let [top, bottom, left, right] = self.picture.padding;
        [
            width.saturating_add(left).saturating_add(right),
            height.saturating_add(top).saturating_add(bottom),
        ]
    }

    /// Whether pictures of this format have the bytes that it takes, in some order of their colours.
    pub fn takes(&self, format: PixelFormat) -> bool {
        use PixelFormat as Pixel;
        match self.format {
            AippFormat::YUV420SP_U8 => matches!(format, Pixel::NV12 | Pixel::NV21),
            AippFormat::YUV400_U8 => matches!(format, Pixel::YUV_400 | Pixel::NV12 | Pixel::NV21),
            AippFormat::RGB888_U8 => {
                matches!(format, Pixel::RGB_888 | Pixel::BGR_888 | Pixel::YUV_PACKED_444)
            }
            AippFormat::XRGB8888_U8 => format.layout().is_some_and(|it| it.pixel_bytes == 4),
            _ => false,
        }
    }

    /// Why no chip can apply these settings, if that is so.
    pub fn flaw(&self) -> Option<&'static str> {
        let (width, height, crop) = (self.width, self.height, self.picture.crop);
        let is_paired = self.format == AippFormat::YUV420SP_U8;
        let is_within = |first, last, side| first <= last && last < side;
        Some(if self.format.pair_bytes().is_none() {
            "the format is not set to YUV420SP_U8, XRGB8888_U8, RGB888_U8 or YUV400_U8"
        } else if self.format == AippFormat::YUV400_U8 && self.matrix.is_some() {
            "a grey picture has no colours to convert"
        } else if !(2..=LONGEST_SIDE).contains(&width) || !(1..=LONGEST_SIDE).contains(&height) {
            "the picture's size is not set to between 2x1 and 4096x4096"
        } else if is_paired && (width | height) % 2 != 0 {
            "a YUV420SP picture has an odd width or height"
        } else if crop.is_some_and(|it| {
            !is_within(it.left, it.right, width) || !is_within(it.top, it.bottom, height)
        }) {
            "the crop does not lie within the picture"
        } else if is_paired && crop.is_some_and(|it| (it.left | it.top) % 2 != 0) {
            "the crop of a YUV420SP picture starts on an odd column or row"
        } else if self.picture.padding.iter().any(|&side| side > MOST_PADDING) {
            "a side has over 32 pixels of padding"
        } else {
            return None;
        })
    }
}

/// The bytes of the input that holds the settings for a batch.
#[doc(hidden)]
pub const fn aipp_settings_size(pictures: u64) -> u64 {
    pictures.saturating_mul(96).saturating_add(64)
}
