//! Launching a graph: its summary is queued like tasks, and races like them.

use aclguard_hal::AclCode;

use super::Effect;
use super::problems::graphs::Problem;
use super::records::{Action, Graph, Group, Loss, NodeId, Plan, whole};
use crate::finding::{Object, Verb};
use crate::order::{Footprint, LaneId, Op, Room, Task, Use, View};
use crate::storage::Id;
use crate::validator::call::{Handle, Millis};
use crate::validator::runtime::problems::{capture_conflicts, events};
use crate::validator::runtime::waits::check_millis;
use crate::validator::runtime::{Event, Named, SignalOp, Stream, Work, event_tasks, tasks};
use crate::validator::{Check, Step, Stop, Validator, Verdict};

/// The bytes of a segment or a group. A group is itself read first.
#[derive(Clone, Copy)]
struct Part {
    group: Option<Use>,
    uses: Footprint,
}

impl Validator<'_> {
    pub(super) fn run_graph(
        &mut self,
        check: &mut Check,
        graph: Handle,
        timeout: Millis,
    ) -> Verdict {
        let graph = self.name_graph(check, graph)?;
        check_millis(check, timeout)?;
        let graph = self.graphs.table[graph.ok_or(Stop::NoEffect)?].object;
        Err(check.reject(Problem::ExecuteSync { graph }))
    }

    pub(super) fn launch_graph(
        &mut self,
        check: &mut Check,
        graph: Handle,
        stream: Handle,
    ) -> Verdict {
        let graph = self.name_graph(check, graph)?;
        let named = self.name_stream(check, stream)?;
        self.check_launch_stream(check, named)?;
        let current = self.ready_graph(check, graph)?;
        if let Some(graph) = graph {
            let has_software_queues = self.has_software_queues();
            if has_software_queues && matches!(named, Named::Default) {
                check.flag(Problem::NullStream {});
            }
            self.check_width(check, graph)?;
        }
        let stream = self.stream_in(check, named, current)?;
        if let Some(id) = stream.filter(|&id| current.excludes(self.streams[id].context)) {
            let (object, code) = (self.stream_object(id), AclCode::RT_STREAM_CONTEXT);
            return Err(check.reject(Problem::WrongContext { object, bound: current.since, code }));
        }
        self.check_health(check, current.context)?;
        self.capture_or_update(check, stream, Work::UnseenWait)?;
        let Some(graph) = graph else {
            return check.proceed().map(|()| event_tasks::Effect::LoseSight(stream).into());
        };
        let room = self.survey(check, graph);
        let lane = self.lane_of(stream, check.site)?;
        if self.graphs.table[graph].plan == Plan::Whole {
            let task = self.queue_whole(check, graph, lane, room.accesses)?;
            return Ok(tasks::Effect { stream, task }.into());
        }
        check.proceed()?;
        self.reclaim_records();
        self.order.ensure_room(room)?;
        self.queue_nodes(check, graph, lane)?;
        Ok(Effect::Replay(stream).into())
    }

    fn check_launch_stream(&self, check: &mut Check, named: Named) -> Step<()> {
        if let Named::Known(id) = named {
            let Stream { is_bound, host_can_wait, .. } = self.streams[id];
            let problem = |why| Problem::LaunchStream { stream: self.stream_object(id), why };
            check.require(!is_bound, problem("bound to a model"))?;
            let is_fussy = self.settings.chip.is_some_and(|chip| chip.is_950());
            let why = "persistent, CPU-scheduled or for device use only";
            check.require(host_can_wait || !is_fussy, problem(why))?;
        }
        self.refuse_in_capture(check, named, |stream, since| Problem::LaunchInCapture {
            stream,
            since,
        })
    }

    fn part_at(&self, node: NodeId) -> Option<Part> {
        match self.graphs.nodes[node].action {
            Action::Segment(uses) => Some(Part { group: None, uses }),
            Action::Group(group) => {
                let Group { region, uses, .. } = *self.graphs.groups.get(group)?;
                Some(Part { group: Some(whole(region, false)), uses })
            }
            _ => None,
        }
    }

    fn for_each_part(&mut self, graph: Id<Graph>, mut step: impl FnMut(&mut Self, Part)) {
        let mut next = self.graphs.table[graph].nodes.first;
        while let Some(node) = next {
            next = self.graphs.nodes[node].next;
            self.part_at(node).into_iter().for_each(|part| step(self, part));
        }
    }

    /// Reports what the graph has lost, and counts the slots that a replay may take.
    fn survey(&mut self, check: &mut Check, id: Id<Graph>) -> Room {
        let Graph { object: graph, nodes, lost_event: mut loss, .. } = self.graphs.table[id];
        let mut room = Room { accesses: 1, ..Room::default() };
        self.for_each_part(id, |this, part| {
            room.accesses += usize::from(part.group.is_some());
            this.order.for_each_piece(part.uses, &mut |_, piece| {
                room.accesses += 1;
                let freed = |(object, released)| Loss { object, task: piece.site, released };
                loss = loss.or(piece.freed.map(freed));
            });
        });
        if let Some(Loss { object, task, released }) = loss {
            check.flag(Problem::ResourceGone { object, graph, task, released });
        }
        for node in self.graphs.chain(nodes) {
            match node.action {
                Action::Segment(_) => {}
                Action::Group(group) => {
                    if let Some(&Group { object: group, update: Some(update), .. }) =
                        self.graphs.groups.get(group).filter(|_| check.refuses())
                    {
                        let (stream, first, earlier) = (graph, update.stream, update.since);
                        check.flag(capture_conflicts::Problem::LaunchRacesUpdate {
                            group,
                            stream,
                            first,
                            earlier,
                        });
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

    fn judge_part(&mut self, check: &mut Check, graph: Object, lane: LaneId, part: Part) {
        if !self.order.judges_now(lane) {
            return;
        }
        if let Some(other) = part.group.and_then(|it| self.order.conflict(View::Lane(lane), it)) {
            let stream = self.order.lane_object(lane);
            check.flag(capture_conflicts::Problem::race(stream, Verb::Reads, other.task));
        }
        self.order.for_each_piece(part.uses, &mut |order, piece| {
            if let Some(conflict) = order.conflict(View::Lane(lane), piece.access) {
                check.flag(Problem::Race {
                    graph,
                    verb: Verb::of(piece.access.write),
                    captured: piece.site,
                    with_others: piece.with_others(),
                    other: conflict.task,
                });
            }
        });
    }

    fn add_part(&mut self, task: &mut Task, check: &Check, part: Part) {
        part.group.into_iter().for_each(|group| self.order.add_use(task, check.site, group));
        self.order.for_each_piece(part.uses, &mut |order, piece| {
            if order.has_region(piece.access.region) {
                order.add_use(task, check.site, piece.access);
            }
        });
    }

    fn queue_whole(
        &mut self,
        check: &mut Check,
        id: Id<Graph>,
        lane: LaneId,
        accesses: usize,
    ) -> Step<Task> {
        let Graph { object, replays, .. } = self.graphs.table[id];
        self.for_each_part(id, |this, part| this.judge_part(check, object, lane, part));
        check.proceed()?;
        let mut task = self.order.begin_task(lane, check.site, accesses)?;
        self.order.add_use(&mut task, check.site, whole(replays, false));
        self.for_each_part(id, |this, part| this.add_part(&mut task, check, part));
        Ok(task)
    }

    /// Queues the nodes at once, since a wait that one releases may return before the launch does.
    /// The origin's run on `launch`, and the others on their tracks' own lanes.
    fn queue_nodes(&mut self, check: &mut Check, id: Id<Graph>, launch: LaneId) -> Step<()> {
        let Graph { object, plan, replays, tracks, nodes, .. } = self.graphs.table[id];
        if plan == Plan::Blind {
            self.order.lose_sight(launch, check.site, check.sink);
        }
        let (mut next, mut result) = (nodes.first, Ok(()));
        while let Some(node) = next.filter(|_| result.is_ok()) {
            next = self.graphs.nodes[node].next;
            let track = self.graphs.nodes[node].track;
            let is_side = tracks.is_some_and(|origin| origin != track);
            let lane = if is_side { self.graphs.tracks[track].lane } else { launch };
            result = self.queue_node(check, object, node, lane);
        }
        next = nodes.first.filter(|_| tracks.is_some());
        while let Some(node) = next {
            next = self.graphs.nodes[node].next;
            self.release_mark(node);
        }
        result?;
        let mut task = self.order.begin_task(launch, check.site, 1)?;
        self.order.add_use(&mut task, check.site, whole(replays, false));
        self.order.end_task(task, check.site, true);
        Ok(())
    }

    fn queue_node(
        &mut self,
        check: &mut Check,
        graph: Object,
        node: NodeId,
        lane: LaneId,
    ) -> Step<()> {
        let site = check.site;
        let op = match self.graphs.nodes[node].action {
            Action::Segment(_) | Action::Group(_) => {
                let Some(part) = self.part_at(node) else { return Ok(()) };
                self.judge_part(check, graph, lane, part);
                let mut task = self.order.begin_task(lane, site, 0)?;
                self.add_part(&mut task, check, part);
                self.order.end_task(task, site, true);
                None
            }
            Action::Fork { event, epoch, is_awaited, .. } => {
                let mark = Some(self.order.record(lane, site)?);
                self.graphs.nodes[node].action = Action::Fork { event, mark, epoch, is_awaited };
                None
            }
            Action::Join(record) => match self.graphs.nodes[record].action {
                Action::Fork { mark: Some(mark), .. } => Some(self.order.reserve_await(mark)?),
                _ => None,
            },
            Action::Signal { signal, op: SignalOp::Record, .. } => {
                let mark = self.order.record_signal(lane, signal, site, check.sink)?;
                self.order.release(mark);
                None
            }
            Action::Signal { signal, op, .. } => {
                Some(match self.order.reserve_signal_op(signal, op == SignalOp::Wait)? {
                    Op::Clear { signal, .. } => Op::Clear { signal, is_replayed: true },
                    wait => wait,
                })
            }
            Action::External { event, is_record } => {
                self.replay_external(check, event, is_record, lane)?
            }
            Action::FailedFork(_) | Action::Kernel { .. } => None,
        };
        op.into_iter().for_each(|op| self.order.queue_reserved(Some(lane), op, site, check.sink));
        Ok(())
    }

    /// A launch counts as the event's latest record, or waits for the one that is.
    fn replay_external(
        &mut self,
        check: &mut Check,
        event: Id<Event>,
        is_record: bool,
        lane: LaneId,
    ) -> Step<Option<Op>> {
        let Some(&Event { object, latest, .. }) = self.events.get(event) else { return Ok(None) };
        if is_record {
            self.events[event].latest = Some(self.order.record(lane, check.site)?);
            latest.into_iter().for_each(|mark| self.order.release(mark));
            return Ok(None);
        }
        self.events[event].was_awaited = true;
        if latest.is_none() {
            check.flag(events::Problem::WaitNoEffect { event: object });
        }
        Ok(latest.map(|mark| self.order.reserve_await(mark)).transpose()?)
    }
}
