use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError, mpsc};

use aclguard_hal::{
    AclCode, CopyKind, HalError, PacketDesc, PictureDesc, PixelFormat, RawChannel, RawPacket,
    RawPicture, RawStream, Region, VideoCodec, VideoConfig,
};

use super::{BRIEF, tests};
use crate::outcome::{Outcome, Unmet, distinct, ensure, equal, failed};
use crate::rig::{Backend, Made, Object, Rig};

tests! { media:
    OnDevice memory_is_aligned_and_apart,
    OnDevice a_description_keeps_its_values,
    OnDevice a_resize_follows_earlier_work_and_keeps_to_its_size,
    OnDevice a_paste_takes_one_region_to_another,
    OnDevice a_batch_pastes_each_input_to_its_output,
    OnDevice a_picture_survives_jpeg,
    OnDevice a_video_survives_h264 + threads,
}

/// A picture of these sides needs no padding on any chip.
const WIDTH: u32 = 256;
const HEIGHT: u32 = 128;
const PIXELS: usize = (WIDTH * HEIGHT) as usize;
const BYTES: usize = PIXELS * 3 / 2;
/// Follows each picture, and must stay 0.
const MARGIN: usize = 256;
/// How far a flat picture may drift in a lossy coding.
const DRIFT: u8 = 3;

/// Media memory, zeroed.
fn memory(rig: &Rig, size: usize) -> Made<*mut u8> {
    let memory = rig.keep(Object::Media, rig.hal.media().malloc_media(size)?);
    // SAFETY: the allocation is new, and of this size.
    unsafe { rig.hal.memset(memory.as_ptr(), 0, size) }?;
    Ok(memory.as_ptr())
}

fn channel(rig: &Rig) -> Made<RawChannel> {
    Ok(rig.keep(Object::Channel, rig.hal.media().create_channel()?))
}

fn nv12(data: *mut u8, width: u32, height: u32) -> PictureDesc {
    let (size, format) = (width * height * 3 / 2, PixelFormat::NV12);
    PictureDesc { data, size, format, width, height, width_stride: width, height_stride: height }
}

fn picture(rig: &Rig, width: u32, height: u32) -> Made<(RawPicture, *mut u8)> {
    let data = memory(rig, (width * height * 3 / 2) as usize + MARGIN)?;
    let raw = rig.hal.media().create_picture(&nv12(data, width, height))?;
    Ok((rig.keep(Object::Picture, raw), data))
}

fn packet(rig: &Rig, desc: PacketDesc) -> Made<RawPacket> {
    Ok(rig.keep(Object::Packet, rig.hal.media().create_packet(&desc)?))
}

fn fill(rig: &Rig, data: *mut u8, value: u8, count: usize, stream: Option<RawStream>) -> Outcome {
    // SAFETY: the rig keeps the memory and the stream.
    Ok(unsafe { rig.hal.memset_async(data, value, count, stream) }?)
}

#[track_caller]
fn expect_flat(rig: &Rig, data: *mut u8, size: usize, value: u8) -> Outcome {
    let bytes = rig.read(data, size + MARGIN)?;
    let (inside, margin) = bytes.split_at(size);
    ensure(inside.iter().all(|it| it.abs_diff(value) <= DRIFT), "the picture is wrong")?;
    ensure(margin.iter().all(|it| *it == 0), "bytes after the picture were written")
}

fn memory_is_aligned_and_apart(rig: &Rig) -> Outcome {
    let blocks = [memory(rig, 1)?, memory(rig, 100)?, memory(rig, 200)?, memory(rig, BYTES)?];
    ensure(blocks.iter().all(|it| it.addr() % 128 == 0), "an address is no multiple of 128")?;
    distinct(&blocks)?;
    // SAFETY: the rig keeps the memory.
    unsafe { rig.hal.memset(blocks[1], 9, 100) }?;
    equal((rig.read(blocks[1], 100)?, rig.read(blocks[2], 200)?), (vec![9; 100], vec![0; 200]))
}

fn a_description_keeps_its_values(rig: &Rig) -> Outcome {
    let (media, data) = (rig.hal.media(), memory(rig, BYTES)?);
    let desc = PictureDesc { width: 100, height: 50, ..nv12(data, WIDTH, HEIGHT) };
    let coded = PacketDesc { data, size: 77, is_end: true };
    let (picture, packet) =
        (rig.keep(Object::Picture, media.create_picture(&desc)?), packet(rig, coded)?);
    // SAFETY: the rig keeps both.
    unsafe {
        equal((media.picture_desc(picture)?, media.packet_desc(packet)?), (desc, coded))?;
        let (desc, coded) = (nv12(data, 64, 32), PacketDesc { size: 5, is_end: false, ..coded });
        media.update_picture(picture, &desc)?;
        media.update_packet(packet, &coded)?;
        equal((media.picture_desc(picture)?, media.packet_desc(packet)?), (desc, coded))
    }
}

