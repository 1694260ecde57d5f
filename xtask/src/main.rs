//! `cargo xtask`: every developer task.

mod codegen;
mod shell;
mod suites;

use anyhow::Result;
use clap::Parser;

use crate::shell::cargo;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Runs the tests that need only Rust and a C compiler
    Test {
        /// Also runs the suites that need more, and installs what they need
        #[arg(long)]
        all: bool,
    },
    /// Runs rustfmt, clippy and the doc build, with warnings denied
    Lint,
    /// Writes the generated documentation
    Codegen {
        /// Fails if it is out of date, and writes nothing
        #[arg(long)]
        check: bool,
    },
    /// Measures what checking costs
    Bench,
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Test { all } => suites::test(all),
        Task::Lint => suites::lint(),
        Task::Codegen { check } => codegen::run(check),
        Task::Bench => shell::run(&mut cargo("bench --package aclguard-tests --bench overhead")),
    }
}
