//! Each kernel gives the values that PyTorch gave.

use std::collections::BTreeSet;

use aclguard_operators::{Argument, names};
use serde_json::Value;

use crate::calls::{Call, stored};
use crate::device::{BF16, F16, F32, F64, LAYOUTS, Layout, describe, float};

/// A half may be one step off, since PyTorch rounds more often. Integers must be equal.
fn agree(data_type: i32, got: &Value, expected: &Value) -> bool {
    let (relative, absolute) = match data_type {
        F64 => (1e-12, 1e-12),
        F32 => (4e-6, 2e-6),
        F16 => (1e-3, 1e-4),
        BF16 => (8e-3, 1e-4),
        _ => return got == expected,
    };
    let (got, expected) = (float(got), float(expected));
    if !expected.is_finite() {
        return got == expected || got.is_nan() && expected.is_nan();
    }
    (got - expected).abs() <= absolute + relative * expected.abs()
}

fn check(mut call: Call) -> Result<(), String> {
    call.prepare().map_err(|refusal| refusal.to_string())?;
    call.run().map_err(|fault| fault.to_string())?;
    assert!(!call.outputs.is_empty(), "{} expects nothing", call.name);
    for (tensor, expected) in &call.outputs {
        let got = call.device.elements(tensor);
        assert_eq!(got.len(), expected.len(), "{}", call.name);
        if let Some(at) =
            (0..got.len()).find(|&at| !agree(tensor.data_type, &got[at], &expected[at]))
        {
            return Err(format!("element {at} is {}, and should be {}", got[at], expected[at]));
        }
    }
    Ok(())
}

#[test]
fn every_name_has_stored_values() {
    let covered: BTreeSet<_> = stored().into_iter().map(|case| case.name).collect();
    let missing: Vec<_> = names().into_iter().filter(|name| !covered.contains(name)).collect();
    assert!(missing.is_empty(), "{missing:?}");
    assert_eq!(covered.len(), names().len(), "a name is listed twice, or is not computed");
}

