//! Histograms, lookup tables and borders, and the tasks on whole pictures that use them.
//!
//! The program is given the address of a histogram's and a table's entries, so those are atomic.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU32};

use aclguard_hal::table::Function::*;

use super::{Batch, ChannelDesc, Handle, ResizeConfig};
use crate::media::filters::{Border, COMPONENTS, Filter, VALUES};
use crate::prelude::*;

/// An entry for each value of each component.
#[derive(Debug)]
pub struct Entries<T>(Arc<[T]>);

/// What an `acldvppHist` holds.
pub type Histogram = Entries<AtomicU32>;
/// What an `acldvppLutMap` holds.
pub type LookupTable = Entries<AtomicU8>;

impl<T: Default> Default for Entries<T> {
    fn default() -> Self {
        Self((0..COMPONENTS * VALUES).map(|_| T::default()).collect())
    }
}

impl<T> Entries<T> {
    /// How many components there are.
    pub fn components(&self) -> usize {
        self.0.len() / VALUES
    }

    /// The address and the number of one component's entries. They last as long as this does.
    pub fn component(&self, index: usize) -> Outcome<(u64, usize)> {
        let entries = self.0.chunks(VALUES).nth(index);
        let entries =
            entries.ok_or_else(|| Failure::invalid(format!("there is no component {index}")))?;
        Ok((entries.as_ptr().expose_provenance() as u64, entries.len()))
    }
}

impl Histogram {
    /// Sets every count to 0.
    pub fn clear(&self) {
        self.0.iter().for_each(|count| count.store(0, Relaxed));
    }
}

#[doc(hidden)]
impl MockNpu {
    fn border(&self, config: Handle<()>) -> Outcome<Filter> {
        let get = |setter| self.setting(config, setter, None).map(|it| usize::from(it as u16));
        let mut colour = [0; 4];
        for (index, sample) in (0..).zip(&mut colour) {
            *sample = f64::from_bits(self.numbered_setting(config, index, None)?).round() as u8;
        }
        Ok(Filter::Border(Border {
            kind: self.setting(config, acldvppSetBorderConfigBorderType, None)? as i64,
            widths: [
                [get(acldvppSetBorderConfigLeft)?, get(acldvppSetBorderConfigRight)?],
                [get(acldvppSetBorderConfigTop)?, get(acldvppSetBorderConfigBottom)?],
            ],
            colour,
        }))
    }

    /// Queues a colour conversion, a pyramid's step, a lookup or a border, as `function` says. The last
    /// two copy their `table` or `border` now.
    ///
    /// # Safety
    ///
    /// As for `Media::resize`.
    pub unsafe fn filter(
        &self,
        function: Function,
        channel: Handle<ChannelDesc>,
        pictures: [RawPicture; 2],
        (table, border): (Option<Handle<LookupTable>>, Option<Handle<()>>),
        stream: Option<RawStream>,
    ) -> Outcome {
        let copy = |table: &mut LookupTable| table.0.iter().map(|it| it.load(Relaxed)).collect();
        let filter = match (table, border) {
            (Some(table), _) => Filter::Map(self.descriptor(table, copy)?),
            (_, Some(border)) => self.border(border)?,
            _ if function == acldvppVpcPyrDownAsync => Filter::Halve,
            _ => Filter::Convert,
        };
        let job = (self.scaling(pictures, [None; 2], None)?, filter);
        self.queue_work(function, channel, Work::Filter(vec![job]), stream)
    }

    /// # Safety
    ///
    /// As for `Media::resize`, for each output.
    pub unsafe fn border_batch(
        &self,
        channel: Handle<ChannelDesc>,
        batch: Batch<'_, ()>,
        config: Handle<ResizeConfig>,
        stream: Option<RawStream>,
    ) -> Outcome {
        let jobs = self.pairs_of(&batch)?.into_iter().zip(batch.regions).map(
            |(pictures, (crop, border))| {
                let border =
                    self.border(border.ok_or_else(|| Failure::invalid("a border is NULL"))?)?;
                Ok((self.scaling(pictures, [Some(crop), None], Some(config))?, border))
            },
        );
        let work = Work::Filter(jobs.collect::<Outcome<_>>()?);
        self.queue_work(acldvppVpcBatchCropResizeMakeBorderAsync, channel, work, stream)
    }

    /// # Safety
    ///
    /// As for `Media::resize`, for the input.
    pub unsafe fn count_samples(
        &self,
        channel: Handle<ChannelDesc>,
        input: RawPicture,
        histogram: Handle<Histogram>,
        stream: Option<RawStream>,
    ) -> Outcome {
        let counts = self.descriptor(histogram, |it| Arc::clone(&it.0))?;
        self.queue_work(acldvppVpcCalcHistAsync, channel, Work::Count { input, counts }, stream)
    }
}
