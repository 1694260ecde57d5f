//! Operators that make a tensor from attributes, scalars or a shape.

use super::{Operator, operator};
use crate::onnx::node::required;
use crate::onnx::prelude::*;
use crate::onnx::shape;
use crate::onnx::value::with_element;

pub(super) const OPERATORS: &[Operator] = &[
    operator("Constant", 1, 0..=0, ANY, constant),
    operator("ConstantOfShape", 9, 1..=1, INDICES, constant_of_shape),
    operator("EyeLike", 9, 1..=1, ANY, eye_like),
    operator("OneHot", 9, 3..=3, WIDE, one_hot),
    operator("Range", 11, 3..=3, NUMERIC, range),
    operator("Shape", 1, 1..=1, ANY, shape_of),
    operator("Size", 1, 1..=1, ANY, size),
];

fn constant(node: &Node) -> Outcome<Kernel> {
    let forms = [
        node.tensor("value")?,
        node.float("value_float")?.map(|it| (DataType::FLOAT, Value::scalar(it))),
        node.floats("value_floats")?.map(|it| (DataType::FLOAT, Value::list(it))),
        node.int("value_int")?.map(|it| (DataType::INT64, Value::scalar(it))),
        node.ints("value_ints")?.map(|it| (DataType::INT64, Value::list(it))),
    ];
    node.check_all_were_asked()?;
    let (data_type, value) = required("value", forms.into_iter().flatten().next())?;
    Kernel::one(data_type, move |_| Ok(value.clone()))
}

fn constant_of_shape(node: &Node) -> Outcome<Kernel> {
    let (data_type, value) =
        node.tensor("value")?.unwrap_or((DataType::FLOAT, Value::scalar(0_f32)));
    let value = value.reshaped(&[])?;
    Kernel::one(data_type, move |inputs| {
        value.broadcast(&shape::sizes(inputs.get(0)?.elements()?)?)
    })
}

fn eye_like(node: &Node) -> Outcome<Kernel> {
    let diagonal = node.int("k")?.unwrap_or(0);
    Kernel::one(node.data_type("dtype")?.unwrap_or(node.input(0)?), move |inputs| {
        let like = inputs.get(0)?;
        let &[_, columns] = like.shape() else {
            return Err(format!("the shape {:?} is not that of a matrix", like.shape()));
        };
        let is_one = |at: usize| (at % columns) as i64 - (at / columns) as i64 == diagonal;
        Value::new(like.shape(), (0..like.len()).map(|at| i64::from(is_one(at))).collect())
    })
}

fn one_hot(node: &Node) -> Outcome<Kernel> {
    let axis = node.int("axis")?.unwrap_or(-1);
    Kernel::one(node.input(2)?, move |inputs| {
        let (indices, values) = (inputs.get(0)?, inputs.get(2)?);
        let depth = shape::size(inputs.get(1)?.clone().converted(DataType::INT64)?.item()?)?;
        let axis = shape::axis(axis, indices.rank() + 1)?;
        let mut shape = indices.shape().to_vec();
        shape.insert(axis, depth);
        let (count, stride) = (shape::count(&shape)?, shape::stride(&shape, axis));
        shape::expect("values", values.shape(), &[2])?;
        let indices = indices.clone().converted(DataType::INT64)?;
        let indices = indices.elements::<i64>()?;
        let is_on = |at: usize| {
            let index = indices[at / (stride * depth) * stride + at % stride];
            (at / stride % depth) as i64 == if index < 0 { index + depth as i64 } else { index }
        };
        with_element!(values, T => {
            let values = values.elements::<T>()?;
            Value::new(&shape, (0..count).map(|at| values[usize::from(is_on(at))]).collect())
        })
    })
}

fn range(node: &Node) -> Outcome<Kernel> {
    if node.input(0)? == DataType::FLOAT16 {
        return Err("a twin lacks a range of float16".to_owned());
    }
    Kernel::one(node.only_type()?, |inputs| {
        let (start, limit, step) = (inputs.get(0)?, inputs.get(1)?, inputs.get(2)?);
        if step.doubles().contains(&0.0) {
            return Err("its step is zero".to_owned());
        }
        if start.is_integer() {
            let (start, limit, step): (i64, i64, i64) =
                (start.item()?, limit.item()?, step.item()?);
            let count = (i128::from(limit) - i128::from(start)) as f64 / step as f64;
            return steps(start, count, |it| it.wrapping_add(step));
        }
        let double = |it: &Value| it.clone().converted(DataType::DOUBLE)?.item::<f64>();
        let count = (double(limit)? - double(start)?) / double(step)?;
        with_element!(start, T => {
            let step: T = step.item()?;
            steps(start.item()?, count, |it: T| it + step)
        })
    })
}

/// ONNX Runtime adds the step again and again, and so gathers its rounding errors.
fn steps<T: Element>(start: T, count: f64, next: impl Fn(T) -> T) -> Outcome<Value> {
    let count = shape::size(count.ceil().max(0.0) as i64)?;
    Ok(Value::list(std::iter::successors(Some(start), |it| Some(next(*it))).take(count).collect()))
}

fn shape_of(node: &Node) -> Outcome<Kernel> {
    let (start, end) = (node.int("start")?.unwrap_or(0), node.int("end")?.unwrap_or(i64::MAX));
    Kernel::one(DataType::INT64, move |inputs| {
        let shape = inputs.get(0)?.shape();
        let rank = shape.len() as i64;
        let clamp = |axis: i64| if axis < 0 { axis + rank } else { axis }.clamp(0, rank) as usize;
        let part = shape.get(clamp(start)..clamp(end)).unwrap_or_default();
        Ok(Value::list(part.iter().map(|&size| size as i64).collect()))
    })
}

fn size(_: &Node) -> Outcome<Kernel> {
    Kernel::one(DataType::INT64, |inputs| Ok(Value::scalar(inputs.get(0)?.len() as i64)))
}
