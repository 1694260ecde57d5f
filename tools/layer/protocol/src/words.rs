//! A finding of a running program, and the source lines that it points at.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use aclguard_checker::words::for_python;
use aclguard_checker::{Diagnostic, Place, whole_text};
use aclguard_core::Rule;
use aclguard_hal::AclCode;
use serde::{Deserialize, Serialize};

const MOST_SOURCE_BYTES: u64 = 64 << 20;

/// Where a call was made.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Spot {
    /// The source file. With no debug information it is the binary and an offset, and `line` is 0.
    pub file: String,
    pub line: usize,
    pub function: Option<String>,
    /// The vendor's function. It is empty for a load or a store.
    pub callee: String,
    /// Our Python package made the call, and `callee` is its own function.
    pub is_packages: bool,
    /// torch_npu made the call, for this Python line.
    pub is_torchs: bool,
    /// The line begins a capture or replays one, for which torch_npu launches operators of its own.
    pub seeds_graph: bool,
    /// The name of what the call creates, if its line would not tell that apart.
    pub creates: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Words {
    pub rule: String,
    pub code: Option<i32>,
    pub is_leak: bool,
    pub spot: Spot,
    pub message: String,
    pub label: String,
    pub note: Option<String>,
    pub help: String,
    pub related: Vec<(Spot, String)>,
}

impl Spot {
    /// Such as `main.c:12`.
    pub fn brief(&self) -> String {
        let file = self.file.rsplit('/').next().unwrap_or_default();
        if self.line == 0 { file.to_owned() } else { format!("{file}:{}", self.line) }
    }

    fn source_line(&self) -> Option<String> {
        let index = self.line.checked_sub(1).filter(|_| Path::new(&self.file).is_file())?;
        let mut bytes = Vec::new();
        File::open(&self.file).ok()?.take(MOST_SOURCE_BYTES).read_to_end(&mut bytes).ok()?;
        Some(whole_text(&bytes).ok()?.lines().nth(index)?.trim_end().to_owned())
    }

    /// Its file is named from the current folder, if it lies below that.
    fn place(&self) -> Place {
        let text = self.source_line().unwrap_or_default();
        let span = match text.find(&self.callee).filter(|_| !self.callee.is_empty()) {
            Some(start) => start..start + self.callee.len(),
            None => text.len() - text.trim_start().len()..text.len(),
        };
        let folder = std::env::current_dir().ok().filter(|folder| folder.parent().is_some());
        let below =
            folder.and_then(|folder| Path::new(&self.file).strip_prefix(folder).ok()?.to_str());
        Place { file: Some(below.unwrap_or(&self.file).into()), line: self.line, text, span }
    }
}

impl Words {
    /// `None` for a rule of another release.
    pub fn into_diagnostic(self) -> Option<Diagnostic> {
        let related = self.related.into_iter().map(|(spot, note)| match &spot.function {
            Some(function) => (spot.place(), format!("{note}, in `{function}`")),
            None => (spot.place(), note),
        });
        let place = self.spot.place();
        let message = match place.text.contains(&self.spot.callee) {
            true => self.message,
            false => format!("{}: {}", self.spot.callee, self.message),
        };
        let mut diagnostic = Diagnostic {
            code: self.code.map(AclCode),
            label: self.label,
            note: self.note,
            related: related.collect(),
            function: self.spot.function,
            ..Diagnostic::new(Rule::named(&self.rule)?, place, message, self.help)
        };
        if self.spot.file.ends_with(".py") && !self.spot.is_torchs {
            diagnostic.help = for_python(&diagnostic.help);
        }
        Some(diagnostic)
    }
}
