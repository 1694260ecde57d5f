//! Pyramids, lookup tables, borders and histograms.

use aclguard_hal::PixelLayout;
use aclguard_hal::table::known;

use super::{Image, Interpolation, still};

/// A lookup table and a histogram each have an entry for every value of three kinds of sample.
pub(crate) const COMPONENTS: usize = 3;
pub(crate) const VALUES: usize = 256;

const CONSTANT: i64 = known("BORDER_CONSTANT");
const REPLICATE: i64 = known("BORDER_REPLICATE");
const REFLECT: i64 = known("BORDER_REFLECT");
const REFLECT_101: i64 = known("BORDER_REFLECT_101");

/// One axis of a pyramid's Gaussian filter. The square of their sum is 256.
const WEIGHTS: [u32; 5] = [1, 4, 6, 4, 1];

#[derive(Clone)]
pub(crate) enum Filter {
    /// Only the format changes.
    Convert,
    Halve,
    /// The table of each component, one after another.
    Map(Vec<u8>),
    Border(Border),
}

#[derive(Clone, Copy)]
pub(crate) struct Border {
    /// An `acldvppBorderType`.
    pub kind: i64,
    /// The left and right ones, and the top and bottom ones.
    pub widths: [[usize; 2]; 2],
    /// The samples of a constant border, in the input's colours.
    pub colour: [u8; 4],
}

/// The pixel of a row or column that stands at `place`, which may lie outside it. `None` for a constant.
fn extended(kind: i64, place: isize, length: usize) -> Option<usize> {
    let last = length as isize - 1;
    let mirrored = |period: isize, back: isize| {
        let place = place.rem_euclid(period.max(1));
        if place > last { back - place } else { place }
    };
    Some(match kind {
        _ if (0..=last).contains(&place) => place,
        REPLICATE => place.clamp(0, last),
        REFLECT => mirrored(2 * last + 2, 2 * last + 1),
        REFLECT_101 => mirrored(2 * last, 2 * last),
        _ => return None,
    } as usize)
}

impl Filter {
    /// The size of the result where the output's description leaves it open.
    pub fn natural_size(&self, image: &Image) -> [usize; 2] {
        let sides = [image.width, image.height];
        match self {
            Self::Convert | Self::Map(_) => sides,
            Self::Halve => sides.map(|side| side / 2),
            Self::Border(Border { widths, .. }) => {
                [0, 1].map(|axis| sides[axis] + widths[axis][0] + widths[axis][1])
            }
        }
    }

    pub fn apply(
        &self,
        mut image: Image,
        size: (usize, usize),
        way: Interpolation,
    ) -> Result<Image, String> {
        let (width, height) = (image.width, image.height);
        let is_half = |half: usize, side: usize| half == side / 2 || half == side.div_ceil(2);
        match self {
            Self::Border(border) => border.surround(image, size, way),
            Self::Halve if is_half(size.0, width) && is_half(size.1, height) => {
                Ok(image.halved(size))
            }
            Self::Convert if size == (width, height) => Ok(image),
            Self::Map(tables) if size == (width, height) => {
                for (plane, table) in image.planes.iter_mut().zip(tables.chunks(VALUES)) {
                    plane.iter_mut().for_each(|sample| *sample = table[usize::from(*sample)]);
                }
                Ok(image)
            }
            _ => Err(format!(
                "this task cannot make {}x{} pixels of {width}x{height}",
                size.0, size.1
            )),
        }
    }
}

impl Border {
    /// The image is scaled to what the border leaves of the size.
    fn surround(
        self,
        image: Image,
        size: (usize, usize),
        way: Interpolation,
    ) -> Result<Image, String> {
        let Self { kind, widths: [[left, right], [top, bottom]], colour } = self;
        if !(CONSTANT..=REFLECT_101).contains(&kind) {
            return Err(format!("{kind} is no type of border"));
        }
        let inner = (size.0.saturating_sub(left + right), size.1.saturating_sub(top + bottom));
        if inner.0 == 0 || inner.1 == 0 {
            return Err(format!("the border leaves nothing of {}x{} pixels", size.0, size.1));
        }
        let image = still::scale(image, inner, way)?;
        Ok(image.redrawn(size, |index, plane, column, row| {
            let column = extended(kind, column as isize - left as isize, inner.0);
            let row = extended(kind, row as isize - top as isize, inner.1);
            column.zip(row).map_or(colour[index], |(column, row)| plane[row * inner.0 + column])
        }))
    }
}

impl Image {
    /// An image of another size. `sample` is given a plane with its index, and a new column and row.
    fn redrawn(
        &self,
        (width, height): (usize, usize),
        sample: impl Fn(usize, &[u8], usize, usize) -> u8,
    ) -> Self {
        let planes = self.planes.iter().enumerate().map(|(index, plane)| {
            (0..width * height).map(|at| sample(index, plane, at % width, at / width)).collect()
        });
        Self { width, height, is_rgb: self.is_rgb, planes: planes.collect() }
    }

    fn halved(&self, size: (usize, usize)) -> Self {
        let taps = |centre: usize, length| {
            (-2..).zip(WEIGHTS).filter_map(move |(offset, weight)| {
                Some((extended(REFLECT_101, 2 * centre as isize + offset, length)?, weight))
            })
        };
        self.redrawn(size, |_, plane, column, row| {
            let line = |y: usize| -> u32 {
                taps(column, self.width)
                    .map(|(x, weight)| weight * u32::from(plane[y * self.width + x]))
                    .sum()
            };
            let sum: u32 = taps(row, self.height).map(|(y, weight)| weight * line(y)).sum();
            ((sum + 128) / 256) as u8
        })
    }

    /// How often each value occurs in each of the first `components`. A sample that pixels share counts once.
    pub fn histogram(&self, layout: PixelLayout, components: usize) -> Vec<u32> {
        let mut counts = vec![0; COMPONENTS * VALUES];
        for (index, plane) in self.planes.iter().take(components).enumerate() {
            let step = |is_shared: bool| 1 + usize::from(is_shared && index > 0);
            for row in plane.chunks(self.width).step_by(step(layout.pairs_rows)) {
                for &sample in row.iter().step_by(step(layout.pairs_columns)) {
                    counts[index * VALUES + usize::from(sample)] += 1;
                }
            }
        }
        counts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_type_of_border_extends_a_row_in_its_own_way() {
        let row = |kind, length| -> String {
            let pixel =
                |place| extended(kind, place, length).map_or('-', |at| (b'a' + at as u8) as char);
            (-4..length as isize + 4).map(pixel).collect()
        };
        assert_eq!(row(CONSTANT, 3), "----abc----");
        assert_eq!(row(REPLICATE, 3), "aaaaabccccc");
        assert_eq!(row(REFLECT, 3), "ccbaabccbaa");
        assert_eq!(row(REFLECT_101, 3), "abcbabcbabc");
        assert_eq!(row(REFLECT_101, 1), "aaaaaaaaa");
    }
}
