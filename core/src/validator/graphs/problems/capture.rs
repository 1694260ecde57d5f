//! What can go wrong while a capture is open.

use crate::finding::text::Second;
use crate::validator::prelude::*;

problems! {
    Unsupported { chip: Chip } => CaptureUnsupported, Returns(AclCode::RT_FEATURE_NOT_SUPPORT),
    "{chip} cannot capture graphs",
    help "queue the tasks directly on this chip";

    NullArgument { parameter: &'static str } => CaptureNullArg, Returns(AclCode::INVALID_PARAM),
    "`{parameter}` is NULL",
    help "pass a real one; in the capture calls, NULL does not mean the default stream";

    NoInfoAsked {} => CaptureNullArg, Returns(AclCode::INVALID_PARAM),
    "both outputs are NULL",
    help "pass an address for the status, the graph or both";

    BadMode { mode: i64 } => CaptureBadMode, Returns(AclCode::RT_PARAM_INVALID),
    "{mode} is not a capture mode",
    help "pass `ACL_MODEL_RI_CAPTURE_MODE_GLOBAL`, `_THREAD_LOCAL` or `_RELAXED`";

    StreamKind { stream: Object } => CaptureStreamKind, Returns(AclCode::RT_INTERNAL_ERROR),
    "{stream} cannot be captured",
    at stream.created => "created as CPU-scheduled or for device use only",
    help "capture a stream from `aclrtCreateStream`";

    WrongContext { stream: Object, bound: Site } => CaptureWrongContext, Returns(AclCode::RT_STREAM_CONTEXT),
    "{stream} belongs to a context that is not current",
    at stream.created => "created here, in the context that was current then",
    at bound => "the current context dates from here",
    help "make the stream's context current with `aclrtSetCurrentContext` or `aclrtSetDevice`";

    BoundStream { stream: Object } => CaptureBoundStream, Returns(AclCode::RT_STREAM_MODEL),
    "{stream} is bound to a model that is built by hand",
    at stream.created => "created here",
    help "use another stream, or call `aclmdlRIUnbindStream` first";

    DefaultStream {} => CaptureDefaultStream, Returns(AclCode::RT_FEATURE_NOT_SUPPORT),
    "the default stream cannot be captured",
    help "capture a stream from `aclrtCreateStream`";

    AlreadyActive { stream: Object, since: Site } => CaptureAlreadyActive, Returns(AclCode::RT_STREAM_CAPTURED),
    "{stream} is already being captured",
    at since => "it entered a capture here",
    help "end that capture first, or begin this one on another stream; captures do not nest";

    EndNullOutput { began: Site } => CaptureEndNullOut, Returns(AclCode::RT_PARAM_INVALID),
    "there is nowhere to put the graph, so the capture stays open",
    at began => "the capture began here",
    help "pass the address of an `aclmdlRI`, and destroy the graph if you do not want it";

    NotActive { stream: Object } => CaptureNotActive, Returns(AclCode::RT_STREAM_NOT_CAPTURED),
    "{stream} is not being captured",
    help "call `aclmdlRICaptureBegin` first; an end that failed may have closed the capture all the same";

    EndNotOrigin { stream: Object, origin: Object, began: Site, joined: Site } => CaptureEndNotOrigin, Returns(AclCode::RT_STREAM_CAPTURE_UNMATCHED),
    "{stream} only joined this capture, and cannot end it",
    at began => "the capture began on {origin}",
    at joined => "{stream} joined it here",
    help "end the capture on {origin}";

    EndWrongThread { began: Site } => CaptureEndWrongThread, Returns(AclCode::RT_STREAM_CAPTURE_WRONG_THREAD),
    "another thread began this capture, which now ends with no graph",
    at began => "begun here, on another thread",
    help "end it on that thread, or begin it with `ACL_MODEL_RI_CAPTURE_MODE_RELAXED`";

    Invalidated { began: Site, broken: Site } => CaptureInvalidated, Returns(AclCode::RT_STREAM_CAPTURE_INVALIDATED),
    "an earlier failure spoilt this capture, so it ends with no graph",
    at began => "the capture began here",
    at broken => "this call spoilt it",
    help "fix the call at {broken}, and capture again";

    JoinInvalidated { stream: Object, broken: Site } => CaptureInvalidated, Returns(AclCode::RT_INTERNAL_ERROR),
    "{stream} cannot join a capture that an earlier failure spoilt",
    at broken => "this call spoilt it",
    help "fix the call at {broken}, and capture again";

    OpenSubgraph { began: Site } => CaptureEndOpenSubgraph, Returns(AclCode::RT_SUB_ACLGRAPH_IS_CAPTURING),
    "a conditional branch is still being captured, so this capture ends with no graph",
    at began => "the branch's capture began here",
    help "end the capture of every branch first";

    OpenGroup { stream: Object, since: Site } => CaptureEndOpenGroup, Returns(AclCode::STREAM_TASK_GROUP_STATUS),
    "a task group is still open, so the capture ends with no graph",
    at since => "the group began here; {stream} can never begin a group or an update again",
    help "call `aclmdlRICaptureTaskGrpEnd` on {stream} first, on error paths too";

    Unjoined { stream: Object, origin: Object, joined: Site, last: Site } => CaptureUnjoined, Returns(AclCode::RT_STREAM_UNJOINED),
    "{stream} never returns to {origin}, so the capture ends with no graph",
    at joined => "{stream} joined the capture here",
    at Some(last).filter(|&last| last != joined) => "its last task is not an event record",
    help "record an event on {stream} after its last task, and make {origin} wait for it";

    RecordNotAwaited { stream: Object, origin: Object, joined: Site, record: Site } => CaptureUnjoined, Returns(AclCode::RT_STREAM_UNJOINED),
    "{stream} never returns to {origin}, so the capture ends with no graph",
    at joined => "{stream} joined the capture here",
    at record => "no captured stream waits for this record",
    help "make {origin} wait for the event after {record}";

    NeverEnded { stream: Object, closed: Site } => CaptureNeverEnded, Leak,
    "the capture of {stream} is never ended",
    at closed => "still open here",
    help "call `aclmdlRICaptureEnd`, on error paths too";

    HiddenCopy { what: &'static str, began: Site } => CaptureUnsafeCall, Returns(AclCode::RT_CAPTURE_MODE_NOT_SUPPORT),
    "this call writes {what} with a blocking copy, which is refused while a capture is open",
    at began => "this capture's mode forbids it",
    help "move it out of the capture, or switch this thread to `ACL_MODEL_RI_CAPTURE_MODE_RELAXED` around it with `aclmdlRICaptureThreadExchangeMode`";

    SyncDevice { stream: Object, since: Site } => CaptureSyncDevice, Returns(AclCode::RT_STREAM_CAPTURED),
    "a wait for the whole device is refused while {stream} is being captured",
    at since => "{stream} entered a capture here",
    help "end the capture first, or wait one by one for the streams that are not part of it";

    ConfigCall { stream: Object, since: Site } => CaptureConfigCall, Returns(AclCode::RT_STREAM_CAPTURED),
    "this call is refused while {stream} is being captured",
    at since => "it entered a capture here",
    help "make the call before the capture begins, or after it ends";

    DefaultStreamWork { origin: Object, began: Site } => CaptureDefaultStreamWork, Undetected,
    "this task goes to the default stream, so it runs once, now, and is missing from the graph",
    at began => "this thread is capturing {origin}",
    help "queue it on {origin}";

    Exhausted { code: AclCode, began: Site } => CaptureOutOfResources, Returns(code),
    "the runtime has no room for this task, which spoils the capture",
    at began => "the capture began here",
    help "destroy graphs that are no longer needed, or capture fewer tasks";

    EventDropped { event: Object } => CaptureEventDropped, Undetected,
    "this record of {event} is left out of the graph",
    at event.created => "created without `ACL_EVENT_SYNC`",
    help "to time a graph, record events before and after its launch";

    ImplicitDefault { event: Object, record: Site } => CaptureImplicitDefault, Returns(AclCode::RT_STREAM_CAPTURE_IMPLICIT),
    "waiting for {event} would draw the default stream into a capture",
    at record => "this record was captured",
    help "wait on a stream from `aclrtCreateStream`";

    Isolation { event: Object, stream: Object, record: Site, since: Site } => CaptureIsolation, Returns(AclCode::RT_CAPTURE_DEPENDENCY),
    "{stream} is being captured, and cannot wait for a record outside its graph",
    at record => "{event} was recorded here, outside the capture",
    at since => "{stream} entered the capture here",
    help "wait before the capture begins or before each launch, or use an external event";

    WaitUnrecorded { event: Object, stream: Object, since: Site } => CaptureWaitUnrecorded, Undetected,
    "{event} has no record in this capture, so this wait is left out of the graph",
    at since => "{stream} entered the capture here",
    help "record {event} on a captured stream first, or wait with `ACL_EVENT_WAIT_EXTERNAL`";

    Merge { event: Object, stream: Object, record: Site, since: Site } => CaptureMerge, Returns(AclCode::STREAM_CAPTURE_CONFLICT),
    "{stream} and {event} belong to different captures, and this spoils both",
    at record => "{event} entered its capture here",
    at since => "{stream} entered its capture here",
    help "begin one capture only, and let other streams join it by waiting for its events";

    ExternalUnsupported { why: &'static str } => ExternalEventKind, Returns(AclCode::RT_FEATURE_NOT_SUPPORT),
    "{why} does not take the external flag",
    help "create the event with `aclrtCreateEventWithFlag` and `ACL_EVENT_EXTERNAL`, and use plain calls";

    ExternalTwice { event: Object, first: Site } => ExternalOncePerGraph, Returns(AclCode::RT_PARAM_INVALID),
    "this graph already uses {event} as an external event",
    at first => "used here",
    help "give each external record or wait of a graph its own event";

    ExternalAfterRecord { event: Object, record: Site } => ExternalAfterPlainRecord, Returns(AclCode::RT_PARAM_INVALID),
    "{event} cannot become an external event once it has been recorded",
    at record => "recorded here",
    help "capture the graph before the event's first record, or use a new event";

    Race { stream: Object, verb: Verb, other: TaskUse, with_others: &'static str } => RaceStreams, Unreliable,
    with second = Second(stream, other.stream()), buffer = other.buffer(), first = other.stream(), doing = other.verb.ing(), earlier = other.site;
    "in every replay, {second} {verb} {buffer} while {first} may still be {doing} it",
    label "{verb} them on {second}, with nothing ordering the two",
    at other.site => "{other}{with_others}",
    help "record an event on {first} after {earlier} and make {second} wait for it";
}
