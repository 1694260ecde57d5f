//! The files that options name. A forgotten file name must not cost the user a program or its input.

use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};

use aclguard_checker::recording::TRACE_HEADER;
use serde::Deserialize;
use serde::de::IgnoredAny;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Json,
    Sarif,
    Trace,
    Timeline,
}

/// The fields that every finding has had.
#[derive(Deserialize)]
#[expect(dead_code, reason = "they only have to be there")]
struct Finding {
    file: IgnoredAny,
    severity: IgnoredAny,
    rule: IgnoredAny,
    help: IgnoredAny,
    related: IgnoredAny,
}

#[derive(Deserialize)]
struct Sarif {
    runs: [SarifRun; 1],
}

#[derive(Deserialize)]
struct SarifRun {
    tool: serde_json::Value,
}

impl Kind {
    pub fn option(self) -> &'static str {
        match self {
            Self::Json => "--json",
            Self::Sarif => "--sarif",
            Self::Trace => "--trace",
            Self::Timeline => "--timeline",
        }
    }

    /// Whether the file is empty, or is what this option wrote before.
    pub fn may_replace(self, path: &Path) -> io::Result<bool> {
        let mut start = Vec::new();
        File::open(path)?.take(4096).read_to_end(&mut start)?;
        let json = BufReader::new(File::open(path)?);
        Ok(start.is_empty()
            || match self {
                Self::Json => {
                    let mut findings =
                        serde_json::Deserializer::from_reader(json).into_iter::<Finding>();
                    start.starts_with(b"{") && findings.all(|finding| finding.is_ok())
                }
                Self::Sarif => serde_json::from_reader(json)
                    .is_ok_and(|Sarif { runs: [run] }| run.tool["driver"]["name"] == "aclguard"),
                Self::Trace => start.starts_with(TRACE_HEADER.as_bytes()),
                // Profilers write this format too, though not with these bytes.
                Self::Timeline => start
                    .strip_prefix(b"{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n")
                    .is_some_and(|rest| {
                        rest == b"]}\n" || rest.starts_with(b"{\"args\":{\"name\":")
                    }),
            })
    }
}

/// A file that may be written, and still holds what it did.
pub struct Output {
    pub path: PathBuf,
    file: File,
    /// It is no device, no pipe and none of our own streams.
    is_replaced: bool,
    /// It goes again unless it is cleared.
    is_new: bool,
}

/// Our standard output or error, if that is where `path` leads.
#[cfg(unix)]
fn own_stream(path: &Path) -> Option<File> {
    use std::os::fd::AsFd;
    use std::os::unix::fs::MetadataExt;

    let wanted = path.metadata().ok()?;
    let streams =
        [io::stdout().as_fd().try_clone_to_owned(), io::stderr().as_fd().try_clone_to_owned()];
    streams.into_iter().flatten().map(File::from).find(|stream| {
        stream.metadata().is_ok_and(|it| (it.dev(), it.ino()) == (wanted.dev(), wanted.ino()))
    })
}

#[cfg(not(unix))]
fn own_stream(_: &Path) -> Option<File> {
    None
}

impl Output {
    pub fn open(path: &Path, kind: Kind) -> io::Result<Self> {
        let (is_new, is_regular) = match path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => (!path.is_symlink(), true),
            metadata => (false, metadata?.is_file()),
        };
        let stream = own_stream(path);
        let is_replaced = is_regular && stream.is_none();
        if kind == Kind::Trace && !is_replaced {
            return Err(io::Error::other("a trace needs a regular file"));
        }
        if is_replaced && path.exists() && !kind.may_replace(path)? {
            return Err(io::Error::other(format!(
                "it is not an earlier output of `{}`, and is left as it is; name another file",
                kind.option()
            )));
        }
        let open = || File::options().write(true).create(true).truncate(false).open(path);
        Ok(Self { path: path.into(), file: stream.map_or_else(open, Ok)?, is_replaced, is_new })
    }

    pub fn is_same_file(&self, other: &Self) -> bool {
        let real = |output: &Self| output.path.canonicalize().ok().filter(|_| output.is_replaced);
        real(self).is_some_and(|path| real(other) == Some(path))
    }

    /// Drops the earlier output, and returns the file to write to.
    pub fn clear(&mut self) -> io::Result<File> {
        self.is_new = false;
        if self.is_replaced {
            self.file.set_len(0)?;
        }
        self.file.try_clone()
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        if self.is_new {
            _ = fs::remove_file(&self.path);
        }
    }
}
