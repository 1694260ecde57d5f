//! What a call's pointers point to: strings, arrays, options and the files that paths name.

use std::collections::HashMap;
use std::ffi::{OsStr, c_char, c_int};
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::slice;

use aclguard_checker::recording::SeenModel;
use aclguard_core::internal::{
    Arg, Call, ConfigFile, Image, Jpeg, MOST_CONFIG_BYTES, ModelCall, ModelFile, Pointees,
};
use aclguard_hal::IoDims;
use aclguard_hal::table::{Function, Role, known};

use super::Watcher;
use super::arguments::Arguments;
use crate::entry::Invocation;
use crate::process::{self, Process};

/// Longer than any string that the vendor's functions accept.
const MOST_TEXT_BYTES: usize = 8192;
const MOST_INTEGERS: u64 = 1024;
const PATH_OPTION: i64 = known("ACL_MDL_PATH_PTR");
const MEMORY_OPTIONS: [i64; 3] = [
    known("ACL_MDL_MEM_ADDR_PTR"),
    known("ACL_MDL_WEIGHT_ADDR_PTR"),
    known("ACL_MDL_WORKSPACE_ADDR_PTR"),
];

/// What earlier calls pointed their configurations at.
#[derive(Default)]
pub struct Pointed {
    paths: HashMap<u64, Vec<u8>>,
    /// The address of each subscription's descriptor.
    descriptors: HashMap<u64, u64>,
}

/// A file that a call names, as it is now.
pub enum Named {
    Absent,
    Text(Vec<u8>),
    Model(SeenModel),
    Unreadable,
}

pub struct Seen {
    pub config: ConfigFile,
    /// The index and the bytes of the string argument.
    pub text: Option<(usize, Vec<u8>)>,
    pub integers: Option<(usize, Vec<i64>)>,
    /// The index of an argument that points to one value, and that value.
    pub value: Option<(usize, Arg)>,
    /// The value is the address of this string.
    pub value_text: Option<Vec<u8>>,
    /// The address of a subscription's descriptor, and for a subscription the number there.
    pub descriptor: Option<(u64, Option<c_int>)>,
    pub file: Option<(Vec<u8>, Named)>,
    pub jpeg: Option<Jpeg>,
}

impl Seen {
    pub fn pointees(&self) -> Pointees<'_> {
        let descriptor =
            self.descriptor.and_then(|(_, number)| number).map(|it| Arg::Int(it.into()));
        Pointees {
            text: self.text.as_ref().map(|(_, text)| &**text),
            integers: self.integers.as_ref().map(|(_, integers)| &**integers),
            value: self.value.map(|(_, value)| value).or(descriptor).unwrap_or_default(),
            model: match &self.file {
                Some((_, Named::Model(model))) => model.file(),
                Some((_, Named::Absent)) => ModelFile::Missing,
                _ => ModelFile::Unknown,
            },
            jpeg: self.jpeg,
        }
    }

    pub fn has_unknown_model(&self, call: &Call<'_>) -> bool {
        match call {
            Call::Model(ModelCall::Load(load)) => {
                matches!(load.image, Image::File(ModelFile::Unknown) | Image::Memory(_))
            }
            Call::Model(ModelCall::LoadWithConfig { file, .. }) => {
                matches!(file, ModelFile::Unknown)
            }
            _ => false,
        }
    }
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

