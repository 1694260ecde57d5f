//! The runtime's internal streams, which graphs use up.
//!
//! A graph holds one for each stream that it captured, and another whenever one's queue is full.
//! With hardware queues they are streams of the device. With software queues they are not, but
//! whether a driver offers those cannot be seen, so the warning is given for both.

use super::problems::graphs::{Holder, Holders, Problem};
use super::records::{Action, Graph, TrackId};
use crate::chip::Feature;
use crate::storage::Id;
use crate::validator::runtime::Device;
use crate::validator::{Check, Step, Validator};

/// The most internal streams that one launch can bind, with software queues.
const WIDEST_GRAPH: u32 = 1024;

/// The count at which a limit is near.
const fn nearly(limit: u32) -> u32 {
    limit - limit / 10
}

impl Validator<'_> {
    pub(super) fn has_software_queues(&self) -> bool {
        self.chip_without(Feature::SoftwareQueues).is_none()
    }

    fn holders(&self, device: Id<Device>) -> Holders {
        let mut holders = Holders { graphs: 0, streams: 0, largest: [None; 2] };
        for graph in self.graphs.table.values().filter(|graph| graph.device == Some(device)) {
            holders.graphs += 1;
            holders.streams += graph.streams;
            let mut holder = Some(Holder { graph: graph.object, streams: graph.streams });
            for place in &mut holders.largest {
                if place.map(|it| it.streams) < holder.map(|it| it.streams) {
                    core::mem::swap(place, &mut holder);
                }
            }
        }
        holders
    }

    /// The checks before `graph`, or a new one, takes one more internal stream.
    pub(super) fn check_budget(
        &self,
        check: &mut Check,
        device: Option<Id<Device>>,
        graph: Option<Id<Graph>>,
    ) -> Step<()> {
        let (Some(id), Some(chip)) = (device, self.settings.chip) else { return Ok(()) };
        let Device { number: device, streams, graph_streams, budget_reported, .. } =
            self.devices[id];
        let (used, limit) = (streams + graph_streams, chip.limits().streams);
        let is_soft = self.has_software_queues();
        if !is_soft && used >= limit {
            let holders = self.holders(id);
            return Err(check.reject(Problem::NoStreamToCapture { device, limit, holders }));
        }
        if used >= nearly(limit) && !budget_reported {
            let drivers = if is_soft { ", if its driver has no software queues" } else { "" };
            check.flag(Problem::Budget { device, limit, used, holders: self.holders(id), drivers });
        }
        if let Some(graph) = graph.map(|graph| &self.graphs.table[graph])
            && is_soft
            && graph.streams == nearly(WIDEST_GRAPH)
        {
            let (used, began) = (graph.streams, graph.object.created);
            check.flag(Problem::NearlyTooWide { limit: WIDEST_GRAPH, used, began });
        }
        Ok(())
    }

    pub(super) fn add_internal_stream(&mut self, graph: Id<Graph>) {
        let graph = &mut self.graphs.table[graph];
        graph.streams += 1;
        if let Some(device) = graph.device.map(|device| &mut self.devices[device]) {
            let used = device.streams + device.graph_streams;
            device.budget_reported =
                self.settings.chip.is_some_and(|chip| used >= nearly(chip.limits().streams));
            device.graph_streams += 1;
        }
    }

    pub(super) fn release_internal_streams(&mut self, graph: &Graph) {
        if let Some(device) = graph.device {
            self.devices[device].graph_streams -= graph.streams;
        }
    }

    /// Whether the last of `tasks` more would find the queue full. All before it take one entry.
    fn overflows(&self, track: TrackId, tasks: u32) -> bool {
        let entries = self.graphs.tracks[track].entries.saturating_add(tasks);
        tasks > 0 && self.settings.chip.is_some_and(|chip| entries > chip.queues().entries)
    }

    /// A task that finds no room invalidates its capture.
    pub(super) fn check_room_in_queue(
        &mut self,
        check: &mut Check,
        track: TrackId,
        tasks: u32,
    ) -> Step<()> {
        if !self.overflows(track, tasks) {
            return Ok(());
        }
        let graph = self.graphs.graph_of(track);
        self.check_budget(check, self.graphs.table[graph].device, Some(graph)).inspect_err(|_| {
            if !check.refuses() {
                self.invalidate(self.graphs.tracks[track].capture, check.site);
            }
        })
    }

    pub(super) fn charge(&mut self, track: TrackId, entries: u32) {
        if self.overflows(track, 1) {
            self.graphs.tracks[track].entries = 0;
            self.add_internal_stream(self.graphs.graph_of(track));
        }
        let used = &mut self.graphs.tracks[track].entries;
        *used = used.saturating_add(entries);
    }

    /// The end of a capture adds a reset for each captured record.
    pub(super) fn count_resets(&self, graph: Id<Graph>) -> u32 {
        let nodes = self.graphs.chain(self.graphs.table[graph].nodes);
        nodes.map(|node| u32::from(matches!(node.action, Action::Fork { .. }))).sum()
    }

    pub(super) fn check_width(&self, check: &mut Check, graph: Id<Graph>) -> Step<()> {
        let Graph { object: graph, streams: used, .. } = self.graphs.table[graph];
        let fits =
            used <= WIDEST_GRAPH || self.settings.chip.is_none() || !self.has_software_queues();
        check.require(fits, Problem::TooWide { graph, used, limit: WIDEST_GRAPH })
    }

    pub(super) fn check_streams_left(
        &mut self,
        check: &mut Check,
        id: Id<Device>,
        count: u32,
    ) -> Step<()> {
        let Some(chip) = self.chip_without(Feature::SoftwareQueues) else { return Ok(()) };
        let Device { number: device, streams, graph_streams, .. } = self.devices[id];
        let limit = chip.limits().streams;
        if graph_streams == 0 || streams + graph_streams + count <= limit {
            return Ok(());
        }
        Err(check.reject(Problem::NoStreamToCreate { device, limit, holders: self.holders(id) }))
    }
}
