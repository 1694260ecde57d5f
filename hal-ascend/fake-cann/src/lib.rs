//! C libraries that stand in for CANN in the tests. They report what arrives, and simulate nothing.

use std::fs;
use std::path::{Path, PathBuf};

/// One of the libraries. Tests can also link to `fake_whole` and `fake_old`.
#[derive(Clone, Copy, Debug)]
pub enum Fake {
    /// Every function that the backend calls.
    Whole,
    /// Those for devices, streams, events, memory and callbacks.
    Recent,
    /// Only those of the oldest releases.
    Old,
    /// All but those of the next four, and known to the loader as `libacl_rt.so`.
    Split,
    /// Those of `libacl_mdl.so`.
    Models,
    /// Those of `libmsprofiler.so`.
    Profiler,
    /// Those of `libacl_dvpp.so`.
    Media,
    /// Those of `libnnopbase.so` and `libopapi.so`.
    Operators,
    /// Defines no function, and depends on `libacl_rt.so`.
    Forwarder,
    /// One function each for models, profiling, media and operators.
    Companion,
}

impl Fake {
    /// Copies the library to `folder/file`, creating the folders on the way.
    pub fn install(self, folder: &Path, file: &str) -> PathBuf {
        let name = format!("libfake_{self:?}.so").to_lowercase();
        let path = folder.join(file);
        fs::create_dir_all(path.parent().unwrap_or(folder)).expect("cannot create the folder");
        fs::copy(Path::new(env!("OUT_DIR")).join(name), &path).expect("cannot copy the library");
        path
    }
}
