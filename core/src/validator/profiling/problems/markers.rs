//! What can go wrong with the profiler's markers.

use crate::validator::prelude::*;

const FAILURE: AclCode = AclCode::MARKER_FAILURE;

problems! {
    NotEnabled { code: Option<AclCode> } => TxNotEnabled, code.map_or(Null, Returns),
    "no collection has turned markers on",
    help "make this call between `aclprofStart` and `aclprofStop`, with `ACL_PROF_MSPROFTX` among the flags";

    AfterStop { stopped: Site } => TxAfterStop, Undetected,
    "a marker call is made after the collection has stopped",
    at stopped => "stopped here",
    help "move this call before {stopped}";

    PoolExhausted { limit: u32 } => TxPoolExhausted, Null,
    "all {limit} stamps of the profiler are in use",
    help "destroy each stamp with `aclprofDestroyStamp` once it has been used";

    Null { code: AclCode } => TxNull, Returns(code),
    "the stamp is NULL",
    help "check that `aclprofCreateStamp` gave one; it does only while markers are on";

    Message { why: &'static str, limit: u64 } => TxMessageLength, Returns(FAILURE),
    "the message {why}",
    help "pass a message of at most {limit} bytes, and its `strlen` as the length";

    MarkNullStream {} => TxMessageLength, Returns(FAILURE),
    "this call does not take NULL for the default stream",
    help "pass a stream, or use `aclprofMark` for a mark on the host";

    StaleStream { stream: Object, destroyed: Site, code: AclCode } => HandleStale, Returns(code),
    "{stream} is used after it was destroyed",
    at stream.created => "created here",
    at destroyed => "destroyed here",
    help "move this call before {destroyed}";

    PopEmpty {} => TxPopEmpty, Returns(FAILURE),
    "no stamp is pushed",
    help "call `aclprofPop` once for each `aclprofPush` that succeeded";

    NoOperatorRange {} => TxPopEmpty, Returns(AclCode::INVALID_PARAM),
    "no operator's range has been pushed",
    help "call `aclprofRangePushEx` first; a stamp that `aclprofPush` pushed is ended by `aclprofPop`";

    NullName {} => TxNull, Crashes,
    "the text is NULL",
    help "pass the name or the type of the operator";

    PopOtherThread { pushed: Site } => TxPopOtherThread, Undetected,
    "this ends a span that another thread began",
    at pushed => "pushed here, on the one stack that all threads share",
    help "use `aclprofRangeStart` and `aclprofRangeStop` when more than one thread makes spans";

    RangeUnknown { id: u32 } => TxRangeUnknown, Returns(FAILURE),
    "no range was started with the id {id}",
    help "pass the id that `aclprofRangeStart` gave";

    RangeOver { id: u32 } => TxRangeUnknown, Undetected,
    "range {id} was already stopped, or its stamp was destroyed",
    help "stop each range once, before destroying its stamp";

    DestroyedWhilePushed { stamp: Object, pushed: Site } => TxStampStale, Unreliable,
    "{stamp} is destroyed while it is pushed",
    at pushed => "pushed here",
    help "call `aclprofPop` first";

    StepTwice { step: Object, what: &'static str, first: Site } => StepTagTwice, Returns(AclCode::INVALID_PARAM),
    "{step} already has its {what}",
    at first => "marked here",
    help "create a new one with `aclprofCreateStepInfo` for each step";
}
