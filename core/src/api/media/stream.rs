//! A stream with a media channel of its own, and the tasks that it adds.

use core::ops::Deref;

use aclguard_hal::{RawChannel, Region};

use super::picture::{Shape, describe};
use super::{Picture, StandIn, figures, upload};
use crate::api::faults::{Extent, Use};
use crate::api::ledger::Object;
use crate::api::prelude::*;
use crate::api::{Context, Operand, Stream};
use crate::validator::call::{Jpeg, MediaWork};
use crate::validator::decode::Arg;

/// What the decoders' rows are multiples of: JPEG's on a chip with no figure of its own, and PNG's.
const JPEG_STEP: u32 = 64;
const PNG_STEP: u32 = 128;

/// A [`Stream`], to which it dereferences, that can also scale, decode and encode pictures.
///
/// The methods take `&mut` because its channel serves one thread at a time. It cannot be captured.
pub struct MediaStream<'s, H: Hal> {
    stream: Stream<'s, H>,
    /// What its pictures are made under, so that they do not keep the stream.
    context: Context<'s, H>,
    channel: RawChannel,
}

/// # Safety
///
/// `caller` must point to a `Caller` of `H`. The channel's stream must be gone.
unsafe fn close<H: Hal>(caller: *const (), Address(raw): Address, site: Site) -> Result<()> {
    let object = MediaObject(ObjectKind::ImageChannel, handle_of(raw.addr()));
    // SAFETY: the caller's promise.
    let caller = unsafe { *caller.cast::<Caller<'_, '_, H>>() };
    caller.tell(MediaCall::Close(object), site)?;
    // SAFETY: likewise.
    let destroy = |hal: &H| unsafe { hal.media().destroy_channel(RawChannel(raw.addr())) };
    caller.call(&Call::Media(MediaCall::Destroy(object)), site, destroy)
}

/// Says that a task overwrites only `region` of a picture, so a later paste there makes good a failed one.
fn narrow(picture: &mut Operand<'_>, region: Region, [width, height]: [u32; 2]) {
    let Region { left, right, top, bottom } = region;
    if [left, top] == [0, 0] && [right, bottom] == [width - 1, height - 1] {
        return;
    }
    match [left, right, top, bottom].map(u16::try_from) {
        [Ok(left), Ok(right), Ok(top), Ok(bottom)] => {
            let extent = Extent::Pixels { left, right, top, bottom };
            picture.part = picture.part.map(|part| Part { extent, ..part });
        }
        _ => picture.how = Use::Update,
    }
}

impl<'s, H: Hal> Context<'s, H> {
    /// Creates a stream with a media channel.
    #[track_caller]
    pub fn media_stream(&self) -> Result<MediaStream<'s, H>> {
        let (site, kind) = (Site::caller(), ObjectKind::ImageChannel);
        let owner = self.owner.child(TableKind::Media, site)?;
        let raw = owner.caller().create(MediaCall::Create(kind), site, |media| {
            media.create_channel().map(|channel| channel.0)
        })?;
        owner.own(Object::Media(raw, close::<H>), false);
        let channel = RawChannel(raw.0.addr());
        owner.caller().tell(MediaCall::Open(MediaObject(kind, handle_of(channel.0))), site)?;
        let create = |hal: &H| hal.create_stream(0, StreamFlags::default());
        let stream = Stream::create(&owner, false, site, create)?;
        Ok(MediaStream { stream, context: self.clone(), channel })
    }
}

impl<'s, H: Hal> MediaStream<'s, H> {
    /// Queues a task that scales all of `input` to all of `output`, and to its format.
    #[track_caller]
    pub fn resize(&mut self, input: &Picture<'_, H>, output: &mut Picture<'_, H>) -> Result<()> {
        self.scale(input, output, None, Site::caller())
    }

    /// Queues a task that scales the region `crop` of `input` to the region `paste` of `output`.
    #[track_caller]
    pub fn crop_and_paste(
        &mut self,
        input: &Picture<'_, H>,
        crop: Region,
        output: &mut Picture<'_, H>,
        paste: Region,
    ) -> Result<()> {
        self.scale(input, output, Some([crop, paste]), Site::caller())
    }

