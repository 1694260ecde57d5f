//! Models, bundles, their descriptions, and datasets.

use std::ffi::{CStr, CString};
use std::ptr::{NonNull, null_mut};

use aclguard_hal::Side::{Input, Output};
use aclguard_hal::{
    IoDims, MAX_GEARS, ModelMemory, ModelSizes, ModelSource, Models, RawDataBuffer, RawDataset,
    RawModel, RawModelDesc, RawTensorDesc, Streams, Timeout,
};
use aclguard_hal_mock::c_interface::{BundleQuery, Handle, ModelConfig};

use super::words::{Out, Stream, array, constant};
use super::{Refusal, Result, handlers};

type Query = Handle<BundleQuery>;

/// `aclmdlBatch`, `aclmdlHW` or `aclmdlIODimsRange`
#[repr(C)]
struct Gears<T> {
    count: usize,
    values: [T; MAX_GEARS],
}

fn lent(work: *mut u8, work_size: usize, weights: *mut u8, weights_size: usize) -> ModelMemory {
    ModelMemory { work, weights, sizes: ModelSizes { work: work_size, weights: weights_size } }
}

/// # Safety
///
/// `start` must point to `size` bytes.
unsafe fn image<'a>(start: *mut u8, size: usize) -> Result<ModelSource<'a>> {
    // SAFETY: the caller's promise.
    Ok(ModelSource::Memory(unsafe { array(start, size) }?))
}

/// # Safety
///
/// `value` must point to `size` bytes.
unsafe fn option_value(value: NonNull<u8>, size: usize) -> Result<u64> {
    // SAFETY: the caller's promise.
    unsafe {
        match size {
            4 => Ok(value.cast::<u32>().read_unaligned().into()),
            8 => Ok(value.cast::<u64>().read_unaligned()),
            _ => Err(Refusal::invalid(format!("no option has {size} bytes"))),
        }
    }
}

fn give_sizes(sizes: ModelSizes, work: Out<usize>, weights: Out<usize>) {
    work.set(sizes.work);
    weights.set(sizes.weights);
}

