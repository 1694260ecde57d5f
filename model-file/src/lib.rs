//! What an `.om` file, a model compiled for an Ascend NPU, says about itself.
//!
//! [`read`] gives a file's [`Description`]. [`Builder`] writes a synthetic file for tests.
//!
//! ```
//! use aclguard_model_file::{Builder, DataType, Tensor, read};
//!
//! let image = Builder::new("classifier")
//!     .input(Tensor::new("image", DataType::FLOAT, [-1, 3, 8, 8]))
//!     .output(Tensor::new("scores", DataType::FLOAT, [-1, 10]))
//!     .batch_gears([1, 4])
//!     .operator("conv1", "Conv2D")
//!     .build();
//!
//! let model = read(&image)?;
//! assert_eq!(model.inputs[0].size, 4 * 3 * 8 * 8 * 4);
//! assert_eq!(model.gear_selector(), Some(1));
//! assert_eq!(model.gears.unwrap().list[0].output_shapes, [[1, 10]]);
//! # Ok::<(), aclguard_model_file::Error>(())
//! ```
//!
//! With the feature `onnx`, the module of that name runs the same model from its ONNX file.
//!
//! The crate opens no file, so it also builds for WASM.
#![forbid(unsafe_code)]

mod aipp;
mod builder;
mod description;
mod error;
mod om;
pub mod onnx;
mod tensor;

pub use aclguard_hal::{Aipp, AippFormat, ColourMatrix, DataType, TensorFormat};
#[doc(hidden)]
pub use aipp::{AIPP_FORMATS, AippField, aipp_fields, aipp_from_fields};
pub use aipp::{AIPP_SETTINGS, AippMode, Preprocessing};
pub use builder::Builder;
pub use description::{Description, GEAR_SELECTOR, Gear, GearKind, Gears, Operator};
pub use error::{Error, ErrorKind};
pub use om::{Bundle, read, read_from};
#[doc(hidden)]
pub use tensor::type_named;
pub use tensor::{Tensor, tensor_size};
