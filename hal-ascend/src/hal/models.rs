use core::ffi::{CStr, c_char, c_int};
use core::mem::MaybeUninit;
use core::ptr::{self, NonNull};

use aclguard_hal::*;

use super::{BAD_ANSWER, created, enumerator, output, stream_or_default};
use crate::Ascend;

/// The input index that the calls for gears want.
const ALL_INPUTS: usize = usize::MAX;

/// `aclmdlBatch`, `aclmdlHW` and `aclmdlIODimsRange`.
#[repr(C)]
struct Gears<T> {
    count: usize,
    values: [T; MAX_GEARS],
}

/// Copies the gears that `call` lists, and returns their count.
fn listed<T: Copy>(
    gears: &mut [T; MAX_GEARS],
    call: impl FnOnce(*mut Gears<T>) -> HalResult<()>,
) -> HalResult<usize> {
    let Gears { count, values } = output(Gears { count: 0, values: *gears }, call)?;
    *gears = values;
    if count <= MAX_GEARS { Ok(count) } else { Err(BAD_ANSWER) }
}

/// A number that does not fit becomes one that the library refuses.
fn signed(value: u32) -> i32 {
    i32::try_from(value).unwrap_or(i32::MAX)
}

/// The id that `call` writes to its output parameter.
fn loaded(call: impl FnOnce(*mut u32) -> HalResult<()>) -> HalResult<RawModel> {
    const INVALID: u32 = u32::MAX;
    match output(INVALID, call)? {
        INVALID => Err(BAD_ANSWER),
        id => Ok(RawModel(id)),
    }
}

// SAFETY: the trait's promises are the runtime's, and `aclguard-hal-contract` tests them.
unsafe impl Models for Ascend {
    fn model_sizes(&self, source: ModelSource<'_>) -> HalResult<ModelSizes> {
        let mut sizes = ModelSizes::default();
        let ModelSizes { work, weights } = &mut sizes;
        // SAFETY: the source is a C string or a slice, and the outputs are live variables.
        unsafe {
            match source {
                ModelSource::File(path) => self.mdl().aclmdlQuerySize(path.as_ptr(), work, weights),
                ModelSource::Memory(image) => {
                    let (start, length) = (image.as_ptr().cast(), image.len());
                    self.mdl().aclmdlQuerySizeFromMem(start, length, work, weights)
                }
            }
        }?;
        Ok(sizes)
    }

    unsafe fn load_model(&self, source: ModelSource<'_>) -> HalResult<RawModel> {
        // SAFETY: the caller vouches for the model, and the output is a live variable.
        loaded(|id| unsafe {
            match source {
                ModelSource::File(path) => self.mdl().aclmdlLoadFromFile(path.as_ptr(), id),
                ModelSource::Memory(image) => {
                    self.mdl().aclmdlLoadFromMem(image.as_ptr().cast(), image.len(), id)
                }
            }
        })
    }

    unsafe fn load_model_into(
        &self,
        source: ModelSource<'_>,
        memory: ModelMemory,
    ) -> HalResult<RawModel> {
        let (mdl, work, weights) = (self.mdl(), memory.work.cast(), memory.weights.cast());
        let ModelSizes { work: work_size, weights: weight_size } = memory.sizes;
        // SAFETY: the caller vouches for the model and the memory, and the output is a live variable.
        loaded(|id| unsafe {
            match source {
                ModelSource::File(path) => {
                    let path = path.as_ptr();
                    mdl.aclmdlLoadFromFileWithMem(path, id, work, work_size, weights, weight_size)
                }
                ModelSource::Memory(image) => {
                    let (at, len) = (image.as_ptr().cast(), image.len());
                    mdl.aclmdlLoadFromMemWithMem(at, len, id, work, work_size, weights, weight_size)
                }
            }
        })
    }

    unsafe fn unload_model(&self, model: RawModel) -> HalResult<()> {
        // SAFETY: the caller gives up an idle model.
        unsafe { self.mdl().aclmdlUnload(model.0) }
    }

