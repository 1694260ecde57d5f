//! The scope in which streams record a graph.
//!
//! The streams are borrowed exclusively and shown only as [`Captured`], on one thread. So no call can
//! be judged as an ordinary task and then reach the driver as a captured one, or the other way round.

use core::cell::Cell;
use core::marker::PhantomData;

use bytemuck::Pod;

use super::faults::Action;
use super::graph::Kernels;
use super::ledger::Object;
use super::output::Output;
use super::{Context, Event, Graph, Operand, Operators, Source, Stream, Target, TaskGroup, report};
use crate::api::prelude::*;
use crate::platform;

/// A stream inside [`Context::capture`]. What it is given does not run, but becomes part of the graph.
pub struct Captured<'a, 's, H: Hal> {
    stream: &'a Stream<'s, H>,
    scope: &'a Scope<'s, H>,
}

/// It is not `Sync`, which keeps the captured streams on their thread.
struct Scope<'s, H: Hal> {
    graph: Owner<'s, H>,
    /// The `Group` of the graph's tasks in the log.
    tasks: StepId,
    origin: RawStream,
    /// Orders the streams, if there are several. Each captured record is an edge of its own.
    event: Option<Event<'s, H>>,
    /// The graph lacks an edge that the program asked for, so it must not be used.
    lost_edge: Cell<Option<Error>>,
    is_open: Cell<bool>,
    site: Site,
}

impl<'s, H: Hal> Context<'s, H> {
    /// Records what `record` gives to `streams` as a graph, and returns it with the result of `record`.
    ///
    /// Every replay starts on all the streams at once, and ends when all have finished. If `record`
    /// fails or panics, the capture is ended and thrown away. The streams must be this context's, and
    /// have no clones.
    ///
    /// Unless `mode` is `Relaxed`, this thread's blocking copies and fills are refused meanwhile, since
    /// they would not be part of the graph; with `Global`, so are other threads'. Allocating, loading a
    /// model and queuing a run on another stream are allowed. The backend may refuse a blocking run.
    #[track_caller]
    pub fn capture<const STREAMS: usize, R>(
        &self,
        mode: CaptureMode,
        streams: [&mut Stream<'s, H>; STREAMS],
        record: impl FnOnce([Captured<'_, 's, H>; STREAMS]) -> Result<R>,
    ) -> Result<(Graph<'s, H>, R)> {
        const { assert!(STREAMS > 0, "a capture needs a stream") };
        let (caller, site) = (self.owner.caller(), Site::caller());
        let streams = streams.map(|stream| &*stream);
        streams.iter().try_for_each(|stream| stream.require_sole_use(caller))?;
        let graph = self.owner.child(TableKind::Graphs, site)?;
        let event = (STREAMS > 1).then(|| Event::create(&self.owner, site)).transpose()?;
        let _restore = OnExit(|| {
            for stream in streams {
                caller.record_into(stream.queue, None, false);
            }
        });
        let scope = Scope {
            graph,
            tasks: caller.new_group(site)?,
            origin: streams[0].raw,
            event,
            lost_edge: Cell::new(None),
            is_open: Cell::new(false),
            site,
        };
        for stream in streams {
            caller.record_into(stream.queue, Some(scope.tasks), true);
        }
        scope.begin(mode)?;
        streams[1..].iter().try_for_each(|side| scope.order(scope.origin, side.raw, site))?;
        let result = record(streams.map(|stream| Captured { stream, scope: &scope }))?;
        scope.lost_edge.take().map_or(Ok(()), Err)?;
        streams[1..].iter().try_for_each(|side| scope.order(side.raw, scope.origin, site))?;
        let raw = scope.end(false)?;
        scope.make_room();
        Ok((Graph { owner: scope.graph.clone(), raw, tasks: scope.tasks }, result))
    }

    /// Runs `work` with this thread's own capture mode changed. With `Relaxed`, no open capture
    /// refuses its blocking copies and fills; with `ThreadLocal`, only those that it began do.
    #[track_caller]
    pub fn with_capture_mode<R>(
        &self,
        mode: CaptureMode,
        work: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        let route = Route::of(&Call::Graph(GraphCall::ExchangeMode(None)));
        self.owner.caller().with_mode(route, mode, Site::caller(), work)
    }
}

/// Runs its closure when it is dropped, during a panic too.
pub(super) struct OnExit<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnExit<F> {
    fn drop(&mut self) {
        self.0();
    }
}

impl<H: Hal> Caller<'_, '_, H> {
    /// An empty `Group` in the log, which the caller must free or give an owner.
    pub(super) fn new_group(self, site: Site) -> Result<StepId> {
        let mut task = self.task(&[], site)?;
        let group = task.add(Action::Group(List::default()))?;
        task.into_steps();
        Ok(group)
    }

    /// Logs the stream's later tasks in a `Group`, or with `None` as its own again.
    pub(super) fn record_into(self, queue: QueueId, group: Option<StepId>, is_capture: bool) {
        while self.with_log(|state| state.log.record_into(queue, group, is_capture)) == Some(false)
        {
            platform::let_others_run();
        }
    }

