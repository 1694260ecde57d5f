//! A Rust program on our own backend. It is this test binary, run again.

use std::env;

use aclguard_core::Runtime;
use aclguard_hal::Memory;
use aclguard_hal_ascend::Ascend;

use crate::rig::{Mode, Run, command};

const IS_PROGRAM: &str = "ACLGUARD_TEST_IS_PROGRAM";

fn program() {
    let npu = Ascend::load().unwrap();
    let device = Runtime::new(npu.clone()).unwrap().device(0).unwrap();
    let buffer = device.buffer::<u8>(64).unwrap();
    println!("allocated at {}", line!() - 1);
    // SAFETY: the simulated NPU refuses the fill.
    assert!(unsafe { npu.memset(buffer.as_ptr(), 0, 4096) }.is_err());
    println!("filled at {}", line!() - 1);
}

#[test]
fn a_finding_names_the_users_lines() {
    if env::var_os(IS_PROGRAM).is_some() {
        return program();
    }
    let folder = tempfile::tempdir().unwrap();
    let mut command = command(folder.path(), Mode::Mock, "");
    command.arg(env::current_exe().unwrap()).args(["rust::", "--nocapture"]).env(IS_PROGRAM, "1");
    let run = Run::of(folder, &mut command);
    let [finding] = &run.findings[..] else { panic!("{:?}", run.findings) };
    assert!(finding["file"].as_str().unwrap().ends_with("run/rust.rs"), "{finding}");
    for (spot, what) in [(finding, "filled"), (&finding["related"][0], "allocated")] {
        assert!(run.stdout.contains(&format!("{what} at {}\n", spot["line"])), "{spot}");
    }
}
