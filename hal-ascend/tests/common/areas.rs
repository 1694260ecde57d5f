//! As `calls`, for the areas that a backend may lack: graphs, models and profiling.

use std::ffi::CStr;
use std::ptr::{NonNull, without_provenance_mut};

use aclguard_hal::ModelSource::{File, Memory};
use aclguard_hal::Side::{Input, Output};
use aclguard_hal::*;

use super::calls::{Call, DEVICE, EVENT, ON, SIZE, STREAM, calls, raw};

pub const GRAPH: RawGraph = RawGraph(raw(0x6000000001));
const GROUP: RawTaskGroup = RawTaskGroup(raw(0x7000000001));

const MODEL: RawModel = RawModel(0x80000001);
pub const DESC: RawModelDesc = RawModelDesc(raw(0x1000000001));
const IN: RawDataset = RawDataset(raw(0x2000000001));
const OUT: RawDataset = RawDataset(raw(0x2000000002));
const TENSOR: RawTensorDesc = RawTensorDesc(raw(0x3000000001));
const BUFFER: RawDataBuffer = RawDataBuffer(raw(0xb000000001));
pub const FILE: ModelSource = File(c"a.om");
/// Text follows it, so that a wrong length shows.
const IMAGE: ModelSource = Memory(b"IMOD and more".split_at(4).0);
const SIZES: ModelSizes = ModelSizes { work: SIZE, weights: 0x200000006 };
const LENT: ModelMemory =
    ModelMemory { work: DEVICE, weights: without_provenance_mut(0xd000000080), sizes: SIZES };

const CONFIG: RawProfilingConfig = RawProfilingConfig(raw(0x4000000001));
const SUBSCRIPTION: RawSubscriptionConfig = RawSubscriptionConfig(raw(0x4000000002));
const STAMP: RawStamp = RawStamp(raw(0x8000000001));
const STEP: RawStepInfo = RawStepInfo(raw(0x9000000001));
const RECORDS: &[u8] = b"records and more".split_at(7).0;

fn dims(name: &CStr, dims: &[i64]) -> IoDims {
    IoDims::new(name, dims).unwrap()
}

/// `blank` after `call` has written to it.
fn filled<T>(mut blank: T, call: impl FnOnce(&mut T) -> HalResult<()>) -> HalResult<T> {
    call(&mut blank).map(|()| blank)
}

pub fn listed<T: Copy + Default>(
    call: impl FnOnce(&mut [T; MAX_GEARS]) -> HalResult<usize>,
) -> HalResult<Vec<T>> {
    let mut gears = [T::default(); MAX_GEARS];
    call(&mut gears).map(|count| gears[..count].to_vec())
}

#[allow(unused_unsafe, unused_parens)]
pub fn graph_calls() -> Vec<Call> {
    calls! { npu:
        npu.graphs().begin_capture(STREAM, CaptureMode::Relaxed) => "aclmdlRICaptureBegin(0x5000000001, 2)";
        npu.graphs().end_capture(STREAM) => "aclmdlRICaptureEnd(0x5000000001)" = GRAPH;
        npu.graphs().capture_status(STREAM) => "aclmdlRICaptureGetInfo(0x5000000001)" = CaptureStatus::Active(GRAPH);
        npu.graphs().exchange_capture_mode(CaptureMode::Relaxed)
            => "aclmdlRICaptureThreadExchangeMode(2)" = CaptureMode::ThreadLocal;
        npu.graphs().record_external(EVENT, STREAM) => "aclrtRecordEventWithFlag(0xe000000001, 0x5000000001, 1)";
        npu.graphs().wait_external(STREAM, EVENT) => "aclrtStreamWaitEventWithFlag(0x5000000001, 0xe000000001, 0, 1)";
        npu.graphs().launch_graph(GRAPH, STREAM) => "aclmdlRIExecuteAsync(0x6000000001, 0x5000000001)";
        npu.graphs().destroy_graph(GRAPH) => "aclmdlRIDestroy(0x6000000001)";
        npu.graphs().print_graph(GRAPH) => "aclmdlRIDebugPrint(0x6000000001)";
        npu.graphs().print_graph_json(GRAPH, c"g.json") => "aclmdlRIDebugJsonPrint(0x6000000001, g.json, 0)";
        npu.graphs().begin_group(STREAM) => "aclmdlRICaptureTaskGrpBegin(0x5000000001)";
        npu.graphs().end_group(STREAM) => "aclmdlRICaptureTaskGrpEnd(0x5000000001)" = GROUP;
        npu.graphs().begin_update(STREAM, GROUP) => "aclmdlRICaptureTaskUpdateBegin(0x5000000001, 0x7000000001)";
        npu.graphs().end_update(STREAM) => "aclmdlRICaptureTaskUpdateEnd(0x5000000001)";
    }
}

