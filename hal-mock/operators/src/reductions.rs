//! The operators that reduce lanes to a value, or scan them.

use crate::call::{Call, FLOAT, Operator, PLAIN, Plan, op, work};
use crate::element::{Type, Wide};
use crate::elementwise::maximum;
use crate::memory::{Done, Run, room};
use crate::refusal::{Checked, computed_if, require};
use crate::view::{View, rows_mut};

pub(crate) const OPERATORS: &[Operator] = &[
    op("ReduceSum", 4, PLAIN, |c| typed(Lanes::over(c, 1, 2)?, c.data_type(3)?, SUM)),
    op("Prod", 2, PLAIN, |c| typed(Lanes::all(c)?, c.data_type(1)?, PRODUCT)),
    op("ProdDim", 4, PLAIN, |c| typed(Lanes::one(c)?, c.data_type(3)?, PRODUCT)),
    op("Mean", 4, PLAIN, average),
    op("All", 3, PLAIN, |c| Lanes::over(c, 1, 2)?.reduce(|lane| (!lane.contains(&0.0)).into())),
    op("Any", 3, PLAIN, |c| Lanes::over(c, 1, 2)?.reduce(|lane| any(lane).into())),
    op("LogSumExp", 3, PLAIN, |c| Lanes::over(c, 1, 2)?.real(log_sum_exp)),
    op("Norm", 4, FLOAT, |c| norm(c, c.tensor(0)?.kind)),
    op("LinalgVectorNorm", 5, FLOAT, norm_in_named_type),
    op("Var", 4, FLOAT, unbiased_variance),
    op("VarCorrection", 4, FLOAT, |c| spread(c, |variance| variance, None)),
    op("VarMean", 4, FLOAT, |c| spread(c, |variance| variance, Some(c.tensor(5)?))),
    op("Std", 4, FLOAT, |c| spread(c, f64::sqrt, None)),
    op("StdMeanCorrection", 4, FLOAT, |c| spread(c, f64::sqrt, Some(c.tensor(5)?))),
    op("Cumsum", 3, PLAIN, cumulative_sum),
    op("Equal", 2, PLAIN, equal),
];

/// An input whose last dimensions are reduced, and an output with an element for each lane.
pub(crate) struct Lanes {
    pub x: View,
    pub out: View,
    pub length: usize,
}

impl Lanes {
    fn new(call: &Call<'_>, axes: &[usize], keeps: bool) -> Checked<Self> {
        let x = call.tensor(0)?.raised(1);
        let all: Vec<_> = (0..x.rank()).collect();
        let axes = if axes.is_empty() { &all } else { axes };
        let dim = |axis| if axes.contains(&axis) { keeps.then_some(1) } else { Some(x.dims[axis]) };
        let out = call.out()?.shaped(&(0..x.rank()).filter_map(dim).collect::<Vec<_>>())?;
        Ok(Self { length: axes.iter().map(|&axis| x.dims[axis]).product(), x: x.along(axes), out })
    }

    pub fn all(call: &Call<'_>) -> Checked<Self> {
        Self::new(call, &[], false)
    }

    /// Along the dimension in argument 1. Argument 2 says whether it is kept.
    pub fn one(call: &Call<'_>) -> Checked<Self> {
        Self::new(call, &[call.axis(1, call.tensor(0)?.rank())?], call.flag(2)?)
    }

    /// Along the dimensions in argument `axes`, or along all if it is empty.
    pub fn over(call: &Call<'_>, axes: usize, keeps: usize) -> Checked<Self> {
        Self::new(call, &call.axes(axes, call.tensor(0)?.rank())?, call.flag(keeps)?)
    }

    fn apply<T: Wide>(&self, run: &mut Run<'_>, values: &[T], reduce: &dyn Fn(&[T]) -> T) -> Done {
        let lanes = (0..self.out.count()).map(|lane| &values[lane * self.length..][..self.length]);
        let mut results = room(self.out.count())?;
        results.extend(lanes.map(reduce));
        run.store(&self.out, &results)
    }

    fn reduce(self, reduce: impl Fn(&[f64]) -> f64 + Send + Sync + 'static) -> Plan {
        work(move |run| {
            let values = run.load(&self.x)?;
            self.apply(run, &values, &reduce)
        })
    }

    fn real(self, reduce: impl Fn(&[f64]) -> f64 + Send + Sync + 'static) -> Plan {
        Self { out: self.out.holding(Type::F32)?, ..self }.reduce(reduce)
    }
}

/// Loads a view as if it had been cast to a float type.
fn floats_as(run: &mut Run<'_>, view: &View, kind: Type) -> Done<Vec<f64>> {
    let mut values = run.load(view)?;
    if view.kind != kind {
        kind.round(&mut values);
    }
    Ok(values)
}

/// Loads a view as if it had been cast to an integer type.
fn integers_as(run: &mut Run<'_>, view: &View, kind: Type) -> Done<Vec<i64>> {
    if kind == Type::Bool {
        return Ok(run.load::<f64>(view)?.into_iter().map(|x| (x != 0.0).into()).collect());
    }
    Ok(run.load(view)?.into_iter().map(|x| kind.wrap(x)).collect())
}

type Fold = (fn(&[f64]) -> f64, fn(&[i64]) -> i64);
const SUM: Fold = (sum, |lane| lane.iter().fold(0, |sum, x| x.wrapping_add(sum)));
const PRODUCT: Fold =
    (|lane| lane.iter().product(), |lane| lane.iter().fold(1, |all, x| x.wrapping_mul(all)));

