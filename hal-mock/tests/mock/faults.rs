use std::ptr::{self, NonNull};

use aclguard_hal::*;
use aclguard_hal_mock::{InjectError, MockNpu};

use crate::media::{ignore_frame, padded};
use crate::rig::*;

const INJECTED: AclCode = AclCode(507999);
const NEVER: Timeout = Timeout::Never;
const TIMED: Timeout = Timeout::Millis(1);

#[test]
fn the_nth_call_of_a_function_fails_once_and_has_no_effect() {
    let rig = Rig::new();
    rig.fail_call("aclrtMalloc", 2, AclCode::RT_MEMORY_ALLOCATION).unwrap();
    rig.malloc_host(1).unwrap();
    let results = [(); 3].map(|()| rig.malloc(1, AllocPolicy::default()).map(drop));
    assert_eq!(results, [Ok(()), code(207001), Ok(())]);
    assert_eq!((rig.stats().live.allocations, rig.stats().armed_faults), (3, 0));
    rig.assert_message("aclrtMalloc returned 207001");
}

#[test]
fn a_plain_name_covers_its_variants_but_not_the_other_way_round() {
    let rig = Rig::new();
    rig.fail_call("aclrtCreateEventWithFlag", 1, INJECTED).unwrap();
    assert!(rig.create_event(EventKind::Plain).is_ok());
    rig.fail_call("aclrtCreateEvent", 1, AclCode::RT_NO_EVENT_RESOURCE).unwrap();
    assert_eq!(rig.create_event(EX), code(207007));
    assert_eq!(rig.create_event(LATCH), Err(INJECTED.into()));
}

#[test]
fn a_fault_that_could_never_fire_is_refused() {
    let npu = MockNpu::new();
    for name in ["aclrtMaloc", "aclrtMallocCached", ""] {
        let error = npu.fail_call(name, 1, INJECTED).unwrap_err();
        assert_eq!(error.to_string(), format!("the mock simulates no function `{name}`"));
    }
    assert_eq!(npu.fail_any_call(0, INJECTED), Err(InjectError::ZeroIndex));
    assert_eq!(npu.fail_task(1, AclCode::SUCCESS), Err(InjectError::SuccessCode));
    assert_eq!(npu.stats().armed_faults, 0);
}

/// Expects each call to fail under the name before it, and returns those names.
macro_rules! fail_each {
    ($npu:ident; $($name:ident: $method:ident $arguments:tt;)*) => {[$({
        $npu.fail_call(stringify!($name), 1, INJECTED).unwrap();
        assert_eq!($npu.$method $arguments.err(), Some(INJECTED.into()), stringify!($name));
        stringify!($name)
    }),*]};
}

