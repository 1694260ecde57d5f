//! The ONNX twin, against values that are worked out here.

mod agreement;
mod refusals;

use aclguard_model_file::onnx::{Builder, Twin};
use aclguard_model_file::{DataType, ErrorKind, Tensor};
use fastrand::Rng;

fn float(name: &str, shape: &[i64]) -> Tensor {
    Tensor::new(name, DataType::FLOAT, shape)
}

fn random(rng: &mut Rng, count: usize) -> Vec<f32> {
    (0..count).map(|_| rng.f32() * 3.0 - 1.5).collect()
}

fn bytes(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn assert_close(bytes: &[u8], expected: &[f64]) {
    assert_eq!(bytes.len(), 4 * expected.len());
    for (&found, expected) in bytes.as_chunks().0.iter().zip(expected) {
        let found = f64::from(f32::from_le_bytes(found));
        assert!((found - expected).abs() < 1e-5, "{found}, not {expected}");
    }
}

/// A 3 by 3 convolution with a stride of 2 over a 5 by 5 image, then a dense layer of 4 by 3.
struct Classifier {
    kernel: Vec<f32>,
    dense: Vec<f32>,
}

impl Classifier {
    fn new(rng: &mut Rng) -> Self {
        Self { kernel: random(rng, 9), dense: random(rng, 12) }
    }

    fn file(&self) -> Vec<u8> {
        Builder::new("classifier")
            .input(float("image", &[-1, 1, 5, 5]))
            .output(float("scores", &[-1, 3]))
            .floats("kernel", &[1, 1, 3, 3], &self.kernel)
            .floats("weights", &[4, 3], &self.dense)
            .integers("rows", &[2], &[-1, 4])
            .node("conv", "Conv", ["image", "kernel"], ["a"])
            .ints_attribute("strides", &[2, 2])
            .node("", "Relu", ["a"], ["b"])
            .node("flatten", "Reshape", ["b", "rows"], ["c"])
            .node("dense", "MatMul", ["c", "weights"], ["d"])
            .node("softmax", "Softmax", ["d"], ["scores"])
            .int_attribute("axis", 1)
            .build()
    }

    fn scores(&self, image: &[f32]) -> [f64; 3] {
        let features = [0, 2, 10, 12].map(|corner| {
            let product = |at: usize| image[corner + at / 3 * 5 + at % 3] * self.kernel[at];
            (0..9).map(product).sum::<f32>().max(0.0)
        });
        let powers = [0, 1, 2].map(|class| {
            f64::from((0..4).map(|at| features[at] * self.dense[at * 3 + class]).sum::<f32>()).exp()
        });
        powers.map(|power| power / powers.iter().sum::<f64>())
    }
}

fn classifier() -> Vec<u8> {
    Classifier::new(&mut Rng::with_seed(0)).file()
}

#[test]
fn a_classifier_agrees_with_plain_loops_at_each_batch_size() {
    let mut rng = Rng::with_seed(1);
    let classifier = Classifier::new(&mut rng);
    let twin = Twin::load(&classifier.file()).unwrap();
    let images = random(&mut rng, 8 * 25);
    let expected: Vec<_> = images.chunks(25).flat_map(|image| classifier.scores(image)).collect();
    assert!(expected.iter().any(|score| *score > 0.5));
    for batch in [1, 3, 8] {
        let outputs = twin.run(&[(&[batch, 1, 5, 5], &bytes(&images))]).unwrap();
        assert_eq!(outputs[0].shape, [batch, 3]);
        assert_close(&outputs[0].bytes, &expected[..batch as usize * 3]);
    }
}

#[test]
fn it_is_described_as_a_compiled_model_is() {
    let twin = Twin::load(&classifier()).unwrap();
    let model = twin.description();
    assert_eq!((&*model.name, model.is_dynamic, model.weight_size), ("classifier", true, 100));
    assert_eq!(model.inputs, [float("image", &[-1, 1, 5, 5])]);
    assert_eq!(model.outputs, [float("scores", &[-1, 3])]);
    let names: Vec<_> = model.operators.iter().map(|it| &*it.name).collect();
    assert_eq!(names, ["conv", "Relu_1", "flatten", "dense", "softmax"]);
    assert_eq!(model.operators[3].op_type, "MatMul");
}

fn unary(op_type: &str, from: DataType, to: DataType) -> Builder {
    let builder = Builder::new("m").input(Tensor::new("x", from, [2]));
    builder.output(Tensor::new("y", to, [2])).node("n", op_type, ["x"], ["y"])
}

#[test]
fn each_type_is_read_and_written_at_its_own_width() {
    let doubles = |values: [f64; 2]| values.map(f64::to_le_bytes).concat();
    let longs = |values: [i64; 2]| values.map(i64::to_le_bytes).concat();
    let ints = |values: [i32; 2]| values.map(i32::to_le_bytes).concat();
    for (op_type, data_type, input, expected) in [
        // 1.5 and -2.
        ("Neg", DataType::FLOAT16, vec![0, 0x3E, 0, 0xC0], vec![0, 0xBE, 0, 0x40]),
        ("Sqrt", DataType::DOUBLE, doubles([2.25, 16.0]), doubles([1.5, 4.0])),
        ("Neg", DataType::INT64, longs([7, -300]), longs([-7, 300])),
        ("Abs", DataType::INT64, longs([-1 << 60, -i64::MAX]), longs([1 << 60, i64::MAX])),
        ("Neg", DataType::INT16, vec![1, 0, 0, 0x80], vec![0xFF, 0xFF, 0, 0x80]),
        ("Abs", DataType::INT32, ints([7, -300]), ints([7, 300])),
        ("Not", DataType::BOOL, vec![0, 1], vec![1, 0]),
        ("Identity", DataType::INT8, vec![200, 1], vec![200, 1]),
        ("Identity", DataType::UINT8, vec![200, 1], vec![200, 1]),
    ] {
        let twin = Twin::load(&unary(op_type, data_type, data_type).build()).unwrap();
        assert!(!twin.description().is_dynamic);
        assert_eq!(twin.run(&[(&[2], &input)]).unwrap()[0].bytes, expected, "{data_type:?}");
    }
    let cast = unary("Cast", DataType::INT8, DataType::FLOAT).int_attribute("to", 1);
    let outputs = Twin::load(&cast.build()).unwrap().run(&[(&[2], &[255, 3])]).unwrap();
    assert_close(&outputs[0].bytes, &[-1.0, 3.0]);
}

#[test]
fn float64_keeps_its_precision() {
    let twin = Twin::load(&unary("Sqrt", DataType::DOUBLE, DataType::DOUBLE).build()).unwrap();
    let [input, expected] =
        [[2.0, 1e200], [2_f64.sqrt(), 1e100]].map(|it| it.map(f64::to_le_bytes).concat());
    assert_eq!(twin.run(&[(&[2], &input)]).unwrap()[0].bytes, expected);
}

#[test]
fn a_cast_to_float16_rounds_where_onnx_runtime_does() {
    let through = |op_type| {
        let builder = Builder::new("m").input(float("x", &[1])).output(float("y", &[1]));
        let builder = builder.node("down", "Cast", ["x"], ["a"]).int_attribute("to", 10);
        let builder = match op_type {
            "Cast" => builder.node("middle", op_type, ["a"], ["b"]).int_attribute("to", 1),
            _ => builder.node("middle", op_type, ["a"], ["b"]),
        };
        let file = builder.node("up", "Cast", ["b"], ["y"]).int_attribute("to", 1).build();
        Twin::load(&file).unwrap().run(&[(&[1], &bytes(&[2049.0]))]).unwrap().remove(0).bytes
    };
    assert_eq!([through("Cast"), through("Relu")], [bytes(&[2048.0]), bytes(&[2049.0])]);
}

#[test]
fn inputs_and_outputs_keep_their_order() {
    let builder = Builder::new("m")
        .input(float("b", &[2, 2]))
        .input(float("a", &[-2]))
        .output(float("turned", &[2, 2]))
        .output(float("difference", &[2, 2]))
        .node("sub", "Sub", ["a", "b"], ["difference"])
        .node("turn", "Transpose", ["difference"], ["turned"]);
    let twin = Twin::load(&builder.build()).unwrap();
    let outputs = twin.run(&[(&[2, 2], &bytes(&[1., 2., 3., 4.])), (&[], &bytes(&[10.]))]).unwrap();
    assert_close(&outputs[0].bytes, &[9., 7., 8., 6.]);
    assert_close(&outputs[1].bytes, &[9., 8., 7., 6.]);
}

#[test]
fn no_truncated_file_loads() {
    let file = classifier();
    for length in 0..file.len() {
        assert_eq!(Twin::load(&file[..length]).unwrap_err().kind(), ErrorKind::NotAModel);
    }
}

#[test]
fn a_damaged_file_fails_or_gives_whole_outputs() {
    let (file, mut rng, mut runs) = (classifier(), Rng::with_seed(2), 0);
    for _ in 0..20_000 {
        let mut file = file.clone();
        for _ in 0..rng.usize(1..3) {
            let at = rng.usize(..file.len());
            file[at] = rng.u8(..);
        }
        let run = |twin: Twin| twin.run(&[(&[2, 1, 5, 5], &[0; 200])]);
        for output in Twin::load(&file).and_then(run).unwrap_or_default() {
            assert!(output.bytes.len() >= output.shape.iter().product::<i64>() as usize);
            runs += 1;
        }
    }
    assert!((1000..19_000).contains(&runs), "{runs}");
}

#[test]
fn a_twin_can_be_shared_between_threads() {
    let twin = Twin::load(&classifier()).unwrap();
    let run = || twin.run(&[(&[1, 1, 5, 5], &[0x3F; 100])]).unwrap();
    assert_eq!(std::thread::scope(|scope| scope.spawn(run).join().unwrap()), run());
}
