//! The system's loader: `dlsym` and `dlopen` as the program sees them, and as they really are.

mod imports;
mod modules;

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::mem::{MaybeUninit, transmute};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use aclguard_layer_protocol::VENDOR_LIBRARIES;

pub use self::modules::{Caller, Modules, describe, each_module, find_elsewhere, module_at};
use crate::abi::Frame;
use crate::callee::{self, DLSYM, Kind};
use crate::{process, threads};

/// Where the C library has `name`. Only a versioned look-up gets past our own `dlsym`.
fn in_c_library(name: &CStr, cache: &AtomicUsize) -> usize {
    if cache.load(Relaxed) == 0 {
        let oldest = if cfg!(target_arch = "x86_64") { c"GLIBC_2.2.5" } else { c"GLIBC_2.17" };
        // SAFETY: both are C strings, and the library is a pseudo-handle.
        let find =
            |library| unsafe { libc::dlvsym(library, name.as_ptr(), oldest.as_ptr()) } as usize;
        // The C library comes before us when only another library links the stand-in toolkit.
        let found = [libc::RTLD_NEXT, libc::RTLD_DEFAULT].into_iter().map(find).find(|&it| it != 0);
        cache.store(found.unwrap_or(0), Relaxed);
    }
    cache.load(Relaxed)
}

fn real_dlsym() -> usize {
    static ADDRESS: AtomicUsize = AtomicUsize::new(0);
    in_c_library(c"dlsym", &ADDRESS)
}

fn real_dlopen() -> usize {
    static ADDRESS: AtomicUsize = AtomicUsize::new(0);
    in_c_library(c"dlopen", &ADDRESS)
}

/// A failure leaves nothing for the program's `dlerror` to find.
///
/// # Safety
///
/// `library` must be an open library, or one of the loader's pseudo-handles.
unsafe fn look_up(library: *mut c_void, name: &CStr) -> Option<usize> {
    type Dlsym = unsafe extern "C" fn(*mut c_void, *const c_char) -> usize;
    // SAFETY: that is its signature, and the caller vouches for the handle.
    unsafe {
        let address = transmute::<usize, Dlsym>(real_dlsym())(library, name.as_ptr());
        libc::dlerror();
        Some(address).filter(|&address| address != 0)
    }
}

/// A library that was loaded already, and stays so while this lives.
struct Loaded(*mut c_void);

impl Loaded {
    /// Waits for another thread that is still loading it. The program itself has the empty path.
    fn open(path: &Path, flags: c_int) -> Option<Self> {
        type Dlopen = unsafe extern "C" fn(*const c_char, c_int) -> *mut c_void;
        let path = CString::new(path.as_os_str().as_bytes()).ok()?;
        let flags = flags | libc::RTLD_LAZY | libc::RTLD_NOLOAD;
        // SAFETY: that is its signature, and with `RTLD_NOLOAD` it runs no library's code.
        unsafe {
            let handle = transmute::<usize, Dlopen>(real_dlopen())(path.as_ptr(), flags);
            libc::dlerror();
            (!handle.is_null()).then(|| Self(handle))
        }
    }

    fn look_up(&self, name: &CStr) -> Option<usize> {
        // SAFETY: it is open.
        unsafe { look_up(self.0, name) }
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // SAFETY: this gives back our own reference.
        unsafe { libc::dlclose(self.0) };
    }
}

/// The name under which the library that holds `address` was loaded.
fn name_at(address: usize) -> Option<&'static CStr> {
    let mut info = MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: `dladdr` takes any address. The name lasts as long as the library, which is in use.
    unsafe {
        libc::dladdr(address as *const c_void, info.as_mut_ptr());
        let name = info.assume_init().dli_fname;
        (!name.is_null()).then(|| CStr::from_ptr(name))
    }
}

fn own_name() -> Option<&'static CStr> {
    name_at(own_name as *const () as usize)
}

fn as_path(name: &CStr) -> &Path {
    Path::new(OsStr::from_bytes(name.to_bytes()))
}

pub fn own_path() -> Option<PathBuf> {
    own_name().map(|name| as_path(name).to_owned())
}

fn is_ours(address: usize) -> bool {
    name_at(address) == own_name()
}

/// The function of this name that the program's own calls reach.
pub fn global(name: &CStr) -> Option<usize> {
    Loaded::open(Path::new(""), 0)?.look_up(name)
}

/// Whether any library but ours has this function.
pub fn is_defined(name: &str) -> bool {
    CString::new(name).is_ok_and(|name| modules::find_elsewhere(&name).is_some())
}

