//! Pasted logs and tracebacks: which calls failed, and which failure came first.
//!
//! `input` yields lines, `messages` undoes prefixes and wrapping, and `scan` finds the fields of one
//! message. `collector` keeps a record of each different mention, `joins` makes one of those that
//! tell of one failure, `verdict` ranks them, and `fits` picks the rules.

mod calls;
mod clock;
mod collector;
mod fits;
mod input;
mod joins;
mod kinds;
mod messages;
mod numbers;
mod phrases;
mod plog;
mod record;
mod scan;
mod text;
mod unspaced;
mod verdict;
mod wording;

use std::io::Read;

use aclguard_checker::InputError;
use serde::Serialize;

/// What to tell of a log for which [`Analysis::failures`] is empty.
pub const NOTHING_RECOGNIZED: &str =
    "found no AscendCL return code or error message, so nothing was explained";
/// What to paste instead.
pub const WHAT_TO_PASTE: &str = "include the lines that say `error code is` or `runtime result =`, or that start with `[ERROR]` or an id such as `EE9999`; CANN writes its own log to ~/ascend/log";

/// What a log says. `Display` gives the text of `aclguard explain`. Strings quote the log, so a
/// page must show them as text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Analysis {
    pub lines: usize,
    /// The likely cause, if there is one, and then the others by [`Role`], oldest first.
    pub failures: Vec<Failure>,
    /// Remarks on the log as a whole.
    pub notes: Vec<String>,
}

/// One call that failed with one code, however many lines and processes tell of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Failure {
    pub role: Role,
    /// One line, such as "`aclrtMemcpy` returned 107030 (ACL_ERROR_RT_CAPTURE_MODE_NOT_SUPPORT)".
    pub title: String,
    /// The most telling code, as a C `int`. The title says whether it is of HCCL or `hi_mpi`.
    pub code: Option<i32>,
    /// The AscendCL function, or the log's own name for a call that is not one.
    pub call: Option<String>,
    /// The vendor's id for the message, such as `EE1001`.
    pub message_id: Option<String>,
    /// The first line that tells of it, from 1.
    pub line: usize,
    pub quote: String,
    /// What the code means, and what to do about it.
    pub meaning: Option<String>,
    pub advice: Option<String>,
    /// Why it has its role, and what the log does not show.
    pub notes: Vec<String>,
    /// The best fit first.
    pub rules: Vec<RuleLink>,
}

/// A failure's part in the story.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// The first failure that is neither stale nor noise.
    Cause,
    /// It came after the cause, and may follow from it.
    Later,
    /// The program carried on after it.
    Stale,
    /// Fetching the error text produced it.
    Noise,
}

/// A rule that may be behind a failure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RuleLink {
    pub name: &'static str,
    pub summary: &'static str,
}

/// Explains a log.
pub fn read(text: &str) -> Analysis {
    // Text that is already in memory cannot fail to be read.
    read_from(text.as_bytes()).unwrap_or_default()
}

/// Explains a log of any size, however it was saved.
pub fn read_from(input: impl Read) -> Result<Analysis, InputError> {
    let mut collector = collector::Collector::default();
    let mut messages = messages::Messages::new(|message| collector.add(scan::scan(message)));
    let lines = input::each_line(input, |number, line| messages.push(number, line))?;
    messages.finish();
    Ok(collector.finish(lines))
}

/// The text that [`read_from`] sees in a saved log, for a page to show.
pub fn text_of(bytes: &[u8]) -> Result<String, InputError> {
    let (mut text, mut last) = (String::new(), 1);
    input::each_line(bytes, |number, piece| {
        if std::mem::replace(&mut last, number) < number {
            text.push('\n');
        }
        text.push_str(piece);
    })?;
    Ok(text)
}
