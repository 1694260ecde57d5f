//! Programs that would hang in the vendor's wait for a device.

use std::sync::mpsc;
use std::time::Duration;

use aclguard_core::hal::{StreamFlags, Streams};
use aclguard_core::{Gear, Result};

use crate::models::{doubler, load};
use crate::{npu, on_every_npu, open};

#[test]
fn a_model_may_be_dropped_behind_callbacks_before_a_device_wait() {
    on_every_npu(|npu, device| {
        let (stream, mut model) = (device.stream()?, load(&device, doubler(npu, &[2]))?);
        let (x, mut y) = (device.buffer_from(&[1, 2])?, device.buffer::<i32>(2)?);
        // The pause lets the wait begin before the report thread gets to the unloading.
        stream.run(&mut model, Gear::Fixed, [x.reads()], [y.writes()])?;
        stream.callback(|| std::thread::sleep(Duration::from_millis(5)))?;
        stream.callback(|| ())?;
        drop(model);
        device.synchronize()?;
        assert_eq!(y.to_vec()?, [2, 4]);
        Ok(())
    });
}

/// Another code's stream keeps the backend's own wait going until the second callback has run.
#[test]
fn a_report_thread_unloads_nothing_during_another_threads_device_wait() -> Result<()> {
    let npu = npu(0);
    let device = open(&npu);
    let (stream, mut model) = (device.stream()?, load(&device, doubler(&npu, &[2]))?);
    let (x, mut y) = (device.buffer_from(&[1, 2])?, device.buffer::<i32>(2)?);
    let ((started, start), (finished, finish)) = (mpsc::channel(), mpsc::channel());
    let finish = std::sync::Mutex::new(finish);
    let foreign = npu.create_stream(0, StreamFlags::default()).unwrap();
    let kernel = move |_: &mut aclguard_hal_mock::KernelContext<'_>| {
        started.send(()).unwrap();
        let limit = Duration::from_secs(if cfg!(miri) { 3600 } else { 20 });
        finish.lock().unwrap().recv_timeout(limit).expect("the report thread is stuck");
        Ok(())
    };
    // SAFETY: the kernel touches no memory.
    unsafe { npu.launch(Some(foreign), kernel) }.unwrap();
    std::thread::scope(|scope| {
        let waiter = scope.spawn(|| device.synchronize());
        start.recv().unwrap();
        stream.run(&mut model, Gear::Fixed, [x.reads()], [y.writes()])?;
        drop(model);
        stream.callback(|| ())?;
        stream.callback(move || _ = finished.send(()))?;
        waiter.join().unwrap()
    })?;
    stream.synchronize()?;
    assert_eq!(y.to_vec()?, [2, 4]);
    Ok(())
}
