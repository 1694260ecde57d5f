//! The tasks that a captured stream is given.

use aclguard_hal::AclCode;

use super::Effect;
use super::problems::capture::Problem;
use super::problems::groups;
use super::records::{Action, Capture, Nesting, Node, NodeId, Plan, TrackId};
use crate::finding::{Finding, Sink, Site, Verb};
use crate::order::{Piece, Spot, Use};
use crate::storage::Id;
use crate::validator::runtime::{Grouping, Stream, TaskKind, Uses, Work};
use crate::validator::{Check, Step, Stop, Validator, Verdict, dispatch};
use crate::{Full, TableKind};

impl Validator<'_> {
    pub(super) fn for_each_use(&mut self, uses: Uses<'_>, mut step: impl FnMut(&mut Self, Use)) {
        for index in 0..uses.len() {
            let access = match uses {
                Uses::Resolved(uses) => uses[index],
                Uses::Operands(operands) => self.operand_use(&operands[index]),
            };
            access.into_iter().for_each(|access| step(self, access));
        }
    }

    pub(super) fn capture_or_update(
        &mut self,
        check: &mut Check,
        stream: Option<Id<Stream>>,
        work: Work<'_>,
    ) -> Step<Option<dispatch::Effect>> {
        if let Work::Wait { event: Some(event), is_external: false } = work
            && let Some(record) = self.events[event].captured
        {
            return self.wait_for_captured(check, stream, event, record).map(Some);
        }
        let Some(id) = stream else { return Ok(None) };
        let Stream { track, grouping, is_default, context, .. } = self.streams[id];
        if let (Work::Task(kind, uses), Grouping::Updating { group, since }) = (work, grouping) {
            return self.update_kernel(check, id, (group, since), kind, uses).map(Some);
        }
        let Some(track) = track else {
            self.refuse_in_update(check, id, work)?;
            if is_default && let Some(capture) = self.capture_by(check.thread, context) {
                let (origin, began) =
                    (self.origin_object(capture), self.graphs.captures[capture].began);
                check.flag(Problem::DefaultStreamWork { origin, began });
            }
            return Ok(None);
        };
        match work {
            Work::Task(kind, uses) => self.capture_task(check, track, kind, uses),
            Work::Record { event, is_external } => {
                self.capture_record(check, track, event, is_external)
            }
            Work::Wait { event, is_external } => {
                self.capture_wait(check, track, event, is_external)
            }
            Work::Reset(event) => self.capture_reset(check, track, event),
            Work::Notify(Some(signal), op) => self.capture_signal(check, track, signal, None, op),
            Work::Notify(None, _) | Work::UnseenWait | Work::Callback | Work::Conditional => {
                let effect = self.capture_unseen(check, track, TaskKind::Other)?;
                let capture = &mut self.graphs.captures[self.graphs.tracks[track].capture];
                if matches!(work, Work::Conditional) && capture.nesting == Nesting::Plain {
                    capture.nesting = Nesting::Branching;
                }
                Ok(effect)
            }
        }
        .map(Some)
    }

    /// The runtime's checks when a captured stream is to get one more task.
    pub(super) fn admit(&mut self, check: &mut Check, track: TrackId, kind: TaskKind) -> Step<()> {
        let (stream, id) = (self.graphs.tracks[track].stream, self.graphs.tracks[track].capture);
        self.admit_to(check, id, stream, Some(track), kind)
    }

    /// As [`admit`](Self::admit), for a stream that may not have joined yet.
    pub(super) fn admit_to(
        &mut self,
        check: &mut Check,
        id: Id<Capture>,
        stream: Id<Stream>,
        track: Option<TrackId>,
        kind: TaskKind,
    ) -> Step<()> {
        self.refuse_in_update(check, stream, Work::Task(kind, Uses::Resolved(&[])))?;
        let grouping = self.graphs.captures[id].grouping;
        if let Some(other) = grouping.filter(|_| grouping != track) {
            let (grouping, since) = self.open_group_of(other);
            let stream = self.stream_object(stream);
            let problem = groups::Problem::Interrupted { stream, grouping, since };
            return Err(self.spoil_groups(check, id, problem, AclCode::STREAM_TASK_GROUP_INTR));
        }
        let Some(track) = track else { return Ok(()) };
        self.check_room_in_queue(check, track, 1)?;
        if grouping.is_some() && kind.is_surely_no_kernel() {
            let problem = groups::Problem::TaskKind { since: self.open_group_of(track).1 };
            return Err(self.spoil_groups(check, id, problem, AclCode::RT_TASK_TYPE_NOT_SUPPORT));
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
        self.reject_and(check, problem, |this, check| {
            this.invalidate(capture, check.site);
            this.graphs.captures[capture].group_error = Some((code, check.site));
        })
    }

    /// Runs `add` if the checks allow it, and there is room for a node and for `pieces`. A call
    /// that is known to have failed adds nothing, but its code may tell that the capture is spoilt.
    pub(super) fn commit(
        &mut self,
        check: &mut Check,
        track: TrackId,
        (entries, pieces): (u32, usize),
        add: impl FnOnce(&mut Self, Site) -> Step<()>,
    ) -> Verdict {
        check.proceed_even_if_failed()?;
        if check.proceed().is_ok() {
            self.ensure_node_room()?;
            self.order.ensure_piece_room(pieces)?;
            let last_record = self.graphs.tracks[track].last_record.take();
            if let Err(full) = add(self, check.site) {
                self.graphs.tracks[track].last_record = last_record;
                return Err(full);
            }
            #[cfg(feature = "_timeline")]
            self.order.note_task(self.graphs.tracks[track].lane, check.site);
            self.graphs.tracks[track].last_task = check.site;
            self.charge(track, entries);
        }
        Ok(Effect::Captured(self.graphs.tracks[track].capture).into())
    }

    pub(super) fn ensure_node_room(&self) -> Result<(), Full> {
        if self.graphs.nodes.has_room(1) { Ok(()) } else { Err(Full(TableKind::Captured)) }
    }

    /// Adds to the graph's order, which ends the track's segment.
    pub(super) fn add_node(&mut self, track: TrackId, site: Site, action: Action) -> Step<NodeId> {
        let node = Node { track, site, action, next: None };
        let node = self.graphs.nodes.insert(node).ok_or(TableKind::Captured)?;
        let graph = self.graphs.graph_of(track);
        let mut chain = self.graphs.table[graph].nodes;
        self.graphs.append(&mut chain, node);
        self.graphs.table[graph].nodes = chain;
        self.graphs.tracks[track].segment = None;
        Ok(node)
    }

    /// The track's later tasks come after something that its earlier ones do not.
    pub(super) fn begin_epoch(&mut self, track: TrackId) {
        let track = &mut self.graphs.tracks[track];
        let epochs = &mut self.graphs.captures[track.capture].epochs;
        *epochs = epochs.saturating_add(1);
        track.epoch = *epochs;
    }

    pub(super) fn require_plan(&mut self, track: TrackId, plan: Plan) {
        let graph = self.graphs.graph_of(track);
        let graph = &mut self.graphs.table[graph];
        graph.plan = graph.plan.max(plan);
    }

    fn capture_task(
        &mut self,
        check: &mut Check,
        track: TrackId,
        kind: TaskKind,
        uses: Uses<'_>,
    ) -> Verdict {
        self.admit(check, track, kind)?;
        let (id, lane, epoch) = {
            let track = &self.graphs.tracks[track];
            (track.capture, track.lane, track.epoch)
        };
        let mut count = 0;
        self.for_each_use(uses, |this, access| {
            count += 1;
            let capture = &mut this.graphs.captures[id];
            if !capture.has_unseen_members
                && let Some((other, piece)) =
                    this.order.captured_conflict(&mut capture.footprint, lane, epoch, access)
            {
                let (stream, verb) = (this.order.lane_object(lane), Verb::of(access.write));
                check.flag(Problem::Race { stream, verb, other, with_others: piece.with_others() });
            }
        });
        let group = self.graphs.captures[id].grouping.and(self.recording_group(track));
        let pieces = if group.is_some() { count * 2 } else { count };
        self.commit(check, track, (1, pieces), |this, site| {
            if group.is_none() && count > 0 && this.graphs.tracks[track].segment.is_none() {
                let segment = this.add_node(track, site, Action::Segment(None))?;
                this.graphs.tracks[track].segment = Some(segment);
            }
            let segment = this.graphs.tracks[track].segment.filter(|_| group.is_none());
            let spot = Spot {
                graph: this.graphs.captures[id].graph.index(),
                at: this.order.next_stamp(lane, site),
                epoch,
                segment: segment.map(NodeId::index),
            };
            if let Some(group) = group {
                this.add_kernel(group, track, kind, uses, (site, Spot { epoch: 0, ..spot }))?;
            }
            this.for_each_use(uses, |this, access| {
                #[cfg(feature = "_timeline")]
                this.order.note_use(site, access);
                let footprint = &mut this.graphs.captures[id].footprint;
                this.order.add_piece(footprint, Piece::new(access, site, spot));
            });
            Ok(())
        })
    }

    /// Captures a task that orders the graph in a way that we cannot see.
    pub(super) fn capture_unseen(
        &mut self,
        check: &mut Check,
        track: TrackId,
        kind: TaskKind,
    ) -> Verdict {
        self.admit(check, track, kind)?;
        self.commit(check, track, (1, 0), |this, _| {
            this.require_plan(track, Plan::Blind);
            this.begin_epoch(track);
            this.graphs.tracks[track].segment = None;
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
        if let Some(&Capture { began, .. }) = self.graphs.captures.get(capture)
            && shortages.contains(&code)
        {
            self.invalidate(capture, site);
            sink(Finding::new(Problem::Exhausted { code, began }, site));
        }
    }
}
