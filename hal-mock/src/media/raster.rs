//! Where each sample of a picture lies, by its format and its strides.

use aclguard_hal::{PictureDesc, PixelFormat, Region};

use super::image::{Image, NO_COLOUR};

const OPAQUE: u8 = 255;

/// The samples of one kind.
#[derive(Clone, Copy)]
struct Component {
    start: u64,
    /// From one sample to the next.
    step: u64,
    /// From one row of samples to the next.
    pitch: u64,
    /// The columns and the rows of pixels that share a sample, as powers of two.
    shared: (u32, u32),
}

impl Component {
    fn offset(self, column: usize, row: usize) -> u64 {
        let (column, row) = ((column >> self.shared.0) as u64, (row >> self.shared.1) as u64);
        self.start.saturating_add(row.saturating_mul(self.pitch)).saturating_add(column * self.step)
    }
}

/// A picture's layout, with all its samples within its size.
pub(crate) struct Raster {
    width: u32,
    height: u32,
    is_rgb: bool,
    /// In the order of an image's planes.
    components: Vec<Component>,
    /// The bytes up to its last sample.
    pub extent: usize,
}

/// Each component's first byte within a pixel, a pair of pixels or a pair of colour samples.
fn order(format: PixelFormat) -> Option<&'static [u64]> {
    use PixelFormat as F;
    Some(match format {
        F::YUV_400 => &[0],
        F::NV12 | F::YUV_SEMIPLANAR_422 | F::YUV_SEMIPLANAR_440 | F::YUV_SEMIPLANAR_444 => {
            &[0, 0, 1]
        }
        F::NV21 | F::YVU_SEMIPLANAR_422 | F::YVU_SEMIPLANAR_440 | F::YVU_SEMIPLANAR_444 => {
            &[0, 1, 0]
        }
        F::YUYV_PACKED_422 => &[0, 1, 3],
        F::UYVY_PACKED_422 => &[1, 0, 2],
        F::YVYU_PACKED_422 => &[0, 3, 1],
        F::VYUY_PACKED_422 => &[1, 2, 0],
        F::YUV_PACKED_444 | F::RGB_888 => &[0, 1, 2],
        F::BGR_888 => &[2, 1, 0],
        F::ARGB_8888 => &[1, 2, 3, 0],
        F::ABGR_8888 => &[3, 2, 1, 0],
        F::RGBA_8888 => &[0, 1, 2, 3],
        F::BGRA_8888 => &[2, 1, 0, 3],
        _ => return None,
    })
}

impl Raster {
    pub fn of(desc: &PictureDesc) -> Result<Self, String> {
        let PictureDesc { size, format, width, height, width_stride, height_stride, .. } = *desc;
        let Some((layout, order)) = format.layout().zip(order(format)) else {
            return Err(format!("the format {format:?} is not simulated"));
        };
        if width == 0 || height == 0 {
            return Err(format!("it has {width}x{height} pixels"));
        }
        let (pixel, pitch) = (u64::from(layout.pixel_bytes), u64::from(width_stride));
        let shared = (u32::from(layout.pairs_columns), u32::from(layout.pairs_rows));
        let row_bytes = u64::from(width).next_multiple_of(1 << shared.0) * pixel;
        if pitch < row_bytes {
            return Err(format!("a row has {row_bytes} bytes, and the width stride is {pitch}"));
        }
        if height_stride < height {
            return Err(format!("it has {height} rows, and the height stride is {height_stride}"));
        }
        let component = |(index, &start): (usize, &u64)| match (index, pixel) {
            (0, _) => Component { start, step: pixel, pitch, shared: (0, 0) },
            (_, 1) => {
                let start = start + pitch * u64::from(height_stride);
                Component { start, step: 2, pitch: (pitch * 2) >> shared.0, shared }
            }
            _ => Component { start, step: pixel << shared.0, pitch, shared },
        };
        let components = Vec::from_iter(order.iter().enumerate().map(component));
        let last = components.iter().map(|it| it.offset(width as usize - 1, height as usize - 1));
        let extent = last.fold(0, u64::max).saturating_add(1);
        if extent > u64::from(size) {
            let needed = layout.size(width_stride, height_stride).max(extent);
            return Err(format!(
                "{format:?} with the strides {width_stride} and {height_stride} takes {needed} bytes, \
                 and its size is {size}"
            ));
        }
        let is_rgb = pixel > 2 && format != PixelFormat::YUV_PACKED_444;
        Ok(Self { width, height, is_rgb, components, extent: extent as usize })
    }

    /// The region, or else the whole picture.
    pub fn area(&self, region: Option<Region>) -> Result<Area, String> {
        let (width, height) = (self.width, self.height);
        let whole = Region { left: 0, right: width - 1, top: 0, bottom: height - 1 };
        let Region { left, right, top, bottom } = region.unwrap_or(whole);
        if left > right || top > bottom || right >= width || bottom >= height {
            return Err(format!(
                "columns {left} to {right} and rows {top} to {bottom} are no part of its \
                 {width}x{height} pixels"
            ));
        }
        let [left, right, top, bottom] = [left, right, top, bottom].map(|edge| edge as usize);
        Ok(Area { left, top, width: right - left + 1, height: bottom - top + 1 })
    }

    /// `bytes` are the first [`extent`](Self::extent) of the picture.
    pub fn read(&self, bytes: &[u8], Area { left, top, width, height }: Area) -> Image {
        let plane = |component: &Component| {
            let mut plane = Vec::with_capacity(width * height);
            for row in top..top + height {
                let offsets = (left..left + width).map(|column| component.offset(column, row));
                plane.extend(offsets.map(|offset| bytes[offset as usize]));
            }
            plane
        };
        let mut planes = Vec::from_iter(self.components.iter().map(plane));
        planes.resize_with(planes.len().max(3), || vec![NO_COLOUR; width * height]);
        Image { width, height, is_rgb: self.is_rgb, planes }
    }

    /// Fills the area from the image's top left corner. A shared sample is the mean of its pixels.
    pub fn write(&self, bytes: &mut [u8], area: Area, image: Image) {
        let mut image = image.converted(self.is_rgb);
        let pixels = image.width * image.height;
        image.planes.resize_with(self.components.len(), || vec![OPAQUE; pixels]);
        for (component, plane) in self.components.iter().zip(&image.planes) {
            for rows in groups(area.top, area.height, component.shared.1) {
                for columns in groups(area.left, area.width, component.shared.0) {
                    let line = |row| &plane[row * image.width..][columns.clone()];
                    let sum: usize = rows.clone().flat_map(line).map(|it| usize::from(*it)).sum();
                    let count = rows.len() * columns.len();
                    let offset = component.offset(area.left + columns.start, area.top + rows.start);
                    bytes[offset as usize] = ((sum + count / 2) / count) as u8;
                }
            }
        }
    }
}

/// Some pixels of a [`Raster`].
#[derive(Clone, Copy)]
pub(crate) struct Area {
    left: usize,
    top: usize,
    pub width: usize,
    pub height: usize,
}

/// The runs of `count` pixels from `first` that share a sample, counted from `first`.
fn groups(first: usize, count: usize, shift: u32) -> impl Iterator<Item = std::ops::Range<usize>> {
    (first >> shift..=(first + count - 1) >> shift).map(move |sample| {
        (sample << shift).saturating_sub(first)..(((sample + 1) << shift) - first).min(count)
    })
}
