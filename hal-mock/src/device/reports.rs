//! Callbacks that a subscribed thread of the caller's serves.

use std::time::Duration;

use super::cost;
use super::media::DueFrame;
use super::streams::Stream;
use crate::prelude::*;

/// A callback whose stream has reached it.
pub(crate) struct Report {
    pub callback: Due,
    pub blocking: bool,
    pub due_at: Duration,
}

pub(crate) enum Due {
    Launched(Callback),
    Frame(DueFrame),
}

impl State {
    pub fn subscribe(&mut self, thread: u64, stream: Option<RawStream>) -> Outcome {
        let handle = self.live_stream(stream)?;
        let subscriber = &mut self.get_mut(handle)?.subscriber;
        if let Some(other) = subscriber {
            let reason = format!("thread {other} serves stream {:#x} already", handle.0);
            return fail(AclCode::RT_STREAM_SUBSCRIBE, reason);
        }
        *subscriber = Some(thread);
        self.note_progress();
        Ok(())
    }

    pub fn unsubscribe(&mut self, thread: u64, stream: Option<RawStream>) -> Outcome {
        let handle = self.live_stream(stream)?;
        let subscriber = &mut self.get_mut(handle)?.subscriber;
        match *subscriber {
            None => fail(AclCode::RT_STREAM_SUBSCRIBE, unserved(handle)),
            Some(other) if other != thread => {
                let reason = format!("thread {other}, not {thread}, serves stream {:#x}", handle.0);
                fail(AclCode::RT_THREAD_SUBSCRIBE, reason)
            }
            Some(_) => {
                *subscriber = None;
                self.note_progress();
                Ok(())
            }
        }
    }

    pub fn launch_report(
        &mut self,
        callback: Callback,
        blocking: bool,
        stream: Option<RawStream>,
    ) -> Outcome {
        let handle = self.launch_stream(stream)?;
        if self.stream(handle)?.has_host_function {
            return self.enqueue(handle, Task::HostFunction(callback)).map(drop);
        }
        let reason = unserved(handle);
        require(self.stream(handle)?.subscriber.is_some(), AclCode::RT_STREAM_NO_CB_REG, reason)?;
        self.enqueue(handle, Task::Report { callback, blocking })?;
        self.subscribe_lane(handle)
    }

    /// A callback that is due waits in its thread's queue, and so outlasts its stream.
    pub(super) fn hand_over_reports(&mut self, from: RawStream) -> Option<()> {
        let thread = self.streams.get(&from)?.subscriber?;
        let heir = *self.served_by(thread).find(|(handle, _)| **handle != from)?.0;
        let own = &mut self.streams.get_mut(&from)?.reports;
        let due = Vec::from_iter(std::iter::from_fn(|| own.pop_front_if(|it| !it.blocking)));
        let reports = &mut self.streams.get_mut(&heir)?.reports;
        due.into_iter().rev().for_each(|report| reports.push_front(report));
        Some(())
    }

    pub fn is_subscribed(&self, thread: u64) -> bool {
        self.served_by(thread).next().is_some()
    }

    /// When and where the earliest of the thread's unserved callbacks fell due.
    pub fn next_report(&self, thread: u64) -> Option<(Duration, RawStream)> {
        let due = |(handle, stream): (&RawStream, &Stream)| {
            stream.reports.front().map(|report| (report.due_at, *handle))
        };
        self.served_by(thread).filter_map(due).min()
    }

    pub fn unserved_reports(&self, thread: u64) -> usize {
        self.served_by(thread).map(|(_, stream)| stream.reports.len()).sum()
    }

    /// Takes the thread's next callback, if it is due by the host's clock.
    pub fn take_report(&mut self, thread: u64) -> Option<(RawStream, Report)> {
        let (_, handle) = self.next_report(thread).filter(|(due_at, _)| *due_at <= self.now)?;
        let report = self.streams.get_mut(&handle)?.reports.pop_front()?;
        self.note_progress();
        Some((handle, report))
    }

    /// Releases a stream from its blocking callback, which has held it until the host got to it.
    pub fn end_blocking_report(&mut self, stream: RawStream) {
        let held = self.now.saturating_sub(self.clock_of(stream));
        self.end_task(stream, held.saturating_add(cost::TASK), Ok(()));
    }

    fn served_by(&self, thread: u64) -> impl Iterator<Item = (&RawStream, &Stream)> {
        self.streams.iter().filter(move |(_, stream)| stream.subscriber == Some(thread))
    }
}

fn unserved(stream: RawStream) -> String {
    format!("no thread is subscribed to stream {:#x}", stream.0)
}