/// The function of this name in the libraries after ours.
fn next(name: &CStr) -> Option<usize> {
    // SAFETY: it is a pseudo-handle.
    unsafe { look_up(libc::RTLD_NEXT, name) }
}

/// The function of this name in the libraries after ours, or else in those before it.
pub fn other(name: &CStr) -> Option<usize> {
    // SAFETY: it is a pseudo-handle.
    next(name).or_else(|| unsafe { look_up(libc::RTLD_DEFAULT, name) }.filter(|&it| !is_ours(it)))
}

/// Whether the program's calls of the C library come through us. No sanitizer defines this one.
pub fn stands_before_c_library() -> bool {
    global(c"execle").is_some_and(is_ours)
}

pub fn is_in_c_library(address: usize) -> bool {
    static ADDRESSES: OnceLock<Option<Range<usize>>> = OnceLock::new();
    let own_function = libc::gnu_get_libc_version as *const () as usize;
    let addresses = ADDRESSES.get_or_init(|| Some(module_at(own_function)?.addresses));
    addresses.as_ref().is_some_and(|addresses| addresses.contains(&address))
}

fn is_vendor_library(path: &Path) -> bool {
    path.file_name().and_then(OsStr::to_str).is_some_and(|name| VENDOR_LIBRARIES.contains(&name))
}

/// How many threads may be in `dlopen`. We do not see it return, but we see the thread's next call.
static OPENING: AtomicUsize = AtomicUsize::new(0);

/// Whether the list of modules may change at any time.
#[inline]
pub fn is_opening() -> bool {
    OPENING.load(Relaxed) != 0
}

/// Call it once the modules have been listed, at a call that is not nested.
fn end_opening() {
    if threads::local().has_opened.take() {
        OPENING.fetch_sub(1, Relaxed);
    }
}

pub fn forget_after_fork() {
    threads::local().has_opened.set(false);
    threads::local().caller.set(Caller::NONE);
    OPENING.store(0, Relaxed);
}

/// The program's `dlsym` or `dlopen`. Both depend on who calls them, so wherever we have nothing to
/// change, the call goes on with its own return address.
pub fn enter(frame: &mut Frame) -> usize {
    let is_dlsym = frame.id == u64::from(DLSYM);
    let name = frame.registers[usize::from(is_dlsym)] as *const c_char;
    // SAFETY: both functions take a C string there, and `dlopen` also NULL.
    let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) });
    if !is_dlsym {
        if !threads::local().has_opened.replace(true) {
            OPENING.fetch_add(1, Relaxed);
        }
        if name.is_some_and(|name| is_vendor_library(as_path(name)))
            && process::run().settings.mock.is_some()
            && let Some(own) = own_name()
        {
            frame.registers[0] = own.as_ptr() as u64;
        }
        return real_dlopen();
    }
    // An allocator that is starting up looks symbols up too, so this much must not allocate.
    let kind = name.and_then(|name| Some((name, Kind::named(name.to_str().ok()?)?)));
    let answer = kind.and_then(|(name, kind)| {
        catch_unwind(AssertUnwindSafe(|| answer(frame, name, kind))).ok()?
    });
    let Some(address) = answer else { return real_dlsym() };
    frame.set_result(address as u64);
    0
}

/// What `dlsym` gives for a function that we watch, if that is not the loader's own answer.
fn answer(frame: &Frame, name: &CStr, kind: Kind) -> Option<usize> {
    let library = frame.registers[0] as *mut c_void;
    if library == libc::RTLD_NEXT {
        return None;
    }
    // SAFETY: the program passed this handle to `dlsym`.
    let found = unsafe { look_up(library, name) };
    let machine = process::run().settings.mock.as_ref();
    let Some(found) = found else {
        let is_stubbed =
            machine.is_some_and(|machine| machine.stubs_kernels) && kind != Kind::Helper;
        return is_stubbed.then(|| callee::thunk(name.to_str().ok()?, kind, None))?;
    };
    let is_mock = machine.is_some();
    let target = match (is_mock, is_ours(found)) {
        (true, false) if callee::export_id(name.to_str().ok()?).is_some() => None,
        (true, _) => return None,
        (false, false) if kind.signature().is_none() => return None,
        (false, false) => Some(found),
        // Programs probe for what their CANN has, and must not find our export in its place.
        (false, true) => match modules::find_elsewhere(name) {
            Some(_) => return None,
            None => {
                // SAFETY: it is a pseudo-handle. The failure is left for `dlerror`.
                return Some(unsafe {
                    libc::dlvsym(libc::RTLD_NEXT, name.as_ptr(), c"CANN".as_ptr())
                } as usize);
            }
        },
    };
    callee::thunk(name.to_str().ok()?, kind, target)
}
