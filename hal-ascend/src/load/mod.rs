//! Finding and loading the libraries at run time.

mod error;
mod install;
mod library;
mod search;
mod stubs;

use core::ffi::c_void;
use core::ptr::NonNull;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::vec::Vec;
use std::{env, vec};

pub use error::LoadError;
pub(crate) use install::Install;
use search::Candidate;

use crate::Ascend;

/// Loading runs a library's code, so the environment and any path given are trusted as a dynamic
/// linker would trust them. A library is never unloaded.
impl Ascend {
    /// Loads `libascendcl.so`, or else `libacl_rt.so`, from the first of these places that has a
    /// usable one. CANN's link stubs, which do nothing, are skipped.
    ///
    /// 1. `$ASCEND_HOME_PATH`, `$ASCEND_TOOLKIT_HOME`, `$ASCEND_INSTALL_PATH`
    /// 2. The folders of `$LD_LIBRARY_PATH`
    /// 3. `cann`, `ascend-toolkit/latest`, `nnrt/latest` and `nnae/latest` under `$HOME/Ascend`,
    ///    then under `/usr/local/Ascend`
    /// 4. Wherever the system's loader finds them
    ///
    /// ```no_run
    /// use aclguard_hal::Lifecycle;
    ///
    /// let npu = aclguard_hal_ascend::Ascend::load()?;
    /// println!("{}", npu.soc_name()?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn load() -> Result<Self, LoadError> {
        Self::load_first(search::usual(|name| env::var_os(name)))
    }

    /// Loads a library file, or looks in a CANN root or library folder, and nowhere else.
    pub fn load_from(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        Self::load_first(search::given(path.as_ref()))
    }

    fn load_first(candidates: Vec<Candidate>) -> Result<Self, LoadError> {
        let install = Install::open_first(candidates)?;
        Ok(Self { functions: install.runtime_functions(), install: Some(Arc::new(install)) })
    }

    /// The address of any function of this CANN, such as `aclnnAdd`, valid until the process ends.
    ///
    /// The libraries for models, profiling, media, operators and HCCL are loaded from the runtime's
    /// folder when first needed. A linked `Ascend` has no folder, and finds nothing.
    pub fn symbol(&self, name: &str) -> Result<NonNull<c_void>, LoadError> {
        self.install.as_ref().ok_or_else(|| LoadError::symbol(name, vec![]))?.symbol(name)
    }

    /// The library files loaded so far, the runtime's first.
    pub fn libraries(&self) -> Vec<PathBuf> {
        self.install.as_ref().map(|install| install.paths()).unwrap_or_default()
    }
}
