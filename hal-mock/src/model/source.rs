//! Reading a model from a file or from memory.

use std::ffi::CString;
use std::fs::File;
use std::path::Path;

use aclguard_hal::table::Function;
use aclguard_hal::{AclCode, ModelSource, Side};
use aclguard_model_file::{Description, Error, Tensor};

use super::twin::Twin;
use crate::failure::{Failure, Outcome, fail};
use crate::files;

/// All that the mock keeps of a model file.
pub(crate) struct Program {
    pub description: Description,
    input_names: Vec<CString>,
    output_names: Vec<CString>,
    /// Or why there is none.
    pub(super) twin: Result<Twin, String>,
}

impl Program {
    /// Reads the description, and leaves a twin beside the file alone.
    pub fn describe(source: ModelSource<'_>) -> Outcome<Self> {
        match source {
            ModelSource::File(path) => Self::from_file(&files::path(path)),
            ModelSource::Memory([]) => fail(AclCode::INVALID_PARAM, "the model's image is empty"),
            ModelSource::Memory(image) => {
                let description = aclguard_model_file::read(image)
                    .map_err(|error| refusal(error.memory_load_code(), "the image", &error))?;
                Ok(Self::new(description, Err("a model in memory has no ONNX twin".to_owned())))
            }
        }
    }

    pub fn load(source: ModelSource<'_>) -> Outcome<Self> {
        let mut program = Self::describe(source)?;
        if let (ModelSource::File(path), Err(_)) = (source, &program.twin) {
            let path = files::path(path).with_extension("onnx");
            program.twin = Twin::beside(&path, &program.description);
        }
        Ok(program)
    }

    pub fn tensors(&self, side: Side) -> &[Tensor] {
        match side {
            Side::Input => &self.description.inputs,
            Side::Output => &self.description.outputs,
        }
    }

    pub fn names(&self, side: Side) -> &[CString] {
        match side {
            Side::Input => &self.input_names,
            Side::Output => &self.output_names,
        }
    }

    fn from_file(path: &Path) -> Outcome<Self> {
        let twin_path = path.with_extension("onnx");
        if twin_path.is_file() && (twin_path == path || !path.exists()) {
            let (twin, description) = Twin::alone(&twin_path)?;
            return Ok(Self::new(description, Ok(twin)));
        }
        // Opening a pipe would block.
        if !path.is_file() {
            let reason = format!("there is no file {}", path.display());
            return fail(AclCode::GE_EXEC_MODEL_PATH_INVALID, reason);
        }
        let file = File::open(path).map_err(|error| {
            let reason = format!("cannot open {}: {error}", path.display());
            Failure::new(AclCode::GE_EXEC_MODEL_PATH_INVALID, reason)
        })?;
        let description = aclguard_model_file::read_from(file)
            .map_err(|error| refusal(error.file_load_code(), path.display(), &error))?;
        Ok(Self::new(description, Err("no ONNX twin was looked for".to_owned())))
    }

    fn new(description: Description, twin: Result<Twin, String>) -> Self {
        let names = |tensors: &[Tensor]| tensors.iter().map(|it| c_name(&it.name)).collect();
        let (input_names, output_names) = (names(&description.inputs), names(&description.outputs));
        Self { description, input_names, output_names, twin }
    }
}

/// Of two vendor functions, the one that takes this kind of source.
pub(crate) fn load_function(source: ModelSource<'_>, file: Function, memory: Function) -> Function {
    match source {
        ModelSource::File(_) => file,
        ModelSource::Memory(_) => memory,
    }
}

/// With no code, the vendor's loader might take the model, and only the mock cannot.
fn refusal(code: Option<AclCode>, source: impl std::fmt::Display, error: &Error) -> Failure {
    let code = code.unwrap_or(AclCode::FEATURE_UNSUPPORTED);
    Failure::new(code, format!("cannot load {source}: {error}"))
}

/// The name as far as C would read it.
fn c_name(name: &str) -> CString {
    CString::new(name.split('\0').next().unwrap_or_default()).unwrap_or_default()
}
