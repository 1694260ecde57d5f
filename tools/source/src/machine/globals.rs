//! What outlives any call: global and static variables, and Python's modules.

use std::collections::{HashMap, HashSet};

use crate::prelude::*;
use crate::program::is_constant;

#[derive(Default)]
pub struct Globals {
    /// Several files may each have a variable of one name.
    variables: HashMap<Name, Vec<(FileId, Cell)>>,
    /// The names whose globals were declared when they were first used.
    used: HashSet<Name>,
    /// The static locals, by the address of their declaration.
    statics: HashMap<*const Variable, Cell>,
    /// The globals and static locals that own their value, in the order of their construction.
    constructed: Vec<Cell>,
    /// The C++ file whose top level is being run.
    pub snippet: Option<FileId>,
    modules: HashMap<FileId, ObjectId>,
    /// The Python packages that have no file of their own, by their dotted names.
    packages: HashMap<Name, ObjectId>,
}

impl Globals {
    pub fn named(&self, name: &str) -> &[(FileId, Cell)] {
        self.variables.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn declare(&mut self, file: FileId, Local { name, cell, is_owned }: Local) {
        self.variables.entry(name).or_default().push((file, cell));
        self.constructed.extend(is_owned.then_some(cell));
    }

    pub fn static_local(&self, declaration: *const Variable) -> Option<Cell> {
        self.statics.get(&declaration).copied()
    }

    pub fn declare_static_local(&mut self, declaration: *const Variable, local: &Local) {
        self.statics.insert(declaration, local.cell);
        self.constructed.extend(local.is_owned.then_some(local.cell));
    }

    pub fn constructed(&self) -> &[Cell] {
        &self.constructed
    }

    /// The next one to destroy when the program ends.
    pub fn pop_constructed(&mut self) -> Option<Cell> {
        self.constructed.pop()
    }

    pub fn modules(&self) -> &HashMap<FileId, ObjectId> {
        &self.modules
    }

    /// A file's module, which starts out empty.
    pub fn module(&mut self, file: FileId, heap: &mut Heap<'_>) -> ObjectId {
        *self.modules.entry(file).or_insert_with(|| heap.object(Kind::Module))
    }

    pub fn package(&mut self, name: Name, heap: &mut Heap<'_>) -> ObjectId {
        *self.packages.entry(name).or_insert_with(|| heap.object(Kind::Module))
    }
}

impl<'a> Machine<'a> {
    /// A large program has thousands of globals, of which one run needs a few.
    pub(super) fn awaits_declaration(&self, name: &str) -> bool {
        self.program.globals_named(name, self.world.own_file).next().is_some()
            && !self.world.globals.used.contains(name)
    }

    /// Declares the globals of this name that waited to be used.
    pub(super) fn declare_globals<'s>(&'s mut self, name: &'s Name) -> Pending<'s, ()> {
        self.nested(async move |this| {
            if this.awaits_declaration(name) {
                this.world.globals.used.insert(name.clone());
                for (file, variable) in this.program.globals_named(name, this.world.own_file) {
                    let is_declared = this.world.globals.named(name).iter().any(|it| it.0 == file);
                    let waited = this.world.has_outside_globals || is_constant(variable);
                    // A snippet's variables come into being as its lines run.
                    if waited && !is_declared && this.world.globals.snippet != Some(file) {
                        this.declare_global(file, variable).await?;
                    }
                }
            }
            Ok(())
        })
    }

    pub(super) async fn declare_global(&mut self, file: FileId, variable: &'a Variable) -> Flow {
        let (typed, name) = (ResolvedType::of(&variable.kind, self.program), &variable.name);
        let is_set_elsewhere = if self.world.has_outside_globals {
            !typed.layout().is_const && (!typed.is_const || typed.is_pointer())
        } else {
            // In a snippet they are the locals of a function whose other lines were left out.
            self.world.globals.snippet.is_some()
                && typed.is_scalar()
                && matches!(variable.initial, Initial::Nothing)
        };
        let temporaries = self.temporaries.len();
        self.push_frame(Frame { file, ..Frame::default() });
        let global = if is_set_elsewhere {
            let value = self.outside_value(typed, 0);
            let cell = self.heap.typed_cell(value, Location::Outside(name.clone()), typed.layout());
            Ok(Local::borrowed(name, cell))
        } else {
            self.create(variable, Location::Variable(name.clone()), true).await
        };
        self.pop_frame();
        self.world.globals.declare(file, global?);
        self.end_temporaries(temporaries).await
    }
}
