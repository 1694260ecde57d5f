//! The `aclguard` command.
#![forbid(unsafe_code)]

mod baseline;
mod check;
mod compile_commands;
mod config;
mod doctor;
mod explain;
mod files;
mod fixes;
mod inputs;
mod inspect;
#[cfg(target_os = "linux")]
mod layer;
mod output;
mod progress;
mod run;
mod sdk;
mod stand_in;
mod timeline;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

/// The exit status for input that could not be read or understood, as for a bad option.
const BAD_INPUT: u8 = 2;

/// Finds misuse of AscendCL, the interface to Huawei Ascend NPUs, without an NPU.
#[derive(Parser)]
#[command(name = "aclguard", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Checks the AscendCL calls of C, C++ or Python source, or of a `.acl` sequence
    #[command(
        after_help = "Exit status: 0 no error found, 1 an error found or too little reached, 2 a file could not be read or parsed."
    )]
    Check(check::Arguments),
    /// Reports what the installed CANN offers, without opening a device
    #[command(after_help = "Exit status: 0 CANN and a device were found, 1 either was not.")]
    Doctor(doctor::Arguments),
    /// Explains a rule, a return code, a function or a pasted log
    #[command(
        after_help = "Exit status: 0 it was explained, 2 it was not recognized or could not be read."
    )]
    Explain(explain::Arguments),
    /// Prints a compiled model's inputs, outputs, gears, AIPP, operators and sizes
    #[command(after_help = "Exit status: 0 every file was described, 2 a file could not be read.")]
    Inspect(inspect::Arguments),
    /// Lists the rules
    Rules,
    /// Checks an unchanged program as it runs, on the installed CANN or on a simulated NPU
    #[command(
        after_help = "Exit status: the program's, or 1 if that is 0 and an error was found; 2 if it could not be started, made no call, or was not checked in full."
    )]
    Run(run::Arguments),
    /// Writes a stand-in for the CANN toolkit, to build and test against where there is none
    Sdk(sdk::Arguments),
    /// Writes a stand-in for a compiled model, from an ONNX file or from shapes, with ATC's options
    #[command(after_help = "Exit status: 0 it was written, 2 it was not.")]
    StandIn(stand_in::Arguments),
}

/// The source readers recurse, and an unoptimized build of them needs more than a main thread has.
fn on_large_stack(work: impl FnOnce() -> io::Result<u8> + Send + 'static) -> io::Result<u8> {
    let thread = std::thread::Builder::new().stack_size(64 << 20).spawn(work)?;
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn refuse(message: &str) -> io::Result<u8> {
    let lines: Vec<_> = message.lines().map(aclguard_checker::words::printable).collect();
    writeln!(io::stderr(), "error: {}", lines.join("\n")).map(|()| BAD_INPUT)
}

fn run(command: Command) -> io::Result<u8> {
    let text = match command {
        Command::Check(arguments) => return on_large_stack(|| check::run(arguments)),
        Command::Doctor(arguments) => return doctor::run(arguments),
        Command::Explain(arguments) => explain::run(arguments),
        Command::Inspect(arguments) => return inspect::run(arguments),
        Command::Run(arguments) => return run::run(arguments),
        Command::Sdk(arguments) => sdk::run(arguments),
        Command::StandIn(arguments) => stand_in::run(arguments),
        Command::Rules => Ok(aclguard_report::explain::rules()),
    };
    match text {
        Ok(text) => check::ignore_closed_pipe(io::stdout().write_all(text.as_bytes())).map(|()| 0),
        Err(message) => refuse(&message),
    }
}

fn main() -> ExitCode {
    let cli = match config::matches(Cli::command()) {
        Ok(matches) => Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()),
        Err(message) => return refuse(&message).unwrap_or(BAD_INPUT).into(),
    };
    ExitCode::from(run(cli.command).unwrap_or_else(|error| {
        _ = writeln!(io::stderr(), "error: cannot write the output: {error}");
        BAD_INPUT
    }))
}
