use std::time::Duration;

use aclguard_hal::*;

use crate::rig::*;

const fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

#[test]
fn streams_overlap_and_an_event_joins_their_timelines_under_every_seed() {
    for seed in SEEDS {
        let rig = Rig::seeded(seed);
        let (first, second, event) = (rig.stream(), rig.stream(), rig.event(EX));
        rig.busy_for(first, 30);
        rig.record(event, first).unwrap();
        rig.busy_for(first, 100);
        rig.busy_for(second, 20);
        rig.wait(second, event).unwrap();
        rig.busy_for(second, 5);
        assert_eq!(rig.now(), Duration::ZERO);

        rig.sync(second).unwrap();
        assert_eq!(rig.now(), millis(35));
        rig.synchronize_device(Timeout::Never).unwrap();
        assert_eq!(rig.now(), millis(130));
    }
}

#[test]
fn a_task_starts_no_earlier_than_its_launch() {
    let rig = Rig::new();
    let idle = rig.stream();
    rig.busy_for(None, 10);
    rig.run_until_idle();
    rig.busy_for(idle, 1);
    assert_eq!((rig.query(idle), rig.now()), (Ok(true), millis(11)));
}

#[test]
fn transfers_cost_by_size() {
    let rig = Rig::new();
    let (device, pinned) = (rig.alloc(20_000).as_ptr(), rig.malloc_host(20_000).unwrap().as_ptr());
    // SAFETY: both allocations are large enough, and stay live.
    unsafe {
        rig.memcpy(device, pinned, 10_000, CopyKind::HostToDevice).unwrap();
        assert_eq!(rig.now(), Duration::from_micros(2));
        rig.memcpy_async(device, pinned, 20_000, CopyKind::HostToDevice, None).unwrap();
    }
    rig.sync(None).unwrap();
    assert_eq!(rig.now(), Duration::from_micros(5));
}

#[test]
fn elapsed_time_is_the_difference_of_two_records_that_have_run() {
    let rig = Rig::new();
    let (start, end) = (rig.event(MARKER), rig.event(EventKind::Plain));
    // SAFETY: the events are live.
    let elapsed = |from, to| unsafe { rig.elapsed_time(from, to) };
    assert_eq!(elapsed(start, end), code(507000));

    rig.busy_for(None, 3);
    rig.record(start, None).unwrap();
    rig.busy_for(None, 12);
    rig.record(end, None).unwrap();
    assert_eq!(elapsed(start, end), code(107006));

    rig.sync_event(end).unwrap();
    assert_eq!([elapsed(start, end), elapsed(end, start)], [Ok(12.0), Ok(-12.0)]);
}

#[test]
fn a_timed_wait_expires_in_virtual_time_and_leaves_later_work_queued() {
    let rig = Rig::new();
    let (event, word) = (rig.event(EX), rig.word());
    rig.busy_for(None, 25);
    rig.store(None, word, 1);
    rig.record(event, None).unwrap();
    // SAFETY: the event is live.
    unsafe {
        assert_eq!(rig.synchronize_stream(None, Timeout::Millis(10)), code(507046));
        assert_eq!(rig.synchronize_event(event, Timeout::Millis(10)), code(507047));
    }
    assert_eq!((rig.now(), rig.stats().pending_tasks), (millis(20), 2));
    assert_eq!((rig.synchronize_device(Timeout::Millis(10)), rig.peek(word)), (Ok(()), 1));
}

#[test]
fn time_saturates() {
    let rig = Rig::new();
    for _ in 0..2 {
        rig.run(None, |kernel| {
            kernel.set_duration(Duration::MAX);
            Ok(())
        })
        .unwrap();
    }
    assert_eq!((rig.sync(None), rig.now()), (Ok(()), Duration::MAX));
    assert_eq!(rig.peek(rig.word()), FRESH_WORD);
}
