//! A finding with a line for each rank.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;
use core::ops::Range;

use super::super::problems::Problem;
use super::Matcher;
use crate::finding::{Names, Object};
use crate::{Finding, Rule, Site};

/// One rank's call, and what to say of it.
pub(super) struct Line<S> {
    pub rank: u32,
    site: S,
    words: String,
}

impl<S: Clone> Line<S> {
    pub fn new(rank: u32, site: &S, words: String) -> Self {
        Self { rank, site: site.clone(), words }
    }
}

/// A misuse that only several ranks together show.
pub struct RankFinding<S> {
    problem: Problem,
    /// The call that it stands on.
    pub site: S,
    pub label: String,
    /// The other ranks' calls. Those that are alike share an entry.
    pub others: Vec<(S, String)>,
}

/// The problems between ranks name no object and no site.
struct Nameless;

impl Names for Nameless {
    fn object(&self, _: Object, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }

    fn site(&self, _: Site, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }
}

impl<S> RankFinding<S> {
    /// The same as a plain finding, which has no room for the ranks' lines.
    pub fn at(&self, site: Site) -> Finding {
        Finding::new(self.problem, site)
    }

    pub fn rule(&self) -> Rule {
        self.at(Site::Token(0)).rule()
    }

    /// The message, what the vendor's library does, and the help.
    pub fn words(&self) -> (String, Option<String>, String) {
        let finding = self.at(Site::Token(0));
        let text = finding.text(&Nameless);
        (text.message().to_string(), text.note().map(|it| it.to_string()), text.help().to_string())
    }
}

/// Such as "rank 1", or "ranks 0-3, 6". The runs are in order.
pub(super) fn in_words(runs: &[Range<u32>]) -> String {
    let joined = runs.chunk_by(|one, next| next.start <= one.end);
    let words = joined.map(|it| match (it[0].start, it[it.len() - 1].end.saturating_sub(1)) {
        (first, last) if first >= last => first.to_string(),
        (first, last) => format!("{first}-{last}"),
    });
    let words = words.collect::<Vec<_>>().join(", ");
    format!("rank{} {words}", if words.contains([',', '-']) { "s" } else { "" })
}

impl<S: Clone + PartialEq> Matcher<S> {
    /// The finding stands on the first line.
    pub(super) fn report(&mut self, group: usize, problem: Problem, lines: Vec<Line<S>>) {
        let mut alike: Vec<(Line<S>, Vec<Range<u32>>)> = Vec::new();
        for line in lines {
            let run = line.rank..line.rank.saturating_add(1);
            match alike
                .iter_mut()
                .find(|(other, _)| other.words == line.words && other.site == line.site)
            {
                Some((_, runs)) => {
                    runs.insert(runs.partition_point(|it| it.start < run.start), run)
                }
                None => alike.push((line, alloc::vec![run])),
            }
        }
        let mut notes = alike
            .into_iter()
            .map(|(line, runs)| (line.site, format!("{}: {}", in_words(&runs), line.words)));
        let Some((site, label)) = notes.next() else { return };
        let finding = RankFinding { problem, site, label, others: notes.collect() };
        // A rank that is missing here may itself wait for one that is missing elsewhere.
        if finding.rule() != Rule::RankAbsent {
            self.explained
                .extend(self.groups[group].seats.iter().map(|it| self.members[it.1].process));
        }
        self.findings.push(finding);
    }
}
