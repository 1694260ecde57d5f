//! Starts the program with the layer in it, and stays until it ends.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::os::unix::process::ExitStatusExt;
use std::path::{self, Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, thread};

use aclguard_checker::recording::TRACE_HEADER;
use aclguard_layer_protocol::{LAYER_FILE, SETTINGS_FILE, Settings, VENDOR_LIBRARIES};
use aclguard_sdk::{MARKER, PYTHON_FOLDER};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use super::Arguments;
use super::report::Collector;

const FOUND: u8 = 1;
/// As in a shell.
const KILLED: u8 = 128;
const LONGEST_NAP: Duration = Duration::from_millis(40);

/// The folder through which the layer is loaded, and to which it reports.
fn prepare_folder(layer: &Path, settings: &Settings) -> io::Result<TempDir> {
    // The loader's lists of paths have no way to quote these.
    let is_usable = |path: &PathBuf| !path.to_string_lossy().contains([' ', ':', ';', '$']);
    let parent =
        path::absolute(env::temp_dir()).ok().filter(is_usable).unwrap_or_else(|| "/tmp".into());
    let folder = tempfile::Builder::new().prefix("aclguard-").tempdir_in(parent)?;
    fs::write(folder.path().join(SETTINGS_FILE), serde_json::to_vec(settings)?)?;
    let stand_ins = VENDOR_LIBRARIES.iter().filter(|_| settings.mock.is_some());
    for name in stand_ins.chain([&LAYER_FILE]) {
        symlink(layer, folder.path().join(name))?;
    }
    if settings.mock.is_some() {
        aclguard_sdk::write_python(&folder.path().join(PYTHON_FOLDER))?;
    }
    Ok(folder)
}

/// A run with no call leaves a trace too.
fn start_trace(path: &Path) -> Result<PathBuf, String> {
    let fail = |error: io::Error| format!("cannot write {}: {error}", path.display());
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return Err(fail(io::Error::other("a trace needs a regular file")));
    }
    fs::write(path, TRACE_HEADER).and_then(|()| path::absolute(path)).map_err(fail)
}

fn joined(paths: [Option<OsString>; 2]) -> OsString {
    paths
        .into_iter()
        .flatten()
        .filter(|path| !path.is_empty())
        .collect::<Vec<_>>()
        .join(":".as_ref())
}

fn spawn(command: &[OsString], folder: &Path, is_mock: bool) -> Result<Child, String> {
    let (program, arguments) = command.split_first().ok_or("no program is named")?;
    let mut command = Command::new(program);
    // A sanitizer's runtime insists on being the first.
    let preloaded = joined([env::var_os("LD_PRELOAD"), Some(folder.join(LAYER_FILE).into())]);
    command.args(arguments).env("LD_PRELOAD", preloaded);
    if is_mock {
        command
            .env("LD_LIBRARY_PATH", joined([Some(folder.into()), env::var_os("LD_LIBRARY_PATH")]));
        // Before any stand-in toolkit's, which may be of another release. It gives way to a real one.
        let package = Some(folder.join(PYTHON_FOLDER).into());
        command.env("PYTHONPATH", joined([package, env::var_os("PYTHONPATH")]));
    }
    command.spawn().map_err(|error| format!("cannot start {}: {error}", program.display()))
}

/// Shows findings as they come. A signal ends the program, and not us, so that the summary follows.
fn wait(mut child: Child, collector: &mut Collector) -> io::Result<ExitStatus> {
    let mut caught = Vec::new();
    for signal in [Signal::INT, Signal::QUIT, Signal::TERM, Signal::HUP] {
        let flag = Arc::new(AtomicBool::new(false));
        signal_hook::flag::register(signal.as_raw(), Arc::clone(&flag))?;
        caught.push((signal, flag));
    }
    // A terminal sends these two to the program as well, which must not get them twice.
    let is_from_keys = |signal| {
        let in_front = || rustix::termios::tcgetpgrp(File::open("/dev/tty").ok()?).ok();
        [Signal::INT, Signal::QUIT].contains(&signal)
            && in_front() == Some(rustix::process::getpgrp())
    };
    let mut nap = Duration::from_millis(1);
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        for (signal, flag) in &caught {
            if flag.swap(false, Ordering::Relaxed) && !is_from_keys(*signal) {
                _ = kill_process(Pid::from_child(&child), *signal);
            }
        }
        collector.poll();
        thread::sleep(nap);
        nap = (nap + nap / 4).min(LONGEST_NAP);
    }
}

pub fn run(arguments: Arguments) -> Result<u8, String> {
    let layer = crate::layer::find()?;
    let toolkit = env::var_os("ASCEND_HOME_PATH").map(PathBuf::from);
    if !arguments.mock && toolkit.is_some_and(|root| root.join(MARKER).is_file()) {
        return Err(
            "ASCEND_HOME_PATH is a stand-in toolkit, with no CANN to watch; add `--mock`".into()
        );
    }
    let settings = arguments.settings(arguments.trace.as_deref().map(start_trace).transpose()?);
    let folder = prepare_folder(&layer, &settings)
        .map_err(|error| format!("cannot make a temporary folder: {error}"))?;
    let mut collector = Collector::new(folder.path(), &arguments)?;
    let child = spawn(&arguments.command, folder.path(), settings.mock.is_some())?;
    let status = wait(child, &mut collector)
        .map_err(|error| format!("cannot wait for the program: {error}"))?;
    let summary = collector.end(status)?;
    let found = summary.errors > 0 || (arguments.deny_warnings && summary.warnings > 0);
    Ok(match (status.code(), status.signal()) {
        (Some(0), _) => u8::from(found) * FOUND,
        (Some(code), _) => code as u8,
        (None, signal) => KILLED + signal.unwrap_or(0) as u8,
    })
}
