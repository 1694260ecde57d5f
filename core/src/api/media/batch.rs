//! Pictures that lie one after another, as a model's batch does, and the tasks that fill several at once.

use alloc::vec::Vec;

use aclguard_hal::{MAX_BATCH, RawPictureBatch, Region};

use super::canvas::{Sealed, Target};
use super::letterbox::require_fillable;
use super::picture::describe;
use super::{Canvas, Letterbox, MediaStream, Picture, Shape, allocate, figures};
use crate::api::ledger::Object;
use crate::api::prelude::*;
use crate::api::{Context, Operand, Slice};
use crate::validator::call::MediaWork;
use crate::validator::decode::Arg;

/// Pictures of one format and size in one piece of device memory, from [`Context::picture_batch`].
/// Tasks write its slots, and a model reads them where they lie.
pub struct PictureBatch<'s, H: Hal> {
    /// Its ancestors are the descriptions.
    memory: DeviceBuffer<'s, u8, H>,
    shape: Shape,
    slots: Vec<RawPicture>,
    all: RawPictureBatch,
    letterboxes: Vec<Letterbox>,
}

/// One picture of a [`PictureBatch`], for a task to write. Tasks on different slots need no order.
pub struct Slot<'a, 's, H: Hal> {
    batch: &'a mut PictureBatch<'s, H>,
    index: usize,
}

/// # Safety
///
/// `caller` must point to a `Caller` of `H`. Nothing may use the descriptions again.
unsafe fn destroy<H: Hal>(caller: *const (), Address(raw): Address, site: Site) -> Result<()> {
    let call = Call::Media(MediaCall::Destroy(MediaObject(
        ObjectKind::PictureBatch,
        handle_of(raw.addr()),
    )));
    // SAFETY: the caller's promise.
    unsafe {
        (*caller.cast::<Caller<'_, '_, H>>())
            .call(&call, site, |hal| hal.media().destroy_picture_batch(RawPictureBatch(raw.addr())))
    }
}

/// Gives the new entry `owner` a batch of descriptions.
fn create<H: Hal>(owner: &Owner<'_, H>, len: usize, site: Site) -> Result<RawPictureBatch> {
    let create = |media: &dyn Media| media.create_picture_batch(len as u32).map(|batch| batch.0);
    let raw =
        owner.caller().create_media(MediaCall::CreateBatch(Arg::Int(len as i64)), site, create)?;
    owner.own(Object::Custom(raw, destroy::<H>), false);
    Ok(RawPictureBatch(raw.0.addr()))
}

/// # Safety
///
/// The batch must be live and idle, and have a description at `index`.
unsafe fn describe_member<H: Hal>(
    caller: Caller<'_, '_, H>,
    (batch, index): (RawPictureBatch, usize),
    (shape, data): (Shape, *mut u8),
    site: Site,
) -> Result<()> {
    let media = caller.hal.media();
    // SAFETY: the caller's promise.
    let updated = unsafe {
        media
            .picture_of_batch(batch, index as u32)
            .and_then(|it| media.update_picture(it, &shape.desc(data)))
    };
    updated.map_err(|cause| caller.failure(cause, site))
}

impl<'s, H: Hal> Context<'s, H> {
    /// Allocates `len` pictures, from 1 to 256, whose bytes are 0. Each is laid out as one from
    /// [`picture`](Self::picture) is. Most chips write a slot only if its bytes are a multiple of 128.
    #[track_caller]
    pub fn picture_batch(
        &self,
        format: PixelFormat,
        width: u32,
        height: u32,
        len: usize,
    ) -> Result<PictureBatch<'s, H>> {
        let (site, caller) = (Site::caller(), self.owner.caller());
        let shape = Shape::new(figures(caller), format, [width, height])?;
        if !(1..=MAX_BATCH).contains(&len) {
            return Err(Invalid::BatchSize { most: MAX_BATCH }.into());
        }
        let mut owner = self.owner.child(TableKind::Media, site)?;
        let all = create(&owner, len, site)?;
        let memory =
            allocate(&owner, shape.size.checked_mul(len as u32).ok_or(Invalid::TooLarge)?, site)?;
        let mut slots = Vec::new();
        for index in 0..len {
            let data = memory.slice(index * shape.size as usize..)?.as_ptr();
            owner = owner.child(TableKind::Media, site)?;
            memory.span().owner.move_under(&owner);
            slots.push(describe(&owner, &shape, data, site)?);
            // SAFETY: the batch is new.
            unsafe { describe_member(caller, (all, index), (shape, data), site) }?;
        }
        Ok(PictureBatch { memory, shape, slots, all, letterboxes: Vec::with_capacity(len) })
    }
}

