//! One run of the program, from an entry point to its end.

use std::cell::RefCell;
use std::rc::Rc;

use aclguard_checker::vendor::Vendor;

use super::threads::{self, Wait};
use crate::prelude::*;
use crate::program::{Definition, Unit};

/// How far the members of an entry point's arguments are objects of their own.
const DEEPEST_OUTSIDE: usize = 3;

#[derive(Clone, Copy)]
pub enum Entry<'a> {
    Main(&'a Function),
    /// The top level of a Python file, or of a C++ snippet.
    Script(FileId),
    Function(&'a Function),
    Definition(FileId, &'a Definition),
}

pub fn run<'a>(
    program: &'a Program,
    vendor: &Rc<RefCell<Vendor<'a>>>,
    entry: Entry<'a>,
    most_steps: usize,
) -> World {
    let is_whole = program.has_init && matches!(entry, Entry::Main(_) | Entry::Script(_));
    let world = World { is_fragment: !is_whole, most_steps, ..World::default() };
    threads::run(program, vendor, world, async move |machine| {
        let result = machine.enter(entry).await;
        if let Err(Jump::Throw(_)) = result {
            machine.world.notes.threw = true;
        }
        if !matches!(result, Err(Jump::Halt)) {
            _ = machine.shut_down(matches!(entry, Entry::Main(_))).await;
        }
        machine.world.steps += machine.heap.size();
    })
}

impl<'a> Machine<'a> {
    async fn enter(&mut self, entry: Entry<'a>) -> Flow {
        let program = self.program;
        let own_file = match entry {
            Entry::Main(function) | Entry::Function(function) => function.at.file,
            Entry::Script(file) | Entry::Definition(file, _) => file,
        };
        self.frame.file = own_file;
        match entry {
            Entry::Script(file) if program.is_python => {
                return self.run_module(file, "__main__").await.map(drop);
            }
            Entry::Definition(file, definition) => {
                return self.enter_definition(file, definition).await;
            }
            _ => {}
        }
        let is_other_program = |unit: &&Unit| {
            unit.file != own_file
                && program.functions_named("main").iter().any(|it| it.at.file == unit.file)
        };
        for unit in program.units.iter().filter(|unit| !is_other_program(unit)) {
            self.frame.file = unit.file;
            let is_script = matches!(entry, Entry::Script(file) if file == unit.file);
            for statement in &unit.statements {
                match statement {
                    Statement::Declare(variable) => self.declare_global(variable, entry).await?,
                    _ if is_script => self.execute(statement).await?,
                    _ => {}
                }
            }
        }
        self.frame.file = own_file;
        let (Entry::Main(function) | Entry::Function(function)) = entry else { return Ok(()) };
        let owner = function.owner.as_ref().filter(|_| program.is_method(function));
        let this = owner.map(|class| {
            let object = self.outside_object(class, 0);
            self.heap.cell(object, Location::Nowhere)
        });
        let mut arguments = Vec::new();
        for parameter in &function.parameters {
            let value = self.outside_value(ResolvedType::of(&parameter.kind, program), 0);
            let cell = self.heap.cell(value.clone(), Location::Outside(parameter.name.clone()));
            let is_place = value.object().is_none() || parameter.kind.reference.is_some();
            arguments.push(Operand { cell: is_place.then_some(cell), value }.into());
        }
        let frame = self.frame_of(function, this, None);
        self.invoke(frame, arguments).await.map(drop)
    }

    async fn declare_global(&mut self, variable: &'a Variable, entry: Entry<'a>) -> Flow {
        let (typed, name) = (ResolvedType::of(&variable.kind, self.program), &variable.name);
        let is_set_elsewhere = match entry {
            Entry::Function(_) => {
                !typed.layout().is_const && (!typed.is_const || typed.is_pointer())
            }
            // In a snippet they are the locals of a function whose other lines were left out.
            Entry::Script(_) => typed.is_scalar() && matches!(variable.initial, Initial::Nothing),
            _ => false,
        };
        let global = if is_set_elsewhere {
            let value = self.outside_value(typed, 0);
            let cell = self.heap.typed_cell(value, Location::Outside(name.clone()), typed.layout());
            Local::borrowed(name, cell)
        } else {
            self.create(variable, Location::Variable(name.clone()), true).await?
        };
        self.end_temporaries(0).await?;
        self.world.globals.declare(self.frame.file, global);
        Ok(())
    }

    /// A value of this type that the caller made.
    fn outside_value(&mut self, typed: ResolvedType<'a>, depth: usize) -> Value {
        let pointee = if typed.is_pointer() { typed.inner() } else { typed };
        match self.class_of(pointee).filter(|_| depth < DEEPEST_OUTSIDE) {
            Some(class) if typed.is_pointer() => {
                let object = self.outside_object(&class.name, depth + 1);
                Value::Pointer(self.heap.cell(object, Location::Outside("".into())))
            }
            Some(class) => self.outside_object(&class.name, depth + 1),
            None => self.heap.guesses.outside(),
        }
    }

    fn outside_object(&mut self, name: &'a Name, depth: usize) -> Value {
        let (program, file) = (self.program, self.frame.file);
        let id = self.heap.object(Kind::Record(program.class(name, file)));
        // Its owner destroys it, so we must not.
        self.heap[id].lifetime = Lifetime::Destroyed;
        for class in self.classes_named(name, file) {
            for field in &class.fields {
                let typed = ResolvedType::of(&field.kind, program);
                let depth = if self.heap.size() > 10_000 { DEEPEST_OUTSIDE } else { depth };
                let value = self.outside_value(typed, depth);
                let location = Location::Outside(field.name.clone());
                let cell = self.heap.typed_cell(value, location, typed.layout());
                self.heap[id].parts.insert(Key::Field(field.name.clone()), cell);
            }
        }
        Value::Object(id)
    }

    async fn enter_definition(&mut self, file: FileId, definition: &'a Definition) -> Flow {
        let module = self.run_module(file, "module").await?;
        // Other functions may have set them by now.
        for cell in self.heap.cells(module) {
            if self.heap.get(cell) == Value::None {
                let value = self.heap.guesses.outside();
                self.heap.set(cell, value);
            }
        }
        let class = definition.class.as_ref();
        let holder = match class.and_then(|it| self.heap.field_value(module, it)?.object()) {
            Some(class) => {
                let instance = self.heap.object(Kind::Instance(class));
                (self.heap[instance].is_open, self.heap[instance].lifetime) =
                    (true, Lifetime::Destroyed);
                instance
            }
            None => module,
        };
        let Some(found) = self.python_member(&Value::Object(holder), &definition.name) else {
            return Ok(());
        };
        let (function, mut arguments) = match self.heap.kind(&found.value).cloned() {
            Some(Kind::Bound(function, first)) => (function, first),
            _ => (found.value, Vec::new()),
        };
        let Some(Kind::Closure(closure)) = self.heap.kind(&function).cloned() else {
            return Ok(());
        };
        let wanted = closure.function.parameters.iter().take_while(|it| it.variadic.is_none());
        for parameter in wanted.skip(arguments.len()) {
            let value = self.heap.guesses.outside();
            let cell = self.heap.cell(value, Location::Outside(parameter.name.clone()));
            arguments.push(Passed::from(self.read(cell)));
        }
        let frame = Frame { called_at: None, ..super::calls::frame_for(closure, definition.at) };
        self.invoke(frame, arguments).await.map(drop)
    }

    async fn shut_down(&mut self, ends_statics: bool) -> Flow {
        if self.program.is_python {
            self.wait_until(Wait::Short, Self::is_alone).await?;
        }
        while let Some((function, arguments, at)) = self.world.at_exit.pop() {
            self.call_value(function, arguments, at.into()).await?;
        }
        while let Some(cell) = self.world.globals.pop_constructed().filter(|_| ends_statics) {
            self.destroy_contents(cell).await?;
        }
        Ok(())
    }
}
