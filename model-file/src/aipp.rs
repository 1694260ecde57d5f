//! An input's AIPP, and the named fields in which both model files and ATC's configurations state it.

use std::array::from_fn;

use aclguard_hal::{Aipp, AippFormat, ColourMatrix, Region};

use crate::TensorFormat;

/// The name of the input that holds the settings of dynamic AIPP. Further ones start with it.
pub const AIPP_SETTINGS: &str = "ascend_dynamic_aipp_data";

/// The formats that AIPP takes, under ATC's names.
#[doc(hidden)]
pub const AIPP_FORMATS: [(&str, AippFormat); 4] = [
    ("YUV420SP_U8", AippFormat::YUV420SP_U8),
    ("XRGB8888_U8", AippFormat::XRGB8888_U8),
    ("RGB888_U8", AippFormat::RGB888_U8),
    ("YUV400_U8", AippFormat::YUV400_U8),
];

const PADDINGS: [&str; 4] =
    ["top_padding_size", "bottom_padding_size", "left_padding_size", "right_padding_size"];
const CROP: [&str; 4] = ["load_start_pos_w", "load_start_pos_h", "crop_size_w", "crop_size_h"];

/// The matrices that ATC takes where a configuration gives none: to BGR, and to YUV.
const FROM_YUV: [[i16; 3]; 3] = [[298, 516, 0], [298, -100, -208], [298, 0, 409]];
const TO_YUV: [[i16; 3]; 3] = [[66, 129, 25], [-38, -74, 112], [112, -94, -18]];
const BIAS: [u8; 3] = [16, 128, 128];

/// The AIPP that stands between an input and the network.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Preprocessing {
    /// Where its settings come from.
    pub mode: AippMode,
    /// The layout of what the network gets: `NCHW` or `NHWC`.
    pub format: TensorFormat,
    /// What the network gets under the largest gear, or nothing if the file does not say.
    pub shape: Vec<i64>,
    /// What static AIPP pads with.
    pub padding_value: f32,
}

/// No number in it is a NaN.
impl Eq for Preprocessing {}

/// Where the settings of AIPP come from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AippMode {
    /// From the file. A size of 0 stands for that of the gear.
    Static(Aipp),
    /// Each run reads them from the input with this index.
    Dynamic(usize),
}

impl Preprocessing {
    /// The width and height that the network gets.
    pub fn sides(&self) -> Option<[u32; 2]> {
        let sides = match (self.format, &self.shape[..]) {
            (TensorFormat::NHWC, &[_, height, width, _]) | (_, &[_, _, height, width]) => {
                [width, height]
            }
            _ => return None,
        };
        Some([sides[0].try_into().ok()?, sides[1].try_into().ok()?])
    }
}

/// One field of static AIPP.
#[derive(Clone, Copy, Debug, PartialEq)]
#[doc(hidden)]
pub enum AippField {
    Flag(bool),
    Int(i64),
    Float(f32),
}

/// Static settings from their fields. `network` is the width and height that stand in for a size of 0.
#[doc(hidden)]
pub fn aipp_from_fields(get: impl Fn(&str) -> Option<f64>, network: [u32; 2]) -> Aipp {
    let number =
        |name: &str, default: f64| get(name).filter(|it| it.is_finite()).unwrap_or(default);
    let is_on = |name: &str| number(name, 0.0) != 0.0;
    let size = |name: &str| number(name, 0.0) as u32;
    let side =
        |name: &str, axis: usize| Some(size(name)).filter(|&it| it > 0).unwrap_or(network[axis]);
    let format = AippFormat(number("input_format", 0.0) as i32);
    let mut aipp = Aipp::new(format, side("src_image_size_w", 0), side("src_image_size_h", 1));
    (aipp.swaps_colours, aipp.starts_with_alpha) =
        (is_on("rbuv_swap_switch"), is_on("ax_swap_switch"));
    let usual = if format == AippFormat::YUV420SP_U8 { FROM_YUV } else { TO_YUV };
    let element = |row: usize, column: usize| {
        number(&format!("matrix_r{row}c{column}"), usual[row][column].into()) as i16
    };
    let bias = |name| from_fn(|at| number(&format!("{name}_bias_{at}"), BIAS[at].into()) as u8);
    aipp.matrix = is_on("csc_switch").then(|| ColourMatrix {
        rows: from_fn(|row| from_fn(|column| element(row, column))),
        input_bias: bias("input"),
        output_bias: bias("output"),
    });
    let crop = [size(CROP[0]), size(CROP[1]), side(CROP[2], 0), side(CROP[3], 1)];
    aipp.picture.crop = Region::at(crop).filter(|_| is_on("crop"));
    aipp.picture.padding = PADDINGS.map(|name| if is_on("padding") { size(name) } else { 0 });
    let channels = |name, default| from_fn(|at| number(&format!("{name}_chn_{at}"), default));
    aipp.picture.mean = channels("mean", 0.0).map(|it| it as u8);
    aipp.picture.min = channels("min", 0.0).map(|it| it as f32);
    aipp.picture.scale = channels("var_reci", 1.0).map(|it| it as f32);
    aipp
}

/// Every field of these settings, under ATC's names.
#[doc(hidden)]
pub fn aipp_fields(aipp: &Aipp) -> Vec<(String, AippField)> {
    use AippField::{Flag, Float, Int};
    let picture = &aipp.picture;
    let plain = [
        ("input_format", Int(aipp.format.0.into())),
        ("src_image_size_w", Int(aipp.width.into())),
        ("src_image_size_h", Int(aipp.height.into())),
        ("rbuv_swap_switch", Flag(aipp.swaps_colours)),
        ("ax_swap_switch", Flag(aipp.starts_with_alpha)),
        ("crop", Flag(picture.crop.is_some())),
        ("padding", Flag(picture.padding != [0; 4])),
        ("csc_switch", Flag(aipp.matrix.is_some())),
    ];
    let crop = CROP.into_iter().zip(picture.crop.map_or([0; 4], Region::start_and_sides));
    let sizes = crop.chain(PADDINGS.into_iter().zip(picture.padding));
    let named = plain.into_iter().chain(sizes.map(|(name, size)| (name, Int(size.into()))));
    let mut fields = Vec::from_iter(named.map(|(name, field)| (name.to_owned(), field)));
    for (matrix, at) in aipp.matrix.iter().flat_map(|it| [(it, 0), (it, 1), (it, 2)]) {
        let row = matrix.rows[at].into_iter().enumerate();
        fields.extend(row.map(|(column, it)| (format!("matrix_r{at}c{column}"), Int(it.into()))));
        fields.push((format!("input_bias_{at}"), Int(matrix.input_bias[at].into())));
        fields.push((format!("output_bias_{at}"), Int(matrix.output_bias[at].into())));
    }
    for at in 0..4 {
        fields.push((format!("mean_chn_{at}"), Int(picture.mean[at].into())));
        fields.push((format!("min_chn_{at}"), Float(picture.min[at])));
        fields.push((format!("var_reci_chn_{at}"), Float(picture.scale[at])));
    }
    fields
}
