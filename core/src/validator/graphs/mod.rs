//! Graph capture, task groups and replay.

mod budget;
mod capture;
mod decode;
mod events;
mod groups;
#[cfg(feature = "_timeline")]
mod inspect;
mod lifetime;
mod modes;
pub(crate) mod records;
mod replay;
mod summary;
mod tasks;
mod updates;

pub(crate) mod problems {
    pub mod capture;
    pub mod graphs;
    pub mod groups;
}

use aclguard_hal::AclCode;

pub use self::decode::clears_graph_output;
use self::problems::capture::Problem;
use self::records::{Capture, Graph, Group, Node, Track};
use super::area::{Action, Area, Captured, Ended};
use super::call::{Call, Handle, Millis};
use super::dispatch::AreaEffect;
use super::runtime::{Named, Stream, Work};
use super::{Check, Origin, Outcome, Step, Stop, Validator, Verdict, dispatch};
use crate::finding::{Object, Sink, Site};
use crate::order::{LaneId, Task, Use};
use crate::storage::{Backing, Id, Pool, Slot, Table};

/// With `force`, an end draws no finding: it closes a scope whose result is thrown away.
#[derive(Clone, Copy, Debug)]
pub enum GraphCall {
    /// The vendor's wrapper refuses it before any other check.
    NullArgument(&'static str),
    /// `aclmdlRICaptureGetInfo` with both outputs NULL.
    NoInfoAsked,
    /// A branch is captured into a conditional task of another graph.
    Begin {
        stream: Handle,
        mode: Option<i64>,
        is_branch: bool,
    },
    End {
        stream: Handle,
        has_output: bool,
        force: bool,
    },
    GetInfo(Handle),
    ExchangeMode(Option<i64>),
    BeginGroup(Handle),
    EndGroup {
        stream: Handle,
        force: bool,
    },
    BeginUpdate {
        stream: Handle,
        group: Handle,
    },
    EndUpdate {
        stream: Handle,
        force: bool,
    },
    Launch {
        graph: Handle,
        stream: Handle,
    },
    /// `aclmdlRIExecute`
    Run {
        graph: Handle,
        timeout: Millis,
    },
    Destroy(Handle),
    Print(Handle),
}

pub(super) enum Effect {
    Begin(Id<Graph>),
    End(Id<Graph>),
    GetGraph(Id<Graph>),
    Exchange {
        thread: u64,
        old: Option<aclguard_hal::CaptureMode>,
    },
    /// A task was added to this capture.
    Captured(Id<Capture>),
    BeginGroup(Id<Stream>),
    EndGroup(Id<Group>),
    BeginUpdate(Id<Stream>),
    /// The task is absent if the call is known to have failed.
    UpdateKernel(Option<super::runtime::tasks::Effect>),
    /// The update was complete, so the kernels that it replaced can be forgotten.
    EndUpdate(Id<Group>),
    /// A replay that was queued step by step, and cannot be taken back.
    Replay(Option<Id<Stream>>),
    Destroy {
        graph: Id<Graph>,
        raw: Option<u64>,
    },
    HostUse(Task),
}

pub(super) struct Graphs<'s> {
    table: Table<'s, Graph>,
    captures: Table<'s, Capture>,
    groups: Table<'s, Group>,
    tracks: Pool<'s, Track>,
    nodes: Pool<'s, Node>,
    /// Captures that began on a stream that we cannot see.
    unseen_captures: u32,
    /// The kernels that open updates have replaced, on all devices.
    updating_kernels: u32,
    /// Holds the bytes that the host is using at this moment, which a launch must leave alone.
    host_lane: Option<LaneId>,
}

pub(super) struct GraphSlots<'s> {
    pub graphs: Backing<'s, Slot<Graph>>,
    pub captures: Backing<'s, Slot<Capture>>,
    pub groups: Backing<'s, Slot<Group>>,
    pub tracks: Backing<'s, Track>,
    pub nodes: Backing<'s, Node>,
}

impl<'s> Graphs<'s> {
    pub fn new(slots: GraphSlots<'s>) -> Self {
        Self {
            table: Table::new(slots.graphs),
            captures: Table::new(slots.captures),
            groups: Table::new(slots.groups),
            tracks: Pool::new(slots.tracks),
            nodes: Pool::new(slots.nodes),
            unseen_captures: 0,
            updating_kernels: 0,
            host_lane: None,
        }
    }

