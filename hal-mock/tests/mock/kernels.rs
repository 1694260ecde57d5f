use std::sync::Arc;

use aclguard_hal::*;
use aclguard_hal_mock::MockNpu;

use crate::rig::*;

#[test]
fn a_kernel_reads_and_writes_numbers_at_any_offset() {
    let rig = Rig::new();
    let (values, sum) = (rig.alloc(13).addr().get() + 1, rig.word());
    rig.run(None, move |kernel| kernel.write_slice(values, &[1.5_f32, 2.0, 4.0])).unwrap();
    rig.run(None, move |kernel| {
        assert_eq!(kernel.read_vec::<u8>(values, 4)?, 1.5_f32.to_ne_bytes());
        assert_eq!(kernel.read_vec::<u8>(0, 0)?, [0_u8; 0]);
        let total: f32 = kernel.read_vec::<f32>(values, 3)?.iter().sum();
        kernel.write(sum, total)
    })
    .unwrap();
    assert_eq!(rig.sync(None), Ok(()));
    assert_eq!(f32::from_bits(rig.peek(sum)), 7.5);
}

#[test]
fn a_bad_address_faults_the_task_even_if_the_kernel_ignores_it() {
    let rig = Rig::new();
    let (word, freed) = (rig.word(), rig.alloc(4));
    let (pinned, local) = (rig.malloc_host(4).unwrap(), 0_u32);
    // SAFETY: live and unused.
    unsafe { rig.free(freed) }.unwrap();
    let pageable = (&raw const local).addr();

    for address in [0, word + 1, freed.addr().get(), pinned.addr().get(), pageable, usize::MAX] {
        rig.run(None, move |kernel| {
            let _ = kernel.write(address, 1_u32);
            let _ = kernel.write(word, 1_u32);
            Ok(())
        })
        .unwrap();
        assert_eq!(rig.sync(None), code(507015));
        rig.assert_message(&format!("{address:#x}"));
    }
    assert_eq!(rig.peek(word), FRESH_WORD);

    rig.run(None, move |kernel| kernel.read_vec::<u64>(word, usize::MAX).map(drop)).unwrap();
    assert_eq!(rig.sync(None), code(507015));
}

#[test]
fn another_devices_memory_needs_peer_access() {
    let rig = Rig::new();
    let word = rig.word();
    rig.set_device(1).unwrap();
    rig.store(None, word, 1);
    assert_eq!(rig.sync(None), code(507015));

    rig.enable_peer_access(0).unwrap();
    rig.store(None, word, 2);
    assert_eq!((rig.sync(None), rig.peek(word)), (Ok(()), 2));
}

#[test]
fn a_kernel_fails_with_its_own_code() {
    let rig = Rig::new();
    for (returned, seen) in [(507018, 507018), (0, 507015)] {
        rig.run(None, move |_| code(returned)).unwrap();
        assert_eq!(rig.sync(None), code(seen));
    }
}

#[test]
fn a_panic_is_a_fault_and_the_device_goes_on() {
    let rig = Rig::new();
    let word = rig.word();
    rig.run(None, |_| panic!("out of\0cheese")).unwrap();
    rig.store(None, word, 1);
    assert_eq!(rig.sync(None), code(507015));
    rig.assert_message("a kernel panicked: out of\\0cheese");
    assert_eq!((rig.sync(None), rig.peek(word)), (Ok(()), 1));
}

#[test]
fn a_closures_destructor_may_call_the_npu_however_its_task_ends() {
    struct CallsOnDrop(MockNpu);
    impl Drop for CallsOnDrop {
        fn drop(&mut self) {
            self.0.create_notify().unwrap();
        }
    }
    let rig = Rig::new();
    let launch = |stream| {
        let guard = CallsOnDrop(rig.0.clone());
        rig.run(stream, move |_| guard.0.device_count().map(drop))
    };

    launch(None).and(rig.sync(None)).unwrap();
    launch(None).and(rig.abort(None)).unwrap();
    assert_eq!(launch(Some(RawStream(1.try_into().unwrap()))), code(107017));
    rig.fail_task(1, AclCode::FAILURE).unwrap();
    launch(None).unwrap();
    assert_eq!(rig.stats().live.notifies, 4);
}

#[test]
fn a_destructor_that_panics_does_not_wedge_the_stream() {
    struct PanicsOnDrop;
    impl Drop for PanicsOnDrop {
        fn drop(&mut self) {
            panic!("in a destructor");
        }
    }
    let (rig, guard) = (Rig::new(), PanicsOnDrop);
    rig.run(None, move |_| {
        let _captured = &guard;
        Ok(())
    })
    .unwrap();
    assert_eq!((rig.sync(None), rig.stats().pending_tasks), (Ok(()), 0));
}

#[test]
fn dropping_the_npu_drops_its_queued_closures() {
    let (rig, token) = (Rig::new(), Arc::new(Ok(())));
    let held = Arc::clone(&token);
    rig.run(None, move |_| *held).unwrap();
    assert_eq!(Arc::strong_count(&token), 2);
    drop(rig);
    assert_eq!(Arc::strong_count(&token), 1);
}
