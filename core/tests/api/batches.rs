//! Letterboxes, and batches of pictures.

use aclguard_core::hal::{PixelFormat as F, Region};
use aclguard_core::{Device, Invalid, Picture, Result, Rule};
use aclguard_hal_mock::MockNpu;

use crate::media::{CHIPS, chip};
use crate::{assert_clean, broken_rule, invalid, on_every_npu, open};

fn flat(
    device: &Device<'static, MockNpu>,
    width: u32,
    height: u32,
    byte: u8,
) -> Result<Picture<'static, MockNpu>> {
    let mut picture = device.picture(F::NV12, width, height)?;
    picture.bytes_mut().fill(byte).map(|()| picture)
}

#[test]
#[cfg_attr(miri, ignore = "scaling is too slow")]
fn a_letterbox_says_where_its_pixels_are() -> Result<()> {
    for npu in CHIPS.map(chip) {
        let device = open(&npu);
        let (mut stream, mut output) = (device.media_stream()?, device.picture(F::NV12, 128, 96)?);
        for [width, height] in
            [[256, 192], [640, 360], [100, 300], [334, 250], [32, 32], [1000, 20]]
        {
            let letterbox =
                stream.letterbox(&flat(&device, width, height, 200)?, &mut output, 114)?;
            stream.synchronize()?;
            let ([left, top], [across, down]) = (letterbox.offset, letterbox.size);
            let pixels = output.to_vec()?;
            for (x, y) in (0..96).flat_map(|y| (0..128).map(move |x| (x, y))) {
                let is_inside =
                    (left..left + across).contains(&x) && (top..top + down).contains(&y);
                let colour = pixels[(128 * 96 + y / 2 * 128 + x) as usize];
                let wanted = if is_inside { [200; 2] } else { [114, 128] };
                assert_eq!(
                    [pixels[(y * 128 + x) as usize], colour],
                    wanted,
                    "{letterbox:?} at {x}, {y}"
                );
            }
            let corner = letterbox.to_input([(left + across) as f32, (top + down) as f32]);
            assert_eq!(corner.map(f32::round), [width as f32, height as f32]);
            assert!(across > 128 - 16 || down > 96 - 48, "{letterbox:?}");
        }
        drop((stream, output, device));
        assert_clean(&npu);
    }
    Ok(())
}

#[test]
fn a_batch_takes_each_input_in_its_slot_and_allocates_once() {
    on_every_npu(|npu, device| {
        let (mut stream, mut batch) =
            (device.media_stream()?, device.picture_batch(F::NV12, 32, 8, 3)?);
        let inputs = [flat(&device, 32, 8, 10)?, flat(&device, 32, 8, 20)?];
        let slots = |bytes: Vec<u8>| Vec::from_iter(bytes.chunks(384).map(|it| [it[0], it[383]]));
        assert_eq!(stream.resize_batch(&inputs, &mut batch)?, 2);
        stream.resize(&inputs[0], &mut batch.slot(2)?)?;
        assert_eq!(broken_rule(batch.bytes().to_vec()), Rule::RaceHost);
        stream.synchronize()?;
        assert_eq!(slots(batch.bytes().to_vec()?), [[10; 2], [20; 2], [10; 2]]);

        let (created, whole) = (npu.stats().created, Region::at([0, 0, 32, 8]).unwrap());
        stream.crop_batch([(&inputs[1], whole); 3], &mut batch)?;
        stream.synchronize()?;
        assert_eq!(
            (npu.stats().created, slots(batch.bytes().to_vec()?)),
            (created, vec![[20; 2]; 3])
        );
        Ok(())
    });
}

#[test]
fn a_batch_is_refused_whole() {
    on_every_npu(|npu, device| {
        let (mut stream, mut batch) =
            (device.media_stream()?, device.picture_batch(F::NV12, 32, 8, 2)?);
        let (input, too_few) = (flat(&device, 32, 8, 10)?, Invalid::BatchSize { most: 2 });
        assert_eq!(invalid(stream.resize_batch([&input; 3], &mut batch)), too_few);
        assert_eq!(invalid(stream.letterbox_batch([], &mut batch, 0)), too_few);
        assert_eq!(invalid(batch.slot(2)), Invalid::OutOfRange { len: 2 });
        assert_eq!(
            invalid(device.picture_batch(F::NV12, 32, 8, 257)),
            Invalid::BatchSize { most: 256 }
        );
        let regions = [[0, 0, 32, 8], [0, 0, 64, 8]].map(|it| (&input, Region::at(it).unwrap()));
        assert!(stream.crop_batch(regions, &mut batch).is_err());
        assert_eq!(npu.stats().pending_tasks, 0);
        Ok(())
    });
}

#[test]
fn two_streams_may_fill_different_slots() {
    on_every_npu(|_, device| {
        let (mut first, mut second) = (device.media_stream()?, device.media_stream()?);
        let (input, mut batch) =
            (flat(&device, 32, 8, 10)?, device.picture_batch(F::NV12, 32, 8, 2)?);
        first.resize(&input, &mut batch.slot(0)?)?;
        second.resize(&input, &mut batch.slot(1)?)?;
        assert_eq!(broken_rule(second.resize(&input, &mut batch.slot(0)?)), Rule::RaceStreams);
        Ok(())
    });
}
