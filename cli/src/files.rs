//! The files that lie beside an input.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use aclguard_checker::{FileContents, Files};
use aclguard_model_file::{self as om, Description};

/// The folder of an input.
pub struct Beside<'a>(pub &'a Path);

impl Beside<'_> {
    /// An absolute path is one of the machine where the program ran, not of this one.
    fn path(&self, name: &str) -> Option<PathBuf> {
        (!Path::new(name).has_root()).then(|| self.0.join(name))
    }
}

impl Files for Beside<'_> {
    fn read(&self, name: &str, limit: u64) -> FileContents {
        let Some(path) = self.path(name) else { return FileContents::Unknown };
        let mut bytes = Vec::new();
        let mut read = |path| File::open(path)?.take(limit).read_to_end(&mut bytes);
        match path.metadata() {
            // Opening a pipe could block.
            Ok(metadata) if !metadata.is_file() => FileContents::NotRegular,
            Ok(_) if read(path).is_ok() => FileContents::Bytes(bytes),
            _ => FileContents::Unknown,
        }
    }

    fn model(&self, name: &str) -> Option<Result<Description, om::Error>> {
        let path = self.path(name).filter(|path| path.is_file())?;
        File::open(path).ok().map(om::read_from)
    }
}
