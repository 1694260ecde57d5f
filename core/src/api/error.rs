//! Why a call of the safe API failed.

use core::fmt;
use core::ops::Deref;

use aclguard_hal::Lifecycle;

use super::ShapeError;
use crate::api::prelude::*;
use crate::validator::Halt;

/// The result of a call of the safe API.
pub type Result<T, E = Error> = core::result::Result<T, E>;

/// Why a call failed. Unless the device failed, it had no effect.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The call breaks a rule.
    Misuse(Misuse),
    /// The backend was called, and failed. Or the call needs the result of a task that did: see
    /// [`DeviceError::failed_task`].
    Device(DeviceError),
    /// A table of the fixed storage has no room.
    Full(Full),
    /// The arguments do not fit together.
    Invalid(Invalid),
    /// A callback panicked before the wait for its stream or its context that returns this. The wait itself is over.
    CallbackPanicked,
}

/// A broken rule. It dereferences to the [`Finding`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Misuse(
    #[cfg(feature = "alloc")] alloc::boxed::Box<Finding>,
    #[cfg(not(feature = "alloc"))] Finding,
);

impl Deref for Misuse {
    type Target = Finding;

    fn deref(&self) -> &Finding {
        &self.0
    }
}

#[cfg(feature = "alloc")]
type Message = alloc::string::String;
#[cfg(not(feature = "alloc"))]
type Message = heapless::String<96>;

/// A failure of the backend.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeviceError {
    cause: HalError,
    site: Site,
    task: Option<Site>,
    message: Message,
}

impl DeviceError {
    /// Takes the backend's text for the failure, which it keeps per thread.
    #[cold]
    pub(super) fn new(hal: &dyn Lifecycle, cause: HalError, site: Site) -> Self {
        use fmt::Write;

        let mut message = Message::new();
        if let HalError::Code(_) = cause {
            _ = hal.take_error_message(&mut |text| {
                let chunks = text.to_bytes().trim_ascii().utf8_chunks();
                _ = chunks
                    .flat_map(|it| it.valid().chars())
                    .try_for_each(|c| message.write_char(c));
            });
        }
        Self { cause, site, task: None, message }
    }

    /// For a failure that was found before the call at `site`.
    pub(super) fn of_task(code: AclCode, task: Option<Site>, site: Site) -> Self {
        Self { cause: code.into(), site, task, message: Message::new() }
    }

    /// If the call was refused because the bytes that it needs come from a failed task, where that
    /// was queued. The backend does not say which task failed, so it may be one that ran with it.
    pub fn failed_task(&self) -> Option<Site> {
        self.task
    }

    /// The vendor's code, or the function that the backend lacks.
    pub fn cause(&self) -> HalError {
        self.cause
    }

    /// The vendor's code. [`AclCode::name`] gives its name.
    pub fn code(&self) -> AclCode {
        self.cause.code()
    }

    /// The call that failed. After a wait, the cause may be any task queued before it.
    pub fn site(&self) -> Site {
        self.site
    }

    /// The vendor's own text, if it gave any. Without `alloc` it is cut to 96 bytes.
    pub fn message(&self) -> &str {
        &self.message
    }
}

