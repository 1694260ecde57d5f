//! The `Hal` contract suite on the simulated NPU, for the page's self-test. The page loads it only then.

#[path = "../../../tests/contract/tests/common/in_memory.rs"]
mod in_memory;

use std::path::Path;

use aclguard_hal::RunMode;
use aclguard_hal_contract::{Outcome, Test, Unmet, tests};
use aclguard_hal_mock::{MockNpu, Objects};
use wasm_bindgen::prelude::wasm_bindgen;

const SEEDS: u64 = 3;

fn jobs() -> impl Iterator<Item = (String, RunMode, &'static Test)> {
    [("host", RunMode::Host), ("device", RunMode::Device)].into_iter().flat_map(|(label, mode)| {
        tests().map(move |test| (format!("{label}::{}", test.name), mode, test))
    })
}

/// Every test, once for each run mode.
#[wasm_bindgen]
pub fn names() -> Vec<String> {
    jobs().map(|(name, ..)| name).collect()
}

/// Gives `passed`, `skipped` or `failed`, and the reason.
#[wasm_bindgen]
pub fn run(name: &str) -> Vec<String> {
    let outcome = match jobs().find(|(other, ..)| other == name) {
        None => Err(Unmet::Failed("there is no such test".to_owned())),
        Some((_, _, test)) if test.needs_threads => {
            Err(Unmet::Skipped("this system has no threads".to_owned()))
        }
        Some((_, mode, test)) => (0..SEEDS).try_for_each(|seed| run_once(test, mode, seed)),
    };
    let (verdict, reason) = match outcome {
        Ok(()) => ("passed", String::new()),
        Err(Unmet::Skipped(reason)) => ("skipped", reason),
        Err(Unmet::Failed(reason)) => ("failed", reason),
    };
    vec![verdict.to_owned(), reason]
}

fn run_once(test: &Test, mode: RunMode, seed: u64) -> Outcome {
    let npu = MockNpu::builder().seed(seed).run_mode(mode).build();
    test.run(&npu, &in_memory::supplies(&npu, Path::new("/")))?;
    let stats = npu.stats();
    if (stats.live, stats.reclaimed) != (Objects::default(), Objects::default()) {
        return Err(Unmet::Failed(format!("under seed {seed} it leaks {:?}", stats.live)));
    }
    Ok(())
}

/// For `wasm-pack test --node`.
#[cfg(test)]
mod hosted {
    use wasm_bindgen_test::{console_log, wasm_bindgen_test};

    #[wasm_bindgen_test]
    fn the_simulated_npu_keeps_the_contract() {
        let mut passed = 0;
        for name in super::names() {
            match &super::run(&name)[..] {
                [verdict, _] if verdict == "passed" => passed += 1,
                [verdict, reason] if verdict == "skipped" => {
                    console_log!("skipped {name}: {reason}")
                }
                failure => panic!("{name}: {failure:?}"),
            }
        }
        assert!(passed > 0);
        console_log!("{passed} tests of the contract passed");
    }
}
