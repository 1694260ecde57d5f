//! A description as an `.om` image, with no kernels or tasks. Its weights are its twin, or else zeros.

use std::ops::Range;

use prost::Message;

use super::container::{self, HEADER_SIZE, MAGIC, VERSION, field};
use super::proto::{self, Attribute, Descriptor, Ints, List, Node, Rows, Value};
use super::{aipp, interface};
use crate::tensor::type_in_graph;
use crate::{Description, GearKind, Gears, Tensor};

pub fn write(model: &Description, twin: Option<&[u8]>) -> Vec<u8> {
    let partitions = [
        (container::INTERFACE, interface(model)),
        (container::GRAPH, graph(model, twin.is_some()).encode_to_vec()),
        (container::WEIGHTS, twin.map_or_else(|| vec![0; model.weight_size as usize], Vec::from)),
        (container::TASKS, proto::Tasks { memory_size: model.work_size }.encode_to_vec()),
    ];
    let fields = [
        (field::NAME, model.name.as_bytes()),
        (field::SUB_MODELS, &[1]),
        (field::DYNAMIC, &[model.is_dynamic.into()]),
    ];
    pack(&fields, &partitions)
}

/// A header with these fields besides the common ones, a partition table, and the partitions.
pub fn pack(fields: &[(Range<usize>, &[u8])], partitions: &[(u64, Vec<u8>)]) -> Vec<u8> {
    let mut image = vec![0; HEADER_SIZE];
    image.extend((partitions.len() as u64).to_le_bytes());
    let mut offset = 0;
    for (kind, bytes) in partitions {
        image.extend([*kind, offset, bytes.len() as u64].map(u64::to_le_bytes).as_flattened());
        offset += bytes.len() as u64;
    }
    partitions.iter().for_each(|(_, bytes)| image.extend(bytes));

    let body = (image.len() - HEADER_SIZE) as u64;
    let mut set = |range: Range<usize>, bytes: &[u8]| {
        image[range].iter_mut().zip(bytes).for_each(|(to, from)| *to = *from)
    };
    set(0..MAGIC.len(), MAGIC);
    set(field::HEADER_SIZE, &HEADER_SIZE.to_le_bytes());
    set(field::VERSION, &VERSION.to_le_bytes());
    set(field::LENGTH, &body.to_le_bytes());
    fields.iter().for_each(|(range, bytes)| set(range.clone(), bytes));
    image
}

fn count(count: usize) -> [u8; 4] {
    (count as u32).to_le_bytes()
}

fn interface(model: &Description) -> Vec<u8> {
    let (inputs, outputs) = (tensors(&model.inputs), tensors(&model.outputs));
    let mut records = vec![(interface::INPUTS, inputs), (interface::OUTPUTS, outputs)];
    if let Some(gears) = &model.gears {
        let mut values = count(gears.list.len()).to_vec();
        if gears.kind != GearKind::Batch {
            values.extend(gears.list.iter().flat_map(|gear| count(gear.values.len())));
        }
        values.extend(gears.list.iter().flat_map(|it| &it.values).flat_map(|it| it.to_le_bytes()));
        let kind = match gears.kind {
            GearKind::Batch => interface::BATCH_GEARS,
            GearKind::Resolution => interface::RESOLUTION_GEARS,
            GearKind::Dims => interface::DIMS_GEARS,
        };
        records.push((kind, values));
        records.push((interface::OUTPUT_SHAPES, ragged(&output_shapes(gears))));
        records.push((interface::INPUT_ORDER, ragged(&input_order(model, gears))));
    }
    let record = |(kind, payload): (u32, Vec<u8>)| {
        [&kind.to_le_bytes()[..], &count(payload.len()), &payload].concat()
    };
    records.into_iter().flat_map(record).collect()
}

fn tensors(tensors: &[Tensor]) -> Vec<u8> {
    let mut bytes = count(tensors.len()).to_vec();
    for tensor in tensors {
        let shape: Vec<u8> = tensor.shape.iter().flat_map(|dim| dim.to_le_bytes()).collect();
        let bounds = tensor.ranges.iter().flat_map(|&(least, greatest)| [least, greatest]);
        let ranges: Vec<u8> = bounds.flat_map(i64::to_le_bytes).collect();
        let parts = [tensor.name.as_bytes(), &shape, &shape, &ranges];
        bytes.extend(tensor.size.to_le_bytes());
        bytes.extend([tensor.format.0, tensor.data_type.0].map(i32::to_le_bytes).as_flattened());
        bytes.extend(parts.map(|part| count(part.len())).as_flattened());
        bytes.extend(parts.concat());
    }
    bytes
}

fn ragged(texts: &[Vec<u8>]) -> Vec<u8> {
    let lengths = texts.iter().flat_map(|text| count(text.len()));
    count(texts.len()).into_iter().chain(lengths).chain(texts.concat()).collect()
}

