//! No calls, handles, sizes and results make the validator panic, or its two ways disagree.
#![no_main]

use aclguard_fuzz as _;
use aclguard_tests::lockstep::{Ways, play};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| play(bytes, &mut Ways::default()));
