//! Compares the validator's findings with the oracle's.

use std::collections::BTreeSet;

use aclguard_core::{Finding, Rule, Site};

use super::expansion::Node;
use super::oracle::Oracle;
use super::program::GraphStep;

/// The first disagreement, if there is one.
pub type Verdict = Result<(), String>;

pub struct Comparison<'a> {
    program: &'a [GraphStep],
    oracle: &'a Oracle,
    findings: &'a [Finding],
    /// The kinds of fault that were both expected and found.
    pub agreed: BTreeSet<&'static str>,
}

fn call(site: Site) -> usize {
    if let Site::Token(call) = site { call } else { unreachable!() }
}

fn require(holds: bool, complaint: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(complaint()) }
}

impl<'a> Comparison<'a> {
    pub fn new(program: &'a [GraphStep], oracle: &'a Oracle, findings: &'a [Finding]) -> Self {
        Self { program, oracle, findings, agreed: BTreeSet::new() }
    }

    pub fn compare(&mut self) -> Verdict {
        let lifetime =
            [Rule::FreeInFlight, Rule::GraphResourceFreed, Rule::GraphResourceFreedEarly];
        let updates = [Rule::UpdateRacesLaunch, Rule::UpdateOvertakesReplay];
        let others = [Rule::RaceStreams, Rule::RaceHost, Rule::GraphSignalLost];
        let known = [&lifetime[..], &updates, &others].concat();
        for finding in self.findings {
            require(known.contains(&finding.rule()), || format!("false {finding:#}"))?;
        }
        let lost =
            self.oracle.run.lost_signals.iter().map(|&it| (it, Rule::GraphSignalLost.name()));
        self.exactly(&[Rule::GraphSignalLost], &lost.collect())?;
        self.captures()?;
        self.updates(&updates)?;
        // Once an update races, nobody knows which bytes its group uses.
        if self.oracle.update_races().is_empty() {
            self.exactly(&lifetime, &self.oracle.lifetime_faults)?;
            self.races()?;
        }
        Ok(())
    }

    fn of(&self, rules: &[Rule]) -> Vec<Finding> {
        self.findings.iter().filter(|finding| rules.contains(&finding.rule())).copied().collect()
    }