#[allow(unused_unsafe, unused_parens)]
pub fn model_calls() -> Vec<Call> {
    calls! { npu:
        npu.models().model_sizes(FILE) => "aclmdlQuerySize(a.om)" = SIZES;
        npu.model_sizes(IMAGE) => "aclmdlQuerySizeFromMem(IMOD)" = SIZES;
        npu.load_model(FILE) => "aclmdlLoadFromFile(a.om)" = MODEL;
        npu.load_model(IMAGE) => "aclmdlLoadFromMem(IMOD)" = MODEL;
        npu.load_model_into(FILE, LENT)
            => "aclmdlLoadFromFileWithMem(a.om, 0xd000000040, 0x100000005, 0xd000000080, 0x200000006)" = MODEL;
        npu.load_model_into(IMAGE, LENT)
            => "aclmdlLoadFromMemWithMem(IMOD, 0xd000000040, 0x100000005, 0xd000000080, 0x200000006)" = MODEL;
        npu.unload_model(MODEL) => "aclmdlUnload(0x80000001)";
        npu.execute(MODEL, IN, OUT) => "aclmdlExecute(0x80000001, 0x2000000001, 0x2000000002)";
        npu.execute_async(MODEL, IN, OUT, ON)
            => "aclmdlExecuteAsync(0x80000001, 0x2000000001, 0x2000000002, 0x5000000001)";
        npu.set_batch_size(MODEL, IN, 2, 0x100000008)
            => "aclmdlSetDynamicBatchSize(0x80000001, 0x2000000001, 2, 0x100000008)";
        npu.set_resolution(MODEL, IN, 2, 32, 64) => "aclmdlSetDynamicHWSize(0x80000001, 0x2000000001, 2, 32, 64)";
        npu.set_input_dims(MODEL, IN, 2, &dims(c"", &[4, 3, 9]))
            => "aclmdlSetInputDynamicDims(0x80000001, 0x2000000001, 2, 3 dims from 4 to 9)";

        npu.create_model_desc() => "aclmdlCreateDesc()" = DESC;
        npu.destroy_model_desc(DESC) => "aclmdlDestroyDesc(0x1000000001)";
        npu.describe_model(DESC, MODEL) => "aclmdlGetDesc(0x1000000001, 0x80000001)";
        npu.describe_source(DESC, FILE) => "aclmdlGetDescFromFile(0x1000000001, a.om)";
        npu.describe_source(DESC, IMAGE) => "aclmdlGetDescFromMem(0x1000000001, IMOD)";
        npu.io_count(DESC, Input) => "aclmdlGetNumInputs(0x1000000001)" = 3;
        npu.io_size(DESC, Input, 1) => "aclmdlGetInputSizeByIndex(0x1000000001, 1)" = SIZE;
        npu.io_name(DESC, Input, 1).map(|name| CStr::from_ptr(name.as_ptr()))
            => "aclmdlGetInputNameByIndex(0x1000000001, 1)" = c"Input";
        npu.io_index(DESC, Input, c"x") => "aclmdlGetInputIndexByName(0x1000000001, x)" = 2;
        npu.io_dims(DESC, Input, 1) => "aclmdlGetInputDims(0x1000000001, 1)" = dims(c"Input", &[-1, 224]);
        npu.io_data_type(DESC, Input, 1) => "aclmdlGetInputDataType(0x1000000001, 1)" = DataType::BF16;
        npu.io_format(DESC, Input, 1) => "aclmdlGetInputFormat(0x1000000001, 1)" = TensorFormat::UNDEFINED;
        npu.io_count(DESC, Output) => "aclmdlGetNumOutputs(0x1000000001)" = 3;
        npu.io_size(DESC, Output, 1) => "aclmdlGetOutputSizeByIndex(0x1000000001, 1)" = SIZE;
        npu.io_name(DESC, Output, 1).map(|name| CStr::from_ptr(name.as_ptr()))
            => "aclmdlGetOutputNameByIndex(0x1000000001, 1)" = c"Output";
        npu.io_index(DESC, Output, c"x") => "aclmdlGetOutputIndexByName(0x1000000001, x)" = 2;
        npu.io_dims(DESC, Output, 1) => "aclmdlGetOutputDims(0x1000000001, 1)" = dims(c"Output", &[-1, 224]);
        npu.io_data_type(DESC, Output, 1) => "aclmdlGetOutputDataType(0x1000000001, 1)" = DataType::BF16;
        npu.io_format(DESC, Output, 1) => "aclmdlGetOutputFormat(0x1000000001, 1)" = TensorFormat::UNDEFINED;
        npu.current_output_dims(DESC, 1) => "aclmdlGetCurOutputDims(0x1000000001, 1)" = dims(c"now", &[4, 224]);
        listed(|gears| npu.batch_gears(DESC, gears)) => "aclmdlGetDynamicBatch(0x1000000001)" = [1, 8];
        listed(|gears| npu.resolution_gears(DESC, gears))
            => "aclmdlGetDynamicHW(0x1000000001, -1)" = [[32, 64], [48, 96]];
        npu.dims_gear_count(DESC) => "aclmdlGetInputDynamicGearCount(0x1000000001, -1)" = 2;
        filled([IoDims::EMPTY; 2], |gears| npu.dims_gears(DESC, gears))
            => "aclmdlGetInputDynamicDims(0x1000000001, -1, 2)" = [dims(c"", &[5]), dims(c"", &[6])];

        npu.create_data_buffer(DEVICE, SIZE) => "aclCreateDataBuffer(0xd000000040, 0x100000005)" = BUFFER;
        npu.destroy_data_buffer(BUFFER) => "aclDestroyDataBuffer(0xb000000001)";
        npu.update_data_buffer(BUFFER, DEVICE, SIZE) => "aclUpdateDataBuffer(0xb000000001, 0xd000000040, 0x100000005)";
        npu.data_buffer_address(BUFFER) => "aclGetDataBufferAddr(0xb000000001)" = DEVICE;
        npu.data_buffer_size(BUFFER) => "aclGetDataBufferSizeV2(0xb000000001)" = SIZE;
        npu.create_dataset() => "aclmdlCreateDataset()" = IN;
        npu.destroy_dataset(IN) => "aclmdlDestroyDataset(0x2000000001)";
        npu.add_dataset_buffer(IN, BUFFER) => "aclmdlAddDatasetBuffer(0x2000000001, 0xb000000001)";
        npu.dataset_len(IN) => "aclmdlGetDatasetNumBuffers(0x2000000001)" = 3;
        npu.dataset_buffer(IN, 2) => "aclmdlGetDatasetBuffer(0x2000000001, 2)" = Some(BUFFER);
        npu.dataset_buffer(IN, 3) => "aclmdlGetDatasetBuffer(0x2000000001, 3)" = None::<()>;
        npu.set_dataset_tensor(IN, 2, Some(TENSOR)) => "aclmdlSetDatasetTensorDesc(0x2000000001, 0x3000000001, 2)";
        npu.set_dataset_tensor(IN, 2, None) => "aclmdlSetDatasetTensorDesc(0x2000000001, 0, 2)";
        npu.dataset_tensor(IN, 2) => "aclmdlGetDatasetTensorDesc(0x2000000001, 2)" = Some(TENSOR);
        npu.dataset_tensor(IN, 3) => "aclmdlGetDatasetTensorDesc(0x2000000001, 3)" = None::<()>;

        npu.create_tensor_desc(DataType::INT64, &[4, 3, -1], TensorFormat::NHWC)
            => "aclCreateTensorDesc(9, 3 dims from 4 to -1, 1)" = TENSOR;
        npu.destroy_tensor_desc(TENSOR) => "aclDestroyTensorDesc(0x3000000001)";
        npu.tensor_data_type(TENSOR) => "aclGetTensorDescType(0x3000000001)" = DataType::INT64;
        npu.tensor_format(TENSOR) => "aclGetTensorDescFormat(0x3000000001)" = TensorFormat::ND;
        npu.tensor_size(TENSOR) => "aclGetTensorDescSize(0x3000000001)" = SIZE;
        npu.tensor_rank(TENSOR) => "aclGetTensorDescNumDims(0x3000000001)" = 4;
        npu.tensor_dim(TENSOR, 2) => "aclGetTensorDescDimV2(0x3000000001, 2)" = -1;
    }
}

