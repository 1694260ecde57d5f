//! What a name refers to.

use aclguard_checker::vendor::{constant, is_vendor_name};

use crate::prelude::*;

impl Machine<'_> {
    /// The position to report for something that has no call of its own, such as a destructor's
    /// run.
    pub fn here(&self) -> Position {
        let start = Position { file: self.frame.file, ..Position::default() };
        self.frame.function.map_or(start, |function| function.at)
    }

    fn local_named(&self, name: &str) -> Option<Cell> {
        self.frame.locals.iter().rev().find(|local| *local.name == *name).map(|local| local.cell)
    }

    /// The cell of the object whose method runs.
    pub(super) fn this(&self) -> Option<Cell> {
        match self.heap.get(self.local_named("this")?) {
            Value::Pointer(cell) => Some(cell),
            _ => None,
        }
    }

    pub(super) fn this_object(&self) -> Option<ObjectId> {
        self.heap.get(self.this()?).object()
    }

    fn global(&self, name: &str) -> Option<Cell> {
        let all = self.world.globals.named(name).iter().rev();
        self.program.nearest(all, self.frame.file, |(file, _)| *file).map(|(_, cell)| *cell)
    }

    pub(super) fn module(&mut self, file: FileId) -> ObjectId {
        self.world.globals.module(file, &mut self.heap)
    }

    /// A variable that is known to exist.
    pub(super) fn variable(&self, name: &str) -> Option<Cell> {
        self.local_named(name).or_else(|| match self.program.is_python {
            true => self.heap.field(*self.world.globals.modules().get(&self.frame.file)?, name),
            false => self
                .this_object()
                .and_then(|it| self.heap.field(it, name))
                .or_else(|| self.global(name)),
        })
    }

    /// A name that we never saw declared belongs to the code around what we see.
    pub(super) fn undeclared(&mut self, name: &Name) -> Cell {
        let value = self.heap.guesses.outside();
        let cell = self.heap.cell(value, Location::Outside(name.clone()));
        if self.program.is_python {
            let module = self.module(self.frame.file);
            self.heap[module].parts.insert(Key::Field(name.clone()), cell);
        } else {
            self.world.globals.declare(self.frame.file, Local::borrowed(name, cell));
        }
        cell
    }

    pub(super) fn look_up(&mut self, scope: Option<&Name>, name: &Name) -> Operand {
        let is_ours = |scope: &Name| {
            self.program.namespaces.contains(scope) || self.program.classes.contains_key(scope)
        };
        let found = match scope {
            None => self.variable(name),
            // Enumerators of different types may share a name.
            Some(scope) if !is_ours(scope) && self.is_ambiguous(scope, name) => None,
            Some(_) => {
                self.global(name).or(self.this_object().and_then(|it| self.heap.field(it, name)))
            }
        };
        if let Some(cell) = found {
            return self.read(cell);
        }
        let is_function = match self.program.is_python {
            true => &**name == "acl" || crate::library::is_python_builtin(name),
            false => {
                self.program.functions.contains_key(name)
                    || is_vendor_name(name)
                    || &**name == "free"
            }
        };
        match (constant(name), scope) {
            (Some(value), _) => Value::Int(value).into(),
            _ if is_function => Value::Named(name.clone()).into(),
            _ if &**name == "nullopt" => Value::Int(0).into(),
            (_, None) => {
                let cell = self.undeclared(name);
                self.read(cell)
            }
            (_, Some(scope)) => self.look_up(None, &format!("{scope}::{name}").into()),
        }
    }

    fn is_ambiguous(&self, scope: &str, name: &str) -> bool {
        matches!(scope, "std" | "cv") || self.world.globals.named(name).len() > 1
    }
}
