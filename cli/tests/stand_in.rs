//! `aclguard stand-in`, and what `inspect` says of its files.

use std::fs;
use std::path::Path;
use std::process::Command;

use aclguard_model_file::{AippMode, ColourMatrix, DataType, Description, Tensor, onnx, read};
use serde_json::{Value, json};

const GEARS: &str =
    "--model net.onnx --output net --input_shape x:-1,3,8,16 --dynamic_batch_size 1,4";

fn folder() -> tempfile::TempDir {
    let (folder, tensor) =
        (tempfile::tempdir().unwrap(), |name| Tensor::new(name, DataType::FLOAT, [-1, 3, 8, 16]));
    let model = onnx::Builder::new("net").input(tensor("x")).output(tensor("y")).node(
        "relu",
        "Relu",
        ["x"],
        ["y"],
    );
    fs::write(folder.path().join("net.onnx"), model.build()).unwrap();
    folder
}

/// Its output, or its complaint.
fn aclguard(folder: &Path, arguments: &str) -> Result<String, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_aclguard"));
    let output = command.args(arguments.split_whitespace()).current_dir(folder).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    assert!(matches!(output.status.code(), Some(0 | 2)), "{output:?}");
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

fn stand_in(folder: &Path, options: &str) -> Result<Description, String> {
    aclguard(folder, &format!("stand-in {options}"))?;
    Ok(read(&fs::read(folder.join("net.om")).unwrap()).unwrap())
}

fn with_aipp(folder: &Path, settings: impl AsRef<[u8]>) -> Result<Description, String> {
    fs::write(folder.join("aipp.cfg"), settings).unwrap();
    stand_in(folder, &format!("{GEARS} --insert_op_conf aipp.cfg"))
}

#[test]
fn it_takes_a_command_line_of_atc() {
    let folder = folder();
    let options = format!(
        "{GEARS} --framework=5 --soc_version=Ascend310B4 --input_format=NCHW --output_type=FP32 --log=error"
    );
    let model = stand_in(folder.path(), &options).unwrap();
    assert_eq!(
        (model.chip.as_deref(), model.inputs[0].size),
        (Some("Ascend310B4"), 4 * 3 * 8 * 16 * 4)
    );
    assert_eq!(model.gears.unwrap().list[0].output_shapes, [[1, 3, 8, 16]]);
    let (twin, file) = (model.twin.unwrap(), fs::read(folder.path().join("net.om")).unwrap());
    assert_eq!(
        file[twin.start as usize..twin.end as usize],
        fs::read(folder.path().join("net.onnx")).unwrap()
    );
    assert_eq!(stand_in(folder.path(), &format!("{GEARS} --no_twin")).unwrap().twin, None);
}

#[test]
fn shapes_alone_make_a_model() {
    let folder = folder();
    let make = |options| stand_in(folder.path(), &format!("--output net.om {options}")).unwrap();
    let model = make(
        "--input_shape a:0:1,1~64;b:2 --output_shape y:-1 --input_type a:0:INT64 --output_type FP16",
    );
    let (a, b) = (&model.inputs[0], &model.inputs[1]);
    assert_eq!(
        (model.is_dynamic, a.name.as_str(), a.largest_size(), b.size),
        (true, "a:0", 512, 8)
    );
    assert_eq!(model.outputs[0].data_type, DataType::FLOAT16);
    let model =
        make("--input_shape x:1,3,-1,-1 --output_shape y:1,-1,-1 --dynamic_image_size 8,16;32,64");
    assert_eq!(model.gears.unwrap().list[1].output_shapes, [[1, 32, 64]]);
    let model = make("--input_shape x:-1,4;m:1,-1 --output_shape y:-1,2 --dynamic_dims 1,7;2,9");
    assert_eq!(model.input_shapes(1).unwrap()[..2], [[2, 4], [1, 9]]);
}

