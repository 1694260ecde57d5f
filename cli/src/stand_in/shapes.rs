//! A stand-in's inputs, outputs and gears, from the options and the ONNX file.

use aclguard_checker::words::{did_you_mean, quoted};
use aclguard_model_file::{
    Builder, DataType, GearKind, Tensor, TensorFormat, tensor_size, type_named,
};

use super::{Arguments, GearOptions, Onnx};

/// ATC's limits.
const MOST_GEARS: usize = 100;
const MOST_DIMS: usize = 128;

pub struct Gears {
    kind: GearKind,
    list: Vec<Vec<u64>>,
}

fn items(text: &str, separator: char) -> impl Iterator<Item = &str> {
    text.split(separator).map(str::trim).filter(|it| !it.is_empty())
}

impl Gears {
    pub(super) fn parse(options: &GearOptions) -> Result<Option<Self>, String> {
        let (kind, text, separator) = match options {
            GearOptions { dynamic_batch_size: Some(text), .. } => (GearKind::Batch, text, ','),
            GearOptions { dynamic_image_size: Some(text), .. } => (GearKind::Resolution, text, ';'),
            GearOptions { dynamic_dims: Some(text), .. } => (GearKind::Dims, text, ';'),
            _ => return Ok(None),
        };
        let value = |text: &str| {
            let value = text.parse::<i32>().ok().filter(|&it| it > 0).map(|it| it as u64);
            value.ok_or_else(|| {
                format!("the gear's value {} is not a positive number", quoted(text))
            })
        };
        let list: Vec<Vec<_>> = items(text, separator)
            .map(|gear| items(gear, ',').map(value).collect())
            .collect::<Result<_, _>>()?;
        if !(1..=MOST_GEARS).contains(&list.len()) {
            return Err(format!("a model has from 1 to {MOST_GEARS} gears, not {}", list.len()));
        }
        match list.iter().enumerate().find(|(index, gear)| list[..*index].contains(gear)) {
            Some((_, gear)) => Err(format!("the gear {gear:?} is given twice")),
            None => Ok(Some(Self { kind, list })),
        }
    }

    /// Each gear must have a value for exactly the open dimensions.
    fn check(&self, inputs: &[Tensor]) -> Result<(), String> {
        let open = |input: &Tensor| input.shape.iter().filter(|&&dim| dim < 0).count();
        let (values, rule) = match self.kind {
            GearKind::Batch => (1, "one dimension, its batch"),
            GearKind::Resolution => (2, "two dimensions, its height and width"),
            GearKind::Dims => (inputs.iter().map(open).sum(), ""),
        };
        if inputs.iter().all(|it| open(it) == 0) {
            return Err("gears need a dimension of -1 in `--input_shape`".into());
        } else if let Some(input) = inputs.iter().find(|it| !it.ranges.is_empty()) {
            return Err(format!(
                "{} has a range, so the model cannot have gears",
                quoted(&input.name)
            ));
        } else if let Some(input) =
            inputs.iter().find(|it| !rule.is_empty() && ![0, values].contains(&open(it)))
        {
            let (name, shape) = (quoted(&input.name), &input.shape);
            return Err(format!(
                "{name} is {shape:?}, but these gears set {rule}; give it in `--input_shape`"
            ));
        }
        let misfit = self.list.iter().find(|gear| gear.len() != values);
        misfit.map_or(Ok(()), |gear| Err(format!("the gear {gear:?} must have {values} values")))
    }

    /// The shapes of the inputs under one gear.
    fn apply(&self, gear: &[u64], inputs: &[Tensor]) -> Vec<Vec<i64>> {
        let mut values = gear.iter().cycle().map(|&it| it as i64);
        let mut fill = |&dim: &i64| if dim < 0 { values.next().unwrap_or(dim) } else { dim };
        inputs.iter().map(|input| input.shape.iter().map(&mut fill).collect()).collect()
    }
}

/// Parses `name:1,-1,2~8`. A name may hold colons of its own.
fn parse_tensor(text: &str) -> Result<Tensor, String> {
    let bad = || format!("{} is not a name and a shape, such as `image:1,3,224,224`", quoted(text));
    let (name, dims) =
        text.rsplit_once(':').filter(|(name, _)| !name.is_empty()).ok_or_else(bad)?;
    let number = |text: &str| text.trim().parse::<i64>().ok().filter(|&it| it >= -1);
    let range = |text: &str| match text.split_once('~') {
        Some((least, most)) => number(least)
            .zip(number(most))
            .filter(|&(least, most)| least >= 0 && (most < 0 || least <= most)),
        None => number(text).map(|dim| (dim.max(0), dim)),
    };
    let ranges: Vec<_> = items(dims, ',').map(range).collect::<Option<_>>().ok_or_else(bad)?;
    if ranges.len() > MOST_DIMS {
        return Err(format!("{} has over {MOST_DIMS} dimensions", quoted(name)));
    }
    let shape =
        Vec::from_iter(ranges.iter().map(|&(least, most)| if least == most { most } else { -1 }));
    let tensor = Tensor::new(name.trim(), DataType::FLOAT, shape);
    Ok(if dims.contains('~') { tensor.with_ranges(ranges) } else { tensor })
}

