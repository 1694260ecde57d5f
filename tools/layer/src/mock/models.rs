//! Models, their descriptions, datasets and tensor descriptions.

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::ptr::NonNull;

use aclguard_hal::Side::{Input, Output};
use aclguard_hal::{
    DataType, IoDims, MAX_GEARS, ModelMemory, ModelSizes, ModelSource, Models, RawDataBuffer,
    RawDataset, RawModel, RawModelDesc, RawTensorDesc, Streams, TensorFormat, Timeout,
};

use super::words::{Out, Stream, array, constant};
use super::{Refusal, Result, Simulator, handlers};
use crate::process::lock;

/// `aclmdlBatch` or `aclmdlHW`
#[repr(C)]
struct Gears<T> {
    count: usize,
    values: [T; MAX_GEARS],
}

/// The options of a load or of a run.
#[derive(Clone, Default)]
pub struct Config {
    options: HashMap<i64, u64>,
    path: CString,
}

fn no_config() -> Refusal {
    Refusal::invalid("the configuration is not live")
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

impl Simulator {
    fn create_config(&self) -> u64 {
        let handle = self.new_handle();
        lock(&self.configs).insert(handle, Config::default());
        handle
    }

    /// # Safety
    ///
    /// `value` must point to `size` bytes, which for a path hold the address of a C string.
    unsafe fn set_option(
        &self,
        handle: u64,
        option: i64,
        value: NonNull<u8>,
        size: usize,
        is_path: bool,
    ) -> Result {
        let mut configs = lock(&self.configs);
        let config = configs.get_mut(&handle).ok_or_else(no_config)?;
        // SAFETY: the caller's promise.
        unsafe {
            let value = match size {
                4 => value.cast::<u32>().read_unaligned().into(),
                8 => value.cast::<u64>().read_unaligned(),
                _ => return Err(Refusal::invalid(format!("no option has {size} bytes"))),
            };
            if is_path && size == 8 && value != 0 {
                config.path = CStr::from_ptr(value as *const _).into();
            }
            config.options.insert(option, value);
        }
        Ok(())
    }

    /// # Safety
    ///
    /// The memory that the configuration names must be valid.
    unsafe fn load_with_config(&self, handle: u64) -> Result<RawModel> {
        let config = lock(&self.configs).get(&handle).cloned().ok_or_else(no_config)?;
        let option = |option| config.options.get(&option).copied().unwrap_or(0) as usize;
        let memory = lent(
            option(constant!(ACL_MDL_WORKSPACE_ADDR_PTR)) as *mut u8,
            option(constant!(ACL_MDL_WORKSPACE_SIZET)),
            option(constant!(ACL_MDL_WEIGHT_ADDR_PTR)) as *mut u8,
            option(constant!(ACL_MDL_WEIGHT_SIZET)),
        );
        let (start, size) =
            (option(constant!(ACL_MDL_MEM_ADDR_PTR)), option(constant!(ACL_MDL_MEM_SIZET)));
        let (kind, file) =
            (option(constant!(ACL_MDL_LOAD_TYPE_SIZET)) as i64, ModelSource::File(&config.path));
        // SAFETY: the caller's promise.
        let model = unsafe {
            match kind {
                _ if kind == constant!(ACL_MDL_LOAD_FROM_FILE) => self.npu.load_model(file),
                _ if kind == constant!(ACL_MDL_LOAD_FROM_FILE_WITH_MEM) => {
                    self.npu.load_model_into(file, memory)
                }
                _ if kind == constant!(ACL_MDL_LOAD_FROM_MEM) => {
                    self.npu.load_model(image(start as *mut u8, size)?)
                }
                _ if kind == constant!(ACL_MDL_LOAD_FROM_MEM_WITH_MEM) => {
                    self.npu.load_model_into(image(start as *mut u8, size)?, memory)
                }
                _ => return Err(Refusal::unsupported("aclmdlLoadWithConfig with queues")),
            }
        };
        Ok(model?)
    }
}

fn give_sizes(sizes: ModelSizes, work: Out<usize>, weights: Out<usize>) {
    work.set(sizes.work);
    weights.set(sizes.weights);
}

handlers! {
    |simulator, npu|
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
    aclmdlLoadWithConfig(config: u64, id: Out<u32>) => id.set(simulator.load_with_config(config)?.0);
    aclmdlUnload(model: RawModel) => npu.unload_model(model)?;

    aclmdlCreateConfigHandle | aclmdlCreateExecConfigHandle() => simulator.create_config();
    aclmdlDestroyConfigHandle | aclmdlDestroyExecConfigHandle(config: u64) =>
        _ = lock(&simulator.configs).remove(&config).ok_or_else(no_config)?;
    aclmdlSetConfigOpt(config: u64, option: i64, value: NonNull<u8>, size: usize) =>
        simulator.set_option(config, option, value, size, option == constant!(ACL_MDL_PATH_PTR))?;
    aclmdlSetExecConfigOpt(config: u64, option: i64, value: NonNull<u8>, size: usize) =>
        simulator.set_option(config, option, value, size, false)?;

    aclmdlExecute(model: RawModel, inputs: RawDataset, outputs: RawDataset) => npu.execute(model, inputs, outputs)?;
    aclmdlExecuteV2(model: RawModel, inputs: RawDataset, outputs: RawDataset, stream: Stream) => {
        if stream.is_some() {
            simulator.patiently(|| npu.synchronize_stream(stream, Timeout::Never))?;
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
    // No name is ever replaced by a generated one here.
    aclmdlGetTensorRealName(desc: RawModelDesc, name: &CStr) => {
        let (side, index) = match npu.io_index(desc, Input, name) {
            Ok(index) => (Input, index),
            Err(_) => (Output, npu.io_index(desc, Output, name)?),
        };
        npu.io_name(desc, side, index)?
    };
    aclmdlGetInputDims | aclmdlGetInputDimsV2(desc: RawModelDesc, index: usize, dims: Out<IoDims>) =>
        dims.set(npu.io_dims(desc, Input, index)?);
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

    aclCreateTensorDesc(data_type: i32, rank: usize, dims: *mut i64, format: i32) =>
        npu.create_tensor_desc(DataType(data_type), array(dims, rank)?, TensorFormat(format))?;
    aclDestroyTensorDesc(tensor: RawTensorDesc) => npu.destroy_tensor_desc(tensor)?;
    aclSetTensorShape(tensor: RawTensorDesc, rank: usize, dims: *mut i64) =>
        npu.reshape_tensor(tensor, array(dims, rank)?)?;
    // The value serves only the compiler of single operators, which is not simulated.
    aclSetTensorConst(tensor: RawTensorDesc, _: NonNull<u8>) => _ = npu.tensor_rank(tensor)?;
    aclGetTensorDescType(tensor: RawTensorDesc) => npu.tensor_data_type(tensor)?;
    aclGetTensorDescFormat(tensor: RawTensorDesc) => npu.tensor_format(tensor)?;
    aclGetTensorDescSize(tensor: RawTensorDesc) => npu.tensor_size(tensor)?;
    aclGetTensorDescNumDims(tensor: RawTensorDesc) => npu.tensor_rank(tensor)?;
    aclGetTensorDescDim(tensor: RawTensorDesc, index: usize) => npu.tensor_dim(tensor, index)?;
    aclGetTensorDescDimV2(tensor: RawTensorDesc, index: usize, dim: Out<i64>) => dim.set(npu.tensor_dim(tensor, index)?);
    aclGetTensorDescElementCount(tensor: RawTensorDesc) => {
        let mut count = 1_u64;
        for index in 0..npu.tensor_rank(tensor)? {
            count = count.checked_mul(npu.tensor_dim(tensor, index)?.max(0) as u64).unwrap_or(0);
        }
        count
    };
}
