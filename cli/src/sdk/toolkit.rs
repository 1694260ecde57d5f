//! Writes the stand-in toolkit, in the vendor's layout.

use std::env::consts::ARCH;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{self, Path};
use std::{fs, io};

use aclguard_core::Chip;
use aclguard_layer_protocol::{LAYER_FILE, VENDOR_LIBRARIES};
use aclguard_sdk::{MARKER, PYTHON_FOLDER};

use super::Arguments;
use crate::layer::Layer;

/// A linker script that adds nothing, since the functions of our `securec.h` are inline.
const C_SEC: &str = "/* Written by `aclguard sdk`. The functions of securec.h are inline. */\n";

fn is_foreign(root: &Path) -> io::Result<bool> {
    match fs::read_dir(root) {
        Ok(mut entries) => Ok(entries.next().is_some() && !root.join(MARKER).is_file()),
        Err(error) if error.kind() == NotFound => Ok(false),
        Err(error) => Err(error),
    }
}

fn link(target: &str, path: &Path) -> io::Result<()> {
    path.parent().into_iter().try_for_each(fs::create_dir_all)?;
    if path.is_symlink() {
        fs::remove_file(path)?;
    }
    symlink(target, path)
}

fn write_libraries(layer: &Layer, folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    // Renamed into place, since a running program may have the former one mapped.
    let copy = tempfile::NamedTempFile::new_in(folder)?;
    layer.copy_to(copy.path())?;
    copy.persist(folder.join(LAYER_FILE))?;
    fs::write(folder.join("libc_sec.so"), C_SEC)?;
    link("../libc_sec.so", &folder.join("stub/libc_sec.so"))?;
    VENDOR_LIBRARIES.iter().try_for_each(|name| {
        link(LAYER_FILE, &folder.join(name))?;
        link(&format!("../{LAYER_FILE}"), &folder.join("stub").join(name))
    })
}

fn write(layer: &Layer, root_text: &str, chip: Chip) -> io::Result<()> {
    let root = Path::new(root_text);
    fs::create_dir_all(root)?;
    // First, so that a run which was cut short can be repeated.
    fs::write(root.join(MARKER), "Written by `aclguard sdk`. This is not CANN.\n")?;
    aclguard_sdk::write_headers(&root.join("include"))?;
    aclguard_sdk::write_python(&root.join(PYTHON_FOLDER))?;
    aclguard_sdk::write_folders(root)?;
    aclguard_sdk::write_scripts(root_text)?;
    let npu_smi = root.join("bin/npu-smi");
    fs::write(&npu_smi, aclguard_sdk::npu_smi(chip.name()))?;
    fs::set_permissions(npu_smi, fs::Permissions::from_mode(0o755))?;
    write_libraries(layer, &root.join("lib64"))?;
    // Where one release or another keeps the same files.
    for former in ["runtime", "acllib", &format!("{ARCH}-linux")] {
        link("../include", &root.join(former).join("include"))?;
        link("../lib64", &root.join(former).join("lib64"))?;
    }
    link("../lib64/stub", &root.join(format!("{ARCH}-linux/devlib")))?;
    link("lib64/stub", &root.join("devlib"))
}

pub fn run(Arguments { folder, soc }: Arguments) -> Result<String, String> {
    let unwritable = |error: io::Error| match error.kind() {
        NotADirectory => format!("{} is no folder", folder.display()),
        _ => format!("cannot write {}: {error}", folder.display()),
    };
    let root = path::absolute(&folder).map_err(unwritable)?;
    let root = root.to_str().filter(|root| !root.contains([':', ';', '$'])).ok_or_else(|| {
        let help = "choose one in UTF-8 with no `:`, `;` or `$`";
        format!("{} cannot stand in a search path; {help}", root.display())
    })?;
    if is_foreign(root.as_ref()).map_err(unwritable)? {
        return Err(format!("{} holds other files; name a new or empty folder", folder.display()));
    }
    write(&Layer::find()?, root, soc.unwrap_or_default()).map_err(unwritable)?;
    let script = folder.join("set_env.sh");
    Ok(format!("Wrote a stand-in toolkit. To use it, source {}\n", script.display()))
}
