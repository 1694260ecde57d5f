//! Extracts the failures, ids and times from one message.

use aclguard_core::Rule;
use aclguard_hal::table::Function;

use super::calls::{ANY_LOAD, Call, Library, Naming, is_of_runtime};
use super::clock::Time;
use super::messages::{Message, is_message_id, leading_number};
use super::numbers::{self, Certainty, is_about_ascend};
use super::plog::Head;
use super::unspaced::{Quote, Unspaced};
use super::{phrases, wording};
use crate::explain::code::{Code, message_paragraphs};

/// The most bytes between a code and the name of its call, whose arguments may be quoted.
pub const CALL_REACH: usize = 600;
/// No code, id or name is shorter.
const SHORTEST_SIGN: usize = 6;
/// A call after these words is advice.
const BEFORE_ADVICE: [&str; 4] = ["allocatedwith", "allocatedby", "mallocor", ".use"];
const MEDIA_WORDS: [&str; 8] =
    ["dvpp", "vdec", "venc", "vpc", "jpeg", "编码通道", "解码通道", "缩放"];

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

/// Words that say why something failed, and not which call did.
#[derive(Clone, Debug)]
pub struct Detail {
    pub library: Option<Library>,
    pub rules: &'static [Rule],
    pub message_id: Option<String>,
    pub quote: Quote,
}

/// One message's mention of a failure.
#[derive(Clone, Debug, Default)]
pub struct Mention {
    pub code: Option<Code>,
    /// The code is not printed, but follows from the wording.
    pub is_inferred: bool,
    pub call: Option<Call>,
    pub naming: Naming,
    pub detail: Option<Detail>,
    pub quote: Quote,
}

#[derive(Default)]
pub struct Fields {
    pub source: Source,
    pub process: Option<u64>,
    pub thread: Option<u64>,
    /// A library of CANN wrote it, so a call of the runtime in it is not the program's.
    pub is_of_library: bool,
    /// A word in it is of media processing.
    pub is_about_media: bool,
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

/// A call and the place of its name or its description.
pub struct CallAt {
    pub at: usize,
    end: usize,
    pub call: Call,
    naming: Naming,
}

impl CallAt {
    fn mention(&self, text: &Unspaced<'_>) -> Mention {
        let (call, quote) = (Some(self.call.clone()), text.quote(self.at));
        Mention { call, naming: self.naming, quote, ..Mention::default() }
    }
}

pub fn scan(message: &Message<'_>) -> Fields {
    let head = Head::parse(message.text);
    if message.text.len() < SHORTEST_SIGN || head.is_some_and(|head| !head.is_error) {
        return Fields::default();
    }
    let text = Unspaced::new(message);
    let id = message_id(&text);
    let is_recent_error =
        id.is_some() || text.has_any(&["[func:", "reason=", "runtime result=", "[error]:"]);
    // Advice quotes codes and calls that did not occur.
    let is_advice =
        ["solution:", "possiblecause:"].iter().any(|start| text.lower.starts_with(start));
    if is_advice && !is_recent_error {
        return Fields::default();
    }
    let calls = calls(&text);
    let mut fields = context(&text, head, is_recent_error);
    fields.message_id = id.map(|(_, id)| id.to_owned());
    fields.first_call =
        calls.iter().find(|it| it.naming != Naming::Vague).map(|it| it.call.clone());
    let paired = add_codes(&text, &calls, head, &mut fields);
    if fields.mentions.is_empty() {
        add_reasons(&text, &calls, id, &mut fields);
    }
    let has_code = !fields.mentions.is_empty();
    // These tell of fetching the error text, or only that an error is about to be told.
    if !text.has_any(&["getdeverrmsg", "getdevmsg", "getdevicemsg", "report error module"]) {
        if !has_code {
            fields.hint = hint(&text, &calls, head, id, &fields);
        }
        if !fields.mentions.iter().any(|mention| mention.is_inferred) {
            add_failed_calls(&text, &calls, &paired, &mut fields);
        }
        let mut details = wording::mentions(&text, fields.source);
        if let Some((at, id)) = id {
            details.extend(headline(&text, at, id, has_code || !details.is_empty()));
        }
        fields.mentions.splice(..0, details);
    }
    fields.mentions.sort_by_key(|mention| mention.quote.line);
    fields
}

/// Who wrote the message and when, and the names in it that are no calls.
fn context(text: &Unspaced<'_>, head: Option<Head<'_>>, is_recent_error: bool) -> Fields {
    let is_footer = text.has_any(&["err00100", "rankid:*)err0"]);
    let time = Time::find(text.message.text);
    let named_process = text.after("pid:").and_then(|at| leading_number(&text.text[at..]));
    let word_at = |at: usize| {
        let is_word = |c: &char| c.is_ascii_alphanumeric() || *c == '_';
        text.original(at).chars().take_while(is_word).take(80).collect::<String>()
    };
    let word_after = |phrase| text.after(phrase).map(word_at).filter(|word| !word.is_empty());
    let internal = text.after("retcode=0x7").or_else(|| text.after("innercode=0x7"));
    Fields {
        source: match (head, is_recent_error && !text.has("function error:")) {
            (Some(_), _) => Source::Plog,
            (None, true) => Source::RecentErrors,
            (None, false) => Source::Program,
        },
        process: head.map(|head| head.process).or(named_process).or(text.message.prefix.process),
        thread: head.and_then(|head| head.thread),
        is_of_library: head.is_some_and(Head::is_of_library),
        is_about_media: text.has_any(&MEDIA_WORDS),
        written: time.filter(|_| !is_footer),
        printed: time.filter(|_| is_footer).or(text.message.prefix.time),
        is_footer,
        is_description: text.lower.starts_with("[error]:"),
        announces_call: text.lower.starts_with("currentdevice:") && text.has("in function"),
        operator: word_after("working operator name is"),
        faulty_kernel: word_after("fault kernel_name="),
        internal_code: internal.map(|at| word_at(at - 3).chars().take(9).collect()),
        ..Fields::default()
    }
}

/// An id such as `EE1001`, followed by what follows a headline's.
fn message_id<'a>(text: &'a Unspaced<'_>) -> Option<(usize, &'a str)> {
    text.text.match_indices('E').find_map(|(at, _)| {
        let id = text.text.get(at..at + 6).filter(|id| is_message_id(id))?;
        let rest = &text.text[at + 6..];
        let is_headline = [":", "[PID", "):", " 20"].iter().any(|next| rest.starts_with(next))
            || text.text[..at].ends_with("ErrorCode=")
            || (rest.starts_with(')') && is_after_title(text.original_before(at)))
            || text.text.trim_end().len() == 6;
        (is_headline && text.starts_word(at)).then_some((at, id))
    })
}