#[test]
fn results_are_the_stored_ones_in_every_layout() {
    let mut failures = Vec::new();
    for (number, case) in stored().iter().enumerate() {
        // The first three give all tensors one layout, and the others mix them.
        let result = (0..6).try_for_each(|round| {
            let mut layouts = LAYOUTS.into_iter().cycle().skip(round).step_by(3 + round / 3);
            check(case.place(|| layouts.next().unwrap())).map_err(|why| (round, why))
        });
        if let Err((round, why)) = result {
            failures.push(format!("case {} of {}, round {round}: {why}", number + 1, case.name));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_view_may_repeat_elements_and_run_backwards() {
    let mut call = Call::parse(
        r#"["Neg", {"type":3, "dims":[3], "in":[1,2,3]},
            {"type":3, "dims":[2,3], "out":[-3,-2,-1,-3,-2,-1]}]"#,
    );
    let Argument::Tensor(x) = &mut call.arguments[0] else { unreachable!() };
    (x.dims, x.strides, x.offset) = (vec![2, 3], vec![0, -1], 2);
    assert_eq!(check(call), Ok(()));
}

/// The vendor defines these, and PyTorch refuses some of them.
#[test]
fn gathers_count_from_the_end_and_a_remainder_by_zero_is_its_dividend() {
    let x = r#"{"type":3, "dims":[3], "in":[4,-5,6]}"#;
    let other = r#"{"type":3, "dims":[3], "in":[-3,0,-1]}"#;
    for (name, axis, out) in [
        ("GatherV2", "0,", "[4,4,6]"),
        ("Take", "", "[4,4,6]"),
        ("RemainderTensorTensor", "", "[-2,-5,0]"),
    ] {
        let line =
            format!(r#"["{name}", {x}, {axis} {other}, {{"type":3, "dims":[3], "out":{out}}}]"#);
        assert_eq!(check(Call::parse(&line)), Ok(()), "{name}");
    }
}

#[test]
fn an_output_may_overlap_an_input() {
    let mut call = Call::parse(
        r#"["Permute", {"type":3, "dims":[2,2], "in":[1,2,3,4], "out":[1,3,2,4]}, [1,0]]"#,
    );
    call.arguments.push(call.arguments[0].clone());
    assert_eq!(check(call), Ok(()));
}

#[test]
fn a_kernel_runs_again_at_new_addresses() {
    let mut call = Call::parse(r#"["InplaceNeg", {"type":3, "dims":[2], "in":[1,2]}]"#);
    let other = call.device.place(describe(3, &[2], Layout::Contiguous), &[5.into(), 6.into()]);
    call.prepare().unwrap().run(&mut call.device, &[other.address]).unwrap();
    assert_eq!(call.device.elements(&other), [-5, -6]);
    assert_eq!(call.device.elements(&call.arguments[0].tensors()[0]), [1, 2]);
}

/// Equal scores make each causal result the mean of the values so far.
#[test]
fn attention_goes_on_past_its_first_block_of_queries() {
    let dims = [1, 1, 150, 1];
    let zeros = serde_json::json!({"type": F16, "dims": dims, "in": vec![0; 150]});
    let (values, means): (Vec<_>, Vec<_>) = (0..150).map(|at| (2 * at, at)).unzip();
    let line = format!(
        r#"["FusedInferAttentionScore", {zeros}, {{"list":[{zeros}]}},
            {{"list":[{{"type":1, "dims":{dims:?}, "in":{values:?}}}]}},
            null, {{"type":12, "dims":[1,1]}}, {nulls} 1, 1.0, 0, 0, "BNSD", 0, 2, 0, 0, 0, 0,
            {{"type":1, "dims":{dims:?}, "out":{means:?}}}, null]"#,
        nulls = "null,".repeat(12),
    );
    assert_eq!(check(Call::parse(&line)), Ok(()));
}

/// The stored cases are too small to be read in several blocks, or a panel at a time.
#[test]
fn a_wide_weight_gives_the_sums_of_plain_loops() {
    let (k, n) = (96, 701);
    let x: Vec<i64> = (0..k).map(|at| at % 3 - 1).collect();
    let weight = |row: i64, column: i64| (row * 7 + column * column + row * column / 5) % 15 - 7;
    let scale = |group: i64, column: i64| 1 + (group + column) % 2;
    let table = |height, cell: &dyn Fn(i64, i64) -> i64| -> Vec<i64> {
        (0..height * n).map(|at| cell(at / n, at % n)).collect()
    };
    let term = |row: i64, column| x[row as usize] * weight(row, column) * scale(row / 32, column);
    let sums = table(1, &|_, column| (0..k).map(|row| term(row, column)).sum());
    let line = serde_json::json!([
        "WeightQuantBatchMatmulV2",
        {"type": F16, "dims": [1, k], "in": x},
        {"type": crate::device::I4, "dims": [k, n], "in": table(k, &weight)},
        {"type": F16, "dims": [3, n], "in": table(3, &scale)},
        null, null, null, null, 32,
        {"type": F16, "dims": [1, n], "out": sums},
    ]);
    let case = crate::calls::Case::parse(&line.to_string());
    for layout in LAYOUTS {
        assert_eq!(check(case.place(|| layout)), Ok(()), "{layout:?}");
    }
}

#[test]
fn a_selection_gives_the_shape_of_its_result() {
    let x = r#"{"type":12, "dims":[2,2], "in":[1,0,1,1]}"#;
    for (line, slot, dims) in [
        (format!(r#"["MaskedSelect", {x}, {x}, {{"type":12, "dims":[4]}}]"#), 2, vec![3]),
        (format!(r#"["Nonzero", {x}, {{"type":9, "dims":[4,2]}}]"#), 1, vec![3, 2]),
        (format!(r#"["NonzeroV2", {x}, {{"type":9, "dims":[2,4]}}]"#), 1, vec![2, 3]),
    ] {
        let mut call = Call::parse(&line);
        let kernel = call.prepare().unwrap();
        assert!(kernel.is_shaping());
        assert_eq!(
            kernel.run_shaping(&mut call.device, kernel.addresses()),
            Ok(vec![(slot, dims)])
        );
    }
}

/// The stored cases of these operators leave nothing to chance.
#[test]
fn random_numbers_have_their_distributions_and_follow_the_seed_and_the_offset() {
    let (floats, bytes) = (r#"{"type":0, "dims":[4000]}"#, r#"{"type":4, "dims":[4000]}"#);
    let (classes, weights) =
        (r#"{"type":9, "dims":[4000]}"#, r#"{"type":0, "dims":[3], "in":[1,0,3]}"#);
    let pairs = serde_json::json!({"type": 0, "dims": [4000, 2], "in": ([1, 3].repeat(4000))});
    for (line, mean, deviation) in [
        (format!(r#""InplaceNormal", {floats}, 1.0, 2.0, SEED"#), 1.0, 2.0),
        (format!(r#""InplaceUniform", {floats}, -1.0, 5.0, SEED"#), 2.0, 1.732),
        (format!(r#""InplaceRandom", {floats}, 1, 7, SEED"#), 3.5, 1.708),
        (format!(r#""InplaceBernoulli", {floats}, {{"type":0, "value":0.2}}, SEED"#), 0.2, 0.4),
        (format!(r#""Randperm", 4000, SEED, {classes}"#), 1999.5, 1154.7),
        (format!(r#""Multinomial", {weights}, 4000, true, SEED, {classes}"#), 1.5, 0.866),
        (format!(r#""Multinomial", {pairs}, 1, false, SEED, {classes}"#), 0.75, 0.433),
        (format!(r#""DropoutGenMaskV2", [32000], 0.2, SEED, 0, {bytes}"#), 204.0, 59.1),
    ] {
        let draw = |seed| {
            let mut call = Call::parse(&format!("[{}]", line.replace("SEED", seed)));
            call.run().unwrap();
            let out = call.arguments.iter().flat_map(Argument::tensors).last().unwrap();
            Vec::from_iter(call.device.elements(out).iter().map(float))
        };
        let values = draw("7, 0");
        let found = values.iter().sum::<f64>() / 4000.0;
        let spread = (values.iter().map(|x| (x - found).powi(2)).sum::<f64>() / 4000.0).sqrt();
        let is_near = |got: f64, wanted: f64| (got - wanted).abs() < 0.06 * deviation;
        assert!(is_near(found, mean) && is_near(spread, deviation), "{found} {spread} of {mean}");
        assert!(values == draw("7, 0") && values != draw("8, 0") && values != draw("7, 12"));
    }
}
