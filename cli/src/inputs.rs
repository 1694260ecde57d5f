//! Gives a file or a folder to the reader for its language.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use aclguard_checker::{Diagnostic, InputError, Language, Options, Report, check, whole_text};
use aclguard_source::{self as source, Disk, Input, MOST_SOURCE_BYTES, Root};

use crate::files::Beside;
use crate::progress;

/// Enough to tell a language by. A trace may be endless, so the rest is not held.
const SNIFFED_BYTES: u64 = 16 * 1024;
/// What a build or a package manager put there is not the program.
const GENERATED: [&str; 4] = ["CMakeFiles", "__pycache__", "site-packages", "node_modules"];

struct RealDisk;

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

pub fn check_path(
    path: &Path,
    include: &[PathBuf],
    options: &Options,
    emit: &mut dyn FnMut(Diagnostic),
) -> Report {
    let refusal = |message, help: Option<&str>| Report {
        input_errors: vec![InputError { place: None, message, help: help.map(str::to_owned) }],
        ..Report::default()
    };
    let checked = if path.is_dir() {
        files_below(path).map(|files| {
            let is_source =
                |path: &PathBuf| Language::of_path(path).is_some_and(|it| it != Language::Acl);
            if !files.iter().any(is_source) {
                let message = "it is a folder with no C, C++ or Python source".to_owned();
                return refusal(message, Some("name `.acl` files one by one"));
            }
            let input = Input { root: Root::Folder(files), include, disk: &RealDisk };
            source::check(input, options, &Beside(path), emit)
        })
    } else if path == Path::new("-") {
        check_file(io::stdin().lock(), path, include, options, emit)
    } else {
        File::open(path)
            .and_then(|file| check_file(progress::of(file), path, include, options, emit))
    };
    checked.unwrap_or_else(|error| refusal(format!("cannot read it: {error}"), None))
}

fn check_file(
    mut file: impl Read,
    path: &Path,
    include: &[PathBuf],
    options: &Options,
    emit: &mut dyn FnMut(Diagnostic),
) -> io::Result<Report> {
    let beside = Beside(path.parent().unwrap_or(Path::new("")));
    let mut bytes = Vec::new();
    let language = match Language::of_path(path) {
        Some(language) => language,
        None => {
            file.by_ref().take(SNIFFED_BYTES).read_to_end(&mut bytes)?;
            let head = whole_text(&bytes).unwrap_or_default();
            let is_cut = bytes.len() as u64 == SNIFFED_BYTES;
            let whole_lines = head.trim_end().rsplit_once('\n').filter(|_| is_cut);
            Language::detect("", whole_lines.map_or(&head, |(lines, _)| lines))
        }
    };
    if language == Language::Acl {
        return Ok(check(bytes.chain(file), options, &beside, emit));
    }
    file.take(MOST_SOURCE_BYTES + 1).read_to_end(&mut bytes)?;
    let root = Root::File { language, path: path.to_owned(), bytes: &bytes };
    Ok(source::check(Input { root, include, disk: &RealDisk }, options, &beside, emit))
}
