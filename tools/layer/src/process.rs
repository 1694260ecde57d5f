//! The layer's state in one process, through `fork` and `exit`.

use std::ffi::OsString;
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::{env, fs, io, ptr};

use aclguard_layer_judge::Event;
use aclguard_layer_judge::plan::Plans;
use aclguard_layer_judge::report::Channel;
use aclguard_layer_protocol::ring::Rings;
use aclguard_layer_protocol::{
    FOLDER_VARIABLE, Log, Record, SETTINGS_FILE, Settings, UNREPORTED_FILE, VERSION, list_entries,
};

use crate::backend::Backend;
use crate::background::Worker;
use crate::callbacks::Callbacks;
use crate::judging::Judging;
use crate::loader::{self, Modules};
use crate::machine::Asked;
use crate::mock::{Simulator, arena};
use crate::print::{self, refuse_to_run};
use crate::torch::Torch;
use crate::{sanitizers, system, threads, trap};

/// How the library came to be loaded.
#[derive(Default)]
pub struct Run {
    /// `None` without `aclguard run`. The library is then a simulated NPU that prints its findings.
    pub folder: Option<PathBuf>,
    pub settings: Settings,
    /// It is attached at the load, since the program may give up the right to do so.
    pub log: Option<io::Result<Log>>,
    /// Likewise. `None` if the process has to judge its own calls.
    pub rings: Option<Rings>,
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
                    rings: settings.rings.and_then(|key| Rings::attach(key).ok()),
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
    pub plans: Plans,
    pub backend: Backend,
    pub judging: Judging,
    pub is_checked: AtomicBool,
    /// It differs from that of each process that this one was forked from.
    pub generation: u32,
}

fn open_channel(run: &Run) -> Channel {
    if let (Some(folder), Some(Err(error))) = (&run.folder, &run.log)
        && fs::File::create(folder.join(UNREPORTED_FILE)).is_err()
    {
        refuse_to_run(&format!("this process cannot report to `aclguard run`: {error}"));
    }
    Channel::open(run.log.as_ref().and_then(|log| log.as_ref().ok().copied()), print::record)
}

static PROCESS: AtomicPtr<OnceLock<Process>> = AtomicPtr::new(ptr::null_mut());
/// This process or one that it was forked from has used the runtime, and not finalized it.
pub static HAS_STATE: AtomicBool = AtomicBool::new(false);
static GENERATIONS: AtomicU32 = AtomicU32::new(0);

#[inline]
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

    /// `None` before the first call.
    #[inline]
    pub fn existing() -> Option<&'static Self> {
        cell()?.get()
    }

    fn new() -> Self {
        let (settings, channel) = (&run().settings, open_channel(run()));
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
            judging: Judging::new(run(), &channel),
            generation: GENERATIONS.fetch_add(1, Relaxed) + 1,
            backend: Backend::default(),
            simulator,
            modules: Modules::default(),
            callbacks: Callbacks::default(),
            asked: Asked::default(),
            channel,
            watchdog: Worker::default(),
            torch: Torch::default(),
            plans: Plans::default(),
            is_checked: AtomicBool::new(is_checked),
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
        // A second copy of the layer may be opened at any time, and is no sign of a new program.
        run().rings.filter(|_| loader::stands_before_c_library()).map(Rings::end_earlier_programs)
    });
    // SAFETY: the library is never unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(in_forked_child)) };
}

extern "C" fn in_forked_child() {
    // A call that the fork was made within still returns through the parent's.
    Process::existing().into_iter().for_each(|parent| parent.is_checked.store(false, Relaxed));
    PROCESS.store(ptr::null_mut(), Release);
    loader::forget_after_fork();
    arena::forget_after_fork();
}

/// Nothing is torn down, because other libraries' destructors may still make calls.
extern "C" fn on_exit() {
    // A signal handler may call `exit` while this thread holds the lock.
    let inside = threads::Inside::set(true);
    if let Some(process) = Process::existing().filter(|_| !inside.was_inside) {
        process.tell(Event::Exit);
    }
}

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

#[used]
#[unsafe(link_section = ".fini_array")]
static ON_EXIT: extern "C" fn() = on_exit;
