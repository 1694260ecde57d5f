//! This process's memory and files, for the judge.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::slice;

use aclguard_hal::AclCode;
use aclguard_layer_judge::Invocation;
use aclguard_layer_judge::program::{Program, Simulation, Unread};

use crate::mock::{Simulator, arena};
use crate::process::Process;

/// Longer than any string that the vendor's functions accept.
const MOST_TEXT_BYTES: usize = 8192;

/// # Safety
///
/// There must be a C string at the address, for as long as the result is used.
pub unsafe fn text_at<'a>(address: u64) -> &'a [u8] {
    // SAFETY: the caller's promise.
    unsafe { slice::from_raw_parts(address as _, libc::strnlen(address as _, MOST_TEXT_BYTES)) }
}

fn as_path(name: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(name))
}

impl Program for Process {
    fn memory(&self, address: u64, size: usize) -> Option<Cow<'_, [u8]>> {
        let start = arena::for_npu(address as usize) as *const u8;
        // SAFETY: the judge asks only for what the vendor's function is about to read, or a live buffer.
        (!start.is_null()).then(|| unsafe { slice::from_raw_parts(start, size) }.into())
    }

    fn text(&self, address: u64) -> Option<Cow<'_, [u8]>> {
        // SAFETY: as above.
        (address != 0).then(|| unsafe { text_at(address) }.into())
    }

    fn file(&self, path: &[u8], offset: u64, size: usize) -> Result<(u64, Vec<u8>), Unread> {
        let read = |length| -> std::io::Result<_> {
            let (mut file, mut bytes) = (File::open(as_path(path))?, Vec::with_capacity(size));
            file.seek(SeekFrom::Start(offset))?;
            file.take(size as u64).read_to_end(&mut bytes)?;
            Ok((length, bytes))
        };
        match as_path(path).metadata() {
            // Opening a pipe could block, and reading it would take the program's bytes.
            Ok(metadata) if metadata.is_file() => read(metadata.len()).map_err(|_| Unread::Other),
            Ok(metadata) if metadata.is_dir() => Err(Unread::Folder),
            Err(error) if error.kind() == ErrorKind::NotFound => Err(Unread::Absent),
            _ => Err(Unread::Other),
        }
    }

    fn simulation(&self) -> Option<&dyn Simulation> {
        self.simulator.as_ref().map(|simulator| simulator as _)
    }
}

impl Simulation for Simulator {
    fn start_of(&self, address: u64) -> Option<u64> {
        self.npu.start_of(address as usize).map(|start| start as u64)
    }

    fn is_stubbed(&self, call: &Invocation) -> bool {
        Simulator::is_stubbed(self, call)
    }

    fn refusal_of(&self, call: &Invocation) -> Option<(AclCode, String)> {
        Simulator::refusal_of(self, call).map(|it| (it.code, it.reason))
    }

    fn has_only_twin(&self, path: &[u8]) -> bool {
        aclguard_hal_mock::has_only_twin(as_path(path))
    }
}
