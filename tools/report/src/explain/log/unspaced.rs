//! A message without its spaces, which wrapping and the vendor's releases move about.

use aclguard_checker::words::printable;

use super::messages::Message;

const LONGEST_QUOTE: usize = 200;
/// The most bytes between two parts of a phrase.
const WORDS_GAP: usize = 140;
const NUMBER_GAP: usize = 4;
const TRIPLE_BITS: usize = 4096;

#[derive(Clone, Debug, Default)]
pub struct Quote {
    pub line: usize,
    pub text: String,
}

/// Positions are those in `text`, which are also those in `lower`.
pub struct Unspaced<'a> {
    pub message: &'a Message<'a>,
    /// A space after a digit stays, so that two numbers do not become one.
    pub text: String,
    pub lower: String,
    /// For each byte, where it stands in the message.
    origins: Vec<usize>,
    /// A bit for each run of three bytes. It rules out most phrases without a search.
    triples: [u64; TRIPLE_BITS / 64],
}

impl<'a> Unspaced<'a> {
    pub fn new(message: &'a Message<'a>) -> Self {
        let capacity = message.text.len();
        let (mut text, mut origins) =
            (String::with_capacity(capacity), Vec::with_capacity(capacity));
        for (at, c) in message.text.char_indices() {
            let ends_number = || text.ends_with(|c: char| c.is_ascii_digit());
            if !c.is_whitespace() || ends_number() {
                text.push(if c.is_whitespace() { ' ' } else { c });
                origins.resize(text.len(), at);
            }
        }
        let lower = text.to_ascii_lowercase();
        let mut triples = [0; TRIPLE_BITS / 64];
        let mut run = 0;
        for byte in lower.bytes().filter(|byte| *byte != b' ') {
            run = run << 8 | u32::from(byte);
            let (word, bit) = triple_bit(run);
            triples[word] |= bit;
        }
        Self { message, text, lower, origins, triples }
    }

    /// The start and the end of each match of a phrase in lower case. `*` stands for a gap of a few
    /// words, and `#` for one that holds at most a small number.
    pub fn matches(&self, phrase: &str) -> Vec<(usize, usize)> {
        if self.may_hold(phrase) { self.search(phrase) } else { Vec::new() }
    }

    /// This runs for every phrase and every message, and nearly always ends at the third byte.
    fn may_hold(&self, phrase: &str) -> bool {
        let mut run = 0_u32;
        for &byte in phrase.as_bytes() {
            match byte {
                b' ' => continue,
                b'*' | b'#' => run = 0,
                _ => run = run << 8 | u32::from(byte),
            }
            let (word, bit) = triple_bit(run);
            if run > 0xFFFF && self.triples[word] & bit == 0 {
                return false;
            }
        }
        true
    }

    fn search(&self, phrase: &str) -> Vec<(usize, usize)> {
        let phrase = phrase.replace(' ', "");
        let mut parts = phrase.split(['*', '#']);
        let starts = self.lower.match_indices(parts.next().unwrap_or_default());
        let whole = |(start, first): (usize, &str)| {
            let mut rest = phrase.matches(['*', '#']).zip(parts.clone());
            let end = rest.try_fold(start + first.len(), |from, (gap, part)| {
                let reach = from + part.len() + if gap == "#" { NUMBER_GAP } else { WORDS_GAP };
                let text = &self.lower[from..self.lower.floor_char_boundary(reach)];
                Some(from + text.find(part)? + part.len())
            })?;
            Some((start, end))
        };
        starts.filter_map(whole).collect()
    }

    pub fn has(&self, phrase: &str) -> bool {
        self.may_hold(phrase) && !self.search(phrase).is_empty()
    }

    pub fn has_any(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.has(phrase))
    }

    /// Where the first match of a phrase ends.
    pub fn after(&self, phrase: &str) -> Option<usize> {
        self.matches(phrase).first().map(|(_, end)| *end)
    }

    /// The position of what stands at `origin` in the message, or of what follows it.
    pub fn position_of(&self, origin: usize) -> usize {
        self.origins.partition_point(|its| *its < origin)
    }

    fn origin(&self, at: usize) -> usize {
        self.origins.get(at).copied().unwrap_or(self.message.text.len())
    }

    /// The message from `at` on, as it was written.
    pub fn original(&self, at: usize) -> &str {
        &self.message.text[self.origin(at)..]
    }

    /// The message before `at`, as it was written.
    pub fn original_before(&self, at: usize) -> &str {
        &self.message.text[..self.origin(at)]
    }

    /// The rest of the line from `at` on, as it was written.
    pub fn rest_of_line(&self, at: usize) -> &str {
        let origin = self.origin(at);
        &self.message.text[origin..self.message.line_end(origin)]
    }

    pub fn line(&self, at: usize) -> usize {
        self.message.line_of(self.origin(at)).0
    }

    pub fn starts_word(&self, at: usize) -> bool {
        let origin = self.origin(at);
        !self.original_before(at).ends_with(|c: char| c.is_ascii_alphanumeric())
            || self.message.line_of(origin).1 == origin
    }

    /// The text around `at`.
    pub fn quote(&self, at: usize) -> Quote {
        self.quote_with(at, LONGEST_QUOTE / 2)
    }

    /// The text from `at` on.
    pub fn quote_from(&self, at: usize) -> Quote {
        self.quote_with(at, 0)
    }

    fn quote_with(&self, at: usize, lead: usize) -> Quote {
        let (text, origin) =
            (self.message.text, self.origins.get(at).or(self.origins.last()).copied().unwrap_or(0));
        let (line, line_start) = self.message.line_of(origin);
        let start = line_start.max(text.floor_char_boundary(origin.saturating_sub(lead)));
        let end = text.floor_char_boundary(start + LONGEST_QUOTE);
        let shown = text[start..end].split("[FUNC:").next().unwrap_or_default();
        let dots = |is_cut| if is_cut { "..." } else { "" };
        let is_cut = end < text.len() && shown.len() == end - start;
        let (before, after) = (dots(start > line_start), dots(is_cut));
        Quote { line, text: format!("{before}{}{after}", printable(shown.trim())) }
    }
}

/// The word and the bit that stand for the last three bytes of `run`.
fn triple_bit(run: u32) -> (usize, u64) {
    let bit = ((run << 8).wrapping_mul(0x9E37_79B1) >> 20) as usize % TRIPLE_BITS;
    (bit / 64, 1 << (bit % 64))
}
