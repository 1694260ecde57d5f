//! Finds code that makes system calls by itself, as Go and liburing do.
//!
//! No function of the C library announces those calls, so they would fail on a protected page.

use std::collections::HashSet;
use std::ffi::CStr;
use std::slice;

use libc::{PF_R, PF_X, PT_LOAD, dl_phdr_info};

use crate::loader::each_module;
use crate::torch;

/// We stand in front of the C library, and the others pass the kernel only their own memory.
const KNOWN: [&str; 9] = [
    "libc.so",
    "libpthread.so",
    "librt.so",
    "ld-linux",
    "linux-vdso",
    "libgomp",
    "libasan",
    "liblsan",
    "libtsan",
];

/// PyTorch loads gigabytes of code, among it OpenSSL's, which has system calls of its own. Beside it
/// only the libraries for asynchronous I/O are searched, as only those are given a tensor's bytes.
const FOR_TENSORS: [&str; 2] = ["aio", "uring"];

/// The start addresses of the modules that have been searched.
#[derive(Default)]
pub struct Search(HashSet<usize>);

impl Search {
    /// The name of a module that makes system calls, among those loaded since the last search.
    pub fn find_new(&mut self) -> Option<String> {
        let mut found = None;
        each_module(&mut |module| {
            if self.0.insert(module.dlpi_phdr.addr()) {
                // SAFETY: the loader gives each module a name, which is empty for the program.
                let path = unsafe { CStr::from_ptr(module.dlpi_name) }.to_string_lossy();
                let name =
                    path.rsplit('/').next().filter(|it| !it.is_empty()).unwrap_or("the program");
                let is_known = KNOWN.iter().any(|known| name.starts_with(known))
                    || torch::is_loaded() && !FOR_TENSORS.iter().any(|it| name.contains(it));
                let is_ours = |code: &[u8]| code.as_ptr_range().contains(&(code_of as *const u8));
                if !is_known && code_of(module).any(|code| !is_ours(code) && has_system_call(code))
                {
                    found = Some(name.to_owned());
                }
            }
            found.is_none()
        });
        found
    }
}

fn code_of(module: &dl_phdr_info) -> impl Iterator<Item = &[u8]> {
    // SAFETY: the loader keeps the module, with these headers, while it shows it to us.
    let headers = unsafe { slice::from_raw_parts(module.dlpi_phdr, module.dlpi_phnum.into()) };
    let code = headers.iter().filter(|it| it.p_type == PT_LOAD && !it.p_flags & (PF_R | PF_X) == 0);
    code.map(|it| {
        let start = module.dlpi_addr.wrapping_add(it.p_vaddr) as *const u8;
        // SAFETY: the segment is mapped for reading.
        unsafe { slice::from_raw_parts(start, it.p_filesz as usize) }
    })
}

/// The two bytes of `syscall` also occur within other instructions, so their function is decoded.
#[cfg(target_arch = "x86_64")]
fn has_system_call(code: &[u8]) -> bool {
    use iced_x86::{Code, Decoder, DecoderOptions};

    let base = code.as_ptr().addr();
    // Go and assembly have no unwind tables, and neither has data that lies among the code.
    const RUN_UP: usize = 256;
    memchr::memmem::find_iter(code, &[0x0F, 0x05]).any(|at| {
        let function = super::_Unwind_FindEnclosingFunction(base + at + 1).checked_sub(base);
        let start = function.filter(|&it| it <= at).unwrap_or(at.saturating_sub(RUN_UP));
        let decoder =
            Decoder::with_ip(64, &code[start..at + 2], start as u64, DecoderOptions::NONE);
        let last = decoder.into_iter().last();
        last.is_some_and(|it| it.code() == Code::Syscall)
    })
}

#[cfg(target_arch = "aarch64")]
fn has_system_call(code: &[u8]) -> bool {
    const SVC_0: [u8; 4] = 0xD400_0001_u32.to_le_bytes();
    memchr::memmem::find_iter(code, &SVC_0).any(|at| (code.as_ptr().addr() + at).is_multiple_of(4))
}
