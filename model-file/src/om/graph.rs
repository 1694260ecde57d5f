//! The graph partition: operators, the model's attributes, and inputs and outputs for files that
//! have no interface partition.

use std::collections::BTreeMap;

use super::attributes::{Attributes, Dictionary};
use super::gears::RawGears;
use super::interface::Interface;
use super::proto::{self, Descriptor, Model, Node, NodeHead};
use super::{aipp, decode, text};
use crate::tensor::{format_named, type_from_graph};
use crate::{Error, ErrorKind, GEAR_SELECTOR, GearKind, Operator, Tensor, TensorFormat};

pub struct Graph<'a> {
    attributes: Attributes<'a>,
    dictionary: Dictionary<'a>,
    inputs: Vec<Node>,
    outputs: Vec<Node>,
    gear_choice: Option<Node>,
    pub operators: Vec<Operator>,
}

impl<'a> Graph<'a> {
    pub fn new(model: &'a Model) -> Result<Self, Error> {
        if model.graphs.is_empty() {
            return Err(Error::corrupt("its graph partition holds no graph"));
        }
        let attributes = Dictionary::default().resolve(&model.attributes)?;
        let mut graph = Self {
            dictionary: Dictionary::of(&attributes)?,
            attributes,
            inputs: Vec::new(),
            outputs: Vec::new(),
            gear_choice: None,
            operators: Vec::new(),
        };
        for (index, part) in model.graphs.iter().enumerate() {
            part.nodes.iter().try_for_each(|node| graph.add(node, index == 0))?;
        }
        Ok(graph)
    }

    fn add(&mut self, encoded: &[u8], is_root: bool) -> Result<(), Error> {
        let head: NodeHead = decode(encoded, "graph")?;
        let whole = || decode::<Node>(encoded, "graph");
        match &head.op_type[..] {
            b"Data" | b"RefData" | b"AippData" | b"AnnData" if is_root => {
                self.inputs.push(whole()?)
            }
            b"NetOutput" if is_root => self.outputs.push(whole()?),
            b"Data" | b"RefData" | b"AippData" | b"AnnData" | b"NetOutput" => {}
            b"Const" | b"Constant" | b"FileConstant" => {}
            // Older compilers branch within the root graph.
            b"Case" | b"StreamSwitchN" if is_root && self.chooses_gear(&whole()?)? => {
                self.gear_choice = Some(whole()?)
            }
            other => self.operators.push(Operator { name: text(&head.name), op_type: text(other) }),
        }
        Ok(())
    }

    fn chooses_gear(&self, node: &Node) -> Result<bool, Error> {
        Ok(self.dictionary.resolve(&node.attributes)?.int(proto::GEAR_COUNT).is_some())
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.attributes.get(name)?.text.as_deref().filter(|it| !it.is_empty()).map(text)
    }

    pub fn size(&self, name: &str) -> u64 {
        self.attributes.size(name).unwrap_or(0)
    }

    pub fn int(&self, name: &str) -> Option<i64> {
        self.attributes.int(name)
    }

    /// Gives each input its AIPP. `encoded` is the partition that this was read from.
    pub fn add_aipp(&self, inputs: &mut [Tensor], encoded: &[u8]) -> Result<(), Error> {
        let indexes: BTreeMap<_, _> = inputs.iter().map(|it| it.name.clone()).zip(0..).collect();
        let padding = std::cell::LazyCell::new(|| aipp::padding_value(encoded));
        for node in &self.inputs {
            if let Some(&index) = indexes.get(&text(&node.name)) {
                inputs[index].aipp =
                    aipp::read(node, &self.dictionary, &indexes, &|| *padding)?.map(Box::new);
            }
        }
        Ok(())
    }

    pub fn interface(&self, is_dynamic: bool) -> Result<Interface, Error> {
        let mut inputs = BTreeMap::new();
        for (position, node) in (0..).zip(&self.inputs) {
            let attributes = self.dictionary.resolve(&node.attributes)?;
            let index = attributes.int(proto::INDEX).unwrap_or(position);
            inputs.insert(index, self.input(node, &attributes, is_dynamic)?);
        }
        let inputs = inputs.into_values().collect();
        let mut interface = Interface { inputs, outputs: Vec::new(), gears: self.gears()? };
        let names = self.attributes.texts(proto::OUTPUT_NAMES)?;
        let node = match &self.outputs[..] {
            [] => return Ok(interface),
            [node] => node,
            _ => return Err(Error::corrupt("its graph has more than one NetOutput")),
        };
        for (index, descriptor) in node.inputs.iter().enumerate() {
            interface.outputs.push(self.output(output_name(node, index, &names)?, descriptor)?);
        }
        let attributes = self.dictionary.resolve(&node.attributes)?;
        interface.gears.output_shapes = attributes.texts(proto::OUTPUT_SHAPES)?;
        Ok(interface)
    }

