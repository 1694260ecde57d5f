//! How a test ends.

use std::fmt::{Debug, Display};
use std::panic::Location;

use aclguard_hal::{AclCode, HalError, HalResult};

/// Why a test did not pass.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unmet {
    /// The backend broke the contract.
    Failed(String),
    /// The backend lacks what the test needs.
    Skipped(String),
}

/// `Ok` if the test passed.
pub type Outcome = Result<(), Unmet>;

impl From<HalError> for Unmet {
    #[track_caller]
    fn from(error: HalError) -> Self {
        match error {
            HalError::Unsupported(_) => Self::Skipped(error.to_string()),
            _ => failed(error),
        }
    }
}

#[track_caller]
pub(crate) fn failed(reason: impl Display) -> Unmet {
    Unmet::Failed(format!("{}: {reason}", Location::caller()))
}

#[track_caller]
pub(crate) fn ensure(holds: bool, otherwise: &str) -> Outcome {
    if holds { Ok(()) } else { Err(failed(otherwise)) }
}

#[track_caller]
pub(crate) fn equal<T: PartialEq + Debug>(found: T, expected: T) -> Outcome {
    if found == expected {
        return Ok(());
    }
    Err(failed(format_args!("expected {expected:?}, found {found:?}")))
}

#[track_caller]
pub(crate) fn distinct<T: PartialEq + Debug>(values: &[T]) -> Outcome {
    match values.iter().enumerate().find(|&(index, value)| values[..index].contains(value)) {
        Some((_, value)) => Err(failed(format_args!("{value:?} was handed out twice"))),
        None => Ok(()),
    }
}

#[track_caller]
pub(crate) fn refused<T>(result: HalResult<T>, expected: AclCode) -> Outcome {
    match result {
        Err(HalError::Code(code)) if code == expected => Ok(()),
        Err(HalError::Code(code)) => Err(failed(format_args!("expected {expected}, found {code}"))),
        Err(other) => Err(other.into()),
        Ok(_) => Err(failed(format_args!("expected {expected}, but the call succeeded"))),
    }
}

/// For a call that only some chips have.
#[track_caller]
pub(crate) fn if_chip_has<T>(function: &str, result: HalResult<T>) -> Result<T, Unmet> {
    match result {
        Err(HalError::Code(AclCode::RT_FEATURE_NOT_SUPPORT)) => {
            Err(Unmet::Skipped(format!("this chip has no {function}")))
        }
        other => Ok(other?),
    }
}
