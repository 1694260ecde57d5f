//! `cargo xtask`: every developer task.

mod abi;
mod codegen;
mod dist;
mod fuzz;
mod hardware;
mod install;
mod layer;
mod miri;
mod playground;
mod pyacl;
mod shell;
mod suites;
mod torch;

use std::path::PathBuf;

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
        /// Runs only the suites that `--all` adds, without `wasm-pack test`, and under Miri only the tests of unsafe code
        #[arg(long, conflicts_with = "all")]
        further: bool,
        /// Runs the contract suite on the installed CANN and its device 0 instead
        #[arg(long, conflicts_with_all = ["all", "further"])]
        hardware: bool,
        /// Runs PyTorch scripts on these releases instead, or on 2.5.1, 2.7.1 and 2.10.0, and downloads about 3 GB for each
        #[arg(long, value_name = "RELEASE", num_args = 0.., conflicts_with_all = ["all", "further", "hardware"])]
        torch: Option<Vec<String>>,
    },
    /// Runs rustfmt, clippy and the doc build, with warnings denied
    Lint,
    /// Writes the generated documentation and Python wrappers
    Codegen {
        /// Fails if it is out of date, and writes nothing
        #[arg(long)]
        check: bool,
    },
    /// Checks the table of functions, constants and types, and the stand-in toolkit, against a CANN install's headers
    Abi {
        /// The CANN root, or its include folder
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Writes an archive, a wheel and an npm package to target/dist, and installs what that needs
    Dist {
        /// Only for these machines
        #[arg(default_values = ["x86_64", "aarch64"])]
        machines: Vec<dist::Machine>,
    },
    /// Builds the playground and serves it on localhost, and installs what that needs
    Playground {
        /// Only leaves the site in wasm-playground/dist
        #[arg(long)]
        build: bool,
        /// Lints the page and tests it in Chromium, Firefox and Node.js instead
        #[arg(long, conflicts_with = "build")]
        test: bool,
        /// The port to serve on; 0 takes a free one
        #[arg(long, default_value_t = 8000, conflicts_with_all = ["build", "test"])]
        port: u16,
    },
    /// Measures what checking costs
    Bench {
        /// Only these: traces, instructions, watched, simulated, growth, replays, heap or products
        sections: Vec<String>,
    },
    /// Fuzzes the readers, the kernels and the validator, and installs what that needs
    Fuzz {
        /// Only these
        targets: Vec<fuzz::Target>,
        /// How long to run each
        #[arg(long, default_value_t = 600, value_parser = clap::value_parser!(u32).range(1..))]
        seconds: u32,
    },
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Test { torch: Some(releases), .. } => torch::test(&releases),
        Task::Test { hardware: true, .. } => hardware::test(),
        Task::Test { further: true, .. } => suites::test_further(false),
        Task::Test { all, .. } => suites::test(all),
        Task::Lint => suites::lint(),
        Task::Codegen { check } => codegen::run(check),
        Task::Abi { folder } => abi::run(&folder),
        Task::Fuzz { targets, seconds } => fuzz::start(&targets, seconds),
        Task::Dist { machines } => dist::build(&machines),
        Task::Playground { build: true, .. } => playground::build(),
        Task::Playground { test: true, .. } => {
            playground::test().and_then(|()| playground::test_with_wasm_pack())
        }
        Task::Playground { port, .. } => playground::serve(port),
        Task::Bench { sections } => {
            let has = |name| sections.is_empty() || sections.iter().any(|section| section == name);
            if has("instructions") {
                install::debian_packages(&[("valgrind", install::has_program("valgrind"))])?;
            }
            // The command and its layer are built as they ship. The safe API is built apart, since its
            // users have none of the features that the checker turns on.
            if ["traces", "instructions", "watched", "simulated"].into_iter().any(has) {
                let mut build =
                    cargo("build --release --package aclguard --package aclguard-layer");
                shell::run(build.env("ACLGUARD_EMBED_LAYER", "never"))?;
            }
            let path = has("products").then(layer::python_tools).transpose()?;
            let mut bench = cargo("run --release --package aclguard-bench --");
            shell::run(bench.args(&sections).envs(path.map(|path| ("PATH", path))))
        }
    }
}
