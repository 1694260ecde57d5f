//! What `aclguard run` and its layer tell each other. Not part of the public API: both must be of
//! one release.
//!
//! They share a folder. It holds the command's [`Settings`] and links to the layer, which finds the
//! folder by the path that it was loaded under. Each process that makes a call takes the next number,
//! appends [`Record`]s to its log, and counts in a mapped file. Nothing waits in a buffer, so a crash
//! loses nothing.
#![forbid(unsafe_code)]
#![doc(hidden)]

mod words;

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
pub use words::{Spot, Words};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const LAYER_FILE: &str = "libaclguard_layer.so";
pub const SETTINGS_FILE: &str = "aclguard-run.json";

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
    "libmsprofiler.so",
    "libnnopbase.so",
    "libopapi.so",
    "libprofapi.so",
];

/// A process's counters are this many `u64` in the machine's byte order. Records give out all but
/// the first two.
pub const COUNTERS: usize = 1 << 14;
pub const CALLS: usize = 0;
pub const CALLS_WITH_UNKNOWNS: usize = 1;
pub const FIRST_FREE_COUNTER: usize = 2;

pub fn log_file(folder: &Path, process: u32) -> PathBuf {
    folder.join(format!("{process}.log"))
}

pub fn counters_file(folder: &Path, process: u32) -> PathBuf {
    folder.join(format!("{process}.counters"))
}

/// `run.acl` for the first process, then `run.2.acl` and so on.
pub fn trace_file(first: &Path, process: u32) -> PathBuf {
    if process == 1 {
        return first.into();
    }
    let mut extension = std::ffi::OsString::from(process.to_string());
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
    pub trace: Option<std::ffi::OsString>,
}

#[derive(Serialize, Deserialize)]
pub struct Machine {
    pub chip: String,
    pub devices: u32,
    pub runs_on_device: bool,
    pub mebibytes: u32,
    pub seed: u64,
    pub stubs_kernels: bool,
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
        }
    }
}

impl Default for Machine {
    fn default() -> Self {
        Self {
            chip: aclguard_core::Chip::default().name().to_owned(),
            devices: 2,
            runs_on_device: false,
            mebibytes: 4096,
            seed: 0,
            stubs_kernels: false,
            failing_calls: Vec::new(),
            failing_tasks: Vec::new(),
        }
    }
}

/// One line of a log, as JSON.
#[derive(Serialize, Deserialize)]
pub enum Record {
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
    /// To be shown at once.
    Note(String),
    /// A gap in the checking, for the summary.
    Gap(String),
    /// What the exiting process still holds, with a count for each kind. The last one holds.
    Unreleased(Vec<(String, u64)>),
}