/// Whether the text ends as `Invalid_Argument(` does.
fn is_after_title(text: &str) -> bool {
    text.strip_suffix('(').is_some_and(|title| title.ends_with(|c: char| c.is_ascii_alphabetic()))
}

/// The calls that the message names or describes, in its order.
fn calls(text: &Unspaced<'_>) -> Vec<CallAt> {
    let named = |at: usize| {
        let (call, length) = Call::at_start_of(text.original(at))?;
        let is_advice = BEFORE_ADVICE.iter().any(|words| text.lower[..at].ends_with(words));
        let succeeded = text.lower.get(at + length..)?.starts_with("succe");
        let naming = if is_of_runtime(text.original(at)) { Naming::Inner } else { Naming::Named };
        (!is_advice && !succeeded).then_some(CallAt { at, end: at + length, call, naming })
    };
    let starts = text.text.match_indices(['a', 'A', 'r', 'h', 'H']).map(|(at, _)| at);
    let mut calls = Vec::from_iter(starts.filter(|&at| text.starts_word(at)).filter_map(named));
    // The rest of a name that was wrapped is no second name.
    calls.dedup_by(|next, first| next.at < first.end);
    calls.extend(wrapper(text).filter(|found| calls.iter().all(|it| it.at != found.at)));
    let places = |phrase| {
        let is_word = |at: usize| {
            !text.lower[at..].starts_with(|c: char| c.is_ascii_alphabetic()) || text.starts_word(at)
        };
        text.matches(phrase).into_iter().filter(move |(at, _)| is_word(*at))
    };
    for &(phrase, function) in phrases::DESCRIPTIONS {
        let (call, naming) = (Call::Known(function), Naming::Described);
        calls.extend(places(phrase).map(|(at, end)| CallAt {
            at,
            end,
            call: call.clone(),
            naming,
        }));
    }
    for (at, end) in phrases::FAILED_LOADS.into_iter().flat_map(places) {
        let call = Call::Other(Library::Model, ANY_LOAD.to_owned());
        calls.push(CallAt { at, end, call, naming: Naming::Vague });
    }
    calls.sort_by_key(|call| call.at);
    calls
}

