//! The `Hal` contract through `hal-ascend` onto the layer, loaded by itself as `libascendcl.so`.

#[path = "../../../tests/contract/tests/common/mod.rs"]
mod common;

use std::ffi::c_void;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;
use std::{mem, ptr};

use aclguard_hal::{AclCode, DataType, HalResult, RawStream};
use aclguard_hal_ascend::Ascend;
use aclguard_hal_contract::runner::{self, Arguments, Job};
use aclguard_hal_contract::{Outcome, Supplies, Test, Unmet, tests};
use aclguard_hal_mock::MockNpu;

/// The layer is on a host, so this test is skipped. So is video, unless it has the codec.
const DEVICE_MODE_ONLY: &str = "lifecycle::in_device_mode_the_cpu_reaches_device_memory";

fn call(npu: &Ascend, name: &str, words: &[usize]) -> usize {
    type Any = unsafe extern "C" fn(
        usize,
        usize,
        usize,
        usize,
        usize,
        usize,
        usize,
        usize,
        usize,
    ) -> usize;
    let word = |index| words.get(index).copied().unwrap_or(0);
    // SAFETY: each of the operator functions below takes at most nine integers or pointers.
    unsafe {
        let function = mem::transmute::<*mut c_void, Any>(npu.symbol(name).unwrap().as_ptr());
        function(word(0), word(1), word(2), word(3), word(4), word(5), word(6), word(7), word(8))
    }
}

/// Sets bytes to `value` with one operator.
fn fill(
    npu: &Ascend,
    address: *mut u8,
    value: u8,
    count: usize,
    stream: RawStream,
) -> HalResult<()> {
    let (mut size, mut executor, uint8) = (0_usize, 0_usize, DataType::UINT8.0 as usize);
    let shape = ptr::from_ref(&count) as usize;
    let out = call(npu, "aclCreateTensor", &[shape, 1, uint8, 0, 0, 0, 0, 0, address.addr()]);
    let value = call(npu, "aclCreateScalar", &[ptr::from_ref(&value) as usize, uint8]);
    let words = [out, value, &raw mut size as usize, &raw mut executor as usize];
    assert_eq!(call(npu, "aclnnInplaceFillScalarGetWorkspaceSize", &words), 0);
    let code = call(npu, "aclnnInplaceFillScalar", &[0, 0, executor, stream.0.get()]);
    call(npu, "aclDestroyScalar", &[value]);
    call(npu, "aclDestroyTensor", &[out]);
    AclCode(code as i32).into_result()
}

fn on_the_layer(test: &Test) -> Outcome {
    let root = tempfile::tempdir().unwrap();
    let layer =
        Path::new(env!("CARGO_BIN_EXE_aclguard")).with_file_name("deps/libaclguard_layer.so");
    symlink(layer, root.path().join("libascendcl.so")).unwrap();
    let npu = Ascend::load_from(root.path()).unwrap();
    let own = npu.clone();
    let kernel =
        Arc::new(move |address, value, count, stream| fill(&own, address, value, count, stream));
    // Only its model files are used.
    let supplies = common::supplies(&MockNpu::new(), root.path());
    match test.run(&npu, &Supplies { kernel: Some(kernel), ..supplies }) {
        Err(Unmet::Skipped(reason))
            if ![DEVICE_MODE_ONLY, common::NEEDS_H264].contains(&test.name) =>
        {
            Err(Unmet::Failed(reason))
        }
        outcome => outcome,
    }
}

fn main() -> ExitCode {
    let jobs: Vec<Job> = tests()
        .map(|test| -> Job { (test.name.to_owned(), Box::new(|| on_the_layer(test))) })
        .collect();
    runner::run(&Arguments::from_args(), &jobs, Duration::from_secs(120))
}
