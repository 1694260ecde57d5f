//! Video channels. A frame is coded when it is sent, as the vendor's call waits for that. Its result
//! arrives, with its callback, as a task on the channel's own stream.

use std::collections::VecDeque;
use std::ffi::c_void;
use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::time::Duration;

use super::Described;
use super::pictures::stride;
use crate::device::Binding;
use crate::media::{Image, Interpolation, h264, still};
use crate::prelude::*;

/// The status of a frame that could not be coded.
const FRAME_FAILED: u32 = 1;

#[derive(Clone, Copy)]
struct Channel {
    config: VideoConfig,
    stream: RawStream,
}

pub(crate) struct Decoder {
    channel: Channel,
    codec: h264::Decoder,
    /// The frames whose pictures the codec holds back, oldest first.
    waiting: VecDeque<(Notice, Option<Target>)>,
    /// How many frames have left the front of `waiting`.
    released: u64,
}

/// The goal that each decoder has let go of the oldest frame that it holds. The vendor's library
/// queues a wait for that frame on the channel's stream as soon as the frame is sent.
pub(crate) struct HeldFrames(Vec<HeldFrame>);

struct HeldFrame {
    decoder: RawDecoder,
    stream: RawStream,
    /// How many frames the decoder had let go before this one.
    released: u64,
}

impl HeldFrames {
    /// The places of the frames' callbacks, once the goal is reached.
    pub fn callbacks(&self, state: &State) -> Vec<Mark> {
        let tail = |frame: &HeldFrame| Some(state.streams.get(&frame.stream)?.tail(frame.stream));
        self.0.iter().filter_map(tail).collect()
    }

    fn first_held(&self, state: &State) -> Option<RawDecoder> {
        let is_held = |frame: &&HeldFrame| {
            let decoder = state.media.decoders.get(&frame.decoder);
            decoder.is_some_and(|decoder| decoder.released == frame.released)
                && state.streams.contains_key(&frame.stream)
        };
        self.0.iter().find(is_held).map(|frame| frame.decoder)
    }
}

impl Goal for HeldFrames {
    fn status(&mut self, state: &State) -> Status {
        match self.first_held(state) {
            Some(_) => Status::NotBefore(Duration::ZERO),
            None => Status::ReachedAt(Duration::ZERO),
        }
    }

    fn obstacle(&self, state: &State) -> String {
        let decoder = self.first_held(state).map_or(0, |decoder| decoder.0.get());
        format!("video decoder {decoder:#x} holds a frame until it gets more, or the video's end")
    }
}

pub(crate) struct Encoder {
    channel: Channel,
    codec: h264::Encoder,
}

/// A frame's callback, and the arguments that are known when it is sent.
#[derive(Clone, Copy)]
struct Notice {
    callback: FrameCallback,
    input: usize,
    data: usize,
}

/// An output description, as it was when its frame was sent.
type Target = (RawPicture, Described<PictureDesc>);

#[derive(Clone)]
enum Product {
    /// A skipped frame has no target.
    Picture(Option<Target>, Result<Image, String>),
    Packet(Result<Vec<u8>, String>),
}

/// A coded frame that has yet to arrive.
#[derive(Clone)]
pub(crate) struct Frame {
    notice: Notice,
    product: Product,
}

/// A frame that has arrived, and whose callback has yet to run.
pub(crate) struct DueFrame {
    notice: Notice,
    context: RawContext,
    output: usize,
    /// The packet that lasts for the callback, with the address of its memory.
    lent: Option<(RawPacket, usize)>,
    fault: Option<String>,
}

impl DueFrame {
    /// Call this with the lock released.
    pub fn call(&self) {
        let _programs = Simulating::set(false);
        let [input, output, data] =
            [self.notice.input, self.output, self.notice.data].map(with_exposed_provenance_mut);
        // SAFETY: whoever sent the frame vouched for calling this on the channel's thread.
        unsafe { (self.notice.callback)(input, output, data) }
    }
}

/// Channels.
impl State {
    pub fn create_decoder(&mut self, config: &VideoConfig) -> Outcome<RawDecoder> {
        let codec = self.start_codec(config, h264::Decoder::new)?;
        let (handle, channel) = (RawDecoder(self.new_handle()?), self.open_video(config)?);
        let decoder = Decoder { channel, codec, waiting: VecDeque::new(), released: 0 };
        self.media.decoders.insert(handle, decoder);
        Ok(handle)
    }

    pub fn create_encoder(&mut self, config: &VideoConfig) -> Outcome<RawEncoder> {
        let VideoConfig { width, height, .. } = *config;
        if [width, height].iter().any(|side| *side == 0 || side % 2 == 1) {
            let reason = format!("a video of {width}x{height} pixels needs even sides above 0");
            return fail(AclCode::INVALID_PARAM, reason);
        }
        let codec = self.start_codec(config, || h264::Encoder::new(config))?;
        let (handle, channel) = (RawEncoder(self.new_handle()?), self.open_video(config)?);
        self.media.encoders.insert(handle, Encoder { channel, codec });
        Ok(handle)
    }

