use aclguard_core::hal::{AllocPolicy, Memory, RunMode};
use aclguard_core::{DeviceBuffer, Error, Full, Invalid, Rule, Runtime, TableKind, storage};
use aclguard_hal_mock::MockNpu;

use crate::{assert_clean, broken_rule, npu, on_every_npu, open};

#[test]
fn new_buffers_are_zeroed() {
    on_every_npu(|_, device| {
        assert_eq!(device.buffer::<u64>(3)?.to_vec()?, [0; 3]);
        assert_eq!(device.pinned::<f32>(3)?.as_slice()?, [0.0; 3]);
        Ok(())
    });
}

#[test]
fn blocking_copies_and_fills_work_on_sub_ranges() {
    on_every_npu(|_, device| {
        let mut on_device = device.buffer_from(&[1_u16, 2, 3, 4, 5, 6])?;
        let mut pinned = device.pinned::<u16>(4)?;
        on_device.slice_mut(1..=2)?.fill(1)?;
        let [front, mut back] = on_device.split_at_mut(4)?;
        back.copy_from(&front.slice(2..)?)?;
        pinned.copy_from(&on_device.slice(2..)?)?;
        pinned.slice_mut(..1)?.copy_from_slice(&[9])?;
        assert_eq!(pinned.to_vec()?, [9, 4, 0x0101, 4]);
        assert_eq!(on_device.slice(6..)?.to_vec()?, [0_u16; 0]);
        Ok(())
    });
}

#[test]
fn closures_see_the_same_elements_in_both_run_modes() {
    on_every_npu(|_, device| {
        let mut buffer = device.buffer::<u32>(4)?;
        buffer.slice_mut(1..)?.write_with(|elements| elements.copy_from_slice(&[5, 6, 7]))?;
        assert_eq!(buffer.read_with(<[u32]>::to_vec)?, [0, 5, 6, 7]);
        Ok(())
    });
}

#[test]
fn a_board_uses_device_memory_in_place_and_a_card_cannot() {
    let board = MockNpu::builder().run_mode(RunMode::Device).build();
    let mut buffer = open(&board).buffer::<u8>(4).unwrap();
    let calls = board.stats().calls;
    assert_eq!(buffer.write_with(|elements| elements.as_mut_ptr()), Ok(buffer.as_ptr()));
    assert_eq!(buffer.read_with(|elements| elements.as_ptr().cast_mut()), Ok(buffer.as_ptr()));
    assert_eq!(board.stats().calls, calls);
    assert_eq!(
        open(&MockNpu::new()).buffer::<u8>(4).unwrap().as_slice(),
        Err(Invalid::NotHostVisible.into())
    );
}

#[test]
fn arguments_that_do_not_fit_are_errors() {
    let npu = npu(0);
    let device = open(&npu);
    let mut buffer = device.buffer::<u32>(4).unwrap();
    assert_eq!(
        buffer.copy_from_slice(&[1; 5]),
        Err(Invalid::LengthMismatch { source: 5, target: 4 }.into())
    );
    assert_eq!(buffer.slice(..5).unwrap_err(), Invalid::OutOfRange { len: 4 }.into());
    assert_eq!(buffer.slice(..=usize::MAX).unwrap_err(), Invalid::OutOfRange { len: 4 }.into());
    assert_eq!(buffer.split_at_mut(5).unwrap_err(), Invalid::OutOfRange { len: 4 }.into());
    assert_eq!(device.buffer::<u32>(usize::MAX / 2).unwrap_err(), Invalid::TooLarge.into());
}

#[test]
fn an_empty_buffer_needs_no_memory() {
    on_every_npu(|npu, device| {
        let mut empty = device.buffer::<u64>(0)?;
        device.stream()?.copy(&device.pinned(0)?, &mut empty)?;
        assert_eq!((empty.read_with(<[u64]>::len)?, npu.stats().live.allocations), (0, 0));
        Ok(())
    });
}

#[test]
fn handles_of_two_runtimes_do_not_mix() {
    let (ours, theirs) = (open(&npu(0)), open(&npu(0)));
    let (stream, mut buffer, mut event) =
        (ours.stream().unwrap(), theirs.buffer::<u8>(1).unwrap(), theirs.event().unwrap());
    let refused = Err(Invalid::OtherRuntime.into());
    assert_eq!(stream.fill(&mut buffer, 0), refused);
    assert_eq!(stream.copy(&buffer, &mut ours.buffer(1).unwrap()), refused);
    assert_eq!(stream.record(&mut event), refused);
    assert_eq!(stream.wait(&event), refused);
    // SAFETY: it queues nothing.
    assert_eq!(unsafe { stream.launch(&[buffer.reads()], |_, _| Ok(())) }, refused);
}

#[test]
fn imported_memory_is_checked_and_left_to_its_owner() {
    on_every_npu(|npu, device| {
        device.make_current()?;
        let (memory, stream) = (npu.malloc(8, AllocPolicy::default()).unwrap(), device.stream()?);
        // SAFETY: the mock initializes its memory, and it is freed only after the wait.
        let mut buffer: DeviceBuffer<u32, _> = unsafe { device.import_buffer(memory.cast(), 2) }?;
        stream.fill(&mut buffer, 1)?;
        assert_eq!(broken_rule(buffer.to_vec()), Rule::RaceHost);
        drop(buffer);
        stream.synchronize()?;
        // SAFETY: nothing uses it any more.
        unsafe { npu.free(memory) }.unwrap();
        Ok(())
    });
}

#[test]
fn fixed_storage_fills_up_with_a_clear_error_and_recovers() {
    let npu = npu(0);
    let mut storage = storage! { buffers: 2, streams: 2, threads: 0 };
    {
        let device = Runtime::with_storage(&npu, &mut storage).unwrap().device(0).unwrap();
        let (stream, mut first, _second) = (
            device.stream().unwrap(),
            device.buffer::<u8>(1).unwrap(),
            device.pinned::<u8>(1).unwrap(),
        );
        assert_eq!(device.stream().unwrap_err(), Error::Full(Full(TableKind::Streams)));
        stream.fill(&mut first, 1).unwrap();
        drop(first);
        assert_eq!(device.buffer::<u8>(1).unwrap_err(), Error::Full(Full(TableKind::Buffers)));
        stream.synchronize().unwrap();
        assert_eq!(device.buffer_from(&[3_u8]).unwrap().to_vec(), Ok(vec![3]));
    }
    assert_clean(&npu);
}
