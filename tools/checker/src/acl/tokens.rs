//! A cursor over one line of C-like text.

use std::borrow::Cow;
use std::ops::{Range, RangeInclusive};

use crate::words::quoted;

/// What is wrong with a line, and where.
#[derive(Debug)]
pub struct Mistake {
    pub span: Range<usize>,
    pub message: String,
    pub help: Option<String>,
}

impl Mistake {
    #[cold]
    pub fn new(span: Range<usize>, message: impl Into<String>) -> Box<Self> {
        Box::new(Self { span, message: message.into(), help: None })
    }

    pub fn with_help(mut self: Box<Self>, help: impl Into<Option<String>>) -> Box<Self> {
        self.help = help.into();
        self
    }
}

/// The mistake is boxed, so that most results fit in registers.
pub type Parsed<T> = Result<T, Box<Mistake>>;

/// What [`Cursor::peek`] gives at the end of the line.
const END: u8 = 0;
/// Any number with this many decimal digits fits in an `i64`.
const SAFE_DIGITS: usize = 18;

pub struct Cursor<'a> {
    text: &'a str,
    at: usize,
    /// Inside a `/* */` comment, which may have begun on an earlier line.
    pub in_comment: bool,
}

/// Space, and the invisible characters that come along with text from a web page.
fn is_blank(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{200B}'..='\u{200F}' | '\u{2060}' | '\u{FEFF}')
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Whether each byte is an ASCII character of a word.
static IS_ASCII_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte.is_ascii() {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
};

/// The value of a string, given what stands between its quotes.
pub fn unescape(written: &str) -> Cow<'_, str> {
    if memchr::memchr(b'\\', written.as_bytes()).is_none() {
        return written.into();
    }
    let (mut value, mut chars) = (String::new(), written.chars());
    while let Some(c) = chars.next() {
        match c {
            '\\' => value.extend(chars.next().map(|escaped| match escaped {
                'n' => '\n',
                't' => '\t',
                other => other,
            })),
            _ => value.push(c),
        }
    }
    value.into()
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, in_comment: bool) -> Self {
        let mut cursor = Self { text, at: 0, in_comment };
        if in_comment {
            cursor.skip_blanks();
        }
        cursor
    }

    /// The end of the last token.
    pub fn consumed(&self) -> usize {
        self.at
    }

    #[inline]
    fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(END)
    }

    /// Skips blanks and block comments, and returns the first byte of the next token.
    #[inline]
    pub fn peek(&mut self) -> u8 {
        // The parser asks several times for each token, and spaces are mostly all that lies before one.
        loop {
            match self.byte(self.at) {
                byte if byte.is_ascii_graphic() && byte != b'/' => return byte,
                b' ' => self.at += 1,
                b'/' if self.byte(self.at + 1) != b'*' => return b'/',
                END => return END,
                _ => {
                    self.skip_blanks();
                    return self.byte(self.at);
                }
            }
        }
    }

    /// Skips blanks and block comments, and returns where the next token starts.
    #[inline]
    pub fn start(&mut self) -> usize {
        self.peek();
        self.at
    }

    #[cold]
    #[inline(never)]
    fn skip_blanks(&mut self) {
        loop {
            if self.in_comment {
                let end = self.text[self.at..].find("*/");
                self.in_comment = end.is_none();
                self.at = end.map_or(self.text.len(), |end| self.at + end + 2);
            }
            self.at = self.text.len() - self.text[self.at..].trim_start_matches(is_blank).len();
            if !self.text[self.at..].starts_with("/*") {
                return;
            }
            (self.at, self.in_comment) = (self.at + 2, true);
        }
    }

    #[inline]
    pub fn rest(&mut self) -> &'a str {
        let start = self.start();
        &self.text[start..]
    }

    /// Whether only a comment is left.
    #[inline]
    pub fn is_done(&mut self) -> bool {
        self.is_at("//") || self.at == self.text.len()
    }

    #[inline(always)]
    pub fn is_at(&mut self, token: &str) -> bool {
        let first = self.peek();
        match token.as_bytes() {
            &[only] => first == only,
            token => self.text.as_bytes()[self.at..].starts_with(token),
        }
    }

    #[inline(always)]
    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.is_at(token);
        if found {
            self.at += token.len();
        }
        found
    }

    /// Moves past the next `//`, if there is one.
    #[inline]
    pub fn enter_comment(&mut self) -> bool {
        let found = self.text.as_bytes()[self.at..].windows(2).position(|it| it == b"//");
        self.at = found.map_or(self.text.len(), |offset| self.at + offset + 2);
        found.is_some()
    }

    /// As [`eat`](Self::eat), with no blank before it.
    #[inline]
    pub fn eat_adjacent(&mut self, byte: u8) -> bool {
        let found = self.byte(self.at) == byte;
        self.at += usize::from(found);
        found
    }

    #[inline(always)]
    pub fn expect(&mut self, token: &str, expected: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected(expected)) }
    }

    /// Takes the characters of a word from here on, and the ASCII characters in `others`.
    #[inline]
    fn take_word(&mut self, others: &[u8]) -> (&'a str, Range<usize>) {
        let (bytes, start, mut end) = (self.text.as_bytes(), self.at, self.at);
        while let Some(&byte) = bytes.get(end) {
            if !IS_ASCII_WORD[usize::from(byte)] && others.iter().all(|&other| other != byte) {
                if !byte.is_ascii() {
                    end = self.end_of_word(end, others);
                }
                break;
            }
            end += 1;
        }
        self.at = end;
        (&self.text[start..end], start..end)
    }

    #[cold]
    fn end_of_word(&self, from: usize, others: &[u8]) -> usize {
        let belongs = |c: char| is_word(c) || c.is_ascii() && others.contains(&(c as u8));
        self.text.len() - self.text[from..].trim_start_matches(belongs).len()
    }

    #[inline(always)]
    pub fn name(&mut self, expected: &str) -> Parsed<(&'a str, Range<usize>)> {
        match self.peek() {
            b'A'..=b'Z' | b'a'..=b'z' | b'_' => Ok(self.take_word(b"")),
            _ if self.is_at_letter() => Ok(self.take_word(b"")),
            _ => Err(self.unexpected(expected)),
        }
    }

    #[cold]
    fn is_at_letter(&mut self) -> bool {
        self.rest().starts_with(|c: char| is_word(c) && !c.is_numeric())
    }

    /// A name that may hold dashes and start with a digit, as in a directive.
    pub fn word(&mut self, expected: &str) -> Parsed<(&'a str, Range<usize>)> {
        self.peek();
        let (word, span) = self.take_word(b"-");
        if word.is_empty() { Err(self.unexpected(expected)) } else { Ok((word, span)) }
    }

    /// A C number: `Some` for an integer, with the bits of a 64-bit one, and `None` for a fraction.
    #[inline]
    pub fn number(&mut self) -> Parsed<Option<i64>> {
        match self.short_decimal() {
            Some(value) => Ok(Some(value)),
            None => self.any_number(),
        }
    }

    /// Takes a number that has nothing but decimal digits, as nearly all do.
    #[inline]
    fn short_decimal(&mut self) -> Option<i64> {
        let (mut value, mut end) = (0i64, self.at);
        while let digit @ b'0'..=b'9' = self.byte(end) {
            value = value.wrapping_mul(10).wrapping_add((digit - b'0').into());
            end += 1;
        }
        let (digits, next) = (end - self.at, self.byte(end));
        let is_decimal =
            digits == 1 || (2..=SAFE_DIGITS).contains(&digits) && self.byte(self.at) != b'0';
        let goes_on = IS_ASCII_WORD[usize::from(next)] || matches!(next, b'\'' | b'.' | 0x80..);
        (is_decimal && !goes_on).then(|| {
            self.at = end;
            value
        })
    }

    #[inline(never)]
    fn any_number(&mut self) -> Parsed<Option<i64>> {
        let start = self.start();
        let is_negative = self.eat("-");
        if !self.peek().is_ascii_digit() {
            return Err(self.unexpected("a number"));
        }
        if let Some(value) = self.short_decimal() {
            return Ok(Some(if is_negative { -value } else { value }));
        }
        let (word, span) = self.take_word(b"'.");
        let span = start..span.end;
        if word.contains('.') && word.trim_end_matches(['f', 'F']).parse::<f64>().is_ok() {
            return Ok(None);
        }
        let digits =
            word.trim_end_matches(['u', 'U', 'l', 'L']).replace('\'', "").to_ascii_lowercase();
        let (digits, radix) = match digits.split_at_checked(2) {
            Some(("0x", digits)) => (digits, 16),
            Some(("0b", digits)) => (digits, 2),
            _ if digits.starts_with('0') => (digits.as_str(), 8),
            _ => (digits.as_str(), 10),
        };
        match u64::from_str_radix(digits, radix) {
            Ok(value) => Ok(Some(if is_negative { value.wrapping_neg() } else { value } as i64)),
            Err(error) if *error.kind() == std::num::IntErrorKind::PosOverflow => {
                Err(Mistake::new(span, format!("{} does not fit in 64 bits", quoted(word))))
            }
            Err(_) => {
                let help = if radix == 8 {
                    "a leading 0 means octal, as in C"
                } else {
                    "write an integer as in C, such as `1024`, `0x400` or `1024U`"
                };
                Err(Mistake::new(span, format!("{} is not a number", quoted(word)))
                    .with_help(help.to_owned()))
            }
        }
    }

    /// An integer within `range`.
    pub fn integer(&mut self, what: &str, range: RangeInclusive<i64>) -> Parsed<i64> {
        if !matches!(self.peek(), b'0'..=b'9' | b'-') {
            return Err(self.unexpected(what));
        }
        let start = self.at;
        let value = self.number()?.filter(|value| range.contains(value));
        value.ok_or_else(|| {
            let message = format!("{what} must be from {} to {}", range.start(), range.end());
            Mistake::new(start..self.at, message)
        })
    }

    pub fn string(&mut self) -> Parsed<String> {
        Ok(unescape(self.written_string()?).into_owned())
    }

    /// What stands between a string's quotes.
    pub fn written_string(&mut self) -> Parsed<&'a str> {
        let start = self.start();
        self.expect("\"", "a string in double quotes")?;
        let (bytes, mut end) = (self.text.as_bytes(), self.at);
        while let Some(offset) = bytes.get(end..).and_then(|it| memchr::memchr2(b'"', b'\\', it)) {
            end += offset;
            if bytes[end] == b'"' {
                self.at = end + 1;
                return Ok(&self.text[start + 1..end]);
            }
            end += 2;
        }
        Err(Mistake::new(start..self.text.len(), "the string is not closed")
            .with_help("add `\"`".to_owned()))
    }

    #[cold]
    pub fn unexpected(&mut self, expected: &str) -> Box<Mistake> {
        if self.is_done() {
            let end = self.text[..self.at].trim_end_matches(is_blank).len();
            return Mistake::new(end..end, format!("expected {expected}, but the line ends"));
        }
        let rest = self.rest();
        let first = rest.chars().next().unwrap_or_default();
        let length = if is_word(first) {
            rest.find(|c| !is_word(c)).unwrap_or(rest.len())
        } else {
            first.len_utf8()
        };
        let help = match first {
            '\u{FF01}'..='\u{FF5E}' => char::from_u32(u32::from(first) - 0xFEE0).map(|ascii| format!("this is a full-width character; write `{ascii}`")),
            '\u{201C}' | '\u{201D}' | '\'' => Some("write strings in straight double quotes".to_owned()),
            '*' | '/' | '<' | '>' => Some("write the result as one number; only `|` and `+` are computed".to_owned()),
            '\u{1B}' => Some("this is a terminal's colour code; save the text without colours".to_owned()),
 '#' => Some("an `.acl` file lists calls only, with no preprocessor lines; comments start with `//`".to_owned()),
            _ => None,
        };
        Mistake::new(
            self.at..self.at + length,
            format!("expected {expected}, found {}", quoted(&rest[..length])),
        )
        .with_help(help)
    }
}
