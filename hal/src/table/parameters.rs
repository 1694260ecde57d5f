//! The setters that `aclvencSetChannelDescParam` and `aclvdecSetChannelDescParam` stand for.

use super::Function::{self, *};

/// In the order of `aclvencChannelDescParamType`.
const ENCODER: &[Function] = &[
    aclvencSetChannelDescThreadId,
    aclvencSetChannelDescCallback,
    aclvencSetChannelDescPicFormat,
    aclvencSetChannelDescEnType,
    aclvencSetChannelDescPicWidth,
    aclvencSetChannelDescPicHeight,
    aclvencSetChannelDescKeyFrameInterval,
    aclvencSetChannelDescBufAddr,
    aclvencSetChannelDescBufSize,
    aclvencSetChannelDescRcMode,
    aclvencSetChannelDescSrcRate,
    aclvencSetChannelDescMaxBitRate,
];

/// In the order of `aclvdecChannelDescParamType`, from its second value on.
const DECODER: &[Function] = &[
    aclvdecSetChannelDescOutMode,
    aclvdecSetChannelDescThreadId,
    aclvdecSetChannelDescCallback,
    aclvdecSetChannelDescChannelId,
    aclvdecSetChannelDescEnType,
    aclvdecSetChannelDescOutPicFormat,
    aclvdecSetChannelDescOutPicWidth,
    aclvdecSetChannelDescOutPicHeight,
    aclvdecSetChannelDescRefFrameNum,
    aclvdecSetChannelDescBitDepth,
];

impl Function {
    /// For a function that takes a video channel's parameter by number, that parameter's own setter.
    pub fn setter_of(self, parameter: i64) -> Option<Self> {
        let index = usize::try_from(parameter).ok()?;
        match self {
            aclvencSetChannelDescParam => ENCODER.get(index).copied(),
            aclvdecSetChannelDescParam => DECODER.get(index.checked_sub(1)?).copied(),
            _ => None,
        }
    }
}
