//! What the caller of a check decides and supplies.

use aclguard_core::{Chip, Rule};
use aclguard_hal::RunMode;
use aclguard_model_file::{self as om, Description};

use crate::ranks::Gathering;
use crate::timeline::Recorder;
use crate::words::{did_you_mean, quoted};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Overrides the file's `//@ soc`.
    pub chip: Option<Chip>,
    /// Overrides the file's `//@ run-mode`.
    pub run_mode: Option<RunMode>,
    /// Rules whose findings are counted but not reported.
    pub allowed: Vec<Rule>,
    /// The only functions to start at in source code, if there are any.
    pub entries: Vec<String>,
    /// Looks for source lines to forget after every call, not once they have piled up.
    pub forget_eagerly: bool,
    /// Gets the timeline of what is checked.
    pub recorder: Option<Recorder>,
    /// Gets the ranks of `.acl` files that may have their partners in other files.
    pub gathering: Option<Gathering>,
}

/// The files that a program names, such as the configuration of `aclInit`.
pub trait Files {
    /// Reads at most `limit` bytes of the file that the program calls `name`.
    fn read(&self, name: &str, limit: u64) -> FileContents;

    /// What the `.om` reader makes of the file that the program calls `name`, if it is at hand.
    fn model(&self, _name: &str) -> Option<Result<Description, om::Error>> {
        None
    }
}

pub enum FileContents {
    /// It is not beside the input, which says nothing of the machine where the program runs.
    Unknown,
    NotRegular,
    Bytes(Vec<u8>),
}

/// The files beside an input that has no folder: there are none.
pub struct NoFiles;

impl Files for NoFiles {
    fn read(&self, _: &str, _: u64) -> FileContents {
        FileContents::Unknown
    }
}

/// A word that names nothing: the cause, and what to write instead.
#[derive(Debug)]
pub struct BadName {
    pub message: String,
    pub help: String,
}

impl std::fmt::Display for BadName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}; {}", self.message, self.help)
    }
}

impl std::error::Error for BadName {}

pub fn parse_chip(name: &str) -> Result<Chip, BadName> {
    Chip::named(name).ok_or_else(|| {
        let names = || Chip::all().map(Chip::name);
        let whole = if name.starts_with(|c: char| c.is_ascii_digit()) {
            format!("Ascend{name}")
        } else {
            name.to_owned()
        };
        let fallback = || {
            "write the name that `aclrtGetSocName` gives, such as `Ascend910B1` or `Ascend310P3`"
                .to_owned()
        };
        // A family's name, such as `Ascend310P`, is as close to other families as to its members.
        let member = names().filter(|chip| chip.starts_with(&whole));
        let help = did_you_mean(&whole, member)
            .or_else(|| did_you_mean(&whole, names()))
            .unwrap_or_else(fallback);
        BadName { message: format!("unknown chip {}", quoted(name)), help }
    })
}

pub fn parse_run_mode(name: &str) -> Result<RunMode, BadName> {
    match name {
        "host" => Ok(RunMode::Host),
        "device" => Ok(RunMode::Device),
        _ => Err(BadName {
            message: format!("unknown run mode {}", quoted(name)),
            help: did_you_mean(name, ["host", "device"])
                .unwrap_or_else(|| "write `host` or `device`".to_owned()),
        }),
    }
}

pub fn parse_rule(name: &str) -> Result<Rule, BadName> {
    Rule::named(name).ok_or_else(|| BadName {
        message: format!("unknown rule {}", quoted(name)),
        help: did_you_mean(name, Rule::ALL.iter().map(|rule| rule.name()))
            .unwrap_or_else(|| "`aclguard rules` lists them".to_owned()),
    })
}