#[test]
fn static_aipp_is_read_however_it_is_saved_and_is_shown() {
    let text = "# 注释\naipp_op {\n aipp_mode : static\n input_format: YUV420SP_U8 # NV12\n src_image_size_w: 32\n \
        src_image_size_h: 8\n crop: true load_start_pos_w: 2\n csc_switch: true\n min_chn_0: 1.5f; var_reci_chn_1: [0.25]\n}\n";
    let utf16 = Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes));
    let folder = folder();
    for saved in
        [text.into(), format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(), utf16]
    {
        let input = with_aipp(folder.path(), saved).unwrap().inputs.swap_remove(0);
        let AippMode::Static(aipp) = input.aipp.unwrap().mode else { panic!() };
        assert_eq!(
            (input.size, aipp.output_sides(), aipp.picture.scale[1]),
            (4 * 32 * 8 * 3 / 2, [16, 8], 0.25)
        );
        assert_eq!(aipp.matrix.unwrap().input_bias, ColourMatrix::VIDEO_TO_RGB.input_bias);
    }
    let shown = aclguard(folder.path(), "inspect net.om").unwrap();
    let head = "AIPP of input 0: static\n  takes     YUV420SP_U8, 32x8\n  crop      16x8 at 2, 0\n";
    assert!(shown.contains(head) && shown.contains("  gives     [4, 3, 8, 16]\n"), "{shown}");
    let line: Value =
        serde_json::from_str(&aclguard(folder.path(), "inspect --format json net.om").unwrap())
            .unwrap();
    let fields =
        ["aipp_mode", "input_format", "min_chn_0"].map(|name| &line["inputs"][0]["aipp"][name]);
    assert_eq!(json!(fields), json!(["static", "YUV420SP_U8", 1.5]));
}

#[test]
fn dynamic_aipp_adds_an_input() {
    let folder = folder();
    let model = with_aipp(
        folder.path(),
        "aipp_op{aipp_mode:dynamic related_input_name:'x' max_src_image_size:9000}",
    )
    .unwrap();
    assert_eq!((model.inputs[0].size, model.inputs[0].aipp_settings()), (9000, Some(1)));
    assert!(
        aclguard(folder.path(), "inspect net.om")
            .unwrap()
            .contains("dynamic\n  settings  input 1\n")
    );
}

#[test]
fn bad_input_is_named_and_writes_nothing() {
    let folder = folder();
    for (options, cause) in [
        ("--model absent.onnx", "cannot read absent.onnx"),
        ("--model .", "not a file"),
        ("--model net.onnx --input_shape z:1", "has no `z`"),
        ("--model net.onnx --input_shape x:1,3,8,8", "`x` is [-1, 3, 8, 16] in the ONNX file"),
        ("--model net.onnx --output_type FP16", "`y` is float32 in the ONNX file"),
        ("--model net.onnx --dynamic_image_size 8,8", "these gears set two dimensions"),
        ("--model net.onnx --dynamic_dims 1;2", "give it in `--output_shape`"),
        ("--model net.onnx --dynamic_batch_size 1,0", "`0` is not a positive number"),
        ("--model net.onnx --dynamic_batch_size 2,2", "given twice"),
        ("--input_shape x --output_shape y:1", "is not a name and a shape"),
        ("--input_shape x:9~2 --output_shape y:1", "is not a name and a shape"),
        ("--input_shape x:1 --output_shape y:1 --input_type FP7", "is not a type"),
        ("--input_shape x:1 --output_shape y:1 --dynamic_batch_size 1,2", "need a dimension of -1"),
        ("--input_shape x:9999999999,9999999999 --output_shape y:1", "too large"),
    ] {
        let error = stand_in(folder.path(), &format!("--output net {options}")).unwrap_err();
        assert!(error.contains(cause), "{options}: {error}");
    }
    let rgb = "aipp_op { aipp_mode: static input_format: RGB888_U8\n";
    for (settings, cause) in [
        (String::new(), "expected `aipp_op`, but the file ends"),
        (rgb.into(), "expected a field or `}`"),
        (
            format!("{rgb} mean_chn0: 1 }}"),
            "line 2: AIPP has no field `mean_chn0`; did you mean `mean_chn_0`?",
        ),
        (format!("{rgb} mean_chn_0: 256 }}"), "from 0 to 255"),
        (format!("{rgb} var_reci_chn_0: nan }}"), "must be a number"),
        (format!("{rgb} src_image_size_w: 32 }}"), "AIPP gives 32x8, but `x` takes 16x8"),
        (format!("{rgb} related_input_rank: 1 }}"), "no input 1"),
        (format!("{rgb} }} {rgb} }}"), "two blocks"),
        ("aipp_op { aipp_mode: dynamic }".into(), "needs `max_src_image_size`"),
    ] {
        let error = with_aipp(folder.path(), &settings).unwrap_err();
        assert!(error.contains(cause), "{settings}: {error}");
    }
    assert!(!folder.path().join("net.om").exists());
}

#[test]
fn another_file_is_never_replaced() {
    let folder = folder();
    fs::write(folder.path().join("net.om"), "hours of work").unwrap();
    assert!(stand_in(folder.path(), GEARS).unwrap_err().contains("is left as it is"));
    assert_eq!(fs::read(folder.path().join("net.om")).unwrap(), b"hours of work");
}
