//! Waits as futures, under an executor that only parks its thread.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use aclguard_core::hal::AclCode;
use aclguard_core::{Device, Error, Gear, Hal, Invalid, Result, Rule, Runtime, storage};

use crate::models::{doubler, load};
use crate::{assert_clean, broken_rule, invalid, npu, on_every_npu};

struct Unpark(Thread, AtomicBool);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.1.store(true, SeqCst);
        self.0.unpark();
    }
}

/// It polls only when it is woken, so a lost wake-up hangs the test.
fn block_on<T>(future: impl IntoFuture<Output = T>) -> T {
    let (mut future, unpark) =
        (pin!(future.into_future()), Arc::new(Unpark(thread::current(), false.into())));
    loop {
        if let Poll::Ready(output) =
            future.as_mut().poll(&mut Context::from_waker(&unpark.clone().into()))
        {
            return output;
        }
        while !unpark.1.swap(false, SeqCst) {
            thread::park();
        }
    }
}

fn awaits_a_stream_and_an_event(device: &Device<'_, impl Hal>, fills: u8) -> Result<()> {
    let (stream, mut event) = (device.stream()?, device.event()?);
    let (mut buffer, mut early, mut late) =
        (device.buffer::<u8>(4)?, device.pinned(4)?, device.pinned(4)?);
    stream.copy(&buffer, &mut early)?;
    stream.record(&mut event)?;
    (1..=fills).try_for_each(|value| stream.fill(&mut buffer, value))?;
    stream.copy(&buffer, &mut late)?;
    block_on(&event)?;
    assert_eq!(early.as_slice()?, [0; 4]);
    assert_eq!(broken_rule(late.as_slice()), Rule::RaceHost);
    block_on(&stream)?;
    assert_eq!(late.as_slice()?, [fills; 4]);
    Ok(())
}

#[test]
fn an_await_orders_what_a_wait_would() {
    // So many tasks outlast the polls that need no timer.
    on_every_npu(|_, device| awaits_a_stream_and_an_event(&device, 24));
}

#[test]
fn awaiting_needs_no_allocator() {
    let (npu, mut storage) = (npu(1), storage! { events: 2 });
    awaits_a_stream_and_an_event(
        &Runtime::with_storage(&npu, &mut storage).unwrap().device(0).unwrap(),
        3,
    )
    .unwrap();
    assert_clean(&npu);
}

#[test]
fn a_dropped_future_leaves_its_buffers_protected() {
    on_every_npu(|npu, device| {
        let (stream, mut model) = (device.stream()?, load(&device, doubler(npu, &[2]))?);
        let (x, mut y) = (device.buffer_from(&[1, 2])?, device.buffer::<i32>(2)?);
        let mut run =
            Box::pin(stream.run_async(&mut model, Gear::Fixed, [x.reads()], [y.writes()]));
        assert!(run.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
        drop((run, x));
        assert_eq!(broken_rule(y.to_vec()), Rule::OutputReadEarly);
        block_on(&stream)?;
        assert_eq!(y.to_vec()?, [2, 4]);
        Ok(())
    });
}

#[test]
fn a_refused_run_and_a_failed_task_come_out_of_the_await() {
    on_every_npu(|npu, device| {
        let (stream, mut model) = (device.stream()?, load(&device, doubler(npu, &[2]))?);
        let (x, mut y) = (device.buffer_from(&[1, 2])?, device.buffer::<i32>(2)?);
        let mut run =
            |gear| block_on(stream.run_async(&mut model, gear, [x.reads()], [y.writes()]));
        assert_eq!(invalid(run(Gear::Batch(1))), Invalid::NoGears);
        npu.fail_task(1, AclCode::RT_AICORE_EXCEPTION).unwrap();
        let Err(Error::Device(error)) = run(Gear::Fixed) else { panic!("the fault was lost") };
        assert_eq!(error.to_string().matches(&error.code().0.to_string()).count(), 1, "{error}");
        let created = npu.stats().created;
        run(Gear::Fixed)?;
        assert_eq!((npu.stats().created, y.to_vec()?), (created, vec![2, 4]));
        Ok(())
    });
}
