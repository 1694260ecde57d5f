//! The file of one process's trace.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use aclguard_layer_protocol::{Record, Tail, trace_file};

use crate::report::Channel;

/// Programs close low descriptors that they did not open, and then get those numbers for their own files.
const LOWEST_DESCRIPTOR: i32 = 512;

pub struct TraceFile {
    file: File,
    /// Without one, all goes straight to the file.
    tail: Option<Tail>,
    /// With the tail. Lowering it has the next text replace the last bytes.
    pub length: u64,
    pub error: Option<io::Error>,
}

fn moved_up(file: File) -> File {
    rustix::io::fcntl_dupfd_cloexec(&file, LOWEST_DESCRIPTOR).map_or(file, File::from)
}

impl TraceFile {
    pub fn create(first: &Path, channel: &Channel) -> Option<Self> {
        let path = trace_file(first, channel.number);
        let complain = |error: &_| {
            channel.send(Record::Gap(format!("cannot write {}: {error}", path.display())))
        };
        channel.await_start();
        // The command has emptied the first file, and removed the others of an earlier run.
        let open = || File::options().write(true).create_new(channel.number > 1).open(&path);
        let file = (channel.number > 0).then(|| open().inspect_err(complain).ok())??;
        Some(Self { file: moved_up(file), tail: channel.trace_tail(), length: 0, error: None })
    }

    #[inline]
    pub fn append(&mut self, text: &[u8]) {
        if !self.tail.as_ref().is_some_and(|tail| tail.put(self.length, text)) {
            self.flush();
            self.write(|file, length| file.write_all_at(text, length));
        }
        self.length += text.len() as u64;
    }

    /// Makes the file itself hold all so far.
    pub fn flush(&mut self) {
        if let Some(tail) = self.tail.take_if(|tail| !tail.is_empty()) {
            self.write(|file, _| tail.flush(file));
            self.tail = self.error.is_none().then_some(tail);
        }
    }

    #[inline(never)]
    fn write(&mut self, write: impl FnOnce(&File, u64) -> io::Result<()>) {
        if self.error.is_none() {
            self.error = write(&self.file, self.length).err();
        }
    }
}
