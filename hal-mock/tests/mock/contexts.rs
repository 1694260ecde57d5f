use std::collections::BTreeSet;
use std::thread;

use aclguard_hal::*;
use aclguard_hal_mock::MockNpu;

use crate::rig::*;

#[test]
fn the_npu_describes_itself() {
    let npu = MockNpu::new();
    assert_eq!(npu.soc_name(), Ok("Ascend910B1"));
    assert_eq!((npu.device_count(), npu.run_mode()), (Ok(2), Ok(RunMode::Host)));
    assert_eq!(npu.version(), Ok([1, 17, 0]));

    let board = MockNpu::builder().soc_name("Ascend310B4").device_count(1);
    let board = board.run_mode(RunMode::Device).build();
    assert_eq!(board.soc_name(), Ok("Ascend310B4"));
    assert_eq!((board.device_count(), board.run_mode()), (Ok(1), Ok(RunMode::Device)));
}

#[test]
#[cfg_attr(miri, ignore = "uses files")]
fn init_and_finalize_alternate() {
    let npu = MockNpu::new();
    assert_eq!([npu.init(None), npu.init(None)], [Ok(()), code(100002)]);
    // SAFETY: nothing else uses the NPU.
    assert_eq!(unsafe { [npu.finalize(), npu.finalize()] }, [Ok(()), code(100037)]);
    assert_eq!(npu.init(Some(c"acl.json")), Ok(()));
}

#[test]
fn device_ids_are_checked() {
    let rig = Rig::new();
    for id in [-1, 2, i32::MIN, i32::MAX] {
        assert_eq!(rig.set_device(id), code(107001));
        assert_eq!(rig.create_context(id), code(107001));
        assert_eq!(rig.reset(id), code(107001));
        assert_eq!(rig.enable_peer_access(id), code(107001));
    }
    assert_eq!(rig.can_access_peer(0, 1), Ok(true));
    assert_eq!(rig.can_access_peer(1, 1), code(100000));
}

#[test]
fn a_new_thread_has_no_context_and_shares_the_default_one() {
    let rig = Rig::new();
    let default = (rig.current_context(), rig.default_stream());
    thread::scope(|scope| {
        scope.spawn(|| {
            assert_eq!(rig.current_device(), code(107002));
            assert_eq!(rig.malloc_host(1), code(107002));
            assert_eq!(rig.create_event(EventKind::Plain), code(107002));
            assert_eq!(rig.sync(None), code(107002));
            rig.set_device(0).unwrap();
            assert_eq!((rig.current_context(), rig.default_stream()), default);
            rig.set_device(1).unwrap();
        });
    });
    assert_eq!(rig.current_device(), Ok(0));
}

#[test]
fn only_the_last_reset_closes_the_default_context() {
    let rig = Rig::new();
    let (context, stream) = (rig.current_context().unwrap(), rig.stream());
    rig.set_device(0).unwrap();
    rig.reset(0).unwrap();
    assert_eq!(rig.sync(stream), Ok(()));

    rig.reset(0).unwrap();
    assert_eq!(rig.current_context(), code(107002));
    assert_eq!(rig.reset(0), code(507007));

    rig.set_device(0).unwrap();
    assert_eq!(rig.current_context(), Ok(context));
    assert_eq!(rig.sync(stream), code(107017));
}

#[test]
fn the_last_reset_unbinds_its_caller_unless_the_context_is_explicit() {
    let rig = Rig::new();
    rig.set_device(1).unwrap();
    rig.reset(0).unwrap();
    assert_eq!(rig.current_device(), code(107002));

    let context = rig.create_context(1).unwrap();
    let word = rig.word();
    rig.reset(1).unwrap();
    assert_eq!(rig.current_context(), Ok(context));
    assert_eq!(rig.peek(word), FRESH_WORD);
}

#[test]
fn a_context_takes_its_streams_with_it_but_not_events_or_memory() {
    let rig = Rig::new();
    let default = rig.current_context().unwrap();
    let context = rig.create_context(0).unwrap();
    let (stream, event, word) = (rig.stream(), rig.event(EventKind::Plain), rig.word());
    rig.store(stream, word, 1);
    // SAFETY: the mock checks the handles.
    unsafe {
        assert_eq!(rig.destroy_context(default), code(107002));
        assert_eq!(rig.destroy_context(context), Ok(()));
        assert_eq!(rig.current_context(), code(107002));
        assert_eq!(rig.destroy_context(context), code(107002));
        assert_eq!(rig.set_current_context(context), code(107000));
        assert_eq!(rig.set_current_context(default), Ok(()));
    }
    assert_eq!(rig.sync(stream), code(107017));
    assert_eq!(rig.record(event, None), Ok(()));
    rig.run_until_idle();
    assert_eq!(rig.peek(word), FRESH_WORD);
}

#[test]
fn handles_are_never_reused_or_taken_for_another_kind() {
    let rig = Rig::new();
    let mut seen = BTreeSet::new();
    for _ in 0..5 {
        let context = rig.create_context(0).unwrap();
        let (stream, event) = (rig.stream().unwrap(), rig.event(EX));
        let default = rig.default_stream().unwrap();
        for handle in [context.0, default.0, stream.0, event.0] {
            assert!(seen.insert(handle));
        }
        assert_eq!(rig.sync(Some(RawStream(event.0))), code(107017));
        // SAFETY: neither is used again.
        unsafe { rig.destroy_event(event).and(rig.destroy_context(context)) }.unwrap();
    }
}
