//! [`Hal`](aclguard_hal::Hal) on the AscendCL libraries of Huawei's CANN toolkit.
//!
//! The crate builds with no CANN installed. It has been tested against a C library that stands in
//! for CANN, and has not run on an NPU.
//!
//! | Constructor | Needs | Finds the functions |
//! |---|---|---|
//! | `Ascend::load`, `Ascend::load_from` | The feature `std` (default) | At run time |
//! | `Ascend::linked` | Neither `std` nor an allocator | At link time |
//!
//! Either way, a function that an older CANN lacks fails only the calls that need it, with
//! [`HalError::Unsupported`](aclguard_hal::HalError::Unsupported). If the library reports success
//! but hands back NULL or a value that it does not define, the call fails with
//! [`AclCode::RT_INTERNAL_ERROR`](aclguard_hal::AclCode::RT_INTERNAL_ERROR).
#![no_std]

#[cfg(feature = "std")]
extern crate std;

mod ffi;
mod hal;
#[cfg(feature = "std")]
mod load;

use core::fmt;

#[cfg(feature = "std")]
pub use load::LoadError;

/// The vendor's runtime. Its state belongs to the process, so all values that use the same
/// libraries drive the same devices.
#[derive(Clone)]
pub struct Ascend {
    /// If they were loaded, only the runtime's: `install` has the others.
    functions: ffi::Functions,
    #[cfg(feature = "std")]
    install: Option<std::sync::Arc<load::Install>>,
}

impl Ascend {
    /// Uses the functions that the program is linked against.
    ///
    /// Only a program that calls this needs CANN to link. It names the library itself, such as in
    /// its `build.rs`:
    ///
    /// ```
    /// println!("cargo::rustc-link-search=native=/usr/local/Ascend/cann/lib64");
    /// println!("cargo::rustc-link-lib=ascendcl");
    /// ```
    ///
    /// `aclInit` must be there. All other references are weak, and a linker takes nothing out of a
    /// static archive for those: link one as `static:+whole-archive=NAME`.
    #[cfg(any(target_os = "linux", target_os = "none"))]
    #[inline]
    pub fn linked() -> Self {
        Self {
            functions: ffi::Functions::linked(),
            #[cfg(feature = "std")]
            install: None,
        }
    }
}

impl fmt::Debug for Ascend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Ascend");
        #[cfg(feature = "std")]
        fields.field("libraries", &self.libraries());
        fields.finish_non_exhaustive()
    }
}
