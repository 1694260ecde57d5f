//! What can go wrong with pictures, codecs and video channels.

use crate::validator::prelude::*;

const REFUSED: AclCode = AclCode::INVALID_PARAM;

problems! {
    Null { parameter: &'static str, code: Option<AclCode> } => DvppNullArgument, code.map_or(Empty, Returns),
    "`{parameter}` is NULL",
    help "if an earlier call should have given it, check that call's result";

    Reserved {} => ArgumentValue, Returns(REFUSED),
    "`reserve` is not NULL",
    help "pass NULL";

    NoBytes {} => DvppNullArgument, Returns(REFUSED),
    "the size of the JPEG is 0",
    help "pass the length of the file";

    NoData { picture: Object } => DvppNullArgument, Late,
    "{picture} has no memory",
    at picture.created => "created here",
    help "give it some with `acldvppSetPicDescData`";

    NotOpen { channel: Object, closed: Option<Site> } => DvppChannelNotOpen, Driver,
    "the channel of {channel} is not open",
    at channel.created => "this creates only its description",
    at closed => "closed here",
    help "use it between `acldvppCreateChannel` and `acldvppDestroyChannel`";

    Shared { channel: Object, stream: Object, first: Object, task: Site } => DvppChannelShared, Unreliable,
    "{stream} uses {channel} while {first} may still be using it",
    at task => "uses it on {first}",
    help "give each stream a channel of its own";

    ChannelLeak { channel: Object, destroyed: Site } => DvppChannelLeak, Leak,
    "the channel of {channel} is still open when its description is destroyed",
    label "opened here",
    at destroyed => "this does not close it",
    help "destroy the channel before its description; a device has few channels";

    MemoryKind { buffer: Object } => DvppMemoryKind, Late,
    with kind = buffer.kind;
    "{buffer} is {kind}, which the media hardware cannot reach",
    at buffer.created => "allocated here",
    help "allocate it with `acldvppMalloc`; that memory also serves copies and models";

    HostMemory {} => DvppMemoryKind, Late,
    "the data is in ordinary host memory, which the media hardware cannot reach",
    help "copy it to memory from `acldvppMalloc`";

    Misaligned { buffer: Object, offset: u64, step: u64 } => DvppMemoryAlign, Late,
    with next = offset.saturating_add(step - offset % step);
    "the data starts {offset} bytes into {buffer}, which is no multiple of {step}",
    at buffer.created => "allocated here",
    help "start it at byte {next}";

    InFlight { object: Object, done: &'static str, stream: Object, task: Site } => DvppDescInFlight, Unreliable,
    "{object} is {done} while {stream} may still be using it",
    at task => "this copies it to the device and back when {stream} gets there, not at the call",
    help "wait for {stream} first, or give each task descriptions of its own";

    TooSmall { picture: Object, size: u32, needed: u64 } => PicSize, Late,
    "the size of {picture} is {size}, but this picture takes {needed} bytes",
    at picture.created => "created here",
    help "allocate and state at least {needed} bytes: the size follows from the strides, not from the width and height";

    BeyondBuffer { buffer: Object, size: u64, room: u64 } => PicSize, Undetected,
    "the data is said to take {size} bytes, but {buffer} has {room} from that address",
    at buffer.created => "allocated here",
    help "allocate as many bytes as you state";

    SideRange { picture: Object, side: &'static str, value: u32, least: u32, most: u32 } => PicDimension, Late,
    "the {side} of {picture} is {value}, which is not between {least} and {most}",
    at picture.created => "created here",
    help "set a {side} in that range";

    OddSide { picture: Object, side: &'static str, value: u32 } => PicDimension, Late,
    with below = value - 1;
    "the {side} of {picture} is {value}, but its format needs an even one",
    at picture.created => "created here",
    help "set it to {below}, and leave the stride as it is";

    Unlike { picture: Object, what: &'static str, given: u32, wanted: u32 } => PicDimension, Returns(REFUSED),
    "the {what} of {picture} is {given}, but this call keeps the input's, which is {wanted}",
    at picture.created => "created here",
    help "set it to {wanted}, or use a resize";

    LargeFormat { picture: Object, format: PixelFormat, takes: &'static str } => PicDimension, Late,
    "{picture} has a side above 4096, which this chip does not take in {format}",
    at picture.created => "created here",
    help "so large an input must be {takes}";

    Stride { picture: Object, side: &'static str, stride: u32, why: &'static str, right: u32 } => VpcStride, Late,
    "the {side} stride of {picture} is {stride}, which is {why}",
    at picture.created => "created here",
    help "lay the picture out with a {side} stride of {right}; a width stride counts bytes";

    StrideAbove { picture: Object, side: &'static str, stride: u32, most: u32 } => VpcStride, Late,
    "the {side} stride of {picture} is {stride}, above the limit of {most}",
    at picture.created => "created here",
    help "split the picture, or use a format with fewer bytes to a pixel";

    ScaleFormat { picture: Object, role: &'static str, format: PixelFormat, takes: &'static str } => VpcFormat, Returns(AclCode::FORMAT_NOT_MATCH),
    "the format of {picture} is {format}, which this chip does not take as an {role}",
    at picture.created => "created here",
    help "use {takes}";

    Interpolation { value: u64, last: u32 } => VpcInterpolation, Returns(REFUSED),
    "this chip has no interpolation {value}",
    help "pass a number from 0 to {last}";

    Scale { side: &'static str, from: u32, to: u32, least: u32, most: u32 } => VpcScale, Late,
    "this chip cannot scale a {side} of {from} to {to} in one step",
    help "scale it to between {least} and {most} first, and then again";

    Parity { region: Object, edge: &'static str, value: u32, right: u32 } => RoiParity, Late,
    "the {edge} edge of {region} is {value}, but a region starts on an even pixel and ends on an odd one",
    at region.created => "created here",
    help "make it {right}; both edges are inside the region";

    Outside { region: Object, picture: Object, edge: &'static str, last: u32, side: &'static str, length: u32 } => RoiBounds, Late,
    with most = length.saturating_sub(1);
    "the {edge} edge of {region} is {last}, outside {picture}, whose {side} is {length}",
    at region.created => "created here",
    help "make it at most {most}; the order is left, right, top, bottom, and each is inside the region";

    RegionSmall { region: Object, side: &'static str, value: u32, least: u32 } => RoiBounds, Late,
    "the {side} of {region} is {value}, below the limit of {least}",
    at region.created => "created here",
    help "widen it; the order is left, right, top, bottom, and each is inside the region";

    PasteLeft { region: Object, left: u32, below: u32 } => RoiPasteLeft, Late,
    "the left edge of {region} is {left}, but a paste starts on a multiple of 16",
    at region.created => "created here",
    help "move it to {below}";

    EmptyBatch {} => VpcBatch, Returns(REFUSED),
    "the batch has no input",
    help "skip the call when there is nothing to crop";

    RegionCount { index: u64, value: i64 } => VpcBatch, Returns(REFUSED),
    "input {index} is given {value} regions",
    help "give each input from 1 to 65535, and leave out one that has none";

    BatchSmall { batch: Object, count: u64, size: u32 } => VpcBatch, Returns(REFUSED),
    "the call needs {count} pictures of {batch}, which has {size}",
    at batch.created => "created here",
    help "create it with a size of {count}; each region takes an output";

    DecodeFormat { format: PixelFormat, takes: &'static str } => JpegdFormat, Returns(AclCode::FORMAT_NOT_MATCH),
    "this chip does not decode a JPEG to {format}",
    help "ask for {takes}";

    JpegCoding { coding: &'static str } => JpegdStream, Late,
    "the picture is {coding}, which the hardware does not decode",
    help "save it as a baseline JPEG, or decode it on the host";

    NoJpeg { code: Option<AclCode> } => JpegdStream, code.map_or(Late, Returns),
    "these bytes do not begin with a JPEG header that the library reads",
    help "check the file's type, and that all of it was read";

    JpegSide { side: &'static str, value: u32 } => JpegResolution, Returns(REFUSED),
    "the picture's {side} is {value}, which is not between 32 and 8192",
    help "code a picture of this size on the host";

    EncodeFormat { picture: Object, format: PixelFormat, takes: &'static str } => JpegeFormat, Returns(AclCode::FORMAT_NOT_MATCH),
    "the format of {picture} is {format}, which the JPEG encoder does not take",
    at picture.created => "created here",
    help "convert it to {takes} first";

    EncodeStride { picture: Object, side: &'static str, stride: u32, right: u32 } => JpegeStride, Returns(REFUSED),
    "the {side} stride of {picture} is {stride}, which the JPEG encoder does not take",
    at picture.created => "created here",
    help "lay the picture out with a {side} stride of {right}";

    NoEncoder { chip: Chip } => ProductUnsupported, Driver,
    "{chip} has no video encoder",
    help "encode on the host, or check for the chip that you deploy on";

    NoFilters { chip: Chip, code: Option<AclCode> } => ProductUnsupported, code.map_or(Null, Returns),
    "{chip} does not have this call",
    help "a resize can change a picture's format; otherwise check for the chip that you deploy on";

    NoThread { channel: Object } => VideoNoReportThread, Hangs,
    "{channel} names no thread, so its callbacks never run",
    at channel.created => "created here",
    help "first set the id of a thread that calls `aclrtProcessReport`";

    BitRate { channel: Object, rate: u32, most: u32 } => VencSetting, Driver,
    "the bit rate of {channel} is {rate} kbit/s, above the limit of {most}",
    at channel.created => "created here",
    help "the unit is kilobits a second, not bits";

    KeyFrameInterval { channel: Object } => VencSetting, Driver,
    "the key frame interval of {channel} is 0",
    at channel.created => "created here",
    help "set it to at least 1, which makes every frame a key frame";

    NoCallback { channel: Object } => VdecNoCallback, Returns(REFUSED),
    "{channel} has no callback",
    at channel.created => "created here",
    help "call `aclvdecSetChannelDescCallback` first; decoded frames come only through it";

    DecoderId { value: u64, last: u32 } => VdecChannelId, Returns(REFUSED),
    "this chip has no decoder channel {value}",
    help "pass a number from 0 to {last}";

    VideoNotOpen { channel: Object, closed: Option<Site> } => VideoNotOpen, Returns(REFUSED),
    "the channel of {channel} is not open",
    at channel.created => "this creates only its description",
    at closed => "closed here",
    help "send frames after the channel is created, and before it is destroyed";

    NoOutput { packet: Object } => VdecFrame, Returns(REFUSED),
    "the output is NULL, but {packet} does not end the stream",
    at packet.created => "created here",
    help "pass a picture, use `aclvdecSendSkippedFrame`, or call `acldvppSetStreamDescEos` first";

    EmptyPacket { packet: Object } => VdecFrame, Late,
    "{packet} is empty, but does not end the stream",
    at packet.created => "created here",
    help "give it the data and size of one whole frame, or call `acldvppSetStreamDescEos` first";

    SkippedEnd { packet: Object } => VdecSkipEos, Returns(AclCode::FEATURE_UNSUPPORTED),
    "{packet} ends the stream, which a skipped frame cannot do",
    at packet.created => "created here",
    help "send it with `aclvdecSendFrame`";

    ReleasedEarly { object: Object, sent: Site } => VdecReleaseEarly, Unreliable,
    "{object} is released before the callback of its frame",
    at sent => "the decoder has it from here until that callback",
    help "release it in the callback, which is given both descriptions";

    WaitForSelf { channel: Object, sent: Site } => VideoNoReportThread, Hangs,
    "this waits for the callbacks of {channel} on the very thread that has to run them",
    at sent => "this frame's callback has not run",
    help "name another thread for the channel, which calls `aclrtProcessReport` until the channel is destroyed";

    WaitInCallback { channel: Object } => VideoNoReportThread, Hangs,
    "this waits for the callbacks of {channel} from inside one of them",
    help "set a flag here, and end the stream on another thread";

    ServerGone { channel: Object, sent: Site, started: Site } => VideoNoReportThread, Hangs,
    "this waits for the callbacks of {channel}, but the thread that runs them has ended",
    at started => "that thread",
    at sent => "this frame's callback has not run",
    help "destroy the channel first, and stop the thread afterwards";

    FrameSize { picture: Object, size: u32, width: u32, height: u32, right: u64 } => VencFrameSize, Returns(REFUSED),
    "the size of {picture} is {size}, which does not suit a channel of {width} by {height}",
    at picture.created => "created here",
    help "a frame takes {right} bytes; state at least that, and less than twice as much";
}