fn a_resize_follows_earlier_work_and_keeps_to_its_size(rig: &Rig) -> Outcome {
    let (stream, channel) = (rig.stream()?, channel(rig)?);
    let (input, output) = (picture(rig, WIDTH, HEIGHT)?, picture(rig, WIDTH / 2, HEIGHT / 2)?);
    fill(rig, input.1, 90, BYTES, stream)?;
    // SAFETY: the rig keeps it all.
    unsafe { rig.hal.media().resize(channel, input.0, output.0, stream) }?;
    rig.synchronize(stream)?;
    expect_flat(rig, output.1, BYTES / 4, 90)
}

fn a_paste_takes_one_region_to_another(rig: &Rig) -> Outcome {
    let (stream, channel) = (rig.stream()?, channel(rig)?);
    let (input, output) = (picture(rig, WIDTH, HEIGHT)?, picture(rig, WIDTH, HEIGHT)?);
    fill(rig, input.1, 200, PIXELS / 2, stream)?;
    let crop = Region { left: 0, right: WIDTH - 1, top: 0, bottom: HEIGHT / 4 - 1 };
    let paste = Region { left: 32, right: 95, top: 64, bottom: HEIGHT - 1 };
    // SAFETY: the rig keeps it all.
    unsafe { rig.hal.media().crop_and_paste(channel, input.0, crop, output.0, paste, stream) }?;
    rig.synchronize(stream)?;
    let pixels = rig.read(output.1, PIXELS)?;
    let at = |column: usize, row: usize| pixels[row * WIDTH as usize + column];
    equal([at(32, 64), at(95, 127), at(31, 64), at(96, 64), at(32, 63)], [200, 200, 0, 0, 0])
}

fn a_batch_pastes_each_input_to_its_output(rig: &Rig) -> Outcome {
    let (media, stream, channel) = (rig.hal.media(), rig.stream()?, channel(rig)?);
    let batch = |width, height| {
        let batch = rig.keep(Object::PictureBatch, media.create_picture_batch(2)?);
        let data = [memory(rig, BYTES + MARGIN)?, memory(rig, BYTES + MARGIN)?];
        for (index, data) in (0..).zip(data) {
            // SAFETY: the batch is new, and the rig keeps it.
            unsafe {
                media.update_picture(
                    media.picture_of_batch(batch, index)?,
                    &nv12(data, width, height),
                )
            }?;
        }
        Made::Ok((batch, data, Region { left: 0, right: width - 1, top: 0, bottom: height - 1 }))
    };
    let ((inputs, from, crop), (outputs, to, paste)) =
        (batch(WIDTH, HEIGHT)?, batch(WIDTH / 2, HEIGHT / 2)?);
    fill(rig, from[0], 60, BYTES, stream)?;
    fill(rig, from[1], 180, BYTES, stream)?;
    // SAFETY: the rig keeps it all.
    unsafe { media.crop_and_paste_batch(channel, inputs, outputs, &[[crop, paste]; 2], stream) }?;
    rig.synchronize(stream)?;
    expect_flat(rig, to[0], BYTES / 4, 60)?;
    expect_flat(rig, to[1], BYTES / 4, 180)
}

fn a_picture_survives_jpeg(rig: &Rig) -> Outcome {
    const ROOM: u32 = 2 << 20;
    let (media, stream, channel) = (rig.hal.media(), rig.stream()?, channel(rig)?);
    let (input, output) = (picture(rig, WIDTH, HEIGHT)?, picture(rig, WIDTH, HEIGHT)?);
    let (file, size) = (memory(rig, ROOM as usize)?, rig.pinned(4)?);
    let size = NonNull::new(size.cast::<u32>()).ok_or_else(|| failed("an address is null"))?;
    fill(rig, input.1, 140, BYTES, stream)?;
    // SAFETY: the rig keeps it all, and the size is read after the wait.
    unsafe {
        size.write(ROOM);
        media.encode_jpeg(channel, input.0, 95, file, size, stream)?;
        rig.synchronize(stream)?;
        ensure((4..ROOM).contains(&size.read()), "the file's length was not stored")?;
        equal(media.jpeg_sides(&rig.read(file, size.read() as usize)?)?, [WIDTH, HEIGHT])?;
        media.decode_jpeg(channel, file, size.read(), output.0, stream)?;
    }
    rig.synchronize(stream)?;
    expect_flat(rig, output.1, BYTES, 140)
}

/// What the callbacks of a video have seen.
struct Seen<'a> {
    hal: Backend<'a>,
    download: CopyKind,
    packets: Mutex<Vec<Made<Vec<u8>>>>,
    statuses: Mutex<Vec<Made<u32>>>,
}

fn push<T>(list: &Mutex<Vec<T>>, item: T) {
    list.lock().unwrap_or_else(PoisonError::into_inner).push(item);
}

