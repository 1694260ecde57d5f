use aclguard_core::hal::AclCode;
use aclguard_core::{Rule, Runtime};

use crate::{assert_clean, broken_rule, npu, on_every_npu};

#[test]
fn a_buffer_dropped_under_a_task_is_freed_after_the_next_wait() {
    on_every_npu(|npu, device| {
        let (stream, mut result) = (device.stream()?, device.pinned::<u8>(2)?);
        stream.copy(&device.buffer_from(&[1, 2])?, &mut result)?;
        assert_eq!(npu.stats().live.allocations, 2);
        stream.synchronize()?;
        assert_eq!((npu.stats().live.allocations, result.as_slice()?), (1, &[1, 2][..]));
        Ok(())
    });
}

#[test]
fn handles_may_be_dropped_in_any_order_with_work_in_flight() {
    for seed in 0..if cfg!(miri) { 2 } else { 500 } {
        let npu = npu(seed);
        let runtime = Runtime::new(npu.clone()).unwrap();
        let (device, again) = (runtime.device(0).unwrap(), runtime.device(0).unwrap());
        let context = again.create_context().unwrap();
        let (default, explicit, mut event) =
            (device.default_stream().unwrap(), context.stream().unwrap(), context.event().unwrap());
        let (mut buffer, mut pinned) =
            (context.buffer::<u8>(8).unwrap(), device.pinned(8).unwrap());
        if seed % 4 > 1 {
            explicit.callback(|| ()).unwrap();
        }
        explicit.fill(&mut buffer, 1).unwrap();
        explicit.record(&mut event).unwrap();
        default.wait(&event).unwrap();
        default.copy(&buffer, &mut pinned).unwrap();
        let mut handles: [Box<dyn Send>; _] = [
            Box::new(runtime),
            Box::new(device),
            Box::new(again),
            Box::new(context),
            Box::new(default),
            Box::new(explicit.clone()),
            Box::new(explicit),
            Box::new(event),
            Box::new(buffer),
            Box::new(pinned),
        ];
        fastrand::Rng::with_seed(seed).shuffle(&mut handles);
        drop(handles);
        assert_clean(&npu);
    }
}

#[test]
fn a_device_can_be_closed_and_opened_again() {
    let npu = npu(0);
    let runtime = Runtime::new(npu.clone()).unwrap();
    for round in 1..4 {
        let device = runtime.device(0).unwrap();
        let (stream, mut buffer) =
            (device.default_stream().unwrap(), device.buffer::<u8>(1).unwrap());
        stream.fill(&mut buffer, round).unwrap();
        assert!(buffer.to_vec().is_err());
        drop(stream);
        assert_eq!(buffer.to_vec(), Ok(vec![round]));
    }
    assert_eq!(npu.stats().live, Default::default());
}

#[test]
fn deferred_releases_cost_nothing_until_a_wait() {
    on_every_npu(|npu, device| {
        let stream = device.stream()?;
        let round = || -> aclguard_core::Result<u64> {
            let before = npu.stats().calls;
            stream.fill(&mut device.buffer::<u8>(1)?, 1)?;
            Ok(npu.stats().calls - before)
        };
        let first = round()?;
        assert!((0..if cfg!(miri) { 2 } else { 20 }).all(|_| round() == Ok(first)));
        Ok(())
    });
}

#[test]
fn a_stream_that_cannot_be_shown_idle_keeps_its_memory() {
    let npu = npu(0);
    let context = Runtime::new(npu.clone()).unwrap().device(0).unwrap().create_context().unwrap();
    let (stream, mut pinned) =
        (context.default_stream().unwrap(), context.pinned::<u8>(1).unwrap());
    stream.copy(&context.buffer(1).unwrap(), &mut pinned).unwrap();
    (1..=2).for_each(|nth| {
        npu.fail_call("aclrtSynchronizeStream", nth, AclCode::RT_INTERNAL_ERROR).unwrap()
    });
    drop((stream, context));
    assert_eq!((broken_rule(pinned.as_slice()), npu.stats().live.allocations), (Rule::RaceHost, 2));
    drop(pinned);
    assert_clean(&npu);
}

#[test]
fn the_last_handle_may_go_while_another_thread_is_dropping_a_stream() {
    for seed in crate::SEEDS {
        let npu = npu(seed);
        let runtime = Runtime::new(npu.clone()).unwrap();
        let (stream, mut pinned) = (
            runtime.device(1).unwrap().stream().unwrap(),
            runtime.device(0).unwrap().pinned::<u8>(1).unwrap(),
        );
        let (open, gate) = std::sync::mpsc::channel::<()>();
        stream.callback(move || _ = gate.recv()).unwrap();
        stream.copy(&runtime.device(1).unwrap().buffer(1).unwrap(), &mut pinned).unwrap();
        drop(runtime);
        let dropper = std::thread::spawn(move || drop(stream));
        std::thread::sleep(std::time::Duration::from_millis(seed % 3));
        drop(pinned);
        assert_eq!(npu.stats().live.allocations, 2);
        drop(open);
        dropper.join().unwrap();
        assert_clean(&npu);
    }
}

#[test]
fn all_handles_of_a_default_stream_are_one_stream() {
    on_every_npu(|npu, device| {
        let (first, second) = (device.default_stream()?, device.default_stream()?);
        first.callback(|| ())?;
        second.callback(|| ())?;
        npu.fail_task(1, AclCode::RT_AICORE_EXCEPTION).unwrap();
        first.fill(&mut device.buffer::<u8>(1)?, 1)?;
        drop(second);
        assert!(first.synchronize().is_err());
        Ok(())
    });
}
