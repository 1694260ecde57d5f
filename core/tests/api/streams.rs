use std::time::Duration;

use aclguard_core::hal::{AclCode, Devices, EventKind, Events, Lifecycle, StreamFlags, Streams};
use aclguard_core::{Builder, DeviceBuffer, Error, Event, Rule, Runtime, Stream};
use aclguard_hal_mock::MockNpu;

use crate::{assert_clean, broken_rule, line_of, npu, on_every_npu, open};

#[test]
fn an_event_orders_a_kernel_between_an_upload_and_a_download() {
    on_every_npu(|_, device| {
        let (transfer, compute, mut event) =
            (device.default_stream()?, device.stream_with_priority(3)?, device.event()?);
        let (mut host, mut input, mut output) =
            (device.pinned::<f32>(3)?, device.buffer::<f32>(3)?, device.buffer::<f32>(3)?);
        host.copy_from_slice(&[1.0, 2.0, 3.0])?;
        transfer.copy(&host, &mut input)?;
        transfer.record(&mut event)?;
        compute.wait(&event)?;
        let (from, to) = (input.as_ptr().addr(), output.as_ptr().addr());
        // SAFETY: the kernel uses the two operands as declared.
        unsafe {
            compute.launch(&[input.reads(), output.writes()], |npu, stream| {
                npu.launch(Some(stream), move |kernel| {
                    let squares: Vec<f32> =
                        kernel.read_vec::<f32>(from, 3)?.iter().map(|x| x * x).collect();
                    kernel.write_slice(to, &squares)
                })
            })
        }?;
        assert_eq!(broken_rule(transfer.copy(&output, &mut host)), Rule::RaceStreams);
        compute.record(&mut event)?;
        transfer.wait(&event)?;
        transfer.copy(&output, &mut host)?;
        transfer.synchronize()?;
        assert_eq!(host.as_slice()?, [1.0, 4.0, 9.0]);
        Ok(())
    });
}

#[test]
fn a_misuse_names_both_calls_and_has_no_effect() {
    on_every_npu(|npu, device| {
        let (first, second, mut buffer) =
            (device.stream()?, device.stream()?, device.buffer::<u8>(8)?);
        let line = line!();
        first.fill(&mut buffer.slice_mut(..5)?, 1)?;
        let error = second.fill(&mut buffer.slice_mut(4..)?, 2).unwrap_err();
        let Error::Misuse(misuse) = &error else { panic!("{error}") };
        assert_eq!((misuse.rule(), line_of(misuse.site())), (Rule::RaceStreams, line + 2));
        assert_eq!(misuse.related().map(line_of).collect::<Vec<_>>(), [line + 1]);
        assert!(
            error.to_string().contains(&format!("streams.rs:{}:", line + 1))
                && error.to_string().contains("help: record an event")
        );
        assert_eq!(npu.stats().pending_tasks, 1);
        second.fill(&mut buffer.slice_mut(6..)?, 3)?;
        device.synchronize()?;
        assert_eq!(buffer.to_vec()?, [1, 1, 1, 1, 1, 0, 3, 3]);
        Ok(())
    });
}

#[test]
fn the_host_may_read_what_a_task_reads_and_nothing_else() {
    on_every_npu(|_, device| {
        let (stream, mut host, mut on_device) =
            (device.stream()?, device.pinned::<u8>(2)?, device.buffer::<u8>(2)?);
        stream.copy(&host, &mut on_device)?;
        assert_eq!(host.as_slice()?, [0, 0]);
        let refusals = [
            host.as_mut_slice().map(drop),
            host.fill(1),
            host.copy_from_slice(&[1, 2]),
            on_device.read_with(|_| ()),
            on_device.write_with(|_| ()),
        ];
        assert_eq!(refusals.map(broken_rule), [Rule::RaceHost; 5]);
        Ok(())
    });
}

/// This compiles only if handles with unrelated lifetimes can meet.
fn clear(
    stream: &Stream<'_, MockNpu>,
    buffer: &mut DeviceBuffer<'_, u8, MockNpu>,
    done: &mut Event<'_, MockNpu>,
) -> aclguard_core::Result<()> {
    stream.fill(buffer, 0)?;
    stream.record(done)
}

#[test]
fn helper_functions_need_no_named_lifetimes() {
    on_every_npu(|_, device| {
        let (stream, mut buffer, mut done) =
            (device.stream()?, device.buffer_from(&[1])?, device.event()?);
        clear(&stream, &mut buffer, &mut done)?;
        done.synchronize()?;
        assert_eq!(buffer.to_vec()?, [0]);
        Ok(())
    });
}

#[test]
fn polling_counts_as_a_wait() {
    on_every_npu(|_, device| {
        let (stream, mut event, mut buffer) =
            (device.stream()?, device.event()?, device.buffer::<u8>(1)?);
        stream.fill(&mut buffer, 1)?;
        while !stream.is_complete()? {}
        assert_eq!(buffer.to_vec()?, [1]);
        stream.fill(&mut buffer, 2)?;
        stream.record(&mut event)?;
        while !event.is_complete()? {}
        assert_eq!(buffer.to_vec()?, [2]);
        Ok(())
    });
}

