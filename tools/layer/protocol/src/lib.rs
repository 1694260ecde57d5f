//! What `aclguard run` and its layer tell each other. Not part of the public API: both must be of
//! one release.
//!
//! A folder holds the command's [`Settings`] and the layer, which finds the folder by the path that
//! it was loaded under. Each process that makes a call takes the next number, and appends its
//! [`Record`]s to the run's [`Log`]. One that is only watched writes its calls to a [`ring`].
#![deny(unsafe_code)]
#![doc(hidden)]

#[cfg(target_os = "linux")]
mod log;
mod ranks;
#[cfg(target_os = "linux")]
pub mod ring;
#[cfg(target_os = "linux")]
mod shared;
#[cfg(target_os = "linux")]
mod system;
#[cfg(target_os = "linux")]
mod tail;
mod words;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

#[cfg(target_os = "linux")]
pub use log::Log;
pub use ranks::{RANKS_FILE, RankRecord, Ranks};
use serde::{Deserialize, Serialize};
#[cfg(target_os = "linux")]
pub use system::{KeepErrno, is_alive, now};
#[cfg(target_os = "linux")]
pub use tail::Tail;
pub use words::{Spot, Words};

/// The last number goes up with each change to what the two exchange.
pub const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "+5");
pub const LAYER_FILE: &str = "libaclguard_layer.so";
pub const SETTINGS_FILE: &str = "aclguard-run.json";
/// A process that cannot reach the log creates this in the folder.
pub const UNREPORTED_FILE: &str = "unreported";
/// It names the folder, for a stand-in toolkit's layer in a process that has lost the preload.
pub const FOLDER_VARIABLE: &str = "ACLGUARD_RUN";

/// The files of CANN that programs link or open. The simulated NPU stands in for each.
pub const VENDOR_LIBRARIES: &[&str] = &[
    "libacl_cblas.so",
    "libacl_dvpp.so",
    "libacl_mdl.so",
    "libacl_op_compiler.so",
    "libacl_op_executor.so",
    "libacl_prof.so",
    "libacl_rt.so",
    "libacl_rt_impl.so",
    "libacl_tdt_channel.so",
    "libacl_tdt_queue.so",
    "libascend_dump.so",
    "libascendcl.so",
    "libge_runner.so",
    "libgraph.so",
    "libhccl.so",
    "libhcomm.so",
    "libmsprofiler.so",
    "libnnopbase.so",
    "libopapi.so",
    "libopapi_cv.so",
    "libopapi_math.so",
    "libopapi_nn.so",
    "libopapi_transformer.so",
    "libprofapi.so",
];

/// What must be in each of these lists in the environment of every program of the run.
pub fn list_entries(folder: &Path, is_mock: bool) -> Vec<(&'static str, OsString)> {
    let mut entries = vec![
        ("LD_PRELOAD", folder.join(LAYER_FILE).into()),
        // AddressSanitizer asks to be loaded first for the sake of `malloc`, which we leave to it.
        ("ASAN_OPTIONS", "verify_asan_link_order=0".into()),
    ];
    entries.extend(is_mock.then(|| ("LD_LIBRARY_PATH", folder.into())));
    entries
}

/// `run.acl` for the first process, then `run.2.acl` and so on.
pub fn trace_file(first: &Path, process: u32) -> PathBuf {
    if process == 1 {
        return first.into();
    }
    let mut extension = OsString::from(process.to_string());
    first.extension().into_iter().for_each(|it| extension.extend([".".as_ref(), it]));
    first.with_extension(extension)
}

#[derive(Serialize, Deserialize)]
pub struct Settings {
    pub version: String,
    /// `None` to observe the installed CANN.
    pub mock: Option<Machine>,
    pub watchdog: Duration,
    pub checks_uploads: bool,
    pub trace: Option<OsString>,
    #[cfg(target_os = "linux")]
    pub log: Option<shared::Key>,
    /// `None` if each process has to judge its own calls.
    #[cfg(target_os = "linux")]
    pub rings: Option<ring::RingsKey>,
}

#[derive(Serialize, Deserialize)]
pub struct Machine {
    pub chip: String,
    pub devices: u32,
    pub runs_on_device: bool,
    /// `None` for the chip's own.
    pub mebibytes: Option<u32>,
    pub seed: u64,
    pub stubs_kernels: bool,
    pub watches_cpu: bool,
    pub failing_calls: Vec<(String, Fault)>,
    pub failing_tasks: Vec<Fault>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Fault {
    /// From 1.
    pub nth: u64,
    pub code: i32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            version: VERSION.to_owned(),
            mock: Some(Machine::default()),
            watchdog: Duration::from_secs(10),
            checks_uploads: false,
            trace: None,
            #[cfg(target_os = "linux")]
            log: None,
            #[cfg(target_os = "linux")]
            rings: None,
        }
    }
}

impl Default for Machine {
    fn default() -> Self {
        Self {
            chip: aclguard_core::Chip::default().name().to_owned(),
            devices: 2,
            runs_on_device: false,
            mebibytes: None,
            seed: 0,
            stubs_kernels: false,
            watches_cpu: true,
            failing_calls: Vec::new(),
            failing_tasks: Vec::new(),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub enum Record {
    /// A process's first. `calls` is its counter of calls, and the next that of calls with unknowns.
    Joined {
        id: u32,
        calls: usize,
    },
    /// The first of its kind. The counter says how often it was drawn.
    Finding {
        words: Words,
        counter: Option<usize>,
    },
    /// The finding that holds if the thread is still in this wait when its process ends.
    Stalled {
        thread: u64,
        words: Words,
    },
    Resumed {
        thread: u64,
    },
    /// The counter says how often this function was called.
    Unmodelled {
        function: String,
        counter: usize,
    },
    /// The counter says how often a launch through this function did nothing.
    Stubbed {
        function: String,
        counter: usize,
    },
    /// The counter says how often a model's run gave stand-in outputs.
    StandIn {
        counter: usize,
    },
    /// The counter says how often torch_npu itself broke this rule.
    Torchs {
        rule: String,
        counter: usize,
    },
    /// To be shown at once.
    Note(String),
    /// One check was left out somewhere, which the summary says.
    Limit(String),
    /// Calls went unchecked or unrecorded, so the run cannot pass.
    Gap(String),
    /// What the exiting process still holds, with a count for each kind. The last one holds.
    Unreleased(Vec<(String, u64)>),
}
