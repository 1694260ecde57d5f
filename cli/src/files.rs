//! The files that lie beside an input.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use aclguard_checker::{FileContents, Files};

/// The folder of an input.
pub struct Beside<'a>(pub &'a Path);

impl Files for Beside<'_> {
    fn read(&self, name: &str, limit: u64) -> FileContents {
        // An absolute path is one of the machine where the program ran, not of this one.
        if Path::new(name).has_root() {
            return FileContents::Unknown;
        }
        let path = self.0.join(name);
        let mut bytes = Vec::new();
        match path.metadata() {
            // Opening a pipe could block.
            Ok(metadata) if !metadata.is_file() => FileContents::NotRegular,
            Ok(_)
                if File::open(path)
                    .and_then(|file| file.take(limit).read_to_end(&mut bytes))
                    .is_ok() =>
            {
                FileContents::Bytes(bytes)
            }
            _ => FileContents::Unknown,
        }
    }
}
