//! Extracts the codes, calls and times from one message.

use aclguard_checker::words::printable;
use aclguard_hal::AclCode;
use aclguard_hal::table::CODES;

use super::calls::Call;
use super::clock::Time;
use super::messages::{Message, leading_number};
use super::phrases;

const LONGEST_QUOTE: usize = 200;
/// The most bytes between a code and the name of its call, whose arguments may be quoted.
const CALL_REACH: usize = 600;
/// After these, any number of six digits is a return code.
const SURE_PREFIXES: [&str; 6] =
    ["errorcode", "errcode", "retcode", "runtimeresult", "cannfailure", "错误码"];
/// After these, a number is one if the vendor defines it.
const LIKELY_PREFIXES: [&str; 13] = [
    "code", "ret", "result", "error", "err", "failed", "failure", "status", "return", "returned",
    "returns", "报错", "返回",
];

/// Who wrote a message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Source {
    /// The program, which therefore saw the code.
    #[default]
    Program,
    /// The text of `aclGetRecentErrMsg`, where messages pile up until it is called.
    RecentErrors,
    /// CANN's own log.
    Plog,
}

#[derive(Clone, Debug, Default)]
pub struct Quote {
    pub line: usize,
    pub text: String,
}

/// One message's mention of a failure.
#[derive(Clone, Debug, Default)]
pub struct Mention {
    pub code: Option<AclCode>,
    /// The code is not printed, but follows from the wording.
    pub is_inferred: bool,
    pub call: Option<Call>,
    pub quote: Quote,
}

#[derive(Default)]
pub struct Fields {
    pub source: Source,
    pub process: Option<u64>,
    /// When CANN wrote the message.
    pub written: Option<Time>,
    /// When the program printed it.
    pub printed: Option<Time>,
    pub mentions: Vec<Mention>,
    /// A sign of failure that gives no code.
    pub hint: Option<Mention>,
    /// A known code that no word announces.
    pub guess: Option<Mention>,
    pub message_id: Option<String>,
    /// torch_npu's line after an error, which dates it.
    pub is_footer: bool,
    /// torch_npu's own words for the code that it has just printed.
    pub is_description: bool,
    /// llama.cpp's line after an error, which the failed call follows.
    pub announces_call: bool,
    pub first_call: Option<Call>,
    /// The operator that torch_npu was launching in the background.
    pub operator: Option<String>,
    pub faulty_kernel: Option<String>,
    pub internal_code: Option<String>,
}

/// A message without its spaces, which wrapping and the vendor's releases move about.
struct Unspaced<'a> {
    message: &'a Message<'a>,
    text: String,
    lower: String,
    /// For each byte, where it stands in the message.
    origins: Vec<usize>,
}

impl<'a> Unspaced<'a> {
    fn new(message: &'a Message<'a>) -> Self {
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
        Self { message, lower: text.to_ascii_lowercase(), text, origins }
    }

    /// Where the first `mark` ends.
    fn after(&self, mark: &str) -> Option<usize> {
        self.lower.find(mark).map(|at| at + mark.len())
    }

    /// The message from `at` on, as it was written.
    fn original(&self, at: usize) -> &str {
        self.origins.get(at).map_or("", |&origin| &self.message.text[origin..])
    }

    fn starts_word(&self, at: usize) -> bool {
        let origin = self.origins[at];
        !self.message.text[..origin].ends_with(|c: char| c.is_ascii_alphanumeric())
            || self.message.line_of(origin).1 == origin
    }

    fn quote(&self, at: usize) -> Quote {
        let (text, origin) =
            (self.message.text, self.origins.get(at).or(self.origins.last()).copied().unwrap_or(0));
        let (line, line_start) = self.message.line_of(origin);
        let start =
            line_start.max(text.floor_char_boundary(origin.saturating_sub(LONGEST_QUOTE / 2)));
        let end = text.floor_char_boundary(start + LONGEST_QUOTE);
        let shown = text[start..end].split("[FUNC:").next().unwrap_or_default();
        let dots = |is_cut| if is_cut { "..." } else { "" };
        let is_cut = end < text.len() && shown.len() == end - start;
        let (before, after) = (dots(start > line_start), dots(is_cut));
        Quote { line, text: format!("{before}{}{after}", printable(shown.trim())) }
    }

    fn calls(&self) -> Vec<(usize, Call)> {
        let starts = self.text.match_indices(['a', 'A', 'r']).map(|(at, _)| at);
        let succeeded = |at: usize, call: &Call| {
            self.lower.get(at + call.name().len()..).is_some_and(|rest| rest.starts_with("succe"))
        };
        starts
            .filter(|&at| self.starts_word(at))
            .filter_map(|at| Some((at, Call::at_start_of(self.original(at))?)))
            .filter(|(at, call)| !succeeded(*at, call))
            .collect()
    }

