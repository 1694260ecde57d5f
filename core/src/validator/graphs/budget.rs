//! The runtime's internal streams, which graphs use up.
//!
//! A graph holds one for each stream that it captured, and another whenever one's queue is full.
//! With hardware queues they are streams of the device. With software queues they are not, but
//! whether a driver offers those cannot be seen, so the warning is given for both.

use super::Graphs;
use super::problems::graphs::{Holder, Holders, Problem};
use super::records::{Action, Graph, TrackId};
use crate::validator::prelude::*;

/// The most internal streams that one launch can bind, with software queues.
const WIDEST_GRAPH: u32 = 1024;

/// The count at which a limit is near.
const fn nearly(limit: u32) -> u32 {
    limit - limit / 10
}

impl Graphs<'_> {
    fn holders(&self, device: Id<Device>) -> Holders {
        let mut holders = Holders { graphs: 0, streams: 0, largest: [None; 2] };
        for graph in self.table.values().filter(|graph| graph.device == Some(device)) {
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
        base: &Validator,
        check: &mut Check,
        device: Option<Id<Device>>,
        graph: Option<Id<Graph>>,
    ) -> Step {
        let (Some(id), Some(chip)) = (device, base.settings.chip) else { return Ok(()) };
        let Device { number: device, streams, graph_streams, budget_reported, .. } =
            base.devices[id];
        let (used, limit) = (streams + graph_streams, chip.limits().streams);
        let is_soft = has_software_queues(base);
        if !is_soft && used >= limit {
            let holders = self.holders(id);
            return Err(check.reject(Problem::NoStreamToCapture { device, limit, holders }));
        }
        if used >= nearly(limit) && !budget_reported {
            let drivers = if is_soft { ", if its driver has no software queues" } else { "" };
            check.flag(Problem::Budget { device, limit, used, holders: self.holders(id), drivers });
        }
        if let Some(graph) = graph.map(|graph| &self.table[graph])
            && is_soft
            && graph.streams == nearly(WIDEST_GRAPH)
        {
            let (used, began) = (graph.streams, graph.object.created);
            check.flag(Problem::NearlyTooWide { limit: WIDEST_GRAPH, used, began });
        }
        Ok(())
    }

    pub(super) fn add_internal_stream(&mut self, base: &mut Validator, graph: Id<Graph>) {
        let graph = &mut self.table[graph];
        graph.streams += 1;
        if let Some(device) = graph.device.map(|device| &mut base.devices[device]) {
            let used = device.streams + device.graph_streams;
            device.budget_reported =
                base.settings.chip.is_some_and(|chip| used >= nearly(chip.limits().streams));
            device.graph_streams += 1;
        }
    }

    /// Whether the last of `tasks` more would find the queue full. All before it take one entry.
    fn overflows(&self, base: &Validator, track: TrackId, tasks: u32) -> bool {
        let entries = self.tracks[track].entries.saturating_add(tasks);
        tasks > 0 && base.settings.chip.is_some_and(|chip| entries > chip.queues().entries)
    }

    /// A task that finds no room invalidates its capture.
    pub(super) fn check_room_in_queue(
        &mut self,
        cx: &mut AreaCx,
        track: TrackId,
        tasks: u32,
    ) -> Step {
        if !self.overflows(cx.base, track, tasks) {
            return Ok(());
        }
        let graph = self.graph_of(track);
        let checked = self.check_budget(cx.base, cx.check, self.table[graph].device, Some(graph));
        if checked.is_err() && !cx.check.refuses() {
            self.invalidate(self.tracks[track].capture, cx.check.site);
        }
        checked
    }

    pub(super) fn charge(&mut self, base: &mut Validator, track: TrackId, entries: u32) {
        if self.overflows(base, track, 1) {
            self.tracks[track].entries = 0;
            self.add_internal_stream(base, self.graph_of(track));
        }
        let used = &mut self.tracks[track].entries;
        *used = used.saturating_add(entries);
    }

    /// The end of a capture adds a reset for each captured record.
    pub(super) fn count_resets(&self, graph: Id<Graph>) -> u32 {
        let nodes = self.chain(self.table[graph].nodes);
        nodes.map(|node| u32::from(matches!(node.action, Action::Fork { .. }))).sum()
    }

    pub(super) fn check_width(
        &self,
        base: &Validator,
        check: &mut Check,
        graph: Id<Graph>,
    ) -> Step {
        let Graph { object: graph, streams: used, .. } = self.table[graph];
        let fits =
            used <= WIDEST_GRAPH || base.settings.chip.is_none() || !has_software_queues(base);
        check.require(fits, Problem::TooWide { graph, used, limit: WIDEST_GRAPH })
    }

    pub(super) fn check_streams_left(&self, cx: &mut AreaCx, id: Id<Device>, count: u32) -> Step {
        let Some(chip) = cx.base.settings.chip_without(Feature::SoftwareQueues) else {
            return Ok(());
        };
        let Device { number: device, streams, graph_streams, .. } = cx.base.devices[id];
        let limit = chip.limits().streams;
        if graph_streams == 0 || streams + graph_streams + count <= limit {
            return Ok(());
        }
        Err(cx.check.reject(Problem::NoStreamToCreate { device, limit, holders: self.holders(id) }))
    }
}

pub(super) fn has_software_queues(base: &Validator) -> bool {
    base.settings.chip_without(Feature::SoftwareQueues).is_none()
}

pub(super) fn release_internal_streams(base: &mut Validator, graph: &Graph) {
    if let Some(device) = graph.device {
        base.devices[device].graph_streams -= graph.streams;
    }
}
