//! The operators that work a row at a time: norms, softmax and gated units.

use crate::Generation;
use crate::call::{Call, FLOAT, Operator, Plan, REAL, SAME, op, work, work_for};
use crate::elementwise::{gelu, gelu_by_tanh, sigmoid};
use crate::memory::filled;
use crate::reductions::{largest, mean, variance};
use crate::refusal::{Checked, computed_if, require};
use crate::view::{MAX_RANK, View, rows, rows_mut};

pub(crate) const OPERATORS: &[Operator] = &[
    op("Softmax", 2, REAL, |c| along_axis(c, softmax)),
    op("LogSoftmax", 2, REAL, |c| along_axis(c, log_softmax)),
    op("SoftmaxCrossEntropyWithLogits", 2, FLOAT, cross_entropy),
    op("LayerNorm", 5, FLOAT, layer_norm),
    op("FastLayerNorm", 5, FLOAT, layer_norm),
    op("GroupNorm", 8, FLOAT | SAME, group_norm),
    op("BatchNorm", 8, FLOAT, batch_norm),
    op("RmsNorm", 3, FLOAT | SAME, |c| rms_norm(c, 0.0)),
    op("GemmaRmsNorm", 3, FLOAT | SAME, |c| rms_norm(c, 1.0)),
    op("AddRmsNorm", 4, FLOAT | SAME, |c| add_rms_norm(c, [4, 5, 6])),
    op("InplaceAddRmsNorm", 0, FLOAT, |c| add_rms_norm(c, [0, 4, 1])),
    op("Glu", 2, REAL, |c| gated(c, sigmoid, false, None)),
    op("SwiGlu", 2, FLOAT, |c| gated(c, |x| x * sigmoid(x), true, None)),
    op("GeGlu", 3, FLOAT | SAME, |c| gated(c, gelu_of(c)?, false, Some(c.tensor(4)?))),
    op("GeGluV3", 4, FLOAT | SAME, |c| gated(c, gelu_of(c)?, c.flag(3)?, Some(c.tensor(5)?))),
];

fn along_axis(call: &Call<'_>, change: fn(&mut [f64])) -> Plan {
    let (x, out) = (call.tensor(0)?.raised(1), call.out()?);
    let axis = call.axis(1, x.rank())?;
    let (out, x) = (out.shaped(&x.dims)?.holding(x.kind)?.along(&[axis]), x.along(&[axis]));
    work(move |run| {
        let mut values = run.load(&x)?;
        rows_mut(&mut values, x.width()).for_each(change);
        run.store(&out, &values)
    })
}

fn apply(row: &mut [f64], change: impl Fn(f64) -> f64) {
    for value in row {
        *value = change(*value);
    }
}

fn softmax(row: &mut [f64]) {
    let top = largest(row);
    apply(row, |x| (x - top).exp());
    let sum: f64 = row.iter().sum();
    apply(row, |x| x / sum);
}

fn log_softmax(row: &mut [f64]) {
    let top = largest(row);
    let sum = row.iter().map(|x| (x - top).exp()).sum::<f64>().ln();
    apply(row, |x| x - top - sum);
}

fn cross_entropy(call: &Call<'_>) -> Plan {
    let (x, labels) = (call.tensor(0)?.with_rank(2..=2)?, call.tensor(1)?);
    let dims = crate::view::broadcast(&x.dims, &labels.with_rank(0..=2)?.dims, 1)?;
    let (x, labels) = (x.expand(&dims)?, call.tensor(1)?.expand(&dims)?);
    let (loss, gradient) = (call.out()?.shaped(&dims[..1])?, call.tensor(3)?.shaped(&dims)?);
    work(move |run| {
        let (mut values, labels) = (run.load::<f64>(&x)?, run.load::<f64>(&labels)?);
        let mut losses = filled(dims[0], 0.0)?;
        let pairs = rows_mut(&mut values, dims[1]).zip(rows(&labels, dims[1]));
        for ((row, labels), loss) in pairs.zip(&mut losses) {
            log_softmax(row);
            for (value, label) in row.iter_mut().zip(labels) {
                *loss -= label * *value;
                *value = value.exp() - label;
            }
        }
        run.store(&loss, &losses)?;
        run.store(&gradient, &values)
    })
}

