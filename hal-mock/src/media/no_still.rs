//! Stands for `still.rs` without the feature `media`.

use super::{FileHeader, FileKind, Image, Interpolation};

pub fn scale(image: Image, size: (usize, usize), _: Interpolation) -> Result<Image, String> {
    if (image.width, image.height) == size { Ok(image) } else { needs_feature("scaling") }
}

pub fn header(_: FileKind, _: &[u8]) -> Result<FileHeader, String> {
    needs_feature("reading a picture's file")
}

pub fn decode(_: FileKind, _: &[u8]) -> Result<Image, String> {
    needs_feature("decoding")
}

pub fn encode_jpeg(_: Image, _: u32) -> Result<Vec<u8>, String> {
    needs_feature("encoding")
}

fn needs_feature<T>(work: &str) -> Result<T, String> {
    Err(format!("{work} needs the feature `media` of aclguard-hal-mock"))
}
