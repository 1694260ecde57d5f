//! Loaded models, and the host objects around them.

mod aipp;
mod bundles;
mod datasets;
mod descriptions;
mod execution;
mod gears;
mod runs;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use aclguard_hal::chips::Product;

pub use self::aipp::AippSettings;
pub(crate) use self::datasets::Buffer;
use self::datasets::Dataset;
pub use self::datasets::TensorDesc;
use self::descriptions::ModelDesc;
pub(crate) use self::gears::GearChoice;
pub(crate) use self::runs::Run;
use crate::model::{ModelClosure, Program};
use crate::prelude::*;

/// The vendor numbers models with dynamic shapes apart from the others.
const FIRST_DYNAMIC_ID: u32 = 0x8000_0000;

/// What a load leaves in lent weight memory.
const WEIGHT_BYTE: u8 = 0x57;

#[derive(Default)]
pub(crate) struct Models {
    loaded: BTreeMap<RawModel, Model>,
    bundles: BTreeMap<u32, bundles::Bundle>,
    static_loads: u32,
    dynamic_loads: u32,
    descs: BTreeMap<RawModelDesc, ModelDesc>,
    buffers: BTreeMap<RawDataBuffer, Buffer>,
    datasets: BTreeMap<RawDataset, Dataset>,
    tensors: BTreeMap<RawTensorDesc, TensorDesc>,
    aipp: BTreeMap<RawAipp, AippSettings>,
    /// Those that datasets own.
    dataset_tensors: BTreeMap<RawTensorDesc, TensorDesc>,
    /// By the model's name.
    pub closures: BTreeMap<String, ModelClosure>,
    /// The names of the models whose outputs have been announced as stand-ins.
    pub stood_in: BTreeSet<String>,
    /// How many runs have had stand-ins for outputs.
    pub stand_in_runs: u64,
}

impl Models {
    pub fn loaded(&self) -> usize {
        self.loaded.len()
    }

    pub fn host_objects(&self) -> usize {
        self.descs.len()
            + self.buffers.len()
            + self.datasets.len()
            + self.tensors.len()
            + self.aipp.len()
    }

    pub fn uses_stand_ins(&self, id: RawModel) -> bool {
        let program = self.loaded.get(&id).map(|model| &model.program);
        program.is_some_and(|program| !program.has_twin() && !self.has_closure(program))
    }

    fn has_closure(&self, program: &Program) -> bool {
        self.closures.contains_key(&program.description.name)
    }
}

struct Model {
    program: Arc<Program>,
    context: RawContext,
    device: i32,
    /// What it uses of the memory that it was lent.
    work: Option<Buffer>,
    weights: Option<Buffer>,
    /// The device memory that the runtime holds for it. Nothing touches that, so it is only counted.
    reserved: usize,
    /// Whether its first run was a blocking one.
    blocks: Option<bool>,
    /// The index of the gear that was set last.
    gear: Option<usize>,
    /// It is only stored, since the simulated NPU favours no stream.
    priority: u32,
}

impl State {
    pub fn model_sizes(&self, program: &Program) -> Outcome<ModelSizes> {
        self.check_initialized()?;
        let model = &program.description;
        Ok(ModelSizes { work: bytes(model.work_size), weights: bytes(model.weight_size) })
    }

    pub fn load_model(&mut self, program: Program, lent: ModelMemory) -> Outcome<RawModel> {
        let needed = self.model_sizes(&program)?;
        let (context, device) = (self.current_context()?.0, self.current_device()?);
        let description = &program.description;
        self.check_chip(description.chip.as_deref())?;
        // A closure comes before the twin and is never taken away, so such a twin would never run.
        if !self.models.has_closure(&program) {
            program.check_twin()?;
        }

        let least_work = bytes(description.least_work_size());
        let work = borrow(lent.work, lent.sizes.work, least_work, "work")?;
        let weights = borrow(lent.weights, lent.sizes.weights, needed.weights, "weight")?;
        let own = |lent: Option<Buffer>, size: usize| if lent.is_some() { 0 } else { size };
        let reserved = own(work, needed.work).saturating_add(own(weights, needed.weights));

        let id = self.next_id(description.is_dynamic)?;
        if let Some(weights) = weights {
            self.fill_on_device(device, weights, WEIGHT_BYTE)
                .map_err(|reason| Failure::new(AclCode::RT_DRV_INTERNAL_ERROR, reason))?;
        }
        self.heap
            .reserve(Pool::Device(device), reserved)
            .map_err(|full| Failure { code: AclCode::GE_MEMORY_ALLOCATION, ..full })?;
        match description.is_dynamic {
            true => self.models.dynamic_loads += 1,
            false => self.models.static_loads += 1,
        }
        let (id, program) = (RawModel(id), Arc::new(program));
        let model = Model {
            program,
            context,
            device,
            work,
            weights,
            reserved,
            blocks: None,
            gear: None,
            priority: 0,
        };
        self.models.loaded.insert(id, model);
        Ok(id)
    }

