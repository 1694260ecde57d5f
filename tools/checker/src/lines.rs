//! Turns bytes into lines of text, for every reader of programs, traces and logs.
//!
//! Each line is decoded by itself. Memory then stays flat however long the input is, and a stray
//! byte or a line pasted from another file spoils no other line.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Cursor, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{InputError, Place};

pub const LONGEST_LINE: usize = 64 * 1024;
/// Old Windows editors end a file with this byte.
const END_OF_FILE_MARK: u8 = 0x1A;

/// The text of one line from [`LineReader::read_line`].
pub fn decode(line: &[u8]) -> Cow<'_, str> {
    // The detector gives the same answer for these, but takes many times as long.
    if let Ok(text) = str::from_utf8(line) {
        return text.into();
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    // A logger may cut a line within a character, so its end is not held against an encoding.
    detector.feed(line, false);
    // A few characters fit many encodings. The hint makes GBK win whenever it is one of them.
    detector.guess(Some(b"cn"), Utf8Detection::Allow).decode_without_bom_handling(line).0
}

/// Why [`LineReader::read_line`] stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    LineEnd,
    Limit,
    EndOfInput,
}

/// Splits input at LF, CRLF and CR. It turns UTF-16 into UTF-8, and drops a byte order mark.
pub struct LineReader<'a> {
    input: BufReader<Box<dyn Read + 'a>>,
    after_carriage_return: bool,
}

impl<'a> LineReader<'a> {
    pub fn new(mut input: impl Read + 'a) -> Result<Self, InputError> {
        let mut head = Vec::new();
        input.by_ref().take(4).read_to_end(&mut head).map_err(unreadable)?;
        // The libraries know neither UTF-32 nor UTF-16 without a mark, which version 1 of the
        // format allows. These are the patterns of RFC 4627, section 3, and UTF-32's marks.
        let unmarked = match head[..] {
            [1..=255, 0, 1..=255, 0] => Some(UTF_16LE),
            [0, 1..=255, 0, 1..=255] => Some(UTF_16BE),
            [0xFF, 0xFE, 0, 0] | [0, 0, 0xFE, 0xFF] => {
                return Err(at_line(1, "the file is in UTF-32".to_owned(), "save it as UTF-8"));
            }
            _ => None,
        };
        let transcoded = DecodeReaderBytesBuilder::new()
            .encoding(unmarked)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(Cursor::new(head).chain(input));
        Ok(Self::untranscoded(transcoded))
    }

    fn untranscoded(input: impl Read + 'a) -> Self {
        // No line that fits in the buffer is too long.
        let input = BufReader::with_capacity(LONGEST_LINE, Box::new(input) as Box<dyn Read>);
        Self { input, after_carriage_return: false }
    }

    /// Appends the rest of the current line, without its ending. It stops early once `line` is
    /// longer than `limit`.
    pub fn read_line(&mut self, line: &mut Vec<u8>, limit: usize) -> Result<Stop, InputError> {
        while line.len() <= limit {
            let available = match self.input.fill_buf() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                result => result.map_err(unreadable)?,
            };
            if available.is_empty() {
                line.pop_if(|byte| *byte == END_OF_FILE_MARK);
                return Ok(Stop::EndOfInput);
            }
            if std::mem::take(&mut self.after_carriage_return) && available[0] == b'\n' {
                self.input.consume(1);
                continue;
            }
            let Some(end) = memchr::memchr2(b'\n', b'\r', available) else {
                let length = available.len();
                line.extend_from_slice(available);
                self.input.consume(length);
                continue;
            };
            line.extend_from_slice(&available[..end]);
            self.after_carriage_return = available[end] == b'\r';
            self.input.consume(end + 1);
            return Ok(Stop::LineEnd);
        }
        Ok(Stop::Limit)
    }

    /// Appends the whole lines that have been read ahead, for as long as they are plain ASCII and
    /// end with a line feed. Such lines need no decoding and no check.
    fn read_plain_lines(&mut self, text: &mut String) {
        const CHUNK: usize = 64;
        let is_plain = |byte: u8| byte.is_ascii() & !is_binary(byte) & (byte != b'\r');
        // The compiler tests many bytes at once, which a search would not let it.
        let are_plain =
            |chunk: &&[u8; CHUNK]| chunk.iter().fold(true, |all, &it| all & is_plain(it));
        let ahead = if self.after_carriage_return { &[] } else { self.input.buffer() };
        let plain = &ahead[..CHUNK * ahead.as_chunks().0.iter().take_while(are_plain).count()];
        let length = plain.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        if let Ok(lines) = str::from_utf8(&plain[..length]) {
            text.push_str(lines);
            self.input.consume(length);
        }
    }
}

