//! Running a model on buffers, at once or on a stream.

use super::arguments::Operands;
use super::dataset::Dataset;
use super::{Gear, Model, memory};
use crate::api::prelude::*;
use crate::api::queuing::Task;
use crate::api::{Completion, Operand, Stream};
use crate::validator::call::{Run, RunKind};

impl<'s, H: Hal> Stream<'s, H> {
    /// Queues a run of a model of this stream's context. The arguments are those of [`Model::run`].
    ///
    /// Until a wait has ordered it, the runtime refuses what would race with its buffers, and a run
    /// of the same model on another stream. A callback queued after it may read the outputs.
    ///
    /// A run is several tasks, so it counts as queued even if the backend fails it. Its outputs
    /// then count as those of a failed task.
    #[track_caller]
    pub fn run<'a>(
        &self,
        model: &mut Model<'_, H>,
        gear: Gear<'_>,
        inputs: impl IntoIterator<Item = Operand<'a>>,
        outputs: impl IntoIterator<Item = Operand<'a>>,
    ) -> Result<()> {
        self.owner.caller().require_same_runtime(model.owner.caller().runtime())?;
        let (inputs, outputs) = (&mut inputs.into_iter(), &mut outputs.into_iter());
        model.run_on(Some(self.ids()), gear, inputs, outputs, Site::caller())
    }

    /// Queues a [run](Self::run) at once, and gives its [`completion`](Self::completion). That also
    /// has the error if the run is refused.
    #[track_caller]
    pub fn run_async<'a>(
        &self,
        model: &mut Model<'_, H>,
        gear: Gear<'_>,
        inputs: impl IntoIterator<Item = Operand<'a>>,
        outputs: impl IntoIterator<Item = Operand<'a>>,
    ) -> Completion<'s, H> {
        self.completion_after(self.run(model, gear, inputs, outputs), Site::caller())
    }
}

impl<'s, H: Hal> Model<'s, H> {
    /// Runs the model, and blocks until it has ended. It waits for no stream.
    ///
    /// Give `reads()` of a device buffer for each input, and `writes()` for each output. Each holds
    /// at least its tensor's [`size`](super::Tensor::size), of which a small gear uses the start. Its
    /// elements are bytes or of the tensor's type, and a picture has the tensor's strides;
    /// [`as_bytes`](Operand::as_bytes) waives both.
    ///
    /// A slice must start on a multiple of 64 bytes. As an output it must either reach the end of a
    /// device buffer or include the device's padding: the size rounded up to 32 bytes, and 32 more.
    ///
    /// With dynamic shapes, an input holds the shape that `gear` gives it. An output to which the model
    /// sets no bound may have any size, and the run fails if that is too small.
    /// [`current_output`](Self::current_output) gives its shape, and the bytes after that mean nothing.
    #[track_caller]
    pub fn run<'a>(
        &mut self,
        gear: Gear<'_>,
        inputs: impl IntoIterator<Item = Operand<'a>>,
        outputs: impl IntoIterator<Item = Operand<'a>>,
    ) -> Result<()> {
        self.run_on(None, gear, &mut inputs.into_iter(), &mut outputs.into_iter(), Site::caller())
    }

    /// The operands stay borrowed until the public call returns, since `'a` is its parameter.
    fn run_on<'a>(
        &mut self,
        stream: Option<(RawStream, QueueId)>,
        gear: Gear<'_>,
        inputs: Operands<'_, 'a>,
        outputs: Operands<'_, 'a>,
        site: Site,
    ) -> Result<()> {
        let (is_dynamic, has_gears) = (self.description.is_dynamic, self.selector.is_some());
        if self.description.has_unknown_aipp {
            return Err(Invalid::DynamicModel.into());
        } else if gear != Gear::Fixed && !has_gears && !is_dynamic {
            return Err(Invalid::NoGears.into());
        }
        // The copy keeps `self` free to be changed while a task is put together.
        let link = self.owner.link.clone();
        let caller = link.caller(self.owner.context);
        let mut datasets = core::mem::take(&mut self.datasets);
        let mut run = || {
            let [input_set, output_set] = datasets.each_mut().map(|kept| match kept {
                Some(dataset) => Ok(dataset),
                None => Dataset::create(caller, site).map(|dataset| kept.insert(dataset)),
            });
            let (input_set, output_set) = (input_set?, output_set?);
            let mut task = caller.task(&[], site)?;
            self.set_inputs(input_set, inputs, gear, &mut task, site)?;
            let unbounded =
                self.set_outputs(output_set, outputs, gear, stream.is_some(), &mut task, site)?;
            let result = self.execute(stream, [input_set, output_set], task);
            self.fetch_outputs(output_set, &unbounded, result, site)
        };
        let result = run();
        self.datasets = datasets;
        // Fixed storage has room for one model's at a time, but dynamic shapes are read from them.
        if !link.grows() && !is_dynamic {
            self.destroy_datasets();
        }
        result
    }

    fn execute(
        &self,
        stream: Option<(RawStream, QueueId)>,
        [inputs, outputs]: [&Dataset; 2],
        task: Task<'_, '_, H>,
    ) -> Result<()> {
        let model = self.raw;
        let call = Call::Model(ModelCall::Execute(Run {
            model: Some(model.0),
            inputs: inputs.handle(),
            outputs: outputs.handle(),
            mode: stream
                .map_or(RunKind::Blocking, |(stream, _)| RunKind::Queued(handle_of(stream.0))),
            config: None,
        }));
        // SAFETY: each buffer holds its whole tensor, and the outputs, with their padding, and the model
        // are borrowed exclusively. The validator has found no conflicting task, and from now on
        // refuses what would conflict with a queued run, a free and the unloading included.
        let execute = |hal: &H| unsafe {
            match stream {
                Some((stream, _)) => {
                    hal.models().execute_async(model, inputs.raw, outputs.raw, Some(stream))
                }
                None => hal.models().execute(model, inputs.raw, outputs.raw),
            }
        };
        memory::take_turn(self.owner.caller().shared, self.work, || match stream {
            Some((_, queue)) => task.queue_even_if_failed(queue, &call, execute),
            None => task.run(&call, execute),
        })
    }
}
