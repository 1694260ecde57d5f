//! What can go wrong with initialisation, and with arguments of any call.

use crate::validator::prelude::*;

problems! {
    InitMissing {} => InitMissing, Undetected,
    "the device is used before `aclInit`",
    help "call `aclInit` once, before any other AscendCL call";

    AfterFinalize { finalized: Site } => InitAfterFinalize, Undetected,
    "the device is used after the runtime was finalized",
    at finalized => "finalized here",
    help "move this call before {finalized}, or call `aclInit` again first; look for a destructor that runs late";

    InitRepeat { first: Site } => InitRepeat, Returns(AclCode::REPEAT_INITIALIZE),
    "the runtime is already initialized, so this configuration is not read",
    at first => "initialized here",
    help "initialize once, or ignore this code and pair every `aclInit` with `aclFinalizeReference`";

    ConfigFile { why: &'static str } => InitConfigFile, Returns(AclCode::INVALID_FILE),
    "the configuration file {why}",
    help "pass the path of a JSON file of at most 10 MiB, or NULL for no configuration";

    ConfigNotJson { line: u32, column: u32 } => InitConfigSyntax, Returns(AclCode::PARSE_FILE),
    "the configuration file is not valid JSON (its line {line}, column {column})",
    help "correct the file; it must be UTF-8, with no comments and no trailing commas";

    ConfigTooDeep { depth: u32 } => InitConfigSyntax, Returns(AclCode::PARSE_FILE),
    "the configuration file nests {depth} levels deep",
    help "nest objects and arrays at most 10 deep";

    ConfigValue { key: &'static str, expected: &'static str, code: AclCode } => InitConfigSyntax, Returns(code),
    "`{key}` in the configuration file is not {expected}",
    help "set `{key}` to {expected}, or leave it out";

    ConfigChanged { first: Site } => InitConfigChanged, Returns(AclCode::INVALID_PARAM),
    "this configuration differs from the one that the process started with",
    at first => "the first configuration, which outlasts `aclFinalize`",
    help "pass the same configuration every time, or start a new process";

    FinalizeRepeat { finalized: Site } => FinalizeRepeat, Returns(AclCode::REPEAT_FINALIZE),
    "the runtime is already finalized",
    at finalized => "finalized here, however many times it was initialized",
    help "finalize once, or let each user call `aclFinalizeReference`";

    FinalizeWithoutInit {} => FinalizeWithoutInit, Undetected,
    "the runtime is finalized, but was never initialized",
    help "call `aclInit` first, or remove this call";

    ReferenceUnderflow { finalized: Option<Site> } => FinalizeRefUnderflow, Returns(AclCode::REPEAT_FINALIZE),
    "no reference to the runtime is left to release",
    at finalized => "the last one was released here",
    help "call `aclFinalizeReference` once for each `aclInit`, those that returned 100002 included";

    DeviceLiveAtFinalize { device: i32, finalized: Site } => FinalizeDeviceLive, Leak,
    "device {device} is still set when the runtime is finalized",
    label "opened here",
    at finalized => "this neither waits for the device nor releases it",
    help "call `aclrtResetDevice({device})` once for each `aclrtSetDevice`, before {finalized}";

    LiveAtFinalize { object: Object, finalized: Site } => FinalizeDeviceLive, Leak,
    with release = object.kind.release_call();
    "{object} still exists when the runtime is finalized",
    label "created here",
    at finalized => "this releases nothing",
    help "release it with `{release}` before {finalized}";

    NullArgument { parameter: &'static str, code: AclCode } => NullArgument, Returns(code),
    "`{parameter}` is NULL",
    help "pass a valid `{parameter}`; if an earlier call should have set it, check that call's result";

    Stale { object: Object, destroyed: Site } => HandleStale, Returns(AclCode::RT_INVALID_HANDLE),
    "{object} is used after it was destroyed",
    at object.created => "created here",
    at destroyed => "destroyed here",
    help "move this call before {destroyed}, or create a new one; the runtime reads freed memory here, so it may also crash";

    Orphaned { object: Object, closed: Site } => HandleStale, Crashes,
    "{object} is used after its device was closed",
    at object.created => "created here",
    at closed => "the device was closed here",
    help "use and destroy it before {closed}";

    DefaultStreamGone { destroyed: Site } => HandleStale, Crashes,
    "the default stream is used after it was destroyed",
    at destroyed => "destroyed here",
    help "remove the call at {destroyed}";

    WrongType { object: Object, expected: ObjectKind } => HandleWrongType, Returns(AclCode::RT_INVALID_HANDLE),
    with actual = object.kind;
    "{object} is {actual}, but {expected} is expected",
    at object.created => "created here",
    help "check the order of the arguments; a record takes the event first, and a wait takes the stream first";

    Wild { expected: ObjectKind } => HandleWrongType, Crashes,
    "this argument is not a handle, but {expected} is expected",
    help "pass the handle itself, not its address or a number";

    Timeout { timeout: i64, allowed: &'static str } => TimeoutValue, Returns(AclCode::RT_PARAM_INVALID),
    "{timeout} is not a valid timeout",
    help "pass {allowed}";

    Unsupported { feature: Feature, chip: Chip } => ProductUnsupported, Returns(AclCode::RT_FEATURE_NOT_SUPPORT),
    "{chip} does not support {feature}",
    help "do without it on this chip; `aclrtGetSocName` tells which one is present";

    Value { parameter: &'static str, value: i64, allowed: &'static str, code: AclCode } => ArgumentValue, Returns(code),
    "`{parameter}` is {value}",
    help "pass {allowed}";

    Reserved { parameter: &'static str, code: AclCode } => ArgumentValue, Returns(code),
    "`{parameter}` is reserved",
    help "pass NULL";

    Unlisted { feature: Feature, chip: Chip } => ProductUnsupported, Driver,
    "the vendor's documents say that {chip} does not support {feature}",
    help "do without it on this chip; `aclrtGetSocName` tells which one is present";

    Undocumented { feature: Feature, chip: Chip } => ProductUnsupported, Undetected,
    "{chip} does not support {feature}",
    help "use the call that takes no flag";
}

impl crate::validator::call::BadValue {
    pub(in crate::validator) fn problem(self) -> Problem {
        let Self { parameter, value, allowed, code } = self;
        Problem::Value { parameter, value, allowed, code }
    }
}
