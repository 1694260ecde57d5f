//! Reads a C or C++ program: preprocesses each file once, and parses it on its own.

mod conditions;
pub mod configurations;
mod declarations;
mod expressions;
mod macros;
mod repairs;
mod statements;
pub mod tokens;
mod types;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use self::configurations::Conditional;
use self::macros::Macros;
pub use self::repairs::LAUNCH;
use self::tokens::{ELIDED_COMMENT, Token, tokenize};
use super::input::{Loader, is_header};
use super::program::Program;
use super::syntax::Name;
use super::texts::{FileId, Texts, tidy};

const PREDEFINED: [&str; 3] = ["__cplusplus=201703", "__linux__", "__GNUC__=12"];
const DEEPEST_INCLUDE: usize = 64;
/// These headers are never read, since we know what they declare.
const VENDOR_HEADERS: [&str; 7] =
    ["acl/", "acl.h", "acl_", "aclnn", "aclrtlaunch_", "hccl/", "kernel_operator.h"];

struct Reader<'a, 'b> {
    loader: &'a mut Loader<'b>,
    program: Program,
    macros: Macros,
    read: HashSet<FileId>,
    /// The included files, in the order of their first inclusion.
    headers: Vec<PathBuf>,
    included: HashSet<PathBuf>,
    /// The macros that the user or the program has undefined.
    settled: HashSet<Name>,
    /// Those that the program gives a value only if the build does not.
    defaults: HashSet<Name>,
    /// The build lists the file that is being read, so we know all of its macros.
    is_built: bool,
}

/// `texts` may hold the files from an earlier reading, which then keep their positions.
pub fn read(loader: &mut Loader<'_>, texts: Texts, assumed: &[String]) -> Program {
    let (macros, read, headers, included, defaults) = Default::default();
    let (build, program) = (loader.build(), Program { texts, ..Program::default() });
    let settled = build.undefined.iter().map(|name| name[..].into()).collect();
    let mut reader = Reader {
        loader,
        program,
        macros,
        read,
        headers,
        included,
        settled,
        defaults,
        is_built: false,
    };
    for definition in
        PREDEFINED.into_iter().chain(build.defined.iter().chain(assumed).map(String::as_str))
    {
        reader.define(definition);
    }
    let mut roots = reader.loader.roots();
    roots.sort_by_key(|path| is_header(path));
    for path in &roots {
        let listed = build.by_file.get(path);
        reader.is_built = listed.is_some() || is_header(path) && !build.by_file.is_empty();
        let own: Vec<_> = listed.into_iter().flatten().filter_map(|it| reader.define(it)).collect();
        reader.read_path(path, 0);
        own.iter().for_each(|name| _ = reader.macros.undefine(name));
    }
    reader.read_implementations();
    if reader.macros.is_exhausted() {
        reader.loader.refuse("its macros expand to more text than can be checked");
    }
    reader.program
}

impl Reader<'_, '_> {
    /// Takes the form of a compiler's `-D`. Returns the macro's name, unless the user has settled it.
    fn define(&mut self, definition: &str) -> Option<Name> {
        let (head, value) = definition.split_once('=').unwrap_or((definition, "1"));
        let tokens = tokenize(&format!("{head} {value}"), 0);
        let name = tokens.first()?.text.clone();
        if self.macros.is_defined(&name)
            || self.loader.build().undefined.iter().any(|it| **it == *name)
        {
            return None;
        }
        self.macros.define(&tokens);
        Some(name)
    }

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
        let (mut open, mut skipped) = (Vec::<Conditional>::new(), Vec::new());
        for line in tokens.chunk_by(|_, next| !next.starts_line) {
            let is_active = open.last().is_none_or(|innermost| innermost.is_active);
            let code = if is_active { &mut unexpanded } else { &mut skipped };
            let [hash, directive, rest @ ..] = line else {
                code.extend(line.iter().filter(|it| !it.is("#")).cloned());
                continue;
            };
            if !hash.is("#") {
                code.extend_from_slice(line);
                continue;
            }
            self.note_skipped(&std::mem::take(&mut skipped), open.last());
            let name = rest.first().map_or("", |name| &*name.text);
            match &*directive.text {
                "if" | "ifdef" | "ifndef" => {
                    let mut conditional = Conditional::within(open.last());
                    self.enter_branch(&mut conditional, directive, rest);
                    open.push(conditional);
                }
                "elif" | "elifdef" | "elifndef" | "else" => {
                    if let Some(innermost) = open.last_mut() {
                        self.enter_branch(innermost, directive, rest);
                    }
                }
                "endif" => _ = open.pop(),
                "define" | "undef" | "include" if is_active => {
                    output.extend(self.macros.expand(&std::mem::take(&mut unexpanded)));
                    match &*directive.text {
                        "define" => {
                            let asked = open.last().and_then(|it| it.missing.clone());
                            self.defaults
                                .extend(asked.filter(|it| **it == *name && rest.len() > 1));
                            self.macros.define(rest);
                        }
                        "undef" => {
                            self.macros.undefine(name);
                            self.settled.insert(name.into());
                        }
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
        let at = words.first().map(|word| word.at);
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
                if self.included.insert(path.clone()) {
                    self.headers.push(path);
                }
            }
            None if is_own && !is_vendors => self.program.missing.push((name.to_owned(), at)),
            None => {}
        }
    }

    /// Reads the source files near the included headers that define what those declare.
    fn read_implementations(&mut self) {
        let (mut next, mut unread) = (0, HashMap::<PathBuf, Vec<PathBuf>>::new());
        while let Some(header) = self.headers.get(next).cloned() {
            next += 1;
            let folder = header.parent().unwrap_or(Path::new(""));
            for folder in [folder.to_owned(), tidy(&folder.join("../src"))] {
                let sources =
                    unread.entry(folder).or_insert_with_key(|it| self.loader.sources_in(it));
                sources.retain(|path| {
                    let is_read = |file| self.read.contains(&file);
                    if is_header(path) || self.program.texts.find(path).is_some_and(is_read) {
                        return false;
                    }
                    if self.implements(path, &header) {
                        self.read_path(path, 0);
                    }
                    true
                });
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
