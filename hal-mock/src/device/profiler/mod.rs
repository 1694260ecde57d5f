//! The profiler, which either collects a timeline or writes records to its subscribers.

mod collection;
mod markers;
mod records;
mod subscriptions;
mod timeline;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use aclguard_model_file::Operator;

pub(crate) use self::collection::Collection;
use self::collection::Config;
use self::markers::Markers;
pub(crate) use self::records::{Record, Records};
use self::subscriptions::Subscriptions;
pub(crate) use self::timeline::{Entry, Shape, Track};
use crate::prelude::*;

#[derive(Default)]
pub(crate) struct Profiler {
    mode: Mode,
    /// Where a start with no init puts its results.
    default_folder: Option<PathBuf>,
    /// Set by a start and cleared only by a stop. Meanwhile the vendor's starts do nothing, even
    /// after a failed one or a finalize.
    start_latch: bool,
    configs: BTreeMap<RawProfilingConfig, Config>,
    markers: Markers,
    subscriptions: Subscriptions,
}

#[derive(Default)]
enum Mode {
    #[default]
    Off,
    Ready(PathBuf),
    Collecting(Collection),
    /// Collecting from `aclInit` to `aclFinalize`, because the former's file says so.
    Configured(Collection),
    Subscribed,
}

/// A run of a model that has ended.
pub(super) struct Executed<'a> {
    pub model: RawModel,
    pub name: &'a str,
    pub device: i32,
    pub stream: Option<RawStream>,
    pub time: Range<Duration>,
    pub operators: Vec<(&'a Operator, Range<Duration>)>,
}

impl Profiler {
    pub fn host_objects(&self) -> usize {
        self.configs.len() + self.markers.host_objects() + self.subscriptions.host_objects()
    }

    /// Checks that the calls for collections, or else those for subscriptions, can be used now.
    fn check_mode(&self, collects: bool) -> Outcome {
        let (code, reason) = match (&self.mode, collects) {
            (Mode::Configured(_), _) => {
                (AclCode::PROF_ALREADY_RUN, "the file of aclInit has started the profiler")
            }
            (Mode::Subscribed, true) => (AclCode::PROF_API_CONFLICT, "a model is subscribed"),
            (Mode::Ready(_) | Mode::Collecting(_), false) => {
                (AclCode::PROF_API_CONFLICT, "the profiler is initialized for collections")
            }
            _ => return Ok(()),
        };
        Err(Failure::new(code, reason))
    }
}

impl State {
    pub(super) fn profile_run(&mut self, run: &Executed<'_>) {
        self.profiler.subscriptions.publish(run);
        self.trace_run(run);
    }
}
