//! Pools of buffers and pictures.

use aclguard_core::Rule;
use aclguard_core::hal::PixelFormat;

use crate::{broken_rule, on_every_npu};

#[test]
fn a_busy_buffer_comes_back_only_for_work_that_follows_its_tasks() {
    on_every_npu(|_, device| {
        let (stream, other, pool) =
            (device.stream()?, device.stream()?, device.buffer_pool::<u8>(64)?);
        let mut first = pool.take()?;
        let address = first.as_ptr();
        stream.fill(&mut first, 1)?;
        drop(first);
        let (for_host, for_other) = (pool.take()?, pool.take_for(&other)?);
        assert!(for_host.as_ptr() != address && for_other.as_ptr() != address);
        let again = pool.take_for(&stream)?;
        assert_eq!(again.as_ptr(), address);
        assert_eq!(broken_rule(again.to_vec()), Rule::RaceHost);
        drop(again);
        stream.synchronize()?;
        assert_eq!(pool.take()?.to_vec()?, [1; 64]);
        Ok(())
    });
}

#[test]
fn a_loop_on_one_stream_allocates_once() {
    on_every_npu(|npu, device| {
        let (stream, pool, mut results) =
            (device.stream()?, device.buffer_pool::<u8>(64)?, device.pinned(256)?);
        drop(pool.take()?);
        let created = npu.stats().created;
        for round in 0..4 {
            let mut buffer = pool.take_for(&stream)?;
            stream.fill(&mut buffer, round as u8)?;
            stream.copy(&buffer, &mut results.slice_mut(64 * round..64 * (round + 1))?)?;
        }
        assert_eq!(npu.stats().created, created);
        drop(pool);
        stream.synchronize()?;
        assert!(results.as_slice()?.chunks(64).eq([[0; 64], [1; 64], [2; 64], [3; 64]].iter()));
        Ok(())
    });
}

#[test]
fn what_is_taken_outlives_its_pool() {
    on_every_npu(|_, device| {
        let mut pinned = device.pinned_pool::<u32>(2)?.take()?;
        pinned.copy_from_slice(&[3, 4])?;
        let picture = device.picture_pool(PixelFormat::NV12, 32, 6)?.take()?;
        assert_eq!((pinned.as_slice()?, picture.to_vec()?), (&[3, 4][..], vec![0; 288]));
        assert!(device.buffer_pool::<u8>(0)?.take()?.is_empty());
        Ok(())
    });
}

#[test]
#[cfg_attr(miri, ignore = "the codec is too slow")]
fn files_of_any_size_are_decoded_into_one_picture() {
    on_every_npu(|npu, device| {
        let (mut stream, pool) =
            (device.media_stream()?, device.picture_pool(PixelFormat::NV12, 100, 60)?);
        let mut file = |width, height, grey| {
            let mut picture = device.picture(PixelFormat::NV12, width, height)?;
            picture.bytes_mut().fill(grey)?;
            stream.encode_jpeg(&picture, 95)
        };
        let (files, large) =
            ([(100, 60, file(100, 60, 90)?), (48, 32, file(48, 32, 150)?)], file(400, 400, 0)?);
        let mut counts = Vec::new();
        for ((width, height, file), grey) in files.iter().zip([90, 150]).cycle().take(6) {
            let mut picture = pool.take()?;
            assert_eq!([picture.width(), picture.height()], [100, 60]);
            stream.decode_jpeg_into(file, &mut picture)?;
            stream.synchronize()?;
            assert_eq!([picture.width(), picture.height()], [*width, *height]);
            assert!(picture.to_vec()?.iter().all(|it| it.abs_diff(grey) <= 1));
            counts.push(npu.stats().created);
        }
        assert_eq!(counts, [counts[0]; 6]);
        let refused = stream.decode_jpeg_into(&large, &mut pool.take()?);
        assert_eq!(
            crate::invalid(refused),
            aclguard_core::Invalid::PictureRoom { sides: [400, 400] }
        );
        Ok(())
    });
}
