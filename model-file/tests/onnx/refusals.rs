//! What a twin says when it cannot load or run a model.

use super::*;

#[test]
fn a_node_that_is_not_shown_to_agree_is_refused_by_name() {
    let floats = |op_type| unary(op_type, DataType::FLOAT, DataType::FLOAT);
    let mixed = floats("Abs").integers("c", &[], &[1]).node("n", "Add", ["y", "c"], ["z"]);
    let pool = || floats("MaxPool").ints_attribute("kernel_shape", &[2]);
    let mapping = "coordinate_transformation_mode";
    for (builder, words) in [
        (floats("Frobnicate"), "(Frobnicate) cannot be run: a twin lacks this operator"),
        (floats("Abs").opset(5), "operator sets 6 to 28, not in 5"),
        (floats("Abs").opset(29), "operator sets 6 to 28, not in 29"),
        (floats("Gelu"), "operator sets 20 to 28, not in 17"),
        (floats("Relu").float_attribute("alpha", 0.5), "lacks its attribute \"alpha\""),
        (floats("Squeeze").ints_attribute("axes", &[0]), "lacks its attribute \"axes\""),
        (floats("Elu").int_attribute("alpha", 1), "\"alpha\" has the wrong type"),
        (floats("Softmax").int_attribute("axis", 0).int_attribute("axis", 1), "\"axis\" twice"),
        (floats("Resize").text_attribute(mapping, "tf_crop_and_resize"), "= \"tf_crop_and_resize"),
        (floats("TopK").int_attribute("sorted", 0), "lacks sorted = 0"),
        (floats("Cast").int_attribute("to", 16), "\"to\" is bfloat16"),
        (pool().ints_attribute("strides", &[0]), "lacks strides = [0]"),
        (floats("Add"), "it lacks its input 1"),
        (floats("Abs").node("n", "Abs", ["y"], ["a", "b"]), "lacks its output 1"),
        (unary("Sqrt", DataType::INT32, DataType::INT32), "its input 0 is int32"),
        (mixed, "it mixes float32 and int64"),
    ] {
        let error = Twin::load(&builder.build()).unwrap_err();
        let message = error.to_string();
        assert_eq!(error.kind(), ErrorKind::Unsupported, "{message}");
        assert!(message.starts_with("node \"n\" (") && message.contains(words), "{message}");
    }
}

#[test]
fn a_load_names_what_is_wrong_or_lacking() {
    use ErrorKind::*;
    let floats = |op_type| unary(op_type, DataType::FLOAT, DataType::FLOAT);
    // A graph whose name claims an exabyte.
    let huge = b"\x08\x08\x3A\x0A\x12\x80\x80\x80\x80\x80\x80\x80\x80\x10".to_vec();
    for (file, kind, words) in [
        (Vec::new(), NotAModel, "it lacks a version"),
        (aclguard_model_file::Builder::new("m").build(), NotAModel, "not a whole ONNX model"),
        (huge, NotAModel, "not a whole ONNX model"),
        (unary("Abs", DataType::UINT64, DataType::FLOAT).build(), Unsupported, "\"x\" is uint64"),
        (unary("Abs", DataType::FLOAT, DataType::BF16).build(), Unsupported, "\"y\" is bfloat16"),
        (unary("Abs", DataType::FLOAT, DataType::INT32).build(), Corrupt, "computed as float32"),
        (floats("Abs").output(float("z", &[])).build(), Corrupt, "\"z\" is used before"),
        (floats("Abs").node("loop", "Abs", ["z"], ["z"]).build(), Corrupt, "\"z\" is used before"),
        (floats("Abs").node("again", "Abs", ["x"], ["y"]).build(), Corrupt, "defined twice"),
        (floats("Abs").floats("w", &[1 << 40], &[1.0]).build(), Unsupported, "\"w\""),
    ] {
        let error = Twin::load(&file).unwrap_err();
        assert_eq!((error.kind(), error.file_load_code()), (kind, None), "{error}");
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn a_run_names_what_is_wrong() {
    let check = |file: Vec<u8>, inputs: &[(&[i64], &[u8])], words: &str| {
        let error = Twin::load(&file).unwrap().run(inputs).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Run);
        assert!(error.to_string().contains(words), "{error}");
    };
    check(classifier(), &[], "takes 1 inputs, and was given 0");
    check(classifier(), &[(&[1, 1, 5, 5], &[0; 99])], "needs 100 bytes");
    for shape in [&[1, 1, 5, 4][..], &[25], &[-1, 1, 5, 5], &[i64::MAX, 1, 5, 5]] {
        check(classifier(), &[(shape, &[0; 100])], "is [-1, 1, 5, 5], and was given");
    }
    let longs = |op_type| unary(op_type, DataType::INT64, DataType::INT64);
    check(longs("ReduceSum").build(), &[(&[2], &[1; 16])], "(ReduceSum): its integers reach 2^53");
    let with = |op_type, values: &[i64]| {
        let builder = longs("Abs").integers("c", &[2], values);
        builder.node("second", op_type, ["y", "c"], ["z"]).build()
    };
    check(with("Div", &[1, 0]), &[(&[2], &[0; 16])], "divides an integer by zero");
    check(with("Gather", &[0, 1 << 32]), &[(&[2], &[0; 16])], "index 4294967296 is outside");
    check(with("Expand", &[1 << 28, 2]), &[(&[2], &[0; 16])], "beyond a twin's 268435456");
    let clash = Builder::new("m").input(float("x", &[2])).output(float("y", &[2]));
    let clash = clash.floats("w", &[3], &[0.0; 3]).node("sum", "Add", ["x", "w"], ["y"]);
    check(clash.build(), &[(&[2], &[0; 8])], "\"sum\"");
}
