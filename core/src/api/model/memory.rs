//! Device memory that a program lends to its models.

use core::{mem, ptr};

use crate::api::prelude::*;
use crate::platform;

/// Memory for the intermediate results of runs. Models may share it, if their runs are ordered: a
/// run that could overlap a queued one is refused, and a blocking one makes other threads wait.
pub struct WorkMemory<'s, H: Hal>(DeviceBuffer<'s, u8, H>);

impl<'s, H: Hal> WorkMemory<'s, H> {
    /// Sets a buffer aside for [`load_model_into`](crate::Context::load_model_into).
    pub fn new(buffer: DeviceBuffer<'s, u8, H>) -> Self {
        Self(buffer)
    }

    pub(super) fn key(&self) -> Key {
        self.0.span().owner.key
    }
}

debug_as_handle!(WorkMemory<'_, H>, |it| it.0);

/// The addresses of both parts, and an entry that keeps both and the context alive.
pub(super) fn lend<'s, H: Hal>(
    context: &Owner<'s, H>,
    work: Option<&WorkMemory<'s, H>>,
    weights: Option<DeviceBuffer<'s, u8, H>>,
    site: Site,
) -> Result<(Owner<'s, H>, ModelMemory)> {
    let parts = [work.map(|work| &work.0), weights.as_ref()];
    for owner in parts.into_iter().flatten().map(|buffer| buffer.span().owner) {
        context.caller().require_same_runtime(owner.caller().runtime())?;
        if owner.context != context.context {
            return Err(Invalid::OtherContext.into());
        }
    }
    let mut keeper = work.map_or(context, |work| work.0.span().owner);
    if let Some(weights) = &weights {
        // The load writes the weights at once, so their buffer's earlier tasks must be over.
        weights.span().require_idle(true, site)?;
        weights.span().owner.move_under(keeper);
        keeper = weights.span().owner;
    }
    let [(work, work_size), (weights, weights_size)] = parts.map(|part| {
        let part = part.filter(|buffer| !buffer.is_empty());
        part.map_or((ptr::null_mut(), 0), |buffer| (buffer.as_ptr(), buffer.len()))
    });
    let sizes = ModelSizes { work: work_size, weights: weights_size };
    Ok((keeper.clone(), ModelMemory { work, weights, sizes }))
}

/// Runs `run` while no other thread starts a run in the same work memory. The validator knows of
/// queued runs, but not of a blocking one that has yet to return.
pub(super) fn take_turn<R>(shared: &Shared<'_>, work: Option<Key>, run: impl FnOnce() -> R) -> R {
    struct Turn<'a, 's>(&'a Shared<'s>, Key);
    impl Drop for Turn<'_, '_> {
        fn drop(&mut self) {
            self.0.with(|state| state.ledger.entries[self.1].is_busy = false);
        }
    }
    let Some(work) = work else { return run() };
    while shared.with(|state| mem::replace(&mut state.ledger.entries[work].is_busy, true)) {
        platform::let_others_run();
    }
    let _turn = Turn(shared, work);
    run()
}
