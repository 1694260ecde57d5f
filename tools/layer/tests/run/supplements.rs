//! Allocators, dumps, channels, queues and `securec.h`.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::rig::Mode::{self, Mock, Observe};
use crate::rig::{BUILT, Run, command, compiler, emulate};
use crate::sdk::{SDK, build_in_toolkit, in_toolkit};
use crate::traces::assert_same_findings;

fn run(mode: Mode, program: &Path, scene: &str) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let mut command = command(folder.path(), mode, "");
    let run = Run::of(folder, command.arg(program).arg(scene));
    assert_same_findings(&run);
    run
}

fn scene(name: &str) -> Run {
    const LIBRARIES: &str =
        "-lc_sec -lascend_dump -lacl_tdt_channel -lacl_tdt_queue -lascendcl -Wl,-z,now";
    static PROGRAM: LazyLock<PathBuf> =
        LazyLock::new(|| build_in_toolkit("supplements", LIBRARIES));
    run(Mock, &PROGRAM, name)
}

#[track_caller]
fn assert_prints(name: &str, expected: &str) -> Run {
    let run = scene(name);
    assert_eq!(run.stdout, expected);
    run.assert_clean();
    run
}

#[test]
fn a_stream_gives_back_its_allocator() {
    assert_prints("allocator", "").assert_says("not modelled: aclrtAllocatorGetByStream");
}

#[test]
fn dumps_keep_their_settings_and_write_nothing() {
    let run = assert_prints("dumps", "data /faults/extra-info/data-dump/0\n");
    run.assert_says("the simulated NPU writes no dumps");
    let folder = run.folder.path().join("faults/extra-info/data-dump/0");
    assert_eq!(folder.read_dir().unwrap().count(), 0);
}

#[test]
fn a_channel_gives_back_the_bytes_as_they_were_sent() {
    assert_prints("channel", "3 of 2\n4 of 2\n");
}

#[test]
fn routes_take_each_message_to_every_destination() {
    assert_prints("queues", "abcdefabcdef");
}

#[test]
fn descriptors_are_followed() {
    let expected = [
        ("wrapper-stale", "stale"),
        ("handle-wrong-type", "wrong type"),
        ("wrapper-leak", "leaked"),
    ];
    scene("mistakes").assert_found("supplements.c", &expected);
}

#[test]
fn the_checked_functions_stay_within_their_destination() {
    assert_prints("checked_functions", "123");
}

#[test]
fn a_program_may_use_the_names_of_a_header_that_it_leaves_out() {
    let script = r#"
        printf '#include "acl/acl.h"\nint DATA_DUMP, acltdtDataset, ACL_TDT_QUEUE_ROUTE_BIND;' > a.c
        ${CC:-cc} -fsyntax-only a.c -I"$ASCEND_HOME_PATH/include""#;
    assert_eq!(in_toolkit(&SDK, script).status, 0);
}

#[test]
fn calls_reach_cann_unchanged_and_a_reused_address_is_not_stale() {
    let script = format!(
        r#"{1} -shared -fPIC "$1/../vendor/supplements.c" -o '{0}/cann/lib64/libacl_tdt_channel.so'
        {1} -g "$1/forwarded.c" -o '{0}/forwarded' -I"$ASCEND_HOME_PATH/include" -L'{0}/cann/lib64' \
            -lacl_tdt_channel -lascendcl"#,
        BUILT.display(),
        compiler().display()
    );
    assert_eq!(in_toolkit(&SDK, &script).status, 0);
    emulate(&BUILT, "forwarded");
    let run = run(Observe, &BUILT.join("forwarded"), "");
    assert_eq!(run.stdout, "0 4 1 4 abc 4\n1099511627776\n1 data 2 user 3 -1 5\n207014\n");
    run.assert_clean();
    run.assert_says("3 calls not modelled: acltdtEnqueueData, ");
}
