//! Random tensors and dropout. The seed and the offset decide the numbers, which are not a device's.

use std::f64::consts::TAU;

use fastrand::Rng;

use crate::call::{Call, FLOAT, Operator, PLAIN, Plan, REAL, SAME, op, work, work_for};
use crate::element::{Type, Wide};
use crate::memory::room;
use crate::refusal::{Checked, require};
use crate::view::{View, bounded, rows};

pub(crate) const OPERATORS: &[Operator] = &[
    op("InplaceNormal", 0, PLAIN, normal),
    op("InplaceUniform", 0, PLAIN, uniform),
    op("InplaceRandom", 0, PLAIN, integers),
    op("InplaceBernoulli", 0, PLAIN, bernoulli),
    op("InplaceBernoulliTensor", 0, PLAIN, bernoulli_each),
    op("Randperm", 3, PLAIN, permutation),
    op("Multinomial", 5, REAL, multinomial),
    op("DropoutGenMaskV2", 5, PLAIN, dropout_mask),
    op("DropoutDoMask", 3, FLOAT | SAME, dropout),
];

/// The generator for the seed in argument `at` and the offset after it.
fn generator(call: &Call<'_>, at: usize) -> Checked<Rng> {
    let mixed = |value: u64| Rng::with_seed(value).u64(..);
    let (seed, offset) = (call.integer(at)? as u64, call.integer(at + 1)? as u64);
    Ok(Rng::with_seed(mixed(mixed(seed) ^ offset)))
}

fn draw<T: Wide>(
    out: View,
    rng: Rng,
    next: impl Fn(&mut Rng) -> T + Send + Sync + 'static,
) -> Plan {
    work(move |run| {
        let (mut values, mut rng) = (room(out.count())?, rng.clone());
        values.extend((0..out.count()).map(|_| next(&mut rng)));
        run.store(&out, &values)
    })
}

fn probability(value: f64, argument: usize) -> Checked<f64> {
    require!((0.0..=1.0).contains(&value), argument, "is {value}, and must be 0 to 1");
    Ok(value)
}

fn normal(call: &Call<'_>) -> Plan {
    let (out, mean, deviation) = (call.out()?, call.float(1)?, call.float(2)?);
    require!(deviation >= 0.0, 2, "is negative or NaN");
    draw(out, generator(call, 3)?, move |rng| {
        mean + deviation * (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos()
    })
}

fn uniform(call: &Call<'_>) -> Plan {
    let (out, low, high) = (call.out()?, call.float(1)?, call.float(2)?);
    require!(low <= high, 1, "is {low}, which is not at most {high}");
    let kind = out.kind;
    draw(out, generator(call, 3)?, move |rng| {
        let mut value = [low + (high - low) * rng.f64()];
        kind.round(&mut value);
        // Rounding must not reach the upper bound.
        if value[0] < high { value[0] } else { low }
    })
}

fn integers(call: &Call<'_>) -> Plan {
    let (out, low, high) = (call.out()?, call.integer(1)?, call.integer(2)?);
    require!(low < high, 1, "is {low}, which is not below {high}");
    draw(out, generator(call, 3)?, move |rng| rng.i64(low..high))
}

fn bernoulli(call: &Call<'_>) -> Plan {
    let (out, chance) = (call.out()?, probability(call.scalar(1)?.get(), 1)?);
    draw(out, generator(call, 2)?, move |rng| i64::from(rng.f64() < chance))
}

fn bernoulli_each(call: &Call<'_>) -> Plan {
    let out = call.out()?;
    let (chances, rng) = (call.tensor(1)?.expand(&out.dims)?, generator(call, 2)?);
    work(move |run| {
        let (mut values, mut rng) = (run.load::<f64>(&chances)?, rng.clone());
        for value in &mut values {
            *value = f64::from(rng.f64() < *value);
        }
        run.store(&out, &values)
    })
}

fn permutation(call: &Call<'_>) -> Plan {
    let (out, rng) = (call.out()?.shaped(&[call.size(0)?])?, generator(call, 1)?);
    work(move |run| {
        let mut values = room(out.count())?;
        values.extend(0..out.count() as i64);
        rng.clone().shuffle(&mut values);
        run.store(&out, &values)
    })
}

fn multinomial(call: &Call<'_>) -> Plan {
    let (x, count, replaces) = (call.tensor(0)?.with_rank(1..=2)?, call.size(1)?, call.flag(2)?);
    let (out, width) = (call.indices(5)?.shaped(&x.dims_with(x.rank() - 1, count))?, x.width());
    require!(count > 0 && (replaces || count <= width), 1, "is {count}, for {width} classes");
    require!(width > 0, 0, "has no classes");
    let rng = generator(call, 3)?;
    work_for(out.count(), move |run| {
        let (mut picked, mut rng) = (room(out.count())?, rng.clone());
        for weights in rows(&run.load::<f64>(&x)?, width) {
            if replaces {
                let mut sum = 0.0;
                let sums = Vec::from_iter(weights.iter().map(|weight| {
                    sum += weight;
                    sum
                }));
                picked.extend((0..count).map(|_| {
                    let point = sum * rng.f64();
                    sums.partition_point(|&sum| sum <= point).min(width - 1) as i64
                }));
            } else {
                // Each class waits for an exponential time whose rate is its weight.
                let time = |weight: &f64| -(1.0 - rng.f64()).ln() / weight;
                let mut times = Vec::from_iter(weights.iter().map(time).zip(0..));
                times.sort_by(|one, other| one.0.total_cmp(&other.0));
                picked.extend(times[..count].iter().map(|(_, class): &(f64, i64)| class));
            }
        }
        run.store(&out, &picked)
    })
}

/// A mask has a bit for each element, from the lowest on, which is set if the element is kept.
fn bit_mask(mask: View, elements: usize) -> Checked<View> {
    let (argument, bytes, needed) = (mask.argument, mask.count(), elements.div_ceil(8));
    require!(mask.kind == Type::U8, argument, "has type {}, and needs ACL_UINT8", mask.kind);
    require!(bytes >= needed, argument, "has {bytes} bytes, and needs {needed}");
    Ok(mask)
}

fn dropout_mask(call: &Call<'_>) -> Plan {
    let (elements, chance) = (bounded(&call.sizes(0)?)?, probability(call.float(1)?, 1)?);
    draw(bit_mask(call.out()?, elements)?, generator(call, 2)?, move |rng| {
        (0..8).map(|bit| i64::from(rng.f64() >= chance) << bit).sum::<i64>()
    })
}

fn dropout(call: &Call<'_>) -> Plan {
    let x = call.tensor(0)?;
    let (mask, out) = (bit_mask(call.tensor(1)?, x.count())?, call.out()?.shaped(&x.dims)?);
    let kept = 1.0 - probability(call.float(2)?, 2)?;
    work(move |run| {
        let (mut values, mask) = (run.load::<f64>(&x)?, run.load::<i64>(&mask)?);
        for (at, value) in values.iter_mut().enumerate() {
            let is_kept = kept > 0.0 && mask[at / 8] >> (at % 8) & 1 == 1;
            *value = if is_kept { *value / kept } else { 0.0 };
        }
        run.store(&out, &values)
    })
}
