//! The contract on the simulated NPU, under several seeds and in both run modes.

mod common;

use std::process::ExitCode;
use std::time::Duration;

use aclguard_hal::RunMode;
use aclguard_hal_contract::runner::{self, Arguments, Job};
use aclguard_hal_contract::{Outcome, Test, Unmet, tests};
use aclguard_hal_mock::{MockNpu, Objects};

/// The mock has every function, so only these are skipped, and video if it has no codec.
const OTHER_MODE_ONLY: [(RunMode, &str); 2] = [
    (RunMode::Host, "lifecycle::in_device_mode_the_cpu_reaches_device_memory"),
    (RunMode::Device, "memory::a_queued_copy_to_pageable_memory_waits"),
];

fn passes_and_leaks_nothing(test: &Test, mode: RunMode) -> Outcome {
    for seed in 0..6 {
        let npu = MockNpu::builder().seed(seed).run_mode(mode).patience(Duration::MAX).build();
        let root = tempfile::tempdir().unwrap();
        let outcome = test.run(&npu, &common::supplies(&npu, root.path()));
        let may_skip = OTHER_MODE_ONLY.contains(&(mode, test.name))
            || (test.name == common::NEEDS_H264 && !cfg!(feature = "h264"));
        if matches!(outcome, Err(Unmet::Skipped(_))) && may_skip {
            return outcome;
        }
        assert_eq!(outcome, Ok(()), "seed {seed}");
        let (stats, none) = (npu.stats(), Objects::default());
        assert_eq!((stats.live, stats.reclaimed), (none, none));
    }
    Ok(())
}

fn main() -> ExitCode {
    let mut jobs = Vec::<Job>::new();
    for (label, mode) in [("host", RunMode::Host), ("device", RunMode::Device)] {
        for test in tests() {
            let name = format!("{label}::{}", test.name);
            jobs.push((name, Box::new(move || passes_and_leaks_nothing(test, mode))));
        }
    }
    runner::run(&Arguments::from_args(), &jobs, Duration::from_secs(120))
}
