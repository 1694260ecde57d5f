//! The turn that a camera notes in a JPEG file, and that the decoder undoes.

use super::Image;

const ORIENTATION_TAG: u32 = 0x0112;
const ENTRY_BYTES: usize = 12;

/// The value of the Exif tag.
#[derive(Clone, Copy)]
pub(super) struct Orientation(u32);

impl Orientation {
    /// Upright, unless the Exif data can be read and says otherwise.
    pub fn of(exif: Option<&[u8]>) -> Self {
        Self(exif.and_then(find_tag).unwrap_or(1))
    }

    pub fn upright_size<T>(self, width: T, height: T) -> (T, T) {
        if matches!(self.0, 5..=8) { (height, width) } else { (width, height) }
    }

    pub fn undo(self, image: Image) -> Image {
        let (size, right, bottom) =
            (self.upright_size(image.width, image.height), image.width - 1, image.height - 1);
        match self.0 {
            2..=8 => image.rearranged(size, |x, y| match self.0 {
                2 => (right - x, y),
                3 => (right - x, bottom - y),
                4 => (x, bottom - y),
                5 => (y, x),
                6 => (y, bottom - x),
                7 => (right - y, bottom - x),
                _ => (right - y, x),
            }),
            _ => image,
        }
    }
}

fn find_tag(tiff: &[u8]) -> Option<u32> {
    let number = |at: usize, size: usize| {
        let (bytes, join) =
            (tiff.get(at..)?.get(..size)?, |n, byte: &u8| n << 8 | u32::from(*byte));
        Some(match tiff.starts_with(b"II") {
            true => bytes.iter().rfold(0, join),
            false => bytes.iter().fold(0, join),
        })
    };
    let directory = number(4, 4)? as usize;
    let mut entries =
        (0..number(directory, 2)? as usize).map(|it| directory + 2 + it * ENTRY_BYTES);
    number(entries.find(|entry| number(*entry, 2) == Some(ORIENTATION_TAG))? + 8, 2)
}