    fn start_codec<T>(
        &mut self,
        config: &VideoConfig,
        start: impl FnOnce() -> Result<T, String>,
    ) -> Outcome<T> {
        use VideoCodec as C;
        let codec = match config.codec {
            C::H264_BASELINE_LEVEL | C::H264_MAIN_LEVEL | C::H264_HIGH_LEVEL => start(),
            other => Err(format!("the simulated NPU codes only H.264, and not {other:?}")),
        };
        codec.map_err(|cause| {
            self.media.latest_fault = Some(cause.clone());
            Failure::new(AclCode::FEATURE_UNSUPPORTED, cause)
        })
    }

    fn open_video(&mut self, config: &VideoConfig) -> Outcome<Channel> {
        let stream = self.create_stream()?;
        self.subscribe(config.thread, Some(stream))?;
        Ok(Channel { config: *config, stream })
    }

    /// What a device wait in this context has to wait for, besides queued tasks.
    pub fn held_frames(&self, context: RawContext) -> HeldFrames {
        let held = self.media.decoders.iter().filter_map(|(&handle, decoder)| {
            let stream = decoder.channel.stream;
            (!decoder.waiting.is_empty() && self.streams.get(&stream)?.context == context)
                .then_some(HeldFrame { decoder: handle, stream, released: decoder.released })
        });
        HeldFrames(held.collect())
    }

    /// Sends the frames that the codec held back on their way, and returns the place of the last one.
    pub fn end_decoding(&mut self, handle: RawDecoder) -> Outcome<Mark> {
        let decoder = self.get_mut(handle)?;
        let (stream, waiting) = (decoder.channel.stream, std::mem::take(&mut decoder.waiting));
        decoder.released += waiting.len() as u64;
        let mut images = decoder.codec.flush().map(Vec::into_iter);
        for (notice, target) in waiting {
            let image = images.as_mut().map_err(|cause| cause.clone()).and_then(|images| {
                images.next().ok_or_else(|| "the frame gave no picture".to_owned())
            });
            self.send(stream, notice, Product::Picture(target, image))?;
        }
        Ok(self.stream(stream)?.tail(stream))
    }

    /// The place of the last frame.
    pub fn end_encoding(&mut self, handle: RawEncoder) -> Outcome<Mark> {
        let stream = self.get_mut(handle)?.channel.stream;
        Ok(self.stream(stream)?.tail(stream))
    }

    pub fn destroy_decoder(&mut self, handle: RawDecoder) -> Outcome {
        let decoder = self.remove(handle)?;
        self.remove_stream(decoder.channel.stream);
        Ok(())
    }

    pub fn destroy_encoder(&mut self, handle: RawEncoder) -> Outcome {
        let encoder = self.remove(handle)?;
        self.remove_stream(encoder.channel.stream);
        Ok(())
    }
}

/// Sending frames.
impl State {
    /// With no output, the frame is decoded only for the sake of later ones.
    pub fn decode_frame(
        &mut self,
        handle: RawDecoder,
        packet: RawPacket,
        output: Option<RawPicture>,
        data: *mut c_void,
    ) -> Outcome {
        let Channel { config, stream } = self.get_mut(handle)?.channel;
        let PacketDesc { data: start, size, .. } = self.get_mut(packet)?.desc;
        let mut target = output.map(|it| Outcome::Ok((it, *self.get_mut(it)?))).transpose()?;
        // A format of 0 is one that was never set.
        if let Some((_, Described { desc, .. })) = &mut target
            && desc.format == PixelFormat::YUV_400
        {
            desc.format = config.format;
        }
        let (input, data) = (packet.0.get(), data.expose_provenance());
        let sent = (Notice { callback: config.callback, input, data }, target);
        let buffer = Buffer { data: start, size: size as usize };
        let bytes = self.read_on_device(self.stream(stream)?.device, buffer, buffer.size);

        let decoder = self.get_mut(handle)?;
        let decoded = bytes
            .map_err(|cause| format!("the packet: {cause}"))
            .and_then(|bytes| decoder.codec.decode(&bytes));
        decoder.waiting.push_back(sent);
        let done = match decoded {
            Ok(None) => None,
            Ok(Some(image)) => {
                decoder.released += 1;
                decoder.waiting.pop_front().zip(Some(Ok(image)))
            }
            Err(cause) => decoder.waiting.pop_back().zip(Some(Err(cause))),
        };
        done.map_or(Ok(()), |((notice, target), image)| {
            self.send(stream, notice, Product::Picture(target, image))
        })
    }

