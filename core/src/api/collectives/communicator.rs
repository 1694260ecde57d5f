//! Joining and leaving.

use core::ptr::NonNull;

use aclguard_hal::{RawCommunicator, RootInfo};

use crate::api::Context;
use crate::api::ledger::Object;
use crate::api::prelude::*;
use crate::validator::collectives::call::{CollectiveCall, Meeting};

/// One rank's end of a group of devices that work together, from [`Context::join`].
///
/// Its operations are queued through [`Stream::collectives`](crate::Stream::collectives). It may be
/// dropped at any time: it is destroyed once no task or graph uses it.
pub struct Communicator<'s, H: Hal> {
    pub(super) owner: Owner<'s, H>,
    pub(super) raw: RawCommunicator,
    rank: u32,
    size: u32,
}

impl<'s, H: Hal> Context<'s, H> {
    /// Makes what the ranks of one new communicator find each other by. One rank calls it, and hands the
    /// result to the others.
    #[track_caller]
    pub fn root_info(&self) -> Result<RootInfo> {
        self.owner.caller().query(Site::caller(), |hal| hal.collectives().root_info())
    }

    /// Joins this device to a communicator of `size` ranks as `rank`, which counts from 0. It blocks
    /// until all have joined, so each rank needs a thread or a process, and a device, of its own.
    ///
    /// `root` is trusted as a model's file is, so take its bytes only from your own ranks.
    #[track_caller]
    pub fn join(&self, root: &RootInfo, rank: u32, size: u32) -> Result<Communicator<'s, H>> {
        let site = Site::caller();
        let owner = self.owner.child(TableKind::Buffers, site)?;
        let caller = owner.caller();
        caller.shared.with(|state| state.validator.compare_own_ranks());
        let meeting = Meeting::of_root_info(&root.0);
        let call = CollectiveCall::Join { meeting, rank: Some(rank), size: Some(size) };
        // SAFETY: the root info is trusted.
        let raw = caller.call(&Call::Collective(call), site, |hal| unsafe {
            hal.collectives().join(root, rank, size)
        })?;
        let address = Address(NonNull::with_exposed_provenance(raw.0));
        owner.own(Object::Custom(address, destroy::<H>), false);
        Ok(Communicator { owner, raw, rank, size })
    }
}

/// # Safety
///
/// `caller` must point to a `Caller` of `H`. Nothing may use the communicator again, once the validator agrees.
unsafe fn destroy<H: Hal>(caller: *const (), Address(raw): Address, site: Site) -> Result<()> {
    let raw = RawCommunicator(raw.addr());
    let call = Call::Collective(CollectiveCall::Destroy(handle_of(raw.0)));
    // SAFETY: the caller's promise.
    unsafe {
        (*caller.cast::<Caller<'_, '_, H>>())
            .call(&call, site, |hal| hal.collectives().destroy_communicator(raw))
    }
}

impl<H: Hal> Communicator<'_, H> {
    /// This device's number among the ranks.
    pub fn rank(&self) -> u32 {
        self.rank
    }

    /// The number of ranks.
    pub fn size(&self) -> u32 {
        self.size
    }

    /// The vendor's handle. It stays ours, and other code must queue nothing on it.
    pub fn as_raw(&self) -> RawCommunicator {
        self.raw
    }
}

debug_as_handle!(Communicator<'_, H>, |it| it.raw.as_ptr());
