//! Video channels. Each owns its frames until their callbacks, and has a thread that serves those.

use core::ffi::c_void;
use core::mem;
use core::sync::atomic::{AtomicBool, Ordering};
use core::task::{Poll, Waker};
use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread::{self, JoinHandle};
use std::vec::Vec;

use aclguard_hal::{
    FrameCallback, PacketDesc, RawDecoder, RawEncoder, RawPacket, VideoCodec, VideoConfig,
};

use super::pools::Upload;
use super::{Picture, Shape, StandIn, figures};
use crate::api::link::Link;
use crate::api::prelude::*;
use crate::api::{Stream, gate, report};
use crate::platform;

/// How soon an idle thread notices that its channel has gone.
const POLL: Timeout = Timeout::Millis(100);
/// The status of the first field of an interlaced frame, which gives no picture.
const FIRST_FIELD: u32 = 0x20000;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The handle of a frame's input, and the packet if one came out. `None` stands for no output.
type Arrival = (usize, Result<Option<Vec<u8>>>);

#[derive(Default)]
struct Arrivals {
    queue: VecDeque<Arrival>,
    /// Of the task that awaits the next one.
    waker: Option<Waker>,
}

/// What a channel's callbacks share with its owner.
struct Inbox<H: 'static> {
    link: Link<'static, H>,
    context: Option<RawContext>,
    site: Site,
    arrivals: Mutex<Arrivals>,
    stop: AtomicBool,
}

impl<H: Hal + 'static> Inbox<H> {
    /// # Safety
    ///
    /// `inbox` must be the pointer that the frame was sent with.
    unsafe fn deliver(
        inbox: *mut c_void,
        input: *mut c_void,
        read: impl FnOnce(Caller<'_, '_, H>) -> HalResult<Option<Vec<u8>>>,
    ) {
        // SAFETY: the caller's promise. The thread that runs this holds the inbox.
        let Self { link, context, site, arrivals, .. } = unsafe { &*inbox.cast::<Self>() };
        let caller = link.caller(*context);
        let arrival = (input.addr(), read(caller).map_err(|cause| caller.failure(cause, *site)));
        let mut arrivals = lock(arrivals);
        arrivals.queue.push_back(arrival);
        let waker = arrivals.waker.take();
        drop(arrivals);
        // A panic must not unwind into the backend.
        crate::api::callbacks::contain_panic(|| waker.into_iter().for_each(Waker::wake));
    }
}

unsafe extern "C" fn on_decoded<H: Hal + 'static>(
    packet: *mut c_void,
    output: *mut c_void,
    inbox: *mut c_void,
) {
    // SAFETY: this is a frame's callback, and the channel keeps the picture until it has heard of that.
    unsafe {
        Inbox::<H>::deliver(inbox, packet, |caller| {
            let picture = RawPicture::from_ptr(output).ok_or(AclCode::FAILURE)?;
            match caller.hal.media().picture_status(picture)? {
                0 => Ok(Some(Vec::new())),
                FIRST_FIELD => Ok(None),
                _ => Err(AclCode::FAILURE.into()),
            }
        });
    }
}

unsafe extern "C" fn on_encoded<H: Hal + 'static>(
    picture: *mut c_void,
    output: *mut c_void,
    inbox: *mut c_void,
) {
    // SAFETY: this is a frame's callback, for which the packet and its memory last.
    unsafe {
        Inbox::<H>::deliver(inbox, picture, |caller| {
            let (media, packet) = (caller.hal.media(), RawPacket::from_ptr(output));
            let packet = packet.ok_or(AclCode::FAILURE)?;
            if media.packet_status(packet)? != 0 {
                return Err(AclCode::FAILURE.into());
            }
            let PacketDesc { data, size, .. } = media.packet_desc(packet)?;
            let mut bytes = std::vec![0; size as usize];
            let is_on_board = caller.run_mode() == RunMode::Device;
            let kind = if is_on_board { CopyKind::DeviceToDevice } else { CopyKind::DeviceToHost };
            caller.hal.memcpy(bytes.as_mut_ptr(), data, bytes.len(), kind).map(|()| Some(bytes))
        });
    }
}

/// The thread that serves one channel's callbacks.
struct Server<H: 'static> {
    inbox: Arc<Inbox<H>>,
    /// The thread has nothing to wait for until the channel is open, and begins when this is dropped.
    gate: Option<mpsc::Sender<()>>,
    thread: Option<JoinHandle<()>>,
}

