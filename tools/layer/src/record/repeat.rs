//! The short way for a call like an earlier one: of the same function, and from the same module.
//!
//! The vendor's function pushes our code and data out of the first-level caches, so a call costs what
//! it touches. This way reads one recipe, and copies the registers to the ring.

use std::sync::OnceLock;

use aclguard_checker::binder::Extent;
use aclguard_hal::table::{Action, Header, Role};
use aclguard_layer_judge::Invocation;
use aclguard_layer_judge::plan::Passing;
use aclguard_layer_judge::records::{self, HAS_ROWLESS_OPERATORS, HAS_TIME};

use super::{MOST_POINTEES, Pointees, Recorder};
use crate::abi::{FLOAT_REGISTERS, Frame};
use crate::callee::{FIRST_THUNK, THUNKS, has_rowless_operators};
use crate::process::Process;
use crate::results::Results;
use crate::threads::{self, Inside};
use crate::{loader, torch};

/// All that is needed to record and make a call of one stub.
struct Recipe {
    target: usize,
    /// The function's id, and whether its calls are timed.
    tag: u32,
    /// How many arguments are recorded, and how many words are passed on.
    count: u8,
    passed: u8,
    /// It makes or destroys an operator's argument, which is not worth a look at Python.
    is_meta: bool,
    checks_modules: bool,
    /// Its arrays are counted by 32-bit numbers, the rest of whose words is arbitrary.
    has_narrow_counts: bool,
    results: Results,
    pointees: Pointees,
}

/// By the id of the stub. `None` for a function that always takes the long way.
pub struct Recipes(Box<[OnceLock<Option<Recipe>>]>);

impl Default for Recipes {
    fn default() -> Self {
        Self((0..FIRST_THUNK as usize + THUNKS).map(|_| OnceLock::new()).collect())
    }
}

impl Recorder {
    /// Lets later calls of this stub take the short way. The layer must have nothing to do for them
    /// but record them.
    pub fn learn(&self, stub: u32, call: &Invocation, target: usize) {
        if let Some(recipe) = self.recipes.0.get(stub as usize) {
            recipe.get_or_init(|| self.recipe(call, target));
        }
    }

    fn recipe(&self, call: &Invocation, target: usize) -> Option<Recipe> {
        let plan =
            call.plan.filter(|it| !it.must_jump && !it.passing.contains(&Passing::Copied))?;
        plan.signature.find(|role| matches!(role, Role::GivesEach(_))).is_none().then_some(())?;
        let floats = plan.passing.iter().filter(|&&passing| passing == Passing::Float).count();
        // A float would shift the other arguments' indexes, which a first phase does not use.
        (floats <= if call.callee.is_preparation() { FLOAT_REGISTERS } else { 0 }).then_some(())?;
        let pointees = Pointees::from_slice(self.pointees(call)?).ok()?;
        let has_counts_of = |width| {
            pointees.iter().all(|it| match it.extent {
                Extent::Array { count, .. } => {
                    matches!(plan.passing[usize::from(count)], Passing::Integer(it) if it.bytes == width)
                }
                Extent::Text | Extent::Fixed(_) => true,
            })
        };
        let is_meta = plan.signature.header == Header::Meta;
        let never_waits = is_meta
            || call.callee.is_preparation()
            || plan.signature.is_launch()
            || call.action() == Action::Queues;
        Some(Recipe {
            target,
            tag: call.callee.id | if never_waits { 0 } else { HAS_TIME },
            count: (plan.passing.len() - floats) as u8,
            passed: plan.words as u8,
            is_meta,
            checks_modules: !call.takes_stream() && !is_meta && !call.callee.is_preparation(),
            has_narrow_counts: [8, 4].into_iter().find(|&width| has_counts_of(width))? == 4,
            results: Results::of(call, false),
            pointees,
        })
    }
}

/// Records the call and makes it. `None` leaves it to the long way. Nothing here can panic.
#[inline(always)]
pub fn call(frame: &Frame) -> Option<u64> {
    let process = Process::existing()?;
    let recorder = process.recorder()?;
    let recipe = recorder.recipes.0.get(frame.id as u32 as usize)?.get()?.as_ref()?;
    let (local, modules) = (threads::local(), &process.modules);
    let is_usual = !local.is_inside.get()
        && local.next_origin.get() == 0
        && modules.is_plain_caller(local, frame.return_address as usize)
        && (recipe.is_meta || !torch::is_loaded())
        && (!(recipe.checks_modules || loader::is_opening()) || modules.are_listed());
    is_usual.then_some(())?;
    let _inside = Inside::set_in(local, true);
    let (to, count) = ((&recorder.writer, local.thread()), recipe.count.into());
    // SAFETY: the recipe asks only for arguments that the function has.
    let word = |index| unsafe { frame.word(index) };
    let mut pointees = heapless::Vec::<_, MOST_POINTEES>::new();
    for pointee in &recipe.pointees {
        let bytes = pointee.bytes(
            #[inline(always)]
            |index| match index != usize::from(pointee.index) && recipe.has_narrow_counts {
                true => word(index) as u32 as u64,
                false => word(index),
            },
        );
        bytes.into_iter().for_each(|bytes| _ = pointees.push(bytes));
    }
    let tag = recipe.tag | if has_rowless_operators() { HAS_ROWLESS_OPERATORS } else { 0 };
    // SAFETY: as above.
    let arguments = unsafe { frame.words(count) };
    process.unless_stopped(records::write_call(
        to,
        (tag, frame.return_address),
        arguments,
        &pointees,
    ))?;
    // SAFETY: this is the function that the program called, with its arguments.
    let result = unsafe { frame.forward(recipe.target, recipe.passed.into()) };
    // The call may have forked, and the child must leave its parent's ring alone.
    if process.recorder().is_some() {
        let answer = recipe.results.read(result, count, word);
        process.unless_stopped(records::write_result(to, recipe.tag & !HAS_TIME, answer));
    }
    Some(result)
}
