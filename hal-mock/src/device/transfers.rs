//! Who may touch which memory: releases, copies, fills and the accesses of kernels.

use std::time::Duration;

use aclguard_hal::chips::Product;

use super::cost;
use super::heap::BlockId;
use crate::prelude::*;

/// The vendor leaves addresses to the driver, so a blocking call fails with the driver's code.
const BAD_ADDRESS: AclCode = AclCode::RT_DRV_INTERNAL_ERROR;
const TRANSFER_FAULT: AclCode = AclCode::RT_SYS_DMA;

/// The arguments of a copy of at least one byte.
#[derive(Clone, Copy)]
pub(crate) struct CopyRequest {
    pub dst: *mut u8,
    pub src: *const u8,
    pub count: usize,
    pub kind: CopyKind,
}

impl CopyRequest {
    /// Whether it is labelled an upload or a download, and has a device side, whichever way round.
    fn crosses_the_bus(self, sides: [Side; 2]) -> bool {
        matches!(self.kind, CopyKind::HostToDevice | CopyKind::DeviceToHost) && any_on_device(sides)
    }
}

/// What became of an asynchronous copy.
#[derive(PartialEq, Eq)]
pub(crate) enum Queueing {
    Queued,
    /// It uses pageable memory, so the caller has to drain the stream and then copy.
    MustBlock,
}

/// One side of a transfer, in bounds when it was looked up.
#[derive(Clone, Copy)]
pub(crate) struct Side {
    pointer: *mut u8,
    /// `None` for pageable memory, which only the caller can vouch for.
    owner: Option<(BlockId, Pool)>,
}

// SAFETY: only sides within the mock's allocations are queued, and each use is under the lock, after
// a check that the allocation is still live.
unsafe impl Send for Side {}

impl Side {
    fn device(self) -> Option<i32> {
        match self.owner {
            Some((_, Pool::Device(device))) => Some(device),
            Some((_, Pool::Pinned)) | None => None,
        }
    }
}

#[derive(Clone)]
pub(crate) enum Transfer {
    Copy { dst: Side, src: Side, count: usize },
    Fill { dst: Side, value: u8, count: usize },
}

impl Transfer {
    pub(super) fn cost(&self) -> Duration {
        let (Self::Copy { count, .. } | Self::Fill { count, .. }) = self;
        cost::transfer(*count)
    }
}

/// The calls. Those that take a pointer are unsafe because the mock may take it for pageable memory.
impl State {
    pub fn free(&mut self, address: usize, pinned: bool) -> Outcome {
        let failure = match self.heap.pool_at(address) {
            Some(pool) if (pool == Pool::Pinned) == pinned => {
                self.sharing.withdraw_allocation(address, &self.heap);
                self.memory_pools.forget(address);
                self.heap.free(address);
                return Ok(());
            }
            Some(pool) => {
                let code = if pinned { AclCode::RT_PARAM_INVALID } else { BAD_ADDRESS };
                Failure::new(code, format!("{address:#x} is in {pool}"))
            }
            None => Failure::new(BAD_ADDRESS, format!("no live allocation starts at {address:#x}")),
        };
        self.invalid_release(failure)
    }

    /// # Safety
    ///
    /// As for `Memory::memcpy`.
    pub unsafe fn copy_now(&mut self, request: CopyRequest) -> Outcome {
        self.check_may_block()?;
        let transfer = self.sides(request).and_then(|[dst, src]| {
            // The vendor ignores the kind here, so a download labelled as an upload works.
            if !request.crosses_the_bus([dst, src]) {
                self.check_labels(request, [dst, src])?;
            }
            Ok(Transfer::Copy { dst, src, count: request.count })
        });
        self.transfer_now(transfer)
    }

