use aclguard_hal::PixelFormat as F;
use aclguard_hal::*;
use aclguard_hal_mock::MockNpu;
use jpeg_encoder::{ColorType, SamplingFactor};

use super::padded;
use super::reference::{Plane, from_nv12, from_packed, noise, to_nv12, to_packed, waves};
use crate::rig::Rig;

/// Between two decoders: their rounding, and their ways to enlarge the colour.
const DECODER_TOLERANCE: u8 = 2;
/// What a smooth picture loses at a quality of 95.
const CODING_TOLERANCE: u8 = 3;

fn jpeg(planes: &[Plane], sampling: SamplingFactor, orientation: Option<&[u8]>) -> Vec<u8> {
    let (mut file, Plane { width, height, .. }) = (Vec::new(), &planes[0]);
    let mut encoder = jpeg_encoder::Encoder::new(&mut file, 95);
    encoder.set_sampling_factor(sampling);
    orientation.into_iter().for_each(|exif| encoder.add_exif_metadata(exif).unwrap());
    let colour = if planes.len() == 1 { ColorType::Luma } else { ColorType::Ycbcr };
    let pixels = to_packed(width * planes.len(), *height, planes);
    encoder.encode(&pixels, *width as u16, *height as u16, colour).unwrap();
    file
}

/// By `jpeg-decoder`. The mock uses `zune-jpeg`.
fn decoded_elsewhere(file: &[u8]) -> [Plane; 3] {
    let mut decoder = jpeg_decoder::Decoder::new(file);
    // This takes the samples as they are.
    decoder.set_color_transform(jpeg_decoder::ColorTransform::RGB);
    let (pixels, info) = (decoder.decode().unwrap(), decoder.info().unwrap());
    let (width, height) = (usize::from(info.width), usize::from(info.height));
    [0, 1, 2].map(|plane| Plane::new(width, height, |x, y| pixels[(y * width + x) * 3 + plane]))
}

/// The description names only memory and a format.
fn decode(rig: &Rig, file: &[u8], format: F, size: u32) -> HalResult<(PictureDesc, Vec<u8>)> {
    let (data, length) = (rig.upload(file), file.len() as u32);
    let unsized_desc = PictureDesc { width_stride: 0, height_stride: 0, ..padded(F::NV12, 0, 0) };
    let output = rig.blank_picture(PictureDesc { format, size, ..unsized_desc });
    // SAFETY: the mock checks every handle and address.
    rig.on_channel(|channel| unsafe {
        match file.starts_with(b"\x89PNG") {
            true => rig.decode_png(channel, data, length, output, None),
            false => rig.decode_jpeg(channel, data, length, output, None),
        }
    })?;
    Ok(rig.contents(output))
}

const ROOM: u32 = 1 << 18;

fn photograph(width: usize, height: usize) -> [Plane; 3] {
    [noise(width, height, 1), waves(width, height, 0.0), waves(width, height, 2.0)]
}

#[test]
fn jpeg_decodes_as_another_decoder_does_on_odd_sizes() {
    use SamplingFactor::{R_4_2_0, R_4_2_2, R_4_4_0, R_4_4_4};
    let rig = Rig::new();
    for sampling in [R_4_2_0, R_4_2_2, R_4_4_0, R_4_4_4] {
        for (width, height) in [(64, 48), (131, 77), (33, 250)] {
            let file = jpeg(&photograph(width, height), sampling, None);
            let even = Region {
                left: 0,
                right: (width & !1) as u32 - 1,
                top: 0,
                bottom: (height & !1) as u32 - 1,
            };
            let [luma, u, v] = decoded_elsewhere(&file).map(|plane| plane.cropped(even));
            let found = from_nv12(&decode(&rig, &file, F::NV12, ROOM).unwrap());
            for (found, expected) in found.iter().zip([luma, u.halved(), v.halved()]) {
                found.assert_near(&expected, DECODER_TOLERANCE);
            }
        }
    }
}

#[test]
fn the_decoder_chooses_the_strides_of_its_chip_and_the_files_format() {
    let file = jpeg(&photograph(131, 77), SamplingFactor::R_4_2_2, None);
    for (chip, stride) in
        [("Ascend310", 256), ("Ascend910B", 256), ("Ascend310P3", 192), ("Ascend910B1", 192)]
    {
        let rig = Rig::with(MockNpu::builder().soc_name(chip));
        let desc = decode(&rig, &file, F::UNKNOWN, ROOM).unwrap().0;
        assert_eq!(
            (desc.width, desc.height, desc.width_stride, desc.height_stride),
            (130, 77, stride, 80)
        );
        assert_eq!(desc.format, F::YVU_SEMIPLANAR_422);
    }
}

#[test]
fn a_grey_file_has_no_colour() {
    let (rig, luma) = (Rig::new(), waves(40, 34, 1.0));
    let file = jpeg(std::slice::from_ref(&luma), SamplingFactor::R_4_4_4, None);
    let [found, u, v] = from_nv12(&decode(&rig, &file, F::NV12, ROOM).unwrap());
    found.assert_near(&luma, CODING_TOLERANCE);
    assert!(u.samples.iter().chain(&v.samples).all(|sample| *sample == 128));
}

