//! Captured graphs: their replays, and updates of their task groups.

use core::cell::Cell;
use core::marker::PhantomData;

use super::capture::OnExit;
use super::faults::Action;
use super::ledger::Object;
use super::{FilePath, Operand, Operators, Stream};
use crate::api::prelude::*;

/// Tasks that [`Context::capture`](super::Context::capture) has recorded, to be run any number of times.
///
/// It keeps the memory of its tasks alive, even if their buffers are dropped. Since a launch borrows
/// no buffer, `as_slice` is refused on bytes that the graph writes, and `as_mut_slice` on any that it
/// uses; reach them with `read_with`, `write_with` or a copy. Dropped during a replay, it is destroyed
/// after a later wait.
pub struct Graph<'s, H: Hal> {
    pub(super) owner: Owner<'s, H>,
    pub(super) raw: RawGraph,
    /// Its `Group` in the log.
    pub(super) tasks: StepId,
}

/// Kernels of a [`Graph`] that can be replaced, from [`Captured::group`](super::Captured::group). It
/// keeps the graph alive.
pub struct TaskGroup<'s, H: Hal> {
    pub(super) graph: Owner<'s, H>,
    pub(super) raw: RawTaskGroup,
    /// Its `Group` in the log.
    pub(super) kernels: StepId,
}

/// Takes the kernels of a task group, when it is captured and when it is updated.
pub struct Kernels<'a, 's, H: Hal> {
    pub(super) stream: &'a Stream<'s, H>,
    /// Another thread's launch could be judged before the scope ends, and made after it.
    pub(super) thread: PhantomData<*const ()>,
}

impl<H: Hal> Graph<'_, H> {
    /// Queues one replay. Like a task, it is refused if it would race with other work.
    #[track_caller]
    pub fn launch(&mut self, stream: &Stream<'_, H>) -> Result<()> {
        let caller = self.owner.caller();
        caller.require_same_runtime(stream.owner.caller().runtime())?;
        let call = GraphCall::Launch { graph: handle_of(self.raw.0), stream: stream.handle() };
        let (call, replay) = (Call::Graph(call), [Action::Replay(self.tasks)]);
        // SAFETY: the references keep both alive. The validator has found the graph's memory live, and
        // no task or host reference in conflict; it refuses those, and the releases, from now on.
        caller.queue(stream.queue, &call, &replay, Site::caller(), |hal| unsafe {
            hal.graphs().launch_graph(self.raw, stream.raw)
        })
    }

    /// Replays it on `stream`, and waits for that.
    #[track_caller]
    pub fn run(&mut self, stream: &Stream<'_, H>) -> Result<()> {
        self.launch(stream)?;
        stream.synchronize()
    }

    /// Lists its streams and tasks in the backend's log.
    #[track_caller]
    pub fn print(&self) -> Result<()> {
        // SAFETY: `self` keeps the graph alive.
        self.describe(|hal| unsafe { hal.graphs().print_graph(self.raw) })
    }

    /// Writes its tasks to a trace file.
    #[track_caller]
    pub fn print_json<'a, Kind>(&self, path: impl FilePath<'a, Kind>) -> Result<()> {
        let path = path.into_c()?;
        // SAFETY: `self` keeps the graph alive.
        self.describe(|hal| unsafe { hal.graphs().print_graph_json(self.raw, path.as_ref()) })
    }

    #[track_caller]
    fn describe(&self, forward: impl FnOnce(&H) -> HalResult<()>) -> Result<()> {
        let call = Call::Graph(GraphCall::Print(handle_of(self.raw.0)));
        self.owner.caller().call(&call, Site::caller(), forward)
    }

    /// The vendor's handle. It stays ours: other code must not launch or change the graph.
    pub fn as_raw(&self) -> RawGraph {
        self.raw
    }
}

impl<'s, H: Hal> TaskGroup<'s, H> {
    /// Replaces the group's kernels by those that `record` launches, one launch for each.
    ///
    /// The update is a task of `stream`, which must have no clones and be no default stream. It is
    /// refused unless it comes after the earlier replays, and so is a launch that does not come after it.
    ///
    /// If `record` fails or panics, or launches too few, the update is closed. Some kernels may then be
    /// new and some old, and the graph keeps the memory of both until an update succeeds.
    #[track_caller]
    pub fn update(
        &mut self,
        stream: &mut Stream<'s, H>,
        record: impl FnOnce(&Kernels<'_, 's, H>) -> Result<()>,
    ) -> Result<()> {
        let (caller, site) = (self.graph.caller(), Site::caller());
        stream.require_sole_use(caller)?;
        let Object::Graph(..) = self.graph.object() else { return Err(Invalid::NoGraph.into()) };
        let (raw, handle) = (stream.raw, stream.handle());
        let (queue, mut task) = (stream.queue, caller.task(&[], site)?);
        let kernels = caller.new_group(site)?;
        let update = task.add(Action::Replace { group: self.kernels, kernels, is_complete: false });
        let update =
            update.inspect_err(|_| _ = caller.with_log(|it| it.log.free(Some(kernels), None)))?;
        let begin = GraphCall::BeginUpdate { stream: handle, group: handle_of(self.raw.0) };
        // SAFETY: `self` keeps the graph alive, and the validator does until the update has run.
        caller.call(&Call::Graph(begin), site, |hal| unsafe {
            hal.graphs().begin_update(raw, self.raw)
        })?;
        let queuing = Cell::new(Some(task.begin(queue, None)));
        caller.record_into(queue, Some(kernels), false);
        let _restore = OnExit(|| caller.record_into(queue, None, false));
        let is_open = Cell::new(true);
        let end_update = |hal: &H, is_complete: bool| {
            is_open.set(false);
            // SAFETY: the stream is borrowed.
            let result = unsafe { hal.graphs().end_update(raw) };
            if let Some(queuing) = queuing.take() {
                caller.record_into(queue, None, false);
                if is_complete && result.is_ok() {
                    caller.with_log(|state| state.log.complete_update(update));
                }
                _ = queuing.end(Ok(()), true);
            }
            result
        };
        let end = |force: bool| {
            let call = GraphCall::EndUpdate { stream: handle, force };
            let close_again = |hal: &H| _ = end_update(hal, false);
            caller.close(call, site, |hal| end_update(hal, !force), close_again)
        };
        let _close = OnExit(|| _ = is_open.get().then(|| end(true)));
        record(&Kernels { stream, thread: PhantomData })?;
        end(false)?;
        // The replaced kernels may have been the last to use a dropped buffer.
        super::release::after_wait(caller, super::release::Patience::None);
        Ok(())
    }
}

impl<'s, H: Hal> Kernels<'_, 's, H> {
    /// Adds operators. Each counts as one launch. A device may make several kernels of one, and an
    /// update must then come to as many as the group has.
    pub fn operators(&self) -> Operators<'_, 's, H> {
        Operators::new(self.stream, None)
    }

    /// Adds [foreign work](Stream::launch), which must be AI Core or vector kernels.
    ///
    /// # Safety
    ///
    /// As for [`Captured::launch`](super::Captured::launch).
    #[track_caller]
    pub unsafe fn launch(
        &self,
        operands: &[Operand<'_>],
        launch: impl FnOnce(&H, RawStream) -> HalResult<()>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.stream.launch(operands, launch) }
    }
}

debug_as_handle!(Graph<'_, H>, |it| it.raw.as_ptr());
debug_as_handle!(TaskGroup<'_, H>, |it| it.raw.as_ptr());