    pub fn host_lane(&self) -> Option<LaneId> {
        self.host_lane
    }

    #[inline]
    pub fn has_open_capture(&self) -> bool {
        self.captures.len() > 0
    }

    pub fn objects(&self) -> impl Iterator<Item = Object> {
        self.table.values().map(|graph| graph.object)
    }
}

pub(super) struct GraphArea;

impl Area for GraphArea {
    fn judge(&self, base: &mut Validator, check: &mut Check, call: &Call) -> Verdict {
        let Call::Graph(call) = *call else { return Err(Stop::NoEffect) };
        base.graph_call(check, call)
    }

    fn settle(
        &self,
        base: &mut Validator,
        effect: AreaEffect,
        origin: Origin,
        outcome: Outcome,
        sink: &mut Sink,
    ) -> Option<u64> {
        let AreaEffect::Graph(effect) = effect else { return None };
        base.settle_graph(effect, origin, outcome, sink)
    }

    fn live_object(&self, base: &Validator, raw: u64) -> Option<Object> {
        let Graphs { table, groups, .. } = &base.graphs;
        let graph = table.find(raw).map(|graph| table[graph].object);
        graph.or_else(|| groups.find(raw).map(|group| groups[group].object))
    }

    fn divert(
        &self,
        base: &mut Validator,
        check: &mut Check,
        stream: Option<Id<Stream>>,
        work: Work,
    ) -> Step<Option<dispatch::Effect>> {
        base.capture_or_update(check, stream, work)
    }

    fn capture_site(&self, base: &Validator, subject: Captured) -> Option<Site> {
        match subject {
            Captured::Stream(track) => Some(base.graphs.tracks[track].since),
            Captured::Record(node) => Some(base.graphs.nodes[node].site),
            Captured::BlockingCall { thread, context } => {
                base.find_forbidding_capture(thread, context)
            }
        }
    }

    fn check(&self, base: &mut Validator, check: &mut Check, action: Action) -> Step<()> {
        match action {
            Action::WaitForDevice(context) => base.refuse_device_wait(check, context)?,
            Action::Borrow(access) => base.check_borrow(check, access),
            Action::Free { buffer, .. } => {
                base.check_captured_free(check, base.buffers[buffer].region)
            }
            Action::DestroyEvent(event) => base.check_captured_event(check, event),
            Action::AddStreams { device, count } => {
                base.check_streams_left(check, device, count)?
            }
            Action::Configure(stream) => {
                let problem = |stream, since| Problem::ConfigCall { stream, since };
                base.refuse_in_capture(check, Named::Known(stream), problem)?;
            }
        }
        Ok(())
    }

    fn on_host_use(
        &self,
        base: &mut Validator,
        check: &mut Check,
        uses: [Option<Use>; 2],
    ) -> Verdict {
        base.hold_launches_off(check, uses)
    }

    fn on_end(&self, base: &mut Validator, ended: Ended, site: Site, sink: &mut Sink) {
        match ended {
            Ended::Context(context) => base.remove_graphs_of(context, site, sink),
            Ended::LeakReport => base.report_leaks(None, site, sink),
            Ended::Device(_) | Ended::Runtime => {}
        }
    }
}

