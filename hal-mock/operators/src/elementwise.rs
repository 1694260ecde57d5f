//! Arithmetic, activations, comparisons and logic, with broadcasting and type promotion.

use std::array;
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, PI};

use crate::call::{Call, FLOAT, IN_PLACE, Operator, PLAIN, Plan, REAL, SAME, op, work};
use crate::element::{Number, Type, Wide};
use crate::memory::{Done, Run, room};
use crate::refusal::{computed_if, require};
use crate::view::{View, broadcast};
use crate::{Argument, Fault};

/// A test that reads the same for floats and for integers.
macro_rules! compare {
    ($call:expr, |$x:pat_param, $y:pat_param| $test:expr) => {
        test($call, |[$x, $y, ..]| f64::from($test), |[$x, $y, ..]| Some(i64::from($test)))
    };
}

#[rustfmt::skip]
pub(crate) const OPERATORS: &[Operator] = &[
    op("Abs", 1, SAME, |c| exact(c, 1, |[x, ..]| x.abs(), |[x, ..]| Some(x.wrapping_abs()))),
    op("Neg", 1, IN_PLACE, |c| exact(c, 1, |[x, ..]| -x, |[x, ..]| Some(x.wrapping_neg()))),
    op("Sign", 1, SAME, |c| exact(c, 1, |[x, ..]| sign(x), |[x, ..]| Some(x.signum()))),
    op("Square", 1, PLAIN, |c| exact(c, 1, |[x, ..]| x * x, |[x, ..]| Some(x.wrapping_mul(x)))),
    op("Ceil", 1, IN_PLACE | SAME, |c| rounding(c, |[x, ..]| x.ceil())),
    op("Floor", 1, IN_PLACE | SAME, |c| rounding(c, |[x, ..]| x.floor())),
    op("Round", 1, IN_PLACE | SAME, |c| rounding(c, |[x, ..]| x.round_ties_even())),
    op("Trunc", 1, IN_PLACE | SAME, |c| rounding(c, |[x, ..]| x.trunc())),
    op("Frac", 1, IN_PLACE | SAME, |c| exact(c, 1, |[x, ..]| x.fract(), |_| Some(0))),

    op("Acos", 1, IN_PLACE, |c| real(c, |[x, ..]| x.acos())),
    op("Acosh", 1, IN_PLACE, |c| real(c, |[x, ..]| libm::acosh(x))),
    op("Asin", 1, IN_PLACE, |c| real(c, |[x, ..]| x.asin())),
    op("Asinh", 1, IN_PLACE, |c| real(c, |[x, ..]| libm::asinh(x))),
    op("Atan", 1, IN_PLACE, |c| real(c, |[x, ..]| x.atan())),
    op("Atan2", 2, IN_PLACE, |c| real(c, |[y, x, ..]| y.atan2(x))),
    op("Atanh", 1, IN_PLACE, |c| real(c, |[x, ..]| libm::atanh(x))),
    op("Cos", 1, IN_PLACE, |c| real(c, |[x, ..]| x.cos())),
    op("Cosh", 1, IN_PLACE, |c| real(c, |[x, ..]| x.cosh())),
    op("Erf", 1, IN_PLACE, |c| real(c, |[x, ..]| libm::erf(x))),
    op("Erfc", 1, IN_PLACE, |c| real(c, |[x, ..]| libm::erfc(x))),
    op("Exp", 1, IN_PLACE, |c| real(c, |[x, ..]| x.exp())),
    op("Exp2", 1, IN_PLACE, |c| real(c, |[x, ..]| x.exp2())),
    op("Expm1", 1, IN_PLACE, |c| real(c, |[x, ..]| x.exp_m1())),
    op("Log", 1, IN_PLACE, |c| real(c, |[x, ..]| x.ln())),
    op("Log10", 1, IN_PLACE, |c| real(c, |[x, ..]| x.log10())),
    op("Log1p", 1, IN_PLACE, |c| real(c, |[x, ..]| x.ln_1p())),
    op("Log2", 1, IN_PLACE, |c| real(c, |[x, ..]| x.log2())),
    op("LogAddExp", 2, PLAIN, |c| real(c, |[x, y, ..]| log_add_exp(x, y))),
    op("Reciprocal", 1, IN_PLACE, |c| real(c, |[x, ..]| x.recip())),
    op("Rsqrt", 1, IN_PLACE, |c| real(c, |[x, ..]| x.sqrt().recip())),
    op("Sin", 1, IN_PLACE, |c| real(c, |[x, ..]| x.sin())),
    op("Sinc", 1, IN_PLACE, |c| real(c, |[x, ..]| if x == 0.0 { 1.0 } else { (PI * x).sin() / (PI * x) })),
    op("Sinh", 1, IN_PLACE, |c| real(c, |[x, ..]| x.sinh())),
    op("Sqrt", 1, IN_PLACE, |c| real(c, |[x, ..]| x.sqrt())),
    op("Tan", 1, IN_PLACE, |c| real(c, |[x, ..]| x.tan())),
    op("Tanh", 1, IN_PLACE, |c| real(c, |[x, ..]| x.tanh())),

    op("Celu", 2, IN_PLACE | FLOAT, |c| real(c, |[x, alpha, ..]| elu([x, alpha, 1.0, alpha.recip()]))),
    op("Elu", 4, IN_PLACE | REAL, |c| real(c, elu)),
    op("Gelu", 1, FLOAT | SAME, |c| real(c, |[x, ..]| gelu_by_tanh(x))),
    op("GeluV2", 2, FLOAT | SAME, gelu_v2),
    op("Hardshrink", 2, FLOAT, |c| real(c, |[x, limit, ..]| if x.abs() <= limit { 0.0 } else { x })),
    op("Hardsigmoid", 1, IN_PLACE, |c| real(c, |[x, ..]| hard_sigmoid(x))),
    op("Hardswish", 1, IN_PLACE | FLOAT, |c| real(c, |[x, ..]| x * hard_sigmoid(x))),
    op("Hardtanh", 3, IN_PLACE, |c| exact(c, 1, CLAMP.0, CLAMP.1)),
    op("LeakyRelu", 2, IN_PLACE | REAL, |c| real(c, |[x, slope, ..]| if x > 0.0 { x } else { x * slope })),
    op("LogSigmoid", 1, FLOAT | SAME, |c| real(c, |[x, ..]| -log_add_exp(0.0, -x))),
    op("Mish", 1, IN_PLACE | FLOAT | SAME, |c| real(c, |[x, ..]| x * log_add_exp(0.0, x).tanh())),
    op("NanToNum", 4, IN_PLACE | REAL, |c| real(c, nan_to_number)),
    op("Prelu", 2, FLOAT | SAME, prelu),
    op("Relu", 1, IN_PLACE | SAME, |c| exact(c, 1, |[x, ..]| maximum(x, 0.0), |[x, ..]| Some(x.max(0)))),
    op("Selu", 1, IN_PLACE | SAME, |c| real(c, |[x, ..]| elu([x, SELU_ALPHA, SELU_SCALE, 1.0]))),
    op("Sigmoid", 1, IN_PLACE, |c| real(c, |[x, ..]| sigmoid(x))),
    op("Silu", 1, FLOAT | SAME, |c| real(c, |[x, ..]| x * sigmoid(x))),
    op("Softplus", 3, FLOAT | SAME, |c| real(c, softplus)),
    op("Softshrink", 2, FLOAT, soft_shrink),
    op("Threshold", 3, IN_PLACE, |c| exact(c, 1, threshold, |values| Some(threshold(values)))),

    op("Add", 3, IN_PLACE, add),
    op("Adds", 3, IN_PLACE, add),
    op("AddV3", 3, PLAIN, add),
    op("Sub", 3, IN_PLACE, subtract),
    op("Subs", 3, IN_PLACE, subtract),
    op("Rsub", 3, PLAIN, subtract_from),
    op("Rsubs", 3, PLAIN, subtract_from),
    op("Mul", 2, IN_PLACE, multiply),
    op("Muls", 2, IN_PLACE, multiply),
    op("Div", 2, IN_PLACE, |c| divide(c, 0)),
    op("Divs", 2, IN_PLACE, |c| divide(c, 0)),
    op("DivMod", 3, IN_PLACE, |c| divide(c, c.mode(2, 2)?)),
    op("DivMods", 3, IN_PLACE, |c| divide(c, c.mode(2, 2)?)),
    op("FloorDivide", 2, IN_PLACE, |c| divide(c, 2)),
    op("FloorDivides", 2, IN_PLACE, |c| divide(c, 2)),
    op("FmodScalar", 2, IN_PLACE, fmod),
    op("FmodTensor", 2, IN_PLACE, fmod),
    op("RemainderScalarTensor", 2, PLAIN, remainder),
    op("RemainderTensorScalar", 2, IN_PLACE, remainder),
    op("RemainderTensorTensor", 2, IN_PLACE, remainder),
    op("PowScalarTensor", 2, PLAIN, power),
    op("PowTensorScalar", 2, IN_PLACE, power),
    op("PowTensorTensor", 2, IN_PLACE, power),
    op("Addcdiv", 4, IN_PLACE, |c| real(c, |[x, a, b, factor]| x + factor * a / b)),
    op("Addcmul", 4, IN_PLACE, add_product),
    op("Lerp", 3, IN_PLACE | REAL, |c| real(c, |[x, end, weight, _]| x + weight * (end - x))),
    op("Lerps", 3, IN_PLACE | REAL, |c| real(c, |[x, end, weight, _]| x + weight * (end - x))),

    op("Maximum", 2, PLAIN, at_least),
    op("Minimum", 2, PLAIN, at_most),
    op("Clamp", 3, PLAIN, clamp),
    op("ClampTensor", 3, PLAIN, clamp),
    op("ClampMax", 2, IN_PLACE, at_most),
    op("ClampMaxTensor", 2, IN_PLACE, at_most),
    op("ClampMin", 2, PLAIN, at_least),
    op("ClampMinTensor", 2, IN_PLACE, at_least),

    op("EqScalar", 2, IN_PLACE, |c| compare!(c, |x, y| x == y)),
    op("EqTensor", 2, IN_PLACE, |c| compare!(c, |x, y| x == y)),
    op("NeScalar", 2, IN_PLACE, |c| compare!(c, |x, y| x != y)),
    op("NeTensor", 2, IN_PLACE, |c| compare!(c, |x, y| x != y)),
    op("GeScalar", 2, IN_PLACE, |c| compare!(c, |x, y| x >= y)),
    op("GeTensor", 2, IN_PLACE, |c| compare!(c, |x, y| x >= y)),
    op("GtScalar", 2, IN_PLACE, |c| compare!(c, |x, y| x > y)),
    op("GtTensor", 2, IN_PLACE, |c| compare!(c, |x, y| x > y)),
    op("LeScalar", 2, IN_PLACE, |c| compare!(c, |x, y| x <= y)),
    op("LeTensor", 2, IN_PLACE, |c| compare!(c, |x, y| x <= y)),
    op("LtScalar", 2, IN_PLACE, |c| compare!(c, |x, y| x < y)),
    op("LtTensor", 2, IN_PLACE, |c| compare!(c, |x, y| x < y)),
    op("LogicalAnd", 2, IN_PLACE, |c| compare!(c, |x, y| is_set(x) && is_set(y))),
    op("LogicalOr", 2, IN_PLACE, |c| compare!(c, |x, y| is_set(x) || is_set(y))),
    op("LogicalXor", 2, PLAIN, |c| compare!(c, |x, y| is_set(x) != is_set(y))),
    op("LogicalNot", 1, IN_PLACE, |c| compare!(c, |x, _| !is_set(x))),
    op("IsFinite", 1, PLAIN, |c| test(c, |[x, ..]| x.is_finite().into(), |_| Some(1))),
    op("IsClose", 5, PLAIN, is_close),
    op("IsInTensorScalar", 4, PLAIN, is_in),
    op("IsInf", 1, PLAIN, |c| test(c, |[x, ..]| x.is_infinite().into(), |_| Some(0))),
    op("IsNegInf", 1, PLAIN, |c| test(c, |[x, ..]| (x == f64::NEG_INFINITY).into(), |_| Some(0))),
    op("IsPosInf", 1, PLAIN, |c| test(c, |[x, ..]| (x == f64::INFINITY).into(), |_| Some(0))),

    op("BitwiseAndScalar", 2, IN_PLACE, |c| bitwise(c, |[x, y, ..]| Some(x & y))),
    op("BitwiseAndTensor", 2, IN_PLACE, |c| bitwise(c, |[x, y, ..]| Some(x & y))),
    op("BitwiseOrScalar", 2, IN_PLACE, |c| bitwise(c, |[x, y, ..]| Some(x | y))),
    op("BitwiseOrTensor", 2, IN_PLACE, |c| bitwise(c, |[x, y, ..]| Some(x | y))),
    op("BitwiseXorScalar", 2, IN_PLACE, |c| bitwise(c, |[x, y, ..]| Some(x ^ y))),
    op("BitwiseXorTensor", 2, IN_PLACE, |c| bitwise(c, |[x, y, ..]| Some(x ^ y))),
    op("BitwiseNot", 1, SAME, bitwise_not),
];

