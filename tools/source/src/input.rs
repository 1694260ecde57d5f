//! What is to be checked, and the finding and reading of its files.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use aclguard_checker::language::HEADER_EXTENSIONS;
use aclguard_checker::lines::{unreadable, whole_text};
use aclguard_checker::{InputError, Language, Place};

use super::notebook;
use super::texts::{FileId, Position, Role, Texts, shared_parts, tidy};

const MOST_FILES: usize = 4000;

/// The bound on the size of a file. A larger one is generated data, but a notebook holds pictures too.
pub fn most_bytes(path: &Path) -> u64 {
    if notebook::is_notebook(path) { 256 << 20 } else { 8 << 20 }
}

/// A project may have a backend for another vendor's devices, whose launches look like Ascend C's.
fn is_cuda(path: &Path, disk: &dyn Disk) -> bool {
    let is_ours = |bytes: Vec<u8>| {
        let text = String::from_utf8_lossy(&bytes);
        ["aclrt", "aclnn", "aclmdl", "acl/acl", "__aicore__"].iter().any(|word| text.contains(word))
    };
    path.extension().is_some_and(|it| it == "cu" || it == "cuh")
        && !disk.read(path, most_bytes(path)).map_or(true, is_ours)
}

/// The files around the input.
pub trait Disk {
    fn is_file(&self, path: &Path) -> bool;

    /// Reads at most `limit` bytes of a file.
    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>>;

    /// The files directly in a folder, sorted.
    fn list(&self, folder: &Path) -> Vec<PathBuf>;
}

struct NoDisk;

impl Disk for NoDisk {
    fn is_file(&self, _: &Path) -> bool {
        false
    }

    fn read(&self, _: &Path, _: u64) -> io::Result<Vec<u8>> {
        Err(io::ErrorKind::NotFound.into())
    }

    fn list(&self, _: &Path) -> Vec<PathBuf> {
        Vec::new()
    }
}

pub struct Input<'a> {
    pub root: Root<'a>,
    pub build: &'a Build,
    pub disk: &'a dyn Disk,
}

/// What the program's build would tell the compiler.
#[derive(Clone, Default)]
pub struct Build {
    /// Further folders in which to look for includes and imports.
    pub include: Vec<PathBuf>,
    /// Each is `NAME` or `NAME=VALUE`.
    pub defined: Vec<String>,
    pub undefined: Vec<String>,
    /// The macros of each file that the build lists. It has no others.
    pub by_file: BTreeMap<PathBuf, Vec<String>>,
}

#[derive(Clone)]
pub enum Root<'a> {
    File {
        language: Language,
        path: PathBuf,
        bytes: &'a [u8],
    },
    /// The files of a folder and of those below it.
    Folder(Vec<PathBuf>),
}

impl<'a> Input<'a> {
    pub fn pasted(language: Language, text: &'a str) -> Self {
        let root = Root::File { language, path: PathBuf::new(), bytes: text.as_bytes() };
        static NO_BUILD: Build = Build {
            include: Vec::new(),
            defined: Vec::new(),
            undefined: Vec::new(),
            by_file: BTreeMap::new(),
        };
        Self { root, build: &NO_BUILD, disk: &NoDisk }
    }
}

pub fn is_header(path: &Path) -> bool {
    path.extension()
        .is_some_and(|it| HEADER_EXTENSIONS.iter().any(|header| it.eq_ignore_ascii_case(header)))
}

/// Reads the files of one language.
pub struct Loader<'a> {
    input: &'a Input<'a>,
    language: Language,
    roots: Vec<PathBuf>,
    /// The roots by their last part, so that an include need not look through all.
    by_name: HashMap<OsString, Vec<PathBuf>>,
    failed: HashSet<PathBuf>,
    pub errors: Vec<InputError>,
}

impl<'a> Loader<'a> {
    pub fn new(input: &'a Input<'a>, language: Language) -> Self {
        let roots: Vec<_> = match &input.root {
            Root::File { language: own, path, .. } if *own == language => vec![tidy(path)],
            Root::File { .. } => Vec::new(),
            Root::Folder(files) => files
                .iter()
                .filter(|it| Language::of_path(it) == Some(language) && !is_cuda(it, input.disk))
                .map(|it| tidy(it))
                .collect(),
        };
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for root in &roots {
            by_name
                .entry(root.file_name().unwrap_or_default().into())
                .or_default()
                .push(root.clone());
        }
        Self { input, language, roots, by_name, failed: HashSet::new(), errors: Vec::new() }
    }

