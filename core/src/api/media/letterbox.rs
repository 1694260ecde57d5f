//! Scaling a picture to fit another in its own proportions, with grey bars at two sides.

use aclguard_hal::Region;

use super::canvas::Target;
use super::{Canvas, MediaStream, Picture, Shape, figures};
use crate::api::prelude::*;
use crate::api::transfer;
use crate::validator::media::figures::{Figures, SMALLEST_PICTURE, STEP, Strides};

/// The U and V of every grey.
const NO_COLOUR: u8 = 128;

/// Where [`MediaStream::letterbox`] has put a picture. Each pair is along the width, then the height.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Letterbox {
    /// The pixels that one pixel of the input has become. The two differ a little, as the sides are even.
    pub scale: [f32; 2],
    /// The input's first pixel. It is as near the middle as the chip's alignment allows.
    pub offset: [u32; 2],
    /// The pixels that the input takes up.
    pub size: [u32; 2],
}

impl Letterbox {
    /// Takes a point of the output, such as a corner of a detected box, back to the input.
    pub fn to_input(&self, point: [f32; 2]) -> [f32; 2] {
        [0, 1].map(|axis| (point[axis] - self.offset[axis] as f32) / self.scale[axis])
    }

    pub(super) fn new(figures: &Figures, input: Shape, output: Shape) -> Self {
        let [from, to] = [input, output].map(|shape| shape.sides.map(|side| (side & !1).max(2)));
        // The other side, rounded to the nearest even number, when the one along `axis` has this length.
        let other = |axis: usize, length: u32| {
            let (own, other) = (u64::from(from[axis]), u64::from(from[1 - axis]));
            let rounded = (other * u64::from(length) + own) / (2 * own) * 2;
            rounded.max(SMALLEST_PICTURE[1 - axis].into()).min(to[1 - axis].into()) as u32
        };
        let is_wider =
            u64::from(from[0]) * u64::from(to[1]) >= u64::from(from[1]) * u64::from(to[0]);
        let mut size = if is_wider { [to[0], other(0, to[0])] } else { [other(1, to[1]), to[1]] };
        // The first chips write whole steps of a row, which would leave a stripe beside the picture.
        if figures.strides == Some(Strides::Pixels)
            && (STEP..to[0]).contains(&size[0])
            && size[0] % STEP != 0
        {
            size[0] = size[0] / STEP * STEP;
            size[1] = other(0, size[0]);
        }
        let offset = [(to[0] - size[0]) / 2 / STEP * STEP, (to[1] - size[1]) / 4 * 2];
        Self { scale: [0, 1].map(|axis| size[axis] as f32 / from[axis] as f32), offset, size }
    }

    pub(super) fn paste(&self) -> Region {
        let [right, bottom] = [0, 1].map(|axis| self.offset[axis] + self.size[axis] - 1);
        Region { left: self.offset[0], right, top: self.offset[1], bottom }
    }
}

/// Whether a fill of each plane with one byte can make it grey.
pub(super) fn require_fillable(shape: Shape) -> Result<()> {
    let is_packed_yuv =
        shape.layout.pixel_bytes == 2 || shape.format == PixelFormat::YUV_PACKED_444;
    if is_packed_yuv { Err(Invalid::PixelFormat(shape.format).into()) } else { Ok(()) }
}

impl<H: Hal> MediaStream<'_, H> {
    /// Queues the tasks that scale `input` to the largest size in its own proportions that fits
    /// `output`, and set the rest of that to `grey`. The output cannot be packed YUV.
    #[track_caller]
    pub fn letterbox(
        &mut self,
        input: &Picture<'_, H>,
        output: &mut impl Canvas,
        grey: u8,
    ) -> Result<Letterbox> {
        let (site, output) = (Site::caller(), output.target()?);
        let letterbox = Letterbox::new(figures(self.owner.caller()), input.shape, output.shape);
        let regions = [input.shape.whole(), letterbox.paste()];
        require_fillable(output.shape)?;
        self.judge_scale(input, &output, regions, site)?;
        self.fill_bars(&output, &letterbox, grey, site)?;
        self.scale(input, &output, Some(regions), site).map(|()| letterbox)
    }

    /// The bars' rows are not in one piece, so it fills the whole picture.
    pub(super) fn fill_bars(
        &self,
        output: &Target<'_>,
        letterbox: &Letterbox,
        grey: u8,
        site: Site,
    ) -> Result<()> {
        if letterbox.size == output.shape.sides {
            return Ok(());
        }
        output.planes.into_iter().zip([grey, NO_COLOUR]).try_for_each(|(plane, byte)| {
            // SAFETY: the target borrows the device memory exclusively, and `self` keeps the stream alive.
            unsafe { transfer::fill(self.owner.caller(), plane, byte, Some(self.ids()), site) }
        })
    }
}
