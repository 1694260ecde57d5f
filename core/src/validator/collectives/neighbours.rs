//! Compares the ranks within one process as they make their calls, so that a mismatch can be refused.
//!
//! This serves the safe API, which has no command to gather its events.

use alloc::boxed::Box;

use super::Collectives;
use super::problems::Problem;
use super::ranks::{Matcher, Operation, RankEvent};
use crate::validator::prelude::*;

/// A trait, so that only the safe API links this matcher.
pub(super) trait Neighbours: Send {
    fn take(&mut self, event: RankEvent, site: Site);

    fn objection(&self, member: u64, operation: &Operation) -> Option<Problem>;

    fn clear(&mut self);
}

impl Neighbours for Matcher<Site> {
    fn take(&mut self, event: RankEvent, site: Site) {
        Matcher::take(self, 0, event, site);
        // These come too late to refuse a call, and the backend fails it itself.
        _ = (self.take_findings(), self.take_limits());
    }

    fn objection(&self, member: u64, operation: &Operation) -> Option<Problem> {
        let (Problem::Differs { what, other, theirs, .. }, call) =
            self.would_differ((0, member), operation)?
        else {
            return None;
        };
        Some(Problem::Unlike { what, other, theirs, call })
    }

    fn clear(&mut self) {
        *self = Self::new(true);
    }
}

impl Collectives {
    pub(super) fn tell_neighbours(&mut self) {
        let Some(neighbours) = &mut self.neighbours else { return };
        self.events.drain(..).for_each(|(event, site)| neighbours.take(event, site));
        if self.communicators.len() == 0 {
            neighbours.clear();
        }
    }

    /// Rejects operations that differ from what another rank has queued in their place.
    pub(super) fn check_neighbours(
        &self,
        check: &mut Check,
        member: Option<u64>,
        operations: &[Operation],
    ) -> Step {
        let Some((neighbours, member)) = self.neighbours.as_ref().zip(member) else {
            return Ok(());
        };
        let objection = operations.iter().find_map(|it| neighbours.objection(member, it));
        objection.map_or(Ok(()), |problem| Err(check.reject(problem)))
    }
}

impl Validator<'_> {
    /// Keeps the events of ranks here from now on, in place of giving them out.
    pub(crate) fn compare_own_ranks(&mut self) {
        self.collectives.neighbours.get_or_insert_with(|| Box::new(Matcher::<Site>::new(true)));
    }
}
