//! Many accesses to the same bytes with few waits. Growing tables bundle those and fixed ones do not,
//! and the findings must be the same.

use std::fmt::Write;
use std::ops::Range;

use aclguard_checker::Options;
use aclguard_core::Rule;
use aclguard_tests::{check, check_with};
use fastrand::Rng;

const BYTES: u64 = 4096;

fn program(seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let streams = [1, 3, 20][seed as usize % 3];
    let mut text = format!("aclInit(NULL);\naclrtSetDevice(0);\naclrtMalloc(&m, {BYTES}, 0);\n");
    for own in 0..streams {
        _ = writeln!(text, "aclrtCreateStream(&s{own});\naclrtCreateEventExWithFlag(&e{own}, 1);");
        _ = writeln!(text, "aclrtRecordEvent(e{own}, s{own});");
    }
    let (mut own, write_share, grain) = (0, random.u32(1..10), 1 << random.u32(..9));
    for _ in 0..400 {
        let (other, start) = (random.usize(..streams), random.u64(..BYTES / grain) * grain);
        let longest = if random.u8(..4) == 0 { BYTES } else { BYTES / 16 };
        let size = random.u64(1..=longest).next_multiple_of(grain).min(BYTES - start);
        _ = match random.u32(..200) {
            0 => writeln!(text, "aclrtSynchronizeStream(s{other});"),
            1 => writeln!(text, "aclrtSynchronizeEvent(e{other});"),
            2 if seed.is_multiple_of(4) => {
                writeln!(text, "aclrtFree(m);\naclrtMalloc(&m, {BYTES}, 0);")
            }
            2..6 => writeln!(text, "aclrtMemset(m + {start}, {size}, 0, {size});"),
            6..14 => writeln!(text, "aclrtRecordEvent(e{own}, s{own});"),
            14..20 => writeln!(text, "aclrtStreamWaitEvent(s{own}, e{other});"),
            20..50 => {
                let former = std::mem::replace(&mut own, other);
                if random.u8(..4) == 0 {
                    continue;
                }
                _ = writeln!(text, "aclrtRecordEvent(e{former}, s{former});");
                writeln!(text, "aclrtStreamWaitEvent(s{own}, e{former});")
            }
            _ => {
                let verb = if random.u32(..16) < write_share { "writes" } else { "reads" };
                writeln!(
                    text,
                    "//@ {verb} m + {start}, {size}\naclnnAdd(NULL, 0, executor, s{own});"
                )
            }
        };
    }
    text
}

#[test]
fn bundles_change_no_finding() {
    let mut races = 0;
    for seed in 0..150 {
        let text = program(seed);
        let mut storage = aclguard_core::storage! {
            streams: 24, events: 24, records: 64, accesses: 1024, remembered: 16
        };
        let fixed = check_with(storage.lend(), text.as_bytes(), &Options::default());
        let growing = check(&text);
        assert_eq!(growing.report.input_errors, []);
        let differing =
            growing.findings.iter().zip(&fixed.findings).find(|(one, other)| one != other);
        assert_eq!(
            (differing, growing.findings.len()),
            (None, fixed.findings.len()),
            "seed {seed}"
        );
        races += growing.findings.iter().filter(|it| it.rule == Rule::RaceStreams).count();
    }
    assert!(races > 1000, "{races}");
}

#[test]
fn a_race_with_one_old_token_of_a_long_cache_names_its_line() {
    let mut text = "aclInit(NULL);\naclrtSetDevice(0);\naclrtMalloc(&m, 65536, 0);\n".to_owned();
    text += "aclrtCreateStream(&s);\naclrtCreateStream(&t);\naclrtCreateEventExWithFlag(&e, 1);\n";
    let mut lines = Vec::new();
    for token in 0..200 {
        _ = writeln!(text, "aclrtMemsetAsync(m + {}, 64, 0, 64, s);", token * 64);
        lines.push(text.lines().count());
        _ = writeln!(text, "//@ reads m, {}\naclnnAdd(NULL, 0, executor, s);", (token + 1) * 64);
        text += if token == 99 { "aclrtRecordEvent(e, s);\n" } else { "" };
    }
    text += "aclrtStreamWaitEvent(t, e);\n";
    let read = |token: usize| {
        check(format!("{text}//@ reads m + {}, 64\naclnnAdd(NULL, 0, executor, t);", token * 64))
            .findings
    };
    assert_eq!(read(99), []);
    let [race] = &read(100)[..] else { panic!("one finding is expected") };
    assert_eq!(race.rule, Rule::RaceStreams);
    assert!(race.related.iter().any(|(place, _)| place.line == lines[100]), "{race:?}");
}

