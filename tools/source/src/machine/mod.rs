//! Follows a program as it would run, and makes its AscendCL calls.
//!
//! The functions are `async` only so that one of the program's threads can stop for another: see
//! [`threads`].

mod calls;
mod choices;
pub mod chooser;
mod classes;
pub mod entries;
mod expressions;
mod globals;
pub mod guesses;
pub mod heap;
mod lifetimes;
mod lists;
mod loops;
mod names;
mod operators;
mod outside;
mod python;
mod statements;
pub mod threads;
pub mod types;
mod unseen;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::pin::Pin;
use std::rc::Rc;

use aclguard_checker::Caller;
use aclguard_checker::sources::Chain;
use aclguard_checker::vendor::Vendor;

use self::chooser::{Chooser, Fork, Guard};
pub use self::expressions::Access;
use self::globals::Globals;
use self::threads::Threads;
use super::library::Acl;
use super::notes::Notes;
use crate::prelude::*;

/// The bound on nested evaluations, each of which takes native stack.
const DEEPEST: usize = 360;

pub type Flow<T = ()> = Result<T, Jump>;
/// What recursive functions return.
pub type Pending<'s, T> = Pin<Box<dyn Future<Output = Flow<T>> + 's>>;

pub enum Jump {
    Break,
    Continue,
    Return(Operand),
    Goto(Name),
    /// An exception, with its type if that is known.
    Throw(Option<Name>),
    /// A generator's consumer wants no more.
    Close,
    /// The process or thread ends without unwinding.
    Exit,
    /// One of our bounds was hit.
    Halt,
}

/// A value, and the variable that it is in, if any.
#[derive(Clone)]
pub struct Operand {
    pub value: Value,
    pub cell: Option<Cell>,
}

/// An argument of a call, after it has been evaluated.
#[derive(Clone)]
pub struct Passed {
    pub value: Value,
    pub cell: Option<Cell>,
    pub name: Option<Name>,
    /// It stands for any number of arguments.
    pub is_ellipsis: bool,
    /// It is written as a number, which `nullptr` is not.
    pub is_number: bool,
}

/// A call of a function or method of the C++ or Python library.
#[derive(Clone, Copy)]
pub struct LibraryCall<'c> {
    pub name: &'c str,
    pub arguments: &'c [Passed],
    pub at: Position,
}

/// Where a call stands, and how it is written.
#[derive(Clone, Copy)]
pub struct CallSite<'a> {
    pub at: Position,
    pub receiver: Option<&'a str>,
}

#[derive(Clone)]
pub struct Local {
    pub name: Name,
    pub cell: Cell,
    /// The end of its scope ends its object.
    pub is_owned: bool,
}

#[derive(Default)]
pub struct Frame<'a> {
    function: Option<&'a Function>,
    file: FileId,
    locals: Vec<Local>,
    called_at: Option<Position>,
    chain: Option<Rc<Chain>>,
    /// Stands for the calls that led here.
    context: Fork,
    /// The Python class that the function or body belongs to.
    class: Option<ObjectId>,
    /// In the body of a Python class, how many locals belong to the code around it.
    outer_locals: Option<usize>,
    consumer: Option<Consumer<'a>>,
    round: Round,
    /// The counters of the open `for` loops.
    counters: Vec<Cell>,
    /// A call below this one was too deep to follow.
    has_hit_bottom: bool,
}

/// The current round of the innermost loop.
#[derive(Clone, Copy, Default)]
struct Round {
    /// Rounds count from 0.
    number: i64,
    /// Only a jump can end the loop.
    is_endless: bool,
}

/// What a generator's `yield` runs.
enum Consumer<'a> {
    Body { target: Option<&'a Pattern>, body: &'a [Statement], is_loop: bool, left: Option<Jump> },
    Collect(ObjectId),
}

/// What a run is doing.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Stage {
    #[default]
    Checking,
    /// It sets an object up in an order that we chose, so no finding can be believed.
    Preparing,
    /// It runs the program for a function that is called meanwhile, so nothing is released either.
    Surrounding,
    /// It fetches the results of the method that it checks, which shows whether that has waited.
    FollowingUp,
}

/// All that the program's threads share.
#[derive(Default)]
pub struct World<'a> {
    globals: Globals,
    /// What `atexit` registered.
    pub at_exit: Vec<(Value, Vec<Passed>, Position)>,
    pub threads: Threads,
    pub acl: Acl,
    pub notes: Notes,
    pub chooser: Chooser<'a>,
    /// The functions that were entered.
    pub entered: HashSet<Position>,
    /// The AscendCL calls that were made.
    pub reached: BTreeSet<Position>,
    /// The functions that code out of sight may call, by their positions.
    pub handlers: BTreeMap<Position, (&'a Function, Value)>,
    pub stage: Stage,
    pub may_be_for_board: bool,
    /// The file of the entry point.
    own_file: FileId,
    /// Code out of sight has set the globals.
    has_outside_globals: bool,
    /// The entry point is part of a larger program, whose code runs before and around it.
    pub is_fragment: bool,
    pub steps: usize,
    most_steps: usize,
}

