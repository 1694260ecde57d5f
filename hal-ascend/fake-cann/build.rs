//! Compiles the libraries with the target's C compiler.

use std::env;

/// Each library's name, source and further arguments. None has a name of CANN's, because Cargo puts
/// their folder on the `LD_LIBRARY_PATH` of tests.
const LIBRARIES: &[(&str, &str, &[&str])] = &[
    ("fake_recent", "runtime.c", &[]),
    ("fake_old", "runtime.c", &["-DOLD"]),
    ("fake_whole", "whole.c", &[]),
    ("fake_split", "whole.c", &["-DSPLIT", "-Wl,-soname,libacl_rt.so"]),
    ("fake_models", "models.c", &[]),
    ("fake_profiler", "profiler.c", &[]),
    ("fake_media", "media.c", &[]),
    ("fake_operators", "operators.c", &[]),
    ("fake_forwarder", "companion.c", &["-Wl,--no-as-needed", "-lfake_split"]),
    ("fake_companion", "companion.c", &["-DCOMPANION"]),
];

fn main() {
    println!("cargo::rerun-if-changed=src");
    let folder = env::var("OUT_DIR").expect("Cargo sets OUT_DIR");
    println!("cargo::rustc-link-search=native={folder}");
    for (name, source, arguments) in LIBRARIES {
        let mut command = cc::Build::new().pic(true).get_compiler().to_command();
        command.args(["-shared", &format!("src/{source}"), "-L", &folder]).args(*arguments);
        let status = command.arg("-o").arg(format!("{folder}/lib{name}.so")).status();
        assert!(status.expect("the tests need a C compiler").success(), "cannot build {name}");
    }
}
