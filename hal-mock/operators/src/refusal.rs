//! Why a call is refused, and why a kernel fails.

use std::fmt;

/// Why a call has no kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// A required argument is NULL.
    Null {
        /// The index of the argument.
        argument: usize,
    },
    /// An argument has a wrong shape, type or value.
    Invalid {
        /// The index of the argument.
        argument: usize,
        /// The rest of a sentence that begins with the argument's name.
        why: String,
    },
    /// The call may be legal, but there is no kernel for it.
    NotComputed {
        /// The operator, and its mode if others are computed.
        what: String,
    },
}

impl Refusal {
    /// The status that the vendor returns, if the call is wrong.
    pub fn status(&self) -> Option<i32> {
        match self {
            Self::Null { .. } => Some(161_001),
            Self::Invalid { .. } => Some(161_002),
            Self::NotComputed { .. } => None,
        }
    }

    /// The index of the argument at fault, if the call is wrong.
    pub fn argument(&self) -> Option<usize> {
        match self {
            Self::Null { argument } | Self::Invalid { argument, .. } => Some(*argument),
            Self::NotComputed { .. } => None,
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null { argument } => write!(f, "argument {argument} is NULL"),
            Self::Invalid { argument, why } => write!(f, "argument {argument} {why}"),
            Self::NotComputed { what } => write!(f, "{what} is not computed"),
        }
    }
}

impl std::error::Error for Refusal {}

/// Why a kernel stopped. Its outputs may be partly written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// An element lies outside the device's memory.
    Memory {
        /// Where the access began.
        address: u64,
    },
    /// An index tensor holds a value that is out of range.
    Index {
        /// The value.
        index: i64,
        /// The size of the dimension that it indexes.
        size: usize,
    },
    /// An integer is divided by zero.
    DivisionByZero,
    /// The host has too little memory for the computation.
    OutOfMemory,
    /// The kernel was not given one address for each tensor.
    Addresses {
        /// The number of tensors.
        expected: usize,
    },
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Memory { address } => {
                write!(f, "the access at {address:#x} leaves device memory")
            }
            Self::Index { index, size } => {
                write!(f, "index {index} is out of range for a dimension of size {size}")
            }
            Self::DivisionByZero => f.write_str("an integer is divided by zero"),
            Self::OutOfMemory => f.write_str("the host has too little memory for the operator"),
            Self::Addresses { expected } => write!(f, "the kernel takes {expected} addresses"),
        }
    }
}

impl std::error::Error for Fault {}

pub(crate) type Checked<T> = Result<T, Refusal>;

/// Refuses the argument with the given index as wrong, unless the condition holds.
macro_rules! require {
    ($condition:expr, $argument:expr, $($why:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Refusal::Invalid { argument: $argument, why: format!($($why)+) });
        }
    };
}

/// Refuses the call as not computed, unless the condition holds.
macro_rules! computed_if {
    ($condition:expr, $($what:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Refusal::NotComputed { what: format!($($what)+) });
        }
    };
}

pub(crate) use {computed_if, require};
