//! The answer to `samples/NAME.log` holds each line of `NAME.expect`, and none of `NAME.reject`.
//! The logs and their expectations are model-written.

use std::fs;
use std::path::{Path, PathBuf};

use super::*;

fn logs() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/logs/samples");
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let logs = Vec::from_iter(paths.filter(|path| path.extension().unwrap() == "log"));
    assert!(!logs.is_empty());
    logs
}

#[track_caller]
fn expect_agreement(path: &Path, log: &str) {
    let answer = read(log).to_string();
    let expected = fs::read_to_string(path.with_extension("expect")).unwrap();
    let rejected = fs::read_to_string(path.with_extension("reject")).unwrap_or_default();
    for line in expected.lines() {
        assert!(answer.contains(line), "{path:?} lacks {line:?}:\n{log}\n{answer}");
    }
    for line in rejected.lines() {
        assert!(!answer.contains(line), "{path:?} has {line:?}:\n{log}\n{answer}");
    }
}

#[test]
fn each_sample_gets_its_answer() {
    for path in logs() {
        expect_agreement(&path, &fs::read_to_string(&path).unwrap());
    }
}

#[test]
fn each_sample_gets_its_answer_under_a_prefix_and_when_repeated() {
    for path in logs() {
        let log = fs::read_to_string(&path).unwrap();
        for prefix in ["[rank0]: ", "\x1b[31m", "\0\0\0\0", "run.log:17:"] {
            let lines = log.lines().map(|line| format!("{prefix}{line}\r\n"));
            expect_agreement(&path, &String::from_iter(lines));
        }
        let thrice = log.repeat(3);
        expect_agreement(&path, &thrice);
        assert_eq!(brief(&read(&thrice)), brief(&read(&log)), "{path:?}");
    }
}

#[test]
fn a_sample_cut_or_damaged_anywhere_keeps_its_line_numbers_in_range() {
    for path in logs() {
        let log = fs::read_to_string(&path).unwrap();
        for (at, _) in log.char_indices().step_by(7) {
            let (head, tail) = log.split_at(at);
            for text in [head, tail, &format!("{head}字\n{tail}")] {
                let analysis = read(text);
                let lines = 1..=analysis.lines;
                assert!(analysis.failures.iter().all(|it| lines.contains(&it.line)), "{text}");
            }
        }
    }
}
