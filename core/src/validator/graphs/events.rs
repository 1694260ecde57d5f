//! Events in a capture: those that join its streams, and those that reach the world outside.

use super::Graphs;
use super::capture::refuse_stream_kind;
use super::problems::capture::Problem;
use super::records::Capture;
use super::records::Track;
use super::records::{Action, Nesting, NodeId, Plan, TrackId};
use crate::validator::prelude::*;
use crate::validator::runtime::problems::capture_conflicts;

/// The queue entries of a wait that watches memory.
const EXTERNAL_WAIT_ENTRIES: u32 = 4;

/// What capture makes of an event.
enum Role {
    /// It orders streams within a capture.
    Inner(Id<Event>),
    /// An Ex event that no stream can wait for.
    Marker(Id<Event>),
    /// Created with `ACL_EVENT_EXTERNAL`.
    Latch(Id<Event>, SignalId),
    Unknown,
}

impl Graphs<'_> {
    fn role_of(
        &self,
        base: &Validator,
        check: &mut Check,
        track: TrackId,
        event: Option<Id<Event>>,
    ) -> Step<Role> {
        let Some(id) = event else { return Ok(Role::Unknown) };
        let Event { object: event, kind, flags, is_ex, .. } = base.events[id];
        Ok(match kind {
            EventKind::Unknown => Role::Unknown,
            EventKind::Latch(signal) if flags == EventFlags::EXTERNAL => Role::Latch(id, signal),
            EventKind::Marker if is_ex => Role::Marker(id),
            EventKind::Ex => Role::Inner(id),
            EventKind::Plain | EventKind::Latch(_) | EventKind::Marker | EventKind::DeviceOnly => {
                let Track { lane, since, .. } = self.tracks[track];
                let stream = base.order.lane_object(lane);
                let problem = capture_conflicts::Problem::LegacyEvent { event, stream, since };
                return Err(check.reject(problem));
            }
        })
    }

    fn capture_unknown_event(&mut self, cx: &mut AreaCx, track: TrackId) -> Verdict {
        let effect = self.capture_unseen(cx, track, TaskKind::Unknown)?;
        self.lose_sight_of_members(cx.base, self.tracks[track].capture);
        Ok(effect)
    }

    pub(super) fn capture_record(
        &mut self,
        cx: &mut AreaCx,
        track: TrackId,
        event: Option<Id<Event>>,
        is_external: bool,
    ) -> Verdict {
        match self.role_of(cx.base, cx.check, track, event)? {
            Role::Inner(event) if is_external => self.capture_external(cx, track, event, true),
            Role::Inner(event) => self.capture_fork(cx, track, event),
            Role::Latch(event, signal) => {
                self.capture_signal(cx, track, signal, Some(event), SignalOp::Record)
            }
            Role::Marker(event) => {
                cx.check.flag(Problem::EventDropped { event: cx.base.events[event].object });
                cx.check.proceed().map(|()| dispatch::Effect::None)
            }
            Role::Unknown => self.capture_unknown_event(cx, track),
        }
    }

    fn capture_fork(&mut self, cx: &mut AreaCx, track: TrackId, event: Id<Event>) -> Verdict {
        if let Err(stop) = self.admit(cx, track, TaskKind::Other) {
            if !cx.check.refuses() {
                self.ensure_node_room()?;
                self.invalidate(self.tracks[track].capture, cx.check.site);
                let record = self.add_node(track, cx.check.site, Action::FailedFork(event))?;
                self.release_from_capture(cx.base, event);
                cx.base.events[event].captured =
                    Some(InCapture { id: record.cast(), since: cx.check.site });
            }
            return Err(stop);
        }
        cx.base.reclaim_records();
        self.commit(cx, track, (1, 0), |this, base, site| {
            let (lane, epoch) = (this.tracks[track].lane, this.tracks[track].epoch);
            let mark = Some(base.order.record(lane, site)?);
            let fork = Action::Fork { event, mark, epoch, is_awaited: false };
            let record = this.add_node(track, site, fork)?;
            this.release_from_capture(base, event);
            base.events[event].captured = Some(InCapture { id: record.cast(), since: site });
            this.tracks[track].last_record = Some(record);
            Ok(())
        })
    }

    /// From now on a wait for the event no longer refers to a captured record.
    pub(super) fn release_from_capture(&mut self, base: &mut Validator, event: Id<Event>) {
        if let Some(record) = base.events.get_mut(event).and_then(|event| event.captured.take()) {
            self.release_mark(base, record.id.cast());
        }
    }

    pub(super) fn release_mark(&mut self, base: &mut Validator, record: NodeId) {
        if let Action::Fork { mark, .. } = &mut self.nodes[record].action
            && let Some(mark) = mark.take()
        {
            base.order.release(mark);
        }
    }

    /// A wait of a captured stream, other than for a captured record.
    pub(super) fn capture_wait(
        &mut self,
        cx: &mut AreaCx,
        track: TrackId,
        event: Option<Id<Event>>,
        is_external: bool,
    ) -> Verdict {
        let id = match self.role_of(cx.base, cx.check, track, event)? {
            Role::Inner(event) if is_external => {
                return self.capture_external(cx, track, event, false);
            }
            Role::Inner(event) | Role::Marker(event) => event,
            Role::Latch(event, signal) => {
                let op = SignalOp::Wait;
                return self.capture_signal(cx, track, signal, Some(event), op);
            }
            Role::Unknown => return self.capture_unknown_event(cx, track),
        };
        let Event { object: event, latest, .. } = cx.base.events[id];
        let (lane, since) = (self.tracks[track].lane, self.tracks[track].since);
        match latest {
            // A stream that we cannot see may have been captured when it recorded the event.
            Some(mark) if cx.base.order.is_blind(mark) && cx.base.order.open_recordings > 0 => {
                self.capture_unknown_event(cx, track)
            }
            Some(mark) => {
                let (stream, record) =
                    (cx.base.order.lane_object(lane), cx.base.order.mark_site(mark));
                Err(cx.check.reject(Problem::Isolation { event, stream, record, since }))
            }
            None => {
                let stream = cx.base.order.lane_object(lane);
                cx.check.flag(Problem::WaitUnrecorded { event, stream, since });
                cx.check.proceed().map(|()| dispatch::Effect::None)
            }
        }
    }

    /// A wait of any stream for a captured record, which draws the stream into that capture.
    pub(super) fn wait_for_captured(
        &mut self,
        cx: &mut AreaCx,
        stream: Option<Id<Stream>>,
        event: Id<Event>,
        record: NodeId,
    ) -> Verdict {
        let capture = self.tracks[self.nodes[record].track].capture;
        let Some(id) = stream else {
            cx.check.proceed()?;
            self.lose_sight_of_members(cx.base, capture);
            return Err(Stop::NoEffect);
        };
        let (event, recorded) = (cx.base.events[event].object, self.nodes[record].site);
        let stream = cx.base.stream_object(id);
        refuse_stream_kind(cx.base, cx.check, Named::Known(id))?;
        let implicit = Problem::ImplicitDefault { event, record: recorded };
        cx.check.require(!cx.base.streams[id].is_default, implicit)?;
        let joined = match cx.base.streams[id].track() {
            Some(track) if self.tracks[track].capture != capture => {
                let (own, since) = (self.tracks[track].capture, self.tracks[track].since);
                let problem = Problem::Merge { event, stream, record: recorded, since };
                return Err(cx.check.reject_and(problem, |check| {
                    self.invalidate(own, check.site);
                    self.invalidate(capture, check.site);
                }));
            }
            Some(track) => self.admit(cx, track, TaskKind::Other).map(|()| track),
            None => self.join_capture(cx, capture, id),
        };
        let track = joined.inspect_err(|stop| {
            if matches!(stop, Stop::Rejected) && !cx.check.refuses() {
                self.invalidate(capture, cx.check.site);
            }
        })?;
        self.commit(cx, track, (1, 0), |this, base, site| this.add_join(base, track, record, site))
    }

    fn join_capture(
        &mut self,
        cx: &mut AreaCx,
        capture: Id<Capture>,
        id: Id<Stream>,
    ) -> Step<TrackId> {
        let (graph, stream) = (self.captures[capture].graph, cx.base.stream_object(id));
        if let Some(broken) = self.captures[capture].broken {
            return Err(cx.check.reject(Problem::JoinInvalidated { stream, broken }));
        }
        self.check_budget(cx.base, cx.check, self.table[graph].device, Some(graph))?;
        if cx.check.refuses() {
            // The runtime joins first and then fails the wait, but a refused call has no effect.
            self.admit_to(cx, capture, id, None, TaskKind::Other)?;
            cx.check.proceed()?;
        }
        self.ensure_track_room(cx.base)?;
        self.ensure_node_room()?;
        let track = self.add_track(cx.base, capture, id, cx.check.site)?;
        self.admit(cx, track, TaskKind::Other).map(|()| track)
    }

    fn add_join(
        &mut self,
        base: &mut Validator,
        track: TrackId,
        record: NodeId,
        site: Site,
    ) -> Step {
        let fork = &mut self.nodes[record].action;
        let Action::Fork { mark: Some(mark), epoch, is_awaited, .. } = fork else { return Ok(()) };
        *is_awaited = true;
        let (mark, epoch) = (*mark, *epoch);
        self.add_node(track, site, Action::Join(record))?;
        base.order.join_captured(self.tracks[track].lane, site, mark);
        match self.tracks[track].epoch {
            0 => self.tracks[track].epoch = epoch,
            own if epoch != own && epoch != 0 => self.begin_epoch(track),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn capture_reset(
        &mut self,
        cx: &mut AreaCx,
        track: TrackId,
        event: Option<Id<Event>>,
    ) -> Verdict {
        match self.role_of(cx.base, cx.check, track, event)? {
            Role::Latch(event, signal) => {
                self.capture_signal(cx, track, signal, Some(event), SignalOp::Reset)
            }
            Role::Inner(_) | Role::Marker(_) | Role::Unknown => {
                self.capture_unseen(cx, track, TaskKind::Unknown)
            }
        }
    }

    pub(super) fn capture_signal(
        &mut self,
        cx: &mut AreaCx,
        track: TrackId,
        signal: SignalId,
        event: Option<Id<Event>>,
        op: SignalOp,
    ) -> Verdict {
        self.admit(cx, track, TaskKind::Other)?;
        self.commit(cx, track, (1, 0), |this, base, site| {
            let action = Action::Signal { signal: base.order.share_signal(signal), event, op };
            this.add_outside_node(base, track, site, action, op == SignalOp::Wait)
        })
    }

    fn capture_external(
        &mut self,
        cx: &mut AreaCx,
        track: TrackId,
        id: Id<Event>,
        is_record: bool,
    ) -> Verdict {
        let capture = &self.captures[self.tracks[track].capture];
        let in_branch = matches!(capture.nesting, Nesting::Branch(_));
        cx.check
            .require(!in_branch, Problem::ExternalUnsupported { why: "a branch of a graph" })?;
        if let Some(chip) = cx.base.settings.chip_without(Feature::SoftwareQueues) {
            return Err(cx.check.reject(Problem::ExternalUnsupported { why: chip.name() }));
        }
        let Event { object: event, latest, is_external, graph_uses, .. } = cx.base.events[id];
        if graph_uses > 0
            && let Some(first) = self.first_use(capture.graph, id)
        {
            return Err(cx.check.reject(Problem::ExternalTwice { event, first }));
        }
        if let Some(mark) = latest.filter(|_| !is_external) {
            let record = cx.base.order.mark_site(mark);
            return Err(cx.check.reject(Problem::ExternalAfterRecord { event, record }));
        }
        cx.base.events[id].is_external |= !cx.check.refuses();
        self.admit(cx, track, TaskKind::Other)?;
        let entries = if is_record { 1 } else { EXTERNAL_WAIT_ENTRIES };
        self.commit(cx, track, (entries, 0), |this, base, site| {
            base.events[id].is_external = true;
            let action = Action::External { event: id, is_record };
            this.add_outside_node(base, track, site, action, !is_record)
        })
    }

    fn add_outside_node(
        &mut self,
        base: &mut Validator,
        track: TrackId,
        site: Site,
        action: Action,
        is_wait: bool,
    ) -> Step {
        self.add_node(track, site, action)?;
        action.outside_event().into_iter().for_each(|event| base.events[event].graph_uses += 1);
        self.require_plan(track, Plan::Segments);
        if is_wait {
            self.begin_epoch(track);
        }
        Ok(())
    }
}
