//! Operators that combine the elements of several tensors, with broadcasting.

use std::cmp::Ordering;

use super::{MANY, Operator, operator};
use crate::onnx::node::required;
use crate::onnx::prelude::*;
use crate::onnx::shape;
use crate::onnx::types::is_float;
use crate::onnx::value::with_element;

pub(super) const OPERATORS: &[Operator] = &[
    operator("Add", 7, 2..=2, NUMERIC, |node| arithmetic(node, ADD)),
    operator("And", 7, 2..=2, BOOL, |node| bitwise(node, |a, b| a & b)),
    operator("BitShift", 11, 2..=2, INTEGERS, shift),
    operator("BitwiseAnd", 18, 2..=2, INTEGERS, |node| bitwise(node, |a, b| a & b)),
    operator("BitwiseOr", 18, 2..=2, INTEGERS, |node| bitwise(node, |a, b| a | b)),
    operator("BitwiseXor", 18, 2..=2, INTEGERS, |node| bitwise(node, |a, b| a ^ b)),
    operator("Div", 7, 2..=2, NUMERIC, |node| division(node, DIVIDE)),
    operator("Equal", 7, 2..=2, ANY, |node| comparison(node, Ordering::is_eq)),
    operator("Greater", 7, 2..=2, NUMERIC, |node| comparison(node, Ordering::is_gt)),
    operator("GreaterOrEqual", 12, 2..=2, NUMERIC, |node| comparison(node, Ordering::is_ge)),
    operator("Less", 7, 2..=2, NUMERIC, |node| comparison(node, Ordering::is_lt)),
    operator("LessOrEqual", 12, 2..=2, NUMERIC, |node| comparison(node, Ordering::is_le)),
    operator("Max", 6, 1..=MANY, NUMERIC, |node| arithmetic(node, MAX)),
    operator("Mean", 6, 1..=MANY, SINGLES, mean),
    operator("Min", 6, 1..=MANY, NUMERIC, |node| arithmetic(node, MIN)),
    operator("Mod", 10, 2..=2, NUMERIC, modulo),
    operator("Mul", 7, 2..=2, NUMERIC, |node| arithmetic(node, MULTIPLY)),
    operator("Or", 7, 2..=2, BOOL, |node| bitwise(node, |a, b| a | b)),
    operator("Pow", 7, 2..=2, WIDE, power),
    operator("PRelu", 7, 2..=2, WIDE, |node| arithmetic(node, PRELU)),
    operator("Sub", 7, 2..=2, NUMERIC, |node| arithmetic(node, SUBTRACT)),
    operator("Sum", 6, 1..=MANY, FLOATS, |node| arithmetic(node, ADD)),
    operator("Where", 9, 3..=3, BOOL, choose),
    operator("Xor", 7, 2..=2, BOOL, |node| bitwise(node, |a, b| a ^ b)),
];

/// One operation, for floats and for integers.
#[derive(Clone, Copy)]
pub struct Arithmetic {
    pub floats: fn(f64, f64) -> f64,
    pub integers: fn(i64, i64) -> i64,
}

pub const ADD: Arithmetic = Arithmetic { floats: |a, b| a + b, integers: i64::wrapping_add };
pub const SUBTRACT: Arithmetic = Arithmetic { floats: |a, b| a - b, integers: i64::wrapping_sub };
pub const MULTIPLY: Arithmetic = Arithmetic { floats: |a, b| a * b, integers: i64::wrapping_mul };
pub const MAX: Arithmetic = Arithmetic { floats: greatest, integers: i64::max };
pub const MIN: Arithmetic = Arithmetic { floats: least, integers: i64::min };
const DIVIDE: Arithmetic = Arithmetic { floats: |a, b| a / b, integers: i64::wrapping_div };
const PRELU: Arithmetic = Arithmetic {
    floats: |x, slope| if x < 0.0 { x * slope } else { x },
    integers: |x, slope| if x > 0 { x } else { x.wrapping_mul(slope) },
};
/// The result has the sign of the dividend.
const REMAINDER: Arithmetic = Arithmetic { floats: |a, b| a % b, integers: i64::wrapping_rem };
/// The result has the sign of the divisor.
const MODULO: Arithmetic = Arithmetic {
    floats: |a, b| match a % b {
        0.0 => 0_f64.copysign(b),
        rest if (rest < 0.0) != (b < 0.0) => rest + b,
        rest => rest,
    },
    integers: |a, b| match a.wrapping_rem(b) {
        rest if rest != 0 && (rest < 0) != (b < 0) => rest + b,
        rest => rest,
    },
};

impl Arithmetic {
    /// Both must be stored alike.
    pub fn apply(self, left: &Value, right: &Value) -> Outcome<Value> {
        match left.data() {
            Data::Single(_) => {
                zip(left, right, |a: f32, b| (self.floats)(a.into(), b.into()) as f32)
            }
            Data::Double(_) => zip(left, right, self.floats),
            Data::Integer(_) => zip(left, right, self.integers),
        }
    }