    unsafe fn execute(
        &self,
        model: RawModel,
        inputs: RawDataset,
        outputs: RawDataset,
    ) -> HalResult<()> {
        // SAFETY: the caller vouches for the datasets and their memory.
        unsafe { self.mdl().aclmdlExecute(model.0, inputs.as_ptr(), outputs.as_ptr()) }
    }

    unsafe fn execute_async(
        &self,
        model: RawModel,
        inputs: RawDataset,
        outputs: RawDataset,
        stream: Option<RawStream>,
    ) -> HalResult<()> {
        let stream = stream_or_default(stream);
        // SAFETY: the caller vouches for the datasets and their memory, and the stream is live.
        unsafe { self.mdl().aclmdlExecuteAsync(model.0, inputs.as_ptr(), outputs.as_ptr(), stream) }
    }

    unsafe fn set_batch_size(
        &self,
        model: RawModel,
        inputs: RawDataset,
        index: usize,
        size: u64,
    ) -> HalResult<()> {
        // SAFETY: the caller's dataset and its buffer are live.
        unsafe { self.mdl().aclmdlSetDynamicBatchSize(model.0, inputs.as_ptr(), index, size) }
    }

    unsafe fn set_resolution(
        &self,
        model: RawModel,
        inputs: RawDataset,
        index: usize,
        height: u64,
        width: u64,
    ) -> HalResult<()> {
        // SAFETY: the caller's dataset and its buffer are live.
        unsafe { self.mdl().aclmdlSetDynamicHWSize(model.0, inputs.as_ptr(), index, height, width) }
    }

    unsafe fn set_input_dims(
        &self,
        model: RawModel,
        inputs: RawDataset,
        index: usize,
        dims: &IoDims,
    ) -> HalResult<()> {
        let dims = ptr::from_ref(dims).cast();
        // SAFETY: the caller's dataset and its buffer are live, and `IoDims` has C's layout.
        unsafe { self.mdl().aclmdlSetInputDynamicDims(model.0, inputs.as_ptr(), index, dims) }
    }

    fn aipp_role(&self, model: RawModel, index: usize) -> HalResult<AippRole> {
        let (mut role, mut settings): (c_int, _) = (0, 0);
        // SAFETY: the outputs are live variables, and the library looks the id up.
        unsafe {
            self.mdl().aclmdlGetAippType(model.0, index, (&raw mut role).cast(), &raw mut settings)
        }?;
        Ok(match role {
            _ if role == enumerator!(ACL_DATA_WITHOUT_AIPP) => AippRole::None,
            _ if role == enumerator!(ACL_DATA_WITH_STATIC_AIPP) => AippRole::Static,
            _ if role == enumerator!(ACL_DATA_WITH_DYNAMIC_AIPP) => AippRole::Dynamic(settings),
            _ if role == enumerator!(ACL_DYNAMIC_AIPP_NODE) => AippRole::Settings,
            _ => return Err(BAD_ANSWER),
        })
    }

    // Its large frame is not to become its caller's.
    #[inline(never)]
    fn static_aipp(&self, model: RawModel, index: usize) -> HalResult<Aipp> {
        let mut info = MaybeUninit::<aipp_info::AippInfo>::uninit();
        let info = info.as_mut_ptr();
        // SAFETY: the structure is live, and zeros are a value of it.
        unsafe {
            info.write_bytes(0, 1);
            self.mdl().aclmdlGetFirstAippInfo(model.0, index, info.cast())?;
            Ok((*info).head.settings())
        }
    }

    fn create_aipp(&self, pictures: usize) -> HalResult<RawAipp> {
        // SAFETY: it has no conditions.
        created(RawAipp::from_ptr, unsafe { self.mdl().aclmdlCreateAIPP(pictures as u64) })
    }

    unsafe fn destroy_aipp(&self, settings: RawAipp) -> HalResult<()> {
        // SAFETY: the caller's settings are live.
        unsafe { self.mdl().aclmdlDestroyAIPP(settings.as_ptr()) }
    }

