//! No arguments make a kernel panic. Purely random ones are all refused, so these begin as legal.

use aclguard_operators::{Argument, Fault, Tensor};
use fastrand::Rng;
use serde_json::Value;

use crate::calls::{Call, stored};
use crate::device::LAYOUTS;

fn rounds() -> u64 {
    std::env::var("ACLGUARD_KERNEL_ROUNDS").map_or(150, |it| it.parse().unwrap())
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn integer(rng: &mut Rng) -> i64 {
    let extremes = [i64::MIN, i64::MIN + 1, -(1 << 31), 1 << 30, 1 << 31, 1 << 40, i64::MAX];
    if rng.u8(..4) == 0 { pick(rng, &extremes) } else { rng.i64(-3..8) }
}

/// Changes a size or a type wherever it occurs, which keeps many calls legal.
fn replace(value: &mut Value, field: &str, old: i64, new: i64) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| replace(item, field, old, new)),
        Value::Object(fields) => {
            for (name, inner) in
                fields.iter_mut().filter(|(name, _)| *name == field || *name == "list")
            {
                replace(inner, if name == field { "" } else { field }, old, new);
            }
        }
        _ if field.is_empty() && *value == old => *value = new.into(),
        _ => {}
    }
}

fn disturb_list(rng: &mut Rng, values: &mut Vec<i64>) {
    match (rng.u8(..5), rng.usize(..values.len().max(1))) {
        (0, _) => values.clear(),
        (1, _) => drop(values.pop()),
        (2 | 3, at) if at < values.len() => values[at] = integer(rng),
        _ => values.push(integer(rng)),
    }
}

fn disturb_tensor(rng: &mut Rng, tensor: &mut Tensor) {
    match rng.u8(..7) {
        0 => tensor.data_type = rng.i32(-1..31),
        1 => tensor.format = pick(rng, &[-1, 0, 1, 3, 27, 29]),
        2 => tensor.offset = integer(rng),
        3 => tensor.address = pick(rng, &[0, u64::MAX, tensor.address ^ 1]),
        4 => disturb_list(rng, &mut tensor.strides),
        _ => {
            disturb_list(rng, &mut tensor.dims);
            // The largest size that is computed would take gigabytes, rightly.
            tensor.dims.retain(|dim| *dim != 1 << 30);
            tensor.strides.clear();
        }
    }
}

fn disturb(rng: &mut Rng, call: &mut Call) {
    let (at, other) = (rng.usize(..call.arguments.len()), rng.usize(..call.arguments.len()));
    match (rng.u8(..16), &mut call.arguments[at]) {
        (0, argument) => *argument = Argument::Null,
        (1, _) => call.arguments[at] = call.arguments[other].clone(),
        (2, _) => call.arguments.truncate(at.max(1)),
        (_, Argument::Tensor(tensor)) => disturb_tensor(rng, tensor),
        (3..6, Argument::Tensors(tensors)) => drop(tensors.pop()),
        (_, Argument::Tensors(tensors)) => {
            if let Some(tensor) = tensors.last_mut() {
                disturb_tensor(rng, tensor);
            }
        }
        (3..8, Argument::Scalar(scalar)) => scalar.data_type = rng.i32(-1..31),
        (_, Argument::Scalar(scalar)) => scalar.bytes = integer(rng).to_le_bytes(),
        (_, Argument::Integers(values)) => disturb_list(rng, values),
        (_, Argument::Integer(value)) => *value = integer(rng),
        (_, Argument::Float(value)) => *value = pick(rng, &[0.0, -1.0, f64::NAN, f64::INFINITY]),
        (_, Argument::Text(text)) => {
            *text = pick(rng, &["", "_", "BSH", "BNSD_BSND", "TND"]).into()
        }
        (_, argument) => *argument = Argument::Integers(vec![integer(rng)]),
    }
}

#[test]
fn disturbed_calls_are_refused_or_run() {
    let (mut refused, mut finished, mut failures) = (0, 0, Vec::new());
    for (number, case) in (0..).zip(stored()) {
        for seed in number * rounds()..(number + 1) * rounds() {
            let (mut rng, mut case) = (Rng::with_seed(seed), case.clone());
            for _ in 0..rng.u8(..3) {
                let (field, old, new) = match rng.u8(..3) {
                    0 => ("type", pick(&mut rng, &[0, 0, 1, 3, 9]), rng.i64(0..13)),
                    _ => ("dims", rng.i64(1..8), rng.i64(0..3)),
                };
                case.arguments.iter_mut().for_each(|value| replace(value, field, old, new));
            }
            let mut call = case.place(|| pick(&mut rng, &LAYOUTS));
            for _ in 0..rng.u8(..3) {
                disturb(&mut rng, &mut call);
            }
            let attempt =
                std::panic::AssertUnwindSafe(|| call.prepare().is_ok().then(|| call.run()));
            match std::panic::catch_unwind(attempt) {
                Ok(None) => refused += 1,
                Ok(Some(Ok(()))) => finished += 1,
                // Every tensor is small, so a lack of memory is a kernel's own mistake.
                Ok(Some(Err(Fault::OutOfMemory))) | Err(_) => {
                    failures.push(format!("seed {seed}: {} {:?}", call.name, call.arguments));
                    break;
                }
                Ok(Some(Err(_))) => {}
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(finished > refused / 4 && refused > finished / 4, "{finished} ran, {refused} did not");
}
