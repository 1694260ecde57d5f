//! The files that were dropped on the page beside the program.

use std::collections::HashMap;

use aclguard_checker::{FileContents, Files};
use aclguard_model_file::{self as om, Description};

enum File {
    /// Its weights are not kept.
    Model(Box<Result<Description, om::Error>>),
    Other(Vec<u8>),
}

#[derive(Default)]
pub struct Attached(HashMap<String, File>);

impl Attached {
    pub fn attach(&mut self, name: &str, bytes: &[u8]) -> Option<String> {
        let model = name.to_lowercase().ends_with(".om").then(|| om::read(bytes));
        let problem =
            model.as_ref().and_then(|model| model.as_ref().err()).map(om::Error::to_string);
        let file = model.map_or_else(|| File::Other(bytes.to_vec()), |it| File::Model(it.into()));
        self.0.insert(name.to_owned(), file);
        problem
    }

    pub fn detach(&mut self, name: &str) {
        self.0.remove(name);
    }

    /// A browser tells a file's name, but not its folder.
    fn get(&self, path: &str) -> Option<&File> {
        self.0.get(path.rsplit(['/', '\\']).next()?)
    }
}

impl Files for Attached {
    fn read(&self, name: &str, limit: u64) -> FileContents {
        match self.get(name) {
            Some(File::Other(bytes)) => {
                let limit = usize::try_from(limit).unwrap_or(usize::MAX);
                FileContents::Bytes(bytes.iter().take(limit).copied().collect())
            }
            Some(File::Model(_)) | None => FileContents::Unknown,
        }
    }

    fn model(&self, name: &str) -> Option<Result<Description, om::Error>> {
        match self.get(name)? {
            File::Model(model) => Some((**model).clone()),
            File::Other(bytes) => Some(om::read(bytes)),
        }
    }
}
