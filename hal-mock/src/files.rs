//! The caller's files. On WebAssembly there are none, and each access fails with a reason.

use std::ffi::CStr;
use std::fs;
use std::path::{Path, PathBuf};

#[cfg(unix)]
pub(crate) fn path(text: &CStr) -> PathBuf {
    use std::os::unix::ffi::OsStrExt;
    std::ffi::OsStr::from_bytes(text.to_bytes()).into()
}

#[cfg(not(unix))]
pub(crate) fn path(text: &CStr) -> PathBuf {
    text.to_string_lossy().into_owned().into()
}

pub(crate) fn write(path: &Path, text: &str) -> Result<(), String> {
    fs::write(path, text).map_err(|error| format!("cannot write {}: {error}", path.display()))
}
