//! Bytes to lines, however the file was saved.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::{Encoding, GB18030, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::{InputError, Place};

pub const LONGEST_LINE: usize = 64 * 1024;
const SNIFFED_BYTES: u64 = 256;
/// Old Windows editors end a file with it.
const END_OF_FILE_MARK: u8 = 0x1A;

pub struct Lines<'a> {
    input: BufReader<Box<dyn Read + 'a>>,
    bytes: Vec<u8>,
    text: String,
    number: usize,
    after_carriage_return: bool,
    longest: usize,
    /// A last line with no ending is taken to be cut off, and is not given out.
    pub drops_unended_line: bool,
}

impl<'a> Lines<'a> {
    pub fn new(input: impl Read + 'a) -> Result<Self, InputError> {
        let input = BufReader::with_capacity(1 << 16, Box::new(decoded(input)?) as Box<dyn Read>);
        Ok(Self {
            input,
            bytes: Vec::new(),
            text: String::new(),
            number: 0,
            after_carriage_return: false,
            longest: LONGEST_LINE,
            drops_unended_line: false,
        })
    }

    /// The next line with its number, without its ending.
    pub fn next_line(&mut self) -> Result<Option<(usize, &str)>, InputError> {
        self.number += 1;
        if !self.read_bytes()? {
            return Ok(None);
        }
        self.text.clear();
        self.text.push_str(&line_text(&self.bytes));
        Ok(Some((self.number, &self.text)))
    }

    fn read_bytes(&mut self) -> Result<bool, InputError> {
        self.bytes.clear();
        loop {
            let available = match self.input.fill_buf() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                result => result.map_err(unreadable)?,
            };
            if available.is_empty() {
                self.bytes.pop_if(|byte| *byte == END_OF_FILE_MARK);
                return Ok(!self.bytes.is_empty() && !self.drops_unended_line);
            }
            if std::mem::take(&mut self.after_carriage_return) && available[0] == b'\n' {
                self.input.consume(1);
                continue;
            }
            let end = available.iter().position(|byte| matches!(byte, b'\n' | b'\r' | 0..=6));
            self.bytes.extend_from_slice(&available[..end.unwrap_or(available.len())]);
            let (ending, used) =
                (end.map(|end| available[end]), end.map_or(available.len(), |end| end + 1));
            self.input.consume(used);
            if let Some(byte @ 0..=6) = ending {
                let message =
                    format!("this is a binary file, not text: it holds the byte {byte:#04x}");
                return Err(at_line(
                    self.number,
                    message,
                    "pass source code, or an `.acl` file with one AscendCL call per line",
                ));
            }
            if self.bytes.len() > self.longest {
                return Err(at_line(
                    self.number,
                    format!("the line is longer than the limit of {LONGEST_LINE} bytes"),
                    "write one call per line",
                ));
            }
            if let Some(ending) = ending {
                self.after_carriage_return = ending == b'\r';
                return Ok(true);
            }
        }
    }
}

/// With lines of any length, each ending in a line feed.
pub fn whole_text(bytes: &[u8]) -> Result<String, InputError> {
    let mut lines = Lines { longest: usize::MAX, ..Lines::new(bytes)? };
    let mut text = String::with_capacity(bytes.len());
    while let Some((_, line)) = lines.next_line()? {
        text.extend([line, "\n"]);
    }
    Ok(text)
}

/// Turns UTF-16 into UTF-8 and drops a byte order mark. Other bytes are left to [`line_text`].
pub fn decoded(mut input: impl Read) -> Result<impl Read, InputError> {
    let mut head = Vec::new();
    input.by_ref().take(SNIFFED_BYTES).read_to_end(&mut head).map_err(unreadable)?;
    if head.starts_with(b"\xFF\xFE\0\0") || head.starts_with(b"\0\0\xFE\xFF") {
        return Err(at_line(1, "the file is in UTF-32".to_owned(), "save it as UTF-8"));
    }
    let encoding = utf16_without_mark(&head);
    let mut builder = DecodeReaderBytesBuilder::new();
    Ok(builder
        .encoding(encoding)
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(Cursor::new(head).chain(input)))
}

pub fn line_text(bytes: &[u8]) -> Cow<'_, str> {
    match std::str::from_utf8(bytes) {
        Ok(text) => text.into(),
        // Editors on Chinese Windows save GBK. Other legacy encodings can differ only in comments.
        Err(_) => GB18030.decode_without_bom_handling(bytes).0,
    }
}

/// UTF-16 text that is mostly ASCII has a zero in every other byte.
fn utf16_without_mark(head: &[u8]) -> Option<&'static Encoding> {
    let is_text = |byte: u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    let fits = |low: usize| {
        let mut units = head.chunks_exact(2).map(|unit| (unit[low], unit[1 - low]));
        let ascii = units.clone().filter(|&(low, high)| high == 0 && is_text(low)).count();
        ascii >= 2
            && units.clone().take(2).all(|(_, high)| high == 0)
            && units.all(|(low, high)| high != 0 || low >= b'\t')
    };
    [(0, UTF_16LE), (1, UTF_16BE)]
        .into_iter()
        .find(|(low, _)| fits(*low))
        .map(|(_, encoding)| encoding)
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
