//! The words behind notifies and shared events. Once exported they lie in a file, where other
//! processes change them too.

use std::ffi::CStr;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::files;

#[derive(Default)]
struct Store {
    words: [u64; 2],
    file: Option<File>,
}

#[derive(Clone, Default)]
pub(crate) struct Counters(Arc<Mutex<Store>>);

/// What a task does to the first word.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each is the operation of its name")]
pub enum Change {
    Set(u64),
    Add(u64),
    Or(u64),
    And(u64),
    RaiseTo(u64),
}

/// What a task waits for the first word to be.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each is the comparison of its name")]
pub enum Condition {
    Below(u64),
    Equal(u64),
    AtLeast(u64),
    HasBits(u64),
}

fn load(mut file: &File) -> io::Result<[u64; 2]> {
    let mut bytes = [[0; 8]; 2];
    file.rewind().and_then(|()| file.read_exact(bytes.as_flattened_mut()))?;
    Ok(bytes.map(u64::from_ne_bytes))
}

fn save(mut file: &File, words: [u64; 2]) -> io::Result<()> {
    file.rewind().and_then(|()| file.write_all(words.map(u64::to_ne_bytes).as_flattened()))
}

impl Counters {
    fn lock(&self) -> MutexGuard<'_, Store> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// If the program has closed the file, the words stay as this process last saw them.
    pub fn update<T>(&self, change: impl FnOnce(&mut [u64; 2]) -> T) -> T {
        let Store { words, file } = &mut *self.lock();
        let Some(file) = file else { return change(words) };
        *words = file.lock().and_then(|()| load(file)).unwrap_or(*words);
        let result = change(words);
        _ = (save(file, *words), file.unlock());
        result
    }

    /// A counting notify has 32 bits.
    pub fn apply(&self, change: Change) {
        self.update(|[word, _]| {
            *word = match change {
                Change::Set(value) => value,
                Change::Add(value) => u64::from((*word + value) as u32),
                Change::Or(value) => *word | value,
                Change::And(value) => *word & value,
                Change::RaiseTo(value) => value.max(*word),
            }
        });
    }

    pub fn meets(&self, condition: Condition) -> bool {
        self.update(|&mut [word, _]| match condition {
            Condition::Below(value) => word < value,
            Condition::Equal(value) => word == value,
            Condition::AtLeast(value) => word >= value,
            Condition::HasBits(value) => word & value == value,
        })
    }

    /// Returns the key.
    pub fn export(&self, name: &CStr) -> io::Result<u64> {
        let Store { words, file } = &mut *self.lock();
        if let Some(file) = file {
            return files::key(file);
        }
        let new = files::in_memory(name)?;
        save(&new, *words)?;
        files::key(file.insert(new))
    }

    pub fn import(key: u64, name: &CStr) -> Option<Self> {
        let file = Some(files::open_by_key(key, name)?);
        Some(Self(Arc::new(Mutex::new(Store { words: [0; 2], file }))))
    }
}
