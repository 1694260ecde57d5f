//! Operations between ranks as tasks. Each holds its stream until the other ranks have done their parts.

use std::collections::{BTreeMap, VecDeque};
use std::slice;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant, SystemTime};

use aclguard_hal::table::hccl::{BAD_ARGUMENT, RUNTIME, TIMEOUT};
use aclguard_hal::table::known;

use super::cost;
use crate::prelude::*;
use crate::ranks::{Leg, Part, Presence, REMOTE, Seat};

/// What a wait returns for a stream whose operation has failed.
const TASK_FAULT: AclCode = AclCode(known("ACL_ERROR_RT_FFTS_PLUS_TIMEOUT") as i32);
/// The vendor's default limit, which also holds while other ranks work.
const LONGEST_WAIT: Duration = Duration::from_secs(1836);
/// Signs of life are given and looked for this often.
const PULSE: Duration = Duration::from_millis(20);

/// The calls of a thread between `HcclGroupStart` and `HcclGroupEnd`.
#[derive(Default)]
pub(crate) struct Batch {
    pub depth: u32,
    /// Each with how long it waits for the others.
    pub joins: Vec<(Arc<Seat>, Duration)>,
    pub parts: BTreeMap<RawStream, Vec<Part>>,
}

#[derive(Default)]
pub(crate) struct Exchanges {
    pub batches: PerThread<Batch>,
    /// What `HcclSetConfig` was given.
    pub is_deterministic: i32,
    /// Why the latest operation failed, until that has been told.
    pub fault: Option<String>,
    running: BTreeMap<RawStream, Running>,
    seats: Vec<Weak<Seat>>,
    /// The time of the latest work here or, while we wait for them, on other ranks.
    last_work: Option<SystemTime>,
    last_progress: Option<Instant>,
}

struct Running {
    parts: Vec<Progress>,
    bytes: usize,
    began: SystemTime,
    last_look: Instant,
}

struct Progress {
    /// Its sends are those that have not been taken yet.
    part: Part,
    /// They are taken in the order of the ranks, so that every rank rounds alike.
    awaited: VecDeque<Leg>,
    totals: Option<Vec<u8>>,
}

impl Progress {
    fn is_done(&self) -> bool {
        self.awaited.is_empty() && self.part.sends.is_empty()
    }

    fn peers(&self) -> impl Iterator<Item = u32> {
        self.awaited.iter().chain(&self.part.sends).map(|leg| leg.peer)
    }
}

impl Exchanges {
    pub fn add_seat(&mut self, seat: &Arc<Seat>) {
        self.seats.retain(|seat| seat.strong_count() > 0);
        self.seats.push(Arc::downgrade(seat));
    }

    /// A rank that runs tasks is slow, and not missing.
    pub(super) fn note_work(&mut self) {
        if !self.seats.is_empty() {
            self.show_work(SystemTime::now());
        }
    }

    fn show_work(&mut self, time: SystemTime) {
        if self.last_work.is_none_or(|shown| shown + PULSE < time) {
            self.last_work = Some(time);
            self.seats.iter().filter_map(Weak::upgrade).for_each(|seat| seat.show_work(time));
        }
    }

    /// When an operation last got further, if one waits for other ranks.
    pub fn waiting_since(&self) -> Option<Instant> {
        self.last_progress.filter(|_| !self.running.is_empty())
    }

    /// Gives up the stream's running operation. Returns whether it had one.
    pub(super) fn abandon(&mut self, stream: RawStream) -> bool {
        let Some(running) = self.running.remove(&stream) else { return false };
        for Progress { part, .. } in running.parts.iter().filter(|it| !it.is_done()) {
            let reason = format!("rank {} dropped its {}", part.seat.rank, part.function.name());
            part.seat.fail(Failure::new(REMOTE, reason));
        }
        true
    }
}

impl Task {
    /// Ranks pair their operations in the order in which their hosts queue or replay them.
    pub(super) fn take_turn_among_ranks(&mut self) {
        if let Self::Exchange(parts) = self {
            parts.iter_mut().for_each(Part::take_turn);
        }
    }
}

impl State {
    fn exchanged_memory(&self, stream: RawStream, part: &Part, leg: &Leg) -> Outcome<*mut u8> {
        if leg.size == 0 {
            return Ok(std::ptr::dangling_mut());
        }
        self.kernel_memory(stream, leg.address, leg.size).map_err(|reason| {
            let (function, rank) = (part.function.name(), part.seat.rank);
            Failure::new(RUNTIME, format!("{function} used a bad address on rank {rank}: {reason}"))
        })
    }

    fn post(&self, stream: RawStream, part: &Part) -> Outcome {
        part.seat.check()?;
        for same in
            part.sends.chunk_by(|one, next| (one.address, one.size) == (next.address, next.size))
        {
            let memory = self.exchanged_memory(stream, part, &same[0])?;
            // SAFETY: the lock keeps those bytes valid.
            let bytes = unsafe { slice::from_raw_parts(memory, same[0].size) };
            part.seat.post(same.iter().map(|leg| &*leg.letter), &part.heading, bytes)?;
        }
        Ok(())
    }

