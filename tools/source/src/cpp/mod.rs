//! Reads a C or C++ program: preprocesses each file once, and parses it on its own.

mod conditions;
mod declarations;
mod expressions;
mod macros;
mod repairs;
mod statements;
mod tokens;
mod types;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use self::macros::Macros;
pub use self::repairs::LAUNCH;
use self::tokens::{ELIDED_COMMENT, Token, tokenize};
use super::input::{Loader, is_header};
use super::program::Program;
use super::texts::{FileId, tidy};

const PREDEFINED: [&str; 3] = ["__cplusplus 201703", "__linux__ 1", "__GNUC__ 12"];
const DEEPEST_INCLUDE: usize = 64;
/// These headers are never read, since we know what they declare.
const VENDOR_HEADERS: [&str; 7] =
    ["acl/", "acl.h", "acl_", "aclnn", "aclrtlaunch_", "hccl/", "kernel_operator.h"];

struct Reader<'a, 'b> {
    loader: &'a mut Loader<'b>,
    program: Program,
    macros: Macros,
    read: HashSet<FileId>,
    headers: Vec<PathBuf>,
}

/// An open `#if`.
struct Conditional {
    is_active: bool,
    /// One of its branches was taken, so no later one can be.
    was_taken: bool,
}

pub fn read(loader: &mut Loader<'_>) -> Program {
    let (program, macros, read, headers) = Default::default();
    let mut reader = Reader { loader, program, macros, read, headers };
    PREDEFINED.iter().for_each(|definition| reader.macros.define(&tokenize(definition, 0)));
    let mut roots = reader.loader.roots();
    roots.sort_by_key(|path| is_header(path));
    roots.iter().for_each(|path| reader.read_path(path, 0));
    reader.read_implementations();
    if reader.macros.is_exhausted() {
        reader.loader.refuse("its macros expand to more text than can be checked");
    }
    reader.program
}

impl Reader<'_, '_> {
    fn read_path(&mut self, path: &Path, depth: usize) {
        if depth < DEEPEST_INCLUDE
            && let Some(file) = self.loader.load(path, &mut self.program.texts)
            && self.read.insert(file)
        {
            let tokens = self.preprocess(file, depth);
            if !declarations::read(&mut self.program, file, &repairs::for_parser(&tokens)) {
                self.loader.refuse_file(&self.program.texts, file, "this is not C or C++");
            }
        }
    }

    fn preprocess(&mut self, file: FileId, depth: usize) -> Vec<Token> {
        let tokens = tokenize(&self.program.texts[file].contents.clone(), file);
        let (mut output, mut unexpanded) = (Vec::new(), Vec::new());
        let mut open: Vec<Conditional> = Vec::new();
        for line in tokens.chunk_by(|_, next| !next.starts_line) {
            let is_active = open.last().is_none_or(|innermost| innermost.is_active);
            let [hash, directive, rest @ ..] = line else {
                unexpanded.extend(line.iter().filter(|it| is_active && !it.is("#")).cloned());
                continue;
            };
            if !hash.is("#") {
                unexpanded.extend(line.iter().filter(|_| is_active).cloned());
                continue;
            }
            let name = rest.first().map_or("", |name| &*name.text);
            let mut holds = || match &*directive.text {
                "ifdef" | "elifdef" => self.macros.is_defined(name),
                "ifndef" | "elifndef" => !self.macros.is_defined(name),
                "else" => true,
                _ => conditions::holds(rest, &mut self.macros),
            };
            match &*directive.text {
                "if" | "ifdef" | "ifndef" => {
                    let is_taken = is_active && holds();
                    let was_taken = is_taken || !is_active;
                    open.push(Conditional { is_active: is_taken, was_taken });
                }
                "elif" | "elifdef" | "elifndef" | "else" => {
                    if let Some(innermost) = open.last_mut() {
                        innermost.is_active = !innermost.was_taken && holds();
                        innermost.was_taken |= innermost.is_active;
                    }
                }
                "endif" => _ = open.pop(),
                "define" | "undef" | "include" if is_active => {
                    output.extend(self.macros.expand(&std::mem::take(&mut unexpanded)));
                    match &*directive.text {
                        "define" => self.macros.define(rest),
                        "undef" => self.macros.undefine(name),
                        _ => self.include(rest, file, depth),
                    }
                }
                _ => {}
            }
        }
        output.extend(self.macros.expand(&unexpanded));
        output
    }

    fn include(&mut self, words: &[Token], from: FileId, depth: usize) {
        let words = words.iter().filter(|word| !word.is(ELIDED_COMMENT));
        let written: String = words.map(|word| &*word.text).collect();
        let (name, is_own) = (written.trim_matches(['"', '<', '>']), written.starts_with('"'));
        let beside = self.program.texts[from].path.parent().filter(|_| is_own);
        let is_vendors = VENDOR_HEADERS.iter().any(|start| name.starts_with(start));
        // A library's headers are often installed in a folder that its sources do not have.
        let installed = || {
            self.loader
                .find(Path::new(name.rsplit_once('/')?.1), None)
                .filter(|_| is_own && !is_vendors)
        };
        match self.loader.find(Path::new(name), beside).or_else(installed) {
            Some(_) if name.starts_with("acl/") => {}
            Some(path) => {
                self.read_path(&path, depth + 1);
                if !self.headers.contains(&path) {
                    self.headers.push(path);
                }
            }
            None if is_own && !is_vendors => self.program.missing.push(name.to_owned()),
            None => {}
        }
    }

    /// Reads the source files near the included headers that define what those declare.
    fn read_implementations(&mut self) {
        let mut next = 0;
        while let Some(header) = self.headers.get(next).cloned() {
            next += 1;
            let folder = header.parent().unwrap_or(Path::new(""));
            let nearby = [folder.to_owned(), tidy(&folder.join("../src"))];
            let sources = nearby.iter().flat_map(|folder| self.loader.sources_in(folder));
            let sources: Vec<_> = sources.filter(|path| !is_header(path)).collect();
            for path in sources {
                if self.program.texts.find(&path).is_none() && self.implements(&path, &header) {
                    self.read_path(&path, 0);
                }
            }
        }
    }

    fn implements(&self, source: &Path, header: &Path) -> bool {
        let Some(header_file) = self.program.texts.find(header) else { return false };
        let undefined: BTreeSet<_> = (self.program.functions.iter())
            .filter(|(_, all)| all.iter().any(|function| function.at.file == header_file))
            .filter(|(_, all)| all.iter().all(|function| function.body.is_none()))
            .map(|(name, _)| name)
            .collect();
        let is_namesake = source.file_stem() == header.file_stem();
        let Some(text) = (is_namesake || !undefined.is_empty()).then(|| self.loader.peek(source))
        else {
            return false;
        };
        let tokens = tokenize(&text, 0);
        let defined = tokens.windows(2).enumerate().filter(|(index, pair)| {
            let body = || tokens.get(tokens::closing(&tokens, index + 1)? + 1);
            (pair[0].is("main") || undefined.contains(&pair[0].text))
                && pair[1].is("(")
                && body().is_some_and(|open| open.is("{"))
        });
        let defined: Vec<_> = defined.map(|(_, pair)| &pair[0]).collect();
        (is_namesake || !defined.is_empty()) && !defined.iter().any(|name| name.is("main"))
    }
}
