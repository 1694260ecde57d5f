//! The forms that the builder never writes.

use std::io::{self, Cursor, Read, Seek, SeekFrom};

use aclguard_model_file::{DataType, Description, GearKind, TensorFormat, read, read_from};

use crate::by_hand::*;

fn output_shapes(model: &Description) -> Vec<Vec<Vec<i64>>> {
    model.gears.iter().flat_map(|gears| &gears.list).map(|it| it.output_shapes.clone()).collect()
}

#[test]
fn sizes_and_versions_come_from_their_own_places() {
    let attributes = [
        attribute("soc_version", bytes(2, "Ascend310B4")),
        attribute("atc_version", bytes(2, "7.6")),
        number("zero_copy_memory_size", 100),
    ];
    let tasks = [bytes(10, "a task"), int(11, 5 << 32)].concat();
    let graph = [bytes(1, b"caf\xE9"), model(&[], &attributes)].concat();
    let image =
        file(&[table(&[(TASKS, tasks), (WEIGHTS, vec![1; 9]), (3, vec![2]), (GRAPH, graph)])]);
    let model = read(&image).unwrap();
    assert_eq!((model.work_size, model.zero_copy_size, model.weight_size), (5 << 32, 100, 9));
    assert_eq!(model.chip.as_deref(), Some("Ascend310B4"));
    assert_eq!((&*model.name, model.compiler_version.as_deref()), ("caf\u{FFFD}", Some("7.6")));
}

#[test]
fn an_old_file_has_a_narrow_table_and_no_count_of_sub_models() {
    let graph = model(&[node("conv", "Conv2D", &[], &[])], &[]);
    let size = graph.len() as u32;
    let body = [u32s(&[2, GRAPH, 0, size, WEIGHTS, size, 5]), graph, vec![0; 5]].concat();
    let mut image = patched(&file(std::slice::from_ref(&body)), 184, &[0; 8]);
    image = patched(&image, 76, &u32s(&[body.len() as u32]));
    image = patched(&patched(&image, 8, &u32s(&[0x1000_0000])), 156, &[7]);
    let model = read(&image).unwrap();
    assert_eq!((&*model.name, model.is_dynamic), ("in the header", false));
    assert_eq!((model.weight_size, &*model.operators[0].name), (5, "conv"));
}

#[test]
fn sub_models_add_their_weights_and_subgraphs_their_operators() {
    let data = node("x", "Data", &[], &[descriptor(1, "ND", &[2, 2], 0)]);
    let inner = [data.clone(), node("w", "Const", &[], &[]), node("sum", "Add", &[], &[])];
    let root = [model(&[data, node("if", "Case", &[], &[])], &[]), model(&inner, &[])].concat();
    let part = |weights| table(&[(GRAPH, model(&inner, &[])), (WEIGHTS, vec![0; weights])]);
    let model = read(&file(&[table(&[(GRAPH, root), (TASKS, int(11, 64))]), part(16), part(5)]));
    let model = model.unwrap();
    assert_eq!((model.is_dynamic, model.work_size, model.weight_size), (true, 0, 21));
    assert_eq!(model.inputs.iter().map(|it| it.size).collect::<Vec<_>>(), [16]);
    assert_eq!(model.operators.iter().map(|it| &it.name).collect::<Vec<_>>(), ["if", "sum"]);
}

#[test]
fn the_graph_gives_inputs_by_index_and_outputs_without_padding() {
    let special = bytes(34, bytes(5, number("_special_input_size", 7)));
    let aipp = [number("index", 2), numbers("_dynamic_aipp_input_dims", &[1, 9])];
    let nodes = [
        node("b", "Data", &[number("index", 1)], &[descriptor(7, "NHWC", &[4], 16)]),
        [node("c", "AippData", &aipp, &[descriptor(4, "ND", &[3], 3)]), special].concat(),
        node("a", "Data", &[number("index", 0)], &[descriptor(8, "NCHW", &[], 8)]),
        net_output(
            &[],
            &[
                descriptor(1, "ND", &[2, 15, 15], 1856),
                descriptor(2, "FRACTAL_Z", &[1, 2, 3, 4], 0),
            ],
        ),
    ];
    let model = read(&with_graph(&nodes, &[])).unwrap();
    let tensors = model.inputs.iter().chain(&model.outputs);
    assert_eq!(
        tensors
            .map(|it| (&*it.name, it.data_type, it.format, &it.shape[..], it.size))
            .collect::<Vec<_>>(),
        [
            ("a", DataType::INT64, TensorFormat::NCHW, &[][..], 8),
            ("b", DataType::INT32, TensorFormat::NHWC, &[4], 16),
            ("c", DataType::UINT8, TensorFormat::ND, &[1, 9], 7),
            ("output_0_last_3", DataType::FLOAT, TensorFormat::ND, &[2, 15, 15], 1800),
            ("output_1_last_3", DataType::FLOAT16, TensorFormat::HWCN, &[3, 4, 2, 1], 48),
        ]
    );

    let names = |names: &[&str]| {
        let model = read(&with_graph(&nodes, &[texts("attr_model_out_nodes_name", names)]));
        model.unwrap().outputs.into_iter().map(|output| output.name).collect::<Vec<_>>()
    };
    assert_eq!(names(&["exp:0:y", "log"]), ["exp:0:y", "log:3"]);
    assert_eq!(names(&["too few"]), ["output_0_last_3", "output_1_last_3"]);
}

