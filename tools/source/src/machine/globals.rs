//! What outlives any call: global and static variables, and Python's modules.

use std::collections::HashMap;

use crate::prelude::*;

#[derive(Default)]
pub struct Globals {
    /// Several files may each have a variable of one name.
    variables: HashMap<Name, Vec<(FileId, Cell)>>,
    /// The static locals, by the address of their declaration.
    statics: HashMap<*const Variable, Cell>,
    /// The globals and static locals that own their value, in the order of their construction.
    constructed: Vec<Cell>,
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
