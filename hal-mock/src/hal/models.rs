use std::ffi::{CStr, c_char};
use std::ptr::NonNull;
use std::sync::Arc;

use aclguard_hal::table::Function::{self, *};
use aclguard_hal::{Models, Side};
use aclguard_model_file::GearKind;

use crate::device::{AippSettings, GearChoice, TensorDesc};
use crate::model::{Program, load_function};
use crate::prelude::*;

// SAFETY: ids and handles come from counters. A load copies what it needs from its source. A run takes
// its addresses when it is issued, is one task, and keeps within its tensors and the memory that the
// load asked for.
unsafe impl Models for MockNpu {
    fn model_sizes(&self, source: ModelSource<'_>) -> HalResult<ModelSizes> {
        let function = load_function(source, aclmdlQuerySize, aclmdlQuerySizeFromMem);
        self.call(function, |shared| {
            let program = Program::describe(source)?;
            shared.with(|state| state.model_sizes(&program))
        })
    }

    unsafe fn load_model(&self, source: ModelSource<'_>) -> HalResult<RawModel> {
        let function = load_function(source, aclmdlLoadFromFile, aclmdlLoadFromMem);
        self.load(function, source, ModelMemory::default())
    }

    unsafe fn load_model_into(
        &self,
        source: ModelSource<'_>,
        memory: ModelMemory,
    ) -> HalResult<RawModel> {
        let function = load_function(source, aclmdlLoadFromFileWithMem, aclmdlLoadFromMemWithMem);
        self.load(function, source, memory)
    }

    unsafe fn unload_model(&self, model: RawModel) -> HalResult<()> {
        self.call(aclmdlUnload, |shared| shared.with_stream_lock(|state| state.unload_model(model)))
    }

    unsafe fn execute(
        &self,
        model: RawModel,
        inputs: RawDataset,
        outputs: RawDataset,
    ) -> HalResult<()> {
        self.call(aclmdlExecute, |shared| {
            let run = shared.with(|state| state.blocking_run(model, [inputs, outputs]))?;
            shared.work(|| run.execute(shared), |_, outcome| outcome.map(drop))
        })
    }

    unsafe fn execute_async(
        &self,
        model: RawModel,
        inputs: RawDataset,
        outputs: RawDataset,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        self.locked_call(aclmdlExecuteAsync, |state| {
            state.queue_run(model, [inputs, outputs], stream)
        })
    }

    unsafe fn set_batch_size(
        &self,
        model: RawModel,
        inputs: RawDataset,
        index: usize,
        size: u64,
    ) -> HalResult<()> {
        self.locked_call(aclmdlSetDynamicBatchSize, |state| {
            state.set_gear(model, inputs, index, GearChoice::Batch(size))
        })
    }

    unsafe fn set_resolution(
        &self,
        model: RawModel,
        inputs: RawDataset,
        index: usize,
        height: u64,
        width: u64,
    ) -> HalResult<()> {
        self.locked_call(aclmdlSetDynamicHWSize, |state| {
            state.set_gear(model, inputs, index, GearChoice::Resolution([height, width]))
        })
    }

    unsafe fn set_input_dims(
        &self,
        model: RawModel,
        inputs: RawDataset,
        index: usize,
        dims: &IoDims,
    ) -> HalResult<()> {
        self.locked_call(aclmdlSetInputDynamicDims, |state| {
            state.set_gear(model, inputs, index, GearChoice::Dims(dims.dims()))
        })
    }

    fn aipp_role(&self, model: RawModel, index: usize) -> HalResult<AippRole> {
        self.locked_call(aclmdlGetAippType, |state| state.aipp_role(model, index))
    }

    fn static_aipp(&self, model: RawModel, index: usize) -> HalResult<Aipp> {
        self.locked_call(aclmdlGetFirstAippInfo, |state| Ok(state.preprocessing(model, index)?.1))
    }

    fn create_aipp(&self, pictures: usize) -> HalResult<RawAipp> {
        self.locked_call(aclmdlCreateAIPP, |state| state.create(AippSettings::new(pictures)?))
    }

