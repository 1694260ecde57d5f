//! What can go wrong with memory: allocation, copies, and races on it.
#![cfg_attr(not(feature = "alloc"), expect(dead_code, reason = "some calls need an allocator"))]

use crate::finding::text::Second;
use crate::validator::prelude::*;

problems! {
    SizeZero {} => AllocSize, Returns(AclCode::INVALID_PARAM),
    "the size is 0",
    help "skip the call when there is nothing to hold, as for an operator with no workspace";

    CacheSizeZero {} => CacheSize, Returns(AclCode::INVALID_PARAM),
    "the size is 0",
    help "skip the call when there are no bytes; unlike a copy, it does not accept 0";

    SizeOverflow { size: u64 } => AllocSize, Returns(AclCode::INVALID_PARAM),
    "{size} bytes overflow when the runtime pads them",
    help "look for a negative number that became a `size_t`";

    Exhausted { size: u64 } => AllocExhausted, Returns(AclCode::RT_MEMORY_ALLOCATION),
    "no device has {size} bytes to give",
    help "check how the size is computed, and ask `aclrtGetMemInfo` what is free";

    DoubleFree { buffer: Object, freed: Site } => FreeInvalid, Driver,
    "{buffer} is freed after it was already released",
    at buffer.created => "allocated here",
    at freed => "released here",
    help "free it once, while its device is open";

    InteriorFree { buffer: Object, offset: u64 } => FreeInvalid, Driver,
    "this frees an address {offset} bytes into {buffer}",
    at buffer.created => "allocated here",
    help "pass the address that the allocation returned";

    WildFree {} => FreeInvalid, Driver,
    "this frees an address that no allocation returned",
    help "pass the address that the allocation returned";

    WrongFamily { buffer: Object, code: Option<AclCode> } => FreeWrongFamily, code.map_or(Driver, Returns),
    with kind = buffer.kind, release = buffer.kind.release_call();
    "{buffer} is {kind}, which this call does not free",
    at buffer.created => "allocated here",
    help "free it with `{release}`";

    WrongMediaFamily { buffer: Object } => DvppFreeMismatch, Driver,
    with kind = buffer.kind, release = buffer.kind.release_call();
    "{buffer} is {kind}, which this call does not free",
    at buffer.created => "allocated here",
    help "free it with `{release}`";

    FreeInFlight { task: TaskUse } => FreeInFlight, Unreliable,
    with buffer = task.buffer(), stream = task.stream(), doing = task.verb.ing();
    "{buffer} is released while {stream} may still be {doing} it",
    label "this does not wait for that task",
    at task.site => "{task}",
    help "wait for {stream} first, for instance with `aclrtSynchronizeStream`";

    Stale { buffer: Object, freed: Site } => MemoryStale, Driver,
    "{buffer} is used after it was released",
    at buffer.created => "allocated here",
    at freed => "released here",
    help "keep it until this work is complete";

    OtherDevice { buffer: Object, owner: i32, device: i32 } => MemoryOtherDevice, Driver,
    "a kernel on device {device} uses {buffer}, which is on device {owner}",
    at buffer.created => "allocated while device {owner} was current",
    help "allocate it on device {device}, or call `aclrtDeviceEnablePeerAccess`";

    CpuOnDevice { verb: Verb, buffer: Object } => CpuDeviceMemory, Crashes,
    with kind = buffer.kind;
    "the CPU {verb} {buffer}, which is {kind}",
    label "in the run mode `ACL_HOST` the CPU cannot reach this address",
    at buffer.created => "allocated here",
    help "copy the bytes with `aclrtMemcpy`; if the program is for a board, check it with `--run-mode device`";

    ExceedsDestMax { count: u64, max: u64, code: Option<AclCode> } => CopyExceedsDestMax, code.map_or(Driver, Returns),
    "the count, {count}, is above the stated size of the destination, {max}",
    help "the second argument is the room at the destination, and the fourth is how many bytes to write";

    Unmapped { buffer: Object, offset: u64 } => MemoryMapping, Driver,
    "nothing is mapped at byte {offset} of {buffer}",
    at buffer.created => "only the addresses are reserved here",
    help "call `aclrtMapMem` first, and `aclrtUnmapMem` only after the last use";

    Mapping { buffer: Object, offset: u64, flaw: &'static str } => MemoryMapping, Driver,
    "{flaw} at byte {offset} of {buffer}",
    at buffer.created => "reserved here",
    help "map each part of a reservation once, and unmap it by its first address before the release";

    OutOfBounds { buffer: Object, size: u64, verb: Verb, start: u64, end: u64 } => CopyOutOfBounds, Driver,
    "this {verb} bytes {start}..{end} of {buffer}, which has only {size}",
    at buffer.created => "{size} bytes are allocated here",
    help "check the count and the offset; both are in bytes, not elements";

    DestMaxOverstated { buffer: Object, max: u64, room: u64 } => DestMaxOverstated, Undetected,
    "the destination is said to hold {max} bytes, but {buffer} has {room} from that address",
    at buffer.created => "allocated here",
    help "pass {room}, so that the runtime can refuse a count that is too large";

    KindInvalid { kind: i64 } => CopyKindInvalid, Returns(AclCode::INVALID_PARAM),
    "this call does not take the copy kind {kind}",
    help "pass the kind that matches the pointers, or `ACL_MEMCPY_DEFAULT`";

    KindMismatch { stated: &'static str, buffer: Object, side: &'static str } => CopyKindMismatch, Undetected,
    with kind = buffer.kind;
    "the kind is `{stated}`, but the {side}, {buffer}, is {kind}",
    at buffer.created => "allocated here",
    help "pass the kind that matches the pointers, or `ACL_MEMCPY_DEFAULT`";

    KindPageable { stated: &'static str, source: ObjectKind, target: ObjectKind } => CopyKindPageable, Returns(AclCode::RT_PARAM_INVALID),
    "the kind is `{stated}`, but the copy goes from {source} to {target}",
    help "pass the kind that matches the pointers; the runtime cannot correct it for pageable memory";

    Unaligned { buffer: Object, side: &'static str, offset: u64 } => CopyUnaligned, Undetected,
    "the {side} starts {offset} bytes into {buffer}, which is no multiple of 64",
    at buffer.created => "allocated here, on a multiple of 64",
    help "start each part of the buffer on a multiple of 64 bytes, or use `aclrtMemcpy`";

    AsyncHostToHost {} => CopyAsyncHostToHost, Returns(AclCode::RT_FEATURE_NOT_SUPPORT),
    "a stream cannot copy from host memory to host memory",
    help "use `aclrtMemcpy` or `memcpy`, once the work on both buffers is complete";

    WiderThanPitch { width: u64, pitch: u64 } => Copy2dShape, Returns(AclCode::INVALID_PARAM),
    "a row of {width} bytes does not fit a pitch of {pitch}",
    help "a pitch is the distance in bytes from one row to the next, and is at least the width";

    TooLarge2d { side: &'static str, size: u64, limit: u64 } => Copy2dShape, Returns(AclCode::RT_PARAM_INVALID),
    "the {side}, {size}, is above the limit of {limit}",
    help "split the copy";

    Direction2d { code: AclCode } => Copy2dShape, Returns(code),
    "this 2-D copy does not go in that direction",
    help "copy between host and device; only the asynchronous call also copies within the device";

    MemsetPageable { buffer: Object, queued: bool } => MemsetPageable, if queued { Undetected } else { Driver },
    "{buffer} is pageable memory, which this call is not meant to fill",
    at buffer.created => "allocated here",
    help "use `memset`, or allocate with `aclrtMallocHost`";

    StagedEnds { source: ObjectKind, target: ObjectKind } => CopyKindInvalid, Returns(AclCode::RT_PARAM_INVALID),
    "the kind is `ACL_MEMCPY_HOST_TO_BUF_TO_DEVICE`, but the copy goes from {source} to {target}",
    help "use that kind only from the host to the device";

    BatchEnds { index: u64, source: ObjectKind, target: ObjectKind } => CopyKindInvalid, Returns(AclCode::RT_PARAM_INVALID),
    "copy {index} of the batch goes from {source} to {target}",
    help "put only copies between the host and the device in a batch";

    WordFill { flaw: &'static str } => ArgumentValue, Returns(AclCode::INVALID_PARAM),
    "the address of this 32-bit fill {flaw}",
    help "pass a multiple of 4 bytes in memory that the runtime has allocated";

    NotOnDevice {} => ArgumentValue, Returns(AclCode::RT_PARAM_INVALID),
    "`devAddr` is not in device memory",
    help "allocate the word with `aclrtMalloc`";

    RegisterFlags { flags: i64 } => HostRegisterState, Returns(AclCode::RT_PARAM_INVALID),
    "the flag value {flags} is not valid here",
    help "pass `ACL_HOST_REG_PINNED`, `ACL_HOST_REG_MAPPED` or both";

    AlreadyRegistered { registered: Site } => HostRegisterState, Returns(AclCode::HOST_MEMORY_ALREADY_REGISTERED),
    "some of this memory is already registered",
    at registered => "registered here",
    help "register each range once, or call `aclrtHostUnregister` first";

    NotRegistered {} => HostRegisterState, Returns(AclCode::HOST_MEMORY_NOT_REGISTERED),
    "no registered range starts at this address",
    help "pass the address that was registered, and unregister it once";

    RaceStreams { stream: Object, verb: Verb, other: TaskUse } => RaceStreams, Unreliable,
    with second = Second(stream, other.stream()), buffer = other.buffer(), first = other.stream(), doing = other.verb.ing(), earlier = other.site;
    "{second} {verb} {buffer} while {first} may still be {doing} it",
    label "{verb} them on {second}, with nothing ordering the two",
    at other.site => "{other}",
    help "record an event on {first} after {earlier} and make {second} wait for it";

    RaceOnRelease { held: TaskUse, other: TaskUse } => RaceStreams, Unreliable,
    with stream = Second(held.stream(), other.stream()), verb = held.verb, buffer = other.buffer(), first = other.stream(), doing = other.verb.ing(), earlier = other.site;
    "once released, {stream} {verb} {buffer} while {first} may still be {doing} it",
    label "this releases {stream}, but does not come after {earlier}",
    at held.site => "{held}",
    at other.site => "{other}",
    help "order {earlier} before the record that releases {stream}";

    SourceChanged { buffer: Object } => UploadSourceChanged, Unreliable,
    "the CPU changed {buffer} while this upload from it was pending",
    label "reads the bytes when its stream gets to it, not now",
    at buffer.created => "allocated here",
    help "wait for the upload before filling the buffer again, or take turns with two buffers";

    RaceHost { verb: Verb, task: TaskUse } => RaceHost, Unreliable,
    with buffer = task.buffer(), stream = task.stream(), doing = task.verb.ing();
    "the host {verb} {buffer} while {stream} may still be {doing} it",
    label "{verb} them at once, without waiting for {stream}",
    at task.site => "{task}",
    help "wait for {stream} first, for instance with `aclrtSynchronizeStream`";
}
