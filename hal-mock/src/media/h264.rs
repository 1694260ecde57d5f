//! H.264, by OpenH264.

use aclguard_hal::VideoConfig;
use openh264::OpenH264API;
use openh264::decoder::{DecodedYUV, DecoderConfig, Flush};
use openh264::encoder::{EncoderConfig, FrameRate, IntraFramePeriod, RateControlMode};
use openh264::formats::{YUVSlices, YUVSource};

use super::{Image, guarded};

const FRAMES_PER_SECOND: f32 = 30.0;

pub struct Decoder(openh264::decoder::Decoder);

impl Decoder {
    pub fn new() -> Result<Self, String> {
        // A flush would give out frames before those that are shown earlier have arrived.
        let config = DecoderConfig::new().flush_after_decode(Flush::NoFlush);
        let start =
            || openh264::decoder::Decoder::with_api_config(OpenH264API::from_source(), config);
        guarded("start an H.264 decoder", start).map(Self)
    }

    /// Takes one frame, and gives the next one to be shown unless that has to wait for others.
    pub fn decode(&mut self, packet: &[u8]) -> Result<Option<Image>, String> {
        let image = guarded("decode the H.264 frame", || {
            self.0.decode(packet).map(|frame| frame.as_ref().map(image_of))
        })?;
        // Units of the types 1 to 5 hold a picture's slices.
        let is_slice =
            |start: &[u8]| matches!(start, [0, 0, 1, unit] if matches!(unit & 31, 1..=5));
        match image.is_some() || packet.windows(4).any(is_slice) {
            true => Ok(image),
            false => Err("the packet holds no H.264 picture in Annex B form".to_owned()),
        }
    }

    /// The frames that were waiting for others.
    pub fn flush(&mut self) -> Result<Vec<Image>, String> {
        guarded("decode the last H.264 frames", || {
            // The library reuses a flushed frame's memory only when it decodes again.
            self.0.flush_remaining().map(|frames| frames.iter().map(image_of).collect())
        })
    }
}

fn image_of(frame: &DecodedYUV<'_>) -> Image {
    let ((width, height), strides) = (frame.dimensions(), frame.strides());
    let plane = |samples: &[u8], stride: usize, shift: u32| {
        let row = |y: usize| (0..width).map(move |x| samples[(y >> shift) * stride + (x >> shift)]);
        (0..height).flat_map(row).collect()
    };
    let planes = vec![
        plane(frame.y(), strides.0, 0),
        plane(frame.u(), strides.1, 1),
        plane(frame.v(), strides.2, 1),
    ];
    Image { width, height, is_rgb: false, planes }
}

pub struct Encoder(Box<openh264::encoder::Encoder>);

impl Encoder {
    pub fn new(config: &VideoConfig) -> Result<Self, String> {
        // The library holds a bit rate only by skipping frames, and each frame needs its packet.
        let settings = EncoderConfig::new()
            .rate_control_mode(RateControlMode::Off)
            .max_frame_rate(FrameRate::from_hz(FRAMES_PER_SECOND))
            .intra_frame_period(IntraFramePeriod::from_num_frames(config.key_frame_interval))
            .scene_change_detect(false)
            .skip_frames(false)
            .num_threads(1);
        let start =
            || openh264::encoder::Encoder::with_api_config(OpenH264API::from_source(), settings);
        guarded("start an H.264 encoder", start).map(|encoder| Self(Box::new(encoder)))
    }

    /// The image must have an even width and height.
    pub fn encode(&mut self, image: Image, as_key_frame: bool) -> Result<Vec<u8>, String> {
        let image = image.converted(false);
        let (width, height) = (image.width, image.height);
        let colour = image.rearranged((width / 2, height / 2), |x, y| (x * 2, y * 2)).planes;
        if as_key_frame {
            self.0.force_intra_frame();
        }
        guarded("encode an H.264 frame", || {
            let planes = (&*image.planes[0], &*colour[1], &*colour[2]);
            let frame = YUVSlices::new(planes, (width, height), (width, width / 2, width / 2));
            self.0.encode(&frame).map(|packet| packet.to_vec())
        })
    }
}
