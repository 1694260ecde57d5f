//! The time that a log takes follows its length.

use std::time::{Duration, Instant};

use super::*;

const LAST_LINE: &str = "\n\naclrtFree failed, ret = 107000\n";

#[test]
fn ten_megabytes_with_nul_bytes_are_read_to_the_end() {
    let line = cann("GE", "Run", "a step began").replace("ERROR", "INFO");
    let block = line.repeat(100) + &"\0".repeat(42_000);
    let log = block.repeat(210) + LAST_LINE;
    assert!(log.len() > 10_000_000);
    let analysis = read(&log);
    assert_eq!(brief(&analysis), [(Role::Cause, 107000, "aclrtFree")]);
    assert_eq!(analysis.failures[0].line, 21_003);
    assert_eq!(read(&text_of(log.as_bytes()).unwrap()), analysis);
}

fn time_of(unit: &str, bytes: usize) -> Duration {
    let log = unit.repeat(bytes / unit.len()) + LAST_LINE;
    let start = Instant::now();
    assert!(read(&log).failures.iter().any(|failure| failure.code == Some(107000)), "{unit}");
    start.elapsed()
}

/// With quadratic work, 16 times the text would take 256 times as long.
#[test]
fn no_repeated_text_takes_more_than_linear_time() {
    for unit in [
        "\0\0x",
        "7",
        "[",
        "[1;",
        "(",
        ":",
        "0x",
        "E",
        "[LINE:1]",
        "[rank1]:",
        "acl.",
        "a 107002 acl ",
        "ret=107002 ",
        "aclrtFree(",
        "rtFree reason=",
        "HcclSend ret 1 ",
        "load model failed ",
        "allocated with ",
        "aclmdlExecute failed\n",
        "失败",
        "\\n",
        "ACL_ERROR_",
    ] {
        // A busy machine may slow any one try.
        let is_linear = |_| time_of(unit, 48_000) < time_of(unit, 3_000) * 48;
        assert!((0..5).any(is_linear), "{unit}");
    }
}

#[test]
fn too_many_different_errors_are_said_to_be_cut() {
    let log = String::from_iter((0..400).map(|it| format!("aclnnOp{it} failed, ret=161002\n")));
    let analysis = read(&log);
    assert_eq!(analysis.failures[0].call.as_deref(), Some("aclnnOp0"));
    assert_eq!(analysis.notes, ["only the first 300 different errors were read"]);
}
