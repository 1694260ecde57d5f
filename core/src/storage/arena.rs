//! Objects with generational ids and no keys. A slot is smaller than a table's.

use core::num::NonZeroU32;
use core::ops::{Index, IndexMut};

use super::{Backing, Id, Link};

pub(crate) struct Cell<T> {
    generation: NonZeroU32,
    next_free: Option<Link<Self>>,
    value: Option<T>,
}

pub(crate) struct Arena<'s, T> {
    cells: Backing<'s, Cell<T>>,
    free: Option<Link<Cell<T>>>,
}

impl<'s, T> Arena<'s, T> {
    pub fn new(cells: Backing<'s, Cell<T>>) -> Self {
        Self { cells, free: None }
    }

    pub fn insert(&mut self, value: T) -> Option<Id<T>> {
        let index = match self.free {
            Some(free) => free.index(),
            None => self.cells.push(Cell {
                generation: NonZeroU32::MIN,
                next_free: None,
                value: None,
            })?,
        };
        let cell = self.cells.at_mut(index)?;
        (self.free, cell.value) = (cell.next_free, Some(value));
        Some(Id::new(index, cell.generation))
    }

    pub fn remove(&mut self, id: Id<T>) -> Option<T> {
        let cell = self.cells.at_mut(id.index()).filter(|cell| id.is_of(cell.generation))?;
        let value = cell.value.take()?;
        cell.generation = cell.generation.checked_add(1).unwrap_or(NonZeroU32::MIN);
        cell.next_free = self.free.replace(Link::new(id.index()));
        Some(value)
    }

    #[cfg_attr(feature = "std", inline(always))]
    pub fn get(&self, id: Id<T>) -> Option<&T> {
        self.cells.at(id.index()).filter(|cell| id.is_of(cell.generation))?.value.as_ref()
    }

    #[cfg_attr(feature = "std", inline(always))]
    pub fn get_mut(&mut self, id: Id<T>) -> Option<&mut T> {
        self.cells.at_mut(id.index()).filter(|cell| id.is_of(cell.generation))?.value.as_mut()
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.cells.iter().filter_map(|cell| cell.value.as_ref())
    }

    #[cfg(feature = "alloc")]
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.cells.iter_mut().filter_map(|cell| cell.value.as_mut())
    }
}

/// For ids that were looked up under the lock that is still held.
impl<T> Index<Id<T>> for Arena<'_, T> {
    type Output = T;

    #[cfg_attr(feature = "std", inline(always))]
    fn index(&self, id: Id<T>) -> &T {
        self.get(id).expect("the id was resolved during this call")
    }
}

impl<T> IndexMut<Id<T>> for Arena<'_, T> {
    #[cfg_attr(feature = "std", inline(always))]
    fn index_mut(&mut self, id: Id<T>) -> &mut T {
        self.get_mut(id).expect("the id was resolved during this call")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uses_every_slot_again_under_a_new_id() {
        let mut cells = heapless::Vec::<_, 3>::new();
        let mut arena = Arena::new(Backing::fixed(&mut cells));
        let mut stale = std::vec::Vec::new();
        for _ in 0..3 {
            let ids = [0, 1, 2].map(|value| arena.insert(value).unwrap());
            assert!(arena.insert(3).is_none());
            assert!(stale.iter().all(|&id| arena.get(id).is_none() && arena.remove(id).is_none()));
            assert_eq!(ids.map(|id| arena.remove(id)), [Some(0), Some(1), Some(2)]);
            stale.extend(ids);
        }
    }
}
