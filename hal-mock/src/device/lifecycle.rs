//! Whether AscendCL is initialized, and what the file of `aclInit` asks for.

use std::ffi::CStr;
use std::path::PathBuf;

use serde_json::Value;

use crate::c_interface::supplements::DumpConfig;
use crate::files;
use crate::prelude::*;

/// The parts of the file that are simulated.
#[derive(Default)]
pub(crate) struct Config {
    /// The folder of the profiler's collection, and whether that takes markers.
    collection: Option<(PathBuf, bool)>,
    default_device: Option<i32>,
    dump: Option<DumpConfig>,
}

impl Config {
    /// Returns `None` for a file that is missing or malformed. Call this with the lock released.
    pub fn read(path: &CStr) -> Option<Self> {
        let bytes = files::read(path)?;
        let json = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&bytes);
        let config: Value = serde_json::from_slice(json).ok()?;
        let (profiler, device) = (&config["profiler"], &config["defaultDevice"]["default_device"]);
        let folder = files::absolute(profiler["output"].as_str().unwrap_or(".").into());
        Some(Self {
            collection: (profiler["switch"] == "on")
                .then(|| (folder, profiler["msproftx"] == "on")),
            default_device: device.as_str().and_then(|device| device.parse().ok()),
            dump: DumpConfig::of(&config),
        })
    }
}

#[derive(Default)]
pub(crate) enum Lifecycle {
    #[default]
    Fresh,
    /// Every `aclInit` takes a reference, even one that fails for being repeated.
    Initialized {
        references: u64,
        default_device: Option<i32>,
    },
    Finalized,
}

impl Lifecycle {
    pub fn is_initialized(&self) -> bool {
        matches!(self, Self::Initialized { .. })
    }

    /// The device that a C call sets for a thread with no context.
    pub fn default_device(&self) -> Option<i32> {
        match self {
            Self::Initialized { default_device, .. } => *default_device,
            Self::Fresh | Self::Finalized => None,
        }
    }
}

impl State {
    pub fn init(&mut self, Config { collection, default_device, dump }: Config) -> Outcome {
        if let Lifecycle::Initialized { references, .. } = &mut self.lifecycle {
            *references += 1;
            return fail(AclCode::REPEAT_INITIALIZE, "already initialized");
        }
        if let Some((folder, with_markers)) = collection {
            self.collect_until_finalize(folder, with_markers)?;
        }
        self.supplements.dumps.configure(dump);
        self.lifecycle = Lifecycle::Initialized { references: 1, default_device };
        Ok(())
    }

    /// Gives back up to `count` references, and finalizes with the last. Returns how many are left,
    /// and the collection that has ended, if any.
    pub fn finalize(&mut self, count: u64) -> Outcome<(u64, Option<Collection>)> {
        match &mut self.lifecycle {
            Lifecycle::Initialized { references, .. } if *references > count => {
                *references -= count;
                Ok((*references, None))
            }
            Lifecycle::Fresh | Lifecycle::Initialized { .. } => {
                self.lifecycle = Lifecycle::Finalized;
                Ok((0, self.finalize_with_runtime()))
            }
            Lifecycle::Finalized => fail(AclCode::REPEAT_FINALIZE, "already finalized"),
        }
    }
}
