//! `aclguard doctor` on C libraries that stand in for CANN.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::process::Command;

use fake_cann::Fake;
use tempfile::tempdir;

/// The exit status, the standard output and the standard error.
type Answer = (i32, String, String);

fn doctor(library: Option<&Path>, variables: &[(&str, &str)]) -> Answer {
    let mut command = Command::new(env!("CARGO_BIN_EXE_aclguard"));
    command.arg("doctor").env_clear().envs(variables.iter().copied());
    command.args(library.iter().flat_map(|path| [Path::new("--library"), path]));
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

fn doctor_on(fake: Fake, variables: &[(&str, &str)]) -> Answer {
    let root = tempdir().unwrap();
    fake.install(root.path(), "lib64/libascendcl.so");
    doctor(Some(root.path()), variables)
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

#[test]
fn a_working_install_is_described() {
    let (status, out, err) = doctor_on(Fake::Recent, &[]);
    assert_eq!((status, err.as_str()), (0, ""));
    assert_has(
        &out,
        &[
            "/lib64/libascendcl.so\nversion   AscendCL 1.22.333\n",
            "chip      Ascend310P3 (known to aclguard)\nrun mode  host (",
            "devices   3\n",
            "  yes     waits with a timeout\n",
            "  no      graph capture: lacks aclmdlRICaptureBegin, ",
            "  no      models\n",
            "libacl_mdl.so: does not exist\n",
        ],
    );
}

#[test]
fn no_device_is_opened_and_the_runtime_is_not_started() {
    let (_, _, calls) = doctor_on(Fake::Recent, &[("FAKE_CANN_TRACE", "1")]);
    assert_eq!(
        calls,
        "aclrtGetVersion()\naclrtGetSocName()\naclrtGetRunMode()\naclrtGetDeviceCount()\n"
    );
}

#[test]
fn an_old_install_and_a_new_chip_are_usable() {
    let (status, out, _) = doctor_on(Fake::Old, &[("FAKE_CANN_SOC", "Ascend2000")]);
    assert_eq!(status, 0);
    assert_has(
        &out,
        &[
            "Ascend2000 (aclguard does not know",
            "  yes     memory\n",
            "  no      polling: lacks aclrtStreamQuery, aclrtQueryEventStatus\n",
            "  no      host functions: lacks aclrtLaunchHostFunc\n",
        ],
    );
}

#[test]
fn the_further_libraries_are_listed_or_explained() {
    let root = tempdir().unwrap();
    Fake::Recent.install(root.path(), "libacl_rt.so");
    Fake::Companion.install(root.path(), "libacl_mdl.so");
    Fake::Companion.install(root.path(), "libacl_prof.so");
    fs::write(root.path().join("libacl_dvpp.so"), "not a library").unwrap();
    let (_, out, _) = doctor(Some(root.path()), &[]);
    assert_has(
        &out,
        &[
            "/libacl_mdl.so\nversion",
            "  partly  models: lacks aclmdlLoadFromFile, aclmdlLoadFromMem, aclmdlGetDesc, aclmdlExecuteAsync,",
            "  no      profiling\n",
            "libacl_dvpp.so: failed to load: ",
        ],
    );
}

#[test]
fn a_missing_driver_is_a_failure_with_the_runtimes_words() {
    let (status, out, err) = doctor_on(Fake::Recent, &[("FAKE_CANN_NO_DRIVER", "1")]);
    assert_eq!(status, 1);
    assert_has(
        &out,
        &["devices   unknown: the runtime returned 507899", "the driver is not loaded"],
    );
    assert_has(&err, &["error: CANN finds no device"]);
}

#[test]
fn a_wrong_path_is_not_replaced_by_the_usual_places() {
    let root = tempdir().unwrap();
    Fake::Recent.install(root.path(), "lib64/libascendcl.so");
    let variables = [("ASCEND_HOME_PATH", root.path().to_str().unwrap())];
    assert_eq!(doctor(None, &variables).0, 0);
    let (status, out, err) = doctor(Some(&root.path().join("absent")), &variables);
    assert_eq!((status, out.as_str()), (1, ""));
    assert_has(&err, &["/absent: does not exist\nhelp: "]);
}

#[test]
fn a_stub_on_the_library_path_does_not_replace_the_real_runtime() {
    let root = tempdir().unwrap();
    let devlib = root.path().join("devlib");
    Fake::Split.install(&devlib, "libacl_rt.so");
    let forwarder = Fake::Forwarder.install(root.path(), "lib64/libascendcl.so");
    let variables = [("LD_LIBRARY_PATH", devlib.to_str().unwrap())];

    let (status, _, err) = doctor(Some(&forwarder), &variables);
    assert_eq!(status, 1);
    assert_has(&err, &["libascendcl.so: skipped: it leads to the link stub "]);

    Fake::Split.install(root.path(), "lib64/libacl_rt.so");
    assert_eq!(doctor(Some(&forwarder), &variables).0, 0);
}

#[test]
fn with_only_stubs_every_place_is_listed() {
    if doctor(None, &[]).1.starts_with("library") {
        // Unlike `eprintln!`, this is shown for a test that passes.
        return writeln!(io::stderr(), "skipped: CANN is installed").unwrap();
    }
    let root = tempdir().unwrap();
    let devlib = root.path().join("devlib");
    Fake::Recent.install(&devlib, "libascendcl.so");
    let variables =
        [("LD_LIBRARY_PATH", devlib.to_str().unwrap()), ("ASCEND_HOME_PATH", "/absent")];
    let (status, out, err) = doctor(None, &variables);
    assert_eq!((status, out.as_str()), (1, ""));
    assert_has(
        &err,
        &[
            "error: cannot find CANN's AscendCL library; looked in:\n  /absent: does not exist\n",
            "/devlib/libascendcl.so: skipped: a link stub",
            "\n  /usr/local/Ascend/cann",
            "\n  libascendcl.so: skipped: it leads to the link stub ",
            "\n  libacl_rt.so: failed to load: ",
        ],
    );
}