impl<H: Hal + Send + Sync + 'static> Server<H> {
    /// Also returns the thread's id.
    fn start(context: &Owner<'static, H>, site: Site) -> Result<(Self, u64)> {
        let (gate, opened) = mpsc::channel();
        let (link, context, stop) = (context.link.clone(), context.context, AtomicBool::new(false));
        let inbox = Arc::new(Inbox { link, context, site, arrivals: Mutex::default(), stop });
        let (theirs, (tell_id, id)) = (inbox.clone(), mpsc::channel());
        let serve = move || {
            let caller = theirs.link.caller(context);
            _ = tell_id.send(caller.query(site, H::thread_id));
            _ = opened.recv();
            while !theirs.stop.load(Ordering::Acquire) {
                if caller.hal.process_report(POLL).is_err() {
                    platform::let_others_run();
                }
            }
        };
        let thread = thread::Builder::new().name("aclguard-video".into()).spawn(serve);
        let thread = Some(thread.map_err(|_| Invalid::NoThread)?);
        let server = Self { inbox, gate: Some(gate), thread };
        Ok((server, id.recv().unwrap_or(Err(Invalid::NoThread.into()))?))
    }
}

impl<H: 'static> Drop for Server<H> {
    fn drop(&mut self) {
        self.inbox.stop.store(true, Ordering::Release);
        self.gate = None;
        _ = self.thread.take().map(JoinHandle::join);
    }
}

/// A channel id that no other decoder of this process has.
struct DecoderId(u32);

static DECODER_IDS: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());

impl DecoderId {
    fn lowest() -> Self {
        let mut ids = lock(&DECODER_IDS);
        Self((0..u32::MAX).find(|id| ids.insert(*id)).unwrap_or(u32::MAX))
    }
}

impl Drop for DecoderId {
    fn drop(&mut self) {
        lock(&DECODER_IDS).remove(&self.0);
    }
}

/// What differs between the two kinds of channel, by their handles.
pub(super) trait Coder: Copy {
    const KIND: ObjectKind;

    fn callback<H: Hal + 'static>() -> FrameCallback;

    fn create(media: &dyn Media, config: &VideoConfig) -> HalResult<Self>;

    /// # Safety
    ///
    /// As for the backend's method.
    unsafe fn destroy(self, media: &dyn Media) -> HalResult<()>;
}

impl Coder for RawDecoder {
    const KIND: ObjectKind = ObjectKind::DecoderChannel;

    fn callback<H: Hal + 'static>() -> FrameCallback {
        on_decoded::<H>
    }

    fn create(media: &dyn Media, config: &VideoConfig) -> HalResult<Self> {
        media.create_decoder(config)
    }

    unsafe fn destroy(self, media: &dyn Media) -> HalResult<()> {
        // SAFETY: the caller's promise.
        unsafe { media.destroy_decoder(self) }
    }
}

impl Coder for RawEncoder {
    const KIND: ObjectKind = ObjectKind::EncoderChannel;

    fn callback<H: Hal + 'static>() -> FrameCallback {
        on_encoded::<H>
    }

    fn create(media: &dyn Media, config: &VideoConfig) -> HalResult<Self> {
        media.create_encoder(config)
    }

    unsafe fn destroy(self, media: &dyn Media) -> HalResult<()> {
        // SAFETY: the caller's promise.
        unsafe { media.destroy_encoder(self) }
    }
}

/// A frame that has been sent: its picture, and a decoder's packet.
type Frame<H> = (Picture<'static, H>, Option<Upload<'static, H>>);

pub(super) struct Channel<H: Hal + 'static, R: Coder> {
    pub raw: R,
    pub shape: Shape,
    /// Oldest first, each with the handle of its input.
    frames: VecDeque<(usize, Frame<H>)>,
    /// Those that the backend refused, which stay until the channel goes.
    refused: Vec<Frame<H>>,
    server: Server<H>,
    id: Option<DecoderId>,
    pub context: Owner<'static, H>,
}

