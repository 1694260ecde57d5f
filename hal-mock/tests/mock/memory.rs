use std::ptr::{self, NonNull};

use aclguard_hal::CopyKind::*;
use aclguard_hal::*;
use aclguard_hal_mock::MockNpu;

use crate::rig::*;

#[test]
fn allocations_are_aligned_and_filled_with_a_pattern() {
    let rig = Rig::new();
    let (device, pinned) = (rig.alloc(5), rig.malloc_host(5).unwrap());
    assert_eq!([device, pinned].map(|memory| memory.addr().get() % 64), [0, 0]);
    assert_eq!(rig.peek(device.addr().get() + 1), FRESH_WORD);
    // SAFETY: five bytes of pinned memory.
    assert_eq!(unsafe { pinned.cast::<[u8; 5]>().read() }, [0xA5; 5]);
    assert_eq!(rig.malloc(0, AllocPolicy::default()), code(100000));
    assert_eq!(rig.malloc_host(0), code(100000));
}

#[test]
fn memory_runs_out_for_each_device_and_for_the_host() {
    let rig = Rig::with(MockNpu::builder().device_memory(100).pinned_memory(10));
    let first = rig.alloc(60);
    assert_eq!(rig.memory_info(), Ok(MemoryInfo { free: 40, total: 100 }));
    assert_eq!(rig.malloc(41, AllocPolicy::default()), code(207001));
    assert_eq!(rig.malloc_host(11), code(207001));

    rig.set_device(1).unwrap();
    assert!(rig.malloc(100, AllocPolicy::default()).is_ok());
    // SAFETY: live and unused.
    unsafe { rig.free(first) }.unwrap();
    rig.set_device(0).unwrap();
    assert!(rig.malloc(100, AllocPolicy::default()).is_ok());

    let unlimited = Rig::with(MockNpu::builder().device_memory(usize::MAX));
    for size in [usize::MAX, usize::MAX / 2] {
        assert_eq!(unlimited.malloc(size, AllocPolicy::default()), code(207001));
    }
}

#[test]
fn pinned_copies_run_in_stream_order_and_keep_the_callers_borrow_valid() {
    let rig = Rig::new();
    let device = rig.alloc(4).as_ptr();
    // SAFETY: four bytes on each side, and `host` is left alone while a task uses it.
    unsafe {
        let host = rig.malloc_host(4).unwrap().cast::<[u8; 4]>().as_mut();
        *host = [1, 2, 3, 4];
        let lent = host.as_mut_ptr();
        rig.memcpy_async(device, lent, 4, HostToDevice, None).unwrap();
        rig.memset_async(device.add(1), 9, 2, None).unwrap();
        rig.memcpy_async(lent, device, 4, DeviceToHost, None).unwrap();
        assert_eq!(rig.peek(device.addr()), FRESH_WORD);
        rig.sync(None).unwrap();
        assert_eq!(*host, [1, 9, 9, 4]);

        rig.memset(host.as_mut_ptr(), 7, 3).unwrap();
        assert_eq!(*host, [7, 7, 7, 4]);
    }
}

#[test]
fn a_pageable_copy_drains_its_stream_and_is_done_on_return() {
    let rig = Rig::new();
    let (stream, device) = (rig.stream(), rig.alloc(4));
    let mut host = 0_u32;
    rig.store(stream, device.addr().get(), 5);
    // SAFETY: four bytes on each side.
    unsafe {
        rig.memcpy_async((&raw mut host).cast(), device.as_ptr(), 4, DeviceToHost, stream).unwrap();
        assert_eq!((host, rig.stats().pending_tasks), (5, 0));
        host = 6;
        rig.memcpy_async(device.as_ptr(), (&raw mut host).cast(), 4, HostToDevice, stream).unwrap();
    }
    assert_eq!(rig.peek(device.addr().get()), 6);
}

#[test]
fn an_asynchronous_fill_of_host_memory_is_immediate() {
    let rig = Rig::new();
    let (pinned, mut pageable) = (rig.malloc_host(1).unwrap(), 0_u8);
    rig.busy_for(None, 1);
    // SAFETY: one byte each.
    unsafe {
        rig.memset_async(pinned.as_ptr(), 3, 1, None).unwrap();
        rig.memset_async(&raw mut pageable, 4, 1, None).unwrap();
        assert_eq!((pinned.read(), pageable, rig.stats().pending_tasks), (3, 4, 1));
    }
}

#[test]
fn a_task_whose_memory_was_freed_faults_without_touching_the_other_side() {
    for free_first in [false, true] {
        let rig = Rig::new();
        let (device, pinned) = (rig.alloc(4), rig.malloc_host(4).unwrap());
        // SAFETY: the mock checks its own addresses, and `pinned` stays live.
        unsafe {
            pinned.write(1);
            if free_first {
                rig.free(device).unwrap();
            }
            rig.memcpy_async(pinned.as_ptr(), device.as_ptr(), 4, DeviceToHost, None).unwrap();
            if !free_first {
                rig.free(device).unwrap();
            }
            assert_eq!((rig.sync(None), pinned.read()), (code(507013), 1));
        }
        rig.assert_message("freed");
    }
}

#[test]
fn freed_pinned_memory_is_not_taken_for_pageable_memory() {
    let rig = Rig::new();
    let (device, pinned) = (rig.alloc(4).as_ptr(), rig.malloc_host(4).unwrap());
    // SAFETY: the mock checks its own addresses.
    unsafe {
        rig.free_host(pinned).unwrap();
        assert_eq!(rig.memcpy(pinned.as_ptr(), device, 4, DeviceToHost), code(507899));
        assert_eq!(rig.memcpy_async(pinned.as_ptr(), device, 4, DeviceToHost, None), Ok(()));
    }
    assert_eq!(rig.sync(None), code(507013));
}

