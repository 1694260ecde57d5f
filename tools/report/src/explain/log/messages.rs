//! Lines to messages: without colours and loggers' prefixes, joined where a terminal wrapped them,
//! and split where a paste ran them together.

use super::clock::Time;
use super::plog::Head;

/// No terminal is narrower than this, so a shorter line was not wrapped.
const NARROWEST_WRAP: usize = 36;
const MOST_WRAPS: usize = 24;
/// These start a message wherever they stand.
const OPENERS: [&str; 13] = [
    "[ERROR]",
    "[Error]:",
    "[WARNING]",
    "[INFO]",
    "[DEBUG]",
    "[EVENT]",
    "Solution:",
    "Possible Cause:",
    "TraceBack (",
    "Traceback (",
    "current device:",
    "detail:E",
    "detail:[PID",
];
/// These start one at the start of a line.
const LINE_OPENERS: [&str; 10] = [
    "File \"",
    "RuntimeError",
    "Exception",
    "CANN ",
    "ACL error",
    "ACL stream",
    "NPU error",
    "[PID:",
    "[WARN]",
    "[ACL",
];

/// What a logger's prefix tells.
#[derive(Clone, Copy, Default)]
pub struct Prefix {
    pub process: Option<u64>,
    pub time: Option<Time>,
}

pub struct Message<'a> {
    pub text: &'a str,
    pub prefix: Prefix,
    /// Where `text` starts among the joined lines.
    start: usize,
    line_starts: &'a [(usize, usize)],
}

impl Message<'_> {
    /// The number of the line that holds a byte of `text`, and where in `text` that line starts.
    pub fn line_of(&self, byte: usize) -> (usize, usize) {
        let seam = self.line_starts.iter().rfind(|(start, _)| *start <= self.start + byte);
        seam.map_or((0, 0), |&(start, line)| (line, start.saturating_sub(self.start)))
    }

    /// Where in `text` the line that holds a byte ends.
    pub fn line_end(&self, byte: usize) -> usize {
        let next = self.line_starts.iter().find(|(start, _)| *start > self.start + byte);
        next.map_or(self.text.len(), |(start, _)| self.text.len().min(start - self.start))
    }
}

pub struct Messages<F> {
    emit: F,
    joined: String,
    /// Where each line starts in `joined`, and its number.
    line_starts: Vec<(usize, usize)>,
    prefix: Prefix,
    last_width: usize,
}

impl<F: FnMut(&Message<'_>)> Messages<F> {
    pub fn new(emit: F) -> Self {
        let prefix = Prefix::default();
        Self { emit, joined: String::new(), line_starts: Vec::new(), prefix, last_width: 0 }
    }

    pub fn push(&mut self, number: usize, line: &str) {
        let line = without_colours(line);
        // An exception's `repr` and a JSON log write a line break as two characters.
        for (index, part) in line.split("\\n").enumerate() {
            let (prefix, text) = strip_prefixes(part);
            let width = part.chars().count();
            if index > 0 || prefix.is_some() || !self.continues(part, width) {
                self.flush();
                self.prefix =
                    prefix.unwrap_or(if index > 0 { self.prefix } else { Prefix::default() });
            } else if self.joined.bytes().rev().take_while(u8::is_ascii_digit).count() >= 6 {
                // A whole code must not gain digits from the next line.
                self.joined.push(' ');
            }
            self.line_starts.push((self.joined.len(), number));
            self.joined.push_str(text);
            self.last_width = width;
        }
    }

    pub fn finish(mut self) {
        self.flush();
    }

    /// Whether a line may be the rest of the one before. Copying drops the spaces at a wrap, so it
    /// may be a little wider.
    fn continues(&self, line: &str, width: usize) -> bool {
        let text = line.trim_start();
        self.last_width >= NARROWEST_WRAP
            && (1..=self.last_width + 8).contains(&width)
            && self.line_starts.len() < MOST_WRAPS
            && !line.starts_with("    ")
            && !LINE_OPENERS.iter().any(|opener| text.starts_with(opener))
            && !starts_with_headline(text)
            && !self.ends_sentence_before(line)
            && !self.would_hide(line)
    }

    /// CANN's lines below the level of an error are not read, and a program may print between them.
    fn would_hide(&self, line: &str) -> bool {
        (line.starts_with("acl")
            || line.starts_with(|c: char| c == '[' || c.is_alphabetic() && !c.is_lowercase()))
            && Head::parse(&self.joined).is_some_and(|head| !head.is_error)
    }

    /// A full stop within a name or a time is followed by no capital.
    fn ends_sentence_before(&self, line: &str) -> bool {
        self.joined.ends_with(['.', '!'])
            && line.starts_with(char::is_uppercase)
            && !line.starts_with("Reason")
            && !line.starts_with("ErrorCode=")
    }

    fn flush(&mut self) {
        let text = self.joined.as_str();
        let mut start = 0;
        let ends = (1..text.len()).filter(|&at| is_boundary(text.as_bytes(), at));
        for end in ends.chain([text.len()]) {
            if !text[start..end].trim().is_empty() {
                let (prefix, line_starts) = (self.prefix, self.line_starts.as_slice());
                (self.emit)(&Message { text: &text[start..end], prefix, start, line_starts });
            }
            start = end;
        }
        self.joined.clear();
        self.line_starts.clear();
    }
}

