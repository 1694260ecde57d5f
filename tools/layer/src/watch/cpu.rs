//! Which pages to protect from the CPU, and what a fault on one means.
//!
//! The validator says which bytes queued tasks use, and judges each access. Protection goes by
//! pages, so the bytes beside a pending transfer fault too, and are let through.

use std::collections::{HashMap, HashSet};
use std::ffi::c_int;
use std::ops::Range;

use aclguard_core::internal::{PendingUse, QueuedTask};
use aclguard_layer_judge::report::cpu_site;
use aclguard_layer_protocol::Record;
use libc::{PROT_NONE, PROT_READ};

use super::Watcher;
use crate::mock::arena::{self, OPEN};
use crate::process::Process;
use crate::threads;
use crate::trap::{self, direct};

/// Each takes some of the mappings that the system allows a process, and some time in every call.
const MOST_GUARDS: usize = 1024;
/// The work that one instruction's accesses beside pending bytes may cost, in pages protected again.
const STEP_BUDGET: usize = 1 << 14;
/// The C library's string functions read aligned blocks of up to this size.
const BLOCK: usize = 64;

/// A use of memory by the CPU, or by the kernel for it.
#[derive(Clone, Copy)]
pub struct Access {
    pub address: usize,
    pub size: usize,
    pub write: bool,
    pub instruction: usize,
    /// The code touches only the bytes that the program means.
    pub is_exact: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    /// It is still to be reported.
    Misuse,
    /// Its page is open, and is to be protected again after the instruction.
    Neighbour,
    Harmless,
    /// We have not protected that page.
    Unexplained,
}

/// Bytes that a queued task uses.
struct Guard {
    task: QueuedTask,
    addresses: Range<usize>,
    allocation: Range<usize>,
    write: bool,
    is_dense: bool,
}

#[derive(Default)]
pub struct Guards {
    pending: Vec<Guard>,
    /// The allocations in which only pages with no neighbouring bytes are protected, by their
    /// starts. The kernel may be using such bytes at any time.
    exempt: HashSet<usize>,
    /// Every allocation is exempt, as we do not see all system calls.
    exempts_all: bool,
    search: direct::Search,
    steps: HashMap<usize, usize>,
    has_overflowed: bool,
}

fn overlap(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start < other.end && other.start < one.end
}

impl Access {
    fn addresses(self) -> Range<usize> {
        self.address..self.address.saturating_add(self.size)
    }
}

impl Guard {
    /// The pages that hold no other byte of the allocation.
    fn own_pages(&self) -> Range<usize> {
        let (Range { start, end }, page) = (self.addresses.clone(), arena::page_size());
        let end =
            if end >= self.allocation.end { end.next_multiple_of(page) } else { end - end % page };
        start.next_multiple_of(page)..if self.is_dense { end } else { 0 }
    }

    fn shares_a_page(&self) -> bool {
        self.own_pages() != arena::pages_around(&self.addresses)
    }

    fn forbids(&self, access: Access) -> bool {
        (self.write || access.write) && overlap(&self.addresses, &access.addresses())
    }
}

impl Guards {
    /// The pages that are protected for a guard.
    fn pages(&self, guard: &Guard) -> Range<usize> {
        if self.exempts_all || self.exempt.contains(&guard.allocation.start) {
            guard.own_pages()
        } else {
            arena::pages_around(&guard.addresses)
        }
    }

    /// Stops protecting shared pages, if the kernel may use them without our knowing.
    fn allow_for_unseen_calls(&mut self, process: &Process) {
        let cause = if trap::has_unseen_calls() {
            Some(
                "the program uses asynchronous or vectored system calls that cannot be followed"
                    .to_owned(),
            )
        } else {
            self.search.find_new().map(|module| format!("{module} makes system calls by itself"))
        };
        let Some(cause) = cause else { return };
        self.exempts_all = true;
        self.pending.iter().for_each(|guard| self.update(&guard.addresses));
        process.channel.send(Record::Limit(format!(
            "reads of a pending download were not watched on pages that it shares with other bytes, because {cause}"
        )));
    }