#[test]
fn events_time_a_kernel_and_a_timed_wait_expires_before_it_ends() {
    on_every_npu(|_, device| {
        let (stream, mut start, mut end, mut buffer) =
            (device.stream()?, device.event()?, device.event()?, device.buffer::<u8>(1)?);
        let slow = |kernel: &mut aclguard_hal_mock::KernelContext<'_>| {
            kernel.set_duration(Duration::from_secs(2));
            Ok(())
        };
        stream.record(&mut start)?;
        // SAFETY: the kernel touches nothing.
        unsafe { stream.launch(&[buffer.writes()], |npu, stream| npu.launch(Some(stream), slow)) }?;
        stream.record(&mut end)?;
        assert!(
            matches!(stream.synchronize_timeout(Duration::ZERO), Err(Error::Device(error)) if error.code() == AclCode::RT_STREAM_SYNC_TIMEOUT)
        );
        assert_eq!(
            [broken_rule(buffer.to_vec()), broken_rule(end.elapsed_since(&start))],
            [Rule::RaceHost, Rule::ElapsedPending]
        );
        end.synchronize()?;
        assert_eq!(end.elapsed_since(&start)?.as_secs_f32().round(), 2.0);
        Ok(())
    });
}

#[test]
fn each_handle_binds_its_own_context() {
    on_every_npu(|npu, device| {
        let context = device.create_context()?;
        let (default, explicit, mut first, mut second) = (
            device.stream()?,
            context.stream()?,
            device.buffer::<u8>(1)?,
            context.buffer::<u8>(1)?,
        );
        default.fill(&mut first, 1)?;
        explicit.fill(&mut second, 2)?;
        assert_eq!(npu.current_context(), Ok(context.as_raw()));
        device.synchronize()?;
        assert_eq!((first.to_vec()?, broken_rule(second.to_vec())), (vec![1], Rule::RaceHost));
        Ok(())
    });
}

#[test]
fn a_copy_between_devices_needs_peer_access() {
    let npu = npu(0);
    let runtime = Runtime::new(npu.clone()).unwrap();
    assert_eq!(
        (runtime.device_count(), broken_rule(runtime.device(2))),
        (Ok(2), Rule::DeviceIdRange)
    );
    let (first, second) = (runtime.device(0).unwrap(), runtime.device(1).unwrap());
    let (source, mut target) = (first.buffer_from(&[7_u8]).unwrap(), second.buffer(1).unwrap());
    assert_eq!(broken_rule(target.copy_from(&source)), Rule::PeerNotEnabled);
    second.enable_peer_access(&first).unwrap();
    target.copy_from(&source).unwrap();
    assert_eq!((second.id(), target.to_vec()), (1, Ok(vec![7])));
    assert!(second.memory_info().is_ok_and(|info| info.free < info.total));
}

#[test]
fn it_joins_a_process_that_has_its_own_handles_and_leaves_them() {
    let npu = npu(0);
    npu.init(None).unwrap();
    assert!(
        matches!(Runtime::new(npu.clone()), Err(Error::Device(error)) if error.code() == AclCode::REPEAT_INITIALIZE)
    );
    let context = npu.create_context(0).unwrap();
    let (stream, event) = (
        npu.create_stream(0, StreamFlags::default()).unwrap(),
        npu.create_event(EventKind::Plain).unwrap(),
    );
    // SAFETY: the foreign handles are used only through the imports, which end first.
    unsafe {
        {
            let imported = Builder::new()
                .attach()
                .build(npu.clone())
                .unwrap()
                .device(0)
                .unwrap()
                .import_context(context)
                .unwrap();
            let (ours, mut marker, mut buffer) = (
                imported.import_stream(stream).unwrap(),
                imported.import_event(event).unwrap(),
                imported.buffer::<u8>(1).unwrap(),
            );
            ours.fill(&mut buffer, 4).unwrap();
            ours.record(&mut marker).unwrap();
            marker.synchronize().unwrap();
            assert_eq!(
                (ours.as_raw(), marker.as_raw(), buffer.to_vec()),
                (stream, event, Ok(vec![4]))
            );
        }
        npu.set_current_context(context).unwrap();
        [
            npu.destroy_event(event),
            npu.destroy_stream(stream),
            npu.destroy_context(context),
            npu.finalize(),
        ]
        .into_iter()
        .for_each(Result::unwrap);
    }
    assert_clean(&npu);
}

#[test]
fn a_launch_that_panics_still_holds_its_operands_until_a_wait() {
    let device = open(&npu(0));
    let (stream, mut buffer) = (device.stream().unwrap(), device.buffer::<u8>(1).unwrap());
    // SAFETY: it queues nothing.
    let launch = || unsafe { stream.launch(&[buffer.writes()], |_, _| panic!("on purpose")) };
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(launch)).is_err());
    assert_eq!(broken_rule(buffer.to_vec()), Rule::RaceHost);
    stream.synchronize().unwrap();
    assert!(crate::failed_tasks::is_tainted(buffer.to_vec()));
}
