//! Running a graph that was built by hand, and destroying it.

use alloc::collections::{BTreeSet, VecDeque};

use super::{Built, Effect, Graph, Kept, Track};
use crate::order::{Conflict, Op};
use crate::validator::graphs::GraphCall;
use crate::validator::graphs::problems::built::Problem;
use crate::validator::graphs::problems::graphs;
use crate::validator::graphs::records::whole;
use crate::validator::graphs::replay::check_launch_stream;
use crate::validator::prelude::*;
use crate::validator::runtime::waits::check_millis;

/// The streams that are yet to be played, each with the record at which it starts.
type Starts = VecDeque<(Id<Stream>, MarkId)>;

fn wait_for(cx: &mut AreaCx, lane: LaneId, mark: MarkId) -> Step {
    let op = cx.base.order.reserve_await(mark);
    cx.base.order.release(mark);
    cx.base.order.queue_reserved(Some(lane), op?, cx.check.site, cx.check.sink);
    Ok(())
}

impl Built {
    /// Judges one of the calls that captured graphs take too.
    pub fn use_graph(&mut self, cx: &mut AreaCx, id: Id<Graph>, call: GraphCall) -> Verdict {
        match call {
            GraphCall::Launch { stream, .. } => {
                let named = cx.base.name_stream(cx.check, stream)?;
                check_launch_stream(cx.base, cx.check, named)?;
                let current = self.own(cx, Some(id))?;
                let stream = cx.base.target_in(cx.check, named, current)?.stream;
                let graph = &self.graphs[id];
                graph.require_end(cx)?;
                let is_ready = graph.is_complete
                    || cx.base.settings.chip_without(Feature::TaskClean).is_some();
                graph.require(
                    cx,
                    is_ready,
                    "has had no `aclmdlRIBuildEnd`",
                    AclCode::RT_MODEL_EXECUTE,
                )?;
                let lane = cx.base.lane_of(stream, cx.check.site)?;
                self.run(cx, id, lane).map(|()| dispatch::Effect::None)
            }
            GraphCall::Run { timeout, .. } => {
                check_millis(cx.check, timeout)?;
                let context = self.own(cx, Some(id))?.context;
                let lane = self.graphs[id].lane;
                self.graphs[id].require_end(cx)?;
                self.run(cx, id, lane)?;
                cx.base.begin_host_wait(
                    cx.check,
                    Scope::Lane(lane),
                    Some(timeout),
                    context,
                    Then::Nothing,
                )
            }
            GraphCall::Destroy(_) => {
                self.own(cx, Some(id))?;
                let Graph { object: graph, runs, .. } = self.graphs[id];
                if let Some(Conflict { stream, site: launch, .. }) =
                    cx.base.order.in_flight(View::Host, runs, Extent::EVERYTHING)
                {
                    cx.check.flag(graphs::Problem::DestroyRunning { graph, stream, launch });
                }
                cx.check.proceed()?;
                let raw = cx.base.destroyed.retire(&mut self.graphs, id, graph, cx.check.site);
                Ok(Effect::Destroy { graph: id, raw }.into())
            }
            _ => self
                .own(cx, Some(id))
                .and_then(|_| cx.check.proceed())
                .map(|()| dispatch::Effect::None),
        }
    }

    fn tracks_of(&self, id: Id<Graph>) -> impl Iterator<Item = (Id<Stream>, &Track)> {
        self.graphs[id]
            .streams
            .iter()
            .filter_map(|&stream| Some((stream, self.tracks.get(&stream.index())?)))
    }

