use aclguard_hal::*;

use crate::rig::*;

#[test]
fn a_stream_of_another_context_can_be_waited_for_but_not_used() {
    let rig = Rig::new();
    let (stream, word) = (rig.stream(), rig.word());
    rig.store(stream, word, 1);
    rig.create_context(0).unwrap();

    assert_eq!(rig.run(stream, |_| Ok(())), code(107003));
    assert_eq!(rig.abort(stream), code(107003));
    // SAFETY: the stream is live.
    assert_eq!(unsafe { rig.destroy_stream(stream.unwrap()) }, code(107003));

    rig.synchronize_device(Timeout::Never).unwrap();
    assert_eq!(rig.peek(word), FRESH_WORD);
    rig.sync(stream).unwrap();
    assert_eq!(rig.peek(word), 1);
}

#[test]
fn a_device_wait_covers_every_stream_of_the_context() {
    let rig = Rig::new();
    let words = [None, rig.stream(), rig.stream()].map(|stream| {
        let word = rig.word();
        rig.store(stream, word, 1);
        word
    });
    rig.synchronize_device(Timeout::Never).unwrap();
    assert_eq!(words.map(|word| rig.peek(word)), [1; 3]);
}

#[test]
fn destroying_waits_and_forcing_drops() {
    let rig = Rig::new();
    let (waited, forced, word) = (rig.stream(), rig.stream(), rig.word());
    rig.store(waited, word, 1);
    // SAFETY: the mock checks the handles.
    unsafe {
        rig.destroy_stream(waited.unwrap()).unwrap();
        rig.store(forced, word, 2);
        rig.destroy_stream_force(forced.unwrap()).unwrap();
        assert_eq!(rig.destroy_stream(rig.default_stream().unwrap()), code(107000));
    }
    assert_eq!((rig.run_until_idle(), rig.peek(word)), (0, 1));
}

#[test]
fn a_stuck_stream_survives_its_destruction() {
    let rig = Rig::new();
    let stream = rig.stream();
    rig.wait(stream, rig.event(LATCH)).unwrap();
    // SAFETY: the stream is live both times.
    unsafe {
        assert_eq!(rig.destroy_stream(stream.unwrap()), code(507046));
        assert_eq!(rig.destroy_stream_force(stream.unwrap()), Ok(()));
    }
}

#[test]
fn an_abort_leaves_the_stream_usable_and_strands_its_waiters() {
    let rig = Rig::new();
    let (aborted, waiter, event, word) = (rig.stream(), rig.stream(), rig.event(EX), rig.word());
    rig.store(aborted, word, 1);
    rig.record(event, aborted).unwrap();
    rig.wait(waiter, event).unwrap();
    rig.abort(aborted).unwrap();

    assert_eq!((rig.sync(aborted), rig.peek(word)), (Ok(()), FRESH_WORD));
    assert_eq!(rig.sync_event(event), code(107023));
    assert_eq!(rig.sync(waiter), code(507046));
    rig.assert_message("waits for a dropped record");

    rig.store(aborted, word, 2);
    assert_eq!((rig.sync(aborted), rig.peek(word)), (Ok(()), 2));
}

#[test]
fn timeouts_are_checked() {
    let rig = Rig::new();
    for millis in [0, -2, i32::MIN] {
        assert_eq!(rig.synchronize_device(Timeout::Millis(millis)), code(107000));
        assert_eq!(rig.process_report(Timeout::Millis(millis)), code(100000));
    }
    for millis in [-1, 1, i32::MAX] {
        assert_eq!(rig.synchronize_device(Timeout::Millis(millis)), Ok(()));
    }
}