/// Takes ATC's names, such as `FP16`, and those that `inspect` prints.
fn parse_type(text: &str) -> Result<DataType, String> {
    let name = text.trim().to_lowercase().replace("fp", "float").replace("bf16", "bfloat16");
    type_named(&name)
        .ok_or_else(|| format!("{} is not a type, such as `FP32`, `FP16` or `UINT8`", quoted(text)))
}

pub fn position(tensors: &[Tensor], name: &str) -> Result<usize, String> {
    tensors.iter().position(|it| it.name == name).ok_or_else(|| {
        let names = || tensors.iter().map(|it| it.name.as_str());
        let all = || format!("it has {}", Vec::from_iter(names().map(quoted)).join(", "));
        format!(
            "the model has no {}; {}",
            quoted(name),
            did_you_mean(name, names()).unwrap_or_else(all)
        )
    })
}

/// Those of the ONNX file, if there is one, with what the options say of them.
fn tensors(
    file: Option<&[Tensor]>,
    shapes: Option<&str>,
    types: Option<&str>,
    has_twin: bool,
) -> Result<Vec<Tensor>, String> {
    let misfit = |name: &str, own: String| {
        format!(
            "{} is {own} in the ONNX file; export it as it is to be, or pass `--no_twin`",
            quoted(name)
        )
    };
    let mut tensors = file.unwrap_or_default().to_vec();
    for given in items(shapes.unwrap_or_default(), ';').map(parse_tensor) {
        let given = given?;
        match position(&tensors, &given.name) {
            Ok(index) if file.is_some() => {
                let own = &mut tensors[index];
                let agrees = |(&own, &given): (&i64, &i64)| own < 0 || own == given;
                let fits = own.shape.len() == given.shape.len()
                    && own.shape.iter().zip(&given.shape).all(agrees);
                if has_twin && !fits && own.shape != [-2] {
                    return Err(misfit(&own.name, format!("{:?}", own.shape)));
                }
                (own.shape, own.ranges) = (given.shape, given.ranges);
            }
            Ok(_) => return Err(format!("{} is given twice", quoted(&given.name))),
            Err(message) if file.is_some() => return Err(message),
            Err(_) => tensors.push(given),
        }
    }
    for text in items(types.unwrap_or_default(), ';') {
        let (indexes, data_type) = match text.rsplit_once(':') {
            Some((name, data_type)) => {
                (position(&tensors, name.trim()).map(|it| it..it + 1)?, data_type)
            }
            None => (0..tensors.len(), text),
        };
        let data_type = parse_type(data_type)?;
        for tensor in &mut tensors[indexes] {
            if has_twin && tensor.data_type != data_type {
                return Err(misfit(&tensor.name, tensor.type_name()));
            }
            tensor.data_type = data_type;
        }
    }
    if tensors.is_empty() {
        Err("a model needs an input and an output".into())
    } else {
        Ok(tensors)
    }
}

/// The size follows from the type and the shape as they are now.
fn sized(mut tensor: Tensor, largest: &[i64]) -> Result<Tensor, String> {
    if largest.iter().all(|&dim| dim >= 0) && tensor_size(tensor.data_type, largest).is_none() {
        return Err(format!("{} is too large", quoted(&tensor.name)));
    }
    tensor.size = tensor_size(tensor.data_type, &tensor.shape).unwrap_or(0);
    Ok(tensor)
}

pub struct Interface {
    pub inputs: Vec<Tensor>,
    gears: Option<Gears>,
    outputs: Vec<Tensor>,
    symbols: Vec<Vec<Option<[usize; 2]>>>,
    /// Outputs with no symbols take a gear's own values.
    has_onnx: bool,
}