/// Combines each value with a factor or a term. Each of those serves `run` values in turn.
fn combine(values: &mut [f64], with: Option<Vec<f64>>, run: usize, how: impl Fn(f64, f64) -> f64) {
    for (values, other) in rows_mut(values, run).zip(with.iter().flatten().cycle()) {
        apply(values, |x| how(x, *other));
    }
}

/// The shape of one statistic for each group of the last dimensions of `x`, which are `last`.
pub(crate) fn statistics_dims(x: &View, last: &[usize], argument: usize) -> Checked<Vec<usize>> {
    let own = &x.dims;
    require!(own.ends_with(last), argument, "gives the shape {last:?}, which does not end {own:?}");
    let mut dims = own.clone();
    dims[own.len() - last.len()..].fill(1);
    Ok(dims)
}

/// Gives each group of consecutive elements a mean of 0 and a variance of 1, then scales them.
struct Standardize {
    x: View,
    groups: usize,
    epsilon: f64,
    weight: Option<View>,
    bias: Option<View>,
    /// How many consecutive elements share a weight.
    run: usize,
    out: View,
    means: Option<View>,
    inverse_deviations: Option<View>,
}

impl Standardize {
    fn plan(self) -> Plan {
        let statistics = self.means.iter().chain(&self.inverse_deviations);
        work_for(statistics.chain([&self.out]).map(View::count).sum(), move |run| {
            let mut values = run.load(&self.x)?;
            let (mut means, mut scales) =
                (filled(self.groups, 0.0)?, filled(self.groups, f64::NAN)?);
            let groups = rows_mut(&mut values, self.x.count() / self.groups.max(1));
            for (at, group) in groups.enumerate() {
                means[at] = mean(group);
                scales[at] = (variance(group, means[at]) + self.epsilon).sqrt().recip();
                apply(group, |x| (x - means[at]) * scales[at]);
            }
            combine(&mut values, run.load_optional(&self.weight)?, self.run, |x, w| x * w);
            combine(&mut values, run.load_optional(&self.bias)?, self.run, |x, b| x + b);
            run.store(&self.out, &values)?;
            run.store_optional(&self.means, &means)?;
            run.store_optional(&self.inverse_deviations, &scales)
        })
    }
}

fn layer_norm(call: &Call<'_>) -> Plan {
    let (x, last, out) = (call.tensor(0)?, call.sizes(1)?, call.out()?);
    require!(!last.is_empty(), 1, "is empty");
    let dims = statistics_dims(&x, &last, 1)?;
    Standardize {
        groups: dims.iter().product(),
        epsilon: call.float(4)?,
        weight: call.optional_shaped(2, &last)?,
        bias: call.optional_shaped(3, &last)?,
        run: 1,
        out: out.shaped(&x.dims)?.holding(x.kind)?,
        means: call.optional_shaped(6, &dims)?,
        inverse_deviations: call.optional_shaped(7, &dims)?,
        x,
    }
    .plan()
}

fn group_norm(call: &Call<'_>) -> Plan {
    let (x, means, scales) = (call.tensor(0)?, call.tensor(9)?, call.tensor(10)?);
    let x = x.with_rank(2..=MAX_RANK)?;
    let (batch, channels, pixels) = (x.dims[0], x.dims[1], x.dims[2..].iter().product());
    for (at, size) in [(3, batch), (4, channels), (5, pixels)] {
        let given = call.integer(at)?;
        require!(given == size as i64, at, "is {given}, and the input's shape gives {size}");
    }
    let groups = call.size(6)?;
    let divides = groups > 0 && channels.is_multiple_of(groups);
    require!(divides, 6, "is {groups}, which does not divide {channels} channels");
    let (means, scales) = (means.shaped(&[batch, groups])?, scales.shaped(&[batch, groups])?);
    Standardize {
        groups: means.count(),
        epsilon: call.float(7)?,
        weight: call.optional_shaped(1, &[channels])?,
        bias: call.optional_shaped(2, &[channels])?,
        run: pixels,
        out: call.out()?.shaped(&x.dims)?,
        means: Some(means),
        inverse_deviations: Some(scales),
        x,
    }
    .plan()
}

