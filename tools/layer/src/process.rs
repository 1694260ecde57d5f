//! The layer's state in one process, through `fork` and `exit`.

use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::{env, fs, io, ptr};

use aclguard_layer_protocol::{
    FOLDER_VARIABLE, Log, Record, SETTINGS_FILE, Settings, VERSION, list_entries,
};

use crate::background::Worker;
use crate::callbacks::Callbacks;
use crate::callee::{Callee, EXPORTS};
use crate::loader::{self, Modules};
use crate::mock::{Simulator, arena};
use crate::plan::Plan;
use crate::report::{Channel, refuse_to_run};
use crate::torch::Torch;
use crate::watch::Watcher;
use crate::watch::machine::Asked;
use crate::{sanitizers, system, threads, trap};

/// How the library came to be loaded.
#[derive(Default)]
pub struct Run {
    /// `None` without `aclguard run`. The library is then a simulated NPU that prints its findings.
    pub folder: Option<PathBuf>,
    pub settings: Settings,
    /// It is attached at the load, since the program may give up the right to do so.
    pub log: Option<io::Result<Log>>,
    /// What the programs that this one starts must have in their environment.
    pub list_entries: Vec<(&'static str, OsString)>,
}

pub fn run() -> &'static Run {
    static RUN: OnceLock<Run> = OnceLock::new();
    RUN.get_or_init(|| {
        let own = loader::own_path().and_then(|path| path.parent().map(Path::to_owned));
        let mut folders = own.into_iter().chain(env::var_os(FOLDER_VARIABLE).map(PathBuf::from));
        let found = folders.find_map(|it| Some((fs::read(it.join(SETTINGS_FILE)).ok()?, it)));
        let Some((text, folder)) = found else {
            return Run::default();
        };
        match serde_json::from_slice::<Settings>(&text) {
            Ok(settings) if settings.version == VERSION => {
                let list_entries = list_entries(&folder, settings.mock.is_some());
                Run {
                    folder: Some(folder),
                    log: settings.log.map(Log::attach),
                    settings,
                    list_entries,
                }
            }
            _ => refuse_to_run(&format!(
                "the layer is that of aclguard {VERSION}, and the command is of another release"
            )),
        }
    })
}

/// A forked child starts with none of its parent's, so no lock of ours is ever inherited.
pub struct Process {
    /// `None` when observing.
    pub simulator: Option<Simulator>,
    pub modules: Modules,
    pub callbacks: Callbacks,
    pub asked: Asked,
    pub channel: Channel,
    pub watchdog: Worker,
    pub torch: Torch,
    plans: Vec<OnceLock<Plan>>,
    watcher: Mutex<Watcher>,
    is_checked: AtomicBool,
}

static PROCESS: AtomicPtr<OnceLock<Process>> = AtomicPtr::new(ptr::null_mut());
/// This process or one that it was forked from has used the runtime, and not finalized it.
static HAS_STATE: AtomicBool = AtomicBool::new(false);

fn cell() -> Option<&'static OnceLock<Process>> {
    // SAFETY: it is NULL or a leaked box.
    unsafe { PROCESS.load(Acquire).as_ref() }
}

impl Process {
    #[inline]
    pub fn get() -> &'static Self {
        loop {
            if let Some(cell) = cell() {
                return cell.get_or_init(Self::new);
            }
            // The loser of a race leaks an empty cell.
            let new = Box::into_raw(Box::default());
            _ = PROCESS.compare_exchange(ptr::null_mut(), new, AcqRel, Acquire);
        }
    }

    fn new() -> Self {
        let (settings, channel) = (&run().settings, Channel::open(run()));
        let is_checked = !HAS_STATE.load(Relaxed);
        if !is_checked {
            channel.send(Record::Gap(
                "a child that was forked while the runtime was in use made calls, which are not checked"
                    .to_owned(),
            ));
        }
        let simulator =
            settings.mock.as_ref().map(|machine| Simulator::new(machine, settings.watchdog));
        Self {
            watcher: Mutex::new(Watcher::new(settings, &channel)),
            simulator,
            modules: Modules::default(),
            callbacks: Callbacks::default(),
            asked: Asked::default(),
            channel,
            watchdog: Worker::default(),
            torch: Torch::default(),
            plans: (0..EXPORTS).map(|_| OnceLock::new()).collect(),
            is_checked: AtomicBool::new(is_checked),
        }
    }

    #[inline]
    pub fn plan(&self, callee: Callee) -> Option<&Plan> {
        // All launches share the plan of one row.
        let index = callee.kind.function().map_or(callee.id as usize, |function| function as usize);
        let signature = callee.kind.signature()?;
        Some(self.plans.get(index)?.get_or_init(|| Plan::of(callee.kind, signature)))
    }

    /// Says whether a forked child would inherit handles that it did not see created.
    pub fn set_has_state(&self, has_state: bool) {
        HAS_STATE.store(has_state, Relaxed);
    }

    /// Runs `body` under the lock, unless checking has stopped. A panic stops it, and says so.
    #[inline]
    pub fn watch<T>(&self, body: impl FnOnce(&mut Watcher) -> T) -> Option<T> {
        // It may read or write a file, where a pending cancellation would unwind it.
        let _uncancellable = threads::Uncancellable::new();
        self.watch_briefly(body)
    }

    /// As [`watch`](Self::watch), for a body that touches no file.
    #[inline]
    pub fn watch_briefly<T>(&self, body: impl FnOnce(&mut Watcher) -> T) -> Option<T> {
        if !self.is_checked.load(Relaxed) {
            return None;
        }
        let result = catch_unwind(AssertUnwindSafe(|| body(&mut lock(&self.watcher))));
        result.inspect_err(|_| self.stop_checking("of a bug in aclguard")).ok()
    }

    pub fn stop_checking(&self, cause: &str) {
        if self.is_checked.swap(false, Relaxed) {
            self.channel.send(Record::Gap(format!("checking stopped early, because {cause}")));
        }
    }
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

extern "C" fn on_load() {
    _ = catch_unwind(|| {
        system::prepare();
        sanitizers::detect();
        trap::enable_for(run());
    });
    // SAFETY: the library is never unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(in_forked_child)) };
}

extern "C" fn in_forked_child() {
    PROCESS.store(ptr::null_mut(), Release);
    threads::forget_after_fork();
    arena::forget_after_fork();
}

/// Nothing is torn down, because other libraries' destructors may still make calls.
extern "C" fn on_exit() {
    // A signal handler may call `exit` while this thread holds the lock.
    let inside = threads::Inside(threads::set_inside(true));
    if let Some(process) = cell().and_then(OnceLock::get).filter(|_| !inside.0) {
        process.watch(|watcher| watcher.note_exit(process));
    }
}

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

#[used]
#[unsafe(link_section = ".fini_array")]
static ON_EXIT: extern "C" fn() = on_exit;
