//! The header and the partition tables.

use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

use aclguard_hal::AclCode;

use super::text;
use crate::Error;
use crate::ErrorKind::*;
use crate::error::unreadable;

pub const HEADER_SIZE: usize = 256;
pub const MAGIC: &[u8] = b"IMOD";
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
const LFS_POINTER: &[u8] = b"version https://git-lfs";
pub const VERSION: u64 = 0x2000_0000;

/// Where the header's fields lie.
pub mod field {
    use std::ops::Range;

    pub const HEADER_SIZE: Range<usize> = 4..8;
    pub const VERSION: Range<usize> = 8..12;
    pub const OLD_LENGTH: Range<usize> = 76..80;
    pub const ENCRYPTED: Range<usize> = 80..81;
    pub const MODEL_TYPE: Range<usize> = 82..83;
    pub const NAME: Range<usize> = 84..116;
    pub const SUB_MODELS: Range<usize> = 156..160;
    pub const LENGTH: Range<usize> = 184..192;
    pub const DYNAMIC: Range<usize> = 193..194;
}

pub const GRAPH: u64 = 0;
pub const WEIGHTS: u64 = 1;
pub const TASKS: u64 = 2;
pub const INTERFACE: u64 = 8;
pub const BUNDLED_MODEL: u64 = 24;
pub const BUNDLE_VARIABLES: u64 = 25;

/// The type of model that a header gives a bundle.
pub const BUNDLE: u8 = 5;

const MOST_PARTITIONS: u64 = 8;
/// No protobuf message is larger.
const LARGEST_MESSAGE: u64 = i32::MAX as u64;

/// What the header says, and the root model's partitions that describe it.
pub struct Container {
    pub name: String,
    pub is_dynamic: bool,
    pub weight_size: u64,
    /// Where the root model's weights lie.
    pub weights: Option<Range<u64>>,
    pub graph: Vec<u8>,
    pub tasks: Vec<u8>,
    pub interface: Option<Vec<u8>>,
}

impl Container {
    pub fn read(mut source: impl Read + Seek) -> Result<Self, Error> {
        let length = source.seek(SeekFrom::End(0)).map_err(unreadable)?;
        let mut file = File { source, length };
        let header = file.bytes(0..length.min(HEADER_SIZE as u64))?;
        check_header(&header, length)?;

        let sub_models = number(&header[field::SUB_MODELS]);
        let is_dynamic = number(&header[field::VERSION]) >= VERSION
            && (sub_models > 1 || number(&header[field::DYNAMIC]) == 1);
        let word = if number(&header[field::LENGTH]) == 0 { 4 } else { 8 };
        let root = file.table(HEADER_SIZE as u64, word, MOST_PARTITIONS)?;
        let (mut weight_size, mut end) = (root.weight_size(), root.end);
        if is_dynamic {
            for _ in 1..sub_models {
                let table = file.table(end, word, MOST_PARTITIONS)?;
                (weight_size, end) = (weight_size + table.weight_size(), table.end);
            }
            if end != length {
                let extra = length - end;
                return Err(Error::corrupt(format_args!("{extra} bytes belong to no partition")));
            }
        } else if root.partitions.len() == 1 {
            let message = "it has a single partition, so it holds no compiled model";
            return Err(Error::new(PartitionCount, message));
        }

        let mut partition = |kind| root.find(kind).map(|range| file.bytes(range)).transpose();
        Ok(Self {
            name: text(header[field::NAME].split(|&byte| byte == 0).next().unwrap_or_default()),
            is_dynamic,
            weight_size,
            weights: root.find(WEIGHTS),
            graph: partition(GRAPH)?.ok_or_else(|| Error::corrupt("it has no graph partition"))?,
            tasks: partition(TASKS)?.unwrap_or_default(),
            interface: partition(INTERFACE)?.filter(|bytes| !bytes.is_empty()),
        })
    }
}

/// The type and the place of each partition of a bundle.
pub fn bundle_partitions(image: &[u8]) -> Result<Vec<(u64, Range<u64>)>, Error> {
    let length = image.len() as u64;
    match check_header(&image[..image.len().min(HEADER_SIZE)], length) {
        Err(error) if error.kind() == Bundle => {}
        Err(error) => return Err(error),
        Ok(()) => return Err(Error::new(NotAModel, "it is a single model, and not a bundle")),
    }
    let mut file = File { source: std::io::Cursor::new(image), length };
    Ok(file.table(HEADER_SIZE as u64, 8, u32::MAX.into())?.partitions)
}

/// Little-endian, of up to eight bytes.
pub fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

