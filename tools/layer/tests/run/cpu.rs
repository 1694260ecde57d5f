//! The CPU's loads, stores and system calls on the simulated NPU's memory.

use crate::rig::Mode::Mock;
use crate::rig::{Run, run};
use crate::traces::assert_same_findings;

fn scene(options: &str, name: &str) -> Run {
    run(Mock, options, &format!("cpu {name}"))
}

#[track_caller]
fn assert_finds(name: &str, rule: &str, comments: &[&str]) {
    let run = scene("", name);
    run.assert_found("cpu.c", &comments.iter().map(|&it| (rule, it)).collect::<Vec<_>>());
    assert_same_findings(&run);
}

#[test]
fn device_memory_is_out_of_reach_on_a_card_and_the_program_goes_on() {
    let lines = ["a store", "a copy", "a system call"];
    assert_finds("device_memory_accesses", "cpu-device-memory", &lines);
    assert_finds("mapped_memory", "cpu-device-memory", &["mapped"]);
}

#[test]
fn device_memory_is_within_reach_on_a_board_or_with_the_checks_off() {
    for options in ["--run-mode device", "--no-cpu-checks"] {
        scene(options, "device_memory_accesses").assert_clean();
    }
}

#[test]
fn a_pending_transfer_is_guarded_until_the_program_has_waited_for_it() {
    let lines =
        ["an early read", "an early refill", "an early store", "an early save", "an early load"];
    assert_finds("early_uses", "race-host", &lines);
    assert_finds("the_other_stream_is_still_reading", "race-host", &["only one is done"]);
    assert_finds("in_a_replay", "race-host", &["during the replay"]);
}

#[test]
fn a_use_of_neighbouring_bytes_does_not_hide_the_race() {
    // Only x86-64 lets a process step over one instruction.
    if cfg!(target_arch = "x86_64") && std::env::var_os("ACLGUARD_TEST_EMULATOR").is_none() {
        assert_finds("after_neighbours", "race-host", &["beside the neighbours"]);
    }
    assert_finds("change_on_an_open_page", "upload-source-changed", &["the upload"]);
}

#[test]
fn a_right_program_is_left_alone() {
    for name in [
        "neighbours",
        "a_read_that_began_earlier",
        "callbacks",
        "indirect_buffers",
        "background_reads",
    ] {
        scene("", name).assert_clean();
    }
}

#[test]
fn code_with_its_own_system_calls_is_left_alone_and_the_summary_says_what_that_cost() {
    let run = scene("", "direct_calls");
    run.assert_found("cpu.c", &[("race-host", "on a page of its own")]);
    run.assert_says("libdirect.so makes system calls by itself");
}

#[test]
fn the_program_gets_its_own_faults_and_none_of_ours() {
    assert_finds("own_handlers", "race-host", &["not the handler's"]);
    assert_eq!(scene("", "crash").status, 128 + libc::SIGSEGV);
}
