//! Graphs, captured or built by hand, with their task groups and replays.

mod budget;
#[cfg(feature = "alloc")]
pub(super) mod built;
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
    pub mod built;
    pub mod capture;
    pub mod graphs;
    pub mod groups;
}

pub use self::decode::clears_graph_output;
use self::problems::capture::Problem;
use self::records::{Capture, Graph, Group, Node, Track};
use super::area::{Action, Area};
use super::runtime::problems::lifecycle;
use crate::storage::Slot;
use crate::validator::prelude::*;

/// With `force`, an end draws no finding: it closes a scope whose result is thrown away.
#[derive(Clone, Copy, Debug)]
pub enum GraphCall {
    /// The vendor's wrapper refuses it before any other check.
    NullArgument(&'static str),
    /// `aclmdlRICaptureGetInfo` with both outputs NULL.
    NoInfoAsked,
    /// A branch is captured into a conditional task of another graph.
    Begin { stream: Handle, mode: Option<i64>, is_branch: bool },
    /// `aclmdlRICaptureEnd`
    End { stream: Handle, has_output: bool, force: bool },
    /// `aclmdlRICaptureGetInfo`
    GetInfo(Handle),
    /// `aclmdlRICaptureThreadExchangeMode`
    ExchangeMode(Option<i64>),
    /// `aclmdlRICaptureTaskGrpBegin`
    BeginGroup(Handle),
    /// `aclmdlRICaptureTaskGrpEnd`
    EndGroup { stream: Handle, force: bool },
    /// `aclmdlRICaptureTaskUpdateBegin`
    BeginUpdate { stream: Handle, group: Handle },
    /// `aclmdlRICaptureTaskUpdateEnd`
    EndUpdate { stream: Handle, force: bool },
    /// `aclmdlRIExecuteAsync`
    Launch { graph: Handle, stream: Handle },
    /// `aclmdlRIExecute`
    Run { graph: Handle, timeout: Millis },
    /// `aclmdlRIDestroy`
    Destroy(Handle),
    /// `aclmdlRIDebugPrint` or `aclmdlRIDebugJsonPrint`
    Print(Handle),
    #[cfg(feature = "alloc")]
    Build(built::BuildCall),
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
    #[cfg(feature = "alloc")]
    Built(built::Effect),
}

#[derive(Default)]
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
    #[cfg(feature = "alloc")]
    built: built::Built,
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
            ..Self::default()
        }
    }
}

