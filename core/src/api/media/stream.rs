//! A stream with a media channel of its own, and the tasks that it adds.

use core::ops::Deref;

use aclguard_hal::{RawChannel, Region};

use super::canvas::Target;
use super::pools::Uploads;
use super::{Canvas, Picture, StandIn};
use crate::api::ledger::Object;
use crate::api::prelude::*;
use crate::api::{Context, Operand, Stream};
use crate::validator::call::MediaWork;
use crate::validator::decode::Arg;

/// A [`Stream`], to which it dereferences, that can also scale, decode and encode pictures.
///
/// The methods take `&mut` because its channel serves one thread at a time. It cannot be captured.
pub struct MediaStream<'s, H: Hal> {
    stream: Stream<'s, H>,
    /// What its pictures are made under, so that they do not keep the stream.
    pub(super) context: Context<'s, H>,
    channel: RawChannel,
    pub(super) uploads: Uploads<'s, H>,
    /// The descriptions of the inputs of its tasks on batches, each with its length.
    #[cfg(feature = "alloc")]
    pub(super) input_batches: alloc::vec::Vec<(aclguard_hal::RawPictureBatch, usize)>,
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

impl<'s, H: Hal> Context<'s, H> {
    /// Creates a stream with a media channel.
    #[track_caller]
    pub fn media_stream(&self) -> Result<MediaStream<'s, H>> {
        let (site, kind) = (Site::caller(), ObjectKind::ImageChannel);
        let owner = self.owner.child(TableKind::Media, site)?;
        let raw = owner.caller().create_media(MediaCall::Create(kind), site, |media| {
            media.create_channel().map(|channel| channel.0)
        })?;
        owner.own(Object::Custom(raw, close::<H>), false);
        let channel = RawChannel(raw.0.addr());
        owner.caller().tell(MediaCall::Open(MediaObject(kind, handle_of(channel.0))), site)?;
        let create = |hal: &H| hal.create_stream(0, StreamFlags::default());
        let stream = Stream::create(&owner, false, site, create)?;
        Ok(MediaStream {
            stream,
            context: self.clone(),
            channel,
            uploads: Uploads::NONE,
            #[cfg(feature = "alloc")]
            input_batches: Default::default(),
        })
    }
}

impl<'s, H: Hal> MediaStream<'s, H> {
    /// Queues a task that scales all of `input` to all of `output`, and to its format.
    #[track_caller]
    pub fn resize(&mut self, input: &Picture<'_, H>, output: &mut impl Canvas) -> Result<()> {
        self.scale(input, &output.target()?, None, Site::caller())
    }

    /// Queues a task that scales the region `crop` of `input` to the region `paste` of `output`.
    #[track_caller]
    pub fn crop_and_paste(
        &mut self,
        input: &Picture<'_, H>,
        crop: Region,
        output: &mut impl Canvas,
        paste: Region,
    ) -> Result<()> {
        self.scale(input, &output.target()?, Some([crop, paste]), Site::caller())
    }

    pub(super) fn scale(
        &self,
        input: &Picture<'_, H>,
        output: &Target<'_>,
        regions: Option<[Region; 2]>,
        site: Site,
    ) -> Result<()> {
        let (from, to) = (input.raw, output.raw);
        let operands = [input.reads(), output.operand(regions.map(|[_, paste]| paste))];
        // SAFETY: the task reads the input, and writes the output.
        self.with_scaling([from, to], regions, site, |work| unsafe {
            self.queue(work, &operands, site, |media, channel, on| match regions {
                None => media.resize(channel, from, to, on),
                Some([crop, paste]) => media.crop_and_paste(channel, from, crop, to, paste, on),
            })
        })
    }

    /// Applies the rules of such a task, and queues nothing.
    pub(super) fn judge_scale(
        &self,
        input: &Picture<'_, H>,
        output: &Target<'_>,
        regions: [Region; 2],
        site: Site,
    ) -> Result<()> {
        let caller = self.owner.caller();
        [input.reads(), output.operand(None)]
            .iter()
            .try_for_each(|it| caller.require_same_runtime(it.runtime))?;
        self.with_scaling([input.raw, output.raw], Some(regions), site, |work| {
            let ticket = caller.shared.begin(&self.task(work), site, caller.context)?;
            caller.shared.finish(ticket, Outcome::Failed(AclCode::FAILURE));
            Ok(())
        })
    }

    fn task<'a>(&self, work: MediaWork<'a>) -> Call<'a> {
        Call::Media(MediaCall::Task {
            channel: handle_of(self.channel.0),
            stream: self.handle(),
            work,
        })
    }

    /// Hands `run` the work as the validator knows it.
    fn with_scaling(
        &self,
        pictures: [RawPicture; 2],
        regions: Option<[Region; 2]>,
        site: Site,
        run: impl FnOnce(MediaWork<'_>) -> Result<()>,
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
        let [input, output] = pictures.map(|picture| handle_of(picture.0));
        run(MediaWork::Scale { input, output, crop, paste, config: None })
    }

    /// The rules for media follow only the bytes that a task is sure to use, so it is checked a second
    /// time, as a kernel that uses all of `operands`.
    ///
    /// # Safety
    ///
    /// `queue` must queue `work`, which may use only `operands` and descriptions that they keep.
    pub(super) unsafe fn queue<const N: usize>(
        &self,
        work: MediaWork<'_>,
        operands: &[Operand<'_>; N],
        site: Site,
        queue: impl FnOnce(&dyn Media, RawChannel, Option<RawStream>) -> HalResult<()>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            self.queue_many::<N>(work, operands.iter().map(|it| Operand { ..*it }), site, queue)
        }
    }

    /// # Safety
    ///
    /// As for [`queue`](Self::queue).
    pub(super) unsafe fn queue_many<'a, const MOST: usize>(
        &self,
        work: MediaWork<'_>,
        operands: impl Iterator<Item = Operand<'a>>,
        site: Site,
        queue: impl FnOnce(&dyn Media, RawChannel, Option<RawStream>) -> HalResult<()>,
    ) -> Result<()> {
        let caller = self.owner.caller();
        let (mut logged, mut bytes) = (caller.task(&[], site)?, heapless::Vec::<_, MOST>::new());
        for operand in operands {
            caller.require_same_runtime(operand.runtime)?;
            bytes.push(operand.bytes).map_err(|_| Invalid::TooManyOperands)?;
            logged.add(operand.action())?;
        }
        let launch = Call::Launch { stream: self.handle(), operands: &bytes, kind: None };
        caller.enter(site)?;
        let ticket = caller.shared.begin(&self.task(work), site, caller.context)?;
        // The vendor queues several tasks, of which some may be there when its call fails.
        let mut outcome = Outcome::Failed(AclCode::FAILURE);
        let result = logged.queue_even_if_failed(self.stream.queue, &launch, |hal| {
            outcome = Outcome::DONE;
            queue(hal.media(), self.channel, Some(self.stream.raw))
        });
        caller.shared.finish(ticket, outcome);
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