    pub fn build(&self) -> &'a Build {
        self.input.build
    }

    fn roots_named(&self, path: &Path) -> &[PathBuf] {
        self.by_name.get(path.file_name().unwrap_or_default()).map_or(&[], Vec::as_slice)
    }

    pub fn roots(&self) -> Vec<PathBuf> {
        self.roots.clone()
    }

    /// The file that an include or import names.
    pub fn find(&self, name: &Path, beside: Option<&Path>) -> Option<PathBuf> {
        // An absolute path is one of the machine where the program is built.
        if name.has_root() {
            return None;
        }
        let folders =
            beside.into_iter().chain(self.input.build.include.iter().map(PathBuf::as_path));
        let direct = folders
            .map(|folder| tidy(&folder.join(name)))
            .find(|path| self.input.disk.is_file(path));
        // We cannot read the build's own search path, so any folder of the program will do.
        let shared = |path: &&PathBuf| shared_parts(path, beside.unwrap_or(name));
        let members = self.roots_named(name).iter().rev();
        direct.or_else(|| members.filter(|path| path.ends_with(name)).max_by_key(shared).cloned())
    }

    pub fn sources_in(&self, folder: &Path) -> Vec<PathBuf> {
        let files = self.input.disk.list(folder).into_iter();
        files
            .filter(|path| Language::of_path(path) == Some(self.language))
            .map(|path| tidy(&path))
            .collect()
    }

    /// The text of a file that may not belong to the program, or nothing.
    pub fn peek(&self, path: &Path) -> String {
        self.text(path).unwrap_or_default()
    }

    fn text(&self, path: &Path) -> Result<String, InputError> {
        let (mut read, limit) = (None, most_bytes(path));
        let bytes = match &self.input.root {
            Root::File { path: own, bytes, .. } if tidy(own) == path => *bytes,
            _ => read.insert(self.input.disk.read(path, limit + 1).map_err(unreadable)?),
        };
        if bytes.len() as u64 > limit {
            let message =
                format!("it is larger than the limit of {} MiB for source code", limit >> 20);
            return Err(InputError { place: None, message, help: None });
        }
        if notebook::is_notebook(path) {
            return notebook::code(&whole_text(bytes)?);
        }
        // The front ends rely on every line having an end.
        whole_text(bytes).map(|text| if text.ends_with('\n') { text } else { text + "\n" })
    }

    pub fn load(&mut self, path: &Path, texts: &mut Texts) -> Option<FileId> {
        if let Some(file) = texts.find(path) {
            return Some(file);
        }
        if !self.failed.insert(path.to_owned()) {
            return None;
        }
        if texts.count() == MOST_FILES {
            self.refuse(&format!("it has more than {MOST_FILES} source files"));
            return None;
        }
        let role = match (&self.input.root, self.roots_named(path).iter().any(|root| root == path))
        {
            (Root::File { .. }, true) => Role::Input,
            (_, true) => Role::Member,
            (_, false) => Role::Library,
        };
        match self.text(path) {
            Ok(text) => return Some(texts.add(path.to_owned(), &text, role)),
            Err(error) if role == Role::Input => self.errors.push(error),
            Err(InputError { place, message, help }) => {
                let file = Some(path.to_string_lossy().into());
                let place =
                    Place { file, ..place.unwrap_or(Place { line: 1, ..Place::default() }) };
                self.errors.push(InputError { place: Some(place), message, help });
            }
        }
        None
    }

    pub fn refuse(&mut self, message: &str) {
        let error = InputError { place: None, message: message.to_owned(), help: None };
        if !self.errors.contains(&error) {
            self.errors.push(error);
        }
    }

    pub fn refuse_file(&mut self, texts: &Texts, file: FileId, message: &str) {
        let place = texts.place(Position { file, start: 0, end: 0 });
        let place = Some(Place { text: String::new(), ..place });
        let error = InputError { place, message: message.to_owned(), help: None };
        if !self.errors.contains(&error) {
            self.errors.push(error);
        }
    }
}
