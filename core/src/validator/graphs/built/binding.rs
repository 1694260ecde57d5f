//! The calls that put a graph together, and take it apart.

use alloc::vec::Vec;

use aclguard_hal::StreamFlags;

use super::{BuildCall, Built, Effect, Graph, Kept};
use crate::validator::graphs::problems::built::Problem;
use crate::validator::graphs::problems::capture;
use crate::validator::graphs::{self, Graphs};
use crate::validator::prelude::*;

impl From<Effect> for dispatch::Effect {
    fn from(effect: Effect) -> Self {
        graphs::Effect::Built(effect).into()
    }
}

/// The graph of a call. Both are `None` if it is unknown.
struct Subject {
    built: Option<Id<Graph>>,
    captured: Option<Id<graphs::Graph>>,
}

impl Graphs<'_> {
    fn subject(&self, cx: &mut AreaCx, handle: Handle) -> Step<Subject> {
        Ok(match self.built.find(handle) {
            None => Subject { built: None, captured: self.name_graph(cx.base, cx.check, handle)? },
            built => Subject { built, captured: None },
        })
    }

    fn refuse_captured(&self, cx: &mut AreaCx, subject: &Subject) -> Step {
        subject.captured.map_or(Ok(()), |id| {
            Err(cx.check.reject(Problem::Captured { graph: self.table[id].object }))
        })
    }

    /// The checks that a bind, an unbind and an end task share.
    fn name_pair(&self, cx: &mut AreaCx, subject: &Subject, named: Named) -> Step {
        cx.base.require_context_for_null(cx.check, named)?;
        self.refuse_captured(cx, subject)?;
        cx.base.refuse_in_capture(cx.check, named, |stream, since| capture::Problem::ConfigCall {
            stream,
            since,
        })
    }

    pub(in crate::validator::graphs) fn build(
        &mut self,
        cx: &mut AreaCx,
        call: BuildCall,
    ) -> Verdict {
        match call {
            BuildCall::Begin => self.built.begin(cx),
            BuildCall::Bind { graph, stream, is_head } => {
                let (subject, named) =
                    (self.subject(cx, graph)?, self.name_graph_stream(cx.base, cx.check, stream)?);
                if let Named::Known(id) = named {
                    require_persistent(cx, id, AclCode::RT_PARAM_INVALID)?;
                    refuse_bound(cx, id)?;
                }
                self.name_pair(cx, &subject, named)?;
                self.built.bind(cx, subject.built, named, is_head)
            }
            BuildCall::Unbind { graph, stream } => {
                let (subject, named) =
                    (self.subject(cx, graph)?, self.name_graph_stream(cx.base, cx.check, stream)?);
                self.name_pair(cx, &subject, named)?;
                let current = self.built.own(cx, subject.built)?;
                let stream = cx.base.stream_in(cx.check, named, current)?;
                self.built.require_member(cx, subject.built, stream, AclCode::RT_STREAM_MODEL)?;
                cx.check.proceed()?;
                self.built.doubt(subject.built, stream.is_none());
                Ok(Effect::Unbind(stream.ok_or(Stop::NoEffect)?).into())
            }
            BuildCall::EndTask { graph, stream } => {
                let (subject, named) =
                    (self.subject(cx, graph)?, self.name_graph_stream(cx.base, cx.check, stream)?);
                cx.base.require_context_for_null(cx.check, named)?;
                let current = cx.base.current(cx.check)?;
                self.name_pair(cx, &subject, named)?;
                let stream = cx.base.stream_in(cx.check, named, current)?;
                stream.map_or(Ok(()), |id| cx.base.check_owner(cx.check, id, current))?;
                self.built.own(cx, subject.built)?;
                if cx.base.settings.chip_without(Feature::Scheduler).is_none() {
                    self.built.require_member(
                        cx,
                        subject.built,
                        stream,
                        AclCode::RT_INTERNAL_ERROR,
                    )?;
                }
                self.built.change(cx, subject.built, |graph| graph.has_end = true)
            }
            BuildCall::End(graph) => {
                let subject = self.subject(cx, graph)?;
                self.refuse_captured(cx, &subject)?;
                self.built.own(cx, subject.built)?;
                if let Some(graph) = subject.built.map(|id| &self.built.graphs[id]) {
                    graph.require(
                        cx,
                        !graph.streams.is_empty(),
                        "has no stream",
                        AclCode::RT_STREAM_MODEL,
                    )?;
                    graph.require_end(cx)?;
                }
                self.built.change(cx, subject.built, |graph| graph.is_complete = true)
            }
            BuildCall::Abort(graph) => {
                let subject = self.subject(cx, graph)?;
                self.own_graph(cx, subject.captured)?;
                self.built.own(cx, subject.built)?;
                cx.check.proceed()?;
                for &stream in subject.built.iter().flat_map(|&id| &self.built.graphs[id].streams) {
                    cx.base.order.end_work(cx.base.streams[stream].lane);
                }
                cx.base.order.release_lanes(cx.check.site, cx.check.sink);
                // It also waits for the stream that launched the graph.
                cx.base.assume_all_work_over(cx.check)
            }
            BuildCall::Activate { started, stream } => {
                let started = self.name_graph_stream(cx.base, cx.check, started)?;
                let named = self.name_graph_stream(cx.base, cx.check, stream)?;
                self.built.activate(cx, started, named)
            }
            BuildCall::Branch { started, stream } => {
                let started = started.map(|it| self.name_graph_stream(cx.base, cx.check, it));
                let named = self.name_graph_stream(cx.base, cx.check, stream)?;
                if let Some(Named::Known(id)) = started.transpose()? {
                    self.built.require_member(cx, None, Some(id), AclCode::RT_STREAM_MODEL)?;
                }
                // Which way it goes depends on device memory, so it is as if it started any stream.
                self.built.activate(cx, Named::Unknown, named)
            }
            BuildCall::Clean(stream) => {
                let named = self.name_graph_stream(cx.base, cx.check, stream)?;
                self.built.clean(cx, named)
            }
        }
    }
}

