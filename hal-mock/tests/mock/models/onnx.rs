#![cfg(not(miri))]

use std::fs;

use aclguard_model_file::onnx;
use tempfile::TempDir;

use super::*;
use crate::logs::logged_by;

const WEIGHTS: [[f32; 2]; 3] = [[0.5, -1.0], [0.25, 2.0], [-0.75, 0.125]];
const BIAS: [f32; 2] = [0.1, -0.2];
const ROWS: [[f32; 3]; 3] = [[1.0, 2.0, 3.0], [4.0, -0.5, 0.25], [-2.0, 0.5, -1.5]];

/// A folder with `net.onnx`: a dense layer, a ReLU and a softmax.
fn folder_with_twin() -> TempDir {
    let twin = onnx::Builder::new("net")
        .input(floats("x", &[-1, 3]))
        .output(floats("scores", &[-1, 2]))
        .floats("weights", &[3, 2], WEIGHTS.as_flattened())
        .floats("bias", &[2], &BIAS)
        .node("dense", "Gemm", ["x", "weights", "bias"], ["sums"])
        .node("relu", "Relu", ["sums"], ["active"])
        .node("softmax", "Softmax", ["active"], ["scores"]);
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("net.onnx"), twin.build()).unwrap();
    folder
}

/// Compares with the same network, worked out here in `f64`.
#[track_caller]
fn assert_scores(actual: &[f32], rows: &[[f32; 3]]) {
    let expected = Vec::from_iter(rows.iter().flat_map(|row| {
        let powers = [0, 1].map(|class| {
            let products = (0..3).map(|at| f64::from(row[at]) * f64::from(WEIGHTS[at][class]));
            (products.sum::<f64>() + f64::from(BIAS[class])).max(0.0).exp()
        });
        powers.map(|power| power / (powers[0] + powers[1]))
    }));
    assert_eq!(actual.len(), expected.len());
    let close = actual.iter().zip(&expected).all(|(a, e)| (f64::from(*a) - e).abs() < 1e-5);
    assert!(close, "{actual:?} is not {expected:?}");
}

fn load_beside(rig: &Rig, folder: &TempDir, input: Tensor) -> RawModel {
    try_beside(rig, folder, input).unwrap()
}

fn try_beside(rig: &Rig, folder: &TempDir, input: Tensor) -> HalResult<RawModel> {
    let model = Builder::new("net").input(input).output(floats("softmax:0:scores", &[-1, 2]));
    fs::write(folder.path().join("net.om"), model.batch_gears([1, 2, 3]).build()).unwrap();
    rig.load_file(folder.path().join("net.om"))
}

#[test]
fn a_twin_beside_the_model_computes_each_gear() {
    let (rig, folder) = (Rig::for_models(0), folder_with_twin());
    let model = load_beside(&rig, &folder, floats("x", &[-1, 3]));
    for batch in 1..=3 {
        let io = rig.io(&[ROWS.as_flattened(), &[0.0]], &[&[9.0; 6]]);
        rig.batch(model, io, batch as u64).unwrap();
        let lines = logged_by(|| rig.queue(model, io, None).and(rig.sync(None)).unwrap());
        let output = rig.output(io, 0);
        assert_scores(&output[..2 * batch], &ROWS[..batch]);
        assert!(output[2 * batch..].iter().all(|rest| *rest == 9.0) && lines.is_empty());
    }
}

#[test]
fn a_twin_in_place_of_the_model_describes_itself() {
    let (rig, folder) = (Rig::for_models(0), folder_with_twin());
    for name in ["net.om", "net.onnx"] {
        let model = rig.load_file(folder.path().join(name)).unwrap();
        let io = rig.io(&[ROWS.as_flattened()], &[&[]]);
        rig.shape_input(io, &[3, 3]);
        rig.infer(model, io).unwrap();
        assert_eq!(rig.output_dims(io), [3, 2]);
        assert_scores(&rig.output(io, 0), &ROWS);
    }
    fs::write(folder.path().join("net.onnx"), "no model").unwrap();
    assert_eq!(rig.load_file(folder.path().join("net.om")), code(145000));
}

#[test]
fn a_closure_comes_before_the_twin() {
    let (rig, folder) = (Rig::for_models(0), folder_with_twin());
    let model = load_beside(&rig, &folder, floats("x", &[-1, 3]));
    rig.register_model("net", |run| run.set_output(0, &[7_f32; 6]));
    let io = rig.io(&[ROWS.as_flattened(), &[0.0]], &[&[0.0; 6]]);
    assert_eq!((rig.infer(model, io), rig.output(io, 0)), (Ok(()), vec![7.0; 6]));
}

