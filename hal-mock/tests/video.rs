//! Video channels with a real codec.

use std::ffi::c_void;
use std::sync::Mutex;
use std::time::Duration;
use std::{ptr, thread};

use aclguard_hal::*;
use aclguard_hal_mock::MockNpu;

const SIDE: u32 = 128;
const PICTURE_BYTES: u32 = SIDE * SIDE * 3 / 2;

/// What the callbacks are given.
struct Received {
    npu: MockNpu,
    packets: Mutex<Vec<Vec<u8>>>,
    pictures: Mutex<usize>,
}

unsafe extern "C" fn keep_packet(_: *mut c_void, output: *mut c_void, data: *mut c_void) {
    // SAFETY: the test passes a live `Received`, and the packet lasts for the callback.
    unsafe {
        let Received { npu, packets, .. } = &*data.cast::<Received>();
        let desc = npu.packet_desc(RawPacket(output.addr().try_into().unwrap())).unwrap();
        let mut bytes = vec![0; desc.size as usize];
        npu.memcpy(bytes.as_mut_ptr(), desc.data, bytes.len(), CopyKind::DeviceToHost).unwrap();
        packets.lock().unwrap().push(bytes);
    }
}

unsafe extern "C" fn count_picture(_: *mut c_void, _: *mut c_void, data: *mut c_void) {
    // SAFETY: the test passes a live `Received`.
    *unsafe { &*data.cast::<Received>() }.pictures.lock().unwrap() += 1;
}

fn picture(npu: &MockNpu) -> RawPicture {
    let data = npu.malloc_media(PICTURE_BYTES as usize).unwrap().as_ptr();
    let (width, height, width_stride, height_stride) = (SIDE, SIDE, SIDE, SIDE);
    let (size, format) = (PICTURE_BYTES, PixelFormat::NV12);
    let desc = PictureDesc { data, size, format, width, height, width_stride, height_stride };
    npu.create_picture(&desc).unwrap()
}

fn packet(npu: &MockNpu, bytes: &[u8]) -> RawPacket {
    let data = npu.malloc_media(bytes.len()).unwrap().as_ptr();
    // SAFETY: both ranges hold that many bytes.
    unsafe { npu.memcpy(data, bytes.as_ptr(), bytes.len(), CopyKind::HostToDevice) }.unwrap();
    npu.create_packet(&PacketDesc { data, size: bytes.len() as u32, is_end: false }).unwrap()
}

/// Sends one frame that the decoder has to hold back, and waits for the device before and after the end.
fn wait_around_the_end(received: &Received, thread: u64) -> HalResult<()> {
    let (npu, data) = (&received.npu, ptr::from_ref(received).cast_mut().cast());
    let mut config = VideoConfig::new(VideoCodec::H264_MAIN_LEVEL, thread, keep_packet);
    (config.width, config.height) = (SIDE, SIDE);
    // SAFETY: the mock checks every handle, and `received` outlives the channels' callbacks.
    unsafe {
        let encoder = npu.create_encoder(&config)?;
        npu.encode_frame(encoder, Some(picture(npu)), true, data)?;
        npu.destroy_encoder(encoder)?;
        let mut frame = received.packets.lock().unwrap().remove(0);
        // The byte after the parameter set's header names the profile, and the main one may reorder.
        let header = frame.windows(4).position(|it| it == [0, 0, 1, 0x67]).unwrap();
        frame[header + 4..header + 6].copy_from_slice(&[77, 0]);

        config.callback = count_picture;
        let decoder = npu.create_decoder(&config)?;
        npu.decode_frame(decoder, packet(npu, &frame), Some(picture(npu)), data)?;
        let waited = npu.synchronize_device(Timeout::Millis(50));
        assert_eq!(*received.pictures.lock().unwrap(), 0, "the decoder should hold the frame");
        assert_eq!(waited, Err(AclCode::RT_STREAM_SYNC_TIMEOUT.into()));
        npu.take_error_message(&mut |text| {
            assert!(text.to_string_lossy().contains("holds a frame"), "{text:?}");
        })?;

        let end =
            npu.create_packet(&PacketDesc { data: ptr::null_mut(), size: 0, is_end: true })?;
        npu.decode_frame(decoder, end, None, data)?;
        npu.synchronize_device(Timeout::Never)?;
        assert_eq!(*received.pictures.lock().unwrap(), 1);
        npu.destroy_decoder(decoder)
    }
}

#[test]
#[ignore = "needs the feature `h264`: cargo xtask test --all"]
fn a_device_wait_does_not_end_while_an_h264_decoder_holds_a_frame() {
    let npu = MockNpu::builder().soc_name("Ascend310P3").patience(Duration::from_secs(120)).build();
    let received = Received { npu, packets: Mutex::default(), pictures: Mutex::default() };
    let server = received.npu.thread_id().unwrap();
    thread::scope(|scope| {
        let sender = scope.spawn(|| {
            received.npu.set_device(0)?;
            wait_around_the_end(&received, server)
        });
        while !sender.is_finished() {
            _ = received.npu.process_report(Timeout::Millis(1));
            thread::yield_now();
        }
        assert_eq!(sender.join().unwrap(), Ok(()));
    });
}
