//! The `.om` format: a header, then partitions, of which three describe the model.

mod aipp;
mod attributes;
mod bundle;
mod container;
mod fields;
mod gears;
mod graph;
mod interface;
mod proto;
mod write;

use std::io::{Cursor, Read, Seek};

pub use bundle::Bundle;
use prost::Message;
pub(crate) use write::write;

use crate::{Description, Error};
use container::Container;
use graph::Graph;

/// Describes the model in an `.om` image.
pub fn read(image: &[u8]) -> Result<Description, Error> {
    read_from(Cursor::new(image))
}

/// Describes the model in an `.om` file, and skips its weights and kernels, however large.
pub fn read_from(source: impl Read + Seek) -> Result<Description, Error> {
    let container = Container::read(source)?;
    let model = decode::<proto::Model>(&container.graph, "graph")?;
    let tasks = decode::<proto::Tasks>(&container.tasks, "task list")?;
    let graph = Graph::new(&model)?;
    let mut interface = match &container.interface {
        // The vendor's loader reads the graph instead.
        Some(bytes) => interface::read(bytes).map_err(Error::without_code)?,
        None => graph.interface(container.is_dynamic).map_err(Error::without_code)?,
    };
    graph.add_aipp(&mut interface.inputs, &container.graph).map_err(Error::without_code)?;
    let gears = interface.gears.resolve(&interface.inputs, &interface.outputs);
    let is_dynamic = container.is_dynamic;
    Ok(Description {
        name: if model.name.is_empty() { container.name } else { text(&model.name) },
        chip: graph.text(proto::CHIP),
        compiler_version: graph.text(proto::COMPILER_VERSION),
        is_dynamic,
        inputs: interface.inputs,
        outputs: interface.outputs,
        gears: gears.map_err(Error::without_code)?,
        work_size: if is_dynamic { 0 } else { tasks.memory_size },
        zero_copy_size: if is_dynamic { 0 } else { graph.size(proto::ZERO_COPY_SIZE) },
        weight_size: container.weight_size,
        is_stand_in: graph.int(proto::STAND_IN).is_some(),
        twin: container.weights.filter(|_| graph.int(proto::STAND_IN) == Some(1)),
        operators: graph.operators,
    })
}

fn decode<M: Message + Default>(bytes: &[u8], what: &str) -> Result<M, Error> {
    M::decode(bytes).map_err(|error| Error::corrupt(format_args!("in its {what}, {error}")))
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
