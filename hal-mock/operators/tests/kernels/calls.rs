//! Calls that are written as JSON, in the form that `tests/reference/generate.py` describes.

use aclguard_operators::{Argument, Fault, Kernel, Refusal, Scalar, Tensor, names, prepare};
use serde_json::Value;

use crate::device::{Device, Layout, describe, encode};

#[derive(Clone)]
pub struct Case {
    pub name: String,
    pub arguments: Vec<Value>,
}

/// The stored cases, and the in-place form of each that has one.
pub fn stored() -> Vec<Case> {
    let lines = include_str!("../reference/cases.jsonl").lines();
    let (mut cases, names): (Vec<_>, _) = (lines.map(Case::parse).collect(), names());
    let in_place: Vec<_> = cases.iter().filter_map(|case| case.in_place(&names)).collect();
    cases.extend(in_place);
    cases
}

impl Case {
    pub fn parse(line: &str) -> Self {
        let mut arguments: Vec<Value> = serde_json::from_str(line).unwrap();
        Self { name: format!("aclnn{}", arguments.remove(0).as_str().unwrap()), arguments }
    }

    /// The same case, with the first argument in the place of the only output.
    fn in_place(&self, names: &[String]) -> Option<Self> {
        let name = self.name.replacen("aclnn", "aclnnInplace", 1);
        let mut arguments = self.arguments.clone();
        let out = arguments.remove(arguments.iter().position(|a| a.get("out").is_some())?);
        let first = arguments.first()?;
        let fits = first.get("type") == out.get("type") && first.get("dims") == out.get("dims");
        let is_alone = arguments.iter().all(|argument| argument.get("out").is_none());
        (fits && is_alone && names.contains(&name)).then(|| {
            arguments[0]["out"] = out["out"].clone();
            Self { name, arguments }
        })
    }

    /// Puts the tensors in a new device. `layout` is asked once for each.
    pub fn place(&self, mut layout: impl FnMut() -> Layout) -> Call {
        let mut call = Call { name: self.name.clone(), ..Call::default() };
        for value in &self.arguments {
            let argument = call.argument(value, &mut layout);
            call.arguments.push(argument);
        }
        call
    }
}

/// A call whose tensors are in a device.
#[derive(Default)]
pub struct Call {
    pub name: String,
    pub arguments: Vec<Argument>,
    pub device: Device,
    /// Each output, and the elements that it should get.
    pub outputs: Vec<(Tensor, Vec<Value>)>,
}

fn integers(value: &Value) -> Vec<i64> {
    value.as_array().unwrap().iter().map(|item| item.as_i64().unwrap()).collect()
}

fn data_type(value: &Value) -> i32 {
    value["type"].as_i64().unwrap() as i32
}

fn scalar(value: &Value) -> Scalar {
    let data_type = data_type(value);
    Scalar { data_type, bytes: encode(data_type, &value["value"]) }
}

impl Call {
    pub fn parse(line: &str) -> Self {
        Case::parse(line).place(|| Layout::Contiguous)
    }

    pub fn prepare(&self) -> Result<Kernel, Refusal> {
        prepare(&self.name, &self.arguments)
    }

    pub fn run(&mut self) -> Result<(), Fault> {
        let kernel = self.prepare().unwrap_or_else(|refusal| panic!("{}: {refusal}", self.name));
        kernel.run(&mut self.device, kernel.addresses())
    }

    fn argument(&mut self, value: &Value, layout: &mut dyn FnMut() -> Layout) -> Argument {
        match value {
            Value::Null => Argument::Null,
            Value::Bool(flag) => Argument::Integer((*flag).into()),
            Value::Number(n) => {
                n.as_i64().map_or(Argument::Float(n.as_f64().unwrap()), Argument::Integer)
            }
            Value::String(text) => Argument::Text(text.clone()),
            Value::Array(_) => Argument::Integers(integers(value)),
            Value::Object(fields) => match (fields.get("list"), fields.get("value")) {
                (Some(Value::Array(list)), _) => {
                    Argument::Tensors(list.iter().map(|item| self.tensor(item, layout())).collect())
                }
                (_, Some(_)) => Argument::Scalar(scalar(value)),
                _ if let Some(Value::Array(all)) = fields.get("scalars") => {
                    Argument::Scalars(all.iter().map(scalar).collect())
                }
                _ if let Some(Value::Array(all)) = fields.get("flags") => {
                    Argument::Bools(all.iter().map(|flag| *flag == true).collect())
                }
                _ => Argument::Tensor(self.tensor(value, layout())),
            },
        }
    }

    fn tensor(&mut self, value: &Value, layout: Layout) -> Tensor {
        let layout = if value["dense"] == true { Layout::Contiguous } else { layout };
        let mut tensor = describe(data_type(value), &integers(&value["dims"]), layout);
        tensor.format = value["format"].as_i64().map_or(tensor.format, |format| format as i32);
        let tensor = self.device.place(tensor, value["in"].as_array().map_or(&[], Vec::as_slice));
        if let Some(expected) = value["out"].as_array() {
            self.outputs.push((tensor.clone(), expected.clone()));
        }
        tensor
    }
}
