//! A whole program in one language, parsed and ready to follow.

use std::collections::{HashMap, HashSet};

use aclguard_checker::vendor::{Callee, is_vendor_name};
use aclguard_hal::table::{Action, Role, TYPES};

use super::board;
use super::branches::{Work, work_in};
use super::cpp::configurations::Skipped;
use super::syntax::{Class, Function, Initial, Mentions, Name, Statement, Type, Variable};
use super::texts::{FileId, Position, Texts};

#[derive(Default)]
pub struct Program {
    pub texts: Texts,
    pub is_python: bool,
    /// The files, in the order in which C++ initializes them.
    pub units: Vec<Unit>,
    pub has_vendor_call: bool,
    pub has_init: bool,
    pub asks_run_mode: bool,
    pub board: board::Evidence,

    /// Every C++ function and method, by its name alone.
    pub functions: HashMap<Name, Vec<Function>>,
    pub classes: HashMap<Name, Vec<Class>>,
    /// The names that some class gives to a member that is an array.
    pub array_fields: HashSet<Name>,
    pub aliases: HashMap<Name, Type>,
    pub enumerations: Vec<Name>,
    pub namespaces: HashSet<Name>,

    pub imports: Vec<Import>,

    /// Includes and imports of the program's own that were not found.
    pub missing: Vec<(String, Option<Position>)>,
    /// AscendCL calls in text that did not parse.
    pub unparsed: Vec<Position>,
    /// The other calls of AscendCL in the text, each with its function.
    pub sites: Vec<(Position, Name)>,
    pub skipped: Vec<Skipped>,

    pub globals: GlobalIndex,
}

/// Where the C++ globals are declared, each as the indexes of a unit and a statement.
#[derive(Default)]
pub struct GlobalIndex {
    by_name: HashMap<Name, Vec<(usize, usize)>>,
    /// Those that a whole program makes before `main`. Constants wait until they are used.
    eager: Vec<(usize, usize)>,
    files_with_main: HashSet<FileId>,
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

/// Whether it never changes, and making it does nothing else.
pub fn is_constant(variable: &Variable) -> bool {
    let is_plain = match &variable.initial {
        Initial::Value(value) => work_in(value) == Work::Nothing,
        Initial::Nothing | Initial::Arguments(_) => false,
    };
    variable.kind.is_const && variable.kind.pointers == 0 && is_plain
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
        for name in self.enumerations.iter().filter(|it| !self.classes.contains_key(*it)) {
            self.aliases
                .entry(name.clone())
                .or_insert(Type { name: "enum".into(), ..Type::default() });
        }
        self.globals.files_with_main =
            self.functions_named("main").iter().map(|it| it.at.file).collect();
        for (unit, Unit { statements, .. }) in self.units.iter().enumerate() {
            for (index, statement) in statements.iter().enumerate() {
                let Statement::Declare(variable) = statement else { continue };
                self.globals.by_name.entry(variable.name.clone()).or_default().push((unit, index));
                self.globals.eager.extend((!is_constant(variable)).then_some((unit, index)));
            }
        }
        let mut sites = std::mem::take(&mut self.sites);
        sites.retain(|(_, name)| {
            let is_own = self.functions_named(name).iter().any(|it| it.body.is_some());
            !is_own && !self.classes.contains_key(name) && !self.aliases.contains_key(name)
        });
        self.asks_run_mode = sites
            .iter()
            .any(|(_, name)| matches!(&**name, "aclrtGetRunMode" | "acl.rt.get_run_mode"));
        self.sites = sites;
    }

    /// Whether a call of this name counts as a call site. One that a macro adds only to word its
    /// message does not.
    pub fn is_site(&self, name: &str, at: Position) -> bool {
        let has_object = |role: Role| role.kind().is_some() || matches!(role, Role::Gives(_));
        let signature = Callee::named(name).and_then(Callee::signature);
        let is_incidental = signature.is_some_and(|it| {
            it.find(has_object).is_none()
                && it.returns.kind().is_none()
                && it.action != Action::Waits
        });
        is_vendor_name(name)
            && TYPES.iter().all(|(kind, _)| *kind != name)
            && (!is_incidental || self.texts.at(at).ends_with(name))
    }

    pub fn note_call(&mut self, name: &Name, at: Position) {
        if self.is_site(name, at) {
            self.sites.push((at, name.clone()));
        }
    }

    /// The declarations that the program of the entry point in `own` has.
    fn declarations<'a>(
        &'a self,
        all: &'a [(usize, usize)],
        own: FileId,
    ) -> impl Iterator<Item = (FileId, &'a Variable)> {
        all.iter().filter_map(move |&(unit, index)| {
            let Unit { file, statements, .. } = &self.units[unit];
            let Statement::Declare(variable) = &statements[index] else { return None };
            (*file == own || !self.globals.files_with_main.contains(file))
                .then_some((*file, &**variable))
        })
    }

    pub fn globals_named(
        &self,
        name: &str,
        own: FileId,
    ) -> impl Iterator<Item = (FileId, &Variable)> {
        self.declarations(self.globals.by_name.get(name).map_or(&[], Vec::as_slice), own)
    }

    pub fn eager_globals(&self, own: FileId) -> impl Iterator<Item = (FileId, &Variable)> {
        self.declarations(&self.globals.eager, own)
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