    unsafe fn destroy_aipp(&self, settings: RawAipp) -> HalResult<()> {
        self.locked_call(aclmdlDestroyAIPP, |state| state.destroy(settings))
    }

    unsafe fn set_aipp(&self, settings: RawAipp, aipp: &Aipp) -> HalResult<()> {
        self.locked_call(aclmdlSetAIPPInputFormat, |state| {
            state.get_mut(settings).map(|settings| settings.common = *aipp)
        })
    }

    unsafe fn set_aipp_picture(
        &self,
        settings: RawAipp,
        index: usize,
        picture: &AippPicture,
    ) -> HalResult<()> {
        self.locked_call(aclmdlSetAIPPCropParams, |state| {
            AippSettings::check_floats(picture)?;
            state.get_mut(settings)?.picture(index).map(|held| held.0 = *picture)
        })
    }

    unsafe fn set_input_aipp(
        &self,
        model: RawModel,
        inputs: RawDataset,
        index: usize,
        settings: RawAipp,
    ) -> HalResult<()> {
        self.locked_call(aclmdlSetInputAIPP, |state| {
            state.set_input_aipp(model, inputs, index, settings)
        })
    }

    unsafe fn input_ranges(
        &self,
        desc: RawModelDesc,
        index: usize,
        ranges: &mut [[i64; 2]; IoDims::MAX],
    ) -> HalResult<usize> {
        self.locked_call(aclmdlGetInputDimsRange, |state| {
            let input = state.model_desc(desc)?.tensors(Side::Input).get(index);
            let input =
                input.ok_or_else(|| Failure::invalid(format!("there is no tensor {index}")))?;
            Ok(ranges.iter_mut().zip(&input.ranges).map(|(to, &range)| *to = range.into()).count())
        })
    }

    fn create_model_desc(&self) -> HalResult<RawModelDesc> {
        self.locked_call(aclmdlCreateDesc, |state| state.create(Default::default()))
    }

    unsafe fn destroy_model_desc(&self, desc: RawModelDesc) -> HalResult<()> {
        self.locked_call(aclmdlDestroyDesc, |state| state.destroy(desc))
    }

    unsafe fn describe_model(&self, desc: RawModelDesc, model: RawModel) -> HalResult<()> {
        self.locked_call(aclmdlGetDesc, |state| state.describe_model(desc, model))
    }

    unsafe fn describe_source(&self, desc: RawModelDesc, source: ModelSource<'_>) -> HalResult<()> {
        let function = load_function(source, aclmdlGetDescFromFile, aclmdlGetDescFromMem);
        self.call(function, |shared| {
            let program = Program::describe(source).map(Arc::new);
            shared.with(|state| state.fill_desc(desc, program, None))
        })
    }

    unsafe fn io_count(&self, desc: RawModelDesc, side: Side) -> HalResult<usize> {
        let function = by_side(side, aclmdlGetNumInputs, aclmdlGetNumOutputs);
        self.locked_call(function, |state| Ok(state.model_desc(desc)?.tensors(side).len()))
    }

    unsafe fn io_size(&self, desc: RawModelDesc, side: Side, index: usize) -> HalResult<usize> {
        let function = by_side(side, aclmdlGetInputSizeByIndex, aclmdlGetOutputSizeByIndex);
        self.locked_call(function, |state| Ok(state.model_desc(desc)?.size(side, index)))
    }

    unsafe fn io_name(
        &self,
        desc: RawModelDesc,
        side: Side,
        index: usize,
    ) -> HalResult<NonNull<c_char>> {
        let function = by_side(side, aclmdlGetInputNameByIndex, aclmdlGetOutputNameByIndex);
        self.locked_call(function, |state| {
            Ok(NonNull::from(state.model_desc(desc)?.name(side, index)).cast())
        })
    }

    unsafe fn io_index(&self, desc: RawModelDesc, side: Side, name: &CStr) -> HalResult<usize> {
        let function = by_side(side, aclmdlGetInputIndexByName, aclmdlGetOutputIndexByName);
        self.locked_call(function, |state| state.model_desc(desc)?.index(side, name))
    }

