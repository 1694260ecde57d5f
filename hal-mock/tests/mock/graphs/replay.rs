use std::collections::BTreeSet;
use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;

use super::*;

/// Issues a random program of kernels, copies and fills on three streams. Each task is ordered after
/// the last ones that used its words, and otherwise free.
fn issue_program(rig: &Rig, program: u64, streams: [Option<RawStream>; 3], words: [usize; 6]) {
    let (mut random, origin) = (Rng::with_seed(program), streams[0]);
    streams[1..].iter().for_each(|stream| rig.order(origin, *stream));
    let mut last_user = [origin; 6];
    for _ in 0..24 {
        let (stream, salt) = (streams[random.usize(..3)], random.u8(..));
        let to = random.usize(..6);
        let from = (to + random.usize(1..6)) % 6;
        for word in [to, from] {
            if last_user[word] != stream {
                rig.order(std::mem::replace(&mut last_user[word], stream), stream);
            }
        }
        let (to, from) = (words[to], words[from]);
        match random.u8(..8) {
            0 => rig.fill(stream, to, salt),
            // SAFETY: the mock checks its own memory.
            1 => unsafe {
                let (to, from) = (ptr::without_provenance_mut(to), ptr::without_provenance(from));
                rig.memcpy_async(to, from, 4, CopyKind::DeviceToDevice, stream)
            },
            _ => rig.run(stream, move |kernel| {
                let mixed = kernel.read::<u32>(to)?.wrapping_mul(31) ^ kernel.read::<u32>(from)?;
                kernel.write(to, mixed.wrapping_add(salt.into()))
            }),
        }
        .unwrap();
    }
    streams[1..].iter().for_each(|stream| rig.order(*stream, origin));
}

#[test]
fn a_replay_gives_the_same_bytes_as_the_same_tasks_issued_directly() {
    let outcome = |program, seed, captured: bool| {
        let rig = Rig::seeded(seed);
        let (streams, words) = (rig.streams(), [(); 6].map(|()| rig.word()));
        let issue = || issue_program(&rig, program, streams, words);
        let graph = captured.then(|| rig.capture(streams[0], issue));
        for round in 0..3 {
            rig.store(streams[0], words[0], round);
            graph.map_or_else(issue, |graph| rig.replay(graph, streams[0]).unwrap());
        }
        rig.sync(streams[0]).unwrap();
        words.map(|word| rig.peek(word))
    };
    let mut distinct = BTreeSet::new();
    for program in SEEDS {
        let direct = outcome(program, 0, false);
        for seed in 0..if cfg!(miri) { 1 } else { 8 } {
            assert_eq!(outcome(program, seed, true), direct, "program {program}, seed {seed}");
        }
        distinct.insert(direct);
    }
    assert_eq!(distinct.len(), SEEDS.count());
}

#[test]
fn a_missing_edge_in_a_graph_gives_different_bytes_under_different_seeds() {
    let results = BTreeSet::from_iter(SEEDS.map(|seed| {
        let rig = Rig::seeded(seed);
        let ([origin, side], source, target) = (rig.streams(), rig.word(), rig.word());
        let graph = rig.capture(origin, || {
            rig.order(origin, side);
            rig.store(side, source, 1);
            rig.copy_word(origin, target, source);
            rig.order(side, origin);
        });
        rig.replay(graph, origin).and(rig.sync(origin)).unwrap();
        rig.peek(target)
    }));
    assert_eq!(results, BTreeSet::from([1, FRESH_WORD]));
}

#[test]
fn a_replay_is_one_task_that_takes_as_long_as_its_longest_path() {
    let rig = Rig::new();
    let [origin, side, launcher] = rig.streams();
    let graph = rig.capture(origin, || {
        rig.order(origin, side);
        rig.busy_for(side, 5);
        rig.busy_for(origin, 3);
        rig.order(side, origin);
    });
    // SAFETY: the streams are live, and not used again.
    unsafe { rig.destroy_stream(origin.unwrap()).and(rig.destroy_stream(side.unwrap())) }.unwrap();
    rig.busy_for(launcher, 1);
    rig.replay(graph, launcher).and(rig.replay(graph, launcher)).unwrap();
    assert_eq!(rig.stats().pending_tasks, 3);
    rig.sync(launcher).unwrap();
    assert_eq!((rig.now(), rig.stats().pending_tasks), (Duration::from_millis(11), 0));
}

#[test]
fn replays_of_one_graph_on_two_streams_take_turns() {
    for seed in SEEDS {
        let rig = Rig::seeded(seed);
        let ([first, second], total, scratch) = (rig.streams(), rig.zeroed_word(), rig.word());
        let graph = rig.capture(first, || {
            rig.copy_word(first, scratch, total);
            rig.add(first, scratch, 1);
            rig.copy_word(first, total, scratch);
        });
        rig.replay(graph, first).and(rig.replay(graph, second)).unwrap();
        rig.synchronize_device(Timeout::Never).unwrap();
        assert_eq!(rig.peek(total), 2);
    }
}

