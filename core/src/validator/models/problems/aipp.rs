//! What can go wrong in setting dynamic AIPP.

use crate::validator::prelude::*;

problems! {
    Value { parameter: &'static str, value: i64, least: i64, most: i64 } => AippValue, Returns(AclCode::INVALID_PARAM),
    "`{parameter}` is {value}, and must be from {least} to {most}",
    help "pass a value in that range; the call sets nothing else either";

    NoPictures {} => AippValue, Null,
    "an AIPP configuration is created for 0 pictures",
    help "pass the model's batch size, or its largest one";

    Picture { settings: Object, index: u64, count: u64 } => AippValue, Returns(AclCode::INVALID_PARAM),
    "`batchIndex` is {index}, but the batch size of {settings} is {count}",
    at settings.created => "created here",
    help "count the pictures of the batch from 0";

    Input { model: Object, index: u64, lack: &'static str, code: AclCode } => AippInput, Returns(code),
    "input {index} of {model} {lack}",
    at model.created => "loaded here",
    help "ask `aclmdlGetAippType` which input takes the pictures, and which their settings; `aclguard inspect` shows both";

    NoBuffer { dataset: Object, index: u64 } => AippInput, Returns(AclCode::INVALID_PARAM),
    "{dataset} has no memory at index {index} to hold the AIPP settings",
    at dataset.created => "created here",
    help "allocate the input `ascend_dynamic_aipp_data` like any other, and add it first";

    BufferSmall { size: u64, needed: u64 } => AippInput, Returns(AclCode::GE_DYNAMIC_INPUT_LENGTH_INVALID),
    "the buffer for the AIPP settings has {size} bytes, and needs {needed}",
    help "take its size from `aclmdlGetInputSizeByIndex`";

    Flaw { settings: Object, flaw: &'static str } => AippSettings, Returns(AclCode::INVALID_PARAM),
    "in {settings}, {flaw}",
    at settings.created => "created here",
    help "set the format and the picture's size, and crop or pad every picture to the network's size";

    TooLarge { model: Object, bytes: u64, most: u64 } => AippSettings, Returns(AclCode::INVALID_PARAM),
    "the pictures take {bytes} bytes, but {model} allows {most}",
    at model.created => "loaded here",
    help "resize the pictures first, or convert the model with a larger `max_src_image_size`";

    Misfit { model: Object, what: &'static str, given: u64, wanted: u64 } => AippSettings, Returns(AclCode::INVALID_PARAM),
    "AIPP gives a {what} of {given}, but {model} takes {wanted}",
    at model.created => "loaded here",
    help "create the configuration for the model's largest batch, and crop or pad to the network's size";

    NotSet { model: Object } => AippNotSet, Undetected,
    "{model} has dynamic AIPP, and is run before that is set",
    at model.created => "loaded here",
    help "call `aclmdlSetInputAIPP` first";
}
