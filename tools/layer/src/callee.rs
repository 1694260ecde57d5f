//! Which function a stub stands for.

use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use aclguard_hal::table::{self, Declaration, Function, OperatorRole};

use crate::abi::thunk_address;
use crate::loader;

/// Each exported function of the operator interfaces, with its number of arguments besides floats.
macro_rules! operators {
    ($($name:ident $words:literal)*) => {
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Operator {
            $($name,)*
        }

        const OPERATORS: &[(Operator, &str, usize)] = &[$((Operator::$name, stringify!($name), $words),)*];
    };
}
include!(concat!(env!("OUT_DIR"), "/operators.rs"));

impl Operator {
    pub const fn id(self) -> u32 {
        (Function::ALL.len() + self as usize) as u32
    }

    pub fn declaration(self) -> &'static Declaration {
        &table::OPERATORS[self as usize]
    }
}

/// The launches of the library below AscendCL, which compiled Ascend C kernels call directly: each
/// one's stream argument and number of arguments.
const KERNEL_LAUNCHES: &[(&str, usize, usize)] = &[
    ("rtAicpuKernelLaunchExWithArgs", 5, 7),
    ("rtAicpuKernelLaunchWithFlag", 4, 6),
    ("rtCpuKernelLaunchWithFlag", 5, 7),
    ("rtKernelLaunch", 5, 6),
    ("rtKernelLaunchEx", 3, 4),
    ("rtKernelLaunchWithFlag", 4, 6),
    ("rtKernelLaunchWithFlagV2", 4, 7),
    ("rtKernelLaunchWithHandle", 5, 7),
    ("rtKernelLaunchWithHandleV2", 5, 7),
    ("rtLaunchKernelByFuncHandle", 3, 4),
    ("rtLaunchKernelByFuncHandleV2", 3, 5),
    ("rtLaunchKernelByFuncHandleV3", 3, 5),
    ("rtVectorCoreKernelLaunch", 4, 7),
    ("rtVectorCoreKernelLaunchWithHandle", 5, 7),
    ("rtsLaunchCpuKernel", 2, 5),
    ("rtsLaunchKernelWithConfig", 2, 6),
    ("rtsLaunchKernelWithDevArgs", 2, 7),
    ("rtsLaunchKernelWithHostArgs", 2, 8),
];

/// The same for the older interface to single operators.
const SINGLE_OPERATOR_LAUNCHES: &[(&str, usize, usize)] = &[
    ("aclopCompileAndExecute", 11, 12),
    ("aclopCompileAndExecuteV2", 11, 12),
    ("aclopExecWithHandle", 5, 6),
];

/// The stubs of the table and of the operators have the ids below this.
pub const EXPORTS: usize = Function::ALL.len() + OPERATORS.len();
pub const DLSYM: u32 = EXPORTS as u32;
pub const DLOPEN: u32 = DLSYM + 1;
pub const FIRST_HOOK: u32 = DLOPEN + 1;
pub const FIRST_THUNK: u32 = FIRST_HOOK + crate::system::COUNT as u32;
pub const THUNKS: usize = 8192;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Table(Function),
    Operator(Operator),
    /// Any other operator's launch. Its workspace, size and executor come first.
    OtherOperator {
        stream: usize,
    },
    Launch {
        stream: usize,
        words: usize,
    },
    /// Any other `aclnnXxxGetWorkspaceSize`. Only a simulated run takes it over.
    Preparation,
    /// Another helper of the operator interface, which a simulated run refuses.
    Absent,
}

#[derive(Clone, Copy)]
pub struct Callee {
    /// That of its export, if it has one.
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

impl Kind {
    /// `None` for a function that the layer leaves alone.
    pub fn named(name: &str) -> Option<Self> {
        let operator =
            || OPERATORS.iter().find(|row| row.1 == name).map(|row| Self::Operator(row.0));
        let launch = || {
            let mut launches = KERNEL_LAUNCHES.iter().chain(SINGLE_OPERATOR_LAUNCHES);
            launches
                .find(|row| row.0 == name)
                .map(|&(_, stream, words)| Self::Launch { stream, words })
        };
        let other = || {
            Some(match table::operator_role(name)? {
                OperatorRole::Launch { stream, .. } => Self::OtherOperator { stream },
                OperatorRole::Preparation => Self::Preparation,
                OperatorRole::HostOnly => Self::Absent,
            })
        };
        Function::named(name).map(Self::Table).or_else(operator).or_else(launch).or_else(other)
    }

    pub fn export_id(self) -> Option<u32> {
        match self {
            Self::Table(function) => Some(function as u32),
            Self::Operator(operator) => Some(operator.id()),
            Self::OtherOperator { .. } | Self::Launch { .. } | Self::Preparation | Self::Absent => {
                None
            }
        }
    }

    /// How many arguments we read of a function that the table does not have.
    pub fn words(self) -> usize {
        match self {
            Self::Operator(operator) => OPERATORS[operator as usize].2,
            Self::OtherOperator { stream } => stream + 1,
            Self::Launch { words, .. } => words,
            Self::Table(_) | Self::Preparation | Self::Absent => 0,
        }
    }

    /// Whether a call of it can be passed on to the vendor's function.
    pub fn has_known_signature(self) -> bool {
        !matches!(self, Self::Preparation | Self::Absent)
    }

    /// The index of an operator launch's stream.
    pub fn operator_stream(self) -> usize {
        if let Self::OtherOperator { stream } = self { stream } else { 3 }
    }

    pub fn is_operator_launch(self) -> bool {
        matches!(
            self,
            Self::Operator(Operator::aclnnAdd | Operator::aclnnMul) | Self::OtherOperator { .. }
        )
    }
}

impl Callee {
    /// A stub's function, and for a thunk the vendor's function behind it.
    #[inline]
    pub fn of(id: u32) -> Option<(Self, Option<usize>)> {
        if let Some(&function) = Function::ALL.get(id as usize) {
            return Some((
                Self { id, name: function.name(), kind: Kind::Table(function), is_doubtful: false },
                None,
            ));
        }
        if let Some(&(operator, name, _)) = OPERATORS.get(id as usize - Function::ALL.len()) {
            return Some((
                Self { id, name, kind: Kind::Operator(operator), is_doubtful: false },
                None,
            ));
        }
        bound(id.checked_sub(FIRST_THUNK)? as usize).map(|bound| (bound.callee, bound.target))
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
    let id = kind.export_id().unwrap_or(FIRST_THUNK + index as u32);
    let is_doubtful = matches!(kind, Kind::OtherOperator { .. })
        && !loader::is_defined(&format!("{name}GetWorkspaceSize"));
    let callee = Callee { id, name: name.to_owned().leak(), kind, is_doubtful };
    slot.store(Box::into_raw(Box::new(Bound { callee, target })), Release);
    Some(thunk_address(index))
}
