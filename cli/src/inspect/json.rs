//! A model's description as one line of JSON.

use std::io;

use aclguard_model_file::{AippField, AippMode, Description, Preprocessing, Tensor, aipp_fields};
use serde::Serialize;
use serde_json::{Value, json};

use super::{aipp_format, gear_kind};

#[derive(Serialize)]
struct Line<'a> {
    file: &'a str,
    name: &'a str,
    chip: Option<&'a str>,
    compiler_version: Option<&'a str>,
    stand_in: bool,
    dynamic: bool,
    work_size: u64,
    zero_copy_size: u64,
    weight_size: u64,
    inputs: Vec<Buffer<'a>>,
    outputs: Vec<Buffer<'a>>,
    gear_kind: Option<&'a str>,
    gears: Vec<Gear<'a>>,
    operators: Vec<Operator<'a>>,
}

#[derive(Serialize)]
struct Buffer<'a> {
    name: &'a str,
    r#type: String,
    format: String,
    shape: &'a [i64],
    ranges: &'a [(i64, i64)],
    size: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    aipp: Option<Value>,
}

#[derive(Serialize)]
struct Gear<'a> {
    values: &'a [u64],
    output_shapes: &'a [Vec<i64>],
}

#[derive(Serialize)]
struct Operator<'a> {
    name: &'a str,
    r#type: &'a str,
}

pub fn render(file: &str, model: &Description) -> io::Result<String> {
    let gears = model.gears.iter().flat_map(|gears| &gears.list);
    let gears = gears.map(|it| Gear { values: &it.values, output_shapes: &it.output_shapes });
    let operators = model.operators.iter();
    let line = Line {
        file,
        name: &model.name,
        chip: model.chip.as_deref(),
        compiler_version: model.compiler_version.as_deref(),
        stand_in: model.is_stand_in,
        dynamic: model.is_dynamic,
        work_size: model.work_size,
        zero_copy_size: model.zero_copy_size,
        weight_size: model.weight_size,
        inputs: model.inputs.iter().map(buffer).collect(),
        outputs: model.outputs.iter().map(buffer).collect(),
        gear_kind: model.gears.as_ref().map(|gears| gear_kind(gears.kind)),
        gears: gears.collect(),
        operators: operators.map(|it| Operator { name: &it.name, r#type: &it.op_type }).collect(),
    };
    Ok(printable_ascii(&serde_json::to_string(&line)?) + "\n")
}

fn buffer(tensor: &Tensor) -> Buffer<'_> {
    let Tensor { name, shape, ranges, size, .. } = tensor;
    let (r#type, format) = (tensor.type_name(), tensor.format_name());
    Buffer {
        name,
        r#type,
        format,
        shape,
        ranges,
        size: *size,
        aipp: tensor.aipp.as_deref().map(aipp),
    }
}

fn aipp(aipp: &Preprocessing) -> Value {
    let settings = match aipp.mode {
        AippMode::Static(settings) => settings,
        AippMode::Dynamic(index) => {
            return json!({ "aipp_mode": "dynamic", "settings_input": index, "shape": aipp.shape });
        }
    };
    let mut fields = json!({ "aipp_mode": "static", "shape": aipp.shape });
    for (name, field) in aipp_fields(&settings) {
        fields[name] = match field {
            AippField::Flag(is_on) => is_on.into(),
            AippField::Int(number) => number.into(),
            AippField::Float(number) => number.into(),
        };
    }
    fields["input_format"] = aipp_format(settings.format).into();
    fields["padding_value"] = aipp.padding_value.into();
    fields
}

/// JSON may hold some characters raw that a terminal acts on. They occur only within strings.
fn printable_ascii(json: &str) -> String {
    let mut text = String::new();
    for unit in json.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte @ b' '..=b'~') => text.push(byte.into()),
            _ => text += &format!("\\u{unit:04x}"),
        }
    }
    text
}
