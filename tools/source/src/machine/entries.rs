//! One run of the program, from an entry point to its end.

use std::cell::RefCell;
use std::rc::Rc;

use aclguard_checker::vendor::Vendor;

use super::chooser::{Chooser, Path};
use super::guesses::Rounds;
use super::threads::{self, Wait};
use crate::prelude::*;
use crate::program::Definition;

#[derive(Clone, Copy)]
pub enum Entry<'a> {
    Main(&'a Function),
    /// The top level of a Python file, or of a C++ snippet.
    Script(FileId),
    Function(&'a Function),
    Definition(&'a Definition),
}

/// The life of the object that a method is called on.
pub struct Life<'a> {
    /// In C++, the class to make and its constructor.
    pub class: Option<(&'a Class, Option<&'a Function>)>,
    pub set_up: Vec<Entry<'a>>,
    /// The methods that fetch results.
    pub follow_up: Vec<Entry<'a>>,
    pub tear_down: Option<Entry<'a>>,
    /// Its user has a method to wait with, before the end.
    pub can_wait: bool,
}

/// All that decides a run.
#[derive(Clone)]
pub struct Plan<'a> {
    pub entry: Entry<'a>,
    /// Without one, a method gets an object of which nothing is known.
    pub life: Option<Rc<Life<'a>>>,
    /// The entry only prepares for this function, which code out of sight calls.
    pub handler: Option<Position>,
    pub path: Path,
    pub rounds: Rounds,
}

impl Entry<'_> {
    pub fn file(self) -> FileId {
        match self {
            Self::Main(function) | Self::Function(function) => function.at.file,
            Self::Script(file) => file,
            Self::Definition(definition) => definition.at.file,
        }
    }
}

impl<'a> From<Entry<'a>> for Plan<'a> {
    fn from(entry: Entry<'a>) -> Self {
        Self { entry, life: None, handler: None, path: Path::new(), rounds: Rounds::default() }
    }
}

impl Plan<'_> {
    /// Whether it runs a program from its start, and not one of its functions.
    pub fn is_program(&self) -> bool {
        matches!(self.entry, Entry::Main(_) | Entry::Script(_)) && self.handler.is_none()
    }
}

pub fn run<'a>(
    program: &'a Program,
    vendor: &Rc<RefCell<Vendor<'a>>>,
    plan: Plan<'a>,
    most_steps: usize,
) -> World<'a> {
    let world = World {
        is_fragment: !(program.has_init && plan.is_program()),
        chooser: Chooser::new(plan.path.clone()),
        stage: if plan.handler.is_some() { Stage::Surrounding } else { Stage::Checking },
        own_file: plan.entry.file(),
        has_outside_globals: matches!(plan.entry, Entry::Function(_)),
        most_steps,
        ..World::default()
    };
    threads::run(program, vendor, world, async move |machine| {
        (machine.frame.file, machine.heap.guesses.rounds) = (plan.entry.file(), plan.rounds);
        let mut result = machine.enter(&plan).await;
        if let Some(handler) = plan.handler.filter(|_| !matches!(result, Err(Jump::Halt))) {
            result = machine.enter_handler(handler).await;
        }
        if let Err(Jump::Throw(_)) = result {
            machine.world.notes.threw = true;
        }
        if !matches!(result, Err(Jump::Halt)) && plan.is_program() {
            _ = machine.shut_down(matches!(plan.entry, Entry::Main(_))).await;
        } else if !matches!(result, Err(Jump::Halt)) && program.is_python {
            _ = machine.wait_until(Wait::Short, Machine::is_alone).await;
        }
        machine.world.may_be_for_board = machine.may_be_for_board();
        machine.world.steps += machine.heap.size();
    })
}

/// A method that fails or exits only leaves its object less prepared.
fn unless_halted<T>(result: Flow<T>) -> Flow<Option<T>> {
    if let Err(Jump::Halt) = result { Err(Jump::Halt) } else { Ok(result.ok()) }
}

impl<'a> Machine<'a> {
    async fn enter(&mut self, plan: &Plan<'a>) -> Flow {
        match plan.entry {
            Entry::Script(file) if self.program.is_python => {
                self.run_module(file, "__main__").await.map(drop)
            }
            Entry::Script(file) => self.enter_snippet(file).await,
            Entry::Main(main) => {
                for (file, variable) in self.program.eager_globals(main.at.file) {
                    self.declare_global(file, variable).await?;
                }
                self.call_entry(plan.entry, None).await
            }
            Entry::Function(_) | Entry::Definition(_) => self.enter_function(plan).await,
        }
    }

    async fn enter_snippet(&mut self, own: FileId) -> Flow {
        self.world.globals.snippet = Some(own);
        for (file, variable) in self.program.eager_globals(own).filter(|(file, _)| *file != own) {
            self.declare_global(file, variable).await?;
        }
        for statement in self.program.unit(own).iter().flat_map(|unit| &unit.statements) {
            match statement {
                Statement::Declare(variable) => self.declare_global(own, variable).await?,
                _ => self.execute(statement).await?,
            }
        }
        Ok(())
    }

    /// Ends a stage that only prepared. Whoever calls next has waited for its work.
    fn resume(&mut self, stage: Stage) {
        self.assume_wait(self.here());
        self.assume_context_unless_bound();
        self.suppress_all_leaks();
        self.world.stage = stage;
    }

