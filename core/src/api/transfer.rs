//! Copies and fills, blocking or queued.

use super::faults::{Action, Use};
use crate::api::prelude::*;
use crate::validator::call::{CopyCall, FillCall, Operand, Shape};

/// One end of a transfer. It is `pub` only because the sealed traits name it.
#[derive(Clone, Copy)]
pub struct End {
    pub(super) address: *mut u8,
    /// In elements of `stride` bytes.
    pub(super) len: usize,
    pub(super) stride: usize,
    pub(super) family: Family,
    /// `None` for the program's own memory.
    pub(super) runtime: Option<RuntimeId>,
    /// `None` for that too, and if it is empty.
    pub(super) part: Option<Part>,
}

impl End {
    pub(super) fn of_slice<T>(slice: *mut [T]) -> Self {
        let (address, len, stride) = (slice.cast(), slice.len(), size_of::<T>());
        Self { address, len, stride, family: Family::Pageable, runtime: None, part: None }
    }

    pub(super) fn action(self, how: Use) -> Action {
        self.part.map_or(Action::Nothing, |part| Action::Uses(how, part))
    }

    /// Notes that a blocking call has set all of it, or that the call has failed and may have set any.
    fn note_written(self, caller: Caller<'_, '_, impl Hal>, fault: Option<Fault>) {
        if let Some(part) = self.part {
            caller.with_log(|state| state.ledger.write(part, fault));
        }
    }

    pub(super) fn pointer(self) -> Pointer {
        if self.runtime.is_some() {
            Pointer::at(self.address.expose_provenance() as u64)
        } else {
            Pointer::Local
        }
    }
}

fn fault_of(result: HalResult<()>, task: Site) -> Option<Fault> {
    result.err().map(|cause| Fault { code: cause.code(), task })
}

/// # Safety
///
/// Both ends must be valid during the call and of one element type, and `target` must be borrowed
/// exclusively. A stream must be a live one of the caller's context, and then both ends must be buffers.
#[inline]
pub(super) unsafe fn copy<H: Hal>(
    caller: Caller<'_, '_, H>,
    source: End,
    target: End,
    stream: Option<(RawStream, QueueId)>,
    site: Site,
) -> Result<()> {
    for runtime in source.runtime.into_iter().chain(target.runtime) {
        caller.require_same_runtime(runtime)?;
    }
    if source.len != target.len {
        return Err(Invalid::LengthMismatch { source: source.len, target: target.len }.into());
    }
    let count = source.len * source.stride;
    if count == 0 {
        return Ok(());
    }
    let kind = match (source.family == Family::Device, target.family == Family::Device) {
        (true, true) => CopyKind::DeviceToDevice,
        _ if caller.run_mode() == RunMode::Device => CopyKind::DeviceToDevice,
        (false, true) => CopyKind::HostToDevice,
        (true, false) => CopyKind::DeviceToHost,
        (false, false) => CopyKind::HostToHost,
    };
    let shape = Shape::Linear { dest_max: Some(count as u64), count: Some(count as u64) };
    let call = CopyCall {
        dst: target.pointer(),
        src: source.pointer(),
        shape,
        kind: Some(kind as i64),
        stream: stream.map(|(stream, _)| handle_of(stream.0)),
    };
    let (call, to, from) = (&Call::Copy(call), target.address, source.address);
    if let Some((stream, queue)) = stream {
        let actions = [source.action(Use::Read), target.action(Use::CopyOver)];
        // SAFETY: the exclusive borrow keeps the ranges apart and the host away. The validator has found
        // no conflicting task, and from now on refuses what would conflict with this one, a free included.
        return caller.queue(queue, call, &actions, site, |hal| unsafe {
            hal.memcpy_async(to, from, count, kind, Some(stream))
        });
    }
    let mut input = None;
    caller.call(call, site, |hal| {
        let taint = caller.with_log(|state| state.ledger.taint_in(source.part?)).flatten();
        input = taint.map(|(fault, ..)| fault);
        let result = match input {
            // SAFETY: as for a queued copy.
            None => unsafe { hal.memcpy(to, from, count, kind) },
            Some(_) => Ok(()),
        };
        // A target that is left as it was does not hold what the program takes it to hold.
        target.note_written(caller, input.or(fault_of(result, site)));
        result
    })?;
    input.map_or(Ok(()), |fault| Err(caller.tainted(fault, site)))
}

/// # Safety
///
/// As for [`copy`]. `target` must be a buffer, and with a stream one of device memory.
pub(super) unsafe fn fill<H: Hal>(
    caller: Caller<'_, '_, H>,
    target: End,
    byte: u8,
    stream: Option<(RawStream, QueueId)>,
    site: Site,
) -> Result<()> {
    target.runtime.into_iter().try_for_each(|runtime| caller.require_same_runtime(runtime))?;
    let (address, count) = (target.address, target.len * target.stride);
    if count == 0 {
        return Ok(());
    }
    let size = Some(count as u64);
    if target.family != Family::Device {
        let call = Call::Visit(Operand { pointer: target.pointer(), size, write: true });
        return caller.call_unbound(&call, site, |_| {
            // SAFETY: as for a copy. The CPU can write pinned memory itself.
            unsafe { address.write_bytes(byte, count) };
            target.note_written(caller, None);
            Ok(())
        });
    }
    let call = FillCall {
        dst: target.pointer(),
        dest_max: size,
        count: size,
        stream: stream.map(|(stream, _)| handle_of(stream.0)),
    };
    let call = &Call::Fill(call);
    match stream {
        Some((stream, queue)) => {
            // SAFETY: as for a copy.
            let fill = |hal: &H| unsafe { hal.memset_async(address, byte, count, Some(stream)) };
            caller.queue(queue, call, &[target.action(Use::Overwrite)], site, fill)
        }
        None => caller.call(call, site, |hal| {
            // SAFETY: as for a copy.
            let result = unsafe { hal.memset(address, byte, count) };
            target.note_written(caller, fault_of(result, site));
            result
        }),
    }
}
