//! What is left when no more events come: ranks that never came, and ranks that wait in a circle.
//!
//! A record may have been cut off anywhere. So a missing call is a finding only if a rank has left
//! or ended, or if the call that waits for it was overdue.

use alloc::format;
use alloc::vec::Vec;
use core::ops::Range;

use super::super::problems::{Problem, SomeRanks};
use super::JoinAnswer;
use super::matcher::{Arrival, Key, Matcher, RoundKey, Standing};
use super::report::{Line, in_words};

/// The runs of ranks below `size` that are not among `present`, which is sorted.
fn gaps(present: impl Iterator<Item = u32>, size: u32) -> Vec<Range<u32>> {
    let runs = present
        .chain([size])
        .scan(0, |next, rank| Some(core::mem::replace(next, rank.saturating_add(1))..rank));
    runs.filter(|run| !run.is_empty()).collect()
}

fn counted(runs: &[Range<u32>]) -> Option<SomeRanks> {
    let count: u32 = runs.iter().map(|run| run.end - run.start).sum();
    Some(SomeRanks(runs.first()?.start, count.saturating_sub(1)))
}

impl<S: Clone + PartialEq> Matcher<S> {
    /// Judges what is still waiting.
    pub fn end(&mut self) {
        self.unseat_failed(|_| true);
        for index in 0..self.groups.len() {
            let group = &self.groups[index];
            // The ranks of a subset are in sight if those of the whole are.
            let is_in_sight =
                group.is_whole() || group.whole.is_some_and(|it| self.groups[it].is_whole());
            if !group.is_over
                && !group.is_closed
                && !self.explain_failed_join(index)
                && !is_in_sight
            {
                self.close(index);
            }
        }
        self.advance(self.streams.keys().copied().collect());
        let keys: Vec<_> = self.rounds.keys().copied().collect();
        keys.iter().for_each(|&key| self.compare(key));
        while let Some(&stream) = self.streams.keys().next() {
            self.follow_waits(stream);
        }
        // Only failed calls are left.
        keys.into_iter().for_each(|key| self.explain_absence(key));
    }

    fn is_overdue(&self, member: usize, since: u64) -> bool {
        self.stalls.get(&self.members[member].process).is_some_and(|&stall| since < stall)
    }

    fn is_explained(&self, member: usize) -> bool {
        self.explained.contains(&self.members[member].process)
    }

    pub(super) fn note_hidden_ranks(&mut self, group: usize) {
        let group = &self.groups[group];
        let hidden = in_words(&gaps(group.seats.iter().map(|it| it.0), group.size));
        let words = format!("the communicator is not compared with what is out of sight: {hidden}");
        self.limits.extend(group.seats.first().map(|it| (self.members[it.1].last.clone(), words)));
    }

    /// If one rank has joined, all have called, though we may not have seen them.
    fn explain_failed_join(&mut self, index: usize) -> bool {
        let group = &self.groups[index];
        let members = || group.seats.iter().map(|&(_, member)| (member, &self.members[member]));
        let has_waited =
            members().any(|(member, it)| it.answer.is_some() || self.is_overdue(member, it.since));
        if !has_waited || members().any(|(_, it)| it.answer == Some(JoinAnswer::Succeeded)) {
            return false;
        }
        let Some(missing) = counted(&gaps(group.seats.iter().map(|it| it.0), group.size)) else {
            return false;
        };
        let lines: Vec<_> =
            members().map(|(_, it)| Line::new(it.rank, &it.last, "waiting here".into())).collect();
        self.report(index, Problem::NeverJoins { rank: lines[0].rank, missing }, lines);
        self.abandon(index);
        true
    }

