//! The structures and arrays that only HCCL takes.

use aclguard_checker::vendor;
use aclguard_core::internal::{Arg, ITEM_FIELDS};
use aclguard_hal::table::{ObjectKind, Role};

use super::acl::plain;
use crate::machine::Machine;
use crate::machine::heap::{Cell, Key, ObjectId, Value};

/// No machine has more devices, and longer batches are not followed.
const MOST_ITEMS: i64 = 64;

/// The elements of the array that receives a call's handles.
pub(super) fn receivers(values: &[vendor::Value]) -> Vec<Cell> {
    let slots = values
        .iter()
        .filter_map(|it| if let vendor::Value::Variables(slots) = it { Some(slots) } else { None });
    slots.flat_map(|slots| slots.iter().copied().map(Cell)).collect()
}

impl Machine<'_> {
    /// The cells of an array of a known, small length, or the one cell that a pointer points to.
    fn elements(&mut self, array: &Value) -> Option<Vec<Cell>> {
        match *array {
            Value::Pointer(cell) => Some(vec![cell]),
            Value::Object(id) | Value::Element(id, 0) if self.heap.list(id).is_some() => {
                let length =
                    self.heap.length(&Value::Object(id)).int().filter(|&it| it <= MOST_ITEMS)?;
                Some((0..length).map(|index| self.heap.item(id, &Value::Int(index))).collect())
            }
            _ => None,
        }
    }

    /// The fields of an `HcclSendRecvItem`, which were set by name or in braces.
    fn item_fields(&mut self, item: Option<ObjectId>) -> [Arg; ITEM_FIELDS.len()] {
        std::array::from_fn(|index| {
            let Some(id) = item else { return Arg::Unknown };
            let named = self.heap[id].parts.get(&Key::Field(ITEM_FIELDS[index].into())).copied();
            let listed = || self.heap.list(id)?.items.get(index).copied();
            let Some(value) = named.or_else(listed).map(|cell| self.heap.get(cell)) else {
                return Arg::Unknown;
            };
            let value = self.raw_pointer(&value);
            plain(&self.followed(&value)).arg()
        })
    }

    /// An argument with one of HCCL's own roles.
    pub(super) fn for_hccl(&mut self, value: &Value, role: Role) -> Option<vendor::Value> {
        Some(match role {
            _ if matches!(value, Value::Int(_)) => return None,
            Role::RootInfo | Role::NewRootInfo => {
                let is_allocated = matches!(value, Value::Address(_));
                let cell = self.pointee_cell(value).or_else(|| {
                    let id = is_allocated.then(|| self.heap.pointee(value))?;
                    Some(self.heap.item(id, &Value::Int(0)))
                });
                vendor::Value::Variable(cell?.0)
            }
            Role::GivesEach(_) => {
                vendor::Value::Variables(self.elements(value)?.iter().map(|it| it.0).collect())
            }
            Role::Transfers => {
                let mut fields = Vec::new();
                for cell in self.elements(value).unwrap_or_default() {
                    let item = self.heap.get(cell);
                    fields.extend(
                        self.item_fields(item.object().or_else(|| self.heap.known_pointee(&item))),
                    );
                }
                vendor::Value::Handles(fields.into())
            }
            _ => return None,
        })
    }

    pub(super) fn note_communicators(&mut self, cells: &[Cell]) {
        for &cell in cells {
            if let Value::Address(address) = self.heap.get(cell) {
                self.world.acl.note_made(address.base, ObjectKind::Communicator);
            }
        }
    }
}
