//! Any bytes, as an `.acl` file, give findings or an error that says something.
#![no_main]

use aclguard_checker::{NoFiles, check};
use aclguard_fuzz::check_and_render;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let with_timeline = bytes.len().is_multiple_of(2);
    check_and_render(with_timeline, |options, emit| check(bytes, options, &NoFiles, emit)).unwrap();
});