    unsafe fn set_aipp(&self, settings: RawAipp, aipp: &Aipp) -> HalResult<()> {
        let (mdl, to, converts) = (self.mdl(), settings.as_ptr(), aipp.matrix.is_some().into());
        let matrix = aipp.matrix.unwrap_or(ColourMatrix::JPEG_TO_RGB);
        let [[a, b, c], [d, e, f], [g, h, i]] = matrix.rows;
        let ([o0, o1, o2], [i0, i1, i2]) = (matrix.output_bias, matrix.input_bias);
        // SAFETY: the caller's settings are live.
        unsafe {
            mdl.aclmdlSetAIPPInputFormat(to, aipp.format.0)?;
            mdl.aclmdlSetAIPPSrcImageSize(to, signed(aipp.width), signed(aipp.height))?;
            mdl.aclmdlSetAIPPRbuvSwapSwitch(to, aipp.swaps_colours.into())?;
            mdl.aclmdlSetAIPPAxSwapSwitch(to, aipp.starts_with_alpha.into())?;
            mdl.aclmdlSetAIPPCscParams(
                to, converts, a, b, c, d, e, f, g, h, i, o0, o1, o2, i0, i1, i2,
            )
        }
    }

    unsafe fn set_aipp_picture(
        &self,
        settings: RawAipp,
        index: usize,
        picture: &AippPicture,
    ) -> HalResult<()> {
        let (mdl, to, index) = (self.mdl(), settings.as_ptr(), index as u64);
        let (crops, pads) = (picture.crop.is_some().into(), (picture.padding != [0; 4]).into());
        // SAFETY: the caller's settings are live.
        unsafe {
            let [x, y, width, height] =
                picture.crop.map_or([0; 4], Region::start_and_sides).map(signed);
            mdl.aclmdlSetAIPPCropParams(to, crops, x, y, width, height, index)?;
            let [top, bottom, left, right] = picture.padding.map(signed);
            mdl.aclmdlSetAIPPPaddingParams(to, pads, top, bottom, left, right, index)?;
            let [a, b, c, d] = picture.mean.map(i16::from);
            mdl.aclmdlSetAIPPDtcPixelMean(to, a, b, c, d, index)?;
            let [a, b, c, d] = picture.min;
            mdl.aclmdlSetAIPPDtcPixelMin(to, a, b, c, d, index)?;
            let [a, b, c, d] = picture.scale;
            mdl.aclmdlSetAIPPPixelVarReci(to, a, b, c, d, index)
        }
    }

    unsafe fn set_input_aipp(
        &self,
        model: RawModel,
        inputs: RawDataset,
        index: usize,
        settings: RawAipp,
    ) -> HalResult<()> {
        // SAFETY: the caller's dataset and settings are live, and the buffer is idle.
        unsafe { self.mdl().aclmdlSetInputAIPP(model.0, inputs.as_ptr(), index, settings.as_ptr()) }
    }

    unsafe fn input_ranges(
        &self,
        desc: RawModelDesc,
        index: usize,
        ranges: &mut [[i64; 2]; IoDims::MAX],
    ) -> HalResult<usize> {
        // SAFETY: the caller's description is live, and the output has the layout that C expects.
        listed(ranges, |out| unsafe {
            self.mdl().aclmdlGetInputDimsRange(desc.as_ptr(), index, out.cast())
        })
    }

    fn create_model_desc(&self) -> HalResult<RawModelDesc> {
        // SAFETY: the call has no conditions.
        created(RawModelDesc::from_ptr, unsafe { self.mdl().aclmdlCreateDesc() })
    }

    unsafe fn destroy_model_desc(&self, desc: RawModelDesc) -> HalResult<()> {
        // SAFETY: the caller gives up a live description.
        unsafe { self.mdl().aclmdlDestroyDesc(desc.as_ptr()) }
    }

    unsafe fn describe_model(&self, desc: RawModelDesc, model: RawModel) -> HalResult<()> {
        // SAFETY: the caller's description is live.
        unsafe { self.mdl().aclmdlGetDesc(desc.as_ptr(), model.0) }
    }

