//! A device wait holds its context's stream lock.

use std::thread;
use std::time::Duration;

use aclguard_hal::*;
use aclguard_hal_mock::MockNpu;

use crate::models::doubler;
use crate::rig::*;

/// Another thread waits in `wait` for a latch, which this one records once `call` has returned.
/// Returns the results of the call and of the wait.
fn call_during(
    rig: &Rig,
    wait: fn(&Rig) -> HalResult<()>,
    call: impl FnOnce() -> HalResult<()>,
) -> [HalResult<()>; 2] {
    let (latch, releasing) = (rig.event(LATCH), rig.stream());
    rig.busy_for(None, 1);
    rig.wait(None, latch).unwrap();
    thread::scope(|scope| {
        let waiter = scope.spawn(|| rig.set_device(0).and_then(|()| wait(rig)));
        // The kernel runs only inside the wait.
        while rig.stats().pending_tasks != 1 {
            thread::yield_now();
        }
        let result = call();
        rig.set_device(0).unwrap();
        rig.record(latch, releasing).unwrap();
        [result, waiter.join().unwrap()]
    })
}

fn device_wait(rig: &Rig) -> HalResult<()> {
    rig.synchronize_device(Timeout::Never)
}

/// Each call that needs the lock, with a rig that has a stream, a model and a graph for it.
fn for_each_call(rig: fn() -> Rig, test: impl Fn(&Rig, &dyn Fn() -> HalResult<()>)) {
    for index in 0..6 {
        let rig = rig().initialized();
        let (stream, model) = (rig.stream().unwrap(), rig.load(&doubler(&[1])).unwrap());
        let graph = rig.capture(Some(stream), || rig.busy_for(Some(stream), 1));
        // SAFETY: the mock checks the handles.
        test(&rig, &|| unsafe {
            match index {
                0 => rig.unload(model),
                1 => rig.load(&doubler(&[1])).map(drop),
                2 => rig.destroy_stream(stream),
                3 => rig.destroy_stream_force(stream),
                4 => rig.create_stream(0, StreamFlags::default()).map(drop),
                _ => rig.destroy_graph(graph),
            }
        });
    }
}

#[test]
fn a_call_that_needs_the_lock_returns_only_after_the_device_wait() {
    let rig = || Rig::with(MockNpu::builder().patience(Duration::from_millis(100)));
    for_each_call(rig, |rig, call| {
        let [_, waited] = call_during(rig, device_wait, call);
        assert_eq!(waited, code(507046));
    });
}

#[test]
fn a_stream_wait_holds_no_lock() {
    for_each_call(Rig::patient, |rig, call| {
        assert_eq!(call_during(rig, |rig| rig.sync(None), call), [Ok(()), Ok(())]);
    });
}

#[test]
fn each_context_has_its_own_lock() {
    let rig = Rig::patient();
    let call = || rig.create_context(0).and_then(|_| rig.create_stream(0, StreamFlags::default()));
    assert_eq!(call_during(&rig, device_wait, || call().map(drop)), [Ok(()), Ok(())]);
}

#[test]
fn a_host_function_cannot_take_the_lock_of_the_wait_that_runs_it() {
    let (rig, result) = (Rig::new(), std::sync::OnceLock::new());
    let create = || result.set(rig.create_stream(0, StreamFlags::default())).unwrap();
    let (callback, data) = as_callback(&create);
    // SAFETY: the closure outlives the wait.
    unsafe { rig.launch_host_func(callback, data, None) }.unwrap();
    assert_eq!((device_wait(&rig), result.get()), (Ok(()), Some(&code(507046))));
    rig.assert_message("a device wait holds the context's stream lock");
    assert!(rig.create_stream(0, StreamFlags::default()).is_ok());
}
