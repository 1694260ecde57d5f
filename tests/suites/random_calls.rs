//! The validator on the scripts that its fuzzer plays.

use aclguard_tests::random_calls::{Tally, play};

#[test]
fn random_scripts_cause_no_panic_and_every_finding_has_words() {
    let mut tally = Tally::default();
    for seed in 0..20_000 {
        let mut bytes = [0; 3000];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        play(&bytes, &mut tally);
    }
    let Tally { clean, faulty } = tally;
    assert!(clean > 100_000 && faulty > 100_000, "one kind is hardly tried: {clean} and {faulty}");
}
