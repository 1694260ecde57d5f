//! The twin against the answers that ONNX Runtime 1.32 gave on x86-64.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use aclguard_model_file::onnx::Twin;
use aclguard_model_file::{DataType, ErrorKind};
use fastrand::Rng;
use half::f16;

/// A model that states all its shapes, with the bytes of all its inputs and of all its outputs.
struct Case<'a> {
    model: &'a [u8],
    inputs: &'a [u8],
    outputs: &'a [u8],
}

#[derive(Debug, PartialEq)]
enum Verdict {
    Agrees,
    Refused(String),
    RunFailed(String),
    Differs(String),
}

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/onnx")
}

/// Reads what `record.py` writes.
fn cases(mut file: &[u8]) -> Vec<Case<'_>> {
    let mut next = || {
        let (length, rest) = file.split_first_chunk()?;
        let part;
        (part, file) = rest.split_at(u32::from_le_bytes(*length) as usize);
        Some(part)
    };
    std::iter::from_fn(|| Some(Case { model: next()?, inputs: next()?, outputs: next()? }))
        .collect()
}

fn inputs<'a>(twin: &'a Twin, mut bytes: &'a [u8]) -> Vec<(&'a [i64], &'a [u8])> {
    let tensors = twin.description().inputs.iter();
    let mut take = |size| bytes.split_off(..size as usize).unwrap_or_default();
    tensors.map(|input| (&input.shape[..], take(input.size))).collect()
}

fn judge(case: &Case) -> Verdict {
    let twin = match Twin::load(case.model) {
        Ok(twin) => twin,
        Err(error) => {
            assert_eq!(error.kind(), ErrorKind::Unsupported, "{error}");
            return Verdict::Refused(error.to_string());
        }
    };
    let (name, mut expected) = (&twin.description().name, case.outputs);
    let outputs = match twin.run(&inputs(&twin, case.inputs)) {
        Ok(outputs) => outputs,
        Err(error) => return Verdict::RunFailed(format!("{name}: {error}")),
    };
    for (output, stated) in outputs.iter().zip(&twin.description().outputs) {
        let expected = expected.split_off(..stated.size as usize).unwrap();
        if output.shape != stated.shape || !agree(stated.data_type, &output.bytes, expected) {
            return Verdict::Differs(format!("{name}: output {}", stated.name));
        }
    }
    assert!(expected.is_empty(), "{name}");
    Verdict::Agrees
}

/// Integers must be the same, and floats as close as their rounding allows.
fn agree(data_type: DataType, found: &[u8], expected: &[u8]) -> bool {
    fn all<const N: usize>(bytes: &[u8], read: fn([u8; N]) -> f64) -> Vec<f64> {
        bytes.as_chunks().0.iter().copied().map(read).collect()
    }
    let (read, relative, absolute): (fn(&[u8]) -> _, _, _) = match data_type {
        DataType::FLOAT16 => (|it| all(it, |it| f16::from_le_bytes(it).into()), 4e-3, 2e-3),
        DataType::FLOAT => (|it| all(it, |it| f32::from_le_bytes(it).into()), 1e-3, 1e-5),
        DataType::DOUBLE => (|it| all(it, f64::from_le_bytes), 1e-3, 1e-5),
        _ => return found == expected,
    };
    let close = |(a, b): (f64, f64)| match b.is_finite() {
        true => (a - b).abs() <= absolute + relative * b.abs(),
        false => a == b || (a.is_nan() && b.is_nan()),
    };
    found.len() == expected.len() && read(found).into_iter().zip(read(expected)).all(close)
}

#[test]
fn each_small_model_gives_onnx_runtimes_answer() {
    let files = fs::read_dir(folder().join("twins")).unwrap().map(|entry| entry.unwrap().path());
    let models = Vec::from_iter(files.filter(|path| path.extension().unwrap() == "onnx"));
    assert_eq!(models.len(), 47);
    for path in models {
        let [model, inputs, outputs] =
            &["onnx", "in", "out"].map(|it| fs::read(path.with_extension(it)).unwrap());
        assert_eq!(judge(&Case { model, inputs, outputs }), Verdict::Agrees, "{path:?}");
    }
}

/// `TWIN_CASES` names another file of `record.py` to take in place of the committed sample.
#[test]
fn each_recorded_case_agrees_or_fails_with_a_reason() {
    let path = env::var_os("TWIN_CASES").map_or(folder().join("nodes.bin"), PathBuf::from);
    let file = fs::read(path).unwrap();
    let (mut agreed, mut refused, mut failed, mut differing) = (0, 0, Vec::new(), Vec::new());
    for case in cases(&file) {
        match judge(&case) {
            Verdict::Agrees => agreed += 1,
            Verdict::Refused(_) => refused += 1,
            Verdict::RunFailed(reason) => failed.push(reason),
            Verdict::Differs(reason) => differing.push(reason),
        }
    }
    println!(
        "{failed:#?}\n{agreed} agree, {refused} are refused, {} fail in the run",
        failed.len()
    );
    assert_eq!(differing, [""; 0]);
    assert!(agreed > 4 * refused && agreed > 100 * failed.len());
}

#[test]
fn the_manual_lists_the_operators_that_are_shown_to_agree() {
    let file = fs::read(folder().join("nodes.bin")).unwrap();
    let agreeing = cases(&file).into_iter().filter(|case| judge(case) == Verdict::Agrees);
    let name = |case: Case| Twin::load(case.model).unwrap().description().name.clone();
    let shown =
        BTreeSet::from_iter(agreeing.map(|it| name(it).split(' ').next().unwrap().to_owned()));

    let manual = fs::read_to_string(folder().join("../../../docs/models.md")).unwrap();
    let section = manual.split("### Operators").nth(1).unwrap();
    let table = section.split("\n\n").find(|block| block.starts_with('|')).unwrap();
    let cells = table.lines().skip(2).map(|row| row.split('|').nth(2).unwrap());
    let listed = cells.flat_map(|cell| cell.split(',')).map(|name| name.trim().to_owned());
    assert_eq!(BTreeSet::from_iter(listed), shown);
}

#[test]
fn no_damaged_node_panics() {
    let (file, mut rng, mut runs) =
        (fs::read(folder().join("nodes.bin")).unwrap(), Rng::with_seed(3), 0);
    for case in cases(&file) {
        for _ in 0..20 {
            let mut model = case.model.to_vec();
            let at = rng.usize(..model.len());
            model[at] = rng.u8(..8);
            let Ok(twin) = Twin::load(&model) else { continue };
            // A damaged loop may rightly never end.
            if twin.description().operators.iter().any(|it| it.op_type == "Loop") {
                continue;
            }
            let padded = [case.inputs, &[1; 2048]].concat();
            match twin.run(&inputs(&twin, &padded)) {
                Ok(_) => runs += 1,
                Err(error) => assert!(!error.to_string().contains("gave up"), "{error}"),
            }
        }
    }
    assert!(runs > 1000, "{runs}");
}
