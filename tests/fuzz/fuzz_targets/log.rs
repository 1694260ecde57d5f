//! Any bytes, as a log or as a topic, give an explanation or an error that says something.
#![no_main]

use aclguard_fuzz as _;
use aclguard_report::explain::{explain, log};

const LONGEST_TOPIC: usize = 64;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match log::read_from(bytes) {
        Ok(analysis) => assert!(analysis.failures.is_empty() || !analysis.to_string().is_empty()),
        Err(error) => assert!(!error.message.is_empty()),
    }
    if bytes.len() <= LONGEST_TOPIC {
        assert!(!explain(&String::from_utf8_lossy(bytes)).unwrap_or_else(|why| why).is_empty());
    }
});