/// The lines of a `.acl` file. Binary data and a line over [`LONGEST_LINE`] are errors.
pub struct Lines<'a> {
    reader: LineReader<'a>,
    decode: fn(&[u8]) -> Cow<'_, str>,
    bytes: Vec<u8>,
    text: String,
    /// A last line with no ending is taken to be cut off, and is not given out.
    pub drops_unended_line: bool,
}

impl<'a> Lines<'a> {
    pub fn new(input: impl Read + 'a) -> Result<Self, InputError> {
        Ok(Self::decoding(LineReader::new(input)?, decode))
    }

    /// A program that uses only this links none of the encodings' large tables.
    pub fn of_text(text: &'a str) -> Self {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        Self::decoding(LineReader::untranscoded(text.as_bytes()), String::from_utf8_lossy)
    }

    fn decoding(reader: LineReader<'a>, decode: fn(&[u8]) -> Cow<'_, str>) -> Self {
        let (bytes, text) = (Vec::new(), String::new());
        Self { reader, decode, bytes, text, drops_unended_line: false }
    }

    /// One or more lines, each of which ends with a line feed. `number` is that of the first.
    pub fn next_lines(&mut self, number: usize) -> Result<Option<&str>, InputError> {
        self.bytes.clear();
        let stop = self.reader.read_line(&mut self.bytes, LONGEST_LINE)?;
        refuse_binary(number, &self.bytes)?;
        if self.bytes.len() > LONGEST_LINE {
            let message = format!("the line is longer than the limit of {LONGEST_LINE} bytes");
            return Err(at_line(number, message, "write one call per line"));
        }
        if stop == Stop::EndOfInput && (self.bytes.is_empty() || self.drops_unended_line) {
            return Ok(None);
        }
        self.text.clear();
        self.text.push_str(&(self.decode)(&self.bytes));
        self.text.push('\n');
        self.reader.read_plain_lines(&mut self.text);
        Ok(Some(&self.text))
    }
}

/// Splits what [`Lines::next_lines`] gave, several times as fast as [`str::lines`].
pub fn split(text: &str) -> impl Iterator<Item = &str> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', text.as_bytes())
        .map(move |end| &text[std::mem::replace(&mut start, end + 1)..end])
}

/// A program's text, with lines of any length. Every line ending becomes a line feed.
pub fn whole_text(bytes: &[u8]) -> Result<String, InputError> {
    let mut reader = LineReader::new(bytes)?;
    let (mut text, mut line) = (String::with_capacity(bytes.len()), Vec::new());
    for number in 1.. {
        line.clear();
        let stop = reader.read_line(&mut line, usize::MAX)?;
        refuse_binary(number, &line)?;
        text.push_str(&decode(&line));
        if stop == Stop::EndOfInput {
            break;
        }
        text.push('\n');
    }
    Ok(text)
}

fn is_binary(byte: u8) -> bool {
    byte <= 6
}

fn refuse_binary(number: usize, line: &[u8]) -> Result<(), InputError> {
    // The compiler takes the least of many bytes at once, which a search would not let it.
    let least = line.iter().fold(u8::MAX, |least, &byte| least.min(byte));
    let first = is_binary(least).then(|| line.iter().copied().find(|&it| is_binary(it)));
    let Some(byte) = first.flatten() else { return Ok(()) };
    let message = format!("this is a binary file, not text: it holds the byte {byte:#04x}");
    let help = "pass source code, or an `.acl` file with one AscendCL call per line";
    Err(at_line(number, message, help))
}

pub fn unreadable(error: io::Error) -> InputError {
    InputError { place: None, message: format!("cannot read it: {error}"), help: None }
}

fn at_line(line: usize, message: String, help: &str) -> InputError {
    InputError {
        place: Some(Place { line, ..Place::default() }),
        message,
        help: Some(help.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_that_are_read_ahead_are_those_read_one_by_one() {
        let oddities: [&[u8]; 5] =
            [b"\r\n", b"\r", b"\n\n", "\u{4e2d}\n".as_bytes(), b"\xd6\xd0\n"];
        let mut bytes = Vec::new();
        for number in 0..20_000 {
            bytes.extend(format!("line {number}").bytes());
            bytes.extend(if number % 97 == 0 { oddities[number % oddities.len()] } else { b"\n" });
        }
        let (mut lines, mut read) = (Lines::new(&bytes[..]).unwrap(), Vec::new());
        while let Some(text) = lines.next_lines(read.len() + 1).unwrap() {
            read.extend(split(text).map(str::to_owned));
        }
        assert!(read.iter().eq(whole_text(&bytes).unwrap().lines()));
    }
}
