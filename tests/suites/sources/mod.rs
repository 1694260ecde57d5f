//! The readers of C, C++ and Python.

mod bounds;
mod cpu;
mod marks;
mod media;
mod operators;
mod pasted;
mod paths;
mod reach;

use aclguard_tests::{Checked, check_source, programs};

fn all_programs() -> impl Iterator<Item = (String, String)> {
    [
        "sources/boards",
        "sources/collectives",
        "sources/everyday",
        "sources/libraries",
        "sources/operators",
        "sources/styles",
    ]
    .into_iter()
    .flat_map(programs)
}

/// A `main` that has a device, a `stream` and a `buffer` of 64 bytes when `body` begins, on line 3.
fn check_main(before: &str, body: &str) -> Checked {
    let start = "aclInit(0); aclrtSetDevice(0); aclrtStream stream; aclrtCreateStream(&stream); \
                 void *buffer; aclrtMalloc(&buffer, 64, ACL_MEM_MALLOC_HUGE_FIRST);";
    check_source(
        "a.cpp",
        &format!("{before}\nint main(int argc, char **argv) {{ {start}\n{body}\n}}"),
    )
}

fn rules(checked: &Checked) -> Vec<&'static str> {
    checked.findings.iter().map(|finding| finding.rule.name()).collect()
}

#[track_caller]
fn assert_notes(checked: &Checked, wanted: &str) {
    let notes = &checked.report.summary.notes;
    assert!(notes.iter().any(|note| note.contains(wanted)), "`{wanted}` is not in {notes:?}");
}
