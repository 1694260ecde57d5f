//! The gradients of activations, softmax, layer norms and embeddings. The first argument is always
//! the gradient of the result.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use crate::call::{Call, FLOAT, Operator, Plan, REAL, op, work, work_for};
use crate::elementwise::{real, real_of, sigmoid};
use crate::memory::filled;
use crate::norms::statistics_dims;
use crate::reductions::mean;
use crate::refusal::require;
use crate::view::{View, rows, rows_mut};

#[rustfmt::skip]
pub(crate) const OPERATORS: &[Operator] = &[
    op("GeluBackward", 2, FLOAT, |c| real(c, |[g, x, ..]| g * gelu_by_tanh(x))),
    op("GeluBackwardV2", 3, FLOAT, gelu_v2),
    op("HardtanhBackward", 4, REAL, |c| real(c, |[g, x, low, high]| if x <= low || x >= high { 0.0 } else { g })),
    op("LeakyReluBackward", 4, REAL, |c| real_of(c, 3, |[g, x, slope, _]| if x > 0.0 { g } else { g * slope })),
    op("SigmoidBackward", 2, REAL, |c| real(c, |[g, y, ..]| g * y * (1.0 - y))),
    op("SiluBackward", 2, FLOAT, |c| real(c, |[g, x, ..]| g * sigmoid(x) * (1.0 + x * sigmoid(-x)))),
    op("TanhBackward", 2, REAL, |c| real(c, |[g, y, ..]| g * (1.0 - y * y))),
    op("ThresholdBackward", 3, REAL, |c| real(c, |[g, x, limit, _]| if x <= limit { 0.0 } else { g })),
    op("SoftmaxBackward", 3, REAL, |c| along_axis(c, |g, y| g * y, |g, y, sum| y * (g - sum))),
    op("LogSoftmaxBackward", 3, REAL, |c| along_axis(c, |g, _| g, |g, y, sum| g - y.exp() * sum)),
    op("LayerNormBackward", 8, FLOAT, layer_norm),
    op("EmbeddingDenseBackward", 5, FLOAT, embedding),
];

/// The square root of 2 / π.
const ROOT: f64 = FRAC_2_SQRT_PI * FRAC_1_SQRT_2;

fn gelu(x: f64) -> f64 {
    0.5 * (libm::erfc(-x * FRAC_1_SQRT_2) + x * ROOT * (-0.5 * x * x).exp())
}

fn gelu_by_tanh(x: f64) -> f64 {
    let gate = sigmoid(2.0 * ROOT * (x + 0.044_715 * x * x * x));
    gate + x * gate * (1.0 - gate) * 2.0 * ROOT * (1.0 + 3.0 * 0.044_715 * x * x)
}

fn gelu_v2(call: &Call<'_>) -> Plan {
    let how = call.text(2)?;
    require!(matches!(how, "none" | "tanh"), 2, "must be \"none\" or \"tanh\"");
    match how {
        "none" => real_of(call, 2, |[g, x, ..]| g * gelu(x)),
        _ => real_of(call, 2, |[g, x, ..]| g * gelu_by_tanh(x)),
    }
}

/// Both formulas take the gradient and the result. `each` also takes the row's sum of `summed`.
fn along_axis(
    call: &Call<'_>,
    summed: fn(f64, f64) -> f64,
    each: fn(f64, f64, f64) -> f64,
) -> Plan {
    let outer = call.tensor(0)?.raised(1);
    let axis = [call.axis(2, outer.rank())?];
    let (y, out) = (call.tensor(1)?.shaped(&outer.dims)?, call.out()?.shaped(&outer.dims)?);
    let (outer, y, out) = (outer.along(&axis), y.along(&axis), out.along(&axis));
    work(move |run| {
        let (mut values, y) = (run.load::<f64>(&outer)?, run.load::<f64>(&y)?);
        for (row, y) in rows_mut(&mut values, out.width()).zip(rows(&y, out.width())) {
            let sum = row.iter().zip(y).map(|(&g, &y)| summed(g, y)).sum();
            row.iter_mut().zip(y).for_each(|(g, &y)| *g = each(*g, y, sum));
        }
        run.store(&out, &values)
    })
}

fn layer_norm(call: &Call<'_>) -> Plan {
    let (x, last, wanted) = (call.tensor(1)?, call.sizes(2)?, call.flags(7)?);
    require!(wanted.len() == 3, 7, "has {} values, and needs 3", wanted.len());
    let (dims, outer) = (statistics_dims(&x, &last, 2)?, call.tensor(0)?.shaped(&x.dims)?);
    let (means, scales) = (call.tensor(3)?.shaped(&dims)?, call.tensor(4)?.shaped(&dims)?);
    let (weight, width) = (call.optional_shaped(5, &last)?, last.iter().product());
    let output =
        |at: usize, dims| wanted[at].then(|| call.tensor(8 + at)?.shaped(dims)).transpose();
    let outputs = [output(0, &x.dims)?, output(1, &last)?, output(2, &last)?];
    work_for(outputs.iter().flatten().map(View::count).sum(), move |run| {
        let (mut values, mut x) = (run.load::<f64>(&outer)?, run.load::<f64>(&x)?);
        let statistics = run.load::<f64>(&means)?.into_iter().zip(run.load::<f64>(&scales)?);
        let weight = run.load_optional::<f64>(&weight)?;
        let (mut of_weight, mut of_bias) = (filled(width, 0.0)?, filled(width, 0.0)?);
        let pairs = rows_mut(&mut values, width).zip(rows_mut(&mut x, width));
        for ((row, x), (center, scale)) in pairs.zip(statistics) {
            for at in 0..width {
                x[at] = (x[at] - center) * scale;
                of_weight[at] += row[at] * x[at];
                of_bias[at] += row[at];
                row[at] *= weight.as_ref().map_or(1.0, |all| all[at]);
            }
            let shift = mean(row);
            let tilt = row.iter().zip(&*x).map(|(g, x)| g * x).sum::<f64>() / width as f64;
            row.iter_mut().zip(x).for_each(|(g, x)| *g = scale * (*g - shift - *x * tilt));
        }
        let mut results = outputs.iter().zip([values, of_weight, of_bias]);
        results.try_for_each(|(out, values)| run.store_optional(out, &values))
    })
}

fn embedding(call: &Call<'_>) -> Plan {
    let (outer, indices, count) = (call.tensor(0)?, call.indices(1)?, call.size(2)?);
    let (padding, by_frequency, width) = (call.integer(3)?, call.flag(4)?, outer.width());
    let outer = outer.shaped(&[&indices.dims[..], &[width]].concat())?;
    let out = call.out()?.shaped(&[count, width])?;
    work(move |run| {
        let (indices, outer) = (run.load_indices(&indices, count)?, run.load::<f64>(&outer)?);
        // Empty rows may be very many, and need no count of their uses.
        if width == 0 {
            return Ok(());
        }
        let (mut values, mut uses) = (filled(out.count(), 0.0)?, filled(count, 0.0)?);
        indices.iter().for_each(|&index| uses[index] += 1.0);
        let pairs = indices.into_iter().zip(rows(&outer, width));
        for (index, row) in pairs.filter(|(index, _)| *index as i64 != padding) {
            let divisor = if by_frequency { uses[index] } else { 1.0 };
            values[index * width..].iter_mut().zip(row).for_each(|(sum, g)| *sum += g / divisor);
        }
        run.store(&out, &values)
    })
}
