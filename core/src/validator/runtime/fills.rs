//! Fills, of bytes and of 32-bit words.

use super::copies::{check_size, exceeded};
use super::problems::memory::Problem;
use crate::validator::call::{FillCall, Shape};
use crate::validator::prelude::*;

impl Validator<'_> {
    pub(super) fn fill(&mut self, check: &mut Check, fill: &FillCall) -> Verdict {
        let mut stream = None;
        if let Some(handle) = fill.stream {
            let named = self.name_stream(check, handle)?;
            check_size(check, Shape::Linear { dest_max: fill.dest_max, count: fill.count })?;
            stream = Some(self.target(check, named)?.stream);
        } else {
            self.check_blocking_call(check)?;
            if let Some(problem) = exceeded(fill.dest_max, fill.count, None) {
                check.flag(problem);
                return Err(Stop::NoEffect);
            }
        }
        let (place, written) = self.fill_use(check, fill);
        match (stream, place.family()) {
            (Some(stream), Some(Family::Device | Family::Media) | None) => {
                self.queue_task(check, stream, TaskKind::Other, &[written])
            }
            // The calling thread fills host memory itself, even for the asynchronous call.
            (Some(_), Some(Family::Pinned | Family::Pageable)) | (None, _) => {
                self.use_on_host(check, [written, None])
            }
        }
    }

    /// Reports what the runtime lets pass, and returns the bytes written.
    #[cfg_attr(feature = "std", inline(always))]
    fn fill_use(&self, check: &mut Check, fill: &FillCall) -> (Place, Option<Use>) {
        let (place, extent) = (self.place(fill.dst), Extent::bytes(0, fill.count.unwrap_or(1)));
        if let Place::Live { buffer, family: Family::Pageable, .. } = place {
            let buffer = self.buffer_object(buffer);
            check.flag(Problem::MemsetPageable { buffer, queued: fill.stream.is_some() });
        }
        self.check_dest_max(check, place, fill.dest_max, extent);
        (place, self.checked_use(check, place, extent, true))
    }

    /// The checks above, for a fill that is a task: of device memory.
    #[cfg_attr(feature = "std", inline(always))]
    pub(super) fn routine_fill(&self, check: &mut Check, fill: &FillCall) -> Option<Use> {
        check_size(check, Shape::Linear { dest_max: fill.dest_max, count: fill.count }).ok()?;
        let (place, written) = self.fill_use(check, fill);
        written.filter(|_| place.family() == Some(Family::Device))
    }

    pub(super) fn fill_words(&mut self, check: &mut Check, fill: &FillCall) -> Verdict {
        let place = self.place(fill.dst);
        if let Place::Live { offset, family: Family::Device, .. } = place {
            check.require(
                offset.is_multiple_of(4),
                Problem::WordFill { flaw: "does not lie on a multiple of 4 bytes" },
            )?;
        }
        if let Some(problem) = exceeded(fill.dest_max, fill.count, Some(AclCode::INVALID_PARAM)) {
            return Err(check.reject(problem));
        }
        let is_pageable = place.family() == Some(Family::Pageable);
        check.require(!is_pageable, Problem::WordFill { flaw: "is in pageable memory" })?;
        let named = fill.stream.map(|handle| self.name_stream(check, handle)).transpose()?;
        let current = self.current(check)?;
        let (_, written) = self.fill_use(check, fill);
        match (named, place.family()) {
            // The calling thread fills host memory itself, and never looks at the stream.
            (None, _) | (_, Some(Family::Pinned)) => self.use_on_host(check, [written, None]),
            (Some(named), _) => {
                let stream = self.target_in(check, named, current)?.stream;
                self.queue_task(check, stream, TaskKind::Other, &[written])
            }
        }
    }
}