impl Built {
    fn begin(&mut self, cx: &mut AreaCx) -> Verdict {
        let context = cx.base.current(cx.check)?.context;
        cx.check.proceed()?;
        let (object, order) =
            (Object { kind: ObjectKind::Graph, created: cx.check.site }, &mut cx.base.order);
        let runs = order
            .has_room_for_lane()
            .then(|| order.open_region(object))
            .flatten()
            .ok_or(TableKind::Graphs)?;
        let lane = order.open_lane(object, Cover::Never).ok_or(TableKind::Graphs)?;
        let (has_end, is_complete, has_run, is_uncertain, leak_reported) = Default::default();
        let streams = Vec::new();
        let graph = Graph {
            object,
            context,
            streams,
            lane,
            runs,
            has_end,
            is_complete,
            has_run,
            is_uncertain,
            leak_reported,
        };
        Ok(Effect::Begin(self.graphs.insert(graph).ok_or(TableKind::Graphs)?).into())
    }

    /// Changes a graph, or if that is unknown, doubts them all.
    fn change(
        &mut self,
        cx: &AreaCx,
        graph: Option<Id<Graph>>,
        change: impl FnOnce(&mut Graph),
    ) -> Verdict {
        cx.check.proceed()?;
        self.doubt(graph, false);
        graph
            .map(|id| change(&mut self.graphs[id]))
            .map(|()| dispatch::Effect::None)
            .ok_or(Stop::NoEffect)
    }

    /// An unknown graph may be any.
    fn doubt(&mut self, graph: Option<Id<Graph>>, is_stream_unknown: bool) {
        match graph {
            Some(id) => self.graphs[id].is_uncertain |= is_stream_unknown,
            None => self.graphs.values_mut().for_each(|graph| graph.is_uncertain = true),
        }
    }

    fn bind(
        &mut self,
        cx: &mut AreaCx,
        graph: Option<Id<Graph>>,
        named: Named,
        is_head: Option<bool>,
    ) -> Verdict {
        if let Named::Known(id) = named {
            let Stream { flags, device_only, stops_since, .. } = cx.base.streams[id];
            let problem =
                |why, code| Problem::StreamKind { stream: cx.base.stream_object(id), why, code };
            let (unsupported, is_fast) = (
                AclCode::RT_FEATURE_NOT_SUPPORT,
                flags.is_some_and(|it| it.intersects(StreamFlags::FAST_LAUNCH)),
            );
            cx.check.require(
                !device_only,
                problem("is for the device's use only", AclCode::RT_INTERNAL_ERROR),
            )?;
            cx.check.require(stops_since.is_none(), problem("stops on failure", unsupported))?;
            cx.check.require(!is_fast, problem("has `ACL_STREAM_FAST_LAUNCH`", unsupported))?;
        }
        let current = self.own(cx, graph)?;
        let stream = cx.base.stream_in(cx.check, named, current)?;
        stream.map_or(Ok(()), |id| refuse_bound(cx, id))?;
        cx.check.proceed()?;
        self.doubt(graph, stream.is_none() || is_head.is_none());
        Ok(Effect::Bind {
            graph,
            stream: stream.ok_or(Stop::NoEffect)?,
            is_head: is_head.unwrap_or(true),
        }
        .into())
    }

