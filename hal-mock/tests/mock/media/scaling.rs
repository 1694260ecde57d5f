use aclguard_hal::PixelFormat as F;
use aclguard_hal::*;

use super::reference::{Plane, from_nv12, from_packed, noise, to_nv12, to_packed, waves};
use super::{FRESH, padded};
use crate::rig::{Rig, SEEDS};

/// Rounding, once in each direction.
const TOLERANCE: u8 = 1;
/// The mock scales colour at full resolution, and the reference at half.
const COLOUR_TOLERANCE: u8 = 2;

fn rgb(rig: &Rig, width: usize, height: usize) -> (RawPicture, [Plane; 3]) {
    let desc = padded(F::RGB_888, width as u32, height as u32);
    let planes = [1, 2, 3].map(|seed| noise(width, height, seed));
    let bytes = to_packed(desc.width_stride as usize, desc.height_stride as usize, &planes);
    (rig.picture_of(desc, &bytes), planes)
}

fn nv12(rig: &Rig, width: usize, height: usize) -> (RawPicture, [Plane; 3]) {
    let desc = padded(F::NV12, width as u32, height as u32);
    let colour = |phase| waves(width / 2, height / 2, phase);
    let planes = [noise(width, height, 1), colour(0.0), colour(2.0)];
    (rig.picture_of(desc, &to_nv12(&desc, &planes)), planes)
}

#[test]
fn rgb_scales_as_the_reference_does_on_odd_sizes() {
    let rig = Rig::new();
    for (from, to) in [((37, 23), (101, 67)), ((333, 251), (45, 31)), ((65, 9), (17, 99))] {
        let (input, planes) = rgb(&rig, from.0, from.1);
        let output = rig.blank_picture(padded(F::RGB_888, to.0 as u32, to.1 as u32));
        rig.resized(input, output).unwrap();
        for (found, plane) in from_packed::<3>(&rig.contents(output)).iter().zip(&planes) {
            found.assert_near(&plane.scaled(to.0, to.1), TOLERANCE);
        }
    }
}

#[test]
fn nv12_scales_as_the_reference_does_and_its_padding_stays() {
    let rig = Rig::new();
    for (from, to) in [((50, 38), (226, 142)), ((330, 250), (46, 30))] {
        let (input, [luma, u, v]) = nv12(&rig, from.0, from.1);
        let desc = padded(F::NV12, to.0 as u32, to.1 as u32);
        let output = rig.blank_picture(desc);
        rig.resized(input, output).unwrap();
        let (contents, half) = (rig.contents(output), (to.0 / 2, to.1 / 2));
        let found = from_nv12(&contents);
        found[0].assert_near(&luma.scaled(to.0, to.1), TOLERANCE);
        found[1].assert_near(&u.scaled(half.0, half.1), COLOUR_TOLERANCE);
        found[2].assert_near(&v.scaled(half.0, half.1), COLOUR_TOLERANCE);
        let is_sample = to_nv12(&desc, &found.map(|it| Plane::new(it.width, it.height, |_, _| 1)));
        assert!(contents.1.iter().zip(is_sample).all(|(byte, it)| it == 1 || *byte == FRESH));
    }
}

#[test]
fn a_paste_writes_its_region_and_nothing_else() {
    let rig = Rig::new();
    let ((input, planes), output) =
        (rgb(&rig, 91, 57), rig.blank_picture(padded(F::RGB_888, 75, 41)));
    let crop = Region { left: 13, right: 61, top: 7, bottom: 56 };
    let paste = Region { left: 17, right: 43, top: 5, bottom: 35 };
    rig.pasted((input, crop), (output, paste)).unwrap();
    for (found, plane) in from_packed::<3>(&rig.contents(output)).iter().zip(&planes) {
        let inside = plane.cropped(crop).scaled(27, 31);
        let expected = Plane::new(75, 41, |x, y| match (x, y) {
            (17..=43, 5..=35) => inside.at(x - 17, y - 5),
            _ => FRESH,
        });
        found.assert_near(&expected, TOLERANCE);
    }
}

#[test]
fn a_crop_of_nv12_that_is_not_scaled_is_exact() {
    let rig = Rig::new();
    let ((input, planes), output) =
        (nv12(&rig, 90, 60), rig.blank_picture(padded(F::NV12, 40, 20)));
    let region = |left, top, width: u32, height: u32| Region {
        left,
        right: left + width - 1,
        top,
        bottom: top + height - 1,
    };
    rig.pasted((input, region(14, 30, 40, 20)), (output, region(0, 0, 40, 20))).unwrap();
    let [luma, u, v] = planes;
    let (whole, half) = (region(14, 30, 40, 20), region(7, 15, 20, 10));
    assert_eq!(
        from_nv12(&rig.contents(output)),
        [luma.cropped(whole), u.cropped(half), v.cropped(half)]
    );
}

