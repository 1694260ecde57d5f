//! `aclAippInfo`, which a backend reads and the simulated C interface writes.

use super::{Aipp, AippFormat, AippPicture, ColourMatrix, DataType, IoDims, TensorFormat};
use crate::Region;

/// The fields before its list of shapes.
#[repr(C)]
pub struct AippHead {
    format: i32,
    sides: [u32; 2],
    crops: i8,
    crop: [u32; 4],
    resizes: i8,
    resized: [u32; 2],
    pads: i8,
    /// Left, right, top and bottom.
    padding: [u32; 4],
    converts: i8,
    swaps_colours: i8,
    starts_with_alpha: i8,
    is_single_line: i8,
    matrix: [[i32; 3]; 3],
    output_bias: [i32; 3],
    input_bias: [i32; 3],
    mean: [i32; 4],
    min: [f32; 4],
    scale: [f32; 4],
    network_format: i32,
    network_type: i32,
    network_rank: usize,
    shape_count: usize,
}

/// `aclAippDims`
#[repr(C)]
pub struct AippDims {
    pub network: IoDims,
    pub network_size: usize,
    pub output: IoDims,
    pub output_size: usize,
}

#[repr(C)]
pub struct AippInfo {
    pub head: AippHead,
    pub shapes: [AippDims; 128],
    extension: usize,
}

impl AippHead {
    pub fn new(aipp: &Aipp, network_format: TensorFormat, shape_count: usize) -> Self {
        let AippPicture { crop, padding: [top, bottom, left, right], mean, min, scale } =
            aipp.picture;
        let zeros = ColourMatrix { rows: [[0; 3]; 3], input_bias: [0; 3], output_bias: [0; 3] };
        let matrix = aipp.matrix.unwrap_or(zeros);
        Self {
            format: aipp.format.0,
            sides: [aipp.width, aipp.height],
            crops: crop.is_some().into(),
            crop: crop.map_or([0; 4], Region::start_and_sides),
            resizes: 0,
            resized: [0; 2],
            pads: (aipp.picture.padding != [0; 4]).into(),
            padding: [left, right, top, bottom],
            converts: aipp.matrix.is_some().into(),
            swaps_colours: aipp.swaps_colours.into(),
            starts_with_alpha: aipp.starts_with_alpha.into(),
            is_single_line: 0,
            matrix: matrix.rows.map(|row| row.map(i32::from)),
            output_bias: matrix.output_bias.map(i32::from),
            input_bias: matrix.input_bias.map(i32::from),
            mean: mean.map(i32::from),
            min,
            scale,
            network_format: network_format.0,
            network_type: DataType::FLOAT.0,
            network_rank: 4,
            shape_count,
        }
    }

    pub fn settings(&self) -> Aipp {
        let [left, right, top, bottom] = if self.pads != 0 { self.padding } else { [0; 4] };
        Aipp {
            format: AippFormat(self.format),
            width: self.sides[0],
            height: self.sides[1],
            swaps_colours: self.swaps_colours != 0,
            starts_with_alpha: self.starts_with_alpha != 0,
            matrix: (self.converts != 0).then(|| ColourMatrix {
                rows: self.matrix.map(|row| row.map(|it| it as i16)),
                input_bias: self.input_bias.map(|it| it as u8),
                output_bias: self.output_bias.map(|it| it as u8),
            }),
            picture: AippPicture {
                crop: Region::at(self.crop).filter(|_| self.crops != 0),
                padding: [top, bottom, left, right],
                mean: self.mean.map(|it| it as u8),
                min: self.min,
                scale: self.scale,
            },
        }
    }
}

#[cfg(all(test, target_pointer_width = "64"))]
mod tests {
    use core::mem::offset_of;

    use super::*;
    use crate::table::{Shape, TYPES};

    #[test]
    fn it_is_laid_out_as_in_c() {
        let listed = TYPES.iter().find(|(name, _)| *name == "aclAippInfo");
        let Some((_, Shape::Struct(size, fields))) = listed else { panic!("{listed:?}") };
        let offset = |name| fields.iter().find(|field| field.0 == name).unwrap().2;
        assert_eq!(size_of::<AippInfo>(), *size);
        assert_eq!(offset_of!(AippHead, padding), offset("leftPaddingSize"));
        assert_eq!(offset_of!(AippHead, scale), offset("varReciChn0"));
        assert_eq!(offset_of!(AippInfo, shapes), offset("outDims"));
    }
}
