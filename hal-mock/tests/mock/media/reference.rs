//! Pictures in plain arithmetic.

use aclguard_hal::{PictureDesc, Region};

#[derive(Clone, Debug, PartialEq)]
pub struct Plane {
    pub width: usize,
    pub height: usize,
    pub samples: Vec<u8>,
}

impl Plane {
    pub fn new(width: usize, height: usize, sample: impl Fn(usize, usize) -> u8) -> Self {
        let samples = (0..width * height).map(|index| sample(index % width, index / width));
        Self { width, height, samples: samples.collect() }
    }

    pub fn at(&self, x: usize, y: usize) -> u8 {
        self.samples[y * self.width + x]
    }

    pub fn cropped(&self, Region { left, right, top, bottom }: Region) -> Self {
        let (width, height) = ((right - left + 1) as usize, (bottom - top + 1) as usize);
        Self::new(width, height, |x, y| self.at(x + left as usize, y + top as usize))
    }

    /// Bilinear, with pixels' centres aligned.
    pub fn scaled(&self, width: usize, height: usize) -> Self {
        let place = |index: usize, to: usize, from: usize| {
            let at = ((index as f64 + 0.5) * from as f64 / to as f64 - 0.5).max(0.0);
            ((at as usize).min(from - 1), (at as usize + 1).min(from - 1), at.fract())
        };
        Self::new(width, height, |x, y| {
            let (left, right, across) = place(x, width, self.width);
            let (top, bottom, down) = place(y, height, self.height);
            let mix = |a: f64, b: f64, share: f64| a + (b - a) * share;
            let row = |y| mix(self.at(left, y).into(), self.at(right, y).into(), across);
            mix(row(top), row(bottom), down).round() as u8
        })
    }

    /// The mean of each two by two.
    pub fn halved(&self) -> Self {
        Self::new(self.width / 2, self.height / 2, |x, y| {
            let four =
                [(0, 0), (1, 0), (0, 1), (1, 1)].map(|it| self.at(2 * x + it.0, 2 * y + it.1));
            (four.map(f64::from).iter().sum::<f64>() / 4.0).round() as u8
        })
    }

    #[track_caller]
    pub fn assert_near(&self, expected: &Self, tolerance: u8) {
        assert_eq!((self.width, self.height), (expected.width, expected.height));
        let errors = self.samples.iter().zip(&expected.samples).map(|(a, b)| a.abs_diff(*b));
        let worst = errors.max().unwrap();
        assert!(worst <= tolerance, "off by {worst} at {}x{}", self.width, self.height);
    }
}

/// Every sample differs from its neighbours, so that a shift by one shows.
pub fn noise(width: usize, height: usize, seed: u64) -> Plane {
    Plane::new(width, height, |x, y| {
        fastrand::Rng::with_seed(seed << 32 | (y * width + x) as u64).u8(..)
    })
}

/// As smooth as a photograph's colours, and the same at any size.
pub fn waves(width: usize, height: usize, phase: f64) -> Plane {
    Plane::new(width, height, |x, y| {
        let (x, y) = ((x as f64 + 0.5) / width as f64, (y as f64 + 0.5) / height as f64);
        (128.0 + 30.0 * (3.0 * x + phase).sin() + 20.0 * (2.0 * y - phase).cos()) as u8
    })
}

/// The three planes of an NV12 picture.
pub fn from_nv12((desc, bytes): &(PictureDesc, Vec<u8>)) -> [Plane; 3] {
    let (width, height, stride) =
        (desc.width as usize, desc.height as usize, desc.width_stride as usize);
    let colour = |first: usize| {
        let start = stride * desc.height_stride as usize + first;
        Plane::new(width / 2, height / 2, |x, y| bytes[start + y * stride + 2 * x])
    };
    [Plane::new(width, height, |x, y| bytes[y * stride + x]), colour(0), colour(1)]
}

/// Its padding is 0.
pub fn to_nv12(desc: &PictureDesc, [luma, u, v]: &[Plane; 3]) -> Vec<u8> {
    let (mut bytes, stride) = (vec![0; desc.size as usize], desc.width_stride as usize);
    for (x, y) in (0..luma.height).flat_map(|y| (0..luma.width).map(move |x| (x, y))) {
        bytes[y * stride + x] = luma.at(x, y);
        let pair = (desc.height_stride as usize + y / 2) * stride + x / 2 * 2;
        (bytes[pair], bytes[pair + 1]) = (u.at(x / 2, y / 2), v.at(x / 2, y / 2));
    }
    bytes
}

/// The planes of a picture with `N` bytes a pixel.
pub fn from_packed<const N: usize>((desc, bytes): &(PictureDesc, Vec<u8>)) -> [Plane; N] {
    let (width, height, stride) =
        (desc.width as usize, desc.height as usize, desc.width_stride as usize);
    std::array::from_fn(|plane| Plane::new(width, height, |x, y| bytes[y * stride + x * N + plane]))
}

pub fn to_packed(stride: usize, rows: usize, planes: &[Plane]) -> Vec<u8> {
    let sample = |x: usize, y| {
        let (plane, x) = (&planes[x % planes.len()], x / planes.len());
        if x < plane.width && y < plane.height { plane.at(x, y) } else { 0 }
    };
    Plane::new(stride, rows, sample).samples
}
