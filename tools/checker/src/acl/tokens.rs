//! A cursor over one line of C-like text.

use std::ops::Range;

use crate::words::quoted;

/// What is wrong with a line, and where.
#[derive(Debug)]
pub struct Mistake {
    pub span: Range<usize>,
    pub message: String,
    pub help: Option<String>,
}

impl Mistake {
    pub fn new(span: Range<usize>, message: impl Into<String>) -> Self {
        Self { span, message: message.into(), help: None }
    }

    pub fn with_help(self, help: impl Into<Option<String>>) -> Self {
        Self { help: help.into(), ..self }
    }
}

pub type Parsed<T> = Result<T, Mistake>;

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

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str, in_comment: bool) -> Self {
        Self { text, at: 0, in_comment }
    }

    /// The end of the last token.
    pub fn consumed(&self) -> usize {
        self.at
    }

    /// Skips blanks and block comments, and returns where the next token starts.
    #[inline]
    pub fn start(&mut self) -> usize {
        // The parser asks many times for each token, and a space is mostly all that lies before one.
        let bytes = self.text.as_bytes();
        self.at += usize::from(bytes.get(self.at) == Some(&b' '));
        match bytes.get(self.at) {
            _ if self.in_comment => self.skip_blanks(),
            Some(b'/') if bytes.get(self.at + 1) != Some(&b'*') => self.at,
            Some(b'!'..=b'.' | b'0'..=b'~') | None => self.at,
            Some(_) => self.skip_blanks(),
        }
    }

    #[inline(never)]
    fn skip_blanks(&mut self) -> usize {
        loop {
            if self.in_comment {
                let end = self.text[self.at..].find("*/");
                self.in_comment = end.is_none();
                self.at = end.map_or(self.text.len(), |end| self.at + end + 2);
            }
            self.at = self.text.len() - self.text[self.at..].trim_start_matches(is_blank).len();
            if !self.text[self.at..].starts_with("/*") {
                return self.at;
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
    pub fn is_done(&mut self) -> bool {
        let rest = self.rest();
        rest.is_empty() || rest.starts_with("//")
    }

    #[inline(always)]
    pub fn eat(&mut self, token: &str) -> bool {
        let start = self.start();
        let found = self.text.as_bytes()[start..].starts_with(token.as_bytes());
        self.at += if found { token.len() } else { 0 };
        found
    }

    /// Moves to just before the next `//`, if there is one.
    pub fn skip_to_comment(&mut self) -> bool {
        let found = self.text.as_bytes()[self.at..].windows(2).position(|it| it == b"//");
        self.at = found.map_or(self.text.len(), |offset| self.at + offset);
        found.is_some()
    }

    pub fn next_char(&self) -> Option<char> {
        self.text[self.at..].chars().next()
    }

    pub fn expect(&mut self, token: &str, expected: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected(expected)) }
    }

    /// `keep` must hold for the letters, the digits and `_`.
    #[inline]
    fn take_while(&mut self, keep: impl Fn(char) -> bool) -> (&'a str, Range<usize>) {
        let rest = self.rest();
        let plain = rest.bytes().take_while(|it| it.is_ascii_alphanumeric() || *it == b'_').count();
        let word = &rest[..rest[plain..].find(|c| !keep(c)).map_or(rest.len(), |it| plain + it)];
        self.at += word.len();
        (word, self.at - word.len()..self.at)
    }

    pub fn name(&mut self) -> Option<(&'a str, Range<usize>)> {
        self.rest()
            .starts_with(|c: char| is_word(c) && !c.is_numeric())
            .then(|| self.take_while(is_word))
    }

    /// A name that may hold dashes and start with a digit, as in a directive.
    pub fn word(&mut self, expected: &str) -> Parsed<(&'a str, Range<usize>)> {
        let (word, span) = self.take_while(|c| is_word(c) || c == '-');
        if word.is_empty() { Err(self.unexpected(expected)) } else { Ok((word, span)) }
    }

    pub fn is_at_number(&mut self) -> bool {
        self.rest().starts_with(|c: char| c.is_ascii_digit() || c == '-')
    }

    /// A C number: `Some` for an integer, with the bits of a 64-bit one, and `None` for a fraction.
    pub fn number(&mut self) -> Parsed<Option<i64>> {
        let start = self.start();
        let is_negative = self.eat("-");
        if !self.rest().starts_with(|c: char| c.is_ascii_digit()) {
            return Err(self.unexpected("a number"));
        }
        let (word, span) = self.take_while(|c| is_word(c) || c == '\'' || c == '.');
        if (word == "0" || !word.starts_with('0'))
            && let Ok(value) = word.parse::<i64>()
        {
            return Ok(Some(if is_negative { -value } else { value }));
        }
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
    pub fn integer(&mut self, what: &str, range: std::ops::RangeInclusive<i64>) -> Parsed<i64> {
        let start = self.start();
        if !self.is_at_number() {
            return Err(self.unexpected(what));
        }
        let value = self.number()?.filter(|value| range.contains(value));
        value.ok_or_else(|| {
            let message = format!("{what} must be from {} to {}", range.start(), range.end());
            Mistake::new(start..self.at, message)
        })
    }

    pub fn string(&mut self) -> Parsed<String> {
        let start = self.start();
        self.expect("\"", "a string in double quotes")?;
        let mut value = String::new();
        let mut chars = self.text[self.at..].char_indices();
        while let Some((offset, c)) = chars.next() {
            match c {
                '"' => {
                    self.at += offset + 1;
                    return Ok(value);
                }
                '\\' => value.extend(chars.next().map(|(_, escaped)| match escaped {
                    'n' => '\n',
                    't' => '\t',
                    other => other,
                })),
                _ => value.push(c),
            }
        }
        Err(Mistake::new(start..self.text.len(), "the string is not closed")
            .with_help("add `\"`".to_owned()))
    }

    pub fn unexpected(&mut self, expected: &str) -> Mistake {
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
