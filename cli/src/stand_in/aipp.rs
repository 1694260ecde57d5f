//! ATC's files of AIPP settings.

use std::collections::BTreeMap;
use std::path::Path;

use aclguard_checker::words::{did_you_mean, quoted};
use aclguard_model_file::{
    AIPP_FORMATS, Aipp, AippField, AippFormat, Builder, ColourMatrix, Tensor, TensorFormat,
    aipp_fields, aipp_from_fields,
};

use super::shapes::{Interface, position};
use super::text_format::{Fields, blocks};
use crate::inputs::read_text;

const LONGEST_FILE: u64 = 1 << 20;
/// The fields that are not among the settings themselves.
const OTHER_FIELDS: [(&str, AippField); 11] = [
    ("related_input_rank", AippField::Int(0)),
    ("input_edge_idx", AippField::Int(0)),
    ("max_src_image_size", AippField::Int(0)),
    ("support_rotation", AippField::Flag(false)),
    ("single_line_mode", AippField::Flag(false)),
    ("resize", AippField::Flag(false)),
    ("resize_output_w", AippField::Int(0)),
    ("resize_output_h", AippField::Int(0)),
    ("raw_rgbir_to_f16_n", AippField::Int(0)),
    ("padding_value", AippField::Float(0.0)),
    ("cpadding_value", AippField::Float(0.0)),
];

fn number(name: &str, kind: AippField, text: &str) -> Result<f64, String> {
    let (least, most) = match name {
        _ if name.starts_with("matrix") => (i16::MIN.into(), i16::MAX.into()),
        _ if ["mean_", "min_", "_bias_"].iter().any(|it| name.contains(it)) => (0.0, 255.0),
        _ if matches!(kind, AippField::Float(_)) => (-65504.0, 65504.0),
        _ => (0.0, u32::MAX.into()),
    };
    let (value, wanted) = match kind {
        _ if name == "input_format" => {
            let format = AIPP_FORMATS.iter().find(|(name, _)| *name == text);
            (
                format.map(|(_, it)| it.0.into()),
                format!("one of {}", AIPP_FORMATS.map(|it| it.0).join(", ")),
            )
        }
        AippField::Flag(_) => {
            let flag = [["false", "False", "f", "0"], ["true", "True", "t", "1"]]
                .iter()
                .position(|it| it.contains(&text));
            (flag.map(|it| it as f64), "`true` or `false`".to_owned())
        }
        AippField::Int(_) => (
            text.parse::<i64>().ok().map(|it| it as f64),
            format!("a whole number from {least} to {most}"),
        ),
        AippField::Float(_) => {
            (text.trim_end_matches('f').parse().ok(), format!("a number from {least} to {most}"))
        }
    };
    value
        .filter(|it| (least..=most).contains(it))
        .ok_or_else(|| format!("`{name}` is {}, and must be {wanted}", quoted(text)))
}

fn numbers<'a>(fields: &Fields<'a>) -> Result<BTreeMap<&'a str, f64>, String> {
    let settings =
        aipp_fields(&Aipp::new(AippFormat::RGB888_U8, 0, 0).with_matrix(ColourMatrix::JPEG_TO_RGB));
    let known = || settings.iter().map(|(name, kind)| (name.as_str(), *kind)).chain(OTHER_FIELDS);
    let parse = |name: &str, text| match known().find(|(known, _)| *known == name) {
        Some((_, kind)) => number(name, kind, text),
        None => {
            let help = did_you_mean(name, known().map(|(name, _)| name));
            Err(format!(
                "AIPP has no field {}{}",
                quoted(name),
                help.map(|it| format!("; {it}")).unwrap_or_default()
            ))
        }
    };
    let parsed = fields.iter().map(|(&name, &(line, text))| {
        parse(name, text)
            .map(|value| (name, value))
            .map_err(|reason| format!("line {line}: {reason}"))
    });
    parsed.collect()
}

fn static_settings(numbers: &BTreeMap<&str, f64>, input: &Tensor) -> Result<Aipp, String> {
    let height = if input.format == TensorFormat::NHWC { 1 } else { 2 };
    // Resolution gears leave the network's size open.
    let network = [height + 1, height].map(|axis| u32::try_from(input.shape[axis]).unwrap_or(0));
    let aipp = aipp_from_fields(|name| numbers.get(name).copied(), network);
    let [width, height] = aipp.output_sides();
    if numbers.get("resize") == Some(&1.0) {
        Err("`resize` is on, but AIPP resizes on no chip that we know".into())
    } else if !numbers.contains_key("input_format") {
        Err("static AIPP needs `input_format`".into())
    } else if network.contains(&0) {
        let is_plain = [width, height] == [0, 0];
        is_plain
            .then_some(aipp)
            .ok_or("with an open height and width, AIPP can have no size, crop or padding".into())
    } else if let Some(flaw) = aipp.flaw() {
        Err(flaw.into())
    } else if [width, height] != network {
        let [wanted_width, wanted_height] = network;
        Err(format!(
            "AIPP gives {width}x{height}, but {} takes {wanted_width}x{wanted_height}",
            quoted(&input.name)
        ))
    } else {
        Ok(aipp)
    }
}

pub fn add(
    mut builder: Builder,
    path: &Path,
    Interface { inputs, .. }: &Interface,
) -> Result<Builder, String> {
    if path.metadata().is_ok_and(|it| !it.is_file() || it.len() > LONGEST_FILE) {
        return Err("it is not a file of at most 1 MiB".into());
    }
    let (text, mut taken) = (read_text(path)?, Vec::new());
    for mut fields in blocks(&text, "aipp_op")? {
        let (mode, name) = (fields.remove("aipp_mode"), fields.remove("related_input_name"));
        let numbers = numbers(&fields)?;
        let get = |name| numbers.get(name).copied().unwrap_or(0.0);
        let index = name
            .map_or(Ok(get("related_input_rank") as usize), |(_, name)| position(inputs, name))?;
        let input = inputs.get(index).ok_or_else(|| format!("the model has no input {index}"))?;
        if input.shape.len() != 4 {
            return Err(format!(
                "AIPP needs an input with four dimensions, and {} is {:?}",
                quoted(&input.name),
                input.shape
            ));
        } else if taken.contains(&index) {
            return Err(format!("two blocks are for {}", quoted(&input.name)));
        }
        taken.push(index);
        builder = match (mode, get("max_src_image_size") as u64) {
            (Some((_, "static")), _) => builder.static_aipp_padded_with(
                index,
                static_settings(&numbers, input)?,
                get("padding_value") as f32,
            ),
            (Some((_, "dynamic")), 0) => {
                return Err("dynamic AIPP needs `max_src_image_size`".into());
            }
            (Some((_, "dynamic")), most_bytes) => builder.dynamic_aipp(index, most_bytes),
            _ => return Err("`aipp_mode` must be `static` or `dynamic`".into()),
        };
    }
    Ok(builder)
}
