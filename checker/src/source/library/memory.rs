//! The host's own use of memory: `malloc`, `free`, and reads and writes through pointers.

use aclguard_core::internal::{Call, Operand};
use aclguard_hal::table::Role;

use super::acl::plain;
use crate::source::machine::heap::{Address, Value};
use crate::source::machine::{CallSite, Machine};
use crate::source::texts::Position;
use crate::sources::Trust;
use crate::vendor::{Callee, Invocation};

impl Machine<'_> {
    pub fn malloc(&mut self, size: &Value, site: CallSite<'_>) -> Value {
        self.stand_at(site.at, site.receiver.map(str::to_owned), Trust::Excused);
        let size = plain(&size.int().map_or(Value::None, Value::Int));
        let pointer = self.make_call(&Invocation::new("malloc", Callee::Malloc, vec![size]), &[]);
        if let Value::Address(address) = pointer {
            self.world.acl.note_made(address.base, Role::Memory).is_pageable = true;
        }
        pointer
    }

    pub fn free(&mut self, pointer: &Value, at: Position) {
        let Some(made) = self.world.acl.made(pointer) else { return };
        // What a program does with ordinary memory alone is not ours to judge.
        let trust = match (made.is_pageable, made.is_foreign) {
            (true, _) => Trust::Excused,
            (_, true) => Trust::Foreign,
            _ => Trust::Full,
        };
        self.stand_at(at, None, trust);
        self.make_call(&Invocation::new("free", Callee::Free, vec![plain(pointer)]), &[]);
    }

    /// Tells the validator that the CPU uses these bytes now.
    pub fn touch(&mut self, address: Address, size: Option<u64>, write: bool, at: Position) {
        let (acl, value) = (&self.world.acl, Value::Address(address));
        let is_shared =
            acl.made(&value).is_some_and(|it| it.role == Role::Memory && !it.is_pageable);
        let is_repeat = acl.last_touch == Some((address, write, acl.last_token));
        if let Some(pointer) =
            plain(&value).arg().pointer().filter(|_| is_shared && !is_repeat && size != Some(0))
        {
            self.stand_at(at, None, Trust::Foreign);
            self.play(&Call::Visit(Operand { pointer, size, write }));
            self.world.acl.last_touch = Some((address, write, self.world.acl.last_token));
        }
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
