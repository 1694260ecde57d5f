//! A model's twin: the ONNX file that it was compiled from.
#![cfg_attr(
    not(feature = "onnx"),
    expect(dead_code, reason = "the rest of a file is read only to run it")
)]

mod builder;
mod describe;
mod proto;
mod types;

#[cfg(feature = "onnx")]
mod encoding;
#[cfg(feature = "onnx")]
mod graph;
#[cfg(feature = "onnx")]
mod node;
#[cfg(feature = "onnx")]
mod ops;
#[cfg(feature = "onnx")]
mod prelude;
#[cfg(feature = "onnx")]
mod shape;
#[cfg(feature = "onnx")]
mod twin;
#[cfg(feature = "onnx")]
mod value;

pub use builder::Builder;
#[cfg(feature = "onnx")]
pub use twin::{Output, Twin};

use crate::{Description, Error, ErrorKind};

/// A failure is a reason, which the caller puts after the node or tensor that it is about.
type Outcome<T = ()> = Result<T, String>;

/// The inputs, outputs and operators of the bytes of an `.onnx` file. A symbolic dimension is -1.
pub fn describe(file: &[u8]) -> Result<Description, Error> {
    describe::decode(file)
        .and_then(|(graph, _)| describe::describe(&graph))
        .map_err(Error::without_code)
}

/// For each output, the input and the axis that have the symbol of each of its dimensions, if any do.
#[doc(hidden)]
pub fn output_symbols(file: &[u8]) -> Result<Vec<Vec<Option<[usize; 2]>>>, Error> {
    Ok(describe::output_symbols(&describe::decode(file)?.0))
}

fn unsupported(message: String) -> Error {
    Error::new(ErrorKind::Unsupported, message)
}
