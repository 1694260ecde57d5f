//! Starting the runtime.

use core::ffi::CStr;
use core::fmt;

use super::Device;
use super::ledger::Object;
use super::link::Link;
use super::path::{CPath, FilePath};
use crate::Storage;
use crate::api::prelude::*;
use crate::config::ConfigFile;

/// With a backend that cannot count its devices, it is left to refuse a bad id itself.
const UNCOUNTED_DEVICES: u32 = 64;

/// AscendCL, initialized. It is finalized once this and everything made from it have been dropped.
///
/// `'s` is the life of the [`storage!`](crate::storage!), and is `'static` for growing tables. All
/// handles are `Send` and `Sync` if the backend is, and work on any thread: each call makes the
/// context that it needs current. Before foreign calls, use [`make_current`](super::Context::make_current).
pub struct Runtime<'s, H: Hal> {
    pub(super) owner: Owner<'s, H>,
}

/// Options for starting a [`Runtime`].
#[derive(Clone, Debug, Default)]
pub struct Builder<'a> {
    config: Option<Result<CPath<'a>, Invalid>>,
    is_attached: bool,
}

impl<'a> Builder<'a> {
    /// The defaults: no configuration, and the runtime initializes and finalizes AscendCL.
    pub fn new() -> Self {
        Self::default()
    }

    /// The path of the JSON file for `aclInit`.
    pub fn config<Kind>(self, path: impl FilePath<'a, Kind>) -> Self {
        Self { config: Some(path.into_c()), ..self }
    }

    /// Joins a process in which other code has called `aclInit`, and leaves `aclFinalize` to it.
    ///
    /// # Safety
    ///
    /// While the runtime or anything made from it lives, that code must not finalize, force a reset,
    /// reset a device more often than it set it, or set a stream of a shared context to stop on failure.
    pub unsafe fn attach(self) -> Self {
        Self { is_attached: true, ..self }
    }

    /// Starts a runtime whose tables grow.
    #[cfg(feature = "alloc")]
    #[track_caller]
    pub fn build<H: Hal + 'static>(self, hal: H) -> Result<Runtime<'static, H>> {
        let shared = Shared::new(Default::default(), Default::default());
        self.start(Link::Counted(alloc::sync::Arc::new((hal, shared))), Site::caller())
    }

    /// Starts a runtime that never allocates.
    // Inlined, the state that it builds would stay in the caller's frame for the whole program.
    #[inline(never)]
    #[track_caller]
    pub fn build_with_storage<'s, H: Hal>(
        self,
        hal: &'s H,
        storage: &'s mut impl Storage<'s>,
    ) -> Result<Runtime<'s, H>> {
        let (slots, own, place) = storage.parts();
        self.start(Link::Lent(hal, place.insert(Shared::new(slots, own))), Site::caller())
    }

    fn start<'s, H: Hal>(self, link: Link<'s, H>, site: Site) -> Result<Runtime<'s, H>> {
        let owner = Owner::open(link, None, TableKind::Devices, site)?;
        let caller = owner.caller();
        let path = self.config.transpose()?;
        let path = path.as_ref().map(AsRef::as_ref).filter(|_| !self.is_attached);
        let config = path.map_or(ConfigFile::None, read_config);
        caller.call(&Call::Init(config), site, |hal| {
            if self.is_attached { Ok(()) } else { hal.init(path) }
        })?;
        owner.own(Object::Runtime, self.is_attached);
        let chip =
            caller.query(site, |hal| or_unsupported(hal.soc_name().map(Chip::named), None))?;
        let devices =
            caller.query(site, |hal| or_unsupported(hal.device_count(), UNCOUNTED_DEVICES))?;
        let run_mode = caller.query(site, |hal| or_unsupported(hal.run_mode(), RunMode::Host))?;
        caller.shared.configure(chip, devices, run_mode);
        Ok(Runtime { owner })
    }
}

fn or_unsupported<T>(result: HalResult<T>, default: T) -> HalResult<T> {
    if let Err(HalError::Unsupported(_)) = result { Ok(default) } else { result }
}

/// The backend opens the file itself; we read it only to say what is wrong with it.
#[cfg(feature = "std")]
fn read_config(path: &CStr) -> ConfigFile {
    use std::io::{ErrorKind, Read};

    let Ok(path) = path.to_str() else { return ConfigFile::Unknown };
    let mut bytes = std::vec::Vec::new();
    let read = |file: std::fs::File| {
        file.take(crate::config::MOST_CONFIG_BYTES + 1).read_to_end(&mut bytes)
    };
    match std::fs::metadata(path) {
        _ if path.is_empty() => ConfigFile::None,
        Err(error) if error.kind() == ErrorKind::NotFound => ConfigFile::Missing,
        Ok(metadata) if !metadata.is_file() => ConfigFile::NotRegular,
        Ok(_) if std::fs::File::open(path).and_then(read).is_ok() => ConfigFile::parse(&bytes),
        _ => ConfigFile::Unknown,
    }
}

#[cfg(not(feature = "std"))]
fn read_config(_: &CStr) -> ConfigFile {
    ConfigFile::Unknown
}

#[cfg(feature = "alloc")]
impl<H: Hal + 'static> Runtime<'static, H> {
    /// Initializes AscendCL with no configuration, on tables that grow. [`Builder`] has the options.
    ///
    /// If the process has initialized it already, this fails with 100002; see [`Builder::attach`].
    #[track_caller]
    pub fn new(hal: H) -> Result<Self> {
        Builder::new().build(hal)
    }
}

impl<'s, H: Hal> Runtime<'s, H> {
    /// Initializes AscendCL with no configuration, on [`storage!`](crate::storage!).
    #[track_caller]
    pub fn with_storage(hal: &'s H, storage: &'s mut impl Storage<'s>) -> Result<Self> {
        Builder::new().build_with_storage(hal, storage)
    }

    /// Opens a device. Ids count from 0. Clone the result to share it.
    #[track_caller]
    pub fn device(&self, id: u32) -> Result<Device<'s, H>> {
        Device::open(&self.owner, id, Site::caller())
    }

    /// How many devices there are.
    #[track_caller]
    pub fn device_count(&self) -> Result<u32> {
        self.owner.caller().query(Site::caller(), H::device_count)
    }

    /// Whether the program runs on a separate host, or on the chip.
    pub fn run_mode(&self) -> RunMode {
        self.owner.caller().run_mode()
    }

    /// Stops logging this rule's warnings. Errors are refused all the same, since memory safety
    /// rests on them.
    pub fn allow(&self, rule: Rule) {
        self.owner.caller().shared.with(|state| state.allowed.insert(rule));
    }

    /// The backend.
    pub fn hal(&self) -> &H {
        self.owner.link.parts().0
    }
}

impl<H: Hal> Clone for Runtime<'_, H> {
    fn clone(&self) -> Self {
        Self { owner: self.owner.clone() }
    }
}

impl<H: Hal> fmt::Debug for Runtime<'_, H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runtime").finish_non_exhaustive()
    }
}
