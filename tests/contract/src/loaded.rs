//! A loaded model with memory for its tensors, for the tests of models and of profiling.

use aclguard_hal::{HalResult, ModelSource, RawDataset, RawModel, RawModelDesc, RawStream, Side};

use crate::outcome::{Outcome, ensure};
use crate::rig::{Made, Object, Rig};
use crate::supplies::ModelFile;

/// The bytes after each tensor's padding, which a run must leave alone.
const MARGIN: usize = 256;
/// What outputs and margins hold before a run.
const UNWRITTEN: u8 = 0x5A;

/// The address and size of a tensor's memory.
pub type Tensor = (*mut u8, usize);

/// The rig keeps all that it names.
pub struct Loaded<'a> {
    rig: &'a Rig<'a>,
    pub id: RawModel,
    pub desc: RawModelDesc,
    pub inputs: Vec<Tensor>,
    pub outputs: Vec<Tensor>,
    pub input_set: RawDataset,
    pub output_set: RawDataset,
}

fn padded(size: usize) -> usize {
    size.next_multiple_of(32) + 32
}

impl Rig<'_> {
    pub fn model_file(&self) -> Made<ModelFile<'_>> {
        self.supplies.file(&self.supplies.model, "model")
    }

    pub fn model_desc(&self) -> Made<RawModelDesc> {
        Ok(self.keep(Object::ModelDesc, self.hal.models().create_model_desc()?))
    }

    pub fn dataset(&self, tensors: &[Tensor]) -> Made<RawDataset> {
        let models = self.hal.models();
        let dataset = self.keep(Object::Dataset, models.create_dataset()?);
        for &(address, size) in tensors {
            let buffer = self.keep(Object::DataBuffer, models.create_data_buffer(address, size)?);
            // SAFETY: the rig keeps both.
            unsafe { models.add_dataset_buffer(dataset, buffer) }?;
        }
        Ok(dataset)
    }
}

impl<'a> Loaded<'a> {
    /// The model with fixed shapes.
    pub fn plain(rig: &'a Rig) -> Made<Self> {
        Self::load(rig, rig.model_file()?.source())
    }

    pub fn load(rig: &'a Rig, source: ModelSource) -> Made<Self> {
        // SAFETY: whoever supplies a model vouches for it.
        Self::around(rig, unsafe { rig.hal.models().load_model(source) }?)
    }

    /// Takes over a model, and gives it inputs of zeros.
    pub fn around(rig: &'a Rig, id: RawModel) -> Made<Self> {
        let (models, id, desc) = (rig.hal.models(), rig.keep(Object::Model, id), rig.model_desc()?);
        // SAFETY: the rig keeps the description, and each fill stays within a new allocation.
        let tensors = |side, byte| unsafe {
            let tensor = |index| {
                let size = models.io_size(desc, side, index)?;
                let address = rig.device(padded(size) + MARGIN)?;
                rig.hal.memset(address, UNWRITTEN, padded(size) + MARGIN)?;
                rig.hal.memset(address, byte, size)?;
                Ok((address, size))
            };
            (0..models.io_count(desc, side)?).map(tensor).collect::<Made<Vec<_>>>()
        };
        // SAFETY: the rig keeps the description.
        unsafe { models.describe_model(desc, id) }?;
        let (inputs, outputs) = (tensors(Side::Input, 0)?, tensors(Side::Output, UNWRITTEN)?);
        ensure(!inputs.is_empty() && !outputs.is_empty(), "the model lacks inputs or outputs")?;
        let (input_set, output_set) = (rig.dataset(&inputs)?, rig.dataset(&outputs)?);
        Ok(Self { rig, id, desc, inputs, outputs, input_set, output_set })
    }

    pub fn run(&self) -> HalResult<()> {
        // SAFETY: the rig keeps the datasets and their memory, and no queued work uses that.
        unsafe { self.rig.hal.models().execute(self.id, self.input_set, self.output_set) }
    }

    pub fn queue(&self, stream: Option<RawStream>) -> HalResult<()> {
        let models = self.rig.hal.models();
        // SAFETY: as for `run`, and the rig keeps the stream.
        unsafe { models.execute_async(self.id, self.input_set, self.output_set, stream) }
    }

    fn bytes(&self, tensors: &[Tensor]) -> Made<Vec<u8>> {
        let each = tensors.iter().map(|&(address, size)| self.rig.read(address, size));
        Ok(each.collect::<Made<Vec<_>>>()?.concat())
    }

    pub fn has_run(&self) -> Made<bool> {
        Ok(self.bytes(&self.outputs)?.iter().any(|&byte| byte != UNWRITTEN))
    }

    /// The outputs of a run that should have ended.
    pub fn results(&self) -> Made<Vec<u8>> {
        ensure(self.has_run()?, "the outputs were not written")?;
        self.bytes(&self.outputs)
    }

    pub fn expect_only_outputs_written(&self) -> Outcome {
        let margin = |&(address, size): &Tensor| (address.wrapping_add(padded(size)), MARGIN);
        let margins: Vec<_> = self.inputs.iter().chain(&self.outputs).map(margin).collect();
        ensure(self.bytes(&self.inputs)?.iter().all(|&byte| byte == 0), "an input was written")?;
        let are_intact = self.bytes(&margins)?.iter().all(|&byte| byte == UNWRITTEN);
        ensure(are_intact, "the bytes after a tensor were written")
    }
}
