//! A vendor code with the reason for it.

use std::io;

use aclguard_hal::{AclCode, HalError};

/// Why a call or a task failed.
#[derive(Clone, Debug)]
pub struct Failure {
    /// What the call returns.
    pub code: AclCode,
    /// It ends up in the thread's error message, and is empty if a `Hal` method has put it there.
    pub reason: String,
}

#[doc(hidden)]
impl Failure {
    pub fn new(code: AclCode, reason: impl Into<String>) -> Self {
        Self { code, reason: reason.into() }
    }

    pub fn invalid(reason: impl Into<String>) -> Self {
        Self::new(AclCode::INVALID_PARAM, reason)
    }

    pub fn unsupported(what: &str) -> Self {
        let reason = format!("{what} is not supported by the simulated NPU");
        Self::new(AclCode::FEATURE_UNSUPPORTED, reason)
    }

    pub(crate) fn message(&self, function: &str) -> String {
        format!("{function} returned {}: {}", self.code, self.reason)
    }
}

impl From<HalError> for Failure {
    fn from(error: HalError) -> Self {
        Self::new(error.code(), "")
    }
}

/// The system's calls that fail this way are those that map memory.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::new(AclCode::RT_MEMORY_ALLOCATION, error.to_string())
    }
}

/// The result of a call or a task.
pub type Outcome<T = ()> = Result<T, Failure>;

pub(crate) fn fail<T>(code: AclCode, reason: impl Into<String>) -> Outcome<T> {
    Err(Failure::new(code, reason))
}

/// Fails unless `holds`. A `reason` from `format_args!` is formatted only then.
pub(crate) fn require(holds: bool, code: AclCode, reason: impl ToString) -> Outcome {
    if holds { Ok(()) } else { fail(code, reason.to_string()) }
}