fn check_header(header: &[u8], length: u64) -> Result<(), Error> {
    let fail = |kind, message: &str| Err(Error::new(kind, message));
    if header.starts_with(ZIP_MAGIC) {
        return fail(Om2, "it is a ZIP archive, as OM2 models are, and that format is not read");
    }
    if header.len() < HEADER_SIZE {
        let cause = match header {
            [] => "it is empty",
            _ if header.starts_with(LFS_POINTER) => "it is a Git LFS pointer, not the model",
            _ if MAGIC.starts_with(header) || header.starts_with(MAGIC) => "it is truncated",
            _ => "it is not an .om file",
        };
        let message = format!("{cause}: the header alone takes 256 bytes, and it has {length}");
        let error = Error::new(TooShort, message);
        return Err(match length {
            1..4 => error,
            _ => error.with_memory_code(AclCode::INVALID_PARAM),
        });
    }
    if !header.starts_with(MAGIC) {
        let start = header[..MAGIC.len()].escape_ascii();
        let message = format!("it is not an .om file: it begins with `{start}`, not `IMOD`");
        return fail(NotAModel, &message);
    }
    let get = |range: Range<usize>| number(&header[range]);
    let (version, size) = (get(field::VERSION), get(field::HEADER_SIZE));
    if version > VERSION {
        let known = format!("the last that is read is {VERSION:#x}");
        return fail(Newer, &format!("its format is newer: version {version:#x}, and {known}"));
    }
    if size > HEADER_SIZE as u64 {
        return fail(Newer, &format!("its format is newer: the header has {size} bytes, not 256"));
    }
    if get(field::ENCRYPTED) != 0 {
        return fail(Encrypted, "it is encrypted");
    }
    let model_type = get(field::MODEL_TYPE);
    if model_type == BUNDLE.into() {
        return fail(Bundle, "it is a bundle of models, which only the aclmdlBundle calls load");
    }
    let body = Some(get(field::LENGTH)).filter(|&it| it != 0).unwrap_or(get(field::OLD_LENGTH));
    let stated = u128::from(body) + HEADER_SIZE as u128;
    if stated != length.into() {
        let cause = if stated > length.into() { "it is truncated" } else { "it is too long" };
        let message = format!("{cause}: the header says {stated} bytes, and it has {length}");
        return fail(WrongLength, &message);
    }
    match model_type {
        0 | 1 => Ok(()),
        2 | 4 => fail(Unsupported, "it is a tiny or lite model, and those are not read"),
        3 => fail(Unsupported, "it is a flow model, and those are not read"),
        _ => fail(Newer, &format!("its format is newer: the model is of type {model_type}")),
    }
}

/// The partitions of one sub-model.
struct Table {
    partitions: Vec<(u64, Range<u64>)>,
    end: u64,
}

impl Table {
    fn find(&self, kind: u64) -> Option<Range<u64>> {
        self.partitions.iter().find(|it| it.0 == kind).map(|it| it.1.clone())
    }

    fn weight_size(&self) -> u64 {
        self.find(WEIGHTS).map_or(0, |range| range.end - range.start)
    }
}

struct File<R> {
    source: R,
    length: u64,
}

impl<R: Read + Seek> File<R> {
    fn range(&self, start: u64, size: u64, what: &str) -> Result<Range<u64>, Error> {
        let left = self.length - start;
        if size > left {
            let message = format!("{what} at byte {start} takes {size} bytes, and {left} are left");
            return Err(Error::new(PartitionPastEnd, format!("it is corrupt: {message}")));
        }
        Ok(start..start + size)
    }

    /// `range` lies within the file.
    fn bytes(&mut self, range: Range<u64>) -> Result<Vec<u8>, Error> {
        let (size, mut bytes) = (range.end - range.start, Vec::new());
        if size > LARGEST_MESSAGE || bytes.try_reserve_exact(size as usize).is_err() {
            let message = format!("a partition of {size} bytes is too large to read");
            return Err(Error::new(Unsupported, message));
        }
        bytes.resize(size as usize, 0);
        self.source.seek(SeekFrom::Start(range.start)).map_err(unreadable)?;
        self.source.read_exact(&mut bytes).map_err(unreadable)?;
        Ok(bytes)
    }

    /// A count, then a type, an offset and a size for each partition, all `word` bytes apart.
    fn table(&mut self, start: u64, word: usize, most: u64) -> Result<Table, Error> {
        let head = self.range(start, word as u64, "the partition table")?;
        let count = number(&self.bytes(head.clone())?[..4]);
        if !(1..=most).contains(&count) {
            let message =
                format!("it is corrupt: a table lists {count} partitions, not 1 to {most}");
            return Err(Error::new(PartitionCount, message));
        }
        let entries = self.range(head.end, count * 3 * word as u64, "the partition table")?;
        let mut table = Table { partitions: Vec::new(), end: entries.end };
        // Like the vendor's loader, this adds the sizes up and ignores the offsets.
        for entry in self.bytes(entries)?.chunks(3 * word) {
            let range = self.range(table.end, number(&entry[2 * word..]), "the partition")?;
            table.end = range.end;
            table.partitions.push((number(&entry[..4]), range));
        }
        Ok(table)
    }
}
