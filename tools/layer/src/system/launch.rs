//! Keeps the layer in the programs that a launcher starts, whatever it does to their environment
//! or their user.

use std::ffi::{CStr, CString, c_char};
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::ptr;

use aclguard_layer_protocol::LAYER_FILE;

use crate::abi::Frame;
use crate::process;
use crate::threads::Inside;

/// Where a function takes the new program's environment from.
#[derive(Clone, Copy)]
pub enum Environment {
    Argument(usize),
    /// The argument after the NULL that ends the program's own.
    AfterList,
    Inherited,
}

type Variables = *const *const c_char;

unsafe extern "C" {
    static mut environ: Variables;
}

/// The list that a variable holds, if it has this name.
fn list_in<'a>(variable: &'a CStr, name: &str) -> Option<&'a [u8]> {
    variable.to_bytes().strip_prefix(name.as_bytes())?.strip_prefix(b"=")
}

/// A copy of `variables` with our entries, if any is missing. It is never freed. Nothing is allocated
/// otherwise, since a signal handler may start a program.
///
/// # Safety
///
/// `variables` must be NULL, or C strings up to a NULL.
unsafe fn completed(variables: Variables) -> Option<Variables> {
    // SAFETY: the caller's promise.
    let given = (0..).map_while(|index| unsafe {
        let variable = (!variables.is_null()).then(|| *variables.add(index))?;
        (!variable.is_null()).then(|| CStr::from_ptr(variable))
    });
    let mut changed = None;
    for (name, entry) in &process::run().list_entries {
        let list = given.clone().filter_map(|it| list_in(it, name)).last().unwrap_or_default();
        // The layer of a run within this one takes our place.
        let is_ours = |it: &[u8]| it == entry.as_bytes() || it.ends_with(LAYER_FILE.as_bytes());
        if !list.split(|byte| b": ".contains(byte)).any(is_ours) {
            let separator: &[u8] = if list.is_empty() { b"" } else { b":" };
            let variable = [name.as_bytes(), b"=", list, separator, entry.as_bytes()].concat();
            let all: &mut Vec<_> = changed.get_or_insert_with(|| given.clone().collect());
            all.retain(|variable| list_in(variable, name).is_none());
            all.push(Box::leak(CString::new(variable).ok()?.into_boxed_c_str()));
        }
    }
    let pointers = changed?.into_iter().map(CStr::as_ptr).chain([ptr::null()]);
    Some(pointers.collect::<Vec<_>>().leak().as_ptr())
}

/// # Safety
///
/// `environment` must describe the call in `frame`.
pub unsafe fn keep_layer(frame: &mut Frame, environment: Environment) {
    let _inside = Inside::set(true);
    // SAFETY: the call has these arguments, and `environ` is an environment.
    unsafe {
        let index = match environment {
            Environment::Argument(index) => index,
            Environment::AfterList => (1..).take_while(|&it| frame.word(it) != 0).count() + 2,
            Environment::Inherited => {
                if let Some(variables) = completed(environ) {
                    environ = variables;
                }
                return;
            }
        };
        if let Some(variables) = completed(frame.word(index) as Variables) {
            frame.set_word(index, variables as u64);
        }
    }
}

/// Root is about to become `user`, whose programs must still load the layer and report.
pub fn admit(user: u32) {
    // SAFETY: it has no precondition.
    if [0, u32::MAX].contains(&user) || unsafe { libc::geteuid() } != 0 {
        return;
    }
    let _inside = Inside::set(true);
    let run = process::run();
    if let (Some(folder), Some(Ok(log))) = (&run.folder, &run.log) {
        // Others may then open the files by name, and still not list, add or change any.
        _ = fs::set_permissions(folder, Permissions::from_mode(0o711));
        _ = log.key.admit(user);
        _ = run.rings.map(|rings| rings.key.segment.admit(user));
    }
}
