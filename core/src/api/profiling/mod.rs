//! The profiler's two uses, which exclude each other: collections, and subscriptions to models.

mod collection;
mod markers;
#[cfg(all(feature = "std", unix))]
mod pipe;
#[cfg(all(feature = "std", unix))]
mod records;
#[cfg(all(feature = "std", unix))]
mod subscription;

pub use collection::Profiler;
pub use markers::Collection;
#[cfg(all(feature = "std", unix))]
pub use {records::OperatorRecord, subscription::Subscription};

use super::{Result, report};

/// Ends a pair when it is dropped, unless [`close`](Self::close) has.
struct Closing<F: FnOnce() -> Result<()>>(Option<F>);

impl<F: FnOnce() -> Result<()>> Closing<F> {
    fn new(end: F) -> Self {
        Self(Some(end))
    }

    fn close(mut self) -> Result<()> {
        self.0.take().map_or(Ok(()), |end| end())
    }
}

impl<F: FnOnce() -> Result<()>> Drop for Closing<F> {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.0.take().map(|end| end()) {
            report::release_failed(&error);
        }
    }
}
