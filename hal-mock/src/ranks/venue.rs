//! Where the ranks of one machine meet.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use aclguard_hal::table::hccl::ROOT_INFO_BYTES;

use super::seat::{FOLDER_PREFIX, ROOT_INFO_MARK, system_failure, unique_name};
use crate::prelude::*;

/// Where ranks meet, and how long they wait for each other.
#[derive(Clone, Debug)]
pub struct Venue {
    /// It exists, and is closed to other users.
    pub(crate) folder: PathBuf,
    /// How long a rank waits for the others to join.
    pub(crate) joining: Duration,
    /// How long an operation waits while no other rank runs a task.
    pub(crate) running: Duration,
}

impl Venue {
    /// This user's venue below `parent`. HCCL's own variables override `patience`.
    #[cfg(unix)]
    pub fn open(parent: &std::path::Path, patience: Duration) -> Outcome<Self> {
        use std::fs::{self, DirBuilder};
        use std::os::unix::fs::{DirBuilderExt, MetadataExt};

        // SAFETY: it has no precondition.
        let user = unsafe { libc::geteuid() };
        let folder = parent.join(format!("aclguard-ranks-{user}"));
        _ = DirBuilder::new().mode(0o700).create(&folder);
        let is_private =
            |it: fs::Metadata| it.is_dir() && it.uid() == user && it.mode() & 0o077 == 0;
        require(
            fs::symlink_metadata(&folder).is_ok_and(is_private),
            super::SYSTEM_CALL,
            format_args!(
                "the simulated ranks need {} as a folder of this user's alone",
                folder.display()
            ),
        )?;
        let seconds = |text: String| Duration::try_from_secs_f64(text.parse().ok()?).ok();
        let limit = |name| match std::env::var(name).ok().and_then(seconds) {
            Some(Duration::ZERO) => Duration::MAX,
            given => given.unwrap_or(patience),
        };
        Ok(Self {
            folder,
            joining: limit("HCCL_CONNECT_TIMEOUT"),
            running: limit("HCCL_EXEC_TIMEOUT"),
        })
    }

    pub(crate) fn new_folder(&self) -> PathBuf {
        self.folder.join(unique_name(FOLDER_PREFIX))
    }

    /// The root info of a new communicator.
    pub fn new_root_info(&self) -> Outcome<RootInfo> {
        let folder = self.new_folder();
        let text = folder.to_str().map(|folder| format!("{ROOT_INFO_MARK}{folder}"));
        let text = text
            .filter(|text| text.len() < ROOT_INFO_BYTES)
            .ok_or_else(|| system_failure(&folder, &ErrorKind::InvalidFilename.into()))?;
        let mut bytes = [0; ROOT_INFO_BYTES];
        bytes[..text.len()].copy_from_slice(text.as_bytes());
        Ok(RootInfo(bytes))
    }
}
