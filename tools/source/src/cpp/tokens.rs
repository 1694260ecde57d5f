//! C and C++ text to preprocessing tokens.

use crate::paste::{code_lines, is_ellipsis};
use crate::syntax::Name;
use crate::tables;
use crate::texts::{FileId, Position};

const PUNCTUATORS: [&str; 26] = [
    "<<<", "<<=", ">>=", "->*", "<=>", "::", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=",
    "&&", "||", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "##",
];

/// The text of the token for a comment that holds only dots.
pub const ELIDED_COMMENT: &str = "/*...*/";

#[derive(Clone)]
pub struct Token {
    pub text: Name,
    pub at: Position,
    pub starts_line: bool,
    pub follows_space: bool,
}

impl Token {
    pub fn is(&self, text: &str) -> bool {
        *self.text == *text
    }

    pub fn is_word(&self) -> bool {
        self.text.starts_with(|c: char| is_word(c) && !c.is_ascii_digit())
            && !self.text.ends_with(['"', '\''])
    }

    /// A token with other text at the same position.
    pub fn with(&self, text: &str) -> Self {
        Self { text: text.into(), starts_line: false, ..*self }
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '$')
}

/// Puts blanks in place of all that is no code, so that offsets stay.
fn blanked(text: &str) -> String {
    let mut code = String::with_capacity(text.len());
    for line in code_lines(text) {
        code.extend(std::iter::repeat_n(' ', line.start - code.len()));
        code.push_str(&text[line]);
        code.push('\n');
    }
    code
}

pub fn tokenize(text: &str, file: FileId) -> Vec<Token> {
    let code = blanked(&tables::shortened(text, "..."));
    let (mut tokens, mut start) = (Vec::new(), 0);
    let (mut starts_line, mut follows_space) = (true, false);
    while let Some(first) = code[start..].chars().next() {
        let rest = &code[start..];
        let (length, token) = next(rest, first);
        if let Some(token) = token {
            let at = Position { file, start: start as u32, end: (start + length) as u32 };
            tokens.push(Token { text: token.into(), at, starts_line, follows_space });
        }
        starts_line = first == '\n' || (starts_line && token.is_none());
        follows_space = token.is_none();
        start += length;
    }
    tokens
}

/// The length of what `rest` starts with, and its text if it is a token.
fn next(rest: &str, first: char) -> (usize, Option<&str>) {
    let token = |length: usize| (length, Some(&rest[..length]));
    let comment = |length, words| (length, is_ellipsis(words).then_some(ELIDED_COMMENT));
    let run = |belongs: &dyn Fn(char) -> bool| rest.find(|c| !belongs(c)).unwrap_or(rest.len());
    if let Some(body) = rest.strip_prefix("//") {
        let end = body.find('\n').unwrap_or(body.len());
        return comment(2 + end, &body[..end]);
    }
    if let Some(body) = rest.strip_prefix("/*") {
        return body.find("*/").map_or((rest.len(), None), |end| comment(end + 4, &body[..end]));
    }
    let dots = run(&|c| matches!(c, '.' | '…' | '。'));
    match first {
        _ if is_ellipsis(&rest[..dots]) => (dots, Some("...")),
        '\\' => {
            let after = rest[1..].trim_start_matches([' ', '\t']).strip_prefix('\n');
            (after.map_or(1, |after| rest.len() - after.len()), None)
        }
        '"' | '\'' => quoted(rest, first).map_or((1, None), token),
        '0'..='9' => token(number(rest)),
        '.' if rest[1..].starts_with(|c: char| c.is_ascii_digit()) => token(number(rest)),
        _ if is_word(first) => {
            let length = run(&is_word);
            match &rest[..length] {
                "R" | "u8R" | "LR" if let Some(raw) = raw_string(&rest[length..]) => {
                    (length + raw, Some("__unknown"))
                }
                "L" | "u" | "U" | "u8" if rest[length..].starts_with(['"', '\'']) => (length, None),
                _ => token(length),
            }
        }
        _ if !first.is_ascii_graphic() || matches!(first, '`' | '@') => (first.len_utf8(), None),
        _ => token(PUNCTUATORS.iter().find(|it| rest.starts_with(**it)).map_or(1, |it| it.len())),
    }
}

/// The length of a quoted literal. It is `None` if the line does not close it, as after an
/// apostrophe in prose.
fn quoted(rest: &str, quote: char) -> Option<usize> {
    let mut characters = rest.char_indices().skip(1);
    loop {
        match characters.next()? {
            (_, '\\') => _ = characters.next(),
            (_, '\n') => return None,
            (index, c) if c == quote => return Some(index + 1),
            _ => {}
        }
    }
}

fn raw_string(rest: &str) -> Option<usize> {
    const LONGEST_DELIMITER: usize = 16;
    let body = rest.strip_prefix('"')?;
    let open = body.bytes().take(LONGEST_DELIMITER + 1).position(|byte| byte == b'(')?;
    let close = format!("){}\"", &body[..open]);
    Some(1 + body.find(&close)? + close.len())
}

fn number(rest: &str) -> usize {
    let bytes = rest.as_bytes();
    let belongs = |index: usize| match bytes[index] {
        b'+' | b'-' => matches!(bytes[index - 1], b'e' | b'E') && !rest.starts_with("0x"),
        b'\'' => bytes.get(index + 1).is_some_and(u8::is_ascii_alphanumeric),
        byte => byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_'),
    };
    (1..bytes.len()).find(|&index| !belongs(index)).unwrap_or(bytes.len())
}

/// The index of the bracket that closes the one at `open`.
pub fn closing(tokens: &[Token], open: usize) -> Option<usize> {
    let mut depth = 0_usize;
    let offset = tokens[open..].iter().position(|token| {
        match &*token.text {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0
    });
    offset.map(|offset| open + offset)
}

/// Splits at the commas outside parentheses.
pub fn split_arguments(tokens: &[Token]) -> Vec<&[Token]> {
    let mut depth = 0_i32;
    let is_separator = |token: &Token| {
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        depth == 0 && token.is(",")
    };
    tokens.split(is_separator).collect()
}
