use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::OnceLock;
use std::thread;
use std::time::Duration;

use aclguard_hal::*;
use aclguard_hal_mock::MockNpu;

use crate::rig::*;

const _: () = {
    const fn shareable<T: Hal + Clone + Send + Sync + UnwindSafe + RefUnwindSafe + 'static>() {}
    shareable::<MockNpu>();
};

/// Returns once another thread's wait has run all the tasks that it can.
fn until_pending(rig: &Rig, tasks: usize) {
    while rig.stats().pending_tasks != tasks {
        thread::yield_now();
    }
}

fn sync_elsewhere(rig: &Rig, stream: Option<RawStream>) -> thread::JoinHandle<HalResult<()>> {
    let rig = rig.clone();
    thread::spawn(move || rig.set_device(0).and_then(|()| rig.sync(stream)))
}

#[test]
fn a_record_on_one_thread_releases_a_wait_on_another() {
    let rig = Rig::patient();
    let (stream, latch, source, target) = (rig.stream(), rig.event(LATCH), rig.word(), rig.word());
    rig.busy_for(stream, 1);
    rig.wait(stream, latch).unwrap();
    rig.copy_word(stream, target, source);
    let waiter = sync_elsewhere(&rig, stream);
    until_pending(&rig, 2);

    rig.store(None, source, 7);
    rig.record(latch, None).unwrap();
    assert_eq!((waiter.join().unwrap(), rig.peek(target)), (Ok(()), 7));
}

#[test]
fn two_threads_take_turns_through_notifies() {
    const ROUNDS: u32 = if cfg!(miri) { 4 } else { 500 };
    let rig = Rig::patient();
    let (ping, pong, word) =
        (rig.create_notify().unwrap(), rig.create_notify().unwrap(), rig.word());
    rig.store(None, word, 0);
    // SAFETY: the notify is live.
    unsafe { rig.record_notify(ping, None) }.unwrap();
    thread::scope(|scope| {
        for (mine, theirs, parity) in [(ping, pong, 0), (pong, ping, 1)] {
            let rig = &rig;
            scope.spawn(move || {
                rig.create_context(0).unwrap();
                for round in 0..ROUNDS {
                    // SAFETY: the notify is live.
                    unsafe { rig.wait_notify(mine, None) }.unwrap();
                    rig.sync(None).unwrap();
                    assert_eq!(rig.peek(word), 2 * round + parity);
                    rig.store(None, word, 2 * round + parity + 1);
                    // SAFETY: the notify is live.
                    unsafe { rig.record_notify(theirs, None) }.unwrap();
                }
            });
        }
    });
    rig.run_until_idle();
    assert_eq!(rig.peek(word), 2 * ROUNDS);
}

#[test]
fn a_wait_ends_once_the_subscribed_thread_has_served_the_callback() {
    let (rig, served_on) = (Rig::patient(), OnceLock::new());
    let stream = rig.stream();
    let note = || served_on.set(thread::current().id()).unwrap();
    let (function, data) = as_callback(&note);
    // SAFETY: the stream is live, and `note` outlives the call that serves it.
    unsafe {
        rig.subscribe_report(rig.thread_id().unwrap(), stream).unwrap();
        rig.launch_callback(function, data, true, stream).unwrap();
    }
    thread::scope(|scope| {
        scope.spawn(|| {
            rig.set_device(0).unwrap();
            assert_eq!(rig.process_report(Timeout::Millis(1)), code(107012));
            assert_eq!(rig.sync(stream), Ok(()));
            assert!(served_on.get().is_some());
        });
        assert_eq!(rig.process_report(Timeout::Never), Ok(()));
    });
    assert_eq!(served_on.get(), Some(&thread::current().id()));
}

#[test]
fn a_serving_thread_wakes_for_a_launch_and_ends_when_unsubscribed() {
    let (calls, rig) = (Counter::default(), Rig::patient());
    let server = rig.thread_id().unwrap();
    // SAFETY: the default stream is live.
    unsafe { rig.subscribe_report(server, None) }.unwrap();
    thread::scope(|scope| {
        // SAFETY: the default stream is live, and the counter outlives the NPU.
        scope.spawn(|| unsafe {
            rig.set_device(0).unwrap();
            rig.launch_callback(Counter::bump, calls.data(), true, None).unwrap();
            rig.sync(None).unwrap();
            rig.unsubscribe_report(server, None).unwrap();
        });
        assert_eq!(rig.process_report(Timeout::Never), Ok(()));
        assert_eq!(rig.process_report(Timeout::Never), code(107012));
    });
    assert_eq!(calls.get(), 1);
}

