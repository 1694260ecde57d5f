//! Objects with generational ids, found by the vendor's raw value in constant time.
//!
//! The hash buckets live in the slots themselves, so one lent array is all that a table needs.

use core::marker::PhantomData;
use core::num::NonZeroU32;
use core::ops::{Index, IndexMut};

use super::buckets::{Buckets, Head, Heads};
use super::{Backing, Number, index_of};

/// Names one object. It matches nothing once the object is removed, even if the slot is used again.
pub(crate) struct Id<T> {
    index: u32,
    generation: NonZeroU32,
    table: PhantomData<fn() -> T>,
}

impl<T> Id<T> {
    #[inline(always)]
    pub(super) fn new(index: u32, generation: NonZeroU32) -> Self {
        Self { index, generation, table: PhantomData }
    }

    #[inline(always)]
    pub(super) fn is_of(self, generation: NonZeroU32) -> bool {
        self.generation == generation
    }

    pub fn index(self) -> u32 {
        self.index
    }

    /// Hides or restores the type, for a holder that does not know it.
    pub fn cast<U>(self) -> Id<U> {
        Id { index: self.index, generation: self.generation, table: PhantomData }
    }
}

impl<T> Clone for Id<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Id<T> {}

impl<T> PartialEq for Id<T> {
    fn eq(&self, other: &Self) -> bool {
        (self.index, self.generation) == (other.index, other.generation)
    }
}

impl<T> Eq for Id<T> {}

pub(crate) struct Slot<T> {
    head: Head,
    value: Option<T>,
}

impl<T> Heads for Backing<'_, Slot<T>> {
    #[inline]
    fn head(&mut self, slot: Number) -> &mut Head {
        &mut self.at_mut(index_of(slot)).expect("a list names slots of its table").head
    }
}

#[cfg(feature = "std")]
fn heads(slots: &mut impl Heads) -> &mut impl Heads {
    slots
}

/// Hides the kind of object, so that all of firmware's tables share one copy of [`Buckets`].
#[cfg(not(feature = "std"))]
fn heads(slots: &mut impl Heads) -> &mut dyn Heads {
    slots
}

pub(crate) struct Table<'s, T> {
    slots: Backing<'s, Slot<T>>,
    buckets: Buckets,
    live: usize,
}

impl<T> Default for Table<'_, T> {
    fn default() -> Self {
        Self::new(Backing::default())
    }
}

impl<'s, T> Table<'s, T> {
    pub fn new(slots: Backing<'s, Slot<T>>) -> Self {
        Self { slots, buckets: Buckets::EMPTY, live: 0 }
    }

    pub fn len(&self) -> usize {
        self.live
    }

    pub fn has_room(&self) -> bool {
        self.live < self.slots.limit()
    }

    /// Adds an object that has no key yet.
    pub fn insert(&mut self, value: T) -> Option<Id<T>> {
        let index = match self.buckets.take_free(heads(&mut self.slots)) {
            Some(free) => index_of(free),
            None => {
                let last = self.slots.push(Slot { head: Head::NEW, value: None })?;
                self.buckets.grow(heads(&mut self.slots), last as Number);
                last
            }
        };
        let slot = self.slots.at_mut(index)?;
        slot.value = Some(value);
        self.live += 1;
        Some(Id::new(index, slot.head.generation))
    }

    pub fn remove(&mut self, id: Id<T>) -> Option<T> {
        self.get(id)?;
        self.buckets.release(heads(&mut self.slots), id.index as Number);
        self.live -= 1;
        self.slots.at_mut(id.index)?.value.take()
    }

    #[cfg_attr(feature = "std", inline(always))]
    pub fn get(&self, id: Id<T>) -> Option<&T> {
        self.slots.at(id.index).filter(|slot| id.is_of(slot.head.generation))?.value.as_ref()
    }

    #[cfg_attr(feature = "std", inline(always))]
    pub fn get_mut(&mut self, id: Id<T>) -> Option<&mut T> {
        self.slots.at_mut(id.index).filter(|slot| id.is_of(slot.head.generation))?.value.as_mut()
    }