    unsafe fn io_dims(&self, desc: RawModelDesc, side: Side, index: usize) -> HalResult<IoDims> {
        let function = by_side(side, aclmdlGetInputDims, aclmdlGetOutputDims);
        self.locked_call(function, |state| state.model_desc(desc)?.dims(side, index))
    }

    unsafe fn io_data_type(
        &self,
        desc: RawModelDesc,
        side: Side,
        index: usize,
    ) -> HalResult<DataType> {
        let function = by_side(side, aclmdlGetInputDataType, aclmdlGetOutputDataType);
        self.locked_call(function, |state| {
            let tensor = state.model_desc(desc)?.tensors(side).get(index);
            Ok(tensor.map_or(DataType::DT_UNDEFINED, |tensor| tensor.data_type))
        })
    }

    unsafe fn io_format(
        &self,
        desc: RawModelDesc,
        side: Side,
        index: usize,
    ) -> HalResult<TensorFormat> {
        let function = by_side(side, aclmdlGetInputFormat, aclmdlGetOutputFormat);
        self.locked_call(function, |state| {
            let tensor = state.model_desc(desc)?.tensors(side).get(index);
            Ok(tensor.map_or(TensorFormat::UNDEFINED, |tensor| tensor.format))
        })
    }

    unsafe fn current_output_dims(&self, desc: RawModelDesc, index: usize) -> HalResult<IoDims> {
        self.locked_call(aclmdlGetCurOutputDims, |state| state.current_output_dims(desc, index))
    }

    unsafe fn batch_gears(
        &self,
        desc: RawModelDesc,
        gears: &mut [u64; MAX_GEARS],
    ) -> HalResult<usize> {
        self.locked_call(aclmdlGetDynamicBatch, |state| {
            state.model_desc(desc)?.list_gears(GearKind::Batch, gears, |it| it.first().copied())
        })
    }

    unsafe fn resolution_gears(
        &self,
        desc: RawModelDesc,
        gears: &mut [[u64; 2]; MAX_GEARS],
    ) -> HalResult<usize> {
        self.locked_call(aclmdlGetDynamicHW, |state| {
            state.model_desc(desc)?.list_gears(GearKind::Resolution, gears, |it| it.try_into().ok())
        })
    }

    unsafe fn dims_gear_count(&self, desc: RawModelDesc) -> HalResult<usize> {
        self.locked_call(aclmdlGetInputDynamicGearCount, |state| {
            Ok(state.model_desc(desc)?.gears(GearKind::Dims).len())
        })
    }

    unsafe fn dims_gears(&self, desc: RawModelDesc, gears: &mut [IoDims]) -> HalResult<()> {
        self.locked_call(aclmdlGetInputDynamicDims, |state| {
            state.model_desc(desc)?.dims_gears(gears)
        })
    }

    fn create_data_buffer(&self, data: *mut u8, size: usize) -> HalResult<RawDataBuffer> {
        self.locked_call(aclCreateDataBuffer, |state| state.create(Buffer { data, size }))
    }

    unsafe fn destroy_data_buffer(&self, buffer: RawDataBuffer) -> HalResult<()> {
        self.locked_call(aclDestroyDataBuffer, |state| state.destroy(buffer))
    }

    unsafe fn update_data_buffer(
        &self,
        buffer: RawDataBuffer,
        data: *mut u8,
        size: usize,
    ) -> HalResult<()> {
        self.locked_call(aclUpdateDataBuffer, |state| {
            state.update_data_buffer(buffer, Buffer { data, size })
        })
    }

    unsafe fn data_buffer_address(&self, buffer: RawDataBuffer) -> HalResult<*mut u8> {
        self.locked_call(aclGetDataBufferAddr, |state| Ok(state.data_buffer(buffer)?.data))
    }

    unsafe fn data_buffer_size(&self, buffer: RawDataBuffer) -> HalResult<usize> {
        self.locked_call(aclGetDataBufferSizeV2, |state| Ok(state.data_buffer(buffer)?.size))
    }

    fn create_dataset(&self) -> HalResult<RawDataset> {
        self.locked_call(aclmdlCreateDataset, |state| state.create(Default::default()))
    }

