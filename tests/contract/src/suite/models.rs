use std::ffi::CStr;
use std::fs;

use aclguard_hal::ModelSource::{File, Memory};
use aclguard_hal::{
    AclCode, DataType, IoDims, MAX_GEARS, ModelMemory, ModelSizes, RawModel, Side, TensorFormat,
};

use super::tests;
use crate::loaded::Loaded;
use crate::outcome::{Outcome, distinct, ensure, equal, failed, refused};
use crate::rig::{Made, Object, Rig};
use crate::supplies::{ModelFile, require_files, supplied};

tests! { models:
    OnDevice a_dataset_lists_its_buffers,
    OnDevice a_dataset_keeps_a_copy_of_a_tensor_description,
    OnDevice bad_sources_are_refused,
    OnDevice an_unknown_id_is_refused,
    OnDevice a_description_agrees_with_itself,
    OnDevice a_description_outlives_its_model,
    OnDevice a_blocking_run_writes_only_its_outputs,
    OnDevice the_four_loads_give_the_same_results,
    OnDevice too_little_lent_memory_is_refused,
    OnDevice a_queued_run_keeps_its_place_and_its_addresses,
    OnDevice a_missing_buffer_is_refused,
    OnDevice blocking_and_queued_runs_do_not_mix,
    OnDevice a_batch_size_shapes_the_output,
    OnDevice only_listed_resolutions_are_taken,
    OnDevice only_listed_dims_are_taken,
}

const SELECTOR: &CStr = c"ascend_mbatch_shape_data";
/// No model has a gear with this value.
const NO_GEAR: u64 = 999_983;

fn image(rig: &Rig) -> Made<Vec<u8>> {
    let read = || fs::read(supplied(&rig.supplies.model, "model")?).map_err(failed);
    rig.model_file()?.image().map_or_else(read, Ok)
}

fn a_dataset_lists_its_buffers(rig: &Rig) -> Outcome {
    let (models, first, second) = (rig.hal.models(), rig.device(64)?, rig.device(32)?);
    let dataset = rig.dataset(&[(first, 64), (second, 32)])?;
    // SAFETY: the rig keeps the dataset and its buffers.
    unsafe {
        equal((models.dataset_len(dataset)?, models.dataset_buffer(dataset, 2)?), (2, None))?;
        let buffer =
            models.dataset_buffer(dataset, 1)?.ok_or_else(|| failed("a buffer is lost"))?;
        let contents =
            || Made::Ok((models.data_buffer_address(buffer)?, models.data_buffer_size(buffer)?));
        equal(contents()?, (second, 32))?;
        models.update_data_buffer(buffer, first, 16)?;
        equal(contents()?, (first, 16))
    }
}

fn a_dataset_keeps_a_copy_of_a_tensor_description(rig: &Rig) -> Outcome {
    let (models, dataset) = (rig.hal.models(), rig.dataset(&[(rig.device(64)?, 64)])?);
    let ours = models.create_tensor_desc(DataType::INT16, &[2, 5], TensorFormat::ND)?;
    // SAFETY: the rig keeps the dataset, which keeps the copy. `ours` is unused after its destruction.
    unsafe {
        equal(models.dataset_tensor(dataset, 0)?, None)?;
        refused(models.set_dataset_tensor(dataset, 1, Some(ours)), AclCode::INVALID_PARAM)?;
        models.set_dataset_tensor(dataset, 0, Some(ours))?;
        models.destroy_tensor_desc(ours)?;
        let copy = models.dataset_tensor(dataset, 0)?.ok_or_else(|| failed("the copy is lost"))?;
        equal((models.tensor_rank(copy)?, models.tensor_dim(copy, 1)?), (2, 5))?;
        equal(models.tensor_size(copy)?, 20)?;
        equal(models.tensor_data_type(copy)?, DataType::INT16)?;
        equal(models.tensor_format(copy)?, TensorFormat::ND)
    }
}

/// A model's bytes where the vendor asks for them, which on a board is in device memory.
fn placed<'a>(rig: &'a Rig, bytes: &'a mut [u8]) -> Made<&'a mut [u8]> {
    if rig.hal.run_mode()? == aclguard_hal::RunMode::Host {
        return Ok(bytes);
    }
    // SAFETY: the memory is new and zeroed, a board's CPU can address it, and the rig keeps it.
    let copy = unsafe { std::slice::from_raw_parts_mut(rig.device(bytes.len())?, bytes.len()) };
    copy.copy_from_slice(bytes);
    Ok(copy)
}

fn bad_sources_are_refused(rig: &Rig) -> Outcome {
    let mut zeros = [0; 1024];
    // SAFETY: neither source holds any code.
    let load = |source| unsafe { rig.hal.models().load_model(source) };
    refused(load(File(c"no such folder/absent.om")), AclCode::GE_EXEC_MODEL_PATH_INVALID)?;
    refused(load(Memory(placed(rig, &mut zeros)?)), AclCode::GE_PARAM_INVALID)
}

