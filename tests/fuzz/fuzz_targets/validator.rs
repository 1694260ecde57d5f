//! No calls, handles, sizes and results make the validator panic.
#![no_main]

use aclguard_tests::random_calls::{Tally, play};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| play(bytes, &mut Tally::default()));