/// A formula takes one element of each operand. Those that the operator lacks are zero.
type OnFloats = fn([f64; 4]) -> f64;
/// There is no result when it divides by zero.
type OnIntegers = fn([i64; 4]) -> Option<i64>;

struct Formula {
    /// The indices of the operands, which are tensors or scalars.
    operands: Vec<usize>,
    /// How many leading operands decide the type. Tensors always do.
    promoted: usize,
    floats: Option<OnFloats>,
    integers: Option<OnIntegers>,
    /// Whether the result is true or false.
    is_test: bool,
    /// Whether a test first rounds its scalars to the type of its tensors.
    rounds_scalars: bool,
}

enum Operand {
    Tensor(View),
    Scalar(Number),
}

impl Formula {
    fn new(call: &Call<'_>, floats: Option<OnFloats>, integers: Option<OnIntegers>) -> Self {
        Self {
            operands: (0..call.inputs()).collect(),
            promoted: 2,
            floats,
            integers,
            is_test: false,
            rounds_scalars: true,
        }
    }

    fn plan(self, call: &Call<'_>) -> Plan {
        let mut operands = Vec::new();
        for &at in &self.operands {
            operands.push(match call.argument(at) {
                Some(Argument::Scalar(_)) => Operand::Scalar(call.scalar(at)?),
                Some(Argument::Float(value)) => {
                    Operand::Scalar(Number { kind: Type::F64, bytes: value.to_le_bytes() })
                }
                _ => Operand::Tensor(call.tensor(at)?),
            });
        }
        let out = call.out()?;
        let (mut common, mut dims) = (None::<Type>, Vec::new());
        for operand in &operands {
            if let Operand::Tensor(view) = operand {
                common = Some(common.unwrap_or(view.kind).promote(view.kind, view.argument)?);
                dims = broadcast(&dims, &view.dims, view.argument)?;
            }
        }
        let mut common = common.unwrap_or(Type::Bool);
        for (place, operand) in operands.iter_mut().enumerate() {
            match operand {
                Operand::Tensor(view) => *view = view.expand(&dims)?,
                Operand::Scalar(number) if place < self.promoted => {
                    common = common.promote_by_scalar(number.kind);
                }
                Operand::Scalar(number) => {
                    let fits =
                        common.is_float() || self.integers.is_none() || !number.kind.is_float();
                    // The vendor's pages refuse it only as the factor of a sum.
                    let is_factor = place == 2 && self.promoted == 2;
                    require!(
                        fits || !is_factor,
                        place,
                        "is a float, and the operands are {common}"
                    );
                    computed_if!(fits, "a float scalar for integers");
                }
            }
        }
        let out = out.shaped(&dims)?;
        match (self.floats, self.integers) {
            (_, Some(formula)) if !common.is_float() => {
                let out = out.holding(if self.is_test { Type::Bool } else { common })?;
                work(move |run| on_integers(run, &operands, formula, common, &out))
            }
            (Some(formula), _) => {
                let has_floats = common.is_float() || out.kind.is_float();
                computed_if!(has_floats || self.is_test, "an integer result");
                let common = common.promote_by_scalar(Type::F32);
                let out = if self.is_test { out } else { out.holding(common)? };
                // Arithmetic keeps a scalar more precise than a half, but a test does not.
                let scalars = if self.is_test && self.rounds_scalars {
                    common
                } else {
                    common.max(Type::F32)
                };
                work(move |run| on_floats(run, &operands, formula, [common, scalars], &out))
            }
            (None, _) => Err(crate::Refusal::Invalid {
                argument: 0,
                why: format!("makes the operands {common}, and the operator takes no floats"),
            }),
        }
    }
}

