//! Models: loading them, describing them, and running them on lists of buffers.

mod aipp;
#[doc(hidden)]
#[allow(missing_docs, reason = "internal")]
pub mod aipp_info;
mod types;

use core::ffi::{CStr, c_char};
use core::ptr::NonNull;

pub use aipp::{Aipp, AippFormat, AippPicture, AippRole, ColourMatrix, aipp_settings_size};
pub use types::{
    DataType, IoDims, MAX_GEARS, ModelMemory, ModelSizes, ModelSource, Side, TensorFormat,
};

use crate::{
    HalResult, RawAipp, RawDataBuffer, RawDataset, RawModel, RawModelDesc, RawStream,
    RawTensorDesc, unsupported,
};

/// Inference. [`Hal::models`](crate::Hal::models) leads here.
///
/// Descriptions, data buffers and datasets are host objects with no lock: while one thread changes
/// one, no other may use it.
///
/// # Safety
///
/// - Two loaded models never share an id, and two live objects of one type never share a handle.
/// - A run reads only its inputs and the weights, and writes only its outputs and the work memory.
///   Of an input or output it touches no more than a nonzero [`io_size`](Self::io_size), or else
///   than the tensor has in that run, after padding: that size rounded up to 32 bytes, and 32 more.
///   [`malloc`](crate::Memory::malloc) leaves room for this after an allocation.
/// - Of an input with an open dimension, a run with dynamic shapes reads only the shape that it is
///   given. Of one with dynamic AIPP, it reads only the pictures that the settings describe.
/// - Setting a gear or AIPP writes only within the buffer that it names.
/// - A load keeps no reference to its source. It fails if lent memory is too small, and nothing uses
///   more of that than was lent.
/// - A queued run is one task of its stream. It uses the addresses that the datasets held when it
///   was queued. A blocking run has ended when it returns.
pub unsafe trait Models {
    /// `aclmdlQuerySize` or `aclmdlQuerySizeFromMem`. A model with dynamic shapes gives 0 for its
    /// work memory.
    fn model_sizes(&self, source: ModelSource<'_>) -> HalResult<ModelSizes> {
        match source {
            ModelSource::File(_) => unsupported!(aclmdlQuerySize),
            ModelSource::Memory(_) => unsupported!(aclmdlQuerySizeFromMem),
        }
    }

    /// `aclmdlLoadFromFile` or `aclmdlLoadFromMem`: loads into the current context, in memory that
    /// the runtime allocates.
    ///
    /// # Safety
    ///
    /// The model is code, and must do what its description says.
    unsafe fn load_model(&self, source: ModelSource<'_>) -> HalResult<RawModel> {
        match source {
            ModelSource::File(_) => unsupported!(aclmdlLoadFromFile),
            ModelSource::Memory(_) => unsupported!(aclmdlLoadFromMem),
        }
    }

    /// `aclmdlLoadFromFileWithMem` or `aclmdlLoadFromMemWithMem`
    ///
    /// # Safety
    ///
    /// As for [`load_model`](Self::load_model). `memory` must be live until the model is unloaded.
    /// Nothing else may write the weights meanwhile, or use the work memory during a run.
    unsafe fn load_model_into(
        &self,
        source: ModelSource<'_>,
        memory: ModelMemory,
    ) -> HalResult<RawModel> {
        match source {
            ModelSource::File(_) => unsupported!(aclmdlLoadFromFileWithMem, memory),
            ModelSource::Memory(_) => unsupported!(aclmdlLoadFromMemWithMem, memory),
        }
    }

    /// `aclmdlUnload`: does not wait for queued runs.
    ///
    /// # Safety
    ///
    /// No run of the model may be unfinished, and no other thread may be using it.
    unsafe fn unload_model(&self, model: RawModel) -> HalResult<()> {
        unsupported!(aclmdlUnload, model)
    }

