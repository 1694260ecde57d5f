//! The settings of dynamic AIPP, and the questions about a model's AIPP.

use std::ptr::NonNull;

use aclguard_hal::aipp_info::AippInfo;
use aclguard_hal::table::Function::{self, *};
use aclguard_hal::{
    AclCode, AippFormat, AippPicture, AippRole, ColourMatrix, Models, RawAipp, RawDataset,
    RawModel, Region, aipp_settings_size,
};
use aclguard_hal_mock::MockNpu;
use aclguard_hal_mock::c_interface::AippSettings;

use super::words::{Out, constant};
use super::{Refusal, Result, handlers};

/// `ACL_INVALID_NODE_INDEX`
const NO_INDEX: usize = u32::MAX as usize;

/// A setter for one picture of the batch, whose index is the last of `arguments`.
fn set_picture(
    npu: &MockNpu,
    setter: Function,
    arguments: &[i64],
    change: impl FnOnce(&mut AippPicture, &mut bool),
) -> Result {
    Ok(npu.change_aipp(setter, arguments, |settings| {
        let held = settings.picture(arguments[arguments.len() - 1] as usize)?;
        let (mut picture, mut resizes) = *held;
        change(&mut picture, &mut resizes);
        AippSettings::check_floats(&picture).map(|()| *held = (picture, resizes))
    })?)
}

handlers! {
    |npu|
    aclmdlCreateAIPP(pictures: usize) => npu.create_aipp(pictures)?;
    aclmdlDestroyAIPP(settings: RawAipp) => npu.destroy_aipp(settings)?;
    aclmdlGetAippDataSize(pictures: u64, size: Out<u64>) => match aipp_settings_size(pictures) {
        bytes if pictures > 0 && bytes < u64::MAX => size.set(bytes),
        _ => Err(Refusal::invalid(format!("no batch has {pictures} pictures")))?,
    };

    aclmdlSetAIPPInputFormat(to: i64, format: i64) => npu.change_aipp(aclmdlSetAIPPInputFormat, &[to, format], |it| {
        it.common.format = AippFormat(format as i32);
        Ok(())
    })?;
    aclmdlSetAIPPSrcImageSize(to: i64, width: i64, height: i64) =>
        npu.change_aipp(aclmdlSetAIPPSrcImageSize, &[to, width, height], |it| {
            (it.common.width, it.common.height) = (width as u32, height as u32);
            Ok(())
        })?;
    aclmdlSetAIPPRbuvSwapSwitch(to: i64, on: i64) => npu.change_aipp(aclmdlSetAIPPRbuvSwapSwitch, &[to, on], |it| {
        it.common.swaps_colours = on != 0;
        Ok(())
    })?;
    aclmdlSetAIPPAxSwapSwitch(to: i64, on: i64) => npu.change_aipp(aclmdlSetAIPPAxSwapSwitch, &[to, on], |it| {
        it.common.starts_with_alpha = on != 0;
        Ok(())
    })?;
    aclmdlSetAIPPCscParams(
        to: i64, on: i64, a: i64, b: i64, c: i64, d: i64, e: i64, f: i64, g: i64, h: i64, i: i64,
        out0: i64, out1: i64, out2: i64, in0: i64, in1: i64, in2: i64
    ) => npu.change_aipp(aclmdlSetAIPPCscParams, &[to, on, a, b, c, d, e, f, g, h, i], |it| {
        it.common.matrix = (on != 0).then(|| ColourMatrix {
            rows: [[a, b, c], [d, e, f], [g, h, i]].map(|row| row.map(|it| it as i16)),
            output_bias: [out0, out1, out2].map(|it| it as u8),
            input_bias: [in0, in1, in2].map(|it| it as u8),
        });
        Ok(())
    })?;

    aclmdlSetAIPPCropParams(to: i64, on: i64, x: i64, y: i64, width: i64, height: i64, index: i64) =>
        set_picture(npu, aclmdlSetAIPPCropParams, &[to, on, x, y, width, height, index], |it, _| {
            it.crop = Region::at([x, y, width, height].map(|it| it as u32)).filter(|_| on != 0);
        })?;
    aclmdlSetAIPPScfParams(to: i64, on: i64, a: i64, b: i64, c: i64, d: i64, index: i64) =>
        set_picture(npu, aclmdlSetAIPPScfParams, &[to, on, a, b, c, d, index], |_, resizes| *resizes = on != 0)?;
    aclmdlSetAIPPPaddingParams(to: i64, on: i64, top: i64, bottom: i64, left: i64, right: i64, index: i64) =>
        set_picture(npu, aclmdlSetAIPPPaddingParams, &[to, on, top, bottom, left, right, index], |it, _| {
            it.padding = [top, bottom, left, right].map(|side| (side * on) as u32);
        })?;
    aclmdlSetAIPPDtcPixelMean(to: i64, a: i64, b: i64, c: i64, d: i64, index: i64) =>
        set_picture(npu, aclmdlSetAIPPDtcPixelMean, &[to, a, b, c, d, index], |it, _| {
            it.mean = [a, b, c, d].map(|it| it as u8);
        })?;
    aclmdlSetAIPPDtcPixelMin(to: i64, a: f32, b: f32, c: f32, d: f32, index: i64) =>
        set_picture(npu, aclmdlSetAIPPDtcPixelMin, &[to, index], |it, _| it.min = [a, b, c, d])?;
    aclmdlSetAIPPPixelVarReci(to: i64, a: f32, b: f32, c: f32, d: f32, index: i64) =>
        set_picture(npu, aclmdlSetAIPPPixelVarReci, &[to, index], |it, _| it.scale = [a, b, c, d])?;

    aclmdlSetInputAIPP(model: RawModel, inputs: RawDataset, index: usize, settings: RawAipp) =>
        npu.set_input_aipp(model, inputs, index, settings)?;
    aclmdlSetAIPPByInputIndex(model: RawModel, inputs: RawDataset, index: usize, settings: RawAipp) => {
        if index >= npu.dataset_len(inputs)? {
            Err(Refusal::invalid(format!("the dataset has no buffer {index}")))?;
        }
        match npu.aipp_role(model, index)? {
            AippRole::Dynamic(index) => npu.set_input_aipp(model, inputs, index, settings)?,
            _ => Err(Refusal::new(AclCode::FAILURE, format!("input {index} has no dynamic AIPP")))?,
        }
    };
    aclmdlGetAippType(model: RawModel, index: usize, role: Out<i32>, settings: Out<usize>) => {
        let (kind, index) = match npu.aipp_role(model, index)? {
            AippRole::None => (constant!(ACL_DATA_WITHOUT_AIPP), NO_INDEX),
            AippRole::Static => (constant!(ACL_DATA_WITH_STATIC_AIPP), NO_INDEX),
            AippRole::Dynamic(index) => (constant!(ACL_DATA_WITH_DYNAMIC_AIPP), index),
            AippRole::Settings => (constant!(ACL_DYNAMIC_AIPP_NODE), NO_INDEX),
        };
        role.set(kind as i32);
        settings.set(index);
    };
    aclmdlGetFirstAippInfo(model: RawModel, index: usize, info: NonNull<AippInfo>) => {
        let (head, shape) = npu.aipp_info(model, index)?;
        (&raw mut (*info.as_ptr()).head).write_unaligned(head);
        (&raw mut (*info.as_ptr()).shapes[0]).write_unaligned(shape);
    };
}
