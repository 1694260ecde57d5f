//! Reads what the program's ranks do, as the layer appends it.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use aclguard_layer_protocol::{RANKS_FILE, Ranks};
use rustix::fs::{FallocateFlags, fallocate};

/// The space of the lines that have been read is given back in steps of this size.
const STEP: u64 = 1 << 20;

pub struct RankReader {
    file: BufReader<File>,
    /// A line that is not whole yet.
    line: Vec<u8>,
    read: u64,
    freed: u64,
    pub ranks: Ranks,
}

impl RankReader {
    pub fn create(folder: &Path) -> io::Result<Self> {
        let file = File::options()
            .read(true)
            .write(true)
            .create_new(true)
            .open(folder.join(RANKS_FILE))?;
        Ok(Self {
            file: BufReader::new(file),
            line: Vec::new(),
            read: 0,
            freed: 0,
            ranks: Ranks::default(),
        })
    }

    /// Takes in the lines that were written since.
    pub fn poll(&mut self) -> io::Result<()> {
        // A program that writes faster than we read must not keep us from its signals.
        let end = self.file.get_ref().metadata()?.len();
        while self.read < end
            && self.file.read_until(b'\n', &mut self.line)? > 0
            && self.line.ends_with(b"\n")
        {
            let line = std::mem::take(&mut self.line);
            self.read += line.len() as u64;
            let (process, record) = serde_json::from_slice(&line)?;
            self.ranks.take(process, record);
        }
        if self.read - self.freed >= STEP {
            let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
            _ = fallocate(self.file.get_ref(), hole, 0, self.read);
            self.freed = self.read;
        }
        Ok(())
    }
}