    /// `aclmdlExecute`: blocks until the run has ended, but waits for no stream. An output buffer
    /// with a null address is given device memory, which the caller must free. A model's first run
    /// decides whether it takes this call or the next.
    ///
    /// # Safety
    ///
    /// Both datasets and their buffers must be live. Each buffer must name device memory that
    /// starts on a multiple of 64 bytes and holds its whole tensor, with padding. No other work may
    /// conflict with the run, or run the same model.
    unsafe fn execute(
        &self,
        model: RawModel,
        inputs: RawDataset,
        outputs: RawDataset,
    ) -> HalResult<()> {
        unsupported!(aclmdlExecute, model, inputs, outputs)
    }

    /// `aclmdlExecuteAsync`: queues one run. The datasets are read by this call, and may go after
    /// it.
    ///
    /// # Safety
    ///
    /// `stream` must be live. The conditions of [`execute`](Self::execute) on the model and on
    /// memory hold until the run has ended.
    unsafe fn execute_async(
        &self,
        model: RawModel,
        inputs: RawDataset,
        outputs: RawDataset,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        unsupported!(aclmdlExecuteAsync, model, inputs, outputs, stream)
    }

    /// `aclmdlSetDynamicBatchSize`: writes the gear to the buffer at `index`, which is that of the
    /// input `ascend_mbatch_shape_data`, and notes it in `inputs`. It blocks, but waits for no
    /// stream.
    ///
    /// # Safety
    ///
    /// `inputs` and that buffer must be live. The buffer must name device memory that no queued work
    /// uses.
    unsafe fn set_batch_size(
        &self,
        model: RawModel,
        inputs: RawDataset,
        index: usize,
        size: u64,
    ) -> HalResult<()> {
        unsupported!(aclmdlSetDynamicBatchSize, model, inputs, index, size)
    }

    /// `aclmdlSetDynamicHWSize`
    ///
    /// # Safety
    ///
    /// As for [`set_batch_size`](Self::set_batch_size).
    unsafe fn set_resolution(
        &self,
        model: RawModel,
        inputs: RawDataset,
        index: usize,
        height: u64,
        width: u64,
    ) -> HalResult<()> {
        unsupported!(aclmdlSetDynamicHWSize, model, inputs, index, height, width)
    }

    /// `aclmdlSetInputDynamicDims`, with all dimensions of all inputs in one list.
    ///
    /// # Safety
    ///
    /// As for [`set_batch_size`](Self::set_batch_size).
    unsafe fn set_input_dims(
        &self,
        model: RawModel,
        inputs: RawDataset,
        index: usize,
        dims: &IoDims,
    ) -> HalResult<()> {
        unsupported!(aclmdlSetInputDynamicDims, model, inputs, index, dims)
    }

    /// `aclmdlGetAippType`
    fn aipp_role(&self, model: RawModel, index: usize) -> HalResult<AippRole> {
        unsupported!(aclmdlGetAippType, model, index)
    }

    /// `aclmdlGetFirstAippInfo`, for an input with static AIPP. A side that was left to the model's
    /// own may be 0. It may take 300 kB of stack.
    fn static_aipp(&self, model: RawModel, index: usize) -> HalResult<Aipp> {
        unsupported!(aclmdlGetFirstAippInfo, model, index)
    }

    /// `aclmdlCreateAIPP`: settings for as many pictures as the model's largest batch has.
    fn create_aipp(&self, pictures: usize) -> HalResult<RawAipp> {
        unsupported!(aclmdlCreateAIPP, pictures)
    }

    /// `aclmdlDestroyAIPP`
    ///
    /// # Safety
    ///
    /// `settings` must be live, and unused afterwards.
    unsafe fn destroy_aipp(&self, settings: RawAipp) -> HalResult<()> {
        unsupported!(aclmdlDestroyAIPP, settings)
    }

