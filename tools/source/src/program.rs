//! A whole program in one language, parsed and ready to follow.

use std::collections::{HashMap, HashSet};

use super::board;
use super::syntax::{Class, Function, Mentions, Name, Statement, Type};
use super::texts::{FileId, Position, Texts};

#[derive(Default)]
pub struct Program {
    pub texts: Texts,
    pub is_python: bool,
    /// The files, in the order in which C++ initializes them.
    pub units: Vec<Unit>,
    pub has_vendor_call: bool,
    pub has_init: bool,
    pub board: board::Evidence,

    /// Every C++ function and method, by its name alone.
    pub functions: HashMap<Name, Vec<Function>>,
    pub classes: HashMap<Name, Vec<Class>>,
    /// The names that some class gives to a member that is an array.
    pub array_fields: HashSet<Name>,
    pub aliases: HashMap<Name, Type>,
    pub namespaces: HashSet<Name>,

    pub imports: Vec<Import>,

    /// Includes and imports of the program's own that were not found.
    pub missing: Vec<String>,
    /// AscendCL calls in text that did not parse.
    pub unparsed: Vec<Position>,
}

/// The top level of a file.
pub struct Unit {
    pub file: FileId,
    pub statements: Vec<Statement>,
    /// It has statements that only a snippet has outside a function.
    pub is_snippet: bool,
    /// The functions and methods of a Python module, with their classes.
    pub definitions: Vec<Definition>,
}

pub struct Definition {
    pub class: Option<Name>,
    pub name: Name,
    pub at: Position,
    pub mentions: Mentions,
}

pub struct Import {
    /// The module's whole dotted name.
    pub name: Name,
    /// The file of each part of the name. A folder may have none.
    pub files: Vec<Option<FileId>>,
    /// `import a.b` binds `a`, and not the last part.
    pub binds_first: bool,
}

impl Program {
    pub fn unit(&self, file: FileId) -> Option<&Unit> {
        self.units.iter().find(|unit| unit.file == file)
    }

    /// Picks the definition that is nearest to the file that asks.
    pub fn nearest<T>(
        &self,
        candidates: impl DoubleEndedIterator<Item = T>,
        from: FileId,
        file_of: impl Fn(&T) -> FileId,
    ) -> Option<T> {
        candidates.rev().max_by_key(|candidate| self.texts.closeness(from, file_of(candidate)))
    }

    pub fn class(&self, name: &str, from: FileId) -> Option<&Class> {
        self.nearest(self.classes.get(name)?.iter(), from, |class| class.at.file)
    }

    /// Works out what follows from the whole text, once all of it has been read.
    pub fn complete(&mut self) {
        self.board = board::evidence(&self.texts);
        let fields = self.classes.values().flatten().flat_map(|class| &class.fields);
        let arrays = fields.filter(|field| !field.kind.lengths.is_empty());
        self.array_fields = arrays.map(|field| field.name.clone()).collect();
    }

    pub fn is_array_field(&self, name: &Name) -> bool {
        self.array_fields.contains(name)
    }

    pub fn functions_named(&self, name: &str) -> &[Function] {
        self.functions.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn is_method(&self, function: &Function) -> bool {
        // An owner that is no namespace is a class whose header we lack.
        let is_class = |owner| self.classes.contains_key(owner) || !self.namespaces.contains(owner);
        function.owner.as_ref().is_some_and(is_class)
    }

    /// The class and its bases, most derived first.
    pub fn class_and_bases<'a>(&'a self, name: &'a Name, from: FileId) -> Vec<&'a Name> {
        let mut class_and_bases = vec![name];
        let mut next = 0;
        while let Some(name) = class_and_bases.get(next) {
            for base in self.class(name, from).iter().flat_map(|class| &class.bases) {
                if !class_and_bases.contains(&base) {
                    class_and_bases.push(base);
                }
            }
            next += 1;
        }
        class_and_bases
    }
}
