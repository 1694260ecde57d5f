//! The setters and getters that the functions stand for which take a channel's parameter by number.

use super::Function::{self, *};
use super::{Action, known};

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
    /// For a function that takes a channel's parameter by number, that parameter's own setter.
    pub fn setter_of(self, parameter: i64) -> Option<Self> {
        let index = usize::try_from(parameter).ok()?;
        match self {
            aclvencSetChannelDescParam => ENCODER.get(index).copied(),
            aclvdecSetChannelDescParam => DECODER.get(index.checked_sub(1)?).copied(),
            acldvppSetChannelDescParam if parameter == const { known("ACL_DVPP_MODE_UINT32") } => {
                Some(acldvppSetChannelDescMode)
            }
            _ => None,
        }
    }

    /// The function that returns what this setter stored.
    #[doc(hidden)]
    pub fn getter(self) -> Option<Self> {
        Self::ALL.iter().copied().find(|it| it.signature().action == Action::Gets(self))
    }

    /// For a function that sets or gets a channel's parameter by number, the function that sets it, and
    /// the parameter's size in bytes if the channel has it.
    #[doc(hidden)]
    pub fn numbered_parameter(self, parameter: i64) -> Option<(Self, Option<u64>)> {
        let (sets, last) = match self {
            acldvppSetChannelDescParam | acldvppGetChannelDescParam => {
                (acldvppSetChannelDescParam, const { known("ACL_DVPP_JPEGD_PRECISION_MODE_ENUM") })
            }
            aclvdecSetChannelDescParam | aclvdecGetChannelDescParam => {
                (aclvdecSetChannelDescParam, const { known("ACL_VDEC_BIT_DEPTH_UINT32") })
            }
            aclvencSetChannelDescParam | aclvencGetChannelDescParam => {
                (aclvencSetChannelDescParam, const { known("ACL_VENC_MAX_IP_PROP_UINT32") })
            }
            _ => return None,
        };
        let is_wide = match sets.setter_of(parameter).map(|it| it.signature().parameters[1]) {
            Some(value) => !value.role.is_integer() || value.c_type == "uint64_t",
            None => {
                sets == acldvppSetChannelDescParam
                    && parameter == const { known("ACL_DVPP_CHANNEL_ID_UINT64") }
            }
        };
        Some((sets, (0..=last).contains(&parameter).then_some(if is_wide { 8 } else { 4 })))
    }
}