/// Reduces in the type that the call names.
fn typed(lanes: Lanes, kind: Type, (floats, integers): Fold) -> Plan {
    let out = &lanes.out;
    require!(out.kind == kind, out.argument, "has type {}, and the call names {kind}", out.kind);
    work(move |run| {
        if kind.is_float() {
            let values = floats_as(run, &lanes.x, kind)?;
            return lanes.apply(run, &values, &floats);
        }
        let values = integers_as(run, &lanes.x, kind)?;
        lanes.apply(run, &values, &integers)
    })
}

fn average(call: &Call<'_>) -> Plan {
    let (lanes, kind) = (Lanes::over(call, 1, 2)?, call.data_type(3)?);
    computed_if!(kind.is_float(), "an integer result");
    call.out()?.holding(kind)?;
    work(move |run| {
        let values = floats_as(run, &lanes.x, kind)?;
        lanes.apply(run, &values, &mean)
    })
}

fn norm_in_named_type(call: &Call<'_>) -> Plan {
    let (out, kind) = (call.out()?, call.data_type(4)?);
    require!(out.kind == kind, 5, "has type {}, and the call names {kind}", out.kind);
    norm(call, kind)
}

/// The input is first cast to `kind`.
fn norm(call: &Call<'_>, kind: Type) -> Plan {
    let (order, lanes) = (call.scalar(1)?.get::<f64>(), Lanes::over(call, 2, 3)?);
    call.out()?.holding(Type::F32)?;
    let norm = move |lane: &[f64]| {
        let sizes = lane.iter().map(|x| x.abs());
        match order {
            0.0 => sizes.filter(|size| *size != 0.0).count() as f64,
            2.0 => sizes.map(|size| size * size).sum::<f64>().sqrt(),
            f64::INFINITY => sizes.fold(0.0, maximum),
            f64::NEG_INFINITY => -sizes.map(|size| -size).fold(order, maximum),
            _ => sizes.map(|size| size.powf(order)).sum::<f64>().powf(order.recip()),
        }
    };
    work(move |run| {
        let values = floats_as(run, &lanes.x, kind)?;
        lanes.apply(run, &values, &norm)
    })
}

fn unbiased_variance(call: &Call<'_>) -> Plan {
    let correction = f64::from(call.flag(2)?);
    let lanes = if call.is_null(1) { Lanes::all(call)? } else { Lanes::over(call, 1, 3)? };
    let length = lanes.length as f64;
    lanes.real(move |lane| variance(lane, mean(lane)) * length / (length - correction))
}

/// `of_variance` makes the result, and `means` takes the mean of each lane.
fn spread(call: &Call<'_>, of_variance: fn(f64) -> f64, means: Option<View>) -> Plan {
    let lanes = if call.is_null(1) { Lanes::all(call)? } else { Lanes::over(call, 1, 3)? };
    let means = means.map(|view| view.shaped(&lanes.out.dims)).transpose()?;
    let means = means.map(|out| Lanes { out, x: lanes.x.clone(), length: lanes.length });
    let length = lanes.length as f64;
    let factor = length / (length - call.integer(2)? as f64).max(0.0);
    call.out()?.holding(Type::F32)?;
    work(move |run| {
        let values = run.load(&lanes.x)?;
        means.iter().try_for_each(|means| means.apply(run, &values, &mean))?;
        lanes.apply(run, &values, &|lane| of_variance(variance(lane, mean(lane)) * factor))
    })
}

fn cumulative_sum(call: &Call<'_>) -> Plan {
    fn scan<T: Copy>(mut values: Vec<T>, width: usize, add: fn(T, T) -> T) -> Vec<T> {
        for row in rows_mut(&mut values, width) {
            for at in 1..width {
                row[at] = add(row[at - 1], row[at]);
            }
        }
        values
    }
    let (x, out, kind) = (call.tensor(0)?.raised(1), call.out()?, call.data_type(2)?);
    require!(out.kind == kind, 3, "has type {}, and the call names {kind}", out.kind);
    let axis = call.axis(1, x.rank())?;
    let (out, x) = (out.shaped(&x.dims)?.along(&[axis]), x.along(&[axis]));
    work(move |run| {
        if kind.is_float() {
            let sums = scan(floats_as(run, &x, kind)?, x.width(), |sum, x| sum + x);
            return run.store(&out, &sums);
        }
        let sums = scan(integers_as(run, &x, kind)?, x.width(), i64::wrapping_add);
        run.store(&out, &sums)
    })
}

fn equal(call: &Call<'_>) -> Plan {
    let (x, y, out) = (call.tensor(0)?, call.tensor(1)?, call.out()?.shaped(&[1])?);
    let kind = x.kind.promote(y.kind, 1)?;
    work(move |run| {
        let same = x.dims == y.dims
            && if kind.is_float() {
                floats_as(run, &x, kind)? == floats_as(run, &y, kind)?
            } else {
                run.load::<i64>(&x)? == run.load::<i64>(&y)?
            };
        run.store(&out, &[i64::from(same)])
    })
}

fn any(lane: &[f64]) -> bool {
    lane.iter().any(|x| *x != 0.0)
}

fn sum(lane: &[f64]) -> f64 {
    lane.iter().fold(0.0, |sum, x| sum + x)
}

pub(crate) fn mean(lane: &[f64]) -> f64 {
    sum(lane) / lane.len() as f64
}

pub(crate) fn variance(lane: &[f64], mean: f64) -> f64 {
    lane.iter().map(|x| (x - mean) * (x - mean)).sum::<f64>() / lane.len() as f64
}

pub(crate) fn largest(lane: &[f64]) -> f64 {
    lane.iter().copied().fold(f64::NEG_INFINITY, maximum)
}

fn log_sum_exp(lane: &[f64]) -> f64 {
    let top = largest(lane);
    if top.is_finite() { top + lane.iter().map(|x| (x - top).exp()).sum::<f64>().ln() } else { top }
}