fn read_array<T: Into<i64>>(address: u64, count: u64, most: u64) -> Option<Vec<i64>> {
    let element = |index| read::<T>(address + index * size_of::<T>() as u64).map(T::into);
    (address != 0 && count <= most).then(|| (0..count).map(element).collect())?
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

fn read_model(name: Vec<u8>) -> (Vec<u8>, Named) {
    // The simulated NPU also loads an ONNX file alone, which is no damaged or missing `.om` file.
    let is_twin = process::run().settings.mock.is_some()
        && aclguard_hal_mock::has_only_twin(Path::new(OsStr::from_bytes(&name)));
    let named = match open(&name) {
        _ if is_twin => Named::Unreadable,
        Ok(file) => Named::Model(SeenModel::new(aclguard_model_file::read_from(file))),
        Err(named) => named,
    };
    (name, named)
}

impl Watcher {
    pub(super) fn look_behind(
        &mut self,
        process: &Process,
        call: &Invocation,
        arguments: &mut Arguments,
    ) -> Box<Seen> {
        use Function::*;
        let (words, function) = (&call.words, call.function());
        let parameters = function.map_or(&[][..], |function| function.signature().parameters);
        let text = parameters.iter().position(|parameter| parameter.role == Role::Text);
        let mut seen = Box::new(Seen {
            config: ConfigFile::None,
            text: text.and_then(|index| Some((index, read_text(words[index])?))),
            integers: None,
            value: None,
            value_text: None,
            descriptor: None,
            file: None,
            jpeg: None,
        });
        match (function, &seen.text) {
            (Some(aclInit), Some((_, name))) if !name.is_empty() => {
                let (config, named) = read_config(name);
                (seen.config, seen.file) = (config, Some((name.clone(), named)));
            }
            (_, Some((index, name)))
                if matches!(parameters[*index].name, "modelPath" | "fileName") =>
            {
                seen.file = Some(read_model(name.clone()));
            }
            (Some(aclmdlLoadWithConfig), _) => {
                seen.file = self.pointed.paths.get(&words[0]).cloned().map(read_model);
            }
            (Some(aclprofCreateConfig), _) => {
                // The profiler refuses more devices than this without reading them.
                seen.integers = read_array::<u32>(words[0], words[1], 64).map(|list| (0, list));
            }
            (Some(aclCreateTensorDesc | aclSetTensorShape), _) => {
                seen.integers =
                    read_array::<i64>(words[2], words[1], MOST_INTEGERS).map(|list| (2, list));
            }
            (Some(aclmdlSetInputDynamicDims), _) => {
                seen.integers = read::<IoDims>(words[3]).map(|dims| (3, dims.dims().to_vec()));
            }
            (Some(aclmdlRICaptureThreadExchangeMode), _) => {
                seen.value = read::<c_int>(words[0]).map(|mode| (0, Arg::Int(mode.into())));
            }
            (Some(aclmdlSetConfigOpt), _) => self.read_option(process, call, &mut seen),
            (Some(aclprofCreateSubscribeConfig), _) => {
                if matches!(arguments.all()[2], Arg::Local | Arg::Unknown) {
                    arguments.set(2, Arg::Local);
                    arguments.has_unknown_memory = false;
                    seen.descriptor = Some((words[2], None));
                }
            }
            (Some(aclprofModelSubscribe), _) => {
                // In the runtime's own memory it may be freed by now, or out of the CPU's reach.
                let address = self.pointed.descriptors.get(&words[1]).copied();
                let is_own = |&address: &u64| {
                    matches!(self.memory_arg(process, address), Arg::Local | Arg::Unknown)
                };
                seen.descriptor = address.filter(is_own).map(|address| (address, read(address)));
            }
            (Some(function), _) if function.name().starts_with("acldvppVpcBatch") => {
                seen.integers =
                    read_array::<u32>(words[2], words[3], MOST_INTEGERS).map(|list| (2, list));
            }
            (Some(function), _) if function.name().starts_with("acldvppJpeg") => {
                seen.jpeg = self.read_jpeg(process, call, arguments.all());
            }
            _ => {}
        }
        seen
    }

    fn read_option(&mut self, process: &Process, call: &Invocation, seen: &mut Seen) {
        let [_, option, address, size, ..] = call.words;
        let value = match size {
            4 => read::<i32>(address).map(|value| value as u64),
            8 => read::<u64>(address),
            _ => None,
        };
        let Some(value) = value else { return };
        let arg = match option as i64 {
            PATH_OPTION if size == 8 && value != 0 => {
                seen.value_text = read_text(value);
                Arg::Local
            }
            option if MEMORY_OPTIONS.contains(&option) => self.memory_arg(process, value),
            _ => Arg::Int(value as i64),
        };
        seen.value = Some((2, arg));
    }
}

impl Pointed {
    /// Takes in a call that succeeded.
    pub fn follow(&mut self, call: &Invocation, output: Option<u64>) {
        let [first, second, third, fourth, ..] = call.words;
        match call.function() {
            Some(Function::aclmdlSetConfigOpt) if second as i64 == PATH_OPTION && fourth == 8 => {
                self.paths.extend(read(third).and_then(read_text).map(|path| (first, path)));
            }
            Some(Function::aclmdlDestroyConfigHandle) => _ = self.paths.remove(&first),
            Some(Function::aclprofCreateSubscribeConfig) => {
                self.descriptors.extend(output.map(|config| (config, third)));
            }
            Some(Function::aclprofDestroySubscribeConfig) => _ = self.descriptors.remove(&first),
            _ => {}
        }
    }
}
