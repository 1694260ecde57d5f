//! What can go wrong in loading and unloading a model.
#![cfg_attr(not(feature = "alloc"), expect(dead_code, reason = "bundles need an allocator"))]

use core::fmt::{self, Formatter};

use crate::finding::Names;
use crate::finding::text::shown;
use crate::validator::prelude::*;

/// Why the device cannot use an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unfit {
    Null,
    Variable,
    Host(Object),
    Freed(Object, Site),
}

impl Unfit {
    pub(super) fn allocated(self) -> Option<Site> {
        match self {
            Self::Host(buffer) | Self::Freed(buffer, _) => Some(buffer.created),
            Self::Null | Self::Variable => None,
        }
    }

    pub(super) fn freed(self) -> Option<Site> {
        if let Self::Freed(_, freed) = self { Some(freed) } else { None }
    }
}

impl Show for Unfit {
    fn show(&self, names: &dyn Names, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("NULL"),
            Self::Variable => f.write_str("a variable of the host"),
            Self::Host(buffer) => {
                write!(f, "{}, which is {}", shown(buffer, names), shown(&buffer.kind, names))
            }
            Self::Freed(buffer, _) => write!(f, "{}, which was released", shown(buffer, names)),
        }
    }
}

problems! {
    NullArgument { parameter: &'static str } => LoadNullArgument, Returns(AclCode::INVALID_PARAM),
    "{parameter} is NULL",
    help "if an earlier call should have set it, check that call's result";

    EmptyImage {} => LoadNullArgument, Returns(AclCode::INVALID_PARAM),
    "the model's size is 0",
    help "pass the size of the whole file, and check that reading it succeeded";

    Path {} => LoadPath, Returns(AclCode::GE_EXEC_MODEL_PATH_INVALID),
    "the model file does not exist",
    help "a relative path counts from the working directory, and not from the program's";

    BeforeInit { finalized: Option<Site> } => LoadBeforeInit, Returns(AclCode::GE_EXEC_NOT_INIT),
    "a model is used while the runtime is not initialized",
    at finalized => "finalized here",
    help "make this call between `aclInit` and `aclFinalize`";

    NoContext {} => LoadNoContext, Returns(AclCode::RT_CONTEXT_NULL),
    "a model is loaded on a thread that has no context",
    help "call `aclrtSetDevice` or `aclrtSetCurrentContext` on this thread first";

    Short { code: AclCode } => LoadShortImage, Returns(code),
    "the model is shorter than the 256 bytes of a header",
    help "pass the whole `.om` file; a pointer's size, or a Git LFS stub, is this short";

    Corrupt { why: &'static str, code: AclCode } => LoadCorrupt, Returns(code),
    "the model {why}",
    help "copy the file again, or convert the model with `atc`";

    Partitions { why: &'static str, code: AclCode } => LoadBadPartitions, Returns(code),
    "the model {why}",
    help "copy the file again, or convert the model with `atc`";

    WrongChip { built_for: Chip, chip: Chip } => LoadWrongSoc, Returns(AclCode::GE_FAILURE),
    "the model was compiled for {built_for}, and cannot run on {chip}",
    help "convert it again with `atc --soc_version={chip}`";

    Bundle {} => LoadBundle, Returns(AclCode::GE_FAILURE),
    "the file is a bundle of models, which this call does not load",
    help "use `aclmdlBundleLoadFromFile`";

    UnloadMember { model: Object } => LoadBundle, Returns(AclCode::INVALID_PARAM),
    "{model} belongs to a bundle, so this call does not unload it",
    at model.created => "taken from the bundle here",
    help "use `aclmdlBundleUnload`";

    NotBundle {} => LoadBundle, Returns(AclCode::INVALID_PARAM),
    "the file is a single model, and not a bundle",
    help "use `aclmdlLoadFromFile` and its siblings";

    NotMember { model: Object, bundle: Object } => LoadBundle, Returns(AclCode::INVALID_PARAM),
    "{model} does not belong to {bundle}",
    at model.created => "loaded here",
    help "unload it through what loaded it";

    NoMembersYet { bundle: Object } => LoadBundle, Returns(AclCode::API_NOT_SUPPORT),
    "{bundle} was opened without its models, so this call has no ids to give",
    at bundle.created => "this loads none of them",
    help "load each with `aclmdlBundleLoadModel`, which gives its id";

    BundleUnloaded { bundle: Object, unloaded: Site } => BundleIdInvalid, Returns(AclCode::INVALID_BUNDLE_MODEL_ID),
    "{bundle} is used after it was unloaded",
    at bundle.created => "loaded here",
    at unloaded => "unloaded here",
    help "move this call before {unloaded}";

    ModelForBundle { model: Object } => BundleIdInvalid, Returns(AclCode::INVALID_BUNDLE_MODEL_ID),
    "{model} is a model, but the id of a bundle is expected",
    at model.created => "its id was given here",
    help "pass the id that the bundle's own load gave";

    ImageSide { buffer: Object, side: &'static str } => LoadImageSide, Driver,
    with kind = buffer.kind;
    "the model is in {buffer}, which is {kind}, but in this run mode it must be in {side} memory",
    at buffer.created => "allocated here",
    help "ask `aclrtGetRunMode`, and read the file into {side} memory";

    ConfigIncomplete { config: Object, option: &'static str } => LoadConfigIncomplete, Returns(AclCode::INVALID_PARAM),
    "{config} lacks the option `{option}`",
    at config.created => "created here",
    help "set it with `aclmdlSetConfigOpt` before the load";

    LoadType { kind: i64 } => LoadConfigIncomplete, Returns(AclCode::INVALID_PARAM),
    "{kind} is not a way to load a model",
    help "pass the address of a `size_t` that holds `ACL_MDL_LOAD_FROM_FILE` or one of its siblings";

    OutOfMemory { needed: u64 } => LoadOutOfMemory, Returns(AclCode::GE_MEMORY_ALLOCATION),
    "the model needs {needed} bytes, which no device has",
    help "compile it for a smaller batch or shape";

    SmallWeights { size: u64, needed: u64 } => WeightTooSmall, Returns(AclCode::GE_PARAM_INVALID),
    "the weight memory has {size} bytes, and the model needs {needed}",
    help "allocate what `aclmdlQuerySize` gives; the work size comes first in both calls";

    SmallWork { size: u64, needed: u64 } => WorkTooSmall, Returns(AclCode::GE_PARAM_INVALID),
    "the work memory has {size} bytes, and the model needs {needed}",
    help "allocate what `aclmdlQuerySize` gives; the work size comes first in both calls";

    MemoryInvalid { what: &'static str, fault: Unfit } => ModelMemoryInvalid, Driver,
    "the {what} is {fault}",
    at fault.allocated() => "allocated here",
    at fault.freed() => "released here",
    help "pass live memory from `aclrtMalloc`, or NULL to let the library allocate it";

    MemoryOverstated { what: &'static str, buffer: Object, size: u64, room: u64 } => ModelMemoryInvalid, Driver,
    "the {what} is said to have {size} bytes, but {buffer} has {room} from that address",
    at buffer.created => "allocated here",
    help "allocate what `aclmdlQuerySize` gives, and pass that size";

    QueryDynamic {} => QueryDynamic, Undetected,
    "the model has dynamic shapes, so the work size that this gives is 0",
    help "load it with `aclmdlLoadFromFile` or `aclmdlLoadFromMem`, which allocate as needed";

    Unloaded { loaded: Site, unloaded: Site, code: AclCode } => ModelIdInvalid, Returns(code),
    with model = Object { kind: crate::finding::ObjectKind::Model, created: loaded };
    "{model} is used after it was unloaded",
    at loaded => "loaded here",
    at unloaded => "unloaded here",
    help "move this call before {unloaded}, or load the model again and use its new id";

    NoSuchModel { id: u32, code: AclCode } => ModelIdInvalid, Returns(code),
    "no loaded model has the id {id}",
    help "pass the id that the load gave, and check that the load succeeded";

    UnloadInFlight { model: Object, run: Site } => UnloadInFlight, Unreliable,
    "{model} is unloaded while it may still be running",
    label "this does not wait for that run",
    at run => "the run is made here",
    help "wait for the run first, for instance with `aclrtSynchronizeStream`";

    UnloadElsewhere { model: Object, current: &'static str } => UnloadWrongContext, Undetected,
    "{model} is unloaded with {current} current",
    at model.created => "loaded here",
    help "unload it while the context that loaded it is current; with none, its device memory is not released";

    Leak { model: Object, what: &'static str, ended: Site } => ModelLeak, Leak,
    with release = model.kind.release_call();
    "{model} is still loaded when {what}",
    label "loaded here",
    at ended => "this does not unload it",
    help "call `{release}` before {ended}";
}
