//! `mem::forget` can only leak. These tests do leak, so Miri runs them without its leak check.

use std::mem::forget;

use aclguard_core::hal::{CaptureMode, DataType, ModelSource};
use aclguard_core::{Gear, Runtime, storage};
use aclguard_hal_mock::MockNpu;
use aclguard_model_file::{Builder, Tensor};

#[test]
fn a_forgotten_stream_keeps_the_buffers_of_its_tasks() {
    let npu = MockNpu::new();
    {
        let device = Runtime::new(npu.clone()).unwrap().device(0).unwrap();
        let (stream, source, mut target) = (
            device.stream().unwrap(),
            device.buffer_from(&[1_u8; 64]).unwrap(),
            device.pinned(64).unwrap(),
        );
        stream.copy(&source, &mut target).unwrap();
        forget(stream);
    }
    assert_eq!((npu.stats().live.allocations, npu.run_until_idle()), (2, 1));
}

#[test]
fn a_forgotten_slice_ends_no_check() {
    let device = Runtime::new(MockNpu::new()).unwrap().device(0).unwrap();
    let (stream, mut buffer) = (device.stream().unwrap(), device.buffer::<u8>(4).unwrap());
    let mut half = std::mem::ManuallyDrop::new(buffer.slice_mut(2..).unwrap());
    stream.fill(&mut *half, 1).unwrap();
    assert!(buffer.to_vec().is_err());
}

#[test]
fn work_outlives_the_storage_of_a_runtime_that_was_forgotten() {
    let npu = MockNpu::new();
    {
        let mut storage = storage! {};
        let device = Runtime::with_storage(&npu, &mut storage).unwrap().device(0).unwrap();
        let (stream, mut buffer) = (device.stream().unwrap(), device.buffer::<u8>(64).unwrap());
        stream.fill(&mut buffer, 1).unwrap();
        stream.callback_fn(|| ()).unwrap();
        forget((stream, buffer, device));
    }
    assert_eq!((npu.run_until_idle(), npu.stats().live.allocations), (2, 1));
}

#[test]
fn a_forgotten_graph_keeps_its_buffers_and_lends_them_no_more() {
    let npu = MockNpu::new();
    {
        let device = Runtime::new(npu.clone()).unwrap().device(0).unwrap();
        let (mut stream, source, mut target) =
            (device.stream().unwrap(), device.buffer(4).unwrap(), device.pinned::<u8>(4).unwrap());
        let (mut graph, ()) = device
            .capture(CaptureMode::Global, [&mut stream], |[it]| it.copy(&source, &mut target))
            .unwrap();
        graph.launch(&stream).unwrap();
        forget((graph, stream));
        assert!(target.as_slice().is_err());
    }
    assert_eq!(npu.stats().live.allocations, 2);
    assert!(npu.run_until_idle() > 0);
}

#[test]
fn a_forgotten_subscription_keeps_its_model_and_its_descriptor() {
    let npu = MockNpu::new();
    let tensor = |name| Tensor::new(name, DataType::INT32, [2]);
    let image =
        Builder::new("m").input(tensor("x")).output(tensor("y")).operator("op", "Abs").build();
    {
        let device = Runtime::new(npu.clone()).unwrap().device(0).unwrap();
        let (stream, x, mut y) = (
            device.stream().unwrap(),
            device.buffer::<i32>(2).unwrap(),
            device.buffer::<i32>(2).unwrap(),
        );
        let mut model = device.load_model(ModelSource::Memory(&image)).unwrap();
        let subscription = model.subscribe().unwrap();
        stream.run(&mut model, Gear::Fixed, [x.reads()], [y.writes()]).unwrap();
        forget((subscription, stream));
    }
    assert_eq!((npu.run_until_idle(), npu.stats().live.models), (1, 1));
}
