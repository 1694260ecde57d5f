use super::*;

fn record_external(rig: &Rig, event: RawEvent, stream: Option<RawStream>) -> HalResult<()> {
    // SAFETY: the mock checks the handles, at each launch too.
    unsafe { rig.record_external(event, stream.unwrap()) }
}

fn wait_external(rig: &Rig, stream: Option<RawStream>, event: RawEvent) -> HalResult<()> {
    // SAFETY: the mock checks the handles, at each launch too.
    unsafe { rig.wait_external(stream.unwrap(), event) }
}

#[test]
fn each_replay_waits_for_a_latch_and_resets_it() {
    let rig = Rig::new();
    let ([stream, signaller], latch, word) =
        (rig.streams(), rig.event(EXTERNAL), rig.zeroed_word());
    let graph = rig.capture(stream, || {
        // SAFETY: the handles are live.
        rig.wait(stream, latch).and(unsafe { rig.reset_event(latch, stream) }).unwrap();
        rig.add(stream, word, 1);
    });
    rig.replay(graph, stream).and(rig.replay(graph, stream)).unwrap();
    for signals in 0..=2 {
        rig.run_until_idle();
        assert_eq!(rig.peek(word), signals);
        rig.record(latch, signaller).unwrap();
    }
    assert_eq!(rig.sync_event(latch), code(207000));
}

#[test]
fn each_launch_is_a_record_for_a_stream_and_for_another_graph() {
    for seed in SEEDS {
        let rig = Rig::seeded(seed);
        let ([producer, plain, consumer], word) = (rig.streams(), rig.zeroed_word());
        let (events, copies) = ([(); 2].map(|()| rig.event(EX)), [(); 2].map(|()| rig.word()));
        let produce = rig.capture(producer, || {
            rig.add(producer, word, 1);
            events.into_iter().for_each(|event| record_external(&rig, event, producer).unwrap());
            // A wait is for the record, and not for the whole replay.
            rig.busy_for(producer, 1000);
        });
        let consume = rig.capture(consumer, || {
            wait_external(&rig, consumer, events[1]).unwrap();
            rig.copy_word(consumer, copies[1], word);
        });
        for round in 1..=2 {
            rig.replay(produce, producer).and(rig.wait(plain, events[0])).unwrap();
            rig.copy_word(plain, copies[0], word);
            rig.replay(consume, consumer).and(rig.sync(plain)).and(rig.sync(consumer)).unwrap();
            assert_eq!(copies.map(|copy| rig.peek(copy)), [round; 2]);
            assert_eq!(rig.now().as_secs(), u64::from(round) - 1);
        }
    }
}

#[test]
fn an_external_wait_is_for_the_latest_record_at_the_launch() {
    let rig = Rig::new();
    let ([stream, producer], event, gate) = (rig.streams(), rig.event(EX), rig.event(LATCH));
    let graph = rig.capture(stream, || wait_external(&rig, stream, event).unwrap());
    rig.replay(graph, stream).unwrap();
    rig.wait(producer, gate).and(rig.record(event, producer)).unwrap();
    assert_eq!(rig.sync(stream), Ok(()), "there was no record at the launch");

    rig.replay(graph, stream).unwrap();
    assert_eq!(rig.sync(stream), code(507046));
    rig.assert_message(&format!("which waits for a record on stream {:#x}", producer.unwrap().0));
    rig.record(gate, None).and(rig.sync(stream)).unwrap();
}

#[test]
fn the_record_of_an_aborted_launch_never_comes() {
    let rig = Rig::new();
    let ([stream, consumer], event) = (rig.streams(), rig.event(EX));
    let graph = rig.capture(stream, || record_external(&rig, event, stream).unwrap());
    rig.replay(graph, stream).and(rig.wait(consumer, event)).and(rig.abort(stream)).unwrap();
    assert_eq!(rig.sync(consumer), code(507046));
    rig.assert_message("waits for a dropped record");
}

#[test]
fn external_uses_have_the_vendors_limits() {
    let rig = Rig::new();
    let (stream, [event, recorded, idle]) = (rig.stream(), [(); 3].map(|()| rig.event(EX)));
    rig.record(recorded, None).unwrap();
    assert_eq!(record_external(&rig, idle, stream), code(107029));
    let graph = rig.capture(stream, || {
        assert_eq!(record_external(&rig, rig.event(EXTERNAL), stream), code(207000));
        assert_eq!(wait_external(&rig, stream, recorded), code(107000));
        assert_eq!(record_external(&rig, event, stream), Ok(()));
        assert_eq!(wait_external(&rig, stream, event), code(107000));
    });
    assert_eq!(rig.record(event, None), code(107000));
    assert_eq!([rig.replay(graph, stream), rig.sync_event(event)], [Ok(()), code(507000)]);

    // SAFETY: the mock checks the later use.
    unsafe { rig.destroy_event(event) }.unwrap();
    assert_eq!(rig.replay(graph, stream), code(107017));
}