#[test]
fn a_compressed_graph_gives_its_gears() {
    let mut names = vec![("unused", false); 131];
    names[0] = ("_dynamic_output_dims", true);
    names[1] = ("user_designate_shape_order", true);
    names[130] = ("index", false);
    let dictionary = dictionary(&names, &["a", "b", "0,0,1,2", "1,0,8,2"]);
    let input = |name, index| {
        let attributes = [number("\0\x04\x02", index), numbers("_mbatch_origin_input_dims", &[-1])];
        node(name, "Data", &attributes, &[descriptor(1, "ND", &[8], 32)])
    };
    let gears = [
        number("_batch_num", 2),
        number("mbatch_dynamic_type", 3),
        numbers("_pred_value_0", &[1, 2]),
        numbers("_pred_value_1", &[8, 4]),
        numbers("\0\x02", &[1, 0]),
    ];
    let nodes = [
        input("b", 1),
        input("a", 0),
        node("choice", "Case", &gears, &[]),
        net_output(&[numbers("\0\x01", &[2, 3])], &[descriptor(1, "ND", &[8, 2], 64)]),
    ];
    let model = read(&with_graph(&nodes, &dictionary)).unwrap();
    assert_eq!((&*model.inputs[0].name, model.inputs[0].size, model.operators.len()), ("a", 32, 0));
    assert_eq!(model.input_shapes(1).unwrap(), [[4], [8]]);
    assert_eq!(output_shapes(&model), [[[1, 2]], [[8, 2]]]);
    assert_eq!(model.gears.unwrap().kind, GearKind::Dims);
}

#[test]
fn an_old_graph_has_another_node_for_its_gears_and_does_not_name_their_kind() {
    for (values, kind) in [(&[4][..], GearKind::Batch), (&[4, 6], GearKind::Resolution)] {
        let gears = [number("_batch_num", 1), numbers("_pred_value_0", values)];
        let model = read(&with_graph(&[node("s", "StreamSwitchN", &gears, &[])], &[])).unwrap();
        assert_eq!((model.gears.unwrap().kind, model.operators.len()), (kind, 0));
    }
}

#[test]
fn the_interface_partition_gives_gears_of_each_kind() {
    let pairs = [u32s(&[2, 2, 2]), i64s(&[1, 2, 3, 4])].concat();
    for (record, kind, second) in [
        ((2, [u32s(&[2]), i64s(&[1, 3])].concat()), GearKind::Batch, &[3][..]),
        ((3, pairs.clone()), GearKind::Resolution, &[3, 4]),
        ((4, pairs.clone()), GearKind::Dims, &[3, 4]),
    ] {
        let model = read(&with_interface(&[
            (0, tensors(&[("a", &[-1]), ("b", &[-1])])),
            (1, tensors(&[("y", &[3]), ("fixed", &[9]), ("unlisted", &[6])])),
            (99, b"from a later compiler".into()),
            record,
            (5, strings(&["1,0,3", "0,0,1", "-1,1,5"])),
            (6, strings(&["b", "a"])),
        ]));
        let model = model.unwrap();
        let input = &model.inputs[1];
        assert_eq!((input.data_type, input.format), (DataType::FLOAT16, TensorFormat::NHWC));
        assert_eq!((&*input.name, &input.shape[..], input.size), ("b", &[-1][..], 77));
        assert_eq!(output_shapes(&model), [[[1], [5], [6]], [[3], [5], [6]]]);
        let gears = model.gears.unwrap();
        assert_eq!((gears.kind, &gears.list[1].values[..]), (kind, second));
        assert_eq!(gears.input_order, [1, 0]);
    }
}

#[test]
fn a_scalar_output_has_no_dimensions_under_a_gear() {
    let gears = (2, [u32s(&[1]), i64s(&[4])].concat());
    let image = with_interface(&[(1, tensors(&[("y", &[1])])), gears, (5, strings(&["0,0,"]))]);
    assert_eq!(output_shapes(&read(&image).unwrap()), [[[0; 0]]]);
}

#[test]
fn weights_are_skipped() {
    /// A file that claims to go on after its bytes.
    struct Hollow(Cursor<Vec<u8>>, u64);

    impl Read for Hollow {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.0.read(buffer)
        }
    }

    impl Seek for Hollow {
        fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
            self.0.seek(if to == SeekFrom::End(0) { SeekFrom::Start(self.1) } else { to })
        }
    }

    const SIZE: i64 = 1 << 40;
    let image = file(&[table(&[(GRAPH, model(&[], &[])), (WEIGHTS, Vec::new())])]);
    let length = image.len() as i64 + SIZE;
    let image = patched(&patched(&image, 184, &i64s(&[length - 256])), 304, &i64s(&[SIZE]));
    let hollow = |image| read_from(Hollow(Cursor::new(image), length as u64));
    assert_eq!(hollow(image.clone()).unwrap().weight_size, SIZE as u64);

    let as_tasks = hollow(patched(&image, 288, &u32s(&[TASKS]))).unwrap_err();
    assert_eq!(as_tasks.to_string(), "a partition of 1099511627776 bytes is too large to read");
    assert!(hollow(image[..260].to_vec()).unwrap_err().to_string().starts_with("cannot read it: "));
}