fn batch_norm(call: &Call<'_>) -> Plan {
    let (x, out) = (call.tensor(0)?.with_rank(2..=MAX_RANK)?, call.out()?);
    computed_if!(!crate::convolution::is_channels_last(&x), "the channels last");
    let (out, epsilon) = (out.shaped(&x.dims)?.holding(x.kind)?, call.float(7)?);
    let [weight, bias, means, variances] =
        [1, 2, 3, 4].map(|at| call.optional_shaped(at, &x.dims[1..2]));
    let (weight, bias, means, variances) = (weight?, bias?, means?, variances?);
    if call.flag(5)? {
        return train_batch_norm(call, [x, out], [weight, bias, means, variances]);
    }
    computed_if!(means.is_some() && variances.is_some(), "no running statistics");
    work(move |run| {
        let (mut values, pixels) = (run.load(&x)?, x.dims[2..].iter().product());
        let [means, variances, weight, bias] =
            [&means, &variances, &weight, &bias].map(|view| run.load_optional::<f64>(view));
        let (means, variances, weight, bias) = (means?, variances?, weight?, bias?);
        for (plane, channel) in rows_mut(&mut values, pixels).zip((0..x.dims[1]).cycle()) {
            let own =
                |all: &Option<Vec<f64>>, default| all.as_ref().map_or(default, |it| it[channel]);
            let scale = own(&weight, 1.0) / (own(&variances, 1.0) + epsilon).sqrt();
            let (mean, bias) = (own(&means, 0.0), own(&bias, 0.0));
            apply(plane, |x| (x - mean) * scale + bias);
        }
        run.store(&out, &values)
    })
}

/// Normalizes by the batch's own statistics, and moves the running ones towards them.
fn train_batch_norm(
    call: &Call<'_>,
    [x, out]: [View; 2],
    [weight, bias, running_means, running_variances]: [Option<View>; 4],
) -> Plan {
    let (saved_means, saved_spreads) = (call.tensor(9)?, call.tensor(10)?);
    computed_if!(x.count() > 0, "training on an empty batch");
    let (channels, each) = (x.dims[1], x.count() / x.dims[1]);
    let (saved_means, saved_spreads) =
        (saved_means.shaped(&[channels])?, saved_spreads.shaped(&[channels])?);
    let (momentum, epsilon, generation) = (call.float(6)?, call.float(7)?, call.generation);
    let (x, out) = (x.swap(0, 1), out.swap(0, 1));
    work(move |run| {
        let mut values = run.load::<f64>(&x)?;
        let means: Vec<_> = rows(&values, each).map(mean).collect();
        let variances: Vec<_> =
            rows(&values, each).zip(&means).map(|(row, &mean)| variance(row, mean)).collect();
        let scales: Vec<_> = variances.iter().map(|it| (it + epsilon).sqrt().recip()).collect();
        for (channel, row) in rows_mut(&mut values, each).enumerate() {
            apply(row, |x| (x - means[channel]) * scales[channel]);
        }
        combine(&mut values, run.load_optional(&weight)?, each, |x, w| x * w);
        combine(&mut values, run.load_optional(&bias)?, each, |x, b| x + b);
        // The running variance estimates that of the population.
        let unbiased = each as f64 / (each as f64 - 1.0);
        for (running, batch, factor) in
            [(&running_means, &means, 1.0), (&running_variances, &variances, unbiased)]
        {
            let mut moved = run.load_optional::<f64>(running)?.unwrap_or_default();
            for (old, new) in moved.iter_mut().zip(batch) {
                *old = (1.0 - momentum) * *old + momentum * factor * new;
            }
            run.store_optional(running, &moved)?;
        }
        run.store(&saved_means, &means)?;
        // Despite its name, `saveInvstd` takes the variance on the older chips.
        run.store(
            &saved_spreads,
            if generation == Generation::Atlas { &variances } else { &scales },
        )?;
        run.store(&out, &values)
    })
}