#[test]
fn each_replay_calls_the_captured_callbacks() {
    let (rig, hosted, reported) = (Rig::new(), Counter::default(), Counter::default());
    let [origin, launcher] = rig.streams();
    // SAFETY: the stream is live, and the counters outlive the replays.
    let graph = rig.capture(origin, || unsafe {
        rig.subscribe_report(rig.thread_id().unwrap(), origin).unwrap();
        rig.launch_host_func(Counter::bump, hosted.data(), origin).unwrap();
        rig.launch_callback(Counter::bump, reported.data(), true, origin).unwrap();
    });
    for round in 1..=2 {
        rig.replay(graph, launcher).unwrap();
        assert_eq!(rig.sync(launcher), code(507046));
        rig.assert_message("to serve a callback");
        rig.process_report(Timeout::Never).and(rig.sync(launcher)).unwrap();
        assert_eq!((hosted.get(), reported.get()), (round, round));
    }
}

#[test]
fn a_replay_faults_on_memory_that_was_freed_after_the_capture() {
    let rig = Rig::new();
    let (stream, memory) = (rig.stream(), rig.alloc(4));
    let graph = rig.capture(stream, || rig.fill(stream, memory.addr().get(), 1).unwrap());
    // SAFETY: the mock checks the later use.
    unsafe { rig.free(memory) }.unwrap();
    assert_eq!([rig.replay(graph, stream), rig.sync(stream)], [Ok(()), code(507013)]);
}

#[test]
fn an_injected_fault_hits_one_task_of_one_replay() {
    let rig = Rig::new();
    let (stream, word) = (rig.stream(), rig.zeroed_word());
    rig.fail_task(4, AclCode(507034)).unwrap();
    let graph = rig.capture(stream, || [1, 10].into_iter().for_each(|n| rig.add(stream, word, n)));
    let results = [(); 3].map(|()| rig.replay(graph, stream).and(rig.sync(stream)));
    assert_eq!((results, rig.peek(word)), ([Ok(()), code(507034), Ok(())], 23));
}

#[test]
fn in_stop_mode_a_fault_ends_the_replay() {
    let rig = Rig::new();
    let (stream, word) = (rig.stream(), rig.word());
    let graph = rig.capture(stream, || {
        rig.store(stream, 8, 1);
        rig.store(stream, word, 1);
    });
    // SAFETY: the stream is live.
    unsafe { rig.set_failure_mode(stream, FailureMode::Stop) }.unwrap();
    rig.replay(graph, stream).and(rig.replay(graph, stream)).unwrap();
    assert_eq!(rig.sync(stream), code(507015));
    assert_eq!((rig.run_until_idle(), rig.peek(word), rig.destroy(graph)), (0, FRESH_WORD, Ok(())));
}

#[test]
fn a_stuck_replay_is_explained_keeps_its_graph_and_can_be_aborted() {
    let rig = Rig::new();
    let ([origin, side, other], gate, word) =
        (rig.streams(), rig.event(EXTERNAL), rig.zeroed_word());
    let graph = rig.capture(origin, || {
        rig.order(origin, side);
        rig.wait(side, gate).unwrap();
        rig.order(side, origin);
        rig.add(origin, word, 1);
    });
    rig.replay(graph, origin).unwrap();
    rig.run_until_idle();
    rig.replay(graph, other).unwrap();
    assert_eq!(rig.sync(other), code(507046));
    let (stuck, handle) = (origin.unwrap().0, graph.0);
    rig.assert_message(&format!(
        "waits for another replay of graph {handle:#x}; stream {stuck:#x} replays graph \
         {handle:#x}, which waits for a latch event that no record has set"
    ));
    assert_eq!(rig.destroy(graph), code(107037));

    rig.abort(origin).and(rig.record(gate, origin)).and(rig.destroy(graph)).unwrap();
    assert_eq!((rig.peek(word), rig.stats().pending_tasks), (1, 0));
}

#[test]
fn a_reset_in_the_middle_of_a_replay_releases_the_closures() {
    let (rig, token) = (Rig::new(), Arc::new(()));
    let (stream, held) = (rig.stream(), Arc::clone(&token));
    let graph = rig.capture(stream, || {
        rig.wait(stream, rig.event(EXTERNAL)).unwrap();
        let reentrant = CallsOnDrop(rig.clone());
        let run = move |_: &mut aclguard_hal_mock::KernelContext<'_>| {
            let _captured = (&reentrant, &held);
            Ok(())
        };
        rig.group(stream, || rig.run(stream, run).unwrap()).unwrap();
    });
    rig.replay(graph, stream).and(rig.replay(graph, stream)).unwrap();
    rig.run_until_idle();
    assert_eq!(Arc::strong_count(&token), 2);
    rig.reset(0).unwrap();
    assert_eq!((Arc::strong_count(&token), rig.stats().pending_tasks), (1, 0));
}

/// Deadlocks if it is dropped under the NPU's lock.
struct CallsOnDrop(Rig);

impl Drop for CallsOnDrop {
    fn drop(&mut self) {
        self.0.stats();
    }
}
