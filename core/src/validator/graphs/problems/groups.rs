//! What can go wrong with task groups and their updates.

use crate::validator::prelude::*;

problems! {
    OutsideCapture { stream: Object } => GroupOutsideCapture, Returns(AclCode::RT_STREAM_NOT_CAPTURED),
    "{stream} is not being captured, and task groups exist only in graphs",
    help "call `aclmdlRICaptureBegin` first";

    BeginTwice { stream: Object, since: Site, what: &'static str } => GroupUnpaired, Returns(AclCode::STREAM_TASK_GROUP_STATUS),
    "{stream} is still inside {what}",
    at since => "{what} began here",
    help "end it first; groups and updates do not nest";

    EndWithoutBegin { stream: Object } => GroupUnpaired, Returns(AclCode::STREAM_TASK_GROUP_STATUS),
    "{stream} has no open task group",
    help "end a group once, on the stream that began it";

    EndOfLostGroup { stream: Object, since: Site } => GroupUnpaired, Returns(AclCode::RT_INTERNAL_ERROR),
    "the open group of {stream} was lost when its capture ended",
    at since => "the group began here",
    help "end each group before its capture; this stream can never have another";

    TaskKind { since: Site } => GroupTaskKind, Returns(AclCode::RT_TASK_TYPE_NOT_SUPPORT),
    "a task group takes only AI Core and vector kernels, and this task spoils the capture",
    at since => "the group began here",
    help "move copies, fills, events and AI CPU operators out of the group";

    Interrupted { stream: Object, grouping: Object, since: Site } => GroupInterrupted, Returns(AclCode::STREAM_TASK_GROUP_INTR),
    "{stream} gets a task while {grouping} has a group open, which spoils their capture",
    at since => "the group began here",
    help "end the group before giving work to another stream of the capture";

    EndAfterError { code: AclCode, broken: Site } => GroupEndAfterError, Returns(code),
    "an earlier failure spoilt the capture, so the group ends with no handle",
    at broken => "this call spoilt it",
    help "fix the call at {broken}, and capture again";

    UpdateInCapture { stream: Object, since: Site } => UpdateCapturingStream, Returns(AclCode::RT_STREAM_CAPTURED),
    "{stream} is being captured, so it cannot take an update",
    at since => "it entered a capture here",
    help "update on another stream, or end the capture first";

    UpdateTwice { stream: Object, since: Site, what: &'static str } => UpdateUnpaired, Returns(AclCode::STREAM_TASK_GROUP_STATUS),
    "{stream} is still inside {what}",
    at since => "{what} began here",
    help "end it first; groups and updates do not nest";

    UpdateEndWithoutBegin { stream: Object } => UpdateUnpaired, Returns(AclCode::STREAM_TASK_GROUP_STATUS),
    "{stream} has no open update",
    help "end an update once, on the stream that began it";

    GroupBusy { group: Object, stream: Object, since: Site } => UpdateGroupBusy, Returns(AclCode::STREAM_TASK_GROUP_STATUS),
    "{group} is already being updated on {stream}",
    at since => "that update began here",
    help "call `aclmdlRICaptureTaskUpdateEnd` on {stream} first";

    UpdateTaskKind { stream: Object, since: Site } => UpdateTaskKind, Returns(AclCode::RT_TASK_TYPE_NOT_SUPPORT),
    "{stream} is inside an update, which takes only the kernels that replace the group's",
    at since => "the update began here",
    help "move this call before or after the update";

    TooMany { group: Object, kernels: u32, since: Site } => UpdateTooMany, Returns(AclCode::RT_INTERNAL_ERROR),
    "this update launches more kernels than the {kernels} that {group} holds",
    at group.created => "the group ended here",
    at since => "the update began here",
    help "launch as many kernels as the group holds; an operator may need more for other shapes";

    TooFew { group: Object, kernels: u32, replaced: u32, since: Site } => UpdateTooFew, Returns(AclCode::RT_INTERNAL_ERROR),
    "this update replaces only {replaced} of the {kernels} kernels of {group}",
    at group.created => "the group ended here",
    at since => "the update began here",
    help "launch as many kernels as the group holds, even those that stay the same";

    KernelType { old: &'static str, new: &'static str, captured: Site } => UpdateKernelType, Returns(AclCode::RT_INTERNAL_ERROR),
    "{new} cannot replace {old}",
    at captured => "the kernel that it would replace",
    help "replace each kernel by one for the same cores, or capture a second graph";

    OldFirmware {} => UpdateOldFirmware, Returns(AclCode::RT_FEATURE_NOT_SUPPORT_UPDATE_OP),
    "this device's firmware cannot change a captured task",
    help "upgrade the driver and firmware, or capture the graph again";

    StaleGroup { group: Object, destroyed: Site } => UpdateStaleGroup, Crashes,
    "{group} no longer exists",
    at destroyed => "it ended here, with its graph",
    help "keep the graph for as long as its groups are updated";

    NotAGroup {} => UpdateStaleGroup, Crashes,
    "this handle is not that of a task group",
    help "pass the handle that `aclmdlRICaptureTaskGrpEnd` gave";

    GroupGone { since: Site } => UpdateStaleGroup, Crashes,
    "the group of this update no longer exists, because its graph was destroyed",
    at since => "the update began here",
    help "end the update, and wait for it, before destroying the graph";

    MustNotOvertake { group: Object, first: Object, earlier: Site } => UpdateRacesLaunch, Unreliable,
    "{group} is updated while {first} may still be using it",
    at earlier => "queued here",
    help "update on {first}, or wait for it first";

    Limit { limit: u32 } => UpdateLimit, Undetected,
    "more than {limit} tasks of this device are being updated at once",
    help "end some updates first, or use smaller groups";
}