fn an_unknown_id_is_refused(rig: &Rig) -> Outcome {
    let (models, desc, unknown) = (rig.hal.models(), rig.model_desc()?, RawModel(4242));
    // SAFETY: the rig keeps the description, and no model is loaded.
    unsafe {
        refused(models.describe_model(desc, unknown), AclCode::GE_EXEC_MODEL_ID_INVALID)?;
        equal(models.io_count(desc, Side::Input)?, 0)?;
        refused(models.unload_model(unknown), AclCode::GE_EXEC_MODEL_ID_INVALID)
    }
}

fn a_description_agrees_with_itself(rig: &Rig) -> Outcome {
    let (models, Loaded { desc, inputs, outputs, .. }) = (rig.hal.models(), Loaded::plain(rig)?);
    // SAFETY: the rig keeps the description, and so its names.
    unsafe {
        for (side, tensors) in [(Side::Input, inputs), (Side::Output, outputs)] {
            for (index, &(_, size)) in tensors.iter().enumerate() {
                let name = CStr::from_ptr(models.io_name(desc, side, index)?.as_ptr());
                equal(models.io_index(desc, side, name)?, index)?;
                let elements: i64 = models.io_dims(desc, side, index)?.dims().iter().product();
                ensure((1..=size as i64).contains(&elements), "the size cannot hold the shape")?;
                let has_type = models.io_data_type(desc, side, index)? != DataType::DT_UNDEFINED;
                ensure(has_type, "a tensor has no type")?;
            }
            let end = tensors.len();
            equal(models.io_size(desc, side, end)?, 0)?;
            equal(models.io_format(desc, side, end)?, TensorFormat::UNDEFINED)?;
            refused(models.io_dims(desc, side, end), AclCode::INVALID_PARAM)?;
        }
        refused(models.io_index(desc, Side::Input, SELECTOR), AclCode::INVALID_PARAM)?;
        equal(models.batch_gears(desc, &mut [0; _])?, 0)
    }
}

fn a_description_outlives_its_model(rig: &Rig) -> Outcome {
    let (models, file) = (rig.hal.models(), rig.model_file()?);
    let (of_model, of_file) = (rig.model_desc()?, rig.model_desc()?);
    // SAFETY: the supplier vouches for the model, which never runs. The rig keeps the descriptions.
    unsafe {
        let id = models.load_model(file.source())?;
        models.describe_model(of_model, id)?;
        models.unload_model(id)?;
        refused(models.unload_model(id), AclCode::GE_EXEC_MODEL_ID_INVALID)?;
        models.describe_source(of_file, file.source())?;
        let dims = |desc| models.io_dims(desc, Side::Input, 0);
        equal(dims(of_model)?, dims(of_file)?)
    }
}

fn a_blocking_run_writes_only_its_outputs(rig: &Rig) -> Outcome {
    let model = Loaded::plain(rig)?;
    model.run()?;
    model.results()?;
    model.expect_only_outputs_written()
}

fn lent(rig: &Rig, sizes: ModelSizes) -> Made<ModelMemory> {
    let (work, weights) = (rig.device(sizes.work.max(1))?, rig.device(sizes.weights.max(1))?);
    Ok(ModelMemory { work, weights, sizes })
}

fn the_four_loads_give_the_same_results(rig: &Rig) -> Outcome {
    require_files()?;
    let (models, file, mut bytes) = (rig.hal.models(), rig.model_file()?, image(rig)?);
    let image = placed(rig, &mut bytes)?;
    let sizes = models.model_sizes(file.source())?;
    equal(models.model_sizes(Memory(image))?, sizes)?;
    let mut loads = Vec::new();
    for source in [file.source(), Memory(image)] {
        // SAFETY: the supplier vouches for the model, and the rig frees the memory after the unload.
        let id = unsafe { models.load_model_into(source, lent(rig, sizes)?) }?;
        loads.extend([Loaded::around(rig, id)?, Loaded::load(rig, source)?]);
    }
    image.fill(0xFF);
    distinct(&loads.iter().map(|model| model.id).collect::<Vec<_>>())?;
    for model in &loads {
        model.run()?;
        ensure(model.results()? == loads[0].results()?, "two loads gave different outputs")?;
    }
    Ok(())
}

fn too_little_lent_memory_is_refused(rig: &Rig) -> Outcome {
    let (models, file) = (rig.hal.models(), rig.model_file()?);
    let sizes = models.model_sizes(file.source())?;
    ensure(sizes.weights > 1, "the model has no weights")?;
    let memory = ModelMemory { sizes: ModelSizes { weights: 1, ..sizes }, ..lent(rig, sizes)? };
    // SAFETY: the supplier vouches for the model, and the memory would do even if it were taken.
    let loaded = unsafe { models.load_model_into(file.source(), memory) };
    refused(loaded.map(|id| rig.keep(Object::Model, id)), AclCode::GE_PARAM_INVALID)
}

