use std::{ptr, thread};

use aclguard_hal::CaptureMode::{Global, Relaxed, ThreadLocal};

use super::*;

#[test]
fn a_capture_runs_nothing_and_takes_the_streams_that_wait_for_it() {
    let rig = Rig::new();
    let ([origin, joined, bystander], word) = (rig.streams(), rig.word());
    let mut statuses = Vec::new();
    let graph = rig.capture(origin, || {
        rig.order(origin, joined);
        rig.store(joined, word, 1);
        rig.order(joined, origin);
        statuses.extend([origin, joined, bystander].map(|stream| rig.status(stream)));
    });
    let (active, none) = (CaptureStatus::Active(graph), CaptureStatus::None);
    assert_eq!(statuses, [active, active, none]);
    assert_eq!([rig.status(origin), rig.status(joined)], [none; 2]);
    assert_eq!((rig.run_until_idle(), rig.peek(word)), (0, FRESH_WORD));
    assert_eq!((rig.stats().live.graphs, rig.stats().live.streams), (1, 3));
}

#[test]
fn a_refused_call_leaves_the_capture_good() {
    let rig = Rig::new();
    let ([origin, joined], event, memory) = (rig.streams(), rig.event(EX), rig.alloc(4));
    let (outside, default) = (rig.event(EX), rig.default_stream().ok());
    rig.record(outside, None).unwrap();
    assert_eq!((rig.end(origin), rig.begin(default, Global)), (code(107029), code(207000)));
    let graph = rig.capture(origin, || {
        rig.record(event, origin).and(rig.wait(joined, event)).unwrap();
        let CaptureStatus::Active(early) = rig.status(origin) else { panic!("not captured") };
        let upload = CopyKind::HostToDevice;
        // SAFETY: the mock checks the handles, and the source holds four bytes.
        let results = unsafe {
            [
                (rig.begin(joined, Global), 107027),
                (rig.end(joined).map(drop), 107036),
                (rig.sync(joined), 107027),
                (rig.query(origin).map(drop), 107027),
                (rig.synchronize_device(Timeout::Never), 107027),
                (rig.destroy_stream(joined.unwrap()), 107027),
                (rig.destroy_stream_force(origin.unwrap()), 107027),
                (rig.sync_event(event), 107028),
                (rig.query_event(event).map(drop), 107028),
                (rig.elapsed_time(outside, event).map(drop), 107028),
                (rig.wait(None, event), 107031),
                (rig.wait(origin, outside), 107024),
                (rig.record(rig.event(EventKind::Plain), origin), 207000),
                (rig.wait(origin, rig.event(LATCH)), 207000),
                (rig.reset_event(rig.event(LATCH), origin), 207000),
                (rig.memcpy_async(memory.as_ptr(), [0; 4].as_ptr(), 4, upload, origin), 107000),
                (rig.memcpy_async(memory.as_ptr(), [0; 4].as_ptr(), 4, upload, None), 107041),
                (rig.memset(memory.as_ptr(), 0, 4), 107030),
                (rig.replay(early, default), 107026),
                (rig.replay(early, origin), 107027),
                (rig.destroy(early), 107026),
            ]
        };
        for (index, (result, expected)) in results.into_iter().enumerate() {
            assert_eq!(result, code(expected), "call {index}");
        }
        rig.store(joined, memory.addr().get(), 7);
        rig.order(joined, origin);
    });
    rig.replay(graph, origin).and(rig.sync(origin)).and(rig.sync_event(event)).unwrap();
    assert_eq!(rig.peek(memory.addr().get()), 7);
}

#[test]
fn a_joined_stream_must_end_in_a_record_that_is_waited_for() {
    type Ending = fn(&Rig, [Option<RawStream>; 3]);
    let endings: [(Ending, bool); 4] = [
        (|_, _| {}, false),
        (|rig, [_, joined, _]| rig.record(rig.event(EX), joined).unwrap(), false),
        (
            |rig, [origin, joined, _]| {
                rig.order(joined, origin);
                rig.busy_for(joined, 1);
            },
            false,
        ),
        (
            |rig, [origin, joined, middle]| {
                rig.order(joined, middle);
                rig.order(middle, origin);
            },
            true,
        ),
    ];
    for (ending, joins) in endings {
        let rig = Rig::new();
        let streams @ [origin, joined, _] = rig.streams();
        rig.begin(origin, Global).unwrap();
        rig.order(origin, joined);
        ending(&rig, streams);
        assert_eq!(rig.end(origin).map(drop), if joins { Ok(()) } else { code(107025) });
        assert_eq!((rig.stats().live.graphs, rig.sync(joined)), (usize::from(joins), Ok(())));
    }
}

