//! Which way the reader goes, and what it makes of code that it cannot see.

use aclguard_tests::check_source;

use crate::sources::{assert_notes, check_main, rules};

/// Draws `null-argument`, and so shows that it was reached.
const PROBE: &str = "aclrtDestroyStream(nullptr);";

#[test]
fn conditions_are_evaluated_where_they_can_be() {
    let before = "#define ALIGN(n, a) (((n) + (a) - 1) / (a) * (a))\n#if defined(X) || 1 > 2\n#define MODE 1\n#else\n#define MODE 2\n#endif
                  enum class Kind { A, B = 5, C }; constexpr int twice(int n) { return 2 * n; } struct P { int x = 3, y; };";
    for condition in [
        "ALIGN(17, 16) == 32",
        "MODE == 2",
        "(int)Kind::C == 6",
        "twice(twice(1)) == 4",
        "sizeof(float) * 3 == 12",
        "(uint8_t)257 == 1",
        "P{}.x == 3 && P{1, 2}.y == 2",
        "std::vector<int>{1, 2, 3}.size() == 3",
        "std::string(\"a\") + \"b\" == \"ab\"",
        "[](int n) { return n > 1; }(2)",
        "aclrtSynchronizeStream(stream) == ACL_SUCCESS",
    ] {
        let reached = |body: &str| !check_main(before, body).findings.is_empty();
        assert!(reached(&format!("if ({condition}) {{ {PROBE} return -1; }}")), "{condition}");
        assert!(!reached(&format!("if (!({condition})) {PROBE}")), "not {condition}");
    }
}

#[test]
fn python_conditions_are_evaluated_too() {
    for condition in [
        "-7 // 2 == -4 and 2 ** 10 == 1024",
        "[n * 2 for n in range(1, 7, 2) if n > 1][-1] == 10",
        "{'a': 1}.get('b') is None",
        "len([1, 2, 3][1:]) == 2",
        "3 in (1, 2, 3) and 'x' not in {'y': 1}",
        "(lambda a, b=2, *c, **d: a + b + len(c) + len(d))(1, e=0) == 4",
        "isinstance(acl.rt.malloc(8, 0)[0], int)",
    ] {
        let count = |test: String| {
            let text =
                format!("import acl\nif {test}:\n    acl.rt.destroy_stream(0)\n    raise E\n");
            check_source("a.py", &text).findings.len()
        };
        assert_eq!(
            [count(condition.into()), count(format!("not ({condition})"))],
            [1, 0],
            "{condition}"
        );
    }
}

#[test]
fn an_unknown_condition_takes_the_success_path_first() {
    for body in [
        "if (Load() != 0) { P return -1; } aclrtFree(buffer);",
        "if (!Load()) { printf(\"load failed\"); P } aclrtFree(buffer);",
        "int ret = Load(); if (ret) { P } aclrtFree(buffer);",
        "if (Load() == nullptr) { P } aclrtFree(buffer);",
        "if (argc < 2) { P exit(1); } aclrtFree(buffer);",
        "if (Load()) { aclrtFree(buffer); return 0; } P return -1;",
        "switch (Load()) { case 1: P return -1; case 2: aclrtFree(buffer); }",
        "while (true) { if (!Load()) break; } aclrtFree(buffer);",
        "bool on = Load(); if (on) aclrtFree(buffer); if (!on) { P }",
        "if (UseIt()) aclrtFree(buffer); else { P } if (!UseIt()) { P }",
    ] {
        // The first call reaches the wait, so no further path is taken towards it.
        let body = format!("wait(); {}", body.replace('P', "wait();"));
        let checked = check_main("void wait() { aclrtSynchronizeDevice(); }", &body);
        assert_eq!((rules(&checked), checked.report.summary.calls), (vec![], 6), "{body}");
    }
}

#[test]
fn loops_over_one_unknown_count_agree() {
    let checked = check_main(
        "",
        "int n = Count(); std::vector<aclrtEvent> events(n);
         for (int i = 0; i < n; i++) { aclrtCreateEvent(&events[i]); if (i == n - 1) aclrtFree(buffer); }
         for (int i = n - 1; i >= 0; i--) aclrtDestroyEvent(events[i]);
         aclrtDestroyStream(stream); aclrtResetDevice(0); aclFinalize();",
    );
    assert_eq!((rules(&checked), checked.report.summary.calls), (vec![], 4 + 3 + 1 + 3 + 3));
    assert_notes(&checked, "ran loops of unknown count for 3 rounds");
}

#[test]
fn a_finding_in_a_loop_is_shown_once_with_its_callers() {
    let checked = check_main(
        &format!("void inner() {{ {PROBE} }} void outer() {{ inner(); }}"),
        "for (int i = 0; i < 50; i++)\nouter();",
    );
    let [finding] = &checked.findings[..] else { panic!("{:?}", checked.findings) };
    let callers: Vec<_> =
        finding.callers.iter().map(|it| (it.function.as_deref().unwrap(), it.place.line)).collect();
    assert_eq!((callers, checked.report.summary.errors), (vec![("inner", 1), ("outer", 4)], 1));
}