    unsafe fn describe_source(&self, desc: RawModelDesc, source: ModelSource<'_>) -> HalResult<()> {
        let (mdl, desc) = (self.mdl(), desc.as_ptr());
        // SAFETY: the caller's description is live, and the source is a C string or a slice.
        unsafe {
            match source {
                ModelSource::File(path) => mdl.aclmdlGetDescFromFile(desc, path.as_ptr()),
                ModelSource::Memory(image) => {
                    mdl.aclmdlGetDescFromMem(desc, image.as_ptr().cast(), image.len())
                }
            }
        }
    }

    unsafe fn io_count(&self, desc: RawModelDesc, side: Side) -> HalResult<usize> {
        // SAFETY: the caller's description is live.
        unsafe {
            match side {
                Side::Input => self.mdl().aclmdlGetNumInputs(desc.as_ptr()),
                Side::Output => self.mdl().aclmdlGetNumOutputs(desc.as_ptr()),
            }
        }
    }

    unsafe fn io_size(&self, desc: RawModelDesc, side: Side, index: usize) -> HalResult<usize> {
        // SAFETY: the caller's description is live.
        unsafe {
            match side {
                Side::Input => self.mdl().aclmdlGetInputSizeByIndex(desc.as_ptr(), index),
                Side::Output => self.mdl().aclmdlGetOutputSizeByIndex(desc.as_ptr(), index),
            }
        }
    }

    unsafe fn io_name(
        &self,
        desc: RawModelDesc,
        side: Side,
        index: usize,
    ) -> HalResult<NonNull<c_char>> {
        // SAFETY: the caller's description is live.
        let name = unsafe {
            match side {
                Side::Input => self.mdl().aclmdlGetInputNameByIndex(desc.as_ptr(), index),
                Side::Output => self.mdl().aclmdlGetOutputNameByIndex(desc.as_ptr(), index),
            }
        }?;
        NonNull::new(name.cast_mut()).ok_or(BAD_ANSWER)
    }

    unsafe fn io_index(&self, desc: RawModelDesc, side: Side, name: &CStr) -> HalResult<usize> {
        let (desc, name) = (desc.as_ptr(), name.as_ptr());
        // SAFETY: the caller's description is live, and the output is a live variable.
        output(0, |index| unsafe {
            match side {
                Side::Input => self.mdl().aclmdlGetInputIndexByName(desc, name, index),
                Side::Output => self.mdl().aclmdlGetOutputIndexByName(desc, name, index),
            }
        })
    }

    unsafe fn io_dims(&self, desc: RawModelDesc, side: Side, index: usize) -> HalResult<IoDims> {
        // SAFETY: the caller's description is live, and the output has C's layout.
        output(IoDims::EMPTY, |dims| unsafe {
            match side {
                Side::Input => self.mdl().aclmdlGetInputDims(desc.as_ptr(), index, dims.cast()),
                Side::Output => self.mdl().aclmdlGetOutputDims(desc.as_ptr(), index, dims.cast()),
            }
        })
    }

    unsafe fn io_data_type(
        &self,
        desc: RawModelDesc,
        side: Side,
        index: usize,
    ) -> HalResult<DataType> {
        // SAFETY: the caller's description is live.
        let value = unsafe {
            match side {
                Side::Input => self.mdl().aclmdlGetInputDataType(desc.as_ptr(), index),
                Side::Output => self.mdl().aclmdlGetOutputDataType(desc.as_ptr(), index),
            }
        };
        value.map(DataType)
    }

    unsafe fn io_format(
        &self,
        desc: RawModelDesc,
        side: Side,
        index: usize,
    ) -> HalResult<TensorFormat> {
        // SAFETY: the caller's description is live.
        let value = unsafe {
            match side {
                Side::Input => self.mdl().aclmdlGetInputFormat(desc.as_ptr(), index),
                Side::Output => self.mdl().aclmdlGetOutputFormat(desc.as_ptr(), index),
            }
        };
        value.map(TensorFormat)
    }

