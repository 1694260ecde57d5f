//! The CPU's use of device memory, which only a board allows.

use aclguard_checker::{Language, NoFiles, Options};
use aclguard_core::Chip;
use aclguard_hal::RunMode;
use aclguard_source::{self as source, Input};
use aclguard_tests::check_source;

use crate::sources::{assert_notes, check_main, rules};

const FOUND: &[&str] = &["cpu-device-memory"];
const STORE: &str = "memset(buffer, 0, 64);";

#[test]
fn only_a_load_or_a_store_is_reported() {
    let before = "struct Row { int count; float cells[4]; }; void keep(float &it) {} void show(const float &it) {}";
    for (body, wanted) in [
        ("floats[1] = 0;", FOUND),
        ("floats[argc] = 0;", FOUND),
        ("float first = *floats;", FOUND),
        ("row->count = 1;", FOUND),
        ("row[1].cells[2] = 1;", FOUND),
        ("char bytes[64]; memcpy(bytes, buffer, 64);", FOUND),
        ("fread(buffer, 1, 64, stdin);", FOUND),
        ("float *second = &floats[1], *third = floats + 2;", &[]),
        ("size_t size = sizeof(floats[0]) + sizeof *floats + sizeof(row->count);", &[]),
        ("int *count = &row->count; float *cell = &row->cells[1];", &[]),
        ("aclrtMemset(row->cells, 16, 0, 16);", &[]),
        ("printf(\"%p\", buffer); std::cout << buffer;", &[]),
        ("keep(floats[1]); keep(*floats);", &[]),
        ("show(floats[1]);", FOUND),
        ("memcpy(buffer, argv, 0);", &[]),
        (
            "void *range; aclrtReserveMemAddress(&range, 4096, 0, NULL, 0); memset(range, 0, 4);",
            &[],
        ),
    ] {
        let body = format!("float *floats = (float *)buffer; Row *row = (Row *)buffer; {body}");
        assert_eq!(rules(&check_main(before, &body)), wanted, "{body}");
    }
}

#[test]
fn a_program_that_asks_for_the_run_mode_is_held_to_the_answer() {
    let ask = "aclrtRunMode mode; aclrtGetRunMode(&mode);";
    for (body, wanted) in [
        (format!("{ask} if (mode == ACL_DEVICE) {STORE}"), &[][..]),
        (format!("{ask} if (mode != ACL_DEVICE) return 1; {STORE}"), &[]),
        (format!("{ask} if (mode == ACL_HOST) {STORE}"), FOUND),
        (format!("/* Atlas 200 DK */ {ask} if (mode == ACL_HOST) puts(\"card\"); {STORE}"), FOUND),
        (format!("{ask} {STORE}"), FOUND),
    ] {
        assert_eq!(rules(&check_main("", &body)), wanted, "{body}");
    }
    let script = "import acl
acl.init()
acl.rt.set_device(0)
mode, ret = acl.rt.get_run_mode()
device, ret = acl.rt.malloc(64, 0)
if mode == 0:
    acl.util.ptr_to_bytes(device, 64)";
    assert_eq!(rules(&check_source("a.py", script)), [""; 0]);
    assert_eq!(rules(&check_source("a.py", &script.replace("== 0", "== 1"))), FOUND);
}

#[test]
fn a_program_that_may_be_for_a_board_gets_a_note() {
    for body in [
        format!("if (Resources::RunMode() == ACL_DEVICE) {STORE}"),
        format!("if (g_isDevice) {STORE}"),
        format!("aclrtRunMode mode = ACL_DEVICE; if (mode == ACL_DEVICE) {STORE}"),
        format!("/* For the Orange Pi AIpro. */ {STORE}"),
        format!("/* Atlas 200 DK */ aclrtRunMode mode; aclrtGetRunMode(&mode); {STORE}"),
        format!(
            "\n#include <peripheral_api.h>\naclrtRunMode mode; aclrtGetRunMode(&mode);
             if (mode == ACL_HOST) puts(\"card\"); {STORE}"
        ),
        format!("{STORE} aclrtMemFlush(buffer, 64);"),
        format!("{STORE} aclmdlExecute(Model(), Inputs(), Outputs());"),
    ] {
        let checked = check_main("", &body);
        assert_eq!(rules(&checked), [""; 0], "{body}");
        assert_notes(&checked, "--run-mode host");
    }
}

#[test]
fn the_users_word_on_the_machine_counts() {
    let board = Chip::named("Ascend310B4");
    for (comment, chip, run_mode, errors) in [
        ("", None, None, 1),
        ("", None, Some(RunMode::Device), 0),
        ("", board, None, 0),
        ("", board, Some(RunMode::Host), 1),
        ("// Atlas 200 DK", None, Some(RunMode::Host), 1),
    ] {
        let text =
            format!("void f() {{ void *buffer; aclrtMalloc(&buffer, 64, 0); {STORE} }} {comment}");
        let options = Options { chip, run_mode, ..Options::default() };
        let report =
            source::check(Input::pasted(Language::Cpp, &text), &options, &NoFiles, &mut drop);
        assert_eq!(report.summary.errors, errors, "{comment} {chip:?} {run_mode:?}");
    }
}

#[test]
fn memory_from_outside_is_not_taken_for_the_devices() {
    let fragment = "void f(char *input) { aclCreateDataBuffer(input, 64); input[0] = 1; }";
    assert_eq!(rules(&check_source("a.cpp", fragment)), [""; 0]);
}