/// The values of an operand: one for each element of the result, or a single one for all.
fn column<T: Wide>(run: &mut Run<'_>, operand: &Operand) -> Done<Vec<T>> {
    match operand {
        Operand::Tensor(view) => run.load(view),
        Operand::Scalar(number) => Ok(vec![number.get()]),
    }
}

fn elements<T: Wide>(columns: &[Vec<T>], count: usize) -> impl Iterator<Item = [T; 4]> {
    let columns: [&[T]; 4] =
        array::from_fn(|place| columns.get(place).map_or(&[][..], Vec::as_slice));
    let firsts = columns.map(|column| column.first().copied().unwrap_or_default());
    (0..count)
        .map(move |at| array::from_fn(|place| *columns[place].get(at).unwrap_or(&firsts[place])))
}

fn on_floats(
    run: &mut Run<'_>,
    operands: &[Operand],
    formula: OnFloats,
    [common, scalars]: [Type; 2],
    out: &View,
) -> Done {
    let mut columns = Vec::new();
    for operand in operands {
        let mut values = column(run, operand)?;
        match operand {
            Operand::Scalar(_) => scalars.round(&mut values),
            Operand::Tensor(view) if !view.kind.is_float() => common.round(&mut values),
            Operand::Tensor(_) => {}
        }
        columns.push(values);
    }
    let mut results = room(out.count())?;
    results.extend(elements(&columns, out.count()).map(formula));
    if out.kind != common {
        common.round(&mut results);
    }
    run.store(out, &results)
}

