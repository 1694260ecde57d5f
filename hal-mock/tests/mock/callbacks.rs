use std::sync::OnceLock;

use aclguard_hal::*;

use crate::rig::*;

const BRIEFLY: Timeout = Timeout::Millis(1);

/// A rig whose default stream the calling thread serves.
fn subscribed() -> Rig {
    let rig = Rig::new();
    // SAFETY: the default stream is live.
    unsafe { rig.subscribe_report(rig.thread_id().unwrap(), None) }.unwrap();
    rig
}

#[test]
fn a_stream_has_one_subscriber_and_a_callback_needs_it() {
    let (calls, rig) = (Counter::default(), Rig::new());
    let me = rig.thread_id().unwrap();
    // SAFETY: the default stream is live, and so is the counter.
    unsafe {
        assert_eq!(rig.launch_callback(Counter::bump, calls.data(), true, None), code(107015));
        assert_eq!(rig.process_report(BRIEFLY), code(107012));
        assert_eq!(rig.unsubscribe_report(me, None), code(107011));

        assert_eq!(rig.subscribe_report(me, None), Ok(()));
        assert_eq!(rig.subscribe_report(me, None), code(107011));
        assert_eq!(rig.process_report(BRIEFLY), code(507012));
        assert_eq!(rig.unsubscribe_report(me + 1, None), code(107012));
        assert_eq!(rig.unsubscribe_report(me, None), Ok(()));
    }
    assert_eq!(calls.get(), 0);
}

#[test]
fn a_blocking_callback_runs_between_the_tasks_around_it() {
    let (rig, seen) = (subscribed(), OnceLock::new());
    let word = rig.word();
    let look = || seen.set((rig.run_until_idle(), rig.peek(word))).unwrap();
    let (function, data) = as_callback(&look);
    rig.store(None, word, 1);
    // SAFETY: `look` outlives the call that serves it.
    unsafe { rig.launch_callback(function, data, true, None) }.unwrap();
    rig.store(None, word, 2);

    assert_eq!((rig.process_report(BRIEFLY), seen.get()), (Ok(()), Some(&(0, 1))));
    assert_eq!((rig.sync(None), rig.peek(word)), (Ok(()), 2));
}

#[test]
fn a_wait_does_not_cover_callbacks_that_do_not_block() {
    let (calls, rig) = (Counter::default(), subscribed());
    for _ in 0..2 {
        // SAFETY: the counter outlives the NPU.
        unsafe { rig.launch_callback(Counter::bump, calls.data(), false, None) }.unwrap();
    }
    assert_eq!((rig.sync(None), calls.get(), rig.stats().pending_tasks), (Ok(()), 0, 2));
    assert_eq!((rig.process_report(BRIEFLY), calls.get()), (Ok(()), 2));
    assert_eq!((rig.process_report(BRIEFLY), calls.get()), (code(507012), 2));
}

#[test]
fn a_callback_behind_slow_work_is_not_due_yet() {
    let (calls, rig) = (Counter::default(), subscribed());
    rig.busy_for(None, 15);
    // SAFETY: the counter outlives the NPU.
    unsafe { rig.launch_callback(Counter::bump, calls.data(), false, None) }.unwrap();
    assert_eq!((rig.process_report(Timeout::Millis(10)), calls.get()), (code(507012), 0));
    assert_eq!((rig.process_report(Timeout::Millis(10)), calls.get()), (Ok(()), 1));
}

#[test]
fn a_thread_that_waits_behind_its_own_callback_is_told_so() {
    let (calls, rig) = (Counter::default(), subscribed());
    // SAFETY: the counter outlives the NPU.
    unsafe { rig.launch_callback(Counter::bump, calls.data(), true, None) }.unwrap();
    assert_eq!(rig.sync(None), code(507046));
    rig.assert_message("to serve a callback");

    rig.abort(None).unwrap();
    assert_eq!(rig.sync(None), Ok(()));
    assert_eq!((rig.process_report(BRIEFLY), calls.get()), (code(507012), 0));
}

#[test]
fn destroying_a_stream_unsubscribes_it() {
    let rig = Rig::new();
    let stream = rig.stream();
    // SAFETY: the stream is live.
    unsafe {
        rig.subscribe_report(rig.thread_id().unwrap(), stream).unwrap();
        rig.destroy_stream(stream.unwrap()).unwrap();
    }
    assert_eq!(rig.process_report(Timeout::Never), code(107012));
}

#[test]
fn a_host_function_may_use_other_streams_but_cannot_wait_for_its_own() {
    let (rig, seen) = (Rig::new(), OnceLock::new());
    let (own, other, word) = (rig.stream(), rig.stream(), rig.word());
    let reenter = || {
        rig.store(other, word, rig.peek(word) + 1);
        seen.set([rig.sync(other), rig.sync(own)]).unwrap();
    };
    let (function, data) = as_callback(&reenter);
    rig.store(own, word, 1);
    // SAFETY: `reenter` outlives the wait that runs it.
    unsafe { rig.launch_host_func(function, data, own) }.unwrap();

    assert_eq!((rig.sync(own), rig.peek(word)), (Ok(()), 2));
    assert_eq!(seen.get(), Some(&[Ok(()), code(507046)]));
    rig.assert_message("has not returned");
}

#[test]
#[cfg(unix)]
fn a_threads_id_is_its_pthread_handle() {
    use std::os::unix::thread::JoinHandleExt;

    let rig = Rig::new();
    let thread = std::thread::spawn(move || rig.thread_id().unwrap());
    let handle = thread.as_pthread_t() as usize;
    assert_eq!(thread.join().unwrap(), handle as u64);
}
