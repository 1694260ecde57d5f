//! What can go wrong with callbacks and the threads that serve them.

use crate::validator::prelude::*;

problems! {
    NotSubscribed { stream: Object } => CallbackNotSubscribed, Returns(AclCode::RT_STREAM_NO_CB_REG),
    "no thread serves the callbacks of {stream}",
    help "call `aclrtSubscribeReport` for the stream first, or use `aclrtLaunchHostFunc`, which needs no thread";

    ServesNothing {} => ReportNotSubscribed, Returns(AclCode::RT_THREAD_SUBSCRIBE),
    "this thread serves no stream",
    help "pass this thread's id to `aclrtSubscribeReport` first";

    SubscribeTwice { stream: Object, subscribed: Site } => SubscribeTwice, Returns(AclCode::RT_STREAM_SUBSCRIBE),
    "{stream} already has a thread for its callbacks",
    at subscribed => "subscribed here",
    help "subscribe once, or call `aclrtUnSubscribeReport` first";

    TwoDevices { thread: u64, serves: i32, subscribed: Site } => SubscribeTwoDevices, Returns(AclCode::RT_THREAD_SUBSCRIBE),
    "thread {thread} already serves device {serves}",
    at subscribed => "subscribed here",
    help "use one callback thread for each device";

    TooManyThreads { limit: u32 } => SubscribeTwoDevices, Returns(AclCode::RT_INTERNAL_ERROR),
    "{limit} threads already serve callbacks, which is the most that a process can have",
    help "let one thread serve several streams of a device";

    NotSubscribedAtAll { stream: Object } => UnsubscribeMismatch, Returns(AclCode::RT_STREAM_SUBSCRIBE),
    "{stream} is not subscribed",
    help "unsubscribe once for each `aclrtSubscribeReport`";

    ServedByRuntime { stream: Object, launched: Site } => UnsubscribeMismatch, Returns(AclCode::RT_THREAD_SUBSCRIBE),
    "{stream} is served by the runtime's own thread",
    at launched => "since this host function",
    help "remove this call; only what `aclrtSubscribeReport` began needs ending";

    WrongThread { stream: Object, thread: u64, server: u64, subscribed: Site } => UnsubscribeMismatch, Returns(AclCode::RT_THREAD_SUBSCRIBE),
    "{stream} is served by thread {server}, not by thread {thread}",
    at subscribed => "subscribed here",
    help "pass the thread id that was subscribed";

    HostFuncOnSubscribed { stream: Object, subscribed: Site } => CallbackMixed, Returns(AclCode::RT_STREAM_SUBSCRIBE),
    "{stream} has a subscribed thread, so it cannot run host functions",
    at subscribed => "subscribed here",
    help "use `aclrtLaunchCallback` on this stream, or unsubscribe it first";

    SubscribeAfterHostFunc { stream: Object, launched: Site } => CallbackMixed, Returns(AclCode::RT_STREAM_SUBSCRIBE),
    "{stream} has run a host function, so the runtime's own thread serves it",
    at launched => "the first host function",
    help "keep to `aclrtLaunchHostFunc` on this stream";

    NullFunction {} => CallbackArgument, Returns(AclCode::RT_PARAM_INVALID),
    "the callback is NULL",
    help "pass a function";

    BlockType { value: i64 } => CallbackArgument, Returns(AclCode::INVALID_PARAM),
    "{value} is not a block type",
    help "pass `ACL_CALLBACK_BLOCK` or `ACL_CALLBACK_NO_BLOCK`";

    ReportTimeout { timeout: i64 } => CallbackArgument, Returns(AclCode::INVALID_PARAM),
    "{timeout} is not a valid timeout",
    help "pass a positive number of milliseconds, or -1 to wait for ever";

    Deadlock { stream: Object, launched: Site, timeout: Option<AclCode> } => CallbackDeadlock, timeout.map_or(Hangs, Returns),
    "this thread waits for a blocking callback on {stream} that only it can run",
    at launched => "{stream} stops here until the callback has run",
    help "serve callbacks from a thread of their own, or call `aclrtProcessReport` before this wait";

    Reentry { does: &'static str, launched: Option<Site> } => CallbackReentry, Unreliable,
    "a callback {does}, which can deadlock",
    at launched => "the callback was launched here",
    help "let the callback signal another thread, and make this call there";
}
