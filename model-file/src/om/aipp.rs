//! The attributes in which an input's node states its AIPP.

use std::collections::BTreeMap;

use super::attributes::{Attributes, Dictionary};
use super::proto::{self, Attribute, Named, Node, Value};
use super::write::{attribute, int, text, texts};
use crate::aipp::{AippField, aipp_fields, aipp_from_fields};
use crate::tensor::format_named;
use crate::{
    AIPP_SETTINGS, AippMode, Description, Error, Preprocessing, Tensor, TensorFormat, tensor_size,
};

const FIELDS: &str = "aipp";
const MODE: &str = "aipp_mode";
const STATIC: i64 = 1;
const DYNAMIC: i64 = 2;
const ROLE: &str = "_data_related_aipp_mode";
/// The name of the input with the settings, and on that one the name of the input with the pictures.
const PARTNER: &str = "_data_aipp_data_name_map";
/// For each gear: `FORMAT:TYPE:NAME:BYTES:RANK:DIMENSION,...`.
const NETWORK_INPUTS: &str = "_aipp_inputs";
const PADDING_VALUE: &str = "padding_value";

/// The format and the largest shape of what the network gets.
fn network_input(node: &Attributes) -> Result<(TensorFormat, Vec<i64>), Error> {
    let entries = node.texts(NETWORK_INPUTS)?;
    let parsed = entries.iter().filter_map(|entry| {
        let entry = str::from_utf8(entry).ok()?;
        let dims = entry.rsplit(':').next()?.split(',').map(|dim| dim.trim().parse().ok());
        let format = format_named(entry.split(':').next()?.as_bytes());
        Some((format, dims.collect::<Option<Vec<i64>>>()?))
    });
    let largest = parsed.max_by_key(|(_, shape)| tensor_size(crate::DataType::UINT8, shape));
    Ok(largest.unwrap_or((TensorFormat::NCHW, Vec::new())))
}

/// ATC keeps it only in the JSON that it hands to the kernel, on whichever node that is fused into.
pub fn padding_value(graph: &[u8]) -> Option<f64> {
    const KEY: &[u8] = b"\"padding_value\":";
    let rest = &graph[graph.windows(KEY.len()).position(|it| it == KEY)? + KEY.len()..];
    str::from_utf8(rest.split(|byte| b",}".contains(byte)).next()?).ok()?.parse().ok()
}

/// The AIPP of the input whose node this is. `indexes` are the inputs', by name.
pub fn read<'a>(
    node: &'a Node,
    dictionary: &Dictionary<'a>,
    indexes: &BTreeMap<String, usize>,
    padding: &dyn Fn() -> Option<f64>,
) -> Result<Option<Preprocessing>, Error> {
    let attributes = dictionary.resolve(&node.attributes)?;
    let fields = attributes.get(FIELDS).and_then(|value| value.named.as_ref());
    let Some(fields) = fields.filter(|_| !node.name.starts_with(AIPP_SETTINGS.as_bytes())) else {
        return Ok(None);
    };
    let fields = dictionary.resolve(&fields.attributes)?;
    let (format, shape) = network_input(&attributes)?;
    let mut aipp = Preprocessing { mode: AippMode::Dynamic(0), format, shape, padding_value: 0.0 };
    if fields.int(MODE) == Some(DYNAMIC) {
        let name = attributes.text(PARTNER).unwrap_or(AIPP_SETTINGS.as_bytes());
        let settings = indexes.get(&super::text(name)).copied();
        let missing = || Error::corrupt("no input holds the settings of its dynamic AIPP");
        aipp.mode = AippMode::Dynamic(settings.ok_or_else(missing)?);
        return Ok(Some(aipp));
    }
    let number = |name: &str| {
        let Value { int, float, flag, .. } = *fields.get(name)?;
        int.map(|it| it as f64).or(float.map(f64::from)).or(flag.map(f64::from))
    };
    let follows_gear = attributes.ints(proto::OPEN_SHAPE).is_some_and(|it| it.get(2) < Some(&0));
    let settings =
        aipp_from_fields(number, aipp.sides().filter(|_| !follows_gear).unwrap_or([0; 2]));
    if settings.picture.padding != [0; 4] {
        let value = number(PADDING_VALUE).or_else(padding);
        aipp.padding_value = value.filter(|it| it.is_finite()).unwrap_or(0.0) as f32;
    }
    Ok(Some(Preprocessing { mode: AippMode::Static(settings), ..aipp }))
}

pub fn attributes(model: &Description, input: &Tensor) -> Vec<Attribute> {
    let Some(aipp) = &input.aipp else { return Vec::new() };
    let dims = Vec::from_iter(aipp.shape.iter().map(i64::to_string)).join(",");
    let format = if aipp.format == TensorFormat::NHWC { "NHWC" } else { "NCHW" };
    let bytes = tensor_size(crate::DataType::FLOAT, &aipp.shape).unwrap_or(0);
    let entry = format!("{format}:DT_FLOAT:data:{bytes}:{}:{dims}", aipp.shape.len());
    let open = proto::List { ints: input.shape.clone(), ..Default::default() };
    let mut attributes = vec![texts(NETWORK_INPUTS, vec![entry.into()])];
    let fields = match aipp.mode {
        AippMode::Static(settings) => {
            attributes.push(text(ROLE, "static_aipp"));
            attributes
                .push(attribute(proto::OPEN_SHAPE, Value { list: Some(open), ..Value::default() }));
            let padding = (PADDING_VALUE.to_owned(), AippField::Float(aipp.padding_value));
            let fields =
                aipp_fields(&settings).into_iter().chain([padding]).map(|(name, field)| {
                    let value = match field {
                        AippField::Flag(it) => Value { flag: Some(it), ..Value::default() },
                        AippField::Int(it) => Value { int: Some(it), ..Value::default() },
                        AippField::Float(it) => Value { float: Some(it), ..Value::default() },
                    };
                    attribute(&name, value)
                });
            fields.chain([int(MODE, STATIC)]).collect()
        }
        AippMode::Dynamic(settings) => {
            attributes
                .extend([text(ROLE, "dynamic_aipp"), text(PARTNER, &model.inputs[settings].name)]);
            vec![int(MODE, DYNAMIC), int("max_src_image_size", input.size.cast_signed())]
        }
    };
    let named = Some(Named { attributes: fields });
    attributes.push(attribute(FIELDS, Value { named, ..Value::default() }));
    attributes
}