fn on_integers(
    run: &mut Run<'_>,
    operands: &[Operand],
    formula: OnIntegers,
    common: Type,
    out: &View,
) -> Done {
    let columns: Vec<_> =
        operands.iter().map(|operand| column(run, operand)).collect::<Done<_>>()?;
    let mut results = room(out.count())?;
    for element in elements(&columns, out.count()) {
        results.push(common.wrap(formula(element).ok_or(Fault::DivisionByZero)?));
    }
    run.store(out, &results)
}

/// An operator whose result is a float, also for integers.
pub(crate) fn real(call: &Call<'_>, floats: OnFloats) -> Plan {
    Formula { promoted: 0, ..Formula::new(call, Some(floats), None) }.plan(call)
}

/// The same, where only the first `count` inputs are operands.
pub(crate) fn real_of(call: &Call<'_>, count: usize, floats: OnFloats) -> Plan {
    let formula = Formula::new(call, Some(floats), None);
    Formula { operands: (0..count).collect(), promoted: 0, ..formula }.plan(call)
}

/// An operator that keeps integers.
fn exact(call: &Call<'_>, promoted: usize, floats: OnFloats, integers: OnIntegers) -> Plan {
    Formula { promoted, ..Formula::new(call, Some(floats), Some(integers)) }.plan(call)
}

