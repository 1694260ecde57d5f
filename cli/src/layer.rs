//! The layer, which `run` and `sdk` need.

use std::env;
use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use aclguard_layer_protocol::LAYER_FILE;

const LAYER_VARIABLE: &str = "ACLGUARD_LAYER";
/// It is empty in a checkout's debug build.
static BUILT_IN: &[u8] = include_bytes!(env!("ACLGUARD_BUILT_LAYER"));

pub enum Layer {
    BuiltIn,
    File(PathBuf),
}

fn is_shared_library(path: &Path) -> bool {
    let mut magic = [0; 4];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && magic == *b"\x7FELF"
}

impl Layer {
    pub fn find() -> Result<Self, String> {
        if let Some(path) = env::var_os(LAYER_VARIABLE).filter(|path| !path.is_empty()) {
            let found = fs::canonicalize(&path).ok().filter(|path| is_shared_library(path));
            return found.map(Self::File).ok_or_else(|| {
                format!("{LAYER_VARIABLE} is {}, which is no shared library", path.display())
            });
        }
        if !BUILT_IN.is_empty() {
            return Ok(Self::BuiltIn);
        }
        let beside = env::current_exe().map(|command| command.with_file_name(LAYER_FILE));
        beside.ok().filter(|path| is_shared_library(path)).map(Self::File).ok_or_else(|| {
            format!(
                "this debug build needs {LAYER_FILE} beside it; run `cargo build -p aclguard-layer`, or build with `--release`"
            )
        })
    }

    pub fn copy_to(&self, path: &Path) -> io::Result<()> {
        match self {
            Self::BuiltIn => fs::write(path, BUILT_IN)?,
            Self::File(file) => _ = fs::copy(file, path)?,
        }
        fs::set_permissions(path, Permissions::from_mode(0o755))
    }
}
