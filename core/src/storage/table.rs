//! Objects with generational ids, found by the vendor's raw value in constant time.
//!
//! The hash buckets live in the slots themselves, so one lent array is all that a table needs.

use core::marker::PhantomData;
use core::num::NonZeroU32;
use core::ops::{Index, IndexMut};

use super::Backing;

const NONE: u32 = u32::MAX;
/// Buckets to a slot. More of them cost memory, and spare most look-ups a second step.
const BUCKETS: usize = if cfg!(feature = "std") { 4 } else { 1 };

/// Names one object. It matches nothing once the object is removed, even if the slot is used again.
pub(crate) struct Id<T> {
    index: u32,
    generation: NonZeroU32,
    table: PhantomData<fn() -> T>,
}

impl<T> Id<T> {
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
    key: u64,
    generation: NonZeroU32,
    /// The first slot of each bucket that lives here.
    buckets: [u32; BUCKETS],
    /// The next slot of the same bucket, or the next free slot.
    next: u32,
    keyed: bool,
    value: Option<T>,
}

pub(crate) struct Table<'s, T> {
    slots: Backing<'s, Slot<T>>,
    free: u32,
    live: usize,
    /// The buckets are in the first slots: the largest power of two that the table reaches.
    hashed_slots: u32,
}

impl<T> Default for Table<'_, T> {
    fn default() -> Self {
        Self::new(Backing::default())
    }
}

impl<'s, T> Table<'s, T> {
    pub fn new(slots: Backing<'s, Slot<T>>) -> Self {
        Self { slots, free: NONE, live: 0, hashed_slots: 0 }
    }

    pub fn len(&self) -> usize {
        self.live
    }

    pub fn has_room(&self) -> bool {
        self.live < self.slots.limit()
    }

    /// Adds an object that has no key yet.
    pub fn insert(&mut self, value: T) -> Option<Id<T>> {
        let mut index = self.free;
        if index == NONE {
            let empty = Slot {
                key: 0,
                generation: NonZeroU32::MIN,
                buckets: [NONE; BUCKETS],
                next: NONE,
                keyed: false,
                value: None,
            };
            index = self.slots.push(empty)?;
            if self.slots.len().is_power_of_two() {
                self.rehash();
            }
        } else {
            self.free = self.slots[index as usize].next;
        }
        self.slots[index as usize].value = Some(value);
        self.live += 1;
        self.id_at(index)
    }

    pub fn remove(&mut self, id: Id<T>) -> Option<T> {
        self.get(id)?;
        self.clear_key(id);
        let slot = &mut self.slots[id.index as usize];
        slot.generation = slot.generation.checked_add(1).unwrap_or(NonZeroU32::MIN);
        slot.next = self.free;
        self.free = id.index;
        self.live -= 1;
        slot.value.take()
    }

    #[cfg_attr(feature = "std", inline(always))]
    pub fn get(&self, id: Id<T>) -> Option<&T> {
        self.slots.at(id.index).filter(|slot| slot.generation == id.generation)?.value.as_ref()
    }

    #[cfg_attr(feature = "std", inline(always))]
    pub fn get_mut(&mut self, id: Id<T>) -> Option<&mut T> {
        self.slots.at_mut(id.index).filter(|slot| slot.generation == id.generation)?.value.as_mut()
    }

    #[cfg_attr(feature = "std", inline(always))]
    pub fn find(&self, key: u64) -> Option<Id<T>> {
        self.look_up(key).map(|(id, _)| id)
    }

    #[cfg_attr(feature = "std", inline(always))]
    pub fn look_up(&self, key: u64) -> Option<(Id<T>, &T)> {
        let (home, bucket) = self.bucket_of(key);
        let mut index = self.slots.at(home)?.buckets[bucket];
        loop {
            let slot = self.slots.at(index)?;
            if slot.key == key {
                let id = Id { index, generation: slot.generation, table: PhantomData };
                return Some((id, slot.value.as_ref()?));
            }
            index = slot.next;
        }
    }

    pub fn key(&self, id: Id<T>) -> Option<u64> {
        self.get(id)?;
        let slot = &self.slots[id.index as usize];
        slot.keyed.then_some(slot.key)
    }

    /// Makes the object the one that `key` finds.
    pub fn set_key(&mut self, id: Id<T>, key: u64) {
        if self.get(id).is_none() {
            return;
        }
        if let Some(holder) = self.find(key) {
            self.clear_key(holder);
        }
        self.clear_key(id);
        self.slots[id.index as usize].key = key;
        self.slots[id.index as usize].keyed = true;
        self.chain(id.index);
    }

    /// Hides the object from [`find`](Self::find), and returns the key that it had.
    pub fn clear_key(&mut self, id: Id<T>) -> Option<u64> {
        let key = self.key(id)?;
        let ((home, bucket), slots) = (self.bucket_of(key), &mut *self.slots);
        let after = slots[id.index as usize].next;
        slots[id.index as usize].keyed = false;
        let first = &mut slots[home as usize].buckets[bucket];
        if *first == id.index {
            *first = after;
        } else {
            let mut before = *first as usize;
            while slots[before].next != id.index {
                before = slots[before].next as usize;
            }
            slots[before].next = after;
        }
        Some(key)
    }

    /// The object in slot `index`, if any.
    pub fn id_at(&self, index: u32) -> Option<Id<T>> {
        let slot = self.slots.get(index as usize).filter(|slot| slot.value.is_some())?;
        Some(Id { index, generation: slot.generation, table: PhantomData })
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

    /// A slot, and a bucket in it. Addresses differ in their middle bits, which the multiplication
    /// carries to the top.
    #[inline]
    fn bucket_of(&self, key: u64) -> (u32, usize) {
        let mixed = (key ^ (key >> 29)).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32;
        let scaled = mixed * u64::from(self.hashed_slots);
        ((scaled >> 32) as u32, ((u64::from(scaled as u32) * BUCKETS as u64) >> 32) as usize)
    }

    fn chain(&mut self, index: u32) {
        let (home, bucket) = self.bucket_of(self.slots[index as usize].key);
        let first = &mut self.slots[home as usize].buckets[bucket];
        self.slots[index as usize].next = core::mem::replace(first, index);
    }

    fn rehash(&mut self) {
        self.hashed_slots = self.slots.len() as u32;
        self.slots.iter_mut().for_each(|slot| slot.buckets = [NONE; BUCKETS]);
        for index in self.slots() {
            if self.slots[index as usize].keyed {
                self.chain(index);
            }
        }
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
