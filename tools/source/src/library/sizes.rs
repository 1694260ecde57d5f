//! Unknown sizes and offsets that are multiples of one value, such as `n` and `2 * n`.
//!
//! The validator gets them as multiples of [`UNIT`], but only where all that it would compare are such.

use aclguard_checker::sources::UNIT;
use aclguard_checker::vendor::{self, Callee};
use aclguard_hal::table::{Header, Role};

use crate::prelude::*;

/// The validator refuses a larger allocation as impossible.
const MOST_UNITS_ALLOCATED: i64 = 127;
const MOST_UNITS: i64 = 1 << 20;

/// A number times a product of unknowns.
#[derive(Clone, PartialEq, Eq)]
pub struct Unit {
    scale: i64,
    factors: Vec<Value>,
}

impl Machine<'_> {
    /// What stands for a number of items in the allocation at `base`.
    pub fn in_units(&self, base: u64, count: &Value) -> Option<i64> {
        self.measure(count, self.world.acl.made.get(&base)?.unit.as_ref()?)
    }

    fn measure(&self, value: &Value, unit: &Unit) -> Option<i64> {
        let (times, factors) = self.heap.guesses.factors(value)?;
        let is_multiple =
            factors == unit.factors && times % unit.scale == 0 && times / unit.scale <= MOST_UNITS;
        is_multiple.then(|| times / unit.scale * UNIT as i64)
    }

    /// What stands for an allocation's size, and the unit of its parts.
    pub(super) fn allocation_in_units(&self, size: &Value) -> Option<(i64, Unit)> {
        let (times, factors) = self.heap.guesses.factors(size)?;
        // A buffer is most often parted in halves, thirds and their like.
        let parts = (1..=96).rev().find(|it| 96 % it == 0 && times % it == 0)?;
        let unit =
            Unit { scale: if times <= MOST_UNITS_ALLOCATED { 1 } else { times / parts }, factors };
        Some((self.measure(size, &unit)?, unit))
    }

    /// Replaces the sizes of an allocation, a copy or a fill, and returns their unit.
    pub(super) fn scale_sizes(
        &self,
        callee: Callee,
        arguments: &[Passed],
        values: &mut [vendor::Value],
    ) -> Option<Unit> {
        let signature = callee.signature().filter(|it| it.header == Header::Rt)?;
        let given = || signature.parameters.iter().zip(arguments).enumerate();
        let mut buffers = given()
            .filter(|(_, (it, _))| it.role.is_memory())
            .filter_map(|(_, (_, it))| self.world.acl.made(&it.value));
        let sizes = given().filter(|(_, (it, _))| it.role == Role::Int && it.c_type == "size_t");
        let sizes: Vec<_> = sizes.map(|(index, (_, it))| (index, &it.value)).collect();
        if signature.find(|role| matches!(role, Role::Gives(kind) if kind.is_memory())).is_some() {
            let [(index, size)] = sizes[..] else { return None };
            let (bytes, unit) =
                self.allocation_in_units(size).filter(|_| buffers.next().is_none())?;
            values[index] = vendor::Value::int(bytes);
            return Some(unit);
        }
        let unit = buffers.clone().find_map(|it| it.unit.as_ref())?;
        let writes = signature.find(|role| matches!(role, Role::Writes(_))).is_some();
        // A copy of rows has more sizes, which are multiplied.
        if let [(first, one), (second, other)] = sizes[..]
            && writes
            && buffers.all(|it| it.unit.as_ref() == Some(unit))
            && let Some((one, other)) = self.measure(one, unit).zip(self.measure(other, unit))
        {
            (values[first], values[second]) = (vendor::Value::int(one), vendor::Value::int(other));
        }
        Some(unit.clone())
    }

    pub(super) fn name_of_unit(&mut self, Unit { scale, factors }: &Unit) -> (u64, String) {
        let mut name = |factor: &Value| {
            let Value::Unknown(symbol) = factor else { return None };
            let home = (*self.heap.guesses.home(*symbol))?;
            self.heap.label(home)
        };
        let names: Vec<_> =
            factors.iter().map(|it| name(it).unwrap_or_else(|| "size".to_owned())).collect();
        (*scale as u64, names.join(" * "))
    }
}