    /// Each code by number or name, and whether the words before it say that it is one.
    fn codes(&self) -> Vec<(usize, AclCode, bool)> {
        let (bytes, mut codes, mut at) = (self.text.as_bytes(), Vec::new(), 0);
        while at < bytes.len() {
            let digits = bytes[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            if digits == 6 {
                let found = self.number_at(at);
                codes.extend(found.map(|(code, is_announced)| (at, code, is_announced)));
            } else if bytes[at..].starts_with(b"ACL_ERROR_") {
                let named =
                    CODES.iter().filter(|(_, name)| bytes[at..].starts_with(name.as_bytes()));
                let code = named.max_by_key(|(_, name)| name.len()).filter(|(code, _)| *code != 0);
                codes.extend(code.map(|(code, _)| (at, AclCode(*code), true)));
            }
            at += digits.max(1);
        }
        codes.dedup_by(|next, one| (next.1, next.2) == (one.1, one.2) && next.0 - one.0 < 12);
        codes
    }

    fn number_at(&self, at: usize) -> Option<(AclCode, bool)> {
        let code = AclCode(self.text[at..at + 6].parse().ok()?);
        let is_filler = |c| ":=[(\"'：为是".contains(c);
        let before = self.lower[..at].trim_end_matches(is_filler);
        let before = before.trim_end_matches("is").trim_end_matches("with");
        let follows = |prefixes: &[&str]| prefixes.iter().any(|prefix| before.ends_with(prefix));
        if follows(&SURE_PREFIXES) || (follows(&LIKELY_PREFIXES) && code.name().is_some()) {
            return Some((code, true));
        }
        let is_alone =
            !self.message.text[..self.origins[at]].ends_with(|c: char| c.is_ascii_graphic());
        let is_count = code.0 % 100_000 == 0 || follows(&["id", "process", "line", "size", "step"]);
        (is_alone && !is_count && code.name().is_some()).then_some((code, false))
    }

    /// Whether a number in it may be a code, although no word announces one.
    fn is_about_failure(&self) -> bool {
        let has_any = |words: &[&str]| words.iter().any(|word| self.lower.contains(word));
        self.text.trim_end().len() == 6
            || (has_any(&["acl", "npu", "cann", "ascend"])
                && has_any(&["err", "fail", "got", "错", "失败"]))
    }

    /// An id such as `EE1001`, followed by what follows a headline's.
    fn message_id(&self) -> Option<(usize, &str)> {
        self.text.match_indices('E').find_map(|(at, _)| {
            let id = self.text.get(at..at + 6)?;
            let is_id = matches!(id.as_bytes(), [_, b'A'..=b'Z' | b'1'..=b'9', digits @ ..] if digits.iter().all(u8::is_ascii_digit));
            let rest = &self.text[at + 6..];
            let is_headline = [":", "[PID", "):", " 20"].iter().any(|next| rest.starts_with(next))
                || self.text[..at].ends_with("ErrorCode=")
                || self.text.trim_end().len() == 6;
            (is_id && is_headline && self.starts_word(at)).then_some((at, id))
        })
    }

    /// For `[ERROR] RUNTIME(7,name):`, whether the level is that, and the process.
    fn plog_header(&self) -> Option<(bool, u64)> {
        let (level, rest) = self.text.strip_prefix('[')?.split_once(']')?;
        let rest = rest.trim_start_matches(|c: char| c.is_ascii_uppercase() || c == '_');
        Some((level == "ERROR", leading_number(rest.strip_prefix('(')?)?))
    }
}

pub fn scan(message: &Message<'_>) -> Fields {
    let text = Unspaced::new(message);
    let plog = text.plog_header();
    // Advice quotes codes and calls that did not occur.
    let is_advice =
        ["solution:", "possiblecause:"].iter().any(|start| text.lower.starts_with(start));
    if plog.is_some_and(|(is_error, _)| !is_error) {
        return Fields::default();
    }
    let id = text.message_id();
    let marks = ["[func:", "reason=", "runtimeresult=", "[error]:"];
    let is_recent_error = id.is_some() || marks.iter().any(|mark| text.lower.contains(mark));
    if is_advice && !is_recent_error {
        return Fields::default();
    }
    let footer = text.after("err00100");
    let time = Time::find(message.text);
    let named_process = text.after("pid:").and_then(|at| leading_number(&text.text[at..]));
    let calls = text.calls();
    let mut fields = Fields {
        source: match (plog, is_recent_error && !text.lower.contains("npufunctionerror")) {
            (Some(_), _) => Source::Plog,
            (None, true) => Source::RecentErrors,
            (None, false) => Source::Program,
        },
        process: plog.map(|(_, process)| process).or(named_process).or(message.prefix.process),
        written: time.filter(|_| footer.is_none()),
        printed: time.filter(|_| footer.is_some()).or(message.prefix.time),
        message_id: id.map(|(_, id)| id.to_owned()),
        is_footer: footer.is_some(),
        is_description: text.lower.starts_with("[error]:"),
        announces_call: text.lower.starts_with("currentdevice:")
            && text.lower.contains("infunction"),
        first_call: calls.first().map(|(_, call)| call.clone()),
        ..Fields::default()
    };
    add_codes(&text, &calls, &mut fields);
    if fields.mentions.is_empty() {
        add_wording(&text, &calls, id, &mut fields);
    }
    let word_after = |at: usize| {
        let is_word = |c: &char| c.is_ascii_alphanumeric() || *c == '_';
        text.original(at).chars().take_while(is_word).take(80).collect::<String>()
    };
    let operator = text.after("workingoperatornameis");
    fields.operator = operator.map(word_after).filter(|name| !name.is_empty());
    fields.faulty_kernel =
        text.after("faultkernel_name=").map(word_after).filter(|name| !name.is_empty());
    let internal = ["retcode=0x7", "innercode=0x7"].iter().find_map(|mark| text.after(mark));
    fields.internal_code = internal.map(|at| word_after(at - 3).chars().take(9).collect());
    let failing_call =
        calls.first().filter(|(at, _)| is_recent_error && text.lower[*at..].contains("fail"));
    let sign = failing_call.map(|(at, _)| *at).or(id.map(|(at, _)| at));
    let sign = sign.or(operator).or(internal).or(footer).or(text.after("npufunctionerror"));
    if let Some(at) = sign.filter(|_| fields.mentions.is_empty()) {
        let call = failing_call.map(|(_, call)| call.clone());
        fields.hint = Some(Mention { call, quote: text.quote(at), ..Mention::default() });
    }
    fields
}

/// Pairs each code with the call named before it, or failing that with the one after it.
fn add_codes(text: &Unspaced<'_>, calls: &[(usize, Call)], fields: &mut Fields) {
    let mut codes = text.codes();
    if !codes.is_empty() && (fields.source == Source::Plog || !text.is_about_failure()) {
        codes.retain(|(.., is_announced)| *is_announced);
    }
    let line = |at: usize| text.message.line_of(text.origins[at]).0;
    let mut from = 0_usize;
    for &(at, code, is_announced) in &codes {
        // An earlier code may have taken a call that stands behind this one.
        let near = from.clamp(at.saturating_sub(CALL_REACH), at);
        let split = calls.partition_point(|(start, _)| *start < at);
        let before = &calls[calls.partition_point(|(start, _)| *start < near)..split];
        // The first on its line, since the others are in its arguments.
        let before = before
            .last()
            .and_then(|(last, _)| before.iter().find(|(start, _)| line(*start) == line(*last)));
        let is_quoted = |start: usize| text.lower[..start].ends_with("expr=");
        let after = calls.get(split).filter(|(start, _)| {
            start - at < CALL_REACH
                && (is_quoted(*start) || (codes.len() == 1 && line(*start) == line(at)))
        });
        let named = after.filter(|(start, _)| is_quoted(*start)).or(before).or(after);
        let described =
            || phrases::described_call(&text.lower[text.lower.floor_char_boundary(near)..at]);
        let mention = Mention {
            code: Some(code),
            is_inferred: false,
            call: named.map(|(_, call)| call.clone()).or_else(|| described().map(Call::Known)),
            quote: text.quote(named.map_or(at, |(start, _)| at.min(*start))),
        };
        if is_announced {
            fields.mentions.push(mention);
            from = named.map_or(at, |(start, _)| at.max(start + 1));
        } else {
            fields.guess.get_or_insert(mention);
        }
    }
}

/// Infers a code from each reason that the message gives, or from its id.
fn add_wording(
    text: &Unspaced<'_>,
    calls: &[(usize, Call)],
    id: Option<(usize, &str)>,
    fields: &mut Fields,
) {
    let mut reasons: Vec<_> = text.lower.match_indices("reason=").map(|(at, _)| at).collect();
    if reasons.is_empty() {
        // CANN's own log puts the id after the text.
        let is_last = |at: usize| text.text[..at].ends_with("ErrorCode=");
        let start = id.map(|(at, _)| if is_last(at) { 0 } else { at });
        let is_all_reason = fields.is_description || text.lower.contains("taskhappenerror");
        reasons.extend(start.or(is_all_reason.then_some(0)));
    }
    for (index, &at) in reasons.iter().enumerate() {
        let end =
            reasons.get(index + 1).map_or(at + CALL_REACH, |next| *next.min(&(at + CALL_REACH)));
        let code = phrases::code_of_reason(&text.lower[at..text.lower.floor_char_boundary(end)]);
        let code = code.or(id.and_then(|(_, id)| phrases::code_of_message(id)));
        let before = calls[..calls.partition_point(|(start, _)| *start < at)].last();
        let named = before.filter(|(start, _)| at - start < 100);
        // Other programs give reasons too.
        let is_ours = named.is_some() || id.is_some() || at == 0;
        if is_ours && (code.is_some() || named.is_some_and(|(_, call)| call.fetches_messages())) {
            let quote = text.quote(named.map_or(at, |(start, _)| *start));
            let call = named.map(|(_, call)| call.clone());
            fields.mentions.push(Mention { code, is_inferred: true, call, quote });
        }
    }
}
