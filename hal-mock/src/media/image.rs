//! A picture apart from its place in memory.

/// Every plane has a sample for every pixel, with no padding.
#[derive(Clone)]
pub(crate) struct Image {
    pub width: usize,
    pub height: usize,
    /// Otherwise it is YUV.
    pub is_rgb: bool,
    /// Three, and a fourth if it has opacity.
    pub planes: Vec<Vec<u8>>,
}

/// The colour samples of a grey pixel.
pub(super) const NO_COLOUR: u8 = 128;

/// BT.601 at full range, as in JPEG.
fn yuv_of([r, g, b]: [f32; 3]) -> [f32; 3] {
    let y = 0.299 * r + 0.587 * g + 0.114 * b;
    [y, (b - y) / 1.772 + 128.0, (r - y) / 1.402 + 128.0]
}

fn rgb_of([y, u, v]: [f32; 3]) -> [f32; 3] {
    let (r, b) = (y + 1.402 * (v - 128.0), y + 1.772 * (u - 128.0));
    [r, (y - 0.299 * r - 0.114 * b) / 0.587, b]
}

impl Image {
    pub fn converted(mut self, to_rgb: bool) -> Self {
        if let ([first, second, third, ..], true) = (&mut *self.planes, self.is_rgb != to_rgb) {
            let convert = if to_rgb { rgb_of } else { yuv_of };
            for ((a, b), c) in first.iter_mut().zip(second).zip(third) {
                [*a, *b, *c] = convert([*a, *b, *c].map(f32::from)).map(|it| (it + 0.5) as u8);
            }
        }
        Self { is_rgb: to_rgb, ..self }
    }
}

#[cfg(feature = "media")]
impl Image {
    /// From pixels of up to four samples. With one or two, the first is grey and the second opacity.
    pub(super) fn from_pixels(
        (width, height): (usize, usize),
        samples: usize,
        is_rgb: bool,
        pixels: &[u8],
    ) -> Self {
        let plane = |first| Vec::from_iter(pixels.iter().skip(first).step_by(samples).copied());
        let mut planes = Vec::from_iter((0..samples).map(plane));
        if samples < 3 {
            let colour = if is_rgb { plane(0) } else { vec![NO_COLOUR; width * height] };
            planes.splice(1..1, [colour.clone(), colour]);
        }
        Self { width, height, is_rgb, planes }
    }

    /// An image of another size, each of whose pixels is the one at `source(column, row)` here.
    pub(super) fn rearranged(
        &self,
        (width, height): (usize, usize),
        source: impl Fn(usize, usize) -> (usize, usize),
    ) -> Self {
        let places = (0..height).flat_map(|row| (0..width).map(move |column| (column, row)));
        let indices = places.map(|(x, y)| source(x, y)).map(|(x, y)| y * self.width + x);
        let planes = self.planes.iter().map(|it| indices.clone().map(|index| it[index]).collect());
        Self { width, height, is_rgb: self.is_rgb, planes: planes.collect() }
    }
}
