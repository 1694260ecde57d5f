//! A model's twin: the ONNX file that it was compiled from, run on the CPU.
//!
//! ```
//! use aclguard_model_file::onnx::{Builder, Twin};
//! use aclguard_model_file::{DataType, Tensor};
//!
//! let file = Builder::new("double")
//!     .input(Tensor::new("x", DataType::FLOAT, [-1]))
//!     .output(Tensor::new("y", DataType::FLOAT, [-1]))
//!     .node("sum", "Add", ["x", "x"], ["y"])
//!     .build();
//!
//! let outputs = Twin::load(&file)?.run(&[(&[1], &1.5_f32.to_le_bytes())])?;
//! assert_eq!(outputs[0].bytes, 3_f32.to_le_bytes());
//! # Ok::<(), aclguard_model_file::Error>(())
//! ```
//!
//! It computes in `float32` and `int32` whatever the model's types are, so its results are close to
//! an NPU's and not the same.

mod builder;
mod describe;
mod proto;
mod values;

use std::collections::HashMap;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

pub use builder::Builder;
use prost::Message;
use rten::{LoadErrorKind, ModelOptions, NodeId};

use crate::{Description, Error, ErrorKind, Tensor};

/// An ONNX model that is ready to run.
pub struct Twin {
    description: Description,
    model: rten::Model,
    inputs: Vec<NodeId>,
    outputs: Vec<NodeId>,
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
        let not_onnx = |cause: &dyn fmt::Display| {
            Error::new(ErrorKind::NotAModel, format!("it is not a whole ONNX model: {cause}"))
        };
        let mut model = proto::Model::decode(file).map_err(|error| not_onnx(&error))?;
        let (Some(_), Some(graph), [_, ..]) =
            (model.ir_version, &mut model.graph, &model.operator_sets[..])
        else {
            return Err(not_onnx(&"it lacks a version, a graph or an operator set"));
        };
        let description = describe::describe(graph)?;
        add_kernel_shapes(graph);
        // The library's parser trusts lengths and nesting, so it gets only what ours has accepted.
        let checked = model.encode_to_vec();
        drop(model);
        // Optimizing would run operators during the load.
        let load = || ModelOptions::with_all_ops().enable_optimization(false).load(checked);
        let model = guarded(ErrorKind::Corrupt, load)?.map_err(|error| match error.kind() {
            LoadErrorKind::ParseError => Error::corrupt(error),
            _ => Error::new(ErrorKind::Unsupported, format!("it cannot be run here: {error}")),
        })?;
        let ids = |tensors: &[Tensor]| {
            let ids = tensors.iter().map(|it| model.node_id(&it.name).map_err(Error::corrupt));
            ids.collect::<Result<Vec<_>, _>>()
        };
        let (inputs, outputs) = (ids(&description.inputs)?, ids(&description.outputs)?);
        Ok(Self { description, model, inputs, outputs })
    }

    /// Its inputs, outputs and operators. A symbolic dimension is -1, and in an input it makes the
    /// model dynamic. There is no chip, gear or work memory.
    pub fn description(&self) -> &Description {
        &self.description
    }

    /// Runs it on a shape and little-endian elements for each input. Bytes beyond those that the
    /// shape needs are ignored.
    pub fn run(&self, inputs: &[(&[i64], &[u8])]) -> Result<Vec<Output>, Error> {
        let (wanted, given) = (self.inputs.len(), inputs.len());
        if wanted != given {
            return Err(failed(format!("the model takes {wanted} inputs, and was given {given}")));
        }
        let mut values = Vec::new();
        for (index, &(shape, bytes)) in inputs.iter().enumerate() {
            let value = values::decode(&self.description.inputs[index], shape, bytes)?;
            values.push((self.inputs[index], value.into()));
        }
        let results = guarded(ErrorKind::Run, || self.model.run(values, &self.outputs, None))?
            .map_err(|error| failed(format!("the run failed: {error}")))?;
        self.description
            .outputs
            .iter()
            .zip(results)
            .map(|(it, value)| values::encode(it, value))
            .collect()
    }
}

impl fmt::Debug for Twin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Twin").field("description", &self.description).finish_non_exhaustive()
    }
}

/// ONNX lets a convolution leave out what its weights imply, and the library needs it said.
fn add_kernel_shapes(graph: &mut proto::Graph) {
    const NAME: &str = "kernel_shape";
    let shapes: HashMap<_, _> =
        graph.constants.iter().map(|it| (&it.name, &it.shape[..])).collect();
    for node in &mut graph.nodes {
        if matches!(&*node.op_type, "Conv" | "ConvInteger" | "ConvTranspose")
            && node.attributes.iter().all(|attribute| attribute.name != NAME)
            && let Some([_, _, kernel @ ..]) = node.inputs.get(1).and_then(|it| shapes.get(it))
            && kernel.len() <= 3
        {
            node.attributes.push(proto::Attribute::ints(NAME, kernel));
        }
    }
}

fn failed(message: String) -> Error {
    Error::new(ErrorKind::Run, message)
}

/// Some of the library's operators assert what a model can get wrong.
fn guarded<T>(kind: ErrorKind, call: impl FnOnce() -> T) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(call)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no reason given");
        Error::new(kind, format!("the ONNX library gave up: {text}"))
    })
}
