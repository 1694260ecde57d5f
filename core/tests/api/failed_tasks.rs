//! What a failed task leaves behind, and who is told of it.

use std::sync::{Arc, Mutex, mpsc};

use aclguard_core::hal::{AclCode, CaptureMode, PixelFormat, Region};
use aclguard_core::{Device, Error, Full, Gear, Hal, Result, Runtime, TableKind, storage};
use aclguard_hal_mock::MockNpu;

use crate::models::{doubler, load};
use crate::vendor::Vendor;
use crate::{SEEDS, assert_clean, line_of, npu, on_every_npu};

const FAULT: AclCode = AclCode::RT_AICORE_EXCEPTION;

fn fail_next(npu: &MockNpu) {
    npu.fail_task(1, FAULT).unwrap();
}

/// Whether a wait has reported the fault.
fn is_fault<T>(result: Result<T>) -> bool {
    matches!(result, Err(Error::Device(it)) if it.code() == FAULT && it.failed_task().is_none())
}

pub fn is_tainted<T>(result: Result<T>) -> bool {
    matches!(result, Err(Error::Device(it)) if it.failed_task().is_some())
}

/// Runs a generic test on the simulated NPU as it is, and as [`Vendor`] makes it.
macro_rules! on_both {
    ($test:ident) => {
        on_every_npu(|npu, device| $test(npu, device));
        for seed in SEEDS {
            let npu = npu(seed);
            $test(&npu, Runtime::new(Vendor::new(&npu)).unwrap().device(0).unwrap()).unwrap();
            assert_clean(&npu);
        }
    };
}

#[test]
fn every_read_names_the_fault_and_the_task_until_the_bytes_are_overwritten() {
    on_every_npu(|npu, device| {
        let (stream, source, mut host) =
            (device.stream()?, device.buffer_from(&[1_u8; 4])?, device.pinned::<u8>(6)?);
        fail_next(npu);
        let line = line!() + 1;
        stream.copy(&source, &mut host.slice_mut(..4)?)?;
        assert!(is_fault(stream.synchronize()));
        stream.synchronize()?;
        let Err(Error::Device(error)) = host.to_vec() else { panic!("the read passed") };
        assert_eq!((error.code(), error.failed_task().map(line_of)), (FAULT, Some(line)));
        assert!(error.to_string().contains("507015 (ACL_ERROR_RT_AICORE_EXCEPTION)"), "{error}");
        let mut other = device.pinned::<u8>(6)?;
        let reads = [
            host.as_slice().map(drop),
            host.as_mut_slice().map(drop),
            host.read_with(|_| ()),
            host.write_with(|_| ()),
            other.copy_from(&host),
            other.to_vec().map(drop),
        ];
        assert_eq!(reads.map(is_tainted), [true; 6]);
        host.slice_mut(1..3)?.fill(2)?;
        assert_eq!([host.slice(1..3)?.to_vec()?, host.slice(4..)?.to_vec()?], [[2, 2], [0, 0]]);
        assert!(is_tainted(host.slice(..2)?.to_vec()) && is_tainted(host.slice(2..)?.to_vec()));
        host.overwrite_with(|bytes| bytes[0] = 5)?;
        assert_eq!(host.as_slice()?, [5, 0, 0, 0, 0, 0]);
        Ok(())
    });
}

#[test]
fn a_copy_carries_the_fault_to_another_stream_byte_for_byte() {
    fn test(npu: &MockNpu, device: Device<'static, impl Hal>) -> Result<()> {
        let (first, second, mut event) = (device.stream()?, device.stream()?, device.event()?);
        let (mut frame, mut host) = (device.buffer::<u8>(4)?, device.pinned::<u8>(4)?);
        fail_next(npu);
        first.fill(&mut frame.slice_mut(1..3)?, 1)?;
        first.record(&mut event)?;
        second.wait(&event)?;
        second.copy(&frame, &mut host)?;
        second.synchronize()?;
        let reads = [0, 1, 2, 3].map(|at| is_tainted(host.slice(at..=at).unwrap().to_vec()));
        assert_eq!(reads, [false, true, true, false]);
        assert!(is_fault(first.synchronize()));
        Ok(())
    }
    on_both!(test);
}

