use aclguard_core::hal::AclCode;
use aclguard_core::{Error, Result, Runtime};
use aclguard_hal_mock::{MockNpu, Objects};

use crate::failed_tasks::is_tainted;
use crate::{assert_clean, line_of, npu, on_every_npu};

#[test]
fn a_device_failure_has_its_code_name_message_and_place() {
    on_every_npu(|npu, device| {
        npu.fail_call("aclrtMalloc", 1, AclCode::RT_MEMORY_ALLOCATION).unwrap();
        let (error, line) = (device.buffer::<u8>(1).unwrap_err(), line!());
        let Error::Device(failure) = &error else { panic!("{error}") };
        assert_eq!((failure.code(), line_of(failure.site())), (AclCode(207001), line));
        assert!(
            failure.message().contains("aclrtMalloc")
                && error.to_string().contains("207001 (ACL_ERROR_RT_MEMORY_ALLOCATION)"),
            "{error}"
        );
        Ok(())
    });
}

#[test]
fn a_tasks_fault_shows_in_one_wait_or_in_the_drop() {
    on_every_npu(|npu, device| {
        let (stream, mut buffer) = (device.stream()?, device.buffer::<u8>(1)?);
        npu.fail_task(1, AclCode::RT_AICORE_EXCEPTION).unwrap();
        stream.fill(&mut buffer, 1)?;
        assert!(
            matches!(stream.synchronize(), Err(Error::Device(error)) if error.code() == AclCode::RT_AICORE_EXCEPTION)
        );
        assert!(is_tainted(buffer.to_vec()));
        stream.synchronize()?;
        // This fault is left for the drop to meet.
        npu.fail_task(1, AclCode::RT_AICORE_EXCEPTION).unwrap();
        stream.fill(&mut buffer, 2)
    });
}

/// Uses every part of the API, and ends with work in flight.
fn everything(npu: &MockNpu, with_closure: bool) -> Result<()> {
    let runtime = Runtime::new(npu.clone())?;
    let (device, peer) = (runtime.device(0)?, runtime.device(1)?);
    device.enable_peer_access(&peer)?;
    let context = device.create_context()?;
    let (default, stream, mut start, mut end) =
        (device.default_stream()?, context.stream()?, device.event()?, context.event()?);
    let (mut pinned, mut input, mut output) =
        (device.pinned::<u8>(4)?, context.buffer::<u8>(4)?, context.buffer_from(&[0_u8; 4])?);
    input.write_with(|bytes| bytes.fill(1))?;
    default.copy(&pinned, &mut input)?;
    default.record(&mut start)?;
    stream.wait(&start)?;
    // SAFETY: the kernel touches nothing.
    unsafe {
        stream.launch(&[input.reads(), output.writes()], |npu, stream| {
            npu.launch(Some(stream), |_| Ok(()))
        })
    }?;
    stream.record(&mut end)?;
    if with_closure { stream.callback(|| ()) } else { stream.callback_fn(|| ()) }?;
    stream.is_complete()?;
    end.is_complete()?;
    end.synchronize()?;
    end.elapsed_since(&start)?;
    output.read_with(|_| ())?;
    stream.synchronize()?;
    context.synchronize()?;
    context.memory_info()?;
    stream.fill(&mut output, 2)?;
    default.copy(&input, &mut pinned)
}

fn count(objects: Objects) -> usize {
    objects.contexts + objects.streams + objects.events + objects.allocations
}

/// The mock names the call that it failed in its error text, which a drop sends to the log.
#[test]
fn each_backend_call_may_fail_with_no_panic_double_release_or_leak() {
    const RELEASES: [&str; 7] = [
        "aclrtFree ",
        "aclrtFreeHost",
        "aclrtDestroyStream",
        "aclrtDestroyEvent",
        "aclrtDestroyContext",
        "aclrtResetDevice",
        "aclFinalize",
    ];
    let variants = [(0, false), (1, false), (2, true), (3, true)];
    for (seed, with_closure) in variants.into_iter().step_by(if cfg!(miri) { 3 } else { 1 }) {
        let (mut errors, mut leaks) = (0, 0);
        for nth in (1..).step_by(if cfg!(miri) { 29 } else { 1 }) {
            let npu = npu(seed);
            npu.fail_any_call(nth, AclCode::RT_INTERNAL_ERROR).unwrap();
            let (result, logged) = crate::warnings::logged(|| everything(&npu, with_closure));
            let stats = npu.stats();
            if stats.armed_faults > 0 {
                assert_eq!((result, logged), (Ok(()), vec![]));
                break;
            }
            assert!(matches!(result, Ok(()) | Err(Error::Device(_))), "call {nth}: {result:?}");
            assert_eq!(stats.invalid_releases, 0, "call {nth}");
            errors += usize::from(result.is_err());
            if logged.iter().any(|line| RELEASES.iter().any(|release| line.contains(release))) {
                // Only that object is left, and for a device its default context and stream.
                assert!(count(stats.live) + count(stats.reclaimed) <= 2, "call {nth}: {stats:?}");
                leaks += 1;
            } else {
                assert_clean(&npu);
            }
        }
        // A report thread makes calls of its own, which shift the count by timing.
        assert!(
            cfg!(miri) || (errors > 40 && (leaks >= 10 || with_closure)),
            "{errors} errors, {leaks} failed releases"
        );
    }
}