handlers! {
    |npu|
    aclmdlQuerySize(path: &CStr, work: Out<usize>, weights: Out<usize>) =>
        give_sizes(npu.model_sizes(ModelSource::File(path))?, work, weights);
    aclmdlQuerySizeFromMem(start: *mut u8, size: usize, work: Out<usize>, weights: Out<usize>) =>
        give_sizes(npu.model_sizes(image(start, size)?)?, work, weights);
    aclmdlLoadFromFile(path: &CStr, id: Out<u32>) => id.set(npu.load_model(ModelSource::File(path))?.0);
    aclmdlLoadFromMem(start: *mut u8, size: usize, id: Out<u32>) => id.set(npu.load_model(image(start, size)?)?.0);
    aclmdlLoadFromFileWithMem(
        path: &CStr, id: Out<u32>, work: *mut u8, work_size: usize, weights: *mut u8, weights_size: usize
    ) => id.set(npu.load_model_into(ModelSource::File(path), lent(work, work_size, weights, weights_size))?.0);
    aclmdlLoadFromMemWithMem(
        start: *mut u8, size: usize, id: Out<u32>, work: *mut u8, work_size: usize, weights: *mut u8,
        weights_size: usize
    ) => id.set(npu.load_model_into(image(start, size)?, lent(work, work_size, weights, weights_size))?.0);
    aclmdlLoadWithConfig(config: Handle<ModelConfig>, id: Out<u32>) => id.set(npu.load_with_config(config)?.0);
    aclmdlUnload(model: RawModel) => npu.unload_model(model)?;

    // The rules have refused every attribute but the priority, which is the first member of the value.
    aclmdlSetAttribute(model: RawModel, _: i32, value: Out<u32>) => _ = npu.model_priority(model, Some(value.get()))?;
    aclmdlGetAttribute(model: RawModel, _: i32, value: Out<u32>) => value.set(npu.model_priority(model, None)?);

    aclmdlBundleLoadFromFile(path: &CStr, id: Out<u32>) => id.set(npu.load_bundle(ModelSource::File(path))?);
    aclmdlBundleLoadFromMem(start: *mut u8, size: usize, id: Out<u32>) => id.set(npu.load_bundle(image(start, size)?)?);
    aclmdlBundleInitFromFile(path: &CStr, variables: usize, room: u64, id: Out<u32>) =>
        id.set(npu.open_bundle(ModelSource::File(path), (variables != 0).then_some(room))?);
    aclmdlBundleInitFromMem(start: *mut u8, size: usize, variables: usize, room: u64, id: Out<u32>) =>
        id.set(npu.open_bundle(image(start, size)?, (variables != 0).then_some(room))?);
    aclmdlBundleGetModelNum(bundle: u32, count: Out<usize>) => count.set(npu.bundle_len(bundle)?);
    aclmdlBundleGetModelId(bundle: u32, index: usize, id: Out<u32>) => id.set(npu.model_of_bundle(bundle, index)?.0);
    aclmdlBundleLoadModel(bundle: u32, index: usize, id: Out<u32>) =>
        id.set(npu.load_from_bundle(bundle, index, lent(null_mut(), 0, null_mut(), 0))?.0);
    aclmdlBundleLoadModelWithMem(
        bundle: u32, index: usize, work: *mut u8, work_size: usize, weights: *mut u8, weights_size: usize, id: Out<u32>
    ) => id.set(npu.load_from_bundle(bundle, index, lent(work, work_size, weights, weights_size))?.0);
    aclmdlBundleLoadModelWithConfig(bundle: u32, index: usize, config: Handle<ModelConfig>, id: Out<u32>) =>
        id.set(npu.load_from_bundle_with(bundle, index, config)?.0);
    aclmdlBundleUnloadModel(bundle: u32, model: RawModel) => npu.unload_from_bundle(bundle, model)?;
    aclmdlBundleUnload(bundle: u32) => npu.unload_bundle(bundle)?;
    aclmdlBundleCreateQueryInfo() => npu.create_descriptor(BundleQuery::default())?;
    aclmdlBundleDestroyQueryInfo(query: Query) => npu.destroy_descriptor(Some(query))?;
    aclmdlBundleQueryInfoFromFile(path: &CStr, query: Query) => npu.query_bundle(ModelSource::File(path), query)?;
    aclmdlBundleQueryInfoFromMem(start: *mut u8, size: usize, query: Query) => npu.query_bundle(image(start, size)?, query)?;
    aclmdlBundleGetQueryModelNum(query: Query, count: Out<usize>) => count.set(npu.descriptor(query, |it| it.models.len())?);
    aclmdlBundleGetVarWeightSize(query: Query, size: Out<u64>) => size.set(npu.descriptor(query, |it| it.variable_size)?);
    aclmdlBundleGetSize(query: Query, index: usize, work: Out<usize>, weights: Out<usize>) => {
        let sizes = npu.descriptor(query, |it| it.models.get(index).copied())?;
        give_sizes(sizes.ok_or_else(|| Refusal::invalid(format!("the query has no model {index}")))?, work, weights)
    };

    // A simulated run takes no weights from an `.om` file, nor from the files beside it.
    aclmdlSetExternalWeightAddress(config: Handle<ModelConfig>) => npu.descriptor(config, |_| ())?;
    aclmdlCreateConfigHandle | aclmdlCreateExecConfigHandle() => npu.create_descriptor(ModelConfig::default())?;
    aclmdlDestroyConfigHandle | aclmdlDestroyExecConfigHandle(config: Handle<ModelConfig>) =>
        npu.destroy_descriptor(Some(config))?;
    aclmdlSetConfigOpt(config: Handle<ModelConfig>, option: i64, value: NonNull<u8>, size: usize) => {
        let value = option_value(value, size)?;
        if option == constant!(ACL_MDL_PATH_PTR) && size == 8 && value != 0 {
            let path = CString::from(CStr::from_ptr(value as *const _));
            npu.descriptor(config, |it| it.path = path)?;
        }
        npu.descriptor(config, |it| _ = it.options.insert(option, value))?
    };
    aclmdlSetExecConfigOpt(config: Handle<ModelConfig>, option: i64, value: NonNull<u8>, size: usize) => {
        let value = option_value(value, size)?;
        npu.descriptor(config, |it| _ = it.options.insert(option, value))?
    };

    aclmdlExecute(model: RawModel, inputs: RawDataset, outputs: RawDataset) => npu.execute(model, inputs, outputs)?;
    aclmdlExecuteV2(model: RawModel, inputs: RawDataset, outputs: RawDataset, stream: Stream) => {
        if stream.is_some() {
            npu.patiently(|| npu.synchronize_stream(stream, Timeout::Never))?;
        }
        npu.execute(model, inputs, outputs)?
    };
    aclmdlExecuteAsync | aclmdlExecuteAsyncV2(model: RawModel, inputs: RawDataset, outputs: RawDataset, stream: Stream) =>
        npu.execute_async(model, inputs, outputs, stream)?;
    aclmdlSetDynamicBatchSize(model: RawModel, inputs: RawDataset, index: usize, size: u64) =>
        npu.set_batch_size(model, inputs, index, size)?;
    aclmdlSetDynamicHWSize(model: RawModel, inputs: RawDataset, index: usize, height: u64, width: u64) =>
        npu.set_resolution(model, inputs, index, height, width)?;
    aclmdlSetInputDynamicDims(model: RawModel, inputs: RawDataset, index: usize, dims: Out<IoDims>) =>
        npu.set_input_dims(model, inputs, index, &dims.get())?;

    aclmdlCreateDesc() => npu.create_model_desc()?;
    aclmdlDestroyDesc(desc: RawModelDesc) => npu.destroy_model_desc(desc)?;
    aclmdlGetDesc(desc: RawModelDesc, model: RawModel) => npu.describe_model(desc, model)?;
    aclmdlGetDescFromFile(desc: RawModelDesc, path: &CStr) => npu.describe_source(desc, ModelSource::File(path))?;
    aclmdlGetDescFromMem(desc: RawModelDesc, start: *mut u8, size: usize) =>
        npu.describe_source(desc, image(start, size)?)?;
    aclmdlGetNumInputs(desc: RawModelDesc) => npu.io_count(desc, Input)?;
    aclmdlGetNumOutputs(desc: RawModelDesc) => npu.io_count(desc, Output)?;
    aclmdlGetInputSizeByIndex(desc: RawModelDesc, index: usize) => npu.io_size(desc, Input, index)?;
    aclmdlGetOutputSizeByIndex(desc: RawModelDesc, index: usize) => npu.io_size(desc, Output, index)?;
    aclmdlGetInputNameByIndex(desc: RawModelDesc, index: usize) => npu.io_name(desc, Input, index)?;
    aclmdlGetOutputNameByIndex(desc: RawModelDesc, index: usize) => npu.io_name(desc, Output, index)?;
    aclmdlGetInputIndexByName(desc: RawModelDesc, name: &CStr, index: Out<usize>) =>
        index.set(npu.io_index(desc, Input, name)?);
    aclmdlGetOutputIndexByName(desc: RawModelDesc, name: &CStr, index: Out<usize>) =>
        index.set(npu.io_index(desc, Output, name)?);
    aclmdlGetTensorRealName(desc: RawModelDesc, name: &CStr) => npu.real_name(desc, name)?;
    aclmdlGetInputDims | aclmdlGetInputDimsV2(desc: RawModelDesc, index: usize, dims: Out<IoDims>) =>
        dims.set(npu.io_dims(desc, Input, index)?);
    aclmdlGetInputDimsRange(desc: RawModelDesc, index: usize, ranges: Out<Gears<[i64; 2]>>) => {
        let mut values = [[0; 2]; IoDims::MAX];
        ranges.set(Gears { count: npu.input_ranges(desc, index, &mut values)?, values });
    };
    aclmdlGetOutputDims(desc: RawModelDesc, index: usize, dims: Out<IoDims>) =>
        dims.set(npu.io_dims(desc, Output, index)?);
    aclmdlGetCurOutputDims(desc: RawModelDesc, index: usize, dims: Out<IoDims>) =>
        dims.set(npu.current_output_dims(desc, index)?);
    aclmdlGetInputDataType(desc: RawModelDesc, index: usize) => npu.io_data_type(desc, Input, index)?;
    aclmdlGetOutputDataType(desc: RawModelDesc, index: usize) => npu.io_data_type(desc, Output, index)?;
    aclmdlGetInputFormat(desc: RawModelDesc, index: usize) => npu.io_format(desc, Input, index)?;
    aclmdlGetOutputFormat(desc: RawModelDesc, index: usize) => npu.io_format(desc, Output, index)?;
    aclmdlGetDynamicBatch(desc: RawModelDesc, gears: Out<Gears<u64>>) => {
        let mut values = [0; MAX_GEARS];
        gears.set(Gears { count: npu.batch_gears(desc, &mut values)?, values });
    };
    aclmdlGetDynamicHW(desc: RawModelDesc, _: usize, gears: Out<Gears<[u64; 2]>>) => {
        let mut values = [[0; 2]; MAX_GEARS];
        gears.set(Gears { count: npu.resolution_gears(desc, &mut values)?, values });
    };
    aclmdlGetInputDynamicGearCount(desc: RawModelDesc, _: usize, count: Out<usize>) =>
        count.set(npu.dims_gear_count(desc)?);
    aclmdlGetInputDynamicDims(desc: RawModelDesc, _: usize, gears: *mut IoDims, count: usize) =>
        npu.dims_gears(desc, array(gears, count)?)?;

    aclCreateDataBuffer(data: *mut u8, size: usize) => npu.create_data_buffer(data, size)?;
    aclDestroyDataBuffer(buffer: RawDataBuffer) => npu.destroy_data_buffer(buffer)?;
    aclUpdateDataBuffer(buffer: RawDataBuffer, data: *mut u8, size: usize) =>
        npu.update_data_buffer(buffer, data, size)?;
    aclGetDataBufferAddr(buffer: RawDataBuffer) => npu.data_buffer_address(buffer)?;
    aclGetDataBufferSize | aclGetDataBufferSizeV2(buffer: RawDataBuffer) => npu.data_buffer_size(buffer)?;
    aclmdlCreateDataset() => npu.create_dataset()?;
    aclmdlDestroyDataset(dataset: RawDataset) => npu.destroy_dataset(dataset)?;
    aclmdlAddDatasetBuffer(dataset: RawDataset, buffer: RawDataBuffer) => npu.add_dataset_buffer(dataset, buffer)?;
    aclmdlGetDatasetNumBuffers(dataset: RawDataset) => npu.dataset_len(dataset)?;
    aclmdlGetDatasetBuffer(dataset: RawDataset, index: usize) => npu.dataset_buffer(dataset, index)?;
    aclmdlSetDatasetTensorDesc(dataset: RawDataset, tensor: Option<RawTensorDesc>, index: usize) =>
        npu.set_dataset_tensor(dataset, index, tensor)?;
    aclmdlGetDatasetTensorDesc(dataset: RawDataset, index: usize) => npu.dataset_tensor(dataset, index)?;
}