#[test]
fn each_format_stores_its_samples_in_its_order() {
    // One colour, in BT.601 at full range.
    const R: u8 = 200;
    const G: u8 = 100;
    const B: u8 = 50;
    const Y: u8 = 124;
    const U: u8 = 86;
    const V: u8 = 182;
    let formats: [(F, &[u8]); 20] = [
        (F::YUV_400, &[Y, Y, Y, Y]),
        (F::NV12, &[Y, Y, Y, Y, U, V]),
        (F::NV21, &[Y, Y, Y, Y, V, U]),
        (F::YUV_SEMIPLANAR_422, &[Y, Y, Y, Y, U, V, U, V]),
        (F::YVU_SEMIPLANAR_422, &[Y, Y, Y, Y, V, U, V, U]),
        (F::YUV_SEMIPLANAR_440, &[Y, Y, Y, Y, U, V, U, V]),
        (F::YVU_SEMIPLANAR_440, &[Y, Y, Y, Y, V, U, V, U]),
        (F::YUV_SEMIPLANAR_444, &[Y, Y, Y, Y, U, V, U, V, U, V, U, V]),
        (F::YVU_SEMIPLANAR_444, &[Y, Y, Y, Y, V, U, V, U, V, U, V, U]),
        (F::YUYV_PACKED_422, &[Y, U, Y, V].repeat(2)),
        (F::UYVY_PACKED_422, &[U, Y, V, Y].repeat(2)),
        (F::YVYU_PACKED_422, &[Y, V, Y, U].repeat(2)),
        (F::VYUY_PACKED_422, &[V, Y, U, Y].repeat(2)),
        (F::YUV_PACKED_444, &[Y, U, V].repeat(4)),
        (F::RGB_888, &[R, G, B].repeat(4)),
        (F::BGR_888, &[B, G, R].repeat(4)),
        (F::ARGB_8888, &[255, R, G, B].repeat(4)),
        (F::ABGR_8888, &[255, B, G, R].repeat(4)),
        (F::RGBA_8888, &[R, G, B, 255].repeat(4)),
        (F::BGRA_8888, &[B, G, R, 255].repeat(4)),
    ];
    let rig = Rig::new();
    let tight = |format: F, bytes: &[u8]| {
        let width_stride = 2 * format.layout().unwrap().pixel_bytes;
        let size = bytes.len() as u32;
        PictureDesc { size, width_stride, height_stride: 2, ..padded(format, 2, 2) }
    };
    for (from, given) in &formats[1..] {
        for (to, expected) in formats {
            let (input, output) = (
                rig.picture_of(tight(*from, given), given),
                rig.blank_picture(tight(to, expected)),
            );
            rig.resized(input, output).unwrap();
            assert_eq!(rig.contents(output).1, expected, "{from:?} to {to:?}");
        }
    }
}

#[test]
fn a_picture_that_cannot_be_written_faults_with_the_cause() {
    let rig = Rig::new();
    let (input, good) = (nv12(&rig, 64, 48).0, padded(F::NV12, 40, 20));
    for (desc, cause) in [
        (
            PictureDesc { size: 1200, ..good },
            "strides 48 and 24 takes 1728 bytes, and its size is 1200",
        ),
        (
            PictureDesc { width_stride: 32, ..good },
            "a row has 40 bytes, and the width stride is 32",
        ),
        (PictureDesc { height_stride: 0, ..good }, "it has 20 rows, and the height stride is 0"),
        (PictureDesc { width: 0, ..good }, "it has 0x20 pixels"),
        (
            PictureDesc { format: PixelFormat(18), ..good },
            "the format PixelFormat(18) is not simulated",
        ),
        (
            PictureDesc { width_stride: u32::MAX, height_stride: u32::MAX, ..good },
            "its size is 1728",
        ),
    ] {
        let output = rig.blank_picture(desc);
        rig.assert_faults(rig.resized(input, output), cause);
        assert!(rig.contents(output).1.iter().all(|byte| *byte == FRESH));
    }
    rig.assert_faults(rig.resized(input, rig.picture_of(good, &[0; 1000])), "leave the allocation");
    let (output, region) =
        (rig.blank_picture(good), Region { left: 0, right: 63, top: 0, bottom: 19 });
    let cause =
        "the output picture: columns 0 to 63 and rows 0 to 19 are no part of its 40x20 pixels";
    rig.assert_faults(rig.pasted((input, region), (output, region)), cause);
}

#[test]
fn a_task_needs_its_descriptions_until_it_runs() {
    let rig = Rig::new();
    let (input, output) = (nv12(&rig, 64, 48).0, rig.blank_picture(padded(F::NV12, 40, 20)));
    // SAFETY: the mock checks every handle.
    let result = rig.on_channel(|channel| unsafe {
        rig.resize(channel, input, output, None)?;
        rig.destroy_picture(input)
    });
    rig.assert_faults(result, "was destroyed before its task ran");
}

#[test]
fn the_seed_decides_a_race_with_another_stream() {
    let first_byte = |seed| {
        let rig = Rig::seeded(seed);
        let [input, output] = [32, 16].map(|side| rig.blank_picture(padded(F::NV12, side, side)));
        let desc = rig.contents(input).0;
        // SAFETY: the mock checks every handle and address.
        unsafe {
            rig.memset_async(desc.data, 7, desc.size as usize, rig.stream()).unwrap();
            rig.resize(rig.create_channel().unwrap(), input, output, None).unwrap();
            rig.synchronize_device(Timeout::Never).unwrap();
        }
        rig.contents(output).1[0]
    };
    assert_eq!(std::collections::BTreeSet::from_iter(SEEDS.map(first_byte)), [7, FRESH].into());
}
