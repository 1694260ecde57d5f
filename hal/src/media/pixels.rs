//! Pixel formats, and how many bytes a picture of each takes.

use crate::handles::enumeration;

enumeration! {
    /// How a picture's pixels are stored (`acldvppPixelFormat`).
    PixelFormat, "PIXEL_FORMAT_": YUV_400 YUV_SEMIPLANAR_420 YVU_SEMIPLANAR_420 YUV_SEMIPLANAR_422
    YVU_SEMIPLANAR_422 YUV_SEMIPLANAR_444 YVU_SEMIPLANAR_444 YUYV_PACKED_422 UYVY_PACKED_422
    YVYU_PACKED_422 VYUY_PACKED_422 YUV_PACKED_444 RGB_888 BGR_888 ARGB_8888 ABGR_8888 RGBA_8888
    BGRA_8888 YUV_SEMIPLANAR_440 YVU_SEMIPLANAR_440 UNKNOWN
}

/// The arithmetic of a [`PixelFormat`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PixelLayout {
    /// The bytes of a pixel in the first plane. A width stride counts bytes.
    pub pixel_bytes: u32,
    /// The size of all planes, in halves of the first.
    pub halves: u32,
    /// Two pixels side by side share their colour.
    pub pairs_columns: bool,
    /// Two rows share their colour.
    pub pairs_rows: bool,
}

impl PixelFormat {
    /// The usual name of [`YUV_SEMIPLANAR_420`](Self::YUV_SEMIPLANAR_420).
    pub const NV12: Self = Self::YUV_SEMIPLANAR_420;
    /// The usual name of [`YVU_SEMIPLANAR_420`](Self::YVU_SEMIPLANAR_420).
    pub const NV21: Self = Self::YVU_SEMIPLANAR_420;

    /// `None` for [`UNKNOWN`](Self::UNKNOWN), and for a format that has no constant here.
    pub const fn layout(self) -> Option<PixelLayout> {
        let (pixel_bytes, halves, pairs_columns, pairs_rows) = match self {
            Self::YUV_400 => (1, 2, false, false),
            Self::NV12 | Self::NV21 => (1, 3, true, true),
            Self::YUV_SEMIPLANAR_422 | Self::YVU_SEMIPLANAR_422 => (1, 4, true, false),
            Self::YUV_SEMIPLANAR_440 | Self::YVU_SEMIPLANAR_440 => (1, 4, false, true),
            Self::YUV_SEMIPLANAR_444 | Self::YVU_SEMIPLANAR_444 => (1, 6, false, false),
            Self::YUYV_PACKED_422
            | Self::UYVY_PACKED_422
            | Self::YVYU_PACKED_422
            | Self::VYUY_PACKED_422 => (2, 2, true, false),
            Self::YUV_PACKED_444 | Self::RGB_888 | Self::BGR_888 => (3, 2, false, false),
            Self::ARGB_8888 | Self::ABGR_8888 | Self::RGBA_8888 | Self::BGRA_8888 => {
                (4, 2, false, false)
            }
            _ => return None,
        };
        Some(PixelLayout { pixel_bytes, halves, pairs_columns, pairs_rows })
    }
}

impl PixelLayout {
    /// The bytes of a picture with these strides.
    pub const fn size(self, width_stride: u32, height_stride: u32) -> u64 {
        (width_stride as u64 * height_stride as u64).saturating_mul(self.halves as u64) / 2
    }
}