/// The function of its own that torch_npu quotes, as in `c10_npu::SetDevice(id)`.
fn wrapper(text: &Unspaced<'_>) -> Option<CallAt> {
    let start = text.after("npu function error:")?;
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"_:".contains(byte);
    let end = start + text.text[start..].bytes().take(CALL_REACH).take_while(is_part).count();
    let name = text.text[start..end].rsplit_once("::")?.1;
    let (call, naming) = match Function::named(&format!("aclrt{name}")) {
        Some(function) => (Call::Known(function), Naming::Named),
        // CANN's own lines may yet tell which function is behind it.
        None => (Call::Other(Library::Runtime, name.to_owned()), Naming::Inner),
    };
    (!name.is_empty() && text.text[end..].starts_with('(')).then_some(CallAt {
        at: end - name.len(),
        end,
        call,
        naming,
    })
}

/// Pairs each code with the call named before it, or failing that with the one after it. Returns
/// which calls a code has accounted for.
fn add_codes(
    text: &Unspaced<'_>,
    calls: &[CallAt],
    head: Option<Head<'_>>,
    fields: &mut Fields,
) -> Vec<bool> {
    let codes = numbers::codes(text, calls, head);
    let mut paired = vec![false; calls.len()];
    let mut from = 0_usize;
    for found in &codes {
        let (at, code) = (found.at, found.code);
        let fits = |it: &&CallAt| {
            code.may_come_from(&it.call)
                && (it.naming != Naming::Vague || code.library() == Some(Library::Model))
        };
        let is_name = |it: &&CallAt| matches!(it.naming, Naming::Named | Naming::Inner);
        // An earlier code may have taken a call that stands behind this one.
        let near = from.clamp(at.saturating_sub(CALL_REACH), at);
        let split = calls.partition_point(|it| it.at < at);
        let first = calls.partition_point(|it| it.at < near);
        let before = || calls[first..split].iter().filter(fits);
        // The first on its line, since the others are in its arguments. CANN's own log has one
        // message a line, however it was wrapped.
        let last_line = before().next_back().map(|it| text.line(it.at));
        let on_line =
            || before().filter(|it| head.is_some() || Some(text.line(it.at)) == last_line);
        let is_quoted = |it: &&CallAt| text.lower[..it.at].ends_with("expr=");
        let after = calls.get(split).filter(fits).filter(is_name).filter(|it| {
            let is_beside = codes.len() == 1 && text.line(it.at) == text.line(at);
            it.at - at < CALL_REACH && (is_quoted(it) || is_beside)
        });
        let named = after.filter(is_quoted).or_else(|| on_line().find(is_name)).or(after);
        let named = named.or_else(|| on_line().next());
        let mention = Mention {
            code: Some(code),
            is_inferred: found.certainty == Certainty::Inferred,
            call: named.map(|it| it.call.clone()),
            naming: named.map_or(Naming::Inner, |it| it.naming),
            detail: None,
            quote: text.quote(named.map_or(at, |it| at.min(it.at))),
        };
        if found.certainty == Certainty::Guessed {
            fields.guess.get_or_insert(mention);
            continue;
        }
        fields.mentions.push(mention);
        if let Some(named) = named {
            let taken = calls.partition_point(|it| it.at < named.at);
            paired[taken..split.max(taken + 1)].fill(true);
        }
        from = named.map_or(at, |it| at.max(it.at + 1));
    }
    paired
}

/// Infers a code from each reason that the message gives, or from its id.
fn add_reasons(
    text: &Unspaced<'_>,
    calls: &[CallAt],
    id: Option<(usize, &str)>,
    fields: &mut Fields,
) {
    let mut reasons = Vec::from_iter(text.matches("reason=").into_iter().map(|(at, _)| at));
    if reasons.is_empty() {
        // CANN's own log puts the id after the text.
        let is_last = |at: usize| text.text[..at].ends_with("ErrorCode=");
        let start = id.map(|(at, _)| if is_last(at) { 0 } else { at });
        let is_all_reason =
            fields.is_description || text.has_any(&["task happen error", "npu out of memory"]);
        reasons.extend(start.or(is_all_reason.then_some(0)));
    }
    for (index, &at) in reasons.iter().enumerate() {
        let before = calls[..calls.partition_point(|it| it.at < at)].last();
        let named = before.filter(|it| at - it.at < 100 && it.naming != Naming::Vague);
        // Other programs give reasons too.
        if named.is_none() && id.is_none() && at > 0 {
            continue;
        }
        let end =
            reasons.get(index + 1).map_or(at + CALL_REACH, |next| *next.min(&(at + CALL_REACH)));
        let code = phrases::code_of_reason(&text.lower[at..text.lower.floor_char_boundary(end)]);
        let code = code.or(id.and_then(|(_, id)| phrases::code_of_message(id)));
        if code.is_none() && !named.is_some_and(|it| it.call.fetches_messages()) {
            continue;
        }
        let unnamed = || Mention { quote: text.quote(at), ..Mention::default() };
        let mut mention = named.map_or_else(unnamed, |it| it.mention(text));
        if named.is_none() && code.is_some_and(Code::is_device_fault) {
            let quote = mention.quote.clone();
            mention.detail = Some(Detail { library: None, rules: &[], message_id: None, quote });
        }
        fields.mentions.push(Mention { code, is_inferred: true, ..mention });
    }
}