    /// As [`call_unbound`](Self::call_unbound), for a graph call that takes this route.
    // It is out of line, so that the call takes no room in the frame of every release.
    #[inline(never)]
    pub(super) fn call_through<T: Output>(
        &self,
        route: Route,
        call: GraphCall,
        site: Site,
        forward: impl FnOnce(&H) -> HalResult<T>,
    ) -> Result<T> {
        self.call_routed(false, route, &Call::Graph(call), site, forward)
    }

    #[cfg_attr(not(feature = "std"), inline(never))]
    fn with_mode<R>(
        &self,
        route: Route,
        mode: CaptureMode,
        site: Site,
        work: impl FnOnce() -> Result<R>,
    ) -> Result<R> {
        let exchange = |mode: CaptureMode| {
            self.enter(site)?;
            let call = GraphCall::ExchangeMode(Some(mode as i64));
            self.call_through(route, call, site, |hal| hal.graphs().exchange_capture_mode(mode))
        };
        let former = exchange(mode)?;
        let _restore = OnExit(|| {
            _ = exchange(former).or_else(|_| exchange(former)).inspect_err(report::release_failed);
        });
        work()
    }

    /// Writes what no capture could be meant to record: a new buffer, a model's weights or a gear.
    pub(super) fn despite_capture<R>(
        &self,
        site: Site,
        write: impl Fn() -> Result<R>,
    ) -> Result<R> {
        match write() {
            Err(Error::Misuse(misuse)) if misuse.rule() == Rule::CaptureUnsafeCall => {
                self.with_mode(Route::LINKED_GRAPHS, CaptureMode::Relaxed, site, write)
            }
            result => result,
        }
    }

    /// Ends a scope. A failure need not have closed it, and the validator takes it that it did, so
    /// `close_again` then makes sure.
    pub(super) fn close<T: Output>(
        &self,
        call: GraphCall,
        site: Site,
        forward: impl FnOnce(&H) -> HalResult<T>,
        close_again: impl FnOnce(&H),
    ) -> Result<T> {
        _ = self.bind().or_else(|_| self.bind());
        let result = self.call_unbound(&Call::Graph(call), site, forward);
        if let Err(Error::Device(_)) = result {
            close_again(self.hal);
            // Its complaint would be taken for that of the thread's next failure.
            _ = self.hal.take_error_message(&mut |_| ());
        }
        result
    }
}

impl<H: Hal> Scope<'_, H> {
    fn begin(&self, mode: CaptureMode) -> Result<()> {
        let caller = self.graph.caller();
        let stream = handle_of(self.origin.0);
        let call = GraphCall::Begin { stream, mode: Some(mode as i64), is_branch: false };
        // SAFETY: the stream is borrowed for the scope, and the validator keeps the memory of captured
        // tasks from being freed before the graph is destroyed.
        caller.call(&Call::Graph(call), self.site, |hal| unsafe {
            hal.graphs().begin_capture(self.origin, mode)
        })?;
        self.is_open.set(true);
        Ok(())
    }

    fn make_room(&self) {
        self.graph.caller().with_log(|state| state.log.compact(self.tasks));
    }

    /// Makes `second` wait for what `first` has been given.
    fn order(&self, first: RawStream, second: RawStream, site: Site) -> Result<()> {
        let Some(raw) = self.event.as_ref().map(Event::as_raw) else { return Ok(()) };
        let (caller, event, form) = (self.graph.caller(), handle_of(raw.0), EventCallForm::Basic);
        let record = Call::RecordEvent { event, stream: handle_of(first.0), form };
        let wait = Call::WaitEvent { event, stream: handle_of(second.0), form };
        // SAFETY: the scope owns the event, and the streams are borrowed for as long.
        unsafe {
            caller.call(&record, site, |hal| hal.record_event(raw, Some(first)))?;
            caller.call(&wait, site, |hal| hal.stream_wait_event(Some(second), raw))
        }
    }

    fn end(&self, force: bool) -> Result<RawGraph> {
        let call = GraphCall::End { stream: handle_of(self.origin.0), has_output: true, force };
        let end = |hal: &H| {
            self.is_open.set(false);
            // SAFETY: the stream is borrowed for the scope.
            unsafe { hal.graphs().end_capture(self.origin) }
        };
        let raw = self.graph.caller().close(call, self.site, end, |hal| {
            // SAFETY: the graph has had no use.
            _ = end(hal).and_then(|graph| unsafe { hal.graphs().destroy_graph(graph) });
        })?;
        self.graph.own(Object::Graph(raw, self.tasks), false);
        Ok(raw)
    }
}

impl<H: Hal> Drop for Scope<'_, H> {
    fn drop(&mut self) {
        if self.is_open.get() {
            // It fails if a stream has not been joined, and has then left nothing behind.
            _ = self.end(true);
        }
        if let Object::Pending = self.graph.object() {
            self.graph.caller().with_log(|state| state.log.free(Some(self.tasks), None));
        }
    }
}