/// A frame's picture, and an encoder's packet.
type Finished<H> = (Picture<'static, H>, Vec<u8>);

impl<H: Hal + Send + Sync + 'static, R: Coder> Channel<H, R> {
    pub fn open(
        context: &Owner<'static, H>,
        codec: VideoCodec,
        sides: [u32; 2],
        site: Site,
    ) -> Result<Self> {
        let caller = context.caller();
        let shape = Shape::new(figures(caller), PixelFormat::NV12, sides)?;
        let (mut server, thread) = Server::start(context, site)?;
        let mut config = VideoConfig::new(codec, thread, R::callback::<H>());
        [config.width, config.height] = sides;

        // Frames are safe by their ownership, so the validator judges only the opening.
        let place = &mut 0;
        let known = StandIn::new(caller, (R::KIND, MediaCall::Create(R::KIND)), place, site)?;
        caller.set(known.object, Field::Callback, 1, site)?;
        caller.tell(
            MediaCall::Set(known.object, Field::Thread, crate::internal::Arg::Unknown),
            site,
        )?;
        let id = (R::KIND == ObjectKind::DecoderChannel).then(DecoderId::lowest);
        if let Some(DecoderId(id)) = id {
            config.id = id;
            caller.set(known.object, Field::ChannelId, id, site)?;
        }
        caller.tell(MediaCall::Open(known.object), site)?;
        caller.tell(MediaCall::Close(known.object), site)?;

        // The backend creates streams for a channel, which a callback must not do. The validator
        // refuses one of ours there, and names the rule.
        if caller.shared.with(|state| state.validator.is_in_callback(platform::thread())) {
            Stream::create(context, false, site, |hal| {
                hal.create_stream(0, StreamFlags::default())
            })?;
        }
        gate::add_channel(caller.shared, caller.context);
        let raw = caller.query(site, |hal| R::create(hal.media(), &config));
        let raw = raw.inspect_err(|_| gate::remove_channel(caller.shared, caller.context))?;
        server.gate = None;
        let (frames, refused) = Default::default();
        Ok(Self { raw, shape, frames, refused, server, id, context: context.clone() })
    }

    /// The pointer to send each frame with.
    pub fn inbox(&self) -> *mut c_void {
        Arc::as_ptr(&self.server.inbox).cast_mut().cast()
    }

    /// Keeps a frame until its callback, and has `send` give it to the backend.
    pub fn send(
        &mut self,
        input: usize,
        frame: Frame<H>,
        site: Site,
        send: impl FnOnce(&H) -> HalResult<()>,
    ) -> Result<()> {
        self.frames.push_back((input, frame));
        // The room is made here, so that it does not depend on when the frames arrive.
        let mut arrivals = lock(&self.server.inbox.arrivals);
        let missing = self.frames.len().saturating_sub(arrivals.queue.len());
        arrivals.queue.reserve(missing);
        drop(arrivals);
        let sent = self.context.caller().query(site, send);
        sent.inspect_err(|_| self.refused.extend(self.frames.pop_back().map(|(_, frame)| frame)))
    }

    /// The frames that have been sent and not received.
    pub fn pending(&self) -> usize {
        self.frames.len()
    }

    /// The next frame that gave an output or failed. It is ready with `None` if no frame is pending.
    pub fn poll(&mut self, waker: Option<&Waker>) -> Poll<Option<Result<Finished<H>>>> {
        while !self.frames.is_empty() {
            let mut arrivals = lock(&self.server.inbox.arrivals);
            let Some((input, output)) = arrivals.queue.pop_front() else {
                arrivals.waker = waker.cloned();
                return Poll::Pending;
            };
            drop(arrivals);
            let index = self.frames.iter().position(|(known, _)| *known == input);
            if let Some(((_, (picture, _)), packet)) =
                index.and_then(|it| self.frames.remove(it)).zip(output.transpose())
            {
                return Poll::Ready(Some(packet.map(|packet| (picture, packet))));
            }
        }
        Poll::Ready(None)
    }

    /// As [`poll`](Self::poll), and `None` if it is not ready.
    pub fn receive(&mut self) -> Option<Result<(Picture<'static, H>, Vec<u8>)>> {
        if let Poll::Ready(frame) = self.poll(None) { frame } else { None }
    }
}

impl<H: Hal + 'static, R: Coder> Drop for Channel<H, R> {
    fn drop(&mut self) {
        // SAFETY: the channel is live, and its thread still serves it.
        let destroy = |hal: &H| unsafe { self.raw.destroy(hal.media()) };
        if let Err(error) = self.context.caller().query(self.server.inbox.site, destroy) {
            // The device may still use the frames, and a later thread may inherit their callbacks.
            report::release_failed(&error);
            let inbox = self.server.inbox.clone();
            let frames = (mem::take(&mut self.frames), mem::take(&mut self.refused));
            mem::forget((frames, inbox, self.id.take(), self.context.clone()));
        } else {
            gate::remove_channel(self.context.caller().shared, self.context.context);
        }
    }
}
