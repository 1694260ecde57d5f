//! The safe API under Miri. It is slow and uses one core, so it runs on what the other suites leave idle.

use std::panic::resume_unwind;
use std::thread;

use anyhow::Result;

use crate::install;
use crate::shell::{Ended, command, run_quietly};

pub const NAME: &str = "the safe API under Miri";

/// These try safe logic, over unsafe code that the others reach too.
const SAFE_LOGIC: [&str; 6] = [
    "failed_tasks::",
    "models_and_graphs::",
    "operands::",
    "operators::",
    "warnings::",
    "wrong_results::",
];

/// Runs `others` in the meantime. Miri's output follows theirs, so that the two do not mix.
/// A run that passed is not shown after a failure, whose cause must stay at the end of the log.
pub fn test_beside(is_whole: bool, others: impl FnOnce() -> Result<()>) -> Result<()> {
    install::nightly_with(&["miri", "rust-src"])?;
    let skipped = if is_whole { &[][..] } else { &SAFE_LOGIC };
    let (runs, others) = side_by_side(
        || tests(skipped),
        || {
            let result = others();
            eprintln!("== {NAME}, which ran in the background");
            skipped.iter().for_each(|name| eprintln!("not run under Miri without --all: {name}"));
            result
        },
    );
    runs.into_iter().fold(others, |so_far, run| match run {
        Ok(run) if so_far.is_err() && run.has_passed() => so_far,
        run => so_far.and(run.and_then(Ended::show)),
    })
}

fn tests(skipped: &[&str]) -> [Result<Ended>; 3] {
    // These leak on purpose. They run alone, because the first run sets Miri up.
    let forgotten = test("forgotten", "-Zmiri-ignore-leaks");
    let half = ["graphs::", "models::", "task_groups::"];
    let skip = |names: &[&str]| String::from_iter(names.iter().map(|it| format!(" --skip {it}")));
    let (first, second) = side_by_side(
        || test(&format!("api -- {}{}", half.join(" "), skip(skipped)), ""),
        || test(&format!("api --{}{}", skip(&half), skip(skipped)), ""),
    );
    [forgotten, first, second]
}

fn test(arguments: &str, flags: &str) -> Result<Ended> {
    // `$CARGO` is the stable toolchain's; rustup also overrides `$RUSTUP_TOOLCHAIN`.
    let miri = "rustup run nightly cargo miri test --locked --package aclguard-core";
    let mut niced = command("nice", &format!("-n 19 {miri} --test {arguments}"));
    run_quietly(niced.env_remove("CARGO").env("MIRIFLAGS", flags))
}

fn side_by_side<A: Send, B>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B,
) -> (A, B) {
    thread::scope(|scope| {
        let first = scope.spawn(first);
        let second = second();
        (first.join().unwrap_or_else(|panic| resume_unwind(panic)), second)
    })
}
