//! No text makes a reader panic, overflow its stack or run for ever.

use aclguard_tests::check_source;

use crate::sources::{all_programs, assert_notes, check_main, rules};

#[test]
fn an_endless_loop_is_cut_and_what_follows_is_checked() {
    let checked = check_main(
        "",
        "for (long i = 0; i < 1L << 40; i++) aclrtSynchronizeStream(stream);\naclrtFree(0);",
    );
    assert_eq!(rules(&checked), ["null-argument"]);
    assert_notes(&checked, "loops that were cut short: line 3");
}

#[test]
fn a_leak_in_a_loop_meets_the_limit() {
    let checked = check_main("", "for (int i = 0; i < 100000; i++) aclrtCreateStream(&stream);");
    assert_eq!(rules(&checked), ["stream-limit"]);
}

#[test]
fn the_bound_on_steps_is_reported() {
    let checked =
        check_main("void f(int n) { if (n > 0) { f(n - 1); f(n - 1); f(n - 1); } }", "f(18);");
    assert_notes(&checked, "stopped at the bound on steps");
}

#[test]
fn endless_recursion_that_branches_is_cut_and_what_follows_is_checked() {
    for before in [
        "void f(int n) { f(n); f(n); }",
        "void f(int n) { for (int i = 0; i < 3; i++) f(n + i); }",
        "void f(int n); void g(int n) { f(n); f(n); } void f(int n) { g(n); g(n); }",
        "struct R { R() { R one; R other; } }; void f(int n) { R r; }",
    ] {
        let checked = check_main(before, "f(1); aclrtFree(0);");
        assert_eq!(rules(&checked), ["null-argument"], "{before}");
        assert_notes(&checked, "calls nested too deeply to follow");
    }
    let script = "acl.init()\ndef f(n):\n    f(n)\n    f(n)\nf(1)\nacl.finalize()\n";
    assert_eq!(check_source("a.py", script).report.summary.calls, 2);
}

#[test]
fn a_recursion_is_followed_again_after_one_that_was_too_deep() {
    let before = "void f(int n) { if (n > 0) f(n - 1); else aclrtFree(0); }";
    assert_eq!(rules(&check_main(before, "f(1000); f(5);")), ["null-argument"]);
}

#[test]
fn a_finding_that_recursion_reaches_is_shown_for_a_hundred_paths() {
    let before = "void f(int n) { aclrtFree(0); if (n > 0) { f(n - 1); f(n - 1); } }";
    let checked = check_main(before, "f(9);");
    assert_eq!(rules(&checked), ["null-argument"; 100]);
    assert_eq!(checked.report.summary.errors, 100);
    assert_notes(&checked, "only the first 100 paths");
}

#[test]
fn waiting_beside_many_callbacks_counts_towards_the_bound() {
    let before = "void done(void *) {}
        void idle() { for (int i = 0; i < 2000; i++) { aclrtSetDevice(0); usleep(1); } }";
    let threads = "for (int i = 0; i < 30; i++) std::thread(idle).detach(); idle();";
    let callbacks = "for (int i = 0; i < 2000; i++) aclrtLaunchCallback(done, 0, 0, stream);";
    let is_stopped = |body: &str| {
        check_main(before, body).report.summary.notes.iter().any(|it| it.contains("bound on steps"))
    };
    assert!(!is_stopped(threads));
    assert!(is_stopped(&format!("aclrtSubscribeReport(1, stream); {callbacks} {threads}")));
}

#[test]
fn macros_that_explode_are_refused_by_cause() {
    let doubling: String = (0..40).map(|n| format!("#define M{} M{n} M{n}\n", n + 1)).collect();
    let errors = check_source("a.cpp", &format!("#define M0\n{doubling}M40")).report.input_errors;
    assert!(
        matches!(&errors[..], [error] if error.message.contains("macros expand")),
        "{errors:?}"
    );
}

#[test]
fn deep_nesting_fits_the_default_stack_of_a_thread() {
    let deep = |open: &str, core: &str, close: &str| {
        format!("{}{core}{}", open.repeat(3000), close.repeat(3000))
    };
    let cpp = [
        format!("int x = {};", deep("(", "1", ")")),
        format!("int x = {};", deep("1 + ", "1", "")),
        format!("int x = {};", deep("f(", "1", ")")),
        format!("int x = {};", deep("ID(", "1", ")")),
        deep("{", "", "}"),
        deep("if (argc) ", ";", ""),
        deep("[&] { ", "", "}();"),
        deep("struct S { ", "", "} s;"),
        format!("{} v;", deep("std::vector<", "int", ">")),
        "f(1);".to_owned(),
        "struct R { R() { R inner; } ~R() { R inner; } }; R r;".to_owned(),
        "struct L { std::shared_ptr<L> next; }; std::shared_ptr<L> head; for (int i = 0; i < 2000; i++) { aclrtSetDevice(0); auto n = std::make_shared<L>(); n->next = head; head = n; }".to_owned(),
        "spawn();".to_owned(),
    ];
    let python = [
        format!("x = {}", deep("(", "1", ")")),
        format!("x = {}", deep("[", "", "]")),
        format!("x = {}", deep("lambda: ", "1", "")),
        "def f(n):\n    with n:\n        for i in [1]:\n            try:\n                return [f(1) for _ in [1]]\n            finally:\n                pass\nf(1)".to_owned(),
        "def g():\n    for x in g():\n        yield x\nlist(g())".to_owned(),
        "class A:\n    @property\n    def x(self):\n        return self.x\n    def __init__(self):\n        self.x\n        A()\nA()".to_owned(),
    ];
    let run = move || {
        let before = "#define ID(x) x\nint f(int n) { return f(n + 1) + 1; } void spawn() { std::thread(spawn).join(); }";
        for body in cpp {
            assert!(check_main(before, &body).report.summary.calls >= 4, "{body:.40}");
        }
        for body in python {
            assert_eq!(
                check_source("a.py", &format!("acl.init()\n{body}\n")).report.summary.calls,
                1,
                "{body:.40}"
            );
        }
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(run).unwrap().join().unwrap();
}

#[test]
fn mangled_programs_give_findings_inside_their_text() {
    let seeds: u64 = std::env::var("ACLGUARD_SEEDS").map_or(16, |count| count.parse().unwrap());
    for (name, text) in all_programs() {
        let words: Vec<_> =
            text.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_').collect();
        for seed in 0..seeds {
            let (mut random, mut words) = (fastrand::Rng::with_seed(seed), words.clone());
            for _ in 0..random.usize(1..12) {
                let (one, other) = (random.usize(..words.len()), random.usize(..words.len()));
                match random.u8(..4) {
                    0 => _ = words.remove(one),
                    1 => words.swap(one, other),
                    2 => words[one] = words[other],
                    _ => words.insert(
                        one,
                        random
                            .choice([
                                "-9223372036854775807 ",
                                "-1 ",
                                "...",
                                "é",
                                "\n",
                                "&",
                                "*",
                                "#",
                            ])
                            .unwrap(),
                    ),
                }
            }
            let mangled = words.concat();
            for finding in check_source(&name, &mangled).findings {
                let line = mangled.lines().nth(finding.place.line - 1);
                assert_eq!(line, Some(&*finding.place.text), "{name}, seed {seed}");
            }
        }
    }
}