#[test]
fn a_twin_that_does_not_fit_or_cannot_be_run_fails_the_load() {
    let (rig, folder) = (Rig::for_models(0), folder_with_twin());
    let load = || try_beside(&rig, &folder, Tensor::new("x", DataType::UINT8, [-1, 3]));
    assert_eq!(load(), code(200006));
    rig.assert_message("net.onnx does not fit the model: `x` is float32 in it, and uint8 in the");
    fs::write(folder.path().join("net.onnx"), "no model").unwrap();
    assert_eq!(load(), code(200006));
    rig.assert_message("net.onnx: it is not a whole ONNX model");
    assert_eq!(rig.stats().live.models, 0);

    rig.register_model("net", |_| Ok(()));
    assert!(!rig.uses_stand_ins(load().unwrap()));
}

#[test]
fn only_runs_with_no_twin_and_no_closure_count_as_stand_ins() {
    let (rig, folder) = (Rig::for_models(0), folder_with_twin());
    let with_twin = load_beside(&rig, &folder, floats("x", &[-1, 3]));
    fs::remove_file(folder.path().join("net.onnx")).unwrap();
    let without = load_beside(&rig, &folder, floats("x", &[-1, 3]));
    let calls = rig.stats().calls;
    let answers = [with_twin, without, RawModel(9)].map(|model| rig.uses_stand_ins(model));
    assert_eq!((answers, rig.stats().calls), ([false, true, false], calls));

    let io = rig.io(&[ROWS.as_flattened(), &[0.0]], &[&[0.0; 6]]);
    let count_after = |model| rig.infer(model, io).map(|()| rig.stats().stand_in_runs).unwrap();
    assert_eq!([with_twin, without, without].map(count_after), [0, 1, 2]);
    rig.register_model("net", |_| Ok(()));
    assert_eq!((rig.uses_stand_ins(without), count_after(without)), (false, 2));
}

/// Loads a model from `x` to `y` with these shapes, beside a twin that transposes.
fn load_turn(rig: &Rig, twin: [&[i64]; 2], model: Builder) -> HalResult<RawModel> {
    let folder = tempfile::tempdir().unwrap();
    let twin = onnx::Builder::new("turn").input(floats("x", twin[0])).output(floats("y", twin[1]));
    let twin = twin.node("turn", "Transpose", ["x"], ["y"]);
    fs::write(folder.path().join("turn.onnx"), twin.build()).unwrap();
    fs::write(folder.path().join("turn.om"), model.build()).unwrap();
    rig.load_file(folder.path().join("turn.om"))
}

fn turn(input: &[i64], output: &[i64]) -> Builder {
    Builder::new("turn").input(floats("x", input)).output(floats("y", output))
}

#[test]
fn a_twin_with_other_shapes_fails_the_load() {
    let rig = Rig::for_models(0);
    for (model, words) in [
        (turn(&[3, 2], &[3, 2]), "`x` is [2, 3] in it, and [3, 2] in the model"),
        (turn(&[2, 3], &[2, 3]), "`y` is [3, 2] in it, and [2, 3] in the model"),
        (turn(&[-1, 3], &[3, -1]).batch_gears([2, 4]), "`x` is [2, 3] in it, and [4, 3] in the"),
    ] {
        assert_eq!(load_turn(&rig, [&[2, 3], &[3, 2]], model), code(200006));
        rig.assert_message(words);
    }
}

#[test]
fn an_output_may_differ_only_in_axes_of_size_one() {
    let rig = Rig::for_models(0);
    let run = |output| {
        let model = load_turn(&rig, [&[2, 3], &[-2]], turn(&[2, 3], output)).unwrap();
        let io = rig.io(&[&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]], &[&[0.0; 6]]);
        rig.infer(model, io).map(|()| rig.output(io, 0))
    };
    assert_eq!(run(&[3, 2, 1, 1]), Ok(vec![1.0, 4.0, 2.0, 5.0, 3.0, 6.0]));
    assert_eq!(run(&[2, 3]), code(507011));
    rig.assert_message("output 0 is [2, 3], and its twin gave [3, 2]");
}

#[test]
fn a_node_that_a_twin_lacks_is_named_at_the_load() {
    let (rig, folder) = (Rig::for_models(0), tempfile::tempdir().unwrap());
    let twin = onnx::Builder::new("net").input(floats("x", &[-1, 3])).output(floats("y", &[-1, 2]));
    let twin = twin.node("odd", "Frobnicate", ["x"], ["y"]);
    fs::write(folder.path().join("net.onnx"), twin.build()).unwrap();
    assert_eq!(try_beside(&rig, &folder, floats("x", &[-1, 3])), code(200006));
    rig.assert_message("net.onnx: node \"odd\" (Frobnicate) cannot be run");
}
