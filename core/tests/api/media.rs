//! Pictures and the tasks on them. The mock's own tests judge its pixels.

use aclguard_core::hal::{AclCode, PixelFormat as F, Region};
use aclguard_core::{Error, Hal, Invalid, Picture, Result, Rule, Runtime, storage};
use aclguard_hal_mock::MockNpu;

use crate::{assert_clean, broken_rule, on_every_npu, open};

pub const CHIPS: [&str; 7] = [
    "Ascend310",
    "Ascend910B",
    "Ascend310P3",
    "Ascend310B1",
    "Ascend910B1",
    "Ascend910_9391",
    "Unheard",
];

/// A red picture of 3x2 pixels, as Pillow saves it.
const PNG: &[u8] = b"\x89PNG\x0d\x0a\x1a\x0a\x00\x00\x00\x0dIHDR\x00\x00\x00\x03\x00\x00\x00\x02\
    \x08\x02\x00\x00\x00\x12\x16\xf1M\x00\x00\x00\x10IDATx\x9cc\xfc\xcf\x00\x05L\
    \x30\x06\x03\x00\x13\x29\x01\x03\xf0\xd8\x07\x84\x00\x00\x00\x00IEND\xaeB\
    \x60\x82";

pub fn chip(name: &str) -> MockNpu {
    MockNpu::builder().soc_name(name).build()
}

fn region(left: u32, top: u32, width: u32, height: u32) -> Region {
    Region { left, right: left + width - 1, top, bottom: top + height - 1 }
}

fn counting(count: u32) -> Vec<u8> {
    (0..count).map(|index| (index % 251) as u8).collect()
}

/// Crops without scaling, which needs no codec and so also runs under Miri.
fn crop_counted_pixels<H: Hal>(device: &aclguard_core::Context<'_, H>) -> Result<()> {
    let mut stream = device.media_stream()?;
    let (mut input, mut output) =
        (device.picture(F::NV12, 18, 8)?, device.picture(F::NV12, 10, 6)?);
    let pixels = counting(18 * 12);
    input.copy_from_slice(&pixels)?;
    stream.crop_and_paste(&input, region(4, 2, 10, 6), &mut output, region(0, 0, 10, 6))?;
    drop(input);
    assert_eq!(broken_rule(output.to_vec()), Rule::RaceHost);
    stream.synchronize()?;
    let rows = (2..8).chain(9..12).flat_map(|row| &pixels[row * 18 + 4..][..10]);
    assert_eq!(output.to_vec()?, Vec::from_iter(rows.copied()));
    Ok(())
}

#[test]
fn a_crop_moves_the_right_pixels_and_outlives_its_input() {
    on_every_npu(|_, device| crop_counted_pixels(&device));
}

#[test]
fn pictures_need_no_allocator_but_a_table_of_their_own() {
    let npu = MockNpu::new();
    let mut storage = storage! { media: 5 };
    crop_counted_pixels(&Runtime::with_storage(&npu, &mut storage).unwrap().device(0).unwrap())
        .unwrap();
    let mut storage = storage! { buffers: 4 };
    let device = Runtime::with_storage(&npu, &mut storage).unwrap().device(0).unwrap();
    assert!(matches!(device.picture(F::NV12, 16, 16), Err(Error::Full(_))));
    drop(device);
    assert_clean(&npu);
}

#[test]
fn everything_may_be_dropped_while_a_task_is_queued() {
    on_every_npu(|npu, device| {
        let mut stream = device.media_stream()?;
        let (input, mut output) =
            (device.picture(F::NV12, 10, 6)?, device.picture(F::NV21, 10, 6)?);
        stream.resize(&input, &mut output)?;
        let plain = (*stream).clone();
        drop((stream, input, output, device));
        assert_eq!(npu.stats().live.host_objects, 3);
        plain.synchronize()
    });
}

#[test]
fn a_paste_keeps_all_of_its_picture_from_the_host_and_from_other_streams() {
    on_every_npu(|_, device| {
        let (mut stream, mut other) = (device.media_stream()?, device.media_stream()?);
        let (input, mut output) =
            (device.picture(F::NV12, 10, 6)?, device.picture(F::NV12, 32, 6)?);
        let whole = region(0, 0, 10, 6);
        stream.crop_and_paste(&input, whole, &mut output, whole)?;
        assert_eq!(broken_rule(output.bytes_mut().slice_mut(200..)?.fill(1)), Rule::RaceHost);
        let beside = other.crop_and_paste(&input, whole, &mut output, region(16, 0, 10, 6));
        assert_eq!(broken_rule(beside), Rule::RaceStreams);
        stream.synchronize()?;
        other.resize(&input, &mut device.picture(F::NV12, 10, 6)?)
    });
}

#[test]
#[cfg_attr(miri, ignore = "thousands of pixels")]
fn every_chip_takes_the_strides_of_every_width() {
    for name in CHIPS {
        let npu = chip(name);
        let device = open(&npu);
        let mut stream = device.media_stream().unwrap();
        let formats = [
            (F::NV12, 2),
            (F::YUV_400, 1),
            (F::YUV_SEMIPLANAR_444, 1),
            (F::UYVY_PACKED_422, 2),
            (F::BGR_888, 1),
            (F::RGBA_8888, 1),
        ];
        for (format, step) in formats {
            for width in (10..70).step_by(step) {
                let height = if format == F::NV12 { 10 } else { 7 };
                let mut input = device.picture(format, width, height).unwrap();
                let pixels = counting(input.to_vec().unwrap().len() as u32);
                input.copy_from_slice(&pixels).unwrap();
                assert_eq!(input.to_vec().unwrap(), pixels);
                let mut output = device.picture(F::NV12, width & !1, 6).unwrap();
                let result = stream.resize(&input, &mut output).and_then(|()| stream.synchronize());
                assert_eq!(result, Ok(()), "{name}: {input:?}");
            }
        }
        drop((stream, device));
        assert_clean(&npu);
    }
}

