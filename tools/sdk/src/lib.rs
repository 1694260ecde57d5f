//! The headers, the Python package and the scripts of the stand-in toolkit. Not part of the public API.
#![forbid(unsafe_code)]
#![doc(hidden)]

mod headers;
mod types;

use std::path::Path;
use std::{fs, io};

/// Below the toolkit's root.
pub const PYTHON_FOLDER: &str = "python/site-packages";

/// Where CANN keeps its operators, below the root.
pub const OPERATORS_FOLDER: &str = "opp";

/// The file that tells a stand-in toolkit's root from a real one.
pub const MARKER: &str = "aclguard-stand-in.txt";

macro_rules! python_files {
    ($($name:literal)*) => { [$(($name, include_str!(concat!("../python/acl/", $name)))),*] };
}

fn write(path: &Path, text: &str) -> io::Result<()> {
    path.parent().into_iter().try_for_each(fs::create_dir_all)?;
    fs::write(path, text)
}

pub fn write_headers(include: &Path) -> io::Result<()> {
    write(&include.join("aclnn/opdev/fp16_t.h"), include_str!("../files/fp16_t.h"))?;
    write(&include.join("securec.h"), include_str!("../files/securec.h"))?;
    headers::all().try_for_each(|(path, text)| write(&include.join(path), &text))
}

/// Writes the package `acl` into `folder`.
pub fn write_python(folder: &Path) -> io::Result<()> {
    let files = python_files! {
        "__init__.py" "_callbacks.py" "_native.py" "_top.py" "mdl.py" "media.py" "op.py" "prof.py"
        "py.typed" "rt.py" "util.py"
    };
    files.into_iter().try_for_each(|(name, text)| write(&folder.join("acl").join(name), text))
}

/// Makes the folders without which torch_npu takes a toolkit for broken.
pub fn write_folders(root: &Path) -> io::Result<()> {
    let folders = ["compiler", "runtime", OPERATORS_FOLDER];
    folders.into_iter().try_for_each(|folder| fs::create_dir_all(root.join(folder)))
}

/// One word of the shell.
fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// `root` must be absolute.
pub fn write_scripts(root: &str) -> io::Result<()> {
    let script = include_str!("../files/set_env.sh").replace("@ROOT@", &quoted(root));
    let files = [
        ("set_env.sh", &*script),
        ("bin/setenv.bash", &script),
        (
            "compiler/tikcpp/ascendc_kernel_cmake/ascendc.cmake",
            include_str!("../files/ascendc.cmake"),
        ),
    ];
    files.into_iter().try_for_each(|(path, text)| write(&Path::new(root).join(path), text))
}

/// The text of an `npu-smi` that names the chip, such as `Ascend910B1`.
pub fn npu_smi(chip: &str) -> String {
    include_str!("../files/npu-smi").replace("@CHIP@", &quoted(chip))
}