fn rounding(call: &Call<'_>, floats: OnFloats) -> Plan {
    exact(call, 1, floats, |[x, ..]| Some(x))
}

fn test(call: &Call<'_>, floats: OnFloats, integers: OnIntegers) -> Plan {
    Formula { is_test: true, ..Formula::new(call, Some(floats), Some(integers)) }.plan(call)
}

fn bitwise(call: &Call<'_>, integers: OnIntegers) -> Plan {
    Formula::new(call, None, Some(integers)).plan(call)
}

fn bitwise_not(call: &Call<'_>) -> Plan {
    match call.tensor(0)?.kind {
        Type::Bool => bitwise(call, |[x, ..]| Some(x ^ 1)),
        _ => bitwise(call, |[x, ..]| Some(!x)),
    }
}

fn add(call: &Call<'_>) -> Plan {
    let integers: OnIntegers = |[x, y, alpha, _]| Some(x.wrapping_add(alpha.wrapping_mul(y)));
    exact(call, 2, |[x, y, alpha, _]| x + alpha * y, integers)
}

fn subtract(call: &Call<'_>) -> Plan {
    let integers: OnIntegers = |[x, y, alpha, _]| Some(x.wrapping_sub(alpha.wrapping_mul(y)));
    exact(call, 2, |[x, y, alpha, _]| x - alpha * y, integers)
}

fn subtract_from(call: &Call<'_>) -> Plan {
    let integers: OnIntegers = |[x, y, alpha, _]| Some(y.wrapping_sub(alpha.wrapping_mul(x)));
    exact(call, 2, |[x, y, alpha, _]| y - alpha * x, integers)
}

fn multiply(call: &Call<'_>) -> Plan {
    exact(call, 2, |[x, y, ..]| x * y, |[x, y, ..]| Some(x.wrapping_mul(y)))
}

