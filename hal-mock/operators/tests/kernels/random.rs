//! No arguments make a kernel panic, or touch a byte that is no element of its tensors.

use std::panic::catch_unwind;

use fastrand::Rng;

use crate::calls::stored;
use crate::disturbed::{Draft, Outcome};

/// These make up to about five changes.
const MOST_BYTES: usize = 24;

fn rounds() -> u64 {
    std::env::var("ACLGUARD_KERNEL_ROUNDS").map_or(150, |it| it.parse().unwrap())
}

#[test]
fn disturbed_calls_are_refused_or_run() {
    let (mut refused, mut finished, mut failures) = (0, 0, Vec::new());
    for (number, draft) in (0..).zip(stored().iter().map(Draft::new)) {
        assert!(matches!(draft.attempt(), Outcome::Finished), "{draft:?}");
        for seed in number * rounds()..(number + 1) * rounds() {
            let mut rng = Rng::with_seed(seed);
            let bytes: Vec<_> = (0..rng.usize(1..=MOST_BYTES)).map(|_| rng.u8(..)).collect();
            let draft = draft.disturbed(&bytes);
            match catch_unwind(|| draft.attempt()) {
                Ok(Outcome::Refused) => refused += 1,
                Ok(Outcome::Finished) => finished += 1,
                Ok(Outcome::TooLarge | Outcome::Stopped) => {}
                Err(_) => {
                    failures.push(format!("seed {seed}: {draft:?}"));
                    break;
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(finished > refused / 4 && refused > finished / 4, "{finished} ran, {refused} did not");
}