#[test]
fn every_method_fails_under_its_vendor_name_and_no_other_name_is_accepted() {
    let npu = MockNpu::new();
    let one = 1.try_into().unwrap();
    let (context, stream, event, notify) =
        (RawContext(one), RawStream(one), RawEvent(one), RawNotify(one));
    let (graph, group) = (RawGraph(one), RawTaskGroup(one));
    let (model, file, image) = (RawModel(1), ModelSource::File(c""), ModelSource::Memory(&[]));
    let (desc, dataset) = (RawModelDesc(one), RawDataset(one));
    let (buffer, tensor) = (RawDataBuffer(one), RawTensorDesc(one));
    let (config, subscription) = (RawProfilingConfig(one), RawSubscriptionConfig(one));
    let (stamp, step) = (RawStamp(one), RawStepInfo(one));
    let (null, memory, kind) = (ptr::null_mut(), NonNull::dangling(), CopyKind::HostToHost);
    let (channel, picture, packet) = (RawChannel(one), RawPicture(one), RawPacket(one));
    let (decoder, encoder) = (RawDecoder(one), RawEncoder(one));
    let (picture_desc, region) =
        (padded(PixelFormat::NV12, 2, 2), Region { left: 0, right: 1, top: 0, bottom: 1 });
    let video = VideoConfig::new(VideoCodec::H264_MAIN_LEVEL, 1, ignore_frame);
    // SAFETY: each call fails before it looks at its arguments.
    let names = unsafe {
        fail_each! { npu;
            aclInit: init(None);
            aclFinalize: finalize();
            aclrtGetSocName: soc_name();
            aclrtGetRunMode: run_mode();
            aclrtGetVersion: version();
            aclGetRecentErrMsg: take_error_message(&mut |_| ());
            aclrtGetDeviceCount: device_count();
            aclrtSetDevice: set_device(0);
            aclrtResetDevice: reset_device(0);
            aclrtGetDevice: current_device();
            aclrtSynchronizeDevice: synchronize_device(NEVER);
            aclrtSynchronizeDeviceWithTimeout: synchronize_device(TIMED);
            aclrtDeviceCanAccessPeer: can_access_peer(0, 1);
            aclrtDeviceEnablePeerAccess: enable_peer_access(1);
            aclrtDeviceDisablePeerAccess: disable_peer_access(1);
            aclrtCreateContext: create_context(0);
            aclrtDestroyContext: destroy_context(context);
            aclrtSetCurrentContext: set_current_context(context);
            aclrtGetCurrentContext: current_context();
            aclrtCreateStream: create_stream(0, StreamFlags::default());
            aclrtCreateStreamWithConfig: create_stream(1, StreamFlags::default());
            aclrtDestroyStream: destroy_stream(stream);
            aclrtDestroyStreamForce: destroy_stream_force(stream);
            aclrtCtxGetCurrentDefaultStream: default_stream();
            aclrtSynchronizeStream: synchronize_stream(None, NEVER);
            aclrtSynchronizeStreamWithTimeout: synchronize_stream(None, TIMED);
            aclrtStreamQuery: query_stream(None);
            aclrtStreamAbort: abort_stream(None);
            aclrtSetStreamFailureMode: set_failure_mode(None, FailureMode::Stop);
            aclrtCreateEvent: create_event(EventKind::Plain);
            aclrtCreateEventWithFlag: create_event(LATCH);
            aclrtCreateEventExWithFlag: create_event(EX);
            aclrtDestroyEvent: destroy_event(event);
            aclrtRecordEvent: record_event(event, None);
            aclrtResetEvent: reset_event(event, None);
            aclrtStreamWaitEvent: stream_wait_event(None, event);
            aclrtSynchronizeEvent: synchronize_event(event, NEVER);
            aclrtSynchronizeEventWithTimeout: synchronize_event(event, TIMED);
            aclrtQueryEventStatus: query_event(event);
            aclrtEventElapsedTime: elapsed_time(event, event);
            aclrtCreateNotify: create_notify();
            aclrtDestroyNotify: destroy_notify(notify);
            aclrtRecordNotify: record_notify(notify, None);
            aclrtWaitAndResetNotify: wait_notify(notify, None);
            aclrtMalloc: malloc(1, AllocPolicy::default());
            aclrtFree: free(memory);
            aclrtMallocHost: malloc_host(1);
            aclrtFreeHost: free_host(memory);
            aclrtGetMemInfo: memory_info();
            aclrtMemcpy: memcpy(null, null, 0, kind);
            aclrtMemcpyAsync: memcpy_async(null, null, 0, kind, None);
            aclrtMemset: memset(null, 0, 0);
            aclrtMemsetAsync: memset_async(null, 0, 0, None);
            aclrtSubscribeReport: subscribe_report(1, None);
            aclrtUnSubscribeReport: unsubscribe_report(1, None);
            aclrtLaunchCallback: launch_callback(Counter::bump, null.cast(), true, None);
            aclrtProcessReport: process_report(TIMED);
            aclrtLaunchHostFunc: launch_host_func(Counter::bump, null.cast(), None);
            aclrtLaunchKernel: launch(None, |_| Ok(()));
            aclmdlRICaptureBegin: begin_capture(stream, CaptureMode::Global);
            aclmdlRICaptureEnd: end_capture(stream);
            aclmdlRICaptureGetInfo: capture_status(stream);
            aclmdlRICaptureThreadExchangeMode: exchange_capture_mode(CaptureMode::Global);
            aclrtRecordEventWithFlag: record_external(event, stream);
            aclrtStreamWaitEventWithFlag: wait_external(stream, event);
            aclmdlRIExecuteAsync: launch_graph(graph, stream);
            aclmdlRIDestroy: destroy_graph(graph);
            aclmdlRIDebugPrint: print_graph(graph);
            aclmdlRIDebugJsonPrint: print_graph_json(graph, c"");
            aclmdlRICaptureTaskGrpBegin: begin_group(stream);
            aclmdlRICaptureTaskGrpEnd: end_group(stream);
            aclmdlRICaptureTaskUpdateBegin: begin_update(stream, group);
            aclmdlRICaptureTaskUpdateEnd: end_update(stream);
            aclmdlQuerySize: model_sizes(file);
            aclmdlQuerySizeFromMem: model_sizes(image);
            aclmdlLoadFromFile: load_model(file);
            aclmdlLoadFromMem: load_model(image);
            aclmdlLoadFromFileWithMem: load_model_into(file, ModelMemory::default());
            aclmdlLoadFromMemWithMem: load_model_into(image, ModelMemory::default());
            aclmdlUnload: unload_model(model);
            aclmdlExecute: execute(model, dataset, dataset);
            aclmdlExecuteAsync: execute_async(model, dataset, dataset, None);
            aclmdlSetDynamicBatchSize: set_batch_size(model, dataset, 0, 1);
            aclmdlSetDynamicHWSize: set_resolution(model, dataset, 0, 1, 1);
            aclmdlSetInputDynamicDims: set_input_dims(model, dataset, 0, &IoDims::EMPTY);
            aclmdlCreateDesc: create_model_desc();
            aclmdlDestroyDesc: destroy_model_desc(desc);
            aclmdlGetDesc: describe_model(desc, model);
            aclmdlGetDescFromFile: describe_source(desc, file);
            aclmdlGetDescFromMem: describe_source(desc, image);
            aclmdlGetNumInputs: io_count(desc, Side::Input);
            aclmdlGetNumOutputs: io_count(desc, Side::Output);
            aclmdlGetInputSizeByIndex: io_size(desc, Side::Input, 0);
            aclmdlGetOutputSizeByIndex: io_size(desc, Side::Output, 0);
            aclmdlGetInputNameByIndex: io_name(desc, Side::Input, 0);
            aclmdlGetOutputNameByIndex: io_name(desc, Side::Output, 0);
            aclmdlGetInputIndexByName: io_index(desc, Side::Input, c"");
            aclmdlGetOutputIndexByName: io_index(desc, Side::Output, c"");
            aclmdlGetInputDims: io_dims(desc, Side::Input, 0);
            aclmdlGetOutputDims: io_dims(desc, Side::Output, 0);
            aclmdlGetInputDataType: io_data_type(desc, Side::Input, 0);
            aclmdlGetOutputDataType: io_data_type(desc, Side::Output, 0);
            aclmdlGetInputFormat: io_format(desc, Side::Input, 0);
            aclmdlGetOutputFormat: io_format(desc, Side::Output, 0);
            aclmdlGetCurOutputDims: current_output_dims(desc, 0);
            aclmdlGetDynamicBatch: batch_gears(desc, &mut [0; _]);
            aclmdlGetDynamicHW: resolution_gears(desc, &mut [[0; 2]; _]);
            aclmdlGetInputDynamicGearCount: dims_gear_count(desc);
            aclmdlGetInputDynamicDims: dims_gears(desc, &mut []);
            aclCreateDataBuffer: create_data_buffer(null, 0);
            aclDestroyDataBuffer: destroy_data_buffer(buffer);
            aclUpdateDataBuffer: update_data_buffer(buffer, null, 0);
            aclGetDataBufferAddr: data_buffer_address(buffer);
            aclGetDataBufferSizeV2: data_buffer_size(buffer);
            aclmdlCreateDataset: create_dataset();
            aclmdlDestroyDataset: destroy_dataset(dataset);
            aclmdlAddDatasetBuffer: add_dataset_buffer(dataset, buffer);
            aclmdlGetDatasetNumBuffers: dataset_len(dataset);
            aclmdlGetDatasetBuffer: dataset_buffer(dataset, 0);
            aclmdlSetDatasetTensorDesc: set_dataset_tensor(dataset, 0, None);
            aclmdlGetDatasetTensorDesc: dataset_tensor(dataset, 0);
            aclCreateTensorDesc: create_tensor_desc(DataType::FLOAT, &[], TensorFormat::ND);
            aclDestroyTensorDesc: destroy_tensor_desc(tensor);
            aclGetTensorDescType: tensor_data_type(tensor);
            aclGetTensorDescFormat: tensor_format(tensor);
            aclGetTensorDescSize: tensor_size(tensor);
            aclGetTensorDescNumDims: tensor_rank(tensor);
            aclGetTensorDescDimV2: tensor_dim(tensor, 0);
            aclprofInit: init_profiling(c"");
            aclprofFinalize: finalize_profiling();
            aclprofSetConfig: set_profiling_option(ProfilingOption::PATH, c"");
            aclprofCreateConfig: create_profiling_config(&[], CoreMetric::NONE, ProfileData::MSPROFTX);
            aclprofDestroyConfig: destroy_profiling_config(config);
            aclprofStart: start_profiling(Some(config));
            aclprofStop: stop_profiling(None);
            aclprofCreateStamp: create_stamp();
            aclprofDestroyStamp: destroy_stamp(stamp);
            aclprofSetStampTraceMessage: set_stamp_message(stamp, c"");
            aclprofMark: mark(stamp);
            aclprofMarkEx: mark_stream(c"", stream);
            aclprofPush: push_range(stamp);
            aclprofPop: pop_range();
            aclprofRangeStart: start_range(stamp);
            aclprofRangeStop: stop_range(0);
            aclprofCreateStepInfo: create_step_info();
            aclprofDestroyStepInfo: destroy_step_info(step);
            aclprofGetStepTimestamp: stamp_step(step, StepTag::Start, None);
            aclprofCreateSubscribeConfig: create_subscription_config(true, CoreMetric::NONE, memory.cast());
            aclprofDestroySubscribeConfig: destroy_subscription_config(subscription);
            aclprofModelSubscribe: subscribe_model(model, subscription);
            aclprofModelUnSubscribe: unsubscribe_model(model);
            aclprofGetOpDescSize: record_size();
            aclprofGetOpNum: record_count(&[]);
            aclprofGetModelId: record_model(&[], 0);
            aclprofGetOpFlag: record_kind(&[], 0);
            aclprofGetOpAttriValue: record_thread(&[], 0);
            aclprofGetOpStart: record_time(&[], 0, OperatorTime::Start);
            aclprofGetOpEnd: record_time(&[], 0, OperatorTime::End);
            aclprofGetOpDuration: record_time(&[], 0, OperatorTime::Duration);
            aclprofGetOpNameLen: record_text_len(&[], 0, OperatorText::Name);
            aclprofGetOpTypeLen: record_text_len(&[], 0, OperatorText::Type);
            aclprofGetOpName: take_record_text(&[], 0, OperatorText::Name, &mut []);
            aclprofGetOpType: take_record_text(&[], 0, OperatorText::Type, &mut []);
            acldvppMalloc: malloc_media(1);
            acldvppFree: free_media(NonNull::dangling());
            acldvppCreateChannel: create_channel();
            acldvppDestroyChannel: destroy_channel(channel);
            acldvppCreatePicDesc: create_picture(&picture_desc);
            acldvppDestroyPicDesc: destroy_picture(picture);
            acldvppGetPicDescData: picture_desc(picture);
            acldvppGetPicDescRetCode: picture_status(picture);
            acldvppVpcResizeAsync: resize(channel, picture, picture, None);
            acldvppVpcCropAndPasteAsync: crop_and_paste(channel, picture, region, picture, region, None);
            acldvppJpegGetImageInfo: jpeg_sides(&[]);
            acldvppPngGetImageInfo: png_sides(&[]);
            acldvppJpegDecodeAsync: decode_jpeg(channel, ptr::null(), 0, picture, None);
            acldvppPngDecodeAsync: decode_png(channel, ptr::null(), 0, picture, None);
            acldvppJpegEncodeAsync: encode_jpeg(channel, picture, 1, ptr::null_mut(), NonNull::from(&mut 0), None);
            acldvppCreateStreamDesc: create_packet(&PacketDesc { data: ptr::null_mut(), size: 0, is_end: true });
            acldvppDestroyStreamDesc: destroy_packet(packet);
            acldvppGetStreamDescData: packet_desc(packet);
            acldvppGetStreamDescRetCode: packet_status(packet);
            aclvdecCreateChannel: create_decoder(&video);
            aclvdecDestroyChannel: destroy_decoder(decoder);
            aclvdecSendFrame: decode_frame(decoder, packet, None, ptr::null_mut());
            aclvencCreateChannel: create_encoder(&video);
            aclvencDestroyChannel: destroy_encoder(encoder);
            aclvencSendFrame: encode_frame(encoder, None, false, ptr::null_mut());
        }
    };
    assert_eq!(npu.stats().calls, names.len() as u64);
    assert_eq!((npu.stats().live, npu.stats().invalid_releases), (Default::default(), 0));

    // Miri is slow, so it samples the vendor's table.
    for function in table::Function::ALL.iter().step_by(if cfg!(miri) { 50 } else { 1 }) {
        let accepted = npu.fail_call(function.name(), 1, INJECTED).is_ok();
        assert_eq!(accepted, names.contains(&function.name()), "{function:?}");
    }
}

