//! A file that lists the findings which a project already knows of.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{self, Path, PathBuf};

use aclguard_checker::Diagnostic;
use aclguard_report::identity::Identity;
use aclguard_source::tidy;
use clap::Args;
use serde::{Deserialize, Serialize};

use crate::inputs::{read_text, relative};

const VERSION: u32 = 1;

#[derive(Args)]
#[group(id = "baselines")]
pub struct Arguments {
    /// Counts the findings that this file lists, without reporting them
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Lists all findings in this file, for `--baseline`, in place of reporting them
    #[arg(long, value_name = "FILE")]
    write_baseline: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Contents {
    aclguard_baseline: u32,
    /// One that was drawn on several like lines stands once for each.
    findings: Vec<Identity>,
}

#[derive(Clone, Default)]
pub struct Baseline {
    /// Files are named from here, so that a check may be run from any folder.
    folder: PathBuf,
    counts: BTreeMap<Identity, usize>,
    to_write: Option<PathBuf>,
}

fn read(path: &Path) -> Result<Vec<Identity>, String> {
    let text = read_text(path)?;
    match serde_json::from_str(&text).map_err(|error| format!("it is no baseline: {error}"))? {
        Contents { aclguard_baseline: VERSION, findings } => Ok(findings),
        _ => Err("it is of a newer release of aclguard".to_owned()),
    }
}

fn absolute(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| tidy(&path::absolute(path).unwrap_or_default()))
}

impl Baseline {
    pub fn open(Arguments { baseline, write_baseline }: &Arguments) -> Result<Self, String> {
        let Some(path) = write_baseline.as_ref().or(baseline.as_ref()) else {
            return Ok(Self::default());
        };
        let folder = absolute(&path.parent().unwrap_or(path).join("."));
        let mut counts = BTreeMap::new();
        if write_baseline.is_none() {
            for finding in
                read(path).map_err(|why| format!("cannot read {}: {why}", path.display()))?
            {
                *counts.entry(finding).or_default() += 1;
            }
        } else if path
            .metadata()
            .is_ok_and(|it| !it.is_file() || it.len() > 0 && read(path).is_err())
        {
            return Err(format!(
                "{} is no earlier baseline, and is left as it is; name another file",
                path.display()
            ));
        }
        Ok(Self { folder, counts, to_write: write_baseline.clone() })
    }

    /// Whether the baseline lists the finding. Each entry covers one.
    pub fn covers(&mut self, input: &str, finding: &Diagnostic) -> bool {
        if self.counts.is_empty() && self.to_write.is_none() {
            return false;
        }
        let mut identity = Identity::of(input, finding);
        let file = absolute(Path::new(&identity.file));
        let file = relative(&self.folder, &file).unwrap_or(file);
        identity.file = file.to_string_lossy().replace('\\', "/");
        if self.to_write.is_some() {
            *self.counts.entry(identity).or_default() += 1;
            return true;
        }
        self.counts
            .get_mut(&identity)
            .filter(|count| **count > 0)
            .map(|count| *count -= 1)
            .is_some()
    }

    /// Writes the file of `--write-baseline`. A check that was not whole keeps the earlier one.
    pub fn end(self, is_whole: bool) -> Result<(), String> {
        let Some(path) = self.to_write else { return Ok(()) };
        let findings =
            self.counts.into_iter().flat_map(|(it, count)| std::iter::repeat_n(it, count));
        let contents = Contents { aclguard_baseline: VERSION, findings: findings.collect() };
        let written =
            serde_json::to_string_pretty(&contents).map_err(io::Error::from).and_then(|text| {
                match path.exists() {
                    _ if !is_whole => Err(io::Error::other("the check was not whole")),
                    true => crate::fixes::replace(&path, (text + "\n").as_bytes()),
                    false => fs::write(&path, text + "\n"),
                }
            });
        written.map_err(|error| format!("cannot write {}: {error}", path.display()))
    }
}
