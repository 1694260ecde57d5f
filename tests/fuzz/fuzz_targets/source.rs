//! Any text, as C++ or as Python, gives findings or an error that says something.
#![no_main]

use aclguard_checker::{Language, NoFiles};
use aclguard_fuzz::check_and_render;
use aclguard_source::{Input, check};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    let is_python = Language::detect("", &text) == Language::Python;
    let input = Input::pasted(if is_python { Language::Python } else { Language::Cpp }, &text);
    let with_timeline = bytes.len().is_multiple_of(4);
    check_and_render(with_timeline, |options, emit| check(input, options, &NoFiles, emit)).unwrap();
});
