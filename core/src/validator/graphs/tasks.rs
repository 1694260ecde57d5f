//! The tasks that a captured stream is given.

use super::problems::capture::Problem;
use super::problems::groups;
use super::records::Track;
use super::records::{Action, Capture, Nesting, Node, NodeId, Plan, TrackId};
use super::updates::refuse_in_update;
use super::{Effect, Graphs};
use crate::Full;
use crate::order::{Piece, Spot};
use crate::validator::prelude::*;

pub(super) fn for_each_use(
    base: &mut Validator,
    uses: Uses,
    step: &mut dyn FnMut(&mut Order, Use),
) {
    for index in 0..uses.len() {
        let access = match uses {
            Uses::Resolved(uses) => uses[index],
            Uses::Operands(operands) => base.operand_use(&operands[index]),
        };
        if let Some(access) = access {
            step(&mut base.order, access);
        }
    }
}

impl Graphs<'_> {
    pub(super) fn capture_or_update(
        &mut self,
        cx: &mut AreaCx,
        stream: Option<Id<Stream>>,
        work: Work,
    ) -> Step<Option<dispatch::Effect>> {
        if let Work::Wait { event: Some(event), is_external: false } = work
            && let Some(record) = cx.base.events[event].captured
        {
            return self.wait_for_captured(cx, stream, event, record.id.cast()).map(Some);
        }
        let Some(id) = stream else { return Ok(None) };
        let track = cx.base.streams[id].track();
        let Stream { grouping, is_default, context, .. } = cx.base.streams[id];
        if let (Work::Task(kind, uses), Grouping::Updating { group, since }) = (work, grouping) {
            let update = (group.map(Id::cast), since);
            return self.update_kernel(cx, id, update, kind, uses).map(Some);
        }
        let Some(track) = track else {
            refuse_in_update(cx.base, cx.check, id, work)?;
            if is_default && let Some(capture) = self.capture_by(cx.check.thread, context) {
                let (origin, began) =
                    (self.origin_object(cx.base, capture), self.captures[capture].began);
                cx.check.flag(Problem::DefaultStreamWork { origin, began });
            }
            return Ok(None);
        };
        match work {
            Work::Task(kind, uses) => self.capture_task(cx, track, kind, uses),
            Work::Record { event, is_external } => {
                self.capture_record(cx, track, event, is_external)
            }
            Work::Wait { event, is_external } => self.capture_wait(cx, track, event, is_external),
            Work::Reset(event) => self.capture_reset(cx, track, event),
            Work::Notify(Some(signal), op) => self.capture_signal(cx, track, signal, None, op),
            Work::Notify(None, _) | Work::UnseenWait | Work::Callback | Work::Conditional => {
                let effect = self.capture_unseen(cx, track, TaskKind::Other)?;
                let capture = &mut self.captures[self.tracks[track].capture];
                if matches!(work, Work::Conditional) && capture.nesting == Nesting::Plain {
                    capture.nesting = Nesting::Branching;
                }
                Ok(effect)
            }
        }
        .map(Some)
    }

    /// The runtime's checks when a captured stream is to get one more task.
    pub(super) fn admit(&mut self, cx: &mut AreaCx, track: TrackId, kind: TaskKind) -> Step {
        let (stream, id) = (self.tracks[track].stream, self.tracks[track].capture);
        self.admit_to(cx, id, stream, Some(track), kind)
    }

    /// As [`admit`](Self::admit), for a stream that may not have joined yet.
    pub(super) fn admit_to(
        &mut self,
        cx: &mut AreaCx,
        id: Id<Capture>,
        stream: Id<Stream>,
        track: Option<TrackId>,
        kind: TaskKind,
    ) -> Step {
        refuse_in_update(cx.base, cx.check, stream, Work::Task(kind, Uses::Resolved(&[])))?;
        let grouping = self.captures[id].grouping;
        if let Some(other) = grouping.filter(|_| grouping != track) {
            let (grouping, since) = self.open_group_of(cx.base, other);
            let stream = cx.base.stream_object(stream);
            let problem = groups::Problem::Interrupted { stream, grouping, since };
            return Err(self.spoil_groups(cx.check, id, problem, AclCode::STREAM_TASK_GROUP_INTR));
        }
        let Some(track) = track else { return Ok(()) };
        self.check_room_in_queue(cx, track, 1)?;
        if grouping.is_some() && kind.is_surely_no_kernel() {
            let problem = groups::Problem::TaskKind { since: self.open_group_of(cx.base, track).1 };
            let code = AclCode::RT_TASK_TYPE_NOT_SUPPORT;
            return Err(self.spoil_groups(cx.check, id, problem, code));
        }
        Ok(())
    }

    fn spoil_groups(
        &mut self,
        check: &mut Check,
        capture: Id<Capture>,
        problem: groups::Problem,
        code: AclCode,
    ) -> Stop {
        check.reject_and(problem, |check| {
            self.invalidate(capture, check.site);
            self.captures[capture].group_error = Some((code, check.site));
        })
    }

    /// Runs `add` if the checks allow it, and there is room for a node and for `pieces`. A call
    /// that is known to have failed adds nothing, but its code may tell that the capture is spoilt.
    pub(super) fn commit(
        &mut self,
        cx: &mut AreaCx,
        track: TrackId,
        (entries, pieces): (u32, usize),
        add: impl FnOnce(&mut Self, &mut Validator, Site) -> Step,
    ) -> Verdict {
        cx.check.proceed_even_if_failed()?;
        if cx.check.proceed().is_ok() {
            self.ensure_node_room()?;
            cx.base.order.ensure_piece_room(pieces)?;
            let last_record = self.tracks[track].last_record.take();
            if let Err(full) = add(self, cx.base, cx.check.site) {
                self.tracks[track].last_record = last_record;
                return Err(full);
            }
            #[cfg(feature = "_timeline")]
            cx.base.order.note_task(self.tracks[track].lane, cx.check.site);
            self.tracks[track].last_task = cx.check.site;
            self.charge(cx.base, track, entries);
        }
        Ok(Effect::Captured(self.tracks[track].capture).into())
    }

    pub(super) fn ensure_node_room(&self) -> Result<(), Full> {
        if self.nodes.has_room(1) { Ok(()) } else { Err(Full(TableKind::Captured)) }
    }

    /// Adds to the graph's order, which ends the track's segment.
    pub(super) fn add_node(&mut self, track: TrackId, site: Site, action: Action) -> Step<NodeId> {
        let node = Node { track, site, action, next: None };
        let node = self.nodes.insert(node).ok_or(TableKind::Captured)?;
        let graph = self.graph_of(track);
        let mut chain = self.table[graph].nodes;
        self.append(&mut chain, node);
        self.table[graph].nodes = chain;
        self.tracks[track].segment = None;
        Ok(node)
    }

    /// The track's later tasks come after something that its earlier ones do not.
    pub(super) fn begin_epoch(&mut self, track: TrackId) {
        let track = &mut self.tracks[track];
        let epochs = &mut self.captures[track.capture].epochs;
        *epochs = epochs.saturating_add(1);
        track.epoch = *epochs;
    }

    pub(super) fn require_plan(&mut self, track: TrackId, plan: Plan) {
        let graph = self.graph_of(track);
        let graph = &mut self.table[graph];
        graph.plan = graph.plan.max(plan);
    }

    fn capture_task(
        &mut self,
        cx: &mut AreaCx,
        track: TrackId,
        kind: TaskKind,
        uses: Uses,
    ) -> Verdict {
        self.admit(cx, track, kind)?;
        let Track { capture: id, lane, epoch, .. } = self.tracks[track];
        let mut count = 0;
        for_each_use(cx.base, uses, &mut |order, access| {
            count += 1;
            let capture = &mut self.captures[id];
            if !capture.has_unseen_members
                && let Some((other, piece)) =
                    order.captured_conflict(&mut capture.footprint, lane, epoch, access)
            {
                let (stream, verb) = (order.lane_object(lane), Verb::of(access.write));
                let with_others = piece.with_others();
                cx.check.flag(Problem::Race { stream, verb, other, with_others });
            }
        });
        let group = self.captures[id].grouping.and(self.recording_group(cx.base, track));
        let pieces = if group.is_some() { count * 2 } else { count };
        self.commit(cx, track, (1, pieces), |this, base, site| {
            if group.is_none() && count > 0 && this.tracks[track].segment.is_none() {
                let segment = this.add_node(track, site, Action::Segment(None))?;
                this.tracks[track].segment = Some(segment);
            }
            let segment = this.tracks[track].segment.filter(|_| group.is_none());
            let (graph, at) = (this.captures[id].graph.index(), base.order.next_stamp(lane, site));
            let spot = Spot { graph, at, epoch, segment: segment.map(NodeId::index) };
            if let Some(group) = group {
                this.add_kernel(base, group, track, kind, uses, (site, Spot { epoch: 0, ..spot }))?;
            }
            for_each_use(base, uses, &mut |order, access| {
                #[cfg(feature = "_timeline")]
                order.note_use(site, access);
                let footprint = &mut this.captures[id].footprint;
                order.add_piece(footprint, Piece::new(access, site, spot));
            });
            Ok(())
        })
    }

    /// Captures a task that orders the graph in a way that we cannot see.
    pub(super) fn capture_unseen(
        &mut self,
        cx: &mut AreaCx,
        track: TrackId,
        kind: TaskKind,
    ) -> Verdict {
        self.admit(cx, track, kind)?;
        self.commit(cx, track, (1, 0), |this, _, _| {
            this.require_plan(track, Plan::Blind);
            this.begin_epoch(track);
            this.tracks[track].segment = None;
            Ok(())
        })
    }

    pub(super) fn settle_captured(
        &mut self,
        capture: Id<Capture>,
        code: AclCode,
        site: Site,
        sink: &mut Sink,
    ) {
        let shortages = [
            AclCode::RT_MEMORY_ALLOCATION,
            AclCode::RT_RESOURCE_ALLOC_FAIL,
            AclCode::RT_NO_EVENT_RESOURCE,
            AclCode::RT_NO_STREAM_RESOURCE,
        ];
        if let Some(&Capture { began, .. }) = self.captures.get(capture)
            && shortages.contains(&code)
        {
            self.invalidate(capture, site);
            sink(Finding::new(Problem::Exhausted { code, began }, site));
        }
    }
}