    fn next_id(&self, is_dynamic: bool) -> Outcome<u32> {
        let (first, loads) = match is_dynamic {
            true => (FIRST_DYNAMIC_ID, self.models.dynamic_loads),
            false => (1, self.models.static_loads),
        };
        require(
            loads != FIRST_DYNAMIC_ID - 1,
            AclCode::GE_FAILURE,
            "every model id has been used",
        )?;
        Ok(first + loads)
    }

    /// The vendor looks for it only among the models with fixed shapes.
    pub fn priority_of(&mut self, id: RawModel) -> Outcome<&mut u32> {
        let model = self.model_mut(id)?;
        let reason = "a model with dynamic shapes has no priority";
        require(!model.program.description.is_dynamic, AclCode::GE_EXEC_MODEL_ID_INVALID, reason)?;
        Ok(&mut model.priority)
    }

    pub fn unload_model(&mut self, id: RawModel) -> Outcome {
        let Some(model) = self.models.loaded.remove(&id) else {
            return self.invalid_release(unknown_model(id));
        };
        self.heap.release(Pool::Device(model.device), model.reserved);
        Ok(())
    }

    pub(super) fn is_loaded(&self, id: RawModel) -> bool {
        self.models.loaded.contains_key(&id)
    }

    /// Returns how many models the context had.
    pub(super) fn unload_models_of(&mut self, context: RawContext) -> usize {
        let owned = self.models.loaded.extract_if(.., |_, model| model.context == context);
        let release = |(_, model): &(_, Model)| {
            self.heap.release(Pool::Device(model.device), model.reserved);
        };
        owned.inspect(release).count()
    }

    fn model(&self, id: RawModel) -> Outcome<&Model> {
        self.models.loaded.get(&id).ok_or_else(|| unknown_model(id))
    }

    fn model_mut(&mut self, id: RawModel) -> Outcome<&mut Model> {
        self.models.loaded.get_mut(&id).ok_or_else(|| unknown_model(id))
    }

    fn check_initialized(&self) -> Outcome {
        let reason = "models need aclInit, and no aclFinalize since";
        require(self.lifecycle.is_initialized(), AclCode::GE_EXEC_NOT_INIT, reason)
    }

    /// A chip whose name is not known is taken to run anything.
    fn check_chip(&self, compiled_for: Option<&str>) -> Outcome {
        if let Some(chip) = compiled_for
            && let (Some(needed), Some(ours)) = (Product::of(chip), self.product)
            && !ours.runs_models_of(needed)
        {
            let reason = format!("the model is for {chip}, and the chip is {}", self.soc_name);
            return fail(AclCode::GE_FAILURE, reason);
        }
        Ok(())
    }

    fn fill_on_device(&self, device: i32, buffer: Buffer, value: u8) -> Result<(), String> {
        let memory = self.device_memory(device, buffer.address(), buffer.size)?;
        // SAFETY: the range lies in a live allocation, which the lock keeps from being freed.
        unsafe { memory.write_bytes(value, buffer.size) };
        Ok(())
    }
}

/// The `needed` bytes at the start of lent memory. `None` if there are none, or none are lent.
fn borrow(data: *mut u8, lent: usize, needed: usize, part: &str) -> Outcome<Option<Buffer>> {
    let reason = format_args!("the model needs {needed} bytes of {part} memory, and got {lent}");
    require(data.is_null() || lent >= needed, AclCode::GE_PARAM_INVALID, reason)?;
    Ok((!data.is_null() && needed > 0).then_some(Buffer { data, size: needed }))
}

/// A size from a file. One that this host cannot address becomes one that no memory has.
fn bytes(size: u64) -> usize {
    size.try_into().unwrap_or(usize::MAX)
}

fn unknown_model(id: RawModel) -> Failure {
    Failure::new(AclCode::GE_EXEC_MODEL_ID_INVALID, format!("no model has the id {}", id.0))
}