impl Interface {
    pub(super) fn new(
        arguments: &Arguments,
        onnx: Option<&Onnx>,
        format: TensorFormat,
        gears: Option<Gears>,
    ) -> Result<Self, String> {
        let (model, has_twin) = (onnx.map(|it| &it.model), onnx.is_some() && !arguments.no_twin);
        let Arguments { input_shape, input_type, output_shape, output_type, .. } = arguments;
        let mut inputs = tensors(
            model.map(|it| &it.inputs[..]),
            input_shape.as_deref(),
            input_type.as_deref(),
            has_twin,
        )?;
        let outputs = tensors(
            model.map(|it| &it.outputs[..]),
            output_shape.as_deref(),
            output_type.as_deref(),
            has_twin,
        )?;
        inputs.iter_mut().filter(|it| it.shape.len() == 4).for_each(|input| input.format = format);
        gears.iter().try_for_each(|gears| gears.check(&inputs))?;
        let symbols = onnx.map(|it| it.symbols.clone()).unwrap_or_default();
        Ok(Self { inputs, gears, outputs, symbols, has_onnx: onnx.is_some() })
    }

    /// The input and the axis that an open dimension of an output equals.
    fn source(&self, output: usize, axis: usize) -> Option<[usize; 2]> {
        let [input, axis] = (*self.symbols.get(output)?.get(axis)?)?;
        (axis < self.inputs[input].shape.len()).then_some([input, axis])
    }

    /// Under these shapes of the inputs, which a gear with these values gives them.
    fn output_shape(&self, output: usize, inputs: &[Vec<i64>], gear: &[u64]) -> Vec<i64> {
        let is_batch = self.gears.as_ref().is_some_and(|it| it.kind == GearKind::Batch);
        let mut values = gear.iter().cycle().map(|&it| it as i64);
        let dims = self.outputs[output].shape.iter().enumerate();
        let dims = dims.map(|(axis, &dim)| match self.source(output, axis) {
            _ if dim != -1 => dim,
            Some([input, axis]) => inputs[input][axis],
            // Exporters often give the batch of an output a symbol of its own.
            None if !self.has_onnx || (is_batch && axis == 0) => values.next().unwrap_or(dim),
            None => dim,
        });
        dims.collect()
    }

    /// An output's ranges, as far as those of the inputs give them.
    fn output_ranges(&self, output: usize, shape: &[i64]) -> Option<Vec<(i64, i64)>> {
        let range = |(axis, &dim): (usize, &i64)| match self.source(output, axis) {
            Some([input, axis]) if dim < 0 => self.inputs[input].ranges.get(axis).copied(),
            _ => (dim >= 0).then_some((dim, dim)),
        };
        shape.iter().enumerate().map(range).collect::<Option<_>>().filter(|_| shape.contains(&-1))
    }

    pub fn add_to(&self, mut builder: Builder) -> Result<Builder, String> {
        let declared = Vec::from_iter(self.inputs.iter().map(|it| it.shape.clone()));
        let mut outputs = self.outputs.clone();
        for (index, output) in outputs.iter_mut().enumerate() {
            output.shape = self.output_shape(index, &declared, &[]);
            if output.ranges.is_empty() {
                output.ranges = self.output_ranges(index, &output.shape).unwrap_or_default();
            }
        }
        for input in &self.inputs {
            builder = builder.input(sized(input.clone(), &input.shape)?);
        }
        for output in &outputs {
            builder = builder.output(sized(output.clone(), &output.shape)?);
        }
        let Some(gears) = &self.gears else {
            let is_open =
                self.inputs.iter().chain(&outputs).flat_map(|it| &it.shape).any(|&dim| dim < 0);
            return Ok(if is_open { builder.dynamic() } else { builder });
        };
        for (gear, values) in gears.list.iter().enumerate() {
            let inputs = gears.apply(values, &self.inputs);
            self.inputs
                .iter()
                .zip(&inputs)
                .try_for_each(|(input, shape)| sized(input.clone(), shape).map(drop))?;
            for (index, output) in outputs.iter().enumerate() {
                let shape = self.output_shape(index, &inputs, values);
                if shape.iter().any(|&dim| dim < 0) {
                    let name = quoted(&output.name);
                    return Err(format!(
                        "the ONNX file leaves {name} at {shape:?}; give it in `--output_shape`"
                    ));
                }
                sized(output.clone(), &shape)?;
                builder = builder.output_shape(gear, index, shape);
            }
        }
        let list = gears.list.iter();
        Ok(match gears.kind {
            GearKind::Batch => builder.batch_gears(list.map(|it| it[0])),
            GearKind::Resolution => builder.resolution_gears(list.map(|it| [it[0], it[1]])),
            GearKind::Dims => builder.dims_gears(list.cloned()),
        })
    }
}
