//! Events in a capture: those that join its streams, and those that reach the world outside.

use aclguard_hal::EventFlags;

use super::problems::capture::Problem;
use super::records::{Action, Nesting, NodeId, Plan, TrackId};
use crate::chip::Feature;
use crate::finding::Site;
use crate::order::SignalId;
use crate::storage::Id;
use crate::validator::runtime::problems::capture_conflicts;
use crate::validator::runtime::{Event, EventKind, Named, SignalOp, Stream, TaskKind};
use crate::validator::{Check, Step, Stop, Validator, Verdict, dispatch};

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

impl Validator<'_> {
    fn role_of(&self, check: &mut Check, track: TrackId, event: Option<Id<Event>>) -> Step<Role> {
        let Some(id) = event else { return Ok(Role::Unknown) };
        let Event { object: event, kind, flags, is_ex, .. } = self.events[id];
        Ok(match kind {
            EventKind::Unknown => Role::Unknown,
            EventKind::Latch(signal) if flags == EventFlags::EXTERNAL => Role::Latch(id, signal),
            EventKind::Marker if is_ex => Role::Marker(id),
            EventKind::Ex => Role::Inner(id),
            EventKind::Plain | EventKind::Latch(_) | EventKind::Marker | EventKind::DeviceOnly => {
                let track = &self.graphs.tracks[track];
                let (stream, since) = (self.order.lane_object(track.lane), track.since);
                return Err(check.reject(capture_conflicts::Problem::LegacyEvent {
                    event,
                    stream,
                    since,
                }));
            }
        })
    }

    fn capture_unknown_event(&mut self, check: &mut Check, track: TrackId) -> Verdict {
        let effect = self.capture_unseen(check, track, TaskKind::Unknown)?;
        self.lose_sight_of_members(self.graphs.tracks[track].capture);
        Ok(effect)
    }

    pub(super) fn capture_record(
        &mut self,
        check: &mut Check,
        track: TrackId,
        event: Option<Id<Event>>,
        is_external: bool,
    ) -> Verdict {
        match self.role_of(check, track, event)? {
            Role::Inner(event) if is_external => self.capture_external(check, track, event, true),
            Role::Inner(event) => self.capture_fork(check, track, event),
            Role::Latch(event, signal) => {
                self.capture_signal(check, track, signal, Some(event), SignalOp::Record)
            }
            Role::Marker(event) => {
                check.flag(Problem::EventDropped { event: self.events[event].object });
                check.proceed().map(|()| dispatch::Effect::None)
            }
            Role::Unknown => self.capture_unknown_event(check, track),
        }
    }

    fn capture_fork(&mut self, check: &mut Check, track: TrackId, event: Id<Event>) -> Verdict {
        if let Err(stop) = self.admit(check, track, TaskKind::Other) {
            if !check.refuses() {
                self.ensure_node_room()?;
                self.invalidate(self.graphs.tracks[track].capture, check.site);
                let record = self.add_node(track, check.site, Action::FailedFork(event))?;
                self.release_from_capture(event);
                self.events[event].captured = Some(record);
            }
            return Err(stop);
        }
        self.reclaim_records();
        self.commit(check, track, (1, 0), |this, site| {
            let (lane, epoch) = (this.graphs.tracks[track].lane, this.graphs.tracks[track].epoch);
            let mark = Some(this.order.record(lane, site)?);
            let fork = Action::Fork { event, mark, epoch, is_awaited: false };
            let record = this.add_node(track, site, fork)?;
            this.release_from_capture(event);
            this.events[event].captured = Some(record);
            this.graphs.tracks[track].last_record = Some(record);
            Ok(())
        })
    }

    /// From now on a wait for the event no longer refers to a captured record.
    pub(super) fn release_from_capture(&mut self, event: Id<Event>) {
        if let Some(record) = self.events.get_mut(event).and_then(|event| event.captured.take()) {
            self.release_mark(record);
        }
    }

    pub(super) fn release_mark(&mut self, record: NodeId) {
        if let Action::Fork { mark, .. } = &mut self.graphs.nodes[record].action
            && let Some(mark) = mark.take()
        {
            self.order.release(mark);
        }
    }

    /// A wait of a captured stream, other than for a captured record.
    pub(super) fn capture_wait(
        &mut self,
        check: &mut Check,
        track: TrackId,
        event: Option<Id<Event>>,
        is_external: bool,
    ) -> Verdict {
        let id = match self.role_of(check, track, event)? {
            Role::Inner(event) if is_external => {
                return self.capture_external(check, track, event, false);
            }
            Role::Inner(event) | Role::Marker(event) => event,
            Role::Latch(event, signal) => {
                return self.capture_signal(check, track, signal, Some(event), SignalOp::Wait);
            }
            Role::Unknown => return self.capture_unknown_event(check, track),
        };
        let Event { object: event, latest, .. } = self.events[id];
        let (lane, since) = (self.graphs.tracks[track].lane, self.graphs.tracks[track].since);
        match latest {
            // A stream that we cannot see may have been captured when it recorded the event.
            Some(mark) if self.order.is_blind(mark) && self.order.open_recordings > 0 => {
                self.capture_unknown_event(check, track)
            }
            Some(mark) => {
                let (stream, record) = (self.order.lane_object(lane), self.order.mark_site(mark));
                Err(check.reject(Problem::Isolation { event, stream, record, since }))
            }
            None => {
                check.flag(Problem::WaitUnrecorded {
                    event,
                    stream: self.order.lane_object(lane),
                    since,
                });
                check.proceed().map(|()| dispatch::Effect::None)
            }
        }
    }

    /// A wait of any stream for a captured record, which draws the stream into that capture.
    pub(super) fn wait_for_captured(
        &mut self,
        check: &mut Check,
        stream: Option<Id<Stream>>,
        event: Id<Event>,
        record: NodeId,
    ) -> Verdict {
        let capture = self.graphs.tracks[self.graphs.nodes[record].track].capture;
        let Some(id) = stream else {
            check.proceed()?;
            self.lose_sight_of_members(capture);
            return Err(Stop::NoEffect);
        };
        let (event, recorded) = (self.events[event].object, self.graphs.nodes[record].site);
        let stream = self.stream_object(id);
        self.refuse_stream_kind(check, Named::Known(id))?;
        let implicit = Problem::ImplicitDefault { event, record: recorded };
        check.require(!self.streams[id].is_default, implicit)?;
        let joined = match self.streams[id].track {
            Some(track) if self.graphs.tracks[track].capture != capture => {
                let (own, since) =
                    (self.graphs.tracks[track].capture, self.graphs.tracks[track].since);
                let problem = Problem::Merge { event, stream, record: recorded, since };
                return Err(self.reject_and(check, problem, |this, check| {
                    this.invalidate(own, check.site);
                    this.invalidate(capture, check.site);
                }));
            }
            Some(track) => self.admit(check, track, TaskKind::Other).map(|()| track),
            None => self.join_capture(check, capture, id),
        };
        let track = joined.inspect_err(|stop| {
            if matches!(stop, Stop::Rejected) && !check.refuses() {
                self.invalidate(capture, check.site);
            }
        })?;
        self.commit(check, track, (1, 0), |this, site| this.add_join(track, record, site))
    }

    fn join_capture(
        &mut self,
        check: &mut Check,
        capture: Id<super::records::Capture>,
        id: Id<Stream>,
    ) -> Step<TrackId> {
        let (graph, stream) = (self.graphs.captures[capture].graph, self.stream_object(id));
        if let Some(broken) = self.graphs.captures[capture].broken {
            return Err(check.reject(Problem::JoinInvalidated { stream, broken }));
        }
        self.check_budget(check, self.graphs.table[graph].device, Some(graph))?;
        if check.refuses() {
            // The runtime joins first and then fails the wait, but a refused call has no effect.
            self.admit_to(check, capture, id, None, TaskKind::Other)?;
            check.proceed()?;
        }
        self.ensure_track_room()?;
        self.ensure_node_room()?;
        let track = self.add_track(capture, id, check.site)?;
        self.admit(check, track, TaskKind::Other).map(|()| track)
    }

    fn add_join(&mut self, track: TrackId, record: NodeId, site: Site) -> Step<()> {
        let Action::Fork { mark: Some(mark), epoch, is_awaited, .. } =
            &mut self.graphs.nodes[record].action
        else {
            return Ok(());
        };
        *is_awaited = true;
        let (mark, epoch) = (*mark, *epoch);
        self.add_node(track, site, Action::Join(record))?;
        self.order.join_captured(self.graphs.tracks[track].lane, site, mark);
        match self.graphs.tracks[track].epoch {
            0 => self.graphs.tracks[track].epoch = epoch,
            own if epoch != own && epoch != 0 => self.begin_epoch(track),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn capture_reset(
        &mut self,
        check: &mut Check,
        track: TrackId,
        event: Option<Id<Event>>,
    ) -> Verdict {
        match self.role_of(check, track, event)? {
            Role::Latch(event, signal) => {
                self.capture_signal(check, track, signal, Some(event), SignalOp::Reset)
            }
            Role::Inner(_) | Role::Marker(_) | Role::Unknown => {
                self.capture_unseen(check, track, TaskKind::Unknown)
            }
        }
    }

    pub(super) fn capture_signal(
        &mut self,
        check: &mut Check,
        track: TrackId,
        signal: SignalId,
        event: Option<Id<Event>>,
        op: SignalOp,
    ) -> Verdict {
        self.admit(check, track, TaskKind::Other)?;
        self.commit(check, track, (1, 0), |this, site| {
            let action = Action::Signal { signal: this.order.share_signal(signal), event, op };
            this.add_outside_node(track, site, action, op == SignalOp::Wait)
        })
    }

    fn capture_external(
        &mut self,
        check: &mut Check,
        track: TrackId,
        id: Id<Event>,
        is_record: bool,
    ) -> Verdict {
        let capture = &self.graphs.captures[self.graphs.tracks[track].capture];
        let in_branch = matches!(capture.nesting, Nesting::Branch(_));
        check.require(!in_branch, Problem::ExternalUnsupported { why: "a branch of a graph" })?;
        if let Some(chip) = self.chip_without(Feature::SoftwareQueues) {
            return Err(check.reject(Problem::ExternalUnsupported { why: chip.name() }));
        }
        let Event { object: event, latest, is_external, graph_uses, .. } = self.events[id];
        if graph_uses > 0
            && let Some(first) = self.graphs.first_use(capture.graph, id)
        {
            return Err(check.reject(Problem::ExternalTwice { event, first }));
        }
        if let Some(mark) = latest.filter(|_| !is_external) {
            let record = self.order.mark_site(mark);
            return Err(check.reject(Problem::ExternalAfterRecord { event, record }));
        }
        self.events[id].is_external |= !check.refuses();
        self.admit(check, track, TaskKind::Other)?;
        let entries = if is_record { 1 } else { EXTERNAL_WAIT_ENTRIES };
        self.commit(check, track, (entries, 0), |this, site| {
            this.events[id].is_external = true;
            this.add_outside_node(
                track,
                site,
                Action::External { event: id, is_record },
                !is_record,
            )
        })
    }

    fn add_outside_node(
        &mut self,
        track: TrackId,
        site: Site,
        action: Action,
        is_wait: bool,
    ) -> Step<()> {
        self.add_node(track, site, action)?;
        action.outside_event().into_iter().for_each(|event| self.events[event].graph_uses += 1);
        self.require_plan(track, Plan::Segments);
        if is_wait {
            self.begin_epoch(track);
        }
        Ok(())
    }
}
