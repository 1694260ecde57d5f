//! Media processing.

mod pixels;

pub use pixels::{PixelFormat, PixelLayout};
