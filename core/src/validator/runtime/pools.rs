//! Allocating and freeing in the order of a stream.

use super::memory::Effect;
use super::problems::lifecycle;
use super::problems::memory::Problem;
use crate::validator::area::Action;
use crate::validator::prelude::*;

impl Validator<'_> {
    #[cfg(feature = "alloc")]
    pub(in crate::validator) fn allocate_in_order(
        &mut self,
        check: &mut Check,
        size: Option<u64>,
        stream: Handle,
    ) -> Verdict {
        if size == Some(0) {
            return Err(Stop::NoEffect);
        }
        let named = self.name_stream(check, stream)?;
        let device = self.target(check, named)?.device;
        check.proceed()?;
        // What is left goes with its pool.
        let ownership = Ownership { device, leak_reported: true };
        let buffer =
            self.add_buffer(BufferKind::Allocated(Family::Device), size, ownership, check.site)?;
        Ok(Effect::Add { buffer, base: None }.into())
    }

    /// The stream's own earlier tasks may still use the memory, and no later call may.
    pub(in crate::validator) fn free_in_order(
        &mut self,
        check: &mut Check,
        pointer: Pointer,
        stream: Handle,
    ) -> Verdict {
        let (parameter, code) = ("stream", AclCode::RT_PARAM_INVALID);
        check.require(
            stream != Handle::Null,
            lifecycle::Problem::NullArgument { parameter, code },
        )?;
        let named = self.name_stream(check, stream)?;
        let stream = self.target(check, named)?.stream.map(|id| &self.streams[id]);
        let stream = stream.map(|it| (it.lane, it.runs_kernels()));
        let buffer = self.buffer_to_free(check, Family::Device, pointer)?.ok_or(Stop::NoEffect)?;
        match stream {
            // A graph allocates it again for each replay.
            Some((_, false)) => return Err(Stop::NoEffect),
            Some((lane, true)) if self.order.judges_now(lane) => {
                let region = self.buffers[buffer].region;
                if let Some(conflict) =
                    self.order.in_flight(View::Lane(lane), region, Extent::EVERYTHING)
                {
                    check.flag(Problem::FreeInFlight { task: conflict.task });
                }
            }
            Some(_) | None => {}
        }
        self.offer(check, Action::Free { buffer, waits: false })?;
        check.proceed()?;
        Ok(Effect::Remove { buffer, raw: self.retire_buffer(buffer, check.site) }.into())
    }
}
