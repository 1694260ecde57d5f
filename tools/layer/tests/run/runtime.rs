//! The simulated NPU's hand-built graphs, pools, waits for words, settings and hooks.

use crate::rig::Mode::Mock;
use crate::rig::run;

#[track_caller]
fn assert_prints(scene: &str, expected: &str) {
    let run = run(Mock, "", &format!("runtime {scene}"));
    assert_eq!(run.stdout, expected);
    run.assert_clean();
}

#[test]
fn a_built_graph_does_its_work_only_when_it_runs() {
    assert_prints("built_graph", "1 9\n");
}

#[test]
fn the_host_can_end_a_wait_for_a_word() {
    assert_prints("word_from_the_host", "3\n");
}

#[test]
fn a_pool_counts_what_is_in_use() {
    assert_prints("pool", "4096 0\n");
}

#[test]
fn a_stream_gives_back_its_settings() {
    assert_prints("stream_settings", "42 1\n");
}

#[test]
fn a_hook_runs_at_its_moment_or_at_once_if_that_is_past() {
    assert_prints("hooks", "first early late last ");
}
