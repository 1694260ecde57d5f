//! The temporary folder through which the layer is loaded.

use std::env;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{self, Path, PathBuf};
use std::process::{ChildStdin, Command, Stdio};

use aclguard_layer_protocol::{LAYER_FILE, SETTINGS_FILE, Settings, VENDOR_LIBRARIES};
use aclguard_sdk::PYTHON_FOLDER;
use rustix::fs::{Mode, StatVfsMountFlags, statvfs};
use rustix::process::umask;
use tempfile::TempDir;

use crate::layer::Layer;

/// It is left behind by its shell, and removes the folder if its input closes with no line.
const JANITOR: &str =
    r#"trap '' HUP INT QUIT TERM; exec 3<&0; (read -r _ <&3 || rm -rf -- "$1") &"#;

pub struct Folder {
    folder: TempDir,
    /// With no shell, only a kill of the command leaves the folder behind.
    janitor: Option<ChildStdin>,
}

fn start_janitor(folder: &Path) -> io::Result<Option<ChildStdin>> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", JANITOR, "sh"]).arg(folder).env_clear().current_dir("/").process_group(0);
    let mut shell =
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let input = shell.stdin.take();
    _ = shell.wait();
    Ok(input)
}

impl Folder {
    /// Takes the first of the system's temporary folders that has room, and lets a library run.
    pub fn create(layer: &Layer, settings: &Settings) -> Result<Self, String> {
        let parents = [env::temp_dir(), "/tmp".into(), "/var/tmp".into(), "/dev/shm".into()];
        // The folder itself keeps others out, until the program changes to another user.
        let mask = umask(Mode::WGRP | Mode::WOTH);
        let mut failures = Vec::new();
        let folder = parents.iter().find_map(|parent| {
            let note = |error| failures.push(format!("{}: {error}", parent.display()));
            Self::create_in(parent, layer, settings).map_err(note).ok()
        });
        umask(mask);
        folder.ok_or_else(|| format!("cannot make a temporary folder: {}", failures.join("; ")))
    }

    fn create_in(parent: &Path, layer: &Layer, settings: &Settings) -> io::Result<Self> {
        let parent: PathBuf = path::absolute(parent)?;
        if parent.to_string_lossy().contains([' ', ':', ';', '$']) {
            return Err(io::Error::other("the loader's lists cannot hold this path"));
        }
        if statvfs(&parent)?.f_flag.contains(StatVfsMountFlags::NOEXEC) {
            return Err(io::Error::other("it is mounted with `noexec`"));
        }
        let mut builder = tempfile::Builder::new();
        builder.prefix("aclguard-").permissions(Permissions::from_mode(0o700));
        let folder = builder.tempdir_in(parent)?;
        let folder = Self { janitor: start_janitor(folder.path()).ok().flatten(), folder };
        let path = folder.path();
        fs::write(path.join(SETTINGS_FILE), serde_json::to_vec(settings)?)?;
        match layer {
            Layer::BuiltIn => layer.copy_to(&path.join(LAYER_FILE))?,
            Layer::File(file) => symlink(file, path.join(LAYER_FILE))?,
        }
        if settings.mock.is_some() {
            VENDOR_LIBRARIES.iter().try_for_each(|name| symlink(LAYER_FILE, path.join(name)))?;
            aclguard_sdk::write_python(&path.join(PYTHON_FOLDER))?;
            aclguard_sdk::write_folders(path)?;
            symlink(".", path.join("lib64"))?;
        }
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let is_removed = || fs::remove_dir_all(self.folder.path()).is_ok();
        if let Some(janitor) = self.janitor.as_mut().filter(|_| is_removed()) {
            _ = janitor.write_all(b"\n");
        }
    }
}
