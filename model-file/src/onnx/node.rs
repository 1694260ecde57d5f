//! What an operator sees of its node: at the load, and in a run.

use std::cell::RefCell;
use std::collections::HashSet;

use super::graph::Graph;
use super::proto::{self, Attribute, kind};
use super::types::{self, Types};
use super::value::Value;
use super::{Outcome, encoding};
use crate::DataType;
use crate::tensor::type_name;

/// A node during the load. It notes which attributes its operator asks for, so that any other can
/// be refused and none is ignored.
pub struct Node<'a> {
    pub proto: &'a proto::Node,
    pub opset: i64,
    /// `None` stands for an optional input that is left out.
    pub inputs: Vec<Option<DataType>>,
    /// The values of the enclosing graphs that its own graphs read.
    pub captures: Vec<(&'a str, DataType)>,
    /// Whether all that read its output compute `float16` in 32 bits.
    pub feeds_only_arithmetic: bool,
    pub asked: RefCell<HashSet<&'static str>>,
}

/// A node that is ready to run.
pub struct Kernel {
    /// The types of the outputs. Each result is converted to its type.
    pub outputs: Vec<DataType>,
    pub run: Box<Function>,
}

type Function = dyn Fn(&Inputs) -> Outcome<Vec<Value>> + Send + Sync;

/// The values that a node reads in one run.
pub struct Inputs {
    pub values: Vec<Option<Value>>,
    pub captures: Vec<Value>,
}

impl<'a> Node<'a> {
    pub fn has_input(&self, index: usize) -> bool {
        matches!(self.inputs.get(index), Some(Some(_)))
    }

    pub fn input(&self, index: usize) -> Outcome<DataType> {
        self.inputs.get(index).copied().flatten().ok_or_else(|| missing_input(index))
    }

    pub fn input_of(&self, index: usize, allowed: Types) -> Outcome<DataType> {
        types::check(self.input(index)?, allowed).map_err(|it| format!("its input {index} {it}"))
    }

    /// The type that these inputs must share, as far as they are given.
    pub fn shared_type(&self, indices: impl IntoIterator<Item = usize>) -> Outcome<DataType> {
        let mut given = indices.into_iter().filter_map(|index| self.input(index).ok());
        let first = given.next().ok_or_else(|| missing_input(0))?;
        match given.find(|other| *other != first) {
            Some(other) => Err(format!("it mixes {} and {}", type_name(first), type_name(other))),
            None => Ok(first),
        }
    }

    /// The type that all the inputs must share.
    pub fn only_type(&self) -> Outcome<DataType> {
        self.shared_type(0..self.inputs.len())
    }

    pub fn int(&self, name: &'static str) -> Outcome<Option<i64>> {
        Ok(self.attribute(name, kind::INT)?.map(|it| it.int.unwrap_or(0)))
    }

    pub fn flag(&self, name: &'static str, default: bool) -> Outcome<bool> {
        match self.int(name)? {
            None => Ok(default),
            Some(value @ (0 | 1)) => Ok(value == 1),
            Some(value) => Err(lacks(name, value)),
        }
    }

    /// Accepts an attribute only with the value that it has when it is left out.
    pub fn only_default(&self, name: &'static str, default: i64) -> Outcome {
        self.int(name)?.filter(|it| *it != default).map_or(Ok(()), |it| Err(lacks(name, it)))
    }

    pub fn float(&self, name: &'static str) -> Outcome<Option<f32>> {
        Ok(self.attribute(name, kind::FLOAT)?.map(|it| it.float.unwrap_or(0.0)))
    }

    pub fn float_or(&self, name: &'static str, default: f32) -> Outcome<f64> {
        Ok(self.float(name)?.unwrap_or(default).into())
    }

    pub fn ints(&self, name: &'static str) -> Outcome<Option<Vec<i64>>> {
        Ok(self.attribute(name, kind::INTS)?.map(|it| it.ints.clone()))
    }

    pub fn floats(&self, name: &'static str) -> Outcome<Option<Vec<f32>>> {
        Ok(self.attribute(name, kind::FLOATS)?.map(|it| it.floats.clone()))
    }

    pub fn text(&self, name: &'static str) -> Outcome<Option<String>> {
        let text = |it: &Attribute| lossy(it.text.as_deref().unwrap_or_default());
        Ok(self.attribute(name, kind::TEXT)?.map(text))
    }

    pub fn texts(&self, name: &'static str) -> Outcome<Option<Vec<String>>> {
        let texts = |it: &Attribute| it.texts.iter().map(|text| lossy(text)).collect();
        Ok(self.attribute(name, kind::TEXTS)?.map(texts))
    }

