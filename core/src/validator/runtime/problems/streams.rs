//! What can go wrong with streams, and with the host's waits for them.

use crate::validator::prelude::*;

problems! {
    WrongContext { stream: Object, bound: Site } => StreamWrongContext, Returns(AclCode::RT_STREAM_CONTEXT),
    "{stream} belongs to a context that is not current",
    at stream.created => "created here, in the context that was current then",
    at bound => "the current context dates from here",
    help "make the stream's context current with `aclrtSetCurrentContext` or `aclrtSetDevice`, or use a stream of the current one";

    Limit { device: i32, limit: u32, chip: Chip } => StreamLimit, Returns(AclCode::RT_NO_STREAM_RESOURCE),
    "device {device} has no stream left: {chip} has {limit}",
    help "reuse or destroy streams; default streams and other processes count too";

    FlagsExclusive {} => StreamFlagsExclusive, Returns(AclCode::RT_PARAM_INVALID),
    "`ACL_STREAM_DEVICE_USE_ONLY` is combined with another flag",
    help "pass `ACL_STREAM_DEVICE_USE_ONLY` alone";

    DestroyDefault {} => StreamDestroyDefault, Undetected,
    "this destroys a context's default stream, which the context goes on using",
    help "remove this call; a default stream ends with its context";

    ForcePending { stream: Object, task: Site } => StreamDestroyForcePending, Undetected,
    "{stream} is destroyed by force while it may have unfinished tasks",
    at task => "this task may be dropped",
    help "synchronize the stream first, or use `aclrtDestroyStream`, which waits";

    SyncNoEffect { stream: Object } => StreamSyncNoEffect, Undetected,
    "the host cannot wait for {stream}, so this call says at once that it is complete",
    at stream.created => "created as persistent, CPU-scheduled or for device use only",
    help "use an ordinary stream for work that the host waits for";

    StrandsWaiter { stream: Object, waiter: Object, wait: Site } => StreamAbortStrandsWaiter, Unreliable,
    "aborting {stream} may drop a record that {waiter} waits for",
    at wait => "{waiter} may hang here",
    help "abort {waiter} as well, before {stream}";

    FailureModeRevert { stream: Object, stopped: Site } => FailureModeRevert, Returns(AclCode::RT_FEATURE_NOT_SUPPORT),
    "{stream} cannot go back from stopping on failure to continuing",
    at stopped => "set to stop here",
    help "create a new stream for work that should continue after a failure";

    FailureModeNullStream { chip: Chip } => FailureModeNullStream, Returns(AclCode::RT_PARAM_INVALID),
    "{chip} takes no failure mode for the NULL stream",
    help "create a stream and set its failure mode";

    FailureModeDeviceOnly {} => StreamFlagsExclusive, Returns(AclCode::RT_FEATURE_NOT_SUPPORT),
    "a stream for device use only has no failure mode",
    help "remove this call";

    DeviceOnlyTask { stream: Object, is_refused: bool } => StreamDeviceOnly, if is_refused { Returns(AclCode::RT_INTERNAL_ERROR) } else { Crashes },
    "{stream} is for the device's use only, and takes no task from the host",
    at stream.created => "created here",
    help "use a stream that was created without `ACL_STREAM_DEVICE_USE_ONLY`";

    Bound { stream: Object, verb: &'static str, code: AclCode } => BuildStreamState, Returns(code),
    "{stream} is bound to a graph, and cannot be {verb}",
    at stream.created => "created here",
    help "call `aclmdlRIUnbindStream` first";

    BoundEvent { stream: Object, event: Object } => BuildEventKind, Returns(AclCode::RT_FEATURE_NOT_SUPPORT),
    "{stream} is bound to a graph, which cannot hold an event of the kind of {event}",
    at event.created => "created here",
    help "create it with `aclrtCreateEventWithFlag` and `ACL_EVENT_SYNC`, and reset it after the wait";

    Aborted { abort: Site } => AsyncErrorSticky, Returns(AclCode::RT_DEVICE_TASK_ABORT),
    "the device accepts no more work, since an abort of its tasks has not ended",
    at abort => "this failed",
    help "repeat the abort with a longer timeout, or reset the device";

    TaskFailed { code: AclCode } => AsyncErrorOnce, Returns(code),
    "a task queued before this wait failed, and no later wait will say so",
    help "treat all output since the previous wait as invalid; the cause is an earlier task, not this call";

    Faulted { code: AclCode, fault: Site, stopped: Site } => AsyncErrorSticky, Returns(code),
    "the context has stopped after a failed task, and accepts no more work",
    at stopped => "this made the whole context stop on failure",
    at fault => "the failure was seen here",
    help "destroy the context, or reset the device, and start again";

    NeverRecorded { stream: Object, signal: Object, wait: Site, timeout: Option<AclCode> } => WaitDeadlock, timeout.map_or(Hangs, Returns),
    "this wait cannot end: {stream} waits for {signal}, and no record is left to release it",
    at wait => "{stream} stops here",
    help "record {signal} on another stream before the host waits; a notify needs one record for each wait";

    WaitExpires { stream: Object, signal: Object, wait: Site } => WaitDeadlock, Timing,
    "this wait ends only by a timeout: {stream} waits for {signal}, and no record can release it",
    at wait => "{stream} stops here until its time is up",
    help "record {signal} on another stream before the host waits";

    RecordIsHeld { stream: Object, signal: Object, wait: Site, record: Site, timeout: Option<AclCode> } => WaitDeadlock, timeout.map_or(Hangs, Returns),
    "this wait cannot end: {stream} waits for {signal}, whose record is itself stuck behind a wait",
    at wait => "{stream} stops here",
    at record => "this record is never reached",
    help "queue each record before the wait that precedes it on its stream";
}
