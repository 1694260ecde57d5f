//! What stands in for a model's code. Nothing here touches the device, or needs its lock.

mod aipp;
mod outputs;
mod run;
mod source;
mod stand_in;
#[cfg(feature = "onnx")]
mod twin;
#[cfg(not(feature = "onnx"))]
#[path = "no_twin.rs"]
mod twin;

pub(crate) use self::aipp::Batch as AippBatch;
pub(crate) use self::outputs::ModelClosure;
pub use self::run::ModelRun;
pub(crate) use self::run::{Content, Input, Output};
pub use self::source::has_only_twin;
pub(crate) use self::source::{Program, load_function};
