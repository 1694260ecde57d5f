//! What the ranks of all processes do, on its way to one matcher.
//!
//! There is a record for every operation, which would fill the run's log. So these go to a file, one
//! line of JSON each, whose reader gives the space back.

use std::collections::HashMap;
use std::sync::Arc;

use aclguard_core::internal::{Matcher, RankEvent};
use serde::{Deserialize, Serialize};

use crate::{Spot, Words};

/// It is in the run's folder. Each line is a process's number and a [`RankRecord`].
pub const RANKS_FILE: &str = "ranks.jsonl";

#[derive(Serialize, Deserialize)]
pub enum RankRecord {
    /// What the process's later events mean by this number.
    Site(u64, Spot),
    Event(u64, RankEvent),
}

#[derive(Clone, Default)]
struct Line(Arc<Spot>);

impl PartialEq for Line {
    fn eq(&self, Self(other): &Self) -> bool {
        (&self.0.file, self.0.line) == (&other.file, other.line)
    }
}

/// Compares the ranks of a running program.
pub struct Ranks {
    matcher: Matcher<Line>,
    sites: HashMap<(u32, u64), Line>,
}

impl Default for Ranks {
    fn default() -> Self {
        Self { matcher: Matcher::new(true), sites: HashMap::new() }
    }
}

impl Ranks {
    pub fn take(&mut self, process: u32, record: RankRecord) {
        match record {
            RankRecord::Site(site, spot) => {
                _ = self.sites.insert((process, site), Line(spot.into()))
            }
            RankRecord::Event(site, event) => {
                let line = self.sites.get(&(process, site)).cloned().unwrap_or_default();
                self.matcher.take(process, event, line);
            }
        }
    }

    /// Judges what still waits. Returns what was not compared, in words.
    pub fn end(&mut self) -> Vec<String> {
        self.matcher.end();
        let limits = self.matcher.take_limits().into_iter();
        limits.map(|(Line(spot), words)| format!("{}: {words}", spot.brief())).collect()
    }

    pub fn take_findings(&mut self) -> Vec<Words> {
        let findings = self.matcher.take_findings().into_iter().map(|finding| {
            let (rule, (message, note, help)) = (finding.rule().name().to_owned(), finding.words());
            let related =
                finding.others.into_iter().map(|(Line(spot), words)| (Spot::clone(&spot), words));
            let (spot, label) = (Spot::clone(&finding.site.0), finding.label);
            Words {
                rule,
                code: None,
                is_leak: false,
                spot,
                message,
                label,
                note,
                help,
                related: related.collect(),
            }
        });
        findings.collect()
    }
}