#[test]
fn a_kernel_that_runs_on_another_thread_holds_its_stream_and_no_other() {
    let rig = Rig::patient();
    let (stream, word) = (rig.stream(), rig.word());
    let gate = rig.gated_store(stream, word, 1);
    let runner = sync_elsewhere(&rig, stream);
    gate.wait();

    rig.busy_for(None, 1);
    assert_eq!((rig.sync(None), rig.query(stream)), (Ok(()), Ok(false)));
    assert_eq!(rig.synchronize_device(Timeout::Millis(1)), code(507046));

    gate.wait();
    assert_eq!((rig.sync(stream), rig.peek(word)), (Ok(()), 1));
    assert_eq!(runner.join().unwrap(), Ok(()));
}

#[test]
fn an_abort_ends_another_threads_wait() {
    let rig = Rig::patient();
    rig.busy_for(None, 1);
    rig.wait(None, rig.event(LATCH)).unwrap();
    let waiter = sync_elsewhere(&rig, None);
    until_pending(&rig, 1);
    rig.abort(None).unwrap();
    assert_eq!(waiter.join().unwrap(), code(107023));
}

#[test]
fn dropped_tasks_do_not_end_before_the_running_one() {
    let rig = Rig::patient();
    let (event, word) = (rig.event(EX), rig.word());
    let gate = rig.gated_store(None, word, 1);
    rig.record(event, None).unwrap();
    let runner = sync_elsewhere(&rig, None);
    gate.wait();

    rig.abort(None).unwrap();
    // SAFETY: the event is live.
    assert_eq!(unsafe { rig.query_event(event) }, Ok(false));
    gate.wait();
    assert_eq!((rig.sync_event(event), rig.peek(word)), (code(107023), 1));
    assert_eq!(runner.join().unwrap(), code(107023));
}

#[test]
fn a_kernel_loses_its_memory_access_with_its_stream() {
    let rig = Rig::patient();
    let (stream, word) = (rig.stream(), rig.word());
    let gate = rig.gated_store(stream, word, 1);
    let runner = sync_elsewhere(&rig, stream);
    gate.wait();
    // SAFETY: the stream is live.
    unsafe { rig.destroy_stream_force(stream.unwrap()) }.unwrap();
    gate.wait();
    assert_eq!((runner.join().unwrap(), rig.peek(word)), (code(107023), FRESH_WORD));
}

#[test]
fn a_wait_that_nobody_helps_gives_up_after_the_patience() {
    let rig = Rig::with(MockNpu::builder().patience(Duration::from_millis(5)));
    let latch = rig.event(LATCH);
    rig.wait(None, latch).unwrap();
    assert_eq!(rig.sync(None), code(507046));
    rig.assert_message("waits for a latch");

    rig.record(latch, rig.stream()).unwrap();
    assert_eq!(rig.sync(None), Ok(()));
}

#[test]
fn a_timeout_holds_even_with_endless_patience() {
    let rig = Rig::with(MockNpu::builder().patience(Duration::MAX));
    let latch = rig.event(LATCH);
    rig.wait(None, latch).unwrap();
    assert_eq!(rig.synchronize_device(Timeout::Millis(2)), code(507046));

    rig.abort(None).unwrap();
    rig.busy_for(None, 1);
    rig.wait(None, latch).unwrap();
    let waiter = sync_elsewhere(&rig, None);
    until_pending(&rig, 1);
    rig.record(latch, rig.stream()).unwrap();
    assert_eq!(waiter.join().unwrap(), Ok(()));
}

#[test]
fn the_patience_does_not_run_out_while_a_task_is_running() {
    let rig = Rig::with(MockNpu::builder().patience(Duration::from_millis(1)));
    let (stream, word) = (rig.stream(), rig.word());
    let gate = rig.gated_store(stream, word, 7);
    let runner = sync_elsewhere(&rig, stream);
    gate.wait();
    // A timeout still holds.
    assert_eq!(rig.synchronize_device(Timeout::Millis(5)), code(507046));
    let waiter = sync_elsewhere(&rig, stream);
    thread::sleep(Duration::from_millis(100));
    gate.wait();
    assert_eq!([runner, waiter].map(|it| it.join().unwrap()), [Ok(()), Ok(())]);
    assert_eq!(rig.peek(word), 7);
}

#[test]
fn a_task_that_is_itself_stuck_in_a_wait_does_not_count_as_running() {
    let (rig, result) = (Rig::new(), OnceLock::new());
    let wait_for_itself = || result.set(rig.sync(None)).unwrap();
    let (callback, data) = as_callback(&wait_for_itself);
    // SAFETY: the closure outlives the wait.
    unsafe { rig.launch_host_func(callback, data, None) }.unwrap();
    assert_eq!((rig.sync(None), result.get()), (Ok(()), Some(&code(507046))));
}
