//! The files that options name: what is replaced, and what is kept.

use crate::whole::script;

const OPTIONS: [&str; 3] = ["--json", "--sarif", "--trace"];

#[test]
fn a_file_that_is_no_earlier_output_of_that_kind_is_refused_and_kept() {
    let run = script(
        r#"build race
        "$2" run --mock --json json --sarif sarif --trace trace ./race || true
        "$2" check --timeline timeline trace >/dev/null || true
        echo 'print(1)' > app.py; echo '{"rule": 1}' > own.json; echo 'aclInit(NULL);' > own.acl
        echo '{"displayTimeUnit":"ms","traceEvents":[{"ph":"X"}]}' > profile
        for kind in json sarif trace timeline; do
            for file in race app.py own.json own.acl profile json sarif trace timeline; do
                cp $file before; status=0
                case $kind in
                    timeline) "$2" check --timeline $file trace >/dev/null || status=$? ;;
                    *) "$2" run --mock --$kind $file -- ./race || status=$? ;;
                esac
                if [ $status != 2 ]; then echo "$kind replaces $file"; else cmp before $file; fi
            done
        done"#,
    );
    let expected = ["json", "sarif", "trace", "timeline"].map(|it| format!("{it} replaces {it}\n"));
    assert_eq!((run.status, &run.stdout), (0, &expected.concat()));
    run.assert_says(
        "cannot write race: it is not an earlier output of `--json`, and is left as it is",
    );
}

#[test]
fn a_run_that_cannot_start_keeps_the_earlier_files_and_makes_none() {
    for option in OPTIONS {
        let run = script(&format!(
            r#"build race
            "$2" run --mock {option} old ./race || cp old before
            "$2" run --mock {option} old ./absent || "$2" run --mock {option} new ./absent || cmp old before
            test -s old; ls"#
        ));
        assert_eq!((run.status, &*run.stdout), (0, "before\nold\nrace\n"));
    }
}

#[test]
fn devices_pipes_and_our_own_streams_are_written_to() {
    let run = script(
        r#"build race; mkfifo pipe; cat pipe > piped & echo first > log
        "$2" run --mock --json pipe --sarif /dev/null ./race || wait
        "$2" run --mock --json /dev/stdout ./race >> log || true
        head -1 log; grep -c race-streams piped log"#,
    );
    assert_eq!(run.stdout, "first\npiped:1\nlog:1\n");
}

#[test]
fn two_options_cannot_share_a_file() {
    let run = script(r#""$2" run --json out --sarif ./out --mock echo started || ls"#);
    assert_eq!(run.stdout, "");
    run.assert_says("`--json` and `--sarif` name the same file");
}

#[test]
fn only_an_earlier_runs_further_traces_are_removed() {
    let run = script(
        r#"build race
        "$2" run --mock --trace t.acl sh -c './race; ./race; ./race' || ls *.acl
        echo 'aclInit(NULL);' > t.2.acl
        "$2" run --mock --trace t.acl ./race || ls *.acl
        "$2" run --mock --trace t.acl sh -c './race; ./race' || echo $?
        cat t.2.acl"#,
    );
    assert_eq!(run.stdout, "t.2.acl\nt.3.acl\nt.acl\nt.2.acl\nt.acl\n2\naclInit(NULL);\n");
}

#[test]
fn a_baseline_a_comment_and_a_file_of_options_serve_a_run() {
    let run = script(
        r#"build race
        status() { "$aclguard" run "$@" && echo 0 || echo $?; }; aclguard=$2
        echo 'mock = true' > aclguard.toml
        status ./race
        status --write-baseline known.json ./race
        status --baseline known.json ./race
        printf 'int aclInit(char *), aclFinalize();\nint main() {\naclInit(0);\naclInit(0); %s\naclFinalize();\n}\n' \
            '// aclguard: allow(init-repeat)' > twice.c
        ${CC:-cc} -g twice.c -o twice -L"$ASCEND_HOME_PATH/lib64" -lascendcl
        status --deny-warnings ./twice"#,
    );
    assert_eq!(run.stdout, "1\n0\n0\n0\n");
    run.assert_says("1 in the baseline");
    run.assert_says("1 allowed");
}