#[test]
fn a_sweep_fails_each_call_of_a_program_in_turn() {
    fn program(npu: &MockNpu) -> HalResult<()> {
        npu.set_device(0)?;
        npu.thread_id()?;
        npu.create_notify()?;
        npu.synchronize_device(NEVER)
    }
    for nth in 1..=5 {
        let npu = MockNpu::new();
        npu.fail_any_call(nth, INJECTED).unwrap();
        let expected = if nth <= 4 { Err(INJECTED.into()) } else { Ok(()) };
        assert_eq!((program(&npu), npu.stats().calls), (expected, nth.min(4)));
        assert_eq!(npu.stats().armed_faults, usize::from(nth > 4));
        assert_eq!(npu.stats().live.notifies, usize::from(nth > 3));
    }
}

#[test]
fn in_continue_mode_the_next_wait_returns_the_code_once_and_later_tasks_run() {
    let rig = Rig::new();
    let (other, words) = (rig.stream(), [rig.word(), rig.word(), rig.word()]);
    rig.fail_task(2, AclCode::RT_AICPU_EXCEPTION).unwrap();
    for word in words {
        rig.record(rig.event(EX), None).unwrap();
        rig.store(None, word, 1);
    }
    rig.run_until_idle();
    assert_eq!((rig.sync(other), rig.query(None)), (Ok(()), Ok(true)));
    assert_eq!([rig.sync(None), rig.sync(None)], [code(507018), Ok(())]);
    assert_eq!(words.map(|word| rig.peek(word)), [1, FRESH_WORD, 1]);
}

