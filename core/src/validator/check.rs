//! The findings of the call that is being judged.

use super::call::Handle;
use super::{Origin, Policy};
use crate::finding::{Answer, AnyProblem, Sink};
use crate::{Finding, Full, Severity, Site, TableKind};

/// No call breaks more rules than this at once.
const MOST_PROBLEMS: usize = 8;

pub(super) enum Stop {
    /// The runtime refuses the call, for the last problem.
    Rejected,
    /// As `Rejected`, for a call that programs make to learn just that. It draws no finding.
    Probed,
    /// The call has no effect: the policy refuses it, it is known to have failed, or we cannot
    /// tell what the driver makes of it.
    NoEffect,
    Full(Full),
}

impl From<Full> for Stop {
    fn from(full: Full) -> Self {
        Self::Full(full)
    }
}

impl From<TableKind> for Stop {
    fn from(table: TableKind) -> Self {
        Self::Full(Full(table))
    }
}

pub(super) type Step<T = ()> = Result<T, Stop>;

fn is_error(problem: &AnyProblem) -> bool {
    problem.rule.severity() == Severity::Error
}

pub(super) struct Check<'a, 'b> {
    pub thread: u64,
    pub site: Site,
    pub context: Option<Handle>,
    has_failed: bool,
    policy: Policy,
    problems: heapless::Vec<AnyProblem, MOST_PROBLEMS>,
    /// It takes the findings on other calls, which this one brings to light.
    pub sink: &'a mut Sink<'b>,
}

impl<'a, 'b> Check<'a, 'b> {
    #[inline]
    pub fn new(
        Origin { thread, site, has_failed, context }: Origin,
        policy: Policy,
        sink: &'a mut Sink<'b>,
    ) -> Self {
        Self { thread, site, context, has_failed, policy, problems: heapless::Vec::new(), sink }
    }

    /// Notes a problem that the runtime lets pass. A call draws each rule once.
    // Inlined, this and `reject` would keep room for a whole problem in each handler's frame.
    #[cold]
    #[inline(never)]
    pub fn flag(&mut self, problem: impl Into<AnyProblem>) {
        self.add(&problem.into());
    }

    /// Notes the problem for which the runtime refuses the call.
    #[cold]
    #[inline(never)]
    pub fn reject(&mut self, problem: impl Into<AnyProblem>) -> Stop {
        self.add_last(&problem.into());
        Stop::Rejected
    }

    fn add_last(&mut self, problem: &AnyProblem) {
        if let Some(same) = self.problems.iter().position(|other| other.rule == problem.rule) {
            self.problems.swap_remove(same);
        }
        self.problems.truncate(MOST_PROBLEMS - 1);
        self.add(problem);
    }

    /// Notes the problem with which the runtime answers a probe.
    pub fn answer(&mut self, problem: impl Into<AnyProblem>) -> Stop {
        self.reject(problem);
        Stop::Probed
    }

    /// Rejects a call whose failure changes the runtime's state. A refused call never gets there.
    pub fn reject_and(
        &mut self,
        problem: impl Into<AnyProblem>,
        change: impl FnOnce(&mut Self),
    ) -> Stop {
        if !self.refuses() {
            change(self);
        }
        self.reject(problem)
    }

    /// Rejects the call unless `holds`.
    #[cfg_attr(feature = "std", inline(always))]
    pub fn require(&mut self, holds: bool, problem: impl Into<AnyProblem>) -> Step<()> {
        if holds { Ok(()) } else { Err(self.reject(problem)) }
    }

    fn add(&mut self, problem: &AnyProblem) {
        if self.problems.iter().all(|other| other.rule != problem.rule) {
            _ = self.problems.push(*problem);
        }
    }

    /// Puts a more telling problem in the place of each for which `better` has one.
    pub fn refine(&mut self, better: impl Fn(AnyProblem) -> Option<AnyProblem>) {
        self.problems
            .iter_mut()
            .for_each(|problem| *problem = better(*problem).unwrap_or(*problem));
    }

    #[inline]
    pub fn has_problems(&self) -> bool {
        !self.problems.is_empty()
    }

    pub fn has(&self, rule: crate::Rule) -> bool {
        self.problems.iter().any(|problem| problem.rule == rule)
    }

    /// The checks are over: may the call change state?
    #[inline]
    pub fn proceed(&self) -> Step<()> {
        if self.has_failed { Err(Stop::NoEffect) } else { self.proceed_even_if_failed() }
    }

    /// As [`proceed`](Self::proceed), for calls whose failure tells something too.
    #[inline]
    pub fn proceed_even_if_failed(&self) -> Step<()> {
        if self.refuses() && self.problems.iter().any(is_error) {
            Err(Stop::NoEffect)
        } else {
            Ok(())
        }
    }

    /// Whether a call with an error never reaches the runtime.
    pub fn refuses(&self) -> bool {
        self.policy == Policy::Refuse
    }

    /// Hands out the findings, and returns the one that stops the call.
    #[inline]
    pub fn report(&mut self, stop: Option<&Stop>) -> Option<Finding> {
        if self.problems.is_empty() { None } else { self.report_problems(stop) }
    }

    #[cold]
    #[inline(never)]
    fn report_problems(&mut self, stop: Option<&Stop>) -> Option<Finding> {
        let rejection = match stop {
            Some(Stop::Probed) if !self.refuses() => {
                return self.problems.last().map(|&answer| Finding::new(answer, self.site));
            }
            Some(Stop::Rejected | Stop::Probed) => self.problems.last(),
            _ => None,
        };
        let finding = |problem: &AnyProblem| {
            let mut finding = Finding::new(*problem, self.site);
            match (rejection, problem.answer) {
                // A call has one answer, whatever else is wrong with it.
                (Some(rejection), _) => *finding.answer_mut() = rejection.answer,
                (None, Answer::Undetected | Answer::Unreliable) if self.has_failed => {
                    *finding.answer_mut() = Answer::Driver;
                }
                (None, _) => {}
            }
            finding
        };
        if stop.is_some() && self.policy == Policy::Refuse {
            return self.problems.iter().find(|problem| is_error(problem)).map(finding);
        }
        self.problems.iter().map(finding).for_each(&mut *self.sink);
        rejection.map(finding)
    }
}
