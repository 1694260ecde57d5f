//! Tensor views of device buffers, and the operators that compute on them.

mod element;
mod layout;
mod operators;
mod shapes;
mod views;

pub use element::{Element, Float};
pub use operators::Operators;
pub use shapes::ShapeError;
pub use views::{TensorSource, TensorView, TensorViewMut};
