//! Graphs that are built by hand. A stream that is bound to one keeps its tasks, and each run of
//! the graph plays them on that stream's lane.

mod binding;
mod running;

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use aclguard_hal::table::{self, Function};

use super::problems::graphs;
use crate::validator::decode::Decoder;
use crate::validator::prelude::*;

#[derive(Clone, Copy, Debug)]
pub enum BuildCall {
    /// `aclmdlRIBuildBegin`
    Begin,
    /// `aclmdlRIBindStream`. Whether it is a head stream is `None` if that is unknown.
    Bind { graph: Handle, stream: Handle, is_head: Option<bool> },
    /// `aclmdlRIUnbindStream`
    Unbind { graph: Handle, stream: Handle },
    /// `aclmdlRIEndTask`
    EndTask { graph: Handle, stream: Handle },
    /// `aclmdlRIBuildEnd`
    End(Handle),
    /// `aclmdlRIAbort`
    Abort(Handle),
    /// `aclrtActiveStream`
    Activate { started: Handle, stream: Handle },
    /// A label or a switch on `stream`, which may start another.
    Branch { started: Option<Handle>, stream: Handle },
    /// `aclrtPersistentTaskClean`
    Clean(Handle),
}

pub(in crate::validator) enum Effect {
    Begin(Id<Graph>),
    /// The graph is `None` if it is unknown.
    Bind {
        graph: Option<Id<Graph>>,
        stream: Id<Stream>,
        is_head: bool,
    },
    Unbind(Id<Stream>),
    Destroy {
        graph: Id<Graph>,
        raw: Option<u64>,
    },
}

pub(in crate::validator) struct Graph {
    object: Object,
    context: Option<Id<Context>>,
    /// In the order of their binding.
    streams: Vec<Id<Stream>>,
    /// A blocking run is launched here.
    lane: LaneId,
    /// Each run reads it, which shows whether one is in flight.
    runs: Id<Region>,
    has_end: bool,
    is_complete: bool,
    has_run: bool,
    /// A call that we could not follow has changed it, so nothing is said of what it lacks.
    is_uncertain: bool,
    leak_reported: bool,
}

/// What a bound stream holds.
struct Track {
    graph: Option<Id<Graph>>,
    is_head: bool,
    tasks: Vec<(Site, Kept)>,
    /// The first task that uses each buffer, by the index of its region.
    buffers: BTreeMap<u32, Site>,
    /// The first of those to be freed: the buffer, the task and the release.
    freed: Option<(Object, Site, Site)>,
}

enum Kept {
    Uses(Vec<Use>),
    /// It holds a reference to the signal.
    Signal(SignalId, SignalOp),
    Activate(Id<Stream>),
    /// It orders the graph in a way that we cannot see.
    Unseen,
}

#[derive(Default)]
pub(super) struct Built {
    graphs: Table<'static, Graph>,
    /// By the index of the stream.
    tracks: BTreeMap<u32, Track>,
}

impl Decoder<'_> {
    /// `None` for a function of another kind. The error is a refusal by the vendor's wrapper.
    pub(super) fn build_call(&self) -> Option<Result<BuildCall, Call<'static>>> {
        use Function::*;
        const FLAGS: [i64; 2] = [
            table::known("ACL_MODEL_STREAM_FLAG_HEAD"),
            table::known("ACL_MODEL_STREAM_FLAG_DEFAULT"),
        ];
        let (graph, stream, code) = (self.any(0), self.any(1), AclCode::RT_PARAM_INVALID);
        let (call, refusal) = match self.function {
            aclmdlRIBuildBegin => (BuildCall::Begin, self.bad_value(1, |it| it == 0, "0", code)),
            aclmdlRIBindStream => {
                let allowed = "`ACL_MODEL_STREAM_FLAG_HEAD` or `ACL_MODEL_STREAM_FLAG_DEFAULT`";
                let is_head = self.int(2).map(|flag| flag == FLAGS[0]);
                (
                    BuildCall::Bind { graph, stream, is_head },
                    self.bad_value(2, |it| FLAGS.contains(&it), allowed, code),
                )
            }
            aclmdlRIUnbindStream => (BuildCall::Unbind { graph, stream }, None),
            aclmdlRIEndTask => (BuildCall::EndTask { graph, stream }, None),
            aclmdlRIBuildEnd => (
                BuildCall::End(graph),
                self.bad_value(1, |it| it == 0, "NULL", AclCode::INVALID_PARAM),
            ),
            aclmdlRIAbort | aclrtPersistentTaskClean if graph == Handle::Null => {
                let parameter = self.function.signature().parameters[0].name;
                return Some(Err(Call::NullArgument { parameter, code, uses_device: true }));
            }
            aclmdlRIAbort => (BuildCall::Abort(graph), None),
            aclrtActiveStream => (BuildCall::Activate { started: self.any(0), stream }, None),
            aclrtPersistentTaskClean => (BuildCall::Clean(self.any(0)), None),
            _ => return None,
        };
        Some(refusal.filter(|_| self.refused_null().is_none()).map_or(Ok(call), Err))
    }
}

