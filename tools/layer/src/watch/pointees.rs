//! What a call's pointers point to: strings, arrays, options and the files that paths name.

use std::ffi::{OsStr, c_char, c_int};
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::slice;
use std::sync::Arc;

use aclguard_checker::binder::{Bound, Reader, Stored};
use aclguard_checker::model::Model;
use aclguard_checker::rank_table::{MOST_TABLE_BYTES, RankTable, fingerprint};
use aclguard_checker::recording::SeenModel;
use aclguard_core::internal::{Arg, ConfigFile, Jpeg, MOST_CONFIG_BYTES, ModelFile};
use aclguard_hal::IoDims;
use aclguard_hal::table::hccl::{Item, ROOT_INFO_BYTES};
use aclguard_hal::table::{Function, Number};

use super::Watcher;
use super::arguments::handle_arg;
use crate::entry::Invocation;
use crate::process::{self, Process};

/// Longer than any string that the vendor's functions accept.
const MOST_TEXT_BYTES: usize = 8192;

/// A file that a call names, as it is now.
pub enum Named {
    Absent,
    Text(Vec<u8>),
    Model(SeenModel),
    Unreadable,
}

/// What lay behind a call's pointers when it began.
pub struct Seen {
    pub function: Function,
    pub args: Vec<Arg>,
    pub bound: Bound,
    pub file: Option<(Vec<u8>, Named)>,
}

// Each of these reads only what the vendor's function is about to read, so the program vouches for it.

fn read_text(address: u64) -> Option<Vec<u8>> {
    let start = Some(address as *const c_char).filter(|start| !start.is_null())?;
    // SAFETY: see above.
    Some(
        unsafe { slice::from_raw_parts(start.cast(), libc::strnlen(start, MOST_TEXT_BYTES)) }
            .to_vec(),
    )
}

fn read<T>(address: u64) -> Option<T> {
    // SAFETY: see above. `T` is plain data.
    (address != 0).then(|| unsafe { (address as *const T).read_unaligned() })
}

fn read_integer(address: u64, bytes: u64) -> Option<i64> {
    match bytes {
        4 => read::<i32>(address).map(i64::from),
        8 => read(address),
        _ => None,
    }
}

fn open(name: &[u8]) -> Result<File, Named> {
    let path = Path::new(OsStr::from_bytes(name));
    match path.metadata() {
        // Opening a pipe could block, and reading it would take the program's bytes.
        Ok(metadata) if metadata.is_file() => File::open(path).map_err(|_| Named::Unreadable),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Err(Named::Absent),
        _ => Err(Named::Unreadable),
    }
}

fn read_config(name: &[u8]) -> (ConfigFile, Named) {
    let mut bytes = Vec::new();
    match open(name).map(|file| file.take(MOST_CONFIG_BYTES + 1).read_to_end(&mut bytes)) {
        Ok(Ok(_)) => (ConfigFile::parse(&bytes), Named::Text(bytes)),
        Err(Named::Absent) => (ConfigFile::Missing, Named::Absent),
        _ if Path::new(OsStr::from_bytes(name)).is_dir() => {
            (ConfigFile::NotRegular, Named::Unreadable)
        }
        _ => (ConfigFile::Unknown, Named::Unreadable),
    }
}

fn read_model(name: &[u8]) -> Named {
    // The simulated NPU also loads an ONNX file alone, which is no damaged or missing `.om` file.
    let is_twin = process::run().settings.mock.is_some()
        && aclguard_hal_mock::has_only_twin(Path::new(OsStr::from_bytes(name)));
    match open(name) {
        _ if is_twin => Named::Unreadable,
        Ok(file) => Named::Model(SeenModel::new(aclguard_model_file::read_from(file))),
        Err(named) => named,
    }
}

struct Pointees<'a> {
    watcher: &'a mut Watcher,
    process: &'a Process,
    call: &'a Invocation,
    args: &'a [Arg],
    file: Option<(Vec<u8>, Named)>,
}

