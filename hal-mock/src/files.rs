//! The caller's files. WebAssembly has none: reading and `write` fail there, and a collection goes
//! nowhere.

use std::ffi::CStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

const DESCRIPTOR_MASK: u64 = (1 << 20) - 1;
const INODE_MASK: u64 = (1 << 22) - 1;
const HAS_FILES: bool = cfg!(not(all(target_family = "wasm", target_os = "unknown")));

#[cfg(unix)]
pub(crate) fn path(text: &CStr) -> PathBuf {
    use std::os::unix::ffi::OsStrExt;
    std::ffi::OsStr::from_bytes(text.to_bytes()).into()
}

#[cfg(not(unix))]
pub(crate) fn path(text: &CStr) -> PathBuf {
    text.to_string_lossy().into_owned().into()
}

/// A path that stays right when the working directory changes.
pub(crate) fn absolute(path: PathBuf) -> PathBuf {
    std::path::absolute(&path).unwrap_or(path)
}

/// Only a regular file is read, since a pipe or a device may never end.
pub(crate) fn read(name: &CStr) -> Option<Vec<u8>> {
    fs::read(Some(path(name)).filter(|path| path.is_file())?).ok()
}

/// Creates an empty file in memory, which other processes can open under `/proc`.
#[cfg(target_os = "linux")]
pub(crate) fn in_memory(name: &CStr) -> io::Result<File> {
    // SAFETY: the name is a C string.
    match unsafe { libc::memfd_create(name.as_ptr(), libc::MFD_CLOEXEC) } {
        ..0 => Err(io::Error::last_os_error()),
        // SAFETY: nothing else owns the new descriptor.
        descriptor => Ok(unsafe { std::os::fd::FromRawFd::from_raw_fd(descriptor) }),
    }
}

/// A number by which another process finds a file from [`in_memory`] while this one has it open.
pub(crate) fn key(file: &File) -> io::Result<u64> {
    let (descriptor, inode) = identity(file)?;
    if descriptor as u64 > DESCRIPTOR_MASK {
        return Err(ErrorKind::QuotaExceeded.into());
    }
    Ok(u64::from(std::process::id()) << 42 | (descriptor as u64) << 22 | inode & INODE_MASK)
}

/// Opens the file with this key, if it was made under this name.
pub(crate) fn open_by_key(key: u64, name: &CStr) -> Option<File> {
    let path = format!("/proc/{}/fd/{}", key >> 42, key >> 22 & DESCRIPTOR_MASK);
    // The descriptor may be another file's by now, and that must not even be opened.
    if *fs::read_link(&path).ok()?.as_os_str()
        != *format!("/memfd:{} (deleted)", name.to_str().ok()?)
    {
        return None;
    }
    let file = File::options().read(true).write(true).open(path).ok()?;
    (identity(&file).ok()?.1 & INODE_MASK == key & INODE_MASK).then_some(file)
}

/// The file's descriptor and inode.
#[cfg(target_os = "linux")]
fn identity(file: &File) -> io::Result<(i32, u64)> {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::MetadataExt;
    Ok((file.as_raw_fd(), file.metadata()?.ino()))
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn in_memory(_: &CStr) -> io::Result<File> {
    Err(ErrorKind::Unsupported.into())
}

#[cfg(not(target_os = "linux"))]
fn identity(_: &File) -> io::Result<(i32, u64)> {
    Err(ErrorKind::Unsupported.into())
}

pub(crate) fn write(path: &Path, text: &str) -> Result<(), String> {
    fs::write(path, text).map_err(|error| unwritable(path, &error))
}

pub(crate) fn create_folder(path: &Path) -> Result<(), String> {
    if !HAS_FILES {
        return Ok(());
    }
    fs::create_dir_all(path).map_err(|error| format!("cannot create {}: {error}", path.display()))
}

/// Writes a file under the first name, counting from 1, that `folder` does not have yet.
pub(crate) fn write_numbered(
    folder: &Path,
    name: impl Fn(u64) -> String,
    text: &str,
) -> Result<(), String> {
    for path in (1..).take_while(|_| HAS_FILES).map(|number| folder.join(name(number))) {
        match File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes())) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            result => return result.map_err(|error| unwritable(&path, &error)),
        }
    }
    Ok(())
}

fn unwritable(path: &Path, error: &io::Error) -> String {
    format!("cannot write {}: {error}", path.display())
}
