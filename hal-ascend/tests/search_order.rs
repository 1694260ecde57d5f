//! The order in which `Ascend::load` searches. It changes the environment, so it has the process to
//! itself.
#![cfg(feature = "std")]

use std::{env, fs};

use aclguard_hal_ascend::Ascend;
use fake_cann::Fake;

#[test]
fn each_place_is_used_once_those_before_it_are_empty() {
    let root = tempfile::tempdir().unwrap();
    let root = root.path();
    let library_path = ["devlib", "absent", "first", "second"].map(|folder| root.join(folder));
    // SAFETY: no other thread uses the environment.
    unsafe {
        env::set_var("ASCEND_HOME_PATH", root.join("home-path"));
        env::set_var("ASCEND_TOOLKIT_HOME", root.join("toolkit-home"));
        env::set_var("ASCEND_INSTALL_PATH", root.join("install-path"));
        env::set_var("LD_LIBRARY_PATH", env::join_paths(library_path).unwrap());
        env::set_var("HOME", root);
    }
    Fake::Recent.install(root, "devlib/libascendcl.so");
    let libraries = [
        "home-path/lib64/libascendcl.so",
        "home-path/lib64/libacl_rt.so",
        "toolkit-home/lib64/libascendcl.so",
        "install-path/lib64/libascendcl.so",
        "first/libacl_rt.so",
        "second/libascendcl.so",
        "Ascend/cann/lib64/libascendcl.so",
        "Ascend/ascend-toolkit/latest/lib64/libascendcl.so",
        "Ascend/nnrt/latest/lib64/libascendcl.so",
        "Ascend/nnae/latest/lib64/libascendcl.so",
    ];
    for library in libraries.map(|file| Fake::Recent.install(root, file)) {
        assert_eq!(Ascend::load().unwrap().libraries()[0], library);
        fs::remove_file(library).unwrap();
    }
}
