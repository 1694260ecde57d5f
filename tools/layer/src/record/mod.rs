//! A watched process only records its calls, and the command judges them.

pub mod repeat;

use std::slice;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use aclguard_checker::binder::{Extent, extents};
use aclguard_hal::table::Function;
use aclguard_layer_judge::plan::Passing;
use aclguard_layer_judge::records::{self, HAS_ROWLESS_OPERATORS, HAS_TIME, WAITS};
use aclguard_layer_judge::report::Channel;
use aclguard_layer_judge::{Answer, Event, Invocation};
use aclguard_layer_protocol::ring::{Stopped, Writer};
use aclguard_layer_protocol::{SETTINGS_FILE, is_alive};

use self::repeat::Recipes;
use crate::process::{self, Process, Run};
use crate::program::text_at;
use crate::threads::{self, Uncancellable};

/// No function reads behind more of its pointers.
const MOST_POINTEES: usize = 6;

/// The bytes to copy from behind one argument.
#[derive(Clone, Copy)]
struct Pointee {
    index: u8,
    extent: Extent,
}

impl Pointee {
    /// `argument` gives the value of each.
    #[inline(always)]
    fn bytes<'a>(self, argument: impl Fn(usize) -> u64) -> Option<&'a [u8]> {
        let address = Some(argument(self.index.into())).filter(|&address| address != 0)?;
        let size = match self.extent {
            // SAFETY: the vendor's function is about to read it, so the program vouches for it.
            Extent::Text => return Some(unsafe { text_at(address) }),
            Extent::Fixed(size) => size.into(),
            Extent::Array { count, bytes, most } => {
                let count = Some(argument(count.into())).filter(|&count| count <= most.into())?;
                count as usize * usize::from(bytes)
            }
        };
        // SAFETY: as above.
        Some(unsafe { slice::from_raw_parts(address as *const u8, size) })
    }
}

type Pointees = heapless::Vec<Pointee, MOST_POINTEES, u8>;

fn pointees_of(function: Function) -> Option<Pointees> {
    let mut pointees = Pointees::new();
    let mut all = extents(function)?.into_iter();
    all.try_for_each(|(index, extent)| pointees.push(Pointee { index: index as u8, extent }))
        .ok()?;
    Some(pointees)
}

pub struct Recorder {
    writer: Writer,
    /// It lies in a page that the system clears in a child, however that was forked.
    is_own: &'static AtomicBool,
    recipes: Recipes,
    /// For each function.
    pointees: Vec<OnceLock<Option<Pointees>>>,
}

/// A killed command keeps its id until it is waited for, and its folder if its janitor is killed too.
fn has_command() -> bool {
    let Run { folder: Some(folder), rings: Some(rings), .. } = process::run() else { return false };
    folder.join(SETTINGS_FILE).exists() && is_alive(rings.key.command)
}

fn cleared_by_fork() -> Option<&'static AtomicBool> {
    let (access, kind) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the new page is never unmapped, and zeros are a valid flag.
    unsafe {
        let page = Some(libc::mmap(std::ptr::null_mut(), 1, access, kind, -1, 0));
        let page = page.filter(|&page| page != libc::MAP_FAILED)?;
        libc::madvise(page, 1, libc::MADV_WIPEONFORK);
        Some(&*page.cast())
    }
}

impl Recorder {
    /// `None` if this process has to judge its own calls.
    pub fn new(run: &Run, channel: &Channel) -> Option<Self> {
        let (rings, is_own) = (run.rings?, cleared_by_fork()?);
        let writer = rings.take(channel.owner()?, has_command)?;
        is_own.store(true, Relaxed);
        let pointees = Function::ALL.iter().map(|_| OnceLock::new()).collect();
        Some(Self { writer, is_own, recipes: Recipes::default(), pointees })
    }

    /// Whether the ring is this process's, and not its parent's.
    #[inline]
    pub fn is_own(&self) -> bool {
        self.is_own.load(Relaxed)
    }

    /// What is recorded with the call. `None` if its thread has to wait for the judge.
    fn pointees(&self, call: &Invocation) -> Option<&[Pointee]> {
        match call.function() {
            // Whether the graph is still running decides what becomes of its callbacks.
            Some(Function::aclmdlRIDestroy) => None,
            Some(function) if call.plan.is_some_and(|plan| plan.has_pointees) => {
                self.pointees[function as usize].get_or_init(|| pointees_of(function)).as_deref()
            }
            _ => Some(&[]),
        }
    }

    /// Returns whether the call frees something too soon, if the layer needs to know that.
    pub fn begin(&self, process: &Process, call: &Invocation) -> Result<bool, Stopped> {
        let passing = call.plan.map_or(&[][..], |plan| &plan.passing);
        let words = call.arguments().iter().zip(passing).filter(|it| *it.1 != Passing::Float);
        let words: Vec<_> = words.map(|it| *it.0).collect();
        let (to, arguments) = ((&self.writer, threads::current()), [&words[..], &[]]);
        let tag = call.callee.id
            | HAS_TIME
            | if call.has_rowless_operators { HAS_ROWLESS_OPERATORS } else { 0 };
        let Some(pointees) = self.pointees(call) else {
            let head = (tag | WAITS, call.return_address);
            return self.converse(process, || records::write_call(to, head, arguments, &[]));
        };
        let bytes = pointees.iter().filter_map(|it| it.bytes(|index| call.words[index]));
        let bytes: heapless::Vec<_, MOST_POINTEES> = bytes.collect();
        records::write_call(to, (tag, call.return_address), arguments, &bytes).map(|()| false)
    }

    pub fn finish(&self, call: &Invocation, answer: Answer<'_>) -> Result<(), Stopped> {
        records::write_result((&self.writer, threads::current()), call.callee.id, answer)
    }

    pub fn tell(&self, event: &Event) -> Result<(), Stopped> {
        records::write_event((&self.writer, threads::current()), 0, event)
    }

    /// Waits until the judge has taken the event in, and gives its answer.
    pub fn ask(&self, process: &Process, event: &Event) -> Result<bool, Stopped> {
        let to = (&self.writer, threads::current());
        self.converse(process, || records::write_event(to, WAITS, event))
    }

    fn converse(
        &self,
        process: &Process,
        write: impl FnOnce() -> Result<(), Stopped>,
    ) -> Result<bool, Stopped> {
        // It may read a file, where a pending cancellation would unwind it.
        let _uncancellable = Uncancellable::new();
        self.writer.converse(write, |request| records::serve(process, request))
    }
}
