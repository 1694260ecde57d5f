//! One rank's place in a communicator's folder.
//!
//! | File | Meaning |
//! |---|---|
//! | `rank-R` | Rank R has joined. It is locked while the rank lives, and its time says when the rank last worked |
//! | `KIND-FROM-TO-N` | A letter: a line that describes the operation, and then its bytes. The receiver removes it |
//! | `failed` | The first failure of any rank, after which the communicator is of no use |

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use aclguard_hal::table::hccl::{BAD_ARGUMENT, NOT_SUPPORTED, TIMEOUT};

use super::{REMOTE, SYSTEM_CALL, Venue};
use crate::prelude::*;

const MOST_RANKS: u32 = 4096;
pub(super) const ROOT_INFO_MARK: &str = "aclguard root info\n";
pub(super) const FOLDER_PREFIX: &str = "communicator-";
const FAILED: &str = "failed";

pub(super) fn unique_name(prefix: &str) -> String {
    let seed = (std::process::id(), SystemTime::now());
    format!("{prefix}{:016x}", RandomState::new().hash_one(seed))
}

pub(super) fn system_failure(folder: &Path, error: &io::Error) -> Failure {
    let reason = format!("the simulated ranks cannot use {}: {error}", folder.display());
    Failure::new(SYSTEM_CALL, reason)
}

#[derive(PartialEq, Eq)]
pub(crate) enum Presence {
    Awaited,
    /// With the time of its latest work.
    Here(SystemTime),
    /// It has destroyed its communicator, or its process has ended.
    Gone,
}

fn presence(folder: &Path, rank: u32) -> Presence {
    match File::open(folder.join(format!("rank-{rank}"))) {
        Err(_) => Presence::Awaited,
        Ok(file) if file.try_lock_shared().is_ok() => Presence::Gone,
        Ok(file) => Presence::Here(
            file.metadata().and_then(|it| it.modified()).unwrap_or(SystemTime::UNIX_EPOCH),
        ),
    }
}

pub(crate) struct Seat {
    pub rank: u32,
    pub size: u32,
    pub patience: Duration,
    folder: PathBuf,
    lock: File,
    /// A subset's folder lies in that of the whole, which must outlast it.
    parent: Option<Arc<Seat>>,
    /// How often each name has been counted.
    counts: Mutex<BTreeMap<String, u64>>,
}