    fn scale(
        &mut self,
        input: &Picture<'_, H>,
        output: &mut Picture<'_, H>,
        regions: Option<[Region; 2]>,
        site: Site,
    ) -> Result<()> {
        let (caller, [first, second]) = (self.stream.owner.caller(), &mut [0; 2]);
        let config = |index: usize, place| {
            let Region { left, right, top, bottom } = regions?[index];
            let edges = [left, right, top, bottom].map(|edge| Arg::Int(edge.into()));
            let region = (ObjectKind::Region, MediaCall::CreateRegion(edges));
            Some(StandIn::new(caller, region, place, site))
        };
        let configs = [config(0, first).transpose()?, config(1, second).transpose()?];
        let [crop, paste] = configs.each_ref().map(|config| Some(config.as_ref()?.object.1));
        let (from, to) = (input.raw, output.raw);
        let work = MediaWork::Scale {
            input: handle_of(from.0),
            output: handle_of(to.0),
            crop,
            paste,
            config: None,
        };
        let sides = output.shape.sides;
        let mut target = output.memory.overwrites();
        if let Some([_, paste]) = regions {
            narrow(&mut target, paste, sides);
        }
        // SAFETY: the task reads the input, and writes the output.
        unsafe {
            self.queue(work, [input.reads(), target], site, |media, channel, on| match regions {
                None => media.resize(channel, from, to, on),
                Some([crop, paste]) => media.crop_and_paste(channel, from, crop, to, paste, on),
            })
        }
    }

