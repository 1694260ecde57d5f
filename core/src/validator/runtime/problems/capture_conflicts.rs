//! What can go wrong when an ordinary call conflicts with a capture or a graph. Every program links these,
//! so they stand apart from the findings of the graph calls.

use crate::validator::prelude::*;

impl Problem {
    /// An update writes its group, and a replay reads it.
    pub(crate) fn race(stream: Object, verb: Verb, other: TaskUse) -> Self {
        let (group, first, earlier) = (other.buffer(), other.stream(), other.site);
        match (verb, other.verb) {
            (Verb::Reads, _) => Self::LaunchRacesUpdate { group, stream, first, earlier },
            (Verb::Writes, Verb::Reads) => {
                Self::UpdateOvertakes { group, first, earlier, what: "replay" }
            }
            (Verb::Writes, Verb::Writes) => {
                Self::UpdateOvertakes { group, first, earlier, what: "update" }
            }
        }
    }
}

problems! {
    UnsafeCall { began: Site } => CaptureUnsafeCall, Returns(AclCode::RT_CAPTURE_MODE_NOT_SUPPORT),
    "a blocking copy or fill is refused while a capture is open",
    at began => "this capture's mode forbids it",
    help "queue it on the captured stream, move it out of the capture, or switch this thread to `ACL_MODEL_RI_CAPTURE_MODE_RELAXED` around it with `aclmdlRICaptureThreadExchangeMode`";

    UnsafeAsync { began: Site } => CaptureUnsafeAsync, Returns(AclCode::RT_CAPTURE_MODE_BLOCK_ASYNC),
    "with pageable memory this is a blocking copy, which is refused while a capture is open",
    at began => "this capture's mode forbids it",
    help "allocate the host memory with `aclrtMallocHost`, or move the copy out of the capture";

    PageableCopy { stream: Object, since: Site } => CapturePageableCopy, Returns(AclCode::RT_PARAM_INVALID),
    "a copy of pageable memory cannot be captured",
    at since => "{stream} entered a capture here",
    help "allocate the host memory with `aclrtMallocHost`, and keep it as long as the graph";

    SyncStream { stream: Object, since: Site } => CaptureSyncStream, Returns(AclCode::RT_STREAM_CAPTURED),
    "{stream} is being captured, so it runs nothing to wait for",
    at since => "it entered a capture here",
    help "read results after the capture has ended and the graph has run";

    SyncEvent { event: Object, record: Site } => CaptureSyncEvent, Returns(AclCode::RT_EVENT_CAPTURED),
    "{event} belongs to an open capture, so the host cannot ask about it",
    at record => "this record was captured, and has not run",
    help "use another event for the host, and record it after the launch";

    DestroyStream { stream: Object, since: Site } => CaptureDestroyStream, Returns(AclCode::RT_STREAM_CAPTURED),
    "{stream} cannot be destroyed while it is being captured",
    at since => "it entered a capture here",
    help "end the capture first; the graph does not need the stream";

    LegacyEvent { event: Object, stream: Object, since: Site } => CaptureLegacyEvent, Returns(AclCode::RT_FEATURE_NOT_SUPPORT),
    "{event} is of a kind that cannot be captured",
    at event.created => "created here",
    at since => "{stream} entered a capture here",
    help "create it with `aclrtCreateEventExWithFlag` and `ACL_EVENT_SYNC`";

    ExternalTimeout { timeout: i64 } => ExternalTimeout, Returns(AclCode::INVALID_PARAM),
    "an external wait takes no time limit, but this one asks for {timeout} seconds",
    help "pass 0";

    ExternalKind { event: Object } => ExternalEventKind, Returns(AclCode::RT_FEATURE_NOT_SUPPORT),
    "{event} is of a kind that does not take the external flag",
    at event.created => "created here",
    help "create it with `aclrtCreateEventExWithFlag` and `ACL_EVENT_SYNC` alone";

    ExternalNotCapturing { stream: Object } => ExternalNotCapturing, Returns(AclCode::RT_STREAM_NOT_CAPTURED),
    "the external flag needs a captured stream, and {stream} is not one",
    help "outside a graph, record and wait without the flag";

    FlagChanged { event: Object, calls: &'static str, first: &'static str } => ExternalFlagSticky, Returns(AclCode::RT_PARAM_INVALID),
    "the {calls} of {event} began {first} the external flag, and cannot change that",
    at event.created => "created here",
    help "use another event; even a call that failed fixes the flag";

    ExternalHostWait { event: Object, record: Site } => ExternalHostWait, Returns(AclCode::RT_INTERNAL_ERROR),
    "a graph uses {event} with the external flag, so only streams can wait for it",
    at record => "recorded here",
    help "make a stream wait for {event}, and synchronize that stream";

    SignalLost { event: Object, stream: Object, launch: Site } => GraphSignalLost, Unreliable,
    "the previous replay may reset {event} after this record, and the next replay would then wait for ever",
    at launch => "this replay resets it on {stream}, and nothing orders that before this record",
    help "synchronize {stream} first, or make the recording stream wait for an event that is recorded after {launch}";

    LaunchRacesUpdate { group: Object, stream: Object, first: Object, earlier: Site } => UpdateRacesLaunch, Unreliable,
    "{stream} may replay {group} before {first} has updated it",
    at earlier => "this update is a task of {first}",
    help "synchronize {first}, or record an event on it after the update and wait for that before the group runs";

    UpdateOvertakes { group: Object, first: Object, earlier: Site, what: &'static str } => UpdateOvertakesReplay, Unreliable,
    "this update of {group} may overtake an earlier {what} on {first}",
    at earlier => "nothing orders this {what} before the update",
    help "update on {first}, or wait for it first";
}
