//! Reads a Python program, with the modules of its own that it imports.

mod aliases;
mod expressions;
mod statements;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::input::Loader;
use super::paste::{code_lines, is_ellipsis};
use super::program::{Import, Program};
use super::tables;
use super::texts::{FileId, Position, Rewritten, Texts, tidy};

/// An `import`, before its files are looked for.
struct UnresolvedImport {
    /// The module's name, with the leading dots of a relative import.
    name: String,
    binds_first: bool,
    /// `from package import name` may or may not name a module.
    is_optional: bool,
}

pub fn read(loader: &mut Loader<'_>) -> Program {
    let mut program = Program { is_python: true, ..Program::default() };
    let roots = loader.roots();
    let mut pending: Vec<_> =
        roots.iter().rev().filter_map(|path| loader.load(path, &mut program.texts)).collect();
    let mut read = HashSet::new();
    while let Some(file) = pending.pop() {
        if !read.insert(file) {
            continue;
        }
        let source = for_parser(&tables::shortened(&program.texts[file].contents, "*_"), file);
        let Some(wanted) = statements::read(&mut program, file, &source) else {
            loader.refuse_file(&program.texts, file, "this is not Python");
            continue;
        };
        for UnresolvedImport { name, binds_first, is_optional } in wanted {
            let files = find_module(loader, &mut program.texts, &name, file);
            // Other names may well be those of installed packages.
            let is_own = name.starts_with('.') || name.contains("acllite");
            if is_own && !is_optional && files.iter().all(Option::is_none) {
                program.missing.push((name.clone(), None));
            }
            pending.extend(files.iter().flatten());
            let name = name.trim_start_matches('.').into();
            program.imports.push(Import { name, files, binds_first });
        }
    }
    program
}

/// The file of each part of a dotted name.
fn find_module(
    loader: &mut Loader<'_>,
    texts: &mut Texts,
    name: &str,
    from: FileId,
) -> Vec<Option<FileId>> {
    let dotted = name.trim_start_matches('.');
    let parts: Vec<_> = dotted.split('.').filter(|part| !part.is_empty()).collect();
    let mut beside = texts[from].path.parent().unwrap_or(Path::new("")).to_owned();
    (1..name.len() - dotted.len()).for_each(|_| beside = tidy(&beside.join("..")));
    let mut module = |parts: &[&str]| {
        let path: PathBuf = parts.iter().collect();
        let shapes = [path.with_extension("py"), path.join("__init__.py")];
        let found = shapes.iter().filter_map(|shape| loader.find(shape, Some(&beside)));
        // `import queue` in `queue.py` means another.
        let found = found.into_iter().find(|path| *path != texts[from].path)?;
        loader.load(&found, texts)
    };
    if parts.first() == Some(&"acl") {
        return vec![None; parts.len()];
    }
    (1..=parts.len()).map(|count| module(&parts[..count])).collect()
}

/// The code lines without their common indent, and with each line of dots as a comment.
fn for_parser(text: &str, file: FileId) -> Rewritten {
    let lines = code_lines(text);
    let indent = |line: &str| line.chars().take_while(|c| c.is_whitespace()).count();
    let is_code = |line: &&str| {
        !(line.trim().is_empty() || line.trim_start().starts_with('#') || is_ellipsis(line))
    };
    let code = lines.iter().map(|line| &text[line.clone()]).filter(is_code);
    let common = code.map(indent).min().unwrap_or(0);
    let mut rewritten = Rewritten::default();
    for range in lines {
        let line = &text[range.clone()];
        let words = line.trim_start();
        let blanks = line[..line.len() - words.len()].chars().skip(common);
        // Pages indent with no-break spaces.
        rewritten.text.extend(blanks.map(|blank| if blank == '\t' { blank } else { ' ' }));
        let at = Position { file, start: (range.end - words.len()) as u32, end: range.end as u32 };
        rewritten.push(if is_ellipsis(words) { "# ..." } else { words }, at);
        rewritten.text.push('\n');
    }
    rewritten
}
