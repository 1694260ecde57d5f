//! A vendor code with the reason for it.

use aclguard_hal::AclCode;

/// Why a call or a task failed. The reason ends up in the thread's error message.
#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub code: AclCode,
    pub reason: String,
}

impl Failure {
    pub fn new(code: AclCode, reason: impl Into<String>) -> Self {
        Self { code, reason: reason.into() }
    }
}

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

pub(crate) fn fail<T>(code: AclCode, reason: impl Into<String>) -> Outcome<T> {
    Err(Failure::new(code, reason))
}