/// Whether the host's write to the first byte relies on a pageable copy that ends `tasks` on `s`.
fn relies_on_pageable_copy(tasks: &str) -> bool {
    let checked = check(format!(
        "aclInit(NULL);
aclrtSetDevice(0);
aclrtMalloc(&m, 65536, 0);
aclrtMalloc(&input, 64, 0);
pageable = malloc(64);
aclrtCreateStream(&s);
aclrtCreateStream(&t);
{tasks}aclrtMemcpyAsync(input, 64, pageable, 64, ACL_MEMCPY_HOST_TO_DEVICE, s);
aclrtMemset(m, 1, 0, 1);
"
    ));
    assert_eq!(checked.report.input_errors, []);
    checked.findings.iter().any(|it| it.rule == Rule::PageableCopyAsWait)
}

fn reads(starts: Range<u64>, size: u64, stream: &str) -> String {
    let read = |at| format!("//@ reads m + {at}, {size}\naclnnAdd(NULL, 0, executor, {stream});\n");
    starts.map(read).collect()
}

#[test]
fn a_pageable_copy_knows_the_bundled_tasks_before_it() {
    assert!(relies_on_pageable_copy(&reads(0..40, 64, "s")));
    assert!(!relies_on_pageable_copy(&reads(1..40, 64, "s")));
}

#[test]
fn a_pageable_copy_knows_the_tasks_before_it_beside_a_crowd() {
    assert!(relies_on_pageable_copy(&(reads(1..6000, 1, "t") + &reads(0..1, 1, "s"))));
}

#[test]
fn a_pageable_copy_knows_the_tasks_since_an_earlier_one() {
    let copy = "aclrtMemcpyAsync(input, 64, pageable, 64, ACL_MEMCPY_HOST_TO_DEVICE, s);
aclrtSynchronizeStream(s);
aclrtCreateStream(&u);
aclrtCreateEvent(&e);
";
    let (first_byte, join) =
        (|stream| reads(0..1, 1, stream), "aclrtRecordEvent(e, u);\naclrtStreamWaitEvent(s, e);\n");
    // The middle counts make the list of pending uses run out at one task or another.
    for (before, between) in [(1, 0), (6000, 0), (10, 7), (10, 8), (10, 9), (10, 10), (10, 500)] {
        let start = reads(1..1 + before, 1, "t") + copy + &reads(1..1 + between, 2, "t");
        for (tasks, relies) in [
            (first_byte("s"), true),
            (first_byte("u") + join, true),
            (first_byte("u") + join + &reads(1..2, 1, "u").repeat(100), true),
            (join.to_owned() + &first_byte("u"), false),
            (first_byte("s") + "aclrtSynchronizeStream(s);\n", false),
        ] {
            let found = relies_on_pageable_copy(&(start.clone() + &tasks));
            assert_eq!(found, relies, "{before}, {between}: {tasks}");
        }
    }
}

#[test]
fn destroying_a_graph_waits_for_its_launches_on_a_crowd_of_streams() {
    let mut text = "aclInit(NULL);
aclrtSetDevice(0);
aclrtMalloc(&m, 64, 0);
aclrtCreateStream(&s);
aclmdlRICaptureBegin(s, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);
//@ reads m, 64
aclnnAdd(NULL, 0, executor, s);
aclmdlRICaptureEnd(s, &graph);
"
    .to_owned();
    text += &"aclrtCreateStream(&s);\naclmdlRIExecuteAsync(graph, s);\n".repeat(20);
    let draws = |ending: &str| {
        let checked = check(format!("{text}{ending}aclrtFree(m);\n"));
        assert_eq!(checked.report.input_errors, []);
        checked.findings.iter().any(|it| it.rule == Rule::FreeInFlight)
    };
    assert!(draws(""));
    assert!(!draws("aclmdlRIDestroy(graph);\n"));
}
