//! What a collection gathers.

use std::borrow::Cow;
use std::ops::Range;
use std::time::Duration;

use super::{Executed, Mode};
use crate::prelude::*;

/// Keeps a collection that is never stopped from using up the host's memory.
const MOST_ENTRIES: usize = 1 << 20;

pub(crate) struct Entry {
    pub track: Track,
    pub name: Cow<'static, str>,
    pub category: Cow<'static, str>,
    pub shape: Shape,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Track {
    Markers,
    Thread(ThreadKey),
    BlockingRuns { device: i32 },
    Stream { device: i32, stream: RawStream, is_lane: bool },
}

pub(crate) enum Shape {
    Instant(Duration),
    /// Nests with the others of its track.
    Slice(Range<Duration>),
    /// May overlap anything.
    Span(Range<Duration>),
}

impl State {
    pub fn is_collecting(&self) -> bool {
        self.profiler.mode.collection().is_some()
    }

    /// A call of the calling thread's that began at `start`, and ends now.
    pub fn trace_call(&mut self, function: &'static str, start: Duration) {
        let (track, shape) = (Track::Thread(ThreadKey::current()), Shape::Slice(start..self.now));
        let data = ProfileData::ACL_API | ProfileData::RUNTIME_API;
        self.trace(data, Entry { track, name: function.into(), category: "call".into(), shape });
    }

    pub(in crate::device) fn trace_task(
        &mut self,
        stream: RawStream,
        kind: &'static str,
        time: Range<Duration>,
    ) {
        let Some(track) = self.track_of(stream) else { return };
        let (name, shape) = (kind.into(), Shape::Slice(time));
        let entry = Entry { track, name, category: "task".into(), shape };
        self.trace(ProfileData::TASK_TIME_L0, entry);
    }

    /// The stream has reached a marker or a step's stamp.
    pub(in crate::device) fn trace_stamp(&mut self, stream: RawStream, text: String) {
        let Some(track) = self.track_of(stream) else { return };
        let shape = Shape::Instant(self.clock_of(stream));
        let data = ProfileData::MSPROFTX | ProfileData::TRAINING_TRACE;
        self.trace(data, Entry { track, name: text.into(), category: "marker".into(), shape });
    }

    pub(super) fn trace_marker(&mut self, text: String, shape: Shape) {
        let entry =
            Entry { track: Track::Markers, name: text.into(), category: "marker".into(), shape };
        self.trace(ProfileData::MSPROFTX, entry);
    }

    pub(super) fn trace_run(&mut self, run: &Executed<'_>) {
        let track = run.stream.and_then(|stream| self.track_of(stream));
        let track = track.unwrap_or(Track::BlockingRuns { device: run.device });
        if !self.is_collected(ProfileData::TASK_TIME_L0, track) {
            return;
        }
        let operators = run.operators.iter().map(|(it, time)| (&*it.name, &*it.op_type, time));
        for (name, category, time) in [(run.name, "model", &run.time)].into_iter().chain(operators)
        {
            let (name, category) = (name.to_owned().into(), category.to_owned().into());
            let entry = Entry { track, name, category, shape: Shape::Slice(time.clone()) };
            self.trace(ProfileData::TASK_TIME_L0, entry);
        }
    }

    /// Whether a collection wants any of `data` from this track.
    fn is_collected(&self, data: ProfileData, track: Track) -> bool {
        let Some(collection) = self.profiler.mode.collection() else { return false };
        let covered = match (track, &collection.config.devices) {
            (Track::BlockingRuns { device } | Track::Stream { device, .. }, Some(devices)) => {
                devices.contains(&device.cast_unsigned())
            }
            _ => true,
        };
        covered && collection.config.data.intersects(data)
    }

    fn trace(&mut self, data: ProfileData, entry: Entry) {
        if self.is_collected(data, entry.track)
            && let Mode::Collecting(collection) | Mode::Configured(collection) =
                &mut self.profiler.mode
        {
            if collection.entries.len() < MOST_ENTRIES {
                collection.entries.push(entry);
            } else {
                collection.omitted += 1;
            }
        }
    }

    fn track_of(&self, handle: RawStream) -> Option<Track> {
        let stream = self.streams.get(&handle)?;
        Some(Track::Stream { device: stream.device, stream: handle, is_lane: stream.is_lane() })
    }
}
