//! Ending one stream's tasks leaves those of all others in flight.

use std::fmt::Write;
use std::ops::Range;

use aclguard_tests::{assert_none, check};
use fastrand::Rng;

const STREAMS: usize = 4;
const BYTES: usize = 4;

struct Task {
    stream: usize,
    bytes: Range<usize>,
    writes: bool,
}

/// Tasks that each wait for the one before, then aborts, and then the host's use of every byte.
fn program(random: &mut Rng) -> String {
    let mut text = format!("aclInit(NULL);\naclrtSetDevice(0);\naclrtMalloc(&m, {BYTES}, 0);\n");
    text += "aclrtMallocHost(&h, 1);\n";
    for stream in 0..STREAMS {
        _ = writeln!(text, "aclrtCreateStream(&s{stream});");
    }
    let mut tasks = Vec::new();
    for index in 0..random.usize(2..12) {
        let (stream, start) = (random.usize(..STREAMS), random.usize(..BYTES));
        let task =
            Task { stream, bytes: start..random.usize(start..BYTES) + 1, writes: random.bool() };
        if index > 0 {
            _ = writeln!(text, "aclrtStreamWaitEvent(s{stream}, e{});", index - 1);
        }
        let verb = if task.writes { "writes" } else { "reads" };
        _ = writeln!(text, "//@ {verb} m + {start}, {}", task.bytes.len());
        _ = writeln!(text, "aclnnAdd(NULL, 0, executor, s{stream});");
        _ = writeln!(text, "aclrtCreateEventExWithFlag(&e{index}, 1);");
        _ = writeln!(text, "aclrtRecordEvent(e{index}, s{stream});");
        tasks.push(task);
    }
    if random.bool() {
        let last = random.usize(..tasks.len());
        _ = writeln!(text, "aclrtSynchronizeEvent(e{last});");
        tasks.drain(..=last);
    }
    for _ in 0..random.usize(1..STREAMS) {
        let stream = random.usize(..STREAMS);
        _ = writeln!(text, "aclrtStreamAbort(s{stream});");
        tasks.retain(|task| task.stream != stream);
    }
    let mark = |races| if races { "  //~ error race-host" } else { "" };
    for byte in 0..BYTES {
        let users = || tasks.iter().filter(|task| task.bytes.contains(&byte));
        let [read, write] = [users().any(|task| task.writes), users().next().is_some()].map(mark);
        _ = writeln!(text, "aclrtMemcpy(h, 1, m + {byte}, 1, ACL_MEMCPY_DEVICE_TO_HOST);{read}");
        _ = writeln!(text, "aclrtMemset(m + {byte}, 1, 0, 1);{write}");
    }
    text
}

#[test]
fn the_host_races_with_exactly_the_tasks_that_no_abort_has_ended() {
    for seed in 0..1000 {
        let text = program(&mut Rng::with_seed(seed));
        let problems = check(&text).disagreements(&text, false);
        assert!(problems.is_empty(), "seed {seed}: {problems:#?}\n{text}");
    }
}

#[test]
fn destroying_streams_by_force_is_checked_however_many_went_before() {
    let abandon = "aclrtCreateStream(&s);
aclrtMemsetAsync(m, 64, 0, 64, s);
aclrtDestroyStreamForce(s);
";
    let mut text = "aclInit(NULL);\naclrtSetDevice(0);\naclrtMalloc(&m, 128, 0);\n".to_owned();
    text += &format!("{abandon}aclrtSynchronizeDevice();\n").repeat(100);
    text += abandon;
    text += &abandon.replace("(m,", "(m + 64,");
    text += "aclrtMemset(m, 64, 0, 64);  //~ error race-host\n";
    assert_none([("abandoned".to_owned(), check(&text).disagreements(&text, false))]);
}