impl Built {
    pub fn find(&self, handle: Handle) -> Option<Id<Graph>> {
        if let Handle::Raw(raw) = handle { self.graphs.find(raw) } else { None }
    }

    pub fn object(&self, raw: u64) -> Option<Object> {
        self.graphs.find(raw).map(|id| self.graphs[id].object)
    }

    pub fn objects(&self) -> impl Iterator<Item = Object> {
        self.graphs.values().map(|graph| graph.object)
    }

    /// The graph must be of the current context.
    fn own(&self, cx: &mut AreaCx, graph: Option<Id<Graph>>) -> Step<Current> {
        let current = cx.base.current(cx.check)?;
        if let Some(&Graph { object, context, .. }) = graph.map(|id| &self.graphs[id]) {
            let (bound, code) = (current.since, AclCode::RT_MODEL_CONTEXT);
            cx.check.require(
                !current.excludes(context),
                graphs::Problem::WrongContext { object, bound, code },
            )?;
        }
        Ok(current)
    }

    /// Takes the work that a bound stream is given.
    pub fn keep(&mut self, cx: &mut AreaCx, stream: Id<Stream>, work: Work) -> Verdict {
        cx.check.proceed()?;
        let (site, base) = (cx.check.site, &mut *cx.base);
        let Some(track) = self.tracks.get_mut(&stream.index()) else { return Err(Stop::NoEffect) };
        #[cfg(feature = "_timeline")]
        base.order.note_task(base.streams[stream].lane, site);
        let latch = |event: Option<Id<Event>>| match base.events[event?].kind {
            EventKind::Latch(signal) => Some(signal),
            _ => None,
        };
        let signal = match work {
            Work::Task(_, uses) => {
                let mut kept = Vec::new();
                super::tasks::for_each_use(base, uses, &mut |_, access| kept.push(access));
                kept.iter().for_each(|access| {
                    _ = track.buffers.entry(access.region.index()).or_insert(site)
                });
                track.tasks.push((site, Kept::Uses(kept)));
                return Ok(dispatch::Effect::None);
            }
            Work::Record { event: Some(event), .. }
                if matches!(base.events[event].kind, EventKind::Marker) =>
            {
                return Ok(dispatch::Effect::None);
            }
            Work::Record { event, .. } => latch(event).zip(Some(SignalOp::Record)),
            Work::Wait { event, .. } => latch(event).zip(Some(SignalOp::Wait)),
            Work::Reset(event) => latch(event).zip(Some(SignalOp::Reset)),
            Work::Notify(signal, op) => signal.zip(Some(op)),
            Work::UnseenWait | Work::Callback | Work::Conditional => None,
        };
        let kept = signal
            .map_or(Kept::Unseen, |(signal, op)| Kept::Signal(base.order.share_signal(signal), op));
        track.tasks.push((site, kept));
        Ok(dispatch::Effect::None)
    }

    pub fn note_free(&mut self, cx: &AreaCx, region: Id<Region>) {
        for track in self.tracks.values_mut().filter(|_| cx.check.proceed().is_ok()) {
            if let Some(task) = track.buffers.remove(&region.index()) {
                track.freed.get_or_insert((
                    cx.base.order.region_object(region),
                    task,
                    cx.check.site,
                ));
            }
        }
    }

