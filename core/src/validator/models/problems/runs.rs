//! What can go wrong in running a model, and in choosing its gear.
#![cfg_attr(not(feature = "alloc"), expect(dead_code, reason = "some calls need an allocator"))]

use super::models::Unfit;
use crate::validator::prelude::*;

problems! {
    NullDataset { parameter: &'static str } => ExecuteNullDataset, Returns(AclCode::INVALID_PARAM),
    "`{parameter}` is NULL",
    help "pass an object, even an empty one; if an earlier call should have given it, check that call's result";

    WrongContext { model: Object, bound: Site } => ExecuteWrongContext, Returns(AclCode::RT_MODEL_CONTEXT),
    "{model} is run in another context than the one that loaded it",
    at model.created => "loaded here",
    at bound => "the current context was set here",
    help "make the context that loaded it current with `aclrtSetCurrentContext`, or load it in this one too";

    NoContext {} => ExecuteWrongContext, Returns(AclCode::RT_CONTEXT_NULL),
    "a model is run on a thread that has no context",
    help "make the context that loaded it current with `aclrtSetCurrentContext`";

    ForeignStream { stream: Object } => ExecuteForeignStream, Returns(AclCode::RT_STREAM_CONTEXT),
    "{stream} belongs to another context than the model",
    at stream.created => "created here",
    help "create the stream in the context that loaded the model";

    InCapture { stream: Object, since: Site } => ExecuteInCapture, Returns(AclCode::RT_STREAM_CAPTURED),
    "a model is run on {stream}, which is being captured",
    at since => "it entered a capture here",
    help "run it outside the capture; a loaded model is already one graph";

    ModeMixed { model: Object, was_queued: bool, first: Site } => ExecuteModeMixed, Returns(AclCode::GE_FAILURE),
    with call = if was_queued { "aclmdlExecuteAsync" } else { "aclmdlExecute" };
    "{model} was first run with `{call}`, and takes no other kind of run",
    at first => "the first run, which counts even if it failed",
    help "keep to `{call}`, warm-up runs included, or load the model a second time";

    Concurrent { model: Object, stream: Object, run: Site } => ExecuteConcurrent, Driver,
    "{model} is run while it may still be running on {stream}",
    label "nothing orders this after that run",
    at run => "queued on {stream} here",
    help "keep a model on one stream, or load it once for each stream";

    Threads { model: Object, other: Site } => ExecuteThreads, Undetected,
    "{model} is run from more than one thread",
    at other => "another thread runs it here",
    help "hold one lock from filling the inputs to reading the outputs, or load it once for each thread";

    Captured { model: Object, since: Site } => ExecuteCaptured, Undetected,
    "{model} is captured, and its replays will use memory that the library takes back after this call",
    at since => "the capture began here",
    help "keep the model and this stream until the graph is destroyed, and launch the graph only on this stream";

    WorkRace { other: TaskUse } => WorkMemoryRace, Unreliable,
    with buffer = other.buffer(), stream = other.stream();
    "this run works in {buffer} while a run on {stream} may still be using it",
    label "nothing orders this after that run",
    at other.site => "{other}",
    help "run models that share work memory on one stream, or give each its own";

    MemoryFreed { model: Object, what: &'static str, buffer: Object, freed: Option<Site> } => ModelMemoryFreed, Driver,
    "{model} is run after its {what}, {buffer}, was released",
    at model.created => "loaded with that memory here",
    at freed => "released here",
    help "keep the memory until after `aclmdlUnload`";

    MemoryFreedInFlight { model: Object, what: &'static str, task: TaskUse } => ModelMemoryFreed, Unreliable,
    with buffer = task.buffer(), stream = task.stream();
    "{buffer} is released while {model} may still be running with it as its {what}",
    label "this does not wait for that run",
    at task.site => "{task}",
    help "wait for {stream}, then unload the model, then free its memory";

    MemoryFreedEarly { model: Object, what: &'static str, buffer: Object } => ModelMemoryFreedEarly, Undetected,
    "{buffer} is released while it is the {what} of {model}",
    at model.created => "loaded with that memory here",
    help "call `aclmdlUnload` first";

    Count { dataset: Object, count: u64, model: Object, side: &'static str, wanted: u64, code: AclCode } => IoCount, Returns(code),
    "the number of {side} buffers in {dataset} is {count}, but {model} takes {wanted}",
    at dataset.created => "created here",
    at model.created => "loaded here",
    help "add one buffer for each {side} that the description lists; a gear and dynamic preprocessing each add an input";

    TooSmall { model: Object, side: &'static str, index: u64, size: u64, needed: u64 } => IoTooSmall, Returns(AclCode::GE_FAILURE),
    "{side} {index} has {size} bytes, but {model} needs {needed}",
    at model.created => "loaded here",
    help "take the size from the model's description; it is in bytes, not elements";

    SlightlySmall { model: Object, side: &'static str, index: u64, size: u64, needed: u64 } => IoSlightlySmall, Undetected,
    "{side} {index} has {size} bytes, but {model} may use {needed}",
    at model.created => "loaded here",
    help "take the size from the model's description, which gives that of the largest gear";

    Overstated { side: &'static str, index: u64, buffer: Object, size: u64, room: u64 } => IoSizeOverstated, Driver,
    "{side} {index} is said to have {size} bytes, but {buffer} has {room} from that address",
    at buffer.created => "allocated here",
    help "allocate the size that is given to `aclCreateDataBuffer`";

    NotDeviceMemory { side: &'static str, index: u64, fault: Unfit } => IoNotDeviceMemory, Driver,
    "{side} {index} is {fault}",
    at fault.allocated() => "allocated here",
    at fault.freed() => "released here",
    help "give the data buffer live memory from `aclrtMalloc`, and copy to and from it";

    EmptyOutput { dataset: Object, index: u64, code: Option<AclCode> } => IoNullOutputAsync, code.map_or(Driver, Returns),
    "output {index} of {dataset} has no memory, and a queued run allocates none",
    at dataset.created => "created here",
    help "allocate the output; only a blocking run fills an empty data buffer";

    ShapeRange { model: Object, index: u64, dim: u64, size: i64, bound: &'static str, limit: i64 } => IoShapeRange, Returns(AclCode::INVALID_PARAM),
    "dimension {dim} of input {index} is {size}, but {model} takes at {bound} {limit}",
    at model.created => "loaded here",
    help "keep within the range that the model was converted for, or convert it with a wider one";

    TouchedEarly { model: Object, verb: Verb, task: TaskUse } => OutputReadEarly, Unreliable,
    with buffer = task.buffer(), stream = task.stream(), doing = task.verb.ing();
    "the host {verb} {buffer} while {model} may still be {doing} it",
    label "{verb} them at once, without waiting for {stream}",
    at task.site => "{task}",
    help "wait for {stream} first, for instance with `aclrtSynchronizeStream`, or do this in a callback queued after the run";

    FreedEarly { model: Object, task: TaskUse } => OutputReadEarly, Unreliable,
    with buffer = task.buffer(), stream = task.stream(), doing = task.verb.ing();
    "{buffer} is released while {model} may still be {doing} it",
    label "this does not wait for that run",
    at task.site => "{task}",
    help "wait for {stream} first, for instance with `aclrtSynchronizeStream`";

    Dangling { dataset: Object, index: u64, buffer: Object, destroyed: Site } => DatasetDanglingBuffer, Crashes,
    "{dataset} still holds {buffer} at index {index}, which was destroyed",
    at buffer.created => "created here",
    at destroyed => "destroyed here",
    help "build a new dataset, or keep the buffer and change its memory with `aclUpdateDataBuffer`";

    GearZero { what: &'static str } => GearZero, Returns(AclCode::INVALID_PARAM),
    "the {what} is 0",
    help "pass one of the gears that the model was compiled for";

    SelectorMissing { dataset: Object, index: u64, count: u64 } => GearIndex, Returns(AclCode::INVALID_PARAM),
    "{dataset} has no buffer {index} to hold the gear: it holds {count}",
    at dataset.created => "created here",
    help "add a buffer for the input `ascend_mbatch_shape_data` first, and pass its index";

    SelectorNull { dataset: Object, index: u64 } => GearIndex, Returns(AclCode::INVALID_PARAM),
    "buffer {index} of {dataset} has no memory to hold the gear",
    at dataset.created => "created here",
    help "allocate it like any other input";

    SelectorWrong { model: Object, index: u64, right: u64 } => GearWrongIndex, Undetected,
    "the gear is written over the start of input {index}, but {model} reads it from input {right}",
    at model.created => "loaded here",
    help "pass the index that `aclmdlGetInputIndexByName` gives for `ascend_mbatch_shape_data`";

    SelectorSmall { size: u64, needed: u64 } => GearBufferSmall, Returns(AclCode::GE_DYNAMIC_INPUT_LENGTH_INVALID),
    "the buffer for the gear has {size} bytes, and needs {needed}",
    help "take its size from `aclmdlGetInputSizeByIndex`";

    NoGears { model: Object, what: &'static str } => GearUnknown, Returns(AclCode::GE_DYNAMIC_BATCH_SIZE_INVALID),
    "{model} has no gears, so no {what} can be chosen",
    at model.created => "loaded here",
    help "remove this call, or convert the model with `--dynamic_batch_size`, `--dynamic_image_size` or `--dynamic_dims`";

    GearUnknown { model: Object, what: &'static str } => GearUnknown, Returns(AclCode::GE_DYNAMIC_BATCH_SIZE_INVALID),
    "{model} was not compiled for this {what}",
    at model.created => "loaded here",
    help "pad the input to one of the gears; `aclguard inspect` prints them";

    NoGearDims { model: Object } => GearDimsMismatch, Returns(AclCode::GE_DYNAMIC_INPUT_LENGTH_INVALID),
    "{model} has no gears, so it takes no dimensions",
    at model.created => "loaded here",
    help "remove this call, or convert the model with `--dynamic_dims`";

    DimsCount { model: Object, given: u64, wanted: u64 } => GearDimsMismatch, Returns(AclCode::GE_DYNAMIC_INPUT_LENGTH_INVALID),
    "the number of dimensions is {given}, but {model} takes {wanted}",
    at model.created => "loaded here",
    help "pass every dimension of every input that `--input_shape` named, in that order, and not only those that vary";

    DimFixed { model: Object, index: u64, given: i64, fixed: i64 } => GearDimsMismatch, Returns(AclCode::GE_DYNAMIC_INPUT_LENGTH_INVALID),
    "dimension {index} is {given}, but in {model} it is always {fixed}",
    at model.created => "loaded here",
    help "pass one of the shapes that `aclmdlGetInputDynamicDims` gives";

    GearNotSet { model: Object } => GearNotSet, Undetected,
    "{model} has gears, and is run before one is chosen",
    at model.created => "loaded here",
    help "call `aclmdlSetDynamicBatchSize`, `aclmdlSetDynamicHWSize` or `aclmdlSetInputDynamicDims` first";

    GearInFlight { task: TaskUse } => GearSetInFlight, Unreliable,
    with buffer = task.buffer(), stream = task.stream(), doing = task.verb.ing();
    "the gear is written to {buffer} while {stream} may still be {doing} it",
    label "this is a blocking copy, which does not wait for {stream}",
    at task.site => "{task}",
    help "wait for {stream} first, or give each run in flight its own buffer for the gear";

    GearKinds { model: Object, what: &'static str, other: &'static str, earlier: Option<Site> } => GearKindsMixed, Driver,
    "a {what} is chosen for {model}, whose gears are chosen by {other}",
    at model.created => "loaded here",
    at earlier => "an earlier gear is chosen here",
    help "use only the call that matches how the model was converted";

    GearAndTensors { dataset: Object, earlier: Site } => GearKindsMixed, Undetected,
    "{dataset} gets its shapes both from a gear and from a tensor description",
    at earlier => "the other way is used here",
    help "use a gear for a model with gears, and `aclmdlSetDatasetTensorDesc` for one with dynamic shapes";
}
