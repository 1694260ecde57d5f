//! Gives a file or a folder to the reader for its language.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use aclguard_checker::{Diagnostic, InputError, Language, Options, Report, check, whole_text};
use aclguard_source::{self as source, Build, Disk, Input, Root, most_bytes};

use crate::files::Beside;
use crate::{fixes, progress};

/// Enough to tell a language by. A trace may be endless, so the rest is not held.
const SNIFFED_BYTES: u64 = 16 * 1024;
const LONGEST_LIST: u64 = 256 * 1024;
/// What a build or a package manager put there is not the program.
const GENERATED: [&str; 4] = ["CMakeFiles", "__pycache__", "site-packages", "node_modules"];

pub struct RealDisk;

impl Disk for RealDisk {
    fn is_file(&self, path: &Path) -> bool {
        path.is_file()
    }

    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        File::open(path)?.take(limit).read_to_end(&mut bytes).map(|_| bytes)
    }

    fn list(&self, folder: &Path) -> Vec<PathBuf> {
        let mut files = entries(folder).unwrap_or_default();
        files.retain(|path| path.is_file());
        files
    }
}

/// Sorted, and without hidden ones.
fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder.join("."))? {
        let name = entry?.file_name();
        if !name.as_encoded_bytes().starts_with(b".") && !GENERATED.iter().any(|it| name == *it) {
            paths.push(folder.join(name));
        }
    }
    paths.sort();
    Ok(paths)
}

/// Links to folders are not followed, since they may lead in a circle.
fn files_below(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let (mut files, mut folders) = (Vec::new(), vec![folder.to_owned()]);
    while let Some(folder) = folders.pop() {
        let named = |error| io::Error::other(format!("{}: {error}", folder.display()));
        for path in entries(&folder).map_err(named)? {
            if path.is_file() {
                files.push(path);
            } else if path.is_dir() && !path.is_symlink() {
                folders.push(path);
            }
        }
    }
    files.sort();
    Ok(files)
}

/// One argument of `check`.
pub struct Program<'a> {
    pub path: &'a Path,
    pub build: Build,
    pub options: &'a Options,
    /// The bytes that may be checked again to try fixes.
    pub fix_budget: u64,
}

pub fn read_text(path: &Path) -> Result<String, String> {
    whole_text(&fs::read(path).map_err(|it| it.to_string())?).map_err(|it| it.message)
}

/// The way from a folder to a path. Both are absolute.
pub fn relative(folder: &Path, path: &Path) -> Option<PathBuf> {
    let mut above = folder.ancestors().enumerate();
    above.find_map(|(up, it)| Some(Path::new(&"../".repeat(up)).join(path.strip_prefix(it).ok()?)))
}

pub fn refusal(message: String, help: Option<&str>) -> Report {
    let error = InputError { place: None, message, help: help.map(str::to_owned) };
    Report { input_errors: vec![error], ..Report::default() }
}

impl Program<'_> {
    pub fn check(&self, emit: &mut dyn FnMut(Diagnostic)) -> Report {
        let checked = if self.path.is_dir() {
            files_below(self.path).map(|files| {
                let is_source =
                    |path: &PathBuf| Language::of_path(path).is_some_and(|it| it != Language::Acl);
                if !files.iter().any(is_source) {
                    let message = "it is a folder with no C, C++ or Python source".to_owned();
                    return refusal(message, Some("name `.acl` files one by one"));
                }
                fixes::check_and_propose(self, Root::Folder(files), emit)
            })
        } else if self.path == Path::new("-") {
            self.check_file(io::stdin().lock(), emit)
        } else {
            File::open(self.path).and_then(|file| self.check_file(progress::of(file), emit))
        };
        checked.unwrap_or_else(|error| refusal(format!("cannot read it: {error}"), None))
    }

    fn beside(&self) -> Beside<'_> {
        Beside(if self.path.is_dir() {
            self.path
        } else {
            self.path.parent().unwrap_or(Path::new(""))
        })
    }

    fn check_file(
        &self,
        mut file: impl Read,
        emit: &mut dyn FnMut(Diagnostic),
    ) -> io::Result<Report> {
        let mut bytes = Vec::new();
        let language = match Language::of_path(self.path) {
            Some(language) => language,
            None => {
                file.by_ref().take(SNIFFED_BYTES).read_to_end(&mut bytes)?;
                let head = whole_text(&bytes).unwrap_or_default();
                let is_cut = bytes.len() as u64 == SNIFFED_BYTES;
                let whole_lines = head.trim_end().rsplit_once('\n').filter(|_| is_cut);
                Language::detect("", whole_lines.map_or(&head, |(lines, _)| lines))
            }
        };
        // A longer list of calls is a trace, which nobody edits.
        let is_short =
            self.path.metadata().is_ok_and(|it| it.is_file() && it.len() <= LONGEST_LIST);
        if language == Language::Acl && !is_short {
            return Ok(check(bytes.chain(file), self.options, &self.beside(), emit));
        }
        file.take(most_bytes(self.path) + 1).read_to_end(&mut bytes)?;
        Ok(fixes::check_and_propose(
            self,
            Root::File { language, path: self.path.to_owned(), bytes: &bytes },
            emit,
        ))
    }

    pub fn check_root(
        &self,
        root: Root<'_>,
        disk: &dyn Disk,
        options: &Options,
        emit: &mut dyn FnMut(Diagnostic),
    ) -> Report {
        match root {
            Root::File { language: Language::Acl, bytes, .. } => {
                check(bytes, options, &self.beside(), emit)
            }
            _ => source::check(
                Input { root, build: &self.build, disk },
                options,
                &self.beside(),
                emit,
            ),
        }
    }
}
