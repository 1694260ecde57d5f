//! An ONNX model that is ready to run.

use std::fmt;

use super::graph::Graph;
use super::value::Value;
use super::{Outcome, describe, encoding, shape};
use crate::tensor::type_name;
use crate::{Description, Error, ErrorKind, Tensor, tensor_size};

/// An ONNX model that is ready to run on the CPU. It needs the feature `onnx`.
///
/// ```
/// use aclguard_model_file::onnx::{Builder, Twin};
/// use aclguard_model_file::{DataType, Tensor};
///
/// let file = Builder::new("double")
///     .input(Tensor::new("x", DataType::FLOAT, [-1]))
///     .output(Tensor::new("y", DataType::FLOAT, [-1]))
///     .node("sum", "Add", ["x", "x"], ["y"])
///     .build();
///
/// let outputs = Twin::load(&file)?.run(&[(&[1], &1.5_f32.to_le_bytes())])?;
/// assert_eq!(outputs[0].bytes, 3_f32.to_le_bytes());
/// # Ok::<(), aclguard_model_file::Error>(())
/// ```
///
/// A twin gives the answer that ONNX Runtime gives on a CPU, or its load fails and names the node
/// that it cannot run. An NPU rounds in its own way, so these are not an NPU's results.
pub struct Twin {
    description: Description,
    graph: Graph,
}

/// What a run gives for one output.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output {
    /// Its shape in this run.
    pub shape: Vec<i64>,
    /// Its elements, little-endian, in the type that the description gives.
    pub bytes: Vec<u8>,
}

impl Twin {
    /// Loads the bytes of an `.onnx` file that holds its own weights.
    pub fn load(file: &[u8]) -> Result<Self, Error> {
        Self::parse(file).map_err(Error::without_code)
    }

    fn parse(file: &[u8]) -> Result<Self, Error> {
        let (graph, opset) = &describe::decode(file)?;
        let description = describe::describe(graph)?;
        let inputs = Vec::from_iter(description.inputs.iter().map(|input| input.data_type));
        let graph = Graph::plan(graph, *opset, &inputs, &[])?;
        for (output, &computed) in description.outputs.iter().zip(&graph.output_types) {
            if output.data_type != computed {
                let (name, declared) = (&output.name, output.type_name());
                let computed = type_name(computed);
                let message =
                    format!("output {name:?} is {declared}, and is computed as {computed}");
                return Err(Error::corrupt(message));
            }
        }
        Ok(Self { description, graph })
    }

    /// Its inputs, outputs and operators. A symbolic dimension is -1, and in an input it makes the
    /// model dynamic. There is no chip, gear or work memory.
    pub fn description(&self) -> &Description {
        &self.description
    }

    /// Runs it on a shape and little-endian elements for each input. Bytes beyond those that the
    /// shape needs are ignored.
    pub fn run(&self, inputs: &[(&[i64], &[u8])]) -> Result<Vec<Output>, Error> {
        self.compute(inputs).map_err(|reason| Error::new(ErrorKind::Run, reason))
    }

    fn compute(&self, inputs: &[(&[i64], &[u8])]) -> Outcome<Vec<Output>> {
        let (wanted, given) = (self.description.inputs.len(), inputs.len());
        if wanted != given {
            return Err(format!("the model takes {wanted} inputs, and was given {given}"));
        }
        let mut values = Vec::new();
        for (input, (shape, bytes)) in self.description.inputs.iter().zip(inputs) {
            let value = read_input(input, shape, bytes);
            values.push(value.map_err(|reason| format!("input {:?} {reason}", input.name))?);
        }
        let results = self.graph.run(values, &[])?;
        let outputs = self.description.outputs.iter().zip(results).map(|(output, value)| {
            let shape = value.shape().iter().map(|&size| size as i64).collect();
            Ok(Output { shape, bytes: encoding::encode(output.data_type, &value)? })
        });
        outputs.collect()
    }
}

impl fmt::Debug for Twin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Twin").field("description", &self.description).finish_non_exhaustive()
    }
}

fn read_input(input: &Tensor, shape: &[i64], bytes: &[u8]) -> Outcome<Value> {
    let size = tensor_size(input.data_type, shape).filter(|_| fits(&input.shape, shape));
    let size = size.ok_or_else(|| format!("is {:?}, and was given {shape:?}", input.shape))?;
    let bytes = usize::try_from(size).ok().and_then(|size| bytes.get(..size)).ok_or_else(|| {
        format!("needs {size} bytes for {shape:?}, and was given {}", bytes.len())
    })?;
    shape::sizes(shape)
        .and_then(|shape| encoding::decode(input.data_type, &shape, bytes))
        .map_err(|reason| format!("cannot be read: {reason}"))
}

fn fits(declared: &[i64], shape: &[i64]) -> bool {
    let agrees = |(&declared, &dim): (&i64, &i64)| declared < 0 || declared == dim;
    declared == [-2] || (declared.len() == shape.len() && declared.iter().zip(shape).all(agrees))
}
