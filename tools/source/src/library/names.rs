//! What findings and notes call the program's handles.

use aclguard_checker::vendor::Invocation;
use aclguard_checker::words::quoted;

use crate::prelude::*;

impl Machine<'_> {
    /// A helper or a loop may make many handles through one variable.
    pub(super) fn note_name(&mut self, base: u64, name: Option<String>) {
        let acl = &mut self.world.acl;
        let Some(earlier) = name.and_then(|name| acl.names.insert(name, base)) else { return };
        if acl.made.get(&earlier).is_some_and(|it| !it.is_dead) {
            for base in [earlier, base] {
                acl.made.entry(base).and_modify(|it| it.has_namesake = true);
            }
            self.rename_namesake(earlier);
        }
    }

    /// The result of the latest call is being stored. Through a pointer, only the cell tells where.
    pub fn name_after(&mut self, cell: Cell, Operand { value, cell: from }: &Operand) {
        let acl = &self.world.acl;
        let is_new = acl.made(value).is_some_and(|it| it.token == acl.last_token) && from.is_none();
        if let (true, Value::Address(address)) = (is_new && !self.program.is_python, value)
            && let Some(name) = self.heap.label(cell)
        {
            self.vendor.borrow_mut().player.rename(acl.last_token, name.clone());
            self.note_name(address.base, Some(name));
        }
    }

    /// Calls such a handle after the field or item that it has been stored in, if there is one by now.
    pub(super) fn rename_namesake(&mut self, base: u64) {
        let Some(made) = self.world.acl.made.get_mut(&base).filter(|it| it.has_namesake) else {
            return;
        };
        if let Some(name) = self.heap.holders.get(&base).and_then(|&cell| self.heap.label(cell)) {
            made.has_namesake = false;
            self.vendor.borrow_mut().player.rename(made.token, name);
        }
    }

    pub(super) fn note_unknown_handles(
        &mut self,
        call: &Invocation<'_>,
        arguments: &[Passed],
        at: Position,
    ) {
        for index in call.unknown_handles(false).filter(|_| self.world.stage == Stage::Checking) {
            let name = arguments.get(index).and_then(|it| self.heap.label(it.cell?));
            let words = || name.map_or(format!("argument {}", index + 1), |it| quoted(&it));
            self.vendor
                .borrow_mut()
                .player
                .summary
                .note_unknown_handle(&self.program.texts.place(at), words);
        }
    }
}