/// Whether this is a message id, such as `EE1001`.
pub fn is_message_id(text: &str) -> bool {
    matches!(text.as_bytes(), [b'E', b'A'..=b'Z' | b'1'..=b'9', digits @ ..]
        if digits.len() == 4 && digits.iter().all(u8::is_ascii_digit))
}

fn starts_with_headline(text: &str) -> bool {
    text.split_at_checked(6)
        .is_some_and(|(id, rest)| is_message_id(id) && rest.starts_with([':', '[', ' ']))
}

fn is_boundary(text: &[u8], at: usize) -> bool {
    let (before, after) = text.split_at(at);
    let ends_trace_line = || {
        let digits = before[..at - 1].iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
        before[..at - 1 - digits].ends_with(b"[LINE:")
    };
    (before[at - 1] == b']' && ends_trace_line())
        || (matches!(after[0], b'[' | b'S' | b'P' | b'T' | b'c' | b'd')
            && OPENERS.iter().any(|opener| after.starts_with(opener.as_bytes())))
}

/// Drops colour codes, also in the forms in which pastes and JSON spell the escape character.
fn without_colours(line: &str) -> String {
    const ESCAPES: [&str; 7] = ["\x1b", "\\x1b", "\\u001b", "\\033", "^[", "\u{241B}", "\u{FFFD}"];
    let mut plain = String::with_capacity(line.len());
    let mut rest = line;
    while let Some((before, after)) = rest.split_once('[') {
        plain.push_str(before);
        let tail = after.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
        let escape = ESCAPES.iter().find(|escape| plain.ends_with(**escape));
        let is_bare_colour = tail.starts_with('m') && tail.len() < after.len();
        if is_bare_colour || (escape.is_some() && tail.starts_with(['m', 'K', 'A'])) {
            plain.truncate(plain.len() - escape.map_or(0, |escape| escape.len()));
            rest = &tail[1..];
        } else {
            plain.push('[');
            rest = after;
        }
    }
    plain + rest
}

fn strip_prefixes(line: &str) -> (Option<Prefix>, &str) {
    let (mut prefix, mut rest) = (None, line);
    while let Some((found, after)) = one_prefix(rest.trim_start()) {
        let known: Prefix = prefix.unwrap_or_default();
        prefix = Some(Prefix {
            process: found.process.or(known.process),
            time: found.time.or(known.time),
        });
        rest = after;
    }
    (prefix, rest)
}

fn one_prefix(text: &str) -> Option<(Prefix, &str)> {
    /// Prefixes are short, and a line may be very long.
    fn split_near<'a>(text: &'a str, mark: &str) -> Option<(&'a str, &'a str)> {
        let at = text[..text.floor_char_boundary(200)].find(mark)?;
        Some((&text[..at], &text[at + mark.len()..]))
    }
    // (Worker_TP1 pid=7)
    if let Some((inside, rest)) = text.strip_prefix('(').and_then(|text| split_near(text, ")")) {
        let process = Some(leading_number(inside.split_once("pid=")?.1)?);
        return Some((Prefix { process, time: None }, rest));
    }
    // [rank3]:
    if let Some((_, rest)) = text.strip_prefix("[rank").and_then(|text| split_near(text, "]:")) {
        return Some((Prefix::default(), rest));
    }
    // ERROR 01-31 12:00:00 [file.py:7]
    let levels = ["ERROR ", "WARNING ", "INFO ", "DEBUG ", "CRITICAL "];
    if let Some(text) = levels.iter().find_map(|level| text.strip_prefix(level)) {
        let time = Some(Time::parse(text.as_bytes())?);
        return Some((Prefix { process: None, time }, split_near(text, "]")?.1));
    }
    // What grep puts first: path/plog-7_2026.log:
    let (path, rest) = split_near(text, ".log:").filter(|(path, _)| !path.contains(' '))?;
    let process = path.rsplit_once("plog-").and_then(|(_, name)| leading_number(name));
    let after_number = rest.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix(':');
    Some((Prefix { process, time: None }, after_number.unwrap_or(rest)))
}

pub fn leading_number(text: &str) -> Option<u64> {
    text[..text.bytes().take_while(u8::is_ascii_digit).count()].parse().ok()
}