#[test]
fn each_callback_learns_of_its_own_frame_in_buffers_that_all_share() {
    fn test<H: Hal + Send + Sync + 'static>(
        npu: &MockNpu,
        device: Device<'static, H>,
    ) -> Result<()> {
        let (stream, (sender, results)) = (device.stream()?, mpsc::channel());
        let (mut frame, host) = (device.buffer::<u8>(1)?, Arc::new(Mutex::new(device.pinned(1)?)));
        npu.fail_task(3, FAULT).unwrap();
        for round in 1..=3 {
            stream.fill(&mut frame, round)?;
            stream.copy(&frame, &mut *host.lock().unwrap())?;
            let (host, sender) = (host.clone(), sender.clone());
            stream.callback_with_status(move |status| {
                sender.send((is_tainted(status), host.lock().unwrap().to_vec().ok())).unwrap();
            })?;
        }
        let results = Vec::from_iter(results.iter().take(3));
        assert_eq!(results, [(false, Some(vec![1])), (true, None), (false, Some(vec![3]))]);
        assert!(is_fault(stream.synchronize()));
        assert_eq!(host.lock().unwrap().to_vec()?, [3]);
        Ok(())
    }
    on_both!(test);
}

#[test]
fn a_callback_hears_of_a_stream_that_it_waited_for_even_a_dropped_one() {
    on_every_npu(|npu, device| {
        let (stream, mut event, (sender, results)) =
            (device.stream()?, device.event()?, mpsc::channel());
        for (fails, is_dropped) in [(true, false), (false, false), (true, true), (false, true)] {
            let (other, sender) = (device.stream()?, sender.clone());
            if fails {
                fail_next(npu);
            }
            other.fill(&mut device.buffer::<u8>(1)?, 1)?;
            other.record(&mut event)?;
            let _other = if is_dropped {
                drop(other);
                device.stream()?
            } else {
                other
            };
            stream.wait(&event)?;
            stream.callback_with_status(move |status| sender.send(status).unwrap())?;
            assert_eq!(is_tainted(results.recv().unwrap()), fails);
        }
        Ok(())
    });
}

#[test]
fn a_callback_does_not_hear_of_a_fault_that_a_wait_has_reported() {
    on_every_npu(|npu, device| {
        let (stream, mut frame, (sender, results)) =
            (device.stream()?, device.buffer::<u8>(1)?, mpsc::channel());
        fail_next(npu);
        stream.fill(&mut frame, 1)?;
        assert!(is_fault(stream.synchronize()));
        stream.fill(&mut frame, 2)?;
        stream.callback_with_status(move |status| sender.send(status).unwrap())?;
        results.recv().unwrap()
    });
}

/// Every way to learn that a stream is idle, each after a bad frame and then after a good one.
fn learn_in_every_way(npu: &MockNpu, device: Device<'static, impl Hal>) -> Result<()> {
    let (mut stream, mut event, mut frame) =
        (device.stream()?, device.event()?, device.buffer::<u8>(1)?);
    for way in 0..6 {
        fail_next(npu);
        stream.fill(&mut frame, 1)?;
        stream.record(&mut event)?;
        match way {
            0 => assert!(is_fault(stream.synchronize())),
            1 => assert!(is_fault(device.synchronize())),
            2 => assert!(is_fault(event.synchronize())),
            3 => while !stream.is_complete()? {},
            4 => while !event.is_complete()? {},
            _ => stream = device.stream()?,
        }
        assert!(is_tainted(frame.to_vec()), "way {way}");
        stream.fill(&mut frame, way)?;
        stream.synchronize()?;
        assert_eq!(frame.to_vec()?, [way]);
    }
    Ok(())
}

#[test]
fn the_fault_is_found_however_the_host_waits_and_the_next_frame_works() {
    on_both!(learn_in_every_way);
    let npu = npu(0);
    let device = Runtime::new(Vendor::without_count(&npu)).unwrap().device(0).unwrap();
    learn_in_every_way(&npu, device).unwrap();
}

#[test]
fn the_wait_after_a_poll_reports_the_fault_once() {
    on_every_npu(|npu, device| {
        let (stream, mut frame) = (device.stream()?, device.buffer::<u8>(1)?);
        fail_next(npu);
        stream.fill(&mut frame, 1)?;
        while !stream.is_complete()? {}
        assert!(is_tainted(frame.to_vec()) && is_fault(stream.synchronize()));
        stream.synchronize()
    });
}

#[test]
fn another_threads_device_wait_takes_neither_a_fault_nor_a_panic_from_a_stream() {
    fn test<H: Hal + Send + Sync + 'static>(
        npu: &MockNpu,
        device: Device<'static, H>,
    ) -> Result<()> {
        let (stream, good) = (device.stream()?, device.stream()?);
        let (mut frame, mut other) = (device.buffer::<u8>(1)?, device.buffer::<u8>(1)?);
        let elsewhere =
            || std::thread::scope(|it| it.spawn(|| device.synchronize()).join().unwrap());
        fail_next(npu);
        stream.fill(&mut frame, 1)?;
        good.fill(&mut other, 2)?;
        assert!(
            is_fault(elsewhere()) && is_fault(stream.synchronize()) && is_tainted(frame.to_vec())
        );
        assert_eq!((good.synchronize(), other.to_vec()?), (Ok(()), vec![2]));

        stream.callback(|| panic!("on purpose"))?;
        let waits = [elsewhere(), device.synchronize(), stream.synchronize(), stream.synchronize()];
        let panicked = Err(Error::CallbackPanicked);
        assert_eq!(waits, [panicked.clone(), Ok(()), panicked, Ok(())]);
        Ok(())
    }
    on_both!(test);
}

