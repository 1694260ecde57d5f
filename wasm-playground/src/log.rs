//! Logs, tracebacks and return codes.

use aclguard_report::explain::{self, log};
use wasm_bindgen::prelude::{JsValue, wasm_bindgen};

use crate::object;

/// This much of a text tells whether it is code.
const SNIFFED_BYTES: usize = 64 << 10;
const LONGEST_TOPIC: usize = 80;
const CODE_STARTS: [&str; 12] = [
    "#", "//", "/*", "acl.", "import ", "from ", "def ", "if ", "for ", "raise ", "print(",
    "assert ",
];

/// The failures in a log, however it was saved. A bare return code is a log of one line.
#[wasm_bindgen(js_name = readLog, unchecked_return_type = "Analysis")]
pub fn read_log(bytes: &[u8]) -> Result<JsValue, String> {
    let mut analysis = analyse(bytes)?;
    if analysis.failures.is_empty() {
        analysis
            .notes
            .splice(..0, [log::NOTHING_RECOGNIZED, log::WHAT_TO_PASTE].map(str::to_owned));
    }
    Ok(object(&analysis))
}

/// Whether it tells of a failure, and is not a program that prints or quotes one.
#[wasm_bindgen(js_name = isLog)]
pub fn is_log(bytes: &[u8]) -> bool {
    let head = log::text_of(&bytes[..bytes.len().min(SNIFFED_BYTES)]).unwrap_or_default();
    !is_code(&head) && analyse(bytes).is_ok_and(|it| !it.failures.is_empty())
}

/// The text of a log, without its NUL bytes.
#[wasm_bindgen(js_name = decodeLog)]
pub fn decode_log(bytes: &[u8]) -> Result<String, String> {
    log::text_of(bytes).map_err(|error| error.message)
}

fn analyse(bytes: &[u8]) -> Result<log::Analysis, String> {
    let Some((code, written)) = bare_code(bytes) else {
        return log::read_from(bytes).map_err(|error| error.message);
    };
    let mut analysis = log::read(&format!("error code is {code}"));
    analysis.failures.iter_mut().for_each(|failure| written.clone_into(&mut failure.quote));
    Ok(analysis)
}

/// A return code by its number or its name, and how it was written.
fn bare_code(bytes: &[u8]) -> Option<(i32, &str)> {
    let written = str::from_utf8(bytes).ok().filter(|it| it.len() <= LONGEST_TOPIC)?.trim();
    let explanation = explain::explain(written).ok()?;
    Some((explanation.split_whitespace().next()?.parse().ok()?, written))
}

fn is_code(text: &str) -> bool {
    let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    // A traceback quotes code, and the vendor ends some messages with a semicolon.
    let is_logged = |line: &&str| ["Traceback (", "[ERROR]"].iter().any(|it| line.starts_with(it));
    let is_statement = |line: &&&str| {
        CODE_STARTS.iter().any(|start| line.starts_with(start))
            || line.contains("= acl.")
            || line.split("//").next().is_some_and(|it| it.trim_end().ends_with([';', '{', '}']))
    };
    !lines.iter().any(is_logged)
        && 4 * lines.iter().filter(is_statement).count() >= lines.len().max(1)
}
