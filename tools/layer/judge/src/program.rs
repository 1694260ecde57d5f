//! What the judge reads of the program, which may be another process.

use std::borrow::Cow;
use std::io::{self, Read, Seek, SeekFrom};

use aclguard_hal::AclCode;
use aclguard_layer_protocol::ring::MAILBOX_BYTES;

use crate::Invocation;

/// The most that is read at once, which leaves room in a reply for its first word.
pub(crate) const PART_BYTES: usize = MAILBOX_BYTES - 8;

/// The judge reads only what the vendor's function is about to read, so the program vouches for it.
pub trait Program {
    fn memory(&self, address: u64, size: usize) -> Option<Cow<'_, [u8]>>;

    /// A C string, without its end.
    fn text(&self, address: u64) -> Option<Cow<'_, [u8]>>;

    /// The length of a regular file, and at most `size` of its bytes from `offset` on.
    fn file(&self, path: &[u8], offset: u64, size: usize) -> Result<(u64, Vec<u8>), Unread>;

    /// `None` if the program runs on the vendor's runtime.
    fn simulation(&self) -> Option<&dyn Simulation> {
        None
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unread {
    Absent,
    Folder,
    Other,
}

/// What only the simulated NPU can tell.
pub trait Simulation {
    /// The start of the allocation that holds this address.
    fn start_of(&self, address: u64) -> Option<u64>;

    /// Whether the call is a launch that computes nothing.
    fn is_stubbed(&self, call: &Invocation) -> bool;

    /// How the operator's own checks answer a first phase, if they refuse it.
    fn refusal_of(&self, call: &Invocation) -> Option<(AclCode, String)>;

    /// Whether an ONNX file stands alone in the place of this model.
    fn has_only_twin(&self, path: &[u8]) -> bool;
}

/// A file as the program sees it.
pub(crate) struct File<'a> {
    program: &'a dyn Program,
    path: &'a [u8],
    length: u64,
    position: u64,
}

impl<'a> File<'a> {
    pub fn open(program: &'a dyn Program, path: &'a [u8]) -> Result<Self, Unread> {
        Ok(Self { program, path, length: program.file(path, 0, 0)?.0, position: 0 })
    }
}

impl Read for File<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let part = self.program.file(self.path, self.position, buffer.len().min(PART_BYTES));
        let (_, bytes) = part.map_err(|_| io::Error::other("the program cannot read it"))?;
        let count = bytes.as_slice().read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for File<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(step) => self.length.checked_add_signed(step),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
