//! Why a model file could not be read or run.

use std::{fmt, io};

use aclguard_hal::AclCode;

/// Why a model file could not be read or run. It prints as a sentence that names the cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    file_code: Option<AclCode>,
    memory_code: Option<AclCode>,
}

/// The cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The source of the bytes failed.
    Io,
    /// There are fewer bytes than a header has.
    TooShort,
    /// It does not begin as a model file does.
    NotAModel,
    /// It is shorter or longer than its header says.
    WrongLength,
    /// A partition table has too few or too many entries.
    PartitionCount,
    /// A partition or its table ends after the file.
    PartitionPastEnd,
    /// A partition is missing, or its contents make no sense.
    Corrupt,
    /// A bundle of models, which a plain load refuses.
    Bundle,
    /// The header marks it as encrypted.
    Encrypted,
    /// The OM2 format, a ZIP archive.
    Om2,
    /// A later version of the format.
    Newer,
    /// It may be sound, but it uses something that this crate lacks.
    Unsupported,
    /// A run of an ONNX twin was given the wrong inputs, or an operator failed on them.
    Run,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        use ErrorKind::*;
        let code = match kind {
            Io => Some(AclCode::GE_EXEC_MODEL_PATH_INVALID),
            TooShort | PartitionPastEnd => Some(AclCode::GE_EXEC_MODEL_DATA_SIZE_INVALID),
            NotAModel | WrongLength | PartitionCount => Some(AclCode::GE_PARAM_INVALID),
            Corrupt | Bundle => Some(AclCode::GE_FAILURE),
            Encrypted | Om2 | Newer | Unsupported | Run => None,
        };
        Self { kind, message: message.into(), file_code: code, memory_code: code }
    }

    pub(crate) fn corrupt(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Corrupt, format!("it is corrupt: {cause}"))
    }

    pub(crate) fn with_memory_code(self, code: AclCode) -> Self {
        Self { memory_code: Some(code), ..self }
    }

    /// For a fault that the vendor's loader is not known to notice.
    pub(crate) fn without_code(self) -> Self {
        Self { file_code: None, memory_code: None, ..self }
    }

    /// The cause.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What `aclmdlLoadFromFile` returns for this file, going by the vendor's source.
    ///
    /// `None` means that it may well load: only this reader is known to fail.
    pub fn file_load_code(&self) -> Option<AclCode> {
        self.file_code
    }

    /// As [`file_load_code`](Self::file_load_code), for `aclmdlLoadFromMem`.
    pub fn memory_load_code(&self) -> Option<AclCode> {
        self.memory_code
    }
}

pub(crate) fn unreadable(error: io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot read it: {error}"))
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