fn take<T>(list: &Mutex<Vec<Made<T>>>) -> Made<Vec<T>> {
    list.lock().unwrap_or_else(PoisonError::into_inner).drain(..).collect()
}

unsafe extern "C" fn on_encoded(_: *mut c_void, packet: *mut c_void, seen: *mut c_void) {
    // SAFETY: each frame is sent with the `Seen`, which outlives the serving thread.
    let seen = unsafe { &*seen.cast::<Seen>() };
    // SAFETY: the packet and its memory last for the callback.
    let copy = |packet| unsafe {
        equal(seen.hal.media().packet_status(packet)?, 0)?;
        let PacketDesc { data, size, .. } = seen.hal.media().packet_desc(packet)?;
        let mut bytes = vec![0; size as usize];
        seen.hal.memcpy(bytes.as_mut_ptr(), data, bytes.len(), seen.download)?;
        Ok(bytes)
    };
    push(
        &seen.packets,
        RawPacket::from_ptr(packet).ok_or_else(|| failed("no packet")).and_then(copy),
    );
}

unsafe extern "C" fn on_decoded(_: *mut c_void, picture: *mut c_void, seen: *mut c_void) {
    // SAFETY: as above.
    let seen = unsafe { &*seen.cast::<Seen>() };
    // SAFETY: the rig keeps the description.
    let status = |picture| Ok(unsafe { seen.hal.media().picture_status(picture) }?);
    let picture = RawPicture::from_ptr(picture).ok_or_else(|| failed("no picture"));
    push(&seen.statuses, picture.and_then(status));
}

fn a_video_survives_h264(rig: &Rig) -> Outcome {
    let (context, download) = (rig.hal.current_context()?, rig.kind(CopyKind::DeviceToHost)?);
    let seen =
        Seen { hal: rig.hal, download, packets: Mutex::default(), statuses: Mutex::default() };
    let (is_done, (tell, told)) = (&AtomicBool::new(false), mpsc::channel());
    let serve = move |hal: Backend| {
        // SAFETY: the rig keeps the context.
        unsafe { hal.set_current_context(context) }?;
        _ = tell.send(hal.thread_id()?);
        while !is_done.load(Ordering::Acquire) {
            if hal.process_report(BRIEF).is_err() {
                std::thread::yield_now();
            }
        }
        Ok(())
    };
    rig.with_thread(serve, || {
        let thread = told.recv().map_err(failed);
        let outcome = thread.and_then(|thread| round_trip(rig, thread, &seen));
        is_done.store(true, Ordering::Release);
        outcome
    })
}

fn round_trip(rig: &Rig, thread: u64, seen: &Seen) -> Outcome {
    const SHADES: [u8; 3] = [100, 120, 140];
    let (media, data) = (rig.hal.media(), ptr::from_ref(seen).cast_mut().cast());
    let mut config = VideoConfig::new(VideoCodec::H264_BASELINE_LEVEL, thread, on_encoded);
    (config.width, config.height) = (WIDTH, HEIGHT);
    let encoder = match media.create_encoder(&config) {
        Err(HalError::Code(AclCode::FEATURE_UNSUPPORTED | AclCode::RT_FEATURE_NOT_SUPPORT)) => {
            return Err(Unmet::Skipped("this backend has no H.264 encoder".to_owned()));
        }
        other => other?,
    };
    // SAFETY: the rig keeps all memory and descriptions, and the callbacks need only `seen`.
    unsafe {
        for shade in SHADES {
            let (input, pixels) = picture(rig, WIDTH, HEIGHT)?;
            rig.hal.memset(pixels, shade, BYTES)?;
            media.encode_frame(encoder, Some(input), false, data)?;
        }
        media.encode_frame(encoder, None, false, data)?;
        let packets = take(&seen.packets)?;
        equal(packets.len(), SHADES.len())?;
        media.destroy_encoder(encoder)?;

        config.callback = on_decoded;
        let (decoder, mut outputs) = (media.create_decoder(&config)?, Vec::new());
        for bytes in packets {
            let (file, output) = (memory(rig, bytes.len())?, picture(rig, WIDTH, HEIGHT)?);
            rig.hal.memcpy(file, bytes.as_ptr(), bytes.len(), rig.kind(CopyKind::HostToDevice)?)?;
            let desc = PacketDesc { data: file, size: bytes.len() as u32, is_end: false };
            media.decode_frame(decoder, packet(rig, desc)?, Some(output.0), data)?;
            outputs.push(output.1);
        }
        let end = packet(rig, PacketDesc { data: ptr::null_mut(), size: 0, is_end: true })?;
        media.decode_frame(decoder, end, None, data)?;
        equal(take(&seen.statuses)?, vec![0; SHADES.len()])?;
        media.destroy_decoder(decoder)?;
        outputs
            .into_iter()
            .zip(SHADES)
            .try_for_each(|(it, shade)| expect_flat(rig, it, BYTES, shade))
    }
}