    fn fold(self, inputs: &Inputs) -> Outcome<Value> {
        inputs.all().skip(1).try_fold(inputs.get(0)?.clone(), |sum, next| self.apply(&sum, next))
    }
}

/// The greater of the two, or NaN if either is.
pub fn greatest(a: f64, b: f64) -> f64 {
    if a >= b || a.is_nan() { a } else { b }
}

/// The lesser of the two, or NaN if either is.
pub fn least(a: f64, b: f64) -> f64 {
    if a <= b || a.is_nan() { a } else { b }
}

pub fn zip<T: Element, U: Element>(
    left: &Value,
    right: &Value,
    function: impl Fn(T, T) -> U,
) -> Outcome<Value> {
    let shape = shape::broadcast(left.shape(), right.shape())?;
    let (left, right) = (left.broadcast(&shape)?, right.broadcast(&shape)?);
    let pairs = left.elements()?.iter().zip(right.elements()?);
    Value::new(&shape, pairs.map(|(a, b)| function(*a, *b)).collect())
}

fn arithmetic(node: &Node, arithmetic: Arithmetic) -> Outcome<Kernel> {
    Kernel::one(node.only_type()?, move |inputs| arithmetic.fold(inputs))
}

fn division(node: &Node, arithmetic: Arithmetic) -> Outcome<Kernel> {
    Kernel::one(node.only_type()?, move |inputs| {
        if inputs.get(1)?.elements::<i64>().is_ok_and(|divisors| divisors.contains(&0)) {
            return Err("it divides an integer by zero".to_owned());
        }
        arithmetic.fold(inputs)
    })
}

fn modulo(node: &Node) -> Outcome<Kernel> {
    match node.flag("fmod", false)? {
        true => division(node, REMAINDER),
        false if is_float(node.input(0)?) && node.opset < 28 => {
            Err("floats need fmod = 1 before operator set 28".to_owned())
        }
        false => division(node, MODULO),
    }
}

fn mean(node: &Node) -> Outcome<Kernel> {
    Kernel::one(node.only_type()?, |inputs| {
        let count = inputs.all().count() as f64;
        ADD.fold(inputs)?.map_floats(&|sum| sum / count)
    })
}

fn bitwise(node: &Node, function: fn(i64, i64) -> i64) -> Outcome<Kernel> {
    Kernel::one(node.only_type()?, move |inputs| zip(inputs.get(0)?, inputs.get(1)?, function))
}

fn shift(node: &Node) -> Outcome<Kernel> {
    // A shift by the type's width or more leaves only copies of the sign.
    match required("direction", node.text("direction")?)?.as_str() {
        "LEFT" => bitwise(node, |a, by| if (0..64).contains(&by) { a << by } else { 0 }),
        "RIGHT" => bitwise(node, |a, by| a >> if (0..64).contains(&by) { by } else { 63 }),
        other => Err(lacks("direction", other)),
    }
}

fn comparison(node: &Node, holds: fn(Ordering) -> bool) -> Outcome<Kernel> {
    node.only_type()?;
    Kernel::one(DataType::BOOL, move |inputs| {
        let (left, right) = (inputs.get(0)?, inputs.get(1)?);
        with_element!(left, T => {
            zip(left, right, |a: T, b| i64::from(a.partial_cmp(&b).is_some_and(holds)))
        })
    })
}

fn power(node: &Node) -> Outcome<Kernel> {
    let data_type = node.input(0)?;
    node.input_of(1, WIDE)?;
    Kernel::one(data_type, move |inputs| {
        let (base, exponent) = (inputs.get(0)?, inputs.get(1)?.clone());
        let exponent = exponent.converted(DataType::DOUBLE)?;
        // ONNX Runtime multiplies for squares and cubes, and takes every other power in `f64`.
        match exponent.elements()? {
            [2.0] if base.is_integer() => zip(base, &exponent.converted(data_type)?, square),
            [3.0] if base.is_integer() => zip(base, &exponent.converted(data_type)?, cube),
            _ => zip(&base.clone().converted(DataType::DOUBLE)?, &exponent, f64::powf),
        }
    })
}

fn square(base: i64, _: i64) -> i64 {
    base.wrapping_pow(2)
}

fn cube(base: i64, _: i64) -> i64 {
    base.wrapping_pow(3)
}

fn choose(node: &Node) -> Outcome<Kernel> {
    Kernel::one(node.shared_type(1..3)?, |inputs| {
        let shape = inputs.all().try_fold(Vec::new(), |it, x| shape::broadcast(&it, x.shape()))?;
        let whole = |index| inputs.get(index)?.broadcast(&shape);
        let (conditions, left, right) = (whole(0)?, whole(1)?, whole(2)?);
        let conditions = conditions.elements::<i64>()?.iter();
        with_element!(left, T => {
            let pairs = left.elements::<T>()?.iter().zip(right.elements::<T>()?);
            let chosen = conditions.zip(pairs).map(|(&it, (&a, &b))| if it != 0 { a } else { b });
            Value::new(&shape, chosen.collect())
        })
    })
}
