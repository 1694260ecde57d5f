//! The settings of dumps. Nothing is dumped.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_char};
use std::path::{Component, Path, PathBuf};

use aclguard_hal::table::known;
use serde_json::Value;

use crate::files;
use crate::prelude::*;

/// Below the folder that the program names for exceptions.
const EXCEPTION_FOLDER: &str = "extra-info/data-dump";

/// What a configuration file turns on, with its folder.
pub(crate) enum DumpConfig {
    Data(PathBuf),
    Exceptions {
        folder: PathBuf,
        /// The detailed kind cannot be turned off again.
        is_lasting: bool,
    },
}

impl DumpConfig {
    pub fn of(config: &Value) -> Option<Self> {
        let dump = &config["dump"];
        let folder = dump["dump_path"].as_str().unwrap_or(".").into();
        let is_on = dump["dump_op_switch"] == "on"
            || dump["dump_debug"] == "on"
            || dump["dump_list"].as_array().is_some_and(|list| !list.is_empty());
        match dump["dump_scene"].as_str().unwrap_or("") {
            "aic_err_brief_dump" | "aic_err_norm_dump" | "lite_exception" => {
                Some(Self::Exceptions { folder, is_lasting: false })
            }
            "aic_err_detail_dump" => Some(Self::Exceptions { folder, is_lasting: true }),
            scene => (is_on || !scene.is_empty()).then_some(Self::Data(folder)),
        }
    }
}

#[derive(Default)]
pub(crate) struct Dumps {
    /// Between `aclmdlInitDump` and `aclmdlFinalizeDump`.
    is_open: bool,
    dumps_arguments: bool,
    dumps_exceptions: bool,
    exceptions_last: bool,
    /// The folders stay known after their dumps have ended.
    data_folder: Option<PathBuf>,
    exception_folder: PathBuf,
    /// The strings that the program was given, which it may keep.
    texts: BTreeSet<CString>,
}

impl Dumps {
    pub fn configure(&mut self, config: Option<DumpConfig>) {
        match config {
            Some(DumpConfig::Data(folder)) => self.data_folder = Some(folder),
            Some(DumpConfig::Exceptions { folder, is_lasting }) if !self.dumps_exceptions => {
                (self.exception_folder, self.exceptions_last) = (folder, is_lasting);
                self.dumps_exceptions = true;
            }
            Some(DumpConfig::Exceptions { .. }) | None => {}
        }
    }

    fn lend(&mut self, path: &Path) -> Option<*const c_char> {
        let text = CString::new(path.as_os_str().as_encoded_bytes()).ok()?;
        self.texts.insert(text.clone());
        self.texts.get(&text).map(|text| text.as_ptr())
    }
}

/// An `acldumpTensorInfo`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct DumpedTensor {
    kind: i32,
    size: usize,
    _format_and_type: [i32; 2],
    address: usize,
    address_kind: i32,
    placement: i32,
    _offset: u32,
    ranks: [u32; 2],
    _shapes: [[u64; MOST_DIMS]; 2],
}

const MOST_DIMS: usize = known("ACL_DUMP_MAX_SHAPE_NUM") as usize;

impl DumpedTensor {
    fn is_valid(&self) -> bool {
        self.ranks.iter().all(|&rank| rank as usize <= MOST_DIMS)
            && (0..=const { known("ACL_DUMP_TENSOR_WORKSPACE") as i32 }).contains(&self.kind)
            && self.address_kind == const { known("ACL_DUMP_ADDR_RAW") as i32 }
            && self.placement == const { known("ACL_DUMP_PLACEMENT_DEVICE") as i32 }
            && self.address != 0
            && self.size != 0
    }
}

/// Programs write their own files there, so it has to exist.
fn make_folder(path: PathBuf) -> Outcome<PathBuf> {
    files::create_folder(&path).map_err(|reason| Failure::new(AclCode::FAILURE, reason))?;
    Ok(path.canonicalize().unwrap_or(path))
}

fn is_for_arguments(kinds: u32) -> bool {
    kinds & const { known("ACL_OP_DUMP_OP_AICORE_ARGS") as u32 } != 0
}

#[doc(hidden)]
impl MockNpu {
    fn dumps<T>(&self, access: impl FnOnce(&mut Dumps) -> T) -> T {
        self.shared.with(|state| access(&mut state.supplements.dumps))
    }

    fn require_open_dump(&self) -> Outcome {
        require(self.is_initialized(), AclCode::UNINITIALIZE, "`aclInit` is not in effect")?;
        require(
            self.dumps(|it| it.is_open),
            AclCode::DUMP_NOT_RUN,
            "`aclmdlInitDump` is not in effect",
        )
    }

