//! Seeded property tests of stream ordering, against two opinions that share no code with it.

mod graphs;
mod oracle;
mod play;
mod program;

use std::collections::BTreeSet;

use aclguard_core::internal::Policy;

use crate::ordering::oracle::Oracle;
use crate::ordering::play::{Run, play};
use crate::ordering::program::{Mix, generate};

#[test]
fn every_call_gets_the_verdict_of_a_brute_force_search() {
    let (mut racing, mut clean) = (0, 0);
    for seed in 0..3000 {
        let program =
            generate(seed, Mix { steps: 60, later_records: false, avoid_races: seed % 2 == 0 });
        let races = Oracle::of(&program).races();
        let expected: BTreeSet<_> = races.iter().map(|&(_, later)| later).collect();
        let reported = play(&program, 0, Policy::Imitate).races;
        assert_eq!(
            reported.iter().map(|&(judged, _)| judged).collect::<BTreeSet<_>>(),
            expected,
            "seed {seed}: {program:#?}"
        );
        assert!(
            reported.iter().all(|&(later, earlier)| races.contains(&(earlier, later))),
            "seed {seed}"
        );
        (racing, clean) = (racing + expected.len(), clean + usize::from(expected.is_empty()));
    }
    assert!(
        racing > 3000 && clean > 100,
        "the programs are too alike: {racing} racing calls, {clean} clean programs"
    );
}

/// With a wait before its record, which of two racing tasks is judged last depends on the order of
/// release. So each race must be reported on one of its two, and each report must be a race.
#[test]
fn waits_before_their_records_get_it_too() {
    let mut judged_on_release = 0;
    for seed in 0..3000 {
        let program =
            generate(seed, Mix { steps: 60, later_records: true, avoid_races: seed % 2 == 0 });
        let races = Oracle::of(&program).races();
        let reported = play(&program, 0, Policy::Imitate).races;
        for &(judged, other) in &reported {
            assert!(
                races.contains(&(judged.min(other), judged.max(other))),
                "seed {seed}: {judged} and {other} do not race in {program:#?}"
            );
            judged_on_release += usize::from(judged < other);
        }
        for (first, second) in races {
            assert!(
                reported.iter().any(|&(judged, _)| judged == first || judged == second),
                "seed {seed}: {first} and {second} race in {program:#?}"
            );
        }
    }
    assert!(judged_on_release > 100, "{judged_on_release}");
}

#[test]
fn a_program_judged_race_free_gives_the_same_bytes_under_every_seed() {
    let (mut clean, mut exposed) = (0, 0);
    for seed in 0..600 {
        let program = generate(
            seed,
            Mix { steps: 40, later_records: seed % 3 == 0, avoid_races: seed % 4 != 0 },
        );
        let Run { races, bytes } = play(&program, 0, Policy::Imitate);
        let varies =
            (1..12).any(|device_seed| play(&program, device_seed, Policy::Imitate).bytes != bytes);
        assert!(!(races.is_empty() && varies), "seed {seed}: {program:#?}");
        (clean, exposed) = (clean + usize::from(races.is_empty()), exposed + usize::from(varies));
    }
    assert!(clean > 100 && exposed > 50, "{clean} race-free programs, {exposed} whose bytes vary");
}

#[test]
fn what_is_left_after_refusing_every_race_gives_the_same_bytes_under_every_seed() {
    let mut refused = 0;
    for seed in 0..400 {
        let program = generate(seed, Mix { steps: 60, later_records: true, avoid_races: false });
        let first = play(&program, 0, Policy::Refuse);
        assert!(
            (1..8).all(|device_seed| play(&program, device_seed, Policy::Refuse) == first),
            "seed {seed}: {program:#?}"
        );
        refused += first.races.len();
    }
    assert!(refused > 400, "{refused}");
}
