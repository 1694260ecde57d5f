//! The state of captures, graphs and task groups.

use alloc::format;
use alloc::vec::Vec;

use super::Graphs;
use super::records::Graph;
use super::records::Update;
use crate::validator::inspect::{Row, Section, Tone, Words, counted};
use crate::validator::prelude::*;

impl Graphs<'_> {
    pub(super) fn describe_graphs(
        &self,
        base: &mut Validator,
        words: Words,
        most: usize,
    ) -> Section {
        Section::of("Captures and graphs", self.table.ids().collect(), most, |id| {
            let capture = self.describe_capture(base, words, id);
            let row = capture.unwrap_or_else(|| self.describe_graph(base, words, id));
            row.with([format!("holds {}", counted(self.table[id].streams, "internal stream"))])
        })
    }

    fn describe_capture(&self, base: &Validator, words: Words, id: Id<Graph>) -> Option<Row> {
        let graph = &self.table[id];
        let capture = self.captures.get(graph.capture?)?;
        let status = match capture.broken {
            Some(_) => ("invalidated", Tone::Troubled),
            None => ("capturing", Tone::Recording),
        };
        let mode = match capture.mode {
            CaptureMode::Global => "global",
            CaptureMode::ThreadLocal => "thread-local",
            _ => "relaxed",
        };
        let streams: Vec<_> = (self.tracks_from(graph.tracks))
            .map(|track| format!("{}", words.object(base.order.lane_object(track.lane))))
            .collect();
        let name = format!("the capture of {}", words.site(capture.began));
        let begun = format!("{mode} mode, on thread {}", capture.thread);
        let spoilt = capture.broken.map(|site| format!("spoilt by {}", words.site(site)));
        let row = Row::new(name, Some(capture.began), status);
        Some(row.with([begun, format!("records {}", streams.join(", "))]).with(spoilt))
    }

    fn describe_graph(&self, base: &mut Validator, words: Words, id: Id<Graph>) -> Row {
        let Graph { object, replays, lost_event, .. } = self.table[id];
        let replay = base.order.in_flight(View::Host, replays, Extent::EVERYTHING);
        let status =
            if replay.is_some() { ("replaying", Tone::Busy) } else { ("ready", Tone::Quiet) };
        let replay = replay.map(|replay| {
            format!("launched on {} by {}", words.object(replay.stream), words.site(replay.site))
        });
        let lost = lost_event.map(|loss| format!("{} no longer exists", words.object(loss.object)));
        words.row(object, status).with(replay).with(lost)
    }

    pub(super) fn describe_groups(&self, base: &Validator, words: Words, most: usize) -> Section {
        let is_recording = |id| {
            let grouping = |stream: &Stream| stream.grouping;
            (base.streams.values().map(grouping))
                .any(|it| matches!(it, Grouping::Recording { group, .. } if group.cast() == id))
        };
        Section::of("Task groups", self.groups.ids().collect(), most, |id| {
            let group = &self.groups[id];
            let status = match group.update {
                Some(_) => ("updating", Tone::Recording),
                None if is_recording(id) => ("open", Tone::Recording),
                None => ("closed", Tone::Quiet),
            };
            let kernels = group.is_counted.then(|| counted(group.kernels, "kernel"));
            let update = match group.update {
                Some(Update { replaced, stream, since, .. }) => {
                    let (stream, since) = (words.object(stream), words.site(since));
                    Some(format!("{replaced} replaced on {stream} since {since}"))
                }
                None => (group.updates > 0).then(|| counted(group.updates, "update")),
            };
            words.row(group.object, status).with(kernels).with(update)
        })
    }
}
