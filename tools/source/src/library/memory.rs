//! The host's own use of memory: `malloc`, `free`, and reads and writes through pointers.

use aclguard_checker::sources::{Source, Trust};
use aclguard_checker::vendor::{Callee, Invocation};
use aclguard_core::internal::{Call, Operand, Pointer};
use aclguard_hal::table::ObjectKind;

use super::acl::plain;
use super::handles::Made;
use crate::board::{self, Evidence};
use crate::machine::heap::{Address, Value};
use crate::machine::{CallSite, Machine, Passed, Stage};
use crate::texts::Position;

/// No task uses bytes this far out, so an access there is judged only by the buffer that it is in.
const UNKNOWN_OFFSET: u64 = 1 << 62;

impl Machine<'_> {
    pub fn malloc(&mut self, size: &Value, site: CallSite<'_>) -> Value {
        self.set_site(site.at, site.receiver.map(str::to_owned), Trust::Escaped);
        let (multiple, unit) = self.allocation_in_units(size).unzip();
        let size = plain(&size.int().or(multiple).map_or(Value::None, Value::Int));
        let pointer = self.make_call(&Invocation::new("malloc", Callee::Malloc, vec![size]), &[]);
        if let Value::Address(address) = pointer {
            let made = self.world.acl.note_made(address.base, ObjectKind::PageableMemory);
            (made.is_pageable, made.unit) = (true, unit);
        }
        pointer
    }

    pub fn free(&mut self, pointer: &Value, at: Position) {
        let is_kept = self.world.stage == Stage::Surrounding;
        let Some(made) = self.world.acl.made(pointer).filter(|_| !is_kept) else { return };
        // What a program does with ordinary memory alone is not ours to judge.
        let trust = match (made.is_pageable, made.is_foreign) {
            (true, _) => Trust::Escaped,
            (_, true) => Trust::Foreign,
            _ => Trust::Full,
        };
        self.set_site(at, None, trust);
        self.make_call(&Invocation::new("free", Callee::Free, vec![plain(pointer)]), &[]);
    }

    /// Tells the validator that the CPU uses these bytes now.
    pub fn touch(&mut self, address: Address, size: Option<u64>, write: bool, at: Position) {
        let (acl, value) = (&self.world.acl, Value::Address(address));
        let Some(made) = acl.made(&value).filter(|it| it.kind.is_memory()) else { return };
        let is_shared = !made.is_pageable || made.was_queued;
        // A use of ordinary memory is not ours to judge, but may show that a copy stood for a wait.
        let trust = if made.is_pageable { Trust::Escaped } else { Trust::Foreign };
        let is_repeat = acl.last_touch == Some((address, write, acl.last_token));
        if is_shared && !is_repeat && size != Some(0) {
            let offset = address.offset.unwrap_or(UNKNOWN_OFFSET);
            let pointer = Pointer::At { base: address.base, offset };
            self.set_site(at, None, trust);
            self.weigh_run_mode(address.base);
            self.play(&Call::Visit(Operand { pointer, size, write }));
            self.world.acl.last_touch = Some((address, write, self.world.acl.last_token));
        }
    }

    /// A function out of sight may read the pinned memory that it is given. One that also gets a
    /// stream or an event can order its use.
    pub fn read_unseen(&mut self, arguments: &[Passed], at: Position) {
        let pointers: Vec<_> = arguments.iter().map(|it| self.raw_pointer(&it.value)).collect();
        let is_plain = |it: &Value| match it {
            Value::Address(_) => self.world.acl.made(it).is_some_and(|made| made.kind.is_memory()),
            _ => !self.heap.guesses.is_outside(it),
        };
        if !pointers.iter().all(is_plain) {
            return;
        }
        for value in pointers {
            let is_pinned =
                |it: &&Made| it.kind == ObjectKind::PinnedMemory && it.was_queued && !it.is_dead;
            if let (Some(_), Some(pointer)) =
                (self.world.acl.made(&value).filter(is_pinned), plain(&value).arg().pointer())
            {
                self.set_source(
                    at,
                    Source { trust: Trust::Foreign, is_doubtful: true, ..Source::default() },
                );
                self.play(&Call::Visit(Operand { pointer, size: None, write: false }));
            }
        }
    }

    /// Notes a condition that is about to be followed, in case it stands for the run mode.
    pub fn note_condition(&mut self, condition: Position, is_guess: bool) {
        let acl = &mut self.world.acl;
        let is_answered = acl.has_asked_run_mode && !is_guess;
        let noted =
            if is_answered { &mut acl.has_heeded_run_mode } else { &mut acl.has_guessed_run_mode };
        if !*noted {
            let contents = &self.program.texts[condition.file].contents;
            let text = contents.get(condition.start as usize..condition.end as usize);
            *noted = text.is_some_and(board::tests_run_mode);
        }
    }

    /// A program that branches on the runtime's answer is for both kinds of machine.
    pub fn may_be_for_board(&self) -> bool {
        let (acl, player) = (&self.world.acl, &self.vendor.borrow().player);
        let is_suggested = self.program.board == Evidence::Suggests || player.is_board_chip_given();
        // The code around a fragment may have asked, and stored the answer in any flag.
        let was_asked_elsewhere =
            self.world.is_fragment && self.program.asks_run_mode && !acl.has_asked_run_mode;
        let may_be_board = acl.has_guessed_run_mode
            || was_asked_elsewhere
            || self.program.board == Evidence::Proves
            || (is_suggested && !acl.has_heeded_run_mode);
        may_be_board && !player.is_run_mode_given()
    }

    fn weigh_run_mode(&mut self, base: u64) {
        let (acl, may_be_board) = (&self.world.acl, self.may_be_for_board());
        self.vendor.borrow_mut().player.doubts_run_mode = may_be_board
            // The program may map the host's memory to a reserved range too.
            || acl.made.get(&base).is_some_and(|made| made.kind == ObjectKind::Memory);
    }

    /// A function of the standard library reads or writes through the pointer.
    pub(super) fn use_bytes(&mut self, pointer: &Value, size: &Value, write: bool, at: Position) {
        let pointer = self.raw_pointer(pointer);
        if let Value::Address(address) = pointer {
            self.touch(address, size.int().map(|size| size as u64), write, at);
        }
        if write {
            self.overwrite(&pointer);
        }
    }
}