/// Arguments that do not fit together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Invalid {
    /// The two sides of a copy differ in length.
    LengthMismatch {
        /// Elements in the source.
        source: usize,
        /// Elements in the target.
        target: usize,
    },
    /// A range is reversed, or passes the end.
    OutOfRange {
        /// The elements that there are.
        len: usize,
    },
    /// The size of the buffer or the view does not fit an `isize`.
    TooLarge,
    /// A handle belongs to another [`Runtime`](crate::Runtime).
    OtherRuntime,
    /// The CPU can address device memory only in [`RunMode::Device`](aclguard_hal::RunMode::Device).
    NotHostVisible,
    /// A capture or an update needs the only handle of a stream, and a default stream has others.
    SharedStream,
    /// The two streams belong to different captures.
    OtherCapture,
    /// The capture of this task group has not ended, or has failed.
    NoGraph,
    /// Without `alloc`, a launch takes at most 16 operands.
    TooManyOperands,
    /// The system would not start a thread to serve callbacks.
    NoThread,
    /// The system would not give a subscription its pipe, or the thread that reads it.
    NoPipe,
    /// Memory for a model belongs to another context than the one that loads it.
    OtherContext,
    /// A run has more or fewer buffers than the model has tensors.
    TensorCount {
        /// Inputs or outputs.
        side: Side,
        /// The buffers.
        given: usize,
        /// The tensors.
        needed: usize,
    },
    /// A buffer of a run is smaller than its tensor.
    TensorSize {
        /// Input or output.
        side: Side,
        /// Which one.
        index: usize,
        /// The buffer's bytes.
        size: usize,
        /// The tensor's bytes, and for an output in the midst of a buffer the padding.
        needed: usize,
    },
    /// A slice for a run does not start on a multiple of 64 bytes.
    TensorAlignment {
        /// Input or output.
        side: Side,
        /// Which one.
        index: usize,
    },
    /// The elements of a buffer are neither bytes nor of its tensor's type.
    TensorType {
        /// Input or output.
        side: Side,
        /// Which one.
        index: usize,
        /// The name of the buffer's element type.
        given: &'static str,
        /// The tensor's.
        needed: DataType,
    },
    /// The rows of a picture do not lie where the model reads them.
    PictureLayout {
        /// Which input.
        index: usize,
        /// The picture's width and height.
        sides: [u32; 2],
        /// Its [strides](crate::Picture::strides).
        strides: [u32; 2],
        /// The tensor's bytes.
        needed: usize,
    },
    /// Imported memory is not aligned for its elements.
    Misaligned,
    /// An output of a run was given with `reads`.
    ReadOnlyOutput {
        /// Which one.
        index: usize,
    },
    /// A model with gears was run without one.
    GearMissing,
    /// A model without gears was run with one.
    NoGears,
    /// The model has dynamic AIPP whose batch or inputs the backend does not state, so nothing bounds
    /// what a run touches.
    DynamicModel,
    /// The gear does not give this input of a model with dynamic shapes a shape that it can have.
    InputShape {
        /// Which one. It is their count if the gear has more than they need.
        index: usize,
    },
    /// The model sets no bound to this output, so only a blocking run can tell whether it fits.
    UnboundedOutput {
        /// Which one.
        index: usize,
    },
    /// The model's AIPP takes another format than the picture has.
    PictureFormat {
        /// Which input.
        index: usize,
        /// The picture's.
        given: PixelFormat,
        /// The model's.
        needed: aclguard_hal::AippFormat,
    },
    /// The dynamic AIPP of an input has not been set.
    AippMissing {
        /// Which one.
        index: usize,
    },
    /// AIPP was set for an input that has none, or whose settings are static.
    NoDynamicAipp {
        /// Which one.
        index: usize,
    },
    /// A file's picture does not fit the memory of the one that it is to be decoded into.
    PictureRoom {
        /// The file's width and height.
        sides: [u32; 2],
    },
    /// A batch has no pictures, or more than its slots, or than [`MAX_BATCH`](aclguard_hal::MAX_BATCH).
    BatchSize {
        /// How many it may have.
        most: usize,
    },
    /// No picture can be laid out in this format.
    PixelFormat(PixelFormat),
    /// A picture has no pixels, or a file or a packet no bytes.
    NoBytes,
    /// A JPEG's quality is not from 1 to 100.
    Quality(u8),
    /// A picture for a video has another format, size or strides than its encoder takes.
    FrameShape {
        /// The video's.
        width: u32,
        /// Likewise.
        height: u32,
    },
    /// A path holds a NUL byte, so C cannot be given it.
    NulInPath,
    /// A buffer of a collective is not as many blocks as the operation needs.
    Blocks {
        /// The buffer's elements.
        len: usize,
        /// One, or one for each rank.
        blocks: u32,
        /// The elements in a block.
        block: usize,
    },
    /// A stream was given a communicator that was joined in another context.
    OtherCommunicator,
    /// A tensor view does not fit its buffer, or its operator.
    Shape(ShapeError),
}

impl From<Halt> for Error {
    fn from(halt: Halt) -> Self {
        match halt {
            #[cfg_attr(
                not(feature = "alloc"),
                expect(clippy::useless_conversion, reason = "with `alloc` it boxes")
            )]
            Halt::Misuse(finding) => Self::Misuse(Misuse(finding.into())),
            Halt::Full(full) => Self::Full(full),
        }
    }
}

impl From<Invalid> for Error {
    fn from(invalid: Invalid) -> Self {
        Self::Invalid(invalid)
    }
}

impl fmt::Display for DeviceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(task) = self.task {
            return write!(
                f,
                "the call at {} needs bytes that come from the task queued at {task}, and that task \
                 or one that ran with it failed with {}; overwrite them first",
                self.site,
                self.code()
            );
        }
        write!(f, "the call at {} failed: ", self.site)?;
        let mut numbers = self.message.split(|letter: char| !letter.is_ascii_digit());
        if self.message.is_empty() {
            self.cause.fmt(f)
        } else if !numbers.any(|number| number.parse() == Ok(self.code().0)) {
            write!(f, "{}: {}", self.cause, self.message)
        } else if let Some(name) = self.code().name().filter(|it| !self.message.contains(it)) {
            write!(f, "{name}: {}", self.message)
        } else {
            f.write_str(&self.message)
        }
    }
}

