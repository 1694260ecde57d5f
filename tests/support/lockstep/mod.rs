//! Plays the calls that some bytes stand for on two validators, of which only one takes the fast
//! path for routine calls, and asserts that they agree. The fuzzer uses it too.

mod script;

use aclguard_core::internal::*;
use aclguard_core::{Chip, Finding, Rule, Site};
use aclguard_hal::{AclCode, RunMode};

use self::script::{Script, THREADS};

/// How often the fast path was taken.
#[derive(Default)]
pub struct Ways {
    /// The calls that took it.
    pub short: usize,
    /// The calls of the same kinds that did not.
    pub long: usize,
}

enum Begun {
    Short(Routine, Site),
    Long(Ticket),
}

/// A call that has not returned yet.
struct Pending {
    quick: Begun,
    thorough: Ticket,
    outcome: Outcome,
}

struct Pair<'s> {
    quick: Validator<'s>,
    thorough: Validator<'s>,
}

/// Of several equally recent conflicts, the two may name different ones.
type Verdict = (Rule, Site, Option<AclCode>);

fn verdict(finding: Finding) -> Verdict {
    assert!(!format!("{finding:#}").is_empty());
    (finding.rule(), finding.site(), finding.code())
}

fn findings_of<T>(step: impl FnOnce(&mut Sink<'_>) -> T) -> (T, Vec<Verdict>) {
    let mut findings = Vec::new();
    (step(&mut |finding| findings.push(verdict(finding))), findings)
}

fn refusal<T>(begun: &Result<T, Halt>) -> Option<Verdict> {
    match begun.as_ref().err()? {
        Halt::Misuse(finding) => Some(verdict(*finding)),
        Halt::Full(full) => panic!("{full}"),
    }
}

impl Pair<'_> {
    #[expect(clippy::result_large_err, reason = "it is the validator's own result")]
    fn begin(&mut self, call: &Call<'_>, origin: Origin) -> Option<(Begun, Ticket)> {
        let (thorough, expected) = findings_of(|it| self.thorough.begin_in_full(call, origin, it));
        let (quick, found) = findings_of(|sink| match self.quick.begin_routine(call, &origin) {
            // The checker takes the one way, and the safe API the other.
            Some(routine) if origin.thread == 0 => Ok(Begun::Long(routine.into_ticket(origin))),
            Some(routine) => Ok(Begun::Short(routine, origin.site)),
            None => self.quick.begin_in_full(call, origin, sink).map(Begun::Long),
        });
        assert_eq!(found, expected, "{call:?}");
        assert_eq!(refusal(&quick), refusal(&thorough), "{call:?}");
        quick.ok().zip(thorough.ok())
    }

    fn finish(&mut self, Pending { quick, thorough, outcome }: Pending) {
        let expected = findings_of(|sink| self.thorough.finish(thorough, outcome, sink)).1;
        let ((), found) = findings_of(|sink| match quick {
            Begun::Short(routine, site) => self.quick.finish_routine(routine, site, outcome),
            Begun::Long(ticket) => _ = self.quick.finish(ticket, outcome, sink),
        });
        assert_eq!(found, expected);
    }
}

/// Panics if the validators disagree.
pub fn play(bytes: &[u8], ways: &mut Ways) {
    let mut script = Script::new(bytes);
    let settings = Settings {
        chip: Chip::all().nth(script.below(32)),
        devices: 2,
        run_mode: if script.below(8) == 7 { RunMode::Device } else { RunMode::Host },
        policy: script.pick(&[Policy::Refuse, Policy::Imitate, Policy::Observe]),
    };
    let [quick, thorough] = [(); 2].map(|()| Validator::new(settings, Lent::growing()));
    let (mut pair, mut operands) = (Pair { quick, thorough }, Vec::new());
    let mut pending: [Option<Pending>; THREADS] = Default::default();
    while let Some((call, origin)) = script.next_call(&mut operands) {
        let earlier = &mut pending[origin.thread as usize];
        earlier.take().into_iter().for_each(|call| pair.finish(call));
        let begun = pair.begin(&call, origin);
        if Routine::may_take(&call) && origin.thread != 0 {
            let is_short = matches!(begun, Some((Begun::Short(..), _)));
            *(if is_short { &mut ways.short } else { &mut ways.long }) += 1;
        }
        let Some((quick, thorough)) = begun else { continue };
        let call = Pending { quick, thorough, outcome: script.outcome(&call, origin) };
        if script.returns_at_once() {
            pair.finish(call);
        } else {
            *earlier = Some(call);
        }
    }
}