/// Divides each row by its root mean square, and returns the inverses of those.
fn scale_rows(values: &mut [f64], gamma: &[f64], epsilon: f64) -> Vec<f64> {
    let scale = |row: &mut [f64]| {
        let scale = (variance(row, 0.0) + epsilon).sqrt().recip();
        for (value, gamma) in row.iter_mut().zip(gamma) {
            *value *= scale * gamma;
        }
        scale
    };
    rows_mut(values, gamma.len()).map(scale).collect()
}

/// Checks the weights, and the output that takes the inverse of each root mean square.
fn rms_scales(x: &View, gamma: &View, scales: View) -> Checked<View> {
    computed_if!(gamma.count() > 0, "empty rows");
    // Leading dimensions of size 1 make no difference to the rows.
    let last = &gamma.dims[gamma.dims.iter().take_while(|dim| **dim == 1).count()..];
    scales.shaped(&statistics_dims(x, last, gamma.argument)?)
}

/// `shift` is added to each weight.
fn rms_norm(call: &Call<'_>, shift: f64) -> Plan {
    let (x, gamma, epsilon, out) = (call.tensor(0)?, call.tensor(1)?, call.float(2)?, call.out()?);
    let (scales, out) = (rms_scales(&x, &gamma, call.tensor(4)?)?, out.shaped(&x.dims)?);
    work(move |run| {
        let (mut values, mut gamma) = (run.load(&x)?, run.load(&gamma)?);
        apply(&mut gamma, |weight| weight + shift);
        run.store(&scales, &scale_rows(&mut values, &gamma, epsilon))?;
        run.store(&out, &values)
    })
}

/// The given arguments take the result, the scales and the sum.
fn add_rms_norm(call: &Call<'_>, outputs: [usize; 3]) -> Plan {
    let (x, y, gamma, epsilon) =
        (call.tensor(0)?, call.tensor(1)?, call.tensor(2)?, call.float(3)?);
    let [out, scales, sum] = outputs.map(|at| call.tensor(at));
    let (out, scales, sum) = (out?, rms_scales(&x, &gamma, scales?)?, sum?);
    let (y, out, sum) =
        (y.shaped(&x.dims)?.typed_as(&x)?, out.shaped(&x.dims)?, sum.shaped(&x.dims)?);
    work(move |run| {
        let (mut values, gamma) = (run.load(&x)?, run.load(&gamma)?);
        combine(&mut values, Some(run.load(&y)?), 1, |x, y| x + y);
        run.store(&sum, &values)?;
        run.store(&scales, &scale_rows(&mut values, &gamma, epsilon))?;
        run.store(&out, &values)
    })
}

fn gelu_of(call: &Call<'_>) -> Checked<fn(f64) -> f64> {
    Ok(if call.mode(2, 1)? == 0 { gelu } else { gelu_by_tanh })
}

/// Multiplies one half of a dimension by the activated other half, which `gates` also takes.
fn gated(call: &Call<'_>, activate: fn(f64) -> f64, first: bool, gates: Option<View>) -> Plan {
    let (x, out) = (call.tensor(0)?.raised(1), call.out()?);
    let axis = call.axis(1, x.rank())?;
    let (length, half) = (x.dims[axis], x.dims[axis] / 2);
    require!(length == 2 * half, 0, "has the odd size {length} in dimension {axis}");
    let (gate, linear) = if first { (0, half) } else { (half, 0) };
    let (gate, linear) = (x.narrow(axis, gate, half), x.narrow(axis, linear, half));
    let out = out.shaped(&gate.dims)?.holding(x.kind)?;
    let gates = gates.map(|view| view.shaped(&gate.dims)).transpose()?;
    work(move |run| {
        let (mut values, linear) = (run.load(&gate)?, run.load(&linear)?);
        apply(&mut values, activate);
        run.store_optional(&gates, &values)?;
        combine(&mut values, Some(linear), 1, |gate, x| gate * x);
        run.store(&out, &values)
    })
}