impl Reader for Pointees<'_> {
    fn text(&mut self, index: usize) -> Option<Vec<u8>> {
        read_text(self.call.words[index])
    }

    fn integers(&mut self, index: usize, element: Number, count: Option<u64>) -> Option<Vec<i64>> {
        let (start, bytes) =
            (Some(self.call.words[index]).filter(|&it| it != 0)?, element.bytes.into());
        (0..count?)
            .map(|at| read_integer(start + at * bytes, bytes).map(|it| element.convert(it)))
            .collect()
    }

    fn handles(&mut self, index: usize, count: Option<u64>) -> Option<Vec<Arg>> {
        let start = Some(self.call.words[index]).filter(|&it| it != 0)?;
        (0..count?).map(|at| read(start + at * 8).map(handle_arg)).collect()
    }

    fn dims(&mut self, index: usize) -> Option<Vec<i64>> {
        read::<IoDims>(self.call.words[index]).map(|dims| dims.dims().to_vec())
    }

    fn value(&mut self, index: usize, stored: Stored) -> Option<(Arg, Option<Vec<u8>>)> {
        let bytes = if let Stored::Int(bytes) = stored { bytes } else { 8 };
        let value = read_integer(self.call.words[index], bytes)?;
        Some(match stored {
            Stored::Text if value != 0 => (Arg::Local, read_text(value as u64)),
            Stored::Address => (self.watcher.memory_arg(self.process, value as u64), None),
            Stored::Text | Stored::Int(_) => (Arg::Int(value), None),
        })
    }

    fn variable(&mut self, index: usize) -> Option<u64> {
        (self.args[index] == Arg::Local).then_some(self.call.words[index])
    }

    fn descriptor(&mut self, address: u64) -> Option<i64> {
        // In the runtime's own memory it may be freed by now, or out of the CPU's reach.
        let is_own =
            matches!(self.watcher.memory_arg(self.process, address), Arg::Local | Arg::Unknown);
        is_own.then(|| read::<c_int>(address))?.map(i64::from)
    }

    fn jpeg(&mut self, index: usize) -> Option<Jpeg> {
        self.watcher.read_jpeg(self.process, self.call, index, self.args[index])
    }

    fn config(&mut self, path: &[u8]) -> ConfigFile {
        let (config, named) = read_config(path);
        self.file = Some((path.to_vec(), named));
        config
    }

    fn root_info(&mut self, index: usize) -> Option<Arg> {
        let bytes = read::<[u8; ROOT_INFO_BYTES]>(self.call.words[index])?;
        Some(Arg::Int(fingerprint(&bytes) as i64))
    }

    fn rank_table(&mut self, path: &[u8]) -> Option<RankTable> {
        let mut bytes = Vec::new();
        open(path).ok()?.take(MOST_TABLE_BYTES).read_to_end(&mut bytes).ok()?;
        let table = RankTable::parse(&bytes);
        self.file = Some((path.to_vec(), Named::Text(bytes)));
        table
    }

    fn rank_count(&mut self, comm: Arg) -> Option<u64> {
        let Arg::Address { base, .. } = comm else { return None };
        self.watcher.validator.rank_count(base).map(u64::from)
    }

    fn items(&mut self, index: usize, count: Option<u64>) -> Option<Vec<Arg>> {
        let (start, mut fields) = (Some(self.call.words[index]).filter(|&it| it != 0)?, Vec::new());
        for at in 0..count? {
            let item = read::<Item>(start + at * size_of::<Item>() as u64)?;
            let buffer = self.watcher.memory_arg(self.process, item.buffer);
            let [direction, count, data_type, peer] =
                [item.direction.into(), item.count as i64, item.data_type.into(), item.peer.into()]
                    .map(Arg::Int);
            fields.extend([direction, buffer, count, data_type, peer]);
        }
        Some(fields)
    }

    fn model(&mut self, path: &[u8]) -> Option<Arc<Model>> {
        match &self.file.insert((path.to_vec(), read_model(path))).1 {
            Named::Model(seen) => Some(seen.model.clone()),
            Named::Absent => Some(Arc::new(Model::Unreadable(ModelFile::Missing))),
            Named::Text(_) | Named::Unreadable => None,
        }
    }
}

impl Watcher {
    pub(super) fn look_behind(
        &mut self,
        process: &Process,
        call: &Invocation,
        args: &[Arg],
    ) -> Option<Box<Seen>> {
        let function = call.function().filter(|_| call.plan.is_some_and(|it| it.has_pointees))?;
        let binder = std::mem::take(&mut self.binder);
        let mut pointees = Pointees { watcher: self, process, call, args, file: None };
        let bound = binder.bind(function, args, &mut pointees);
        let file = pointees.file;
        self.binder = binder;
        Some(Box::new(Seen { function, args: args.to_vec(), bound, file }))
    }
}
