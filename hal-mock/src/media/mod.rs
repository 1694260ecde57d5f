//! What stands in for the media engine. Nothing here touches the device, and a failure is its cause.

pub(crate) mod filters;
#[cfg(feature = "h264")]
pub(crate) mod h264;
#[cfg(not(feature = "h264"))]
#[path = "no_h264.rs"]
pub(crate) mod h264;
mod image;
#[cfg(feature = "media")]
mod orientation;
mod raster;
#[cfg(feature = "media")]
pub(crate) mod still;
#[cfg(not(feature = "media"))]
#[path = "no_still.rs"]
pub(crate) mod still;

use aclguard_hal::PixelFormat;

pub(crate) use self::image::Image;
pub(crate) use self::raster::Raster;

/// What a JPEG or PNG file says of its picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileHeader {
    /// Of the upright picture.
    pub width: u32,
    /// Likewise.
    pub height: u32,
    /// How many samples a pixel has.
    pub components: u8,
    /// The format that keeps the file's sampling, if there is one.
    pub format: Option<PixelFormat>,
}

/// The kinds of file that the engine decodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// JPEG
    Jpeg,
    /// PNG
    Png,
}

/// How a picture is scaled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Interpolation {
    /// Between the four nearest pixels, however much the picture shrinks.
    #[default]
    Bilinear,
    /// The nearest pixel.
    Nearest,
}

/// The codecs read the program's bytes, so a panic of theirs is one more way for those to be bad.
#[cfg(feature = "media")]
fn guarded<T, E: std::fmt::Display>(
    attempt: &str,
    codec: impl FnOnce() -> Result<T, E>,
) -> Result<T, String> {
    match std::panic::catch_unwind(std::panic::AssertUnwindSafe(codec)) {
        Ok(result) => {
            result.map_err(|error| format!("cannot {attempt}: {error}").trim().to_owned())
        }
        Err(_) => Err(format!("cannot {attempt}: the codec panicked")),
    }
}
