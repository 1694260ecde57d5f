//! The arguments of the setters of dynamic AIPP, and their ranges.

use core::ops::RangeInclusive;

use super::Function::{self, *};

/// The first argument after the handle is a switch. With 0, the others are not read.
pub const fn has_switch(setter: Function) -> bool {
    matches!(
        setter,
        aclmdlSetAIPPCscParams
            | aclmdlSetAIPPCropParams
            | aclmdlSetAIPPScfParams
            | aclmdlSetAIPPPaddingParams
    )
}

/// The position of the argument that says which picture of the batch is meant.
pub fn picture_argument(setter: Function) -> Option<usize> {
    setter.signature().parameters.iter().position(|it| it.name == "batchIndex")
}

const fn range(setter: Function, position: usize) -> Option<RangeInclusive<i64>> {
    Some(match (setter, position) {
        (aclmdlSetAIPPRbuvSwapSwitch | aclmdlSetAIPPAxSwapSwitch, 1) => 0..=1,
        (_, 1) if has_switch(setter) => 0..=1,
        (aclmdlSetAIPPInputFormat, 1) => 1..=14,
        (aclmdlSetAIPPCscParams, 2..=10) => -32677..=32676,
        (aclmdlSetAIPPSrcImageSize, 1) => 2..=4096,
        (aclmdlSetAIPPSrcImageSize, 2) | (aclmdlSetAIPPCropParams, 4 | 5) => 1..=4096,
        (aclmdlSetAIPPCropParams, 2 | 3) => 0..=4095,
        (aclmdlSetAIPPScfParams, 4) => 16..=1920,
        (aclmdlSetAIPPScfParams, 2 | 3 | 5) => 16..=4096,
        (aclmdlSetAIPPPaddingParams, 2..=5) => 0..=32,
        (aclmdlSetAIPPDtcPixelMean, 1..=4) => 0..=255,
        _ => return None,
    })
}

/// An integer that a setter refuses.
#[derive(Clone, Copy, Debug)]
pub struct OutOfRange {
    pub parameter: &'static str,
    pub value: i64,
    pub least: i64,
    pub most: i64,
}

/// The first argument that is out of range. `argument` gives each by its position, if it is known.
pub fn out_of_range(
    setter: Function,
    argument: impl Fn(usize) -> Option<i64>,
) -> Option<OutOfRange> {
    let is_read = !has_switch(setter) || argument(1) == Some(1);
    let parameters = setter.signature().parameters.iter().enumerate();
    parameters.filter(|&(position, _)| is_read || position == 1).find_map(|(position, it)| {
        let (value, (least, most)) = (argument(position)?, range(setter, position)?.into_inner());
        (value < least || value > most).then_some(OutOfRange {
            parameter: it.name,
            value,
            least,
            most,
        })
    })
}
