use aclguard_hal::{AclCode, AllocPolicy, CopyKind, HalResult, RunMode};

use super::tests;
use crate::outcome::{Outcome, Unmet, ensure, equal, refused};
use crate::rig::{Rig, SIZE, Work};

tests! { memory:
    OnDevice allocations_are_aligned_and_apart,
    OnDevice a_size_of_zero_is_refused,
    OnDevice the_device_reports_its_memory,
    OnDevice bytes_survive_a_round_trip,
    OnDevice a_blocking_fill_touches_only_its_range,
    OnDevice a_queued_fill_touches_only_its_range,
    OnDevice a_blocking_copy_touches_only_its_range,
    OnDevice a_queued_copy_touches_only_its_range,
    OnDevice a_queued_copy_to_pageable_memory_waits,
}

fn allocations_are_aligned_and_apart(rig: &Rig) -> Outcome {
    let (mut device, mut pinned) = (Vec::new(), Vec::new());
    for size in [1, 63, 64, 65, 4097, SIZE + 1] {
        device.push((rig.device(size)?.addr(), size));
        pinned.push((rig.pinned(size)?.addr(), size));
    }
    // A board does not align pinned memory.
    let aligned = if rig.hal.run_mode()? == RunMode::Device { device.len() } else { usize::MAX };
    let mut ranges = [device, pinned].concat();
    let is_aligned = ranges.iter().take(aligned).all(|(start, _)| start % 64 == 0);
    ranges.sort_unstable();
    ensure(is_aligned, "an allocation is not on 64 bytes")?;
    ensure(ranges.windows(2).all(|it| it[1].0 - it[0].0 >= it[0].1), "two allocations overlap")
}

fn a_size_of_zero_is_refused(rig: &Rig) -> Outcome {
    refused(rig.hal.malloc(0, AllocPolicy::default()), AclCode::INVALID_PARAM)?;
    refused(rig.hal.malloc_host(0), AclCode::INVALID_PARAM)
}

fn the_device_reports_its_memory(rig: &Rig) -> Outcome {
    rig.device(SIZE)?;
    let info = rig.hal.memory_info()?;
    ensure(info.free < info.total, "the free memory is not less than the total")
}

fn bytes_survive_a_round_trip(rig: &Rig) -> Outcome {
    let bytes: Vec<u8> = (0..SIZE).map(|index| (index % 251) as u8).collect();
    let (pinned, first, second) = (rig.pinned(SIZE)?, rig.device(SIZE)?, rig.device(SIZE)?);
    // SAFETY: all four ranges hold `SIZE` bytes, and the copies block.
    unsafe {
        rig.hal.memcpy(pinned, bytes.as_ptr(), SIZE, rig.kind(CopyKind::HostToHost)?)?;
        rig.hal.memcpy(first, pinned, SIZE, rig.kind(CopyKind::HostToDevice)?)?;
        rig.hal.memcpy(second, first, SIZE, CopyKind::DeviceToDevice)?;
    }
    ensure(rig.read(second, SIZE)? == bytes, "other bytes came back")
}

/// `write` is given a range inside zeroed device memory, and must leave 7s there and nowhere else.
/// The range starts on 64 bytes, which some chips ask of queued copies.
fn touches_only_its_range(
    rig: &Rig,
    write: impl FnOnce(*mut u8, usize) -> HalResult<()>,
) -> Outcome {
    let device = rig.device(128)?;
    write(device.wrapping_add(64), 13)?;
    rig.synchronize(None)?;
    equal(rig.read(device, 128)?, [&[0; 64][..], &[7; 13], &[0; 51]].concat())
}

fn a_blocking_fill_touches_only_its_range(rig: &Rig) -> Outcome {
    // SAFETY: the range is inside the rig's memory.
    touches_only_its_range(rig, |target, count| unsafe { rig.hal.memset(target, 7, count) })
}

fn a_queued_fill_touches_only_its_range(rig: &Rig) -> Outcome {
    // SAFETY: the range is inside the rig's memory.
    touches_only_its_range(rig, |target, count| unsafe {
        rig.hal.memset_async(target, 7, count, None)
    })
}

fn a_blocking_copy_touches_only_its_range(rig: &Rig) -> Outcome {
    let kind = rig.kind(CopyKind::HostToDevice)?;
    // SAFETY: the range is inside the rig's memory, and shorter than the source.
    touches_only_its_range(rig, |target, count| unsafe {
        rig.hal.memcpy(target, [7; 64].as_ptr(), count, kind)
    })
}

fn a_queued_copy_touches_only_its_range(rig: &Rig) -> Outcome {
    let (source, kind) = (rig.pinned(64)?, rig.kind(CopyKind::HostToDevice)?);
    // SAFETY: both ranges are inside the rig's memory.
    touches_only_its_range(rig, |target, count| unsafe {
        source.write_bytes(7, 64);
        rig.hal.memcpy_async(target, source, count, kind, None)
    })
}

fn a_queued_copy_to_pageable_memory_waits(rig: &Rig) -> Outcome {
    let (stream, work) = (rig.stream()?, rig.work()?);
    if rig.hal.run_mode()? == RunMode::Device {
        return Err(Unmet::Skipped("the run mode is device".to_owned()));
    }
    // Leaked, in case the backend only queues the copy.
    let pageable = vec![0_u8; 64].leak().as_mut_ptr();
    rig.fill(work, stream)?;
    // SAFETY: both ranges hold 64 bytes, and stay valid.
    let bytes = unsafe {
        rig.hal.memcpy_async(pageable, work.device, 64, CopyKind::DeviceToHost, stream)?;
        pageable.cast::<[u8; 64]>().read()
    };
    equal(bytes, [Work::RESULT; 64])
}
