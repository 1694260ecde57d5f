//! Models that take pictures through AIPP, with twins that give back what the network gets.

use aclguard_core::hal::{AclCode, Aipp, AippFormat, ColourMatrix, PixelFormat as F, Region};
use aclguard_core::{Device, Error, Gear, Invalid, Picture, Result};
use aclguard_hal_mock::MockNpu;
use aclguard_model_file::{Builder, DataType, Tensor, onnx};

use crate::models::load;
use crate::{invalid, on_every_npu};

const PIXELS: usize = 32 * 8;

fn identity(batch: i64) -> Builder {
    let tensor = |name, batch| Tensor::new(name, DataType::FLOAT, [batch, 3, 8, 32]);
    let twin = onnx::Builder::new("identity").input(tensor("x", -1)).output(tensor("y", -1));
    let twin = twin.node("copy", "Identity", ["x"], ["y"]).build();
    Builder::new("identity").input(tensor("x", batch)).output(tensor("y", batch)).twin(twin)
}

fn to_rgb(width: u32) -> Aipp {
    Aipp::new(AippFormat::YUV420SP_U8, width, 8).with_matrix(ColourMatrix::JPEG_TO_RGB)
}

/// By BT.601 at full range, its red, green and blue are 201, 79 and 50.
fn orange(device: &Device<'static, MockNpu>, width: u32) -> Result<Picture<'static, MockNpu>> {
    let (mut picture, pixels) = (device.picture(F::NV12, width, 8)?, 8 * width as usize);
    picture
        .copy_from_slice(&[vec![112; pixels], [93, 191].repeat(pixels / 4)].concat())
        .map(|()| picture)
}

#[track_caller]
fn assert_planes(found: &[f32], wanted: [f32; 3], tolerance: f32) {
    for (plane, wanted) in found.chunks(PIXELS).zip(wanted) {
        assert!(
            plane.iter().all(|it| (it - wanted).abs() <= tolerance),
            "{plane:?} is not {wanted}"
        );
    }
}

#[test]
#[cfg_attr(miri, ignore = "a twin is too slow")]
fn static_aipp_converts_and_normalizes_each_picture_of_a_gear() {
    on_every_npu(|_, device| {
        let aipp = to_rgb(32).normalized([100.0, 50.0, 0.0], [2.0, 4.0, 10.0]);
        let mut model = load(&device, identity(-1).batch_gears([1, 2]).static_aipp(0, aipp))?;
        assert_eq!(model.aipp(0), Some(aipp));
        let (mut stream, mut batch) =
            (device.media_stream()?, device.picture_batch(F::NV12, 32, 8, 2)?);
        let mut y = device.buffer::<f32>(2 * 3 * PIXELS)?;
        stream.resize_batch([&orange(&device, 32)?; 2], &mut batch)?;
        stream.run(&mut model, Gear::Batch(2), [batch.reads()], [y.writes()])?;
        stream.synchronize()?;
        y.to_vec()?.chunks(3 * PIXELS).for_each(|it| assert_planes(it, [50.5, 7.25, 5.0], 0.6));

        let mut run = |input: &Picture<_>| {
            stream.run(&mut model, Gear::Batch(1), [input.reads()], [y.writes()])
        };
        assert!(matches!(
            invalid(run(&device.picture(F::RGB_888, 32, 8)?)),
            Invalid::PictureFormat { .. }
        ));
        assert!(matches!(invalid(run(&orange(&device, 64)?)), Invalid::PictureLayout { .. }));
        assert_eq!(invalid(model.set_aipp(0, &aipp)), Invalid::NoDynamicAipp { index: 0 });
        Ok(())
    });
}

#[test]
#[cfg_attr(miri, ignore = "a twin is too slow")]
fn each_queued_run_keeps_its_dynamic_aipp() {
    on_every_npu(|_, device| {
        let (stream, mut model) =
            (device.stream()?, load(&device, identity(1).dynamic_aipp(0, 4096))?);
        let (small, wide) = (orange(&device, 32)?, orange(&device, 64)?);
        let (mut rgb, mut yuv) =
            (device.buffer::<f32>(3 * PIXELS)?, device.buffer::<f32>(3 * PIXELS)?);
        let unset = stream.run(&mut model, Gear::Fixed, [small.reads()], [rgb.writes()]);
        assert_eq!((invalid(unset), model.input_count()), (Invalid::AippMissing { index: 0 }, 1));

        model.set_aipp(0, &to_rgb(32))?;
        stream.run(&mut model, Gear::Fixed, [small.reads()], [rgb.writes()])?;
        let mut cropped = Aipp::new(AippFormat::YUV420SP_U8, 64, 8);
        model.set_aipp(0, &cropped)?;
        let too_wide = stream.run(&mut model, Gear::Fixed, [wide.reads()], [yuv.writes()]);
        assert!(matches!(too_wide, Err(Error::Device(it)) if it.code() == AclCode::INVALID_PARAM));
        cropped.picture.crop = Region::at([16, 0, 32, 8]);
        model.set_aipp_picture(0, 0, &cropped.picture)?;
        stream.run(&mut model, Gear::Fixed, [wide.reads()], [yuv.writes()])?;
        stream.synchronize()?;
        assert_planes(&rgb.to_vec()?, [201.0, 79.0, 50.0], 1.0);
        assert_planes(&yuv.to_vec()?, [112.0, 93.0, 191.0], 0.0);
        Ok(())
    });
}
