//! Runs each test in a process of its own, so that a hang or a crash fails that test alone.
//!
//! The program starts itself again for each test, with the same arguments. Its `main` must therefore
//! build the same jobs each time, and call [`run`] or [`serve`] with them.

use std::io::{self, Read, Seek};
use std::process::{self, Command, ExitCode, Stdio};
use std::time::Duration;
use std::{env, fs};

pub use libtest_mimic::Arguments;
use libtest_mimic::{Completion, Trial};
use wait_timeout::ChildExt;

use crate::{Outcome, Unmet};

const JOB_VARIABLE: &str = "ACLGUARD_CONTRACT_JOB";
/// The verdict goes to a file: the vendor's runtime may log to the standard output, or call `exit`.
const VERDICT_VARIABLE: &str = "ACLGUARD_CONTRACT_VERDICT";

/// A name, and what to do in the process of that name.
pub type Job = (String, Box<dyn Fn() -> Outcome>);

/// Runs the jobs that `arguments` select, and reports as `cargo test` does. A skipped job is listed
/// as ignored, with its reason. It is a failure if jobs were skipped and none passed.
pub fn run(arguments: &Arguments, jobs: &[Job], limit: Duration) -> ExitCode {
    serve(jobs);
    let trials = jobs.iter().map(|(name, _)| {
        let job = name.clone();
        Trial::ignorable_test(name, move || match isolated(&job, limit) {
            Ok(()) => Ok(Completion::Completed),
            Err(Unmet::Skipped(reason)) => Ok(Completion::ignored_with(reason)),
            Err(Unmet::Failed(reason)) => Err(reason.into()),
        })
    });
    let conclusion = libtest_mimic::run(arguments, trials.collect());
    if conclusion.num_passed == 0 && conclusion.num_ignored > 0 && conclusion.num_filtered_out == 0
    {
        eprintln!("error: no test passed");
        return ExitCode::FAILURE;
    }
    conclusion.exit_code()
}

/// In a process that [`isolated`] started, does its job and exits. Elsewhere it does nothing.
pub fn serve(jobs: &[Job]) {
    let (Ok(wanted), Some(file)) = (env::var(JOB_VARIABLE), env::var_os(VERDICT_VARIABLE)) else {
        return;
    };
    let verdict = match jobs.iter().find(|(name, _)| *name == wanted).map(|(_, job)| job()) {
        Some(Ok(())) => "passed:".to_owned(),
        Some(Err(Unmet::Skipped(reason))) => format!("skipped:{reason}"),
        Some(Err(Unmet::Failed(reason))) => format!("failed:{reason}"),
        None => format!("failed:there is no job {wanted}"),
    };
    process::exit(fs::write(file, verdict).is_err().into());
}

/// Runs one job in a new process, which is killed after `limit`. A failure includes what it printed.
pub fn isolated(job: &str, limit: Duration) -> Outcome {
    start_and_judge(job, limit)
        .unwrap_or_else(|error| Err(Unmet::Failed(format!("cannot run the test: {error}"))))
}

fn start_and_judge(job: &str, limit: Duration) -> io::Result<Outcome> {
    let (verdict, mut output) = (tempfile::NamedTempFile::new()?, tempfile::tempfile()?);
    let mut child = Command::new(env::current_exe()?)
        .args(env::args_os().skip(1))
        .env(JOB_VARIABLE, job)
        .env(VERDICT_VARIABLE, verdict.path())
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(output.try_clone()?)
        .spawn()?;
    let status = child.wait_timeout(limit)?;
    if status.is_none() {
        child.kill()?;
        // A process that is stuck inside a driver may never die, so this wait has a limit too.
        child.wait_timeout(Duration::from_secs(5))?;
    }

    let verdict = fs::read_to_string(verdict.path())?;
    let reason = match (status, verdict.split_once(':')) {
        (_, Some(("failed", reason))) => reason.to_owned(),
        (None, _) => format!("still running after {limit:?}"),
        (Some(status), _) if !status.success() => format!("the process ended with {status}"),
        (_, Some(("passed", _))) => return Ok(Ok(())),
        (_, Some(("skipped", reason))) => return Ok(Err(Unmet::Skipped(reason.to_owned()))),
        _ => "the process exited before the test had ended".to_owned(),
    };
    let mut printed = Vec::new();
    output.rewind()?;
    output.read_to_end(&mut printed)?;
    let report = format!("{reason}\n{}", String::from_utf8_lossy(&printed));
    Ok(Err(Unmet::Failed(report.trim_end().to_owned())))
}
