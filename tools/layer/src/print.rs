//! What the layer itself writes to standard error.

use aclguard_layer_protocol::Record;
use aclguard_report::render::{Human, Renderer};

use crate::threads::Uncancellable;

/// Goes past the lock that another thread may have held at a `fork`.
fn print(text: &str) {
    let _uncancellable = Uncancellable::new();
    // SAFETY: the bytes are those of `text`.
    unsafe { libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len()) };
}

/// Ends a process whose findings could not reach the verdict.
pub fn refuse_to_run(reason: &str) -> ! {
    print(&format!("error: {reason}\n"));
    // SAFETY: it has no precondition.
    unsafe { libc::_exit(2) }
}

/// For a process with no command to report to.
pub fn record(record: Record) {
    print(&text_of(record).unwrap_or_default());
}

fn text_of(record: Record) -> Option<String> {
    match record {
        Record::Finding { words, .. } => {
            let mut text = Vec::new();
            Human::new(&mut text, false).finding("", &words.into_diagnostic()?).ok()?;
            String::from_utf8(text).ok()
        }
        Record::Note(text) | Record::Limit(text) | Record::Gap(text) => {
            Some(format!("aclguard: {text}\n"))
        }
        _ => None,
    }
}