/// One thread of the program. Only the one that runs holds the heap and the world.
pub struct Machine<'a> {
    pub program: &'a Program,
    pub heap: Heap<'a>,
    pub world: World<'a>,
    pub vendor: Rc<RefCell<Vendor<'a>>>,
    /// The heap and the world are kept here between two threads' turns.
    parked: Rc<RefCell<(Heap<'a>, World<'a>)>>,
    pub thread: u64,
    frames: Vec<Frame<'a>>,
    frame: Frame<'a>,
    temporaries: Vec<ObjectId>,
    pub guard: Guard,
    depth: usize,
    /// Counts this thread's AscendCL calls and the like. A loop's round without any is idle.
    pub side_effects: u64,
    own_steps: usize,
}

impl From<Value> for Operand {
    fn from(value: Value) -> Self {
        Self { value, cell: None }
    }
}

impl From<Operand> for Passed {
    fn from(Operand { value, cell }: Operand) -> Self {
        Self { value, cell, name: None, is_ellipsis: false, is_number: false }
    }
}

impl From<Value> for Passed {
    fn from(value: Value) -> Self {
        Operand::from(value).into()
    }
}

impl Local {
    /// A name for a cell whose object outlives the scope.
    fn borrowed(name: &Name, cell: Cell) -> Self {
        Self { name: name.clone(), cell, is_owned: false }
    }
}

impl Passed {
    pub fn operand(&self) -> Operand {
        Operand { value: self.value.clone(), cell: self.cell }
    }
}

impl From<Position> for CallSite<'_> {
    fn from(at: Position) -> Self {
        Self { at, receiver: None }
    }
}

impl<'a> Machine<'a> {
    pub fn unknown(&mut self) -> Operand {
        self.heap.unknown().into()
    }

    pub fn read(&self, cell: Cell) -> Operand {
        Operand { value: self.heap.get(cell), cell: Some(cell) }
    }

    fn step(&mut self) -> Flow {
        (self.world.steps, self.own_steps) = (self.world.steps + 1, self.own_steps + 1);
        let has_room = self.world.steps + self.heap.size() < self.world.most_steps;
        self.world.notes.hit_bound |= !has_room;
        if self.world.notes.hit_bound { Err(Jump::Halt) } else { Ok(()) }
    }

    /// Takes a step, and runs `work` one level deeper.
    pub fn nested<'s, T>(
        &'s mut self,
        work: impl AsyncFnOnce(&mut Self) -> Flow<T> + 's,
    ) -> Pending<'s, T> {
        Box::pin(async move {
            self.world.notes.hit_bound |= self.depth >= DEEPEST;
            self.step()?;
            self.depth += 1;
            let result = work(self).await;
            self.depth -= 1;
            result
        })
    }

    /// The fork at a piece of syntax in the running function.
    pub fn fork(&self, place: usize) -> Fork {
        self.frame.context.within(place)
    }

    fn push_frame(&mut self, mut frame: Frame<'a>) {
        frame.context = self.fork(frame.called_at.map_or(0, |at| at.start as usize));
        self.frames.push(std::mem::replace(&mut self.frame, frame));
    }

    fn pop_frame(&mut self) -> Frame<'a> {
        let outer = self.frames.pop().unwrap_or_default();
        std::mem::replace(&mut self.frame, outer)
    }

    /// The calls that led to the running function.
    pub fn callers(&mut self) -> Option<Rc<Chain>> {
        let mut outer = None;
        for frame in self.frames.iter_mut().chain([&mut self.frame]) {
            let named = frame.function.filter(|function| !function.name.starts_with('<'));
            if let (None, Some((function, at))) = (&frame.chain, named.zip(frame.called_at)) {
                let owner = function.owner.as_ref().filter(|_| self.program.is_method(function));
                let name = &function.name;
                let separator = if self.program.is_python { "." } else { "::" };
                let function =
                    owner.map_or(name.to_string(), |owner| format!("{owner}{separator}{name}"));
                let caller =
                    Caller { function: Some(function), place: self.program.texts.place(at) };
                frame.chain = Some(Chain::new(caller, outer.take()));
            }
            outer = frame.chain.clone().or(outer);
        }
        outer
    }
}