fn a_queued_run_keeps_its_place_and_its_addresses(rig: &Rig) -> Outcome {
    let (models, stream) = (rig.hal.models(), rig.stream()?);
    let (blocking, queued) = (Loaded::plain(rig)?, Loaded::plain(rig)?);
    blocking.run()?;
    let (size, other) = (queued.outputs[0].1, rig.device(queued.outputs[0].1)?);
    let release = rig.hold(stream)?;
    let ran_early = queued.queue(stream).map_err(Into::into).and_then(|()| {
        // SAFETY: the rig keeps the dataset and its buffers.
        unsafe {
            let first = models.dataset_buffer(queued.output_set, 0)?;
            models.update_data_buffer(
                first.ok_or_else(|| failed("a buffer is lost"))?,
                other,
                size,
            )?;
        }
        queued.has_run()
    });
    release()?;
    ensure(!ran_early?, "the run overtook an earlier task")?;
    rig.synchronize(stream)?;
    ensure(queued.results()? == blocking.results()?, "the queued run gave other outputs")?;
    queued.expect_only_outputs_written()
}

fn a_missing_buffer_is_refused(rig: &Rig) -> Outcome {
    let mut model = Loaded::plain(rig)?;
    model.input_set = rig.dataset(&model.inputs[1..])?;
    refused(model.run(), AclCode::GE_PARAM_INVALID)
}

fn blocking_and_queued_runs_do_not_mix(rig: &Rig) -> Outcome {
    let model = Loaded::plain(rig)?;
    model.run()?;
    refused(model.queue(rig.stream()?), AclCode::GE_FAILURE)
}

/// The model, and the index of its selector.
fn geared<'a>(rig: &'a Rig, file: &ModelFile) -> Made<(Loaded<'a>, usize)> {
    let model = Loaded::load(rig, file.source())?;
    // SAFETY: the rig keeps the description.
    let index = unsafe { rig.hal.models().io_index(model.desc, Side::Input, SELECTOR) }?;
    Ok((model, index))
}

fn a_batch_size_shapes_the_output(rig: &Rig) -> Outcome {
    let file = rig.supplies.file(&rig.supplies.batch_model, "model with batch sizes")?;
    let (models, (model, index), mut gears) =
        (rig.hal.models(), geared(rig, &file)?, [0; MAX_GEARS]);
    // SAFETY: the rig keeps all that `model` names, and nothing is queued.
    unsafe {
        let count = models.batch_gears(model.desc, &mut gears)?;
        ensure(count >= 2, "the model lists too few gears")?;
        let set = |size| models.set_batch_size(model.id, model.input_set, index, size);
        for &size in &gears[..count] {
            set(size)?;
            model.run()?;
            equal(models.current_output_dims(model.desc, 0)?.dims().first(), Some(&(size as i64)))?;
        }
        refused(set(NO_GEAR), AclCode::GE_DYNAMIC_BATCH_SIZE_INVALID)?;
        refused(set(0), AclCode::INVALID_PARAM)
    }
}

fn only_listed_resolutions_are_taken(rig: &Rig) -> Outcome {
    let file = rig.supplies.file(&rig.supplies.resolution_model, "model with resolutions")?;
    let (models, (model, index), mut gears) =
        (rig.hal.models(), geared(rig, &file)?, [[0; 2]; MAX_GEARS]);
    // SAFETY: the rig keeps all that `model` names, and nothing is queued.
    unsafe {
        let count = models.resolution_gears(model.desc, &mut gears)?;
        ensure(count >= 2, "the model lists too few gears")?;
        let set = |[height, width]: [u64; 2]| {
            models.set_resolution(model.id, model.input_set, index, height, width)
        };
        gears[..count].iter().try_for_each(|&gear| set(gear).and_then(|()| model.run()))?;
        refused(set([gears[0][0], NO_GEAR]), AclCode::GE_DYNAMIC_BATCH_SIZE_INVALID)?;
    }
    model.results().map(drop)
}

fn only_listed_dims_are_taken(rig: &Rig) -> Outcome {
    let file = rig.supplies.file(&rig.supplies.dims_model, "model with dynamic dimensions")?;
    let (models, (model, index)) = (rig.hal.models(), geared(rig, &file)?);
    // SAFETY: the rig keeps all that `model` names, and nothing is queued.
    unsafe {
        let mut gears = vec![IoDims::EMPTY; models.dims_gear_count(model.desc)?];
        ensure(gears.len() >= 2, "the model lists too few gears")?;
        refused(models.dims_gears(model.desc, &mut gears[1..]), AclCode::INVALID_PARAM)?;
        models.dims_gears(model.desc, &mut gears)?;
        let set = |dims| models.set_input_dims(model.id, model.input_set, index, dims);
        gears.iter().try_for_each(|gear| set(gear).and_then(|()| model.run()))?;
        refused(set(&IoDims::EMPTY), AclCode::INVALID_PARAM)?;
    }
    model.results().map(drop)
}
