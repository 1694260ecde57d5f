//! The command, with the layer that Cargo built for these tests, or the one for another machine that
//! `ACLGUARD_TEST_LAYER` names.

use std::path::{Path, PathBuf};
use std::process::Command;

pub fn layer() -> PathBuf {
    let own = Path::new(env!("CARGO_BIN_EXE_aclguard")).with_file_name("deps/libaclguard_layer.so");
    std::env::var_os("ACLGUARD_TEST_LAYER").map_or(own, PathBuf::from)
}

pub fn aclguard(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_aclguard"));
    command.current_dir(folder).env("ACLGUARD_LAYER", layer());
    command
        .env_remove("CLICOLOR_FORCE")
        .env_remove("LD_LIBRARY_PATH")
        .env_remove("ASCEND_HOME_PATH");
    command
}