    fn unbind(&mut self, base: &mut Validator, stream: Id<Stream>) {
        base.streams.get_mut(stream).into_iter().for_each(|stream| stream.is_bound = false);
        let Some(mut track) = self.tracks.remove(&stream.index()) else { return };
        track.clear(&mut base.order);
        if let Some(graph) = track.graph.and_then(|id| self.graphs.get_mut(id)) {
            graph.streams.retain(|&other| other != stream);
        }
    }

    fn remove(&mut self, base: &mut Validator, id: Id<Graph>, site: Site, sink: &mut Sink) {
        let Some(&Graph { object, .. }) = self.graphs.get(id) else { return };
        base.destroyed.retire(&mut self.graphs, id, object, site);
        let Some(graph) = self.graphs.remove(id) else { return };
        graph.streams.into_iter().for_each(|stream| self.unbind(base, stream));
        base.order.close_region(graph.runs);
        base.order.close_lane(graph.lane);
        base.order.release_lanes(site, sink);
    }

    pub fn settle(
        &mut self,
        base: &mut Validator,
        effect: Effect,
        site: Site,
        output: Option<u64>,
        sink: &mut Sink,
    ) {
        match (effect, output) {
            (Effect::Begin(graph), raw @ Some(_)) | (Effect::Destroy { graph, raw }, None) => {
                base.destroyed.revive(&mut self.graphs, graph, raw)
            }
            (Effect::Begin(graph), None) | (Effect::Destroy { graph, .. }, Some(_)) => {
                self.remove(base, graph, site, sink)
            }
            (Effect::Bind { graph, stream, is_head }, Some(_)) => {
                let Some(bound) = base.streams.get_mut(stream) else { return };
                bound.is_bound = true;
                let track = Track {
                    graph,
                    is_head,
                    tasks: Vec::new(),
                    buffers: BTreeMap::new(),
                    freed: None,
                };
                self.tracks
                    .insert(stream.index(), track)
                    .into_iter()
                    .for_each(|mut it| it.clear(&mut base.order));
                graph
                    .and_then(|id| self.graphs.get_mut(id))
                    .into_iter()
                    .for_each(|it| it.streams.push(stream));
            }
            (Effect::Unbind(stream), Some(_)) => self.unbind(base, stream),
            (Effect::Bind { .. } | Effect::Unbind(_), None) => {}
        }
    }

    pub fn on_end(&mut self, base: &mut Validator, ended: Ended, closed: Site, sink: &mut Sink) {
        for id in Vec::from_iter(self.graphs.ids()) {
            let Graph { object: graph, context, leak_reported, streams, .. } = &mut self.graphs[id];
            let is_over = context.is_some_and(|it| ended == Ended::Context(it));
            if (is_over || (ended == Ended::LeakReport && context.is_some()))
                && !core::mem::replace(leak_reported, true)
            {
                sink(Finding::new(graphs::Problem::Leak { graph: *graph, closed }, graph.created));
            }
            let goes = |&stream: &Id<Stream>| {
                base.streams
                    .get(stream)
                    .and_then(|it| it.context)
                    .is_some_and(|it| ended == Ended::Context(it))
            };
            Vec::from_iter(streams.iter().copied().filter(goes))
                .into_iter()
                .for_each(|stream| self.unbind(base, stream));
            if is_over {
                self.remove(base, id, closed, sink);
            }
        }
    }

    pub fn visit_sites(&self, visit: &mut dyn FnMut(Site)) {
        self.objects().for_each(|graph| visit(graph.created));
        for track in self.tracks.values() {
            track.tasks.iter().for_each(|(site, _)| visit(*site));
            track
                .freed
                .into_iter()
                .flat_map(|(buffer, _, released)| [buffer.created, released])
                .for_each(&mut *visit);
        }
    }
}

impl Track {
    fn clear(&mut self, order: &mut Order) {
        (self.buffers, self.freed) = Default::default();
        for (_, kept) in self.tasks.drain(..) {
            if let Kept::Signal(signal, _) = kept {
                order.release_signal(signal);
            }
        }
    }
}