    /// `aclmdlSetAIPPInputFormat` and its like: sets all of `aipp` but its `picture`. A failure may
    /// leave some of it set.
    ///
    /// # Safety
    ///
    /// `settings` must be live.
    unsafe fn set_aipp(&self, settings: RawAipp, aipp: &Aipp) -> HalResult<()> {
        unsupported!(aclmdlSetAIPPInputFormat, settings, aipp)
    }

    /// `aclmdlSetAIPPCropParams` and its like, for one picture of the batch.
    ///
    /// # Safety
    ///
    /// `settings` must be live.
    unsafe fn set_aipp_picture(
        &self,
        settings: RawAipp,
        index: usize,
        picture: &AippPicture,
    ) -> HalResult<()> {
        unsupported!(aclmdlSetAIPPCropParams, settings, index, picture)
    }

    /// `aclmdlSetInputAIPP`: checks the settings against the model, and writes them to the buffer at
    /// `index`, which is the one that [`AippRole::Dynamic`] names. It blocks, but waits for no stream.
    ///
    /// # Safety
    ///
    /// As for [`set_batch_size`](Self::set_batch_size), and `settings` must be live.
    unsafe fn set_input_aipp(
        &self,
        model: RawModel,
        inputs: RawDataset,
        index: usize,
        settings: RawAipp,
    ) -> HalResult<()> {
        unsupported!(aclmdlSetInputAIPP, model, inputs, index, settings)
    }

    /// `aclmdlCreateDesc`: a description with no inputs and no outputs.
    fn create_model_desc(&self) -> HalResult<RawModelDesc> {
        unsupported!(aclmdlCreateDesc)
    }

    /// `aclmdlDestroyDesc`
    ///
    /// # Safety
    ///
    /// `desc` must be live, and unused afterwards.
    unsafe fn destroy_model_desc(&self, desc: RawModelDesc) -> HalResult<()> {
        unsupported!(aclmdlDestroyDesc, desc)
    }

    /// `aclmdlGetDesc`: fills `desc` with a copy, which outlives the model.
    ///
    /// # Safety
    ///
    /// `desc` must be live.
    unsafe fn describe_model(&self, desc: RawModelDesc, model: RawModel) -> HalResult<()> {
        unsupported!(aclmdlGetDesc, desc, model)
    }

    /// `aclmdlGetDescFromFile` or `aclmdlGetDescFromMem`: fills `desc` with no load.
    ///
    /// # Safety
    ///
    /// `desc` must be live.
    unsafe fn describe_source(&self, desc: RawModelDesc, source: ModelSource<'_>) -> HalResult<()> {
        match source {
            ModelSource::File(_) => unsupported!(aclmdlGetDescFromFile, desc),
            ModelSource::Memory(_) => unsupported!(aclmdlGetDescFromMem, desc),
        }
    }

    /// `aclmdlGetNumInputs` or `aclmdlGetNumOutputs`
    ///
    /// # Safety
    ///
    /// `desc` must be live.
    unsafe fn io_count(&self, desc: RawModelDesc, side: Side) -> HalResult<usize> {
        match side {
            Side::Input => unsupported!(aclmdlGetNumInputs, desc),
            Side::Output => unsupported!(aclmdlGetNumOutputs, desc),
        }
    }

    /// `aclmdlGetInputSizeByIndex` or `aclmdlGetOutputSizeByIndex`: the bytes of the largest gear,
    /// or of the top of the tensor's ranges. It is 0 for a shape with no bound, and past the end.
    ///
    /// # Safety
    ///
    /// `desc` must be live.
    unsafe fn io_size(&self, desc: RawModelDesc, side: Side, index: usize) -> HalResult<usize> {
        match side {
            Side::Input => unsupported!(aclmdlGetInputSizeByIndex, desc, index),
            Side::Output => unsupported!(aclmdlGetOutputSizeByIndex, desc, index),
        }
    }

