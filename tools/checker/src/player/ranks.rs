//! The player's share in comparing ranks.

use aclguard_core::internal::{Matcher, RankEvent};
use aclguard_core::{Rule, Site};

use super::{Outlet, Player};
use crate::ranks::{RankCall, describe, note_limits};

impl Player<'_> {
    /// Makes up the handles of the `HcclCommInitAll` that has just returned, and returns the first `count`.
    pub fn name_communicators(&mut self, count: u64) -> Vec<u64> {
        let mut handles = Vec::new();
        let addresses = std::iter::repeat_with(|| {
            let address = self.next_address;
            self.next_address = address.wrapping_add(64);
            handles.push(address);
            address
        });
        self.validator.name_communicators(addresses);
        self.compare_ranks();
        handles.truncate(count as usize);
        handles
    }

    /// The input is a whole program, and not a record that may have been cut short.
    pub fn end_ranks(&mut self) {
        if self.matcher.is_some() {
            self.take_rank_event(RankEvent::Exit, Site::Token(self.token));
        }
    }

    fn reads_source(&self) -> bool {
        matches!(self.outlet, Outlet::Held(_))
    }

    fn take_rank_event(&mut self, event: RankEvent, site: Site) {
        let call = RankCall::at(&self.sources, site, !self.reads_source());
        let gathering = self.options.gathering.as_ref().filter(|_| !self.reads_source());
        let matcher = self.matcher.get_or_insert_with(|| Box::new(Matcher::new(true)));
        if !gathering.is_some_and(|it| it.take(&event, &call)) {
            matcher.take(0, event, call);
        }
    }

    #[inline]
    pub(super) fn compare_ranks(&mut self) {
        let events = self.validator.take_rank_events();
        if !events.is_empty() || self.matcher.is_some() {
            self.match_ranks(events);
        }
    }

    fn match_ranks(&mut self, events: Vec<(RankEvent, Site)>) {
        for (event, site) in events {
            self.take_rank_event(event, site);
        }
        for finding in self.matcher.as_mut().map(|it| it.take_findings()).unwrap_or_default() {
            let (rule, diagnostic) = (finding.rule(), describe(&finding));
            // Which calls a rank makes rests on guesses, in source code. What it passes to them does not.
            if self.reads_source() && !(rule == Rule::RankMismatch && finding.site.is_trusted()) {
                continue;
            }
            if self.options.allowed.contains(&rule) || self.allowances.allows(&diagnostic) {
                self.summary.allowed += 1;
                continue;
            }
            *self.summary.count_of(diagnostic.severity) += 1;
            let plain = finding.at(finding.site.site());
            if let Some(recording) = &self.recording {
                let others = finding.others.iter().map(|(call, _)| call.site());
                recording.add_finding(&plain, others, || diagnostic.clone());
            }
            match &mut self.outlet {
                Outlet::Streamed(emit) => emit(diagnostic),
                Outlet::Held(held) => held.findings.push((plain, diagnostic)),
            }
        }
    }

    pub(super) fn judge_waiting_ranks(&mut self) {
        let Some(matcher) = &mut self.matcher else { return };
        matcher.end();
        note_limits(matcher, &mut self.summary);
        self.compare_ranks();
    }
}