/// Adds the calls that are said to have failed, and have no code.
fn add_failed_calls(text: &Unspaced<'_>, calls: &[CallAt], paired: &[bool], fields: &mut Fields) {
    if calls.is_empty() || text.after("warn").is_some_and(|end| end < 100) {
        return;
    }
    let source = fields.source;
    // Users of other devices print such words too.
    let is_own_report = source == Source::Program && is_about_ascend(text);
    let failed = |it: &CallAt| match it.naming {
        // The runtime's own failures always lead to a line with a code.
        Naming::Inner => false,
        Naming::Described => it.call.library() != Library::Runtime || is_own_report,
        Naming::Vague => true,
        // An operator's messages name the operators that it is made of.
        Naming::Named if source == Source::RecentErrors && !matches!(it.call, Call::Known(_)) => {
            false
        }
        Naming::Named => {
            let rest = text.lower[it.end..].trim_start_matches("impl");
            (source == Source::Plog && rest.starts_with(':')) || tells_failure(rest)
        }
    };
    let mut last_line = None;
    for (it, _) in calls.iter().zip(paired).filter(|(it, is_paired)| !**is_paired && failed(it)) {
        let line = text.line(it.at);
        if last_line.replace(line) != Some(line) {
            fields.mentions.push(it.mention(text));
        }
    }
}

/// Whether the text after a call's name says that it failed.
fn tells_failure(rest: &str) -> bool {
    let rest = &rest[..rest.floor_char_boundary(CALL_REACH)];
    let rest =
        rest.strip_prefix('(').and_then(|rest| Some(rest.split_once(')')?.1)).unwrap_or(rest);
    let rest = rest.trim_start_matches([' ', ':', ']', '`', '\'', '"']);
    let words = ["fail", "error", "executefail", "executionfail", "失败", "调用失败", "执行失败"];
    words.iter().any(|word| rest.starts_with(word))
}

/// A headline as a detail, if we know its id or if it says something that nothing else has.
fn headline(text: &Unspaced<'_>, at: usize, id: &str, is_understood: bool) -> Option<Mention> {
    let (library, rules): (_, &[Rule]) = match (message_paragraphs(id), id) {
        (Some(_), "EZ1001") => (Some(Library::Operator), &[Rule::OperatorArgument]),
        (Some(_), _) => (Some(Library::Collective), &[]),
        (None, _) if is_understood || text.has_any(&["inner error!", "internal error!"]) => {
            return None;
        }
        (None, _) => (None, &[]),
    };
    let is_last = text.text[..at].ends_with("ErrorCode=");
    let quote = if is_last { text.quote(at) } else { text.quote_from(at) };
    let detail = Detail { library, rules, message_id: Some(id.to_owned()), quote: quote.clone() };
    Some(Mention { detail: Some(detail), quote, ..Mention::default() })
}

/// Any sign that something of the vendor's failed.
fn hint(
    text: &Unspaced<'_>,
    calls: &[CallAt],
    head: Option<Head<'_>>,
    id: Option<(usize, &str)>,
    fields: &Fields,
) -> Option<Mention> {
    let is_failing = |it: &&CallAt| {
        fields.source != Source::Program
            && it.naming != Naming::Vague
            && text.lower[it.at..].contains("fail")
    };
    if let Some(call) = calls.first().filter(is_failing) {
        return Some(call.mention(text));
    }
    let quote = match head {
        Some(head) => text.quote_from(text.position_of(head.body)),
        None => {
            let signs = ["working operator name is", "retcode=0x7", "npu function error"];
            let sign = id.map(|(at, _)| at).or_else(|| signs.iter().find_map(|it| text.after(it)));
            let is_error = fields.is_footer
                || text.has("[func:*][file:")
                || (["[error]", "[aclerror]"].iter().any(|level| text.lower.starts_with(level))
                    && is_about_ascend(text));
            text.quote(sign.or(is_error.then_some(0))?)
        }
    };
    Some(Mention { quote, ..Mention::default() })
}
