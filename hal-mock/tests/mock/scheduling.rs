use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use aclguard_hal::*;

use crate::rig::*;

/// One stream produces a word and another copies it, with or without an event between them.
fn hand_over(seed: u64, ordered: bool) -> u32 {
    let rig = Rig::seeded(seed);
    let (producer, consumer, source, target) = (rig.stream(), rig.stream(), rig.word(), rig.word());
    rig.store(producer, source, 1);
    if ordered {
        let event = rig.event(EventKind::Plain);
        rig.record(event, producer).and(rig.wait(consumer, event)).unwrap();
    }
    rig.copy_word(consumer, target, source);
    rig.synchronize_device(Timeout::Never).unwrap();
    rig.peek(target)
}

#[test]
fn a_missing_wait_gives_different_bytes_under_different_seeds_and_the_same_under_one() {
    let results = || SEEDS.map(|seed| hand_over(seed, false)).collect::<Vec<_>>();
    let first = results();
    assert_eq!(first, results());
    assert_eq!(BTreeSet::from_iter(first), BTreeSet::from([1, FRESH_WORD]));
}

#[test]
fn with_the_wait_every_seed_gives_the_right_bytes() {
    assert!(SEEDS.into_iter().all(|seed| hand_over(seed, true) == 1));
}

#[test]
fn a_long_stream_that_a_wait_does_not_cover_may_run_first_in_part_or_not_at_all() {
    let reached = BTreeSet::from_iter(SEEDS.map(|seed| {
        let rig = Rig::seeded(seed);
        let (other, word) = (rig.stream(), rig.word());
        (1..=20).for_each(|count| rig.store(other, word, count));
        rig.busy_for(None, 1);
        rig.sync(None).unwrap();
        rig.peek(word)
    }));
    assert!(reached.contains(&FRESH_WORD) && reached.contains(&20), "{reached:?}");
    assert!(reached.range(1..20).next().is_some(), "{reached:?}");
}

#[test]
#[cfg_attr(miri, ignore = "needs many seeds")]
fn every_interleaving_occurs_and_keeps_each_streams_order() {
    let orders = BTreeSet::from_iter((0..200).map(|seed| {
        let (rig, log) = (Rig::seeded(seed), Arc::new(Mutex::new(String::new())));
        for (stream, names) in [(rig.stream(), ['a', 'b']), (rig.stream(), ['X', 'Y'])] {
            for name in names {
                let log = Arc::clone(&log);
                rig.run(stream, move |_| {
                    log.lock().unwrap().push(name);
                    Ok(())
                })
                .unwrap();
            }
        }
        rig.synchronize_device(Timeout::Never).unwrap();
        log.lock().unwrap().clone()
    }));
    assert_eq!(Vec::from_iter(orders), ["XYab", "XaYb", "XabY", "aXYb", "aXbY", "abXY"]);
}

#[test]
fn a_wait_stops_as_soon_as_its_condition_holds() {
    let rig = Rig::new();
    let (event, word) = (rig.event(MARKER), rig.word());
    rig.store(None, word, 1);
    rig.record(event, None).unwrap();
    rig.store(None, word, 2);
    assert_eq!(rig.peek(word), FRESH_WORD);

    rig.sync_event(event).unwrap();
    rig.sync(rig.stream()).unwrap();
    assert_eq!((rig.peek(word), rig.stats().pending_tasks), (1, 1));
}

#[test]
fn each_query_runs_one_task() {
    let rig = Rig::new();
    let event = rig.event(EventKind::Plain);
    rig.busy_for(None, 1);
    rig.record(event, None).unwrap();
    rig.busy_for(None, 1);
    rig.busy_for(None, 1);
    // SAFETY: the event is live.
    let polls = [(); 3].map(|()| unsafe { rig.query_event(event) }.unwrap());
    assert_eq!(polls, [false, true, true]);
    assert_eq!([rig.query(None), rig.query(None)], [Ok(false), Ok(true)]);
}

#[test]
fn stepping_runs_what_can_run_and_leaves_the_rest() {
    let rig = Rig::new();
    (0..3).for_each(|_| rig.busy_for(None, 1));
    rig.wait(None, rig.event(LATCH)).unwrap();
    assert!(rig.step());
    assert_eq!(rig.run_until_idle(), 2);
    assert_eq!((rig.step(), rig.stats().pending_tasks), (false, 1));
}

#[test]
#[cfg_attr(miri, ignore = "thousands of tasks")]
fn a_stream_that_refills_itself_starves_no_wait() {
    fn refill(rig: &Rig, stream: Option<RawStream>) -> HalResult<()> {
        let inner = rig.clone();
        rig.run(stream, move |_| refill(&inner, stream))
    }
    for seed in 0..16 {
        let rig = Rig::seeded(seed);
        let endless = rig.stream();
        refill(&rig, endless).unwrap();
        rig.busy_for(None, 1);
        assert_eq!(rig.sync(None), Ok(()));
        rig.abort(endless).unwrap();
    }
}