impl Seat {
    pub fn take(folder: PathBuf, rank: u32, size: u32, patience: Duration) -> Outcome<Self> {
        require(rank < size, BAD_ARGUMENT, format_args!("there is no rank {rank} among {size}"))?;
        let reason = format_args!("the simulated NPU joins at most {MOST_RANKS} ranks");
        require(size <= MOST_RANKS, NOT_SUPPORTED, reason)?;
        if let Some(failure) = read_failure(&folder) {
            return fail(REMOTE, format!("rank {rank} joins too late: {}", failure.reason));
        }
        let draft = folder.join(unique_name("draft-"));
        let sit = || {
            let mut lock = File::create_new(&draft)?;
            lock.lock()?;
            write!(lock, "{size}")?;
            fs::hard_link(&draft, folder.join(format!("rank-{rank}"))).map(|()| lock)
        };
        _ = fs::create_dir(&folder);
        let lock = sit();
        _ = fs::remove_file(&draft);
        match lock {
            Ok(lock) => Ok(Self {
                rank,
                size,
                patience,
                folder,
                lock,
                parent: None,
                counts: Mutex::default(),
            }),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                let failure =
                    Failure::new(BAD_ARGUMENT, format!("two callers join as rank {rank}"));
                // A communicator that is whole has nothing to fear from one more caller.
                let is_whole = (0..size).all(|it| presence(&folder, it) != Presence::Awaited);
                Err(if is_whole { failure } else { publish_failure(&folder, failure) })
            }
            Err(error) => Err(system_failure(&folder, &error)),
        }
    }

    pub fn by_root_info(info: &[u8], rank: u32, size: u32, venue: &Venue) -> Outcome<Self> {
        let text = info.split(|&byte| byte == 0).next().and_then(|it| str::from_utf8(it).ok());
        let folder = text.and_then(|text| text.strip_prefix(ROOT_INFO_MARK)).map(Path::new);
        let is_ours = |it: &&Path| {
            it.file_name().is_some_and(|it| it.to_string_lossy().starts_with(FOLDER_PREFIX))
        };
        let Some(folder) = folder.filter(is_ours) else {
            return fail(BAD_ARGUMENT, "the root info does not hold what HcclGetRootInfo gave");
        };
        Self::take(folder.to_owned(), rank, size, venue.running)
    }

    /// Any number of communicators are made from one table. A file names the one that is filling.
    pub fn by_table(table: u64, rank: u32, size: u32, venue: &Venue) -> Outcome<Self> {
        let failed = |error| system_failure(&venue.folder, &error);
        let mut options = File::options();
        options.read(true).write(true).create(true);
        let mut sign =
            options.open(venue.folder.join(format!("table-{table:016x}"))).map_err(failed)?;
        let mut name = String::new();
        sign.lock().and_then(|()| sign.read_to_string(&mut name)).map_err(failed)?;
        let mut folder = venue.folder.join(&name);
        let is_filling = name.starts_with(FOLDER_PREFIX)
            && folder.is_dir()
            && read_failure(&folder).is_none()
            && presence(&folder, rank) == Presence::Awaited
            && (0..size.min(MOST_RANKS)).all(|other| presence(&folder, other) != Presence::Gone);
        if !is_filling {
            name = unique_name(FOLDER_PREFIX);
            sign.rewind().and_then(|()| sign.write_all(name.as_bytes())).map_err(failed)?;
            folder = venue.folder.join(name);
        }
        Self::take(folder, rank, size, venue.running)
    }

    pub fn in_subset(self: Arc<Self>, subset: u64, rank: u32, size: u32) -> Outcome<Self> {
        let name = format!("subset-{subset:016x}");
        let folder = self.folder.join(format!("{name}-{}", self.count(&name)));
        let mut seat = Self::take(folder, rank, size, self.patience)?;
        seat.parent = Some(self);
        Ok(seat)
    }

    /// It is the same on all ranks.
    pub fn name(&self) -> String {
        self.folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Blocks until all ranks have joined.
    pub fn await_others(&self, patience: Duration) -> Outcome {
        let began = Instant::now();
        for rank in 0..self.size {
            let size = loop {
                // Read first: once all have joined, a failure is that of a faster rank's later operation.
                let health = self.check();
                match fs::read_to_string(self.folder.join(format!("rank-{rank}"))) {
                    Ok(size) => break size,
                    Err(_) if began.elapsed() > patience => {
                        let reason = format!("rank {rank} has not joined after {patience:?}");
                        return Err(self.fail(Failure::new(TIMEOUT, reason)));
                    }
                    Err(_) => health.map(|()| std::thread::sleep(Self::nap(began)))?,
                }
            };
            if size != self.size.to_string() {
                let reason = format!(
                    "rank {rank} counts {size} ranks, and rank {} counts {}",
                    self.rank, self.size
                );
                return Err(self.fail(Failure::new(BAD_ARGUMENT, reason)));
            }
        }
        Ok(())
    }

    /// How long to sleep between two looks. A short wait stays short, and a long one costs little.
    pub fn nap(since: Instant) -> Duration {
        (since.elapsed() / 8).clamp(Duration::from_micros(50), Duration::from_millis(20))
    }

    pub fn presence(&self, rank: u32) -> Presence {
        presence(&self.folder, rank)
    }

    /// Tells the others that there was work at this time, so that they go on waiting.
    pub fn show_work(&self, time: SystemTime) {
        _ = self.lock.set_modified(time);
    }

    /// How often this name was counted before.
    pub fn count(&self, name: &str) -> u64 {
        let mut counts = self.counts.lock().unwrap_or_else(PoisonError::into_inner);
        let count = counts.entry(name.to_owned()).or_default();
        std::mem::replace(count, *count + 1)
    }

    /// Sends one letter under each of these names. It is written once.
    pub fn post<'a>(
        &self,
        mut names: impl Iterator<Item = &'a str>,
        heading: &str,
        bytes: &[u8],
    ) -> Outcome {
        let draft = self.folder.join(format!("draft-{}", self.rank));
        let posted = File::create_new(&draft).and_then(|mut file| {
            file.write_all(format!("{heading}\n").as_bytes())?;
            file.write_all(bytes)?;
            names.try_for_each(|name| fs::hard_link(&draft, self.folder.join(name)))
        });
        _ = fs::remove_file(&draft);
        posted.map_err(|error| system_failure(&self.folder, &error))
    }

    /// The heading and the bytes of a letter, if it has come.
    pub fn read(&self, name: &str) -> Outcome<Option<(String, Vec<u8>)>> {
        let mut bytes = match fs::read(self.folder.join(name)) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(system_failure(&self.folder, &error)),
        };
        let length = bytes.iter().position(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        let heading =
            String::from_utf8_lossy(bytes.drain(..length).as_slice()).trim_end().to_owned();
        Ok(Some((heading, bytes)))
    }

    /// Tells the sender that its letter was taken.
    pub fn accept(&self, name: &str) -> Outcome {
        fs::remove_file(self.folder.join(name)).map_err(|it| system_failure(&self.folder, &it))
    }

    pub fn is_unread(&self, name: &str) -> bool {
        self.folder.join(name).exists()
    }

    /// Fails if any rank has.
    pub fn check(&self) -> Outcome {
        read_failure(&self.folder).map_or(Ok(()), Err)
    }

    /// Ends the communicator on all ranks. Returns its first failure, which may be another's.
    pub fn fail(&self, failure: Failure) -> Failure {
        publish_failure(&self.folder, failure)
    }
}

fn read_failure(folder: &Path) -> Option<Failure> {
    let text = fs::read_to_string(folder.join(FAILED)).ok()?;
    let (code, reason) = text.split_once(' ')?;
    Some(Failure::new(AclCode(code.parse().ok()?), reason))
}

fn publish_failure(folder: &Path, failure: Failure) -> Failure {
    let draft = folder.join(unique_name("draft-"));
    _ = fs::write(&draft, format!("{} {}", failure.code.0, failure.reason))
        .and_then(|()| fs::hard_link(&draft, folder.join(FAILED)));
    _ = fs::remove_file(&draft);
    read_failure(folder).unwrap_or(failure)
}

impl Drop for Seat {
    fn drop(&mut self) {
        // Closing would not do, since a forked child may have the descriptor too.
        _ = self.lock.unlock();
        if (0..self.size).all(|rank| self.presence(rank) == Presence::Gone) {
            _ = fs::remove_dir_all(&self.folder);
        }
    }
}