#[test]
fn a_turned_file_is_decoded_upright() {
    // The shades of the stored picture's quarters, row by row, and their order in each orientation.
    let stored = Plane::new(64, 32, |x, y| [40, 80, 120, 160][x / 32 + y / 16 * 2]);
    let orders = [
        [1, 2, 3, 4],
        [2, 1, 4, 3],
        [4, 3, 2, 1],
        [3, 4, 1, 2],
        [1, 3, 2, 4],
        [3, 1, 4, 2],
        [4, 2, 3, 1],
        [2, 4, 1, 3],
    ];
    let rig = Rig::new();
    for (tag, order) in (1..).zip(orders) {
        let little = [b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0".as_slice(), &[tag, 0, 0, 0]];
        let big = [b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01".as_slice(), &[0, tag, 0, 0]];
        let (width, height) = if tag < 5 { (64, 32) } else { (32, 64) };
        let upright =
            Plane::new(width, height, |x, y| 40 * order[x * 2 / width + y * 2 / height * 2]);
        for exif in [little.concat(), big.concat()] {
            let file = jpeg(std::slice::from_ref(&stored), SamplingFactor::R_4_4_4, Some(&exif));
            from_nv12(&decode(&rig, &file, F::NV12, ROOM).unwrap())[0].assert_near(&upright, 1);
        }
    }
}

#[test]
fn another_decoder_reads_what_is_encoded() {
    let (rig, desc) = (Rig::new(), padded(F::NV12, 150, 86));
    let planes = [waves(150, 86, 1.0), waves(75, 43, 0.0), waves(75, 43, 2.0)];
    let input = rig.picture_of(desc, &to_nv12(&desc, &planes));
    let file = rig.encoded(input, 95, ROOM).unwrap();
    let [luma, u, v] = decoded_elsewhere(&file);
    for (found, expected) in [luma, u.halved(), v.halved()].iter().zip(&planes) {
        found.assert_near(expected, CODING_TOLERANCE);
    }
    assert!(rig.encoded(input, 10, ROOM).unwrap().len() < file.len());
    rig.assert_faults(rig.encoded(input, 95, 100), "bytes do not fit in 100");
}

fn png(planes: &[Plane], colour: png::ColorType) -> Vec<u8> {
    let (mut file, Plane { width, height, .. }) = (Vec::new(), &planes[0]);
    let mut encoder = png::Encoder::new(&mut file, *width as u32, *height as u32);
    encoder.set_color(colour);
    let pixels = to_packed(width * planes.len(), *height, planes);
    encoder.write_header().unwrap().write_image_data(&pixels).unwrap();
    file
}

#[test]
fn png_decodes_exactly_on_odd_sizes() {
    let (rig, planes) = (Rig::new(), [1, 2, 3, 4].map(|seed| noise(131, 45, seed)));
    let with_alpha = png(&planes, png::ColorType::Rgba);
    assert_eq!(from_packed(&decode(&rig, &with_alpha, F::UNKNOWN, ROOM).unwrap()), planes);
    let without = decode(&rig, &with_alpha, F::RGB_888, ROOM).unwrap();
    assert_eq!((without.0.width_stride, without.0.height_stride), (256 * 3, 48));
    assert_eq!(from_packed::<3>(&without), planes[..3]);
    let grey = decode(&rig, &png(&planes[..2], png::ColorType::GrayscaleAlpha), F::RGBA_8888, ROOM);
    assert_eq!(from_packed(&grey.unwrap()), [0, 0, 0, 1].map(|plane| planes[plane].clone()));
}

#[test]
fn a_bad_file_or_too_little_room_faults_with_the_cause() {
    let (rig, planes) = (Rig::new(), photograph(64, 48));
    let (jpeg, png) =
        (jpeg(&planes, SamplingFactor::R_4_2_0, None), png(&planes, png::ColorType::Rgb));
    rig.assert_faults(decode(&rig, b"GIF89a", F::NV12, ROOM), "cannot read the JPEG header: ");
    rig.assert_faults(
        decode(&rig, &jpeg[..jpeg.len() / 2], F::NV12, ROOM),
        "cannot decode the JPEG file: ",
    );
    rig.assert_faults(
        decode(&rig, &png[..png.len() / 2], F::RGB_888, ROOM),
        "cannot decode the PNG file: ",
    );
    rig.assert_faults(decode(&rig, &jpeg, F::NV12, 4000), "takes 4608 bytes, and its size is 4000");
}

#[test]
fn damage_anywhere_in_a_file_gives_a_picture_or_a_fault() {
    let (rig, planes, mut random) = (Rig::new(), photograph(34, 33), fastrand::Rng::with_seed(1));
    let files = [jpeg(&planes, SamplingFactor::R_4_2_0, None), png(&planes, png::ColorType::Rgb)];
    let mut faults = 0;
    for mut file in files.iter().cycle().take(600).cloned() {
        let place = random.usize(..file.len().min(700));
        file[place] = random.u8(..);
        if let Err(error) = decode(&rig, &file, F::NV12, 1 << 14) {
            assert_eq!(error, AclCode::RT_AICPU_EXCEPTION.into());
            faults += 1;
        }
    }
    assert!((300..600).contains(&faults), "{faults}");
}