    /// The option that a string attribute names. The first one is the default.
    pub fn choice<T: Copy>(&self, name: &'static str, options: &[(&str, T)]) -> Outcome<T> {
        let Some(text) = self.text(name)? else { return Ok(options[0].1) };
        let option = options.iter().find(|option| option.0 == text);
        option.map(|option| option.1).ok_or_else(|| lacks(name, text))
    }

    pub fn data_type(&self, name: &'static str) -> Outcome<Option<DataType>> {
        let data_type = self.int(name)?.map(types::from_number).transpose();
        data_type.map_err(|reason| format!("its attribute {name:?} {reason}"))
    }

    pub fn tensor(&self, name: &'static str) -> Outcome<Option<(DataType, Value)>> {
        let constant = self.attribute(name, kind::TENSOR)?.and_then(|it| it.constant.as_deref());
        let tensor = constant.map(encoding::constant).transpose();
        tensor.map_err(|reason| format!("its attribute {name:?} {reason}"))
    }

    /// A graph of its own, whose inputs have these types.
    pub fn graph(&self, name: &'static str, inputs: &[DataType]) -> Outcome<Graph> {
        let graph = self.attribute(name, kind::GRAPH)?.and_then(|it| it.graph.as_deref());
        Graph::plan(required(name, graph)?, self.opset, inputs, &self.captures)
            .map_err(|error| format!("in its {name}, {error}"))
    }

    /// A list of integers that was an attribute, and became an input in the operator set `since`.
    pub fn list(&self, name: &'static str, since: i64, input: usize) -> Outcome<List> {
        if self.opset >= since {
            return Ok(List::Input(input));
        }
        if self.has_input(input) {
            return Err(format!("it has an input {input} only from operator set {since}"));
        }
        self.ints(name).map(List::Attribute)
    }

    pub fn check_all_were_asked(&self) -> Outcome {
        let asked = self.asked.borrow();
        let mut seen = HashSet::new();
        for Attribute { name, .. } in &self.proto.attributes {
            if !asked.contains(name.as_str()) {
                return Err(format!("a twin lacks its attribute {name:?}"));
            }
            if !seen.insert(name) {
                return Err(format!("it has the attribute {name:?} twice"));
            }
        }
        Ok(())
    }

    fn attribute(&self, name: &'static str, kind: i32) -> Outcome<Option<&'a Attribute>> {
        self.asked.borrow_mut().insert(name);
        match self.proto.attributes.iter().find(|attribute| attribute.name == name) {
            Some(found) if found.kind != kind => {
                Err(format!("its attribute {name:?} has the wrong type"))
            }
            found => Ok(found),
        }
    }
}

/// Where a node keeps a list of integers.
pub enum List {
    Attribute(Option<Vec<i64>>),
    Input(usize),
}

impl List {
    pub fn get<'a>(&'a self, inputs: &'a Inputs) -> Outcome<Option<&'a [i64]>> {
        match self {
            Self::Attribute(list) => Ok(list.as_deref()),
            Self::Input(index) => inputs.optional(*index).map(Value::elements).transpose(),
        }
    }
}

impl Kernel {
    pub fn one(
        output: DataType,
        run: impl Fn(&Inputs) -> Outcome<Value> + Send + Sync + 'static,
    ) -> Outcome<Self> {
        Self::many(vec![output], move |inputs| Ok(vec![run(inputs)?]))
    }

    pub fn many(
        outputs: Vec<DataType>,
        run: impl Fn(&Inputs) -> Outcome<Vec<Value>> + Send + Sync + 'static,
    ) -> Outcome<Self> {
        Ok(Self { outputs, run: Box::new(run) })
    }
}

impl Inputs {
    pub fn get(&self, index: usize) -> Outcome<&Value> {
        self.optional(index).ok_or_else(|| missing_input(index))
    }

    pub fn optional(&self, index: usize) -> Option<&Value> {
        self.values.get(index)?.as_ref()
    }

    pub fn all(&self) -> impl Iterator<Item = &Value> {
        self.values.iter().flatten()
    }
}

pub fn required<T>(name: &str, value: Option<T>) -> Outcome<T> {
    value.ok_or_else(|| format!("it lacks its {name:?}"))
}

pub fn lacks(attribute: &str, value: impl std::fmt::Debug) -> String {
    format!("a twin lacks {attribute} = {value:?}")
}

fn missing_input(index: usize) -> String {
    format!("it lacks its input {index}")
}

fn lossy(text: &[u8]) -> String {
    String::from_utf8_lossy(text).into_owned()
}