    pub fn encode_frame(
        &mut self,
        handle: RawEncoder,
        input: RawPicture,
        as_key_frame: bool,
        data: *mut c_void,
    ) -> Outcome {
        let Channel { config, stream } = self.get_mut(handle)?.channel;
        let given = self.get_mut(input)?.desc;
        // Programs often describe only the memory, since the channel knows the rest.
        let desc = PictureDesc {
            format: config.format,
            width: config.width,
            height: config.height,
            width_stride: given.width_stride.max(config.width),
            height_stride: given.height_stride.max(config.height),
            ..given
        };
        let image = self.read_picture(self.stream(stream)?.device, &desc, None);
        let codec = &mut self.get_mut(handle)?.codec;
        let packet = image.and_then(|image| codec.encode(image, as_key_frame));
        let (input, data) = (input.0.get(), data.expose_provenance());
        let notice = Notice { callback: config.callback, input, data };
        self.send(stream, notice, Product::Packet(packet))
    }

    fn send(&mut self, stream: RawStream, notice: Notice, product: Product) -> Outcome {
        self.push_task(stream, Task::Frame(Box::new(Frame { notice, product }))).map(drop)
    }
}

/// Their arrival.
impl State {
    pub(in crate::device) fn deliver_frame(
        &mut self,
        context: RawContext,
        device: i32,
        Frame { notice, product }: Frame,
    ) -> DueFrame {
        let (output, lent, fault) = match product {
            Product::Picture(None, image) => (0, None, image.err()),
            Product::Picture(Some(target), image) => {
                (target.0.0.get(), None, self.deliver_picture(device, target, image).err())
            }
            Product::Packet(bytes) => {
                let stored = bytes.and_then(|bytes| self.store_packet(device, &bytes));
                let empty = PacketDesc { data: null_mut(), size: 0, is_end: false };
                let desc = *stored.as_ref().unwrap_or(&empty);
                let packet: Option<RawPacket> = self.create(Described::new(desc)).ok();
                if let Some(Ok(packet)) = packet.map(|packet| self.get_mut(packet)) {
                    packet.status = if stored.is_ok() { 0 } else { FRAME_FAILED };
                }
                let output = packet.map_or(0, |packet| packet.0.get());
                (output, packet.zip(Some(desc.data.addr())), stored.err())
            }
        };
        DueFrame { notice, context, output, lent, fault }
    }

    fn deliver_picture(
        &mut self,
        device: i32,
        (handle, Described { desc: asked, .. }): Target,
        image: Result<Image, String>,
    ) -> Result<(), String> {
        let written = image.and_then(|image| {
            let or_own = |asked: u32, own: usize| if asked == 0 { own as u32 } else { asked };
            let (width, height) =
                (or_own(asked.width, image.width), or_own(asked.height, image.height));
            let pixel_bytes = asked.format.layout().map_or(1, |layout| layout.pixel_bytes);
            let row_bytes = width.saturating_mul(pixel_bytes);
            let width_stride = stride(asked.width_stride, row_bytes, 16 * pixel_bytes);
            let height_stride = stride(asked.height_stride, height, 2);
            let desc = PictureDesc { width, height, width_stride, height_stride, ..asked };
            let scale = |size| still::scale(image, size, Interpolation::Bilinear);
            self.write_picture(device, &desc, None, scale).map(|_| desc)
        });
        let status = if written.is_ok() { 0 } else { FRAME_FAILED };
        let desc = *written.as_ref().unwrap_or(&asked);
        self.media.pictures.entry(handle).and_modify(|it| *it = Described { desc, status });
        written.map(drop)
    }

    fn store_packet(&mut self, device: i32, bytes: &[u8]) -> Result<PacketDesc, String> {
        let memory = self.heap.allocate(Pool::Device(device), bytes.len().max(1));
        let data = memory.map_err(|failure| failure.reason)?.as_ptr();
        self.write_on_device(device, Buffer { data, size: bytes.len() }, bytes)?;
        Ok(PacketDesc { data, size: bytes.len() as u32, is_end: false })
    }

    /// Readies the calling thread for the callback, and returns what it was bound to.
    pub fn begin_frame_callback(&mut self, frame: &DueFrame) -> Option<Binding> {
        if let Some(cause) = &frame.fault {
            self.messages.leave(format!("a video frame failed: {cause}"));
            self.media.latest_fault = Some(cause.clone());
        }
        self.enter_context(frame.context)
    }

    pub fn end_frame_callback(&mut self, frame: &DueFrame, former: Option<Binding>) {
        self.leave_context(former);
        if let Some((packet, address)) = frame.lent {
            self.media.packets.remove(&packet);
            self.heap.free(address);
        }
    }
}
