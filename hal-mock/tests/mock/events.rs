use aclguard_hal::*;

use crate::rig::*;

#[test]
fn a_wait_refers_to_the_record_before_it_even_once_the_event_is_gone() {
    for kind in [EventKind::Plain, EX] {
        let rig = Rig::new();
        let (producer, consumer, stuck) = (rig.stream(), rig.stream(), rig.stream());
        let (event, source, target) = (rig.event(kind), rig.word(), rig.word());
        rig.store(producer, source, 1);
        rig.record(event, producer).unwrap();
        rig.wait(consumer, event).unwrap();
        rig.copy_word(consumer, target, source);

        rig.wait(stuck, rig.event(LATCH)).unwrap();
        rig.record(event, stuck).unwrap();
        // SAFETY: the event is live.
        unsafe { rig.destroy_event(event) }.unwrap();

        assert_eq!((rig.sync(consumer), rig.peek(target)), (Ok(()), 1));
        assert_eq!(rig.record(event, None), code(107017));
    }
}

#[test]
fn each_kind_has_its_own_answers_before_a_record() {
    let ex_marker = EventKind::Ex(EventFlags::TIME_LINE);
    for (kind, complete, wait, reset) in [
        (EventKind::Plain, false, code(107000), Ok(())),
        (EX, true, Ok(()), code(207000)),
        (LATCH, false, Ok(()), Ok(())),
        (MARKER, false, code(207000), code(207000)),
        (ex_marker, true, code(207000), code(207000)),
    ] {
        let rig = Rig::new();
        let event = rig.event(kind);
        // SAFETY: the event is live.
        unsafe {
            assert_eq!(rig.query_event(event), Ok(complete), "{kind:?}");
            assert_eq!(rig.reset_event(event, None), reset, "{kind:?}");
        }
        assert_eq!(rig.sync_event(event), Ok(()), "{kind:?}");
        assert_eq!(rig.wait(None, event), wait, "{kind:?}");
        assert_eq!(rig.sync(None).is_ok(), kind != LATCH, "{kind:?}");
    }
}

#[test]
fn an_event_needs_a_flag_that_says_what_it_is() {
    let rig = Rig::new();
    assert_eq!(rig.create_event(EventKind::WithFlag(EventFlags(0))), code(107000));
    assert_eq!(rig.create_event(EventKind::Ex(EventFlags(1 << 20))), code(107000));
}

#[test]
fn a_latch_stays_open_from_a_later_record_until_its_reset() {
    let rig = Rig::new();
    let (stream, latch) = (rig.stream(), rig.event(LATCH));
    rig.wait(stream, latch).unwrap();
    assert_eq!(rig.query(stream), Ok(false));

    rig.record(latch, None).unwrap();
    rig.wait(stream, latch).unwrap();
    assert_eq!(rig.sync(stream), Ok(()));

    // SAFETY: both handles are live.
    unsafe { rig.reset_event(latch, stream) }.unwrap();
    rig.wait(stream, latch).unwrap();
    assert_eq!(rig.sync(stream), code(507046));
}

#[test]
fn a_notify_releases_one_wait() {
    let rig = Rig::new();
    let (stream, notify) = (rig.stream(), rig.create_notify().unwrap());
    // SAFETY: the mock checks the handles.
    unsafe {
        rig.wait_notify(notify, stream).unwrap();
        rig.record_notify(notify, None).unwrap();
        assert_eq!(rig.sync(stream), Ok(()));

        rig.wait_notify(notify, stream).unwrap();
        assert_eq!(rig.sync(stream), code(507046));
        rig.assert_message("waits for a notify");

        rig.destroy_notify(notify).unwrap();
        assert_eq!(rig.record_notify(notify, None), code(107017));
    }
}

#[test]
fn a_stuck_wait_names_each_link_of_the_chain() {
    let rig = Rig::new();
    let (first, second, event) = (rig.stream(), rig.stream(), rig.event(EventKind::Plain));
    rig.wait(first, rig.event(LATCH)).unwrap();
    rig.record(event, first).unwrap();
    rig.wait(second, event).unwrap();

    assert_eq!(rig.sync(second), code(507046));
    let (first, second) = (first.unwrap().0, second.unwrap().0);
    assert_eq!(
        rig.message(),
        format!(
            "aclrtSynchronizeStream returned 507046 (ACL_ERROR_RT_STREAM_SYNC_TIMEOUT): gave up \
             waiting: stream {second:#x} waits for a record on stream {first:#x}; stream \
             {first:#x} waits for a latch event that no record has set"
        )
    );
    assert_eq!(rig.sync_event(event), code(507047));
}
