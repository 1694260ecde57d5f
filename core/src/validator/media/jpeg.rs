//! As much of a JPEG's header as the rules need.

/// What the bytes that a JPEG call reads begin with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Jpeg {
    Frame { coding: Coding, width: u32, height: u32 },
    Jpeg2000,
    Unreadable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coding {
    Sequential,
    Progressive,
    Arithmetic,
}

impl Jpeg {
    pub fn parse(bytes: &[u8]) -> Self {
        match bytes {
            [0xFF, 0xD8, segments @ ..] => first_frame(segments).unwrap_or(Self::Unreadable),
            [0xFF, 0x4F, 0xFF, 0x51, ..] | [0, 0, 0, 12, b'j', b'P', ..] => Self::Jpeg2000,
            _ => Self::Unreadable,
        }
    }
}

fn first_frame(mut rest: &[u8]) -> Option<Jpeg> {
    let number = |high, low| u16::from_be_bytes([high, low]);
    loop {
        let skipped = match *rest {
            // Decoders pass over stray bytes and padding, and these markers have no length.
            [0..=0xFE, ..] | [0xFF, 0 | 1 | 0xD0..=0xD7 | 0xFF, ..] => 1,
            [0xFF, 0xD8..=0xDA, ..] => return None,
            [0xFF, marker @ (0xC0..=0xC2 | 0xC9 | 0xCA), _, _, _, h1, h0, w1, w0, ..] => {
                let coding = match marker {
                    0xC0 | 0xC1 => Coding::Sequential,
                    0xC2 => Coding::Progressive,
                    _ => Coding::Arithmetic,
                };
                let (width, height) = (number(w1, w0).into(), number(h1, h0).into());
                return Some(Jpeg::Frame { coding, width, height });
            }
            [0xFF, _, high, low, ..] => 2 + usize::from(number(high, low)),
            _ => return None,
        };
        rest = rest.get(skipped..)?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A comment that holds the bytes of a frame header, padding, and the real one.
    fn file(marker: u8) -> [u8; 27] {
        let mut bytes = *b"\xFF\xD8\xFF\xFE\0\x0B\xFF\xC0\0\0\0\0\x01\0\x01\xFF\xFF\xFF?\0\x11\x08\x01\xE0\x02\x80\x03";
        bytes[18] = marker;
        bytes
    }

    #[test]
    fn the_first_frame_gives_the_coding_and_the_size() {
        use Coding::*;
        for (marker, coding) in [(0xC0, Sequential), (0xC2, Progressive), (0xC9, Arithmetic)] {
            assert_eq!(Jpeg::parse(&file(marker)), Jpeg::Frame { coding, width: 640, height: 480 });
        }
    }

    #[test]
    fn other_bytes_are_unreadable() {
        (0..26).for_each(|cut| assert_eq!(Jpeg::parse(&file(0xC0)[..cut]), Jpeg::Unreadable));
        assert_eq!(Jpeg::parse(&file(0xDA)), Jpeg::Unreadable);
        assert_eq!(Jpeg::parse(b"\x89PNG\r\n"), Jpeg::Unreadable);
        assert_eq!(Jpeg::parse(b"\0\0\0\x0CjP  "), Jpeg::Jpeg2000);
    }
}