    async fn enter_function(&mut self, plan: &Plan<'a>) -> Flow {
        let stage = self.world.stage;
        if let Entry::Definition(definition) = plan.entry {
            self.world.stage = Stage::Surrounding;
            unless_halted(self.run_module(definition.at.file, "module").await)?;
            let module = self.module(definition.at.file);
            let cells = self
                .heap
                .cells(module)
                .into_iter()
                .filter(|&it| self.heap.get(it) == Value::None)
                .collect();
            self.fill_blanks(cells);
            self.resume(stage);
        }
        let Some(life) = &plan.life else {
            let object = self.unknown_object(plan.entry);
            return self.call_entry(plan.entry, object).await;
        };
        self.world.stage = if stage == Stage::Checking { Stage::Preparing } else { stage };
        let Some(object) = unless_halted(self.make_object(plan.entry, life).await)?.flatten()
        else {
            return Ok(());
        };
        for &method in &life.set_up {
            unless_halted(self.call_entry(method, Some(object)).await)?;
        }
        self.fill_blank_members(&self.heap.get(object));
        self.resume(stage);
        self.call_entry(plan.entry, Some(object)).await?;
        if stage != Stage::Checking {
            return Ok(());
        }
        self.suppress_all_leaks();
        if life.can_wait || self.world.acl.has_outside_stream() {
            self.assume_wait(self.here());
        } else {
            self.world.stage = Stage::FollowingUp;
            for &method in &life.follow_up {
                unless_halted(self.call_entry(method, Some(object)).await)?;
            }
            self.world.stage = stage;
        }
        match life.tear_down {
            Some(method) => self.call_entry(method, Some(object)).await,
            None => Ok(()),
        }
    }

    fn python_class(&mut self, definition: &Definition) -> Option<ObjectId> {
        let module = self.module(definition.at.file);
        self.heap.field_value(module, definition.class.as_ref()?)?.object()
    }

    /// An object of the method's class, of which nothing is known. A function has none.
    fn unknown_object(&mut self, entry: Entry<'a>) -> Option<Cell> {
        let object = match entry {
            Entry::Function(it) if self.program.is_method(it) => {
                self.outside_object(it.owner.as_ref()?, 0)
            }
            Entry::Definition(it) => {
                let class = self.python_class(it)?;
                let id = self.heap.object(Kind::Instance(class));
                (self.heap[id].is_open, self.heap[id].lifetime) = (true, Lifetime::Destroyed);
                Value::Object(id)
            }
            _ => return None,
        };
        Some(self.heap.cell(object, Location::Nowhere))
    }

    async fn make_object(&mut self, entry: Entry<'a>, life: &Life<'a>) -> Flow<Option<Cell>> {
        let Some((class, constructor)) = life.class else {
            let Some(object) = self.unknown_object(entry) else { return Ok(None) };
            if let Some(method) = self.python_member(&self.heap.get(object), "__init__") {
                self.call_from_outside(method.value).await?;
            }
            return Ok(Some(object));
        };
        let id = self.heap.object(Kind::Record(Some(class)));
        self.heap[id].lifetime = Lifetime::Destroyed;
        let object = self.heap.cell(Value::Object(id), Location::Nowhere);
        match constructor {
            Some(it) => self.call_entry(Entry::Function(it), Some(object)).await?,
            None => self.run_constructor(class, object, Vec::new(), false, class.at).await?,
        }
        Ok(Some(object))
    }

    async fn call_entry(&mut self, entry: Entry<'a>, object: Option<Cell>) -> Flow {
        match entry {
            Entry::Main(function) | Entry::Function(function) => {
                self.frame.file = function.at.file;
                let (arguments, frame) =
                    (self.outside_arguments(function, 0), self.frame_of(function, object, None));
                self.invoke(frame, arguments).await.map(drop)
            }
            Entry::Definition(definition) => {
                let holder = match object {
                    Some(object) => self.heap.get(object),
                    None => Value::Object(self.module(definition.at.file)),
                };
                let Some(found) = self.python_member(&holder, &definition.name) else {
                    return Ok(());
                };
                self.call_from_outside(found.value).await
            }
            Entry::Script(_) => Ok(()),
        }
    }

    /// Calls a closure or a bound method, and runs it to its end if it is a generator.
    async fn call_from_outside(&mut self, callable: Value) -> Flow {
        let (function, mut arguments) = match self.heap.kind(&callable).cloned() {
            Some(Kind::Bound(function, first)) => (function, first),
            _ => (callable, Vec::new()),
        };
        let Some(Kind::Closure(closure)) = self.heap.kind(&function).cloned() else {
            return Ok(());
        };
        arguments.extend(self.outside_arguments(closure.function, arguments.len()));
        let at = closure.function.at;
        let frame = Frame { called_at: None, ..super::calls::frame_for(closure, at) };
        self.invoke(frame, arguments).await.map(drop)
    }

    async fn enter_handler(&mut self, at: Position) -> Flow {
        let Some((function, value)) = self.world.handlers.get(&at).cloned() else { return Ok(()) };
        let (mut cells, module) = (self.world.globals.constructed().to_vec(), self.module(at.file));
        cells.extend(self.heap.cells(module));
        cells.extend(
            self.reachable_from(&value).0.into_iter().filter(|&it| self.heap.is_variable(it)),
        );
        cells.iter().for_each(|&cell| self.fill_blank_members(&self.heap.get(cell)));
        self.fill_blanks(cells);
        self.resume(Stage::Checking);
        match value {
            Value::Named(_) => self.call_entry(Entry::Function(function), None).await,
            _ => self.call_from_outside(value).await,
        }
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
