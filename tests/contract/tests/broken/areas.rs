//! The areas that a backend may lack, with one flaw.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::NonNull;

use aclguard_hal::*;

use crate::wrapper::{Broken, FIXED, Flaw, On, forward};

// SAFETY: as for `Hal`.
unsafe impl Graphs for Broken {
    forward! {
        [unsafe] begin_capture(stream: RawStream, mode: CaptureMode) -> () = ();
        [unsafe] end_capture(stream: RawStream) -> RawGraph = RawGraph(FIXED);
        [unsafe] capture_status(stream: RawStream) -> CaptureStatus = CaptureStatus::None;
        [] exchange_capture_mode(mode: CaptureMode) -> CaptureMode = CaptureMode::Global;
        [unsafe] record_external(event: RawEvent, stream: RawStream) -> () = ();
        [unsafe] wait_external(stream: RawStream, event: RawEvent) -> () = ();
        [unsafe] launch_graph(graph: RawGraph, stream: RawStream) -> () = ();
        [unsafe] destroy_graph(graph: RawGraph) -> () = ();
        [unsafe] print_graph(graph: RawGraph) -> () = ();
        [unsafe] print_graph_json(graph: RawGraph, path: &CStr) -> () = ();
        [unsafe] begin_group(stream: RawStream) -> () = ();
        [unsafe] end_group(stream: RawStream) -> RawTaskGroup = RawTaskGroup(FIXED);
        [unsafe] begin_update(stream: RawStream, group: RawTaskGroup) -> () = ();
        [unsafe] end_update(stream: RawStream) -> () = ();
    }
}

