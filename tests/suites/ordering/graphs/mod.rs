//! The same two opinions on programs that capture, replay and update graphs.

mod expansion;
mod oracle;
mod play;
mod program;
mod verdicts;

use std::collections::BTreeMap;

use aclguard_core::internal::Policy;

use self::oracle::Oracle;
use self::program::{GraphStep, Mix, generate};
use self::verdicts::Comparison;

/// Counts the programs of each kind, to show that a test met them all.
#[derive(Debug, Default)]
struct Tally(BTreeMap<&'static str, usize>);

impl Tally {
    fn add(&mut self, kinds: impl IntoIterator<Item = &'static str>) {
        kinds.into_iter().for_each(|kind| *self.0.entry(kind).or_default() += 1);
    }

    #[track_caller]
    fn assert_met(&self, kinds: usize, least: usize) {
        assert!(self.0.len() == kinds && self.0.values().all(|&count| count >= least), "{self:#?}");
    }
}

/// What the replays of a program exercise.
fn features(program: &[GraphStep], oracle: &Oracle) -> Vec<&'static str> {
    let nodes = oracle.run.nodes.iter().enumerate().filter(|(_, node)| node.is_replayed());
    let mut features = Vec::new();
    for (index, node) in nodes {
        let GraphStep::Launch { graph, .. } = program[node.call] else { unreachable!() };
        let written = oracle.run.work(index).map_or(node.task.written, |task| task.written);
        features.push(match node.task.step {
            GraphStep::RecordExternal { .. } => "external record",
            GraphStep::WaitExternal { .. } => "external wait",
            GraphStep::RecordLatch { .. } => "latch record",
            GraphStep::WaitLatch { .. } => "latch wait",
            _ if written > node.call => "update of a launched replay",
            _ if written != node.task.written => "update",
            _ if oracle.graphs[graph].is_forked() => "several streams",
            _ => "one stream",
        });
    }
    features.sort_unstable();
    features.dedup();
    features
}

const FEATURES: usize = 8;

fn mix(seed: u64, rarity_of_races: u32, frees: bool) -> Mix {
    Mix { external_events: seed & 1 == 1, latches: seed & 6 != 0, frees, rarity_of_races }
}

fn listing(program: &[GraphStep]) -> String {
    program.iter().enumerate().map(|(call, step)| format!("\n{call}: {step:?}")).collect()
}

#[test]
fn every_call_gets_the_verdict_of_a_search_over_expanded_replays() {
    let (mut faulty, mut clean) = (Tally::default(), Tally::default());
    for seed in 0..4000 {
        let rarity = [2, 8, 25, 25, 200][seed as usize % 5];
        let (program, oracle) = generate(seed, mix(seed, rarity, seed % 3 == 0));
        let findings = play::findings(&program);
        let mut comparison = Comparison::new(&program, &oracle, &findings);
        if let Err(problem) = comparison.compare() {
            panic!("seed {seed}: {problem}{}", listing(&program));
        }
        faulty.add(comparison.agreed);
        if findings.is_empty() {
            clean.add(features(&program, &oracle));
        }
    }
    faulty.assert_met(14, 10);
    clean.assert_met(FEATURES, 10);
}

#[test]
fn a_race_free_replay_gives_the_bytes_of_its_tasks_under_every_seed() {
    let (mut clean, mut exposed) = (Tally::default(), 0);
    for seed in 0..800 {
        let (program, oracle) =
            generate(seed, mix(seed, if seed % 5 == 0 { 4 } else { 200 }, false));
        if !oracle.rival_launches.is_empty() || !oracle.run.lost_signals.is_empty() {
            continue;
        }
        let direct = crate::ordering::play::play(&oracle.flattened(), 0, Policy::Imitate).bytes;
        let differs = (0..6).any(|device_seed| play::bytes(&program, device_seed) != direct);
        // The oracle's races cover the known gap of updates in a graph with several streams.
        if play::findings(&program).is_empty() && oracle.races().is_empty() {
            assert!(!differs, "seed {seed}: {}", listing(&program));
            clean.add(features(&program, &oracle));
        }
        exposed += usize::from(differs);
    }
    clean.assert_met(FEATURES, 10);
    assert!(exposed > 30, "only {exposed} programs show their races in their bytes");
}
