//! What can go wrong with events and notifies.

use crate::validator::prelude::*;

problems! {
    Flags { flags: i64, why: &'static str, code: AclCode } => EventFlags, Returns(code),
    "the flag value {flags} is not valid here",
    help "{why}";

    Limit { device: i32, limit: u32, chip: Chip } => EventLimit, Returns(AclCode::RT_NO_EVENT_RESOURCE),
    "device {device} has no hardware event left: {chip} has {limit}",
    help "destroy events, or create them with `aclrtCreateEventExWithFlag`, which holds one only while a record is pending";

    NotifyLimit { device: i32, limit: u32, chip: Chip } => NotifyLimit, Returns(AclCode::RT_NO_NOTIFY_RESOURCE),
    "device {device} has no notify left: {chip} has {limit}",
    help "reuse notifies, which clear themselves at each wait, or destroy them";

    NotWaitable { event: Object } => EventNotWaitable, Returns(AclCode::RT_FEATURE_NOT_SUPPORT),
    "{event} only marks a point in a stream; no stream can wait for it or reset it",
    at event.created => "created without `ACL_EVENT_SYNC`",
    help "add `ACL_EVENT_SYNC` to the event's flags";

    ExReset { event: Object } => EventExUnsupported, Returns(AclCode::RT_FEATURE_NOT_SUPPORT),
    "{event} is an Ex event, which cannot be reset",
    at event.created => "created here",
    help "remove this call, and just record the event again";

    ExQuery { event: Object } => EventExUnsupported, Returns(AclCode::RT_FEATURE_NOT_SUPPORT),
    "{event} is an Ex event, which this query does not take",
    at event.created => "created here",
    help "use `aclrtQueryEventStatus`";

    HostUse { event: Object, flag: &'static str } => EventExternalHostUse, Returns(AclCode::RT_FEATURE_NOT_SUPPORT),
    "{event} cannot be used in this call",
    at event.created => "created with `{flag}`",
    help "record a second, ordinary event next to it, and use that one here";

    DeviceOnly { event: Object } => EventDeviceOnly, Returns(AclCode::RT_PARAM_INVALID),
    "only code on the device can record, reset or wait for {event}",
    at event.created => "created with `ACL_EVENT_DEVICE_USE_ONLY`",
    help "create the event with `ACL_EVENT_SYNC`";

    WaitUnrecorded { event: Object } => EventWaitUnrecorded, Returns(AclCode::RT_PARAM_INVALID),
    "{event} is awaited before it was ever recorded",
    at event.created => "an event made this way must be recorded first",
    help "call `aclrtRecordEvent` before this wait";

    WaitNoEffect { event: Object } => EventWaitNoEffect, Undetected,
    "{event} was never recorded, so this wait orders nothing",
    at event.created => "a wait for an Ex event refers to its latest record, not to a later one",
    help "call `aclrtRecordEvent` before this wait";

    LatchNotReset { event: Object, stream: Object, first: Site, again: Site } => EventLatchNotReset, Unreliable,
    "{event} is still set from an earlier record, so {stream} may not wait for the new one",
    at first => "this record set it",
    at again => "recorded again with no reset between",
    help "call `aclrtResetEvent` after each wait, or create the event with `aclrtCreateEventExWithFlag`";

    LatchResetUnordered { event: Object, stream: Object, reset: Site } => EventLatchNotReset, Unreliable,
    "{stream} may reach this wait before {event} is reset, and pass on the previous record",
    at reset => "this reset is not ordered before the wait",
    help "reset the event on {stream}, or create it with `aclrtCreateEventExWithFlag`";

    ResetRacesWait { event: Object, stream: Object, waiter: Object, wait: Site } => EventResetRacesWait, Unreliable,
    "{stream} may reset {event} before {waiter} has seen it set",
    at wait => "{waiter} may hang here",
    help "give each waiting stream its own event, or create it with `aclrtCreateEventExWithFlag`, which needs no reset";

    ResetPlain { event: Object } => EventResetPlain, Undetected,
    "{event} needs no reset, and a wait before its next record may now hang",
    at event.created => "created with no flags",
    help "remove this call, and just record the event again";

    RecordOtherDevice { event: Object, owner: i32, stream: Object, device: i32 } => EventRecordOtherDevice, Undetected,
    "{event} belongs to device {owner}, but {stream} is on device {device}",
    at event.created => "created while device {owner} was current",
    help "create the event on the device of the stream that records it";

    WaitOtherDevice { event: Object, owner: i32, chip: Chip } => EventWaitOtherDevice, Unreliable,
    "{chip} drops a wait for another device's event, so nothing waits for {event}",
    at event.created => "created while device {owner} was current",
    help "wait on the host with `aclrtSynchronizeEvent` before queuing the work";

    ElapsedUnrecorded { event: Object } => ElapsedUnrecorded, Returns(AclCode::RT_INTERNAL_ERROR),
    "{event} has no time, because it was never recorded",
    at event.created => "created here",
    help "record the event and wait for it first";

    ElapsedPending { event: Object, record: Site } => ElapsedPending, Timing,
    "{event} may have no time yet: nothing has waited for its record",
    at record => "recorded here",
    help "call `aclrtSynchronizeEvent` on it first";

    ElapsedNoTimeline { event: Object } => ElapsedNoTimeline, Undetected,
    "{event} takes no timestamp, so the result means nothing",
    at event.created => "created without `ACL_EVENT_TIME_LINE`",
    help "add `ACL_EVENT_TIME_LINE` to the event's flags";

    ElapsedOrder { start: Object, started: Site, end: Object, ended: Site } => ElapsedOrder, Undetected,
    "the end event {end} was recorded before the start event {start}",
    at ended => "the end",
    at started => "the start",
    help "swap the two arguments";
}