#[test]
fn a_wait_across_two_captures_invalidates_both() {
    let rig = Rig::new();
    let ([first, second, late], event) = (rig.streams(), rig.event(EX));
    rig.begin(first, Global).and(rig.begin(second, Global)).unwrap();
    rig.record(event, first).unwrap();
    assert_eq!([rig.wait(second, event), rig.wait(late, event)], [107032, 507000].map(code));
    assert_eq!([rig.end(first), rig.end(second)], [code(507903); 2]);
    rig.assert_message("the capture was invalidated: a wait would merge graphs");
}

#[test]
fn only_a_relaxed_capture_can_be_ended_by_another_thread() {
    for (mode, expected) in [(Global, code(107038)), (ThreadLocal, code(107038)), (Relaxed, Ok(()))]
    {
        let rig = Rig::new();
        let stream = rig.stream();
        rig.begin(stream, mode).unwrap();
        let end = || rig.set_device(0).and(rig.end(stream)).map(drop);
        assert_eq!(thread::scope(|scope| scope.spawn(end).join().unwrap()), expected);
        assert_eq!(rig.status(stream), CaptureStatus::None);
    }
}

/// Whether the calling thread can make a blocking copy in each of its own three modes.
fn may_copy(rig: &Rig, word: usize) -> [bool; 3] {
    let mut former = Global;
    [Global, ThreadLocal, Relaxed].map(|mode| {
        assert_eq!(rig.exchange_capture_mode(mode), Ok(former));
        former = mode;
        let (mut target, source) = ([0; 4], ptr::without_provenance(word));
        // SAFETY: `target` holds four bytes, and the mock checks the device's side.
        let result = unsafe { rig.memcpy(target.as_mut_ptr(), source, 4, CopyKind::DeviceToHost) };
        assert!(result.is_ok() || result == code(107030), "{result:?}");
        result.is_ok()
    })
}

#[test]
fn blocking_copies_follow_the_mode_table() {
    for (mode, own, other) in [
        (Global, [false, false, true], [false, true, true]),
        (ThreadLocal, [false, false, true], [true; 3]),
        (Relaxed, [true; 3], [true; 3]),
    ] {
        let rig = Rig::new();
        let word = rig.word();
        rig.begin(rig.stream(), mode).unwrap();
        let elsewhere = || rig.set_device(0).map(|()| may_copy(&rig, word));
        assert_eq!(thread::scope(|scope| scope.spawn(elsewhere).join().unwrap()), Ok(other));
        assert_eq!(may_copy(&rig, word), own, "{mode:?}");

        rig.create_context(0).and(rig.exchange_capture_mode(Global)).unwrap();
        assert_eq!(may_copy(&rig, word), [true; 3], "{mode:?} in another context");
    }
}

#[test]
fn a_graph_belongs_to_its_context_and_goes_with_it() {
    let rig = Rig::new();
    let [stream, open] = rig.streams();
    let (leaked, destroyed) = (rig.capture(stream, || {}), rig.capture(stream, || {}));
    assert_eq!([rig.destroy(destroyed), rig.destroy(destroyed)], [Ok(()), code(107017)]);
    rig.begin(open, Global).unwrap();

    rig.create_context(0).unwrap();
    assert_eq!([rig.replay(leaked, rig.stream()), rig.destroy(leaked)], [code(107004); 2]);
    assert_eq!(rig.begin(stream, Global), code(107003));

    rig.reset(0).unwrap();
    let stats = rig.stats();
    assert_eq!((stats.live.graphs, stats.live.streams, stats.invalid_releases), (0, 1, 1));
    assert_eq!((stats.reclaimed.graphs, stats.reclaimed.streams), (2, 2));
}
