//! The backend on libraries that it loads.
#![cfg(feature = "std")]

mod common;

use std::os::unix::fs::symlink;
use std::path::Path;
use std::{env, fs, mem};

use aclguard_hal::table::Header;
use aclguard_hal::{Devices, Hal, HalError};
use aclguard_hal_ascend::Ascend;
use common::operators::{self, OperatorControls};
use common::{Rig, every_call, function_in};
use fake_cann::Fake;
use tempfile::tempdir;

/// # Safety
///
/// `F` must be the function's pointer type.
unsafe fn function<F>(npu: &Ascend, name: &str) -> F {
    // SAFETY: the caller vouches for the type.
    unsafe { mem::transmute_copy(&npu.symbol(name).unwrap()) }
}

fn with_rig(fake: Fake, check: impl FnOnce(Rig)) {
    let root = tempdir().unwrap();
    let npu = Ascend::load_from(fake.install(root.path(), "any-name.so")).unwrap();
    // SAFETY: the fields have the types of these functions.
    check(unsafe {
        Rig {
            last_call: function(&npu, "fake_last_call"),
            answer: function(&npu, "fake_answer"),
            set_message: function(&npu, "fake_set_message"),
            thread: function(&npu, "fake_thread"),
            npu,
        }
    });
}

fn failure(path: &Path) -> String {
    Ascend::load_from(path).unwrap_err().to_string()
}

#[test]
fn every_argument_arrives() {
    with_rig(Fake::Whole, |rig| rig.check_arguments(false));
}

#[test]
fn codes_statuses_nulls_and_messages_come_back() {
    with_rig(Fake::Whole, |rig| rig.check_answers());
}

#[test]
fn a_missing_function_fails_only_the_calls_that_need_it() {
    with_rig(Fake::Old, |rig| rig.check_arguments(true));
}

#[test]
fn operators_arrive_and_leave_no_object_behind() {
    with_rig(Fake::Whole, |rig| {
        // SAFETY: the fields have the types of these functions.
        let controls = unsafe {
            OperatorControls {
                calls: function(&rig.npu, "fake_operator_calls"),
                restart: function(&rig.npu, "fake_restart_operators"),
            }
        };
        controls.check(&rig);
    });
}

#[test]
fn the_library_of_operators_is_optional_and_loaded_by_the_first_of_them() {
    let root = tempdir().unwrap();
    Fake::Split.install(root.path(), "libacl_rt.so");
    let npu = Ascend::load_from(root.path()).unwrap();
    assert_eq!(operators::run(&npu, &operators::SUM), Err(HalError::Unsupported("aclnnAdd")));
    assert_eq!(npu.device_count(), Ok(3));

    let library = Fake::Operators.install(root.path(), "libopapi.so");
    let npu = Ascend::load_from(root.path()).unwrap();
    assert!(!npu.libraries().contains(&library));
    assert_eq!(operators::run(&npu, &operators::SUM), Ok(()));
    assert!(npu.libraries().contains(&library));
}

#[test]
fn threads_share_the_backend() {
    fn count_elsewhere(npu: impl Hal + Send + Sync + 'static) -> u32 {
        std::thread::spawn(move || npu.device_count()).join().unwrap().unwrap()
    }
    with_rig(Fake::Recent, |rig| assert_eq!(count_elsewhere(rig.npu), 3));
}

#[test]
fn every_layout_of_a_root_is_found() {
    let platform = format!("{}-linux/lib64/libascendcl.so", env::consts::ARCH);
    for file in [
        "libascendcl.so",
        "lib64/libascendcl.so",
        "lib64/libacl_rt.so",
        &platform,
        "runtime/lib64/libascendcl.so",
        "acllib/lib64/libascendcl.so",
    ] {
        let root = tempdir().unwrap();
        let library = Fake::Recent.install(root.path(), file);
        assert_eq!(Ascend::load_from(root.path()).unwrap().libraries()[0], library);
    }
}

#[test]
fn stubs_are_skipped() {
    let root = tempdir().unwrap();
    for file in [
        "devlib/libascendcl.so",
        "devlib/linux/aarch64/libacl_rt.so",
        "runtime/lib64/stub/libascendcl.so",
        "lib64/libacl_prof.so",
    ] {
        let stub = Fake::Recent.install(root.path(), file);
        assert!(failure(&stub).contains("a link stub"), "{file}");
    }
    assert!(failure(&root.path().join("devlib")).contains("a link stub"));
    symlink("../devlib/libascendcl.so", root.path().join("lib64/libascendcl.so")).unwrap();
    assert!(failure(root.path()).contains("a link stub"));
}

