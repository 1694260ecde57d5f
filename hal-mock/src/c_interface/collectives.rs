//! HCCL's communicators and operations.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::time::Duration;

use aclguard_hal::table::hccl::{BAD_ARGUMENT, NOT_SUPPORTED};

use super::Handle;
use crate::device::Batch;
use crate::prelude::*;
use crate::ranks::Seat;
pub use crate::ranks::{Request, Venue};

/// One rank's end of a communicator.
#[derive(Clone)]
pub struct Communicator {
    seat: Arc<Seat>,
    name: String,
}

impl Communicator {
    pub fn rank(&self) -> u32 {
        self.seat.rank
    }

    pub fn size(&self) -> u32 {
        self.seat.size
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The code of the first failure on any rank, or 0.
    pub fn error(&self) -> AclCode {
        self.seat.check().map_or_else(|failure| failure.code, |()| AclCode::SUCCESS)
    }
}

/// How a rank finds the others.
pub enum Meeting<'a> {
    RootInfo(&'a [u8]),
    /// A number that stands for the contents of a rank table.
    Table(u64),
    /// The whole, the ranks of it that take part, and the program's number for them.
    Subset(Handle<Communicator>, &'a [u32], u64),
}

impl State {
    /// Hands `change` the calling thread's batch, if it has begun one.
    fn change_batch(&mut self, change: impl FnOnce(&mut Batch)) -> bool {
        let mut batch = self.exchanges.batches.replace(None);
        let is_open = batch.as_mut().map(change).is_some();
        self.exchanges.batches.replace(batch);
        is_open
    }
}

#[doc(hidden)]
impl MockNpu {
    pub fn communicator(&self, handle: Handle<Communicator>) -> Outcome<Communicator> {
        self.descriptor(handle, |it| it.clone())
            .or_else(|_| fail(BAD_ARGUMENT, format!("{:#x} is not a live communicator", handle.0)))
    }

    fn create_communicator(
        &self,
        seat: Arc<Seat>,
        name: Option<String>,
    ) -> Outcome<Handle<Communicator>> {
        self.shared.with(|state| state.exchanges.add_seat(&seat));
        self.create_descriptor(Communicator { name: name.unwrap_or_else(|| seat.name()), seat })
    }

    /// Blocks until all ranks have joined, unless they are a subset or the call is in a group.
    pub fn join_ranks(
        &self,
        venue: &Venue,
        meeting: &Meeting<'_>,
        (rank, size): (u32, u32),
        name: Option<String>,
    ) -> Outcome<Handle<Communicator>> {
        self.current_device()?;
        let seat = Arc::new(match *meeting {
            Meeting::RootInfo(info) => Seat::by_root_info(info, rank, size, venue)?,
            Meeting::Table(table) => Seat::by_table(table, rank, size, venue)?,
            Meeting::Subset(whole, ranks, number) => {
                let subset =
                    BuildHasherDefault::<DefaultHasher>::default().hash_one((ranks, number));
                let seat = self.communicator(whole)?.seat.in_subset(subset, rank, size)?;
                return self.create_communicator(Arc::new(seat), name);
            }
        });
        let put_off = |batch: &mut Batch| batch.joins.push((Arc::clone(&seat), venue.joining));
        if !self.shared.with(|state| state.change_batch(put_off)) {
            seat.await_others(venue.joining)?;
        }
        self.create_communicator(seat, name)
    }

    /// Makes all ranks of a communicator, one on each device.
    pub fn join_all(&self, venue: &Venue, devices: &[i32]) -> Outcome<Vec<Handle<Communicator>>> {
        require(!devices.is_empty(), BAD_ARGUMENT, "no device is named")?;
        devices.iter().try_for_each(|&device| self.check_device(device))?;
        let (folder, size) = (venue.new_folder(), devices.len() as u32);
        let seats = (0..size).map(|rank| Seat::take(folder.clone(), rank, size, venue.running));
        let seats = seats.collect::<Outcome<Vec<_>>>()?;
        seats.into_iter().map(|seat| self.create_communicator(Arc::new(seat), None)).collect()
    }

    /// The other ranks see this one go once its queued and captured operations are gone too.
    pub fn leave(&self, handle: Handle<Communicator>) -> Outcome {
        // This reference outlives the lock, so the folder is not removed under it.
        let _communicator = self.communicator(handle)?;
        self.destroy_descriptor(Some(handle))
    }

    /// Queues one task for these operations, none of which waits for another.
    pub fn queue_exchange(
        &self,
        handle: Handle<Communicator>,
        requests: &[Request<'_>],
        stream: RawStream,
    ) -> Outcome {
        let seat = self.communicator(handle)?.seat;
        seat.check()?;
        let mut parts =
            requests.iter().map(|it| it.plan(Arc::clone(&seat))).collect::<Outcome<Vec<_>>>()?;
        self.shared.with(|state| {
            let stream = state.live_stream(Some(stream))?;
            if parts.is_empty()
                || state.change_batch(|it| it.parts.entry(stream).or_default().append(&mut parts))
            {
                return Ok(());
            }
            state.enqueue(stream, Task::Exchange(parts)).map(drop)
        })
    }

    pub fn start_hccl_group(&self) {
        self.shared.with(|state| {
            if !state.change_batch(|batch| batch.depth = batch.depth.saturating_add(1)) {
                state.exchanges.batches.replace(Some(Batch::default()));
            }
        });
    }

    /// The outermost end makes the group's calls.
    pub fn end_hccl_group(&self) -> Outcome {
        let joins = self.shared.with(|state| {
            let Some(mut batch) = state.exchanges.batches.replace(None) else {
                return fail(NOT_SUPPORTED, "this thread has started no group");
            };
            if let Some(depth) = batch.depth.checked_sub(1) {
                batch.depth = depth;
                state.exchanges.batches.replace(Some(batch));
                return Ok(Vec::new());
            }
            for (stream, parts) in batch.parts {
                state.enqueue(stream, Task::Exchange(parts))?;
            }
            Ok(batch.joins)
        })?;
        joins.iter().try_for_each(|(seat, patience): &(_, Duration)| seat.await_others(*patience))
    }

    /// Stores the setting `HCCL_DETERMINISTIC` if one is given, and returns it. Reductions here always are.
    pub fn hccl_determinism(&self, new: Option<i32>) -> i32 {
        self.shared.with(|State { exchanges, .. }| {
            exchanges.is_deterministic = new.unwrap_or(exchanges.is_deterministic);
            exchanges.is_deterministic
        })
    }

    /// Why an operation has failed since the last time that this was asked.
    pub fn take_rank_fault(&self) -> Option<String> {
        self.shared.with(|state| state.exchanges.fault.take())
    }
}
