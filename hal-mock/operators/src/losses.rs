//! Losses and their gradients.

use crate::Fault;
use crate::call::{Call, FLOAT, Operator, Plan, op, work};
use crate::elementwise::{log_add_exp, sigmoid, sign};
use crate::memory::{Done, Run, filled};
use crate::refusal::Checked;
use crate::view::{View, broadcast};

#[rustfmt::skip]
pub(crate) const OPERATORS: &[Operator] = &[
    op("MseLoss", 3, FLOAT, |c| loss(c, |[x, y, ..]| (x - y) * (x - y))),
    op("MseLossBackward", 4, FLOAT, |c| gradient(c, |[x, y, ..]| 2.0 * (x - y))),
    op("L1Loss", 3, FLOAT, |c| loss(c, |[x, y, ..]| (x - y).abs())),
    op("L1LossBackward", 4, FLOAT, |c| gradient(c, |[x, y, ..]| sign(x - y))),
    op("BinaryCrossEntropyWithLogits", 5, FLOAT, |c| loss(c, |[x, y, weight, positive]| {
        weight * (positive * y * log_add_exp(0.0, -x) + (1.0 - y) * log_add_exp(0.0, x))
    })),
    op("BinaryCrossEntropyWithLogitsBackward", 6, FLOAT, |c| gradient(c, |[x, y, weight, positive]| {
        weight * ((1.0 - y) * sigmoid(x) - positive * y * sigmoid(-x))
    })),
    op("NLLLoss", 5, FLOAT, likelihood),
    op("NLLLossBackward", 7, FLOAT, likelihood_gradient),
];

/// The values of `reduction`. The last is the sum.
const EACH: i64 = 0;
const MEAN: i64 = 1;
const LAST_REDUCTION: i64 = 2;

/// It takes an element of the input, the target and two weights, which are 1 if there are none.
type Term = fn([f64; 4]) -> f64;

/// The operands of a loss that goes element by element. The reduction is the last input.
struct Terms {
    operands: Vec<Option<View>>,
    dims: Vec<usize>,
    reduction: i64,
}

impl Terms {
    /// `first` is the index of the input.
    fn new(call: &Call<'_>, first: usize) -> Checked<Self> {
        let (x, target, last) = (call.tensor(first)?, call.tensor(first + 1)?, call.inputs() - 1);
        let dims = broadcast(&x.dims, &target.dims, target.argument)?;
        let operand = |at| call.optional(at)?.map(|view| view.expand(&dims)).transpose();
        let operands = (first..last).map(operand).collect::<Checked<_>>()?;
        Ok(Self { operands, dims, reduction: call.mode(last, LAST_REDUCTION)? })
    }

    fn compute(&self, run: &mut Run<'_>, term: Term) -> Done<Vec<f64>> {
        let mut elements = filled(self.dims.iter().product(), [1.0; 4])?;
        for (place, view) in self.operands.iter().enumerate() {
            let values = run.load_optional(view)?.unwrap_or_default();
            elements.iter_mut().zip(values).for_each(|(element, value)| element[place] = value);
        }
        Ok(elements.into_iter().map(term).collect())
    }
}

/// Stores the losses as the reduction says. A mean divides by `total`.
fn reduce(run: &mut Run<'_>, out: &View, losses: &[f64], reduction: i64, total: f64) -> Done {
    let sum = losses.iter().sum::<f64>() / if reduction == MEAN { total } else { 1.0 };
    run.store(out, if reduction == EACH { losses } else { std::slice::from_ref(&sum) })
}

fn loss(call: &Call<'_>, term: Term) -> Plan {
    let terms = Terms::new(call, 0)?;
    let out = call.out()?.shaped(if terms.reduction == EACH { &terms.dims } else { &[] })?;
    work(move |run| {
        let losses = terms.compute(run, term)?;
        reduce(run, &out, &losses, terms.reduction, losses.len() as f64)
    })
}

fn gradient(call: &Call<'_>, slope: Term) -> Plan {
    let terms = Terms::new(call, 1)?;
    let (outer, out) = (call.tensor(0)?.expand(&terms.dims)?, call.out()?.shaped(&terms.dims)?);
    let total = if terms.reduction == MEAN { out.count() as f64 } else { 1.0 };
    work(move |run| {
        let mut values = terms.compute(run, slope)?;
        for (value, outer) in values.iter_mut().zip(run.load::<f64>(&outer)?) {
            *value *= outer / total;
        }
        run.store(&out, &values)
    })
}

/// Rows of scores, with the right class of each.
struct Classes {
    x: View,
    targets: View,
    weights: Option<View>,
    reduction: i64,
    ignored: i64,
}

impl Classes {
    /// `first` is the index of the scores.
    fn new(call: &Call<'_>, first: usize) -> Checked<Self> {
        let x = call.tensor(first)?.with_rank(1..=2)?.raised(2);
        Ok(Self {
            targets: call.indices(first + 1)?.shaped(&x.dims[..1])?,
            weights: call.optional_shaped(first + 2, &x.dims[1..])?,
            reduction: call.mode(first + 3, LAST_REDUCTION)?,
            ignored: call.integer(first + 4)?,
            x,
        })
    }

    /// The shape of the loss.
    fn dims(&self) -> &[usize] {
        if self.reduction == EACH { &self.x.dims[..1] } else { &[] }
    }

    /// The row, the class and its weight, for each row that is not ignored.
    fn load(&self, run: &mut Run<'_>) -> Done<Vec<(usize, usize, f64)>> {
        let (weights, size) = (run.load_optional::<f64>(&self.weights)?, self.x.width());
        let targets = run.load::<i64>(&self.targets)?.into_iter().enumerate();
        let weighed = targets.filter(|(_, index)| *index != self.ignored).map(|(row, index)| {
            let class = usize::try_from(index).ok().filter(|class| *class < size);
            let class = class.ok_or(Fault::Index { index, size })?;
            Ok((row, class, weights.as_ref().map_or(1.0, |all| all[class])))
        });
        weighed.collect()
    }
}

fn likelihood(call: &Call<'_>) -> Plan {
    let classes = Classes::new(call, 0)?;
    let (out, total_out) = (call.out()?.shaped(classes.dims())?, call.tensor(6)?.shaped(&[])?);
    work(move |run| {
        let (x, mut total) = (run.load::<f64>(&classes.x)?, 0.0);
        let mut losses = filled(classes.x.dims[0], 0.0)?;
        for (row, class, weight) in classes.load(run)? {
            losses[row] = -weight * x[row * classes.x.width() + class];
            total += weight;
        }
        run.store(&total_out, &[total])?;
        reduce(run, &out, &losses, classes.reduction, total)
    })
}

fn likelihood_gradient(call: &Call<'_>) -> Plan {
    let classes = Classes::new(call, 1)?;
    let outer = call.tensor(0)?.shaped(classes.dims())?.expand(&classes.x.dims[..1])?;
    let (total, out) = (call.tensor(6)?.shaped(&[])?, call.out()?.shaped(&classes.x.dims)?);
    work(move |run| {
        let total = if classes.reduction == MEAN { run.load(&total)?[0] } else { 1.0 };
        let (outer, mut values) = (run.load::<f64>(&outer)?, filled(out.count(), 0.0)?);
        for (row, class, weight) in classes.load(run)? {
            values[row * out.width() + class] = -weight * outer[row] / total;
        }
        run.store(&out, &values)
    })
}
