//! Which function a stub stands for.

use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

pub use aclguard_hal::table::Callee as Kind;
use aclguard_hal::table::{Function, Operator};

use crate::abi::thunk_address;
use crate::loader;

/// The exports have the ids below this: first the functions, and then each operator's two phases.
pub const EXPORTS: usize = Function::ALL.len() + 2 * Operator::COUNT;
pub const DLSYM: u32 = EXPORTS as u32;
pub const DLOPEN: u32 = DLSYM + 1;
pub const FIRST_HOOK: u32 = DLOPEN + 1;
pub const FIRST_THUNK: u32 = FIRST_HOOK + crate::system::COUNT as u32;
pub const THUNKS: usize = 8192;

#[derive(Clone, Copy)]
pub struct Callee {
    /// The id of its export, or else of its thunk.
    pub id: u32,
    pub name: &'static str,
    pub kind: Kind,
    /// Only its name suggests that it is a launch: nothing defines its `GetWorkspaceSize`.
    pub is_doubtful: bool,
}

/// A thunk's meaning.
struct Bound {
    callee: Callee,
    target: Option<usize>,
}

static BOUND: [AtomicPtr<Bound>; THUNKS] = [const { AtomicPtr::new(ptr::null_mut()) }; THUNKS];
static THUNKS_TAKEN: AtomicUsize = AtomicUsize::new(0);

fn bound(index: usize) -> Option<&'static Bound> {
    // SAFETY: a slot is NULL or holds a leaked box.
    unsafe { BOUND.get(index)?.load(Acquire).as_ref() }
}

static HAS_ROWLESS: AtomicBool = AtomicBool::new(false);

/// Whether the program has bound an operator that has no row, whose first phase we may not see.
pub fn has_rowless_operators() -> bool {
    HAS_ROWLESS.load(Acquire)
}

/// The id of the export with this name.
pub fn export_id(name: &str) -> Option<u32> {
    let of_operator = |operator: Operator| (Function::ALL.len() + 2 * operator.index()) as u32;
    match Kind::named(name)? {
        Kind::Function(function) if function.name() == name => Some(function as u32),
        Kind::Function(_) => Operator::named(name).map(|operator| of_operator(operator) + 1),
        Kind::Preparation(operator) => Some(of_operator(operator)),
        Kind::OtherPreparation | Kind::Helper => None,
    }
}

impl Callee {
    /// A stub's function, and for a thunk the vendor's function behind it.
    #[inline]
    pub fn of(id: u32) -> Option<(Self, Option<usize>)> {
        let export = |name, kind| Some((Self { id, name, kind, is_doubtful: false }, None));
        let Some(phases) = (id as usize).checked_sub(Function::ALL.len()) else {
            let function = Function::ALL[id as usize];
            return export(function.name(), Kind::Function(function));
        };
        match (Operator::at(phases / 2), phases % 2) {
            (Some(operator), 0) => export(operator.preparation().name, Kind::Preparation(operator)),
            (Some(operator), _) => export(operator.name(), Kind::Function(Function::aclnnLaunch)),
            (None, _) => {
                bound(id.checked_sub(FIRST_THUNK)? as usize).map(|it| (it.callee, it.target))
            }
        }
    }
}

/// The address of a stub for `name` that leads to `target`. `None` once all are taken.
pub fn thunk(name: &str, kind: Kind, target: Option<usize>) -> Option<usize> {
    let is_it = |&index: &usize| {
        bound(index).is_some_and(|bound| bound.target == target && bound.callee.name == name)
    };
    if let Some(index) = (0..THUNKS_TAKEN.load(Acquire).min(THUNKS)).find(is_it) {
        return Some(thunk_address(index));
    }
    let index = THUNKS_TAKEN.fetch_add(1, AcqRel);
    let slot = BOUND.get(index)?;
    let export = export_id(name);
    HAS_ROWLESS.fetch_or(export.is_none(), AcqRel);
    let is_doubtful = export.is_none()
        && kind == Kind::Function(Function::aclnnLaunch)
        && !loader::is_defined(&format!("{name}GetWorkspaceSize"));
    let id = export.unwrap_or(FIRST_THUNK + index as u32);
    let callee = Callee { id, name: name.to_owned().leak(), kind, is_doubtful };
    slot.store(Box::into_raw(Box::new(Bound { callee, target })), Release);
    Some(thunk_address(index))
}
