//! What can go wrong with a graph that is built by hand.
#![cfg_attr(not(feature = "alloc"), expect(dead_code, reason = "such graphs need an allocator"))]

use crate::validator::prelude::*;

problems! {
    Captured { graph: Object } => BuildCapturedGraph, Returns(AclCode::RT_PARAM_INVALID),
    "{graph} was captured, and this call is for graphs that are built by hand",
    at graph.created => "captured here",
    help "remove this call; a capture binds its own streams, and ends its own graph";

    StreamKind { stream: Object, why: &'static str, code: AclCode } => BuildStreamKind, Returns(code),
    "{stream} cannot be part of a graph that is built by hand, because it {why}",
    at stream.created => "created here",
    help "create it with `ACL_STREAM_PERSISTENT` alone, and leave its failure mode as it is";

    BoundTwice { stream: Object } => BuildStreamState, Returns(AclCode::RT_STREAM_MODEL),
    "{stream} is already bound to a graph",
    at stream.created => "created here",
    help "bind each stream once, or call `aclmdlRIUnbindStream` first";

    NotBound { stream: Object, code: AclCode } => BuildStreamState, Returns(code),
    "{stream} is not bound to the graph",
    at stream.created => "created here",
    help "call `aclmdlRIBindStream` first";

    Incomplete { graph: Object, lack: &'static str, code: AclCode } => BuildIncomplete, Returns(code),
    "{graph} {lack}",
    at graph.created => "begun here",
    help "bind a head stream, queue its tasks, call `aclmdlRIEndTask` on it, and then `aclmdlRIBuildEnd`";

    NeverStarted { stream: Object, graph: Object, task: Site } => BuildStreamIdle, Undetected,
    "{graph} runs none of the tasks of {stream}, which is no head stream and is never activated",
    at task => "its first task",
    help "call `aclrtActiveStream` for it on a stream that runs, or bind it with `ACL_MODEL_STREAM_FLAG_HEAD`";

    Race { graph: Object, stream: Object, verb: Verb, task: Site, other: TaskUse } => RaceStreams, Unreliable,
    with buffer = other.buffer(), first = other.stream(), doing = other.verb.ing();
    "in this run of {graph}, {stream} {verb} {buffer} while {first} may still be {doing} it",
    at task => "{verb} them in each run",
    at other.site => "{other}",
    help "order the two, by an event or a notify";

    Freed { buffer: Object, graph: Object, task: Site, released: Site } => GraphResourceFreed, Undetected,
    "{graph} uses {buffer}, which no longer exists",
    at task => "queued here",
    at released => "released here",
    help "keep it for as long as the graph is run; a graph holds addresses, not copies";
}