impl Area for Graphs<'_> {
    fn judge(&mut self, base: &mut Validator, check: &mut Check, call: &Call) -> Verdict {
        let cx = &mut AreaCx { base, check };
        use GraphCall::*;
        let Call::Graph(call) = *call else { return Err(Stop::NoEffect) };
        match call {
            #[cfg(feature = "alloc")]
            Build(call) => self.build(cx, call),
            #[cfg(feature = "alloc")]
            Launch { graph, .. } | Run { graph, .. } | Destroy(graph) | Print(graph)
                if let Some(id) = self.built.find(graph) =>
            {
                self.built.use_graph(cx, id, call)
            }
            NullArgument(parameter) => Err(cx.check.reject(Problem::NullArgument { parameter })),
            NoInfoAsked => Err(cx.check.reject(Problem::NoInfoAsked {})),
            Begin { stream, mode, is_branch } => self.begin_capture(cx, stream, mode, is_branch),
            End { stream, has_output, force } => self.end_capture(cx, stream, has_output, force),
            GetInfo(stream) => self.capture_info(cx, stream),
            ExchangeMode(mode) => modes::exchange_mode(cx, mode),
            BeginGroup(stream) => self.begin_group(cx, stream),
            EndGroup { stream, force } => self.end_group(cx, stream, force),
            BeginUpdate { stream, group } => self.begin_update(cx, stream, group),
            EndUpdate { stream, force } => self.end_update(cx, stream, force),
            Launch { graph, stream } => self.launch_graph(cx, graph, stream),
            Run { graph, timeout } => self.run_graph(cx, graph, timeout),
            Destroy(graph) => self.destroy_graph(cx, graph),
            Print(graph) => {
                let graph = self.name_graph(cx.base, cx.check, graph)?;
                self.own_graph(cx, graph)?;
                cx.check.proceed().map(|()| dispatch::Effect::None)
            }
        }
    }

    fn settle(
        &mut self,
        base: &mut Validator,
        effect: AreaEffect,
        origin: Origin,
        outcome: Outcome,
        sink: &mut Sink,
    ) -> Option<u64> {
        let AreaEffect::Graph(effect) = effect else { return None };
        let (site, output) = (origin.site, outcome.output());
        let failure = if let Outcome::Failed(code) = outcome { Some(code) } else { None };
        match effect {
            Effect::Begin(graph) if failure.is_some() => self.undo_begin(base, graph, origin, sink),
            Effect::End(graph) if failure.is_some() => self.remove_graph(base, graph, site, sink),
            Effect::End(graph) | Effect::GetGraph(graph) => {
                return self.give_graph(base, graph, output?);
            }
            Effect::Exchange { thread, old } => {
                return modes::settle_exchange(base, thread, old, failure);
            }
            Effect::Captured(capture) => self.settle_captured(capture, failure?, site, sink),
            Effect::BeginGroup(stream) if failure.is_some() => self.undo_group(base, stream),
            Effect::EndGroup(group) => base.destroyed.revive(&mut self.groups, group, output),
            Effect::BeginUpdate(stream) if failure.is_some() => self.close_update(base, stream),
            Effect::UpdateKernel(task) => {
                if failure == Some(AclCode::RT_FEATURE_NOT_SUPPORT_UPDATE_OP) {
                    sink(crate::Finding::new(problems::groups::Problem::OldFirmware {}, site));
                }
                base.settle_task(task?, origin, outcome, sink);
            }
            Effect::EndUpdate(group) if failure.is_none() => {
                self.forget_replaced(base, group, None)
            }
            Effect::Replay(stream) if failure.is_some() => {
                let lane = base.surviving_lane(stream, site)?;
                base.order.lose_sight(lane, site, sink);
            }
            Effect::Destroy { graph, raw } if output.is_none() => {
                base.destroyed.revive(&mut self.table, graph, raw)
            }
            Effect::Destroy { graph, .. } => {
                // With software queues the runtime waits for the replays.
                if let Some(graph) =
                    self.table.get(graph).filter(|_| budget::has_software_queues(base))
                {
                    base.order.prove_readers(graph.replays);
                }
                self.remove_graph(base, graph, site, sink);
            }
            #[cfg(feature = "alloc")]
            Effect::Built(effect) => self.built.settle(base, effect, site, output, sink),
            Effect::HostUse(task) => base.order.end_task(task, site, false),
            Effect::Begin(_)
            | Effect::BeginGroup(_)
            | Effect::BeginUpdate(_)
            | Effect::EndUpdate(_)
            | Effect::Replay(_) => {}
        }
        None
    }

    fn intercept(
        &mut self,
        base: &mut Validator,
        check: &mut Check,
        action: Action,
    ) -> Step<Option<dispatch::Effect>> {
        let cx = &mut AreaCx { base, check };
        match action {
            #[cfg(feature = "alloc")]
            Action::Queue(Some(stream), work) if cx.base.streams[stream].is_bound => {
                return self.built.keep(cx, stream, work).map(Some);
            }
            Action::Queue(stream, work) => {
                return self.capture_or_update(cx, stream, work);
            }
            Action::UseOnHost(uses) => return lifetime::hold_launches_off(cx, uses),
            Action::WaitForDevice(context) => self.refuse_device_wait(cx, context)?,
            Action::Borrow(access) => self.check_borrow(cx, access),
            Action::Free { buffer, .. } => {
                #[cfg(feature = "alloc")]
                self.built.note_free(cx, cx.base.buffers[buffer].region);
                self.check_captured_free(cx, cx.base.buffers[buffer].region)
            }
            Action::DestroyEvent(event) => self.check_captured_event(cx, event),
            Action::AddStreams { device, count } => self.check_streams_left(cx, device, count)?,
            Action::Configure(stream) => {
                let problem = |stream, since| Problem::ConfigCall { stream, since };
                cx.base.refuse_in_capture(cx.check, Named::Known(stream), problem)?;
            }
            _ => {}
        }
        Ok(None)
    }

    fn on_end(&mut self, base: &mut Validator, ended: Ended, site: Site, sink: &mut Sink) {
        #[cfg(feature = "alloc")]
        self.built.on_end(base, ended, site, sink);
        match ended {
            Ended::Context(context) => self.remove_graphs_of(base, context, site, sink),
            Ended::LeakReport => self.report_leaks(base, None, site, sink),
            Ended::Device(_) | Ended::Runtime | Ended::Program => {}
        }
    }

    fn forbids_blocking(
        &self,
        base: &Validator,
        thread: u64,
        context: Option<Id<Context>>,
    ) -> Option<Site> {
        self.find_forbidding_capture(base, thread, context)
    }

    #[cfg(feature = "alloc")]
    fn capturing_graph(&self, base: &Validator, stream: Id<Stream>) -> Option<Id<Region>> {
        Some(self.table[self.graph_of(base.streams[stream].track()?)].replays)
    }

    fn live_object(&self, raw: u64) -> Option<Object> {
        let graph = self.table.find(raw).map(|graph| self.table[graph].object);
        #[cfg(feature = "alloc")]
        let graph = graph.or_else(|| self.built.object(raw));
        graph.or_else(|| self.groups.find(raw).map(|group| self.groups[group].object))
    }

    fn visit_unreleased(&self, visit: &mut dyn FnMut(Object)) {
        self.table.values().for_each(|graph| visit(graph.object));
        #[cfg(feature = "alloc")]
        self.built.objects().for_each(visit);
    }

    fn visit_sites(&self, visit: &mut dyn FnMut(Site)) {
        #[cfg(feature = "alloc")]
        self.built.visit_sites(visit);
        self.visit_held_sites(visit);
    }

    #[cfg(feature = "_timeline")]
    fn describe(&mut self, base: &mut Validator, report: &mut super::inspect::Report) {
        report.sections.push(self.describe_graphs(base, report.words, report.most));
        report.sections.push(self.describe_groups(base, report.words, report.most));
    }
}

