//! Return codes and the error that carries them.

use core::fmt;

use crate::table;

/// A return code of the vendor's runtime (`aclError`).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AclCode(pub i32);

macro_rules! codes {
    ($($name:ident)*) => {
        $(
            #[doc = concat!("`ACL_ERROR_", stringify!($name), "`")]
            pub const $name: Self = Self(table::known(concat!("ACL_ERROR_", stringify!($name))) as i32);
        )*
    };
}

impl AclCode {
    /// `ACL_SUCCESS`
    pub const SUCCESS: Self = Self(0);

    /// What most marker functions of the profiler return for a failure. It has no name in C.
    pub const MARKER_FAILURE: Self = Self(-1);

    /// `ACLNN_ERR_PARAM_NULLPTR`
    pub const NN_PARAM_NULLPTR: Self = Self(table::known("ACLNN_ERR_PARAM_NULLPTR") as i32);

    /// `ACLNN_ERR_PARAM_INVALID`
    pub const NN_PARAM_INVALID: Self = Self(table::known("ACLNN_ERR_PARAM_INVALID") as i32);

    codes! {
        INVALID_PARAM REPEAT_INITIALIZE INVALID_FILE PARSE_FILE REPEAT_FINALIZE FEATURE_UNSUPPORTED FAILURE
        FORMAT_NOT_MATCH INTERNAL_ERROR
        RT_PARAM_INVALID RT_INVALID_DEVICEID RT_CONTEXT_NULL RT_STREAM_CONTEXT RT_EVENT_TIMESTAMP_INVALID
        RT_STREAM_SUBSCRIBE RT_THREAD_SUBSCRIBE RT_STREAM_NO_CB_REG RT_INVALID_HANDLE RT_STREAM_ABORT
        RT_FEATURE_NOT_SUPPORT RT_MEMORY_ALLOCATION RT_NO_EVENT_RESOURCE RT_NO_STREAM_RESOURCE
        RT_NO_NOTIFY_RESOURCE RT_INTERNAL_ERROR RT_CONTEXT_RELEASE_ERROR RT_MODEL_EXECUTE RT_REPORT_TIMEOUT
        RT_SYS_DMA RT_AICORE_EXCEPTION RT_AICPU_EXCEPTION RT_VECTOR_CORE_EXCEPTION RT_STREAM_SYNC_TIMEOUT
        RT_EVENT_SYNC_TIMEOUT RT_DRV_INTERNAL_ERROR HOST_MEMORY_ALREADY_REGISTERED HOST_MEMORY_NOT_REGISTERED
        RT_SYSPARAMOPT_NOT_SET RT_INVALID_MEMORY_TYPE RT_DEVICE_TASK_ABORT
        RT_MODEL_CONTEXT RT_STREAM_MODEL RT_CAPTURE_DEPENDENCY RT_STREAM_UNJOINED RT_MODEL_CAPTURED
        RT_STREAM_CAPTURED RT_EVENT_CAPTURED RT_STREAM_NOT_CAPTURED RT_CAPTURE_MODE_NOT_SUPPORT
        RT_STREAM_CAPTURE_IMPLICIT STREAM_CAPTURE_CONFLICT STREAM_TASK_GROUP_STATUS STREAM_TASK_GROUP_INTR
        RT_STREAM_CAPTURE_UNMATCHED RT_MODEL_RUNNING RT_STREAM_CAPTURE_WRONG_THREAD
        RT_CAPTURE_MODE_BLOCK_ASYNC RT_TASK_TYPE_NOT_SUPPORT RT_STREAM_CAPTURE_INVALIDATED
        RT_SUB_ACLGRAPH_IS_CAPTURING RT_RESOURCE_ALLOC_FAIL RT_FEATURE_NOT_SUPPORT_UPDATE_OP
        API_NOT_SUPPORT STORAGE_OVER_LIMIT INVALID_MODEL_ID GE_FAILURE GE_PARAM_INVALID GE_EXEC_NOT_INIT
        GE_EXEC_MODEL_PATH_INVALID GE_EXEC_MODEL_ID_INVALID GE_EXEC_MODEL_DATA_SIZE_INVALID
        GE_DYNAMIC_INPUT_LENGTH_INVALID GE_DYNAMIC_BATCH_SIZE_INVALID GE_MEMORY_ALLOCATION
        INVALID_BUNDLE_MODEL_ID GE_AIPP_NOT_EXIST GE_FORMAT_INVALID GE_SHAPE_INVALID GE_DATATYPE_INVALID
        INVALID_PROFILING_CONFIG PROF_ALREADY_RUN PROF_REPEAT_SUBSCRIBE PROF_API_CONFLICT
        PROF_MODULES_UNSUPPORTED PROFILING_FAILURE
        UNINITIALIZE DUMP_NOT_RUN INVALID_DUMP_CONFIG RT_QUEUE_EMPTY RT_QUEUE_FULL
    }

    /// The code's name in the vendor's headers, if it has one.
    pub fn name(self) -> Option<&'static str> {
        table::CODES.iter().find(|(value, _)| *value == self.0).map(|(_, name)| *name)
    }

    /// `Ok` for 0, and [`HalError::Code`] for anything else.
    pub const fn into_result(self) -> HalResult<()> {
        if self.0 == 0 { Ok(()) } else { Err(HalError::Code(self)) }
    }
}

impl fmt::Display for AclCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => write!(f, "{} ({name})", self.0),
            None => write!(f, "{}", self.0),
        }
    }
}

/// Why a backend call failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HalError {
    /// The runtime returned this code.
    Code(AclCode),
    /// The backend lacks the vendor function of this name.
    Unsupported(&'static str),
}

impl HalError {
    /// The code that a C caller would see.
    pub const fn code(self) -> AclCode {
        match self {
            Self::Code(code) => code,
            Self::Unsupported(_) => AclCode::FEATURE_UNSUPPORTED,
        }
    }
}

impl From<AclCode> for HalError {
    fn from(code: AclCode) -> Self {
        Self::Code(code)
    }
}

impl fmt::Display for HalError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "the runtime returned {code}"),
            Self::Unsupported(function) => write!(f, "this backend has no {function}"),
        }
    }
}

impl core::error::Error for HalError {}

/// The result of a backend call.
pub type HalResult<T> = Result<T, HalError>;
