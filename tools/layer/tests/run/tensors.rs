//! Tensor descriptions on the simulated NPU.

use crate::rig::Mode::Mock;
use crate::rig::{Run, run};
use crate::traces::assert_same_findings;

fn tensors(scene: &str) -> Run {
    let run = run(Mock, "", &format!("tensors {scene}"));
    assert_same_findings(&run);
    run
}

#[test]
fn the_getters_give_the_original_shape_and_not_that_of_the_storage() {
    let run = tensors("setters");
    assert_eq!(run.stdout, "x(0) 2 20 5 7\nx(2) -1 3\n1 to 8\n");
    run.assert_clean();
}

#[test]
fn a_shape_is_converted_to_another_format() {
    let run = tensors("conversions");
    assert_eq!(run.stdout, "(0) 2 5 7 20\n(0) 2 2 5 7 16\n");
    run.assert_clean();
}

#[test]
fn mistakes_with_tensor_descriptions_are_found() {
    let expected = [
        ("tensor-desc-index", "no range"),
        ("argument-value", "no bytes"),
        ("null-argument", "no shape"),
        ("wrapper-null", "no description"),
        ("wrapper-stale", "too late"),
        ("wrapper-leak", "never destroyed"),
    ];
    tensors("mistakes").assert_found("tensors.c", &expected);
}
