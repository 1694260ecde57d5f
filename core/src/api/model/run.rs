//! Running a model on buffers, at once or on a stream.

use core::ptr;

use super::dataset::Dataset;
use super::{Gear, Model, memory};
use crate::api::buffer::ALIGNMENT;
use crate::api::faults::{Action, Extent, Use};
use crate::api::prelude::*;
use crate::api::queuing::Task;
use crate::api::{Operand, Stream};
use crate::validator::call::{Run, RunKind};

/// The device writes in blocks of this size, and may write one more.
const BLOCK: usize = 32;

impl<H: Hal> Stream<'_, H> {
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
}

/// What a run does to an operand for a tensor of `size` bytes, of which it uses the first `used`.
fn action(operand: &Operand<'_>, side: Side, used: Option<usize>, size: usize) -> Action {
    let how = match (side, used) {
        (Side::Input, _) => Use::Read,
        (Side::Output, Some(_)) => Use::Overwrite,
        (Side::Output, None) => Use::Update,
    };
    let (Some(part), used) = (operand.part, used.unwrap_or(size)) else { return Action::Nothing };
    let (start, end) = part.extent.bounds();
    let end = if operand.bytes.size == Some(used as u64) { end } else { start + used };
    Action::Uses(how, Part { extent: Extent::Bytes { start, end }, ..part })
}

type Operands<'i, 'a> = &'i mut dyn Iterator<Item = Operand<'a>>;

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
        if !self.description.is_bounded {
            return Err(Invalid::DynamicModel.into());
        }
        let selector = match &mut self.selector {
            Some(selector) => Some((selector.index, selector.free_slot(&self.owner, site)?)),
            None if gear == Gear::Fixed => None,
            None => return Err(Invalid::NoGears.into()),
        };
        let mut task = self.owner.caller().task(&[], site)?;
        let inputs = self.dataset(Side::Input, inputs, selector, gear, &mut task, site)?;
        if let Some((index, _)) = selector {
            self.owner
                .caller()
                .despite_capture(site, || self.set_gear(&inputs, index, gear, site))?;
        }
        let outputs = self.dataset(Side::Output, outputs, None, gear, &mut task, site)?;
        let (caller, model) = (self.owner.caller(), self.raw);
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
                    hal.models().execute_async(model, inputs.raw(), outputs.raw(), Some(stream))
                }
                None => hal.models().execute(model, inputs.raw(), outputs.raw()),
            }
        };
        let result = memory::take_turn(caller.shared, self.work, || match stream {
            Some((_, queue)) => task.queue_even_if_failed(queue, &call, execute),
            None => task.run(&call, execute),
        });
        drop((inputs, outputs));
        if let (Some(selector), Some(_)) = (&mut self.selector, stream) {
            selector.keep_slot();
        }
        result
    }

    /// AscendCL lets some buffers pass that are too small, so every size is checked here. `task` is
    /// told which bytes the run uses.
    fn dataset(
        &self,
        side: Side,
        operands: Operands<'_, '_>,
        selector: Option<(usize, *mut u8)>,
        gear: Gear<'_>,
        task: &mut Task<'_, '_, H>,
        site: Site,
    ) -> Result<Dataset<'_, 's, H>> {
        let (count, mut given) = (self.description.count(side), 0);
        let needed = count - usize::from(selector.is_some());
        let mut dataset = Dataset::create(self.owner.caller(), site)?;
        for position in 0..count {
            // SAFETY: the description is live.
            let size =
                self.ask(site, |models, desc| unsafe { models.io_size(desc, side, position) })?;
            let (address, size) = match selector {
                Some((index, slot)) if index == position => (slot, size),
                _ => {
                    let operand =
                        operands.next().ok_or(Invalid::TensorCount { side, given, needed })?;
                    let used = self.used_size(side, position, size, gear, site)?;
                    self.check_type(&operand, side, [position, given], site)?;
                    let bytes = self.bytes_of(&operand, side, given, size)?;
                    self.check_picture(&operand, [position, given], used.unwrap_or(size), site)?;
                    task.add(action(&operand, side, used, size))?;
                    given += 1;
                    bytes
                }
            };
            dataset.push(address, size)?;
        }
        if operands.next().is_some() {
            let given = given.saturating_add(1).saturating_add(operands.size_hint().0);
            return Err(Invalid::TensorCount { side, given, needed }.into());
        }
        Ok(dataset)
    }

    /// The part of an operand that a tensor of `tensor_size` bytes takes.
    fn bytes_of(
        &self,
        operand: &Operand<'_>,
        side: Side,
        index: usize,
        tensor_size: usize,
    ) -> Result<(*mut u8, usize)> {
        self.owner.caller().require_same_runtime(operand.runtime)?;
        let (Pointer::At { base, offset }, Some(size)) =
            (operand.bytes.pointer, operand.bytes.size)
        else {
            return Err(Invalid::OtherRuntime.into());
        };
        if side == Side::Output && !operand.bytes.write {
            return Err(Invalid::ReadOnlyOutput { index }.into());
        }
        let (address, size) = (base.wrapping_add(offset) as usize, size as usize);
        let used = match side {
            Side::Input => tensor_size,
            Side::Output => tensor_size.div_ceil(BLOCK).saturating_add(1).saturating_mul(BLOCK),
        };
        let needed = if operand.is_padded { tensor_size } else { used };
        if size < needed {
            return Err(Invalid::TensorSize { side, index, size, needed }.into());
        }
        if !address.is_multiple_of(ALIGNMENT) {
            return Err(Invalid::TensorAlignment { side, index }.into());
        }
        Ok((ptr::with_exposed_provenance_mut(address), size.min(used)))
    }
}