    /// # Safety
    ///
    /// As for `Memory::memcpy_async`.
    pub unsafe fn queue_copy(
        &mut self,
        request: CopyRequest,
        stream: Option<RawStream>,
    ) -> Outcome<Queueing> {
        let handle = self.live_stream(stream)?;
        let task = match self.sides(request) {
            Ok(sides @ [dst, src]) => match self.check_labels(request, sides) {
                Err(reason) if request.crosses_the_bus(sides) => {
                    return fail(AclCode::RT_PARAM_INVALID, reason);
                }
                Err(reason) => transfer_fault(reason),
                Ok(()) if self.run_mode == RunMode::Host && !any_on_device(sides) => {
                    let reason = "a stream cannot copy from host memory to host memory";
                    return fail(AclCode::RT_FEATURE_NOT_SUPPORT, reason);
                }
                Ok(()) if dst.owner.is_none() || src.owner.is_none() => {
                    let reason = "a copy of pageable memory cannot be captured";
                    require(self.capture_of(handle).is_none(), AclCode::RT_PARAM_INVALID, reason)?;
                    return Ok(Queueing::MustBlock);
                }
                Ok(()) => Task::Transfer(Transfer::Copy { dst, src, count: request.count }),
            },
            Err(reason) => transfer_fault(reason),
        };
        self.enqueue(self.launch_stream(Some(handle))?, task).map(|_| Queueing::Queued)
    }

    /// # Safety
    ///
    /// As for `Memory::memset`.
    pub unsafe fn fill_now(&mut self, dst: *mut u8, value: u8, count: usize) -> Outcome {
        self.check_may_block()?;
        let transfer = self.side(dst, count).and_then(|dst| {
            self.check_reachable(dst)?;
            Ok(Transfer::Fill { dst, value, count })
        });
        self.transfer_now(transfer)
    }

    /// # Safety
    ///
    /// As for `Memory::memset_async`.
    pub unsafe fn queue_fill(
        &mut self,
        dst: *mut u8,
        value: u8,
        count: usize,
        stream: Option<RawStream>,
    ) -> Outcome {
        let handle = self.launch_stream(stream)?;
        let task = match self.side(dst, count) {
            Ok(dst) if dst.device().is_none() => {
                return self.transfer_now(Ok(Transfer::Fill { dst, value, count }));
            }
            Ok(dst) => Task::Transfer(Transfer::Fill { dst, value, count }),
            Err(reason) => transfer_fault(reason),
        };
        self.enqueue(handle, task).map(drop)
    }

    /// A pointer to `size` bytes that a kernel on `stream` may use while the lock is held.
    pub fn kernel_memory(
        &self,
        stream: RawStream,
        address: usize,
        size: usize,
    ) -> Result<*mut u8, String> {
        // Whoever destroyed the stream takes its work to be over.
        let device = self.stream(self.client_of(stream)).map_err(|failure| failure.reason)?.device;
        self.allocated_memory(device, address, size)
    }

    /// A pointer to `size` bytes, at least one, that `device` may use while the lock is held.
    pub(super) fn device_memory(
        &self,
        device: i32,
        address: usize,
        size: usize,
    ) -> Result<*mut u8, String> {
        self.lent_memory(address, size)
            .map_or_else(|| self.allocated_memory(device, address, size), Ok)
    }

    fn allocated_memory(
        &self,
        device: i32,
        address: usize,
        size: usize,
    ) -> Result<*mut u8, String> {
        let found = self.heap.find(address, size)?.ok_or_else(|| not_on_device(address))?;
        let reachable = match found.pool {
            Pool::Device(owner) => self.reaches(device, owner),
            Pool::Pinned => self.run_mode == RunMode::Device || found.is_registered,
        };
        if !reachable {
            return Err(format!("device {device} cannot reach {address:#x} in {}", found.pool));
        }
        Ok(found.pointer)
    }
}

/// Looking addresses up, and moving the bytes.
impl State {
    fn sides(&self, request: CopyRequest) -> Result<[Side; 2], String> {
        let CopyRequest { dst, src, count, .. } = request;
        Ok([self.side(dst, count)?, self.side(src.cast_mut(), count)?])
    }

