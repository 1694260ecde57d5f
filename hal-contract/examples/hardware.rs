//! The contract on the installed CANN. `cargo xtask test --hardware` runs this.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use aclguard_hal_ascend::Ascend;
use aclguard_hal_contract::runner::{self, Arguments, Job};
use aclguard_hal_contract::tests;
use clap::Parser;

/// Runs the contract tests on device 0, each in a process of its own.
#[derive(Parser)]
struct Options {
    /// A library file, or a CANN root or library folder, instead of the usual places
    #[arg(long, value_name = "PATH")]
    library: Option<PathBuf>,
    /// How long one test may take
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    time_limit: u32,
    /// Lists the tests, and runs none
    #[arg(long)]
    list: bool,
    /// Runs only the tests whose names contain this
    filter: Option<String>,
}

fn main() -> ExitCode {
    let Options { library, time_limit, list, filter } = Options::parse();
    let npu = match library.map_or_else(Ascend::load, Ascend::load_from) {
        Ok(npu) => npu,
        Err(error) => {
            eprintln!("error: {error}");
            return ExitCode::FAILURE;
        }
    };
    let jobs = tests().map(|test| -> Job {
        let npu = npu.clone();
        (test.name.to_owned(), Box::new(move || test.run(&npu)))
    });
    let jobs: Vec<_> = jobs.collect();
    runner::serve(&jobs);
    if filter.as_ref().is_some_and(|filter| !tests().any(|test| test.name.contains(filter))) {
        eprintln!("error: the filter matches no test");
        return ExitCode::FAILURE;
    }
    npu.libraries().iter().for_each(|path| eprintln!("library: {}", path.display()));
    // One at a time, since they share the device.
    let arguments = Arguments { list, filter, test_threads: Some(1), ..Arguments::default() };
    runner::run(&arguments, &jobs, Duration::from_secs(time_limit.into()))
}
