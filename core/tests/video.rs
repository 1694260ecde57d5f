//! Video through the safe API, on the simulated NPU.

use aclguard_core::hal::{AclCode, PixelFormat, RunMode, VideoCodec};
use aclguard_core::{Device, Error, Invalid, Picture, Result, Rule, Runtime};
use aclguard_hal_mock::{MockNpu, Objects};

const CODEC: VideoCodec = VideoCodec::H264_MAIN_LEVEL;
/// Neither is a multiple of 16.
const WIDTH: u32 = 178;
const HEIGHT: u32 = 134;
const FRAMES: usize = 20;
/// The mean error of a frame's samples that the encoder may cause.
const TOLERANCE: f64 = 1.5;

fn on_chip(name: &str, mode: RunMode, test: impl FnOnce(Device<'static, MockNpu>) -> Result<()>) {
    let patience = std::time::Duration::from_secs(120);
    let npu = MockNpu::builder().soc_name(name).run_mode(mode).patience(patience).build();
    test(Runtime::new(npu.clone()).unwrap().device(0).unwrap()).unwrap();
    let (stats, none) = (npu.stats(), Objects::default());
    assert_eq!((stats.live, stats.reclaimed, stats.invalid_releases), (none, none, 0));
}

/// Waves that move, with another colour in each frame.
fn pixels(frame: usize) -> Vec<u8> {
    let luma = (0..WIDTH * HEIGHT).map(|index| {
        let (x, y) = (f64::from(index % WIDTH) + 5.0 * frame as f64, f64::from(index / WIDTH));
        (128.0 + 60.0 * (x / 17.0).sin() + 40.0 * (y / 11.0).cos()) as u8
    });
    luma.chain([80 + 4 * frame as u8, 150].repeat((WIDTH * HEIGHT / 4) as usize)).collect()
}

fn picture(device: &Device<'static, MockNpu>, frame: usize) -> Result<Picture<'static, MockNpu>> {
    let mut picture = device.picture(PixelFormat::NV12, WIDTH, HEIGHT)?;
    picture.copy_from_slice(&pixels(frame)).map(|()| picture)
}

fn encode(device: &Device<'static, MockNpu>) -> Result<Vec<Vec<u8>>> {
    let (mut encoder, mut packets) = (device.video_encoder(CODEC, WIDTH, HEIGHT)?, Vec::new());
    for frame in 0..FRAMES {
        encoder.send(picture(device, frame)?)?;
        packets.extend(encoder.receive());
    }
    packets.into_iter().chain(encoder.finish()?).collect()
}

#[test]
#[ignore = "needs the mock's feature `h264`: cargo xtask test --all"]
fn a_video_goes_through_h264() {
    for mode in [RunMode::Host, RunMode::Device] {
        on_chip("Ascend310P3", mode, |device| {
            let packets = encode(&device)?;
            let is_key = |packet: &Vec<u8>| packet.windows(4).any(|it| it == [0, 0, 1, 0x65]);
            assert!((0..FRAMES).filter(|frame| is_key(&packets[*frame])).eq([0, 16]));

            let mut decoder = device.video_decoder(CODEC, WIDTH, HEIGHT)?;
            packets.iter().try_for_each(|packet| decoder.send(packet))?;
            let pictures = decoder.finish()?.collect::<Result<Vec<_>>>()?;
            assert_eq!(pictures.len(), FRAMES);
            for (frame, picture) in pictures.iter().enumerate() {
                let (found, sent) = (picture.to_vec()?, pixels(frame));
                let total: f64 =
                    found.iter().zip(&sent).map(|(a, b)| f64::from(a.abs_diff(*b))).sum();
                let mean = total / sent.len() as f64;
                assert!(found.len() == sent.len() && mean <= TOLERANCE, "frame {frame}: {mean}");
            }
            Ok(())
        });
    }
}

#[test]
#[ignore = "needs the mock's feature `h264`: cargo xtask test --all"]
fn a_corrupt_h264_frame_fails_with_the_cause_and_the_next_key_frame_decodes() {
    on_chip("Ascend310P3", RunMode::Host, |device| {
        let (packets, mut decoder) =
            (encode(&device)?, device.video_decoder(CODEC, WIDTH, HEIGHT)?);
        assert_eq!(decoder.send(&[]), Err(Invalid::NoBytes.into()));
        let cut = &packets[0][..packets[0].len() / 2];
        [b"no video", cut, &packets[16]].into_iter().try_for_each(|it| decoder.send(it))?;
        let results = Vec::from_iter(decoder.finish()?);
        let [Err(first), Err(second), Ok(_)] = &results[..] else { panic!("{results:?}") };
        for error in [first, second] {
            assert!(error.to_string().contains("H.264"), "{error}");
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs the mock's feature `h264`: cargo xtask test --all"]
fn an_h264_encoder_takes_only_finished_pictures_and_may_be_dropped_midway() {
    on_chip("Ascend310", RunMode::Host, |device| {
        let (stream, mut encoder) = (device.stream()?, device.video_encoder(CODEC, WIDTH, HEIGHT)?);
        let other_shape = Err(Invalid::FrameShape { width: WIDTH, height: HEIGHT }.into());
        assert_eq!(encoder.send(device.picture(PixelFormat::NV21, WIDTH, HEIGHT)?), other_shape);
        let mut unfinished = picture(&device, 0)?;
        stream.fill(&mut unfinished.bytes_mut().slice_mut(900..)?, 1)?;
        let refused = encoder.send(unfinished);
        assert!(matches!(refused, Err(Error::Misuse(it)) if it.rule() == Rule::RaceHost));
        (0..3).try_for_each(|frame| encoder.send(picture(&device, frame)?))
    });
}

#[test]
#[ignore = "needs the mock's feature `h264`: cargo xtask test --all"]
fn a_device_wait_ends_while_an_h264_decoder_holds_a_frame() {
    on_chip("Ascend310P3", RunMode::Host, |device| {
        let mut frame = encode(&device)?.swap_remove(0);
        // The byte after the parameter set's header names the profile, and the main one may reorder.
        let header = frame.windows(4).position(|it| it == [0, 0, 1, 0x67]).unwrap();
        frame[header + 4..header + 6].copy_from_slice(&[77, 0]);
        let (stream, mut buffer) = (device.stream()?, device.buffer::<u8>(1)?);
        let mut decoder = device.video_decoder(CODEC, WIDTH, HEIGHT)?;
        decoder.send(&frame)?;
        stream.fill(&mut buffer, 7)?;
        device.synchronize()?;
        assert!(decoder.receive().is_none(), "the decoder should hold the frame");
        assert_eq!(buffer.to_vec()?, [7]);
        assert_eq!(decoder.finish()?.collect::<Result<Vec<_>>>()?.len(), 1);
        Ok(())
    });
}

#[test]
#[ignore = "needs the mock's feature `h264`: cargo xtask test --all"]
fn an_h264_encoder_takes_no_picture_from_a_failed_task() {
    let npu = MockNpu::builder().soc_name("Ascend310P3").build();
    let device = Runtime::new(npu.clone()).unwrap().device(0).unwrap();
    let (stream, mut frame) = (device.stream().unwrap(), picture(&device, 0).unwrap());
    npu.fail_task(1, AclCode::RT_SYS_DMA).unwrap();
    stream.fill(&mut frame.bytes_mut(), 1).unwrap();
    assert!(stream.synchronize().is_err());
    let sent = device.video_encoder(CODEC, WIDTH, HEIGHT).unwrap().send(frame);
    assert!(matches!(sent, Err(Error::Device(it)) if it.failed_task().is_some()));
}

#[test]
fn a_callback_opens_no_video_channel() {
    on_chip("Ascend310P3", RunMode::Host, |device| {
        let (stream, (sender, result)) = (device.stream()?, std::sync::mpsc::channel());
        let open = move || device.video_decoder(CODEC, WIDTH, HEIGHT).map(drop);
        stream.callback(move || sender.send(open()).unwrap())?;
        let refused = result.recv().unwrap();
        assert!(matches!(refused, Err(Error::Misuse(it)) if it.rule() == Rule::CallbackReentry));
        Ok(())
    });
}

#[test]
fn a_missing_encoder_or_codec_is_named() {
    on_chip("Ascend910B1", RunMode::Host, |device| {
        let encoder = device.video_encoder(CODEC, WIDTH, HEIGHT);
        assert!(matches!(encoder, Err(Error::Misuse(it)) if it.rule() == Rule::ProductUnsupported));
        let decoder = device.video_decoder(VideoCodec::H265_MAIN_LEVEL, WIDTH, HEIGHT);
        assert!(decoder.unwrap_err().to_string().contains("codes only H.264"));
        Ok(())
    });
}