impl<'s, H: Hal> PictureBatch<'s, H> {
    /// The number of slots.
    #[expect(clippy::len_without_is_empty, reason = "it never is")]
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    /// The [strides](Picture::strides) of each picture.
    pub fn strides(&self) -> [u32; 2] {
        self.shape.strides
    }

    /// One of its pictures, as the output of a resize, a paste or a letterbox.
    pub fn slot(&mut self, index: usize) -> Result<Slot<'_, 's, H>> {
        let len = self.len();
        if index < len {
            Ok(Slot { batch: self, index })
        } else {
            Err(Invalid::OutOfRange { len }.into())
        }
    }

    /// The memory of all slots, with their padding.
    pub fn bytes(&self) -> Slice<'_, 's, u8, H, OnDevice> {
        self.memory.whole()
    }

    /// All slots, as the input of a model or a kernel. A run with a small gear reads only the first ones.
    pub fn reads(&self) -> Operand<'_> {
        Operand { picture: Some(&self.shape), is_batch: true, ..self.memory.reads() }
    }

    /// Where the latest [`letterbox_batch`](MediaStream::letterbox_batch) has put each input.
    pub fn letterboxes(&self) -> &[Letterbox] {
        &self.letterboxes
    }

    /// The caller must have it borrowed exclusively.
    fn target(&self, index: usize) -> Result<Target<'_>> {
        let size = self.shape.size as usize;
        Target::new(
            self.memory.span().part(index * size..(index + 1) * size)?,
            self.slots[index],
            self.shape,
            false,
        )
    }
}

impl<H: Hal> Canvas for Slot<'_, '_, H> {}

impl<H: Hal> Sealed for Slot<'_, '_, H> {
    fn target(&mut self) -> Result<Target<'_>> {
        self.batch.target(self.index)
    }
}

/// Each input, with the region to crop and the region of its slot to paste that to.
type Jobs<'p, 's, H> = heapless::Vec<(&'p Picture<'s, H>, [Region; 2]), MAX_BATCH>;

