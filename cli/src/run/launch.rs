//! Starts the program with the layer in it, and gives the verdict.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::ExitStatusExt;
use std::path::{self, Path, PathBuf};
use std::process::{Child, Command};

use aclguard_layer_protocol::ring::Rings;
use aclguard_layer_protocol::{
    FOLDER_VARIABLE, LAYER_FILE, Log, Settings, UNREPORTED_FILE, list_entries,
};
use aclguard_sdk::{MARKER, OPERATORS_FOLDER, PYTHON_FOLDER};

use super::folder::Folder;
use super::outputs::Outputs;
use super::processes::Supervisor;
use super::ranks::RankReader;
use super::report::Collector;
use super::{Arguments, judges};
use crate::BAD_INPUT;
use crate::baseline::Baseline;
use crate::layer::Layer;

const FOUND: u8 = 1;
/// As in a shell.
const KILLED: u8 = 128;

/// The list in this variable with our entry, less the layer of a run that this one is within.
fn list_with(name: &str, entry: OsString) -> OsString {
    let former = env::var_os(name).unwrap_or_default();
    let is_kept = |it: &PathBuf| !former.is_empty() && !it.ends_with(LAYER_FILE);
    let mut list: Vec<_> =
        env::split_paths(&former).filter(is_kept).map(PathBuf::into_os_string).collect();
    // Folders go first, before any stand-in toolkit's, which may be of another release.
    let place = if Path::new(&entry).is_dir() { 0 } else { list.len() };
    list.insert(place, entry);
    list.join(OsStr::new(":"))
}

fn spawn(command: &[OsString], folder: &Path, is_mock: bool) -> Result<Child, String> {
    let (program, arguments) = command.split_first().ok_or("no program is named")?;
    let mut command = Command::new(program);
    let package = is_mock.then(|| ("PYTHONPATH", folder.join(PYTHON_FOLDER).into()));
    for (name, entry) in list_entries(folder, is_mock).into_iter().chain(package) {
        command.env(name, list_with(name, entry));
    }
    // Without these, torch_npu prints a warning and searches the current folder for CANN.
    let roots = [
        ("ASCEND_HOME_PATH", folder.to_owned()),
        ("ASCEND_OPP_PATH", folder.join(OPERATORS_FOLDER)),
    ];
    command.envs(roots.into_iter().filter(|(name, _)| is_mock && env::var_os(name).is_none()));
    command.args(arguments).env(FOLDER_VARIABLE, folder);
    command.spawn().map_err(|error| format!("cannot start {}: {error}", program.display()))
}

pub fn run(arguments: Arguments) -> Result<u8, String> {
    let layer = Layer::find()?;
    let toolkit = env::var_os("ASCEND_HOME_PATH").map(PathBuf::from);
    if !arguments.mock && toolkit.is_some_and(|root| root.join(MARKER).is_file()) {
        let refusal = "ASCEND_HOME_PATH is a stand-in toolkit, with no CANN to watch; add `--mock`";
        return Err(refusal.into());
    }
    let baseline = Baseline::open(&arguments.baseline)?;
    let mut outputs = Outputs::open(&arguments)?;
    let log = Log::create().map_err(|error| format!("cannot get shared memory: {error}"))?;
    let trace = arguments.trace.as_deref().map(path::absolute).transpose();
    let trace = trace.map_err(|error| format!("cannot find the current folder: {error}"))?;
    let settings = arguments.settings(trace);
    // The simulated NPU and the sums of uploads need each verdict before the program goes on.
    let rings = (settings.mock.is_none() && !settings.checks_uploads)
        .then(Rings::create)
        .and_then(Result::ok);
    let (log_key, rings_key) = (Some(log.key), rings.map(|rings| rings.key));
    let settings = Settings { log: log_key, rings: rings_key, ..settings };
    let folder = Folder::create(&layer, &settings)?;
    let ranks = RankReader::create(folder.path());
    let ranks = ranks.map_err(|error| format!("cannot write to a temporary folder: {error}"))?;
    let (mut collector, mut supervisor) =
        (Collector::new(log, ranks, &arguments, baseline), Supervisor::new());

    let supervise = || {
        let child = spawn(&arguments.command, folder.path(), arguments.mock)?;
        outputs.clear().into_iter().for_each(|failure| collector.add_gap(failure));
        log.start();
        let status = supervisor.wait(&child, &mut collector);
        let status = status.map_err(|error| format!("cannot wait for the program: {error}"))?;
        Ok::<_, String>((status, supervisor.wait_for_rest(settings.watchdog, &mut collector)))
    };
    let ended = judges::beside((log, rings), (&settings, folder.path()), supervise);
    let (status, running) = ended.map_err(|error| format!("cannot start a thread: {error}"))??;
    if !running.is_empty() {
        let names = running.join(", ");
        collector.add_gap(format!("what the program left running is checked no further: {names}"));
    }
    if folder.path().join(UNREPORTED_FILE).exists() {
        let gap =
            "a process could not reach the run's shared memory, so its findings are not counted";
        collector.add_gap(gap.into());
    }

    outputs.complete_traces(log).into_iter().for_each(|failure| collector.add_gap(failure));

    let report = collector.end(status, &mut outputs)?;
    let summary = report.summary;
    let found = summary.errors > 0 || (arguments.deny_warnings && summary.warnings > 0);
    Ok(match (status.code(), status.signal()) {
        (Some(0), _) if !report.input_errors.is_empty() => BAD_INPUT,
        (Some(0), _) => u8::from(found) * FOUND,
        (Some(code), _) => code as u8,
        (None, signal) => KILLED + signal.unwrap_or(0) as u8,
    })
}
