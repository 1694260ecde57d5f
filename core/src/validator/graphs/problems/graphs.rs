//! What can go wrong with a finished graph, and with the streams that graphs use up.

use core::fmt::{self, Formatter};

use crate::finding::text::{Names, shown};
use crate::validator::prelude::*;

/// The graphs that hold a device's streams, and the two that hold most.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Holders {
    pub graphs: u32,
    pub streams: u32,
    pub largest: [Option<Holder>; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Holder {
    pub graph: Object,
    pub streams: u32,
}

impl Holders {
    fn site(&self, rank: usize) -> Option<Site> {
        self.largest[rank].map(|holder| holder.graph.created)
    }
}

impl Show for Holder {
    fn show(&self, names: &dyn Names, f: &mut Formatter<'_>) -> fmt::Result {
        let noun = if self.streams == 1 { "stream" } else { "streams" };
        write!(f, "{} holds {} {noun}", shown(&self.graph, names), self.streams)
    }
}

impl Show for Holders {
    fn show(&self, _: &dyn Names, f: &mut Formatter<'_>) -> fmt::Result {
        match self.graphs {
            0 => f.write_str("no graph yet holds any"),
            1 => write!(f, "one graph holds {}", self.streams),
            graphs => write!(f, "{graphs} graphs hold {}", self.streams),
        }
    }
}

problems! {
    ExecuteSync { graph: Object } => GraphExecuteSync, Returns(AclCode::RT_PARAM_INVALID),
    "`aclmdlRIExecute` does not run a captured graph",
    at graph.created => "{graph} was captured here",
    help "call `aclmdlRIExecuteAsync`, and then synchronize its stream";

    NullStream {} => GraphExecuteNullStream, Crashes,
    "a graph is launched on the NULL stream",
    help "pass a created stream, or the handle from `aclrtCtxGetCurrentDefaultStream`";

    StillCapturing { began: Site } => GraphStillCapturing, Returns(AclCode::RT_MODEL_CAPTURED),
    "this graph is still being captured",
    at began => "the capture began here",
    help "call `aclmdlRICaptureEnd` first";

    LaunchInCapture { stream: Object, since: Site } => GraphExecuteInCapture, Returns(AclCode::RT_STREAM_CAPTURED),
    "{stream} is being captured, and a graph cannot hold the launch of another",
    at since => "it entered a capture here",
    help "queue the inner graph's tasks again, or launch the two graphs one after the other";

    LaunchStream { stream: Object, why: &'static str } => GraphExecuteStream, Returns(AclCode::RT_PARAM_INVALID),
    "{stream} cannot launch a graph, because it is {why}",
    at stream.created => "created here",
    help "launch on an ordinary stream";

    WrongContext { object: Object, bound: Site, code: AclCode } => GraphWrongContext, Returns(code),
    "{object} belongs to a context that is not current",
    at object.created => "made here, in the context that was current then",
    at bound => "the current context dates from here",
    help "use a graph in the context that captured it, and on a stream of that context";

    DestroyRunning { graph: Object, stream: Object, launch: Site } => GraphDestroyRunning, Timing,
    "{graph} is destroyed while {stream} may still be replaying it",
    at launch => "launched here",
    help "synchronize {stream} first";

    ReleaseRunning { graph: Object, stream: Object, launch: Site } => FreeInFlight, Timing,
    "{graph} is destroyed while {stream} may still be using it",
    at launch => "queued here",
    help "synchronize {stream} first";

    Stale { graph: Object, destroyed: Site } => GraphStaleHandle, Returns(AclCode::RT_INVALID_HANDLE),
    "{graph} no longer exists",
    at destroyed => "destroyed here",
    help "capture the work again, or destroy the graph after its last use";

    ResourceInUse { object: Object, graph: Object, task: Site } => GraphResourceFreedEarly, Undetected,
    "{object} is released, but every replay of {graph} uses it",
    at task => "captured here",
    help "keep it until the graph is destroyed";

    KeptByGraph { buffer: Object, graph: Object, task: Site } => FreeInFlight, Undetected,
    "{buffer} is freed, but every replay of {graph} uses it",
    at task => "captured here",
    help "keep it until the graph is destroyed";

    ResourceGone { object: Object, graph: Object, task: Site, released: Site } => GraphResourceFreed, Undetected,
    "{graph} uses {object}, which no longer exists",
    at task => "captured here",
    at released => "released here",
    help "keep it until the graph is destroyed; a graph holds addresses, not copies";

    Leak { graph: Object, closed: Site } => GraphLeak, Leak,
    "{graph} is never destroyed",
    at closed => "still alive here",
    help "call `aclmdlRIDestroy` once its last replay is complete";

    Race { graph: Object, verb: Verb, captured: Site, with_others: &'static str, other: TaskUse } => RaceStreams, Unreliable,
    with buffer = other.buffer(), first = other.stream(), doing = other.verb.ing(), earlier = other.site;
    "this replay of {graph} {verb} {buffer} while {first} may still be {doing} it",
    at captured => "{verb} them in each replay{with_others}",
    at other.site => "{other}",
    help "order this launch after {earlier}, by an event or by using the same stream";

    Borrowed { buffer: Object, graph: Object, verb: Verb, task: Site } => RaceHost, Unreliable,
    "{graph} {verb} {buffer}, and could be launched while this reference lives",
    at task => "captured here",
    help "use `read_with`, `write_with` or a copy, which hold launches off while they last";

    Budget { device: i32, limit: u32, used: u32, holders: Holders, drivers: &'static str } => GraphStreamBudget, Undetected,
    with first = holders.largest[0], second = holders.largest[1];
    "{used} of the {limit} streams of device {device} are in use{drivers}; {holders} of them",
    at holders.site(0) => "{first}",
    at holders.site(1) => "{second}",
    help "destroy the graphs and streams that are no longer needed; a graph holds a stream for each that it captured, and more for long runs of tasks";

    NearlyTooWide { limit: u32, used: u32, began: Site } => GraphStreamBudget, Undetected,
    "this graph holds {used} streams, and cannot be launched with more than {limit}",
    at began => "the capture began here",
    help "capture fewer streams, or split the graph";

    NoStreamToCapture { device: i32, limit: u32, holders: Holders } => CaptureOutOfResources, Returns(AclCode::RT_NO_STREAM_RESOURCE),
    with first = holders.largest[0], second = holders.largest[1];
    "the capture needs a stream, and all {limit} of device {device} are in use; {holders} of them",
    at holders.site(0) => "{first}",
    at holders.site(1) => "{second}",
    help "destroy graphs or streams first";

    NoStreamToCreate { device: i32, limit: u32, holders: Holders } => StreamLimit, Returns(AclCode::RT_NO_STREAM_RESOURCE),
    with first = holders.largest[0], second = holders.largest[1];
    "all {limit} streams of device {device} are in use; {holders} of them",
    at holders.site(0) => "{first}",
    at holders.site(1) => "{second}",
    help "destroy graphs or streams first";

    TooWide { graph: Object, used: u32, limit: u32 } => GraphTooManyStreams, Returns(AclCode::RT_RESOURCE_ALLOC_FAIL),
    "{graph} holds {used} streams, and a launch can run only {limit}",
    at graph.created => "captured here",
    help "capture fewer streams, or split the graph";
}