#[test]
fn two_handles_of_one_device_share_what_is_known_of_its_default_stream() {
    let npu = npu(0);
    let runtime = Runtime::new(npu.clone()).unwrap();
    let [first, second] = [(); 2].map(|()| runtime.device(0).unwrap());
    let (one, other) = (first.default_stream().unwrap(), second.default_stream().unwrap());
    let mut frame = first.buffer::<u8>(1).unwrap();
    fail_next(&npu);
    one.fill(&mut frame, 1).unwrap();
    assert!(is_fault(other.synchronize()) && is_tainted(frame.to_vec()));
}

#[test]
fn a_wait_that_fails_or_expires_by_itself_taints_nothing() {
    on_every_npu(|npu, device| {
        let (stream, mut frame) = (device.stream()?, device.buffer::<u8>(1)?);
        for code in [AclCode::RT_INTERNAL_ERROR, AclCode::RT_STREAM_SYNC_TIMEOUT] {
            stream.fill(&mut frame, 1)?;
            npu.fail_call("aclrtSynchronizeStream", 1, code).unwrap();
            assert!(matches!(stream.synchronize(), Err(Error::Device(it)) if it.code() == code));
            stream.synchronize()?;
            assert_eq!(frame.to_vec()?, [1]);
        }
        Ok(())
    });
}

#[test]
fn a_blocking_run_fails_on_a_tainted_input_and_leaves_no_stale_output() {
    on_every_npu(|npu, device| {
        let mut model = load(&device, doubler(npu, &[2]))?;
        let (x, mut y, mut z) =
            (device.buffer_from(&[1, 2])?, device.buffer::<i32>(2)?, device.buffer::<i32>(2)?);
        fail_next(npu);
        assert!(is_fault(model.run(Gear::Fixed, [x.reads()], [y.writes()])));
        assert!(
            is_tainted(model.run(Gear::Fixed, [y.reads()], [z.writes()])) && is_tainted(z.to_vec())
        );
        model.run(Gear::Fixed, [x.reads()], [y.writes()])?;
        model.run(Gear::Fixed, [y.reads()], [z.writes()])?;
        assert_eq!(z.to_vec()?, [4, 8]);
        Ok(())
    });
}

#[test]
fn a_small_gear_reads_and_overwrites_only_the_start_of_its_buffers() {
    on_every_npu(|npu, device| {
        let shape = || doubler(npu, &[-1, -1]);
        for (model, [small, large]) in [
            (doubler(npu, &[-1, 2]).batch_gears([1, 2]), [Gear::Batch(1), Gear::Batch(2)]),
            (shape().dims_gears([[1, 2], [2, 2]]), [Gear::Dims(&[1, 2]), Gear::Dims(&[2, 2])]),
            (
                shape().resolution_gears([[1, 2], [2, 2]]),
                [1, 2].map(|height| Gear::Resolution { height, width: 2 }),
            ),
        ] {
            let (stream, mut model) = (device.stream()?, load(&device, model)?);
            let (mut x, mut y) = (device.buffer::<i32>(4)?, device.buffer::<i32>(4)?);
            fail_next(npu);
            stream.fill(&mut x, 1)?;
            stream.run(&mut model, large, [x.reads()], [y.writes()])?;
            assert!(is_fault(stream.synchronize()));
            x.slice_mut(..2)?.copy_from_slice(&[3, 4])?;
            stream.run(&mut model, small, [x.reads()], [y.writes()])?;
            stream.synchronize()?;
            assert_eq!(y.slice(..2)?.to_vec()?, [6, 8]);
            assert!(is_tainted(y.slice(2..3)?.to_vec()));
        }
        Ok(())
    });
}

#[test]
fn a_paste_makes_good_a_failed_paste_of_its_region_and_no_other() {
    on_every_npu(|npu, device| {
        let (mut stream, input) =
            (device.media_stream()?, device.picture(PixelFormat::NV12, 10, 6)?);
        let mut output = device.picture(PixelFormat::NV12, 32, 6)?;
        let [left, right] = [0, 16].map(|left| Region { left, right: left + 9, top: 0, bottom: 5 });
        fail_next(npu);
        let mut results = Vec::new();
        for region in [left, right, left] {
            stream.crop_and_paste(&input, left, &mut output, region)?;
            results.push((stream.synchronize().is_ok(), output.to_vec().is_ok()));
        }
        assert_eq!(results, [(false, false), (true, false), (true, true)]);
        Ok(())
    });
}

