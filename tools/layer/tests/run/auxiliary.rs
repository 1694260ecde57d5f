//! The runtime's less common calls on the simulated NPU. Each scene checks its own results.

use std::path::PathBuf;
use std::sync::LazyLock;

use crate::rig::Mode::Mock;
use crate::rig::{Run, command};
use crate::sdk::build_in_toolkit;

static PROGRAM: LazyLock<PathBuf> =
    LazyLock::new(|| build_in_toolkit("auxiliary", "-lascendcl -lm"));

#[track_caller]
fn assert_prints(options: &str, scene: &str, expected: &str) {
    let folder = tempfile::tempdir().unwrap();
    let mut command = command(folder.path(), Mock, options);
    let run = Run::of(folder, command.arg(&*PROGRAM).arg(scene));
    assert_eq!(run.stdout, expected);
    run.assert_clean();
    assert!(!run.stderr.contains("not modelled"));
}

#[test]
fn a_chip_gives_its_own_figures() {
    assert_prints("--soc Ascend310P3 --devices 2", "platform", "done");
}

#[test]
fn a_thread_works_within_its_streams_limit_or_else_its_devices() {
    assert_prints("", "core_limits", "done");
}

#[test]
fn the_built_in_tasks_compute() {
    for scene in ["reductions", "late_copies", "random_numbers"] {
        assert_prints("", scene, "done");
    }
}

#[test]
fn a_built_graph_loops_and_jumps() {
    assert_prints("", "branches", "done");
}

#[test]
fn a_counting_notify_holds_a_stream_until_its_count() {
    assert_prints("--soc Ascend950PR_9599", "counting_notify", "done");
}

#[test]
fn a_shared_buffer_lasts_until_its_last_reference() {
    assert_prints("", "shared_buffers", "done");
}

#[test]
fn observers_hear_of_each_change_in_turn() {
    assert_prints(
        "",
        "observers",
        "device0 device1 stream1 graph0 abort0 abort1 stream2 device2 device3 done",
    );
}

#[test]
fn processes_share_memory_events_and_notifies() {
    assert_prints("", "two_processes", "donedone");
}
