//! Which function a stub stands for.

use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

use aclguard_hal::table::Function;
use aclguard_layer_judge::Event;
pub use aclguard_layer_judge::callee::{Callee, EXPORTS, Kind, export_id};

use crate::abi::thunk_address;
use crate::judging::Told;
use crate::loader;
use crate::process::Process;

pub const DLSYM: u32 = EXPORTS as u32;
pub const DLOPEN: u32 = DLSYM + 1;
pub const FIRST_HOOK: u32 = DLOPEN + 1;
pub const FIRST_THUNK: u32 = FIRST_HOOK + crate::system::COUNT as u32;
pub const THUNKS: usize = 8192;

/// What a stub stands for.
#[derive(Clone, Copy)]
pub struct Stub {
    /// Its id is that of its export, or else of its thunk.
    pub callee: Callee,
    /// For a thunk, the vendor's function behind it.
    pub target: Option<usize>,
    /// Only its name suggests that it is a launch: nothing defines its `GetWorkspaceSize`.
    pub is_doubtful: bool,
}

struct Bound(Stub, Told);

static BOUND: [AtomicPtr<Bound>; THUNKS] = [const { AtomicPtr::new(ptr::null_mut()) }; THUNKS];
static THUNKS_TAKEN: AtomicUsize = AtomicUsize::new(0);

fn bound(index: usize) -> Option<&'static Bound> {
    // SAFETY: a slot is NULL or holds a leaked box.
    unsafe { BOUND.get(index)?.load(Acquire).as_ref() }
}

static HAS_ROWLESS: AtomicBool = AtomicBool::new(false);

/// Whether the program has bound an operator that has no row, whose first phase we may not see.
#[inline]
pub fn has_rowless_operators() -> bool {
    HAS_ROWLESS.load(Acquire)
}

impl Stub {
    pub fn of(id: u32) -> Option<Self> {
        let export =
            Callee::export(id).map(|callee| Self { callee, target: None, is_doubtful: false });
        export.or_else(|| Some(bound(id.checked_sub(FIRST_THUNK)? as usize)?.0))
    }
}

/// Gives the judge the name of an operator that has no row.
pub fn introduce(process: &Process, Callee { id, name, .. }: Callee) {
    if let Some(Bound(_, told)) = id.checked_sub(FIRST_THUNK).and_then(|it| bound(it as usize)) {
        told.once(process, || Event::Name(id, name.to_owned()));
    }
}

/// The address of a stub for `name` that leads to `target`. `None` once all are taken.
pub fn thunk(name: &str, kind: Kind, target: Option<usize>) -> Option<usize> {
    let is_it = |&index: &usize| {
        bound(index).is_some_and(|Bound(it, _)| it.target == target && it.callee.name == name)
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
    let callee = Callee { id, name: name.to_owned().leak(), kind };
    let bound = Bound(Stub { callee, target, is_doubtful }, Told::default());
    slot.store(Box::into_raw(Box::new(bound)), Release);
    Some(thunk_address(index))
}
