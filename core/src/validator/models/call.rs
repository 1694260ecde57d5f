//! The calls for models, as the validator sees them. `None` stands for what we could not see.

use core::num::NonZeroU64;

use aclguard_hal::table::aipp::OutOfRange;

#[cfg(feature = "alloc")]
pub use super::bundles::BundleCall;
use super::tensors::TensorCall;
use crate::validator::prelude::*;

#[derive(Clone, Copy, Debug)]
pub enum ModelCall<'a> {
    /// Its output is the model's id. For one that does not fit 32 bits, the validator gives the id
    /// that the vendor's library would.
    Load(Load<'a>),
    /// `file` is the one that the configuration's path names.
    LoadWithConfig { config: Handle, file: ModelFile<'a>, has_output: bool },
    /// `null_output` names an output parameter that is NULL.
    QuerySize { image: Image<'a>, null_output: Option<&'static str> },
    /// No call of the vendor's: it adds to what is known of a loaded model. Once there has been
    /// one, the model is taken to have the tensors and gears that were told, and no others.
    Describe { model: u32, facts: &'a [Fact] },
    /// A call on a bundle of models.
    #[cfg(feature = "alloc")]
    Bundle(BundleCall<'a>),
    /// `aclmdlSetAttribute` or `aclmdlGetAttribute`
    Attribute { model: Option<u32>, attribute: Option<i64>, has_value: bool },
    /// `aclmdlUnload`
    Unload(Option<u32>),
    /// Chooses the batch size, resolution or dimensions of the next run.
    SetGear(SetGear<'a>),
    /// A blocking or queued run.
    Execute(Run),
    /// A call on dynamic AIPP.
    Aipp(AippCall),
}

#[derive(Clone, Copy, Debug)]
pub enum AippCall {
    /// Makes settings for this many pictures.
    Create(Option<u64>),
    /// `picture` is the index that a setter for one picture is given.
    Set {
        settings: Handle,
        refused: Option<OutOfRange>,
        picture: Option<Option<u64>>,
        change: Option<(AippPart, Arg)>,
    },
    /// Writes the settings to an input. `index` is that one's, or with `names_pictures` that of the input with the pictures.
    Apply {
        model: Option<u32>,
        inputs: Handle,
        index: Option<u64>,
        names_pictures: bool,
        settings: Handle,
    },
    /// Asks about an input's AIPP. `null` names an output parameter that is NULL.
    Ask { model: Option<u32>, index: Option<u64>, null: Option<&'static str> },
}

/// The settings that the rules follow. Each is up to four numbers in one value, which is 0 if it is off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AippPart {
    Format,
    Sides,
    Converts,
    Crop,
    Padding,
    Resizes,
}

impl AippPart {
    const BITS: u32 = 15;
    const MOST: i64 = (1 << Self::BITS) - 1;

    pub fn with(self, numbers: impl IntoIterator<Item = Option<i64>>) -> (Self, Arg) {
        let mut numbers = numbers.into_iter().zip(0..4);
        let add = |all, (it, at): (Option<i64>, u32)| {
            Some(all | it?.clamp(0, Self::MOST) << (at * Self::BITS))
        };
        (self, numbers.try_fold(0, add).map_or(Arg::Unknown, Arg::Int))
    }

    pub(super) fn numbers(value: i64) -> [u32; 4] {
        [0, 1, 2, 3].map(|at| (value >> (at * Self::BITS) & Self::MOST) as u32)
    }
}

/// An address with the size that the program states for it.
#[derive(Clone, Copy, Debug)]
pub struct Bytes {
    /// `None` for NULL.
    pub pointer: Option<Pointer>,
    pub size: Option<u64>,
}

impl Bytes {
    pub const NULL: Self = Self { pointer: None, size: Some(0) };
    pub const UNKNOWN: Self = Self { pointer: Some(Pointer::Unknown), size: None };
}

#[derive(Clone, Copy, Debug)]
pub struct Load<'a> {
    pub image: Image<'a>,
    /// The place for the id is not NULL.
    pub has_output: bool,
    pub work: Bytes,
    pub weights: Bytes,
}

/// Where a model comes from.
#[derive(Clone, Copy, Debug)]
pub enum Image<'a> {
    NullPath,
    File(ModelFile<'a>),
    Memory(Bytes),
}

#[derive(Clone, Copy, Debug, Default)]
pub enum ModelFile<'a> {
    #[default]
    Unknown,
    Missing,
    Damaged(Damage),
    Bundle,
    Read(ModelContents<'a>),
}

/// Why the vendor's loader refuses a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Damage {
    /// It is shorter than a header.
    Short,
    Magic,
    /// Its length is not the one that its header states.
    Length,
    PartitionCount,
    PartitionPastEnd,
    /// A partition is missing, or does not parse.
    Contents,
}

#[derive(Clone, Copy, Debug)]
pub struct ModelContents<'a> {
    pub facts: &'a [Fact],
    /// The least work memory that a load takes: that of `aclmdlQuerySize` without the part that
    /// the inputs and outputs stand in for.
    pub least_work: u64,
    pub weights: u64,
    pub chip: Option<Chip>,
}

/// One thing that is known of a model. Inputs, and outputs, are told in the order of their indexes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fact {
    /// A size of 0 is that of an unbounded shape.
    Tensor { side: Side, size: u64, name: Option<Digest> },
    /// The next dimension of the latest input of a dynamic model. A negative `most` is no limit.
    Range { least: i64, most: i64 },
    /// Made with [`Fact::gear`].
    Gear { kind: GearKind, values: Digest },
    /// The next of the dimensions that `aclmdlSetInputDynamicDims` takes; negative if it varies.
    /// With these, a gear lists only the dimensions that vary, and without them all.
    GearDim(i64),
    /// Its shapes are not fixed by gears, so the dynamic executor runs it.
    Dynamic,
    /// How many operators the model has.
    Operators(u64),
    /// An input with dynamic AIPP.
    Aipp(DynamicAipp),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DynamicAipp {
    /// The input with the pictures, and the one with the settings.
    pub input: u16,
    pub settings: u16,
    /// The batch size, width and height that the network takes under its largest gear. 0 is unknown.
    pub network: [u16; 3],
}

impl Fact {
    pub fn tensor(side: Side, name: &[u8], size: u64) -> Self {
        Self::Tensor { side, size, name: Some(Digest::of_name(name)) }
    }

    pub fn gear(kind: GearKind, values: impl IntoIterator<Item = u64>) -> Self {
        Self::Gear { kind, values: Digest::of(values) }
    }
}

/// Stands for a name or a list of numbers, of any length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Digest(NonZeroU64);

impl Digest {
    const EMPTY: Self = Self(NonZeroU64::MAX);

    const fn with(self, value: u64) -> Self {
        let mixed = (self.0.get() ^ value).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        Self(NonZeroU64::MIN.saturating_add(mixed.rotate_left(29)))
    }

    pub(super) fn of(values: impl IntoIterator<Item = u64>) -> Self {
        values.into_iter().fold(Self::EMPTY, Self::with)
    }

    pub const fn of_name(mut name: &[u8]) -> Self {
        let mut digest = Self::EMPTY;
        while let [byte, rest @ ..] = name {
            (digest, name) = (digest.with(*byte as u64), rest);
        }
        digest
    }

    /// The input through which a run learns its gear.
    pub const SELECTOR: Self = Self::of_name(b"ascend_mbatch_shape_data");
    /// The input that holds the settings of dynamic image preprocessing.
    pub(super) const AIPP: Self = Self::of_name(b"ascend_dynamic_aipp_data");
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GearKind {
    Batch,
    Resolution,
    Dims,
}

#[derive(Clone, Copy, Debug)]
pub enum Gear<'a> {
    Batch(Option<u64>),
    Resolution { height: Option<u64>, width: Option<u64> },
    Dims(Option<&'a [i64]>),
    NullDims,
}

#[derive(Clone, Copy, Debug)]
pub struct SetGear<'a> {
    pub model: Option<u32>,
    pub inputs: Handle,
    pub index: Option<u64>,
    pub gear: Gear<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub model: Option<u32>,
    pub inputs: Handle,
    pub outputs: Handle,
    pub mode: RunKind,
    /// The last argument of the `V2` calls.
    pub config: Option<Handle>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunKind {
    /// On a stream of the model's own.
    Blocking,
    /// On this stream, which the call then waits for.
    BlockingOn(Handle),
    Queued(Handle),
}

/// A call on the host objects that go with models.
#[derive(Clone, Copy, Debug)]
pub enum DescriptorCall<'a> {
    /// A model description, a dataset, a load or run configuration, or the query of a bundle.
    Create(ObjectKind),
    /// Destroys an object of this kind.
    Destroy(ObjectKind, Handle),
    /// Any call that only needs the object to be alive.
    Use(ObjectKind, Handle),
    /// One that may do more, which we do not follow.
    #[cfg(feature = "alloc")]
    Pass(crate::validator::descriptors::supplements::Passed),

    /// `aclCreateDataBuffer`
    CreateDataBuffer(Bytes),
    /// `aclUpdateDataBuffer`
    UpdateDataBuffer(Handle, Bytes),
    /// Its output is the address, which is how memory that a run allocated becomes known.
    GetAddress(Handle),
    /// `is_narrow` is for `aclGetDataBufferSize`, which returns 32 bits.
    GetSize { buffer: Handle, is_narrow: bool },

    /// `aclmdlAddDatasetBuffer`
    AddBuffer { dataset: Handle, buffer: Handle },
    /// `aclmdlGetDatasetNumBuffers`
    CountBuffers(Handle),
    /// `aclmdlGetDatasetBuffer`
    GetBuffer { dataset: Handle, index: Option<u64> },
    /// `aclmdlGetDatasetTensorDesc`
    GetTensor { dataset: Handle, index: Option<u64> },
    /// `aclmdlSetDatasetTensorDesc`
    SetTensor { dataset: Handle, tensor: Handle, index: Option<u64> },
    /// `aclCreateTensorDesc`
    CreateTensor(Option<&'a [i64]>),
    /// A getter or a setter of a tensor description.
    Tensor(TensorCall<'a>),

    /// `value` is what the argument points to, or `None` if it is NULL.
    SetLoadOption { config: Handle, attribute: Option<i64>, value: Option<Arg> },
    /// `aclmdlSetExternalWeightAddress`. `null` names another parameter that is NULL.
    SetExternalWeights { config: Handle, null: Option<&'static str>, memory: Bytes },

    /// `aclmdlGetDesc`
    GetDesc { desc: Handle, model: Option<u32> },
    /// `aclmdlGetDescFromFile` or `aclmdlGetDescFromMem`
    GetDescOfImage { desc: Handle, image: Image<'a> },
    /// Any getter of a model description.
    Ask(Question),
}

/// A getter of a model description.
#[derive(Clone, Copy, Debug)]
pub struct Question {
    pub desc: Handle,
    pub topic: Topic,
    /// The getter returns a code, and not its answer.
    pub returns_code: bool,
    /// A parameter other than the description that is NULL.
    pub null: Option<&'static str>,
}

#[derive(Clone, Copy, Debug)]
pub enum Topic {
    Count(Side),
    Size(Side, Option<u64>),
    /// Anything else about the tensor with this index.
    Tensor(Side, Option<u64>),
    Index(Side, Option<Digest>),
    CurrentOutputDims(Option<u64>),
    Gears,
    /// A string that is looked up by a name, and is NULL if there is none.
    Text,
    /// `room` is how many gears the caller has room for, if it asks for them.
    DimsGears {
        index: Option<u64>,
        room: Option<u64>,
    },
}
