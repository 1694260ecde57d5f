//! What can go wrong with tensors, executors and workspaces.

use aclguard_hal::AclCode;

use super::decode::NULL_PARAMETER;
use super::executors::INVALID_PARAMETER;
use crate::finding::text::problems;
use crate::finding::{Object, Site};

problems! {
    Null { parameter: &'static str, code: Option<AclCode> } => OperatorNull, code.map_or(Null, Returns),
    "`{parameter}` is NULL",
    help "if an earlier call should have given it, check that call's result";

    Refused { code: AclCode, reason: &'static str } => OperatorArgument, Returns(code),
    "{reason}",
    help "the operator's page gives the shapes and types that it takes";

    Stale { object: Object, destroyed: Site } => TensorStale, Crashes,
    "{object} is used after it was destroyed",
    at object.created => "created here",
    at destroyed => "destroyed here",
    help "destroy it once, after its last launch; destroying a list destroys its members too";

    StaleMember { list: Object, member: Object, destroyed: Option<Site> } => TensorStale, Crashes,
    "{list} holds {member}, which is already destroyed",
    at member.created => "created here",
    at destroyed => "destroyed here",
    help "a list owns its members: destroy only the list, and put each member in one list";

    DestroyedEarly { executor: Object, tensor: Object, destroyed: Option<Site> } => TensorDestroyedEarly, Crashes,
    "{executor} points to {tensor}, which is already destroyed",
    at executor.created => "the first phase is here",
    at destroyed => "destroyed here",
    help "destroy an operator's tensors after its last launch has returned";

    MovedEarly { executor: Object, tensor: Object, moved: Site } => TensorMovedEarly, Undetected,
    "the address of {tensor} was set between the two phases of {executor}",
    at executor.created => "the first phase is here",
    at moved => "set here",
    help "set it before the first phase, or make the executor repeatable and use `aclSetTensorAddr`";

    Leak { object: Object } => TensorLeak, Leak,
    with release = object.kind.release_call();
    "{object} is never destroyed",
    label "created here",
    help "release it with `{release}`";

    Position { list: Object, position: u64, count: u64 } => TensorListIndex, Returns(INVALID_PARAMETER),
    "{list} has no tensor {position}: it holds {count}",
    at list.created => "created here",
    help "`relativeIndex` counts from 0 within the list";

    StaleExecutor { executor: Object, destroyed: Site } => ExecutorStale, Crashes,
    "{executor} is used after it was deleted",
    at executor.created => "the first phase is here",
    at destroyed => "this call deleted it",
    help "a launch deletes its executor: run the first phase again, or call `aclSetAclOpExecutorRepeatable` after it";

    NeverLaunched { executor: Object } => ExecutorLeak, Leak,
    "{executor} is never launched",
    label "created here",
    help "launch it, or release it with `aclDestroyAclOpExecutor`";

    RepeatableLeak { executor: Object } => ExecutorLeak, Leak,
    "{executor} is repeatable, and is never destroyed",
    label "created here",
    help "release it with `aclDestroyAclOpExecutor` after its last launch";

    RepeatableLate { executor: Object, later: Option<Site> } => ExecutorRepeatableLate, Undetected,
    "{executor} is not from this thread's latest first phase",
    at executor.created => "its first phase is here",
    at later => "a later one is here",
    help "make an executor repeatable right after its `GetWorkspaceSize`, on the same thread";

    NoWorkspace { size: u64 } => WorkspaceMissing, Returns(NULL_PARAMETER),
    "the workspace is NULL, but its size is {size}",
    help "allocate as many bytes as `GetWorkspaceSize` gave, whenever that is above 0";

    WorkspaceOnTensor {} => WorkspaceOverlap, Undetected,
    "the workspace overlaps one of the operator's own tensors",
    help "keep a tensor's memory reserved, at its full size, until its last launch is queued";

    SmallWorkspace { executor: Object, asked: u64, size: u64 } => WorkspaceTooSmall, Driver,
    "the workspace has {size} bytes, but {executor} needs {asked}",
    at executor.created => "asked for here",
    help "pass the size that this operator's `GetWorkspaceSize` gave";
}