fn add_product(call: &Call<'_>) -> Plan {
    let integers: OnIntegers =
        |[x, a, b, factor]| Some(x.wrapping_add(factor.wrapping_mul(a).wrapping_mul(b)));
    exact(call, 3, |[x, a, b, factor]| x + factor * a * b, integers)
}

/// Mode 0 does not round the quotient, 1 rounds it towards zero, and 2 rounds it down.
fn divide(call: &Call<'_>, mode: i64) -> Plan {
    let (floats, integers): (OnFloats, Option<OnIntegers>) = match mode {
        0 => (|[x, y, ..]| x / y, None),
        1 => (|[x, y, ..]| (x / y).trunc(), Some(|[x, y, ..]| (y != 0).then(|| x.wrapping_div(y)))),
        _ => (
            |[x, y, ..]| (x / y).floor(),
            Some(|[x, y, ..]| {
                (y != 0).then(|| x.wrapping_div(y) - i64::from(opposes(x.wrapping_rem(y), y)))
            }),
        ),
    };
    let promoted = if integers.is_some() { 2 } else { 0 };
    Formula { operands: vec![0, 1], promoted, ..Formula::new(call, Some(floats), integers) }
        .plan(call)
}

/// Whether a remainder has the other sign than its divisor.
fn opposes<T: PartialOrd + Default>(rest: T, divisor: T) -> bool {
    let zero = T::default();
    rest != zero && (rest < zero) != (divisor < zero)
}

fn fmod(call: &Call<'_>) -> Plan {
    exact(call, 2, |[x, y, ..]| x % y, |[x, y, ..]| (y != 0).then(|| x.wrapping_rem(y)))
}

fn remainder(call: &Call<'_>) -> Plan {
    exact(
        call,
        2,
        |[x, y, ..]| if opposes(x % y, y) { x % y + y } else { x % y },
        |[x, y, ..]| {
            // The vendor's page defines the remainder of an integer by zero as that integer.
            if y == 0 {
                return Some(x);
            }
            let rest = x.wrapping_rem(y);
            Some(if opposes(rest, y) { rest + y } else { rest })
        },
    )
}

fn power(call: &Call<'_>) -> Plan {
    exact(
        call,
        2,
        |[x, y, ..]| x.powf(y),
        |[x, y, ..]| {
            let square = |result: i64, bit: u32| {
                result.wrapping_mul(result).wrapping_mul(if y >> bit & 1 == 1 { x } else { 1 })
            };
            // A negative power is a fraction, which is cut to zero, unless the base is 1 or -1.
            Some(if y < 0 && x.unsigned_abs() != 1 { 0 } else { (0..63).rev().fold(1, square) })
        },
    )
}

const AT_LEAST: (OnFloats, OnIntegers) = (|[x, y, ..]| maximum(x, y), |[x, y, ..]| Some(x.max(y)));
const AT_MOST: (OnFloats, OnIntegers) = (|[x, y, ..]| minimum(x, y), |[x, y, ..]| Some(x.min(y)));
const CLAMP: (OnFloats, OnIntegers) = (
    |[x, low, high, _]| minimum(maximum(x, low), high),
    |[x, low, high, _]| Some(x.max(low).min(high)),
);

fn at_least(call: &Call<'_>) -> Plan {
    exact(call, 2, AT_LEAST.0, AT_LEAST.1)
}

fn at_most(call: &Call<'_>) -> Plan {
    exact(call, 2, AT_MOST.0, AT_MOST.1)
}

/// One of the bounds may be NULL.
fn clamp(call: &Call<'_>) -> Plan {
    let (operands, (floats, integers)) = match (call.is_null(1), call.is_null(2)) {
        (true, _) => (vec![0, 2], AT_MOST),
        (false, true) => (vec![0, 1], AT_LEAST),
        (false, false) => (vec![0, 1, 2], CLAMP),
    };
    Formula { operands, promoted: 3, ..Formula::new(call, Some(floats), Some(integers)) }.plan(call)
}

fn soft_shrink(call: &Call<'_>) -> Plan {
    let limit: f64 = call.scalar(1)?.get();
    require!(limit >= 0.0, 1, "is negative or NaN");
    real(call, |[x, limit, ..]| x - minimum(maximum(x, -limit), limit))
}

