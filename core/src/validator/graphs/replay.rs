//! Launching a graph: its summary is queued like tasks, and races like them.

use super::budget::has_software_queues;
use super::problems::graphs::Problem;
use super::records::{Action, Graph, Group, Loss, NodeId, Plan, whole};
use super::{Effect, Graphs};
use crate::order::{Footprint, Op};
use crate::validator::prelude::*;
use crate::validator::runtime::problems::{capture_conflicts, events};
use crate::validator::runtime::waits::check_millis;
use crate::validator::runtime::{event_tasks, tasks};

/// The bytes of a segment or a group. A group is itself read first.
#[derive(Clone, Copy)]
struct Part {
    group: Option<Use>,
    uses: Footprint,
}

impl Graphs<'_> {
    pub(super) fn run_graph(&self, cx: &mut AreaCx, graph: Handle, timeout: Millis) -> Verdict {
        let graph = self.name_graph(cx.base, cx.check, graph)?;
        check_millis(cx.check, timeout)?;
        let graph = self.table[graph.ok_or(Stop::NoEffect)?].object;
        Err(cx.check.reject(Problem::ExecuteSync { graph }))
    }

    pub(super) fn launch_graph(
        &mut self,
        cx: &mut AreaCx,
        graph: Handle,
        stream: Handle,
    ) -> Verdict {
        let graph = self.name_graph(cx.base, cx.check, graph)?;
        let named = self.name_graph_stream(cx.base, cx.check, stream)?;
        check_launch_stream(cx.base, cx.check, named)?;
        let current = self.ready_graph(cx, graph)?;
        if let Some(graph) = graph {
            let has_software_queues = has_software_queues(cx.base);
            if has_software_queues && matches!(named, Named::Default) {
                cx.check.flag(Problem::NullStream {});
            }
            self.check_width(cx.base, cx.check, graph)?;
        }
        let stream = cx.base.stream_in(cx.check, named, current)?;
        if let Some(id) = stream.filter(|&id| current.excludes(cx.base.streams[id].context)) {
            let (object, code) = (cx.base.stream_object(id), AclCode::RT_STREAM_CONTEXT);
            let problem = Problem::WrongContext { object, bound: current.since, code };
            return Err(cx.check.reject(problem));
        }
        cx.base.check_health(cx.check, current.context)?;
        self.capture_or_update(cx, stream, Work::UnseenWait)?;
        #[cfg(feature = "alloc")]
        if cx.check.proceed().is_ok() {
            let graph = graph.map(|graph| self.table[graph].replays);
            cx.base.offer(cx.check, crate::validator::area::Action::Replay { graph, stream })?;
        }
        let Some(graph) = graph else {
            return cx.check.proceed().map(|()| event_tasks::Effect::LoseSight(stream).into());
        };
        let room = self.survey(cx, graph);
        let lane = cx.base.lane_of(stream, cx.check.site)?;
        if self.table[graph].plan == Plan::Whole {
            let task = self.queue_whole(cx, graph, lane, room.accesses)?;
            return Ok(tasks::Effect { stream, task }.into());
        }
        cx.check.proceed()?;
        cx.base.reclaim_records();
        cx.base.order.ensure_room(room)?;
        self.queue_nodes(cx, graph, lane)?;
        Ok(Effect::Replay(stream).into())
    }

    fn part_at(&self, node: NodeId) -> Option<Part> {
        match self.nodes[node].action {
            Action::Segment(uses) => Some(Part { group: None, uses }),
            Action::Group(group) => {
                let Group { region, uses, .. } = *self.groups.get(group)?;
                Some(Part { group: Some(whole(region, false)), uses })
            }
            _ => None,
        }
    }

    fn parts(&self, graph: Id<Graph>) -> impl Iterator<Item = Part> {
        self.node_ids(self.table[graph].nodes).filter_map(|node| self.part_at(node))
    }

    /// Reports what the graph has lost, and counts the slots that a replay may take.
    fn survey(&self, cx: &mut AreaCx, id: Id<Graph>) -> Room {
        let Graph { object: graph, nodes, lost_event: mut loss, .. } = self.table[id];
        let mut room = Room { accesses: 1, ..Room::default() };
        for part in self.parts(id) {
            room.accesses += usize::from(part.group.is_some());
            cx.base.order.for_each_piece(part.uses, &mut |_, piece| {
                room.accesses += 1;
                let freed = |(object, released)| Loss { object, task: piece.site, released };
                loss = loss.or(piece.freed.map(freed));
            });
        }
        if let Some(Loss { object, task, released }) = loss {
            cx.check.flag(Problem::ResourceGone { object, graph, task, released });
        }
        for node in self.chain(nodes) {
            match node.action {
                Action::Segment(_) => {}
                Action::Group(group) => {
                    if let Some(&Group { object: group, update: Some(update), .. }) =
                        self.groups.get(group).filter(|_| cx.check.refuses())
                    {
                        let (stream, first, earlier) = (graph, update.stream, update.since);
                        use capture_conflicts::Problem::LaunchRacesUpdate;
                        cx.check.flag(LaunchRacesUpdate { group, stream, first, earlier });
                    }
                }
                Action::Fork { .. } | Action::External { is_record: true, .. } => {
                    (room.records, room.held) = (room.records + 1, room.held + 1)
                }
                // The record, and the setting of the bit.
                Action::Signal { op: SignalOp::Record, .. } => {
                    (room.records, room.held) = (room.records + 1, room.held + 2)
                }
                // It counts as a read.
                Action::Signal { op: SignalOp::Wait, .. } => room.accesses += 1,
                _ => room.held += 1,
            }
        }
        Room { held: room.held + room.accesses, ..room }
    }

    fn queue_whole(
        &self,
        cx: &mut AreaCx,
        id: Id<Graph>,
        lane: LaneId,
        accesses: usize,
    ) -> Step<Task> {
        let Graph { object, replays, .. } = self.table[id];
        self.parts(id).for_each(|part| judge_part(cx, object, lane, part));
        cx.check.proceed()?;
        let mut task = cx.base.order.begin_task(lane, cx.check.site, accesses)?;
        cx.base.order.add_use(&mut task, cx.check.site, whole(replays, false));
        self.parts(id).for_each(|part| add_part(cx.base, &mut task, cx.check, part));
        Ok(task)
    }

    /// Queues the nodes at once, since a wait that one releases may return before the launch does.
    /// The origin's run on `launch`, and the others on their tracks' own lanes.
    fn queue_nodes(&mut self, cx: &mut AreaCx, id: Id<Graph>, launch: LaneId) -> Step {
        let Graph { object, plan, replays, tracks, nodes, .. } = self.table[id];
        if plan == Plan::Blind {
            cx.base.order.lose_sight(launch, cx.check.site, cx.check.sink);
        }
        let (mut next, mut result) = (nodes.first, Ok(()));
        while let Some(node) = next.filter(|_| result.is_ok()) {
            next = self.nodes[node].next;
            let track = self.nodes[node].track;
            let is_side = tracks.is_some_and(|origin| origin != track);
            let lane = if is_side { self.tracks[track].lane } else { launch };
            result = self.queue_node(cx, object, node, lane);
        }
        next = nodes.first.filter(|_| tracks.is_some());
        while let Some(node) = next {
            next = self.nodes[node].next;
            self.release_mark(cx.base, node);
        }
        result?;
        let mut task = cx.base.order.begin_task(launch, cx.check.site, 1)?;
        cx.base.order.add_use(&mut task, cx.check.site, whole(replays, false));
        cx.base.order.end_task(task, cx.check.site, true);
        Ok(())
    }

    fn queue_node(&mut self, cx: &mut AreaCx, graph: Object, node: NodeId, lane: LaneId) -> Step {
        let site = cx.check.site;
        let op = match self.nodes[node].action {
            Action::Segment(_) | Action::Group(_) => {
                let Some(part) = self.part_at(node) else { return Ok(()) };
                judge_part(cx, graph, lane, part);
                let mut task = cx.base.order.begin_task(lane, site, 0)?;
                add_part(cx.base, &mut task, cx.check, part);
                cx.base.order.end_task(task, site, true);
                None
            }
            Action::Fork { event, epoch, is_awaited, .. } => {
                let mark = Some(cx.base.order.record(lane, site)?);
                self.nodes[node].action = Action::Fork { event, mark, epoch, is_awaited };
                None
            }
            Action::Join(record) => match self.nodes[record].action {
                Action::Fork { mark: Some(mark), .. } => Some(cx.base.order.reserve_await(mark)?),
                _ => None,
            },
            Action::Signal { signal, op: SignalOp::Record, .. } => {
                let mark = cx.base.order.record_signal(lane, signal, site, cx.check.sink)?;
                cx.base.order.release(mark);
                None
            }
            Action::Signal { signal, op, .. } => {
                Some(match cx.base.order.reserve_signal_op(signal, op == SignalOp::Wait)? {
                    Op::Clear { signal, .. } => Op::Clear { signal, is_replayed: true },
                    wait => wait,
                })
            }
            Action::External { event, is_record } => replay_external(cx, event, is_record, lane)?,
            Action::FailedFork(_) | Action::Kernel { .. } => None,
        };
        op.into_iter()
            .for_each(|op| cx.base.order.queue_reserved(Some(lane), op, site, cx.check.sink));
        Ok(())
    }
}

