//! Plays the calls that some bytes stand for on a validator. The fuzzer uses it too.

mod script;

use aclguard_core::internal::*;
use aclguard_core::{Chip, Finding};
use aclguard_hal::RunMode;

use self::script::{Script, THREADS};

/// What became of the queued copies, fills, launches, records and waits.
#[derive(Default)]
pub struct Tally {
    /// Those that drew no finding.
    pub clean: usize,
    /// Those that drew one.
    pub faulty: usize,
}

fn is_queued(call: &Call<'_>) -> bool {
    matches!(
        call,
        Call::Copy(CopyCall { stream: Some(_), .. })
            | Call::Fill(FillCall { stream: Some(_), .. })
            | Call::Launch { .. }
            | Call::RecordEvent { .. }
            | Call::WaitEvent { .. }
    )
}

fn assert_has_words(finding: Finding) {
    assert!(!format!("{finding:#}").is_empty());
}

/// Panics if the validator does, if a growing table is full, or if a finding has no words.
pub fn play(bytes: &[u8], tally: &mut Tally) {
    let mut script = Script::new(bytes);
    let settings = Settings {
        chip: Chip::all().nth(script.below(32)),
        devices: 2,
        run_mode: if script.below(8) == 7 { RunMode::Device } else { RunMode::Host },
        policy: script.pick(&[Policy::Refuse, Policy::Imitate, Policy::Observe]),
    };
    let (mut validator, mut operands) = (Validator::new(settings, Lent::growing()), Vec::new());
    let mut pending: [Option<(Ticket, Outcome)>; THREADS] = Default::default();
    while let Some((call, origin)) = script.next_call(&mut operands) {
        let earlier = &mut pending[origin.thread as usize];
        if let Some((ticket, outcome)) = earlier.take() {
            validator.finish(ticket, outcome, &mut assert_has_words);
        }
        let mut is_clean = true;
        let mut sink = |finding| {
            is_clean = false;
            assert_has_words(finding);
        };
        match validator.begin(&call, origin, &mut sink) {
            Ok(ticket) => {
                let outcome = script.outcome(&call, origin);
                if script.returns_at_once() {
                    validator.finish(ticket, outcome, &mut assert_has_words);
                } else {
                    *earlier = Some((ticket, outcome));
                }
            }
            Err(Halt::Misuse(finding)) => sink(finding),
            Err(Halt::Full(full)) => panic!("{full}"),
        }
        if is_queued(&call) {
            *(if is_clean { &mut tally.clean } else { &mut tally.faulty }) += 1;
        }
    }
}
