use std::collections::BTreeSet;

use super::*;

/// A graph that waits for `gate`, if there is one, and then adds 1 and 2 to `word` in a group.
fn adder(rig: &Rig, gate: Option<RawEvent>, word: usize) -> (RawGraph, RawTaskGroup) {
    let (stream, mut group) = (rig.stream(), None);
    let graph = rig.capture(stream, || {
        gate.into_iter().for_each(|gate| rig.wait(stream, gate).unwrap());
        group = rig.group(stream, || add_each(rig, stream, word, &[1, 2])).ok();
    });
    (graph, group.unwrap())
}

fn add_each(rig: &Rig, stream: Option<RawStream>, word: usize, amounts: &[u32]) {
    amounts.iter().for_each(|amount| rig.add(stream, word, *amount));
}

#[test]
fn an_update_runs_no_kernel_and_changes_only_the_later_replays_of_its_stream() {
    let rig = Rig::new();
    let (stream, word) = (rig.stream(), rig.zeroed_word());
    let (graph, group) = adder(&rig, None, word);
    rig.replay(graph, stream).unwrap();
    rig.update(stream, group, || add_each(&rig, stream, word, &[10, 20])).unwrap();
    assert_eq!((rig.sync(stream), rig.peek(word)), (Ok(()), 3));
    rig.replay(graph, stream).and(rig.replay(graph, stream)).and(rig.sync(stream)).unwrap();
    assert_eq!(rig.peek(word), 63);
}

#[test]
fn an_update_reaches_a_launched_replay_that_waits_for_an_event() {
    for seed in SEEDS {
        let rig = Rig::seeded(seed);
        let ([stream, updater], gate, word) =
            (rig.streams(), rig.event(EXTERNAL), rig.zeroed_word());
        let (graph, group) = adder(&rig, Some(gate), word);
        rig.replay(graph, stream).unwrap();
        rig.run_until_idle();
        rig.update(updater, group, || add_each(&rig, updater, word, &[10, 20])).unwrap();
        rig.record(gate, updater).and(rig.sync(stream)).unwrap();
        assert_eq!(rig.peek(word), 30);
    }
}

#[test]
#[cfg_attr(miri, ignore = "needs many seeds")]
fn an_update_that_races_a_launch_changes_any_of_the_kernels() {
    let sums = BTreeSet::from_iter((0..200).map(|seed| {
        let rig = Rig::seeded(seed);
        let ([stream, updater], word) = (rig.streams(), rig.zeroed_word());
        let (graph, group) = adder(&rig, None, word);
        rig.update(updater, group, || add_each(&rig, updater, word, &[10, 20])).unwrap();
        rig.replay(graph, stream).and(rig.sync(stream)).unwrap();
        rig.peek(word)
    }));
    assert_eq!(sums, BTreeSet::from([3, 12, 21, 30]));
}

#[test]
fn an_update_takes_as_many_kernels_as_the_group_has_and_nothing_else() {
    let rig = Rig::new();
    let ([stream, other], word) = (rig.streams(), rig.zeroed_word());
    let (graph, group) = adder(&rig, None, word);
    let too_many = rig.update(stream, group, || {
        assert_eq!([rig.fill(stream, word, 0), rig.replay(graph, stream)], [code(507009); 2]);
        assert_eq!([stream, other].map(|on| rig.update(on, group, || {})), [code(107033); 2]);
        add_each(&rig, stream, word, &[10, 20]);
        assert_eq!(rig.run(stream, |_| Ok(())), code(507000));
    });
    let too_few = rig.update(stream, group, || rig.add(stream, word, 100));
    // SAFETY: the stream is live.
    let unpaired = unsafe { rig.end_update(stream.unwrap()) };
    assert_eq!([too_many, too_few, unpaired], [Ok(()), code(507000), code(107033)]);
    rig.replay(graph, stream).and(rig.sync(stream)).unwrap();
    assert_eq!(rig.peek(word), 120);

    rig.capture(stream, || assert_eq!(rig.update(stream, group, || {}), code(107027)));
}

#[test]
fn an_update_of_a_destroyed_graph_faults() {
    let rig = Rig::new();
    let (stream, word) = (rig.stream(), rig.word());
    let (graph, group) = adder(&rig, None, word);
    rig.update(stream, group, || add_each(&rig, stream, word, &[10, 20])).unwrap();
    rig.destroy(graph).unwrap();
    assert_eq!([rig.sync(stream), rig.update(stream, group, || {})], [507013, 107017].map(code));
}

#[test]
fn a_copy_in_a_group_or_a_task_beside_it_invalidates_the_capture() {
    for (inside, expected) in [(true, 507009), (false, 107034)] {
        let rig = Rig::new();
        let ([origin, side], word) = (rig.streams(), rig.word());
        rig.begin(origin, CaptureMode::Global).unwrap();
        rig.order(origin, side);
        rig.order(side, origin);
        let stream = if inside { origin } else { side };
        let group = rig.group(origin, || assert_eq!(rig.fill(stream, word, 0), code(expected)));
        assert_eq!((group, rig.end(origin)), (code(expected), code(507903)));
    }
}

#[test]
fn a_group_needs_a_capture_and_must_close_within_it() {
    let rig = Rig::new();
    let stream = rig.stream();
    assert_eq!(rig.group(stream, || {}), code(107029));
    rig.begin(stream, CaptureMode::Global).unwrap();
    // SAFETY: the stream is live.
    unsafe {
        assert_eq!(rig.end_group(stream.unwrap()), code(107033));
        assert_eq!([(); 2].map(|()| rig.begin_group(stream.unwrap())), [Ok(()), code(107033)]);
    }
    assert_eq!((rig.end(stream), rig.stats().live.graphs), (code(107033), 0));
}
