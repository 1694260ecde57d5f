//! Variables and arrays of the program's that a task writes when it runs, such as a JPEG's length.
//!
//! The validator orders only memory that it has seen allocated, so each gets some that stands for it.

use aclguard_core::internal::{Call, Family};
use aclguard_hal::table::ObjectKind;

use crate::machine::Machine;
use crate::machine::heap::{Address, Cell, Value};
use crate::texts::Position;

impl Machine<'_> {
    /// The memory that stands for what the pointer points to, unless that is not the program's own.
    pub(super) fn follow_late_output(&mut self, pointer: &Value, at: Position) -> Option<Value> {
        if let Value::Element(bytes, 0) = pointer
            && let Some(array) = self.world.acl.arrays.get(bytes).cloned()
        {
            // From now on the array is like one that `ptr_to_numpy` made.
            let view = self.heap.pointee(&array);
            if self.heap.field(view, "*").is_none() {
                let name = self.heap.home_of(&array).and_then(|cell| self.heap.label(cell));
                let memory = self.memory_for_output(name, at)?;
                self.heap.set_field(view, "*", Value::Address(memory));
            }
            return self.heap.field_value(view, "*");
        }
        if !matches!(pointer, Value::Pointer(_) | Value::Element(..) | Value::Object(_)) {
            return None;
        }
        let cell = self.pointee_cell(pointer)?;
        if !self.world.acl.late_outputs.contains_key(&cell) {
            let memory = self.memory_for_output(self.heap.label(cell), at)?;
            self.world.acl.late_outputs.insert(cell, memory);
        }
        self.overwrite(&Value::Pointer(cell));
        self.world.acl.late_outputs.get(&cell).copied().map(Value::Address)
    }

    fn memory_for_output(&mut self, name: Option<String>, at: Position) -> Option<Address> {
        let allocate = Call::Allocate { family: Family::Pageable, size: None, padded: false };
        let base = self.assume(&allocate, at, name)?;
        self.world.acl.note_made(base, ObjectKind::PageableMemory);
        Some(Address::at(base, None))
    }

    pub fn has_late_outputs(&self) -> bool {
        !self.world.acl.late_outputs.is_empty()
    }

    /// The program reads or writes this variable now.
    pub fn use_variable(&mut self, cell: Cell, write: bool, at: Position) {
        if let Some(&memory) = self.world.acl.late_outputs.get(&cell) {
            self.touch(memory, None, write, at);
        }
    }
}
