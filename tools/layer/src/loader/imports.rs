//! Users and later releases have operators that we do not export. So each library's table of imported
//! functions is searched for their launches, and those entries are pointed at thunks.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ops::Range;
use std::slice;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use libc::{Elf64_Rela, Elf64_Sym, dl_phdr_info};

use super::modules::{addresses_of, segments};
use super::{Loaded, look_up};
use crate::callee::{self, Kind};
use crate::process::lock;

const DT_PLTRELSZ: u64 = 2;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_RELA: u64 = 7;
const DT_RELASZ: u64 = 8;
const DT_JMPREL: u64 = 23;
const DT_RELACOUNT: u64 = 0x6FFF_FFF9;
/// `GLOB_DAT` and `JUMP_SLOT`, the entries that only the loader writes.
const TABLE_ENTRIES: [u32; 2] = if cfg!(target_arch = "x86_64") { [6, 7] } else { [1025, 1026] };
/// A function's address in the library's data, which the program may have changed since.
const STORED_ADDRESS: u32 = if cfg!(target_arch = "x86_64") { 1 } else { 257 };

pub(super) struct Import {
    name: CString,
    kind: Kind,
    entry: usize,
    is_data: bool,
    /// The pages that the loader made read-only once it had filled them in.
    sealed: Range<usize>,
}

fn page_of(address: usize) -> usize {
    // SAFETY: it has no precondition.
    address & !(unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize - 1)
}

/// The functions that a module imports, that we watch and do not export.
pub(super) fn of(info: &dl_phdr_info) -> Vec<Import> {
    let segment =
        |kind| segments(info).iter().find(|it| it.p_type == kind).map(|it| addresses_of(info, it));
    let Some(dynamic) = segment(libc::PT_DYNAMIC) else { return Vec::new() };
    let sealed = segment(libc::PT_GNU_RELRO).map_or(0..0, |it| page_of(it.start)..page_of(it.end));
    // SAFETY: that segment is a mapped array of tags and values.
    let tags =
        unsafe { slice::from_raw_parts(dynamic.start as *const [u64; 2], dynamic.len() / 16) };
    let value = |tag| {
        tags.iter().take_while(|it| it[0] != 0).find(|it| it[0] == tag).map(|it| it[1] as usize)
    };
    // The loader adds the bias in place wherever it can write.
    let bias = info.dlpi_addr as usize;
    let address = |tag| value(tag).map(|value| if value < bias { value + bias } else { value });
    let Some((names, symbols)) = address(DT_STRTAB).zip(address(DT_SYMTAB)) else {
        return Vec::new();
    };
    let table = |start, size| match address(start).zip(value(size)) {
        // SAFETY: the loader works from the same table.
        Some((start, size @ 1..)) => unsafe {
            slice::from_raw_parts(start as *const Elf64_Rela, size / size_of::<Elf64_Rela>())
        },
        _ => &[],
    };
    // The first ones name no symbol, and there may be millions.
    let named = table(DT_RELA, DT_RELASZ).iter().skip(value(DT_RELACOUNT).unwrap_or(0));
    let import = |entry: &Elf64_Rela| {
        let is_data = entry.r_info as u32 == STORED_ADDRESS && entry.r_offset.is_multiple_of(8);
        if !is_data && !TABLE_ENTRIES.contains(&(entry.r_info as u32)) {
            return None;
        }
        // SAFETY: such an entry holds the index of a symbol, and that the offset of its name.
        let name = unsafe {
            let symbol = &*(symbols as *const Elf64_Sym).add((entry.r_info >> 32) as usize);
            let is_imported = symbol.st_shndx == 0;
            is_imported
                .then(|| CStr::from_ptr((names + symbol.st_name as usize) as *const c_char))?
        };
        let kind = name
            .to_str()
            .ok()
            .filter(|it| callee::export_id(it).is_none())
            .and_then(Kind::named)?;
        let entry = bias + entry.r_offset as usize;
        Some(Import { name: name.into(), kind, entry, is_data, sealed: sealed.clone() })
    };
    named.chain(table(DT_JMPREL, DT_PLTRELSZ)).filter_map(import).collect()
}

impl Import {
    /// When observing, a launch goes through us. On the simulated NPU, an operator that nothing
    /// defines fails when it is called, where the loader would end the program.
    ///
    /// # Safety
    ///
    /// `library` must be the module that this was found in.
    pub unsafe fn redirect(&self, library: &Loaded, is_mock: bool, unsealing: &Mutex<()>) {
        // SAFETY: it is a pseudo-handle.
        let target = unsafe { look_up(libc::RTLD_DEFAULT, &self.name) };
        let target = target.or_else(|| library.look_up(&self.name));
        // SAFETY: it is an aligned word of the library's data.
        let entry = unsafe { AtomicUsize::from_ptr(self.entry as *mut usize) };
        let current = entry.load(Ordering::Relaxed);
        let is_wanted = if is_mock {
            target.is_none()
        } else {
            target.is_some() && self.kind.signature().is_some()
        };
        // NULL is a weak reference, which the program may test.
        if !is_wanted || current == 0 || (self.is_data && Some(current) != target) {
            return;
        }
        let thunk = self.name.to_str().ok().and_then(|name| callee::thunk(name, self.kind, target));
        let Some(thunk) = thunk.filter(|&thunk| thunk != current) else { return };
        if !self.sealed.contains(&self.entry) {
            return entry.store(thunk, Ordering::Release);
        }
        let _turn = lock(unsealing);
        let page = page_of(self.entry) as *mut c_void;
        // SAFETY: the page is the library's data, and gets back the protection that it had.
        unsafe {
            if libc::mprotect(page, 1, libc::PROT_READ | libc::PROT_WRITE) == 0 {
                entry.store(thunk, Ordering::Release);
                libc::mprotect(page, 1, libc::PROT_READ);
            }
        }
    }
}