    fn tensor(&self, name: String, descriptor: &Descriptor) -> Result<Tensor, Error> {
        let attributes = self.dictionary.resolve(&descriptor.attributes)?;
        let format =
            attributes.int(proto::FORMAT).and_then(|it| it.try_into().ok()).map(TensorFormat);
        let rows = attributes.get(proto::RANGES).and_then(|value| value.rows.as_ref());
        let ranges = rows.iter().flat_map(|it| &it.rows).map(|row| match row.values[..] {
            [least, greatest] => Ok((least, greatest)),
            _ => Err(Error::corrupt("the range of a dimension is not a pair")),
        });
        let data_type = type_from_graph(descriptor.data_type);
        Ok(Tensor::new(name, data_type, &descriptor.shape.values[..])
            .with_format(format.unwrap_or_else(|| format_named(&descriptor.layout)))
            .with_ranges(ranges.collect::<Result<Vec<_>, _>>()?))
    }

    fn input(&self, node: &Node, attributes: &Attributes, dynamic: bool) -> Result<Tensor, Error> {
        let descriptor = node.inputs.first();
        let descriptor = descriptor.ok_or_else(|| Error::corrupt("an input has no descriptor"))?;
        let mut tensor = self.tensor(text(&node.name), descriptor)?;
        let shape = attributes.ints("_dynamic_aipp_input_dims");
        if let Some(shape) = shape.or(attributes.ints(proto::OPEN_SHAPE)) {
            tensor.shape = shape.to_vec();
        }
        if !dynamic {
            let special = match node.outputs.first() {
                Some(it) => self.dictionary.resolve(&it.attributes)?.size("_special_input_size"),
                None => None,
            };
            tensor.size = special.unwrap_or(descriptor.size.try_into().unwrap_or(0));
        }
        Ok(tensor)
    }

    /// An output's descriptor holds a padded size, which is not the one that a program is told.
    fn output(&self, name: String, descriptor: &Descriptor) -> Result<Tensor, Error> {
        let mut tensor = self.tensor(name, descriptor)?;
        let special = self.dictionary.resolve(&descriptor.attributes)?.size(proto::OUTPUT_SIZE);
        tensor.size = special.unwrap_or(tensor.size);
        if let (TensorFormat::FRACTAL_Z, &[k, c, h, w]) = (tensor.format, &tensor.shape[..]) {
            (tensor.format, tensor.shape) = (TensorFormat::HWCN, vec![h, w, c, k]);
            if let [k, c, h, w] = tensor.ranges[..] {
                tensor.ranges = vec![h, w, c, k];
            }
        }
        Ok(tensor)
    }

    fn gears(&self) -> Result<RawGears, Error> {
        let Some(node) = &self.gear_choice else {
            if self.inputs.iter().any(|input| input.name == GEAR_SELECTOR.as_bytes()) {
                let message = "it has gears, in a form that is not read";
                return Err(Error::new(ErrorKind::Unsupported, message));
            }
            return Ok(RawGears::default());
        };
        let attributes = self.dictionary.resolve(&node.attributes)?;
        let values = (0..attributes.size(proto::GEAR_COUNT).unwrap_or(0)).map(|gear| {
            let values = attributes.ints(&format!("{}{gear}", proto::GEAR_VALUES));
            let values = values.ok_or_else(|| Error::corrupt(format!("gear {gear} is missing")))?;
            Ok(values.iter().map(|value| value.cast_unsigned()).collect())
        });
        let values: Vec<Vec<u64>> = values.collect::<Result<_, Error>>()?;
        // As in the vendor's library, the width tells a batch size from a resolution.
        let kind = match (attributes.int(proto::GEAR_KIND), values.first().map(Vec::len)) {
            (Some(3), _) => GearKind::Dims,
            (_, Some(2)) => GearKind::Resolution,
            _ => GearKind::Batch,
        };
        let input_order = attributes.texts(proto::INPUT_ORDER)?;
        Ok(RawGears { values: Some((kind, values)), input_order, output_shapes: Vec::new() })
    }
}

fn output_name(node: &Node, index: usize, names: &[Vec<u8>]) -> Result<String, Error> {
    let (source, port) = (node.source_names.get(index).zip(node.source_indexes.get(index)))
        .ok_or_else(|| Error::corrupt(format_args!("output {index} comes from no operator")))?;
    Ok(match names.get(index).filter(|_| names.len() == node.inputs.len()) {
        Some(name) if name.contains(&b':') => text(name),
        Some(name) => format!("{}:{port}", text(name)),
        None => format!("output_{index}_{}_{port}", text(source)),
    })
}