#[test]
fn what_unseen_code_is_given_becomes_unknown() {
    let body = |between| {
        format!("aclrtMemsetAsync(buffer, 64, 0, 64, stream); {between}; aclrtFree(buffer);")
    };
    for between in [
        "Use(stream)",
        "Holder holder{stream}",
        "struct { aclrtStream s; } it{stream}; Use(&it)",
        "WaitForAll()",
        "pool.Post([=] { aclrtStreamAbort(stream); })",
    ] {
        assert_eq!(rules(&check_main("", &body(between))), [""; 0], "{between}");
    }
    for between in ["Use(7)", "LOG_INFO(\"%p\", stream)", "std::cout << stream", "sleep(1)"] {
        assert_eq!(rules(&check_main("", &body(between))), ["free-in-flight"], "{between}");
    }
}

#[test]
fn a_whole_program_gets_no_set_up_for_free() {
    let late = |first| format!("int main() {{ {first}; aclrtSetDevice(0); aclInit(nullptr); }}");
    assert_eq!(rules(&check_source("a.cpp", &late("puts(\"\")"))), ["init-missing"]);
    assert_eq!(rules(&check_source("a.cpp", &late("InitRuntime()"))), [""; 0]);
}

#[test]
fn a_wait_that_another_thread_ends_is_no_deadlock() {
    let body = |record| {
        format!(
            "aclrtEvent gate; aclrtCreateEventWithFlag(&gate, ACL_EVENT_SYNC); aclrtStream other; aclrtCreateStream(&other);
             aclrtStreamWaitEvent(stream, gate);
             std::thread waiter([&] {{ aclrtSetDevice(0); aclrtSynchronizeStream(stream); aclrtFree(buffer); }});
             aclrtMemset(buffer, 64, 0, 64); {record} waiter.join();"
        )
    };
    assert_eq!(rules(&check_main("", &body("aclrtRecordEvent(gate, other);"))), [""; 0]);
    assert_eq!(rules(&check_main("", &body(""))), ["wait-deadlock"]);
}

#[test]
fn a_structure_of_unknown_type_is_copied_but_an_array_is_not() {
    let copied = "void run(Picture &given) { Picture first = given, second = given;
        aclrtMallocHost(&first.data, 8); second.data = malloc(8);
        aclrtFreeHost(first.data); free(second.data); }";
    assert_eq!(rules(&check_source("a.cpp", copied)), [""; 0]);
    let filled =
        "aclmdlRI branches[1] = {}; aclmdlRICondTaskParams task; task.modelRIArray = branches;
        aclmdlRIAddCondTask(task, stream, 0); if (branches[0] == nullptr) { P return -1; }";
    assert_eq!(rules(&check_main("", &filled.replace('P', PROBE))), [""; 0]);
}

#[test]
fn a_pointer_that_a_later_round_sets_may_be_freed() {
    let fill = "for (int i = 0; More(); i++) if (i == 100) aclrtMalloc(&late, 8, ACL_MEM_MALLOC_HUGE_FIRST);";
    let body = |fill| format!("void *late = nullptr; {fill} aclrtFree(late);");
    assert_eq!(rules(&check_main("", &body(fill))), [""; 0]);
    assert_eq!(rules(&check_main("", &body(""))), ["null-argument"]);
}

#[test]
fn a_container_that_we_cannot_see_may_be_refilled() {
    let program = |between| {
        format!("void Engine::Run() {{ aclrtFree(inputs_[0]); {between} aclrtFree(inputs_[0]); }}")
    };
    assert_eq!(
        rules(&check_source("a.cpp", &program("inputs_.clear(); inputs_.push_back(Next());"))),
        [""; 0]
    );
    assert_eq!(rules(&check_source("a.cpp", &program("inputs_.size();"))), ["free-invalid"]);
}

#[test]
fn a_report_thread_must_not_need_the_lock_of_a_device_wait() {
    let before = "uint32_t model; int served; bool running = true; void done(void *) { served++; }
        void *serve(void *) { aclrtSetDevice(0); bool loaded = true; while (running) {
            aclrtProcessReport(100);
            if (served == LAST && loaded) { aclmdlUnload(model); loaded = false; } } return 0; }";
    for (last, wait, wanted) in [
        (1, "aclrtSynchronizeDevice();", &["device-wait-deadlock"][..]),
        (2, "aclrtSynchronizeDevice();", &[]),
        (1, "aclrtSynchronizeStream(stream);", &[]),
    ] {
        let body = format!(
            "aclmdlLoadFromFile(argv[1], &model);
             pthread_t server; pthread_create(&server, 0, serve, 0); aclrtSubscribeReport(server, stream);
             for (int i = 0; i < 2; i++) aclrtLaunchCallback(done, 0, ACL_CALLBACK_BLOCK, stream);
             {wait} running = false; pthread_join(server, 0);"
        );
        let checked = check_main(&before.replace("LAST", &last.to_string()), &body);
        assert_eq!(rules(&checked), wanted, "{last} {wait}");
    }
}

#[test]
fn an_unknown_size_is_not_guessed_to_be_its_clamp() {
    for (size, clamp, wanted) in [
        ("Size()", "if (size <= 0) { size = 1; }", &[][..]),
        ("Size()", "if (size == 0) size = 1;", &[]),
        ("Size()", "if (8 < size) size = 8;", &[]),
        ("0", "if (size <= 0) { size = 1; }", &["copy-out-of-bounds"]),
    ] {
        let body = format!(
            "long size = {size}; {clamp} void *p; aclrtMalloc(&p, size, 0); aclrtMemset(p, 64, 0, 64);"
        );
        assert_eq!(rules(&check_main("", &body)), wanted, "{size} {clamp}");
    }
}
