//! Operators that map each element of one tensor.

use std::f64::consts::{FRAC_2_PI, SQRT_2};

use half::f16;

use super::binary::{greatest, least};
use super::{Operator, operator};
use crate::onnx::node::required;
use crate::onnx::prelude::*;

pub(super) const OPERATORS: &[Operator] = &[
    operator("Abs", 6, 1..=1, NUMERIC, |node| number(node, f64::abs, i64::wrapping_abs)),
    operator("Acos", 7, 1..=1, SINGLES, |node| float(node, f64::acos)),
    operator("Acosh", 9, 1..=1, SINGLES, |node| float(node, libm::acosh)),
    operator("Asin", 7, 1..=1, SINGLES, |node| float(node, f64::asin)),
    operator("Asinh", 9, 1..=1, SINGLES, |node| float(node, libm::asinh)),
    operator("Atan", 7, 1..=1, SINGLES, |node| float(node, f64::atan)),
    operator("Atanh", 9, 1..=1, SINGLES, |node| float(node, libm::atanh)),
    operator("BitwiseNot", 18, 1..=1, INTEGERS, |node| integer(node, |x| !x)),
    operator("Cast", 6, 1..=1, ANY, |node| cast(node, required("to", node.data_type("to")?)?)),
    operator("CastLike", 15, 2..=2, ANY, |node| cast(node, node.input(1)?)),
    operator("Ceil", 6, 1..=1, FLOATS, |node| float(node, f64::ceil)),
    operator("Celu", 12, 1..=1, FLOATS, celu),
    operator("Clip", 6, 1..=3, NUMERIC, clip),
    operator("Cos", 7, 1..=1, FLOATS, |node| float(node, f64::cos)),
    operator("Cosh", 9, 1..=1, SINGLES, |node| float(node, f64::cosh)),
    operator("Elu", 6, 1..=1, FLOATS, elu),
    operator("Erf", 9, 1..=1, SINGLES, |node| float(node, libm::erf)),
    operator("Exp", 6, 1..=1, FLOATS, |node| float(node, f64::exp)),
    operator("Floor", 6, 1..=1, FLOATS, |node| float(node, f64::floor)),
    operator("Gelu", 20, 1..=1, FLOATS, gelu),
    operator("HardSigmoid", 6, 1..=1, FLOATS, hard_sigmoid),
    operator("HardSwish", 14, 1..=1, FLOATS, |node| float(node, hard_swish)),
    operator("IsInf", 10, 1..=1, FLOATS, is_infinite),
    operator("IsNaN", 9, 1..=1, FLOATS, |_| predicate(f64::is_nan)),
    operator("LeakyRelu", 6, 1..=1, FLOATS, leaky_relu),
    operator("Log", 6, 1..=1, FLOATS, |node| float(node, f64::ln)),
    operator("Mish", 18, 1..=1, FLOATS, |node| float(node, |x| x * softplus(x).tanh())),
    operator("Neg", 6, 1..=1, NUMERIC, |node| number(node, |x| -x, i64::wrapping_neg)),
    operator("Not", 1, 1..=1, BOOL, |node| integer(node, |x| 1 - x)),
    operator("Reciprocal", 6, 1..=1, FLOATS, |node| float(node, f64::recip)),
    operator("Relu", 6, 1..=1, NUMERIC, |node| number(node, |x| greatest(x, 0.0), |x| x.max(0))),
    operator("Round", 11, 1..=1, FLOATS, |node| float(node, f64::round_ties_even)),
    operator("Selu", 6, 1..=1, FLOATS, selu),
    operator("Shrink", 9, 1..=1, FLOATS, shrink),
    operator("Sigmoid", 6, 1..=1, FLOATS, |node| float(node, sigmoid)),
    operator("Sign", 9, 1..=1, NUMERIC, sign),
    operator("Sin", 7, 1..=1, FLOATS, |node| float(node, f64::sin)),
    operator("Sinh", 9, 1..=1, SINGLES, |node| float(node, f64::sinh)),
    operator("Softplus", 1, 1..=1, FLOATS, checked_softplus),
    operator("Softsign", 1, 1..=1, SINGLES, |node| float(node, |x| x / (1.0 + x.abs()))),
    operator("Sqrt", 6, 1..=1, FLOATS, |node| float(node, f64::sqrt)),
    operator("Swish", 24, 1..=1, FLOATS, swish),
    operator("Tan", 7, 1..=1, SINGLES, |node| float(node, f64::tan)),
    operator("Tanh", 6, 1..=1, FLOATS, |node| float(node, f64::tanh)),
    operator("ThresholdedRelu", 10, 1..=1, FLOATS, thresholded_relu),
];

fn float(node: &Node, function: impl Fn(f64) -> f64 + Send + Sync + 'static) -> Outcome<Kernel> {
    Kernel::one(node.input(0)?, move |inputs| inputs.get(0)?.map_floats(&function))
}

fn integer(node: &Node, function: fn(i64) -> i64) -> Outcome<Kernel> {
    Kernel::one(node.input(0)?, move |inputs| inputs.get(0)?.map(function))
}

fn number(node: &Node, floats: fn(f64) -> f64, integers: fn(i64) -> i64) -> Outcome<Kernel> {
    if FLOATS.contains(&node.input(0)?) { float(node, floats) } else { integer(node, integers) }
}

fn predicate(test: impl Fn(f64) -> bool + Send + Sync + 'static) -> Outcome<Kernel> {
    Kernel::one(DataType::BOOL, move |inputs| inputs.get(0)?.map_floats(&|x| test(x).into()))
}

