//! `aclguard inspect`, run as a user would.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use aclguard_model_file::{Builder, DataType, Tensor, TensorFormat};
use serde_json::{Value, json};

/// The status, standard output and standard error, with `image` as `model.om` and as standard input.
fn inspect(arguments: &[&str], image: &[u8]) -> (i32, String, String) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("model.om"), image).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_aclguard"));
    command.arg("inspect").args(arguments).current_dir(&folder).env_remove("CLICOLOR_FORCE");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    _ = child.stdin.take().unwrap().write_all(image);
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

fn classifier() -> Vec<u8> {
    let image = Tensor::new("image", DataType::FLOAT16, [-1, 3, 32, 32]);
    Builder::new("classifier")
        .chip("Ascend310P3")
        .input(image.with_format(TensorFormat::NCHW))
        .output(Tensor::new("scores", DataType::FLOAT, [-1, 10]))
        .batch_gears([1, 16])
        .operator("conv1", "Conv2D")
        .operator("probabilities", "SoftmaxV2")
        .work_size(262144)
        .zero_copy_size(99328)
        .weight_size(9216)
        .build()
}

#[test]
fn the_manual_shows_what_is_printed() {
    let (status, stdout, stderr) = inspect(&["model.om"], &classifier());
    assert_eq!((status, stderr.as_str()), (0, ""));
    let block = format!("$ aclguard inspect model.om\n{stdout}```");
    assert!(include_str!("../../docs/models.md").contains(&block), "{stdout}");
}

#[test]
fn json_has_a_line_for_each_file() {
    let (status, stdout, _) = inspect(&["--format", "json", "model.om", "-"], &classifier());
    let lines: Vec<Value> = stdout.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    let tensor = |name, data_type, format, shape: &[i64], size| {
        json!({
            "name": name, "type": data_type, "format": format, "shape": shape, "ranges": [],
            "size": size
        })
    };
    let expected = ["model.om", "<stdin>"].map(|file| {
        json!({
            "file": file, "name": "classifier", "chip": "Ascend310P3", "compiler_version": null,
            "stand_in": true, "dynamic": false, "work_size": 262144, "zero_copy_size": 99328, "weight_size": 9216,
            "inputs": [
                tensor("image", "float16", "NCHW", &[-1, 3, 32, 32], 98304),
                tensor("ascend_mbatch_shape_data", "int32", "ND", &[1], 4),
            ],
            "outputs": [tensor("scores", "float32", "ND", &[16, 10], 640)],
            "gear_kind": "batch",
            "gears": [
                {"values": [1], "output_shapes": [[1, 10]]},
                {"values": [16], "output_shapes": [[16, 10]]},
            ],
            "operators": [
                {"name": "conv1", "type": "Conv2D"},
                {"name": "probabilities", "type": "SoftmaxV2"},
            ],
        })
    });
    assert_eq!((status, lines), (0, expected.to_vec()));
}

#[test]
fn a_dynamic_model_shows_its_ranges() {
    let input = Tensor::new("x", DataType(99), [-1, 4, -1]).with_ranges([(1, 8), (4, 4), (2, -1)]);
    let image = Builder::new("m").dynamic().input(input.with_format(TensorFormat(77))).build();
    let (_, stdout, _) = inspect(&["model.om"], &image);
    assert!(stdout.contains("work      depends on the run\n"), "{stdout}");
    assert!(
        stdout.contains("0  x  type 99  format 77  [1~8, 4, 2~]  size not stated\n"),
        "{stdout}"
    );
    let (_, stdout, _) = inspect(&["--format=json", "model.om"], &image);
    assert!(stdout.contains(r#""ranges":[[1,8],[4,4],[2,-1]]"#), "{stdout}");
}

#[test]
fn names_stay_text() {
    const NAME: &str = "图像'\"😀\x1b[2J\u{9b}\x7f\u{202e}\r\n\t\\";
    let tensor = Tensor::new(NAME, DataType::INT8, [1]);
    let builder = Builder::new(NAME).chip(NAME).input(tensor.clone()).output(tensor);
    let image = builder.operator(NAME, NAME).build();

    let (_, stdout, _) = inspect(&["model.om"], &image);
    let shown = r#"图像'"😀\u{1b}[2J\u{9b}\u{7f}\u{202e}\r\n\t\\"#;
    assert_eq!(stdout.matches(shown).count(), 6, "{stdout}");

    let (_, stdout, _) = inspect(&["--format=json", "model.om"], &image);
    assert!(stdout.trim_end().bytes().all(|byte| byte.is_ascii_graphic()), "{stdout}");
    assert_eq!(serde_json::from_str::<Value>(&stdout).unwrap()["inputs"][0]["name"], NAME);

    let (_, _, stderr) = inspect(&["model.om", "\x1b[2J"], &[0x1b; 300]);
    assert!(stderr.contains(r"\x1b\x1b") && !stderr.contains('\x1b'), "{stderr}");
}

#[test]
fn a_bad_file_is_named_with_its_cause_and_the_rest_are_still_printed() {
    let image = classifier();
    let (status, stdout, stderr) = inspect(&["absent.om", ".", "model.om"], &image);
    assert_eq!(status, 2);
    assert!(stdout.starts_with("file      model.om\n"));
    assert!(stderr.starts_with("error: absent.om: cannot read it: "), "{stderr}");
    assert!(stderr.ends_with("error: .: it is a folder\n"), "{stderr}");

    let (length, longer) = (image.len(), [&image[..], b"\n"].concat());
    for (bytes, cause) in [
        (&image[..5000], format!("truncated: the header says {length} bytes, and it has 5000")),
        (&longer, format!("too long: the header says {length} bytes, and it has {}", length + 1)),
    ] {
        for (argument, name) in [("model.om", "model.om"), ("-", "<stdin>")] {
            let expected = (2, String::new(), format!("error: {name}: it is {cause}\n"));
            assert_eq!(inspect(&["--format=json", argument], bytes), expected);
        }
    }
}

#[test]
#[cfg(unix)]
fn a_stream_that_is_no_model_is_not_read_to_its_end() {
    let (status, _, stderr) = inspect(&["/dev/zero"], &[]);
    assert!(status == 2 && stderr.contains("it is not an .om file"), "{stderr}");
}
