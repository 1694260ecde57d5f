//! Products of matrices.

use std::num::Wrapping;
use std::ops::{Add, Mul};

use rten::BufferPool;
use rten_tensor::TensorView;

use super::binary::ADD;
use super::{MANY, Operator, from_rten, operator};
use crate::onnx::graph::guarded;
use crate::onnx::node::required;
use crate::onnx::prelude::*;
use crate::onnx::shape;
use crate::onnx::value::with_element;

pub(super) const OPERATORS: &[Operator] = &[
    operator("Einsum", 12, 1..=MANY, SINGLES, einsum),
    operator("Gemm", 7, 2..=3, FLOATS, gemm),
    operator("MatMul", 1, 2..=2, WIDE, matmul),
];

fn matmul(node: &Node) -> Outcome<Kernel> {
    Kernel::one(node.only_type()?, |inputs| multiply(inputs.get(0)?, inputs.get(1)?))
}

/// NumPy's `matmul`, in which a vector is a row on the left and a column on the right.
pub fn multiply(left: &Value, right: &Value) -> Outcome<Value> {
    let misfit =
        || format!("the shapes {:?} and {:?} do not multiply", left.shape(), right.shape());
    let (left_batch, rows, depth) = match left.shape() {
        [] => return Err(misfit()),
        [depth] => (&[][..], None, *depth),
        [batch @ .., rows, depth] => (batch, Some(*rows), *depth),
    };
    let (right_batch, columns) = match right.shape() {
        [other] if *other == depth => (&[][..], None),
        [batch @ .., other, columns] if *other == depth => (batch, Some(*columns)),
        _ => return Err(misfit()),
    };
    let batch = shape::broadcast(left_batch, right_batch)?;
    let shape = [&batch[..], rows.as_slice(), columns.as_slice()].concat();
    if shape::count(&shape)? == 0 || depth == 0 {
        return with_element!(left, T => Value::scalar(T::default()).broadcast(&shape));
    }
    let (rows, columns) = (rows.unwrap_or(1), columns.unwrap_or(1));
    let left = left.reshaped(&[left_batch, &[rows, depth]].concat())?;
    let right = right.reshaped(&[right_batch, &[depth, columns]].concat())?;
    if let Data::Single(_) = left.data() {
        let pool = BufferPool::new();
        let product = rten::ops::matmul::<f32, f32, f32>(&pool, left.view()?, right.view()?, None);
        return Value::from(from_rten(product)?).reshaped(&shape);
    }
    let left = left.broadcast(&[&batch[..], &[rows, depth]].concat())?;
    let right = right.broadcast(&[&batch[..], &[depth, columns]].concat())?;
    let sizes = [rows, depth, columns];
    if left.is_integer() {
        let wrapping = |it: &[i64]| Vec::from_iter(it.iter().copied().map(Wrapping));
        let product = by_loops(&wrapping(left.elements()?), &wrapping(right.elements()?), sizes);
        return Value::new(&shape, product.into_iter().map(|it| it.0).collect());
    }
    Value::new(&shape, by_loops::<f64>(left.elements()?, right.elements()?, sizes))
}

/// RTen has no product of 64-bit numbers.
fn by_loops<T>(left: &[T], right: &[T], [rows, depth, columns]: [usize; 3]) -> Vec<T>
where
    T: Copy + Default + Add<Output = T> + Mul<Output = T>,
{
    let mut product = vec![T::default(); left.len() / depth * columns];
    for (at, (sums, row)) in product.chunks_mut(columns).zip(left.chunks(depth)).enumerate() {
        let matrix = &right[at / rows * depth * columns..];
        for (&factor, others) in row.iter().zip(matrix.chunks(columns)) {
            for (sum, &other) in sums.iter_mut().zip(others) {
                *sum = *sum + factor * other;
            }
        }
    }
    product
}

fn gemm(node: &Node) -> Outcome<Kernel> {
    let (alpha, beta) = (node.float_or("alpha", 1.0)?, node.float_or("beta", 1.0)?);
    let transposes = [node.flag("transA", false)?, node.flag("transB", false)?];
    Kernel::one(node.only_type()?, move |inputs| {
        let matrix = |index: usize| match inputs.get(index)? {
            value if value.rank() != 2 => Err(format!("its input {index} is not a matrix")),
            value => value.permuted(if transposes[index] { &[1, 0] } else { &[0, 1] }),
        };
        let product = multiply(&matrix(0)?, &matrix(1)?)?.map_floats(&|it| alpha * it)?;
        match inputs.optional(2).filter(|_| beta != 0.0) {
            Some(bias) => {
                ADD.apply(&product, &bias.map_floats(&|it| beta * it)?.broadcast(product.shape())?)
            }
            None => Ok(product),
        }
    })
}

fn einsum(node: &Node) -> Outcome<Kernel> {
    let equation = required("equation", node.text("equation")?)?.replace(' ', "");
    // RTen reads an equation only when it evaluates it, so the load evaluates it on single elements.
    let mut samples = Vec::new();
    for term in terms(&equation) {
        samples.push(Value::new(&vec![1; term.replace("...", "").len()], vec![0_f32])?);
    }
    if samples.len() != node.inputs.len() {
        return Err(format!("the equation {equation:?} is for {} inputs", samples.len()));
    }
    guarded(|| evaluate(&equation, &Vec::from_iter(&samples)))?;
    Kernel::one(node.only_type()?, move |inputs| evaluate(&equation, &Vec::from_iter(inputs.all())))
}

fn terms(equation: &str) -> impl Iterator<Item = &str> {
    equation.split_once("->").map_or(equation, |(terms, _)| terms).split(',')
}

fn evaluate(equation: &str, operands: &[&Value]) -> Outcome<Value> {
    let views = operands.iter().map(|it| it.view()).collect::<Outcome<Vec<TensorView>>>()?;
    Ok(from_rten(rten::ops::einsum(&BufferPool::new(), &views, equation))?.into())
}
