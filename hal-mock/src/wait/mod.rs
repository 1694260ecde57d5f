//! Host waits and polls, which are what drives the device.

mod stream_lock;

use std::time::{Duration, Instant};

pub(crate) use self::stream_lock::StreamLocks;
use crate::device::{Condition, Counters};
use crate::prelude::*;
use crate::ranks::Seat;

/// Another process cannot wake a wait, so that looks again this often, for two minutes.
const POLL: Duration = Duration::from_millis(2);
const MOST_POLLS: u32 = 60_000;
/// A wait looks at this many of its streams after each task, and at the rest as those end.
const MOST_WATCHED: usize = 16;

/// What a wait is waiting for.
pub(crate) trait Goal {
    fn status(&mut self, state: &State) -> Status;

    /// Why no work is left that would reach the goal.
    fn obstacle(&self, state: &State) -> String;
}

/// Where a goal stands in virtual time.
pub(crate) enum Status {
    ReachedAt(Duration),
    NotBefore(Duration),
}

/// How long a wait may take, and what it returns after that.
#[derive(Clone, Copy)]
pub(crate) struct Limit {
    time: Duration,
    code: AclCode,
}

impl Limit {
    pub const STREAM_UNTIMED: Self =
        Self { time: Duration::MAX, code: AclCode::RT_STREAM_SYNC_TIMEOUT };

    pub fn new(timeout: Timeout, code: AclCode) -> Outcome<Self> {
        let time = match timeout {
            Timeout::Never | Timeout::Millis(-1) => Duration::MAX,
            Timeout::Millis(millis @ 1..) => Duration::from_millis(millis.unsigned_abs().into()),
            Timeout::Millis(millis) => {
                return fail(AclCode::RT_PARAM_INVALID, format!("{millis} ms is no timeout"));
            }
        };
        Ok(Self { time, code })
    }
}

enum Turn {
    Reached,
    Late,
    Run(Started),
    Stuck {
        progress: u64,
    },
    /// Another process may help, and cannot wake us.
    Polling {
        progress: u64,
        since: Instant,
    },
}

impl Shared {
    /// Runs work until `goal` is reached, and blocks whenever only another thread can help.
    ///
    /// The limit holds twice: for the virtual time that the work takes, and for the real time spent
    /// blocked.
    pub fn wait(&self, goal: &mut impl Goal, limit: Limit) -> Outcome {
        let deadline = self.with(|state| state.now.saturating_add(limit.time));
        let mut order = Order::default();
        let (mut time_left, mut polls_left) = (limit.time, MOST_POLLS);
        loop {
            match self.with(|state| take_turn(state, goal, deadline, &mut order)) {
                Turn::Reached => return Ok(()),
                Turn::Late => {
                    let reason = format!("the work takes over {:?} of virtual time", limit.time);
                    return fail(limit.code, reason);
                }
                Turn::Run(started) => self.complete(started),
                Turn::Stuck { progress }
                    if polls_left > 0
                        && !time_left.is_zero()
                        && self.with(|state| state.shares_signals) =>
                {
                    self.sleep(progress, POLL);
                    (time_left, polls_left) = (time_left.saturating_sub(POLL), polls_left - 1);
                }
                Turn::Polling { progress, since } if !time_left.is_zero() => {
                    let nap = Seat::nap(since).min(time_left);
                    time_left = time_left.saturating_sub(self.sleep(progress, nap).unwrap_or(nap));
                }
                Turn::Stuck { progress } | Turn::Polling { progress, .. } => {
                    match self.sleep(progress, time_left) {
                        Some(slept) if !time_left.is_zero() => {
                            time_left = time_left.saturating_sub(slept);
                        }
                        _ => {
                            let obstacle = self.with(|state| goal.obstacle(state));
                            return fail(limit.code, format!("gave up waiting: {obstacle}"));
                        }
                    }
                }
            }
        }
    }

    /// Waits for the tasks up to each mark, and returns the fault of any of them.
    pub fn synchronize(&self, marks: &[Mark], limit: Limit) -> Outcome {
        self.wait(&mut Ended::new(marks), limit)?;
        self.with(|state| state.collect_faults(marks))
    }

    /// Waits for all that is queued on the stream, as `aclrtSynchronizeStream` does.
    pub fn drain(&self, stream: Option<RawStream>, limit: Limit) -> Outcome {
        let mark = self.with(|state| state.tail_of(stream))?;
        self.synchronize(&[mark], limit)
    }

    /// Whether the tasks up to `mark` have ended, after running one task so that polling loops end.
    pub fn poll(&self, mark: &Mark) -> Outcome<bool> {
        if mark.end().is_none() {
            self.run_one_task();
        }
        let Some(end) = mark.end() else { return Ok(false) };
        self.with(|state| {
            state.check_not_stopped(mark.context)?;
            state.advance_to(end.clone().into_time()?);
            Ok(true)
        })
    }
}

fn take_turn(
    state: &mut State,
    goal: &mut impl Goal,
    deadline: Duration,
    order: &mut Order,
) -> Turn {
    match goal.status(state) {
        Status::ReachedAt(time) | Status::NotBefore(time) if time > deadline => {
            state.advance_to(deadline);
            Turn::Late
        }
        Status::ReachedAt(time) => {
            state.advance_to(time);
            Turn::Reached
        }
        Status::NotBefore(_) => match state.start_task(order) {
            Some(started) => Turn::Run(started),
            None => {
                let (progress, since) =
                    (state.activity.progress(), state.exchanges.waiting_since());
                since.map_or(Turn::Stuck { progress }, |since| Turn::Polling { progress, since })
            }
        },
    }
}

/// The goal that some tasks have ended, by running or by being dropped.
pub(crate) struct Ended {
    outstanding: Vec<Mark>,
    latest: Duration,
}

impl Ended {
    pub fn new(marks: &[Mark]) -> Self {
        Self { outstanding: marks.to_vec(), latest: Duration::ZERO }
    }
}

impl Goal for Ended {
    fn status(&mut self, state: &State) -> Status {
        let (mut index, mut unended) = (self.outstanding.len(), 0);
        while index > 0 && unended < MOST_WATCHED {
            index -= 1;
            let mark = &self.outstanding[index];
            self.latest = self.latest.max(match mark.end() {
                Some(End::Ran(time)) => *time,
                Some(End::Dropped(_)) => Duration::ZERO,
                None => state.clock_of(mark.stream),
            });
            match mark.end() {
                Some(_) => drop(self.outstanding.remove(index)),
                None => unended += 1,
            }
        }
        if self.outstanding.is_empty() {
            Status::ReachedAt(self.latest)
        } else {
            Status::NotBefore(self.latest)
        }
    }

    fn obstacle(&self, state: &State) -> String {
        let first = self.outstanding.iter().find(|mark| mark.end().is_none());
        state.explain_stall(first.map(|mark| mark.stream))
    }
}

/// The goal that the records of a shared event have run.
impl Goal for (Counters, Condition) {
    fn status(&mut self, state: &State) -> Status {
        if self.0.meets(self.1) {
            Status::ReachedAt(state.now)
        } else {
            Status::NotBefore(state.now)
        }
    }

    fn obstacle(&self, _: &State) -> String {
        "a process has queued a record of the event, and has not run it".to_owned()
    }
}
