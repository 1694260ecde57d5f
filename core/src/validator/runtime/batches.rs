//! Several copies in one call.

use alloc::vec::Vec;

use aclguard_hal::table::Function;

use super::problems::memory::Problem;
use crate::validator::call::{BadValue, CopyBatch};
use crate::validator::decode::{Decoder, Pointees};
use crate::validator::prelude::*;

impl Decoder<'_> {
    /// `None` for any other function.
    pub(in crate::validator) fn batch_call<'p>(&self, seen: Pointees<'p>) -> Option<Call<'p>> {
        use Function::*;
        if !matches!(
            self.function,
            aclrtMemcpyBatch | aclrtMemcpyBatchAsync | aclrtMemcpyBatchV2 | aclrtMemcpyBatchAsyncV2
        ) {
            return None;
        }
        let (code, null) = (AclCode::INVALID_PARAM, self.refused_null());
        let is_empty = seen.integers.is_some_and(|sizes| sizes.iter().all(|&size| size == 0));
        let batch = CopyBatch {
            targets: seen.outputs,
            rooms: seen.strides,
            sources: seen.handles,
            sizes: seen.integers,
            counts: [self.size(4), self.size(7)],
            stream: self.first(ObjectKind::Stream),
        };
        let call = match null {
            // The wrapper looks at the other pointers only if there is something to copy.
            Some(parameter) if !is_empty || parameter == "failIndex" => {
                Call::NullArgument { parameter, code, uses_device: true }
            }
            _ if is_empty => Call::Harmless,
            _ => Call::CopyBatch(batch),
        };
        Some(
            self.bad_value(4, |count| count != 0, "the number of copies, from 1", code)
                .unwrap_or(call),
        )
    }
}

/// The bytes that the copies use, and the family of each end, where that is known.
type Ends = (Vec<Option<Use>>, Vec<Option<Family>>);

impl Validator<'_> {
    pub(super) fn copy_batch(&mut self, check: &mut Check, batch: &CopyBatch) -> Verdict {
        for (&max, &count) in
            batch.rooms.into_iter().flatten().zip(batch.sizes.into_iter().flatten())
        {
            let (max, count, code) = (max as u64, count as u64, Some(AclCode::INVALID_PARAM));
            check.require(count <= max, Problem::ExceedsDestMax { count, max, code })?;
        }
        self.settings.require(check, Feature::BatchCopies)?;
        let named = batch.stream.map(|stream| self.name_stream(check, stream)).transpose()?;
        if let [copies, Some(attributes)] = batch.counts {
            let (allowed, code) = ("a number from 1 to `numBatches`", AclCode::RT_PARAM_INVALID);
            let bad = BadValue { parameter: "numAttrs", value: attributes as i64, allowed, code };
            check.require((1..=copies.unwrap_or(u64::MAX)).contains(&attributes), bad.problem())?;
        }
        let current = named.map(|_| self.current(check)).transpose()?;
        let (uses, families) = self.batch_uses(check, batch)?;
        let Some((named, current)) = named.zip(current) else {
            self.check_host_uses(check, &uses);
            return check.proceed().map(|()| dispatch::Effect::None);
        };
        if families.contains(&Some(Family::Pageable)) {
            self.check_pageable_copy(check, named, current)?;
            return self.wait_for_named(check, named, Some(FOREVER), Then::Nothing);
        }
        let stream = self.target_in(check, named, current)?.stream;
        match stream.filter(|&id| families.contains(&None) && self.streams[id].runs_kernels()) {
            // With an end that may be pageable, it may be tasks or blocking copies.
            Some(id) => self.begin_host_wait(
                check,
                Scope::Lane(self.streams[id].lane),
                None,
                None,
                Then::Nothing,
            ),
            None => self.queue_task(check, stream, TaskKind::Other, &uses),
        }
    }

    fn batch_uses(&self, check: &mut Check, batch: &CopyBatch) -> Step<Ends> {
        let Some((sources, targets)) = batch.sources.zip(batch.targets) else {
            return Ok((Vec::new(), [None].into()));
        };
        let (mut uses, mut families) = (Vec::new(), Vec::new());
        for (index, (source, target)) in sources.iter().zip(targets).enumerate() {
            let ends =
                [source, target].map(|end| self.place(end.pointer().unwrap_or(Pointer::Unknown)));
            if let [Some(source), Some(target)] = ends.map(Place::family) {
                let crosses = (source == Family::Device) != (target == Family::Device);
                let (index, source, target) =
                    (index as u64, source.object_kind(), target.object_kind());
                let is_board = self.settings.run_mode == RunMode::Device;
                check.require(crosses || is_board, Problem::BatchEnds { index, source, target })?;
            }
            let size =
                batch.sizes.and_then(|sizes| sizes.get(index)).map_or(1, |&size| size as u64);
            uses.extend(
                [0, 1].map(|end| {
                    self.checked_use(check, ends[end], Extent::bytes(0, size), end == 1)
                }),
            );
            families.extend(ends.map(Place::family));
        }
        Ok((uses, families))
    }
}
