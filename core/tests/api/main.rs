//! The safe API over the simulated NPU. These tests also run under Miri.

mod aipp;
mod awaiting;
mod backends;
mod batches;
mod buffers;
mod callbacks;
// The simulated ranks meet in a folder, which Miri keeps a program from.
#[cfg(all(unix, not(miri)))]
mod collectives;
mod dynamic_shapes;
mod failed_tasks;
mod failures;
mod graphs;
mod hangs;
mod media;
mod models;
mod models_and_graphs;
mod operands;
mod operators;
mod pools;
mod profiling;
mod random_faults;
mod releases;
mod streams;
mod task_groups;
mod threads;
mod vendor;
mod warnings;
mod wrong_results;

use aclguard_core::hal::RunMode;
use aclguard_core::{Device, Error, Invalid, Result, Rule, Runtime, Site};
use aclguard_hal_mock::{MockNpu, Objects};

/// The schedules that a test tries. Miri has time for one: a board's, where the host's references
/// reach device memory too.
const SEEDS: std::ops::Range<u64> = if cfg!(miri) { 1..2 } else { 0..24 };

fn npu(seed: u64) -> MockNpu {
    let run_mode = if seed.is_multiple_of(2) { RunMode::Host } else { RunMode::Device };
    MockNpu::builder()
        .seed(seed)
        .run_mode(run_mode)
        .patience(std::time::Duration::from_secs(120))
        .build()
}

fn open(npu: &MockNpu) -> Device<'static, MockNpu> {
    Runtime::new(npu.clone()).unwrap().device(0).unwrap()
}

/// Runs `test` in both run modes and under many seeds, and checks that it leaves nothing behind.
fn on_every_npu(test: impl Fn(&MockNpu, Device<'static, MockNpu>) -> Result<()>) {
    for seed in SEEDS {
        let npu = npu(seed);
        test(&npu, open(&npu)).unwrap();
        assert_clean(&npu);
    }
}

/// Everything was released once, by its own call, and the runtime was finalized.
#[track_caller]
fn assert_clean(npu: &MockNpu) {
    let stats = npu.stats();
    assert_eq!(
        (stats.live, stats.reclaimed, stats.invalid_releases, stats.pending_tasks),
        (Objects::default(), Objects::default(), 0, 0)
    );
    Runtime::new(npu.clone()).expect("the runtime was not finalized");
}

#[track_caller]
fn broken_rule<T>(result: Result<T>) -> Rule {
    match result.map(drop) {
        Err(Error::Misuse(misuse)) => misuse.rule(),
        other => panic!("expected a misuse, got {other:?}"),
    }
}

#[track_caller]
fn invalid<T>(result: Result<T>) -> Invalid {
    match result.map(drop) {
        Err(Error::Invalid(invalid)) => invalid,
        other => panic!("expected invalid arguments, got {other:?}"),
    }
}

fn line_of(site: Site) -> u32 {
    let Site::Source(location) = site else { panic!("{site} is not in the source") };
    assert!(location.file().contains("tests"), "{location} is not the user's call");
    location.line()
}
