//! The files that were read, and positions in them.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use aclguard_checker::Place;

pub type FileId = u32;

/// Of a longer line, a finding keeps only this much behind its own span.
const MOST_TRAILING_BYTES: usize = 1024;

/// A range of bytes in a file.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

pub struct Text {
    pub path: PathBuf,
    /// The name that findings show, or `None` for the input itself.
    pub shown_as: Option<Arc<str>>,
    pub contents: Arc<str>,
    line_starts: Vec<u32>,
    /// It was only included or imported, so nothing in it is an entry point.
    pub is_library: bool,
}

impl Text {
    pub fn is_input(&self) -> bool {
        self.shown_as.is_none()
    }
}

#[derive(Default)]
pub struct Texts {
    all: Vec<Text>,
    by_path: HashMap<PathBuf, FileId>,
}

impl Texts {
    pub fn add(&mut self, path: PathBuf, contents: &str, role: Role) -> FileId {
        let breaks = contents.match_indices('\n').map(|(index, _)| index as u32 + 1);
        let file = self.all.len() as FileId;
        self.by_path.insert(path.clone(), file);
        self.all.push(Text {
            shown_as: (role != Role::Input).then(|| path.to_string_lossy().into()),
            path,
            contents: contents.into(),
            line_starts: std::iter::once(0).chain(breaks).collect(),
            is_library: role == Role::Library,
        });
        file
    }

    pub fn find(&self, path: &Path) -> Option<FileId> {
        self.by_path.get(path).copied()
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Text> {
        self.all.iter()
    }

    /// What is written there.
    pub fn at(&self, at: Position) -> &str {
        self[at.file].contents.get(at.start as usize..at.end as usize).unwrap_or_default()
    }

    pub fn place(&self, at: Position) -> Place {
        let text = &self[at.file];
        let line = text.line_starts.partition_point(|&start| start <= at.start);
        let first = text.line_starts[line - 1] as usize;
        let last =
            text.line_starts.get(line).map_or(text.contents.len(), |&next| next as usize - 1);
        let whole = &text.contents[first..last];
        let boundary = |offset: usize| whole.floor_char_boundary(offset.saturating_sub(first));
        let span = boundary(at.start as usize)..boundary(at.end.max(at.start) as usize);
        let shown = &whole[..whole.floor_char_boundary(span.end + MOST_TRAILING_BYTES)];
        Place { file: text.shown_as.clone(), line, text: shown.to_owned(), span }
    }

    /// A position in words, such as `line 7` or `main.cpp:7`.
    pub fn describe(&self, at: Position) -> String {
        let Place { file, line, .. } = self.place(at);
        match self[at.file].path.file_name().filter(|_| file.is_some()) {
            Some(name) => format!("{}:{line}", name.to_string_lossy()),
            None => format!("line {line}"),
        }
    }

    /// How many leading parts the two paths share. The same file scores highest.
    pub fn closeness(&self, one: FileId, other: FileId) -> usize {
        if one == other { usize::MAX } else { shared_parts(&self[one].path, &self[other].path) }
    }
}

impl std::ops::Index<FileId> for Texts {
    type Output = Text;

    fn index(&self, file: FileId) -> &Text {
        &self.all[file as usize]
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// The one file that was given.
    Input,
    /// A file of the folder that was given.
    Member,
    Library,
}

pub fn shared_parts(one: &Path, other: &Path) -> usize {
    one.components().zip(other.components()).take_while(|(a, b)| a == b).count()
}

/// Removes `.` and inner `..`, so that one file has one name.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidied = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if tidied.file_name().is_some() => _ = tidied.pop(),
            _ => tidied.push(part),
        }
    }
    tidied
}

/// Text made for the parser, which remembers where each piece came from.
#[derive(Default)]
pub struct Rewritten {
    pub text: String,
    pieces: Vec<(Range<usize>, Position)>,
}

impl Rewritten {
    pub fn push(&mut self, piece: &str, from: Position) {
        self.pieces.push((self.text.len()..self.text.len() + piece.len(), from));
        self.text.push_str(piece);
    }

    /// The original of a stretch, or of its first piece if the rest came from elsewhere.
    pub fn position(&self, range: Range<usize>) -> Position {
        let piece = |offset| {
            let after = self.pieces.partition_point(|piece| piece.0.start <= offset);
            self.pieces.get(after.saturating_sub(1)).cloned().unwrap_or_default()
        };
        // A piece need not be as long as its original: a macro's name stands for all that it made.
        let original = |offset: usize, (piece, from): (Range<usize>, Position)| {
            let within = from.start.saturating_add(offset.saturating_sub(piece.start) as u32);
            if offset >= piece.end { from.end } else { within.min(from.end) }
        };
        let (first, last) = (piece(range.start), piece(range.end.saturating_sub(1)));
        let from = first.1;
        let (start, end) = (original(range.start, first), original(range.end, last));
        Position { file: from.file, start, end: if end > start { end } else { from.end } }
    }
}
