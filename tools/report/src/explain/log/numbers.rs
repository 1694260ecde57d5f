//! Finds the return codes in a message, by number or by name.

use super::calls::Library;
use super::plog::Head;
use super::scan::{CALL_REACH, CallAt};
use super::unspaced::Unspaced;
use crate::explain::code::Code;

/// After these, any number of six digits is a return code.
const SURE_WORDS: &str = "errorcode errcode retcode runtimeresult cannfailure aclnnstatus 错误码";
/// After these, a number is one if the vendor defines it.
const RESULT_WORDS: &str =
    "code ret ret_int result status errno errorno return returned returns 返回 返回值 码";
/// The same holds for these, but a small number after one may be a count.
const FAILURE_WORDS: &str = "error err fail failed failure 报错 失败 错误 异常 出错";
/// After these, a number is something else.
const OTHER_WORDS: &str = "id process thread line size len length step count num shape addr";
const NAME_STARTS: [&str; 4] = ["ACL_ERROR_", "ACLNN_ERR_", "HCCL_E_", "HI_ERR_"];
/// A model call returns this for any code that is internal to the graph engine.
const GRAPH_ENGINE_FAILURE: Code = Code::acl(500002);

/// How sure it is that a number is the code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Certainty {
    /// The words around it say so.
    Announced,
    /// An internal number stands there, which becomes this code.
    Inferred,
    /// Only its value suggests it.
    Guessed,
}

pub struct CodeAt {
    pub at: usize,
    pub code: Code,
    pub certainty: Certainty,
}

struct Reader<'a> {
    text: &'a Unspaced<'a>,
    calls: &'a [CallAt],
    head: Option<Head<'a>>,
    tells_of_failure: bool,
    /// Where the words that name an error of HCCL end.
    hccl_error: Option<usize>,
}

pub fn codes(text: &Unspaced<'_>, calls: &[CallAt], head: Option<Head<'_>>) -> Vec<CodeAt> {
    let reader = Reader {
        text,
        calls,
        head,
        tells_of_failure: text.has_any(&["err", "fail", "exception", "错", "失败", "异常"]),
        hccl_error: text.after("hccl function error").or_else(|| text.after("hccl error")),
    };
    let (mut codes, mut at) = (Vec::<CodeAt>::new(), 0);
    while at < text.text.len() {
        let (length, found) = reader.read(at);
        if let Some((code, certainty)) = found {
            // A name beside its number is no second code.
            let repeats = |last: &CodeAt| {
                (last.code, last.certainty) == (code, certainty) && at - last.at < 16
            };
            if !codes.last().is_some_and(repeats) {
                codes.push(CodeAt { at, code, certainty });
            }
        }
        at += length.max(1);
    }
    let is_bare = reader.read(usize::from(text.text.starts_with('['))).0
        >= text.text.trim_matches([' ', '[', ']']).len();
    let may_guess = |found: &CodeAt| {
        let is_about_failure = || reader.tells_of_failure || text.has("got");
        is_bare
            || (head.is_none() && is_about_failure() && is_about_ascend(text))
            || found.certainty != Certainty::Guessed
    };
    // All guesses get the same answer, which takes a search of the message.
    let first_guess = codes.iter().find(|found| found.certainty == Certainty::Guessed);
    if !first_guess.is_none_or(may_guess) {
        codes.retain(|found| found.certainty != Certainty::Guessed);
    }
    codes
}

/// Whether a word of the message is one of the vendor's.
pub fn is_about_ascend(text: &Unspaced<'_>) -> bool {
    let is_word = |&(start, end): &(usize, usize)| {
        text.starts_word(start) && !text.lower[end..].starts_with("ot")
    };
    let words = ["acl", "npu", "cann", "ascend", "hccl", "dvpp", "hi_mpi", "aicore", "aicpu"];
    words.iter().any(|word| text.matches(word).iter().any(is_word))
}

fn ends_with_any(text: &str, words: &str) -> bool {
    words.split(' ').any(|word| text.ends_with(word))
}

