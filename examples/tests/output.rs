//! The examples print the right results on the simulated NPU.

use std::process::Command;

fn output(program: &str) -> String {
    let output = Command::new(program).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn one_stream() {
    assert_eq!(output(env!("CARGO_BIN_EXE_one-stream")), "masked row: [1, 2, 0, 0, 5, 6]\n");
}

#[test]
fn several_streams() {
    let text = output(env!("CARGO_BIN_EXE_several-streams"));
    assert!(
        text.starts_with("without the wait:\nerror[race-streams] at ")
            && text.ends_with("with it: [10, 20, 30]\n"),
        "{text}"
    );
}

#[test]
fn stream_per_thread() {
    assert_eq!(
        output(env!("CARGO_BIN_EXE_stream-per-thread")),
        "picture: [1, 1, 1, 1, 2, 2, 2, 2]\n"
    );
}

#[test]
fn graph() {
    let text = output(env!("CARGO_BIN_EXE_graph"));
    assert!(
        text.starts_with("[1, 2, 3, 4] gives [2, 4, 6, 8]\n[5, 6, 7, 8] gives [10, 12, 14, 16]\n")
            && text.contains("update:\nerror[update-races-launch] at ")
            && text.ends_with("after it, [5, 6, 7, 8] gives [50, 60, 70, 80]\n"),
        "{text}"
    );
}

#[test]
fn operators() {
    assert_eq!(
        output(env!("CARGO_BIN_EXE_operators")),
        "[2.0, 0.0] gives [0.84, 0.11, 0.04]\n[-1.0, -1.0] gives [0.02, 0.02, 0.96]\n"
    );
}

#[test]
fn inference() {
    let text = output(env!("CARGO_BIN_EXE_inference"));
    let (results, operators) = text.split_once("slowest operators, of 12 records:\n").unwrap();
    let classes =
        "batch of 1: classes [3]\nbatch of 2: classes [3, 3]\nbatch of 4: classes [2, 3, 3, 0]\n";
    assert!(results.ends_with(classes), "{text}");
    let names: Vec<_> =
        operators.lines().filter_map(|line| Some(line.split_once(':')?.0.trim())).collect();
    assert_eq!(names, ["conv1 (Conv2D)", "fc (MatMul)", "prob (Softmax)"]);
}

#[test]
fn picture() {
    let run = |file: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_picture"));
        let output = command.current_dir(env!("CARGO_MANIFEST_DIR")).arg(file).output().unwrap();
        (
            output.status.success(),
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        )
    };
    // The ball is 191 pixels wide, in a picture of 333x251.
    let printed =
        "decoded 332x250, with the strides [384, 256]\non the simulated NPU, 35% of it is red\n";
    assert_eq!(run("ball.jpg"), (true, printed.to_owned()));
    let (has_passed, text) = run("Cargo.toml");
    assert!(!has_passed && text.contains("error[jpegd-stream]"), "{text}");
}