pub(super) fn check_launch_stream(base: &Validator, check: &mut Check, named: Named) -> Step {
    if let Named::Known(id) = named {
        let Stream { is_bound, host_can_wait, .. } = base.streams[id];
        let problem = |why| Problem::LaunchStream { stream: base.stream_object(id), why };
        check.require(!is_bound, problem("bound to a graph"))?;
        let is_fussy = base.settings.chip.is_some_and(|chip| chip.is_950());
        let why = "persistent, CPU-scheduled or for device use only";
        check.require(host_can_wait || !is_fussy, problem(why))?;
    }
    base.refuse_in_capture(check, named, |stream, since| Problem::LaunchInCapture { stream, since })
}

fn judge_part(cx: &mut AreaCx, graph: Object, lane: LaneId, part: Part) {
    if !cx.base.order.judges_now(lane) {
        return;
    }
    if let Some(other) = part.group.and_then(|it| cx.base.order.conflict(View::Lane(lane), it)) {
        let stream = cx.base.order.lane_object(lane);
        cx.check.flag(capture_conflicts::Problem::race(stream, Verb::Reads, other.task));
    }
    cx.base.order.for_each_piece(part.uses, &mut |order, piece| {
        if let Some(conflict) = order.conflict(View::Lane(lane), piece.access) {
            let (verb, with_others) = (Verb::of(piece.access.write), piece.with_others());
            let (captured, other) = (piece.site, conflict.task);
            cx.check.flag(Problem::Race { graph, verb, captured, with_others, other });
        }
    });
}

fn add_part(base: &mut Validator, task: &mut Task, check: &Check, part: Part) {
    part.group.into_iter().for_each(|group| base.order.add_use(task, check.site, group));
    base.order.for_each_piece(part.uses, &mut |order, piece| {
        if order.has_region(piece.access.region) {
            order.add_use(task, check.site, piece.access);
        }
    });
}

/// A launch counts as the event's latest record, or waits for the one that is.
fn replay_external(
    cx: &mut AreaCx,
    event: Id<Event>,
    is_record: bool,
    lane: LaneId,
) -> Step<Option<Op>> {
    let Some(&Event { object, latest, .. }) = cx.base.events.get(event) else { return Ok(None) };
    if is_record {
        cx.base.events[event].latest = Some(cx.base.order.record(lane, cx.check.site)?);
        latest.into_iter().for_each(|mark| cx.base.order.release(mark));
        return Ok(None);
    }
    cx.base.events[event].was_awaited = true;
    if latest.is_none() {
        cx.check.flag(events::Problem::WaitNoEffect { event: object });
    }
    Ok(latest.map(|mark| cx.base.order.reserve_await(mark)).transpose()?)
}
