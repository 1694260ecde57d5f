//! Reading a model from a file or from memory.

use std::ffi::CString;
use std::fs::{self, File};
use std::path::Path;

use aclguard_hal::Side;
use aclguard_model_file::{Description, Error, Tensor};

use super::twin::Twin;
use crate::files;
use crate::prelude::*;

/// All that the mock keeps of a model file.
pub(crate) struct Program {
    pub description: Description,
    input_names: Vec<CString>,
    output_names: Vec<CString>,
    pub(super) twin: Result<Twin, NoTwin>,
}

/// Why a model has no twin to run.
pub(super) enum NoTwin {
    /// There is no such file, so the outputs are stand-ins.
    Absent(String),
    /// The file is there, but does not fit the model or cannot be run. The load fails.
    Unusable(String),
}

/// Whether a load of this path gets an ONNX file with no `.om` file.
pub fn has_only_twin(path: &Path) -> bool {
    let twin_path = path.with_extension("onnx");
    twin_path.is_file() && (twin_path == path || !path.exists())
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
                let twin = NoTwin::Absent("a model in memory has no ONNX twin".to_owned());
                Ok(Self::new(description, Err(twin)))
            }
        }
    }

    pub fn load(source: ModelSource<'_>) -> Outcome<Self> {
        let mut program = Self::describe(source)?;
        if let (ModelSource::File(path), Err(_)) = (source, &program.twin) {
            let path = files::path(path).with_extension("onnx");
            // A link that leads nowhere was still meant to be a twin.
            program.twin = match path.symlink_metadata() {
                Ok(_) => Twin::beside(&path, &program.description).map_err(NoTwin::Unusable),
                Err(_) => Err(NoTwin::Absent(format!("there is no ONNX twin {}", path.display()))),
            };
        }
        if let (Some(range), Err(NoTwin::Absent(_))) = (&program.description.twin, &program.twin) {
            let within = |image: &[u8]| {
                let twin = image.get(range.start as usize..range.end as usize);
                Twin::within(twin.unwrap_or_default(), &program.description)
            };
            let twin = match source {
                ModelSource::Memory(image) => within(image),
                ModelSource::File(path) => fs::read(files::path(path))
                    .map_err(|error| format!("cannot read its ONNX twin: {error}"))
                    .and_then(|image| within(&image)),
            };
            program.twin = twin.map_err(NoTwin::Unusable);
        }
        Ok(program)
    }

    pub fn has_twin(&self) -> bool {
        self.twin.is_ok()
    }

    /// Whoever supplies a twin expects its results, and must not get stand-ins.
    pub fn check_twin(&self) -> Outcome {
        match &self.twin {
            Ok(_) | Err(NoTwin::Absent(_)) => Ok(()),
            Err(NoTwin::Unusable(reason)) => fail(AclCode::FEATURE_UNSUPPORTED, reason.clone()),
        }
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
        if has_only_twin(path) {
            let (twin, description) = Twin::alone(&twin_path)?;
            return Ok(Self::new(description, Ok(twin)));
        }
        // Opening a pipe would block.
        let reason = format_args!("there is no file {}", path.display());
        require(path.is_file(), AclCode::GE_EXEC_MODEL_PATH_INVALID, reason)?;
        let file = File::open(path).map_err(|error| {
            let reason = format!("cannot open {}: {error}", path.display());
            Failure::new(AclCode::GE_EXEC_MODEL_PATH_INVALID, reason)
        })?;
        let description = aclguard_model_file::read_from(file)
            .map_err(|error| refusal(error.file_load_code(), path.display(), &error))?;
        Ok(Self::new(description, Err(NoTwin::Absent("no ONNX twin was looked for".to_owned()))))
    }

    fn new(description: Description, twin: Result<Twin, NoTwin>) -> Self {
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