    pub fn open_dump(&self) -> Outcome {
        require(self.is_initialized(), AclCode::UNINITIALIZE, "`aclInit` is not in effect")?;
        let was_open = self.dumps(|it| std::mem::replace(&mut it.is_open, true));
        require(!was_open, AclCode::REPEAT_INITIALIZE, "dumps are already initialized")
    }

    pub fn set_dump(&self, path: &CStr) -> Outcome {
        self.require_open_dump()?;
        let unreadable = || Failure::new(AclCode::INVALID_FILE, format!("cannot read {path:?}"));
        let bytes = files::read(path).ok_or_else(unreadable)?;
        if !bytes.is_empty() {
            let json = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&bytes);
            let config = serde_json::from_slice(json).map_err(|error| {
                Failure::new(AclCode::INVALID_DUMP_CONFIG, format!("{path:?} is no JSON: {error}"))
            })?;
            self.dumps(|it| it.configure(DumpConfig::of(&config)));
        }
        Ok(())
    }

    pub fn close_dump(&self) -> Outcome {
        self.require_open_dump()?;
        self.dumps(|it| (it.is_open, it.dumps_exceptions) = (false, it.exceptions_last));
        Ok(())
    }

    pub fn start_dumping_arguments(&self, kinds: u32, folder: Option<&CStr>) -> Outcome {
        require(folder.is_some_and(|it| !it.is_empty()), AclCode::FAILURE, "there is no path")?;
        require(
            is_for_arguments(kinds),
            AclCode::FAILURE,
            format_args!("{kinds} is no kind of dump"),
        )?;
        let was_on = self.dumps(|it| std::mem::replace(&mut it.dumps_arguments, true));
        require(!was_on, AclCode::FAILURE, "arguments are already being dumped")
    }

    pub fn stop_dumping_arguments(&self, kinds: u32) {
        self.dumps(|it| it.dumps_arguments &= !is_for_arguments(kinds));
    }

    /// The callback is never called, since there are no dumps to give it.
    pub fn register_dump_callback(&self, callback: usize, flag: i32) -> Outcome {
        require(callback != 0, AclCode::FAILURE, "the callback is NULL")?;
        require(flag == 0, AclCode::FAILURE, "the flag is not 0")
    }

    /// The folder for an `acldumpType`.
    pub fn dump_path(&self, kind: i64) -> Option<*const c_char> {
        const EXCEPTIONS: [i64; 2] = [known("AIC_ERR_BRIEF_DUMP"), known("AIC_ERR_DETAIL_DUMP")];
        let folder = if (EXCEPTIONS[0]..=EXCEPTIONS[1]).contains(&kind) {
            make_folder(self.dumps(|it| it.exception_folder.join(EXCEPTION_FOLDER))).ok()?
        } else if const { [known("DATA_DUMP"), known("OVERFLOW_DUMP")] }.contains(&kind) {
            self.dumps(|it| it.data_folder.clone())?
        } else {
            return None;
        };
        self.dumps(|it| it.lend(&folder))
    }

    /// The current device's folder, if dumps of exceptions are on.
    fn exception_folder(&self) -> Outcome<PathBuf> {
        let folder = self.dumps(|it| it.dumps_exceptions.then(|| it.exception_folder.clone()));
        let folder =
            folder.ok_or_else(|| Failure::new(AclCode::FAILURE, "no `dump_scene` is on"))?;
        let device = self.shared.with(|state| state.current_device());
        let device = device.map_err(|failure| Failure::new(AclCode::FAILURE, failure.reason))?;
        Ok(folder.join(EXCEPTION_FOLDER).join(device.to_string()))
    }

    /// `room` is the size of the program's buffer.
    pub fn exception_dump_path(&self, room: usize) -> Outcome<String> {
        require(room > 1, AclCode::INVALID_PARAM, "there is no room for a path")?;
        Ok(make_folder(self.exception_folder()?)?.to_string_lossy().into_owned())
    }

    /// Checks what `acldumpSaveExceptionInfo` is given.
    pub fn check_saved_tensors(&self, name: &CStr, tensors: &[DumpedTensor]) -> Outcome {
        let leaves = files::path(name).components().any(|it| it == Component::ParentDir);
        require(
            !name.is_empty() && !leaves,
            AclCode::INVALID_PARAM,
            "the name is empty or holds `..`",
        )?;
        require(!tensors.is_empty(), AclCode::INVALID_PARAM, "there are no tensors")?;
        self.exception_folder()?;
        tensors.iter().position(|it| !it.is_valid()).map_or(Ok(()), |index| {
            let wanted = "a type, a size, a raw address on the device and at most 25 dimensions";
            Err(Failure::invalid(format!("tensor {index} needs {wanted}")))
        })
    }
}
