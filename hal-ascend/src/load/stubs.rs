//! CANN's link stubs: libraries with the real names whose functions do nothing.

use std::path::Path;

const STUB_FOLDERS: [&str; 2] = ["devlib", "stub"];
/// What may stand between a stub folder and its files, as in `devlib/linux/aarch64`.
const PLATFORM_FOLDERS: [&str; 5] = ["linux", "minios", "device", "aarch64", "x86_64"];
const STUB_FILE: &str = "libacl_prof.so";

/// Whether `file` is a stub, by its own path or by the one that it links to.
pub(super) fn is_stub(file: &Path) -> bool {
    is_stub_path(file) || file.canonicalize().is_ok_and(|real| is_stub_path(&real))
}

fn is_stub_path(file: &Path) -> bool {
    let mut names = file.iter().rev().map(|name| name.to_str().unwrap_or_default());
    names.next() == Some(STUB_FILE)
        || names
            .find(|name| !PLATFORM_FOLDERS.contains(name))
            .is_some_and(|name| STUB_FOLDERS.contains(&name))
}