    unsafe fn destroy_dataset(&self, dataset: RawDataset) -> HalResult<()> {
        self.locked_call(aclmdlDestroyDataset, |state| state.destroy_dataset(dataset))
    }

    unsafe fn add_dataset_buffer(
        &self,
        dataset: RawDataset,
        buffer: RawDataBuffer,
    ) -> HalResult<()> {
        self.locked_call(aclmdlAddDatasetBuffer, |state| state.add_member(dataset, buffer))
    }

    unsafe fn dataset_len(&self, dataset: RawDataset) -> HalResult<usize> {
        self.locked_call(aclmdlGetDatasetNumBuffers, |state| Ok(state.members(dataset)?.len()))
    }

    unsafe fn dataset_buffer(
        &self,
        dataset: RawDataset,
        index: usize,
    ) -> HalResult<Option<RawDataBuffer>> {
        self.locked_call(aclmdlGetDatasetBuffer, |state| {
            Ok(state.members(dataset)?.get(index).map(|member| member.buffer))
        })
    }

    unsafe fn set_dataset_tensor(
        &self,
        dataset: RawDataset,
        index: usize,
        tensor: Option<RawTensorDesc>,
    ) -> HalResult<()> {
        self.locked_call(aclmdlSetDatasetTensorDesc, |state| {
            let copy = tensor.map(|tensor| state.tensor_desc(tensor).cloned()).transpose()?;
            state.set_member_tensor(dataset, index, copy).map(drop)
        })
    }

    unsafe fn dataset_tensor(
        &self,
        dataset: RawDataset,
        index: usize,
    ) -> HalResult<Option<RawTensorDesc>> {
        self.locked_call(aclmdlGetDatasetTensorDesc, |state| {
            Ok(state.members(dataset)?.get(index).and_then(|member| member.tensor))
        })
    }

    fn create_tensor_desc(
        &self,
        data_type: DataType,
        dims: &[i64],
        format: TensorFormat,
    ) -> HalResult<RawTensorDesc> {
        let tensor = || TensorDesc::new(data_type, dims.to_vec(), format);
        self.locked_call(aclCreateTensorDesc, |state| state.create(tensor()))
    }

    unsafe fn destroy_tensor_desc(&self, tensor: RawTensorDesc) -> HalResult<()> {
        self.locked_call(aclDestroyTensorDesc, |state| state.destroy(tensor))
    }

    unsafe fn tensor_data_type(&self, tensor: RawTensorDesc) -> HalResult<DataType> {
        self.locked_call(aclGetTensorDescType, |state| Ok(state.tensor_desc(tensor)?.data_type))
    }

    unsafe fn tensor_format(&self, tensor: RawTensorDesc) -> HalResult<TensorFormat> {
        self.locked_call(aclGetTensorDescFormat, |state| Ok(state.tensor_desc(tensor)?.format))
    }

    unsafe fn tensor_size(&self, tensor: RawTensorDesc) -> HalResult<usize> {
        self.locked_call(aclGetTensorDescSize, |state| Ok(state.tensor_desc(tensor)?.size()))
    }

    unsafe fn tensor_rank(&self, tensor: RawTensorDesc) -> HalResult<usize> {
        self.locked_call(aclGetTensorDescNumDims, |state| Ok(state.tensor_desc(tensor)?.dims.len()))
    }

    unsafe fn tensor_dim(&self, tensor: RawTensorDesc, index: usize) -> HalResult<i64> {
        self.locked_call(aclGetTensorDescDimV2, |state| {
            match state.tensor_desc(tensor)?.dims.get(index) {
                Some(dim) => Ok(*dim),
                None => fail(AclCode::INVALID_PARAM, format!("there is no dimension {index}")),
            }
        })
    }
}

impl MockNpu {
    fn load(
        &self,
        function: Function,
        source: ModelSource<'_>,
        memory: ModelMemory,
    ) -> HalResult<RawModel> {
        self.call(function, |shared| {
            let program = Program::load(source)?;
            shared.with_stream_lock(|state| state.load_model_into(program, memory))
        })
    }
}

fn by_side(side: Side, input: Function, output: Function) -> Function {
    match side {
        Side::Input => input,
        Side::Output => output,
    }
}
