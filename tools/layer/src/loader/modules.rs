//! The program and libraries that are loaded, and which of them are the vendor's.

use std::ffi::{CStr, CString, c_int, c_void};
use std::ops::Range;
use std::path::{self, Path, PathBuf};
use std::slice;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Mutex, PoisonError, RwLock};

use aclguard_layer_judge::Event;
use aclguard_layer_judge::report::{self, DESCRIBED};
use libc::{Elf64_Phdr, dl_phdr_info};

use super::imports::{self, Import};
use super::{Loaded, as_path, is_ours, is_vendor_library, look_up, name_at, own_path};
use crate::callee::{Callee, EXPORTS};
use crate::process::{self, Process};
use crate::threads::{self, Local};
use crate::torch;

const SYSTEM_FOLDERS: [&str; 3] = ["/lib64", "/usr/lib64", "/usr/local/lib64"];

#[derive(Clone, PartialEq, Eq)]
pub struct Module {
    /// Empty for the program itself.
    pub path: PathBuf,
    /// What was added to the addresses in its file.
    pub bias: usize,
    pub(super) addresses: Range<usize>,
    /// Our Rust backend is linked into it, and makes its calls.
    has_backend: bool,
}

/// The owner of the ELF note that the backend has.
const BACKEND_NOTE: &[u8] = b"aclguard\0";

fn has_backend(info: &dl_phdr_info) -> bool {
    let mut notes = segments(info).iter().filter(|segment| segment.p_type == libc::PT_NOTE);
    notes.any(|segment| {
        let notes = addresses_of(info, segment);
        // SAFETY: notes lie in a readable segment, which is mapped for as long as `info` is lent.
        let notes = unsafe { slice::from_raw_parts(notes.start as *const u8, notes.len()) };
        notes.windows(BACKEND_NOTE.len()).any(|it| it == BACKEND_NOTE)
    })
}

pub(super) fn segments(info: &dl_phdr_info) -> &[Elf64_Phdr] {
    // SAFETY: the loader describes a module that is mapped for as long as `info` is lent.
    unsafe { slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) }
}

pub(super) fn addresses_of(info: &dl_phdr_info, segment: &Elf64_Phdr) -> Range<usize> {
    let start = info.dlpi_addr.wrapping_add(segment.p_vaddr) as usize;
    start..start + segment.p_memsz as usize
}

impl Module {
    fn new(info: &dl_phdr_info) -> Self {
        let mapped = segments(info).iter().filter(|segment| segment.p_type == libc::PT_LOAD);
        let addresses = (mapped.map(|segment| addresses_of(info, segment)))
            .reduce(|all, one| all.start.min(one.start)..all.end.max(one.end));
        // SAFETY: the loader gives each module a name.
        let path = as_path(unsafe { CStr::from_ptr(info.dlpi_name) }).to_owned();
        let (bias, addresses) = (info.dlpi_addr as usize, addresses.unwrap_or_default());
        Self { path, bias, addresses, has_backend: has_backend(info) }
    }
}

/// Shows `visit` each module until it returns `false`. It must not call the loader.
pub fn each_module(mut visit: &mut dyn FnMut(&dl_phdr_info) -> bool) {
    unsafe extern "C" fn step(info: *mut dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: these are the loader's description and the reference from below.
        let goes_on = unsafe { (*visit.cast::<&mut dyn FnMut(&dl_phdr_info) -> bool>())(&*info) };
        c_int::from(!goes_on)
    }
    // SAFETY: `step` takes the pointer for what it is.
    unsafe { libc::dl_iterate_phdr(Some(step), (&raw mut visit).cast()) };
}

fn all_modules() -> Vec<Module> {
    let mut modules = Vec::new();
    each_module(&mut |info| {
        modules.push(Module::new(info));
        true
    });
    modules
}

pub fn module_at(address: usize) -> Option<Module> {
    all_modules().into_iter().find(|module| module.addresses.contains(&address))
}

