//! What can go wrong with model descriptions, datasets and data buffers.

use crate::validator::prelude::*;

problems! {
    Null { expected: ObjectKind, code: Option<AclCode> } => WrapperNull, code.map_or(Empty, Returns),
    "NULL is passed where {expected} is expected",
    help "if an earlier call should have given it, check that call's result";

    NullName { parameter: &'static str } => WrapperNull, Null,
    "`{parameter}` is NULL",
    help "if an earlier call should have given it, check that call's result";

    Stale { object: Object, destroyed: Site } => WrapperStale, Crashes,
    "{object} is used after it was destroyed",
    at object.created => "created here",
    at destroyed => "destroyed here",
    help "destroy it once, after its last use";

    WrongType { object: Object, expected: ObjectKind } => HandleWrongType, Crashes,
    with actual = object.kind;
    "{object} is {actual}, but {expected} is expected",
    at object.created => "created here",
    help "check the order of the arguments";

    Leak { object: Object, finalized: Site } => WrapperLeak, Leak,
    with release = object.kind.release_call();
    "{object} still exists when the runtime is finalized",
    label "created here",
    at finalized => "this releases nothing",
    help "release it with `{release}`; releasing what holds it, or what it points to, is not enough";

    DatasetIndex { dataset: Object, index: u64, count: u64, code: Option<AclCode> } => DatasetIndex, code.map_or(Null, Returns),
    "{dataset} has no buffer {index}: it holds {count}",
    at dataset.created => "created here",
    help "keep the index below `aclmdlGetDatasetNumBuffers`";

    SizeTruncated { buffer: Object, size: u64, given: u64 } => SizeTruncated, Empty,
    "{buffer} has {size} bytes, which this call cuts to {given}",
    at buffer.created => "created here",
    help "use `aclGetDataBufferSizeV2`";

    Index { desc: Object, side: &'static str, index: u64, count: u64, code: Option<AclCode> } => DescIndex, code.map_or(Empty, Returns),
    "the model of {desc} has no {side} {index}: it has {count}",
    at desc.created => "created here",
    help "keep the index below `aclmdlGetNumInputs` or `aclmdlGetNumOutputs`";

    TensorIndex { tensor: Object, what: &'static str, index: u64, count: u32, code: Option<AclCode> } => TensorDescIndex, code.map_or(Empty, Returns),
    "{tensor} has no {what} {index}: it has {count}",
    at tensor.created => "created here",
    help "dimensions come from `aclCreateTensorDesc` or `aclSetTensorOriginShape`, and ranges from `aclSetTensorShapeRange`";

    NotAnArray { tensor: Object, index: u64 } => TensorDescIndex, Undetected,
    "{tensor} is a single description, so element {index} lies past its end",
    at tensor.created => "created here",
    help "only `aclmdlCreateAndGetOpDesc` gives an array of descriptions";

    Unfilled { desc: Object, code: Option<AclCode> } => DescUnfilled, code.map_or(Empty, Returns),
    "{desc} describes no model",
    at desc.created => "created empty here",
    help "call `aclmdlGetDesc` first, and check its result: a failure empties the description";

    NameUnknown { desc: Object, side: &'static str } => DescNameUnknown, Returns(AclCode::INVALID_PARAM),
    "the model of {desc} has no {side} of this name",
    at desc.created => "created here",
    help "`aclguard inspect` prints the names; the converter often changes those of outputs";

    GearQueryIndex { index: u64 } => DescGearQuery, Returns(AclCode::INVALID_PARAM),
    "the index is {index}, but gears belong to the whole model",
    help "pass -1 as the index";

    GearQueryRoom { desc: Object, room: u64, count: u64 } => DescGearQuery, Returns(AclCode::INVALID_PARAM),
    "the model of {desc} has {count} gears, and there is room for {room}",
    at desc.created => "created here",
    help "pass what `aclmdlGetInputDynamicGearCount` gives, with an array that long";

    CurrentDimsDynamic { model: Object } => CurDimsDynamic, Returns(AclCode::API_NOT_SUPPORT),
    "{model} has dynamic shapes, which this call does not report",
    at model.created => "loaded here",
    help "after the run, ask the output dataset with `aclmdlGetDatasetTensorDesc`";
}
