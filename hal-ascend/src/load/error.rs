//! Why loading failed.

use core::fmt;
use std::path::PathBuf;
use std::string::String;
use std::vec::Vec;

/// What was wrong with one place.
#[derive(Clone, Debug)]
pub(super) enum Problem {
    NotFound,
    NoRuntimeInFolder,
    Stub,
    /// The system's loader gave this reason.
    Refused(String),
    NoSymbol(String),
    /// The library leads to this link stub.
    ResolvesToStub(PathBuf),
}

pub(super) type Attempt = (PathBuf, Problem);

/// A library or function was not found. The message lists every place that was tried, and what was
/// wrong with it.
#[derive(Clone)]
pub struct LoadError {
    /// `None` for the runtime itself.
    symbol: Option<String>,
    attempts: Vec<Attempt>,
}

impl LoadError {
    pub(super) fn runtime(attempts: Vec<Attempt>) -> Self {
        Self { symbol: None, attempts }
    }

    pub(super) fn symbol(name: &str, attempts: Vec<Attempt>) -> Self {
        Self { symbol: Some(name.into()), attempts }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotFound => f.write_str("does not exist"),
            Self::NoRuntimeInFolder => f.write_str("has no libascendcl.so or libacl_rt.so"),
            Self::Stub => f.write_str("skipped: a link stub, which does nothing"),
            Self::Refused(reason) => write!(f, "failed to load: {reason}"),
            Self::NoSymbol(name) => write!(f, "has no {name}"),
            Self::ResolvesToStub(stub) => {
                write!(f, "skipped: it leads to the link stub {}", stub.display())
            }
        }
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let wanted = self.symbol.as_deref().unwrap_or("CANN's AscendCL library");
        if self.attempts.is_empty() {
            return write!(f, "cannot find {wanted}: no library was loaded at run time");
        }
        write!(f, "cannot find {wanted}; looked in:")?;
        self.attempts
            .iter()
            .try_for_each(|(path, problem)| write!(f, "\n  {}: {problem}", path.display()))
    }
}

/// As `Display`, since this is what `?` in `main` prints.
impl fmt::Debug for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl core::error::Error for LoadError {}
