//! Virtual memory: which bytes of each reservation are mapped.

use alloc::collections::BTreeMap;
use core::ops::Range;

use super::memory::Effect;
use super::problems::memory::Problem;
use crate::validator::prelude::*;

/// The end of each mapping by its start, in bytes from the start of the reservation.
#[derive(Default)]
struct Reservation(BTreeMap<u64, u64>);

impl Reservation {
    /// The start of a mapping that holds any of these bytes.
    fn overlap(&self, bytes: Range<u64>) -> Option<u64> {
        let (&start, &end) = self.0.range(..bytes.end).next_back()?;
        (end > bytes.start).then_some(start)
    }

    fn first_gap(&self, bytes: Range<u64>) -> Option<u64> {
        let first = self.overlap(bytes.start..bytes.start.saturating_add(1));
        let mut reached = first.map_or(bytes.start, |start| self.0[&start]);
        while reached < bytes.end {
            let Some(&end) = self.0.get(&reached) else { return Some(reached) };
            reached = end;
        }
        None
    }
}

/// The reservations whose every mapping we have seen, by the index of their buffer.
#[derive(Default)]
pub(in crate::validator) struct Mappings(BTreeMap<u32, Reservation>);

impl Mappings {
    pub(super) fn reserve(&mut self, buffer: Id<Buffer>) {
        self.0.insert(buffer.index(), Reservation::default());
    }

    pub(super) fn set(&mut self, buffer: Id<Buffer>, start: u64, end: Option<u64>) {
        let Some(Reservation(mapped)) = self.0.get_mut(&buffer.index()) else { return };
        _ = match end {
            Some(end) => mapped.insert(start, end),
            None => mapped.remove(&start),
        };
    }

    pub(super) fn forget(&mut self, buffer: Id<Buffer>) {
        self.0.remove(&buffer.index());
    }

    pub(super) fn forget_all(&mut self) {
        self.0.clear();
    }
}

impl Validator<'_> {
    /// The reservation that a pointer lies in, with the offset. An unknown pointer may lie in any.
    fn reserved_place(&mut self, check: &mut Check, pointer: Pointer) -> Step<(Id<Buffer>, u64)> {
        match self.place(pointer) {
            Place::Live { buffer, offset, .. } if self.mappings.0.contains_key(&buffer.index()) => {
                return Ok((buffer, offset));
            }
            Place::Freed(DestroyedHandle { object, destroyed }) => {
                check.flag(Problem::Stale { buffer: object, freed: destroyed });
            }
            Place::Unknown if pointer == Pointer::Unknown => self.mappings.forget_all(),
            _ => {}
        }
        Err(Stop::NoEffect)
    }

    fn mapping_flaw(
        &self,
        check: &mut Check,
        buffer: Id<Buffer>,
        offset: u64,
        flaw: &'static str,
    ) -> Stop {
        check.flag(Problem::Mapping { buffer: self.buffer_object(buffer), offset, flaw });
        Stop::NoEffect
    }

    pub(in crate::validator) fn map(
        &mut self,
        check: &mut Check,
        pointer: Pointer,
        size: Option<u64>,
    ) -> Verdict {
        let (buffer, start) = self.reserved_place(check, pointer)?;
        let Some(end) = size.map(|size| start.saturating_add(size)) else {
            self.mappings.forget(buffer);
            return Err(Stop::NoEffect);
        };
        if let Some(room) = self.buffers[buffer].size().filter(|&room| end > room) {
            return Err(self.mapping_flaw(
                check,
                buffer,
                room,
                "the mapping leaves its reservation",
            ));
        }
        if let Some(other) = self.mappings.0[&buffer.index()].overlap(start..end) {
            return Err(self.mapping_flaw(
                check,
                buffer,
                other.max(start),
                "memory is mapped already",
            ));
        }
        check.proceed()?;
        Ok(Effect::Map { buffer, start, end: Some(end) }.into())
    }

    pub(in crate::validator) fn unmap(&mut self, check: &mut Check, pointer: Pointer) -> Verdict {
        let (buffer, start) = self.reserved_place(check, pointer)?;
        let Some(&end) = self.mappings.0[&buffer.index()].0.get(&start) else {
            return Err(self.mapping_flaw(check, buffer, start, "no mapping starts"));
        };
        self.check_release(check, buffer, Extent::bytes(start, end - start));
        check.proceed()?;
        Ok(Effect::Map { buffer, start, end: None }.into())
    }

    pub(super) fn check_nothing_mapped(&self, check: &mut Check, buffer: Id<Buffer>) {
        if let Some(start) =
            self.mappings.0.get(&buffer.index()).and_then(|it| it.overlap(0..u64::MAX))
        {
            self.mapping_flaw(check, buffer, start, "memory is still mapped");
        }
    }

    /// `extent` counts from the place. Without `needs_all`, one mapped byte is enough.
    #[inline]
    pub(super) fn check_mapped(
        &self,
        check: &mut Check,
        place: Place,
        extent: Extent,
        needs_all: bool,
    ) {
        if let Place::Live { buffer, offset, .. } = place
            && let Some(reservation) = self.mappings.0.get(&buffer.index())
        {
            // What lies past the reservation is out of bounds.
            let room = self.buffers[buffer].size().unwrap_or(u64::MAX);
            let bytes = offset..offset.saturating_add(extent.end).min(room);
            let gap = match needs_all {
                _ if bytes.is_empty() => None,
                true => reservation.first_gap(bytes),
                false => reservation.overlap(bytes).is_none().then_some(offset),
            };
            if let Some(offset) = gap {
                check.flag(Problem::Unmapped { buffer: self.buffer_object(buffer), offset });
            }
        }
    }
}
