//! The options of `aclguard run`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use aclguard_checker::{parse_chip, parse_rule, parse_run_mode};
use aclguard_core::{Chip, Rule};
use aclguard_hal::RunMode;
use aclguard_hal::table::{self, Callee};
use aclguard_layer_protocol::{Fault, Machine, Settings};
use clap::{Args, value_parser};

pub const SIMULATION: &str = "The simulated NPU";

#[derive(Args)]
pub struct Arguments {
    /// Runs on a simulated NPU, in place of the installed CANN
    #[arg(long)]
    pub mock: bool,
    /// Do not report this rule; may be repeated
    #[arg(long, value_name = "RULE", value_parser = parse_rule, value_delimiter = ',')]
    pub allow: Vec<Rule>,
    /// Exit with 1 on warnings too
    #[arg(long)]
    pub deny_warnings: bool,
    /// Also writes the findings to this file, one JSON object per line
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    /// Also writes the findings to this file, as SARIF
    #[arg(long, value_name = "FILE")]
    pub sarif: Option<PathBuf>,
    /// Records the calls, for `aclguard check` and the playground
    #[arg(long, value_name = "FILE.acl")]
    pub trace: Option<PathBuf>,
    /// Compares the source of every upload before and after, also on the installed CANN
    #[arg(long)]
    check_uploads: bool,
    /// Explains a wait that has lasted this long; the simulated NPU also gives it up [default: 10]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    watchdog: Option<Duration>,
    #[command(flatten)]
    pub baseline: crate::baseline::Arguments,
    #[command(flatten)]
    config: crate::config::Arguments,

    /// The chip [default: Ascend910B1]
    #[arg(long, value_name = "NAME", value_parser = parse_chip, requires = "mock", help_heading = SIMULATION)]
    soc: Option<Chip>,
    /// The number of devices [default: 2]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(0..=64), requires = "mock", help_heading = SIMULATION)]
    devices: Option<u32>,
    /// The memory of each device, and the pinned memory [default: the chip's]
    #[arg(long, value_name = "MIB", requires = "mock", help_heading = SIMULATION)]
    memory: Option<u32>,
    /// `host` or `device` [default: host]
    #[arg(long, value_name = "MODE", value_parser = parse_run_mode, requires = "mock", help_heading = SIMULATION)]
    run_mode: Option<RunMode>,
    /// Decides the order in which streams run [default: 0]
    #[arg(long, value_name = "N", requires = "mock", help_heading = SIMULATION)]
    seed: Option<u64>,
    /// Runs the operators and kernels that cannot be computed as tasks that do nothing
    #[arg(long, requires = "mock", help_heading = SIMULATION)]
    stub_kernels: bool,
    /// Does not trap the CPU's accesses to device memory and to pending transfers, as for a debugger
    #[arg(long, requires = "mock", help_heading = SIMULATION)]
    no_cpu_checks: bool,
    /// The function's N-th call returns CODE and has no effect; may be repeated
    #[arg(long, value_name = "FUNCTION:N:CODE", value_parser = parse_failing_call, requires = "mock", help_heading = SIMULATION)]
    fail_call: Vec<(String, Fault)>,
    /// The N-th kernel, copy, fill or model run faults with CODE; may be repeated
    #[arg(long, value_name = "N:CODE", value_parser = parse_fault, requires = "mock", help_heading = SIMULATION)]
    fail_task: Vec<Fault>,

    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.01..=1e9).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("write a number of seconds, from 0.01")
}

fn parse_fault(text: &str) -> Result<Fault, String> {
    let (nth, code) = text.split_once(':').ok_or("write N:CODE, such as 1:507015")?;
    let nth = nth.parse().ok().filter(|&nth| nth > 0).ok_or("N counts from 1")?;
    let named = || table::CODES.iter().find(|(_, name)| *name == code).map(|(code, _)| *code);
    let code = code.parse().ok().or_else(named).filter(|&code| code != 0);
    let help = "CODE is a number other than 0, or a name such as ACL_ERROR_BAD_ALLOC";
    Ok(Fault { nth, code: code.ok_or(help)? })
}

fn parse_failing_call(text: &str) -> Result<(String, Fault), String> {
    const FORM: &str = "write FUNCTION:N:CODE, such as aclrtMalloc:2:207001";
    let (name, fault) =
        text.split_once(':').filter(|(_, fault)| fault.contains(':')).ok_or(FORM)?;
    if Callee::named(name).is_none() {
        return Err(format!("AscendCL has no function `{name}`"));
    }
    Ok((name.to_owned(), parse_fault(fault)?))
}

impl Arguments {
    /// `trace` must be absolute, since the program may change its folder.
    pub fn settings(&self, trace: Option<PathBuf>) -> Settings {
        let (settings, machine) = (Settings::default(), Machine::default());
        let machine = Machine {
            chip: self.soc.map_or(machine.chip, |chip| chip.name().to_owned()),
            devices: self.devices.unwrap_or(machine.devices),
            runs_on_device: self.run_mode == Some(RunMode::Device),
            mebibytes: self.memory,
            seed: self.seed.unwrap_or(machine.seed),
            stubs_kernels: self.stub_kernels,
            watches_cpu: !self.no_cpu_checks,
            failing_calls: self.fail_call.clone(),
            failing_tasks: self.fail_task.clone(),
        };
        Settings {
            mock: self.mock.then_some(machine),
            watchdog: self.watchdog.unwrap_or(settings.watchdog),
            checks_uploads: self.check_uploads,
            trace: trace.map(PathBuf::into_os_string),
            ..settings
        }
    }
}
