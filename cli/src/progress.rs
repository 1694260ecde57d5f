//! Shows on a terminal how much of a long trace has been read.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};

/// Anything shorter is checked before a figure could be read.
const LEAST_BYTES: u64 = 16 << 20;
const CLEAR_LINE: &str = "\x1b[2K";

pub struct Progress<R, W: Write> {
    input: R,
    terminal: Option<W>,
    length: u64,
    read: u64,
}

pub fn of(file: File) -> Progress<File, io::Stderr> {
    let length = file.metadata().map_or(0, |metadata| metadata.len());
    let terminal = Some(io::stderr()).filter(|it| length >= LEAST_BYTES && it.is_terminal());
    Progress { input: file, terminal, length, read: 0 }
}

impl<R, W: Write> Progress<R, W> {
    /// A trace may still be growing.
    fn percent(&self) -> u64 {
        (self.read / self.length.div_ceil(100).max(1)).min(99)
    }
}

impl<R: Read, W: Write> Read for Progress<R, W> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (before, count) = (self.percent(), self.input.read(buffer)?);
        self.read += count as u64;
        let percent = self.percent();
        if let Some(terminal) = self.terminal.as_mut().filter(|_| percent != before) {
            // The cursor goes back, so that a finding overwrites it.
            _ = write!(terminal, "{CLEAR_LINE}{percent}%\r");
        }
        Ok(count)
    }
}

impl<R, W: Write> Drop for Progress<R, W> {
    fn drop(&mut self) {
        self.terminal.iter_mut().for_each(|terminal| _ = write!(terminal, "{CLEAR_LINE}"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_new_percent_is_shown_and_the_last_is_cleared() {
        let mut shown = Vec::new();
        let mut progress =
            Progress { input: &[0; 1000][..], terminal: Some(&mut shown), length: 1000, read: 0 };
        for count in [250, 1, 749] {
            progress.read_exact(&mut vec![0; count]).unwrap();
        }
        drop(progress);
        assert_eq!(String::from_utf8(shown).unwrap(), "\x1b[2K25%\r\x1b[2K99%\r\x1b[2K");
    }
}
