//! Device memory that is shared between processes. The exporter's pages are swapped for those of a
//! file in memory, whose name under `/proc` is the key.

use std::ffi::CStr;
use std::fs::{File, OpenOptions};
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::ptr::NonNull;
use std::{io, slice};

use aclguard_hal::{AclCode, Devices, HalResult};
use aclguard_hal_mock::Allocation;

use super::arena::{self, Contents};
use super::words::{Out, store_text};
use super::{Refusal, Result, Simulator, handlers};
use crate::process::lock;

const KEY_PREFIX: &str = "aclguard";

struct Shared {
    key: String,
    pages: Range<usize>,
    /// The first byte that the key names.
    start: usize,
    /// The exporter keeps it open.
    file: Option<File>,
}

#[derive(Default)]
pub struct Sharing(Vec<Shared>);

fn memory_file(size: usize) -> io::Result<File> {
    // SAFETY: the name is a C string, and nothing else owns the new descriptor.
    let file = match unsafe { libc::memfd_create(c"aclguard".as_ptr(), libc::MFD_CLOEXEC) } {
        ..0 => return Err(io::Error::last_os_error()),
        // SAFETY: as above.
        descriptor => unsafe { File::from_raw_fd(descriptor) },
    };
    file.set_len(size as u64).map(|()| file)
}

fn refuse(reason: &str) -> Refusal {
    Refusal::explained(AclCode::RT_PARAM_INVALID, reason)
}

impl Shared {
    /// Gives the exporter pages of its own again, with the same bytes.
    fn withdraw(self) {
        let Some(file) = self.file else { return };
        // SAFETY: the pages lie in an allocation of the NPU's, which holds nothing else there.
        unsafe {
            if arena::replace(self.pages.clone(), Contents::Zeros).is_ok() {
                let start = arena::for_npu(self.pages.start) as *mut u8;
                _ = file.read_exact_at(slice::from_raw_parts_mut(start, self.pages.len()), 0);
            }
        }
    }
}

impl Sharing {
    /// The allocation is about to be freed.
    pub fn withdraw_within(&mut self, allocation: Option<Allocation>) {
        let Some(Allocation { start, size, .. }) = allocation else { return };
        let is_within = |shared: &mut Shared| {
            shared.file.is_some() && (start..start + size).contains(&shared.start)
        };
        self.0.extract_if(.., is_within).for_each(Shared::withdraw);
    }
}

impl Simulator {
    /// A teardown may have freed exported memory. Only what the NPU still holds back is ours to remap.
    pub(super) fn after_teardown(&self, result: HalResult<()>) -> Result {
        let state = |shared: &Shared| self.npu.allocation_at(shared.start).map(|it| it.is_freed);
        let mut sharing = lock(&self.sharing);
        let freed = sharing
            .0
            .extract_if(.., |shared| shared.file.is_some() && state(shared) != Some(false));
        freed.filter(|shared| state(shared).is_some()).for_each(Shared::withdraw);
        Ok(result?)
    }

    fn export(&self, start: usize, size: usize) -> Result<String> {
        let allocation = self.live_allocation(start)?;
        let is_mapped = lock(&self.mappings).reservation_at(start).is_some();
        let room = (allocation.start + allocation.size).saturating_sub(start);
        if allocation.device.is_none() || is_mapped || size == 0 || size > room {
            return Err(refuse("the range does not lie in memory from aclrtMalloc"));
        }
        let pages = arena::pages_around(&(start..start + size));
        let mut sharing = lock(&self.sharing);
        if sharing
            .0
            .iter()
            .any(|other| other.pages.start < pages.end && pages.start < other.pages.end)
        {
            return Err(refuse("some of the range is shared already"));
        }
        let file = memory_file(pages.len())?;
        // SAFETY: the arena gives each allocation whole pages, and they keep their bytes.
        unsafe {
            let bytes =
                slice::from_raw_parts(arena::for_npu(pages.start) as *const u8, pages.len());
            file.write_all_at(bytes, 0)?;
            arena::replace(pages.clone(), Contents::File(&file))?;
        }
        let (process, descriptor, inode) =
            (std::process::id(), file.as_raw_fd(), file.metadata()?.ino());
        let key = format!(
            "{KEY_PREFIX}-{process:x}-{descriptor:x}-{inode:x}-{:x}-{size:x}",
            start - pages.start
        );
        sharing.0.push(Shared { key: key.clone(), pages, start, file: Some(file) });
        Ok(key)
    }

    fn import(&self, key: &CStr) -> Result<usize> {
        let (device, key) = (self.npu.current_device()?, key.to_string_lossy().into_owned());
        let numbers = key.strip_prefix(KEY_PREFIX).map(|rest| {
            rest.split('-')
                .skip(1)
                .filter_map(|number| usize::from_str_radix(number, 16).ok())
                .collect::<Vec<_>>()
        });
        let gone = || refuse("no process exports this key");
        let Some(&[process, descriptor, inode, offset, size]) = numbers.as_deref() else {
            return Err(gone());
        };
        let path = format!("/proc/{process}/fd/{descriptor}");
        // The descriptor may be another file's by now, and that must not even be opened.
        let is_ours = std::fs::read_link(&path)
            .is_ok_and(|name| name.to_string_lossy().starts_with("/memfd:aclguard"));
        let file = is_ours
            .then(|| OpenOptions::new().read(true).write(true).open(path).ok())
            .flatten()
            .ok_or_else(gone)?;
        let (metadata, end) = (file.metadata()?, offset.saturating_add(size));
        if metadata.ino() != inode as u64 || end as u64 > metadata.len() {
            return Err(gone());
        }
        let first = self.device_block(end)?;
        // SAFETY: it is a new block, which stays until it is disowned.
        let first = unsafe {
            arena::replace(first.addr().get()..first.addr().get() + end, Contents::File(&file))?;
            self.npu.adopt(first.add(offset), size, Some(device));
            first.addr().get()
        };
        lock(&self.sharing).0.push(Shared {
            key,
            pages: first..first + end,
            start: first + offset,
            file: None,
        });
        Ok(first + offset)
    }

    fn close_shared(&self, key: &CStr) -> Result {
        let mut sharing = lock(&self.sharing);
        let index = sharing.0.iter().rposition(|shared| shared.key.as_bytes() == key.to_bytes());
        match sharing.0.remove(index.ok_or_else(|| refuse("this process has not opened the key"))?)
        {
            Shared { file: None, start, pages, .. } => {
                self.npu.disown(start);
                if let Some(first) = NonNull::new(pages.start as *mut u8) {
                    // SAFETY: it is a block of the arena, which the NPU no longer uses.
                    unsafe { self.arena.free_replaced(first, pages.len()) };
                }
            }
            exported => exported.withdraw(),
        }
        Ok(())
    }
}

handlers! {
    |simulator, npu|
    aclrtDeviceGetBareTgid(process: Out<u32>) => process.set(std::process::id());
    aclrtIpcMemGetExportKey(start: usize, size: usize, key: NonNull<u8>, room: usize) =>
        store_text(&simulator.export(start, size)?, key, room)?;
    // Any process of the same user may import a key.
    aclrtIpcMemSetImportPid(key: &CStr) => {
        let is_known = lock(&simulator.sharing).0.iter().any(|shared| shared.key.as_bytes() == key.to_bytes());
        is_known.then_some(()).ok_or_else(|| refuse("this process has not exported the key"))?
    };
    aclrtIpcMemImportByKey(address: Out<usize>, key: &CStr) => address.set(simulator.import(key)?);
    aclrtIpcMemClose(key: &CStr) => simulator.close_shared(key)?;
}