fn output_shapes(gears: &Gears) -> Vec<Vec<u8>> {
    let mut entries = Vec::new();
    for (index, gear) in gears.list.iter().enumerate() {
        for (output, shape) in gear.output_shapes.iter().enumerate() {
            let dims: String = shape.iter().map(|dim| format!(",{dim}")).collect();
            entries.push(format!("{index},{output}{dims}").into());
        }
    }
    entries
}

fn input_order(model: &Description, gears: &Gears) -> Vec<Vec<u8>> {
    gears.input_order.iter().map(|&index| model.inputs[index].name.clone().into()).collect()
}

fn graph(model: &Description, has_twin: bool) -> proto::Model {
    let mut nodes = Vec::new();
    for (index, input) in (0..).zip(&model.inputs) {
        let mut attributes = aipp::attributes(model, input);
        attributes.push(int(proto::INDEX, index));
        nodes.push(Node {
            attributes,
            inputs: vec![descriptor(input)],
            outputs: vec![descriptor(input)],
            ..node(&input.name, "Data")
        });
    }
    nodes.extend(model.operators.iter().map(|it| node(&it.name, &it.op_type)));
    let names: Vec<Vec<u8>> = model.outputs.iter().map(|it| it.name.clone().into()).collect();
    let mut outputs = Node {
        source_names: names.clone(),
        source_indexes: vec![0; names.len()],
        inputs: model.outputs.iter().map(descriptor).collect(),
        ..node("Node_Output", "NetOutput")
    };
    for (descriptor, output) in outputs.inputs.iter_mut().zip(&model.outputs) {
        descriptor.attributes.push(int(proto::OUTPUT_SIZE, output.size.cast_signed()));
    }
    if let Some(gears) = &model.gears {
        nodes.push(gear_choice(model, gears));
        outputs.attributes.push(texts(proto::OUTPUT_SHAPES, output_shapes(gears)));
    }
    nodes.push(outputs);

    let zero_copy_size = int(proto::ZERO_COPY_SIZE, model.zero_copy_size.cast_signed());
    let stand_in = int(proto::STAND_IN, has_twin.into());
    let mut attributes = vec![texts(proto::OUTPUT_NAMES, names), zero_copy_size, stand_in];
    attributes.extend(model.chip.as_deref().map(|chip| text(proto::CHIP, chip)));
    let graph = proto::Graph { nodes: nodes.iter().map(Node::encode_to_vec).collect() };
    proto::Model { name: model.name.clone().into(), graphs: vec![graph], attributes }
}

fn gear_choice(model: &Description, gears: &Gears) -> Node {
    let kind = match gears.kind {
        GearKind::Batch => 1,
        GearKind::Resolution => 2,
        GearKind::Dims => 3,
    };
    let mut attributes = vec![
        int(proto::GEAR_COUNT, gears.list.len() as i64),
        int(proto::GEAR_KIND, kind),
        texts(proto::INPUT_ORDER, input_order(model, gears)),
    ];
    for (index, gear) in gears.list.iter().enumerate() {
        let ints = gear.values.iter().map(|value| value.cast_signed()).collect();
        let name = format!("{}{index}", proto::GEAR_VALUES);
        attributes.push(list(&name, List { ints, ..List::default() }));
    }
    Node { attributes, ..node("gear_choice", "Case") }
}

fn node(name: &str, op_type: &str) -> Node {
    Node { name: name.into(), op_type: op_type.into(), ..Node::default() }
}

fn descriptor(tensor: &Tensor) -> Descriptor {
    let rows = tensor.ranges.iter().map(|&range| Ints { values: <[_; 2]>::from(range).into() });
    let ranges = Value { rows: Some(Rows { rows: rows.collect() }), ..Value::default() };
    let format = int(proto::FORMAT, tensor.format.0.into());
    Descriptor {
        data_type: type_in_graph(tensor.data_type),
        shape: Ints { values: tensor.shape.clone() },
        layout: tensor.format_name().into(),
        attributes: vec![format, attribute(proto::RANGES, ranges)],
        size: tensor.size.cast_signed(),
    }
}

pub fn text(name: &str, text: &str) -> Attribute {
    attribute(name, Value { text: Some(text.into()), ..Value::default() })
}

pub fn attribute(name: &str, value: Value) -> Attribute {
    Attribute { key: name.into(), value: Some(Box::new(value)) }
}

pub fn int(name: &str, value: i64) -> Attribute {
    attribute(name, Value { int: Some(value), ..Value::default() })
}

fn list(name: &str, list: List) -> Attribute {
    attribute(name, Value { list: Some(list), ..Value::default() })
}

pub fn texts(name: &str, texts: Vec<Vec<u8>>) -> Attribute {
    list(name, List { texts, ..List::default() })
}
