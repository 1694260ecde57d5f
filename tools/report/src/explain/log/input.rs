//! Bytes to lines, for text that may hold anything.

use std::io::{self, BufRead, BufReader, Read};

use aclguard_checker::lines::line_text;

/// A longer line is handed on in pieces.
const LONGEST_PIECE: usize = 1 << 20;

/// Calls `visit` with each line and its number, and counts them. NUL bytes are dropped: a log
/// that was rotated under its writer holds runs of them.
pub fn each_line(input: impl Read, mut visit: impl FnMut(usize, &str)) -> io::Result<usize> {
    let mut input = BufReader::with_capacity(1 << 16, input);
    let (mut line, mut number, mut after_return) = (Vec::new(), 1, false);
    loop {
        let available = match input.fill_buf() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            result => result?,
        };
        if available.is_empty() {
            visit(number, &line_text(&line));
            return Ok(number - usize::from(line.is_empty()));
        }
        for &byte in available {
            match byte {
                b'\n' if after_return => {}
                b'\n' | b'\r' => {
                    visit(number, &line_text(&line));
                    line.clear();
                    number += 1;
                }
                0 => {}
                _ => line.push(byte),
            }
            after_return = byte == b'\r';
        }
        if line.len() > LONGEST_PIECE {
            let end = good_cut(&line);
            visit(number, &line_text(&line[..end]));
            line.drain(..end);
        }
        let used = available.len();
        input.consume(used);
    }
}

/// A place in the second half that is between two messages, or at least between two words.
fn good_cut(line: &[u8]) -> usize {
    let half = line.len() / 2;
    let last = |mark: &&[u8]| line[half..].windows(mark.len()).rposition(|bytes| bytes == *mark);
    [&b"\\n"[..], b"[ERROR]", b" "].iter().find_map(last).map_or(line.len(), |at| half + at)
}