    /// With no `graph`, any will do.
    fn require_member(
        &self,
        cx: &mut AreaCx,
        graph: Option<Id<Graph>>,
        stream: Option<Id<Stream>>,
        code: AclCode,
    ) -> Step {
        let Some(id) = stream else { return Ok(()) };
        let is_member = match self.tracks.get(&id.index()).filter(|_| cx.base.streams[id].is_bound)
        {
            Some(track) => graph.zip(track.graph).is_none_or(|(one, other)| one == other),
            // A stream that we could not see at its binding may have been this one.
            None => self.graphs.values().any(|graph| graph.is_uncertain),
        };
        cx.check.require(is_member, Problem::NotBound { stream: cx.base.stream_object(id), code })
    }

    fn activate(&mut self, cx: &mut AreaCx, started: Named, named: Named) -> Verdict {
        let current = cx.base.current(cx.check)?;
        let [stream, started] =
            [named, started].map(|it| if let Named::Known(id) = it { Some(id) } else { None });
        [stream, started]
            .into_iter()
            .try_for_each(|it| self.require_member(cx, None, it, AclCode::RT_STREAM_MODEL))?;
        stream.map_or(Ok(()), |id| cx.base.check_owner(cx.check, id, current))?;
        cx.check.proceed()?;
        match stream.and_then(|id| self.tracks.get_mut(&id.index())) {
            Some(track) => {
                track.tasks.push((cx.check.site, started.map_or(Kept::Unseen, Kept::Activate)))
            }
            None => self.doubt(None, true),
        }
        Ok(dispatch::Effect::None)
    }

    fn clean(&mut self, cx: &mut AreaCx, named: Named) -> Verdict {
        cx.base.settings.require(cx.check, Feature::TaskClean)?;
        let Named::Known(id) = named else { return self.change(cx, None, |_| ()) };
        let code = AclCode::RT_INTERNAL_ERROR;
        require_persistent(cx, id, code)?;
        self.require_member(cx, None, Some(id), code)?;
        let track = self.tracks.get_mut(&id.index()).ok_or(Stop::NoEffect)?;
        if let Some(graph) = track.graph.map(|graph| &self.graphs[graph]) {
            graph.require(cx, graph.is_complete, "has had no `aclmdlRIBuildEnd`", code)?;
        }
        let current = cx.base.current(cx.check)?;
        cx.base.check_owner(cx.check, id, current)?;
        cx.check.proceed()?;
        track.clear(&mut cx.base.order);
        Ok(dispatch::Effect::None)
    }
}

impl Graph {
    pub(super) fn require(
        &self,
        cx: &mut AreaCx,
        has_it: bool,
        lack: &'static str,
        code: AclCode,
    ) -> Step {
        cx.check.require(
            has_it || self.is_uncertain,
            Problem::Incomplete { graph: self.object, lack, code },
        )
    }

    /// Earlier chips end a graph when its streams are empty.
    pub(super) fn require_end(&self, cx: &mut AreaCx) -> Step {
        let needs_none = cx.base.settings.chip_without(Feature::Scheduler).is_some();
        self.require(
            cx,
            self.has_end || needs_none,
            "has had no `aclmdlRIEndTask`",
            AclCode::RT_MODEL_EXECUTE,
        )
    }
}

fn require_persistent(cx: &mut AreaCx, id: Id<Stream>, code: AclCode) -> Step {
    let is_persistent =
        cx.base.streams[id].flags.is_none_or(|it| it.intersects(StreamFlags::PERSISTENT));
    let (stream, why) = (cx.base.stream_object(id), "is not persistent");
    cx.check.require(is_persistent, Problem::StreamKind { stream, why, code })
}

fn refuse_bound(cx: &mut AreaCx, id: Id<Stream>) -> Step {
    cx.check.require(
        !cx.base.streams[id].is_bound,
        Problem::BoundTwice { stream: cx.base.stream_object(id) },
    )
}