    unsafe fn current_output_dims(&self, desc: RawModelDesc, index: usize) -> HalResult<IoDims> {
        // SAFETY: the caller's description is live, and the output has C's layout.
        output(IoDims::EMPTY, |dims| unsafe {
            self.mdl().aclmdlGetCurOutputDims(desc.as_ptr(), index, dims.cast())
        })
    }

    unsafe fn batch_gears(
        &self,
        desc: RawModelDesc,
        gears: &mut [u64; MAX_GEARS],
    ) -> HalResult<usize> {
        // SAFETY: the caller's description is live, and the output has C's layout.
        listed(gears, |list| unsafe {
            self.mdl().aclmdlGetDynamicBatch(desc.as_ptr(), list.cast())
        })
    }

    unsafe fn resolution_gears(
        &self,
        desc: RawModelDesc,
        gears: &mut [[u64; 2]; MAX_GEARS],
    ) -> HalResult<usize> {
        // SAFETY: the caller's description is live, and the output has C's layout.
        listed(gears, |list| unsafe {
            self.mdl().aclmdlGetDynamicHW(desc.as_ptr(), ALL_INPUTS, list.cast())
        })
    }

    unsafe fn dims_gear_count(&self, desc: RawModelDesc) -> HalResult<usize> {
        // SAFETY: the caller's description is live, and the output is a live variable.
        output(0, |count| unsafe {
            self.mdl().aclmdlGetInputDynamicGearCount(desc.as_ptr(), ALL_INPUTS, count)
        })
    }

    unsafe fn dims_gears(&self, desc: RawModelDesc, gears: &mut [IoDims]) -> HalResult<()> {
        let (first, count) = (gears.as_mut_ptr().cast(), gears.len());
        // SAFETY: the caller's description is live, and the runtime is told how many gears fit.
        unsafe { self.mdl().aclmdlGetInputDynamicDims(desc.as_ptr(), ALL_INPUTS, first, count) }
    }

    fn create_data_buffer(&self, data: *mut u8, size: usize) -> HalResult<RawDataBuffer> {
        // SAFETY: the runtime only notes the address.
        created(RawDataBuffer::from_ptr, unsafe {
            self.functions.aclCreateDataBuffer(data.cast(), size)
        })
    }

    unsafe fn destroy_data_buffer(&self, buffer: RawDataBuffer) -> HalResult<()> {
        // SAFETY: the caller gives up a live buffer.
        unsafe { self.functions.aclDestroyDataBuffer(buffer.as_ptr()) }
    }

    unsafe fn update_data_buffer(
        &self,
        buffer: RawDataBuffer,
        data: *mut u8,
        size: usize,
    ) -> HalResult<()> {
        // SAFETY: the caller's buffer is live.
        unsafe { self.functions.aclUpdateDataBuffer(buffer.as_ptr(), data.cast(), size) }
    }

    unsafe fn data_buffer_address(&self, buffer: RawDataBuffer) -> HalResult<*mut u8> {
        // SAFETY: the caller's buffer is live.
        Ok(unsafe { self.functions.aclGetDataBufferAddr(buffer.as_ptr()) }?.cast())
    }

    unsafe fn data_buffer_size(&self, buffer: RawDataBuffer) -> HalResult<usize> {
        // SAFETY: the caller's buffer is live.
        unsafe { self.functions.aclGetDataBufferSizeV2(buffer.as_ptr()) }
    }

    fn create_dataset(&self) -> HalResult<RawDataset> {
        // SAFETY: the call has no conditions.
        created(RawDataset::from_ptr, unsafe { self.mdl().aclmdlCreateDataset() })
    }

    unsafe fn destroy_dataset(&self, dataset: RawDataset) -> HalResult<()> {
        // SAFETY: the caller gives up a live dataset.
        unsafe { self.mdl().aclmdlDestroyDataset(dataset.as_ptr()) }
    }