impl Reader<'_> {
    /// The length of the number or the name at `at`, and the code that it is.
    fn read(&self, at: usize) -> (usize, Option<(Code, Certainty)>) {
        match self.text.text.as_bytes()[at..] {
            [b'0', b'x' | b'X', ..] => self.hexadecimal(at, 2),
            // `%x` prints a code of `hi_mpi` with no prefix.
            [b'a' | b'A', b'0', ..] if self.text.starts_word(at) => self.hexadecimal(at, 0),
            [b'0'..=b'9', ..] => {
                let rest = &self.text.text[at..];
                let digits = &rest[..rest.bytes().take_while(u8::is_ascii_digit).count()];
                // The next line may start with digits, and have been taken for a wrap.
                let on_line = &digits[..digits.len().min(self.text.rest_of_line(at).len())];
                let cut = || (on_line != digits).then(|| self.decimal(at, on_line))?;
                (digits.len(), self.decimal(at, digits).or_else(cut))
            }
            [b'A' | b'H', ..] => {
                let rest = &self.text.text[at..];
                let is_name = NAME_STARTS.iter().any(|start| rest.starts_with(start));
                let named = is_name.then(|| Code::named_at_start_of(rest)).flatten();
                let named = named.filter(|(code, _)| code.number() != 0);
                named.map_or((0, None), |(code, end)| (end, Some((code, Certainty::Announced))))
            }
            _ => (0, None),
        }
    }

    fn hexadecimal(&self, at: usize, prefix: usize) -> (usize, Option<(Code, Certainty)>) {
        let rest = self.text.original(at).get(prefix..).unwrap_or_default();
        let length = rest.bytes().take(17).take_while(u8::is_ascii_hexdigit).count();
        let on_line = length.min(self.text.rest_of_line(at).len().saturating_sub(prefix));
        let found = [length, on_line].into_iter().find_map(|length| {
            let number = u64::from_str_radix(&rest[..length], 16).ok()?.cast_signed();
            let is_of_hccl = self.head.is_some_and(Head::is_of_hccl);
            if is_of_hccl && number >> 24 == 5 && self.words_before(at).ends_with("errno") {
                // The upper bytes say which part of HCCL failed.
                return Some((Code::of_hccl(number & 0xFFFF)?, Certainty::Announced));
            }
            let code = Code::numbered(number).filter(|code| code.number().unsigned_abs() > 1)?;
            let is_plausible = prefix > 0 || matches!(code, Code::Media(_));
            Some((code, self.certainty(at, prefix + length, code).filter(|_| is_plausible)?))
        });
        (prefix + length, found)
    }

    fn decimal(&self, at: usize, digits: &str) -> Option<(Code, Certainty)> {
        let number: i64 = digits.parse().ok()?;
        let follows = |words| ends_with_any(self.words_before(at), words);
        let code = match digits.len() {
            1..=4 => return self.of_hccl(at, number).map(|code| (code, Certainty::Announced)),
            6 if follows(SURE_WORDS) => {
                return Some((Code::acl(number.try_into().ok()?), Certainty::Announced));
            }
            10 if follows("geresult geerrorcode") && self.follows_model_call(at) => {
                return Some((GRAPH_ENGINE_FAILURE, Certainty::Inferred));
            }
            10 if self.text.text[..at].ends_with('-') => Code::numbered(-number)?,
            6 | 10 => Code::numbered(number).filter(|code| code.number().unsigned_abs() > 1)?,
            _ => return None,
        };
        Some((code, self.certainty(at, digits.len(), code)?))
    }

    fn call_before(&self, at: usize) -> Option<&CallAt> {
        self.calls[..self.calls.partition_point(|call| call.at < at)].last()
    }

    fn follows_model_call(&self, at: usize) -> bool {
        self.call_before(at).is_some_and(|it| it.call.library() == Library::Model)
    }

    /// A small number is a code only where HCCL is said to have returned it.
    fn of_hccl(&self, at: usize, number: i64) -> Option<Code> {
        let subject = match self.call_before(at) {
            Some(call) => (call.call.library() == Library::Collective).then_some(call.at),
            None => self.hccl_error.filter(|end| *end <= at),
        };
        let words = self.words_before(at);
        let is_result = || {
            ends_with_any(words, RESULT_WORDS)
                || (ends_with_any(words, FAILURE_WORDS) && self.text.text[..at].ends_with(':'))
        };
        let is_code = words.ends_with("hcclret")
            || words.ends_with("hcclresult")
            || (subject.is_some_and(|start| at - start < CALL_REACH) && is_result());
        let is_negative = self.text.text[..at].ends_with('-');
        (is_code && !is_negative).then(|| Code::of_hccl(number))?
    }

    /// The text before a number, without the marks and the small words between.
    fn words_before(&self, at: usize) -> &str {
        let before = self.text.lower[..at].trim_end_matches(|c| ":=[(\"'->：（【为是".contains(c));
        ["is", "with", "for"].iter().fold(before, |text, end| text.trim_end_matches(end))
    }

    /// How sure it is that a number with a code's value is that code, if it may be at all.
    fn certainty(&self, at: usize, length: usize, code: Code) -> Option<Certainty> {
        let words = self.words_before(at);
        let announces =
            |words| ends_with_any(words, RESULT_WORDS) || ends_with_any(words, FAILURE_WORDS);
        if announces(words) {
            return Some(Certainty::Announced);
        }
        if code.number() % 100_000 == 0 || ends_with_any(words, OTHER_WORDS) {
            return None;
        }
        let before = self.text.original_before(at);
        let after = self.text.original(at).get(length..).unwrap_or_default();
        let is_bracketed = before.ends_with('[') && after.starts_with(']');
        // Loggers put a process in brackets after its name, and a thread after the source file.
        let is_tag = (after.starts_with("]:") && !before.ends_with(" ["))
            || (words.ends_with(']') && self.head.is_some());
        if (is_bracketed && !is_tag && self.tells_of_failure)
            || announces(words.trim_end_matches([',', '，', '!', '！']))
        {
            return Some(Certainty::Announced);
        }
        let is_alone = !before.ends_with(|c: char| c.is_ascii_graphic() && !"[(".contains(c));
        (is_alone && !is_tag).then_some(Certainty::Guessed)
    }
}