    /// The run ends when every stream that it starts is empty.
    fn run(&mut self, cx: &mut AreaCx, id: Id<Graph>, launch: LaneId) -> Step {
        let (graph, site) = (&self.graphs[id], cx.check.site);
        // The runtime lists the head streams at the first run.
        let has_head = graph.has_run
            || self.tracks_of(id).any(|(_, track)| track.is_head)
            || cx.base.settings.chip_without(Feature::Scheduler).is_some();
        graph.require(cx, has_head, "has no head stream", AclCode::RT_INTERNAL_ERROR)?;
        if let Some((buffer, task, released)) =
            self.tracks_of(id).find_map(|(_, track)| track.freed)
        {
            cx.check.flag(Problem::Freed { buffer, graph: graph.object, task, released });
        }
        cx.check.proceed()?;
        cx.base.reclaim_records();
        let mut tasks = self.tracks_of(id).flat_map(|(_, track)| &track.tasks);
        if graph.is_uncertain || tasks.any(|(_, kept)| matches!(kept, Kept::Unseen)) {
            self.lose_sight_of_signals(cx, id);
            cx.base.order.lose_sight(launch, site, cx.check.sink);
        } else {
            self.play(cx, id, launch)?;
        }
        drop(tasks);
        let mut task = cx.base.order.begin_task(launch, site, 1)?;
        cx.base.order.add_use(&mut task, site, whole(graph.runs, false));
        cx.base.order.end_task(task, site, true);
        self.graphs[id].has_run = true;
        Ok(())
    }

    fn lose_sight_of_signals(&self, cx: &mut AreaCx, id: Id<Graph>) {
        for (_, kept) in self.tracks_of(id).flat_map(|(_, track)| &track.tasks) {
            if let Kept::Signal(signal, _) = *kept {
                cx.base.order.lose_sight_of(signal, cx.check.site, cx.check.sink);
            }
        }
    }

    fn play(&self, cx: &mut AreaCx, id: Id<Graph>, launch: LaneId) -> Step {
        let (graph, mut starts, mut played) =
            (self.graphs[id].object, Starts::new(), BTreeSet::new());
        for (stream, _) in self.tracks_of(id).filter(|(_, track)| track.is_head) {
            starts.push_back((stream, cx.base.order.record(launch, cx.check.site)?));
        }
        while let Some((stream, start)) = starts.pop_front() {
            let track = self
                .tracks
                .get(&stream.index())
                .filter(|it| it.graph == Some(id) && played.insert(stream.index()));
            let Some((track, lane)) = track.zip(cx.base.streams.get(stream).map(|it| it.lane))
            else {
                cx.base.order.release(start);
                continue;
            };
            wait_for(cx, lane, start)?;
            track.tasks.iter().try_for_each(|(site, kept)| {
                play_task(cx, (graph, lane), *site, kept, &mut starts)
            })?;
            let end = cx.base.order.record(lane, cx.check.site)?;
            wait_for(cx, launch, end)?;
        }
        let mut idle = self.tracks_of(id).filter(|(stream, _)| !played.contains(&stream.index()));
        if let Some((stream, &(task, _))) =
            idle.find_map(|(stream, track)| Some((stream, track.tasks.first()?)))
        {
            cx.check.flag(Problem::NeverStarted {
                stream: cx.base.stream_object(stream),
                graph,
                task,
            });
        }
        Ok(())
    }
}

fn play_task(
    cx: &mut AreaCx,
    (graph, lane): (Object, LaneId),
    site: Site,
    kept: &Kept,
    starts: &mut Starts,
) -> Step {
    let order = &mut cx.base.order;
    match *kept {
        Kept::Uses(ref uses) => {
            for &access in uses {
                if order.has_region(access.region)
                    && order.judges_now(lane)
                    && let Some(conflict) = order.conflict(View::Lane(lane), access)
                {
                    let (stream, verb) = (order.lane_object(lane), Verb::of(access.write));
                    cx.check.flag(Problem::Race {
                        graph,
                        stream,
                        verb,
                        task: site,
                        other: conflict.task,
                    });
                }
            }
            let mut task = order.begin_task(lane, site, uses.len())?;
            for &access in uses {
                if order.has_region(access.region) {
                    order.add_use(&mut task, site, access);
                }
            }
            order.end_task(task, site, true);
        }
        Kept::Signal(signal, SignalOp::Record) => {
            let mark = order.record_signal(lane, signal, site, cx.check.sink)?;
            order.release(mark);
        }
        Kept::Signal(signal, op) => {
            let op = match order.reserve_signal_op(signal, op == SignalOp::Wait)? {
                Op::Clear { signal, .. } => Op::Clear { signal, is_replayed: true },
                wait => wait,
            };
            order.queue_reserved(Some(lane), op, site, cx.check.sink);
        }
        Kept::Activate(stream) => starts.push_back((stream, order.record(lane, site)?)),
        Kept::Unseen => {}
    }
    Ok(())
}