/// The module at an address, as the judge needs it.
pub fn describe(address: usize) -> Option<report::Module> {
    let Module { path, bias, addresses, .. } = module_at(address)?;
    let folders = ["/lib", "/lib64", "/usr/lib", "/usr/lib64"];
    let is_system =
        folders.iter().any(|folder| path.starts_with(folder)) || own_path().as_ref() == Some(&path);
    let whole =
        if path.as_os_str().is_empty() { std::env::current_exe() } else { path::absolute(&path) };
    Some(report::Module { path: whole.unwrap_or(path).into(), bias, addresses, is_system })
}

/// The function of this name in any library but ours, even one that was opened with `RTLD_LOCAL`.
/// That library stays loaded from then on.
pub fn find_elsewhere(name: &CStr) -> Option<usize> {
    let in_any = || {
        let libraries = all_modules().into_iter().skip(1);
        libraries
            .filter_map(|module| Loaded::open(&module.path, 0)?.look_up(name))
            .find(|&address| !is_ours(address))
    };
    // SAFETY: it is a pseudo-handle.
    let address = unsafe { look_up(libc::RTLD_NEXT, name) }.or_else(in_any)?;
    Loaded::open(as_path(name_at(address)?), libc::RTLD_NODELETE);
    Some(address)
}

/// CANN's libraries are those with its well-known names, and their neighbours in its own `lib64`.
fn vendor_folders(modules: &[Module]) -> Vec<PathBuf> {
    let named = modules.iter().filter(|module| is_vendor_library(&module.path));
    let is_own = |folder: &PathBuf| {
        folder.ends_with("lib64")
            && !SYSTEM_FOLDERS.iter().any(|system| folder == Path::new(system))
    };
    named.filter_map(|module| module.path.parent()?.canonicalize().ok()).filter(is_own).collect()
}

/// A module of the program's own.
#[derive(Clone, Copy)]
pub struct Caller {
    start: usize,
    end: usize,
    has_backend: bool,
    /// The loader's count of changes when it was found. Another module may lie there later.
    changes: u64,
}

impl Caller {
    pub const NONE: Self = Self { start: 0, end: 0, has_backend: false, changes: 0 };
}

/// The loader's count of loads and unloads.
fn count_changes() -> u64 {
    let mut changes = 0;
    each_module(&mut |info| {
        changes = info.dlpi_adds + info.dlpi_subs;
        false
    });
    changes
}

pub struct Modules {
    /// Each with whether it is the vendor's. The loader is never called with this locked.
    known: RwLock<Vec<(Module, bool)>>,
    /// The loader's count of loads and unloads when they were listed.
    changes: AtomicU64,
    any_has_backend: AtomicBool,
    /// Those of them that the judge knows.
    introduced: Mutex<Vec<Module>>,
    /// For each export, the vendor's function, or 0.
    functions: Box<[AtomicUsize]>,
    /// Two threads must not make a page read-only again under each other.
    unsealing: Mutex<()>,
}

impl Default for Modules {
    fn default() -> Self {
        let functions = (0..EXPORTS).map(|_| AtomicUsize::new(0)).collect();
        let (known, changes, any_has_backend, introduced, unsealing) = Default::default();
        Self { known, changes, any_has_backend, introduced, functions, unsealing }
    }
}

impl Modules {
    /// The vendor's function behind one of our exports.
    #[inline]
    pub fn vendor_function(&self, callee: Callee) -> Option<usize> {
        let cached = self.functions.get(callee.id as usize)?;
        if cached.load(Relaxed) == 0 {
            cached.store(find_elsewhere(&CString::new(callee.name).ok()?)?, Relaxed);
        }
        Some(cached.load(Relaxed))
    }