    /// Goes from wait to wait until a call is missing or a stream comes up again, and reports that.
    fn follow_waits(&mut self, mut stream: Key) {
        let mut path: Vec<(Key, RoundKey, u32, usize)> = Vec::new();
        let circle = loop {
            if let Some(start) = path.iter().position(|it| it.0 == stream) {
                break &path[start..];
            }
            let first = self.streams.get(&stream).and_then(|steps| steps.front()?.rounds.first());
            let Some((&(key, side), round)) =
                first.and_then(|it| Some((it, self.rounds.get(&it.0)?)))
            else {
                self.streams.remove(&stream);
                return;
            };
            let made = round.arrivals.iter().filter(|it| it.standing != Standing::Failed).count();
            let behind = round.arrivals.iter().position(|it| it.standing == Standing::Queued);
            let Some(behind) = behind.filter(|_| made >= self.sides(key)) else {
                self.explain_absence(key);
                return self.abandon(key.0);
            };
            path.push((stream, key, side, behind));
            stream = round.arrivals[behind].stream;
        };
        let (mut lines, mut problem, mut is_explained) = (Vec::new(), None, false);
        for &(_, key, side, behind) in circle {
            let arrivals = &self.rounds[&key].arrivals;
            let Some(waiter) = arrivals.iter().find(|it| it.side == side) else { continue };
            let [rank, other] = [waiter, &arrivals[behind]].map(|it| self.members[it.member].rank);
            problem.get_or_insert(Problem::Cycle {
                function: waiter.operation.function().name(),
                rank,
                other,
            });
            is_explained |= self.is_explained(waiter.member);
            lines.push(Line::new(rank, &waiter.site, "waiting here".into()));
            lines.push(Line::new(
                other,
                &arrivals[behind].site,
                "the call that is waited for".into(),
            ));
        }
        if let Some(problem) = problem.filter(|_| !is_explained) {
            self.report(circle[0].1.0, problem, lines);
        }
        circle.iter().for_each(|it| self.abandon(it.1.0));
    }

    fn missing_ranks(&self, (group, route, _): RoundKey, sides: &[u32]) -> Vec<Range<u32>> {
        let group = &self.groups[group];
        let seated = || group.seats.iter().map(|it| (it.0, it.0)).collect();
        let expected: Vec<_> = match route {
            None if !group.is_closed => return gaps(sides.iter().copied(), group.size),
            None => seated(),
            Some((from, to)) => [(0, from), (1, to)]
                .into_iter()
                .filter(|it| !group.is_closed || group.member(it.1).is_some())
                .collect(),
        };
        let missing = expected.into_iter().filter(|it| sides.binary_search(&it.0).is_err());
        missing.map(|(_, rank)| rank..rank.saturating_add(1)).collect()
    }

    fn explain_absence(&mut self, key: RoundKey) {
        let Some(round) = self.rounds.get(&key) else { return };
        let (mut waiters, mut failed): (Vec<&Arrival<S>>, Vec<_>) =
            round.arrivals.iter().partition(|it| it.standing != Standing::Failed);
        let has_only_failed = waiters.is_empty();
        if has_only_failed {
            waiters.append(&mut failed);
        }
        let runs = self.missing_ranks(key, &waiters.iter().map(|it| it.side).collect::<Vec<_>>());
        let (Some(first), Some(missing)) = (waiters.first(), counted(&runs)) else { return };
        let seats =
            self.groups[key.0].seats.iter().filter(|it| runs.iter().any(|run| run.contains(&it.0)));
        let absent: Vec<_> = seats.map(|it| it.1).collect();
        let has_left = |member: usize| !has_only_failed && self.members[member].has_left;
        let is_certain = absent.iter().copied().any(has_left)
            || waiters.iter().any(|it| has_left(it.member) || self.is_overdue(it.member, it.since));
        if waiters
            .iter()
            .map(|it| it.member)
            .chain(absent.iter().copied())
            .any(|it| self.is_explained(it))
        {
            return;
        }
        if !is_certain {
            let words = format!(
                "this call is not compared, since the record ends before it on {}",
                in_words(&runs)
            );
            return self.limits.extend((!has_only_failed).then(|| (first.site.clone(), words)));
        }
        let waiting = waiters
            .iter()
            .map(|it| Line::new(self.members[it.member].rank, &it.site, "waiting here".into()));
        let away = absent.iter().map(|&index| {
            let member = &self.members[index];
            match failed.iter().find(|it| it.member == index) {
                Some(call) => {
                    Line::new(member.rank, &call.site, "this call failed, or came too late".into())
                }
                None => {
                    Line::new(member.rank, &member.last, "the last call on the communicator".into())
                }
            }
        });
        let (function, rank) = (first.operation.function().name(), self.members[first.member].rank);
        let lines = waiting.chain(away).collect();
        self.report(key.0, Problem::NeverComes { function, rank, missing }, lines);
        self.abandon(key.0);
    }
}