    /// Protects what the guards ask for among these addresses.
    fn protect(&self, addresses: &Range<usize>) {
        let wanted = |guard: &Guard| {
            let pages = self.pages(guard);
            (guard.write, pages.start.max(addresses.start), pages.end.min(addresses.end))
        };
        let near = self.pending.iter().filter(|guard| overlap(&guard.allocation, addresses));
        let mut wanted: Vec<_> = near.map(wanted).filter(|(_, start, end)| start < end).collect();
        // The stricter protection comes last.
        wanted.sort_unstable();
        wanted.dedup();
        for (write, start, end) in wanted {
            let access: c_int = if write { PROT_NONE } else { PROT_READ };
            arena::protect(start..end, access);
        }
    }

    /// Brings the pages around these addresses up to date.
    fn update(&self, addresses: &Range<usize>) {
        let pages = arena::pages_around(addresses);
        arena::protect(pages.clone(), OPEN);
        self.protect(&pages);
    }

    fn remove(&mut self, is_chosen: impl Fn(&Guard) -> bool) {
        let removed: Vec<_> = self.pending.extract_if(.., |guard| is_chosen(guard)).collect();
        removed.iter().for_each(|guard| self.update(&guard.addresses));
    }

    /// Returns whether there was room.
    fn add(&mut self, new: Guard) -> bool {
        let is_repeat = |guard: &&mut Guard| {
            (&guard.addresses, guard.write, guard.is_dense)
                == (&new.addresses, new.write, new.is_dense)
                && new.task.follows(guard.task)
        };
        if let Some(guard) = self.pending.iter_mut().find(is_repeat) {
            guard.task = new.task;
        } else if self.pending.len() < MOST_GUARDS {
            let pages = arena::pages_around(&new.addresses);
            self.pending.push(new);
            self.protect(&pages);
        } else {
            return false;
        }
        true
    }

    fn exempt(&mut self, allocation: &Range<usize>) {
        if self.exempt.insert(allocation.start) {
            self.update(allocation);
        }
    }
}

fn allocation_at(process: &Process, address: usize) -> Option<Range<usize>> {
    let allocation = process.simulator.as_ref()?.npu.allocation_at(address)?;
    Some(allocation.start..allocation.start + allocation.size)
}

impl Watcher {
    /// The program has been given new memory.
    pub(super) fn follow_allocation(&mut self, start: usize) {
        if let Some(guards) = &mut self.guards
            && arena::holds(start)
            && !arena::is_hidden(start)
        {
            guards.remove(|guard| guard.allocation.start == start);
            guards.exempt.remove(&start);
            self.judge.validator.follow_buffer(start as u64);
        }
    }

    /// Makes the protection match the tasks that the program has not seen complete.
    pub fn protect_pending(&mut self, process: &Process) {
        let Some(guards) = &mut self.guards else { return };
        let uses = self.judge.validator.new_uses();
        guards.remove(|guard| self.judge.validator.has_seen_complete(guard.task));
        if !guards.exempts_all
            && trap::has_unseen_calls()
            && guards.pending.iter().any(Guard::shares_a_page)
        {
            guards.allow_for_unseen_calls(process);
        }
        for PendingUse { task, addresses, write, is_dense } in uses {
            let addresses = addresses.start as usize..addresses.end as usize;
            // A callback before an upload may be how the program says that the source is ready.
            let is_left_out = !write && (self.callbacks_due > 0 || self.sums_every_upload);
            let allocation = allocation_at(process, addresses.start)
                .filter(|_| !is_left_out && !self.judge.validator.has_seen_complete(task));
            let Some(allocation) = allocation else { continue };
            let addresses = addresses.start..addresses.end.min(allocation.end);
            let guard = Guard { task, addresses, allocation, write, is_dense };
            if !guards.exempts_all && guard.shares_a_page() {
                guards.allow_for_unseen_calls(process);
            }
            if !guards.add(guard) && !std::mem::replace(&mut guards.has_overflowed, true) {
                process.channel.send(Record::Limit(format!(
                    "over {MOST_GUARDS} transfers were pending at once, and the CPU was watched only on the first"
                )));
            }
        }
        if arena::close() {
            guards.protect(&(0..usize::MAX));
        }
    }

