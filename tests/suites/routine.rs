//! The fast path for routine calls changes no verdict.

use aclguard_tests::lockstep::{Ways, play};

#[test]
fn both_ways_agree_on_random_calls() {
    let mut ways = Ways::default();
    for seed in 0..20_000 {
        let mut bytes = [0; 3000];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        play(&bytes, &mut ways);
    }
    let Ways { short, long } = ways;
    assert!(short > 100_000 && long > 100_000, "one way is hardly tried: {short} and {long}");
}
