//! What a call's pointers point to: strings, arrays, options and the files that paths name.

use std::io::{BufReader, Read};
use std::sync::Arc;

use aclguard_checker::binder::{Bound, Reader, Stored};
use aclguard_checker::model::Model;
use aclguard_checker::rank_table::{MOST_TABLE_BYTES, RankTable, fingerprint};
use aclguard_checker::recording::SeenModel;
use aclguard_core::internal::{Arg, ConfigFile, Jpeg, MOST_CONFIG_BYTES, ModelFile};
use aclguard_hal::IoDims;
use aclguard_hal::table::hccl::{Item, ROOT_INFO_BYTES};
use aclguard_hal::table::{Function, Number};

use crate::arguments::handle_arg;
use crate::program::{File, Program, Unread};
use crate::{Invocation, Judge};

/// A file that a call names, as it is now.
pub enum Named {
    Absent,
    Text(Vec<u8>),
    Model(SeenModel),
    Unreadable,
}

/// What lay behind a call's pointers when it began.
#[derive(Default)]
pub struct Seen {
    pub bound: Bound,
    pub file: Option<(Vec<u8>, Named)>,
}

fn read_config(program: &dyn Program, path: &[u8]) -> (ConfigFile, Named) {
    match read_file(program, path, MOST_CONFIG_BYTES + 1) {
        Ok(bytes) => (ConfigFile::parse(&bytes), Named::Text(bytes)),
        Err(Unread::Absent) => (ConfigFile::Missing, Named::Absent),
        Err(Unread::Folder) => (ConfigFile::NotRegular, Named::Unreadable),
        Err(Unread::Other) => (ConfigFile::Unknown, Named::Unreadable),
    }
}

fn read_file(program: &dyn Program, path: &[u8], most: u64) -> Result<Vec<u8>, Unread> {
    let (file, mut bytes) = (BufReader::new(File::open(program, path)?), Vec::new());
    file.take(most).read_to_end(&mut bytes).map_err(|_| Unread::Other)?;
    Ok(bytes)
}

fn read_model(program: &dyn Program, path: &[u8]) -> Named {
    // The simulated NPU also loads an ONNX file alone, which is no damaged or missing `.om` file.
    if program.simulation().is_some_and(|it| it.has_only_twin(path)) {
        return Named::Unreadable;
    }
    match File::open(program, path) {
        Ok(file) => Named::Model(SeenModel::new(aclguard_model_file::read_from(file))),
        Err(Unread::Absent) => Named::Absent,
        Err(_) => Named::Unreadable,
    }
}

struct Pointees<'a> {
    judge: &'a mut Judge,
    program: &'a dyn Program,
    call: &'a Invocation,
    args: &'a [Arg],
    file: &'a mut Option<(Vec<u8>, Named)>,
}

impl<'a> Pointees<'a> {
    fn text_at(&self, address: u64) -> Option<Vec<u8>> {
        (address != 0).then(|| self.program.text(address))?.map(Into::into)
    }

    /// `T` must be plain data, for which any bytes are valid.
    #[expect(unsafe_code, reason = "it reads the vendor's structures")]
    fn array<T: Copy>(
        &self,
        address: u64,
        count: u64,
    ) -> Option<impl Iterator<Item = T> + use<'a, T>> {
        let size = size_of::<T>() * count as usize;
        let bytes = (address != 0)
            .then(|| self.program.memory(address, size))?
            .filter(|it| it.len() == size)?;
        Some((0..count as usize).map(move |at| {
            // SAFETY: there are the bytes of `count` elements, and `T` is plain data.
            unsafe { bytes.as_ptr().cast::<T>().add(at).read_unaligned() }
        }))
    }

    fn one<T: Copy>(&self, address: u64) -> Option<T> {
        self.array(address, 1)?.next()
    }

    fn memory_arg(&mut self, address: u64) -> Arg {
        self.judge.memory_arg(self.program.simulation(), address)
    }
}