    /// `aclmdlGetInputNameByIndex` or `aclmdlGetOutputNameByIndex`: a C string that lasts until
    /// `desc` is filled again or destroyed. It is empty past the end.
    ///
    /// # Safety
    ///
    /// `desc` must be live.
    unsafe fn io_name(
        &self,
        desc: RawModelDesc,
        side: Side,
        index: usize,
    ) -> HalResult<NonNull<c_char>> {
        match side {
            Side::Input => unsupported!(aclmdlGetInputNameByIndex, desc, index),
            Side::Output => unsupported!(aclmdlGetOutputNameByIndex, desc, index),
        }
    }

    /// `aclmdlGetInputIndexByName` or `aclmdlGetOutputIndexByName`
    ///
    /// # Safety
    ///
    /// `desc` must be live.
    unsafe fn io_index(&self, desc: RawModelDesc, side: Side, name: &CStr) -> HalResult<usize> {
        match side {
            Side::Input => unsupported!(aclmdlGetInputIndexByName, desc, name),
            Side::Output => unsupported!(aclmdlGetOutputIndexByName, desc, name),
        }
    }

    /// `aclmdlGetInputDims` or `aclmdlGetOutputDims`
    ///
    /// # Safety
    ///
    /// `desc` must be live.
    unsafe fn io_dims(&self, desc: RawModelDesc, side: Side, index: usize) -> HalResult<IoDims> {
        match side {
            Side::Input => unsupported!(aclmdlGetInputDims, desc, index),
            Side::Output => unsupported!(aclmdlGetOutputDims, desc, index),
        }
    }

    /// `aclmdlGetInputDimsRange`: fills the start of `ranges` with the least and greatest value of each
    /// dimension, and returns how many there are. That is 0 if the model states none. -1 is no bound.
    ///
    /// # Safety
    ///
    /// `desc` must be live.
    unsafe fn input_ranges(
        &self,
        desc: RawModelDesc,
        index: usize,
        ranges: &mut [[i64; 2]; IoDims::MAX],
    ) -> HalResult<usize> {
        unsupported!(aclmdlGetInputDimsRange, desc, index, ranges)
    }

    /// `aclmdlGetInputDataType` or `aclmdlGetOutputDataType`: undefined past the end.
    ///
    /// # Safety
    ///
    /// `desc` must be live.
    unsafe fn io_data_type(
        &self,
        desc: RawModelDesc,
        side: Side,
        index: usize,
    ) -> HalResult<DataType> {
        match side {
            Side::Input => unsupported!(aclmdlGetInputDataType, desc, index),
            Side::Output => unsupported!(aclmdlGetOutputDataType, desc, index),
        }
    }

    /// `aclmdlGetInputFormat` or `aclmdlGetOutputFormat`: undefined past the end.
    ///
    /// # Safety
    ///
    /// `desc` must be live.
    unsafe fn io_format(
        &self,
        desc: RawModelDesc,
        side: Side,
        index: usize,
    ) -> HalResult<TensorFormat> {
        match side {
            Side::Input => unsupported!(aclmdlGetInputFormat, desc, index),
            Side::Output => unsupported!(aclmdlGetOutputFormat, desc, index),
        }
    }

    /// `aclmdlGetCurOutputDims`: those of the gear that was last set on the model, which must still
    /// be loaded.
    ///
    /// # Safety
    ///
    /// `desc` must be live.
    unsafe fn current_output_dims(&self, desc: RawModelDesc, index: usize) -> HalResult<IoDims> {
        unsupported!(aclmdlGetCurOutputDims, desc, index)
    }

    /// `aclmdlGetDynamicBatch`: fills the start of `gears`, and returns how many there are.
    ///
    /// # Safety
    ///
    /// `desc` must be live.
    unsafe fn batch_gears(
        &self,
        desc: RawModelDesc,
        gears: &mut [u64; MAX_GEARS],
    ) -> HalResult<usize> {
        unsupported!(aclmdlGetDynamicBatch, desc, gears)
    }