#[test]
fn a_bad_range_is_never_touched() {
    let rig = Rig::new();
    let (device, pinned) = (rig.alloc(4).as_ptr(), rig.malloc_host(8).unwrap().as_ptr());
    for (target, count) in [
        (device, 5),
        (device.wrapping_add(4), 1),
        (device.wrapping_add(100), 1),
        (device.wrapping_sub(1), 2),
        (device, usize::MAX),
        (ptr::without_provenance_mut(8), 1),
        (ptr::without_provenance_mut(usize::MAX), 2),
    ] {
        // SAFETY: the mock refuses each of these ranges.
        unsafe {
            assert_eq!(rig.memcpy(target, pinned, count, HostToDevice), code(507899));
            assert_eq!(rig.memset(target, 0, count), code(507899));
            rig.memcpy_async(target, pinned, count, HostToDevice, None).unwrap();
            assert_eq!(rig.sync(None), code(507013));
            rig.memset_async(target, 0, count, None).unwrap();
            assert_eq!(rig.sync(None), code(507013));
        }
    }
    assert_eq!(rig.peek(device.addr()), FRESH_WORD);
}

#[test]
fn the_kind_says_whether_an_unknown_address_is_pageable() {
    let rig = Rig::new();
    let (device, pinned) = (rig.alloc(1).as_ptr(), rig.malloc_host(2).unwrap().as_ptr());
    let mut byte = 0_u8;
    let unknown = &raw mut byte;
    // SAFETY: every range is one valid byte.
    unsafe {
        assert_eq!(rig.memcpy(unknown, pinned, 1, HostToDevice), code(507899));
        assert_eq!(rig.memcpy(unknown, device, 1, DeviceToDevice), code(507899));
        assert_eq!(rig.memset(unknown, 1, 1), code(507899));
        assert_eq!(rig.memcpy_async(unknown, device, 1, HostToDevice, None), code(107000));
        assert_eq!(rig.memcpy_async(pinned, pinned.add(1), 1, HostToHost, None), code(207000));
        assert_eq!(unknown.read(), 0);

        assert_eq!(rig.memcpy(unknown, device, 1, HostToDevice), Ok(()));
        assert_eq!(unknown.read(), 0xA5);
    }
}

#[test]
fn moving_no_bytes_needs_no_context_and_no_pointers() {
    let (npu, null) = (MockNpu::new(), ptr::null_mut());
    // SAFETY: no byte is touched.
    unsafe {
        assert_eq!(npu.memcpy(null, null, 0, HostToDevice), Ok(()));
        assert_eq!(npu.memset_async(null, 0, 0, None), Ok(()));
        assert_eq!(npu.memcpy(null, null, 1, HostToDevice), code(100000));
    }
}

#[test]
fn only_the_start_of_a_live_allocation_of_the_right_family_can_be_freed() {
    let rig = Rig::new();
    let (device, pinned) = (rig.alloc(8), rig.malloc_host(8).unwrap());
    // SAFETY: the mock checks the addresses.
    unsafe {
        assert_eq!(rig.free_host(device), code(107000));
        assert_eq!(rig.free(pinned), code(507899));
        assert_eq!(rig.free(device.add(1)), code(507899));
        assert_eq!(rig.free(NonNull::dangling()), code(507899));
        assert_eq!([rig.free(device), rig.free(device)], [Ok(()), code(507899)]);
    }
    assert_eq!(rig.stats().invalid_releases, 5);
}

#[test]
fn in_device_mode_the_cpu_and_the_device_share_memory() {
    let rig = Rig::with(MockNpu::builder().run_mode(RunMode::Device));
    let (device, pinned) = (rig.alloc(4).cast::<u32>(), rig.malloc_host(4).unwrap().cast::<u32>());
    let mut plain = 0_u32;
    // SAFETY: four aligned bytes each, which no task uses at the same time.
    unsafe {
        device.write(8);
        rig.copy_word(None, pinned.addr().get(), device.addr().get());
        let (to, from) = ((&raw mut plain).cast(), pinned.as_ptr().cast());
        rig.memcpy_async(to, from, 4, DeviceToDevice, None).unwrap();
    }
    assert_eq!(plain, 8);
}

#[test]
fn a_copy_between_devices_needs_peer_access_except_on_a3() {
    for (soc, without_access) in [("Ascend910B1", code(507899)), ("Ascend910_9391", Ok(()))] {
        let rig = Rig::with(MockNpu::builder().soc_name(soc));
        let far = rig.alloc(4).as_ptr();
        rig.set_device(1).unwrap();
        let near = rig.alloc(4).as_ptr();
        // SAFETY: four bytes on each side, and no queued work.
        unsafe {
            rig.enable_peer_access(0).unwrap();
            assert_eq!(rig.memcpy(near, far, 4, DeviceToDevice), Ok(()));
            rig.disable_peer_access(0).unwrap();
            assert_eq!(rig.memcpy(near, far, 4, DeviceToDevice), without_access);
        }
    }
}

#[test]
#[cfg_attr(miri, ignore = "a large allocation")]
fn the_pattern_reaches_the_end_of_a_large_allocation_and_spares_what_was_written() {
    let rig = Rig::new();
    let last = rig.alloc(512 << 20).addr().get() + (512 << 20) - 4;
    rig.store(None, last - 4, 0);
    rig.sync(None).unwrap();
    assert_eq!([rig.peek(last - 4), rig.peek(last)], [0, FRESH_WORD]);
}
