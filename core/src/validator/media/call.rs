//! The media calls, as the validator sees them.

pub use aclguard_hal::table::Field;

pub use super::jpeg::{Coding, Jpeg};
use crate::validator::prelude::*;

/// A description or a configuration, with the kind that the call expects.
#[derive(Clone, Copy, Debug)]
pub struct MediaObject(pub ObjectKind, pub Handle);

#[derive(Clone, Copy, Debug)]
pub enum MediaCall<'a> {
    /// `code` is `None` for a getter.
    NullArgument { parameter: &'static str, code: Option<AclCode> },
    /// Makes a description or a config with no field set.
    Create(ObjectKind),
    /// Left, right, top and bottom.
    CreateRegion([Arg; 4]),
    /// Makes a batch of this many picture descriptions.
    CreateBatch(Arg),
    /// Gives one of a batch's own descriptions.
    GetPicture { batch: Handle, index: Option<u64> },
    /// Destroys a description or a config.
    Destroy(MediaObject),
    /// The setter of one field.
    Set(MediaObject, Field, Arg),
    /// The getter of one field.
    Get(MediaObject, Field),
    /// Reads or changes what a task writes, in the way that the word says.
    Touch(MediaObject, &'static str),
    /// A parameter that must be NULL is not.
    Reserved,
    /// Something out of sight may have set any field of it. If it is unknown, of any object.
    LoseSight(Handle),
    /// Creates the channel that a description describes.
    Open(MediaObject),
    /// Destroys the channel, and leaves its description.
    Close(MediaObject),
    /// Queues work on a picture channel.
    Task { channel: Handle, stream: Handle, work: MediaWork<'a> },
    /// The host reads a JPEG's header. With a format, it predicts the decoded size.
    ReadHeader { jpeg: Option<Jpeg>, format: Option<Arg> },
    /// `acldvppJpegPredictEncSize`
    PredictEncoded { picture: Handle, config: Handle },
    /// A skipped frame has no output.
    SendPacket { channel: Handle, packet: Handle, output: Option<Handle> },
    /// `aclvencSendFrame`
    SendPicture { channel: Handle, picture: Handle, config: Handle },
    /// The calling thread ends.
    EndThread,
}

#[derive(Clone, Copy, Debug)]
pub enum MediaWork<'a> {
    /// Without regions, it takes and fills whole pictures.
    Scale {
        input: Handle,
        output: Handle,
        crop: Option<Handle>,
        paste: Option<Handle>,
        config: Option<Handle>,
    },
    /// `object` is the histogram, the lookup table or the border, and NULL if there is none.
    Filter { filter: Filter, input: Handle, output: Option<Handle>, object: Handle },
    /// `regions` says how many each of the `count` inputs has. Unless it `pastes`, it fills each output.
    Batch {
        inputs: Handle,
        outputs: Handle,
        count: Option<u64>,
        regions: Option<&'a [i64]>,
        pastes: bool,
        has_borders: bool,
    },
    /// `jpeg` is what the file's header says, if we could read its bytes.
    DecodeJpeg { data: Bytes, output: Handle, jpeg: Option<Jpeg> },
    /// `acldvppPngDecodeAsync`
    DecodePng { data: Bytes, output: Handle },
    /// The task writes the file to `data`, and its length to the four bytes at `length`.
    EncodeJpeg { input: Handle, data: Pointer, length: Pointer, config: Handle },
}

/// Work on a whole picture that only some chips can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    /// Changes the format.
    Convert,
    /// Halves both sides.
    Halve,
    /// Replaces each sample through a lookup table.
    Map,
    /// Adds a border.
    Border,
    /// Fills a histogram.
    Count,
}
