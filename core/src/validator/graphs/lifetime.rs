//! The end of a graph, and of the things that it uses.

use super::budget::release_internal_streams;
use super::problems::capture;
use super::problems::graphs::Problem;
use super::records::{Graph, Loss};
use super::{Effect, Graphs};
use crate::order::{Conflict, Piece};
use crate::validator::prelude::*;

impl Graphs<'_> {
    /// A live graph, or `None` for an unknown one.
    pub(super) fn name_graph(
        &self,
        base: &Validator,
        check: &mut Check,
        handle: Handle,
    ) -> Lookup<Graph> {
        if let Handle::Raw(raw) = handle {
            if let Some(graph) = self.table.find(raw) {
                return Ok(Some(graph));
            }
            self.refuse_own_handle(base, check, handle, ObjectKind::Graph)?;
            if let Some(DestroyedHandle { object: graph, destroyed }) = base.destroyed.find(raw)
                && graph.kind == ObjectKind::Graph
                && base.live_object(raw).is_none()
            {
                return Err(check.reject(Problem::Stale { graph, destroyed }));
            }
        }
        base.check_stray_handle(check, handle, ObjectKind::Graph).map(|()| None)
    }

    pub(super) fn own_graph(&self, cx: &mut AreaCx, graph: Option<Id<Graph>>) -> Step<Current> {
        let current = cx.base.current(cx.check)?;
        if let Some(&Graph { object, context, .. }) = graph.map(|graph| &self.table[graph]) {
            let (bound, code) = (current.since, AclCode::RT_MODEL_CONTEXT);
            let problem = Problem::WrongContext { object, bound, code };
            cx.check.require(!current.excludes(context), problem)?;
        }
        Ok(current)
    }

    /// The checks of a launch or a destruction: the graph's context, then that its capture is over.
    pub(super) fn ready_graph(&self, cx: &mut AreaCx, graph: Option<Id<Graph>>) -> Step<Current> {
        let current = self.own_graph(cx, graph)?;
        let Some(capture) = graph.and_then(|id| self.table[id].capture) else { return Ok(current) };
        Err(cx.check.reject(Problem::StillCapturing { began: self.captures[capture].began }))
    }

    pub(super) fn destroy_graph(&mut self, cx: &mut AreaCx, handle: Handle) -> Verdict {
        let id = self.name_graph(cx.base, cx.check, handle)?;
        self.ready_graph(cx, id)?;
        let id = id.ok_or(Stop::NoEffect)?;
        let Graph { object: graph, replays, .. } = self.table[id];
        let replay = cx.base.order.in_flight(View::Host, replays, Extent::EVERYTHING);
        if !cx.check.refuses() {
            if let Some(Conflict { stream, site: launch, .. }) = replay {
                cx.check.flag(Problem::DestroyRunning { graph, stream, launch });
            }
        } else if let Some(Conflict { stream, site: launch, .. }) =
            replay.or_else(|| self.update_in_flight(cx.base, id))
        {
            cx.check.flag(Problem::ReleaseRunning { graph, stream, launch });
        }
        cx.check.proceed()?;
        let raw = cx.base.destroyed.retire(&mut self.table, id, graph, cx.check.site);
        Ok(Effect::Destroy { graph: id, raw }.into())
    }

    fn update_in_flight(&self, base: &mut Validator, graph: Id<Graph>) -> Option<Conflict> {
        let groups = &self.groups;
        core::iter::successors(self.table[graph].groups, |&group| groups[group].next)
            .find_map(|id| base.order.in_flight(View::Host, groups[id].region, Extent::EVERYTHING))
    }

    pub(super) fn remove_graph(
        &mut self,
        base: &mut Validator,
        id: Id<Graph>,
        site: Site,
        sink: &mut Sink,
    ) {
        let Some(&Graph { object, capture, .. }) = self.table.get(id) else { return };
        capture.into_iter().for_each(|capture| self.close_capture(base, capture));
        while let Some(group) = self.table[id].groups {
            let object = self.groups[group].object;
            base.destroyed.retire(&mut self.groups, group, object, site);
            self.remove_last_group(base, group);
        }
        base.destroyed.retire(&mut self.table, id, object, site);
        let Some(graph) = self.table.remove(id) else { return };
        self.remove_chain(base, graph.nodes);
        self.remove_tracks(base, graph.tracks, true);
        base.order.close_region(graph.replays);
        release_internal_streams(base, &graph);
        base.order.release_lanes(site, sink);
    }

    pub(super) fn report_leaks(
        &mut self,
        base: &mut Validator,
        context: Option<Id<Context>>,
        closed: Site,
        sink: &mut Sink,
    ) {
        for slot in self.table.slots() {
            let Some(id) = self.table.id_at(slot) else { continue };
            let Graph { object: graph, context: owner, capture, leak_reported, .. } =
                self.table[id];
            if leak_reported || owner.is_none() || context.is_some_and(|it| Some(it) != owner) {
                continue;
            }
            self.table[id].leak_reported = true;
            sink(match capture.map(|capture| self.origin_object(base, capture)) {
                Some(stream) => {
                    Finding::new(capture::Problem::NeverEnded { stream, closed }, graph.created)
                }
                None => Finding::new(Problem::Leak { graph, closed }, graph.created),
            });
        }
    }

    pub(super) fn remove_graphs_of(
        &mut self,
        base: &mut Validator,
        context: Id<Context>,
        site: Site,
        sink: &mut Sink,
    ) {
        self.report_leaks(base, Some(context), site, sink);
        for slot in self.table.slots() {
            if let Some(graph) = self.table.id_at(slot)
                && self.table[graph].context == Some(context)
            {
                self.remove_graph(base, graph, site, sink);
            }
        }
    }

    /// The graph and the task that conflict with a use of these bytes at every replay.
    fn captured_conflict(&self, base: &Validator, access: Use) -> Option<(Object, Piece)> {
        let piece = *base.order.captured_use(access.region, access.extent, access.write)?;
        Some((self.table[self.table.id_at(piece.spot.graph)?].object, piece))
    }

    pub(super) fn check_captured_free(&self, cx: &mut AreaCx, region: Id<Region>) {
        let everything = Use { region, extent: Extent::EVERYTHING, write: true };
        let Some((graph, piece)) = self.captured_conflict(cx.base, everything) else { return };
        let task = piece.site;
        let object = cx.base.order.region_object(region);
        // A later launch could not be both refused and safe, so the memory has to stay.
        cx.check.flag(if cx.check.refuses() {
            Problem::KeptByGraph { buffer: object, graph, task }
        } else {
            Problem::ResourceInUse { object, graph, task }
        });
    }

    pub(super) fn check_captured_event(&mut self, cx: &mut AreaCx, id: Id<Event>) {
        let Event { object, graph_uses, .. } = cx.base.events[id];
        let happens = cx.check.proceed().is_ok();
        for slot in self.table.slots().take_while(|_| graph_uses > 0) {
            let Some(graph) = self.table.id_at(slot) else { continue };
            let Some(task) = self.first_use(graph, id) else { continue };
            let graph = &mut self.table[graph];
            cx.check.flag(Problem::ResourceInUse { object, graph: graph.object, task });
            if happens {
                graph.lost_event.get_or_insert(Loss { object, task, released: cx.check.site });
            }
        }
    }

    pub(super) fn check_borrow(&self, cx: &mut AreaCx, access: Use) {
        if let Some((graph, piece)) = self.captured_conflict(cx.base, access) {
            let (buffer, verb) =
                (cx.base.order.region_object(access.region), Verb::of(piece.access.write));
            cx.check.flag(Problem::Borrowed { buffer, graph, verb, task: piece.site });
        }
    }
}

/// A launch borrows no buffer, so only this keeps one from starting while the host is at work.
pub(super) fn hold_launches_off(
    cx: &mut AreaCx,
    uses: [Option<Use>; 2],
) -> Step<Option<dispatch::Effect>> {
    let uses = uses.map(|access| access.filter(|it| cx.base.order.is_captured(it.region)));
    let count = uses.iter().flatten().count();
    let Some(lane) = cx.base.host_lane.filter(|_| count > 0) else { return Ok(None) };
    let mut task = cx.base.order.begin_task(lane, cx.check.site, count)?;
    uses.into_iter().flatten().for_each(|it| cx.base.order.add_use(&mut task, cx.check.site, it));
    Ok(Some(Effect::HostUse(task).into()))
}