#[test]
fn a_wait_returns_only_the_faults_that_it_covers() {
    let rig = Rig::new();
    let (before, after) = (rig.event(EX), rig.event(EX));
    rig.record(before, None).unwrap();
    rig.run(None, |_| code(507035)).unwrap();
    rig.record(after, None).unwrap();
    rig.run_until_idle();
    assert_eq!([rig.sync_event(before), rig.sync_event(after)], [Ok(()), code(507035)]);
    assert_eq!(rig.sync(None), Ok(()));

    rig.run(rig.stream(), |_| code(507018)).unwrap();
    rig.run(rig.stream(), |_| code(507035)).unwrap();
    assert_eq!([(); 2].map(|()| rig.synchronize_device(NEVER)), [code(507018), Ok(())]);
}

#[test]
fn in_stop_mode_the_code_sticks_to_the_context_which_can_still_be_torn_down() {
    let rig = Rig::new();
    let context = rig.create_context(0).unwrap();
    let (stopping, other, event, memory) =
        (rig.stream(), rig.stream(), rig.event(EX), rig.alloc(4));
    // SAFETY: every handle is live until its release.
    unsafe {
        rig.set_failure_mode(stopping, FailureMode::Stop).unwrap();
        rig.set_failure_mode(stopping, FailureMode::Stop).unwrap();
        assert_eq!(rig.set_failure_mode(stopping, FailureMode::Continue), code(207000));
        rig.fail_task(1, AclCode::RT_AICORE_EXCEPTION).unwrap();
        rig.memset_async(memory.as_ptr(), 1, 4, stopping).unwrap();
        rig.memset_async(memory.as_ptr(), 2, 4, stopping).unwrap();
        rig.record(event, stopping).and(rig.wait(other, event)).unwrap();

        for _ in 0..2 {
            assert_eq!([stopping, other, None].map(|stream| rig.sync(stream)), [code(507015); 3]);
            assert_eq!([rig.query(other), rig.query_event(event)], [code(507015); 2]);
            assert_eq!([rig.sync_event(event), rig.synchronize_device(NEVER)], [code(507015); 2]);
            assert_eq!(rig.run(None, |_| Ok(())), code(507015));
        }
        assert_eq!((rig.peek(memory.addr().get()), rig.stats().pending_tasks), (FRESH_WORD, 0));

        rig.destroy_stream(stopping.unwrap()).and(rig.destroy_stream(other.unwrap())).unwrap();
        rig.destroy_event(event).and(rig.free(memory)).and(rig.destroy_context(context)).unwrap();
    }
    rig.set_device(0).unwrap();
    assert_eq!(rig.run(None, |_| Ok(())).and(rig.sync(None)), Ok(()));
    assert_eq!(rig.stats().reclaimed, Default::default());
}

#[test]
fn a_reset_revives_a_stopped_default_context() {
    let rig = Rig::new();
    // SAFETY: the default stream is live.
    unsafe { rig.set_failure_mode(None, FailureMode::Stop) }.unwrap();
    rig.run(rig.stream(), |_| code(507018)).unwrap();
    rig.run_until_idle();
    assert_eq!(rig.sync(None), code(507018));
    rig.reset(0).and(rig.set_device(0)).unwrap();
    assert_eq!(rig.sync(None), Ok(()));
}
