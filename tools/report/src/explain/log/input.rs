//! The lines of a log, which may hold anything.

use std::io::Read;

use aclguard_checker::InputError;
use aclguard_checker::lines::{LineReader, Stop, decode};

/// A longer line is handed on in pieces.
const LONGEST_PIECE: usize = 1 << 20;

/// Calls `visit` with each line and its number, and counts them. NUL bytes are dropped: a log
/// that was rotated under its writer holds runs of them.
pub fn each_line(
    input: impl Read,
    mut visit: impl FnMut(usize, &str),
) -> Result<usize, InputError> {
    let mut reader = LineReader::new(input)?;
    let (mut line, mut number) = (Vec::new(), 1);
    loop {
        let stop = reader.read_line(&mut line, LONGEST_PIECE)?;
        line.retain(|&byte| byte != 0);
        let end = match stop {
            // It was the NULs that made the line long.
            Stop::Limit if line.len() <= LONGEST_PIECE / 2 => continue,
            Stop::Limit => good_cut(&line),
            Stop::LineEnd | Stop::EndOfInput => line.len(),
        };
        visit(number, &decode(&line[..end]));
        if stop == Stop::EndOfInput {
            return Ok(number - usize::from(line.is_empty()));
        }
        line.drain(..end);
        number += usize::from(stop == Stop::LineEnd);
    }
}

/// A place in the second half that is between two messages, or at least between two words.
fn good_cut(line: &[u8]) -> usize {
    let half = line.len() / 2;
    let last = |mark: &&[u8]| line[half..].windows(mark.len()).rposition(|bytes| bytes == *mark);
    [&b"\\n"[..], b"[ERROR]", b" "].iter().find_map(last).map_or(line.len(), |at| half + at)
}
