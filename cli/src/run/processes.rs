//! Waits for the program, and for the processes that it leaves running.

use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{io, thread};

use aclguard_layer_protocol::is_alive;
use rustix::process::{self, Pid, Signal, WaitOptions};

use super::report::{Collector, tell};

const LONGEST_NAP: Duration = Duration::from_millis(40);
/// We say what we are waiting for after this long.
const QUIET_WAIT: Duration = Duration::from_secs(1);

/// A signal ends the program, and not us, so that the summary follows.
pub struct Supervisor {
    caught: Vec<(Signal, Arc<AtomicBool>)>,
    /// The children of a shell that became this command, which are not the program's.
    strangers: Vec<Pid>,
    nap: Duration,
}

/// A process's name, and the fields of its status that follow.
fn status_of(id: u32) -> Option<(String, String)> {
    let status = fs::read(format!("/proc/{id}/stat")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let (name, fields) = status.split_once('(')?.1.rsplit_once(')')?;
    Some((name.to_owned(), fields.to_owned()))
}

/// Whether its last thread has ended, though its parent may not have waited for it.
pub fn has_ended(id: u32) -> bool {
    const THREAD_COUNT: usize = 17;
    let is_zombie = |(_, fields): (_, String)| {
        let field = |index| fields.split_whitespace().nth(index);
        (field(0), field(THREAD_COUNT)) == (Some("Z"), Some("1"))
    };
    !is_alive(id) || status_of(id).is_some_and(is_zombie)
}

/// Our children, each with its name.
fn children() -> Vec<(Pid, String)> {
    let own = process::getpid().as_raw_nonzero().to_string();
    let child = |entry: fs::DirEntry| {
        let id = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let (name, fields) = status_of(id.as_raw_nonzero().get() as u32)?;
        (fields.split_whitespace().nth(1)? == own).then_some((id, name))
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(child).collect()
}

/// A terminal sends these two to the program as well, which must not get them twice.
fn is_from_keys(signal: Signal) -> bool {
    let in_front = || rustix::termios::tcgetpgrp(File::open("/dev/tty").ok()?).ok();
    [Signal::INT, Signal::QUIT].contains(&signal) && in_front() == Some(process::getpgrp())
}

impl Supervisor {
    /// Call it before the program starts. From then on the program's orphans become our children.
    pub fn new() -> Self {
        let signals = [Signal::INT, Signal::QUIT, Signal::TERM, Signal::HUP];
        let caught = signals.map(|signal| (signal, Arc::default())).into();
        // If we were started with this signal ignored, no status could be waited for.
        _ = signal_hook::flag::register(Signal::CHILD.as_raw(), Arc::default());
        // Only an emulator refuses this.
        _ = process::set_child_subreaper(Some(process::getpid()));
        let strangers = children().into_iter().map(|(id, _)| id).collect();
        Self { caught, strangers, nap: Duration::from_millis(1) }
    }

    /// Passes on the signals that we got, and returns whether there were any.
    fn pass_signals(&self, targets: &[Pid]) -> bool {
        let caught = self.caught.iter().filter(|(_, flag)| flag.swap(false, Ordering::Relaxed));
        let pass = |&(signal, _): &(Signal, _)| {
            for &target in targets.iter().filter(|_| !is_from_keys(signal)) {
                _ = process::kill_process(target, signal);
            }
        };
        caught.map(pass).count() > 0
    }

    /// Shows findings as they come.
    fn nap(&mut self, collector: &mut Collector) {
        collector.poll();
        thread::sleep(self.nap);
        self.nap = (self.nap + self.nap / 4).min(LONGEST_NAP);
    }

    pub fn wait(&mut self, child: &Child, collector: &mut Collector) -> io::Result<ExitStatus> {
        // Only now, so that the program inherits the signals that we were started with ignored.
        for (signal, flag) in &self.caught {
            signal_hook::flag::register(signal.as_raw(), Arc::clone(flag))?;
        }
        let program = Pid::from_child(child);
        loop {
            while let Some((id, status)) = process::wait(WaitOptions::NOHANG)? {
                if id == program {
                    return Ok(ExitStatus::from_raw(status.as_raw()));
                }
            }
            self.pass_signals(&[program]);
            self.nap(collector);
        }
    }

    /// Waits as long as a process that has made a call runs. Any other may be a daemon, and gets
    /// `patience` to make one. Returns the names of those that are still running.
    pub fn wait_for_rest(&mut self, patience: Duration, collector: &mut Collector) -> Vec<String> {
        let began = Instant::now();
        let (mut last_use, mut has_told, mut deadline) = (began, false, None);
        loop {
            while let Ok(Some(_)) = process::wait(WaitOptions::NOHANG) {}
            let mut rest = children();
            rest.retain(|(id, _)| !self.strangers.contains(id));
            let (ids, names): (Vec<_>, Vec<_>) = rest.into_iter().unzip();
            let is_late = deadline.is_some_and(|it| Instant::now() > it);
            if ids.is_empty() || last_use.elapsed() > patience || is_late {
                return names;
            }
            if self.pass_signals(&ids) {
                deadline.get_or_insert(Instant::now() + QUIET_WAIT);
            }
            if began.elapsed() > QUIET_WAIT && !std::mem::replace(&mut has_told, true) {
                let names = names.join(", ");
                tell(&format!("aclguard: waiting for what the program left running: {names}"));
            }
            self.nap(collector);
            if collector.process_ids().any(is_alive) {
                last_use = Instant::now();
            }
        }
    }
}
