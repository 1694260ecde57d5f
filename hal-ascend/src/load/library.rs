//! One loaded library.

use core::error::Error;
use core::ffi::c_void;
use core::mem::ManuallyDrop;
use core::ptr::NonNull;
use std::path::{Path, PathBuf};
use std::string::ToString;

use super::error::Problem;
use super::stubs::is_stub;

pub(super) struct Library {
    pub path: PathBuf,
    /// The runtime starts threads and registers exit handlers, so unloading it would crash.
    handle: ManuallyDrop<libloading::Library>,
}

impl Library {
    /// Loads an absolute path, or has the system's loader look for a bare name.
    pub fn open(path: &Path) -> Result<Self, Problem> {
        if path.is_absolute() && path.try_exists().is_ok_and(|exists| !exists) {
            return Err(Problem::NotFound);
        }
        if path.is_absolute() && is_stub(path) {
            return Err(Problem::Stub);
        }
        // SAFETY: the path is trusted to be CANN's, whose initialisers have no conditions.
        match unsafe { libloading::Library::new(path) } {
            Ok(handle) => Ok(Self { path: path.into(), handle: ManuallyDrop::new(handle) }),
            Err(error) => Err(Problem::Refused(error.source().unwrap_or(&error).to_string())),
        }
    }

    /// Looks in the library and its dependencies, for which the loader may have picked a stub.
    pub fn symbol(&self, name: &str) -> Result<NonNull<c_void>, Problem> {
        // SAFETY: the symbol is only taken as an address.
        let symbol = unsafe { self.handle.get::<*mut c_void>(name) };
        let address = symbol.ok().and_then(|symbol| NonNull::new(*symbol));
        let address = address.ok_or_else(|| Problem::NoSymbol(name.into()))?;
        match file_of(address) {
            Some(file) if is_stub(&file) => Err(Problem::ResolvesToStub(file)),
            _ => Ok(address),
        }
    }
}

/// The loaded file that holds `address`.
#[cfg(unix)]
pub(super) fn file_of(address: NonNull<c_void>) -> Option<PathBuf> {
    use std::ffi::{CStr, OsStr};
    use std::os::unix::ffi::OsStrExt;

    // SAFETY: `Dl_info` is plain pointers. The name that `dladdr` puts in it is a C string, which
    // lives as long as the library.
    let name = unsafe {
        let mut info: libc::Dl_info = core::mem::zeroed();
        let found = libc::dladdr(address.as_ptr(), &mut info) != 0 && !info.dli_fname.is_null();
        found.then(|| CStr::from_ptr(info.dli_fname))?
    };
    std::path::absolute(OsStr::from_bytes(name.to_bytes())).ok()
}

#[cfg(not(unix))]
pub(super) fn file_of(_address: NonNull<c_void>) -> Option<PathBuf> {
    None
}
