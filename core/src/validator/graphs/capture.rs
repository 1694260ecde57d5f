//! Beginning, joining and ending a capture.

use aclguard_hal::CaptureMode;

use super::Effect;
use super::problems::capture::Problem;
use super::records::{Action, Capture, Chain, Graph, Nesting, Plan, Track, TrackId};
use crate::TableKind;
use crate::finding::{Object, ObjectKind, Sink, Site};
use crate::order::Cover;
use crate::storage::Id;
use crate::validator::call::Handle;
use crate::validator::runtime::{Context, Grouping, Named, Stream};
use crate::validator::{Check, Origin, Step, Stop, Validator, Verdict, dispatch};

impl Validator<'_> {
    pub(super) fn refuse_stream_kind(&self, check: &mut Check, named: Named) -> Step<()> {
        let Named::Known(stream) = named else { return Ok(()) };
        let problem = Problem::StreamKind { stream: self.stream_object(stream) };
        check.require(self.streams[stream].can_be_captured, problem)
    }

    /// The checks that the beginning and the end share, from the context on.
    fn capturable_stream(&mut self, check: &mut Check, named: Named) -> Step<Option<Id<Stream>>> {
        let Some(stream) = self.own_stream(check, named)? else { return Ok(None) };
        self.refuse_bound(check, stream)?;
        check.require(!self.streams[stream].is_default, Problem::DefaultStream {})?;
        Ok(Some(stream))
    }

    pub(super) fn begin_capture(
        &mut self,
        check: &mut Check,
        handle: Handle,
        mode: Option<i64>,
        is_branch: bool,
    ) -> Verdict {
        let named = self.name_capture_stream(check, handle)?;
        // An unknown mode forbids nothing.
        let mode = super::modes::checked_mode(check, mode)?.unwrap_or(CaptureMode::Relaxed);
        self.refuse_stream_kind(check, named)?;
        let Some(stream) = self.capturable_stream(check, named)? else {
            check.proceed()?;
            self.graphs.unseen_captures += 1;
            self.order.open_recordings += 1;
            return Ok(dispatch::Effect::None);
        };
        self.refuse_in_capture(check, named, |stream, since| Problem::AlreadyActive {
            stream,
            since,
        })?;
        let Stream { context, device, .. } = self.streams[stream];
        self.check_budget(check, device, None)?;
        check.proceed()?;
        let (site, thread) = (check.site, check.thread);
        if check.refuses() && self.graphs.host_lane.is_none() && self.graphs.table.has_room() {
            let host = Object { kind: ObjectKind::Host, created: site };
            self.graphs.host_lane =
                Some(self.order.open_lane(host, Cover::Never).ok_or(TableKind::Graphs)?);
        }
        self.ensure_track_room()?;
        let object = Object { kind: ObjectKind::Graph, created: site };
        let replays = (self.graphs.table.has_room().then(|| self.order.open_region(object)))
            .flatten()
            .ok_or(TableKind::Graphs)?;
        if let Err(full) = self.enter_mode(thread, mode, site) {
            self.order.close_region(replays);
            return Err(full);
        }
        let nesting =
            if is_branch { Nesting::Branch(self.only_branching()) } else { Nesting::Plain };
        let graph = Graph {
            object,
            context,
            device,
            capture: None,
            plan: Plan::Whole,
            replays,
            tracks: None,
            nodes: Chain::default(),
            groups: None,
            streams: 0,
            lost_event: None,
            leak_reported: is_branch,
        };
        let graph = self.graphs.table.insert(graph).ok_or(TableKind::Graphs)?;
        let capture = Capture {
            graph,
            began: site,
            thread,
            mode,
            nesting,
            footprint: None,
            epochs: 0,
            broken: None,
            group_error: None,
            grouping: None,
            has_unseen_members: false,
        };
        let capture = self.graphs.captures.insert(capture).ok_or(TableKind::Graphs)?;
        self.graphs.table[graph].capture = Some(capture);
        self.add_track(capture, stream, site)?;
        Ok(Effect::Begin(graph).into())
    }

    fn only_branching(&self) -> Option<Id<Capture>> {
        let captures = &self.graphs.captures;
        let mut branching = captures.ids().filter(|&id| captures[id].nesting == Nesting::Branching);
        branching.next().filter(|_| branching.next().is_none())
    }

    pub(super) fn ensure_track_room(&mut self) -> Step<()> {
        let has_room = self.graphs.tracks.has_room(1) && self.order.has_room_for_lane();
        if has_room { Ok(()) } else { Err(TableKind::Graphs.into()) }
    }

    /// Draws a stream into a capture.
    pub(super) fn add_track(
        &mut self,
        capture: Id<Capture>,
        stream: Id<Stream>,
        since: Site,
    ) -> Step<TrackId> {
        let graph = self.graphs.captures[capture].graph;
        let origin = self.graphs.table[graph].tracks;
        let lane = self.order.open_lane(self.stream_object(stream), Cover::Never);
        let track = Track {
            capture,
            stream,
            lane: lane.ok_or(TableKind::Graphs)?,
            since,
            epoch: 0,
            segment: None,
            last_task: since,
            last_record: None,
            entries: 0,
            next: origin.and_then(|origin| self.graphs.tracks[origin].next),
        };
        let track = self.graphs.tracks.insert(track).ok_or(TableKind::Graphs)?;
        match origin {
            Some(origin) => self.graphs.tracks[origin].next = Some(track),
            None => self.graphs.table[graph].tracks = Some(track),
        }
        self.streams[stream].track = Some(track);
        self.add_internal_stream(graph);
        Ok(track)
    }

    pub(super) fn origin_object(&self, capture: Id<Capture>) -> Object {
        let graph = &self.graphs.table[self.graphs.captures[capture].graph];
        let origin = self.graphs.tracks_from(graph.tracks).next();
        origin.map_or(graph.object, |origin| self.order.lane_object(origin.lane))
    }

    pub(super) fn undo_begin(&mut self, graph: Id<Graph>, origin: Origin, sink: &mut Sink) {
        if let Some(capture) = self.graphs.table.get(graph).and_then(|graph| graph.capture) {
            self.leave_mode(origin.thread, self.graphs.captures[capture].mode);
            self.remove_graph(graph, origin.site, sink);
        }
    }

    pub(super) fn end_capture(
        &mut self,
        check: &mut Check,
        handle: Handle,
        has_output: bool,
        force: bool,
    ) -> Verdict {
        let named = self.name_capture_stream(check, handle)?;
        self.refuse_stream_kind(check, named)?;
        let track =
            if let Named::Known(stream) = named { self.streams[stream].track } else { None };
        let id = track.map(|track| self.graphs.tracks[track].capture);
        if let Some(&Capture { began, nesting, .. }) = id.map(|id| &self.graphs.captures[id]) {
            let needs_none = matches!(nesting, Nesting::Branch(_));
            check.require(has_output || needs_none, Problem::EndNullOutput { began })?;
        }
        let stream = self.capturable_stream(check, named)?;
        let (Some(track), Some(id)) = (track, id) else { return self.end_unseen(check, stream) };
        let Capture { graph, began, thread, mode, nesting, .. } = self.graphs.captures[id];
        if self.graphs.table[graph].tracks != Some(track) {
            let Track { lane, since: joined, .. } = self.graphs.tracks[track];
            let (stream, origin) = (self.order.lane_object(lane), self.origin_object(id));
            return Err(check.reject(Problem::EndNotOrigin { stream, origin, began, joined }));
        }
        if thread != check.thread && mode != CaptureMode::Relaxed {
            return Err(self.reject_and(
                check,
                Problem::EndWrongThread { began },
                |this, check| {
                    // The runtime counts the end against the wrong thread, and keeps the graph.
                    this.leave_mode(check.thread, mode);
                    this.forget_capture(id);
                },
            ));
        }
        if let Some(problem) = self.flaw_of(id).filter(|_| !force) {
            return Err(self.reject_and(check, problem, |this, check| {
                this.leave_mode(check.thread, mode);
                this.remove_graph(graph, check.site, check.sink);
            }));
        }
        let resets = self.count_resets(graph);
        if !force && let Err(stop) = self.check_room_in_queue(check, track, resets) {
            if !check.refuses() {
                self.leave_mode(check.thread, mode);
                self.remove_graph(graph, check.site, check.sink);
            }
            return Err(stop);
        }
        check.proceed_even_if_failed()?;
        self.leave_mode(check.thread, mode);
        if let Nesting::Branch(_) = nesting {
            self.remove_graph(graph, check.site, check.sink);
            return Ok(dispatch::Effect::None);
        }
        (0..resets).for_each(|_| self.charge(track, 1));
        self.close_capture(id);
        self.graphs.table[graph].object.created = check.site;
        Ok(Effect::End(graph).into())
    }

    /// An end on a stream that is in no capture that we know of.
    fn end_unseen(&mut self, check: &mut Check, stream: Option<Id<Stream>>) -> Verdict {
        if let Some(known) = stream.filter(|_| !self.may_be_captured_unseen(stream)) {
            return Err(check.reject(Problem::NotActive { stream: self.stream_object(known) }));
        }
        check.proceed()?;
        if self.graphs.unseen_captures > 0 {
            self.graphs.unseen_captures -= 1;
            self.order.open_recordings -= 1;
        } else if stream.is_none() {
            // The handle may be that of any stream that this thread is capturing.
            while let Some(id) = self.capture_by(check.thread, None) {
                self.leave_mode(check.thread, self.graphs.captures[id].mode);
                self.forget_capture(id);
            }
        }
        Err(Stop::NoEffect)
    }

    /// An open capture that `thread` began, in `context` if one is given.
    pub(super) fn capture_by(
        &self,
        thread: u64,
        context: Option<Id<Context>>,
    ) -> Option<Id<Capture>> {
        self.graphs.captures.ids().find(|&id| {
            let capture = &self.graphs.captures[id];
            capture.thread == thread
                && (context.is_none() || self.graphs.table[capture.graph].context == context)
        })
    }

    /// Ends a capture whose graph lives on in a state that we cannot tell.
    fn forget_capture(&mut self, id: Id<Capture>) {
        let graph = &mut self.graphs.table[self.graphs.captures[id].graph];
        (graph.plan, graph.leak_reported) = (Plan::Blind, true);
        self.close_capture(id);
    }

    /// Why a capture cannot become a graph, in the order of the runtime's checks.
    fn flaw_of(&self, id: Id<Capture>) -> Option<Problem> {
        let Capture { graph, began, broken, grouping, has_unseen_members, .. } =
            self.graphs.captures[id];
        if let Some(broken) = broken {
            return Some(Problem::Invalidated { began, broken });
        }
        let mut captures = self.graphs.captures.values();
        if let Some(branch) = captures.find(|other| other.nesting == Nesting::Branch(Some(id))) {
            return Some(Problem::OpenSubgraph { began: branch.began });
        }
        if let Some(track) = grouping {
            let (stream, since) = self.open_group_of(track);
            return Some(Problem::OpenGroup { stream, since });
        }
        let origin = self.origin_object(id);
        let joined = self.graphs.tracks_from(self.graphs.table[graph].tracks).skip(1);
        // A stream that waits for another's last record has a later last record itself, so if all
        // of them are awaited, every chain of them ends at the origin.
        joined.filter(|_| !has_unseen_members).find_map(|track| {
            let (stream, joined, last) =
                (self.order.lane_object(track.lane), track.since, track.last_task);
            match track.last_record.map(|record| self.graphs.nodes[record].action) {
                Some(Action::Fork { is_awaited: true, .. }) => None,
                Some(_) => Some(Problem::RecordNotAwaited { stream, origin, joined, record: last }),
                None => Some(Problem::Unjoined { stream, origin, joined, last }),
            }
        })
    }

    /// Lets the streams and events of a capture go, and leaves its graph ready to be replayed.
    pub(super) fn close_capture(&mut self, id: Id<Capture>) {
        let Some(capture) = self.graphs.captures.remove(id) else { return };
        self.order.open_recordings -= u32::from(capture.has_unseen_members);
        let graph = &mut self.graphs.table[capture.graph];
        graph.capture = None;
        let (mut track, mut node) = (graph.tracks, graph.nodes.first);
        while let Some(Track { stream, next, .. }) = track.map(|track| &self.graphs.tracks[track]) {
            if let Some(stream) = self.streams.get_mut(*stream) {
                stream.track = None;
            }
            track = *next;
        }
        if let Some(track) = capture.grouping
            && let Some(stream) = self.streams.get(self.graphs.tracks[track].stream)
            && let Grouping::Recording { group, .. } = stream.grouping
        {
            self.remove_last_group(group);
        }
        while let Some(link) = node {
            node = self.graphs.nodes[link].next;
            // The runtime does so even for an event that another capture has recorded since.
            if let Action::Fork { event, .. } | Action::FailedFork(event) =
                self.graphs.nodes[link].action
            {
                self.release_from_capture(event);
                self.release_mark(link);
            }
        }
        self.summarise(capture.graph, capture.footprint);
    }

    pub(super) fn capture_info(&mut self, check: &mut Check, handle: Handle) -> Verdict {
        let Named::Known(stream) = self.name_capture_stream(check, handle)? else {
            return Err(Stop::NoEffect);
        };
        check.proceed()?;
        Ok(match self.streams[stream].track {
            Some(track) => Effect::GetGraph(self.graphs.graph_of(track)).into(),
            None if self.may_be_captured_unseen(Some(stream)) => dispatch::Effect::None,
            None => dispatch::Effect::Give(0),
        })
    }

    /// Returns the handle that the graph already had, if we make them up.
    pub(super) fn give_graph(&mut self, graph: Id<Graph>, raw: u64) -> Option<u64> {
        let known = self.graphs.table.key(graph).filter(|_| self.makes_up_handles());
        self.destroyed.revive(
            &mut self.graphs.table,
            graph,
            known.or(Some(raw).filter(|&it| it != 0)),
        );
        known
    }

    /// Marks a capture as one that will give no graph.
    pub(super) fn invalidate(&mut self, capture: Id<Capture>, site: Site) {
        self.graphs.captures[capture].broken.get_or_insert(site);
    }

    /// The capture holds a record or a wait that may join it to streams that we cannot see.
    pub(super) fn lose_sight_of_members(&mut self, id: Id<Capture>) {
        let capture = &mut self.graphs.captures[id];
        self.graphs.table[capture.graph].plan = Plan::Blind;
        if !core::mem::replace(&mut capture.has_unseen_members, true) {
            self.order.open_recordings += 1;
        }
    }
}
