use std::sync::mpsc;
use std::thread;

use aclguard_core::{Result, Runtime, storage};

use crate::{assert_clean, npu, on_every_npu};

#[test]
fn threads_work_on_their_own_streams_and_halves_of_one_buffer() {
    on_every_npu(|_, device| {
        let mut shared = device.buffer::<u8>(4)?;
        thread::scope(|scope| {
            for (mut half, byte) in shared.split_at_mut(2).unwrap().into_iter().zip([1, 2]) {
                let device = &device;
                scope.spawn(move || device.stream().unwrap().fill(&mut half, byte).unwrap());
            }
        });
        assert_eq!(shared.to_vec()?, [1, 1, 2, 2]);
        Ok(())
    });
}

/// Each thread's event stands behind a callback that only the other thread's progress releases.
#[test]
fn threads_that_block_on_one_anothers_events_do_not_deadlock() {
    on_every_npu(|_, device| {
        let gated = || -> Result<_> {
            let (stream, mut event, (open, gate)) =
                (device.stream()?, device.event()?, mpsc::channel::<()>());
            stream.callback(move || _ = gate.recv())?;
            stream.record(&mut event)?;
            Ok((stream, event, open))
        };
        let ((_first_stream, first, open_first), (_second_stream, second, open_second)) =
            (gated()?, gated()?);
        thread::scope(|scope| {
            let waiter = scope.spawn(|| {
                first.synchronize()?;
                let bytes = device.buffer_from(&[1_u8])?.to_vec();
                drop(open_second);
                bytes
            });
            // These calls need our lock while the other thread is, or is about to be, in its wait.
            for _ in 0..if cfg!(miri) { 2 } else { 20 } {
                assert!(!first.is_complete()?);
                thread::yield_now();
            }
            drop(open_first);
            second.synchronize()?;
            assert_eq!(waiter.join().unwrap()?, [1]);
            Ok(())
        })
    });
}

#[test]
fn many_threads_open_and_close_one_device_on_fixed_storage() {
    let npu = npu(0);
    let mut storage = storage! { streams: 5, threads: 0 };
    let runtime = Runtime::with_storage(&npu, &mut storage).unwrap();
    let work = |byte: u8| -> Result<()> {
        for _ in 0..if cfg!(miri) { 2 } else { 200 } {
            let device = runtime.device(0)?;
            let (stream, mut buffer) = (
                if byte.is_multiple_of(2) { device.stream()? } else { device.default_stream()? },
                device.buffer::<u8>(1)?,
            );
            stream.fill(&mut buffer, byte)?;
            stream.synchronize()?;
            assert_eq!(buffer.to_vec()?, [byte]);
        }
        Ok(())
    };
    thread::scope(|scope| (0..4).for_each(|byte| _ = scope.spawn(move || work(byte).unwrap())));
    drop(runtime);
    assert_clean(&npu);
}