// SAFETY: as for `Hal`.
unsafe impl Models for Broken {
    forward! {
        [] model_sizes(source: ModelSource<'_>) -> ModelSizes = ModelSizes::default();
        [unsafe] load_model(source: ModelSource<'_>) -> RawModel = RawModel(1);
        [unsafe] load_model_into(source: ModelSource<'_>, memory: ModelMemory) -> RawModel = None;
        [unsafe] unload_model(model: RawModel) -> () = ();
        [unsafe] execute_async(model: RawModel, inputs: RawDataset, outputs: RawDataset, stream: Option<RawStream>) -> () = ();
        [unsafe] set_batch_size(model: RawModel, inputs: RawDataset, index: usize, size: u64) -> () = ();
        [unsafe] set_resolution(model: RawModel, inputs: RawDataset, index: usize, height: u64, width: u64) -> () = ();
        [unsafe] set_input_dims(model: RawModel, inputs: RawDataset, index: usize, dims: &IoDims) -> () = ();
        [] create_model_desc() -> RawModelDesc = None;
        [unsafe] destroy_model_desc(desc: RawModelDesc) -> () = ();
        [unsafe] describe_model(desc: RawModelDesc, model: RawModel) -> () = ();
        [unsafe] describe_source(desc: RawModelDesc, source: ModelSource<'_>) -> () = ();
        [unsafe] io_count(desc: RawModelDesc, side: Side) -> usize = 0;
        [unsafe] io_size(desc: RawModelDesc, side: Side, index: usize) -> usize = 0;
        [unsafe] io_name(desc: RawModelDesc, side: Side, index: usize) -> NonNull<c_char> = None;
        [unsafe] io_index(desc: RawModelDesc, side: Side, name: &CStr) -> usize = 0;
        [unsafe] io_dims(desc: RawModelDesc, side: Side, index: usize) -> IoDims = IoDims::EMPTY;
        [unsafe] io_data_type(desc: RawModelDesc, side: Side, index: usize) -> DataType = DataType::DT_UNDEFINED;
        [unsafe] io_format(desc: RawModelDesc, side: Side, index: usize) -> TensorFormat = None;
        [unsafe] current_output_dims(desc: RawModelDesc, index: usize) -> IoDims = IoDims::EMPTY;
        [unsafe] batch_gears(desc: RawModelDesc, gears: &mut [u64; MAX_GEARS]) -> usize = 0;
        [unsafe] resolution_gears(desc: RawModelDesc, gears: &mut [[u64; 2]; MAX_GEARS]) -> usize = 0;
        [unsafe] dims_gear_count(desc: RawModelDesc) -> usize = 0;
        [unsafe] dims_gears(desc: RawModelDesc, gears: &mut [IoDims]) -> () = ();
        [unsafe] input_ranges(desc: RawModelDesc, index: usize, ranges: &mut [[i64; 2]; IoDims::MAX]) -> usize = 0;
        [] aipp_role(model: RawModel, index: usize) -> AippRole = AippRole::None;
        [] static_aipp(model: RawModel, index: usize) -> Aipp = Aipp::new(AippFormat(0), 0, 0);
        [] create_aipp(pictures: usize) -> RawAipp = None;
        [unsafe] destroy_aipp(settings: RawAipp) -> () = ();
        [unsafe] set_aipp(settings: RawAipp, aipp: &Aipp) -> () = ();
        [unsafe] set_aipp_picture(settings: RawAipp, index: usize, picture: &AippPicture) -> () = ();
        [unsafe] set_input_aipp(model: RawModel, inputs: RawDataset, index: usize, settings: RawAipp) -> () = ();
        [] create_data_buffer(data: *mut u8, size: usize) -> RawDataBuffer = None;
        [unsafe] destroy_data_buffer(buffer: RawDataBuffer) -> () = ();
        [unsafe] update_data_buffer(buffer: RawDataBuffer, data: *mut u8, size: usize) -> () = ();
        [unsafe] data_buffer_address(buffer: RawDataBuffer) -> *mut u8 = None;
        [unsafe] data_buffer_size(buffer: RawDataBuffer) -> usize = 0;
        [] create_dataset() -> RawDataset = None;
        [unsafe] destroy_dataset(dataset: RawDataset) -> () = ();
        [unsafe] add_dataset_buffer(dataset: RawDataset, buffer: RawDataBuffer) -> () = ();
        [unsafe] dataset_len(dataset: RawDataset) -> usize = 0;
        [unsafe] dataset_buffer(dataset: RawDataset, index: usize) -> Option<RawDataBuffer> = Some(None);
        [unsafe] set_dataset_tensor(dataset: RawDataset, index: usize, tensor: Option<RawTensorDesc>) -> () = ();
        [unsafe] dataset_tensor(dataset: RawDataset, index: usize) -> Option<RawTensorDesc> = Some(None);
        [] create_tensor_desc(data_type: DataType, dims: &[i64], format: TensorFormat) -> RawTensorDesc = None;
        [unsafe] destroy_tensor_desc(tensor: RawTensorDesc) -> () = ();
        [unsafe] tensor_data_type(tensor: RawTensorDesc) -> DataType = None;
        [unsafe] tensor_format(tensor: RawTensorDesc) -> TensorFormat = None;
        [unsafe] tensor_size(tensor: RawTensorDesc) -> usize = 0;
        [unsafe] tensor_rank(tensor: RawTensorDesc) -> usize = 0;
        [unsafe] tensor_dim(tensor: RawTensorDesc, index: usize) -> i64 = None;
    }

    unsafe fn execute(
        &self,
        model: RawModel,
        inputs: RawDataset,
        outputs: RawDataset,
    ) -> HalResult<()> {
        // SAFETY: the caller's conditions are the mock's, and the tests leave room after an output.
        self.call("execute", Some(()), || unsafe {
            self.npu.execute(model, inputs, outputs)?;
            if let (Flaw::Overrun, Some(first)) = (self.flaw, self.npu.dataset_buffer(outputs, 0)?)
            {
                let end = self
                    .npu
                    .data_buffer_address(first)?
                    .wrapping_add(self.npu.data_buffer_size(first)?);
                self.npu.memset(end, 0, 65)?;
            }
            Ok(())
        })
    }
}

// SAFETY: as for `Hal`.
unsafe impl Profiling for Broken {
    forward! {
        [] init_profiling(folder: &CStr) -> () = ();
        [unsafe] finalize_profiling() -> () = ();
        [] set_profiling_option(option: ProfilingOption, value: &CStr) -> () = ();
        [] create_profiling_config(devices: &[u32], metric: CoreMetric, data: ProfileData) -> RawProfilingConfig = RawProfilingConfig(FIXED);
        [unsafe] destroy_profiling_config(config: RawProfilingConfig) -> () = ();
        [unsafe] start_profiling(config: Option<RawProfilingConfig>) -> () = ();
        [unsafe] stop_profiling(config: Option<RawProfilingConfig>) -> () = ();
        [] create_stamp() -> RawStamp = RawStamp(FIXED);
        [unsafe] destroy_stamp(stamp: RawStamp) -> () = ();
        [unsafe] set_stamp_message(stamp: RawStamp, message: &CStr) -> () = ();
        [unsafe] mark(stamp: RawStamp) -> () = ();
        [unsafe] mark_stream(message: &CStr, stream: RawStream) -> () = ();
        [unsafe] push_range(stamp: RawStamp) -> () = ();
        [unsafe] pop_range() -> () = ();
        [unsafe] start_range(stamp: RawStamp) -> u32 = 0;
        [unsafe] stop_range(range: u32) -> () = ();
        [] create_step_info() -> RawStepInfo = None;
        [unsafe] destroy_step_info(step: RawStepInfo) -> () = ();
        [unsafe] stamp_step(step: RawStepInfo, tag: StepTag, stream: Option<RawStream>) -> () = ();
        [unsafe] create_subscription_config(with_times: bool, metric: CoreMetric, pipe: NonNull<c_int>) -> RawSubscriptionConfig = None;
        [unsafe] destroy_subscription_config(config: RawSubscriptionConfig) -> () = ();
        [unsafe] subscribe_model(model: RawModel, config: RawSubscriptionConfig) -> () = ();
        [unsafe] unsubscribe_model(model: RawModel) -> () = ();
        [] record_size() -> usize = 0;
        [unsafe] record_count(records: &[u8]) -> u32 = 0;
        [unsafe] record_model(records: &[u8], index: u32) -> RawModel = RawModel(0);
        [unsafe] record_kind(records: &[u8], index: u32) -> RecordKind = None;
        [unsafe] record_thread(records: &[u8], index: u32) -> Option<u32> = Some(None);
        [unsafe] record_time(records: &[u8], index: u32, time: OperatorTime) -> u64 = 0;
        [unsafe] record_text_len(records: &[u8], index: u32, text: OperatorText) -> usize = 0;
        [unsafe] take_record_text(records: &[u8], index: u32, text: OperatorText, into: &mut [u8]) -> () = ();
    }
}

// SAFETY: as for `Hal`.
unsafe impl Media for Broken {
    forward! {
        [unsafe] free_media(memory: NonNull<u8>) -> () = ();
        [] create_channel() -> RawChannel = None;
        [unsafe] destroy_channel(channel: RawChannel) -> () = ();
        [] create_picture(desc: &PictureDesc) -> RawPicture = None;
        [unsafe] destroy_picture(picture: RawPicture) -> () = ();
        [unsafe] picture_desc(picture: RawPicture) -> PictureDesc = None;
        [unsafe] picture_status(picture: RawPicture) -> u32 = 0;
        [unsafe] resize(channel: RawChannel, input: RawPicture, output: RawPicture, stream: On) -> () = ();
        [unsafe] crop_and_paste(channel: RawChannel, input: RawPicture, crop: Region, output: RawPicture, paste: Region, stream: On) -> () = ();
        [unsafe] update_picture(picture: RawPicture, desc: &PictureDesc) -> () = ();
        [unsafe] update_packet(packet: RawPacket, desc: &PacketDesc) -> () = ();
        [] create_picture_batch(len: u32) -> RawPictureBatch = None;
        [unsafe] destroy_picture_batch(batch: RawPictureBatch) -> () = ();
        [unsafe] picture_of_batch(batch: RawPictureBatch, index: u32) -> RawPicture = None;
        [unsafe] crop_and_paste_batch(channel: RawChannel, inputs: RawPictureBatch, outputs: RawPictureBatch, regions: &[[Region; 2]], stream: On) -> () = ();
        [] jpeg_sides(file: &[u8]) -> [u32; 2] = [0; 2];
        [unsafe] decode_jpeg(channel: RawChannel, file: *const u8, size: u32, output: RawPicture, stream: On) -> () = ();
        [unsafe] encode_jpeg(channel: RawChannel, input: RawPicture, quality: u32, file: *mut u8, size: NonNull<u32>, stream: On) -> () = ();
        [] create_packet(desc: &PacketDesc) -> RawPacket = None;
        [unsafe] destroy_packet(packet: RawPacket) -> () = ();
        [unsafe] packet_desc(packet: RawPacket) -> PacketDesc = PacketDesc { data: std::ptr::null_mut(), size: 0, is_end: false };
        [unsafe] packet_status(packet: RawPacket) -> u32 = 0;
        [] create_decoder(config: &VideoConfig) -> RawDecoder = None;
        [unsafe] destroy_decoder(decoder: RawDecoder) -> () = ();
        [unsafe] decode_frame(decoder: RawDecoder, packet: RawPacket, output: Option<RawPicture>, data: *mut c_void) -> () = ();
        [] create_encoder(config: &VideoConfig) -> RawEncoder = None;
        [unsafe] destroy_encoder(encoder: RawEncoder) -> () = ();
        [unsafe] encode_frame(encoder: RawEncoder, input: Option<RawPicture>, as_key_frame: bool, data: *mut c_void) -> () = ();
    }

    fn malloc_media(&self, size: usize) -> HalResult<NonNull<u8>> {
        let late = usize::from(self.flaw == Flaw::Misaligned);
        // SAFETY: the allocation has that byte.
        Ok(unsafe { self.npu.malloc_media(size + late)?.add(late) })
    }
}

// SAFETY: as for `Hal`.
unsafe impl Operators for Broken {
    unsafe fn prepare_operator(
        &self,
        operation: &Operation<'_>,
        then: &mut dyn FnMut(&mut dyn Executor),
    ) -> HalResult<()> {
        let mut operation = *operation;
        if let (Flaw::IgnoresStrides, Operation::Relu { input, output }) =
            (self.flaw, &mut operation)
        {
            output.strides = input.strides;
        }
        // SAFETY: the caller's conditions are the mock's.
        self.call(operation.name(), Some(()), || unsafe {
            self.npu.prepare_operator(&operation, then)
        })
    }
}
