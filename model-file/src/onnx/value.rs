//! A tensor during a run.

use std::borrow::Cow;
use std::sync::Arc;

use rten_tensor::prelude::*;
use rten_tensor::{Tensor, TensorView};

use super::{Outcome, shape, types};
use crate::DataType;

/// A tensor in row-major order. Its type is known from the load, so only its storage is kept here.
#[derive(Clone, Debug)]
pub struct Value {
    shape: Vec<usize>,
    data: Data,
}

#[derive(Clone, Debug)]
pub enum Data {
    /// Holds `float16` too, which ONNX Runtime also computes in 32 bits on a CPU.
    Single(Arc<Vec<f32>>),
    Double(Arc<Vec<f64>>),
    /// Holds every integer type and `bool`.
    Integer(Arc<Vec<i64>>),
}

/// What [`Data`] is made of.
pub trait Element: Copy + Default + PartialOrd + 'static {
    fn store(elements: Vec<Self>) -> Data;
    fn stored(data: &Data) -> Option<&[Self]>;
}

macro_rules! element {
    ($type:ty, $variant:ident) => {
        impl Element for $type {
            fn store(elements: Vec<Self>) -> Data {
                Data::$variant(Arc::new(elements))
            }

            fn stored(data: &Data) -> Option<&[Self]> {
                if let Data::$variant(elements) = data { Some(elements) } else { None }
            }
        }
    };
}
element!(f32, Single);
element!(f64, Double);
element!(i64, Integer);

/// Evaluates `$body` with `$type` as the [`Element`] that `$value` is stored in.
macro_rules! with_element {
    ($value:expr, $type:ident => $body:expr) => {
        match $value.data() {
            $crate::onnx::value::Data::Single(_) => {
                type $type = f32;
                $body
            }
            $crate::onnx::value::Data::Double(_) => {
                type $type = f64;
                $body
            }
            $crate::onnx::value::Data::Integer(_) => {
                type $type = i64;
                $body
            }
        }
    };
}
pub(super) use with_element;

impl Value {
    pub fn new<T: Element>(shape: &[usize], elements: Vec<T>) -> Outcome<Self> {
        Self::list(elements).reshaped(shape)
    }

    pub fn list<T: Element>(elements: Vec<T>) -> Self {
        Self { shape: vec![elements.len()], data: T::store(elements) }
    }

    pub fn scalar<T: Element>(element: T) -> Self {
        Self { shape: Vec::new(), data: T::store(vec![element]) }
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    pub fn len(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn data(&self) -> &Data {
        &self.data
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.data, Data::Integer(_))
    }

    pub fn axis(&self, axis: i64) -> Outcome<usize> {
        shape::axis(axis, self.rank())
    }

    pub fn elements<T: Element>(&self) -> Outcome<&[T]> {
        T::stored(&self.data).ok_or_else(|| "an input has the wrong type".to_owned())
    }

    /// The element of a tensor that has only one.
    pub fn item<T: Element>(&self) -> Outcome<T> {
        match self.elements()? {
            [element] => Ok(*element),
            _ => Err(format!("an input of shape {:?} should have one element", self.shape)),
        }
    }

    pub fn view<T: Element>(&self) -> Outcome<TensorView<'_, T>> {
        Ok(TensorView::from_data(&self.shape[..], self.elements()?))
    }

    pub fn doubles(&self) -> Cow<'_, [f64]> {
        match &self.data {
            Data::Single(elements) => elements.iter().map(|&it| it.into()).collect(),
            Data::Double(elements) => Cow::Borrowed(elements),
            Data::Integer(elements) => elements.iter().map(|&it| it as f64).collect(),
        }
    }

    pub fn reshaped(&self, shape: &[usize]) -> Outcome<Self> {
        if shape::count(shape)? != self.len() {
            return Err(format!("the elements of {:?} do not make {shape:?}", self.shape));
        }
        Ok(Self { shape: shape.into(), data: self.data.clone() })
    }

    pub fn broadcast(&self, shape: &[usize]) -> Outcome<Self> {
        if shape::broadcast(&self.shape, shape)? != shape {
            return Err(format!("the shape {:?} does not broadcast to {shape:?}", self.shape));
        }
        if shape::count(shape)? == self.len() {
            return self.reshaped(shape);
        }
        with_element!(self, T => Ok(self.view::<T>()?.broadcast(shape).to_tensor().into()))
    }

    /// `order` must hold each axis once.
    pub fn permuted(&self, order: &[usize]) -> Outcome<Self> {
        if order.is_sorted() {
            return Ok(self.clone());
        }
        with_element!(self, T => Ok(self.view::<T>()?.permuted(order).to_tensor().into()))
    }

    pub fn map<T: Element, U: Element>(&self, function: impl Fn(T) -> U) -> Outcome<Self> {
        Self::new(&self.shape, self.elements()?.iter().map(|&it| function(it)).collect())
    }

    /// Applies a function of reals, and rounds its results to the storage of `self`.
    pub fn map_floats(&self, function: &dyn Fn(f64) -> f64) -> Outcome<Self> {
        match self.data {
            Data::Single(_) => self.map(|it: f32| function(it.into()) as f32),
            Data::Double(_) | Data::Integer(_) => self.map(function),
        }
    }

    /// Converts it as `Cast` does, except that `float16` keeps the precision of `float32`.
    ///
    /// Every result passes through here, which is how narrow integers wrap.
    pub fn converted(self, to: DataType) -> Outcome<Self> {
        use Data::*;
        match (&self.data, to) {
            (Single(_), DataType::FLOAT16 | DataType::FLOAT)
            | (Double(_), DataType::DOUBLE)
            | (Integer(_), DataType::INT64) => Ok(self),
            (Double(_), DataType::FLOAT16 | DataType::FLOAT) => self.map(|it: f64| it as f32),
            (Integer(_), DataType::FLOAT16 | DataType::FLOAT) => self.map(|it: i64| it as f32),
            (_, DataType::DOUBLE) => Self::new(&self.shape, self.doubles().into_owned()),
            (Integer(_), _) => self.map(|it| wrap(it, to)),
            (Single(_), _) => self.map(|it: f32| truncate(it.into(), to)),
            (Double(_), _) => self.map(|it| truncate(it, to)),
        }
    }
}

impl<T: Element> From<Tensor<T>> for Value {
    fn from(tensor: Tensor<T>) -> Self {
        Self { shape: tensor.shape().to_vec(), data: T::store(tensor.into_data()) }
    }
}

fn wrap(value: i64, to: DataType) -> i64 {
    match to {
        DataType::BOOL => (value != 0).into(),
        DataType::INT8 => (value as i8).into(),
        DataType::UINT8 => (value as u8).into(),
        DataType::INT16 => (value as i16).into(),
        DataType::UINT16 => (value as u16).into(),
        DataType::INT32 => (value as i32).into(),
        DataType::UINT32 => (value as u32).into(),
        _ => value,
    }
}

/// ONNX leaves the result open if it is out of range. This gives that of ONNX Runtime on x86-64,
/// whose instructions make it the least integer of 32 or 64 bits.
fn truncate(value: f64, to: DataType) -> i64 {
    let (least, _) = match to {
        DataType::BOOL => return (value != 0.0).into(),
        DataType::INT64 | DataType::UINT32 => types::range(DataType::INT64),
        _ => types::range(DataType::INT32),
    };
    wrap(if value.abs() < -(least as f64) { value as i64 } else { least }, to)
}
