//! Finds the layer, which `run` and `sdk` need.

use std::env;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use aclguard_layer_protocol::LAYER_FILE;

const LAYER_VARIABLE: &str = "ACLGUARD_LAYER";

fn is_shared_library(path: &Path) -> bool {
    let mut magic = [0; 4];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && magic == *b"\x7FELF"
}

pub fn find() -> Result<PathBuf, String> {
    if let Some(path) = env::var_os(LAYER_VARIABLE).filter(|path| !path.is_empty()) {
        let found = fs::canonicalize(&path).ok().filter(|path| is_shared_library(path));
        return found.ok_or_else(|| {
            format!("{LAYER_VARIABLE} is {}, which is no shared library", path.display())
        });
    }
    let command = env::current_exe()
        .map_err(|error| format!("cannot find this command's folder: {error}"))?;
    let folder = command.parent().unwrap_or(Path::new("."));
    // Beside it in a build or after `cargo install`, and in `lib` in the archive.
    let places = [folder.join(LAYER_FILE), folder.join("../lib").join(LAYER_FILE)];
    places.into_iter().find(|path| is_shared_library(path)).ok_or_else(|| {
        format!(
            "this needs {LAYER_FILE}; in aclguard's source, run `cargo build --release -p aclguard-layer && cp target/release/{LAYER_FILE} '{}'`",
            folder.display()
        )
    })
}