#[test]
#[cfg_attr(miri, ignore = "thousands of pixels")]
fn a_corrupt_file_gives_no_thumbnail_and_the_next_file_does() {
    on_every_npu(|_, device| {
        let (mut stream, mut small) =
            (device.media_stream()?, device.picture(PixelFormat::NV12, 32, 32)?);
        let mut large = device.picture(PixelFormat::NV12, 64, 64)?;
        large.copy_from_slice(&Vec::from_iter((0..64 * 96).map(|at| (at * 7 % 251) as u8)))?;
        let file = stream.encode_jpeg(&large, 90)?;
        for (file, is_good) in [(&file[..file.len() / 2], false), (&file[..], true)] {
            let photo = stream.decode_jpeg(file)?;
            stream.resize(&photo, &mut small)?;
            assert_eq!(device.synchronize().is_ok(), is_good);
            assert_eq!(
                [is_tainted(small.to_vec()), is_tainted(stream.encode_jpeg(&small, 90))],
                [!is_good; 2]
            );
        }
        Ok(())
    });
}

#[test]
fn fixed_storage_takes_any_number_of_tasks_between_waits() {
    let npu = npu(0);
    let mut storage = storage! { tasks: 2, tainted: 1 };
    let device = Runtime::with_storage(&npu, &mut storage).unwrap().device(0).unwrap();
    let stream = device.stream().unwrap();
    let [mut a, mut b, mut c] = [(); 3].map(|()| device.buffer::<u8>(2).unwrap());
    fail_next(&npu);
    stream.fill(&mut a, 1).unwrap();
    for _ in 0..5 {
        stream.copy(&a, &mut b).unwrap();
        stream.fill(&mut c, 3).unwrap();
    }
    assert!(is_fault(stream.synchronize()) && is_tainted(a.to_vec()));
    // There was no room to say which bytes of the second buffer are tainted.
    b.slice_mut(..1).unwrap().fill(2).unwrap();
    assert!(is_tainted(b.slice(..1).unwrap().to_vec()));
    b.fill(2).unwrap();
    assert_eq!([b.to_vec(), c.to_vec()], [Ok(vec![2; 2]), Ok(vec![3; 2])]);
    // SAFETY: it queues nothing.
    let wide = unsafe { stream.launch(&[a.reads(), b.reads(), c.reads()], |_, _| Ok(())) };
    assert_eq!(wide, Err(Error::Full(Full(TableKind::Tasks))));
}

#[test]
fn a_graph_that_was_compacted_still_tells_its_inputs_from_its_scratch() {
    let npu = npu(0);
    let mut storage = storage! { graphs: 1, captured: 8, tasks: 4 };
    let device = Runtime::with_storage(&npu, &mut storage).unwrap().device(0).unwrap();
    let mut stream = device.stream().unwrap();
    let [mut state, mut output] = [(); 2].map(|()| device.buffer::<u8>(128).unwrap());
    // The second half of `state` is read before it is overwritten, and the first half after.
    let captured = device.capture(CaptureMode::Global, [&mut stream], |[it]| {
        it.fill(&mut state.slice_mut(..64)?, 1)?;
        it.copy(&state.slice(64..)?, &mut output.slice_mut(64..)?)?;
        it.copy(&state.slice(..64)?, &mut output.slice_mut(..64)?)?;
        it.fill(&mut state.slice_mut(64..)?, 2)
    });
    let (mut graph, ()) = captured.unwrap();
    fail_next(&npu);
    assert!(is_fault(graph.run(&stream)));
    graph.run(&stream).unwrap();
    assert!(is_tainted(output.to_vec()));
    state.slice_mut(64..).unwrap().fill(3).unwrap();
    graph.run(&stream).unwrap();
    assert_eq!(output.to_vec().unwrap(), [[1; 64], [3; 64]].concat());
}

#[test]
fn a_kernel_may_read_what_it_writes_but_not_what_it_overwrites() {
    on_every_npu(|npu, device| {
        let stream = device.stream()?;
        let (mut state, mut output) = (device.buffer::<u8>(1)?, device.buffer::<u8>(1)?);
        fail_next(npu);
        stream.fill(&mut state, 1)?;
        assert!(is_fault(stream.synchronize()));
        for is_read in [true, false] {
            let operand = if is_read { state.writes() } else { state.overwrites() };
            // SAFETY: it queues nothing.
            unsafe { stream.launch(&[operand, output.overwrites()], |_, _| Ok(())) }?;
            stream.synchronize()?;
            assert_eq!([is_tainted(state.to_vec()), is_tainted(output.to_vec())], [is_read; 2]);
        }
        Ok(())
    });
}
