//! The operators of the older interface, `aclop`, as calls of their `aclnn` equivalents.

use std::collections::BTreeMap;

use crate::refusal::{Checked, computed_if, require};
use crate::{Argument, Kernel, Refusal, prepare};

/// `ACL_FORMAT_NCHW` and `ACL_FORMAT_ND`.
const PLANAR: [i32; 2] = [0, 2];

/// Checks a run of the operator of type `name`, such as `Conv2D`, and returns its kernel.
///
/// Inputs and outputs are tensors, or NULL where an optional one is left out.
pub fn prepare_single(
    name: &str,
    inputs: &[Argument],
    outputs: &[Argument],
    attributes: &BTreeMap<String, Argument>,
) -> Result<Kernel, Refusal> {
    let what = format!("the `aclop` operator {name}");
    let kernel = match name {
        "Conv2D" => convolution(inputs, outputs, attributes, false),
        // Its first input only repeats the output's shape.
        "Conv2DTranspose" => convolution(inputs.get(1..).unwrap_or(&[]), outputs, attributes, true),
        _ => return Err(Refusal::NotComputed { what }),
    };
    kernel.map_err(|refusal| match refusal {
        Refusal::NotComputed { what: how } => {
            let how = how.split_once(" with ").map_or(&*how, |(_, how)| how);
            Refusal::NotComputed { what: format!("{what} with {how}") }
        }
        other => other,
    })
}

fn convolution(
    inputs: &[Argument],
    outputs: &[Argument],
    attributes: &BTreeMap<String, Argument>,
    transposed: bool,
) -> Checked<Kernel> {
    let operand = |all: &[Argument], at: usize| all.get(at).cloned().unwrap_or(Argument::Null);
    for tensor in inputs.iter().chain(outputs).flat_map(Argument::tensors) {
        computed_if!(PLANAR.contains(&tensor.format), "format {}", tensor.format);
    }
    computed_if!(operand(inputs, 3) == Argument::Null, "an offset of the weights");
    let four = |name: &str, default: Option<i64>| {
        let values = match attributes.get(name) {
            Some(Argument::Integers(values)) => values.clone(),
            _ => default.map_or(Vec::new(), |default| vec![default; 4]),
        };
        require!(values.len() == 4, 0, "`{name}` has {} values, and needs 4", values.len());
        Ok(values)
    };
    // The first two values are for the batch and the channels.
    let two = |name, default| four(name, default).map(|all| Argument::Integers(all[2..].to_vec()));
    let arguments = [
        operand(inputs, 0),
        operand(inputs, 1),
        operand(inputs, 2),
        two("strides", None)?,
        Argument::Integers(four("pads", None)?),
        two("dilations", Some(1))?,
        Argument::Integer(transposed.into()),
        two("output_padding", Some(0))?,
        attributes.get("groups").cloned().unwrap_or(Argument::Integer(1)),
        operand(outputs, 0),
        Argument::Integer(0),
    ];
    prepare("aclnnConvolution", &arguments)
}
