//! What can go wrong with collection and subscription.

use crate::finding::text::{Character, Hex};
use crate::validator::prelude::*;

const INVALID: AclCode = AclCode::INVALID_PARAM;
const BAD_CONFIG: AclCode = AclCode::INVALID_PROFILING_CONFIG;

problems! {
    InitPath { why: &'static str } => ProfInitPath, Returns(INVALID),
    "the path for the results {why}",
    help "pass a path of 1 to 4095 bytes, and its `strlen` as the length";

    PathCharacter { byte: u8 } => ProfInitPathChars, Returns(AclCode::INVALID_FILE),
    with character = Character(byte);
    "the path for the results holds {character}",
    help "use a path with no quote, backslash, control character or any of `% < > & $ ; |`";

    PathUnwritable {} => ProfPathUnwritable, Returns(AclCode::INVALID_FILE),
    "the folder for the results cannot be created or written",
    help "check the path given to `aclprofInit`, and call `aclprofStop` before trying again";

    DynamicMode {} => ProfDynamicMode, Returns(AclCode::FEATURE_UNSUPPORTED),
    "the profiler cannot be initialized, as when `PROFILING_MODE` is `dynamic`",
    help "unset that variable, or let `msprof --dynamic=on` start and stop the collection";

    InitBeforeRuntime {} => ProfInitOrder, Undetected,
    "the profiler is initialized while the runtime is not",
    help "call `aclInit` first";

    InitAfterLoad { model: Object } => ProfInitOrder, Undetected,
    "the profiler is initialized after {model} was loaded",
    at model.created => "loaded here",
    help "call `aclprofInit` before loading a model; `aclprofStart` may come later";

    InitTwice { since: Site } => ProfInitTwice, Returns(AclCode::REPEAT_INITIALIZE),
    "the profiler is already initialized",
    at since => "initialized here",
    help "initialize it once, or call `aclprofFinalize` first";

    ConfigMode { configured: Site } => ProfConfigMode, Returns(AclCode::PROF_ALREADY_RUN),
    "the configuration of `aclInit` already runs the profiler",
    at configured => "its `profiler` section has the switch on",
    help "remove this call, or turn that switch off";

    WhileSubscribed { since: Site } => ProfModeConflict, Returns(AclCode::PROF_API_CONFLICT),
    "a collection call is made while a model is subscribed",
    at since => "the subscription began here",
    help "call `aclprofModelUnSubscribe` for every model first, and before unloading it";

    WhileInitialized { since: Site } => ProfModeConflict, Returns(AclCode::PROF_API_CONFLICT),
    "a subscription call is made while the profiler is initialized for collection",
    at since => "initialized here",
    help "call `aclprofFinalize` first";

    StartWithoutInit {} => ProfStartWithoutInit, Undetected,
    "a collection is started without `aclprofInit`",
    help "call `aclprofInit` first, to choose where the results go; the documents make this an error";

    StartTwice { started: Site, code: Option<AclCode> } => ProfStartTwice, code.map_or(Undetected, Returns),
    "a collection is already running, so this starts nothing",
    at started => "started here",
    help "list every device in one configuration, or call `aclprofStop` first";

    RetryAfterFailure { failed: Site } => ProfRetryAfterFailedStart, Undetected,
    "an earlier start failed, so this one collects nothing",
    at failed => "this failed, and left the profiler marked as started",
    help "call `aclprofStop` before starting again";

    StopUnpaired {} => ProfUnpaired, Undetected,
    "no collection is running to be stopped",
    help "call `aclprofStop` once for each `aclprofStart`, before `aclprofFinalize`";

    FinalizeUnpaired {} => ProfUnpaired, Undetected,
    "the profiler is finalized, but is not initialized",
    help "call `aclprofFinalize` once for each `aclprofInit`";

    StopMismatch { started: Site } => ProfStopMismatch, Returns(BAD_CONFIG),
    "these flags differ from those of the running collection, which goes on",
    at started => "started here",
    help "pass the configuration that started it, or an equal one";

    StopOther { what: &'static str, started: Site } => ProfStopOtherDevices, Undetected,
    "this configuration differs in its {what} from that of the running collection, all of which stops",
    at started => "started here",
    help "pass the configuration that started it, or an equal one";

    FinalizeCollecting { started: Site } => ProfFinalizeWhileCollecting, Undetected,
    "the profiler is finalized during a collection, so the next start will collect nothing",
    at started => "started here",
    help "call `aclprofStop` first";

    DeviceListNull { count: u64 } => ProfDeviceList, Null,
    "the device list is NULL, but the count is {count}",
    help "pass an array of that many device ids";

    DeviceCount { count: u64, present: u64 } => ProfDeviceList, Null,
    "the count of devices is {count}, but the machine has {present}",
    help "pass the number of ids in the list, and not its size in bytes";

    DeviceUnknown { device: u32, present: u64 } => ProfDeviceList, Null,
    "there is no device {device}: the machine has {present}",
    help "list ids below the count that `aclrtGetDeviceCount` gives";

    DeviceTwice { device: u32 } => ProfDeviceList, Null,
    "device {device} is listed twice",
    help "list each device once";

    NoDevices {} => ProfNoDevices, Null,
    "the configuration lists no device",
    help "list a device, or add `ACL_PROF_MSPROFTX` to collect only the host's markers";

    NoOpenDevice {} => ProfNoDevices, Returns(INVALID),
    "the configuration is NULL, and no device is open to take in its place",
    help "pass a configuration, and check that `aclprofCreateConfig` gave one";

    EventsReserved {} => ProfEventsReserved, Null,
    "`aicoreEvents` is reserved, but is not NULL",
    help "pass NULL";

    UnknownFlag { bits: u64 } => ProfUnknownFlag, Returns(AclCode::PROF_MODULES_UNSUPPORTED),
    with hex = Hex(bits);
    "the configuration has the bits {hex}, which are no `ACL_PROF_` flag",
    help "join only `ACL_PROF_` flags in the last argument of `aclprofCreateConfig`";

    FlagUnsupported { flag: &'static str, chip: Chip } => ProfFlagUnsupported, Returns(AclCode::PROFILING_FAILURE),
    "{chip} cannot collect `{flag}`",
    help "leave that flag out on this chip, and call `aclprofStop` before trying again";

    MetricUnknown { metric: i32 } => ProfMetricUnsupported, Returns(INVALID),
    "{metric} is no `ACL_AICORE_` metric",
    help "pass one, such as `ACL_AICORE_PIPE_UTILIZATION`, and call `aclprofStop` before trying again";

    MetricUnsupported { metric: &'static str, chip: Chip } => ProfMetricUnsupported, Returns(INVALID),
    "{chip} does not have the metric `{metric}`",
    help "choose another, such as `ACL_AICORE_PIPE_UTILIZATION`, and call `aclprofStop` before trying again";

    NoFlags {} => ProfNoFlags, Undetected,
    "the configuration asks for no kind of data",
    help "pass flags such as `ACL_PROF_ACL_API | ACL_PROF_TASK_TIME`";

    SettingUnknown { kind: i64, code: AclCode } => ProfSetconfigArgs, Returns(code),
    "{kind} is no setting of the profiler",
    help "pass an `aclprofConfigType`, such as `ACL_PROF_STORAGE_LIMIT`";

    SettingText { why: &'static str } => ProfSetconfigArgs, Returns(INVALID),
    "the setting's value {why}",
    help "pass a string of at most 256 bytes, and its `strlen` as the length";

    SettingUnsupported { chip: Chip, code: AclCode } => ProfSetconfigArgs, Returns(code),
    "{chip} does not have this setting",
    help "leave it out on this chip";

    SettingValue { expected: &'static str } => ProfSetconfigArgs, Returns(BAD_CONFIG),
    "this setting does not take that value",
    help "pass {expected}";

    SettingLate { started: Site } => ProfSetconfigLate, Undetected,
    "the running collection does not see this setting",
    at started => "started here",
    help "move this call before {started}";

    DestroyNull {} => ProfDestroyNull, Returns(INVALID),
    "the configuration to destroy is NULL",
    help "check that creating it succeeded";

    Stale { object: Object, destroyed: Site } => ProfConfigStale, Crashes,
    "{object} is used after it was destroyed",
    at object.created => "created here",
    at destroyed => "destroyed here",
    help "destroy it once, after its last use";

    StaleStamp { stamp: Object, destroyed: Site } => TxStampStale, Crashes,
    "{stamp} is used after it was destroyed",
    at stamp.created => "created here",
    at destroyed => "destroyed here",
    help "destroy it once, after its last use";

    Leak { object: Object, finalized: Site } => ProfConfigLeak, Leak,
    with release = object.kind.release_call();
    "{object} still exists when the runtime is finalized",
    label "created here",
    at finalized => "this releases nothing",
    help "release it with `{release}`";

    FdNull {} => SubConfigArgs, Null,
    "`fd` is NULL",
    help "pass the address of the `int` that holds the pipe's write end";

    TimeSwitch { switch: i64 } => SubConfigArgs, Null,
    "the switch for operator times is {switch}",
    help "pass 0 or 1";

    UnknownModel { id: u32, unloaded: Option<Site> } => SubUnknownModel, Returns(AclCode::INVALID_MODEL_ID),
    "no loaded model has the id {id}",
    at unloaded => "unloaded here",
    help "subscribe after the load, and unsubscribe before the unload";

    SubscribeNull {} => SubConfigEmpty, Returns(INVALID),
    "the subscription's configuration is NULL",
    help "check that `aclprofCreateSubscribeConfig` gave one";

    RequestEmpty {} => SubConfigEmpty, Returns(INVALID),
    "the configuration asks for neither times nor a metric",
    help "pass 1 as the first argument of `aclprofCreateSubscribeConfig`";

    SubscribeAgain { model: Object, since: Site } => SubRepeat, Returns(AclCode::PROF_REPEAT_SUBSCRIBE),
    "{model} is already subscribed",
    at since => "subscribed here",
    help "subscribe once, or call `aclprofModelUnSubscribe` first";

    RequestDiffers { since: Site } => SubConfigMismatch, Returns(BAD_CONFIG),
    "this switch or metric differs from that of the live subscriptions",
    at since => "the first of them began here",
    help "use the same switch and metric for every model of the process, whatever its device";

    NotSubscribed { model: Object } => SubNotSubscribed, Returns(AclCode::INVALID_MODEL_ID),
    "{model} is not subscribed",
    at model.created => "loaded here",
    help "unsubscribe once for each subscription that succeeded";

    NothingSubscribed {} => SubNotSubscribed, Returns(AclCode::INVALID_MODEL_ID),
    "no model is subscribed",
    help "unsubscribe once for each subscription that succeeded";

    UnloadFirst { model: Object, subscribed: Site } => SubUnloadFirst, Undetected,
    "{model} is unloaded while it is subscribed, so that subscription can never end",
    at subscribed => "subscribed here",
    help "call `aclprofModelUnSubscribe` first";

    FdStale { holder: Object, freed: Site } => SubFdLifetime, Crashes,
    "the configuration points to a descriptor in {holder}, which was released",
    at holder.created => "allocated here",
    at freed => "released here",
    help "keep the `int` in place until the last `aclprofModelUnSubscribe`";

    FdFreed { model: Object, subscribed: Site } => SubFdLifetime, Unreliable,
    "this releases the descriptor through which the profiler writes the records of {model}",
    at subscribed => "subscribed here",
    help "keep the `int` in place until the last `aclprofModelUnSubscribe`";

    PipeClosed { descriptor: i64, closed: Option<Site> } => SubFdClosed, Undetected,
    "the descriptor is {descriptor}, so this subscription's records are dropped",
    at closed => "this closed a pipe, and stored -1 in its descriptor",
    help "open a new pipe for each round of subscriptions";

    PipeFull { model: Object, records: u64, since: Site } => SubPipeNotDrained, Timing,
    "{model} has made at least {records} records that nothing has read, which is more than a pipe holds",
    label "this can hang until the pipe is read",
    at since => "subscribed here",
    help "read the pipe on another thread, from before the first run until it ends";

    RecordsNull { code: Option<AclCode> } => SubBadRecords, code.map_or(Empty, Returns),
    "the address of the records is NULL",
    help "pass the bytes that were read from the pipe";

    RecordOutputNull {} => SubBadRecords, Returns(INVALID),
    "the place for the answer is NULL",
    help "pass the address of a variable or a buffer";

    PartialRecord { size: u64, code: Option<AclCode> } => SubBadRecords, code.map_or(Empty, Returns),
    "{size} bytes are not a whole number of 80-byte records",
    help "pass whole records, and keep the rest of a read for the next one; `aclprofGetOpDescSize` gives their size";

    RecordIndex { index: u64, count: u64, code: Option<AclCode> } => SubBadRecords, code.map_or(Empty, Returns),
    "there is no record {index}: these bytes hold {count}",
    help "keep the index below what `aclprofGetOpNum` gives";

    FetchedTwice { what: &'static str, fetched: Site } => SubNameReadTwice, Returns(INVALID),
    "this record's {what} was already fetched, which erased it",
    at fetched => "fetched here",
    help "ask for its length first, then fetch it once and keep the copy";

    NoRoomForText {} => SubNameBuffer, Returns(INVALID),
    "the buffer for the text has size 0",
    help "pass the size that `aclprofGetOpNameLen` or `aclprofGetOpTypeLen` gives";
}