fn cast(node: &Node, to: DataType) -> Outcome<Kernel> {
    // These concern only floats of 8 bits, which are refused by their type.
    node.int("saturate")?;
    node.text("round_mode")?;
    // ONNX Runtime drops a cast to `float16` that its own widening would undo at once.
    let is_dropped = node.feeds_only_arithmetic && node.input(0)? == DataType::FLOAT;
    if to != DataType::FLOAT16 || is_dropped {
        return Kernel::one(to, |inputs| inputs.get(0).cloned());
    }
    Kernel::one(to, move |inputs| {
        inputs.get(0)?.clone().converted(to)?.map(|x| f16::from_f32(x).to_f32())
    })
}

fn clip(node: &Node) -> Outcome<Kernel> {
    let data_type = node.only_type()?;
    let greatest_finite = match data_type {
        DataType::DOUBLE => f64::MAX,
        DataType::FLOAT16 if node.opset >= 12 => f16::MAX.into(),
        _ => f32::MAX.into(),
    };
    let mut bounds = [-greatest_finite, greatest_finite];
    if node.opset < 11 {
        node.input_of(0, SINGLES)?;
        bounds = [node.float_or("min", f32::MIN)?, node.float_or("max", f32::MAX)?];
    }
    Kernel::one(data_type, move |inputs| {
        let value = inputs.get(0)?;
        if value.is_integer() {
            let low = inputs.optional(1).map_or(Ok(i64::MIN), Value::item)?;
            let high = inputs.optional(2).map_or(Ok(i64::MAX), Value::item)?;
            return value.map(|x: i64| x.max(low).min(high));
        }
        let bound = |index: usize| match inputs.optional(index) {
            Some(bound) => bound.clone().converted(DataType::DOUBLE)?.item(),
            None => Ok(bounds[index - 1]),
        };
        let (low, high) = (bound(1)?, bound(2)?);
        // A bound that is NaN bounds nothing.
        let (low, high) = (low.max(f64::NEG_INFINITY), high.min(f64::INFINITY));
        value.map_floats(&|x| least(greatest(x, low), high))
    })
}

fn celu(node: &Node) -> Outcome<Kernel> {
    let alpha = node.float_or("alpha", 1.0)?;
    float(node, move |x| greatest(x, 0.0) + least(alpha * (x / alpha).exp_m1(), 0.0))
}

fn elu(node: &Node) -> Outcome<Kernel> {
    let alpha = node.float_or("alpha", 1.0)?;
    float(node, move |x| if x < 0.0 { alpha * x.exp_m1() } else { x })
}

fn gelu(node: &Node) -> Outcome<Kernel> {
    match node.choice("approximate", &[("none", false), ("tanh", true)])? {
        false => float(node, |x| 0.5 * x * (1.0 + libm::erf(x / SQRT_2))),
        true => float(node, |x| {
            0.5 * x * (1.0 + (FRAC_2_PI.sqrt() * (x + 0.044715 * x * x * x)).tanh())
        }),
    }
}

fn hard_sigmoid(node: &Node) -> Outcome<Kernel> {
    let (alpha, beta) = (node.float_or("alpha", 0.2)?, node.float_or("beta", 0.5)?);
    float(node, move |x| (alpha * x + beta).clamp(0.0, 1.0))
}

fn hard_swish(x: f64) -> f64 {
    x * (x / 6.0 + 0.5).clamp(0.0, 1.0)
}

fn is_infinite(node: &Node) -> Outcome<Kernel> {
    let negative = node.flag("detect_negative", true)?;
    let positive = node.flag("detect_positive", true)?;
    predicate(move |x| x.is_infinite() && if x < 0.0 { negative } else { positive })
}

fn leaky_relu(node: &Node) -> Outcome<Kernel> {
    let alpha = node.float_or("alpha", 0.01)?;
    float(node, move |x| if x < 0.0 { alpha * x } else { x })
}

fn selu(node: &Node) -> Outcome<Kernel> {
    let (alpha, gamma) = (node.float_or("alpha", 1.673_263_2)?, node.float_or("gamma", 1.050_701)?);
    float(node, move |x| gamma * if x > 0.0 { x } else { alpha * x.exp_m1() })
}

fn shrink(node: &Node) -> Outcome<Kernel> {
    let (bias, threshold) = (node.float_or("bias", 0.0)?, node.float_or("lambd", 0.5)?);
    float(node, move |x| match x {
        _ if x < -threshold => x + bias,
        _ if x > threshold => x - bias,
        _ => 0.0,
    })
}

fn sigmoid(x: f64) -> f64 {
    (1.0 + (-x).exp()).recip()
}

fn sign(node: &Node) -> Outcome<Kernel> {
    // ONNX Runtime gives 0 for a NaN of this type alone.
    if node.input(0)? == DataType::FLOAT16 {
        return float(node, |x| f64::from(x > 0.0) - f64::from(x < 0.0));
    }
    number(node, |x| if x == 0.0 { 0.0 } else { x.signum() }, i64::signum)
}

fn checked_softplus(node: &Node) -> Outcome<Kernel> {
    // From here on, ONNX Runtime takes the other types through a formula that overflows.
    if node.opset >= 18 {
        node.input_of(0, &[DataType::FLOAT])?;
    }
    float(node, softplus)
}

fn softplus(x: f64) -> f64 {
    greatest(x, 0.0) + (-x.abs()).exp().ln_1p()
}

fn swish(node: &Node) -> Outcome<Kernel> {
    let alpha = node.float_or("alpha", 1.0)?;
    float(node, move |x| x * sigmoid(alpha * x))
}

fn thresholded_relu(node: &Node) -> Outcome<Kernel> {
    let alpha = node.float_or("alpha", 1.0)?;
    float(node, move |x| if x > alpha { x } else { 0.0 })
}