#[test]
fn what_the_chip_cannot_do_is_refused_at_the_call() {
    let npu = chip("Ascend310");
    let device = open(&npu);
    let mut stream = device.media_stream().unwrap();
    let picture = |format, width, height| device.picture(format, width, height).unwrap();
    let (input, whole) = (picture(F::NV12, 32, 6), region(0, 0, 32, 6));
    for (mut output, rule) in [
        (picture(F::NV12, 11, 6), Rule::PicDimension),
        (picture(F::RGB_888, 10, 6), Rule::VpcFormat),
        (picture(F::NV12, 10, 98), Rule::VpcScale),
    ] {
        assert_eq!(broken_rule(stream.resize(&input, &mut output)), rule);
    }
    for (paste, rule) in [
        (region(0, 0, 11, 6), Rule::RoiParity),
        (region(16, 0, 32, 6), Rule::RoiBounds),
        (region(2, 0, 10, 6), Rule::RoiPasteLeft),
    ] {
        let pasted = stream.crop_and_paste(&input, whole, &mut picture(F::NV12, 32, 6), paste);
        assert_eq!(broken_rule(pasted), rule);
    }
    assert_eq!(broken_rule(stream.encode_jpeg(&input, 90)), Rule::JpegResolution);
    assert_eq!(broken_rule(stream.decode_jpeg(PNG)), Rule::JpegdStream);
    assert_eq!(npu.stats().pending_tasks, 0);
    drop((stream, input, device));
    assert_clean(&npu);
}

#[test]
fn arguments_that_make_no_picture_are_invalid() {
    let (device, other) = (open(&MockNpu::new()), open(&MockNpu::new()));
    let (mut stream, mut small) =
        (device.media_stream().unwrap(), device.picture(F::NV12, 10, 6).unwrap());
    let errors = [
        (device.picture(F::UNKNOWN, 16, 16).err(), Invalid::PixelFormat(F::UNKNOWN)),
        (device.picture(F::NV12, 0, 16).err(), Invalid::NoBytes),
        (device.picture(F::RGBA_8888, u32::MAX, u32::MAX).err(), Invalid::TooLarge),
        (device.picture(F::YUV_400, u32::MAX, 1).err(), Invalid::TooLarge),
        (small.copy_from_slice(&[0; 60]).err(), Invalid::LengthMismatch { source: 60, target: 90 }),
        (stream.decode_png(&[]).err(), Invalid::NoBytes),
        (stream.encode_jpeg(&small, 0).err(), Invalid::Quality(0)),
        (
            stream.resize(&other.picture(F::NV12, 10, 6).unwrap(), &mut small).err(),
            Invalid::OtherRuntime,
        ),
    ];
    for (error, expected) in errors {
        assert_eq!(error, Some(expected.into()));
    }
}

fn through_jpeg(
    device: &aclguard_core::Context<'static, MockNpu>,
) -> Result<Picture<'static, MockNpu>> {
    let (mut stream, mut picture) = (device.media_stream()?, device.picture(F::NV12, 130, 34)?);
    stream.fill(&mut picture.bytes_mut(), 90)?;
    let file = stream.encode_jpeg(&picture, 100)?;
    let (decoded, mut output) = (stream.decode_jpeg(&file)?, device.picture(F::NV12, 20, 10)?);
    stream.resize(&decoded, &mut output)?;
    stream.synchronize()?;
    assert_eq!(output.to_vec()?, [90; 300]);
    Ok(decoded)
}

#[test]
#[cfg_attr(miri, ignore = "thousands of pixels")]
fn a_picture_goes_through_jpeg_on_every_chip() {
    for (name, stride) in CHIPS.into_iter().zip([256, 256, 192, 192, 192, 192, 192]) {
        let npu = chip(name);
        let decoded = through_jpeg(&open(&npu)).unwrap();
        assert_eq!((decoded.width(), decoded.height(), decoded.strides()), (130, 34, [stride, 48]));
        assert_eq!(decoded.to_vec().unwrap(), [90; 130 * 51]);
        drop(decoded);
        assert_clean(&npu);
    }
}

#[test]
#[cfg_attr(miri, ignore = "thousands of pixels")]
fn a_png_file_is_decoded_and_a_damaged_one_fails_the_wait_with_the_cause() {
    on_every_npu(|_, device| {
        let mut stream = device.media_stream()?;
        let picture = stream.decode_png(PNG)?;
        stream.synchronize()?;
        assert_eq!((picture.format(), picture.to_vec()?), (F::RGB_888, [255, 0, 0].repeat(6)));
        stream.decode_png(&PNG[..PNG.len() - 24])?;
        let Err(Error::Device(error)) = stream.synchronize() else { panic!("the wait passed") };
        assert!(error.message().contains("cannot decode the PNG file"), "{error}");
        Ok(())
    });
}

#[test]
#[cfg_attr(miri, ignore = "thousands of pixels")]
fn a_failure_of_any_call_is_an_error_and_releases_nothing_twice() {
    for nth in 1.. {
        let npu = MockNpu::new();
        let device = open(&npu);
        npu.fail_any_call(nth, AclCode::RT_INTERNAL_ERROR).unwrap();
        let result = through_jpeg(&device).map(drop);
        drop(device);
        assert!(matches!(result, Ok(()) | Err(Error::Device(_))), "call {nth}: {result:?}");
        assert_eq!((npu.stats().invalid_releases, npu.stats().pending_tasks), (0, 0), "call {nth}");
        if npu.stats().armed_faults > 0 {
            return assert!(nth > 30);
        }
    }
}
