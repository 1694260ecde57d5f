//! Device memory that is shared between processes. The exporter's pages are swapped for those of a
//! file in memory, and the key says where that file is under `/proc`.

use std::ffi::CStr;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::ops::Range;
use std::ptr::{self, NonNull};

use aclguard_hal::Devices;

use super::bad_argument;
use crate::files;
use crate::pages::{Contents, Lease, Pages};
use crate::prelude::*;

const FILE_NAME: &CStr = c"aclguard";

struct Export {
    key: String,
    pages: Range<usize>,
    /// The start of the allocation that holds the pages.
    allocation: usize,
    device: i32,
    file: File,
}

struct Import {
    key: String,
    pages: Lease,
    /// The first byte that the key names.
    start: usize,
}

#[derive(Default)]
pub(crate) struct Sharing {
    exports: Vec<Export>,
    imports: Vec<Import>,
}

/// The bytes of these pages, where the NPU reaches them.
pub(super) fn bytes(source: &dyn Pages, pages: &Range<usize>) -> *mut [u8] {
    let first = NonNull::new(pages.start as *mut u8).unwrap_or(NonNull::dangling());
    ptr::slice_from_raw_parts_mut(source.for_npu(first).as_ptr(), pages.len())
}

impl Sharing {
    /// Ends the exports of an allocation that is about to be freed.
    pub fn withdraw_allocation(&mut self, start: usize, heap: &Heap) {
        self.withdraw(heap, |export| export.allocation == start);
    }

    /// Ends the exports of a device whose memory is about to be freed.
    pub fn withdraw_device(&mut self, device: i32, heap: &Heap) {
        self.withdraw(heap, |export| export.device == device);
    }

    /// Gives the exporter pages of its own again, with the same bytes. Returns whether any export ended.
    fn withdraw(&mut self, heap: &Heap, ends: impl Fn(&Export) -> bool) -> bool {
        let before = self.exports.len();
        for Export { pages, mut file, .. } in self.exports.extract_if(.., |export| ends(export)) {
            // SAFETY: the pages lie in a live allocation, and the lock keeps tasks away from them.
            unsafe {
                if heap.pages.replace(pages.clone(), Contents::Zeros).is_ok() {
                    let bytes = &mut *bytes(&*heap.pages, &pages);
                    _ = file.rewind().and_then(|()| file.read_exact(bytes));
                }
            }
        }
        self.exports.len() < before
    }

    fn overlaps(&self, pages: &Range<usize>) -> bool {
        let exported = self.exports.iter().map(|export| export.pages.clone());
        let mut shared = exported.chain(self.imports.iter().map(|it| it.pages.addresses()));
        shared.any(|other| other.start < pages.end && pages.start < other.end)
    }
}

/// The file that a key names, and the offsets of the shared bytes in it.
fn open(key: &str) -> Option<(File, Range<usize>)> {
    let numbers = key.strip_prefix("aclguard-")?.split('-');
    let numbers = numbers.map(|number| u64::from_str_radix(number, 16).ok());
    let &[key, offset, size] = &*numbers.collect::<Option<Vec<_>>>()? else { return None };
    let (file, end) = (files::open_by_key(key, FILE_NAME)?, offset.checked_add(size)?);
    (end <= file.metadata().ok()?.len()).then_some((file, offset as usize..end as usize))
}

#[doc(hidden)]
impl MockNpu {
    /// Returns the key.
    pub fn export_memory(&self, start: usize, size: usize) -> Outcome<String> {
        self.shared.with(|State { sharing, heap, mappings, .. }| {
            let allocation = heap.live_allocation(start)?;
            let room = (allocation.start + allocation.size).saturating_sub(start);
            let is_whole = mappings.reservation_at(start).is_none() && (1..=room).contains(&size);
            let Some(device) = allocation.device.filter(|_| is_whole) else {
                return Err(bad_argument("the range does not lie in memory from aclrtMalloc"));
            };
            let pages = heap.pages.pages_around(start..start + size)?;
            if sharing.overlaps(&pages) {
                return Err(bad_argument("some of the range is shared already"));
            }
            let mut file = files::in_memory(FILE_NAME)?;
            let key =
                format!("aclguard-{:x}-{:x}-{size:x}", files::key(&file)?, start - pages.start);
            // SAFETY: the pages lie in one live allocation's block, and they keep their bytes.
            unsafe {
                file.write_all(&*bytes(&*heap.pages, &pages))?;
                heap.pages.replace(pages.clone(), Contents::File(&file))?;
            }
            let allocation = allocation.start;
            sharing.exports.push(Export { key: key.clone(), pages, allocation, device, file });
            Ok(key)
        })
    }

    /// Any process of the same user may import a key, so this only checks that the key is known.
    pub fn allow_import(&self, key: String) -> Outcome {
        let is_known = self.shared.with(|State { sharing, .. }| {
            sharing.exports.iter().any(|export| export.key == key)
                || sharing.imports.iter().any(|import| import.key == key)
        });
        is_known.then_some(()).ok_or_else(|| bad_argument("this process has not exported the key"))
    }

    /// Returns the address of the first byte.
    pub fn import_memory(&self, key: String) -> Outcome<usize> {
        let device = self.current_device()?;
        let (file, offsets) =
            open(&key).ok_or_else(|| bad_argument("no process exports this key"))?;
        self.shared.with(|State { sharing, heap, .. }| {
            let pages = heap.lease(offsets.end, true)?;
            // SAFETY: the block is new, and the offset lies within it.
            let first = unsafe {
                heap.pages.replace(pages.addresses(), Contents::File(&file))?;
                pages.first().add(offsets.start)
            };
            heap.adopt(first, offsets.len(), Pool::Device(device));
            sharing.imports.push(Import { key, pages, start: first.addr().get() });
            Ok(first.addr().get())
        })
    }

    /// Ends the key's latest import, or else its export.
    pub fn close_shared(&self, key: String) -> Outcome {
        self.shared.with(|State { sharing, heap, .. }| {
            if let Some(index) = sharing.imports.iter().rposition(|import| import.key == key) {
                heap.disown(sharing.imports.remove(index).start);
            } else if !sharing.withdraw(heap, |export| export.key == key) {
                return Err(bad_argument("this process has not opened the key"));
            }
            Ok(())
        })
    }
}