    /// Whether a call from this address may come through our Rust backend.
    #[inline]
    pub fn is_in_backends_module(&self, address: usize) -> bool {
        self.any_has_backend.load(Relaxed) && {
            let known = self.known.read().unwrap_or_else(PoisonError::into_inner);
            known
                .iter()
                .any(|(module, _)| module.has_backend && module.addresses.contains(&address))
        }
    }

    #[inline]
    fn last_caller(&self, local: &Local, address: usize) -> Option<Caller> {
        let is_it = |it: &Caller| {
            (it.start..it.end).contains(&address) && it.changes == self.changes.load(Acquire)
        };
        Some(local.caller.get()).filter(is_it)
    }

    /// Whether the address is in the module that the thread last called from, and names its call's line.
    #[inline]
    pub fn is_plain_caller(&self, local: &Local, address: usize) -> bool {
        !local.has_opened.get()
            && self.last_caller(local, address).is_some_and(|it| !it.has_backend)
    }

    /// Whether a call from this address is one of the vendor's own. If not, the judge learns its module.
    pub fn is_vendors(&self, process: &Process, address: usize) -> bool {
        let local = threads::local();
        if self.last_caller(local, address).is_some() || address as u64 & DESCRIBED != 0 {
            return false;
        }
        self.refresh(process);
        let changes = self.changes.load(Acquire);
        let known = self.known.read().unwrap_or_else(PoisonError::into_inner);
        let found = known.iter().find(|(module, _)| module.addresses.contains(&address)).cloned();
        drop(known);
        let Some((module, false)) = found else { return found.is_some() };
        let (Range { start, end }, has_backend) = (module.addresses.clone(), module.has_backend);
        if !process::lock(&self.introduced).contains(&module) {
            // The judge opens the file before the program can delete it.
            describe(address).and_then(|module| process.ask(Event::Module(module)));
            process::lock(&self.introduced).push(module);
        }
        local.caller.set(Caller { start, end, has_backend, changes });
        false
    }

    /// Whether no module has been loaded or unloaded since the last [`refresh`](Self::refresh).
    pub fn are_listed(&self) -> bool {
        self.changes.load(Acquire) == count_changes()
    }

    /// Takes in the libraries that were loaded since, and redirects the launches that they import.
    pub fn refresh(&self, process: &Process) {
        if !self.are_listed() {
            self.list(process);
        }
        super::end_opening();
    }

    fn list(&self, process: &Process) {
        let changes = count_changes();
        let (mut modules, mut imports) = (Vec::new(), Vec::<Vec<Import>>::new());
        each_module(&mut |info| {
            modules.push(Module::new(info));
            imports.push(imports::of(info));
            true
        });
        let folders = vendor_folders(&modules);
        let is_vendors = |module: &Module| {
            let folder = module.path.parent().and_then(|folder| folder.canonicalize().ok());
            is_vendor_library(&module.path)
                || folder.is_some_and(|folder| folders.iter().any(|root| folder.starts_with(root)))
        };
        let known: Vec<_> =
            modules.iter().map(|module| (module.clone(), is_vendors(module))).collect();
        let is_mock = process::run().settings.mock.is_some();
        for ((module, is_vendors), imports) in known.iter().zip(imports) {
            if !is_vendors
                && !imports.is_empty()
                && let Some(library) = Loaded::open(&module.path, 0)
                && module_at(module.addresses.start).as_ref() == Some(module)
            {
                // SAFETY: the module that they were listed in is still there, and `library` keeps it.
                imports.iter().for_each(|import| unsafe {
                    import.redirect(&library, is_mock, &self.unsealing)
                });
            }
        }
        let torch = modules.iter().find(|module| module.path.ends_with(torch::LIBRARY));
        torch.into_iter().for_each(|module| torch::note_library(process, &module.addresses));
        self.any_has_backend.store(modules.iter().any(|module| module.has_backend), Relaxed);
        process::lock(&self.introduced).retain(|module| modules.contains(module));
        *self.known.write().unwrap_or_else(PoisonError::into_inner) = known;
        self.changes.store(changes, Release);
    }
}
