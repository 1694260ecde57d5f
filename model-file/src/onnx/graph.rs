//! Plans a graph at the load, and runs the plan.
//!
//! Planning works out the type of every value and finds a kernel for every node, so that whatever a
//! twin lacks is known before any run.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::node::{Inputs, Kernel, Node};
use super::value::Value;
use super::{Outcome, encoding, ops, proto, unsupported};
use crate::{DataType, Error};

/// Each value has a slot: first the inputs, then the captures, the constants and the results.
pub struct Graph {
    constants: Vec<Value>,
    steps: Vec<Step>,
    slots: usize,
    outputs: Vec<usize>,
    pub output_types: Vec<DataType>,
}

struct Step {
    /// How messages name the node.
    label: String,
    kernel: Kernel,
    inputs: Vec<Option<usize>>,
    captures: Vec<usize>,
    outputs: Vec<Option<usize>>,
    /// The slots that no later step reads.
    expired: Vec<usize>,
}

/// The slot and the type of each value that is defined so far.
#[derive(Default)]
struct Scope<'a> {
    values: HashMap<&'a str, (usize, DataType)>,
    slots: usize,
}

impl Graph {
    pub fn plan(
        graph: &proto::Graph,
        opset: i64,
        inputs: &[DataType],
        captures: &[(&str, DataType)],
    ) -> Result<Self, Error> {
        let mut scope = Scope::default();
        let names = graph.fed_inputs();
        if names.len() != inputs.len() {
            let (found, wanted) = (names.len(), inputs.len());
            return Err(Error::corrupt(format!("a graph has {found} inputs, not {wanted}")));
        }
        for (input, data_type) in names.iter().zip(inputs) {
            scope.define(&input.name, *data_type)?;
        }
        // The graphs of one node share its captures, and each may use the others' names for itself.
        let free = free_names(graph);
        for (name, data_type) in captures {
            match free.contains(name) {
                true => _ = scope.define(name, *data_type)?,
                false => scope.slots += 1,
            }
        }
        let mut constants = Vec::new();
        for constant in &graph.constants {
            let (data_type, value) = encoding::constant(constant)
                .map_err(|it| unsupported(format!("its constant {:?} {it}", constant.name)))?;
            scope.define(&constant.name, data_type)?;
            constants.push(value);
        }
        let stored = stored_names(graph);
        let mut steps = Vec::new();
        for (index, node) in graph.nodes.iter().enumerate() {
            let label = format!("node {:?} ({})", node.name_at(index), node.op_type.escape_debug());
            steps.push(Step::plan(node, label, opset, &stored, &mut scope)?);
        }
        let outputs = graph.outputs.iter().map(|output| scope.find(&output.name));
        let (outputs, output_types): (Vec<_>, _) = outputs.collect::<Result<_, _>>()?;
        mark_expired(&mut steps, &outputs);
        Ok(Self { constants, steps, slots: scope.slots, outputs, output_types })
    }

    /// It takes as many inputs and captures as it was planned with.
    pub fn run(&self, inputs: Vec<Value>, captures: &[Value]) -> Outcome<Vec<Value>> {
        let given = inputs.into_iter().chain(captures.iter().chain(&self.constants).cloned());
        let mut slots = Vec::from_iter(given.map(Some));
        slots.resize(self.slots, None);
        for step in &self.steps {
            step.run(&mut slots).map_err(|reason| format!("{}: {reason}", step.label))?;
        }
        self.outputs.iter().map(|slot| read(&slots, *slot)).collect()
    }
}

