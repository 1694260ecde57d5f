//! PyTorch's backend for the NPU, torch_npu. Its calls stand for the Python lines that led to them.

pub mod queue;

use std::collections::HashMap;
use std::ops::Range;
use std::path::{self, Path};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use aclguard_layer_judge::Event;
use aclguard_layer_protocol::Spot;

use self::queue::Queues;
use crate::process::{Process, lock};
use crate::python::{Frame, Interpreter};
use crate::scripts;

pub const LIBRARY: &str = "libtorch_npu.so";
/// The function that torch_npu gives to `atexit`.
const SHUTDOWN: &str = "_npu_shutdown";
/// The methods of `NPUGraph` that write the seed of its random numbers.
const SEEDING: [&str; 2] = ["capture_begin", "replay"];
const UNKNOWN_PYTHON: &str =
    "torch_npu's calls are not named by their Python lines, which needs CPython 3.8 to 3.13";

/// The start and the end of the library, which Python never unloads.
static ADDRESSES: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

pub fn note_library(process: &Process, addresses: &Range<usize>) {
    process.tell(Event::Torch(addresses.start as u64..addresses.end as u64));
    ADDRESSES[0].store(addresses.start, Relaxed);
    ADDRESSES[1].store(addresses.end, Relaxed);
}

#[inline]
pub fn is_loaded() -> bool {
    ADDRESSES[1].load(Relaxed) != 0
}

#[inline]
fn is_in_library(address: u64) -> bool {
    let address = address as usize;
    let start = ADDRESSES[0].load(Relaxed);
    address < ADDRESSES[1].load(Relaxed) && start != 0 && address >= start
}

/// How well a frame tells the user where in their program they are.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Torch,
    /// The standard library, or a script that only starts an installed command.
    Scaffold,
    Installed,
    Own,
}

fn rank(file: &str) -> Rank {
    let mut roots = ["/site-packages/", "/dist-packages/"].into_iter();
    let is_command = || {
        let folder = Path::new(file).parent();
        !file.ends_with(".py") && folder.is_some_and(|it| it.ends_with("bin"))
    };
    match roots.find_map(|root| file.rsplit_once(root)) {
        Some((_, inner)) if inner.starts_with("torch/") || inner.starts_with("torch_npu/") => {
            Rank::Torch
        }
        Some(_) => Rank::Installed,
        None if file.starts_with("<frozen ") || file == "<shim>" => Rank::Scaffold,
        None if file.contains("/lib/python3") || file.contains("/lib64/python3") => Rank::Scaffold,
        None if is_command() => Rank::Scaffold,
        None => Rank::Own,
    }
}

/// A file, a line, a function, and whether it seeds a graph.
type Line = (String, usize, String, bool);

#[derive(Default)]
pub struct Torch {
    queues: Queues,
    origins: Mutex<HashMap<Line, u64>>,
    /// The last Python line of any thread.
    latest: AtomicU64,
    is_exiting: AtomicBool,
}

impl Torch {
    /// The Python line that a call from this address stands for.
    pub fn origin_of_call(&self, process: &Process, return_address: u64) -> Option<u64> {
        if queue::is_its_thread() {
            return self.queues.current();
        }
        self.queues.await_new_thread();
        is_in_library(return_address).then(|| self.cause(process))?
    }

    /// A thread with no Python frames, such as that of the backward pass, works for the last line.
    fn cause(&self, process: &Process) -> Option<u64> {
        if Interpreter::get().is_none() {
            process.channel.note_once(UNKNOWN_PYTHON.to_owned());
        }
        let origin = self.current_line(process);
        origin.into_iter().for_each(|origin| self.latest.store(origin, Relaxed));
        let latest = || Some(self.latest.load(Relaxed)).filter(|&it| it != 0 && !self.is_exiting());
        origin.or_else(latest)
    }

    /// The innermost line of the calling thread, outside installed libraries if it can be.
    pub fn current_line(&self, process: &Process) -> Option<u64> {
        let (mut best, mut seeds_graph) = (None::<(Rank, Frame)>, false);
        for frame in Interpreter::get()?.frames() {
            let rank = rank(&frame.file());
            if rank != Rank::Installed && frame.function() == SHUTDOWN {
                if !self.is_exiting() {
                    process.tell(Event::TorchExits);
                    self.is_exiting.store(true, Relaxed);
                }
                return None;
            }
            seeds_graph |=
                best.is_none() && rank == Rank::Torch && SEEDING.contains(&&*frame.function());
            if best.is_none_or(|(best, _)| rank > best) {
                best = Some((rank, frame));
            }
            if rank == Rank::Own {
                break;
            }
        }
        let (_, frame) = best.filter(|(rank, _)| *rank > Rank::Scaffold || !self.is_exiting())?;
        let key =
            (frame.file().into_owned(), frame.line(), frame.function().into_owned(), seeds_graph);
        Some(*lock(&self.origins).entry(key).or_insert_with_key(|(file, line, function, _)| {
            // The program may change its folder later.
            let whole = path::absolute(file).ok().filter(|path| path.is_file());
            scripts::describe(Spot {
                file: whole.map_or_else(|| file.clone(), |path| path.display().to_string()),
                line: *line,
                function: Some(function.clone()),
                is_torchs: true,
                seeds_graph,
                ..Spot::default()
            })
        }))
    }

    fn is_exiting(&self) -> bool {
        self.is_exiting.load(Relaxed)
    }
}

/// Whether the calling thread runs no Python, in a process whose other threads do.
pub fn is_worker() -> bool {
    is_loaded() && Interpreter::get().is_some_and(|python| python.frames().next().is_none())
}