    /// `aclmdlGetDynamicHW`: likewise, with a height and a width for each gear.
    ///
    /// # Safety
    ///
    /// `desc` must be live.
    unsafe fn resolution_gears(
        &self,
        desc: RawModelDesc,
        gears: &mut [[u64; 2]; MAX_GEARS],
    ) -> HalResult<usize> {
        unsupported!(aclmdlGetDynamicHW, desc, gears)
    }

    /// `aclmdlGetInputDynamicGearCount`
    ///
    /// # Safety
    ///
    /// `desc` must be live.
    unsafe fn dims_gear_count(&self, desc: RawModelDesc) -> HalResult<usize> {
        unsupported!(aclmdlGetInputDynamicGearCount, desc)
    }

    /// `aclmdlGetInputDynamicDims`: fills the start of `gears`, and fails if they do not all fit.
    ///
    /// # Safety
    ///
    /// `desc` must be live.
    unsafe fn dims_gears(&self, desc: RawModelDesc, gears: &mut [IoDims]) -> HalResult<()> {
        unsupported!(aclmdlGetInputDynamicDims, desc, gears)
    }

    /// `aclCreateDataBuffer`: an address and a size, which are not checked. It owns no memory.
    fn create_data_buffer(&self, data: *mut u8, size: usize) -> HalResult<RawDataBuffer> {
        unsupported!(aclCreateDataBuffer, data, size)
    }

    /// `aclDestroyDataBuffer`
    ///
    /// # Safety
    ///
    /// `buffer` must be live, and unused afterwards, through a dataset too.
    unsafe fn destroy_data_buffer(&self, buffer: RawDataBuffer) -> HalResult<()> {
        unsupported!(aclDestroyDataBuffer, buffer)
    }

    /// `aclUpdateDataBuffer`
    ///
    /// # Safety
    ///
    /// `buffer` must be live.
    unsafe fn update_data_buffer(
        &self,
        buffer: RawDataBuffer,
        data: *mut u8,
        size: usize,
    ) -> HalResult<()> {
        unsupported!(aclUpdateDataBuffer, buffer, data, size)
    }

    /// `aclGetDataBufferAddr`
    ///
    /// # Safety
    ///
    /// `buffer` must be live.
    unsafe fn data_buffer_address(&self, buffer: RawDataBuffer) -> HalResult<*mut u8> {
        unsupported!(aclGetDataBufferAddr, buffer)
    }

    /// `aclGetDataBufferSizeV2`
    ///
    /// # Safety
    ///
    /// `buffer` must be live.
    unsafe fn data_buffer_size(&self, buffer: RawDataBuffer) -> HalResult<usize> {
        unsupported!(aclGetDataBufferSizeV2, buffer)
    }

    /// `aclmdlCreateDataset`: an empty list of data buffers. It owns none of them.
    fn create_dataset(&self) -> HalResult<RawDataset> {
        unsupported!(aclmdlCreateDataset)
    }

    /// `aclmdlDestroyDataset`
    ///
    /// # Safety
    ///
    /// `dataset` must be live, and unused afterwards.
    unsafe fn destroy_dataset(&self, dataset: RawDataset) -> HalResult<()> {
        unsupported!(aclmdlDestroyDataset, dataset)
    }

    /// `aclmdlAddDatasetBuffer`
    ///
    /// # Safety
    ///
    /// Both handles must be live.
    unsafe fn add_dataset_buffer(
        &self,
        dataset: RawDataset,
        buffer: RawDataBuffer,
    ) -> HalResult<()> {
        unsupported!(aclmdlAddDatasetBuffer, dataset, buffer)
    }

    /// `aclmdlGetDatasetNumBuffers`
    ///
    /// # Safety
    ///
    /// `dataset` must be live.
    unsafe fn dataset_len(&self, dataset: RawDataset) -> HalResult<usize> {
        unsupported!(aclmdlGetDatasetNumBuffers, dataset)
    }

