//! Whole programs, built against the stand-in toolkit as a user would.

use std::fs;

use aclguard_model_file::{Builder, DataType, Tensor};

use crate::rig::{Run, line_of};
use crate::sdk::{SDK, in_toolkit};

/// Runs a shell's script, in which `build NAME FLAGS` compiles a program, and `$2` is the command.
pub fn script(script: &str) -> Run {
    let build = r#"programs=$1/whole
        build() { name=$1; shift; ${CC:-cc} -g "$programs/$name.c" -o $name "$@" -pthread \
            -I"$ASCEND_HOME_PATH/include" -L"$ASCEND_HOME_PATH/lib64" -lascendcl; }"#;
    in_toolkit(&SDK, &format!("{build}\n{script}"))
}

#[test]
fn physical_chunks_hold_no_descriptor_and_count_against_the_memory() {
    let run = |options| {
        script(&format!(
            r#"build chunks; ulimit -n 256; "$2" run --mock --json run.json {options} ./chunks"#
        ))
    };
    let roomy = run("");
    assert_eq!((roomy.status, roomy.rules(), &*roomy.stdout), (1, vec!["race-streams"], ""));
    assert!(run("--memory 1000").stdout.starts_with("chunk 50: 207001 "));
}

#[test]
fn a_pool_takes_ram_only_where_it_is_touched() {
    let run = script(r#"build untouched; "$2" run --mock ./untouched"#);
    assert_eq!(run.status, 0);
    let kibibytes: u64 = run.stdout.trim().parse().unwrap();
    assert!(kibibytes < 100_000, "{kibibytes}");
    assert_eq!(
        script(r#"build untouched; "$2" run --mock --soc Ascend910B4 ./untouched"#).status,
        3
    );
}

#[test]
fn the_cpu_is_watched_with_and_without_the_command() {
    let run = script(r#"build host-access; "$2" run --mock --json run.json ./host-access"#);
    assert_eq!(run.findings[0]["line"], 9);
    let mut rules = run.rules();
    rules.sort_unstable();
    rules.dedup();
    assert_eq!((run.status, rules), (1, vec!["cpu-device-memory", "race-host"]));
    script("build host-access; ./host-access").assert_says("error[race-host]");
}

#[test]
fn a_main_that_ends_in_pthread_exit_ends() {
    assert_eq!(
        script(r#"build pthread-exit; "$2" run --mock timeout -s KILL 60 ./pthread-exit"#).status,
        0
    );
}

#[test]
fn watching_forwards_every_argument() {
    let run = script(
        r#"for name in aclnnTransQuantParam aclnnOfTheUsersOwn; do
            ${CC:-cc} -DaclnnTransQuantParam=$name -shared -fPIC "$programs/six-arguments-library.c" -o libascendcl.so
            ${CC:-cc} -DaclnnTransQuantParam=$name "$programs/six-arguments.c" -L. -lascendcl
            ASCEND_HOME_PATH= LD_LIBRARY_PATH=. "$2" run ./a.out
        done"#,
    );
    assert_eq!((run.status, run.stdout.matches("ret 0\n").count()), (0, 2));
}

#[test]
#[ignore = "needs the compiler's sanitizers"]
fn a_sanitizer_reports_the_programs_bugs_and_nothing_of_ours() {
    for (sanitizer, report) in [("address", "heap-buffer-overflow"), ("thread", "data race")] {
        let run = |name: &str, argument: &str| {
            // ThreadSanitizer cannot cope with the address randomization of some kernels.
            script(&format!(
                r#"build {name} -fsanitize={sanitizer}; "$2" run --mock setarch -R ./{name} {argument}"#
            ))
        };
        for right in [run("sanitized", ""), run("sanitized-callback", "")] {
            assert_eq!((right.status, right.stderr.lines().count()), (0, 1));
        }
        run("sanitized-callback", "bug").assert_says(report);
    }
}

#[test]
#[ignore = "needs Python"]
fn the_workers_of_a_finalized_script_are_checked() {
    let run =
        script(r#""$2" run --mock --deny-warnings --json run.json python3 -B "$programs/pool.py""#);
    assert_eq!((run.status, run.rules()[0]), (1, "race-streams"));
    assert_eq!(run.findings[0]["line"], line_of("whole/pool.py", "the race"));
}

#[test]
fn a_source_line_in_gbk_is_shown_as_it_was_written() {
    let run = script(
        r#"sed "s|race-streams|$(printf '\276\272\325\371')|" "$programs/race.c" > gbk.c
        programs=. build gbk; "$2" run --mock ./gbk"#,
    );
    run.assert_says("/* 竞争 */");
}

#[test]
fn stand_in_outputs_are_counted_and_an_unusable_twin_fails_the_load() {
    let folder = tempfile::tempdir().unwrap();
    let tensor = |name| Tensor::new(name, DataType::FLOAT, [4]);
    let model = folder.path().join("net.om");
    fs::write(&model, Builder::new("net").input(tensor("x")).output(tensor("y")).build()).unwrap();
    let run = || {
        script(&format!(r#"build infer; "$2" run --mock --sarif s ./infer '{}'"#, model.display()))
    };

    let counted = "2 model runs gave stand-in outputs, for lack of an ONNX twin";
    let alone = run();
    assert_eq!(alone.status, 0);
    alone.assert_says(counted);
    assert!(alone.read("s").contains(counted));

    fs::write(model.with_extension("onnx"), "no model").unwrap();
    let beside = run();
    assert_eq!(beside.status, 3);
    beside.assert_says("aclguard: aclmdlLoadFromFile returned 200006");
    beside.assert_says("net.onnx");
}

#[test]
fn a_failed_task_is_announced_before_the_next_callback_runs() {
    let run = script(r#"build exception; "$2" run --mock --fail-task 1:507015 ./exception"#);
    assert_eq!(run.stdout, "device 1: 507015\nnext\n507015\n");
}

#[test]
fn two_streams_of_one_line_do_not_share_a_name() {
    script(r#"build race; "$2" run --mock ./race"#).assert_says(
        "the other stream of line 6 writes the device memory of line 7 while the stream of line 6",
    );
}