pub(super) fn noun(side: Side) -> &'static str {
    if side == Side::Input { "input" } else { "output" }
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LengthMismatch { source, target } => {
                write!(f, "cannot copy {source} elements to {target}; slice the longer side")
            }
            Self::OutOfRange { len } => {
                write!(f, "the range does not lie within the {len} elements that there are")
            }
            Self::TooLarge => f.write_str("the buffer or the view is too large to address"),
            Self::OtherRuntime => f.write_str("the handles belong to different runtimes"),
            Self::NotHostVisible => f.write_str(
                "this host cannot address device memory; use `read_with`, `write_with` or a copy",
            ),
            Self::SharedStream => {
                f.write_str("a capture or an update needs a created stream that has no clones")
            }
            Self::OtherCapture => f.write_str("the streams belong to different captures"),
            Self::NoGraph => {
                f.write_str("the capture of this task group has not ended, or has failed")
            }
            Self::TooManyOperands => {
                f.write_str("without an allocator, a launch takes at most 16 operands")
            }
            Self::NoThread => f.write_str("cannot start a thread to serve the stream's callbacks"),
            Self::NoPipe => {
                f.write_str("cannot open a pipe, or start a thread, for the subscription")
            }
            Self::OtherContext => {
                f.write_str("allocate a model's memory in the context that loads it")
            }
            Self::TensorCount { side, given, needed } => {
                write!(f, "the model takes {needed} {} buffers, and got {given}", noun(*side))
            }
            Self::TensorSize { side, index, size, needed } => {
                write!(f, "{} {index} takes {needed} bytes, and its buffer has {size}", noun(*side))
            }
            Self::TensorAlignment { side, index } => {
                write!(f, "{} {index} must start on a multiple of 64 bytes", noun(*side))
            }
            Self::TensorType { side, index, given, needed } => write!(
                f,
                "{} {index} has elements of {needed:?}, and its buffer of `{given}`; convert them, \
                 or pass the operand's `as_bytes()` if the bits are right",
                noun(*side)
            ),
            Self::PictureLayout { index, sides: [width, height], strides, needed } => write!(
                f,
                "input {index} takes {needed} bytes, not laid out as a picture of {width}x{height} \
                 with the strides {strides:?}; resize to the model's size, or if only the padding \
                 differs, pass a buffer of the picture's `to_vec()`"
            ),
            Self::Misaligned => f.write_str("the memory is not aligned for its elements"),
            Self::ReadOnlyOutput { index } => {
                write!(f, "output {index} must be given with `writes`, not `reads`")
            }
            Self::GearMissing => f.write_str("the model has gears, and the run must name one"),
            Self::NoGears => f.write_str("the model has no gears; run it with `Gear::Fixed`"),
            Self::DynamicModel => f.write_str(
                "nothing bounds this model's dynamic AIPP, so it runs only through the `Hal`",
            ),
            Self::InputShape { index } => write!(
                f,
                "the gear does not fit the dimensions of input {index}; give each input its whole shape with `Gear::Shapes`"
            ),
            Self::UnboundedOutput { index } => write!(
                f,
                "the model sets no bound to output {index}; run it with `Model::run`, convert it with shape \
                 ranges, or vouch for the buffer with `assume_large_enough`"
            ),
            Self::PictureFormat { index, given, needed } => {
                write!(
                    f,
                    "the AIPP of input {index} takes {needed:?}, and the picture is {given:?}"
                )
            }
            Self::AippMissing { index } => {
                write!(f, "input {index} has dynamic AIPP; call `set_aipp` first")
            }
            Self::NoDynamicAipp { index } => write!(f, "input {index} has no dynamic AIPP"),
            Self::PictureRoom { sides: [width, height] } => {
                write!(
                    f,
                    "the file's {width}x{height} pixels do not fit in the picture; make one at least as large"
                )
            }
            Self::BatchSize { most } => write!(f, "the batch must have from 1 to {most} pictures"),
            Self::PixelFormat(format) => write!(f, "a picture cannot have the format {format:?}"),
            Self::NoBytes => f.write_str("the picture, the file or the packet is empty"),
            Self::Quality(quality) => write!(f, "a JPEG's quality is from 1 to 100, not {quality}"),
            Self::FrameShape { width, height } => write!(
                f,
                "the encoder takes what `picture(NV12, {width}, {height})` makes; resize to one of those"
            ),
            Self::NulInPath => f.write_str("the path holds a NUL byte"),
            Self::Blocks { len, blocks: 1, block } => {
                write!(
                    f,
                    "the source has {block} elements, so the target needs as many, and has {len}"
                )
            }
            Self::Blocks { len, blocks, block } => write!(
                f,
                "a buffer needs {block} elements for each of the {blocks} ranks, and has {len} in all"
            ),
            Self::OtherCommunicator => {
                f.write_str("use a stream of the context that joined the communicator")
            }
            Self::Shape(error) => error.fmt(f),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Misuse(misuse) => write!(f, "{:#}", **misuse),
            Self::Device(error) => error.fmt(f),
            Self::Full(full) => full.fmt(f),
            Self::Invalid(invalid) => invalid.fmt(f),
            Self::CallbackPanicked => f.write_str("a callback panicked before this wait"),
        }
    }
}

/// The same text as `Display`, since that is what `unwrap` and a failing `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl core::error::Error for Error {}