    fn side(&self, pointer: *mut u8, count: usize) -> Result<Side, String> {
        let Some(found) = self.heap.find(pointer.addr(), count)? else {
            return Ok(Side { pointer, owner: None });
        };
        // Where the CPU has access, the pointer may come from a borrow that going round it would
        // invalidate. Elsewhere it is a mere address, and need not be usable.
        let cpu_has_access = found.pool == Pool::Pinned || self.run_mode == RunMode::Device;
        let is_same = found.pointer.addr() == pointer.addr();
        let pointer = if cpu_has_access && is_same { pointer } else { found.pointer };
        Ok(Side { pointer, owner: Some((found.block, found.pool)) })
    }

    /// An unknown address that the copy's kind calls device memory is stale or wild, not pageable.
    fn check_labels(&self, request: CopyRequest, [dst, src]: [Side; 2]) -> Result<(), String> {
        match request.kind {
            CopyKind::HostToHost => Ok(()),
            CopyKind::HostToDevice => self.check_reachable(dst),
            CopyKind::DeviceToHost => self.check_reachable(src),
            _ => self.check_reachable(dst).and_then(|()| self.check_reachable(src)),
        }
    }

    /// Only an application on the chip may pass its own memory as the device's.
    fn check_reachable(&self, side: Side) -> Result<(), String> {
        if side.owner.is_none() && self.run_mode == RunMode::Host {
            return Err(not_on_device(side.pointer.addr()));
        }
        Ok(())
    }

    fn transfer_now(&mut self, transfer: Result<Transfer, String>) -> Outcome {
        let cost =
            transfer.and_then(|transfer| self.move_bytes(&transfer).map(|()| transfer.cost()));
        let cost = cost.map_err(|reason| Failure::new(BAD_ADDRESS, reason))?;
        self.advance_to(self.now.saturating_add(cost));
        // A stream may be waiting for a word that was just written.
        self.note_progress();
        Ok(())
    }

    pub(super) fn run_transfer(&self, transfer: &Transfer) -> Outcome {
        self.move_bytes(transfer).map_err(|reason| Failure::new(TRANSFER_FAULT, reason))
    }

    fn move_bytes(&self, transfer: &Transfer) -> Result<(), String> {
        match *transfer {
            Transfer::Copy { dst, src, count } => {
                self.check_live(dst)?;
                self.check_live(src)?;
                self.check_peer_copy(dst, src)?;
                // SAFETY: each side is in bounds of a live allocation, or is pageable memory for which
                // the caller of the call in progress vouches. They may overlap.
                unsafe { dst.pointer.copy_from(src.pointer, count) }
            }
            Transfer::Fill { dst, value, count } => {
                self.check_live(dst)?;
                // SAFETY: as for a copy.
                unsafe { dst.pointer.write_bytes(value, count) }
            }
        }
        Ok(())
    }

    fn check_live(&self, side: Side) -> Result<(), String> {
        match side.owner {
            Some((block, _)) if !self.heap.is_live(block) => {
                Err(format!("{:#x} was freed while the task was queued", side.pointer.addr()))
            }
            Some(_) | None => Ok(()),
        }
    }

    fn check_peer_copy(&self, dst: Side, src: Side) -> Result<(), String> {
        match (src.device(), dst.device()) {
            (Some(from), Some(to))
                if !self.product.is_some_and(Product::copies_between_devices_freely)
                    && !self.reaches(from, to)
                    && !self.reaches(to, from) =>
            {
                Err(format!("devices {from} and {to} have no peer access"))
            }
            _ => Ok(()),
        }
    }
}

fn any_on_device(sides: [Side; 2]) -> bool {
    sides.iter().any(|side| side.device().is_some())
}

fn transfer_fault(reason: String) -> Task {
    Task::Fault(Failure::new(TRANSFER_FAULT, reason))
}

fn not_on_device(address: usize) -> String {
    format!("{address:#x} is not device memory")
}
