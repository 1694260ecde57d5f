//! What the builder writes, as the reader sees it.

use aclguard_model_file::{Builder, DataType, GearKind, Tensor, TensorFormat, read, tensor_size};

fn float(name: &str, shape: &[i64]) -> Tensor {
    Tensor::new(name, DataType::FLOAT, shape)
}

#[test]
fn a_static_model_keeps_all_that_it_was_given() {
    let image = Tensor::new("image", DataType::UINT8, [1, 8, 8, 3]).with_format(TensorFormat::NHWC);
    let builder = Builder::new("a name that is longer than the header's field")
        .chip("Ascend310P3")
        .input(image.clone())
        .output(float("scores", &[1, 10]))
        .operator("conv1", "Conv2D")
        .work_size(4096)
        .zero_copy_size(1024)
        .weight_size(300);
    let model = read(&builder.build()).unwrap();
    assert_eq!(model.name, "a name that is longer than the header's field");
    assert_eq!(model.chip.as_deref(), Some("Ascend310P3"));
    assert_eq!(model.inputs, [image]);
    assert_eq!((model.inputs[0].size, model.outputs[0].size), (192, 40));
    let [operator] = &model.operators[..] else { panic!("{:?}", model.operators) };
    assert_eq!((&*operator.name, &*operator.op_type), ("conv1", "Conv2D"));
    assert_eq!((model.work_size, model.least_work_size(), model.weight_size), (4096, 3072, 300));
    assert_eq!((model.is_dynamic, model.gear_selector(), model.gears), (false, None, None));
}

#[test]
fn a_dynamic_model_has_ranges_and_no_sizes() {
    let input = float("x", &[-1, 4]).with_ranges([(1, 16), (4, 4)]);
    let model = read(&Builder::new("m").dynamic().input(input).work_size(64).build()).unwrap();
    assert_eq!((model.is_dynamic, model.work_size, model.inputs[0].size), (true, 0, 0));
    assert_eq!(model.inputs[0].ranges, [(1, 16), (4, 4)]);
}

#[test]
fn batch_gears_size_each_tensor_for_the_largest() {
    let builder = Builder::new("m")
        .input(float("a", &[-1, 3]))
        .input(float("b", &[-1]))
        .output(float("y", &[-1, 2]))
        .batch_gears([1, 8, 2]);
    let model = read(&builder.build()).unwrap();
    assert_eq!(model.inputs.iter().map(|it| it.size).collect::<Vec<_>>(), [96, 32, 4]);
    assert_eq!((&model.inputs[0].shape, model.gear_selector()), (&vec![-1, 3], Some(2)));
    assert_eq!((&model.outputs[0].shape, model.outputs[0].size), (&vec![8, 2], 64));
    assert_eq!(model.input_shapes(2).unwrap(), [vec![2, 3], vec![2], vec![1]]);
    assert_eq!(model.input_shapes(3), None);
    let gears = model.gears.unwrap();
    assert_eq!((gears.kind, &gears.list[2].values), (GearKind::Batch, &vec![2]));
    assert_eq!(gears.list[2].output_shapes, [[2, 2]]);
}

#[test]
fn an_output_may_have_a_shape_of_its_own_under_a_gear() {
    let builder = Builder::new("m")
        .input(float("x", &[1, 3, -1, -1]))
        .output(float("y", &[1, -1, -1]))
        .resolution_gears([[4, 6], [8, 10]])
        .output_shape(1, 0, [1, 2, 3]);
    let model = read(&builder.build()).unwrap();
    assert_eq!(model.input_shapes(0).unwrap()[0], [1, 3, 4, 6]);
    assert_eq!((model.inputs[0].size, model.inputs[1].size, model.outputs[0].size), (960, 8, 96));
    let gears = model.gears.unwrap();
    assert_eq!(gears.kind, GearKind::Resolution);
    assert_eq!(gears.list[1].output_shapes, [[1, 2, 3]]);
}

#[test]
fn dims_gears_run_through_the_inputs_in_order() {
    let builder = Builder::new("m")
        .input(float("a", &[-1, 3, -1]))
        .input(float("b", &[2, -1]))
        .dims_gears([[1, 2, 9], [4, 5, 6]]);
    let model = read(&builder.build()).unwrap();
    assert_eq!(model.input_shapes(1).unwrap(), [vec![4, 3, 5], vec![2, 6], vec![3]]);
    assert_eq!(model.inputs.iter().map(|it| it.size).collect::<Vec<_>>(), [240, 72, 12]);
    assert_eq!(model.gears.unwrap().input_order, [0, 1]);
}

#[test]
fn sizes_count_bits_and_never_wrap() {
    let int4 = DataType(29);
    assert_eq!(tensor_size(int4, &[3]), Some(2));
    assert_eq!(tensor_size(DataType::FLOAT16, &[]), Some(2));
    assert_eq!(tensor_size(DataType::FLOAT, &[0, 5]), Some(0));
    assert_eq!(tensor_size(DataType::FLOAT, &[-1, 5]), None);
    assert_eq!(tensor_size(DataType::FLOAT, &[i64::MAX, 2]), None);
    assert_eq!(tensor_size(DataType::STRING, &[1]), None);
}