#[allow(unused_unsafe, unused_parens)]
pub fn profiling_calls() -> Vec<Call> {
    calls! { npu:
        npu.profiling().init_profiling(c"results") => "aclprofInit(results, 7)";
        npu.finalize_profiling() => "aclprofFinalize()";
        npu.set_profiling_option(ProfilingOption::HOST_SYS, c"cpu") => "aclprofSetConfig(8, cpu, 3)";
        npu.create_profiling_config(&[5, 0, 7], CoreMetric::NONE, ProfileData::AICORE_SHAPE | ProfileData::TASK_TIME)
            => "aclprofCreateConfig(3 devices from 5 to 7, 255, 0, 0x800000002)" = CONFIG;
        npu.destroy_profiling_config(CONFIG) => "aclprofDestroyConfig(0x4000000001)";
        npu.start_profiling(Some(CONFIG)) => "aclprofStart(0x4000000001)";
        npu.start_profiling(None) => "aclprofStart(0)";
        npu.stop_profiling(Some(CONFIG)) => "aclprofStop(0x4000000001)";
        npu.stop_profiling(None) => "aclprofStop(0)";

        npu.create_stamp() => "aclprofCreateStamp()" = STAMP;
        npu.destroy_stamp(STAMP) => "aclprofDestroyStamp(0x8000000001)";
        npu.set_stamp_message(STAMP, c"frame") => "aclprofSetStampTraceMessage(0x8000000001, frame, 5)";
        npu.mark(STAMP) => "aclprofMark(0x8000000001)";
        npu.mark_stream(c"frame", STREAM) => "aclprofMarkEx(frame, 5, 0x5000000001)";
        npu.push_range(STAMP) => "aclprofPush(0x8000000001)";
        npu.pop_range() => "aclprofPop()";
        npu.start_range(STAMP) => "aclprofRangeStart(0x8000000001)" = 99;
        npu.stop_range(99) => "aclprofRangeStop(99)";
        npu.create_step_info() => "aclprofCreateStepInfo()" = STEP;
        npu.destroy_step_info(STEP) => "aclprofDestroyStepInfo(0x9000000001)";
        npu.stamp_step(STEP, StepTag::End, ON) => "aclprofGetStepTimestamp(0x9000000001, 1, 0x5000000001)";

        npu.create_subscription_config(true, CoreMetric::MEMORY_UB, NonNull::from(&mut 17))
            => "aclprofCreateSubscribeConfig(1, 5, descriptor 17)" = SUBSCRIPTION;
        npu.destroy_subscription_config(SUBSCRIPTION) => "aclprofDestroySubscribeConfig(0x4000000002)";
        npu.subscribe_model(MODEL, SUBSCRIPTION) => "aclprofModelSubscribe(0x80000001, 0x4000000002)";
        npu.unsubscribe_model(MODEL) => "aclprofModelUnSubscribe(0x80000001)";
        npu.record_size() => "aclprofGetOpDescSize()" = 80;
        npu.record_count(RECORDS) => "aclprofGetOpNum(records)" = 7;
        npu.record_model(RECORDS, 6) => "aclprofGetModelId(records, 6)" = MODEL;
        npu.record_kind(RECORDS, 6) => "aclprofGetOpFlag(records, 6)" = RecordKind::OP_THREAD;
        npu.record_thread(RECORDS, 6) => "aclprofGetOpAttriValue(records, 6, 0)" = Some(4242);
        npu.record_thread(RECORDS, 0) => "aclprofGetOpAttriValue(records, 0, 0)" = None::<()>;
        npu.record_time(RECORDS, 6, OperatorTime::Start) => "aclprofGetOpStart(records, 6)" = 0x100000001_u64;
        npu.record_time(RECORDS, 6, OperatorTime::End) => "aclprofGetOpEnd(records, 6)" = 0x300000004_u64;
        npu.record_time(RECORDS, 6, OperatorTime::Duration) => "aclprofGetOpDuration(records, 6)" = 0x200000003_u64;
        npu.record_text_len(RECORDS, 6, OperatorText::Name) => "aclprofGetOpNameLen(records, 6)" = 5;
        npu.record_text_len(RECORDS, 6, OperatorText::Type) => "aclprofGetOpTypeLen(records, 6)" = 5;
        filled([1; 5], |into| npu.take_record_text(RECORDS, 6, OperatorText::Name, into))
            => "aclprofGetOpName(records, 6, 5)" = b"Name\0";
        filled([1; 5], |into| npu.take_record_text(RECORDS, 6, OperatorText::Type, into))
            => "aclprofGetOpType(records, 6, 5)" = b"Type\0";
    }
}