    pub(super) fn start_exchange(&mut self, stream: RawStream, parts: Vec<Part>) {
        let posted =
            parts.iter().try_for_each(|it| self.post(stream, it).map_err(|why| it.seat.fail(why)));
        let bytes = parts
            .iter()
            .flat_map(|it| &it.receives)
            .map(|leg| leg.size)
            .fold(0, usize::saturating_add);
        let begin = |mut part: Part| Progress {
            awaited: std::mem::take(&mut part.receives).into(),
            part,
            totals: None,
        };
        let (parts, now) = (parts.into_iter().map(begin).collect(), Instant::now());
        self.exchanges
            .running
            .insert(stream, Running { parts, bytes, began: SystemTime::now(), last_look: now });
        self.exchanges.last_progress = Some(now);
        if let Err(failure) = posted {
            self.fail_exchange(stream, failure);
        }
    }

    fn fail_exchange(&mut self, stream: RawStream, Failure { reason, .. }: Failure) {
        self.exchanges.abandon(stream);
        self.exchanges.fault = Some(reason.clone());
        self.end_task(stream, cost::TASK, fail(TASK_FAULT, reason));
    }

    /// Takes the letters that have come. Returns whether the operation got further.
    fn collect(&self, stream: RawStream, progress: &mut Progress) -> Outcome<bool> {
        let before = progress.peers().count();
        let Progress { part, awaited, totals } = progress;
        while let Some(leg) = awaited.front()
            && let Some((heading, mut bytes)) = part.seat.read(&leg.letter)?
        {
            let (own, other, size) = (part.seat.rank, leg.peer, bytes.len());
            let reason =
                format_args!("rank {own} makes {}, and rank {other} {heading}", part.heading);
            require(heading == part.heading, BAD_ARGUMENT, reason)?;
            let reason = format_args!(
                "rank {other} sends {size} bytes to rank {own}, which takes {}",
                leg.size
            );
            require(size == leg.size, BAD_ARGUMENT, reason)?;
            if let Some((reduction, mut earlier)) = part.reduction.zip(totals.take()) {
                reduction.apply(&mut earlier, &bytes);
                bytes = earlier;
            }
            if part.reduction.is_some() && awaited.len() > 1 {
                *totals = Some(bytes);
            } else {
                let memory = self.exchanged_memory(stream, part, leg)?;
                // SAFETY: the lock keeps as many bytes valid as the letter has.
                unsafe { memory.copy_from(bytes.as_ptr(), size) };
            }
            part.seat.accept(&leg.letter)?;
            awaited.pop_front();
        }
        part.sends.retain(|leg| part.seat.is_unread(&leg.letter));
        Ok(progress.peers().count() < before)
    }

    /// Fails if a rank that the operation needs has ended, or has done nothing for too long.
    fn look_for_peers(
        &mut self,
        stream: RawStream,
        progress: &mut Progress,
        began: SystemTime,
    ) -> Outcome {
        let (seat, function) = (Arc::clone(&progress.part.seat), progress.part.function.name());
        let presences: Vec<_> = (0..seat.size).map(|rank| seat.presence(rank)).collect();
        // A rank may have done its part just before it went.
        self.collect(stream, progress)?;
        let gone = progress.peers().find(|&peer| presences[peer as usize] == Presence::Gone);
        let Some(peer) =
            gone.or(progress.peers().find(|&peer| peer != seat.rank)).or(progress.peers().next())
        else {
            return Ok(());
        };
        seat.check()?;
        let waiter = format!("rank {} waits in {function} for rank {peer}", seat.rank);
        require(gone.is_none(), REMOTE, format_args!("{waiter}, which has ended"))?;
        let worked = |it: &Presence| if let Presence::Here(time) = it { Some(*time) } else { None };
        let last_work = presences.iter().filter_map(worked).fold(began, SystemTime::max);
        // Those who wait for us on other communicators then wait as long as we do.
        self.exchanges.show_work(last_work);
        let is_over = |since: SystemTime, limit| since.elapsed().is_ok_and(|it| it > limit);
        let is_late =
            is_over(last_work, seat.patience) || is_over(began, seat.patience.max(LONGEST_WAIT));
        require(
            !is_late,
            TIMEOUT,
            format_args!("{waiter}, which has not come after {:?}", seat.patience),
        )
    }

    fn advance(&mut self, stream: RawStream, running: &mut Running) -> Outcome {
        let looks = running.last_look.elapsed() > PULSE;
        for progress in running.parts.iter_mut().filter(|it| !it.is_done()) {
            let mut step = || {
                if self.collect(stream, progress)? {
                    self.exchanges.last_progress = Some(Instant::now());
                } else if looks {
                    running.last_look = Instant::now();
                    self.look_for_peers(stream, progress, running.began)?;
                }
                Ok(())
            };
            step().map_err(|failure| progress.part.seat.fail(failure))?;
        }
        Ok(())
    }

    /// Takes each running operation as far as it can go. Returns the stream of the first that ends.
    pub(super) fn advance_exchanges(&mut self) -> Option<RawStream> {
        for stream in Vec::from_iter(self.exchanges.running.keys().copied()) {
            let mut running = self.exchanges.running.remove(&stream)?;
            let outcome = self.advance(stream, &mut running);
            if outcome.is_ok() && running.parts.iter().all(Progress::is_done) {
                self.end_task(stream, cost::transfer(running.bytes), Ok(()));
                return Some(stream);
            }
            self.exchanges.running.insert(stream, running);
            if let Err(failure) = outcome {
                self.fail_exchange(stream, failure);
                return Some(stream);
            }
        }
        None
    }
}