#[test]
fn an_install_somewhere_under_a_folder_called_stub_is_real() {
    let root = tempdir().unwrap();
    let library = Fake::Recent.install(root.path(), "stub/cann/lib64/libascendcl.so");
    assert_eq!(Ascend::load_from(library).unwrap().device_count(), Ok(3));
}

#[test]
fn a_failure_names_each_place_and_its_problem() {
    let root = tempdir().unwrap();
    let (root, shown) = (root.path(), root.path().display());
    let heading = "cannot find CANN's AscendCL library; looked in:";
    assert_eq!(failure(&root.join("x")), format!("{heading}\n  {shown}/x: does not exist"));
    assert_eq!(
        failure(root),
        format!("{heading}\n  {shown}: has no libascendcl.so or libacl_rt.so")
    );
    assert!(failure(Path::new("")).contains("does not exist"));
    assert!(failure(Path::new("a\0b")).contains("does not exist"));

    fs::write(root.join("libascendcl.so"), "not a library\n".repeat(10)).unwrap();
    Fake::Companion.install(root, "lib64/libascendcl.so");
    let text = failure(root);
    assert!(text.contains(&format!("{shown}/libascendcl.so: failed to load: ")), "{text}");
    assert!(text.contains("invalid ELF header"), "{text}");
    assert!(text.ends_with("lib64/libascendcl.so: has no aclInit"), "{text}");
}

#[test]
fn a_forwarding_library_finds_the_runtime_beside_it() {
    let root = tempdir().unwrap();
    let forwarder = Fake::Forwarder.install(root.path(), "libascendcl.so");
    Fake::Split.install(root.path(), "libacl_rt.so");
    let npu = Ascend::load_from(&forwarder).unwrap();
    assert_eq!((npu.libraries()[0].clone(), npu.device_count()), (forwarder, Ok(3)));
}

#[test]
fn each_companion_is_loaded_when_first_needed() {
    let root = tempdir().unwrap();
    let mut loaded = vec![Fake::Recent.install(root.path(), "libacl_rt.so")];
    let companions = [
        ("libacl_mdl.so", "aclmdlExecute", 1),
        ("libmsprofiler.so", "aclprofStart", 2),
        ("libacl_dvpp.so", "acldvppMalloc", 3),
        ("libopapi.so", "aclnnAdd", 4),
    ];
    let paths = companions.map(|(file, ..)| Fake::Companion.install(root.path(), file));
    let npu = Ascend::load_from(root.path()).unwrap();
    assert!(!npu.libraries().contains(&paths[3]));
    for ((_, name, answer), path) in companions.into_iter().zip(paths) {
        // SAFETY: the companion's functions have this type.
        assert_eq!(unsafe { function::<extern "C" fn() -> i32>(&npu, name) }(), answer);
        loaded.push(path);
    }
    assert_eq!(npu.libraries(), loaded);

    let text = npu.symbol("aclnnAbsent").unwrap_err().to_string();
    assert!(text.contains("libnnopbase.so: does not exist"), "{text}");
    assert!(text.contains("libopapi.so: has no aclnnAbsent"), "{text}");
    assert!(npu.symbol("acl\0Init").is_err());
}

#[test]
fn a_missing_library_fails_only_the_calls_that_need_it() {
    for (fake, file, lacking) in [
        (Fake::Models, "libacl_mdl.so", &[Header::Prof][..]),
        (Fake::Profiler, "libmsprofiler.so", &[Header::BaseMdl, Header::Mdl]),
    ] {
        let root = tempdir().unwrap();
        let runtime = Fake::Split.install(root.path(), "libacl_rt.so");
        let companion = fake.install(root.path(), file);
        let npu = Ascend::load_from(root.path()).unwrap();
        assert!(!npu.libraries().contains(&companion));
        for (call, arrives, returns) in every_call() {
            let function = function_in(arrives).signature();
            let is_missing = lacking.contains(&function.header);
            let expected =
                if is_missing { Err(HalError::Unsupported(function.name)) } else { Ok(returns) };
            assert_eq!(call(&npu), expected, "{arrives}");
        }
        assert_eq!(npu.libraries(), [runtime, companion]);
    }
}

#[test]
fn a_library_outlives_the_backend() {
    let root = tempdir().unwrap();
    let npu = Ascend::load_from(Fake::Recent.install(root.path(), "libascendcl.so")).unwrap();
    // SAFETY: the function has this type.
    let finalize = unsafe { function::<extern "C" fn() -> i32>(&npu, "aclFinalize") };
    drop(npu);
    assert_eq!(finalize(), 0);
}