    fn is_contested(&mut self, address: usize, write: bool) -> bool {
        self.judge.validator.is_contested(address as u64, write)
    }

    pub fn judge_fault(&mut self, process: &Process, access: Access) -> Meaning {
        let Access { address, write, instruction, is_exact, .. } = access;
        if arena::is_hidden(address) {
            let is_known =
                process.simulator.as_ref().is_some_and(|it| it.npu.start_of(address).is_some());
            return if is_known { Meaning::Misuse } else { Meaning::Unexplained };
        }
        let guard = self.guards.as_ref().and_then(|guards| {
            guards.pending.iter().find(|guard| guards.pages(guard).contains(&address))
        });
        let Some(allocation) = guard.map(|guard| guard.allocation.clone()) else {
            return Meaning::Unexplained;
        };
        let block =
            address - address % BLOCK..(address - address % BLOCK + BLOCK).min(allocation.end);
        let is_meant =
            is_exact || write || block.clone().all(|byte| self.is_contested(byte, write));
        let is_contested = is_meant && self.is_contested(address, write);
        let Some(guards) = &mut self.guards else { return Meaning::Unexplained };
        if is_contested && guards.pending.iter().any(|guard| guard.forbids(access)) {
            return Meaning::Misuse;
        }
        let spent = guards.steps.entry(instruction).or_default();
        *spent += guards.pending.len();
        if is_exact && *spent <= STEP_BUDGET {
            arena::open(access.addresses());
            return Meaning::Neighbour;
        }
        guards.exempt(&allocation);
        // A page with no neighbours is still protected, though the validator allows this access.
        while let Some(index) =
            guards.pending.iter().position(|it| guards.pages(it).contains(&address))
        {
            let guard = guards.pending.swap_remove(index);
            guards.update(&guard.addresses);
        }
        Meaning::Harmless
    }

    /// The part of the call's bytes that is misused, if any. A read from a file may be short, so only
    /// its first byte is certain to be written.
    pub fn judge_system_call(&mut self, process: &Process, access: Access) -> Option<Access> {
        let certain =
            Access { size: if access.write { access.size.min(1) } else { access.size }, ..access };
        if arena::is_hidden(access.address) {
            return (certain.size > 0).then_some(Access { size: 1, ..access });
        }
        let guards = self.guards.as_mut()?;
        guards.exempt(&allocation_at(process, access.address)?);
        let guard =
            guards.pending.iter().find(|guard| certain.size > 0 && guard.forbids(certain))?;
        let address = guard.addresses.start.max(access.address);
        self.is_contested(address, access.write).then_some(Access { address, size: 1, ..access })
    }

    /// Lifts the protection that stands in the way of an access.
    pub fn allow(&mut self, process: &Process, access: Access) {
        if arena::is_hidden(access.address) {
            let allocation = allocation_at(process, access.address).unwrap_or(access.addresses());
            arena::open(allocation.start..allocation.end.max(access.addresses().end));
        } else if let Some(guards) = &mut self.guards {
            let access = Access { size: access.size.max(1), ..access };
            guards.remove(|guard| guard.forbids(access));
        }
    }

    /// Has the validator judge an access, and lets it go on. `frames` are its return addresses.
    pub fn report_access(
        &mut self,
        process: &Process,
        access: Access,
        script: Option<u64>,
        frames: &[usize],
    ) {
        let own_frame = || self.judge.reporter.symbols.get_mut().programs_frame(frames) as u64;
        let (site, Range { start, end }) =
            (cpu_site(script.unwrap_or_else(own_frame)), access.addresses());
        self.judge.visit(
            (process, threads::current()),
            site,
            start as u64..end as u64,
            access.write,
        );
        self.protect_pending(process);
        if let Some(uploads) = self.uploads.as_mut().filter(|_| access.write) {
            uploads.forget_at(access.address as u64);
        }
        self.allow(process, access);
    }
}