fn gelu_v2(call: &Call<'_>) -> Plan {
    let floats: OnFloats = match call.mode(1, 1)? {
        0 => |[x, ..]| gelu(x),
        _ => |[x, ..]| gelu_by_tanh(x),
    };
    Formula { operands: vec![0], ..Formula::new(call, Some(floats), None) }.plan(call)
}

fn is_close(call: &Call<'_>) -> Plan {
    fn near([x, y, relative, absolute]: [f64; 4]) -> bool {
        x == y || (x - y).is_finite() && (x - y).abs() <= absolute + relative * y.abs()
    }
    let floats: OnFloats = match call.flag(4)? {
        true => |it| f64::from(near(it) || it[0].is_nan() && it[1].is_nan()),
        false => |it| f64::from(near(it)),
    };
    // Tolerances are too small for the type of halves.
    let formula =
        Formula { is_test: true, rounds_scalars: false, ..Formula::new(call, Some(floats), None) };
    Formula { operands: (0..4).collect(), ..formula }.plan(call)
}

fn is_in(call: &Call<'_>) -> Plan {
    let (floats, integers): (OnFloats, OnIntegers) = match call.flag(3)? {
        true => (|[x, y, ..]| f64::from(x != y), |[x, y, ..]| Some((x != y).into())),
        false => (|[x, y, ..]| f64::from(x == y), |[x, y, ..]| Some((x == y).into())),
    };
    let formula = Formula::new(call, Some(floats), Some(integers));
    Formula { operands: vec![0, 1], is_test: true, ..formula }.plan(call)
}

fn nan_to_number([x, nan, highest, lowest]: [f64; 4]) -> f64 {
    match x {
        f64::INFINITY => highest,
        f64::NEG_INFINITY => lowest,
        _ if x.is_nan() => nan,
        _ => x,
    }
}

/// There is one slope, or one for each channel.
fn prelu(call: &Call<'_>) -> Plan {
    let (x, slopes) = (call.tensor(0)?, call.tensor(1)?);
    let mut dims = vec![1; x.rank()];
    dims.get_mut(1).into_iter().for_each(|channels| *channels = slopes.count());
    let (slopes, out) = (slopes.shaped(&dims)?.expand(&x.dims)?, call.out()?.shaped(&x.dims)?);
    let (kinds, operands) = ([x.kind; 2], [x, slopes].map(Operand::Tensor));
    let formula: OnFloats = |[x, slope, ..]| if x > 0.0 { x } else { x * slope };
    work(move |run| on_floats(run, &operands, formula, kinds, &out))
}

fn is_set<T: PartialEq + Default>(x: T) -> bool {
    x != T::default()
}

/// Unlike `f64::max`, this keeps a NaN.
pub(crate) fn maximum(x: f64, y: f64) -> f64 {
    if x > y || x.is_nan() { x } else { y }
}

fn minimum(x: f64, y: f64) -> f64 {
    if x < y || x.is_nan() { x } else { y }
}

pub(crate) fn sign(x: f64) -> f64 {
    f64::from(x > 0.0) - f64::from(x < 0.0)
}

fn threshold<T: PartialOrd>([x, limit, value, _]: [T; 4]) -> T {
    if x <= limit { value } else { x }
}

pub(crate) fn log_add_exp(x: f64, y: f64) -> f64 {
    if x == y && x.is_infinite() { x } else { maximum(x, y) + (-(x - y).abs()).exp().ln_1p() }
}

fn softplus([x, beta, limit, _]: [f64; 4]) -> f64 {
    if x * beta > limit { x } else { log_add_exp(0.0, x * beta) / beta }
}

const SELU_ALPHA: f64 = 1.673_263_242_354_377_2;
const SELU_SCALE: f64 = 1.050_700_987_355_480_5;

fn elu([x, alpha, scale, input_scale]: [f64; 4]) -> f64 {
    scale * if x > 0.0 { x } else { alpha * (x * input_scale).exp_m1() }
}

fn hard_sigmoid(x: f64) -> f64 {
    (x / 6.0 + 0.5).clamp(0.0, 1.0)
}

pub(crate) fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

pub(crate) fn gelu(x: f64) -> f64 {
    0.5 * x * libm::erfc(-x * FRAC_1_SQRT_2)
}

pub(crate) fn gelu_by_tanh(x: f64) -> f64 {
    x * sigmoid(2.0 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2 * (x + 0.044_715 * x * x * x))
}
