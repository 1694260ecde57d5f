//! Running a model, at once or on a stream.

use super::call::{Run, RunKind};
use super::io::{Io, has_empty_output};
use super::problems::aipp;
use super::problems::runs::Problem;
use super::records::{Facts, Model, OwnMemory};
use super::{Models, require_executor};
use crate::validator::descriptors::{Contents, Descriptor};
use crate::validator::prelude::*;
use crate::validator::runtime::memory as allocations;
use crate::validator::runtime::problems::{lifecycle, memory};

pub(in crate::validator) enum Effect {
    Run {
        model: Option<Id<Model>>,
        queued: Option<(Option<Id<Stream>>, Task)>,
        /// Keeps replays off the bytes of a blocking run, since a launch borrows no buffer.
        hold: Option<Task>,
    },
    /// The program asks for the address of an output that a run allocated.
    Locate { descriptor: Id<Descriptor>, buffer: Id<Buffer> },
}

impl Model {
    /// What every run of it touches, so that two of them conflict.
    fn state(&self) -> Use {
        Use { region: self.region, extent: Extent::bytes(0, 1), write: true }
    }
}

impl Models<'_> {
    pub(super) fn execute(&mut self, cx: &mut AreaCx, run: &Run) -> Verdict {
        let io = self.name_io(cx, run)?;
        if let Some(model) = io.model {
            self.check_against_model(cx, io, model)?;
        }
        let named = match run.mode {
            RunKind::Blocking => None,
            RunKind::BlockingOn(stream) | RunKind::Queued(stream) => {
                Some(cx.base.name_stream(cx.check, stream)?)
            }
        };
        let Placement { stream, device } = self.target_of_run(cx, io, named)?;
        #[cfg(feature = "alloc")]
        if let Some((model, (_, since))) =
            io.model.zip(named.and_then(|it| cx.base.captured_since(it)))
        {
            self.check_memory(cx, io, device)?;
            self.check_model_usable(cx, model);
            cx.check.flag(Problem::Captured { model: self.table[model].object, since });
            let mut uses = alloc::vec::Vec::new();
            self.for_each_io_use(cx.base, io, &mut |_, access| uses.push(Some(access)));
            let work = Work::Task(TaskKind::Unknown, Uses::Resolved(&uses));
            return cx.base.divert(cx.check, stream, work)?.ok_or(Stop::NoEffect);
        }
        // The stream is not captured, but it may be inside an update, or be the default stream.
        let work = Work::Task(TaskKind::Other, Uses::Resolved(&[]));
        cx.base.divert(cx.check, stream.filter(|_| io.is_queued), work)?;
        self.check_memory(cx, io, device)?;
        let lane = stream.map(|stream| cx.base.streams[stream].lane);
        let view = match named {
            None => Some(cx.base.host_view(cx.check.thread)),
            Some(_) => lane.filter(|&lane| cx.base.order.judges_now(lane)).map(View::Lane),
        };
        if let Some(model) = io.model {
            self.check_model_usable(cx, model);
        }
        if let Some(view) = view {
            self.check_races(cx, io, view);
        }
        cx.check.proceed()?;
        if let (Some(named), false) = (named, io.is_queued) {
            let wait = cx.base.wait_for_named(cx.check, named, Some(None), Then::Nothing)?;
            self.note_run(cx.base, cx.check, io);
            return Ok(wait);
        }
        let (mut queued, mut hold) = (None, None);
        if io.is_queued {
            let lane = cx.base.lane_of(stream, cx.check.site)?;
            queued = Some((stream, self.begin_run(cx.base, cx.check, io, lane)?));
        } else if let Some(lane) = cx.base.host_lane {
            hold = Some(self.begin_run(cx.base, cx.check, io, lane)?);
        }
        self.note_run(cx.base, cx.check, io);
        if let Some(model) = io.model {
            self.table[model].open_runs += 1;
        }
        Ok(Effect::Run { model: io.model, queued, hold }.into())
    }

    /// The checks of the library's outer layer.
    fn name_io(&self, cx: &mut AreaCx, run: &Run) -> Step<Io> {
        let mut name = |handle, kind, parameter| {
            cx.check.require(handle != Handle::Null, Problem::NullDataset { parameter })?;
            Step::Ok(cx.base.name_descriptor(cx.check, handle, kind))
        };
        run.config.map(|config| name(config, ObjectKind::RunConfig, "handle")).transpose()?;
        let inputs = name(run.inputs, ObjectKind::Dataset, "input")?;
        let outputs = name(run.outputs, ObjectKind::Dataset, "output")?;
        let is_queued = matches!(run.mode, RunKind::Queued(_));
        // To allocate an output it first asks the model for its sizes, and finds too few.
        if !is_queued && has_empty_output(cx.base, outputs) {
            let code = AclCode::INVALID_PARAM;
            let model = self.find_model(cx.base, run.model);
            let model = model.map_err(|none| cx.check.reject(none.problem(code)))?;
            let model = model.filter(|&model| !self.table[model].is_dynamic);
            let io = Io { model, inputs, outputs, is_queued };
            self.check_count(cx.base, cx.check, io, Side::Output, u64::gt, code)?;
        }
        require_executor(cx.base, cx.check)?;
        Ok(Io { model: self.name_model(cx.base, cx.check, run.model)?, inputs, outputs, is_queued })
    }

    /// The checks of the executor, which differ between the two.
    fn check_against_model(&mut self, cx: &mut AreaCx, io: Io, id: Id<Model>) -> Step {
        let model = &mut self.table[id];
        let has_aipp = Facts(&cx.base.properties, model.facts).dynamic_aipp().next().is_some();
        if has_aipp && !model.has_aipp_settings {
            cx.check.flag(aipp::Problem::NotSet { model: model.object });
        }
        if model.is_dynamic {
            self.check_count(cx.base, cx.check, io, Side::Input, u64::lt, AclCode::INVALID_PARAM)?;
            return self.check_shapes(cx.base, cx.check, io, id);
        }
        // A file that we could not read may hold a dynamic model, which takes both kinds of run.
        if let Some((was_queued, first)) = model.first_run.filter(|_| model.is_described) {
            let problem = Problem::ModeMixed { model: model.object, was_queued, first };
            cx.check.require(was_queued == io.is_queued, problem)?;
        }
        // The first call fixes the kind even if it then fails.
        if !cx.check.refuses() {
            model.first_run.get_or_insert((io.is_queued, cx.check.site));
        }
        for side in [Side::Input, Side::Output] {
            self.check_count(cx.base, cx.check, io, side, u64::ne, AclCode::GE_PARAM_INVALID)?;
        }
        self.check_sizes(cx, io, id)
    }

    /// The checks of the runtime, to which the executor hands the run.
    fn target_of_run(
        &self,
        cx: &mut AreaCx,
        Io { model, is_queued, .. }: Io,
        named: Option<Named>,
    ) -> Step<Placement> {
        // The dynamic executor launches its kernels one by one, which a capture takes.
        let is_kernels =
            cfg!(feature = "alloc") && is_queued && self.get(model).is_some_and(|it| it.is_dynamic);
        if let Some(named) = named.filter(|_| !is_kernels) {
            let problem = |stream, since| Problem::InCapture { stream, since };
            cx.base.refuse_in_capture(cx.check, named, problem)?;
        }
        let Ok(current) = cx.base.find_current(cx.check, true)? else {
            return Err(cx.check.reject(Problem::NoContext {}));
        };
        if let Some(model) = model.map(|model| &self.table[model])
            && let Some((owner, context)) = model.context.zip(current.context)
        {
            let problem = Problem::WrongContext { model: model.object, bound: current.since };
            cx.check.require(owner == context, problem)?;
        }
        let Some(named) = named else {
            cx.base.check_health(cx.check, current.context)?;
            return Ok(Placement { stream: None, device: current.device });
        };
        if let Named::Known(stream) = named
            && let Some((owner, context)) = cx.base.streams[stream].context.zip(current.context)
        {
            let problem = Problem::ForeignStream { stream: cx.base.stream_object(stream) };
            cx.check.require(owner == context, problem)?;
        }
        cx.base.target_in(cx.check, named, current)
    }

    /// What nobody checks: that the model's context and memory still exist, and who else runs it.
    fn check_model_usable(&mut self, cx: &mut AreaCx, id: Id<Model>) {
        let model = &self.table[id];
        if let Some(closed) = model.orphaned {
            return cx.check.flag(lifecycle::Problem::Orphaned { object: model.object, closed });
        }
        for (memory, what, _) in model.own_memory().into_iter().flatten() {
            if live_buffer(cx.base, memory).is_none() {
                let OwnMemory { object: buffer, freed, .. } = memory;
                cx.check.flag(Problem::MemoryFreed { model: model.object, what, buffer, freed });
            }
        }
        // A list of calls shows neither locks nor overlaps, so there any second thread is suspect.
        let is_suspect =
            model.open_runs > 0 || (cx.base.makes_up_handles() && !model.threads_reported);
        if let Some((thread, other)) = model.last_run
            && thread != cx.check.thread
            && is_suspect
        {
            cx.check.flag(Problem::Threads { model: model.object, other });
            self.table[id].threads_reported = true;
        }
    }

    /// The bytes of the work memory and of the weights, if the program lent them.
    fn own_uses(&self, base: &Validator, model: Option<Id<Model>>) -> [Option<Use>; 2] {
        let memory = model.map_or([None; 2], |model| self.table[model].own_memory());
        memory.map(|memory| {
            let (memory, _, write) = memory?;
            let extent = Extent::bytes(memory.start, memory.end.saturating_sub(memory.start));
            let access = Use { region: live_buffer(base, memory)?.region, extent, write };
            (!extent.is_empty()).then_some(access)
        })
    }

    fn check_races(&self, cx: &mut AreaCx, io: Io, view: View) {
        if let Some(model) = io.model.map(|model| &self.table[model])
            && let (model, state) = (model.object, model.state())
            && let Some(other) = cx.base.order.conflict(view, state)
        {
            // Its other races follow from this one.
            let (stream, run) = (other.stream, other.site);
            return cx.check.flag(Problem::Concurrent { model, stream, run });
        }
        let mut judge = |base: &mut Validator, access: Use, is_work: bool| {
            base.unsettled.check(&base.order, cx.check, view, access);
            let Some(conflict) = base.order.conflict(view, access) else { return };
            let (verb, other) = (Verb::of(access.write), conflict.task);
            match view {
                _ if is_work && self.is_run(other.site) => {
                    cx.check.flag(Problem::WorkRace { other })
                }
                View::Lane(lane) => {
                    let stream = base.order.lane_object(lane);
                    cx.check.flag(memory::Problem::RaceStreams { stream, verb, other });
                }
                _ => cx.check.flag(memory::Problem::RaceHost { verb, task: other }),
            }
        };
        for access in self.own_uses(cx.base, io.model).into_iter().flatten() {
            judge(cx.base, access, access.write);
        }
        self.for_each_io_use(cx.base, io, &mut |base, access| judge(base, access, false));
    }

    fn begin_run(&self, base: &mut Validator, check: &Check, io: Io, lane: LaneId) -> Step<Task> {
        let [work, weights] = self.own_uses(base, io.model);
        let own = [work, weights, io.model.map(|model| self.table[model].state())];
        let mut count = own.iter().flatten().count();
        self.for_each_io_use(base, io, &mut |_, _| count += 1);
        let mut task = base.order.begin_task(lane, check.site, count)?;
        let mut add =
            |base: &mut Validator, access| base.order.add_use(&mut task, check.site, access);
        own.into_iter().flatten().for_each(|access| add(base, access));
        self.for_each_io_use(base, io, &mut add);
        Ok(task)
    }

    fn note_run(&mut self, base: &mut Validator, check: &Check, io: Io) {
        if !io.is_queued {
            self.allocate_outputs(base, check, io);
        }
        base.profiler.count_records(&mut base.properties, self.get_mut(io.model));
        let Some(model) = io.model.map(|model| &mut self.table[model]) else { return };
        model.first_run.get_or_insert((io.is_queued, check.site));
        model.last_run = Some((check.thread, check.site));
        if io.is_queued {
            model.note_queued_run(check.site);
        }
    }

    pub(super) fn settle_run(
        &mut self,
        base: &mut Validator,
        effect: Effect,
        origin: Origin,
        outcome: Outcome,
        sink: &mut Sink,
    ) -> Option<u64> {
        match effect {
            Effect::Run { model, queued, hold } => {
                hold.into_iter().for_each(|task| base.order.end_task(task, origin.site, false));
                if let Some((stream, task)) = queued {
                    let accepted = outcome.output().is_some()
                        && base.surviving_lane(stream, origin.site).is_some();
                    base.order.end_task(task, origin.site, accepted);
                }
                self.table.get_mut(model?)?.open_runs -= 1;
                None
            }
            Effect::Locate { descriptor, buffer } => {
                let added = allocations::Effect::Add { buffer, base: None };
                base.settle_memory(added, origin, outcome, sink);
                let address = outcome.output()?;
                let contents = &mut base.descriptors.get_mut(descriptor)?.contents;
                if let Contents::DataBuffer(data) = contents {
                    (data.bytes.pointer, data.allocated) = (Some(Pointer::at(address)), None);
                }
                Some(address)
            }
        }
    }
}

fn live_buffer<'a>(base: &'a Validator, memory: OwnMemory) -> Option<&'a Buffer> {
    base.buffers.get(memory.buffer).filter(|buffer| !buffer.leaving)
}