    /// `aclmdlGetDatasetBuffer`: `None` past the end.
    ///
    /// # Safety
    ///
    /// `dataset` must be live.
    unsafe fn dataset_buffer(
        &self,
        dataset: RawDataset,
        index: usize,
    ) -> HalResult<Option<RawDataBuffer>> {
        unsupported!(aclmdlGetDatasetBuffer, dataset, index)
    }

    /// `aclmdlSetDatasetTensorDesc`: gives an input of a model with dynamic shapes its shape. The
    /// dataset keeps a copy of `tensor`; `None` removes that.
    ///
    /// # Safety
    ///
    /// Both handles must be live.
    unsafe fn set_dataset_tensor(
        &self,
        dataset: RawDataset,
        index: usize,
        tensor: Option<RawTensorDesc>,
    ) -> HalResult<()> {
        unsupported!(aclmdlSetDatasetTensorDesc, dataset, index, tensor)
    }

    /// `aclmdlGetDatasetTensorDesc`: the dataset's own description, which a run of a model with
    /// dynamic shapes gives each output. It lasts until the dataset's next change or run, and is not
    /// the caller's to destroy.
    ///
    /// # Safety
    ///
    /// `dataset` must be live.
    unsafe fn dataset_tensor(
        &self,
        dataset: RawDataset,
        index: usize,
    ) -> HalResult<Option<RawTensorDesc>> {
        unsupported!(aclmdlGetDatasetTensorDesc, dataset, index)
    }

    /// `aclCreateTensorDesc`
    fn create_tensor_desc(
        &self,
        data_type: DataType,
        dims: &[i64],
        format: TensorFormat,
    ) -> HalResult<RawTensorDesc> {
        unsupported!(aclCreateTensorDesc, data_type, dims, format)
    }

    /// `aclDestroyTensorDesc`
    ///
    /// # Safety
    ///
    /// `tensor` must be live, the caller's own, and unused afterwards.
    unsafe fn destroy_tensor_desc(&self, tensor: RawTensorDesc) -> HalResult<()> {
        unsupported!(aclDestroyTensorDesc, tensor)
    }

    /// `aclGetTensorDescType`
    ///
    /// # Safety
    ///
    /// `tensor` must be live.
    unsafe fn tensor_data_type(&self, tensor: RawTensorDesc) -> HalResult<DataType> {
        unsupported!(aclGetTensorDescType, tensor)
    }

    /// `aclGetTensorDescFormat`
    ///
    /// # Safety
    ///
    /// `tensor` must be live.
    unsafe fn tensor_format(&self, tensor: RawTensorDesc) -> HalResult<TensorFormat> {
        unsupported!(aclGetTensorDescFormat, tensor)
    }

    /// `aclGetTensorDescSize`: in bytes, or 0 if a dimension varies.
    ///
    /// # Safety
    ///
    /// `tensor` must be live.
    unsafe fn tensor_size(&self, tensor: RawTensorDesc) -> HalResult<usize> {
        unsupported!(aclGetTensorDescSize, tensor)
    }

    /// `aclGetTensorDescNumDims`
    ///
    /// # Safety
    ///
    /// `tensor` must be live.
    unsafe fn tensor_rank(&self, tensor: RawTensorDesc) -> HalResult<usize> {
        unsupported!(aclGetTensorDescNumDims, tensor)
    }

    /// `aclGetTensorDescDimV2`
    ///
    /// # Safety
    ///
    /// `tensor` must be live.
    unsafe fn tensor_dim(&self, tensor: RawTensorDesc, index: usize) -> HalResult<i64> {
        unsupported!(aclGetTensorDescDimV2, tensor, index)
    }
}

// SAFETY: every method fails, and so promises nothing.
unsafe impl Models for crate::Absent {}