    unsafe fn add_dataset_buffer(
        &self,
        dataset: RawDataset,
        buffer: RawDataBuffer,
    ) -> HalResult<()> {
        // SAFETY: the caller's handles are live.
        unsafe { self.mdl().aclmdlAddDatasetBuffer(dataset.as_ptr(), buffer.as_ptr()) }
    }

    unsafe fn dataset_len(&self, dataset: RawDataset) -> HalResult<usize> {
        // SAFETY: the caller's dataset is live.
        unsafe { self.mdl().aclmdlGetDatasetNumBuffers(dataset.as_ptr()) }
    }

    unsafe fn dataset_buffer(
        &self,
        dataset: RawDataset,
        index: usize,
    ) -> HalResult<Option<RawDataBuffer>> {
        // SAFETY: the caller's dataset is live.
        unsafe { self.mdl().aclmdlGetDatasetBuffer(dataset.as_ptr(), index) }
            .map(RawDataBuffer::from_ptr)
    }

    unsafe fn set_dataset_tensor(
        &self,
        dataset: RawDataset,
        index: usize,
        tensor: Option<RawTensorDesc>,
    ) -> HalResult<()> {
        let tensor = tensor.map_or(ptr::null_mut(), RawTensorDesc::as_ptr);
        // SAFETY: the caller's handles are live.
        unsafe { self.mdl().aclmdlSetDatasetTensorDesc(dataset.as_ptr(), tensor, index) }
    }

    unsafe fn dataset_tensor(
        &self,
        dataset: RawDataset,
        index: usize,
    ) -> HalResult<Option<RawTensorDesc>> {
        // SAFETY: the caller's dataset is live.
        unsafe { self.mdl().aclmdlGetDatasetTensorDesc(dataset.as_ptr(), index) }
            .map(RawTensorDesc::from_ptr)
    }

    fn create_tensor_desc(
        &self,
        data_type: DataType,
        dims: &[i64],
        format: TensorFormat,
    ) -> HalResult<RawTensorDesc> {
        let rank = c_int::try_from(dims.len()).map_err(|_| AclCode::FAILURE)?;
        // SAFETY: the runtime copies `rank` dimensions.
        created(RawTensorDesc::from_ptr, unsafe {
            self.mdl().aclCreateTensorDesc(data_type.0, rank, dims.as_ptr(), format.0)
        })
    }

    unsafe fn destroy_tensor_desc(&self, tensor: RawTensorDesc) -> HalResult<()> {
        // SAFETY: the caller gives up a live description.
        unsafe { self.mdl().aclDestroyTensorDesc(tensor.as_ptr()) }
    }

    unsafe fn tensor_data_type(&self, tensor: RawTensorDesc) -> HalResult<DataType> {
        // SAFETY: the caller's description is live.
        unsafe { self.mdl().aclGetTensorDescType(tensor.as_ptr()) }.map(DataType)
    }

    unsafe fn tensor_format(&self, tensor: RawTensorDesc) -> HalResult<TensorFormat> {
        // SAFETY: the caller's description is live.
        unsafe { self.mdl().aclGetTensorDescFormat(tensor.as_ptr()) }.map(TensorFormat)
    }

    unsafe fn tensor_size(&self, tensor: RawTensorDesc) -> HalResult<usize> {
        // SAFETY: the caller's description is live.
        unsafe { self.mdl().aclGetTensorDescSize(tensor.as_ptr()) }
    }

    unsafe fn tensor_rank(&self, tensor: RawTensorDesc) -> HalResult<usize> {
        // SAFETY: the caller's description is live.
        unsafe { self.mdl().aclGetTensorDescNumDims(tensor.as_ptr()) }
    }

    unsafe fn tensor_dim(&self, tensor: RawTensorDesc, index: usize) -> HalResult<i64> {
        // SAFETY: the caller's description is live, and the output is a live variable.
        output(0, |dim| unsafe { self.mdl().aclGetTensorDescDimV2(tensor.as_ptr(), index, dim) })
    }
}