    /// Uploads a JPEG file, and queues a task that decodes it to the NV12 picture that this returns.
    /// An odd last column or row is left out.
    #[track_caller]
    pub fn decode_jpeg(&mut self, file: &[u8]) -> Result<Picture<'s, H>> {
        let (caller, site, format) =
            (self.stream.owner.caller(), Site::caller(), PixelFormat::NV12);
        let jpeg = Some(Jpeg::parse(file));
        caller
            .tell(MediaCall::ReadHeader { jpeg, format: Some(Arg::Int(format.0.into())) }, site)?;
        let sides = caller.query(site, |hal| hal.media().jpeg_sides(file))?;
        let step = figures(caller).jpeg_width_step.unwrap_or(JPEG_STEP);
        self.decode(file, jpeg, Shape::decoded(format, sides, step)?, site)
    }

    /// As [`decode_jpeg`](Self::decode_jpeg), for a PNG file and to `RGB_888`.
    #[track_caller]
    pub fn decode_png(&mut self, file: &[u8]) -> Result<Picture<'s, H>> {
        let site = Site::caller();
        if file.is_empty() {
            return Err(Invalid::NoBytes.into());
        }
        let sides = self.stream.owner.caller().query(site, |hal| hal.media().png_sides(file))?;
        self.decode(file, None, Shape::decoded(PixelFormat::RGB_888, sides, PNG_STEP)?, site)
    }

    fn decode(
        &mut self,
        file: &[u8],
        jpeg: Option<Jpeg>,
        shape: Shape,
        site: Site,
    ) -> Result<Picture<'s, H>> {
        // A decoder rewrites its description, so it gets one apart, which goes with the file.
        let mut picture = Picture::new(&self.context.owner, shape, site)?;
        let owner = self.context.owner.child(TableKind::Media, site)?;
        let (file, size) = upload(&owner, file, site)?;
        let target = describe(owner, &shape, picture.memory.as_ptr(), site)?;
        let (start, output) = (file.as_ptr(), handle_of(target.0));
        let data =
            Bytes { pointer: Some(Pointer::at(start.addr() as u64)), size: Some(size.into()) };
        let work = match jpeg {
            Some(_) => MediaWork::DecodeJpeg { data, output, jpeg },
            None => MediaWork::DecodePng { data, output },
        };
        let operands = [file.reads(), picture.memory.overwrites()];
        // SAFETY: the task reads the file, and writes the picture.
        unsafe {
            self.queue(work, operands, site, |media, channel, on| match jpeg {
                Some(_) => media.decode_jpeg(channel, start, size, target, on),
                None => media.decode_png(channel, start, size, target, on),
            })?;
        }
        Ok(picture)
    }

    /// Encodes a picture as a JPEG file, with a `quality` from 1 to 100. It waits for the stream.
    #[cfg(feature = "alloc")]
    #[track_caller]
    pub fn encode_jpeg(
        &mut self,
        picture: &Picture<'_, H>,
        quality: u8,
    ) -> Result<alloc::vec::Vec<u8>> {
        /// The vendor's library asks for the picture's bytes and a header's, in whole blocks.
        const HEADER: u32 = 768;
        const BLOCK: u32 = 2 << 20;

        let (caller, site) = (self.stream.owner.caller(), Site::caller());
        if !(1..=100).contains(&quality) {
            return Err(Invalid::Quality(quality).into());
        }
        caller.require_same_runtime(picture.reads().runtime)?;
        let (input, config) = (handle_of(picture.raw.0), crate::internal::Handle::Null);
        caller.tell(MediaCall::PredictEncoded { picture: input, config }, site)?;
        let room = picture.shape.size.checked_add(HEADER);
        let room = room.and_then(|it| it.checked_next_multiple_of(BLOCK));
        let room = room.ok_or(Invalid::TooLarge)?;
        let mut file = super::allocate(&self.context.owner, room, None, site)?;
        let mut length = self.context.pinned::<u32>(1)?;
        length.as_mut_slice()?[0] = room;
        let (start, slot) = (file.as_ptr(), length.span().start.0.cast());
        let work = MediaWork::EncodeJpeg { input, data: Pointer::at(start.addr() as u64), config };
        let operands = [picture.reads(), file.writes(), length.writes()];
        // SAFETY: the task reads the picture, and writes the file and its length.
        unsafe {
            self.queue(work, operands, site, |media, channel, on| {
                media.encode_jpeg(channel, picture.raw, quality.into(), start, slot, on)
            })?;
        }
        self.stream.synchronize()?;
        file.slice(..length.as_slice()?[0] as usize)?.to_vec()
    }

    /// The rules for media follow only the bytes that a task is sure to use, so it is checked a second
    /// time, as a kernel that uses all of `operands`.
    ///
    /// # Safety
    ///
    /// `queue` must queue `work`, which may use only `operands` and descriptions that they keep.
    unsafe fn queue<const N: usize>(
        &self,
        work: MediaWork<'_>,
        operands: [Operand<'_>; N],
        site: Site,
        queue: impl FnOnce(&dyn Media, RawChannel, Option<RawStream>) -> HalResult<()>,
    ) -> Result<()> {
        let (caller, stream) = (self.stream.owner.caller(), self.stream.handle());
        operands.iter().try_for_each(|operand| caller.require_same_runtime(operand.runtime))?;
        let task =
            Call::Media(MediaCall::Task { channel: handle_of(self.channel.0), stream, work });
        let logged = caller.task(&operands.each_ref().map(Operand::action), site)?;
        let launch = Call::Launch { stream, operands: &operands.map(|it| it.bytes), kind: None };
        caller.enter(site)?;
        let ticket = caller.shared.begin(&task, site, caller.context)?;
        // The vendor queues several tasks, of which some may be there when its call fails.
        let result = logged.queue_even_if_failed(self.stream.queue, &launch, |hal| {
            queue(hal.media(), self.channel, Some(self.stream.raw))
        });
        let code = if result.is_ok() { Ok(()) } else { Err(aclguard_hal::AclCode::FAILURE.into()) };
        caller.shared.finish(ticket, crate::api::output::outcome_of(&code));
        result
    }
}

impl<'s, H: Hal> Deref for MediaStream<'s, H> {
    type Target = Stream<'s, H>;

    fn deref(&self) -> &Self::Target {
        &self.stream
    }
}

debug_as_handle!(MediaStream<'_, H>, |it| it.stream.raw.as_ptr());