impl<'s, H: Hal> Captured<'_, 's, H> {
    /// Records a [copy](Stream::copy). Each replay copies what the source holds then.
    #[track_caller]
    pub fn copy<T: Pod, S: Source<T>, D: Target<T>>(&self, source: &S, target: &mut D) -> Result<()>
    where
        S::Memory: QueuedCopyTo<D::Memory>,
    {
        self.scope.make_room();
        self.stream.copy(source, target)
    }

    /// Records a [fill](Stream::fill).
    #[track_caller]
    pub fn fill<T: Pod>(
        &self,
        target: &mut impl Target<T, Memory = OnDevice>,
        byte: u8,
    ) -> Result<()> {
        self.scope.make_room();
        self.stream.fill(target, byte)
    }

    /// Records operators. The graph keeps their workspace.
    pub fn operators(&self) -> Operators<'_, 's, H> {
        Operators::new(self.stream, Some(self.scope.tasks))
    }

    /// Records operations between ranks. The graph keeps the communicator, and every rank must replay its own.
    #[cfg(feature = "alloc")]
    pub fn collectives<'a>(
        &'a self,
        communicator: &'a mut super::Communicator<'s, H>,
    ) -> super::Collectives<'a, 's, H> {
        super::Collectives::new(self.stream, communicator, Some(self.scope.tasks))
    }

    /// Records [foreign work](Stream::launch).
    ///
    /// # Safety
    ///
    /// As for [`Stream::launch`]. The work must bear being run any number of times, and whatever it
    /// uses besides `operands` must outlive the graph.
    #[track_caller]
    pub unsafe fn launch(
        &self,
        operands: &[Operand<'_>],
        launch: impl FnOnce(&H, RawStream) -> HalResult<()>,
    ) -> Result<()> {
        self.scope.make_room();
        // SAFETY: the caller's promise.
        unsafe { self.stream.launch(operands, launch) }
    }

    /// Records a [run](Stream::run) of a model with dynamic shapes, with the shapes that it has now. The
    /// vendor's runtime refuses to capture any other model, so that is `execute-in-capture`.
    ///
    /// # Safety
    ///
    /// The library keeps the run's intermediate results in memory that belongs to this stream. So the
    /// model and this stream must outlive the graph, and the graph may be launched only on this stream.
    /// The model must not wait for the device while it is queued, as one whose shapes depend on its data does.
    #[cfg(feature = "alloc")]
    #[track_caller]
    pub unsafe fn run<'a>(
        &self,
        model: &mut super::Model<'_, H>,
        gear: super::Gear<'_>,
        inputs: impl IntoIterator<Item = Operand<'a>>,
        outputs: impl IntoIterator<Item = Operand<'a>>,
    ) -> Result<()> {
        self.scope.make_room();
        self.stream.run(model, gear, inputs, outputs)
    }

    /// Holds back this stream's later tasks until all that `other` has been given so far is done.
    /// If this fails, so does the capture.
    #[track_caller]
    pub fn wait_for(&self, other: &Self) -> Result<()> {
        if !core::ptr::eq(self.scope, other.scope) {
            return Err(super::Invalid::OtherCapture.into());
        }
        (self.scope.order(other.stream.raw, self.stream.raw, Site::caller()))
            .inspect_err(|error| self.scope.lost_edge.set(Some(error.clone())))
    }

    /// Records the kernels that `record` launches as a group, which can be [updated](TaskGroup::update)
    /// later. No stream of the capture takes any other task meanwhile.
    #[track_caller]
    pub fn group(
        &self,
        record: impl FnOnce(&Kernels<'_, 's, H>) -> Result<()>,
    ) -> Result<TaskGroup<'s, H>> {
        let (caller, site) = (self.scope.graph.caller(), Site::caller());
        let (raw, stream) = (self.stream.raw, self.stream.handle());
        self.scope.make_room();
        let mut task = caller.task(&[], site)?;
        let kernels = task.add(Action::Group(List::default()))?;
        // SAFETY: the stream is borrowed for the scope.
        caller.call(&Call::Graph(GraphCall::BeginGroup(stream)), site, |hal| unsafe {
            hal.graphs().begin_group(raw)
        })?;
        let (graph, queue, task) = (self.scope.tasks, self.stream.queue, task.into_steps());
        caller.with_log(|state| state.log.add_to_group(graph, task, AclCode::SUCCESS));
        caller.record_into(queue, Some(kernels), true);
        let _restore = OnExit(|| caller.record_into(queue, Some(graph), true));
        let is_open = Cell::new(true);
        let end_group = |hal: &H| {
            is_open.set(false);
            // SAFETY: as above.
            unsafe { hal.graphs().end_group(raw) }
        };
        let end = |force| {
            let call = GraphCall::EndGroup { stream, force };
            caller.close(call, site, end_group, |hal| _ = end_group(hal))
        };
        let _close = OnExit(|| _ = is_open.get().then(|| end(true)));
        record(&Kernels { stream: self.stream, thread: PhantomData })?;
        Ok(TaskGroup { raw: end(false)?, kernels, graph: self.scope.graph.clone() })
    }
}