impl Reader for Pointees<'_> {
    fn text(&mut self, index: usize) -> Option<Vec<u8>> {
        self.text_at(self.call.words[index])
    }

    fn integers(&mut self, index: usize, element: Number, count: Option<u64>) -> Option<Vec<i64>> {
        let (start, convert) = (self.call.words[index], |it| element.convert(it));
        match element.bytes {
            4 => Some(self.array::<i32>(start, count?)?.map(i64::from).map(convert).collect()),
            8 => Some(self.array(start, count?)?.map(convert).collect()),
            _ => (start != 0 && count? == 0).then(Vec::new),
        }
    }

    fn handles(&mut self, index: usize, count: Option<u64>) -> Option<Vec<Arg>> {
        Some(self.array(self.call.words[index], count?)?.map(handle_arg).collect())
    }

    fn dims(&mut self, index: usize) -> Option<Vec<i64>> {
        self.one::<IoDims>(self.call.words[index]).map(|dims| dims.dims().to_vec())
    }

    fn value(&mut self, index: usize, stored: Stored) -> Option<(Arg, Option<Vec<u8>>)> {
        let value = match stored {
            Stored::Int(4) => self.one::<i32>(self.call.words[index])?.into(),
            Stored::Int(8) | Stored::Address | Stored::Text => self.one(self.call.words[index])?,
            Stored::Int(_) => return None,
        };
        Some(match stored {
            Stored::Text if value != 0 => (Arg::Local, self.text_at(value as u64)),
            Stored::Address => (self.memory_arg(value as u64), None),
            Stored::Text | Stored::Int(_) => (Arg::Int(value), None),
        })
    }

    fn variable(&mut self, index: usize) -> Option<u64> {
        (self.args[index] == Arg::Local).then_some(self.call.words[index])
    }

    fn descriptor(&mut self, address: u64) -> Option<i64> {
        // In the runtime's own memory it may be freed by now, or out of the CPU's reach.
        let is_own = matches!(self.memory_arg(address), Arg::Local | Arg::Unknown);
        is_own.then(|| self.one::<i32>(address))?.map(i64::from)
    }

    fn jpeg(&mut self, index: usize) -> Option<Jpeg> {
        self.judge.read_jpeg(self.program, self.call, index, self.args[index])
    }

    fn config(&mut self, path: &[u8]) -> ConfigFile {
        let (config, named) = read_config(self.program, path);
        *self.file = Some((path.to_vec(), named));
        config
    }

    fn root_info(&mut self, index: usize) -> Option<Arg> {
        let bytes = self.one::<[u8; ROOT_INFO_BYTES]>(self.call.words[index])?;
        Some(Arg::Int(fingerprint(&bytes) as i64))
    }

    fn rank_table(&mut self, path: &[u8]) -> Option<RankTable> {
        let bytes = read_file(self.program, path, MOST_TABLE_BYTES).ok()?;
        let table = RankTable::parse(&bytes);
        *self.file = Some((path.to_vec(), Named::Text(bytes)));
        table
    }

    fn rank_count(&mut self, comm: Arg) -> Option<u64> {
        let Arg::Address { base, .. } = comm else { return None };
        self.judge.validator.rank_count(base).map(u64::from)
    }

    fn items(&mut self, index: usize, count: Option<u64>) -> Option<Vec<Arg>> {
        let mut fields = Vec::new();
        for item in self.array::<Item>(self.call.words[index], count?)? {
            let buffer = self.memory_arg(item.buffer);
            let [direction, count, data_type, peer] =
                [item.direction.into(), item.count as i64, item.data_type.into(), item.peer.into()]
                    .map(Arg::Int);
            fields.extend([direction, buffer, count, data_type, peer]);
        }
        Some(fields)
    }

    fn model(&mut self, path: &[u8]) -> Option<Arc<Model>> {
        match &self.file.insert((path.to_vec(), read_model(self.program, path))).1 {
            Named::Model(seen) => Some(seen.model.clone()),
            Named::Absent => Some(Arc::new(Model::Unreadable(ModelFile::Missing))),
            Named::Text(_) | Named::Unreadable => None,
        }
    }
}

impl Judge {
    pub(crate) fn look_behind(
        &mut self,
        program: &dyn Program,
        (call, function, args): (&Invocation, Function, &[Arg]),
        seen: &mut Option<Seen>,
    ) {
        let binder = std::mem::take(&mut self.binder);
        let Seen { bound, file } = seen.insert(Seen::default());
        binder.bind(
            function,
            args,
            &mut Pointees { judge: self, program, call, args, file },
            bound,
        );
        self.binder = binder;
    }
}
