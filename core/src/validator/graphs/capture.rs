//! Beginning, joining and ending a capture.

use super::modes::{enter_mode, leave_mode};
use super::problems::capture::Problem;
use super::records::{Action, Capture, Chain, Graph, Nesting, Plan, Track, TrackId};
use super::{Effect, Graphs, own_stream, refuse_bound};
use crate::validator::prelude::*;

impl Graphs<'_> {
    pub(super) fn begin_capture(
        &mut self,
        cx: &mut AreaCx,
        handle: Handle,
        mode: Option<i64>,
        is_branch: bool,
    ) -> Verdict {
        let named = self.name_capture_stream(cx.base, cx.check, handle)?;
        // An unknown mode forbids nothing.
        let mode = super::modes::checked_mode(cx.check, mode)?.unwrap_or(CaptureMode::Relaxed);
        refuse_stream_kind(cx.base, cx.check, named)?;
        let Some(stream) = capturable_stream(cx, named)? else {
            cx.check.proceed()?;
            self.unseen_captures += 1;
            cx.base.order.open_recordings += 1;
            return Ok(dispatch::Effect::None);
        };
        let problem = |stream, since| Problem::AlreadyActive { stream, since };
        cx.base.refuse_in_capture(cx.check, named, problem)?;
        let Stream { context, device, .. } = cx.base.streams[stream];
        self.check_budget(cx.base, cx.check, device, None)?;
        cx.check.proceed()?;
        let (site, thread) = (cx.check.site, cx.check.thread);
        if cx.check.refuses() && cx.base.host_lane.is_none() && self.table.has_room() {
            let host = Object { kind: ObjectKind::Host, created: site };
            cx.base.host_lane =
                Some(cx.base.order.open_lane(host, Cover::Never).ok_or(TableKind::Graphs)?);
        }
        self.ensure_track_room(cx.base)?;
        let object = Object { kind: ObjectKind::Graph, created: site };
        let replays = self.table.has_room().then(|| cx.base.order.open_region(object));
        let replays = replays.flatten().ok_or(TableKind::Graphs)?;
        if let Err(full) = enter_mode(cx.base, thread, mode, site) {
            cx.base.order.close_region(replays);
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
        let graph = self.table.insert(graph).ok_or(TableKind::Graphs)?;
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
        let capture = self.captures.insert(capture).ok_or(TableKind::Graphs)?;
        self.table[graph].capture = Some(capture);
        cx.base.open_captures += 1;
        self.add_track(cx.base, capture, stream, site)?;
        Ok(Effect::Begin(graph).into())
    }

    fn only_branching(&self) -> Option<Id<Capture>> {
        let captures = &self.captures;
        let mut branching = captures.ids().filter(|&id| captures[id].nesting == Nesting::Branching);
        branching.next().filter(|_| branching.next().is_none())
    }

    pub(super) fn ensure_track_room(&self, base: &mut Validator) -> Step {
        let has_room = self.tracks.has_room(1) && base.order.has_room_for_lane();
        if has_room { Ok(()) } else { Err(TableKind::Graphs.into()) }
    }

    /// Draws a stream into a capture.
    pub(super) fn add_track(
        &mut self,
        base: &mut Validator,
        capture: Id<Capture>,
        stream: Id<Stream>,
        since: Site,
    ) -> Step<TrackId> {
        let graph = self.captures[capture].graph;
        let origin = self.table[graph].tracks;
        let lane = base.order.open_lane(base.stream_object(stream), Cover::Never);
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
            next: origin.and_then(|origin| self.tracks[origin].next),
        };
        let track = self.tracks.insert(track).ok_or(TableKind::Graphs)?;
        match origin {
            Some(origin) => self.tracks[origin].next = Some(track),
            None => self.table[graph].tracks = Some(track),
        }
        base.streams[stream].track = Some(InCapture { id: track.cast(), since });
        self.add_internal_stream(base, graph);
        Ok(track)
    }

    pub(super) fn origin_object(&self, base: &Validator, capture: Id<Capture>) -> Object {
        let graph = &self.table[self.captures[capture].graph];
        let origin = self.tracks_from(graph.tracks).next();
        origin.map_or(graph.object, |origin| base.order.lane_object(origin.lane))
    }

    pub(super) fn undo_begin(
        &mut self,
        base: &mut Validator,
        graph: Id<Graph>,
        origin: Origin,
        sink: &mut Sink,
    ) {
        if let Some(capture) = self.table.get(graph).and_then(|graph| graph.capture) {
            leave_mode(base, origin.thread, self.captures[capture].mode);
            self.remove_graph(base, graph, origin.site, sink);
        }
    }

    pub(super) fn end_capture(
        &mut self,
        cx: &mut AreaCx,
        handle: Handle,
        has_output: bool,
        force: bool,
    ) -> Verdict {
        let named = self.name_capture_stream(cx.base, cx.check, handle)?;
        refuse_stream_kind(cx.base, cx.check, named)?;
        let track =
            if let Named::Known(stream) = named { cx.base.streams[stream].track() } else { None };
        let id = track.map(|track| self.tracks[track].capture);
        if let Some(&Capture { began, nesting, .. }) = id.map(|id| &self.captures[id]) {
            let needs_none = matches!(nesting, Nesting::Branch(_));
            cx.check.require(has_output || needs_none, Problem::EndNullOutput { began })?;
        }
        let stream = capturable_stream(cx, named)?;
        let (Some(track), Some(id)) = (track, id) else {
            return self.end_unseen(cx, stream);
        };
        let Capture { graph, began, thread, mode, nesting, .. } = self.captures[id];
        if self.table[graph].tracks != Some(track) {
            let Track { lane, since: joined, .. } = self.tracks[track];
            let (stream, origin) =
                (cx.base.order.lane_object(lane), self.origin_object(cx.base, id));
            return Err(cx.check.reject(Problem::EndNotOrigin { stream, origin, began, joined }));
        }
        if thread != cx.check.thread && mode != CaptureMode::Relaxed {
            return Err(cx.check.reject_and(Problem::EndWrongThread { began }, |check| {
                // The runtime counts the end against the wrong thread, and keeps the graph.
                leave_mode(cx.base, check.thread, mode);
                self.forget_capture(cx.base, id);
            }));
        }
        let discard = |this: &mut Self, base: &mut Validator, check: &mut Check| {
            leave_mode(base, check.thread, mode);
            this.remove_graph(base, graph, check.site, check.sink);
        };
        if let Some(problem) = self.flaw_of(cx.base, id).filter(|_| !force) {
            return Err(cx.check.reject_and(problem, |check| discard(self, cx.base, check)));
        }
        let resets = self.count_resets(graph);
        if !force && let Err(stop) = self.check_room_in_queue(cx, track, resets) {
            if !cx.check.refuses() {
                discard(self, cx.base, cx.check);
            }
            return Err(stop);
        }
        cx.check.proceed_even_if_failed()?;
        leave_mode(cx.base, cx.check.thread, mode);
        if let Nesting::Branch(_) = nesting {
            self.remove_graph(cx.base, graph, cx.check.site, cx.check.sink);
            return Ok(dispatch::Effect::None);
        }
        (0..resets).for_each(|_| self.charge(cx.base, track, 1));
        self.close_capture(cx.base, id);
        self.table[graph].object.created = cx.check.site;
        Ok(Effect::End(graph).into())
    }

    /// An end on a stream that is in no capture that we know of.
    fn end_unseen(&mut self, cx: &mut AreaCx, stream: Option<Id<Stream>>) -> Verdict {
        if let Some(known) = stream.filter(|_| !cx.base.may_be_captured_unseen(stream)) {
            let stream = cx.base.stream_object(known);
            return Err(cx.check.reject(Problem::NotActive { stream }));
        }
        cx.check.proceed()?;
        if self.unseen_captures > 0 {
            self.unseen_captures -= 1;
            cx.base.order.open_recordings -= 1;
        } else if stream.is_none() {
            // The handle may be that of any stream that this thread is capturing.
            while let Some(id) = self.capture_by(cx.check.thread, None) {
                leave_mode(cx.base, cx.check.thread, self.captures[id].mode);
                self.forget_capture(cx.base, id);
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
        self.captures.ids().find(|&id| {
            let capture = &self.captures[id];
            capture.thread == thread
                && (context.is_none() || self.table[capture.graph].context == context)
        })
    }

    /// Ends a capture whose graph lives on in a state that we cannot tell.
    fn forget_capture(&mut self, base: &mut Validator, id: Id<Capture>) {
        let graph = &mut self.table[self.captures[id].graph];
        (graph.plan, graph.leak_reported) = (Plan::Blind, true);
        self.close_capture(base, id);
    }

    /// Why a capture cannot become a graph, in the order of the runtime's checks.
    fn flaw_of(&self, base: &Validator, id: Id<Capture>) -> Option<Problem> {
        let Capture { graph, began, broken, grouping, has_unseen_members, .. } = self.captures[id];
        if let Some(broken) = broken {
            return Some(Problem::Invalidated { began, broken });
        }
        let mut captures = self.captures.values();
        if let Some(branch) = captures.find(|other| other.nesting == Nesting::Branch(Some(id))) {
            return Some(Problem::OpenSubgraph { began: branch.began });
        }
        if let Some(track) = grouping {
            let (stream, since) = self.open_group_of(base, track);
            return Some(Problem::OpenGroup { stream, since });
        }
        let origin = self.origin_object(base, id);
        let joined = self.tracks_from(self.table[graph].tracks).skip(1);
        // A stream that waits for another's last record has a later last record itself, so if all
        // of them are awaited, every chain of them ends at the origin.
        joined.filter(|_| !has_unseen_members).find_map(|track| {
            let (stream, joined, last) =
                (base.order.lane_object(track.lane), track.since, track.last_task);
            match track.last_record.map(|record| self.nodes[record].action) {
                Some(Action::Fork { is_awaited: true, .. }) => None,
                Some(_) => Some(Problem::RecordNotAwaited { stream, origin, joined, record: last }),
                None => Some(Problem::Unjoined { stream, origin, joined, last }),
            }
        })
    }

    /// Lets the streams and events of a capture go, and leaves its graph ready to be replayed.
    pub(super) fn close_capture(&mut self, base: &mut Validator, id: Id<Capture>) {
        let Some(capture) = self.captures.remove(id) else { return };
        base.open_captures -= 1;
        base.order.open_recordings -= u32::from(capture.has_unseen_members);
        let graph = &mut self.table[capture.graph];
        graph.capture = None;
        let (mut track, mut node) = (graph.tracks, graph.nodes.first);
        while let Some(Track { stream, next, .. }) = track.map(|track| &self.tracks[track]) {
            if let Some(stream) = base.streams.get_mut(*stream) {
                stream.track = None;
            }
            track = *next;
        }
        if let Some(track) = capture.grouping
            && let Some(stream) = base.streams.get(self.tracks[track].stream)
            && let Grouping::Recording { group, .. } = stream.grouping
        {
            self.remove_last_group(base, group.cast());
        }
        while let Some(link) = node {
            node = self.nodes[link].next;
            // The runtime does so even for an event that another capture has recorded since.
            if let Action::Fork { event, .. } | Action::FailedFork(event) = self.nodes[link].action
            {
                self.release_from_capture(base, event);
                self.release_mark(base, link);
            }
        }
        self.summarise(base, capture.graph, capture.footprint);
    }

    pub(super) fn capture_info(&self, cx: &mut AreaCx, handle: Handle) -> Verdict {
        let Named::Known(stream) = self.name_capture_stream(cx.base, cx.check, handle)? else {
            return Err(Stop::NoEffect);
        };
        cx.check.proceed()?;
        Ok(match cx.base.streams[stream].track() {
            Some(track) => Effect::GetGraph(self.graph_of(track)).into(),
            None if cx.base.may_be_captured_unseen(Some(stream)) => dispatch::Effect::None,
            None => dispatch::Effect::Give(0),
        })
    }

    /// Returns the handle that the graph already had, if we make them up.
    pub(super) fn give_graph(
        &mut self,
        base: &mut Validator,
        graph: Id<Graph>,
        raw: u64,
    ) -> Option<u64> {
        let known = self.table.key(graph).filter(|_| base.makes_up_handles());
        base.destroyed.revive(&mut self.table, graph, known.or(Some(raw).filter(|&it| it != 0)));
        known
    }

    /// Marks a capture as one that will give no graph.
    pub(super) fn invalidate(&mut self, capture: Id<Capture>, site: Site) {
        self.captures[capture].broken.get_or_insert(site);
    }

    /// The capture holds a record or a wait that may join it to streams that we cannot see.
    pub(super) fn lose_sight_of_members(&mut self, base: &mut Validator, id: Id<Capture>) {
        let capture = &mut self.captures[id];
        self.table[capture.graph].plan = Plan::Blind;
        if !core::mem::replace(&mut capture.has_unseen_members, true) {
            base.order.open_recordings += 1;
        }
    }
}

pub(super) fn refuse_stream_kind(base: &Validator, check: &mut Check, named: Named) -> Step {
    let Named::Known(stream) = named else { return Ok(()) };
    let problem = Problem::StreamKind { stream: base.stream_object(stream) };
    check.require(base.streams[stream].can_be_captured, problem)
}

/// The checks that the beginning and the end share, from the context on.
fn capturable_stream(cx: &mut AreaCx, named: Named) -> Lookup<Stream> {
    let Some(stream) = own_stream(cx, named)? else { return Ok(None) };
    refuse_bound(cx.base, cx.check, stream)?;
    cx.check.require(!cx.base.streams[stream].is_default, Problem::DefaultStream {})?;
    Ok(Some(stream))
}