impl Step {
    fn plan<'a>(
        proto: &'a proto::Node,
        label: String,
        opset: i64,
        stored: &HashSet<&str>,
        scope: &mut Scope<'a>,
    ) -> Result<Self, Error> {
        let inputs = proto.inputs.iter().map(|it| given(it).map(|it| scope.find(it)).transpose());
        let inputs = inputs.collect::<Result<Vec<_>, _>>()?;
        let (mut captures, mut captured) = (Vec::new(), Vec::new());
        for name in BTreeSet::from_iter(proto.graphs().flat_map(free_names)) {
            let (slot, data_type) = scope.find(name)?;
            captures.push(slot);
            captured.push((name, data_type));
        }
        let node = Node {
            proto,
            opset,
            inputs: inputs.iter().map(|input| input.map(|it| it.1)).collect(),
            captures: captured,
            feeds_only_arithmetic: !proto.outputs.iter().any(|it| stored.contains(it.as_str())),
            asked: Default::default(),
        };
        let refusal = |reason| unsupported(format!("{label} cannot be run: {reason}"));
        let kernel = ops::kernel(&node).map_err(refusal)?;
        let mut outputs = Vec::new();
        for (index, name) in proto.outputs.iter().enumerate() {
            outputs.push(match (given(name), kernel.outputs.get(index)) {
                (None, _) => None,
                (Some(name), Some(data_type)) => Some(scope.define(name, *data_type)?),
                (Some(_), None) => return Err(refusal(format!("a twin lacks its output {index}"))),
            });
        }
        let inputs = inputs.iter().map(|input| input.map(|it| it.0)).collect();
        Ok(Self { label, kernel, inputs, captures, outputs, expired: Vec::new() })
    }

    fn run(&self, slots: &mut [Option<Value>]) -> Outcome {
        let values = self.inputs.iter().map(|it| it.map(|slot| read(slots, slot)).transpose());
        let inputs = Inputs {
            values: values.collect::<Outcome<_>>()?,
            captures: self.captures.iter().map(|it| read(slots, *it)).collect::<Outcome<_>>()?,
        };
        let results = guarded(|| (self.kernel.run)(&inputs))?;
        for ((result, slot), to) in results.into_iter().zip(&self.outputs).zip(&self.kernel.outputs)
        {
            if let Some(slot) = slot {
                slots[*slot] = Some(result.converted(*to)?);
            }
        }
        for slot in &self.expired {
            slots[*slot] = None;
        }
        Ok(())
    }
}

impl<'a> Scope<'a> {
    fn define(&mut self, name: &'a str, data_type: DataType) -> Result<usize, Error> {
        if self.values.insert(name, (self.slots, data_type)).is_some() {
            return Err(Error::corrupt(format!("{name:?} is defined twice")));
        }
        self.slots += 1;
        Ok(self.slots - 1)
    }

    fn find(&self, name: &str) -> Result<(usize, DataType), Error> {
        let undefined = || Error::corrupt(format!("{name:?} is used before anything defines it"));
        self.values.get(name).copied().ok_or_else(undefined)
    }
}

/// An empty name stands for an optional value that is left out.
fn given(name: &str) -> Option<&str> {
    (!name.is_empty()).then_some(name)
}

/// The names that a graph reads and does not define.
fn free_names(graph: &proto::Graph) -> BTreeSet<&str> {
    let mut names = BTreeSet::from_iter(graph.outputs.iter().map(|it| it.name.as_str()));
    for node in &graph.nodes {
        names.extend(node.inputs.iter().filter_map(|name| given(name)));
        names.extend(node.graphs().flat_map(free_names));
    }
    let inputs = graph.inputs.iter().map(|it| &it.name);
    let constants = graph.constants.iter().map(|it| &it.name);
    for name in inputs.chain(constants).chain(graph.nodes.iter().flat_map(|it| &it.outputs)) {
        names.remove(name.as_str());
    }
    names
}

/// The values that ONNX Runtime stores in their own type, since more than arithmetic reads them.
fn stored_names(graph: &proto::Graph) -> HashSet<&str> {
    let readers = graph.nodes.iter().filter(|node| !ops::computes_in_float32(&node.op_type));
    let outputs = graph.outputs.iter().map(|output| &output.name);
    let mut names = HashSet::from_iter(outputs.map(String::as_str));
    for node in readers {
        names.extend(node.inputs.iter().map(String::as_str));
        names.extend(node.graphs().flat_map(free_names));
    }
    names
}

fn mark_expired(steps: &mut [Step], outputs: &[usize]) {
    let mut needed_later: HashSet<_> = outputs.iter().copied().collect();
    for step in steps.iter_mut().rev() {
        let used = step.inputs.iter().chain(&step.outputs).flatten().chain(&step.captures);
        step.expired = used.copied().filter(|slot| needed_later.insert(*slot)).collect();
    }
}

fn read(slots: &[Option<Value>], slot: usize) -> Outcome<Value> {
    slots[slot].clone().ok_or_else(|| "a value was not computed".to_owned())
}

/// Some of RTen's functions assert what a model can get wrong.
pub fn guarded<T>(call: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no reason given");
        Err(format!("its kernel gave up: {text}"))
    })
}