    #[cfg_attr(feature = "std", inline(always))]
    pub fn find(&self, key: u64) -> Option<Id<T>> {
        self.look_up(key).map(|(id, _)| id)
    }

    #[cfg_attr(feature = "std", inline(always))]
    pub fn look_up(&self, key: u64) -> Option<(Id<T>, &T)> {
        let (home, bucket) = self.buckets.of(key);
        let mut index = index_of(self.slots.at(index_of(home))?.head.buckets[bucket]);
        loop {
            let Slot { head, value } = self.slots.at(index)?;
            if head.key == key {
                return Some((Id::new(index, head.generation), value.as_ref()?));
            }
            index = index_of(head.next);
        }
    }

    pub fn key(&self, id: Id<T>) -> Option<u64> {
        self.get(id)?;
        self.slots.at(id.index)?.head.key()
    }

    /// Makes the object the one that `key` finds.
    pub fn set_key(&mut self, id: Id<T>, key: u64) {
        if self.get(id).is_some() {
            self.buckets.set_key(heads(&mut self.slots), id.index as Number, key);
        }
    }

    /// Hides the object from [`find`](Self::find), and returns the key that it had.
    pub fn clear_key(&mut self, id: Id<T>) -> Option<u64> {
        self.get(id)?;
        self.buckets.clear_key(heads(&mut self.slots), id.index as Number)
    }

    /// The object in slot `index`, if any.
    pub fn id_at(&self, index: u32) -> Option<Id<T>> {
        let slot = self.slots.get(index as usize).filter(|slot| slot.value.is_some())?;
        Some(Id::new(index, slot.head.generation))
    }

    /// Slot numbers for [`id_at`](Self::id_at), for loops that change the table.
    pub fn slots(&self) -> core::ops::Range<u32> {
        0..self.slots.len() as u32
    }

    pub fn ids(&self) -> impl Iterator<Item = Id<T>> {
        self.slots().filter_map(|slot| self.id_at(slot))
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.slots.iter().filter_map(|slot| slot.value.as_ref())
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.slots.iter_mut().filter_map(|slot| slot.value.as_mut())
    }
}

/// For ids that were looked up under the lock that is still held.
/// A panic inside `index` would name its caller, and so keep a location in flash for each use.
impl<T> Table<'_, T> {
    #[cfg_attr(feature = "std", inline(always))]
    #[cfg_attr(debug_assertions, track_caller)]
    fn resolved(&self, id: Id<T>) -> &T {
        self.get(id).expect("the id was resolved during this call")
    }

    #[cfg_attr(feature = "std", inline(always))]
    #[cfg_attr(debug_assertions, track_caller)]
    fn resolved_mut(&mut self, id: Id<T>) -> &mut T {
        self.get_mut(id).expect("the id was resolved during this call")
    }
}

impl<T> Index<Id<T>> for Table<'_, T> {
    type Output = T;

    #[cfg_attr(feature = "std", inline(always))]
    fn index(&self, id: Id<T>) -> &T {
        self.resolved(id)
    }
}

impl<T> IndexMut<Id<T>> for Table<'_, T> {
    #[cfg_attr(feature = "std", inline(always))]
    fn index_mut(&mut self, id: Id<T>) -> &mut T {
        self.resolved_mut(id)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn agrees_with_a_map_under_random_use() {
        let mut slots = heapless::Vec::<_, 100>::new();
        let mut table = Table::new(Backing::fixed(&mut slots));
        let mut model = BTreeMap::new();
        let mut random = fastrand::Rng::with_seed(1);
        for step in 0..20_000 {
            let key = random.u64(..220) << 12;
            if let Some((id, value)) = model.remove(&key) {
                assert!(table.find(key) == Some(id));
                assert_eq!(table.remove(id), Some(value));
                assert_eq!(table.get(id), None);
            } else if let Some(id) = table.insert(step) {
                assert!(table.find(key).is_none());
                table.set_key(id, key);
                model.insert(key, (id, step));
            } else {
                assert_eq!(model.len(), 100);
            }
            assert_eq!(table.len(), model.len());
        }
    }
}
