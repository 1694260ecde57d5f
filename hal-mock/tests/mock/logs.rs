//! What the mock logs, kept apart for each test's thread.

use std::cell::RefCell;

thread_local!(static LINES: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) });

struct Recorder;

impl log::Log for Recorder {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        LINES.with_borrow_mut(|lines| lines.push(record.args().to_string()));
    }

    fn flush(&self) {}
}

pub fn logged_by(body: impl FnOnce()) -> Vec<String> {
    // Only the first test to get here succeeds.
    _ = log::set_logger(&Recorder);
    log::set_max_level(log::LevelFilter::Info);
    LINES.take();
    body();
    LINES.take()
}