    fn exactly(&mut self, rules: &[Rule], expected: &BTreeSet<(usize, &'static str)>) -> Verdict {
        let found: BTreeSet<_> =
            self.of(rules).iter().map(|it| (call(it.site()), it.rule().name())).collect();
        self.agreed.extend(expected.iter().map(|&(_, rule)| rule));
        require(found == *expected, || format!("{found:?} in place of {expected:?}"))
    }

    fn is_captured(&self, call: usize) -> bool {
        let bounds =
            |it: &&GraphStep| matches!(it, GraphStep::BeginCapture(_) | GraphStep::EndCapture(_));
        self.program[..call].iter().filter(bounds).count() % 2 == 1
    }

    fn captured_races(&self) -> BTreeSet<usize> {
        let calls = self.of(&[Rule::RaceStreams]).into_iter().map(|it| call(it.site()));
        calls.filter(|&call| self.is_captured(call)).collect()
    }

    /// The outside can order two tasks only if they stand behind different waits for it.
    fn captures(&mut self) -> Verdict {
        let races: Vec<_> = self.oracle.graphs.iter().flat_map(|graph| graph.races()).collect();
        let found = self.captured_races();
        for &task in &found {
            let is_sure = races.iter().any(|(later, [a, b])| *later == task && a == b);
            require(is_sure, || format!("a false race of the captured task {task}"))?;
            self.agreed.insert("race in a capture");
        }
        let mut plain = races.iter().filter(|(_, waits)| waits.iter().all(Vec::is_empty));
        plain.try_for_each(|(task, _)| {
            require(found.contains(task), || format!("the captured task {task} races"))
        })
    }

    fn nodes(&self, (earlier, later): (usize, usize)) -> (&'a Node, &'a Node) {
        (&self.oracle.run.nodes[earlier], &self.oracle.run.nodes[later])
    }

    /// A held task is judged at the record that releases it, and may then be either of the two.
    fn updates(&mut self, rules: &[Rule]) -> Verdict {
        let races: Vec<_> =
            self.oracle.update_races().into_iter().map(|it| self.nodes(it)).collect();
        let meets = |finding: &Finding, (a, b): (&Node, &Node)| {
            let site = call(finding.site());
            let is_on = |judged: &Node| {
                (finding.rule() == Rule::UpdateOvertakesReplay) == judged.is_update()
                    && (site == judged.call || (judged.was_held && site > judged.call))
            };
            [(is_on(b), a.call), (a.was_held && is_on(a), b.call)]
                .map(|(is_on, other)| is_on.then_some(other))
        };
        let findings = self.of(rules);
        for finding in &findings {
            let other = finding.related().map(call).next();
            require(races.iter().any(|&race| meets(finding, race).contains(&other)), || {
                format!("false {finding:#}")
            })?;
            self.agreed.insert(finding.rule().name());
        }
        races.into_iter().try_for_each(|(a, b)| {
            let is_found = findings.iter().any(|finding| meets(finding, (a, b)) != [None; 2]);
            require(is_found, || format!("{} and {} race for a group", a.call, b.call))
        })
    }

    /// The call that was judged, and the one that it races with.
    fn sides(&self, finding: &Finding) -> (usize, usize) {
        let related: Vec<_> = finding.related().map(call).collect();
        let is_queued =
            |call| self.oracle.run.nodes.iter().any(|it| it.call == call && !it.is_update());
        match related[..] {
            // A race found on release relates both tasks, and a launch relates the graph's own.
            [held, other] if is_queued(held) => (held, other),
            _ => (call(finding.site()), related[related.len() - 1]),
        }
    }

    fn races(&mut self) -> Verdict {
        let races = self.oracle.races();
        let mut findings = self.of(&[Rule::RaceStreams, Rule::RaceHost]);
        findings.retain(|finding| !self.is_captured(call(finding.site())));
        let found: Vec<_> = findings.iter().map(|finding| self.sides(finding)).collect();
        for (finding, &(judged, other)) in findings.iter().zip(&found) {
            let mut pairs = races.iter().map(|race| self.nodes((race.earlier, race.later)));
            let pair =
                pairs.find(|(a, b)| (a.call, b.call) == (judged.min(other), judged.max(other)));
            let (a, b) = pair.ok_or_else(|| format!("false {finding:#}"))?;
            self.agreed.extend(match (a.is_replayed(), b.is_replayed()) {
                _ if judged == other => Some("race within a replay"),
                (true, _) | (_, true) if judged != call(finding.site()) => {
                    Some("race of a released replay")
                }
                (true, true) => Some("race of two replays"),
                (false, true) => Some("race of a launch"),
                (true, false) if finding.rule() == Rule::RaceHost => Some("race of the host"),
                (true, false) => Some("race of a direct task"),
                (false, false) => None,
            });
        }
        let captured = self.captured_races();
        for race in races {
            let (a, b) = self.nodes((race.earlier, race.later));
            let is_held = a.was_held || b.was_held;
            let is_freed = self
                .oracle
                .freed
                .is_some_and(|(buffer, free)| buffer == race.buffer && (is_held || free < b.call));
            let is_updated = [race.earlier, race.later].into_iter().any(|node| {
                self.oracle.run.work(node).unwrap().written
                    != self.oracle.run.nodes[node].task.written
            });
            let is_found = match self.program[b.call] {
                GraphStep::Launch { graph, .. }
                    if a.call == b.call && !self.oracle.graphs[graph].has_external_events() =>
                {
                    // A known gap: such a graph's streams are compared only when they are captured.
                    is_updated || captured.contains(&b.task.written)
                }
                _ => found
                    .iter()
                    .any(|&(judged, _)| judged == b.call || (is_held && judged == a.call)),
            };
            // A known gap: a task stands in for an earlier one that it covers, although a shared side
            // stream may order only the later one after the previous replay.
            let is_rival = |node: &Node| {
                matches!(self.program[node.call], GraphStep::Launch { graph, .. } if self.oracle.graphs[graph].is_forked())
                    && self.oracle.rival_launches.contains(&node.call)
            };
            require(is_found || is_freed || is_rival(a) || is_rival(b), || {
                format!("{} and {} race in {race:?}", a.call, b.call)
            })?;
            self.agreed.extend(
                (is_found && is_updated && a.call != b.call).then_some("race of an updated kernel"),
            );
        }
        Ok(())
    }
}
