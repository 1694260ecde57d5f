//! The getters that take a subscription's records apart.

use super::INVALID;
use super::call::{OpText, RecordField, RecordRead};
use super::problems::profiling::Problem;
use super::records::Profiler;
use crate::validator::descriptors::give;
use crate::validator::descriptors::properties::Property;
use crate::validator::models::require_present;
use crate::validator::prelude::*;

const RECORD_BYTES: u64 = 80;
/// How many fetched strings are remembered.
const MOST_FETCHED: usize = 16;

pub(super) fn record_size(check: &mut Check, has_output: bool) -> Verdict {
    require_present(check, has_output, "opDescSize")?;
    check.proceed().map(|()| give(Some(RECORD_BYTES)))
}

impl Profiler {
    pub(super) fn read_records(
        &mut self,
        cx: &mut AreaCx,
        &RecordRead { records: Bytes { pointer, size }, index, field, has_output }: &RecordRead,
    ) -> Verdict {
        let code = Some(INVALID).filter(|_| field != RecordField::Value);
        let pointer = pointer.ok_or_else(|| cx.check.reject(Problem::RecordsNull { code }))?;
        cx.check.require(has_output, Problem::RecordOutputNull {})?;
        let has_room = !matches!(field, RecordField::Text { room: Some(0), .. });
        cx.check.require(has_room, Problem::NoRoomForText {})?;
        // The parser takes the length as 32 bits.
        let size = size.map(|size| u64::from(size as u32));
        let count = size.map(|size| size / RECORD_BYTES);
        if let Some(size) = size {
            cx.check.require(size % RECORD_BYTES == 0, Problem::PartialRecord { size, code })?;
        }
        if let Some((index, count)) = index.zip(count) {
            cx.check.require(index < count, Problem::RecordIndex { index, count, code })?;
        }
        let place = cx.base.place(pointer);
        cx.base.checked_use(cx.check, place, Extent::bytes(0, size.unwrap_or(1)), false);
        match (field, pointer, index) {
            // The program counts what it has just read, so these are new records.
            (RecordField::Count, ..) => self.forget_fetched(&mut cx.base.properties),
            // A caller whose calls can be refused refills its buffer out of our sight.
            _ if cx.check.refuses() => {}
            (
                RecordField::Length(text) | RecordField::Text { text, .. },
                Pointer::At { base: start, offset },
                Some(index),
            ) => {
                let record =
                    start.wrapping_add(offset).wrapping_add(index.wrapping_mul(RECORD_BYTES));
                self.fetch(cx, record, text, matches!(field, RecordField::Text { .. }))?;
            }
            _ => {}
        }
        for model in cx.base.models.loaded_mut() {
            model.subscription.iter_mut().for_each(|subscription| subscription.unread = 0);
        }
        cx.check.proceed().map(|()| give(count.filter(|_| field == RecordField::Count)))
    }

    /// The profiler keeps each string only until it is fetched.
    fn fetch(&mut self, cx: &mut AreaCx, record: u64, text: OpText, erases: bool) -> Step {
        for property in cx.base.properties.iter(self.fetched) {
            if let Property::Fetched { record: known, text: known_text, site: fetched } = property
                && (known, known_text) == (record, text)
            {
                let what = if text == OpText::Name { "name" } else { "type" };
                return Err(cx.check.reject(Problem::FetchedTwice { what, fetched }));
            }
        }
        if erases {
            cx.check.proceed()?;
            let latest = cx.base.properties.list([Property::Fetched {
                record,
                text,
                site: cx.check.site,
            }])?;
            let (all, mut count) = (cx.base.properties.join(latest, self.fetched), 0);
            self.fetched = cx.base.properties.retain(all, |_| {
                count += 1;
                count <= MOST_FETCHED
            });
        }
        Ok(())
    }
}
