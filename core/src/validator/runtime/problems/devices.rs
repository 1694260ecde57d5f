//! What can go wrong with devices and contexts.

use crate::validator::prelude::*;

problems! {
    AbortUnused { device: i32 } => ContextMissing, Returns(AclCode::RT_CONTEXT_NULL),
    "device {device} has no context, and so no tasks to abort",
    help "call this only while the device is set";

    IdOutOfRange { device: i64, count: u32 } => DeviceIdRange, Returns(AclCode::RT_INVALID_DEVICEID),
    "there is no device {device}",
    help "ids start at 0 and stay below `aclrtGetDeviceCount`, which is {count} here";

    ResetUnbalanced { device: i32, last_reset: Option<Site> } => DeviceResetUnbalanced, Returns(AclCode::RT_CONTEXT_RELEASE_ERROR),
    "device {device} is reset, but is not set",
    at last_reset => "its count reached 0 here",
    help "reset once for each `aclrtSetDevice`; `aclrtCreateContext` does not count, and a forced reset clears the count";

    LiveAtReset { object: Object, device: i32, closed: Site } => DeviceResetLiveObjects, Leak,
    with release = object.kind.release_call();
    "{object} still exists when device {device} is released",
    label "created here",
    at closed => "the device is released here",
    help "release it with `{release}` before {closed}";

    ContextAtReset { context: Object, device: i32, reset: Site } => DeviceResetLiveContext, Leak,
    "{context} still exists when device {device} is reset",
    label "created here",
    at reset => "the last reset; the context keeps the device open",
    help "call `aclrtDestroyContext` before {reset}";

    ContextAfterReset { context: Object, reset: Site } => DeviceResetContextUse, Undetected,
    "{context} is used after its device was reset",
    at context.created => "created here",
    at reset => "the last reset of its device",
    help "finish with the context and destroy it before {reset}, or create a new one";

    PeerIsSelf { device: i64 } => PeerArgument, Returns(AclCode::INVALID_PARAM),
    "device {device} cannot be its own peer",
    help "pass the id of the other device";

    PeerFlags { flags: i64 } => PeerArgument, Returns(AclCode::FEATURE_UNSUPPORTED),
    "`flags` is {flags}, but it is reserved",
    help "pass 0";

    PeerNotEnabled { source: Object, from: i32, target: Object, to: i32 } => PeerNotEnabled, Driver,
    "this copies from device {from} to device {to} with no peer access",
    at source.created => "{source} is on device {from}",
    at target.created => "{target} is on device {to}",
    help "call `aclrtDeviceEnablePeerAccess` on both devices first, or copy through host memory";

    NoContext {} => ContextMissing, Returns(AclCode::RT_CONTEXT_NULL),
    "this thread has no current context",
    help "call `aclrtSetDevice` or `aclrtSetCurrentContext` on this thread first; a new thread inherits none";

    ContextLost { lost: Site } => ContextMissing, Returns(AclCode::RT_CONTEXT_NULL),
    "this thread no longer has a current context",
    at lost => "it lost its context here",
    help "call `aclrtSetDevice` or `aclrtSetCurrentContext` again, or move this call before {lost}";

    NoContextForDefaultStream {} => ContextMissing, Returns(AclCode::RT_PARAM_INVALID),
    "this thread has no current context, so NULL names no stream",
    help "call `aclrtSetDevice` or `aclrtSetCurrentContext` on this thread first";

    DestroyDefaultContext { opened: Site } => ContextDestroyDefault, Returns(AclCode::RT_CONTEXT_NULL),
    "a device's default context cannot be destroyed",
    at opened => "it came with this call",
    help "remove this call; the last `aclrtResetDevice` ends the default context";

    StaleContext { context: Object, ended: Site, code: AclCode } => ContextStale, Returns(code),
    "{context} is used after it ended",
    at context.created => "created here",
    at ended => "ended here",
    help "move this call before {ended}, or create a new context";

    NotAContext { code: AclCode } => HandleWrongType, Returns(code),
    "this argument is not a context",
    help "pass a handle from `aclrtCreateContext` or `aclrtGetCurrentContext`";

    StreamAtContextEnd { stream: Object, context: Object, destroyed: Site } => ContextDestroyLiveStream, Leak,
    "{stream} still exists when {context} is destroyed",
    label "created here",
    at destroyed => "this destroys the stream by force, without waiting for it",
    help "call `aclrtDestroyStream` before {destroyed}";
}