impl Validator<'_> {
    fn graph_call(&mut self, check: &mut Check, call: GraphCall) -> Verdict {
        match call {
            GraphCall::NullArgument(parameter) => {
                Err(check.reject(Problem::NullArgument { parameter }))
            }
            GraphCall::NoInfoAsked => Err(check.reject(Problem::NoInfoAsked {})),
            GraphCall::Begin { stream, mode, is_branch } => {
                self.begin_capture(check, stream, mode, is_branch)
            }
            GraphCall::End { stream, has_output, force } => {
                self.end_capture(check, stream, has_output, force)
            }
            GraphCall::GetInfo(stream) => self.capture_info(check, stream),
            GraphCall::ExchangeMode(mode) => self.exchange_mode(check, mode),
            GraphCall::BeginGroup(stream) => self.begin_group(check, stream),
            GraphCall::EndGroup { stream, force } => self.end_group(check, stream, force),
            GraphCall::BeginUpdate { stream, group } => self.begin_update(check, stream, group),
            GraphCall::EndUpdate { stream, force } => self.end_update(check, stream, force),
            GraphCall::Launch { graph, stream } => self.launch_graph(check, graph, stream),
            GraphCall::Run { graph, timeout } => self.run_graph(check, graph, timeout),
            GraphCall::Destroy(graph) => self.destroy_graph(check, graph),
            GraphCall::Print(graph) => self.print_graph(check, graph),
        }
    }

    /// The first checks of every `aclmdlRICapture*` call that names a stream.
    fn name_capture_stream(&self, check: &mut Check, stream: Handle) -> Step<Named> {
        self.require_capture(check)?;
        self.name_stream(check, stream)
    }

    fn require_capture(&self, check: &mut Check) -> Step<()> {
        self.chip_without(crate::chip::Feature::Capture)
            .map_or(Ok(()), |chip| Err(check.reject(Problem::Unsupported { chip })))
    }

    /// The stream of such a call, which must be of the current context. `None` if it is unknown.
    fn own_stream(&mut self, check: &mut Check, named: Named) -> Step<Option<Id<Stream>>> {
        let current = self.current(check)?;
        let Named::Known(id) = named else { return Ok(None) };
        if current.excludes(self.streams[id].context) {
            let stream = self.stream_object(id);
            return Err(check.reject(Problem::WrongContext { stream, bound: current.since }));
        }
        Ok(Some(id))
    }

    fn refuse_bound(&self, check: &mut Check, stream: Id<Stream>) -> Step<()> {
        let problem = Problem::BoundStream { stream: self.stream_object(stream) };
        check.require(!self.streams[stream].is_bound, problem)
    }

    /// Rejects a call whose failure changes the runtime's state. A refused call never gets there.
    fn reject_and(
        &mut self,
        check: &mut Check,
        problem: impl Into<crate::finding::AnyProblem>,
        change: impl FnOnce(&mut Self, &mut Check),
    ) -> Stop {
        if !check.refuses() {
            change(self, check);
        }
        check.reject(problem)
    }

    fn settle_graph(
        &mut self,
        effect: Effect,
        origin: Origin,
        outcome: Outcome,
        sink: &mut Sink,
    ) -> Option<u64> {
        let (site, output) = (origin.site, outcome.output());
        let failure = if let Outcome::Failed(code) = outcome { Some(code) } else { None };
        match effect {
            Effect::Begin(graph) if failure.is_some() => self.undo_begin(graph, origin, sink),
            Effect::End(graph) if failure.is_some() => self.remove_graph(graph, site, sink),
            Effect::End(graph) | Effect::GetGraph(graph) => return self.give_graph(graph, output?),
            Effect::Exchange { thread, old } => return self.settle_exchange(thread, old, failure),
            Effect::Captured(capture) => self.settle_captured(capture, failure?, site, sink),
            Effect::BeginGroup(stream) if failure.is_some() => self.undo_group(stream),
            Effect::EndGroup(group) => {
                self.destroyed.revive(&mut self.graphs.groups, group, output)
            }
            Effect::BeginUpdate(stream) if failure.is_some() => self.close_update(stream),
            Effect::UpdateKernel(task) => {
                if failure == Some(AclCode::RT_FEATURE_NOT_SUPPORT_UPDATE_OP) {
                    sink(crate::Finding::new(problems::groups::Problem::OldFirmware {}, site));
                }
                self.settle_task(task?, origin, outcome, sink);
            }
            Effect::EndUpdate(group) if failure.is_none() => self.forget_replaced(group, None),
            Effect::Replay(stream) if failure.is_some() => {
                let lane = self.surviving_lane(stream, site)?;
                self.order.lose_sight(lane, site, sink);
            }
            Effect::Destroy { graph, raw } => self.settle_destroy(graph, raw, origin, output, sink),
            Effect::HostUse(task) => self.order.end_task(task, site, false),
            Effect::Begin(_)
            | Effect::BeginGroup(_)
            | Effect::BeginUpdate(_)
            | Effect::EndUpdate(_)
            | Effect::Replay(_) => {}
        }
        None
    }
}
