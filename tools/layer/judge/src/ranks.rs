//! Sends what this process's ranks do to the matcher.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use aclguard_core::Site;
use aclguard_core::internal::RankEvent;
use aclguard_layer_protocol::{RANKS_FILE, RankRecord, Ranks, Record};

use crate::Judge;

#[derive(Default)]
pub struct Outbox {
    folder: Option<PathBuf>,
    /// The sites that the matcher knows.
    described: HashSet<u64>,
    /// Without `aclguard run`, the ranks of this process alone are compared.
    own: Option<Box<Ranks>>,
    is_broken: bool,
}

/// No descriptor is kept, since the program may close any. One write keeps the lines together.
fn append(folder: &Path, process: u32, records: &[RankRecord]) -> io::Result<()> {
    let mut lines = Vec::new();
    for record in records {
        serde_json::to_writer(&mut lines, &(process, record))?;
        lines.push(b'\n');
    }
    File::options().append(true).open(folder.join(RANKS_FILE))?.write_all(&lines)
}

impl Outbox {
    pub fn new(folder: Option<&Path>) -> Self {
        Self { folder: folder.map(Path::to_owned), ..Self::default() }
    }
}

impl Judge {
    #[inline]
    pub(crate) fn flush_ranks(&mut self) {
        let events = self.validator.take_rank_events();
        if !events.is_empty() {
            self.send_to_matcher(events);
        }
    }

    pub(crate) fn end_ranks(&mut self) {
        if !self.ranks.described.is_empty() {
            self.send_to_matcher(vec![(RankEvent::Exit, Site::Token(0))]);
        }
        if let Some(own) = &mut self.ranks.own {
            own.end().into_iter().for_each(|limit| self.channel.send(Record::Limit(limit)));
            self.send_to_matcher(Vec::new());
        }
    }

    #[cold]
    fn send_to_matcher(&mut self, events: Vec<(RankEvent, Site)>) {
        let mut records = Vec::new();
        for (event, site) in events {
            let number = if let Site::Token(token) = site { token as u64 } else { 0 };
            if event.member().is_some() && self.ranks.described.insert(number) {
                records.push(RankRecord::Site(number, self.reporter.spot(site)));
            }
            records.push(RankRecord::Event(number, event));
        }
        let Some(folder) = &self.ranks.folder else {
            let own = self.ranks.own.get_or_insert_default();
            records.into_iter().for_each(|record| own.take(0, record));
            let findings = own.take_findings().into_iter();
            return findings
                .for_each(|words| self.channel.send(Record::Finding { words, counter: None }));
        };
        if !self.ranks.is_broken
            && let Err(error) = append(folder, self.channel.number, &records)
        {
            self.ranks.is_broken = true;
            self.channel
                .send(Record::Gap(format!("a process cannot report its ranks' calls: {error}")));
        }
    }
}