impl Graphs<'_> {
    /// The first checks of every `aclmdlRICapture*` call that names a stream.
    fn name_capture_stream(
        &self,
        base: &Validator,
        check: &mut Check,
        stream: Handle,
    ) -> Step<Named> {
        require_capture(base, check)?;
        self.name_graph_stream(base, check, stream)
    }

    fn name_graph_stream(
        &self,
        base: &Validator,
        check: &mut Check,
        stream: Handle,
    ) -> Step<Named> {
        self.refuse_own_handle(base, check, stream, ObjectKind::Stream)?;
        base.name_stream(check, stream)
    }

    /// Refuses a graph or a group in the place of another object. The base cannot, since it does
    /// not see them while this area judges a call.
    fn refuse_own_handle(
        &self,
        base: &Validator,
        check: &mut Check,
        handle: Handle,
        expected: ObjectKind,
    ) -> Step {
        if let Handle::Raw(raw) = handle
            && let Some(object) = self.live_object(raw)
        {
            let is_shared = base.live_object(raw).is_some();
            check.require(is_shared, lifecycle::Problem::WrongType { object, expected })?;
        }
        Ok(())
    }
}

fn require_capture(base: &Validator, check: &mut Check) -> Step {
    base.settings
        .chip_without(crate::chip::Feature::Capture)
        .map_or(Ok(()), |chip| Err(check.reject(Problem::Unsupported { chip })))
}

/// The stream of such a call, which must be of the current context. `None` if it is unknown.
fn own_stream(cx: &mut AreaCx, named: Named) -> Lookup<Stream> {
    let current = cx.base.current(cx.check)?;
    let Named::Known(id) = named else { return Ok(None) };
    if current.excludes(cx.base.streams[id].context) {
        let stream = cx.base.stream_object(id);
        return Err(cx.check.reject(Problem::WrongContext { stream, bound: current.since }));
    }
    Ok(Some(id))
}

fn refuse_bound(base: &Validator, check: &mut Check, stream: Id<Stream>) -> Step {
    let problem = Problem::BoundStream { stream: base.stream_object(stream) };
    check.require(!base.streams[stream].is_bound, problem)
}
