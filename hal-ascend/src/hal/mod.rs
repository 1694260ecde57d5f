//! The `Hal` traits, a file for each. `build.rs` declares each vendor function that they call.

mod callbacks;
mod collectives;
pub mod configs;
mod devices;
mod events;
mod failures;
mod graphs;
mod lifecycle;
mod media;
mod memory;
mod models;
mod operators;
mod profiling;
mod streams;

use core::ffi::c_void;
use core::ptr;

use aclguard_hal::*;

use crate::Ascend;
use crate::ffi::Functions;

// SAFETY: every area calls the same runtime.
unsafe impl Hal for Ascend {
    fn graphs(&self) -> &dyn Graphs {
        self
    }

    fn models(&self) -> &dyn Models {
        self
    }

    fn profiling(&self) -> &dyn Profiling {
        self
    }

    fn media(&self) -> &dyn Media {
        self
    }

    fn operators(&self) -> &dyn Operators {
        self
    }

    fn collectives(&self) -> &dyn Collectives {
        self
    }
}

impl Ascend {
    /// The functions of the headers for models.
    fn mdl(&self) -> &Functions {
        #[cfg(feature = "std")]
        if let Some(install) = &self.install {
            return install.model_functions();
        }
        &self.functions
    }

    /// The profiler's functions.
    fn prof(&self) -> &Functions {
        #[cfg(feature = "std")]
        if let Some(install) = &self.install {
            return install.profiler_functions();
        }
        &self.functions
    }

    /// The functions for media.
    fn dvpp(&self) -> &Functions {
        #[cfg(feature = "std")]
        if let Some(install) = &self.install {
            return install.media_functions();
        }
        &self.functions
    }

    /// HCCL's functions.
    fn hccl(&self) -> &Functions {
        #[cfg(feature = "std")]
        if let Some(install) = &self.install {
            return install.collective_functions();
        }
        &self.functions
    }

    /// Each library has configs of its own.
    fn spares(&self) -> &configs::Spares {
        static LINKED: configs::Spares = configs::Spares::new();
        #[cfg(feature = "std")]
        if let Some(install) = &self.install {
            return &install.spares;
        }
        &LINKED
    }

    /// The operators, and the functions for their objects.
    fn nn(&self) -> &Functions {
        #[cfg(feature = "std")]
        if let Some(install) = &self.install {
            return install.operator_functions();
        }
        &self.functions
    }
}

/// The library reported success, and handed back something unusable.
const BAD_ANSWER: HalError = HalError::Code(AclCode::RT_INTERNAL_ERROR);

/// The value of one of the vendor's enumerators.
macro_rules! enumerator {
    ($name:ident) => {
        const { aclguard_hal::table::known(stringify!($name)) as core::ffi::c_int }
    };
}
use enumerator;

/// What `call` writes to its output parameter, or `initial` if it writes nothing.
fn output<T>(mut initial: T, call: impl FnOnce(*mut T) -> HalResult<()>) -> HalResult<T> {
    call(&raw mut initial).map(|()| initial)
}

/// The handle or address that `call` writes to its output parameter.
fn non_null<T>(
    wrap: impl FnOnce(*mut c_void) -> Option<T>,
    call: impl FnOnce(*mut *mut c_void) -> HalResult<()>,
) -> HalResult<T> {
    wrap(output(ptr::null_mut(), call)?).ok_or(BAD_ANSWER)
}

/// The object that a function returned, which fails with NULL.
fn created<T>(
    wrap: impl FnOnce(*mut c_void) -> Option<T>,
    returned: HalResult<*mut c_void>,
) -> HalResult<T> {
    wrap(returned?).ok_or(AclCode::FAILURE.into())
}

fn stream_or_default(stream: Option<RawStream>) -> *mut c_void {
    stream.map_or(ptr::null_mut(), RawStream::as_ptr)
}