impl<H: Hal> MediaStream<'_, H> {
    /// Queues one task that [resizes](Self::resize) the first input to the first slot, and so on.
    /// Returns how many there are. An odd last column or row is left out.
    #[track_caller]
    pub fn resize_batch<'p, 'i: 'p>(
        &mut self,
        inputs: impl IntoIterator<Item = &'p Picture<'i, H>>,
        batch: &mut PictureBatch<'_, H>,
    ) -> Result<usize>
    where
        H: 'i,
    {
        self.crop_batch(inputs.into_iter().map(|input| (input, input.shape.whole())), batch)
    }

    /// As [`resize_batch`](Self::resize_batch), for a region of each input. One picture may come several times.
    #[track_caller]
    pub fn crop_batch<'p, 'i: 'p>(
        &mut self,
        inputs: impl IntoIterator<Item = (&'p Picture<'i, H>, Region)>,
        batch: &mut PictureBatch<'_, H>,
    ) -> Result<usize>
    where
        H: 'i,
    {
        let paste = batch.shape.whole();
        self.crop_and_paste_batch(
            inputs.into_iter().map(|(input, crop)| (input, crop, paste)),
            batch,
        )
    }

    /// As [`crop_batch`](Self::crop_batch), to a region of each slot.
    #[track_caller]
    pub fn crop_and_paste_batch<'p, 'i: 'p>(
        &mut self,
        inputs: impl IntoIterator<Item = (&'p Picture<'i, H>, Region, Region)>,
        batch: &mut PictureBatch<'_, H>,
    ) -> Result<usize>
    where
        H: 'i,
    {
        let (site, jobs) =
            (Site::caller(), inputs.into_iter().map(|(input, crop, paste)| (input, [crop, paste])));
        self.scale_batch(&self.judge_batch(jobs, batch, site)?, batch, site)
    }

    /// As [`resize_batch`](Self::resize_batch), with a [`letterbox`](Self::letterbox) for each input.
    /// The batch then [says](PictureBatch::letterboxes) where they lie.
    #[track_caller]
    pub fn letterbox_batch<'p, 'i: 'p>(
        &mut self,
        inputs: impl IntoIterator<Item = &'p Picture<'i, H>>,
        batch: &mut PictureBatch<'_, H>,
        grey: u8,
    ) -> Result<usize>
    where
        H: 'i,
    {
        let (site, figures, shape) = (Site::caller(), figures(self.owner.caller()), batch.shape);
        let place = |input: &Picture<'_, H>| Letterbox::new(figures, input.shape, shape);
        require_fillable(shape)?;
        let jobs =
            inputs.into_iter().map(|input| (input, [input.shape.whole(), place(input).paste()]));
        let jobs = self.judge_batch(jobs, batch, site)?;
        batch.letterboxes.clear();
        batch.letterboxes.extend(jobs.iter().map(|(input, _)| place(input)));
        for (index, letterbox) in batch.letterboxes.iter().enumerate() {
            self.fill_bars(&batch.target(index)?, letterbox, grey, site)?;
        }
        self.scale_batch(&jobs, batch, site)
    }

    fn judge_batch<'p, 'i>(
        &self,
        given: impl Iterator<Item = (&'p Picture<'i, H>, [Region; 2])>,
        batch: &PictureBatch<'_, H>,
        site: Site,
    ) -> Result<Jobs<'p, 'i, H>> {
        let (mut jobs, misfit) = (Jobs::new(), Invalid::BatchSize { most: batch.len() });
        for (index, (input, regions)) in given.enumerate() {
            if index == batch.len() {
                return Err(misfit.into());
            }
            self.judge_scale(input, &batch.target(index)?, regions, site)?;
            jobs.push((input, regions)).map_err(|_| misfit)?;
        }
        if jobs.is_empty() { Err(misfit.into()) } else { Ok(jobs) }
    }

    /// Descriptions for `len` inputs that no task uses.
    fn input_batch(&mut self, len: usize, site: Site) -> Result<RawPictureBatch> {
        let shared = self.context.owner.caller().shared;
        let is_idle = |raw: RawPictureBatch| {
            shared.with(|it| it.validator.is_description_idle(raw.0.get() as u64))
        };
        if let Some(&(raw, _)) =
            self.input_batches.iter().find(|&&(raw, room)| len <= room && is_idle(raw))
        {
            return Ok(raw);
        }
        // As the stream's parent, it lasts until all the stream's tasks have ended.
        let owner = self.owner.parent().child(TableKind::Media, site)?;
        let raw = create(&owner, len, site)?;
        self.owner.move_under(&owner);
        self.input_batches.push((raw, len));
        Ok(raw)
    }

    /// The caller must have `batch` borrowed exclusively.
    fn scale_batch(
        &mut self,
        jobs: &Jobs<'_, '_, H>,
        batch: &PictureBatch<'_, H>,
        site: Site,
    ) -> Result<usize> {
        let inputs = self.input_batch(batch.len(), site)?;
        let mut outputs = heapless::Vec::<_, MAX_BATCH>::new();
        for (index, (input, [_, paste])) in jobs.iter().enumerate() {
            // SAFETY: the descriptions are idle, and as many as the slots.
            unsafe {
                describe_member(
                    self.owner.caller(),
                    (inputs, index),
                    (input.shape, input.memory.as_ptr()),
                    site,
                )
            }?;
            _ = outputs.push(batch.target(index)?.operand(Some(*paste)));
        }
        let regions: heapless::Vec<_, MAX_BATCH> =
            jobs.iter().map(|(_, regions)| *regions).collect();
        let (count, [from, to]) =
            (Some(jobs.len() as u64), [inputs, batch.all].map(|it| handle_of(it.0)));
        let work = MediaWork::Batch {
            inputs: from,
            outputs: to,
            count,
            regions: None,
            pastes: true,
            has_borders: false,
        };
        let operands = jobs.iter().map(|(input, _)| input.reads()).chain(outputs);
        // SAFETY: the task reads each input, and writes its slot.
        unsafe {
            self.queue_many::<{ 2 * MAX_BATCH }>(work, operands, site, |media, channel, on| {
                media.crop_and_paste_batch(channel, inputs, batch.all, &regions, on)
            })?;
        }
        Ok(jobs.len())
    }
}

debug_as_handle!(PictureBatch<'_, H>, |it| (it.shape.format, it.shape.sides, it.len()));
debug_as_handle!(Slot<'_, '_, H>, |it| it.index);
